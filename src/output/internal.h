/* What store.c, open.c and commit.c share. */
#pragma once
#include "output/checkpoint.h"
#include "output/output.h"
#include "output/staging.h"

#include <stdatomic.h>

struct syrisc_store {
    struct syrisc_store_request request;
    struct syrisc_dataset *datasets; /* the request's, with the texts that a result may show */
    struct syrisc_texts texts;       /* owns those, and the names to which links lead */
    /* The named outputs come first, each with its staging folder; scratch outputs lie in their picture's. */
    struct syrisc_output *outputs;
    struct syrisc_staging *stagings;
    size_t output_count, named_count;
    struct syrisc_identity identity;
    struct syrisc_coverage finished; /* by earlier runs */
    struct syrisc_checkpoint *checkpoint;
    bool is_open;
    bool is_fresh;  /* this run emptied the staging folders */
    bool is_sealed; /* every file is whole, and only the names are missing */
    bool has_synced_folders;
    atomic_bool has_partial_sums; /* saved by this run */
};

static inline bool syrisc_store_leads(const struct syrisc_store *self)
{
    return self->request.team.rank == 0;
}

/* Finishes the sealed run that the staging folders hold, if any. */
bool syrisc_store_finish_earlier(struct syrisc_store *self, struct syrisc_error *err);
/* Plans and checks the request's outputs, without creating anything. */
bool syrisc_store_plan(struct syrisc_store *self, bool will_write, struct syrisc_texts *warnings,
                       struct syrisc_error *err);
/* Collective. True if `ok` is on all ranks. */
bool syrisc_store_agree(const struct syrisc_store *self, bool ok, struct syrisc_error *err);
/* Makes all that this process has written durable. */
bool syrisc_store_sync(void *store, struct syrisc_error *err);
