/* Rays, for pixels that are much wider than the fringes, and for attenuation alone. */
#include "plan/sampling.h"

/* A slope takes the samples to both sides, and so does the flow of light between them. */
enum { NEIGHBOURS = 2 };

static long margin(const struct syrisc_plan *plan, const struct syrisc_pass *pass, int axis,
                   double deflection, double *farthest)
{
    *farthest = plan->refinement.same_along[axis]
                    ? 0
                    : ceil(fmax(deflection, plan->refinement.scattered) * pass->samples[axis]);
    return plan->product->propagates ? (long)*farthest + 2 * NEIGHBOURS : 0;
}

static void lay(const struct syrisc_plan *plan, const struct syrisc_pass *pass, int axis,
                struct syrisc_line *line, struct syrisc_axis *laid)
{
    laid->resolved = fmax(plan->refinement.resolution[axis], 1) * pass->samples[axis];
    laid->pitch = line->pitch;
    laid->tilt = (line->origin + (double)line->first * line->pitch) / plan->experiment->source.distance;
    laid->tilt_step = line->pitch / plan->experiment->source.distance;
}

const struct syrisc_method syrisc_ray_method = {
    .name = "rays",
    .back_ends = {&syrisc_ray_propagator},
    .limiting_difference = 2,
    .enter = syrisc_plan_entrance,
    .propose = syrisc_plan_sampling,
    .margin = margin,
    .lay = lay,
};
