/* The folder NAME.partial, in which an output's files lie until the commit. It holds
 *   state        the run's identity, each dataset's `numerics`, and the lock;
 *   *.part       the files, and *.raw, the pixels behind a picture;
 *   journal.*    what is finished, in the folder of the run's first output, and sum.*, its partial sums;
 *   sealed       present once all files are whole: from then on, any run finishes moving them into place. */
#pragma once
#include "output/journal.h"
#include "output/name.h"

#define SYRISC_PARTIAL_PREFIX "sum."

struct syrisc_staging {
    const struct syrisc_name *name;
    int state; /* -1 while the lock is not held */
    bool made_parent;
    enum syrisc_identity_status status;
    struct syrisc_identity identity;
};

struct syrisc_path syrisc_staging_folder(const struct syrisc_name *name);
/* Where the file that is to be `relative` to the name's folder lies until then. */
struct syrisc_path syrisc_staging_file(const struct syrisc_name *name, const char *relative, bool is_scratch);

/* The leader makes the folder, and refuses one that another run holds; its team may join afterwards. */
bool syrisc_staging_acquire(struct syrisc_staging *self, const struct syrisc_name *name, bool is_leader,
                            struct syrisc_error *err);
/* Forgets the earlier run and removes its files. */
bool syrisc_staging_empty(struct syrisc_staging *self, struct syrisc_error *err);
bool syrisc_staging_identify(struct syrisc_staging *self, const struct syrisc_identity *identity,
                             struct syrisc_error *err);
/* The stamp under which a dataset was begun; 0 where the state has none. */
uint64_t syrisc_staging_numerics(const struct syrisc_staging *self, size_t dataset);
bool syrisc_staging_stamp(const struct syrisc_staging *self, size_t dataset, uint64_t numerics,
                          struct syrisc_error *err);
/* Makes the state and the folder's entries durable. */
bool syrisc_staging_sync(const struct syrisc_staging *self, struct syrisc_error *err);
bool syrisc_staging_seal(const struct syrisc_staging *self, struct syrisc_error *err);
bool syrisc_staging_is_sealed(const struct syrisc_staging *self);
/* Gives the files their names; the one that was asked for comes last. */
bool syrisc_staging_publish(const struct syrisc_staging *self, struct syrisc_error *err);
/* Lets go of the lock, if it is held. */
void syrisc_staging_release(struct syrisc_staging *self, bool remove);
