/* The separable part of free space along one axis, in double on the host. Thread-safe. */
#pragma once
#include "base/error.h"
#include "propagation/beamline.h"

#include <complex.h>

/* Whether syrisc_transfer on both axes is the whole of free space. The exact root and the round Butterworth
 * mollifier are not products of a factor for x and one for y, and syrisc_transfer leaves them out. */
static inline bool syrisc_beamline_is_separable(const struct syrisc_beamline *beamline)
{
    return beamline->free_space != SYRISC_ANGULAR_SPECTRUM &&
           (beamline->smoothing.mollifier != SYRISC_BUTTERWORTH || beamline->smoothing.real_space);
}

/* On an open grid the kernel is whole up to its reach + GUARD_WHOLE, and tapers to 0 at reach + GUARD. */
enum { SYRISC_GUARD_WHOLE = 16, SYRISC_GUARD = 64 };
/* The kernel tapers off between an axis's `farthest` and so many times that. */
#define SYRISC_FARTHEST_TAPER 1.25

static inline int syrisc_guard(const struct syrisc_beamline *beamline)
{
    return beamline->is_patch && syrisc_beamline_is_separable(beamline) ? beamline->guard : SYRISC_GUARD;
}

/* How many samples sideways the grid's highest frequency travels over `distance`. Reads the beamline's
 * method, smoothing and pitches. */
double syrisc_reach(const struct syrisc_beamline *beamline, int axis, double energy, double distance);

/* The shortest FFT that serves the axis, other than a periodic grid's own extent, which always does. */
long syrisc_least_length(const struct syrisc_beamline *beamline, int axis);

/* The Fresnel factor for an FFT of `length` points, in natural order and without the 1 / length. Where that
 * is longer than the extent, the wave must be 0 on the padding before each step. The result on the extent
 * does not depend on the length. */
bool syrisc_transfer(const struct syrisc_beamline *beamline, int axis, double energy, double distance,
                     long length, double complex *factor, struct syrisc_error *err);

/* The mollifier's full width in cycles per sample; INFINITY without one in frequency space. */
double syrisc_cutoff(const struct syrisc_beamline *beamline, int axis, double energy, double distance);
