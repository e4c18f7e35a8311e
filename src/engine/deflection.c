/* How far light is thrown in one part of the image. The rim of a large body sets that only where it runs. */
#include "base/vector.h"
#include "bodies/type.h"
#include "engine/renderer.h"

/* Further within a rim than it throws light, a round solid moves light by less than this share of that. */
static const double WITHIN = 1.0 / 16;

/* Whether the ray to a pixel passes through a round surface. */
static bool is_met(const struct syrisc_plan *plan, const struct syrisc_body *body,
                   const struct syrisc_pose *pose, const struct syrisc_convex *convex, const double pixel[2])
{
    const struct syrisc_pose back = syrisc_pose_invert(pose);
    double points[2][3], direction[3];
    for (int i = 0; i < 2; i++) {
        double z = pose->position[2] + i * plan->pixel[0] * SYRISC_WINDOW,
               scale = syrisc_magnification(plan->experiment, body->distance + z);
        const double point[3] = {(plan->corner[0] + pixel[0] * plan->pixel[0]) * scale,
                                 (plan->corner[1] + pixel[1] * plan->pixel[1]) * scale, z};
        syrisc_pose_apply(&back, point, points[i]);
    }
    for (int axis = 0; axis < 3; axis++) {
        direction[axis] = (points[1][axis] - points[0][axis]) / convex->radii[axis];
        points[0][axis] /= convex->radii[axis];
    }
    double along = syrisc_dot(points[0], direction);
    return syrisc_dot(points[0], points[0]) - along * along / syrisc_dot(direction, direction) < 1;
}

/* A convex shadow holds a box if it holds the corners. */
static bool lies_within(const struct syrisc_renderer *self, const struct syrisc_body *body,
                        const struct syrisc_box *box)
{
    const struct syrisc_pose *pose = &self->geometry.poses[body->index];
    if (!body->type->solid)
        return false;
    const struct syrisc_solid solid = body->type->solid(body->shape);
    bool does = !syrisc_solid_detail(&solid, pose).has_faces;
    for (int i = 0; does && i < 4; i++) {
        const double corner[2] = {(i & 1 ? box->high : box->low)[0], (i & 2 ? box->high : box->low)[1]};
        does = is_met(self->plan, body, pose, &solid.hull, corner) &&
               (!solid.is_hollow || is_met(self->plan, body, pose, &solid.hole, corner));
    }
    return does;
}

double syrisc_renderer_deflection_in(struct syrisc_renderer *self, struct syrisc_box box)
{
    const struct syrisc_plan *plan = self->plan;
    if (!syrisc_plan_refines(plan) || plan->gratings || self->instant_count > 1 || self->deflection == 0)
        return self->deflection;
    syrisc_geometry_arrange(&self->geometry, self->task->frame, self->instants->time, (double[]){0, 0}, 0);
    for (int axis = 0; axis < 2; axis++) {
        box.low[axis] -= self->deflection + plan->refinement.shift;
        box.high[axis] += self->deflection + plan->refinement.shift;
    }
    double most = 0;
    for (size_t i = 0; i < plan->contents.body_count; i++) {
        const struct syrisc_body *body = plan->contents.bodies[i];
        const struct syrisc_bounds own = syrisc_body_bounds(body);
        struct syrisc_box shared = syrisc_box_meet(box, syrisc_geometry_shadow(&self->geometry, body, &own));
        if (shared.low[0] <= shared.high[0] && shared.low[1] <= shared.high[1] &&
            !lies_within(self, body, &box))
            most = fmax(most, syrisc_body_deflection(plan, body, &self->geometry.poses[body->index]));
    }
    return fmin(syrisc_whole_deflection(plan, most + WITHIN * self->deflection), self->deflection);
}
