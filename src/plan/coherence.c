/* Accounts for the source's size. Along an axis where a single plane has structure, moving the source only
 * shifts the image, so a blur is exact. Where several have, they shift against each other, and the image is a
 * sum over points of the source. */
#include "plan/steps.h"

struct structure {
    size_t planes;
    double distance; /* of the first of them */
    double spacing;  /* of source points that shift no plane by more than it can show */
};

static struct structure structure_along(const struct syrisc_planner *planner, int axis)
{
    const struct syrisc_plan *plan = planner->plan;
    const struct syrisc_experiment *experiment = plan->experiment;
    struct structure found = {.distance = 0, .spacing = INFINITY};
    double last = NAN;
    for (size_t i = 0; i < plan->contents.body_count; i++) {
        const struct syrisc_body *body = plan->contents.bodies[i];
        const struct syrisc_detail *detail = &planner->details[body->index];
        if (detail->same_along[axis])
            continue;
        if (body->distance != last && !found.planes++)
            found.distance = body->distance;
        last = body->distance;
        double pixel =
            experiment->detector.pitch[axis] * syrisc_magnification(experiment, last) / plan->magnification;
        double visible =
            fmin(pixel, detail->is_pattern && detail->finest[axis] > 0 ? detail->finest[axis] : pixel) / 2;
        double lever = (plan->distance - last) / (experiment->source.distance + plan->distance);
        if (lever > 0)
            found.spacing = fmin(found.spacing, visible / lever);
    }
    return found;
}

bool syrisc_plan_coherence(struct syrisc_planner *planner, struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    const struct syrisc_source *source = &plan->experiment->source;
    if (plan->quantity != SYRISC_INTENSITY || isinf(source->distance)) {
        plan->point_count = 1;
        if ((plan->points = syrisc_calloc(1, sizeof *plan->points, err)))
            plan->points->weight = 1;
        return plan->points != NULL;
    }
    double spacing[2];
    for (int axis = 0; axis < 2; axis++) {
        struct structure found = structure_along(planner, axis);
        spacing[axis] = found.planes > 1 || (source->needs_points && axis == 0) ? found.spacing : INFINITY;
        if (found.planes)
            plan->finish.source_blur[axis] =
                source->size[axis] * (plan->distance - found.distance) / (source->distance + found.distance);
    }
    if (!(plan->points = syrisc_source_points(source, spacing, &plan->point_count, err)))
        return false;
    double passing = 0;
    for (size_t i = 0; i < plan->point_count; i++) {
        passing += plan->points[i].weight;
        for (int axis = 0; axis < 2; axis++)
            if (plan->points[i].position[axis] != plan->points[0].position[axis])
                plan->finish.source_blur[axis] = 0;
    }
    /* A source grating dims the empty beam too. */
    for (size_t i = 0; i < plan->point_count && !plan->experiment->detector.needs_flux; i++)
        plan->points[i].weight /= passing;
    struct syrisc_terms *terms = &plan->terms;
    terms->incident *= passing;
    terms->detected *= passing;
    terms->signal *= passing;
    if (plan->experiment->detector.needs_flux)
        terms->empty *= passing;
    return true;
}
