/* The complex wave at each pixel's centre, or its phase, a layer for each energy. */
#include "base/memory.h"
#include "compute/kernel.h"
#include "engine/renderer.h"

enum { WAVE, PHASE };

static bool complete(struct syrisc_plan *plan, struct syrisc_error *err)
{
    (void)err;
    plan->layers = plan->terms.count;
    plan->sample = plan->product->part == PHASE                ? syrisc_real_sample(plan)
                   : plan->beamline.precision == SYRISC_DOUBLE ? SYRISC_COMPLEX128
                                                               : SYRISC_COMPLEX64;
    return true;
}

static bool render(struct syrisc_renderer *renderer, const struct syrisc_task *task, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    const struct syrisc_program program = {.file = "engine/pixels.cl", .precision = plan->beamline.precision};
    const long *tile = renderer->tiling->tile, *samples = SYRISC_WHOLE_SAMPLES(&plan->first);
    syrisc_geometry_arrange(&renderer->geometry, task->frame, task->frame->time, (double[]){0, 0}, 0);
    if (!syrisc_renderer_take_tile(renderer, task, err))
        return false;
    renderer->work = (struct syrisc_work){.total = (double)plan->terms.count};
    for (size_t first = 0; first < plan->terms.count; first += renderer->piece.batch) {
        struct syrisc_batch batch = {first, SYRISC_MIN(plan->terms.count - first, renderer->piece.batch)};
        if (!syrisc_renderer_propagate(
                renderer, batch, &(struct syrisc_recording){.target = renderer->recorded}, NULL, 1, err) ||
            !syrisc_kernel_launch(
                syrisc_kernel_get(renderer->queue, &program, "pick_centres", err),
                (struct syrisc_range){.global = {(size_t)tile[0], (size_t)tile[1], batch.count}},
                SYRISC_ARGUMENTS(SYRISC_BUFFER(renderer->pixels), SYRISC_INT(first),
                                 SYRISC_BUFFER(renderer->recorded), SYRISC_INT2(tile[0], tile[1]),
                                 SYRISC_INT2(samples[0], samples[1]),
                                 SYRISC_INT(plan->product->part == PHASE)),
                err))
            return false;
    }
    return true;
}

#define FIELD .propagates = true, .complete = complete, .render = render
const struct syrisc_product syrisc_field_product = {"field", "", FIELD, .reaches_detector = true};
const struct syrisc_product syrisc_phase_product = {"phase", "rad", FIELD, .reaches_detector = true,
                                                    .part = PHASE};
const struct syrisc_product syrisc_exit_wave_product = {"exit_wave", "", FIELD};
