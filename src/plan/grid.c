/* The grid and the margins that follow from an oversampling. */
#include "plan/steps.h"
#include "propagation/transfer.h"

static long margin_along(const struct syrisc_plan *plan, int axis)
{
    const struct syrisc_beamline *beamline = &plan->beamline;
    double reach = 0, softest = INFINITY;
    for (size_t i = 0; i < beamline->energy_count; i++)
        softest = fmin(softest, beamline->energies[i]);
    int steps = 0;
    for (size_t i = 0; i < beamline->plane_count; i++)
        if (beamline->planes[i].distance > 0) {
            reach += syrisc_reach(beamline, axis, softest, beamline->planes[i].distance);
            steps++;
        }
    /* The tails of many steps do not add up as their reaches do, so two guards serve any number. */
    return (long)ceil(fmin(reach, 1e9)) + SYRISC_MIN(steps, 2) * SYRISC_GUARD;
}

void syrisc_plan_sample(struct syrisc_plan *plan, const long oversample[2])
{
    const struct syrisc_detector *detector = &plan->experiment->detector;
    bool volume = syrisc_plan_is_volume(plan), zoom = syrisc_plan_is_zoom(plan);
    for (int axis = 0; axis < 2; axis++) {
        double pixel = detector->pitch[volume ? 0 : axis] / plan->magnification;
        double centre = volume ? 0 : detector->centre[axis] / plan->magnification;
        plan->sampling.oversample[axis] = plan->finish.oversample[axis] = oversample[axis];
        plan->pitch[axis] = pixel / (double)oversample[axis];
        plan->origin[axis] = centre - pixel * (double)plan->pixels[axis] / 2 + plan->pitch[axis] / 2;
        plan->beamline.smoothing.width[axis] = pixel * (double)plan->pixels[axis];
        if (!zoom)
            plan->beamline.axes[axis].pitch = plan->pitch[axis];
    }
    for (int axis = 0; axis < 2; axis++)
        plan->margin[axis] = plan->beamline.periodic || zoom ? 0 : margin_along(plan, axis);
}
