/* One electron's radiation in a planar undulator, far from it. Angles are in units of 1 / gamma. */
#pragma once
#include "base/error.h"

enum { SYRISC_MOST_HARMONICS = 512, SYRISC_LINE_NODES = 96 };

/* The factor by which every harmonic's wavelength exceeds that of a straight path seen on the axis. */
static inline double syrisc_harmonic_slowing(double deflection, double x, double y)
{
    return 1 + deflection * deflection / 2 + x * x + y * y;
}

/* The peaks of the harmonics 1 to `count` in a direction, over both polarisations, in units of
 * alpha gamma^2 N^2 photons per electron, steradian and relative bandwidth. */
void syrisc_harmonic_strengths(double deflection, double x, double y, int count, float *strengths);

/* A harmonic's line: sinc^2 of pi times the detuning, blurred by the electrons' energies. Its area is 1. */
struct syrisc_line_shape {
    double width, step; /* about its FWHM, and that between nodes */
    double heights[SYRISC_LINE_NODES + 1], areas[SYRISC_LINE_NODES + 1];
};

void syrisc_line_shape_init(struct syrisc_line_shape *self, double blur);
/* From the centre to the detuning, with its sign. */
double syrisc_line_shape_area(const struct syrisc_line_shape *self, double detuning);
