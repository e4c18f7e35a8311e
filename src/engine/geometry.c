#include "engine/geometry.h"
#include "base/memory.h"
#include "bodies/type.h"

bool syrisc_geometry_init(struct syrisc_geometry *self, struct syrisc_projector *projector,
                          const struct syrisc_plan *plan, struct syrisc_error *err)
{
    const struct syrisc_bodies *bodies = &plan->experiment->bodies;
    self->plan = plan;
    self->projector = projector;
    return (self->poses = syrisc_calloc(bodies->count, sizeof *self->poses, err)) &&
           (self->visible = syrisc_calloc(bodies->count, sizeof *self->visible, err));
}

void syrisc_geometry_clear(struct syrisc_geometry *self)
{
    free(self->visible);
    free(self->poses);
}

/* Rays that end on the same pixel cross a plane so much further aside, for each metre of the source. */
static double lever_of(const struct syrisc_plan *plan, double z)
{
    return (plan->distance - z) / (plan->experiment->source.distance + plan->distance);
}

void syrisc_geometry_arrange(struct syrisc_geometry *self, const struct syrisc_frame *frame, double time,
                             const double source[2], double angle)
{
    const struct syrisc_experiment *experiment = self->plan->experiment;
    const struct syrisc_pose back = syrisc_pose_make((double[]){0, 0, 0}, (double[]){0, 0, -angle});
    syrisc_scan_place(&experiment->scan, frame, time, self->poses);
    for (size_t i = 0; angle != 0 && i < experiment->bodies.count; i++)
        self->poses[i] = syrisc_pose_compose(&back, &self->poses[i]);
    syrisc_turn_axes(angle, source, self->source);
    const struct syrisc_plan *plan = self->plan;
    double slide[2] = {source[0] * plan->source_slide[0], source[1] * plan->source_slide[1]},
           z = plan->slabs->z;
    syrisc_turn_axes(angle, slide, slide);
    for (int axis = 0; axis < 2; axis++) {
        self->aside[axis] = plan->beamline.holds_first ? -self->source[axis] * lever_of(plan, z) /
                                                             syrisc_magnification(experiment, z)
                                                       : slide[axis];
        self->shift[axis] = self->aside[axis] - slide[axis];
    }
    self->near = -INFINITY;
    self->far = INFINITY;
    self->without_sample = frame->kind == SYRISC_FLAT;
    self->left_out = frame->left_out;
}

struct syrisc_box syrisc_geometry_shadow(const struct syrisc_geometry *self, const struct syrisc_body *body,
                                         const struct syrisc_bounds *own)
{
    const struct syrisc_plan *plan = self->plan;
    struct syrisc_bounds bounds = syrisc_pose_bounds(&self->poses[body->index], own);
    struct syrisc_box box = syrisc_box_empty();
    bool diverges = isfinite(plan->experiment->source.distance);
    for (int end = 0; end < 2 && !(self->without_sample && body->on_stage); end++) {
        double z = diverges ? body->distance + (end ? bounds.high : bounds.low)[2] : 0;
        double scale = syrisc_magnification(plan->experiment, z);
        if (!(scale > 0 && isfinite(scale)))
            return (struct syrisc_box){{-INFINITY, -INFINITY}, {INFINITY, INFINITY}};
        for (int axis = 0; axis < 2; axis++) {
            double source = fmax(fabs(plan->points[0].position[axis]),
                                 fabs(plan->points[plan->point_count - 1].position[axis]));
            for (size_t i = 0; plan->experiment->source.needs_points && i < plan->point_count; i++)
                source = fmax(source, fabs(plan->points[i].position[axis]));
            double shift = source * fabs(lever_of(plan, z));
            shift += plan->beamline.holds_first ? plan->refinement.shift * plan->pixel[axis] * scale : 0;
            box.low[axis] = fmin(box.low[axis], ((bounds.low[axis] - shift) / scale - plan->corner[axis]) /
                                                    plan->pixel[axis]);
            box.high[axis] = fmax(box.high[axis], ((bounds.high[axis] + shift) / scale - plan->corner[axis]) /
                                                      plan->pixel[axis]);
        }
    }
    return box;
}

static struct syrisc_view view_of(const struct syrisc_geometry *self, const struct syrisc_line lines[2],
                                  const long count[2], const struct syrisc_slab *slab)
{
    const struct syrisc_plan *plan = self->plan;
    double to_source = plan->experiment->source.distance;
    double scale =
        syrisc_magnification(plan->experiment, self->is_section ? plan->specimen.distance : slab->distance);
    bool is_held = plan->beamline.holds_first && slab == plan->slabs;
    const double none[2] = {0, 0}, *source = is_held ? none : self->source,
                 *shift = is_held ? none : self->aside;
    struct syrisc_view view = {.diverges = isfinite(to_source) && !self->is_section,
                               .source = {source[0], source[1], -(to_source + slab->distance)},
                               .near = fmax(slab->near, self->near),
                               .far = fmin(slab->far, self->far),
                               .is_section = self->is_section,
                               .softens = self->softens};
    for (int axis = 0; axis < 2; axis++) {
        const struct syrisc_line *line = &lines[axis];
        view.first[axis] = line->first;
        view.count[axis] = count[axis];
        view.origin[axis] =
            (line->origin + shift[axis]) * scale + source[axis] * lever_of(plan, slab->distance);
        view.pitch[axis] = line->pitch * scale;
    }
    return view;
}

