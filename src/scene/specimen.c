#include "scene/specimen.h"
#include "bodies/type.h"

static const struct syrisc_material *matter_of(const struct syrisc_body *body)
{
    for (size_t i = 0; i < body->material_count; i++)
        if (!syrisc_material_is_vacuum(body->materials[i]))
            return body->materials[i];
    return NULL;
}

/* Endless bodies count as far as `reach`. */
static double box_volume(struct syrisc_bounds bounds, double reach)
{
    double volume = 1;
    for (int axis = 0; axis < 3; axis++) {
        double length = bounds.high[axis] - bounds.low[axis];
        volume *= isinf(length) && length > 0 ? reach : fmax(length, 0);
    }
    return volume;
}

static double bulk_of(const struct syrisc_body *body, double reach)
{
    double bulk = box_volume(syrisc_body_bounds(body), reach);
    if (!body->type->solid)
        return bulk;
    struct syrisc_solid solid = body->type->solid(body->shape);
    return solid.is_hollow ? bulk - box_volume(syrisc_convex_bounds(&solid.hole), reach) : bulk;
}

/* Its body is NULL where this one cannot stand for the sample. */
static struct syrisc_specimen consider(const struct syrisc_body *body)
{
    const struct syrisc_body *host = body->host;
    while (host && !matter_of(host) && host->on_stage == body->on_stage)
        host = host->host;
    const struct syrisc_material *own = matter_of(body), *around = host ? matter_of(host) : NULL;
    if (!body->material_count || (host && host->on_stage == body->on_stage) || own == around)
        return (struct syrisc_specimen){0};
    return (struct syrisc_specimen){body, own ? own : body->materials[0], around, body->distance};
}

struct syrisc_specimen syrisc_experiment_specimen(const struct syrisc_experiment *experiment)
{
    const struct syrisc_bodies *bodies = &experiment->bodies;
    const struct syrisc_detector *detector = &experiment->detector;
    double width = fmax((double)detector->pixels[0] * detector->pitch[0],
                        (double)detector->pixels[1] * detector->pitch[1]);
    bool has_stage = false;
    for (size_t i = 0; i < bodies->count; i++)
        has_stage |= bodies->items[i].on_stage && bodies->items[i].material_count;
    struct syrisc_specimen best = {0};
    double most = -INFINITY;
    for (size_t i = 0; i < bodies->count; i++) {
        const struct syrisc_body *body = &bodies->items[i];
        struct syrisc_specimen candidate = consider(body);
        if (!candidate.body || (has_stage ? !body->on_stage : body->type->is_optic))
            continue;
        double bulk = bulk_of(body, width * syrisc_magnification(experiment, body->distance) /
                                        syrisc_magnification(experiment, detector->distances.values[0]));
        if (bulk > most) {
            most = bulk;
            best = candidate;
        }
    }
    return best;
}
