#include "bodies/balls.h"

static const struct syrisc_key keys[] = {
    SYRISC_BALLS_KEYS,
    SYRISC_PACKING_KEYS,
    {0},
};

static bool load(struct syrisc_body *body, const struct syrisc_loader *loader, struct syrisc_error *err)
{
    static const struct syrisc_balls_rules rules = {.limit = SYRISC_MAX_SPHERES, .reach = 1};
    return syrisc_balls_load(body, &rules, loader, err);
}

const struct syrisc_body_type syrisc_spheres_body = {
    .name = "spheres",
    .help = "Many spheres, from a list or packed at random. A list may add a column of "
            "relative densities.",
    .keys = keys,
    .size = sizeof(struct syrisc_balls),
    .load = load,
    .release = syrisc_balls_release,
    .parts = syrisc_balls_parts,
    .detail = syrisc_balls_detail,
};
