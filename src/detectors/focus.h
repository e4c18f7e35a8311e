/* The blur of a lens that looks into a thick scintillator. */
#pragma once
#include "detectors/light.h"
#include "detectors/mixture.h"
#include "detectors/sensor.h"

struct syrisc_focus {
    const struct syrisc_sensor *sensor; /* NULL where the lens adds no blur */
    double depth;                       /* of the focal plane; NAN for the best */
    double diffraction;                 /* FWHM */
    double slope;                       /* the standard deviation of the blur over the distance from focus */
};

/* Takes `depth` as its key left it. */
bool syrisc_focus_load(struct syrisc_focus *self, const struct syrisc_sensor *sensor,
                       const struct syrisc_light *light, const struct syrisc_section *section,
                       struct syrisc_error *err);
/* The layers of the scintillator, each with its share of the signal and its defocus; none without a focus. */
bool syrisc_focus_layers(const struct syrisc_detector *detector, const struct syrisc_quanta *quanta,
                         struct syrisc_mixture *layers, struct syrisc_error *err);
