/* A sampled wave on the grid of the pixels. */
#include "plan/sampling.h"
#include "propagation/transfer.h"

/* Under a tolerance, light is followed over at least so many times the distance over which it interferes. */
static const double INTERFERENCES = 2.5;

/* Of all steps together, each with a limit. */
static double reach_at(const struct syrisc_beamline *beamline, int axis, double energy, double limit,
                       int *steps)
{
    double reach = 0;
    *steps = 0;
    for (size_t i = 0; i < beamline->plane_count; i++)
        if (beamline->planes[i].distance > 0) {
            reach += fmin(syrisc_reach(beamline, axis, energy, beamline->planes[i].distance), limit);
            ++*steps;
        }
    return reach;
}

/* An oblique wave spreads further over a plane than one at right angles, as if its samples lay closer. */
static double effective_pitch(const struct syrisc_plan *plan, const struct syrisc_pass *pass, int axis)
{
    double tilt[2];
    syrisc_turn_axes(pass->angle, pass->tilt, tilt);
    double stretch = sqrt(1 + tilt[0] * tilt[0] + tilt[1] * tilt[1]) * (1 + tilt[axis] * tilt[axis]);
    return plan->pixel[axis] / pass->samples[axis] / sqrt(stretch);
}

static long margin(const struct syrisc_plan *plan, const struct syrisc_pass *pass, int axis,
                   double deflection, double *farthest)
{
    struct syrisc_beamline beamline = plan->beamline;
    long overlap = plan->experiment->simulation.overlap[axis];
    *farthest = 0;
    if (beamline.periodic || plan->refinement.is_flat[axis])
        return 0;
    if (overlap >= 0 && deflection >= 0 && plan->product->propagates)
        return (long)ceil((double)overlap * pass->samples[axis]);
    double softest = INFINITY;
    for (size_t i = 0; i < beamline.energy_count; i++)
        softest = fmin(softest, beamline.energies[i]);
    for (int i = 0; i < 2; i++)
        beamline.axes[i].pitch = effective_pitch(plan, pass, i);
    int steps;
    double reach = reach_at(&beamline, axis, softest, INFINITY, &steps);
    if (beamline.is_patch && syrisc_beamline_is_separable(&beamline) && steps) {
        const struct syrisc_refinement *refinement = &plan->refinement;
        double pixels = fmax(deflection / SYRISC_FARTHEST_TAPER,
                             INTERFERENCES * refinement->spread[axis] / refinement->resolution[axis]);
        *farthest = fmin(1.2 * reach_at(&beamline, axis, plan->terms.mean_energy, INFINITY, &steps) + 1,
                         fmax(pixels, refinement->farthest[pass->is_patch]) * pass->samples[axis]);
        /* Each step has that limit, but hardly any light goes so far in more than two. */
        double limit = SYRISC_FARTHEST_TAPER * *farthest;
        reach = fmin(reach_at(&beamline, axis, softest, limit, &steps), 2 * limit);
    }
    /* The tails of many steps do not add up as their reaches do, so two guards serve any number. */
    return (long)ceil(fmin(reach, 1e9)) + SYRISC_MIN(steps, 2) * syrisc_guard(&beamline);
}

static void lay(const struct syrisc_plan *plan, const struct syrisc_pass *pass, int axis,
                struct syrisc_line *line, struct syrisc_axis *laid)
{
    (void)line;
    laid->pitch = effective_pitch(plan, pass, axis);
}

static bool propose(struct syrisc_planner *planner, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = planner->plan;
    const struct syrisc_simulation *simulation = &plan->experiment->simulation;
    if (!syrisc_plan_sampling(planner, err))
        return false;
    if (simulation->overlap[0] < 0 || !plan->product->propagates || plan->beamline.periodic)
        return true;
    long needed[2];
    double farthest;
    for (int axis = 0; axis < 2; axis++)
        needed[axis] =
            (long)ceil((double)margin(plan, &plan->first, axis, -1, &farthest) / plan->first.samples[axis]);
    return (simulation->overlap[0] >= needed[0] && simulation->overlap[1] >= needed[1]) ||
           syrisc_section_warn(
               simulation->section, "overlap", planner->warnings, err,
               "this is too small, so seams and the image's borders will be wrong; the wave needs "
               "%ld, %ld pixels, which overlap = auto gives",
               needed[0], needed[1]);
}

const struct syrisc_method syrisc_wave_method = {
    .name = "wave",
    .back_ends = {&syrisc_fused_propagator, &syrisc_general_propagator},
    .wraps = true,
    .takes_fft = true,
    .limiting_difference = 1,
    .enter = syrisc_plan_entrance,
    .propose = propose,
    .margin = margin,
    .lay = lay,
};
