/* Decides which bodies a plan projects, and which it folds into the weights. */
#include "bodies/type.h"
#include "materials/grains.h"
#include "plan/steps.h"

static bool add_materials(struct syrisc_layer *layer, const struct syrisc_body *body,
                          struct syrisc_error *err)
{
    for (size_t i = 0; i < body->material_count; i++) {
        const struct syrisc_material *material = body->materials[i];
        size_t known = 0;
        while (known < layer->material_count && layer->materials[known] != material)
            known++;
        if (known < layer->material_count || syrisc_material_is_vacuum(material))
            continue;
        if (known == SYRISC_MAX_MATERIALS_PER_PLANE)
            return syrisc_section_refuse(body->section, "material", err, "a scene holds at most %d materials",
                                         SYRISC_MAX_MATERIALS_PER_PLANE);
        layer->materials[layer->material_count++] = material;
    }
    return true;
}

bool syrisc_layer_collect(struct syrisc_layer *layer, struct syrisc_error *err)
{
    layer->materials = syrisc_calloc(SYRISC_MAX_MATERIALS_PER_PLANE, sizeof *layer->materials, err);
    if (!layer->materials)
        return false;
    for (size_t i = 0; i < layer->body_count; i++)
        for (const struct syrisc_body *body = layer->bodies[i]; body; body = body->host)
            if (!add_materials(layer, body, err))
                return false;
    const struct syrisc_body *seen = NULL;
    for (size_t i = 0; i < layer->body_count; i++) {
        const struct syrisc_body *first = layer->bodies[i]->first_off_stage;
        for (const struct syrisc_body *body = first != seen ? first : NULL; body; body = body->next_off_stage)
            if (!add_materials(layer, body, err))
                return false;
        seen = first ? first : seen;
    }
    return true;
}

static bool stays_put(const struct syrisc_body *body)
{
    for (; body; body = body->group)
        if (body->trajectory || body->on_stage)
            return false;
    return true;
}

/* A tilted filter is thicker for one side of a cone than for the other. */
static bool faces_cone(const struct syrisc_planner *planner, const struct syrisc_body *body)
{
    const double(*turn)[3] = syrisc_snapshot_pose(&planner->snapshots, 0, body)->rotation;
    return hypot(turn[0][2], turn[1][2]) * syrisc_plan_widest_slope(planner->plan) <= 1e-5 * fabs(turn[2][2]);
}

/* A filter at rest dims the rays by their slant alone, so it needs no plane. Only a wave's phase would show
 * it otherwise. */
static void fold_filters(struct syrisc_planner *planner)
{
    const struct syrisc_bodies *bodies = &planner->plan->experiment->bodies;
    bool folds = !planner->plan->beamline.wants_field;
    for (size_t i = 0; i < bodies->count; i++) {
        const struct syrisc_body *body = &bodies->items[i];
        planner->folded[i] =
            folds && stays_put(body) && faces_cone(planner, body) && !body->host &&
                    body->material_count == 1 && !syrisc_material_grains(body->materials[0])
                ? syrisc_body_uniform_thickness(body, syrisc_snapshot_pose(&planner->snapshots, 0, body))
                : NAN;
    }
    for (size_t i = 0; i < bodies->count; i++)
        if (bodies->items[i].host)
            planner->folded[bodies->items[i].host->index] = NAN;
    for (const struct syrisc_body *body = bodies->items; body < bodies->items + bodies->count; body++)
        planner->plan->screens[body->index] =
            isnan(planner->folded[body->index]) && stays_put(body) && faces_cone(planner, body) &&
                    !body->host && body->material_count == 1
                ? syrisc_body_uniform_thickness(body, syrisc_snapshot_pose(&planner->snapshots, 0, body))
                : NAN;
}

static int by_slope(const void *a, const void *b)
{
    const struct syrisc_detail *x = a, *y = b;
    return (x->slope > y->slope) - (x->slope < y->slope);
}

/* Edges that lean converge in a cone, and slices cut them across. */
static bool looks_same_along(const struct syrisc_plan *plan, const struct syrisc_detail *detail, int axis)
{
    long slices = plan->experiment->simulation.slices;
    bool is_cut = slices > 1 || (slices < 0 && plan->tolerance);
    return detail->same_along[axis] &&
           !(detail->leans && (isfinite(plan->experiment->source.distance) || is_cut));
}

/* The most demanding of the snapshots, except for slopes: in any scan some flat face comes nearly parallel to
 * the beam, and no grid could follow that. */
