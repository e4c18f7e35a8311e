/* The folder NAME.partial, in which an output's files lie until the commit. It holds
 *   state        the run's identity, each dataset's `numerics`, and the lock;
 *   *.part       the files, and *.raw, the pixels behind a picture;
 *   *.old        the earlier files: empty while one is yet to leave its name, and then that file;
 *   journal.*    what is finished, in the folder of the run's first output, and sum.*, its partial sums;
 *   sealed       present once all files are whole: from then on, any run finishes moving them into place. */
#pragma once
#include "output/journal.h"
#include "output/name.h"

#define SYRISC_PARTIAL_PREFIX "sum."
#define SYRISC_NEW_SUFFIX ".part"
#define SYRISC_SCRATCH_SUFFIX ".raw"
#define SYRISC_EARLIER_SUFFIX ".old"

struct syrisc_staging {
    const struct syrisc_name *name;
    int state; /* -1 while the lock is not held */
    bool made_parent;
    enum syrisc_identity_status status;
    struct syrisc_identity identity;
};

struct syrisc_path syrisc_staging_folder(const struct syrisc_name *name);
/* Where the file that is to be `relative` to the name's folder lies until then. */
struct syrisc_path syrisc_staging_file(const struct syrisc_name *name, const char *relative,
                                       const char *suffix);
/* Whether the folder holds the unfinished work of this scene and layout. Takes no lock. */
bool syrisc_staging_holds(const struct syrisc_name *name, const struct syrisc_identity *identity);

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
/* Before the seal: forgets which earlier files are to leave, and notes one. */
bool syrisc_staging_unmark(const struct syrisc_staging *self, struct syrisc_error *err);
bool syrisc_staging_mark_earlier(const struct syrisc_staging *self, const char *relative,
                                 struct syrisc_error *err);
/* Refuses to finish a sealed run where someone else's file has taken one of its names since. */
bool syrisc_staging_check_names(const struct syrisc_staging *self, struct syrisc_error *err);
/* After the seal: takes the earlier files away, in all of a run's folders, and then names the new ones. */
bool syrisc_staging_withdraw(const struct syrisc_staging *self, struct syrisc_error *err);
bool syrisc_staging_publish(const struct syrisc_staging *self, struct syrisc_error *err);
/* Lets go of the lock, if it is held. */
void syrisc_staging_release(struct syrisc_staging *self, bool remove);
