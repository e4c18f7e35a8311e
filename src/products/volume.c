/* The sample's optical constants or its materials as a volume, slice by slice down the rotation axis. */
#include "base/memory.h"
#include "compute/kernel.h"
#include "engine/renderer.h"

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
void syrisc_volume_outline(struct syrisc_plan *plan)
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

bool syrisc_volume_complete(struct syrisc_plan *plan, struct syrisc_error *err)
{
    plan->sample = syrisc_real_sample(plan);
    plan->layers = 1;
    return plan->slice_count <= SYRISC_MAX_STORED_FRAMES ||
           syrisc_section_refuse(
               plan->experiment->scan.section, "feed", err,
               "the true volume would need %.3g slices to cover the scan, and can have at most %ld",
               plan->slice_count, (long)SYRISC_MAX_STORED_FRAMES);
}

double syrisc_slice_height(const struct syrisc_plan *plan)
{
    return plan->experiment->detector.pitch[1] / syrisc_plan_enlargement(plan);
}

double syrisc_slice_middle(const struct syrisc_plan *plan, size_t slice)
{
    return plan->experiment->detector.centre[1] / syrisc_plan_enlargement(plan) +
           ((double)slice + 0.5 - plan->slice_count / 2) * syrisc_slice_height(plan);
}

/* Looks down the rotation axis at one slice: the view's x and y are the stage's x and z. */
static void arrange_slice(struct syrisc_geometry *geometry, size_t slice)
{
    const struct syrisc_plan *plan = geometry->plan;
    const struct syrisc_experiment *experiment = plan->experiment;
    const struct syrisc_pose turn = syrisc_pose_make((double[]){0, 0, 0}, (double[]){-M_PI / 2, 0, 0});
    const struct syrisc_pose still = syrisc_pose_identity();
    syrisc_bodies_place(&experiment->bodies, 0, &still, geometry->poses);
    for (size_t i = 0; i < experiment->bodies.count; i++)
        geometry->poses[i] = syrisc_pose_compose(&turn, &geometry->poses[i]);
    double top = experiment->detector.centre[1] / syrisc_plan_enlargement(plan),
           row = (double)slice - plan->slice_count / 2;
    geometry->near = -(top + (row + 1) * syrisc_slice_height(plan));
    geometry->far = -(top + row * syrisc_slice_height(plan));
    geometry->is_section = true;
}

static bool render(struct syrisc_renderer *renderer, const struct syrisc_task *task, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    arrange_slice(&renderer->geometry, task->frame->number);
    return syrisc_sum_thickness(renderer, task, plan->product->part, 1 / syrisc_slice_height(plan), NULL,
                                err);
}

static size_t material_layers(const struct syrisc_plan *plan)
{
    return SYRISC_MAX(plan->contents.material_count, 1);
}

bool syrisc_slice_materials(struct syrisc_renderer *renderer, const struct syrisc_task *task,
                            struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    const long *tile = renderer->tiling->tile;
    size_t reals =
        (plan->has_mu + material_layers(plan)) * (size_t)tile[0] * (size_t)tile[1] + SYRISC_SPARE_LANES;
    arrange_slice(&renderer->geometry, task->frame->number);
    return syrisc_buffer_reserve(renderer->queue, &renderer->scratch,
                                 reals * syrisc_real_size(plan->beamline.precision), err) &&
           (plan->has_mu ? syrisc_sum_thickness(renderer, task, SYRISC_OF_MU, 1 / syrisc_slice_height(plan),
                                                renderer->scratch, err)
                         : syrisc_lay_thickness(renderer, task, renderer->scratch, err));
}

static bool complete_labels(struct syrisc_plan *plan, struct syrisc_error *err)
{
    bool ok = syrisc_volume_complete(plan, err);
    plan->sample = plan->contents.material_count <= UINT8_MAX ? SYRISC_UINT8 : SYRISC_UINT16;
    plan->has_mu = plan->experiment->outputs.files[SYRISC_MU].count > 0;
    plan->scratch = plan->has_mu + material_layers(plan);
    return ok;
}

static bool render_labels(struct syrisc_renderer *renderer, const struct syrisc_task *task,
                          struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    const long *tile = renderer->tiling->tile;
    long rows[2];
    if (!syrisc_slice_materials(renderer, task, err))
        return false;
    syrisc_thickness_rows(renderer, rows);
    return syrisc_kernel_launch(
        syrisc_kernel_in_lanes(renderer->queue, "products/truth.cl", plan->beamline.precision, "pick_labels",
                               err),
        syrisc_range_in_lanes(renderer->queue, (size_t)tile[0], (size_t)tile[1], 1),
        SYRISC_ARGUMENTS(SYRISC_BUFFER(renderer->pixels), SYRISC_INT(plan->sample == SYRISC_UINT16),
                         SYRISC_BUFFER(renderer->scratch), SYRISC_INT(plan->has_mu),
                         SYRISC_INT(plan->contents.material_count), SYRISC_INT2(tile[0], tile[1]),
                         SYRISC_INT2(rows[0], rows[1]), SYRISC_REAL(syrisc_slice_height(plan))),
        err);
}

#define VOLUME .is_volume = true, .samples = 3, .outline = syrisc_volume_outline
#define OPTICAL(optical) VOLUME, .part = (optical), .complete = syrisc_volume_complete, .render = render
const struct syrisc_product syrisc_delta_product = {"delta", "", OPTICAL(SYRISC_OF_DELTA)};
const struct syrisc_product syrisc_beta_product = {"beta", "", OPTICAL(SYRISC_OF_BETA)};
const struct syrisc_product syrisc_mu_product = {"mu", "1/m", OPTICAL(SYRISC_OF_MU)};
const struct syrisc_product syrisc_labels_product = {
    "labels", "", VOLUME, .lists_materials = true, .complete = complete_labels, .render = render_labels};
