#include "bodies/type.h"

struct ellipsoid {
    double radii[3];
};

static const struct syrisc_key keys[] = {
    {SYRISC_KEY(struct ellipsoid, radii, SYRISC_TRIPLE), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .help = "Its semi-axes along x, y and z."},
    {0},
};

static struct syrisc_solid solid(const void *shape)
{
    const struct ellipsoid *self = shape;
    return (struct syrisc_solid){.hull = syrisc_convex_round(self->radii[0], self->radii[1], self->radii[2])};
}

const struct syrisc_body_type syrisc_ellipsoid_body = {
    .name = "ellipsoid",
    .help = "A ball stretched along its three axes.",
    .keys = keys,
    .size = sizeof(struct ellipsoid),
    .solid = solid,
};
