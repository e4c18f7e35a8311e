/* An undulator's flux over a grid of directions, from a whole electron beam. Angles are in units of 1 /
 * gamma. */
#pragma once
#include "sources/harmonics.h"

enum { SYRISC_CONE_SIDE = 1024 }; /* the most cells along an axis */

struct syrisc_cone_source {
    double deflection, periods, first_energy; /* the last is that of harmonic 1 on the axis */
    double spreads[2];                        /* RMS of the directions from which the electrons are seen */
    double highest_energy;                    /* that will be asked for */
    int harmonics;
    const struct syrisc_line_shape *lines;
};

/* The flux is symmetric in x and y, so one quadrant is kept. Its cell (0, 0) lies on the axis. */
struct syrisc_cone {
    struct syrisc_cone_source source;
    double steps[2];
    int counts[2];              /* of the cells that hold single electrons' flux */
    int strides[2], outputs[2]; /* the beam's flux is given at every stride-th cell */
    int taps[2];
    double *kernels[2];
    float *strengths; /* [y][x][harmonic] */
};

/* It covers the window, and resolves the beam's central cone at the energy as far as the cells allow. */
struct syrisc_cone_grid {
    double window[2], energy, pixels_per_sigma, most_cells;
};

/* Clear the cone after a failure too. */
bool syrisc_cone_init(struct syrisc_cone *self, const struct syrisc_cone_source *source,
                      struct syrisc_cone_grid grid, struct syrisc_error *err);
void syrisc_cone_clear(struct syrisc_cone *self);

/* The RMS angle of a single electron's central cone. */
double syrisc_cone_width(const struct syrisc_cone_source *source, double energy);
/* Adds one electron's photons between two energies to each cell, in units of alpha gamma^2 per steradian. */
void syrisc_cone_add(const struct syrisc_cone *self, double lowest, double highest, double weight,
                     double *cells);
/* Spreads them as the electrons are, onto a picture of 2 outputs - 1 pixels a side. Overwrites the cells. */
void syrisc_cone_blur(const struct syrisc_cone *self, double *cells, float *pixels);
