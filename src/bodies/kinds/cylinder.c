#include "bodies/type.h"

struct cylinder {
    double radius, inner_radius, length;
};

static const struct syrisc_key keys[] = {
    {SYRISC_KEY(struct cylinder, radius, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .help = "The outer radius."},
    {SYRISC_KEY(struct cylinder, inner_radius, SYRISC_SCALAR), .dimension = SYRISC_LENGTH,
     .sign = SYRISC_NOT_NEGATIVE, .fallback = "0 um",
     .help = "The radius of the empty bore of a tube or capillary."},
    {SYRISC_KEY(struct cylinder, length, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .absent = "endless", .keyword = "endless", .help = "Its length along its axis."},
    {0},
};

static bool load(struct syrisc_body *body, const struct syrisc_loader *loader, struct syrisc_error *err)
{
    (void)loader;
    const struct cylinder *self = body->shape;
    return syrisc_body_check_below(body, "inner_radius", self->inner_radius, "radius", self->radius, err);
}

static struct syrisc_solid solid(const void *shape)
{
    const struct cylinder *self = shape;
    double outer = self->radius, inner = self->inner_radius;
    struct syrisc_solid tube = {syrisc_convex_round(outer, INFINITY, outer),
                                syrisc_convex_round(inner, INFINITY, inner), inner > 0};
    if (!isnan(self->length))
        tube.hull.box = syrisc_convex_box(INFINITY, self->length, INFINITY).box;
    return tube;
}

const struct syrisc_body_type syrisc_cylinder_body = {
    .name = "cylinder",
    .help = "A rod, fibre or tube whose axis runs along y.",
    .keys = keys,
    .size = sizeof(struct cylinder),
    .is_rod = true,
    .load = load,
    .solid = solid,
};
