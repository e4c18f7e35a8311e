/* How the beam of a flat meets the detector. */
#pragma once
#include "detectors/detector.h"
#include "detectors/mixture.h"

struct syrisc_incidence {
    struct syrisc_quanta quanta; /* in any unit: only their spectrum counts */
    double source;               /* its distance; infinite for a parallel beam */
    double deepening; /* of a tilted panel: the signal grows as this power of the path in its sensor */
    struct syrisc_mixture layers; /* of a scintillator, each with its defocus */
};
