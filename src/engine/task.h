/* The unit of work. It depends on nothing but the scene and its own indices. */
#pragma once
#include "base/frame.h"

/* A term is an energy, a source point and an instant. The item covers one of `parts` equal ranges of them. */
struct syrisc_task {
    const struct syrisc_frame *frame;
    long first[2]; /* the tile's first pixel */
    size_t part, parts;
};

/* Hears how much of an item is enqueued, and answers whether to go on. */
struct syrisc_watcher {
    bool (*proceed)(void *user, double fraction);
    void *user;
};
