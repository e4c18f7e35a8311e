/* Transmission, refraction and dark field, as the layers of one result and as results of their own. */
#pragma once
#include "retrieve/retrieval.h"

enum { SYRISC_CONTRASTS = 3 };

struct syrisc_contrast {
    const char *quantity, *unit;
    size_t layers;
    const struct syrisc_texts *files;
};

struct syrisc_contrasts {
    struct syrisc_retrieval *retrieval;
    size_t all, each[SYRISC_CONTRASTS]; /* results */
    size_t first_layers[SYRISC_CONTRASTS];
    float *pixels; /* [layer][y][x], for the method to fill */
};

/* Adds the results; open the retrieval afterwards. Clear it after a failure too. */
bool syrisc_contrasts_init(struct syrisc_contrasts *self, struct syrisc_retrieval *retrieval,
                           const struct syrisc_contrast contrasts[SYRISC_CONTRASTS],
                           struct syrisc_error *err);
bool syrisc_contrasts_write(const struct syrisc_contrasts *self, size_t frame, size_t distance,
                            struct syrisc_error *err);
void syrisc_contrasts_clear(struct syrisc_contrasts *self);

/* Refuses projections or flats that are no whole runs of so many steps. */
bool syrisc_retrieval_check_runs(const struct syrisc_retrieval *self, enum syrisc_frame_kind kind,
                                 size_t steps, struct syrisc_error *err);
