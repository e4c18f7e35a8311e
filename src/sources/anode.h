/* The X-rays that leave a tube's target, per electron and steradian. */
#pragma once
#include "sources/electrons.h"
#include "sources/type.h"

#define SYRISC_ANODE_LOWEST 1.0 /* keV */

struct syrisc_anode;

/* Adds the K and L lines to the emission, and the knots that the continuum needs. Free the result. */
struct syrisc_anode *syrisc_anode_create(const struct syrisc_target *target, struct syrisc_emission *emission,
                                         struct syrisc_error *err);
/* Bremsstrahlung, per keV. */
double syrisc_anode_continuum(const struct syrisc_anode *self, double energy);
