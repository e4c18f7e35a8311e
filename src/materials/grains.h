/* Spheres that are too fine to sample, and how they scatter. */
#pragma once
#include "materials/material.h"

enum { SYRISC_CORRELATION_NODES = 256 };

struct syrisc_fine_grains {
    const struct syrisc_material *material;
    struct syrisc_material *around;
    double radius, spread, share; /* the spread is the standard deviation of the radius's logarithm */
    double reach;                 /* beyond which nothing is correlated */
    /* The covariance of the path in grains between two rays, for each metre of the mixture. Node i holds it
     * for rays that lie reach x (i / nodes)^2 apart. */
    double covariances[SYRISC_CORRELATION_NODES + 1];
};

/* NULL for a material without grains. */
const struct syrisc_fine_grains *syrisc_material_grains(const struct syrisc_material *self);

/* Fills the reach and the covariances. */
void syrisc_grains_correlate(struct syrisc_fine_grains *self);
/* For each metre, the logarithm by which the grains lower the product of two waves that lie `shear` apart. */
bool syrisc_grains_extinction(const struct syrisc_fine_grains *self, double energy, double shear,
                              double *extinction, struct syrisc_error *err);
