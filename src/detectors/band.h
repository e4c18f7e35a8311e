/* Gaussian blur and binning along one axis, as banded matrices. */
#pragma once
#include "base/error.h"

/* Output i is the mean of `box` blurred inputs, from first + i x stride on. */
struct syrisc_binning {
    long inputs, outputs, first, stride, box;
    double sigma; /* in inputs */
};

/* A wide Gaussian is two narrower ones, onto a coarse grid and back, which cost the same at any width. */
enum syrisc_band_role { SYRISC_BAND_DIRECT, SYRISC_BAND_COARSEN, SYRISC_BAND_REFINE };

struct syrisc_band {
    struct syrisc_binning binning;
    enum syrisc_band_role role;
    long outputs, taps;
    long pitch; /* between the weights of two outputs; 0 where all share them */
};

/* The bands to apply in turn: none, one or two. */
size_t syrisc_band_plan(const struct syrisc_binning *binning, struct syrisc_band bands[2]);
size_t syrisc_band_weight_count(const struct syrisc_band *self);
/* Fills the first input of each output, and the zeroed weights. */
void syrisc_band_fill(const struct syrisc_band *self, int32_t *starts, double *weights);
