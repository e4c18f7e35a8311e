#include "engine/truth.h"
#include "compute/kernel.h"

static bool add_map(struct syrisc_queue *queue, const struct syrisc_scenery *scenery, size_t map,
                    double factor, struct syrisc_buffer *pixels, size_t layer, struct syrisc_error *err)
{
    const struct syrisc_finish *finish = &scenery->shot->finish;
    const struct syrisc_program program = {.file = "engine/pixels.cl", .precision = finish->precision};
    return syrisc_kernel_launch(
        syrisc_kernel_get(queue, &program, "add_means", err),
        (struct syrisc_range){.global = {(size_t)finish->tile[0], (size_t)finish->tile[1]}},
        SYRISC_ARGUMENTS(SYRISC_BUFFER(pixels), SYRISC_LONG(layer), SYRISC_BUFFER(scenery->maps),
                         SYRISC_LONG(map), SYRISC_INT2(finish->tile[0], finish->tile[1]),
                         SYRISC_INT2(finish->oversample[0], finish->oversample[1]), SYRISC_REAL(factor)),
        err);
}

static size_t layer_of(const struct syrisc_shot *shot, const struct syrisc_material *material)
{
    size_t layer = 0;
    while (shot->contents.materials[layer] != material)
        layer++;
    return layer;
}

bool syrisc_truth_render(struct syrisc_queue *queue, struct syrisc_scenery *scenery,
                         const struct syrisc_item *item, struct syrisc_buffer *pixels,
                         struct syrisc_error *err)
{
    const struct syrisc_shot *shot = scenery->shot;
    bool volume = syrisc_shot_is_volume(shot);
    double height = 1;
    if (volume)
        height = syrisc_scenery_arrange_slice(scenery, item);
    else
        syrisc_scenery_arrange(scenery, item, item->frame->time, shot->points[0].position);
    if (!syrisc_queue_zero(queue, pixels, 0, syrisc_shot_sizes(shot).pixels, err))
        return false;
    for (size_t plane = 0; plane < shot->plane_count; plane++) {
        const struct syrisc_layer *layer = &shot->planes[plane].layer;
        if (!syrisc_scenery_project(scenery, plane, err))
            return false;
        for (size_t m = 0; m < layer->material_count; m++) {
            struct syrisc_index index = {1, 1};
            if (volume && !syrisc_material_index(layer->materials[m], shot->terms.mean_energy, &index, err))
                return false;
            double factor = (shot->quantity == SYRISC_BETA ? index.beta : index.delta) / height;
            if (!add_map(queue, scenery, m, factor, pixels, volume ? 0 : layer_of(shot, layer->materials[m]),
                         err))
                return false;
        }
    }
    return true;
}
