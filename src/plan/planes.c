/* Sorts a plan's bodies into planes along the beam, and cuts the sample into slabs. */
#include "plan/steps.h"

#include <string.h>

/* The share of the propagation distance that a sample's depth may reach before the user is told. */
static const double THIN_SAMPLE = 0.04;

static int along_beam(const void *a, const void *b)
{
    const struct syrisc_body *x = *(const struct syrisc_body *const *)a,
                             *y = *(const struct syrisc_body *const *)b;
    if (x->distance != y->distance)
        return x->distance < y->distance ? -1 : 1;
    if (x->on_stage != y->on_stage)
        return x->on_stage ? -1 : 1;
    return x->index < y->index ? -1 : 1;
}

static int by_place(const void *a, const void *b)
{
    const struct syrisc_slab *x = a, *y = b;
    return x->z != y->z                                            ? (x->z < y->z ? -1 : 1)
           : x->layer.bodies[0]->index < y->layer.bodies[0]->index ? -1
                                                                   : 1;
}

struct depth {
    double near, far;
};

/* The z that the bodies on the stage cover in any snapshot. An endless one counts as far as the image is
 * wide.
 */
static struct depth sample_depth(const struct syrisc_planner *planner, struct syrisc_layer layer)
{
    const struct syrisc_plan *plan = planner->plan;
    const double *pitch = plan->experiment->detector.pitch;
    double reach =
        hypot((double)plan->pixels[0] * pitch[0], (double)plan->pixels[1] * pitch[1]) / plan->magnification;
    struct depth depth = {INFINITY, -INFINITY};
    for (size_t i = 0; i < layer.body_count; i++) {
        const struct syrisc_body *body = layer.bodies[i];
        struct syrisc_bounds own = syrisc_body_bounds(body);
        for (int axis = 0; axis < 3; axis++) {
            own.low[axis] = isinf(own.low[axis]) ? -reach / 2 : own.low[axis];
            own.high[axis] = isinf(own.high[axis]) ? reach / 2 : own.high[axis];
        }
        for (size_t snapshot = 0; body->on_stage && snapshot < planner->snapshots.count; snapshot++) {
            struct syrisc_bounds bounds =
                syrisc_pose_bounds(syrisc_snapshot_pose(&planner->snapshots, snapshot, body), &own);
            depth.near = fmin(depth.near, bounds.low[2]);
            depth.far = fmax(depth.far, bounds.high[2]);
        }
    }
    return depth;
}

static bool look_up_indices(struct syrisc_slab *plane, const struct syrisc_terms *terms,
                            struct syrisc_error *err)
{
    const struct syrisc_layer *layer = &plane->layer;
    plane->indices = syrisc_calloc(terms->count * layer->material_count, sizeof *plane->indices, err);
    if (!plane->indices)
        return false;
    for (size_t term = 0; term < terms->count; term++)
        for (size_t m = 0; m < layer->material_count; m++) {
            if (syrisc_material_index(layer->materials[m], terms->energies[term],
                                      &plane->indices[term * layer->material_count + m], err))
                continue;
            for (size_t i = 0; i < layer->body_count; i++)
                for (size_t own = 0; own < layer->bodies[i]->material_count; own++)
                    if (layer->bodies[i]->materials[own] == layer->materials[m])
                        return syrisc_section_locate(layer->bodies[i]->section, "material", err);
            return false;
        }
    return true;
}

static bool add_plane(struct syrisc_plan *plan, size_t *capacity, struct syrisc_slab plane,
                      struct syrisc_error *err)
{
    if (plane.layer.body_count && plan->plane_count == SYRISC_MAX_PLANES)
        return syrisc_section_refuse(plane.layer.bodies[0]->section, "distance", err,
                                     "a scene holds at most %d planes and slices", SYRISC_MAX_PLANES);
    if (!syrisc_reserve(&plan->planes, capacity, plan->plane_count + 1, sizeof plane, err))
        return false;
    struct syrisc_slab *added = &plan->planes[plan->plane_count++];
    *added = plane;
    return syrisc_layer_collect(&added->layer, err) && look_up_indices(added, &plan->terms, err);
}

/* The outer slabs are open-ended, so that no frame loses a part that the snapshots missed. */
static bool add_slabs(struct syrisc_planner *planner, size_t *capacity, struct syrisc_slab whole, long slices,
                      struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    struct depth depth = sample_depth(planner, whole.layer);
    double step = (depth.far - depth.near) / (double)slices;
    if (whole.distance + depth.far - step / 2 > plan->distance ||
        whole.distance + depth.near <= -plan->experiment->source.distance)
        return syrisc_section_refuse(plan->experiment->simulation.section, "slices", err,
                                     "the sample reaches from z = %s to %s, past the source or the detector",
                                     syrisc_show_length(whole.distance + depth.near).text,
                                     syrisc_show_length(whole.distance + depth.far).text);
    for (long i = 0; i < slices; i++) {
        struct syrisc_slab slab = whole;
        slab.near = i ? depth.near + (double)i * step : -INFINITY;
        slab.far = i + 1 < slices ? depth.near + (double)(i + 1) * step : INFINITY;
        slab.z += depth.near + ((double)i + 0.5) * step;
        if (!add_plane(plan, capacity, slab, err))
            return false;
    }
    return true;
}

