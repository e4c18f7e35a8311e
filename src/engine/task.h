/* The unit of work. It depends on nothing but the scene and its own indices. */
#pragma once
#include "base/error.h"
#include "base/frame.h"

#include <stdint.h>

/* Stands for all of a tile's chunks, added in order. */
#define SYRISC_ALL_CHUNKS SIZE_MAX

struct syrisc_task {
    const struct syrisc_frame *frame;
    long first[2]; /* the tile's first pixel */
    size_t chunk;  /* of its terms, each of which is an energy, a source point and an instant */
};

/* Follows a task. `save` and `load` keep its state through a kill, and may be NULL. */
struct syrisc_watcher {
    /* Hears how much of the task is enqueued, and answers whether to go on. */
    bool (*proceed)(void *user, double fraction);
    bool (*save)(void *user, const void *state, size_t bytes, struct syrisc_error *err);
    bool (*load)(void *user, void *state, size_t bytes, bool *found, struct syrisc_error *err);
    void *user;
    struct syrisc_history *history; /* as in a job */
};
