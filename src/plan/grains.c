/* Grains scatter only within the method of harmonics. Elsewhere a plan may hold them where that cannot show.
 */
#include "materials/grains.h"
#include "plan/gratings.h"
#include "plan/steps.h"

bool syrisc_plan_grains(const struct syrisc_planner *planner, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = planner->plan;
    const struct syrisc_layer *contents = &plan->contents;
    bool has_pattern = false;
    for (size_t i = 0; i < contents->body_count; i++)
        has_pattern |= planner->details[contents->bodies[i]->index].is_pattern;
    for (size_t i = 0; i < contents->body_count && plan->product->is_detected && !plan->gratings; i++)
        for (size_t m = 0; m < contents->bodies[i]->material_count; m++) {
            const struct syrisc_body *body = contents->bodies[i];
            double blur = 0;
            if (!syrisc_material_grains(body->materials[m]) || syrisc_path_from(plan, body->distance) == 0)
                continue;
            if (!syrisc_halo_blur(planner, body, body->materials[m], &blur, err))
                return false;
            if (has_pattern || blur > syrisc_tolerance_of(plan))
                return syrisc_section_refuse(
                    body->section, "material", err,
                    "the grains of %s %s; %sdraw them with [spheres] inside this body",
                    syrisc_material_name(body->materials[m]),
                    has_pattern ? "lie among patterns that must be sampled, where they cannot scatter"
                                : "blur this image by a halo, which this way of propagating cannot give",
                    plan->experiment->simulation.oversample[0] < 0 ? "" : "leave oversample out, or ");
        }
    return true;
}
