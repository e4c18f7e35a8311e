/* The grid onto which every pass adds, and the part of the detector's linear response that gets it there. The
 * readout applies the rest. Lengths are in pixels. */
#pragma once
#include "detectors/incidence.h"

/* What a cell of a grid takes of the intensity along one axis: a box, blurred by a Gaussian. */
struct syrisc_sensitivity {
    double box, sigma;
    double smooths;    /* the pitch of a grid onto which it also interpolates, so that none aliases; or 0 */
    double sharpens;   /* the pitch of a grid whose linear interpolation it makes up for; or 0 */
    double skew;       /* the width of a second box, with which the first is a turned square's shadow; or 0 */
    bool is_literal;   /* samples are averaged as they are, as if nothing lay between them */
    bool is_pointwise; /* the same for samples at any place, each weighed by the sensitivity there */
    bool is_stepped;   /* the intensity is even across each sample, and may jump between them */
};

struct syrisc_common_grid {
    long samples[2]; /* to a pixel */
    long halo[2];    /* beyond each side of a tile, for the readout's blur */
    struct syrisc_sensitivity sensitivities[2];
    double source_blur[2]; /* that is left to the readout, as FWHM at the detector */
    double applied[2];     /* the variance of the detector's own Gaussian that is not */
    double left[2];        /* the standard deviation of a Gaussian as wide as all the readout's blur */
    long stray[2];         /* the part of the halo that a turned panel takes its pixels from */
    struct syrisc_incidence incidence;
};

/* `source_blur` is a FWHM at the detector. `literal` holds the samples of a literal grid, or is NULL. */
void syrisc_common_grid_make(struct syrisc_common_grid *self, const struct syrisc_detector *detector,
                             const double source_blur[2], const long *literal);
/* Completes it with the beam of a flat, on which some blurs depend. `source` is the source's distance from
 * the detector. The quanta's arrays must outlive the grid. */
bool syrisc_common_grid_light(struct syrisc_common_grid *self, const struct syrisc_detector *detector,
                              struct syrisc_quanta quanta, double source, struct syrisc_error *err);
/* One sample a pixel, with a Gaussian for any blur. */
void syrisc_common_grid_of_preview(struct syrisc_common_grid *self, const struct syrisc_detector *detector,
                                   const double source_blur[2]);

/* How far from a cell's centre it draws on a pass with so many samples to a pixel. */
double syrisc_sensitivity_reach(const struct syrisc_sensitivity *self, double samples);
/* The weights of `count` samples that lie at first + i / samples from a cell's centre. They add to 1. */
void syrisc_sensitivity_weights(const struct syrisc_sensitivity *self, double samples, double first,
                                size_t count, double *weights);
