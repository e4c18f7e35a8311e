/* From a wrapped differential phase to the wave's phase. Images are ordered [y][x], and `size` is x, y. */
#pragma once
#include "base/error.h"

/* Adds whole turns so that neighbours differ by less than half a turn, along the smoothest paths first, and
 * so that what looks like empty beam keeps its phase. */
bool syrisc_unwrap(float *phase, const float *transmission, const size_t size[2], struct syrisc_error *err);

/* The ends of each line at which the integral is 0. */
enum syrisc_empty_side { SYRISC_EMPTY_START, SYRISC_EMPTY_END, SYRISC_EMPTY_BOTH, SYRISC_EMPTY_UNKNOWN };

/* Sums `scale` times the slope along each line of an axis. Gives the side that was taken as empty; for an
 * unknown one that is the side that looks it. */
enum syrisc_empty_side syrisc_integrate(const float *slope, const float *transmission, const size_t size[2],
                                        int axis, double scale, enum syrisc_empty_side side, float *integral);
