/* What becomes of a photon's energy in matter. A table or a constant cannot tell, so all of its attenuation
 * counts as photo-absorption. */
#pragma once
#include "materials/material.h"

enum { SYRISC_RECOIL_BANDS = 16, SYRISC_FLUORESCENCE_LINES = 4 * SYRISC_MAX_MATERIALS_PER_PLANE };

/* Chances per metre. Rayleigh scattering leaves no energy, and is not among them. */
struct syrisc_interactions {
    double photo;
    double compton[SYRISC_RECOIL_BANDS];     /* that give the electron an energy within each band */
    double recoils[SYRISC_RECOIL_BANDS + 1]; /* the bands' limits, ascending from 0 */
};

/* The energy must lie within the material's range. */
struct syrisc_interactions syrisc_material_interactions(const struct syrisc_material *self, double energy);

/* The photo-absorptions per metre that are followed by a photon of this energy. */
struct syrisc_fluorescence {
    double energy, chance;
};
/* The K alpha, K beta, L alpha and L beta lines of each element. Returns their count. */
size_t syrisc_material_fluorescence(const struct syrisc_material *self, double energy,
                                    struct syrisc_fluorescence lines[SYRISC_FLUORESCENCE_LINES]);

/* The share of a beam's energy that goes to electrons per metre: NIST's energy-absorption coefficient, in
 * which scattered and fluorescent photons are lost. */
double syrisc_material_energy_absorption(const struct syrisc_material *self, double energy);
