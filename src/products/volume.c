/* The sample's delta or beta as a volume, slice by slice down the rotation axis. */
#include "base/memory.h"
#include "engine/renderer.h"

enum { DELTA, BETA };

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

/* It grows alike on both sides, so the stage's axis stays in its middle and its voxels stay in register with
 * the detector's pixels. */
static void outline(struct syrisc_plan *plan)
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
    for (int axis = 0; axis < 2; axis++) {
        plan->pixel[axis] = detector->pitch[0] / plan->magnification;
        plan->corner[axis] = -plan->pixel[axis] * (double)plan->pixels[axis] / 2;
    }
}

static bool complete(struct syrisc_plan *plan, struct syrisc_error *err)
{
    plan->sample = syrisc_real_sample(plan);
    plan->layers = 1;
    return plan->slice_count <= SYRISC_MAX_STORED_FRAMES ||
           syrisc_section_refuse(
               plan->experiment->scan.section, "feed", err,
               "the true volume would need %.3g slices to cover the scan, and can have at most %ld",
               plan->slice_count, (long)SYRISC_MAX_STORED_FRAMES);
}

/* Looks down the rotation axis at one slice: the view's x and y are the stage's x and z. */
static double arrange_slice(struct syrisc_geometry *geometry, size_t slice)
{
    const struct syrisc_plan *plan = geometry->plan;
    const struct syrisc_experiment *experiment = plan->experiment;
    const struct syrisc_detector *detector = &experiment->detector;
    const struct syrisc_pose turn = syrisc_pose_make((double[]){0, 0, 0}, (double[]){-M_PI / 2, 0, 0});
    const struct syrisc_pose still = syrisc_pose_identity();
    syrisc_bodies_place(&experiment->bodies, 0, &still, geometry->poses);
    for (size_t i = 0; i < experiment->bodies.count; i++)
        geometry->poses[i] = syrisc_pose_compose(&turn, &geometry->poses[i]);
    double enlargement = syrisc_plan_enlargement(plan), height = detector->pitch[1] / enlargement;
    double row = (double)slice - plan->slice_count / 2;
    geometry->near = -(detector->centre[1] / enlargement + (row + 1) * height);
    geometry->far = -(detector->centre[1] / enlargement + row * height);
    geometry->is_section = true;
    return height;
}

static bool render(struct syrisc_renderer *renderer, const struct syrisc_task *task, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    double height = arrange_slice(&renderer->geometry, task->frame->number);
    double factors[SYRISC_MAX_MATERIALS_PER_PLANE];
    for (size_t m = 0; m < plan->contents.material_count; m++) {
        struct syrisc_index index;
        if (!syrisc_material_index(plan->contents.materials[m], plan->terms.mean_energy, &index, err))
            return false;
        factors[m] = (plan->product->part == BETA ? index.beta : index.delta) / height;
    }
    return syrisc_add_thickness(renderer, task, factors, err);
}

#define VOLUME .is_volume = true, .samples = 3, .outline = outline, .complete = complete, .render = render
const struct syrisc_product syrisc_delta_product = {"delta", "", VOLUME};
const struct syrisc_product syrisc_beta_product = {"beta", "", VOLUME, .part = BETA};
