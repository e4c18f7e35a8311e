/* A detector's blur in frequency. Each function adds to values on a grid of frequencies. */
#pragma once
#include "detectors/blur.h"
#include "detectors/cascade.h"

/* Adds the MTF of the blur and the pixel, for light from these layers of a scintillator. With Gaussians, a
 * box of another width may take the pixel's place. */
bool syrisc_blur_add_mtf(const struct syrisc_blur *self, const struct syrisc_mixture *layers, double box,
                         struct syrisc_frequencies frequencies, double *sums, struct syrisc_error *err);
/* Adds what they leave of white noise of this power. Each layer has noise of its own. */
bool syrisc_blur_add_nps(const struct syrisc_blur *self, const struct syrisc_mixture *layers, double power,
                         struct syrisc_frequencies frequencies, double *sums, struct syrisc_error *err);

/* An image of weights that lie `pitch` pixels apart. */
struct syrisc_weights {
    const float *values;
    size_t size[2];
    double pitch[2];
};
/* Fills in the modulus of their transform over their sum. */
bool syrisc_weights_mtf(const struct syrisc_weights *self, struct syrisc_frequencies frequencies, double *mtf,
                        struct syrisc_error *err);
