#include "sources/ring.h"
#include "materials/constants.h"

#include <gsl/gsl_sf_bessel.h>

/* In units of the critical energy; the flux there is 1e-85 of its peak. */
#define HIGHEST_RATIO 200.0
/* How far the Bessel functions' argument grows across a profile, which falls by the square of its
 * exponential. */
#define PROFILE_DECAY 9.0
/* The electrons' spread counts out to so many standard deviations. */
#define SPREAD_REACH 5.0
/* The logarithms of the arguments at which the Bessel functions are tabulated. */
#define FIRST_LOGARITHM (-26.0)
#define LOGARITHM_STEP (1.0 / 32)

double syrisc_ring_gamma(const struct syrisc_ring *self)
{
    return self->ring_energy / SYRISC_ELECTRON_ENERGY;
}

double syrisc_ring_flux_scale(const struct syrisc_ring *self, double distance)
{
    return SYRISC_FINE_STRUCTURE * pow(syrisc_ring_gamma(self) / distance, 2) * self->current /
           SYRISC_ELECTRON_CHARGE;
}

double syrisc_ring_spread(const struct syrisc_ring *self, const struct syrisc_source *source, int axis)
{
    return hypot(source->size[axis], self->divergence[axis] * source->distance) / SYRISC_FWHM_PER_SIGMA;
}

/* e B / m, per second. */
static double cyclotron_frequency(double field)
{
    return field * SYRISC_LIGHT_SPEED * SYRISC_LIGHT_SPEED / (1000 * SYRISC_ELECTRON_ENERGY);
}

double syrisc_deflection(double field, double period)
{
    return cyclotron_frequency(field) * period / (2 * M_PI * SYRISC_LIGHT_SPEED);
}

bool syrisc_magnet_emit(struct syrisc_magnet *self, const struct syrisc_source *source,
                        struct syrisc_emission *emission, struct syrisc_error *err)
{
    double gamma = syrisc_ring_gamma(&self->ring);
    self->critical_energy =
        1.5 * gamma * gamma * cyclotron_frequency(self->field) * SYRISC_HC / (2 * M_PI * SYRISC_LIGHT_SPEED);
    self->scale = self->poles * 3 / (4 * M_PI * M_PI) * syrisc_ring_flux_scale(&self->ring, source->distance);
    self->cone = source->distance / gamma;
    for (int axis = 0; axis < 2; axis++)
        self->spreads[axis] = syrisc_ring_spread(&self->ring, source, axis) / self->cone;
    for (int node = 0; node < SYRISC_BESSEL_NODES; node++) {
        double argument = exp(FIRST_LOGARITHM + node * LOGARITHM_STEP);
        self->bessels[node][0] = pow(gsl_sf_bessel_Knu_scaled(2.0 / 3, argument), 2);
        self->bessels[node][1] = pow(gsl_sf_bessel_Knu_scaled(1.0 / 3, argument), 2);
    }
    emission->is_absolute = true;
    emission->usual_lowest = fmin(1, fmax(self->critical_energy / 4, 0.1));
    double highest = fmin(fmax(HIGHEST_RATIO * self->critical_energy, 1), SYRISC_MAX_ENERGY);
    return syrisc_knots_fill(&emission->knots, SYRISC_MIN_ENERGY, highest, 0.02, err);
}

/* Schwinger's distribution over both polarisations, at `ratio` critical energies and an angle in 1 / gamma.
 */
static double brightness(const struct syrisc_magnet *self, double ratio, double angle)
{
    double stretch = 1 + angle * angle, argument = ratio * stretch * sqrt(stretch) / 2;
    double steps = (log(argument) - FIRST_LOGARITHM) / LOGARITHM_STEP, values[4];
    if (!(steps >= 1 && argument < 300))
        return 0;
    int node = (int)steps;
    for (int i = 0; i < 4; i++)
        values[i] = self->bessels[node - 1 + i][0] + (1 - 1 / stretch) * self->bessels[node - 1 + i][1];
    return ratio * stretch * ratio * stretch * exp(-2 * argument) * syrisc_cubic(values, steps - node);
}

/* One electron's along an axis. Off the axis, a wiggler is seen where its field is weaker. */
static double brightness_along(const struct syrisc_magnet *self, int axis, double ratio, double angle)
{
    double field_squared = axis ? 1 : 1 - pow(angle / self->deflection, 2);
    return field_squared > 0 ? brightness(self, ratio / sqrt(field_squared), axis ? angle : 0) : 0;
}

static double widest_angle(const struct syrisc_magnet *self, int axis, double ratio)
{
    double growth = 1 + 2 * PROFILE_DECAY / ratio;
    return axis ? sqrt(pow(growth, 2.0 / 3) - 1) : self->deflection * sqrt(1 - 1 / (growth * growth));
}

/* The mean over all electrons. Two stand for a spread that is far narrower than the profile. */
static double mean_brightness(const struct syrisc_magnet *self, int axis, double ratio, double angle)
{
    enum { NARROW = 50, STEPS = 24 };
    double spread = self->spreads[axis], widest = widest_angle(self, axis, ratio), sum = 0;
    if (spread == 0)
        return brightness_along(self, axis, ratio, angle);
    if (NARROW * spread < widest)
        return (brightness_along(self, axis, ratio, angle - spread) +
                brightness_along(self, axis, ratio, angle + spread)) /
               2;
    double first = fmax(angle - SPREAD_REACH * spread, -widest),
           step = fmax(fmin(angle + SPREAD_REACH * spread, widest) - first, 0) / STEPS;
    for (int i = 0; i < STEPS; i++) {
        double at = first + (i + 0.5) * step;
        sum += brightness_along(self, axis, ratio, at) * exp(-pow((at - angle) / spread, 2) / 2);
    }
    return sum * step / (sqrt(2 * M_PI) * spread);
}

double syrisc_magnet_density(const void *magnet, double energy)
{
    const struct syrisc_magnet *self = magnet;
    double ratio = energy / self->critical_energy, own = brightness(self, ratio, 0);
    return own > 0 ? self->scale * mean_brightness(self, 0, ratio, 0) / own *
                         mean_brightness(self, 1, ratio, 0) / energy
                   : 0;
}

double syrisc_magnet_reach(const void *magnet, int axis, double energy)
{
    const struct syrisc_magnet *self = magnet;
    return self->cone *
           (widest_angle(self, axis, energy / self->critical_energy) + SPREAD_REACH * self->spreads[axis]);
}

double syrisc_magnet_profile(const void *magnet, int axis, double energy, double position)
{
    const struct syrisc_magnet *self = magnet;
    double ratio = energy / self->critical_energy, centre = mean_brightness(self, axis, ratio, 0);
    return centre > 0 ? mean_brightness(self, axis, ratio, position / self->cone) / centre : 0;
}
