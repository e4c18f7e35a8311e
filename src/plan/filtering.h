/* Where envelopes go from a pass's samples to the cells of the common grid, and how far each cell draws on
 * them. Each plane of envelopes is filtered along the bars into rows, and each row across them. */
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

/* The twin of that in the kernels. */
struct syrisc_filtered_cell {
    int32_t first_sample, phase;
    float shade;
};

/* Times the wavelength, how far one order of a ruling throws the light. */
double syrisc_ruling_spreading(const struct syrisc_gratings *gratings, size_t ruling, int axis);
/* The samples to each side of a cell that it draws on; 0 where it takes only the nearest. */
long syrisc_filter_reach(const struct syrisc_plan *plan, int axis, double samples);
/* The same for one harmonic. A filter that is too short wraps light around, so it grows with the orders. */
long syrisc_harmonic_reach(const struct syrisc_plan *plan, const struct syrisc_harmonic *harmonic, int axis,
                           double samples);
enum syrisc_summing syrisc_filter_summing(const struct syrisc_plan *plan, const struct syrisc_pass *pass);
/* After so many cells, they lie alike among the samples again. */
long syrisc_filter_phases(const struct syrisc_filtering *self, int axis);

/* Where a place across the bars lies among the shades, as an index with a fraction. */
double syrisc_shade_at(const struct syrisc_gratings *gratings, double place);
/* The same for a cell, counted from the first. */
double syrisc_filter_shade(const struct syrisc_filtering *self, long cell);
/* The shades that the filters across the bars hold: the first, and their number. */
void syrisc_filter_shades(const struct syrisc_filtering *self, size_t shades[2]);
/* A cell's centre, in samples. */
double syrisc_filter_centre(const struct syrisc_filtering *self, int axis, long cell);
/* The samples are counted from `origin`. */
void syrisc_filter_cells(const struct syrisc_filtering *self, int axis, long origin,
                         struct syrisc_filtered_cell *cells);

static inline double syrisc_cell_centre(const struct syrisc_plan *plan, int axis, long cell)
{
    return plan->corner[axis] + ((double)cell + 0.5) * plan->pixel[axis] / (double)plan->grid.samples[axis];
}
