/* A plan, the frames to take with it, and where their tiles go. */
#pragma once
#include "output/store.h"
#include "plan/tiling.h"

#include <stdatomic.h>

/* Its functions are called from many threads. All but `progress` may be NULL. */
struct syrisc_sink {
    bool (*has)(void *user, const struct syrisc_patch *patch);
    bool (*take)(void *user, const struct syrisc_patch *patch, struct syrisc_error *err);
    bool (*take_on_device)(void *user, const struct syrisc_patch *patch, struct syrisc_queue *queue,
                           const struct syrisc_buffer *pixels, struct syrisc_error *err);
    /* Keep the state of a tile that takes long, until it is taken. */
    bool (*save)(void *user, const struct syrisc_patch *patch, const void *state, size_t bytes,
                 struct syrisc_error *err);
    bool (*load)(void *user, const struct syrisc_patch *patch, void *state, size_t bytes, bool *found,
                 struct syrisc_error *err);
    void (*progress)(void *user, double fraction);
    void *user;
};

struct syrisc_job {
    const struct syrisc_plan *plan;
    const struct syrisc_tiling *tiling;
    size_t dataset;
    size_t by_product; /* the dataset that takes the reals with which the scratch begins, or 0 */
    const struct syrisc_frame *frames; /* the dataset's */
    size_t first_frame, frame_count;
    size_t rank, ranks; /* tiles go to the ranks in turn */
    bool is_ordered;    /* the sink keeps each frame until those before it are whole */
    struct syrisc_sink sink;
    const atomic_bool *cancelled;
    /* Unless NULL, blocks that it knows take its passes, and the others add theirs to it. */
    struct syrisc_history *history;
};
