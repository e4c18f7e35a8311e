/* The harmonics' coefficients over a part of the common grid, as kernels/harmonics/fringes.cl reads them. */
#pragma once
#include "plan/gratings.h"

/* In reals, with room for a vector that is read at the end. */
size_t syrisc_fringe_table_size(const struct syrisc_gratings *gratings, const long size[2]);
/* Adds to a table of zeros. `first` and `size` count cells. */
void syrisc_fringe_table_fill(const struct syrisc_plan *plan, const struct syrisc_passage *light,
                              const struct syrisc_pose *poses, const long first[2], const long size[2],
                              double *table);
