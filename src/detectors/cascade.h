/* What a detector makes of an even beam: its signal, its transfer function and its noise spectrum, as the
 * readout draws them with noise on. Saturation, flaws and the source's blur are left out. Needs no device. */
#pragma once
#include "detectors/detector.h"

struct syrisc_cascade;

/* The detector must outlive it; the quanta need not. */
struct syrisc_cascade *syrisc_cascade_create(const struct syrisc_detector *detector,
                                             const struct syrisc_quanta *quanta, struct syrisc_error *err);
void syrisc_cascade_destroy(struct syrisc_cascade *self);

/* What a pixel reads above the dark, in the unit of syrisc_detector_reading; photons for an ideal one. */
double syrisc_cascade_signal(const struct syrisc_cascade *self, size_t bin);
/* Its change for a small relative change of the beam. Only dead time makes that less than the signal. */
double syrisc_cascade_slope(const struct syrisc_cascade *self, size_t bin);

/* A grid of frequencies in cycles a pixel, on which results are ordered [y][x]. */
struct syrisc_frequencies {
    size_t count[2];
    const double *along[2];
};

/* The presampling MTF, with the pixel's own aperture. It goes on beyond half a cycle. */
bool syrisc_cascade_mtf(const struct syrisc_cascade *self, size_t bin, struct syrisc_frequencies frequencies,
                        double *mtf, struct syrisc_error *err);
/* The noise power of the pixels, aliases included, in the signal's unit squared: its mean over a period is a
 * pixel's variance. For two different bins it is their cross-spectrum. The DQE is (slope x MTF)^2 over this
 * and over the incident photons. */
bool syrisc_cascade_nps(const struct syrisc_cascade *self, size_t bin, size_t other,
                        struct syrisc_frequencies frequencies, double *nps, struct syrisc_error *err);
