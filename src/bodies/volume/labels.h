/* Which material each voxel value stands for. */
#pragma once
#include "bodies/type.h"

/* A zeroed struct is empty. Free `ranges`, after a failure too. */
struct syrisc_labels {
    struct syrisc_label_range {
        double low, high;
        int material; /* 1 + its index among the body's */
    } * ranges;
    size_t count;
};

/* From items such as "2: bone" and "10 to 20: water". Fills the body's materials. */
bool syrisc_labels_parse(struct syrisc_labels *self, const struct syrisc_texts *items,
                         struct syrisc_body *body, const struct syrisc_loader *loader,
                         struct syrisc_error *err);
/* Gives each value its range's material, or 0 for a 0 that is in none. Stops at any other value that is in
 * none, and returns how many it has done. */
size_t syrisc_labels_apply(const struct syrisc_labels *self, const double *values, size_t count,
                           float *materials);
