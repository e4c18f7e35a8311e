#include "sources/harmonics.h"

#include <complex.h>
#include <math.h>

enum { MOST_POINTS = 2 * SYRISC_MOST_HARMONICS };

/* Harmonic n is the n-th Fourier coefficient of the electron's sideways speed, over the time at which its
 * light arrives. That time is odd in the phase along the period, so half a period is enough. The midpoint
 * rule converges like a Fourier series. */
void syrisc_harmonic_strengths(double deflection, double x, double y, int count, float *strengths)
{
    double slowing = syrisc_harmonic_slowing(deflection, x, y);
    double sways[MOST_POINTS], firsts[MOST_POINTS], befores[MOST_POINTS], waves[MOST_POINTS];
    int points = 3 * count / 2 + 16; /* that time runs at most three times as fast as the phase */
    for (int i = 0; i < points; i++) {
        double phase = M_PI * (i + 0.5) / points;
        sways[i] = deflection * cos(phase);
        waves[i] = firsts[i] = cos(phase + deflection * sin(phase) * (sways[i] / 2 - 2 * x) / slowing);
        befores[i] = 1;
    }
    for (int n = 1; n <= count; n++) {
        double plain = 0, swaying = 0;
        for (int i = 0; i < points; i++) {
            double wave = waves[i];
            plain += wave;
            swaying += wave * sways[i];
            waves[i] = 2 * firsts[i] * wave - befores[i];
            befores[i] = wave;
        }
        double scale = 2 * n / (slowing * points), across = x * plain - swaying, up = y * plain;
        strengths[n - 1] = (float)(scale * scale * (across * across + up * up));
    }
}

/* The line is the Fourier transform of a triangle times a Gaussian. */
void syrisc_line_shape_init(struct syrisc_line_shape *self, double blur)
{
    enum { LAGS = 128 };
    *self = (struct syrisc_line_shape){.width = hypot(0.9, 2.35 * blur),
                                       .step = ceil(8 + 6 * blur) / SYRISC_LINE_NODES};
    double lag_step = fmin(1, 1 / blur) / LAGS;
    for (int i = 0; i < LAGS; i++) {
        double lag = (i + 0.5) * lag_step,
               weight = lag_step * (1 - lag) * exp(-2 * pow(M_PI * blur * lag, 2));
        double complex wave = 1, turn = cexp(2 * M_PI * I * self->step * lag);
        for (int node = 0; node <= SYRISC_LINE_NODES; node++, wave *= turn) {
            self->heights[node] += 2 * weight * creal(wave);
            self->areas[node] += weight * cimag(wave) / (M_PI * lag);
        }
    }
}

double syrisc_line_shape_area(const struct syrisc_line_shape *self, double detuning)
{
    double steps = fabs(detuning) / self->step;
    if (steps >= SYRISC_LINE_NODES) /* the wings fall with the square of the detuning */
        return copysign(0.5 - (0.5 - self->areas[SYRISC_LINE_NODES]) * SYRISC_LINE_NODES / steps, detuning);
    int node = (int)steps;
    double t = steps - node, rise = self->areas[node + 1] - self->areas[node];
    double first = self->heights[node] * self->step, last = self->heights[node + 1] * self->step;
    return copysign(self->areas[node] +
                        t * (first + t * (3 * rise - 2 * first - last + t * (first + last - 2 * rise))),
                    detuning);
}
