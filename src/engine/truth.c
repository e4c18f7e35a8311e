#include "engine/truth.h"
#include "compute/kernel.h"

static bool add_map(struct syrisc_queue *queue, const struct syrisc_geometry *geometry, size_t map,
                    double factor, struct syrisc_buffer *pixels, size_t layer, struct syrisc_error *err)
{
    const struct syrisc_readout_setup *finish = &geometry->plan->finish;
    const struct syrisc_program program = {.file = "engine/pixels.cl", .precision = finish->precision};
    return syrisc_kernel_launch(
        syrisc_kernel_get(queue, &program, "add_means", err),
        (struct syrisc_range){.global = {(size_t)finish->tile[0], (size_t)finish->tile[1]}},
        SYRISC_ARGUMENTS(SYRISC_BUFFER(pixels), SYRISC_LONG(layer), SYRISC_BUFFER(geometry->maps),
                         SYRISC_LONG(map), SYRISC_INT2(finish->tile[0], finish->tile[1]),
                         SYRISC_INT2(finish->oversample[0], finish->oversample[1]), SYRISC_REAL(factor)),
        err);
}

static size_t layer_of(const struct syrisc_plan *plan, const struct syrisc_material *material)
{
    size_t layer = 0;
    while (plan->contents.materials[layer] != material)
        layer++;
    return layer;
}

bool syrisc_truth_render(struct syrisc_queue *queue, struct syrisc_geometry *geometry,
                         const struct syrisc_task *item, struct syrisc_buffer *pixels,
                         struct syrisc_error *err)
{
    const struct syrisc_plan *plan = geometry->plan;
    bool volume = syrisc_plan_is_volume(plan);
    double height = 1;
    if (volume)
        height = syrisc_geometry_arrange_slice(geometry, item);
    else
        syrisc_geometry_arrange(geometry, item, item->frame->time, plan->points[0].position);
    if (!syrisc_queue_zero(queue, pixels, 0, syrisc_plan_sizes(plan).pixels, err))
        return false;
    for (size_t plane = 0; plane < plan->plane_count; plane++) {
        const struct syrisc_layer *layer = &plan->planes[plane].layer;
        if (!syrisc_geometry_project(geometry, plane, err))
            return false;
        for (size_t m = 0; m < layer->material_count; m++) {
            struct syrisc_index index = {1, 1};
            if (volume && !syrisc_material_index(layer->materials[m], plan->terms.mean_energy, &index, err))
                return false;
            double factor = (plan->quantity == SYRISC_BETA ? index.beta : index.delta) / height;
            if (!add_map(queue, geometry, m, factor, pixels, volume ? 0 : layer_of(plan, layer->materials[m]),
                         err))
                return false;
        }
    }
    return true;
}
