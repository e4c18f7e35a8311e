/* A storage ring, and the radiation of its electrons in a magnetic field. */
#pragma once
#include "sources/type.h"

struct syrisc_ring {
    double ring_energy, current, divergence[2];
};

/* clang-format off */
/* For a struct that begins with a ring. */
#define SYRISC_RING_KEYS \
    {SYRISC_KEY(struct syrisc_ring, ring_energy, SYRISC_SCALAR), .dimension = SYRISC_ENERGY, \
     .sign = SYRISC_POSITIVE, .least = 1e4, .most = 1e9, \
     .help = "The energy of the stored electrons, such as 2.5 GeV."}, \
    {SYRISC_KEY(struct syrisc_ring, current, SYRISC_SCALAR), .dimension = SYRISC_CURRENT, \
     .sign = SYRISC_POSITIVE, .most = 1e5, .help = "The current in the storage ring."}, \
    {SYRISC_KEY(struct syrisc_ring, divergence, SYRISC_PAIR), .dimension = SYRISC_ANGLE, \
     .sign = SYRISC_NOT_NEGATIVE, .most = 0.1, .fallback = "0 rad", \
     .help = "FWHM of the electrons' directions, which widens the beam as their size does."}
/* clang-format on */
#define SYRISC_FIELD_RANGE                                                                                   \
    .dimension = SYRISC_MAGNETIC_FIELD, .sign = SYRISC_POSITIVE, .least = 1e-4, .most = 100

double syrisc_ring_gamma(const struct syrisc_ring *self);
/* alpha gamma^2 I / (e R^2), the scale of every flux per second, square metre and relative bandwidth. */
double syrisc_ring_flux_scale(const struct syrisc_ring *self, double distance);
/* The standard deviation by which the electrons' size and divergence blur the beam at z = 0. */
double syrisc_ring_spread(const struct syrisc_ring *self, const struct syrisc_source *source, int axis);
/* The deflection parameter K of a periodic field. */
double syrisc_deflection(double field, double period);

enum { SYRISC_BESSEL_NODES = 1024, SYRISC_FEWEST_UNDULATOR_PERIODS = 3 };

/* A bending magnet, or the poles of a wiggler. The functions below suit any struct that begins with one. */
struct syrisc_magnet {
    struct syrisc_ring ring;
    double field;
    double poles, deflection;               /* INFINITY where the fan is uniform */
    double critical_energy, scale, cone;    /* the last is distance / gamma */
    double spreads[2];                      /* of the electrons, in 1 / gamma */
    double bessels[SYRISC_BESSEL_NODES][2]; /* the profiles of many bands need them too often for GSL */
};

bool syrisc_magnet_emit(struct syrisc_magnet *self, const struct syrisc_source *source,
                        struct syrisc_emission *emission, struct syrisc_error *err);
double syrisc_magnet_density(const void *magnet, double energy);
double syrisc_magnet_reach(const void *magnet, int axis, double energy);
double syrisc_magnet_profile(const void *magnet, int axis, double energy, double position);
