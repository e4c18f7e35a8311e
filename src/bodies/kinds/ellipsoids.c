#include "bodies/grains.h"

static const struct syrisc_key keys[] = {
    {SYRISC_KEY(struct syrisc_grains, radii, SYRISC_TRIPLE), .dimension = SYRISC_LENGTH,
     .sign = SYRISC_POSITIVE, .help = "The mean semi-axes along each one's own x, y and z."},
    {SYRISC_KEY(struct syrisc_grains, size_spread, SYRISC_SCALAR), .sign = SYRISC_NOT_NEGATIVE, .most = 0.99,
     .fallback = "0",
     .help = "How far the random sizes reach to either side of their mean, as a share such as 20 %."},
    SYRISC_GRAINS_KEYS,
    {0},
};

static bool load(struct syrisc_body *body, const struct syrisc_loader *loader, struct syrisc_error *err)
{
    (void)loader;
    return syrisc_grains_load(body, SYRISC_ELLIPSOIDS, err);
}

const struct syrisc_body_type syrisc_ellipsoids_body = {
    .name = "ellipsoids",
    .help = "Many ellipsoids, placed and turned at random.",
    .keys = keys,
    .size = sizeof(struct syrisc_grains),
    .load = load,
    .release = syrisc_grains_release,
    .parts = syrisc_grains_parts,
    .detail = syrisc_grains_detail,
};
