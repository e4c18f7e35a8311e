#include "sources/harmonics.h"

#include <complex.h>
#include <math.h>
#include <string.h>

/* Harmonic n is the n-th Fourier coefficient of the electron's sideways speed, over the time at which its
 * light arrives. That time is odd in the phase along the period, so half a period is enough. The midpoint
 * rule converges like a Fourier series. */
void syrisc_harmonic_strengths(double deflection, double x, double y, int count, float *strengths)
{
    double slowing = syrisc_harmonic_slowing(deflection, x, y), plain[SYRISC_MOST_HARMONICS],
           swaying[SYRISC_MOST_HARMONICS];
    memset(plain, 0, (size_t)count * sizeof *plain);
    memset(swaying, 0, (size_t)count * sizeof *swaying);
    int points = 3 * count / 2 + 8;
    for (int i = 0; i < points; i++) {
        double phase = M_PI * (i + 0.5) / points, sway = deflection * cos(phase);
        double first = cos(phase + deflection * sin(phase) * (sway / 2 - 2 * x) / slowing), before = 1,
               now = first;
        for (int n = 0; n < count; n++) {
            plain[n] += now;
            swaying[n] += now * sway;
            double next = 2 * first * now - before;
            before = now;
            now = next;
        }
    }
    for (int n = 0; n < count; n++) {
        double scale = 2 * (n + 1) / (slowing * points), across = x * plain[n] - swaying[n],
               up = y * plain[n];
        strengths[n] = (float)(scale * scale * (across * across + up * up));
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
