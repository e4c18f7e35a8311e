/* A plan, the frames to take with it, and where their tiles go. */
#pragma once
#include "output/store.h"
#include "plan/plan.h"

#include <stdatomic.h>

/* Its functions are called from many threads. All but `progress` may be NULL. */
struct syrisc_sink {
    bool (*has)(void *user, const struct syrisc_patch *patch);
    bool (*take)(void *user, const struct syrisc_patch *patch, struct syrisc_error *err);
    bool (*take_on_device)(void *user, const struct syrisc_patch *patch, struct syrisc_queue *queue,
                           const struct syrisc_buffer *pixels, struct syrisc_error *err);
    void (*progress)(void *user, double fraction);
    void *user;
};

struct syrisc_job {
    const struct syrisc_plan *plan;
    size_t dataset;
    const struct syrisc_frame *frames; /* the dataset's */
    size_t first_frame, frame_count;
    size_t rank, ranks; /* tiles go to the ranks in turn */
    bool is_ordered;    /* the sink keeps each frame until those before it are whole */
    struct syrisc_sink sink;
    const atomic_bool *cancelled;
};
