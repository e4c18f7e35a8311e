/* What a method of computing a pass supplies. Each is a file in this folder. */
#pragma once
#include "plan/plan.h"

struct syrisc_planner;

/* Where a pass's samples lie along one axis, and which of them a propagator holds. */
struct syrisc_line {
    double origin, pitch; /* of sample 0, at z = 0 */
    long first;           /* of the samples in the thickness maps */
};

struct syrisc_method {
    const char *name;
    const struct syrisc_propagator_type *back_ends[2]; /* the second may be NULL */
    bool wraps;         /* what leaves one side of its grid enters at the other */
    bool takes_fft;     /* the scene's `fft` chooses among its back ends */
    bool has_envelopes; /* its back ends give those of harmonics, from which the engine makes the fringes */
    bool has_own_grid; /* its maps do not lie under the pixels: it takes no tiles, and diffracts even if empty
                        */
    /* Of the phase along a line of samples, the difference that it cannot follow beyond pi: first or second.
     */
    int limiting_difference;

    /* Decides how the beam comes into the first plane. Only a method that a scene can name needs it. */
    bool (*enter)(struct syrisc_planner *planner, struct syrisc_error *err);
    /* Sets the first pass of a plan that is not refined, and warns where its samples fall short. */
    bool (*propose)(struct syrisc_planner *planner, struct syrisc_error *err);
    /* The samples to each side whose light it carries to a place, and the `farthest` of that axis. Bodies
     * throw light over `deflection` pixels. */
    long (*margin)(const struct syrisc_plan *plan, const struct syrisc_pass *pass, int axis,
                   double deflection, double *farthest);
    /* Completes an axis whose extent and kept samples are set, and may move the maps. */
    void (*lay)(const struct syrisc_plan *plan, const struct syrisc_pass *pass, int axis,
                struct syrisc_line *line, struct syrisc_axis *laid);
};

extern const struct syrisc_method syrisc_wave_method, syrisc_zoom_method, syrisc_ray_method,
    syrisc_harmonic_method, syrisc_harmonic_wave_method;

/* The two between which the refinement chooses. */
static inline const struct syrisc_method *syrisc_refining_method(const struct syrisc_plan *plan, bool waves)
{
    if (plan->gratings)
        return waves ? &syrisc_harmonic_wave_method : &syrisc_harmonic_method;
    return waves ? &syrisc_wave_method : &syrisc_ray_method;
}

/* The method that a scene's `propagator` names. */
static inline const struct syrisc_method *syrisc_method_for(enum syrisc_free_space free_space)
{
    return (const struct syrisc_method *[]){&syrisc_wave_method, &syrisc_wave_method, &syrisc_zoom_method,
                                            &syrisc_ray_method}[free_space];
}
