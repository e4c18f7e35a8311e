/* Spheres or fibres that are too fine to sample, and how they scatter. */
#pragma once
#include "base/pose.h"
#include "materials/material.h"

enum { SYRISC_CORRELATION_NODES = 256 };

struct syrisc_fine_grains {
    const struct syrisc_material *material;
    struct syrisc_material *around;
    double radius, spread, share; /* the spread is the standard deviation of the radius's logarithm */
    double direction[3];          /* of fibres in their body's frame, as a unit vector; 0 for spheres */
    double reach;                 /* beyond which nothing is correlated */
    /* The covariance of the path in grains between two rays, for each metre of the mixture. Node i holds it
     * for rays that lie reach x (i / nodes)^2 apart, and cross any fibres at right angles. */
    double covariances[SYRISC_CORRELATION_NODES + 1];
};

/* NULL for a material without grains. */
const struct syrisc_fine_grains *syrisc_material_grains(const struct syrisc_material *self);

/* Fills the reach and the covariances. */
void syrisc_grains_correlate(struct syrisc_fine_grains *self);
/* For each metre, the grains lower the logarithm of the product of two waves by their contrast times their
 * variance. The waves lie `shear` apart in a body that has this pose and depth. */
bool syrisc_grains_contrast(const struct syrisc_fine_grains *self, double energy, double *contrast,
                            struct syrisc_error *err);
double syrisc_grains_variance(const struct syrisc_fine_grains *self, const double shear[2],
                              const struct syrisc_pose *pose, double depth);

static inline bool syrisc_grains_are_fibres(const struct syrisc_fine_grains *self)
{
    return self && (self->direction[0] != 0 || self->direction[1] != 0 || self->direction[2] != 0);
}
