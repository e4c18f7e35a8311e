/* Grains scatter only within the harmonics of gratings. Elsewhere a plan may hold them where that cannot
 * show. */
#include "materials/grains.h"
#include "plan/steps.h"

/* The RMS of the finest structure that a halo is taken to blur, and its cycles in a blurred pixel. */
static const double CONTRAST = 0.1, DETAIL = 0.3, LITERAL_TOLERANCE = 1e-3;

static bool check_body(const struct syrisc_planner *planner, const struct syrisc_body *body,
                       const struct syrisc_material *material, bool has_pattern, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = planner->plan;
    const struct syrisc_fine_grains *grains = syrisc_material_grains(material);
    double path = syrisc_path_from(plan, body->distance), energy = plan->terms.mean_energy, extinction;
    if (!grains || path == 0)
        return true;
    double resolution = fmin(plan->pixel[0] * syrisc_plan_resolution(plan, 0),
                             plan->pixel[1] * syrisc_plan_resolution(plan, 1));
    double shear = syrisc_wavelength(energy) * path * DETAIL / resolution *
                   syrisc_magnification(plan->experiment, body->distance);
    struct syrisc_bounds bounds = syrisc_body_bounds(body);
    double sides[3];
    for (int axis = 0; axis < 3; axis++)
        sides[axis] = bounds.high[axis] - bounds.low[axis];
    double depth = fmax(isfinite(sides[0]) ? sides[0] : 0, sides[2]);
    if (!syrisc_grains_extinction(grains, energy, shear, &extinction, err))
        return false;
    if (!has_pattern &&
        -CONTRAST * expm1(-extinction * depth) <= (plan->tolerance ? plan->tolerance : LITERAL_TOLERANCE))
        return true;
    return syrisc_section_refuse(
        body->section, "material", err,
        "the grains of %s %s, which cannot be computed; draw them with [spheres] inside this body",
        syrisc_material_name(material),
        has_pattern ? "lie among gratings that must be sampled" : "blur this image by a halo");
}

bool syrisc_plan_grains(const struct syrisc_planner *planner, struct syrisc_error *err)
{
    const struct syrisc_layer *contents = &planner->plan->contents;
    bool has_pattern = false;
    for (size_t i = 0; i < contents->body_count; i++)
        has_pattern |= planner->details[contents->bodies[i]->index].is_pattern;
    for (size_t i = 0; i < contents->body_count && planner->plan->product->is_detected; i++)
        for (size_t m = 0; m < contents->bodies[i]->material_count; m++)
            if (!check_body(planner, contents->bodies[i], contents->bodies[i]->materials[m], has_pattern,
                            err))
                return false;
    return true;
}
