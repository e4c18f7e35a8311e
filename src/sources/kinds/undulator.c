/* The odd harmonics of a planar undulator, each a Gaussian in energy and in angle. */
#include "sources/ring.h"

enum { MOST_HARMONICS = 128 };
#define FAINTEST_HARMONIC 1e-10
#define PEAK_REACH 5.0    /* sigmas */
#define PROFILE_REACH 6.0 /* sigmas */

struct harmonic {
    double energy, sigma, photons;
};

struct undulator {
    struct syrisc_ring ring;
    double period, deflection, field, energy_spread, divergence[2];
    long periods;
    double distance, electron_spot[2]; /* the variance at z = 0 that the electron beam adds */
    struct harmonic harmonics[MOST_HARMONICS];
    size_t count;
};

static const struct syrisc_key keys[] = {
    SYRISC_RING_KEYS,
    {SYRISC_KEY(struct undulator, period, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .help = "The length of one period."},
    {SYRISC_KEY(struct undulator, periods, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .least = 3, .most = 1e5,
     .help = "The number of periods."},
    {SYRISC_KEY(struct undulator, deflection, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .least = 1e-3,
     .most = 100, .absent = "from field", .help = "The deflection parameter K."},
    {SYRISC_KEY(struct undulator, field, SYRISC_SCALAR), SYRISC_FIELD_RANGE, .absent = "from deflection",
     .help = "The peak magnetic field."},
    {SYRISC_KEY(struct undulator, energy_spread, SYRISC_SCALAR), .sign = SYRISC_NOT_NEGATIVE, .most = 0.05,
     .fallback = "0.1 %",
     .help = "The relative RMS spread of the electrons' energy, which widens the harmonics."},
    {SYRISC_KEY(struct undulator, divergence, SYRISC_PAIR), .dimension = SYRISC_ANGLE,
     .sign = SYRISC_NOT_NEGATIVE, .most = 0.1, .fallback = "0 rad",
     .help = "FWHM of the electrons' directions, which widens the beam."},
    {0},
};

/* At z = 0, for an electron beam without size or divergence. */
static double natural_variance(const struct undulator *self, double energy)
{
    return self->distance * self->distance * syrisc_wavelength(energy) /
           (2 * self->period * (double)self->periods);
}

static double beam_sigma(const struct undulator *self, int axis, double energy)
{
    return sqrt(natural_variance(self, energy) + self->electron_spot[axis]);
}

static struct harmonic work_out_harmonic(const struct undulator *self, int order)
{
    double squared = self->deflection * self->deflection, slowing = 1 + squared / 2,
           argument = order * squared / (4 * slowing);
    double bessels = jn((order - 1) / 2, argument) - jn((order + 1) / 2, argument);
    double gamma = syrisc_ring_gamma(&self->ring), periods = (double)self->periods;
    double energy = order * 2 * gamma * gamma * SYRISC_HC / (self->period * slowing);
    double peak = syrisc_ring_flux_scale(&self->ring, self->distance) * squared *
                  pow(periods * order * bessels / slowing, 2);
    double dilution =
        natural_variance(self, energy) / (beam_sigma(self, 0, energy) * beam_sigma(self, 1, energy));
    double band = 1 / (order * periods); /* the area under the natural line, relative to peak and energy */
    return (struct harmonic){energy, energy * hypot(band / sqrt(2 * M_PI), 2 * self->energy_spread),
                             peak * band * dilution};
}

static bool emit(void *undulator, const struct syrisc_source_request *request,
                 struct syrisc_emission *emission, struct syrisc_error *err)
{
    struct undulator *self = undulator;
    const struct syrisc_source *source = request->source;
    if (isnan(self->deflection) == isnan(self->field))
        return syrisc_section_refuse(source->section, "deflection", err,
                                     "give either deflection (K) or field");
    if (isnan(self->deflection))
        self->deflection = syrisc_deflection(self->field, self->period);
    self->distance = source->distance;
    for (int axis = 0; axis < 2; axis++)
        self->electron_spot[axis] = pow(
            hypot(source->size[axis], self->divergence[axis] * self->distance) / SYRISC_FWHM_PER_SIGMA, 2);
    emission->is_absolute = true;
    for (; self->count < MOST_HARMONICS; self->count++) {
        struct harmonic *harmonic = &self->harmonics[self->count];
        *harmonic = work_out_harmonic(self, 2 * (int)self->count + 1);
        if (harmonic->energy > SYRISC_MAX_ENERGY ||
            harmonic->photons < FAINTEST_HARMONIC * self->harmonics[0].photons)
            break;
        if (!syrisc_knots_peak(&emission->knots, harmonic->energy, harmonic->sigma, err))
            return false;
    }
    return true;
}

static double density(const void *undulator, double energy)
{
    const struct undulator *self = undulator;
    double sum = 0;
    for (const struct harmonic *harmonic = self->harmonics; harmonic < self->harmonics + self->count;
         harmonic++) {
        double offset = (energy - harmonic->energy) / harmonic->sigma;
        if (fabs(offset) < PEAK_REACH)
            sum += harmonic->photons * exp(-offset * offset / 2) / (harmonic->sigma * sqrt(2 * M_PI));
    }
    return sum;
}

static double reach(const void *undulator, int axis, double energy)
{
    return PROFILE_REACH * beam_sigma(undulator, axis, energy);
}

static double profile(const void *undulator, int axis, double energy, double position)
{
    return exp(-pow(position / beam_sigma(undulator, axis, energy), 2) / 2);
}

const struct syrisc_source_type syrisc_undulator_source = {
    .name = "undulator",
    .help = "The odd harmonics of a planar undulator in true photons, as Gaussian beams.",
    .keys = keys,
    .size = sizeof(struct undulator),
    .needs_distance = true,
    .emit = emit,
    .density = density,
    .reach = reach,
    .profile = profile,
};
