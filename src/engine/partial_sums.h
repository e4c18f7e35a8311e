/* Adds the chunks of one tile's sums on the host, in the order of their numbers, whatever order they come in.
 */
#pragma once
#include "compute/device_info.h"
#include "engine/task.h"

#include <pthread.h>

/* The first so many chunks of a tile, added in order. It is also what a run keeps of them through a kill. */
struct syrisc_saved_sums {
    uint64_t chunks;
    double sums[]; /* reals of the run's precision */
};

struct syrisc_partial_sums {
    pthread_mutex_t lock;
    struct syrisc_saved_sums *total;
    void **waiting;      /* [chunk] */
    size_t count, bytes; /* of the chunks, and of each */
    size_t resumed;      /* chunks that an earlier run had added */
    double saved_at;
    enum syrisc_precision precision;
};

/* Takes up what the watcher has saved. Clear it after a failure too. */
bool syrisc_partial_sums_init(struct syrisc_partial_sums *self, size_t chunks, size_t bytes,
                              enum syrisc_precision precision, const struct syrisc_watcher *watcher,
                              struct syrisc_error *err);
void syrisc_partial_sums_clear(struct syrisc_partial_sums *self);

/* Takes the sums, which it frees, and says whether they make the total whole. Thread-safe. */
bool syrisc_partial_sums_add(struct syrisc_partial_sums *self, size_t chunk, void *sums,
                             const struct syrisc_watcher *watcher, bool *is_whole, struct syrisc_error *err);
