/* The filters that take envelopes from a pass's samples to the common grid, as kernels/harmonics/fringes.cl
 * reads them. Each plane of envelopes is filtered along the bars into rows, and each row across them. */
#pragma once
#include "plan/gratings.h"

#include <stdint.h>

enum syrisc_summing {
    /* A plane for each envelope and energy, and across the bars a filter for each harmonic. */
    SYRISC_BY_ENERGY,
    /* A plane, a row and a filter for each harmonic, whose plane holds the sum over energies. */
    SYRISC_ENERGIES_FIRST,
    /* Where nothing changes across the bars: a row's harmonics are summed, for each step and cell. */
    SYRISC_HARMONICS_FIRST,
};

struct syrisc_filtering {
    const struct syrisc_plan *plan;
    const struct syrisc_pass *pass;
    enum syrisc_summing summing;
    size_t energy;
    double along;                 /* the place along the bars whose rays stand for all */
    double point;                 /* of a source that is split; else 0 */
    long first[2], count[2];      /* of the cells */
    const double complex *phases; /* [harmonic][step], times the harmonic's copies */
};

/* Twins of those in the kernels. A table begins with a filter for each row or harmonic, whose weights lie at
 * `offset` in it, as complex floats [shade][phase][tap]. */
struct syrisc_filter {
    int32_t offset, first_tap, tap_count, is_real;
};
struct syrisc_filtered_cell {
    int32_t first_sample, phase;
    float shade;
};

/* The samples to each side of a cell that it draws on; 0 where it takes only the nearest. */
long syrisc_filter_reach(const struct syrisc_plan *plan, int axis, double samples);
enum syrisc_summing syrisc_filter_summing(const struct syrisc_plan *plan, const struct syrisc_pass *pass);
/* After so many cells, they lie alike among the samples again. */
long syrisc_filter_phases(const struct syrisc_filtering *self, int axis);

/* Where a place across the bars lies among the shades, as an index with a fraction. */
double syrisc_shade_at(const struct syrisc_gratings *gratings, double place);
/* The shades that the filters across the bars hold: the first, and their number. */
void syrisc_filter_shades(const struct syrisc_filtering *self, size_t shades[2]);
/* The samples are counted from `origin`. */
void syrisc_filter_cells(const struct syrisc_filtering *self, int axis, long origin,
                         struct syrisc_filtered_cell *cells);
/* Free the result. */
void *syrisc_filter_table(const struct syrisc_filtering *self, int axis, size_t *bytes,
                          struct syrisc_error *err);

static inline double syrisc_cell_centre(const struct syrisc_plan *plan, int axis, long cell)
{
    return plan->corner[axis] + ((double)cell + 0.5) * plan->pixel[axis] / (double)plan->grid.samples[axis];
}
