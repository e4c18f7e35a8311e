/* Carries the envelopes of gratings' harmonics along rays: t(x - shear / 2) t*(x + shear / 2) of all planes.
 */
#pragma once
#include "propagation/propagator.h"

/* It keeps the maps of every plane that is loaded, and neither crosses nor records. */
extern const struct syrisc_propagator_type syrisc_envelope_propagator;

/* How one map acts on one envelope. The twin of `sheared` in kernels/harmonics/envelopes.cl. */
struct syrisc_sheared_map {
    float half[2];  /* of the shear, in samples */
    float gain;     /* the binary logarithm of the amplitude, for each metre */
    float turns;    /* of phase, likewise */
    float bends[2]; /* samples that a ray moves, for each metre by which its two neighbours differ */
};

struct syrisc_envelope_batch {
    const struct syrisc_buffer *table; /* [energy][envelope][map] */
    size_t energy, envelope_count;     /* the second is the table's */
    size_t first, count;
    size_t refracted; /* so many of the batch follow the bent rays */
    const struct syrisc_buffer *profiles[2];
    /* Floats for each envelope: its carrier's turns at the first kept sample, and from each to the next along
     * x and y. May be NULL. */
    const struct syrisc_buffer *carriers;
};

size_t syrisc_envelopes_at_once(const struct syrisc_device_info *info);
/* Reals ordered [envelope of the batch][real, imaginary][y][x] over the kept samples, until the next call. */
struct syrisc_buffer *syrisc_envelopes_record(void *self, const struct syrisc_envelope_batch *batch,
                                              struct syrisc_error *err);