static struct syrisc_detail detail_over_scan(const struct syrisc_planner *planner,
                                             const struct syrisc_body *body)
{
    const struct syrisc_snapshots *snapshots = &planner->snapshots;
    const struct syrisc_detail later = syrisc_body_detail(body, &snapshots->later[body->index]);
    struct syrisc_detail worst = {.same_along = {looks_same_along(planner->plan, &later, 0),
                                                 looks_same_along(planner->plan, &later, 1)}};
    struct syrisc_detail seen[SYRISC_SNAPSHOTS];
    for (size_t i = 0; i < snapshots->count; i++) {
        struct syrisc_detail detail = syrisc_body_detail(body, syrisc_snapshot_pose(snapshots, i, body));
        seen[i] = detail;
        worst.is_pattern = detail.is_pattern;
        worst.has_faces = detail.has_faces;
        worst.elements = detail.elements;
        worst.radius = fmax(worst.radius, detail.radius);
        worst.layers = fmax(worst.layers, detail.layers);
        worst.end_depth = detail.end_depth;
        worst.step = fmax(worst.step, detail.step);
        for (int axis = 0; axis < 2; axis++) {
            worst.same_along[axis] &= looks_same_along(planner->plan, &detail, axis);
            if (detail.finest[axis] > 0 &&
                (worst.finest[axis] == 0 || detail.finest[axis] < worst.finest[axis]))
                worst.finest[axis] = detail.finest[axis];
        }
    }
    qsort(seen, snapshots->count, sizeof *seen, by_slope);
    worst.slope = seen[snapshots->count / 2].slope;
    worst.slope_width = seen[snapshots->count / 2].slope_width;
    return worst;
}

static bool may_overlap(const struct syrisc_planner *planner)
{
    enum { MOST_COMPARED = 100 };
    const struct syrisc_layer *contents = &planner->plan->contents;
    bool may = contents->body_count > MOST_COMPARED;
    for (size_t i = 0; !may && i < contents->body_count; i++) {
        const struct syrisc_body *a = contents->bodies[i];
        may = !a->type->solid && !a->type->is_optic && !isinf(syrisc_body_bounds(a).high[0]);
        for (size_t j = 0; !may && j < i; j++) {
            const struct syrisc_body *b = contents->bodies[j];
            struct syrisc_bounds own[2] = {syrisc_body_bounds(a), syrisc_body_bounds(b)};
            struct syrisc_bounds x = syrisc_pose_bounds(syrisc_snapshot_pose(&planner->snapshots, 0, a),
                                                        &own[0]),
                                 y = syrisc_pose_bounds(syrisc_snapshot_pose(&planner->snapshots, 0, b),
                                                        &own[1]);
            bool meet = true;
            for (int axis = 0; axis < 3; axis++)
                meet &= x.low[axis] < y.high[axis] && y.low[axis] < x.high[axis];
            may = a->distance == b->distance &&
                  (meet || a->trajectory || b->trajectory || a->group != b->group);
        }
    }
    return may;
}

bool syrisc_plan_contents(struct syrisc_planner *planner, struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    const struct syrisc_bodies *bodies = &plan->experiment->bodies;
    struct syrisc_layer *contents = &plan->contents;
    if (!(planner->folded = syrisc_calloc(bodies->count, sizeof *planner->folded, err)) ||
        !(plan->screens = syrisc_calloc(bodies->count, sizeof *plan->screens, err)) ||
        !(planner->details = syrisc_calloc(bodies->count, sizeof *planner->details, err)) ||
        !(contents->bodies = syrisc_calloc(bodies->count, sizeof *contents->bodies, err)))
        return false;
    fold_filters(planner);

    double sample_end = -INFINITY;
    for (size_t i = 0; i < bodies->count; i++)
        if (bodies->items[i].on_stage && bodies->items[i].material_count)
            sample_end = fmax(sample_end, bodies->items[i].distance);
    for (size_t i = 0; i < bodies->count; i++) {
        const struct syrisc_body *body = &bodies->items[i];
        if (!body->material_count || !isnan(planner->folded[i]))
            continue;
        /* Without a sample, the optics stand in for it. */
        bool beyond_sample = plan->product->propagates
                                 ? !plan->product->reaches_detector && body->distance > sample_end
                                 : !body->on_stage;
        if (beyond_sample && isfinite(sample_end))
            continue;
        contents->bodies[contents->body_count++] = body;
        planner->details[i] = detail_over_scan(planner, body);
    }
    plan->may_overlap = may_overlap(planner);
    return syrisc_layer_collect(contents, err);
}
