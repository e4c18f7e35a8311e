/* The grid and the margins that follow from an oversampling. */
#include "plan/steps.h"
#include "propagation/transfer.h"

static long margin_along(const struct syrisc_shot *shot, int axis)
{
    const struct syrisc_course *course = &shot->course;
    double reach = 0;
    int hops = 0;
    for (size_t i = 0; i < course->plane_count; i++)
        if (course->planes[i].distance > 0) {
            reach += syrisc_reach(course, axis, course->energies[0], course->planes[i].distance);
            hops++;
        }
    /* The tails of many hops do not add up as their reaches do, so two guards serve any number. */
    return (long)ceil(fmin(reach, 1e9)) + SYRISC_MIN(hops, 2) * SYRISC_GUARD;
}

void syrisc_shot_sample(struct syrisc_shot *shot, const long oversample[2])
{
    const struct syrisc_detector *detector = &shot->experiment->detector;
    bool volume = syrisc_shot_is_volume(shot), zoom = syrisc_shot_is_zoom(shot);
    for (int axis = 0; axis < 2; axis++) {
        double pixel = detector->pitch[volume ? 0 : axis] / shot->magnification;
        double centre = volume ? 0 : detector->centre[axis] / shot->magnification;
        shot->sampling.oversample[axis] = shot->finish.oversample[axis] = oversample[axis];
        shot->pitch[axis] = pixel / (double)oversample[axis];
        shot->origin[axis] = centre - pixel * (double)shot->pixels[axis] / 2 + shot->pitch[axis] / 2;
        shot->course.smoothing.width[axis] = pixel * (double)shot->pixels[axis];
        if (!zoom)
            shot->course.axes[axis].pitch = shot->pitch[axis];
    }
    for (int axis = 0; axis < 2; axis++)
        shot->margin[axis] = shot->course.periodic || zoom ? 0 : margin_along(shot, axis);
}
