#include "bodies/type.h"

struct box {
    double size[3];
};

static const struct syrisc_key keys[] = {
    {SYRISC_KEY(struct box, size, SYRISC_TRIPLE), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .help = "Its edges along x, y and z."},
    {0},
};

static struct syrisc_solid solid(const void *shape)
{
    const struct box *self = shape;
    return (struct syrisc_solid){.hull = syrisc_convex_box(self->size[0], self->size[1], self->size[2])};
}

const struct syrisc_body_type syrisc_box_body = {
    .name = "box",
    .help = "A rectangular block.",
    .keys = keys,
    .size = sizeof(struct box),
    .solid = solid,
};
