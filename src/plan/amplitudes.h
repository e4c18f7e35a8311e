/* Estimates how much of a harmonic shows in the image, by itself and where a sample's edges beat with it. */
#pragma once
#include "plan/gratings.h"

enum { SYRISC_TRIED_ENERGIES = 5 };

/* The light with which the gratings are tried. */
struct syrisc_trial {
    struct syrisc_plan *plan;
    /* At the middle of the image and at its two ends. */
    struct syrisc_passage passages[SYRISC_TRIED_ENERGIES][3];
    double weights[SYRISC_TRIED_ENERGIES];
    size_t energy_count, place_count;
};

/* Also sets the gratings' level. */
bool syrisc_trial_begin(struct syrisc_trial *self, struct syrisc_plan *plan, struct syrisc_error *err);
/* Also sets the harmonic's anchor. `bound` is the most that the gratings can pass on. Parts that cannot come
 * to an amplitude of `least` are left out. */
double syrisc_trial_amplitude(const struct syrisc_trial *self, struct syrisc_harmonic *harmonic, double bound,
                              double least);
/* Over the spectrum: a harmonic's diffraction at three beats. */
void syrisc_trial_spectrum(const struct syrisc_trial *self, const struct syrisc_harmonic *harmonic, int axis,
                           const double beats[3], double complex sums[3]);

/* What source and cells leave of a harmonic along each axis: without a beat, and at the beat that shows most.
 */
struct syrisc_outer {
    double plain[2], beating[2], beats[2];
    double slanted; /* at both beats, for an edge along slanted bars */
};

struct syrisc_outer syrisc_outer_sizes(const struct syrisc_plan *plan,
                                       const struct syrisc_harmonic *harmonic);
/* Whether that beat lies beyond the sample's visible detail. */
bool syrisc_outer_is_far(const struct syrisc_gratings *self, const struct syrisc_outer *outer, int axis);
/* What both axes together leave of it. */
double syrisc_outer_beating(const struct syrisc_outer *outer, int axis);
/* What source and cells leave of the sample's detail about any beat. */
double syrisc_beat_size(const struct syrisc_plan *plan, const struct syrisc_harmonic *harmonic, int axis,
                        double beat);
