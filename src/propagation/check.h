/* Checks a propagator's programs against the host, the first time that a driver runs them. */
#pragma once
#include "propagation/propagator.h"

/* Call it before taking memory for the beamline. Programs that are compiled for the beamline's size are
 * checked `at_size`, and the others on a small grid. */
bool syrisc_propagator_check(const struct syrisc_propagator_type *type, struct syrisc_queue *queue,
                             const struct syrisc_beamline *beamline, size_t batch, bool at_size,
                             struct syrisc_error *err);
