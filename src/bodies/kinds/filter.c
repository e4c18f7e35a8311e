#include "bodies/type.h"

struct filter {
    double thickness;
};

static const struct syrisc_key keys[] = {
    {SYRISC_KEY(struct filter, thickness, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .help = "Its thickness along z."},
    {0},
};

static struct syrisc_solid solid(const void *shape)
{
    const struct filter *self = shape;
    return (struct syrisc_solid){.hull = syrisc_convex_box(INFINITY, INFINITY, self->thickness)};
}

const struct syrisc_body_type syrisc_filter_body = {
    .name = "filter",
    .help = "A sheet that fills its plane, such as an absorber, a window or a stretch of air.",
    .keys = keys,
    .size = sizeof(struct filter),
    .is_optic = true,
    .is_filter = true,
    .solid = solid,
};
