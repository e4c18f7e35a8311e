/* The shape of a grating, for the planner, which takes it as a Fourier series where it can. */
#pragma once
#include "bodies/type.h"

enum syrisc_grating_pattern { SYRISC_LINES, SYRISC_GRID, SYRISC_CHECKERBOARD };

struct syrisc_grating {
    double period[2], duty[2], thickness, size[2];
    double bend_radius; /* INFINITY for upright bars */
    int pattern;
};

extern const struct syrisc_body_type syrisc_grating_body;
