/* Computes the items of one plan on one queue: project, propagate, detect. Its calls only enqueue. */
#pragma once
#include "engine/beam.h"
#include "engine/geometry.h"

struct syrisc_renderer {
    const struct syrisc_plan *plan;
    struct syrisc_buffer *sums;   /* of the last item; intensity only */
    struct syrisc_buffer *pixels; /* [layer][y][x] of a whole tile */

    struct syrisc_queue *queue;
    struct syrisc_geometry geometry;
    struct syrisc_beam beam;
    void *propagator;
    size_t batch;
    struct syrisc_buffer *waves;
    struct syrisc_readout *readout;
};

struct syrisc_renderer *syrisc_renderer_create(struct syrisc_queue *queue, const struct syrisc_plan *plan,
                                               size_t batch, struct syrisc_error *err);
void syrisc_renderer_destroy(struct syrisc_renderer *self);

/* Fails with SYRISC_CANCELLED when the watcher says so. */
bool syrisc_renderer_render(struct syrisc_renderer *self, const struct syrisc_task *item,
                            struct syrisc_watcher watcher, struct syrisc_error *err);
/* Makes the pixels, once the sums hold every part of the tile. */
bool syrisc_renderer_finish(struct syrisc_renderer *self, const struct syrisc_task *item,
                            struct syrisc_error *err);
