/* Functions of the energy that stand for a scene's image: transmissions, the beam's profile, the fringes of
 * rims and steps, and the harmonics of gratings. A few energies serve if they sum these as all do. */
#pragma once
#include "plan/steps.h"

enum {
    SYRISC_TESTED_RIMS = 4, /* a step, and round rims of falling size */
    SYRISC_TESTED_HARMONICS =
        64, /* the strongest, each alone and then behind a sample in the image's corner */
};

struct syrisc_energy_tests {
    const struct syrisc_plan *plan;
    size_t material_count, level_count, count; /* the first `level_count` functions are transmissions */
    double *thickest;                          /* per material */
    double spread, rims[SYRISC_TESTED_RIMS];   /* at the mean energy, in pixels */
    struct syrisc_power powers[SYRISC_TESTED_RIMS];
    size_t strongest; /* the material with the largest delta, which is `delta` at the mean energy */
    double delta;
    double step_phase, step_contrast; /* of the highest step, at the mean energy */
    double optic_phase, optic_spread; /* likewise of patterns and lenses: in matter, and in free space */
    double zoom_phase;                /* by which the paths from a zoom's field to one pixel may differ */
    double complex *values, *sums;    /* of the functions at one energy, and what a rule leaves of them */
    const struct syrisc_harmonic *harmonics[SYRISC_TESTED_HARMONICS];
    size_t harmonic_count;
    double *levels; /* of one bin, for each transmission */
};

/* Takes a zeroed struct. Clear it after a failure too. */
bool syrisc_energy_tests_init(struct syrisc_energy_tests *self, const struct syrisc_planner *planner,
                              struct syrisc_error *err);
void syrisc_energy_tests_clear(struct syrisc_energy_tests *self);
/* For rims that deflect light by at most so many pixels. */
void syrisc_energy_tests_set_rims(struct syrisc_energy_tests *self, const struct syrisc_planner *planner,
                                  double strongest);
bool syrisc_energy_tests_evaluate(const struct syrisc_energy_tests *self, double energy,
                                  double complex *values, struct syrisc_error *err);
/* Adds weight x every function at each of some energies. */
bool syrisc_energy_tests_sum(struct syrisc_energy_tests *self, const double *energies, const double *weights,
                             size_t stride, size_t count, double sign, double complex *sums,
                             struct syrisc_error *err);
/* The largest error that differences in the functions stand for. `level` is what fringes are a share of. */
double syrisc_energy_tests_error(const struct syrisc_energy_tests *self, const double complex *differences,
                                 double level);
