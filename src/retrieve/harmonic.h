/* Fits each pixel's curve over a run of steps with mean + a cos(angle) + b sin(angle), with and without the
 * sample. */
#pragma once
#include "retrieve/retrieval.h"

struct syrisc_harmonic {
    struct syrisc_retrieval *retrieval;
    size_t steps;
    double *weights; /* [step][term] */
    struct syrisc_buffer *frame, *flat, *fit;
};

/* The steps lie evenly over so many periods. Clear it after a failure too. */
bool syrisc_harmonic_init(struct syrisc_harmonic *self, struct syrisc_retrieval *retrieval, size_t steps,
                          double periods, struct syrisc_error *err);
/* Fills three layers: the share transmitted, the shift of the phase, and the share of visibility left. Runs
 * come in order, from 0 at each distance. */
bool syrisc_harmonic_compare(struct syrisc_harmonic *self, size_t run, size_t distance, float *layers,
                             struct syrisc_error *err);
void syrisc_harmonic_clear(struct syrisc_harmonic *self);
