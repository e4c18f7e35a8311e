/* Many ellipsoids or fibres, placed and turned at random. */
#pragma once
#include "bodies/packing.h"

/* A fibre is several in a row, whose boxes fit it better. The ball's radius is that of the whole's volume. */
struct syrisc_grain {
    struct syrisc_ball ball;
    struct syrisc_axes form;
};

struct syrisc_grains {
    struct syrisc_balls balls; /* its keys for the container, the radii of its balls, and its tree */
    double radii[3], size_spread, length, tilt;

    enum syrisc_parts_kind kind;
    struct syrisc_grain *items;
    size_t item_count;
    double least_width, greatest_curve; /* the latter is a radius of curvature */
};

/* clang-format off */
#define SYRISC_GRAINS_KEYS                                                                                   \
    {SYRISC_KEY(struct syrisc_balls, count, SYRISC_WHOLE), .sign = SYRISC_POSITIVE,                          \
     .most = SYRISC_MAX_GRAINS, .help = "How many to place."},                                               \
    {SYRISC_KEY(struct syrisc_grains, tilt, SYRISC_SCALAR), .dimension = SYRISC_ANGLE,                       \
     .sign = SYRISC_NOT_NEGATIVE, .fallback = "90 deg",                                                      \
     .help = "The greatest angle between each one's y axis and the section's: 0 aligns them all."},          \
    {SYRISC_KEY(struct syrisc_balls, container, SYRISC_CHOICE), .choices = syrisc_container_choices,         \
     .fallback = "box", .help = "The space that holds the random parts. A capillary's bore runs along y."},  \
    {SYRISC_KEY(struct syrisc_balls, size, SYRISC_TRIPLE), .dimension = SYRISC_LENGTH,                       \
     .sign = SYRISC_POSITIVE,                                                                                \
     .help = "The container's size along x, y and z; for a capillary, diameter, height and diameter."},      \
    {SYRISC_KEY(struct syrisc_balls, seed, SYRISC_WHOLE), .sign = SYRISC_NOT_NEGATIVE, .fallback = "0",      \
     .help = "Chooses the random arrangement, which the same seed repeats."},                           \
    SYRISC_PACKING_KEYS
/* clang-format on */

/* The body's shape is a struct syrisc_grains. */
bool syrisc_grains_load(struct syrisc_body *body, enum syrisc_parts_kind kind, struct syrisc_error *err);
void syrisc_grains_release(void *shape);
struct syrisc_parts syrisc_grains_parts(const void *shape);
struct syrisc_detail syrisc_grains_detail(const void *shape, const struct syrisc_pose *pose);
