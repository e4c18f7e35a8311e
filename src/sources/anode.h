/* The X-rays that leave a thick target, per electron and steradian. */
#pragma once
#include "sources/type.h"

#define SYRISC_ANODE_LOWEST 1.0 /* keV */

struct syrisc_anode {
    int element;
    double electron_energy;
    double takeoff_angle; /* between the surface and the beam, which is at right angles to the electrons */
};

/* Bremsstrahlung, per keV. */
double syrisc_anode_continuum(const struct syrisc_anode *self, double energy);
/* Adds the K and L lines. */
bool syrisc_anode_lines(const struct syrisc_anode *self, struct syrisc_packets *lines,
                        struct syrisc_error *err);
