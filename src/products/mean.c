#include "products/mean.h"
#include "base/memory.h"
#include "detectors/type.h"

struct syrisc_mean {
    struct syrisc_detector detector; /* shares all but these details with the scene's */
    struct syrisc_detector_details details;
    struct syrisc_readout *readout;
    struct syrisc_buffer *sums;
};

void syrisc_mean_destroy(struct syrisc_mean *self)
{
    if (!self)
        return;
    syrisc_readout_destroy(self->readout);
    syrisc_buffer_release(self->sums);
    free(self);
}

size_t syrisc_mean_bytes(const struct syrisc_plan *plan, const long tile[2])
{
    return plan->layers * (size_t)tile[0] * (size_t)tile[1] * syrisc_real_size(plan->beamline.precision);
}

static bool create(struct syrisc_renderer *renderer, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    struct syrisc_mean *self = renderer->mean = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return false;
    syrisc_detector_quieten(&plan->experiment->detector, plan->terms.empty, &self->detector, &self->details);
    struct syrisc_readout_setup setup = syrisc_readout_for(plan, renderer->tiling->tile);
    setup.detector = &self->detector;
    return (self->readout = syrisc_readout_create(renderer->queue, &setup, err)) != NULL;
}

bool syrisc_mean_read_out(struct syrisc_renderer *renderer, const struct syrisc_buffer *sums,
                          struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    const struct syrisc_task *task = renderer->task;
    const long *tile = renderer->tiling->tile;
    if (!renderer->mean && !create(renderer, err))
        return false;
    struct syrisc_mean *self = renderer->mean;
    size_t bin_bytes = syrisc_sum_bytes(plan, tile) / syrisc_plan_images(plan);
    size_t kept = bin_bytes / plan->beamline.channels * self->detector.channels;
    bool ok = syrisc_buffer_reserve(renderer->queue, &self->sums, plan->layers * kept, err) &&
              syrisc_buffer_reserve(renderer->queue, &renderer->scratch, syrisc_mean_bytes(plan, tile), err);
    for (size_t bin = 0; ok && bin < plan->layers; bin++)
        ok = syrisc_queue_copy(renderer->queue, sums, bin * bin_bytes, self->sums, bin * kept, kept, err);
    return ok && syrisc_readout_run(self->readout, self->sums, plan->terms.empty, task->frame,
                                    plan->distance_index, task->first, renderer->scratch, err);
}

const struct syrisc_product syrisc_mean_product = {.name = "mean", .is_by_product = true};
