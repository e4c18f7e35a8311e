/* Projects each plane of a zoom on many shifted grids, which the propagator blends. */
#include "engine/field.h"
#include "base/memory.h"
#include "bodies/type.h"

#include <string.h>

/* Light keeps within so many Fresnel lengths of an opening's shadow, besides its far field's first lobes. */
static const double FRINGES = 1, LOBES = 2;
/* A plane is cut to the window again once light has spread over so many square samples. Before that, the
 * two band-limited borders would narrow it. */
static const double LEAST_SPREAD = 4;
/* Where little happens, a plane takes the shifts of so many steps before. */
enum { CALM_STEPS = 3, SHIFTS_BETWEEN_REPORTS = 16 };

static double spread_between(const struct syrisc_plan *plan, double z, double other)
{
    return syrisc_wavelength(plan->terms.mean_energy) *
           fabs(syrisc_reduced_distance(plan, z) - syrisc_reduced_distance(plan, other));
}

static struct syrisc_field_part window_of(const struct syrisc_renderer *renderer, size_t slab)
{
    const struct syrisc_slab *slabs = renderer->plan->slabs;
    const struct syrisc_axis *axes = renderer->piece.beamline.axes;
    double spread = slab ? spread_between(renderer->plan, slabs[slab].z, slabs[slab - 1].z) : INFINITY;
    struct syrisc_field_part window;
    for (int axis = 0; axis < 2; axis++) {
        window.first[axis] = spread > LEAST_SPREAD * pow(axes[axis].pitch, 2) ? SYRISC_BLEND_GUARD : 1;
        window.count[axis] = axes[axis].extent - 2 * window.first[axis];
    }
    return window;
}

static bool holds_only_lenses(const struct syrisc_renderer *renderer, const struct syrisc_layer *layer)
{
    for (size_t i = 0; i < layer->body_count; i++) {
        const struct syrisc_body *body = layer->bodies[i];
        if (!body->type->pupil || syrisc_body_detail(body, &renderer->geometry.poses[body->index]).is_pattern)
            return false;
    }
    return true;
}

/* Where the slab's edges are lit through all apertures. A wrong guess costs only time, since the shifts of
 * the rest grow too. */
static struct syrisc_field_part busy_part(const struct syrisc_renderer *renderer, size_t slab,
                                          struct syrisc_field_part window)
{
    const struct syrisc_plan *plan = renderer->plan;
    long low[2], high[2];
    if (holds_only_lenses(renderer, &plan->slabs[slab].layer) ||
        !syrisc_geometry_cover(&renderer->geometry, &renderer->piece, slab, NULL, low, high))
        return (struct syrisc_field_part){0};
    for (size_t i = 0; i < plan->contents.body_count; i++) {
        const struct syrisc_body *body = plan->contents.bodies[i];
        if (!syrisc_body_is_screen(body) || !body->type->solid(body->shape).is_hollow ||
            strcmp(syrisc_material_name(body->materials[0]), "opaque") != 0)
            continue;
        const struct syrisc_bounds opening = body->type->opening(body->shape);
        const struct syrisc_box box = syrisc_geometry_shadow(&renderer->geometry, body, &opening);
        double spread = spread_between(plan, plan->slabs[slab].z, body->distance);
        for (int axis = 0; axis < 2 && box.low[axis] < box.high[axis]; axis++) {
            const struct syrisc_line *line = &renderer->piece.lines[axis];
            double from = plan->corner[axis] + box.low[axis] * plan->pixel[axis] - line->origin,
                   to = plan->corner[axis] + box.high[axis] * plan->pixel[axis] - line->origin;
            double beyond = FRINGES * sqrt(spread) + LOBES * spread / (to - from);
            low[axis] = (long)fmin(fmax((from - beyond) / line->pitch, (double)low[axis]), 1e9);
            high[axis] = (long)fmax(fmin((to + beyond) / line->pitch + 1, (double)high[axis]), 0);
        }
    }
    struct syrisc_field_part busy;
    for (int axis = 0; axis < 2; axis++) {
        busy.first[axis] = SYRISC_MAX(low[axis] - 1, window.first[axis]);
        busy.count[axis] = SYRISC_MAX(
            SYRISC_MIN(high[axis] + 1, window.first[axis] + window.count[axis]) - busy.first[axis], 0);
    }
    return busy;
}

