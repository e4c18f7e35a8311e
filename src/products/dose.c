/* The dose that primary photons give the sample: along each pixel's ray in each frame, or in each voxel over
 * the whole scan. */
#include "base/memory.h"
#include "engine/renderer.h"
#include "products/dose/dosimeter.h"
#include "products/dose/views.h"

/* That stand for a scan. A sample that travels through a narrow beam is lit in few of them. */
enum { VIEWS = 60, TRAVELLING_VIEWS = 480 };

static bool complete(struct syrisc_plan *plan, struct syrisc_error *err)
{
    const struct syrisc_experiment *experiment = plan->experiment;
    plan->sample = syrisc_real_sample(plan);
    plan->layers = 1;
    if (plan->product->is_volume && experiment->scan.sweeps)
        return syrisc_section_refuse(
            experiment->outputs.section ? experiment->outputs.section : experiment->scan.section,
            "dose_volume", err,
            "each frame of a sweep is a scene of its own, so no dose_volume holds them all; use dose");
    struct syrisc_irradiation irradiation = {0};
    bool ok = syrisc_irradiation_check(experiment, err) && syrisc_irradiation_check_sample(experiment, err) &&
              syrisc_irradiation_init(&irradiation, experiment, err) &&
              (!plan->product->is_volume || syrisc_volume_complete(plan, err));
    if (ok)
        plan->scratch = syrisc_dosimeter_reals(&irradiation) + plan->contents.material_count + 1;
    syrisc_irradiation_clear(&irradiation);
    return ok;
}

/* With a ray through the middle of each pixel of the tile. */
static bool begin(struct syrisc_renderer *renderer, const struct syrisc_task *task, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    double scale = syrisc_magnification(plan->experiment, plan->specimen.distance);
    struct syrisc_rays rays;
    for (int axis = 0; axis < 2; axis++) {
        rays.count[axis] = renderer->tiling->tile[axis];
        rays.pitch[axis] = plan->pixel[axis] * scale;
        rays.origin[axis] = plan->corner[axis] * scale + ((double)task->first[axis] + 0.5) * rays.pitch[axis];
    }
    if (!renderer->dosimeter)
        renderer->dosimeter = syrisc_dosimeter_create(renderer->queue, renderer->geometry.projector,
                                                      plan->beamline.precision, plan->experiment, err);
    return renderer->dosimeter && syrisc_dosimeter_begin(renderer->dosimeter, rays, err);
}

/* A frame is exposed once at each of the detector's distances. */
static bool finish(struct syrisc_renderer *renderer, struct syrisc_error *err)
{
    const struct syrisc_detector *detector = &renderer->plan->experiment->detector;
    return syrisc_dosimeter_divide(
        renderer->dosimeter, detector->exposure * (double)detector->distances.count, renderer->pixels, err);
}

static bool render_map(struct syrisc_renderer *renderer, const struct syrisc_task *task,
                       struct syrisc_error *err)
{
    if (!begin(renderer, task, err))
        return false;
    syrisc_dosimeter_place(renderer->dosimeter, task->frame);
    return syrisc_dosimeter_cross(renderer->dosimeter, NULL, err) && finish(renderer, err);
}

/* The voxels stay with the body that stands for the sample. A slice's x and y are the stage's x and z. */
static struct syrisc_pose slice_pose(const struct syrisc_renderer *renderer, size_t slice)
{
    const struct syrisc_plan *plan = renderer->plan;
    const struct syrisc_body *body = plan->specimen.body ? plan->specimen.body : plan->contents.bodies[0];
    struct syrisc_pose pose =
        syrisc_pose_make((double[]){0, syrisc_slice_middle(plan, slice), 0}, (double[]){M_PI / 2, 0, 0});
    const struct syrisc_pose rest = syrisc_body_pose(body, 0), into_body = syrisc_pose_invert(&rest);
    pose = syrisc_pose_compose(&into_body, &pose);
    return syrisc_pose_compose(&renderer->dosimeter->poses[body->index], &pose);
}

static bool render_slice(struct syrisc_renderer *renderer, const struct syrisc_task *task,
                         struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    if (!syrisc_slice_materials(renderer, task, err) || !begin(renderer, task, err))
        return false;
    struct syrisc_dosimeter *dosimeter = renderer->dosimeter;
    struct syrisc_views views = {0};
    size_t most = syrisc_irradiation_is_traversed(&dosimeter->irradiation) ? TRAVELLING_VIEWS : VIEWS;
    bool ok = syrisc_geometry_is_empty(&renderer->geometry, &renderer->piece) ||
              syrisc_views_pick(&views, plan->experiment, most, (struct syrisc_view_filter){0}, err);
    renderer->work = (struct syrisc_work){.total = (double)views.count};
    for (size_t i = 0; ok && i < views.count; i++) {
        syrisc_dosimeter_place(dosimeter, &views.items[i].frame);
        const struct syrisc_pose slice = slice_pose(renderer, task->frame->number);
        ok = syrisc_dosimeter_reach(dosimeter, &slice, err) &&
             syrisc_dosimeter_expose(dosimeter, &plan->contents, renderer->scratch, views.items[i].weight, !i,
                                     err) &&
             syrisc_renderer_advance(renderer, 1, err);
    }
    free(views.items);
    return ok && finish(renderer, err);
}

const struct syrisc_product syrisc_dose_product = {"dose", "Gy", .samples = 1, .complete = complete,
                                                   .render = render_map};
const struct syrisc_product syrisc_dose_volume_product = {"dose_volume",
                                                          "Gy",
                                                          .is_volume = true,
                                                          .samples = 3,
                                                          .outline = syrisc_volume_outline,
                                                          .complete = complete,
                                                          .render = render_slice};
