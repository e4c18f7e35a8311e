#include "bodies/type.h"

struct sphere {
    double radius, inner_radius;
};

static const struct syrisc_key keys[] = {
    {SYRISC_KEY(struct sphere, radius, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .help = "The outer radius."},
    {SYRISC_KEY(struct sphere, inner_radius, SYRISC_SCALAR), .dimension = SYRISC_LENGTH,
     .sign = SYRISC_NOT_NEGATIVE, .fallback = "0 um", .help = "The radius of the empty core of a shell."},
    {0},
};

static bool load(struct syrisc_body *body, const struct syrisc_loader *loader, struct syrisc_error *err)
{
    (void)loader;
    const struct sphere *self = body->shape;
    return syrisc_body_check_below(body, "inner_radius", self->inner_radius, "radius", self->radius, err);
}

static struct syrisc_solid solid(const void *shape)
{
    const struct sphere *self = shape;
    double outer = self->radius, inner = self->inner_radius;
    return (struct syrisc_solid){syrisc_convex_round(outer, outer, outer),
                                 syrisc_convex_round(inner, inner, inner), inner > 0};
}

const struct syrisc_body_type syrisc_sphere_body = {
    .name = "sphere",
    .help = "A ball, or a hollow shell.",
    .keys = keys,
    .size = sizeof(struct sphere),
    .load = load,
    .solid = solid,
};
