/* A beamline carried out on the host in double, straight from the formulas. It shares no code with the
 * library. Open grids need the planner's margins. Smoothing is left out. */
#pragma once
#include "propagation/beamline.h"

#include <complex.h>

/* `maps` has one array per plane, ordered [material][y][x] over the extents; NULL for a plane without
 * materials. Results cover the kept samples, and the caller frees them. */

/* Ordered [y][x]. */
double complex *reference_field(const struct syrisc_beamline *beamline, const double *const *maps,
                                size_t energy);
/* Ordered [channel][y][x], summed over all energies. `profiles` are ordered [energy][kept column], or row; it
 * may be NULL where the beamline has none. */
double *reference_image(const struct syrisc_beamline *beamline, const double *const *maps,
                        const double *const profiles[2]);

/* The relative L2 distance between two arrays. */
double reference_distance(const double *actual, const double *expected, size_t count);
