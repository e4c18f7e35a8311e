#include "bodies/grains.h"

static const struct syrisc_key keys[] = {
    {SYRISC_KEY(struct syrisc_balls, radius, SYRISC_SCALAR), .dimension = SYRISC_LENGTH,
     .sign = SYRISC_POSITIVE, .help = "Their mean radius."},
    {SYRISC_KEY(struct syrisc_balls, radius_spread, SYRISC_SCALAR), .dimension = SYRISC_LENGTH,
     .sign = SYRISC_NOT_NEGATIVE, .fallback = "0 um",
     .help = "How far the random radii reach to either side of their mean."},
    {SYRISC_KEY(struct syrisc_grains, length, SYRISC_SCALAR), .dimension = SYRISC_LENGTH,
     .sign = SYRISC_POSITIVE, .help = "The length of each, along its own y."},
    SYRISC_GRAINS_KEYS,
    {0},
};

static bool load(struct syrisc_body *body, const struct syrisc_loader *loader, struct syrisc_error *err)
{
    (void)loader;
    const struct syrisc_balls *self = body->shape;
    return syrisc_body_check_below(body, "radius_spread", self->radius_spread, "radius", self->radius, err) &&
           syrisc_grains_load(body, SYRISC_FIBRES, err);
}

const struct syrisc_body_type syrisc_fibres_body = {
    .name = "fibres",
    .help = "Many straight, round fibres, placed and turned at random.",
    .keys = keys,
    .size = sizeof(struct syrisc_grains),
    .load = load,
    .release = syrisc_grains_release,
    .parts = syrisc_grains_parts,
    .detail = syrisc_grains_detail,
};