static bool warn_of_depth(struct syrisc_planner *planner, const struct syrisc_slab *plane,
                          struct syrisc_error *err)
{
    struct depth depth = sample_depth(planner, plane->layer);
    double extent = fmax(depth.far, 0) - fmin(depth.near, 0),
           path = planner->plan->distance - plane->distance;
    if (planner->plan->quantity != SYRISC_INTENSITY || path <= 0 || extent <= THIN_SAMPLE * path)
        return true;
    if (depth.near > 0 || depth.far < 0)
        return syrisc_section_warn(
            plane->layer.bodies[0]->section, NULL, planner->warnings, err,
            "the sample reaches %s from its plane, %.0f %% of the %s to the detector, but acts in that "
            "plane: the z of "
            "`position` does not change the propagation; use `distance`, or set `slices` in [simulation]",
            syrisc_show_length(extent).text, 100 * extent / path, syrisc_show_length(path).text);
    return syrisc_section_warn(
        plane->layer.bodies[0]->section, NULL, planner->warnings, err,
        "the sample is %s deep, %.0f %% of the %s to the detector, but acts in one plane; give "
        "bodies their own `distance`, or set `slices` in [simulation]",
        syrisc_show_length(extent).text, 100 * extent / path, syrisc_show_length(path).text);
}

static double reduced(const struct syrisc_plan *plan, double z)
{
    return z / syrisc_magnification(plan->experiment, z);
}

static bool lay_beamline(struct syrisc_plan *plan, struct syrisc_error *err)
{
    if (!(plan->crossings = syrisc_calloc(plan->plane_count, sizeof *plan->crossings, err)))
        return false;
    for (size_t i = 0; i < plan->plane_count; i++) {
        const struct syrisc_slab *plane = &plan->planes[i];
        double end = plan->quantity == SYRISC_EXIT_WAVE ? plane->z : plan->distance;
        double next = i + 1 < plan->plane_count ? plane[1].z : end;
        double step = syrisc_plan_has_wave(plan) ? fmax(reduced(plan, next) - reduced(plan, plane->z), 0) : 0;
        /* Slabs lie equally far apart but for rounding; equal steps share their tables. */
        if (i && fabs(step - plan->crossings[i - 1].distance) < 1e-10 * step)
            step = plan->crossings[i - 1].distance;
        plan->crossings[i] = (struct syrisc_plane){plane->layer.material_count, plane->indices, step};
    }
    plan->beamline.plane_count = plan->plane_count;
    plan->beamline.planes = plan->crossings;
    return true;
}

bool syrisc_plan_planes(struct syrisc_planner *planner, struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    const struct syrisc_body **bodies = plan->contents.bodies;
    size_t count = plan->contents.body_count, capacity = 0;
    long slices = syrisc_plan_has_wave(plan) ? plan->experiment->simulation.slices : 1;
    qsort(bodies, count, sizeof *bodies, along_beam);
    for (size_t first = 0, end; first < count; first = end) {
        const struct syrisc_body *lead = bodies[first];
        bool cut = slices > 1 && lead->on_stage;
        for (end = first;
             end < count && bodies[end]->distance == lead->distance && (!cut || bodies[end]->on_stage);)
            end++;
        struct syrisc_slab plane = {.layer = {.bodies = bodies + first, .body_count = end - first},
                                    .distance = lead->distance,
                                    .near = -INFINITY,
                                    .far = INFINITY,
                                    .z = lead->distance};
        if (cut ? !add_slabs(planner, &capacity, plane, slices, err)
                : !add_plane(plan, &capacity, plane, err) || !warn_of_depth(planner, &plane, err))
            return false;
    }
    if (count) {
        qsort(plan->planes, plan->plane_count, sizeof *plan->planes, by_place);
    } else {
        /* A zoom's window diffracts even with nothing in it. */
        double z = syrisc_plan_is_zoom(plan) ? 0 : plan->distance;
        struct syrisc_slab nothing = {.distance = z, .near = -INFINITY, .far = INFINITY, .z = z};
        if (!add_plane(plan, &capacity, nothing, err))
            return false;
    }
    return lay_beamline(plan, err);
}
