/* Blur as a sum of Gaussians. Lengths are in pixels. */
#pragma once
#include "base/error.h"

enum { SYRISC_MOST_PARTS = 10 };

/* Each part spreads its share of the signal by its variance, on top of the blur that all share. The shares
 * add to 1. Without parts, nothing is spread. */
struct syrisc_mixture {
    size_t count;
    struct syrisc_part {
        double share, variance[2];
    } parts[SYRISC_MOST_PARTS];
};

/* A continuum of round Gaussians, as variances in square metres with their weights. */
struct syrisc_continuum {
    size_t count;
    const double *variances, *weights;
};

/* Appends the fewest parts whose transfer function is that of the continuum, with `share` in all. `shared` is
 * the FWHM of the blur beneath them, and `pitch` the pixel, both in metres. */
bool syrisc_mixture_add(struct syrisc_mixture *self, struct syrisc_continuum continuum, double share,
                        double shared, const double pitch[2], struct syrisc_error *err);
/* The variance of the widest part. */
double syrisc_mixture_widest(const struct syrisc_mixture *self, int axis);
