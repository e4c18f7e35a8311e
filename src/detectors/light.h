/* The way of a scintillator's light into a camera. NAN and NULL stand for what the scene leaves out. */
#pragma once
#include "materials/material.h"

struct syrisc_light {
    double emission, emission_width, refractive_index;
    char *emission_table;
    double magnification, aperture, f_number, collection, transmission;
    double quantum_efficiency;
    char *quantum_efficiency_table;
};

/* The lens's numerical aperture; NAN without a lens. */
double syrisc_light_aperture(const struct syrisc_light *self);
/* Photoelectrons for each photon that the scintillator emits. */
bool syrisc_light_efficiency(const struct syrisc_light *self, const struct syrisc_section *section,
                             const struct syrisc_loader *loader, double *efficiency,
                             struct syrisc_error *err);
