/* The sample's thickness along each pixel's rays, a layer for each material. */
#include "base/memory.h"
#include "compute/kernel.h"
#include "engine/renderer.h"

static bool complete(struct syrisc_plan *plan, struct syrisc_error *err)
{
    (void)err;
    plan->sample = syrisc_real_sample(plan);
    plan->layers = SYRISC_MAX(plan->contents.material_count, 1);
    return true;
}

bool syrisc_add_thickness(struct syrisc_renderer *renderer, const struct syrisc_task *task,
                          const double *factors, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    const struct syrisc_program program = {.file = "engine/pixels.cl", .precision = plan->beamline.precision};
    const long *tile = renderer->tiling->tile, *samples = SYRISC_WHOLE_SAMPLES(&plan->first);
    if (!syrisc_renderer_take_tile(renderer, task, err) ||
        !syrisc_queue_zero(renderer->queue, renderer->pixels, 0, syrisc_pixel_bytes(plan, tile), err))
        return false;
    for (size_t slab = 0; slab < plan->slab_count; slab++) {
        const struct syrisc_layer *layer = &plan->slabs[slab].layer;
        if (!syrisc_geometry_project(&renderer->geometry, &renderer->piece, slab, err))
            return false;
        for (size_t m = 0; m < layer->material_count; m++) {
            size_t material = 0;
            while (plan->contents.materials[material] != layer->materials[m])
                material++;
            if (!syrisc_kernel_launch(
                    syrisc_kernel_get(renderer->queue, &program, "add_means", err),
                    (struct syrisc_range){.global = {(size_t)tile[0], (size_t)tile[1]}},
                    SYRISC_ARGUMENTS(SYRISC_BUFFER(renderer->pixels), SYRISC_LONG(factors ? 0 : material),
                                     SYRISC_BUFFER(renderer->geometry.maps), SYRISC_LONG(m),
                                     SYRISC_INT2(tile[0], tile[1]), SYRISC_INT2(samples[0], samples[1]),
                                     SYRISC_REAL(factors ? factors[material] : 1)),
                    err))
                return false;
        }
    }
    return true;
}

static bool render(struct syrisc_renderer *renderer, const struct syrisc_task *task, struct syrisc_error *err)
{
    syrisc_geometry_arrange(&renderer->geometry, task->frame, task->frame->time, (double[]){0, 0}, 0);
    return syrisc_add_thickness(renderer, task, NULL, err);
}

const struct syrisc_product syrisc_thickness_product = {
    .name = "thickness", .unit = "m", .lists_materials = true, .complete = complete, .render = render};
