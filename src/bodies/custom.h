/* What is known of a body whose thickness the user's own code gives. */
#pragma once
#include "bodies/type.h"

/* The first member of such a body's shape. */
struct syrisc_custom {
    double size[3], finest[2];
};

/* clang-format off */
#define SYRISC_CUSTOM_KEYS                                                                                   \
    {SYRISC_KEY(struct syrisc_custom, size, SYRISC_TRIPLE), .dimension = SYRISC_LENGTH,                      \
     .sign = SYRISC_POSITIVE,                                                                                \
     .help = "A box about its centre that holds it. Only the part of a ray within the box is asked for."},   \
    {SYRISC_KEY(struct syrisc_custom, finest, SYRISC_PAIR), .dimension = SYRISC_LENGTH,                      \
     .sign = SYRISC_POSITIVE, .absent = "1/300 of the box's longest side",                                   \
     .help = "The width of its narrowest feature, which the sampling then resolves."}
/* clang-format on */

struct syrisc_bounds syrisc_custom_bounds(const void *shape);
struct syrisc_detail syrisc_custom_detail(const void *shape, const struct syrisc_pose *pose);
bool syrisc_custom_find_features(const void *shape, struct syrisc_features *features,
                                 struct syrisc_error *err);
