/* The Fourier transform of the source spot and its grating. */
#include "sources/internal.h"

#include <complex.h>

/* A Gaussian is below 2e-8 beyond so many standard deviations. */
static const double REACH = 6;

double complex syrisc_source_transform(const struct syrisc_source *self, int axis, double frequency)
{
    const struct syrisc_source_settings *settings = &self->details->settings;
    double rate = 2 * M_PI * self->size[axis] / SYRISC_FWHM_PER_SIGMA, period = settings->grating_period;
    if (axis || isnan(period))
        return fabs(rate * frequency) > REACH ? 0 : exp(-pow(rate * frequency, 2) / 2);
    /* A spot so much narrower than a slit is not masked at all, or wholly. */
    rate = fmax(rate, period / 200);
    double complex sum = 0;
    double duty = settings->grating_duty, last = floor((REACH / rate - frequency) * period);
    for (long order = lround(ceil((-REACH / rate - frequency) * period)); (double)order <= last; order++) {
        double m = (double)order, bars = order ? sin(M_PI * m * duty) / (M_PI * m) : duty;
        sum += (!order - bars) * cexp(-pow(rate * (frequency + m / period), 2) / 2 -
                                      2 * M_PI * I * m * (duty / 2 + settings->grating_position / period));
    }
    return sum;
}

double syrisc_source_bandwidth(const struct syrisc_source *self, int axis)
{
    bool is_smooth = self->size[axis] > 0 && (axis || isnan(self->details->settings.grating_period));
    return is_smooth ? REACH * SYRISC_FWHM_PER_SIGMA / (2 * M_PI * self->size[axis]) : INFINITY;
}

bool syrisc_source_has_given_points(const struct syrisc_source *self)
{
    return self->details->settings.points[0] > 0 && self->size[0] + self->size[1] > 0;
}
