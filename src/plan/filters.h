/* The tables of the filters that take envelopes to the common grid, as kernels/harmonics/fringes.cl reads
 * them. */
#pragma once
#include "plan/filtering.h"

/* The twin of that in the kernels. A table begins with a filter for each row or harmonic, whose weights lie
 * at `offset` in it, as complex floats [shade][phase][tap]. */
struct syrisc_filter {
    int32_t offset, first_tap, tap_count, is_real;
};

/* Refuses a table of more than `most_bytes`. Free the result. */
void *syrisc_filter_table(const struct syrisc_filtering *self, int axis, size_t most_bytes, size_t *bytes,
                          struct syrisc_error *err);
