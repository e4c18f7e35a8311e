#include "bodies/type.h"

struct wedge {
    double size[3];
};

static const struct syrisc_key keys[] = {
    {SYRISC_KEY(struct wedge, size, SYRISC_TRIPLE), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .help = "Its width along x, its height along y, and its thickness at the thick end."},
    {0},
};

static struct syrisc_solid solid(const void *shape)
{
    const struct wedge *self = shape;
    const double *size = self->size;
    struct syrisc_convex hull = syrisc_convex_box(size[0], size[1], size[2]);
    hull.normal[0] = -size[2] / hypot(size[0], size[2]);
    hull.normal[2] = size[0] / hypot(size[0], size[2]);
    hull.limit = 0;
    return (struct syrisc_solid){.hull = hull};
}

const struct syrisc_body_type syrisc_wedge_body = {
    .name = "wedge",
    .help = "A prism whose thickness grows from nothing at -x to its full size at +x; its flat face is "
            "towards the source.",
    .keys = keys,
    .size = sizeof(struct wedge),
    .solid = solid,
};
