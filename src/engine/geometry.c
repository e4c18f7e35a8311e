#include "engine/geometry.h"
#include "base/memory.h"

bool syrisc_geometry_init(struct syrisc_geometry *self, struct syrisc_queue *queue,
                          const struct syrisc_plan *plan, struct syrisc_error *err)
{
    const struct syrisc_bodies *bodies = &plan->experiment->bodies;
    self->plan = plan;
    return (self->poses = syrisc_calloc(bodies->count, sizeof *self->poses, err)) &&
           (self->visible = syrisc_calloc(bodies->count, sizeof *self->visible, err)) &&
           (self->maps = syrisc_buffer_acquire(queue, syrisc_plan_sizes(plan).maps, err)) &&
           (self->projector = syrisc_projector_create(queue, plan->beamline.precision, bodies, err));
}

void syrisc_geometry_clear(struct syrisc_geometry *self)
{
    syrisc_projector_destroy(self->projector);
    syrisc_buffer_release(self->maps);
    free(self->visible);
    free(self->poses);
}

static void frame_tile(struct syrisc_geometry *self, const struct syrisc_task *item)
{
    const struct syrisc_plan *plan = self->plan;
    for (int axis = 0; axis < 2; axis++)
        self->first[axis] = (item->first[axis] - plan->finish.halo[axis]) * plan->sampling.oversample[axis] -
                            plan->margin[axis];
}

void syrisc_geometry_arrange(struct syrisc_geometry *self, const struct syrisc_task *item, double time,
                             const double source[2])
{
    const struct syrisc_experiment *experiment = self->plan->experiment;
    frame_tile(self, item);
    syrisc_scan_place(&experiment->scan, item->frame, time, self->poses);
    self->source[0] = source[0];
    self->source[1] = source[1];
    self->near = -INFINITY;
    self->far = INFINITY;
    self->parallel = isinf(experiment->source.distance);
    self->without_sample = item->frame->kind == SYRISC_FLAT;
}

double syrisc_geometry_arrange_slice(struct syrisc_geometry *self, const struct syrisc_task *item)
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_experiment *experiment = plan->experiment;
    const struct syrisc_detector *detector = &experiment->detector;
    const struct syrisc_pose turn = syrisc_pose_make((double[]){0, 0, 0}, (double[]){-M_PI / 2, 0, 0});
    const struct syrisc_pose still = syrisc_pose_identity();
    frame_tile(self, item);
    syrisc_bodies_place(&experiment->bodies, 0, &still, self->poses);
    for (size_t i = 0; i < experiment->bodies.count; i++)
        self->poses[i] = syrisc_pose_compose(&turn, &self->poses[i]);
    double enlargement = syrisc_plan_enlargement(plan), height = detector->pitch[1] / enlargement;
    double row = (double)item->frame->number - plan->slice_count / 2;
    self->near = -(detector->centre[1] / enlargement + (row + 1) * height);
    self->far = -(detector->centre[1] / enlargement + row * height);
    self->parallel = true;
    return height;
}

/* Rays end on the same detector pixels from every point of the source, so they cross earlier planes
 * elsewhere. */
static struct syrisc_view view_of(const struct syrisc_geometry *self, const struct syrisc_slab *plane)
{
    const struct syrisc_plan *plan = self->plan;
    double to_source = plan->experiment->source.distance;
    double scale = syrisc_magnification(
        plan->experiment, syrisc_plan_is_volume(plan) ? plan->specimen.distance : plane->distance);
    double lever = (plan->distance - plane->distance) / (to_source + plan->distance);
    struct syrisc_view view = {.diverges = !self->parallel,
                               .source = {self->source[0], self->source[1], -(to_source + plane->distance)},
                               .near = fmax(plane->near, self->near),
                               .far = fmin(plane->far, self->far)};
    bool zoom = syrisc_plan_is_zoom(plan);
    for (int axis = 0; axis < 2; axis++) {
        const struct syrisc_axis *wave = &plan->beamline.axes[axis];
        double origin = zoom ? -(double)(wave->extent - 1) / 2 * wave->pitch : plan->origin[axis];
        view.first[axis] = zoom ? 0 : self->first[axis];
        view.count[axis] = wave->extent;
        view.origin[axis] = origin * scale + self->source[axis] * lever;
        view.pitch[axis] = wave->pitch * scale;
    }
    return view;
}

static bool shows(const struct syrisc_geometry *self, const struct syrisc_view *view,
                  const struct syrisc_body *body)
{
    return !(self->without_sample && body->on_stage) &&
           syrisc_view_meets(view, body, &self->poses[body->index]);
}

bool syrisc_geometry_is_empty(const struct syrisc_geometry *self)
{
    for (size_t i = 0; i < self->plan->plane_count; i++) {
        const struct syrisc_slab *plane = &self->plan->planes[i];
        struct syrisc_view view = view_of(self, plane);
        for (size_t j = 0; j < plane->layer.body_count; j++)
            if (shows(self, &view, plane->layer.bodies[j]))
                return false;
    }
    return true;
}

bool syrisc_geometry_project(struct syrisc_geometry *self, size_t plane, struct syrisc_error *err)
{
    const struct syrisc_layer *all = &self->plan->planes[plane].layer;
    struct syrisc_view view = view_of(self, &self->plan->planes[plane]);
    struct syrisc_layer layer = {self->visible, 0, all->materials, all->material_count};
    for (size_t i = 0; i < all->body_count; i++)
        if (shows(self, &view, all->bodies[i]))
            layer.bodies[layer.body_count++] = all->bodies[i];
    return !layer.material_count ||
           syrisc_projector_project(self->projector, &layer, self->poses, &view, self->maps, err);
}
