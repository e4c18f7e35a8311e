/* Fourier transforms on the host, for tables. Thread-safe. */
#pragma once
#include "base/error.h"

#include <complex.h>
#include <math.h>

/* exp(2 pi i turns), reduced first so that many turns cost neither time nor digits. */
static inline double complex syrisc_turn(double turns)
{
    double angle = 2 * M_PI * (turns - rint(turns));
    return cos(angle) + sin(angle) * I;
}

/* Bluestein's chirp, exp(-i pi index^2 / count). */
static inline double complex syrisc_chirp(long index, long count)
{
    return syrisc_turn(-(double)(index * index % (2 * count)) / (double)(2 * count));
}

/* The forward transform in place, in O(n log n) for any positive count. */
bool syrisc_host_fft(double complex *values, long count, struct syrisc_error *err);