static bool is_there(const struct syrisc_geometry *self, const struct syrisc_body *body)
{
    return !(self->without_sample && body->on_stage) && !(self->left_out && self->left_out[body->index]);
}

static bool shows(const struct syrisc_geometry *self, const struct syrisc_view *view,
                  const struct syrisc_body *body)
{
    return is_there(self, body) && syrisc_view_meets(view, body, &self->poses[body->index]);
}

#define EXTENTS(piece) ((const long[]){(piece)->beamline.axes[0].extent, (piece)->beamline.axes[1].extent})

bool syrisc_geometry_is_empty(const struct syrisc_geometry *self, const struct syrisc_piece *piece)
{
    for (const struct syrisc_slab *slab = self->plan->slabs;
         slab < self->plan->slabs + self->plan->slab_count; slab++) {
        struct syrisc_view view = view_of(self, piece->lines, EXTENTS(piece), slab);
        for (size_t i = 0; i < slab->layer.body_count; i++)
            if (shows(self, &view, slab->layer.bodies[i]))
                return false;
    }
    return true;
}

static bool has_material(const struct syrisc_body *body, const struct syrisc_material *material)
{
    for (size_t i = 0; i < body->material_count; i++)
        if (body->materials[i] == material)
            return true;
    return false;
}

bool syrisc_geometry_cover(const struct syrisc_geometry *self, const struct syrisc_piece *piece, size_t slab,
                           const struct syrisc_material *material, long low[2], long high[2])
{
    const struct syrisc_layer *layer = &self->plan->slabs[slab].layer;
    struct syrisc_view view = view_of(self, piece->lines, EXTENTS(piece), &self->plan->slabs[slab]);
    for (int axis = 0; axis < 2; axis++) {
        low[axis] = view.count[axis];
        high[axis] = 0;
    }
    /* A body beyond the layer may be displaced by those in it. */
    const struct syrisc_bodies *all = &self->plan->experiment->bodies;
    for (size_t i = 0; i < (material ? all->count : layer->body_count); i++) {
        const struct syrisc_body *body = material ? &all->items[i] : layer->bodies[i];
        if (material && !has_material(body, material))
            continue;
        struct syrisc_cast cast = {.body = body, .view = &view, .pose = &self->poses[body->index]};
        struct syrisc_bounds bounds = syrisc_body_bounds(body);
        if (!syrisc_cast_cover(&cast, &bounds))
            continue;
        for (int axis = 0; axis < 2; axis++) {
            low[axis] = SYRISC_MIN(low[axis], cast.low[axis]);
            high[axis] = SYRISC_MAX(high[axis], cast.high[axis]);
        }
    }
    return high[0] > 0;
}

static struct syrisc_layer visible_layer(struct syrisc_geometry *self, const struct syrisc_view *view,
                                         size_t slab)
{
    const struct syrisc_layer *all = &self->plan->slabs[slab].layer;
    struct syrisc_layer layer = {self->visible, 0, all->materials, all->material_count, NULL};
    for (size_t i = 0; i < all->body_count; i++)
        if (view->softens ? is_there(self, all->bodies[i]) : shows(self, view, all->bodies[i]))
            layer.bodies[layer.body_count++] = all->bodies[i];
    return layer;
}

static bool project(struct syrisc_geometry *self, const struct syrisc_view *view, size_t slab,
                    struct syrisc_buffer *maps, struct syrisc_error *err)
{
    struct syrisc_layer layer = visible_layer(self, view, slab);
    return !layer.material_count ||
           syrisc_projector_project(self->projector, &layer, self->poses, view, maps, err);
}

bool syrisc_geometry_project(struct syrisc_geometry *self, const struct syrisc_piece *piece, size_t slab,
                             struct syrisc_error *err)
{
    struct syrisc_view view = view_of(self, piece->lines, EXTENTS(piece), &self->plan->slabs[slab]);
    /* Behind the first plane, the light has spread. */
    for (int axis = 0; axis < 2 && !slab && piece->beamline.has_share; axis++) {
        view.skipped[axis][0] = piece->lit[axis][0];
        view.skipped[axis][1] = view.count[axis] - piece->lit[axis][1];
    }
    return project(self, &view, slab, self->maps, err);
}

bool syrisc_geometry_project_along(struct syrisc_geometry *self, const struct syrisc_line lines[2],
                                   const long count[2], size_t slab, struct syrisc_buffer *maps,
                                   struct syrisc_error *err)
{
    struct syrisc_view view = view_of(self, lines, count, &self->plan->slabs[slab]);
    return project(self, &view, slab, maps, err);
}

bool syrisc_geometry_reverse(struct syrisc_geometry *self, const struct syrisc_piece *piece, size_t slab,
                             struct syrisc_buffer *slopes, struct syrisc_error *err)
{
    struct syrisc_view view = view_of(self, piece->lines, EXTENTS(piece), &self->plan->slabs[slab]);
    struct syrisc_layer layer = visible_layer(self, &view, slab);
    return syrisc_projector_reverse(self->projector, &layer, self->poses, &view, slopes, err);
}
