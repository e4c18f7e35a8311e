/* The size of the true volume. It grows alike on both sides, so the stage's axis stays in its middle and its
 * voxels stay in register with the detector's pixels. */
#include "plan/steps.h"

/* How far along x or y the sample reaches from `middle` at time 0. */
static double sample_reach(const struct syrisc_bodies *bodies, int axis, double middle)
{
    double reach = 0;
    for (const struct syrisc_body *body = bodies->items; body < bodies->items + bodies->count; body++) {
        if (!body->on_stage || !body->material_count)
            continue;
        struct syrisc_pose pose = syrisc_body_pose(body, 0);
        struct syrisc_bounds own = syrisc_body_bounds(body), box = syrisc_pose_bounds(&pose, &own);
        if (isfinite(box.high[axis] - box.low[axis]))
            reach = fmax(reach, fmax(box.high[axis] - middle, middle - box.low[axis]));
    }
    return reach;
}

void syrisc_plan_size_volume(struct syrisc_plan *plan)
{
    const struct syrisc_detector *detector = &plan->experiment->detector;
    const struct syrisc_scan *scan = &plan->experiment->scan;
    double enlargement = syrisc_plan_enlargement(plan), least[2], most[2], beyond[2];
    syrisc_scan_shifts(scan, least, most);
    for (int axis = 0; axis < 2; axis++) {
        double voxel = detector->pitch[axis] / enlargement, centre = detector->centre[axis] / enlargement;
        double middle = axis ? centre : 0;
        beyond[axis] = fmax(most[axis] + middle - centre, centre - middle - least[axis]) / voxel;
        /* A small sample may fly far, through nothing but empty voxels. */
        if (!scan->rotates)
            beyond[axis] =
                fmin(beyond[axis], fmax(sample_reach(&plan->experiment->bodies, axis, middle) / voxel -
                                            (double)detector->pixels[axis] / 2,
                                        0));
    }
    long columns = detector->pixels[0] + 2 * (long)fmin(ceil(beyond[0] - 0.5), SYRISC_MAX_PIXELS_PER_AXIS);
    plan->pixels[0] = columns;
    plan->pixels[1] = scan->rotates ? columns : detector->pixels[0];

    /* A tilted axis is foreshortened. One that nearly follows the beam gets no more than the diagonal. */
    double rows = (double)detector->pixels[1],
           across = (double)columns * detector->pitch[0] / detector->pitch[1];
    double seen = fmin(rows / fabs(cos(scan->tilt)), hypot(rows, across));
    plan->slice_count = rows + 2 * ceil((seen - rows) / 2 + beyond[1] - 1e-9);
}