static long area_of(struct syrisc_field_part part)
{
    return part.count[0] * part.count[1];
}

static bool add_grid(struct syrisc_renderer *renderer, size_t slab, struct syrisc_batch batch,
                     const struct syrisc_blend *blend, struct syrisc_error *err)
{
    struct syrisc_geometry *geometry = &renderer->geometry;
    struct syrisc_piece part = renderer->piece;
    for (int axis = 0; axis < 2; axis++) {
        part.beamline.axes[axis].extent = blend->part.count[axis];
        part.lines[axis].first += blend->part.first[axis];
        part.lines[axis].origin += blend->offset[axis] * part.lines[axis].pitch;
    }
    renderer->beam.piece = &part;
    bool ok = syrisc_geometry_project(geometry, &part, slab, err) &&
              (slab || !syrisc_entrance_maps(renderer->plan) ||
               syrisc_beam_enter(&renderer->beam, geometry->maps, geometry->source, batch.first, err));
    renderer->beam.piece = &renderer->piece;
    return ok && part.back_end->blend(renderer->propagator, slab, batch, blend, err);
}

/* Each of parts x parts squares of a sample gets a Fibonacci lattice. */
static bool add_lattice(struct syrisc_renderer *renderer, size_t slab, struct syrisc_batch batch, long parts,
                        long shifts, struct syrisc_blend *blend, struct syrisc_error *err)
{
    long count = parts * parts * shifts, stride = lround((double)shifts * (SYRISC_SHIFT_GROWTH - 2));
    blend->weight = 1 / (double)count;
    for (long i = 0; i < count; i++, blend->is_first = false) {
        const long square[2] = {i / shifts % parts, i / shifts / parts};
        const long place[2] = {i % shifts, i % shifts * stride % shifts};
        for (int axis = 0; axis < 2; axis++)
            blend->offset[axis] =
                ((double)square[axis] + ((double)place[axis] + 0.5) / (double)shifts) / (double)parts - 0.5;
        renderer->work.done += (double)area_of(blend->part) * (double)batch.count;
        if (!add_grid(renderer, slab, batch, blend, err) ||
            ((i + 1) % SHIFTS_BETWEEN_REPORTS == 0 && !syrisc_renderer_advance(renderer, 0, err)))
            return false;
    }
    return true;
}

static bool add_slab(struct syrisc_renderer *renderer, const struct syrisc_field_grid *grid, size_t slab,
                     struct syrisc_batch batch, struct syrisc_error *err)
{
    const struct syrisc_field_part window = window_of(renderer, slab),
                                   busy = busy_part(renderer, slab, window);
    struct syrisc_blend blend = {renderer->geometry.maps, window, .is_first = true};
    long calm = lround((double)grid->shifts / pow(SYRISC_SHIFT_GROWTH, CALM_STEPS));
    if (calm < 5 || 5 * area_of(busy) > 4 * area_of(window))
        return add_lattice(renderer, slab, batch, grid->parts, grid->shifts, &blend, err);
    blend.hole = busy;
    if (!add_lattice(renderer, slab, batch, grid->parts, calm, &blend, err))
        return false;
    blend = (struct syrisc_blend){.maps = blend.maps, .part = busy};
    return !area_of(busy) || add_lattice(renderer, slab, batch, grid->parts, grid->shifts, &blend, err);
}

bool syrisc_field_propagate(struct syrisc_renderer *renderer, const struct syrisc_pass *pass,
                            struct syrisc_batch batch, const struct syrisc_recording *recording,
                            struct syrisc_error *err)
{
    const struct syrisc_propagator_type *back_end = renderer->piece.back_end;
    for (size_t slab = 0; slab < renderer->plan->slab_count; slab++)
        if (!add_slab(renderer, &pass->field, slab, batch, err) ||
            !back_end->cross(renderer->propagator, slab, batch, err) ||
            !syrisc_renderer_advance(renderer, 0, err))
            return false;
    return back_end->record(renderer->propagator, batch, recording, err);
}
