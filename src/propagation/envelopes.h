/* Carries the envelopes of gratings' harmonics, t(x - shear / 2) t*(x + shear / 2), to the detector. */
#pragma once
#include "propagation/propagator.h"

/* Both keep the maps of every plane that is loaded, and record only for syrisc_envelopes_record. The first
 * follows rays. The second propagates the sample's wave, with the fused kernels where those can. */
extern const struct syrisc_propagator_type syrisc_ray_envelopes, syrisc_wave_envelopes;

/* Twins of those in kernels/harmonics/envelopes.cl. How one map acts on one envelope: */
struct syrisc_sheared_map {
    int whole[2];   /* half the shear in samples, rounded down */
    float part[2];  /* and the rest */
    float gain;     /* the binary logarithm of the amplitude, for each metre */
    float turns;    /* of phase, likewise */
    float bends[2]; /* samples that a ray moves, for each metre by which its two neighbours differ */
};
/* The wave half a shear ahead is interpolated from the samples that begin at `whole`. */
enum { SYRISC_SHIFT_NODES = 6 };
struct syrisc_shift {
    int whole[2];
    float weights[2][SYRISC_SHIFT_NODES];
};

/* Planes of envelopes. With coefficients, each is a harmonic, summed over the energies. */
struct syrisc_envelope_batch {
    const struct syrisc_buffer *table;     /* [energy][envelope][map]; NULL where the maps do not act */
    const struct syrisc_buffer *shifts;    /* [energy][envelope]; NULL without a wave */
    const struct syrisc_buffer *envelopes; /* of the harmonics, as ints */
    const struct syrisc_buffer
        *coefficients;                   /* complex floats [shade][energy][harmonic], and a spare shade */
    const struct syrisc_buffer *shades;  /* of the maps' samples across the bars, as floats */
    const struct syrisc_buffer *weights; /* of the energies, as floats */
    const struct syrisc_buffer *profiles[2];
    size_t envelope_count, plane_count;
    struct syrisc_batch energies, planes;
    size_t refracted; /* so many of these planes follow the bent rays */
    double near[2];   /* samples, within which the filters are linear */
    long reach[2];    /* of the table's shears, in samples */
    int axis;         /* across the bars */
};

size_t syrisc_envelopes_at_once(const void *self);
/* Reals ordered [plane of the batch][real, imaginary][along the bars][across them] over the kept samples,
 * until the next call. A wave's energy must be among those that were recorded last. */
struct syrisc_buffer *syrisc_envelopes_record(void *self, const struct syrisc_envelope_batch *batch,
                                              struct syrisc_error *err);
