/* Where bodies stand, and what planning needs to know of them. */
#include "base/memory.h"
#include "bodies/runs.h"
#include "bodies/tracer.h"

static struct syrisc_pose own_pose(const struct syrisc_body *body, double time)
{
    if (!body->trajectory)
        return body->rest;
    struct syrisc_pose motion = syrisc_trajectory_at(body->trajectory, time);
    struct syrisc_pose pose = syrisc_pose_compose(&motion, &body->rest);
    for (int axis = 0; axis < 3; axis++)
        pose.position[axis] = body->rest.position[axis] + motion.position[axis];
    return pose;
}

struct syrisc_pose syrisc_body_pose(const struct syrisc_body *self, double time)
{
    struct syrisc_pose pose = own_pose(self, time);
    for (const struct syrisc_body *group = self->group; group; group = group->group) {
        struct syrisc_pose outer = own_pose(group, time);
        pose = syrisc_pose_compose(&outer, &pose);
    }
    return pose;
}

void syrisc_bodies_place(const struct syrisc_bodies *self, double time, const struct syrisc_pose *stage,
                         struct syrisc_pose *poses)
{
    for (size_t i = 0; i < self->count; i++) {
        const struct syrisc_body *body = &self->items[i];
        poses[i] = syrisc_body_pose(body, time);
        if (body->on_stage && stage)
            poses[i] = syrisc_pose_compose(stage, &poses[i]);
    }
}

struct syrisc_bounds syrisc_body_bounds(const struct syrisc_body *self)
{
    if (self->type->solid) {
        struct syrisc_solid solid = self->type->solid(self->shape);
        return syrisc_convex_bounds(&solid.hull);
    }
    if (self->type->parts)
        return self->type->parts(self->shape).tree->bounds;
    return self->type->bounds ? self->type->bounds(self->shape) : (struct syrisc_bounds){0};
}

struct syrisc_parts syrisc_body_parts(const struct syrisc_body *body)
{
    if (body->type->parts)
        return body->type->parts(body->shape);
    struct syrisc_solid solid = body->type->solid(body->shape);
    double size = syrisc_solid_size(&solid);
    return (struct syrisc_parts){
        .solid_count = 1, .least_size = size, .most_size = size, .is_disjoint = true};
}

bool syrisc_body_is_apart(const struct syrisc_body *guest, const struct syrisc_body *host,
                          const struct syrisc_pose *poses)
{
    struct syrisc_pose into_host = syrisc_pose_invert(&poses[host->index]);
    struct syrisc_pose pose = syrisc_pose_compose(&into_host, &poses[guest->index]);
    struct syrisc_bounds own = syrisc_body_bounds(guest), room = syrisc_body_bounds(host);
    struct syrisc_bounds box = syrisc_pose_bounds(&pose, &own);
    for (int axis = 0; axis < 3; axis++)
        if (box.low[axis] > room.high[axis] || room.low[axis] > box.high[axis])
            return true;
    return false;
}

double syrisc_body_uniform_thickness(const struct syrisc_body *self, const struct syrisc_pose *pose)
{
    if (!self->type->solid || self->type->solid(self->shape).is_hollow || pose->rotation[2][2] == 0)
        return NAN;
    struct syrisc_bounds bounds = syrisc_body_bounds(self);
    for (int axis = 0; axis < 2; axis++)
        if (isfinite(bounds.low[axis]) || isfinite(bounds.high[axis]))
            return NAN;
    return (bounds.high[2] - bounds.low[2]) / fabs(pose->rotation[2][2]);
}

struct syrisc_detail syrisc_body_detail(const struct syrisc_body *self, const struct syrisc_pose *pose)
{
    if (self->type->detail)
        return self->type->detail(self->shape, pose);
    if (!self->type->solid)
        return (struct syrisc_detail){.same_along = {!self->material_count, !self->material_count}};
    struct syrisc_solid solid = self->type->solid(self->shape);
    return syrisc_solid_detail(&solid, pose);
}

bool syrisc_body_find_features(struct syrisc_body *self, double widest, struct syrisc_error *err)
{
    if (!self->type->find_features || widest <= self->features.widest)
        return true;
    self->features = (struct syrisc_features){.widest = widest};
    self->borrows_features = false;
    return self->type->find_features(self->shape, &self->features, err);
}

struct syrisc_footprint syrisc_body_footprint(const struct syrisc_body *self, size_t samples)
{
    struct syrisc_footprint footprint = {0};
    if (self->type->footprint)
        footprint = self->type->footprint(self->shape, samples);
    if (syrisc_body_is_traced(self))
        footprint = syrisc_tracer_footprint(self);
    /* All guests share one buffer of spans. */
    if (self->is_first_guest) {
        size_t spans = samples * 2 * sizeof(double);
        footprint.total += spans;
        footprint.largest = SYRISC_MAX(footprint.largest, spans);
    }
    if (self->host && !syrisc_body_is_traced(self) && !syrisc_body_is_traced(self->host)) {
        footprint.total += samples * SYRISC_RUN_BYTES;
        footprint.largest = SYRISC_MAX(footprint.largest, samples * SYRISC_SEARCH_BYTES);
    }
    return footprint;
}
