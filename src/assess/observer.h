/* An ideal observer, who knows the images with and without a feature and the covariance of their noise. */
#pragma once
#include "detectors/cascade.h"

/* The square of the observer's signal-to-noise ratio, which independent images add to. It is kept in parts,
 * by how much of their noise is the X-rays', so that it can be told for other exposures. A zeroed one is
 * empty. */
enum { SYRISC_NOISE_RATIOS = 128 };
struct syrisc_visibility {
    double quantum[SYRISC_NOISE_RATIOS], electronic[SYRISC_NOISE_RATIOS];
};

void syrisc_visibility_add(struct syrisc_visibility *self, const struct syrisc_visibility *part,
                           double weight);
/* The ratio at `factor` times the exposure. */
double syrisc_visibility_snr(const struct syrisc_visibility *self, double factor);
/* The factor at which it is `snr`; NAN where it is always 0. */
double syrisc_visibility_factor(const struct syrisc_visibility *self, double snr);

struct syrisc_observer;

/* For images of this shape, whose noise is that of the quanta, scaled by each pixel's signal. */
struct syrisc_observer *syrisc_observer_create(const struct syrisc_detector *detector,
                                               const struct syrisc_quanta *quanta, const size_t size[2],
                                               struct syrisc_error *err);
void syrisc_observer_destroy(struct syrisc_observer *self);
/* Adds what one image shows, from its expected readings above the dark, [bin][y][x]. */
void syrisc_observer_look(struct syrisc_observer *self, const double *with, const double *without,
                          struct syrisc_visibility *visibility);
