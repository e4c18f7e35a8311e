/* The sample along each pixel's rays: the thickness of each material, and the phase and attenuation that
 * follow from those. */
#include "base/memory.h"
#include "compute/kernel.h"
#include "engine/renderer.h"

/* Pixels of a tile. */
struct area {
    long first[2], count[2];
};

static bool find_area(const struct syrisc_renderer *renderer, size_t slab,
                      const struct syrisc_material *material, struct area *area)
{
    const long *samples = SYRISC_WHOLE_SAMPLES(&renderer->plan->first);
    long low[2], high[2];
    if (!syrisc_geometry_cover(&renderer->geometry, &renderer->piece, slab, material, low, high))
        return false;
    for (int axis = 0; axis < 2; axis++) {
        area->first[axis] = low[axis] / samples[axis];
        area->count[axis] = (high[axis] - 1) / samples[axis] + 1 - area->first[axis];
    }
    return true;
}

static bool narrow_area(struct area *self, const struct area *other)
{
    for (int axis = 0; axis < 2; axis++) {
        long end = SYRISC_MIN(self->first[axis] + self->count[axis], other->first[axis] + other->count[axis]);
        self->first[axis] = SYRISC_MAX(self->first[axis], other->first[axis]);
        self->count[axis] = end - self->first[axis];
    }
    return self->count[0] > 0 && self->count[1] > 0;
}

void syrisc_thickness_rows(const struct syrisc_renderer *renderer, long rows[2])
{
    rows[0] = renderer->tiling->tile[1];
    rows[1] = 0;
    struct area area;
    for (size_t slab = 0; slab < renderer->plan->slab_count; slab++)
        if (find_area(renderer, slab, NULL, &area)) {
            rows[0] = SYRISC_MIN(rows[0], area.first[1]);
            rows[1] = SYRISC_MAX(rows[1], area.first[1] + area.count[1]);
        }
}

static bool complete(struct syrisc_plan *plan, struct syrisc_error *err)
{
    (void)err;
    plan->sample = syrisc_real_sample(plan);
    plan->layers = plan->product->lists_materials ? SYRISC_MAX(plan->contents.material_count, 1) : 1;
    return true;
}

static bool add_slab(struct syrisc_renderer *renderer, size_t slab, const double *factors, bool lays,
                     struct syrisc_buffer *target, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    const struct syrisc_layer *layer = &plan->slabs[slab].layer;
    const long *tile = renderer->tiling->tile, *samples = SYRISC_WHOLE_SAMPLES(&plan->first);
    struct syrisc_line lines[2] = {renderer->piece.lines[0], renderer->piece.lines[1]};
    long count[2];
    struct area area, own;
    if (!find_area(renderer, slab, NULL, &area))
        return true;
    for (int axis = 0; axis < 2; axis++) {
        lines[axis].first += area.first[axis] * samples[axis];
        count[axis] = area.count[axis] * samples[axis];
    }
    bool ok =
        syrisc_geometry_project_along(&renderer->geometry, lines, count, slab, renderer->geometry.maps, err);
    for (size_t m = 0; ok && m < layer->material_count; m++) {
        if (!find_area(renderer, slab, layer->materials[m], &own) || !narrow_area(&own, &area))
            continue;
        size_t material = 0;
        while (plan->contents.materials[material] != layer->materials[m])
            material++;
        ok = syrisc_kernel_launch(
            syrisc_kernel_in_lanes(renderer->queue, "products/truth.cl", plan->beamline.precision,
                                   "add_means", err),
            syrisc_range_in_lanes(renderer->queue, (size_t)own.count[0], (size_t)own.count[1], 1),
            SYRISC_ARGUMENTS(
                SYRISC_BUFFER(target), SYRISC_LONG(lays ? (long)material + (factors != NULL) : -1),
                SYRISC_INT(factors != NULL), SYRISC_INT2(tile[0], tile[1]),
                SYRISC_BUFFER(renderer->geometry.maps),
                SYRISC_LONG(((long)m * count[1] + (own.first[1] - area.first[1]) * samples[1]) * count[0] +
                            (own.first[0] - area.first[0]) * samples[0]),
                SYRISC_LONG(count[0]), SYRISC_INT2(own.first[0], own.first[1]),
                SYRISC_INT2(own.count[0], own.count[1]), SYRISC_INT2(samples[0], samples[1]),
                SYRISC_REAL(factors ? factors[material] : 1)),
            err);
    }
    return ok;
}

/* With factors, the first layer is their sum. If it `lays`, each material has a layer too. */
static bool fill(struct syrisc_renderer *renderer, const struct syrisc_task *task, const double *factors,
                 bool lays, struct syrisc_buffer *target, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    const long *tile = renderer->tiling->tile;
    size_t reals = ((factors != NULL) + (lays ? SYRISC_MAX(plan->contents.material_count, 1) : 0)) *
                   (size_t)tile[0] * (size_t)tile[1];
    bool ok = syrisc_renderer_take_tile(renderer, task, err) &&
              syrisc_queue_zero(renderer->queue, target, 0,
                                reals * syrisc_real_size(plan->beamline.precision), err);
    for (size_t slab = 0; ok && slab < plan->slab_count; slab++)
        ok = add_slab(renderer, slab, factors, lays, target, err);
    return ok;
}

bool syrisc_lay_thickness(struct syrisc_renderer *renderer, const struct syrisc_task *task,
                          struct syrisc_buffer *layers, struct syrisc_error *err)
{
    return fill(renderer, task, NULL, true, layers, err);
}

bool syrisc_sum_thickness(struct syrisc_renderer *renderer, const struct syrisc_task *task,
                          enum syrisc_optical optical, double factor, struct syrisc_buffer *layers,
                          struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    double energy = plan->terms.mean_energy, factors[SYRISC_MAX_MATERIALS_PER_PLANE];
    for (size_t m = 0; m < plan->contents.material_count; m++) {
        struct syrisc_index index;
        if (!syrisc_material_index(plan->contents.materials[m], energy, &index, err))
            return false;
        factors[m] = factor * (double[]){[SYRISC_OF_DELTA] = index.delta,
                                         [SYRISC_OF_BETA] = index.beta,
                                         [SYRISC_OF_MU] = syrisc_attenuation(index, energy),
                                         [SYRISC_OF_PHASE] =
                                             -2 * M_PI * index.delta / syrisc_wavelength(energy)}[optical];
    }
    return fill(renderer, task, factors, layers != NULL, layers ? layers : renderer->pixels, err);
}

static bool render(struct syrisc_renderer *renderer, const struct syrisc_task *task, struct syrisc_error *err)
{
    const struct syrisc_product *product = renderer->plan->product;
    syrisc_geometry_arrange(&renderer->geometry, task->frame, task->frame->time, (double[]){0, 0}, 0);
    return product->lists_materials ? syrisc_lay_thickness(renderer, task, renderer->pixels, err)
                                    : syrisc_sum_thickness(renderer, task, product->part, 1, NULL, err);
}

#define PROJECTED .complete = complete, .render = render
const struct syrisc_product syrisc_thickness_product = {"thickness", "m", PROJECTED, .lists_materials = true};
const struct syrisc_product syrisc_unwrapped_phase_product = {"unwrapped_phase", "rad", PROJECTED,
                                                              .part = SYRISC_OF_PHASE};
const struct syrisc_product syrisc_attenuation_product = {"attenuation", "", PROJECTED, .part = SYRISC_OF_MU};
