/* Where a tube's electrons travel in its target, as they slow down and scatter. */
#pragma once
#include "base/error.h"

enum { SYRISC_TARGET_LAYERS = 96, SYRISC_ELECTRON_STEPS = 400 };

/* Depths and paths are masses per area, in g/cm2, as xraylib's cross-sections need them. */
struct syrisc_target {
    int element;
    double electron_energy; /* they strike at right angles */
    double thickness;       /* INFINITY for one that is seen from the struck side */
    double exit_sine;       /* of the angle between the surface and the beam */
};

struct syrisc_electrons {
    double layer; /* the thickness of each */
    size_t count;
    struct syrisc_electron_step {
        double from, to;                   /* energies */
        float paths[SYRISC_TARGET_LAYERS]; /* per incident electron */
        /* Weighted by what they send along the beam, if in their own frame they radiate evenly, or as the
         * second Legendre polynomial. */
        float aimed[2][SYRISC_TARGET_LAYERS];
    } steps[SYRISC_ELECTRON_STEPS];
};

/* Follows them down to the energy `lowest`. Free the result. */
struct syrisc_electrons *syrisc_electrons_follow(const struct syrisc_target *target, double lowest,
                                                 struct syrisc_error *err);
