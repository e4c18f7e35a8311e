#include "base/memory.h"
#include "materials/energies.h"
#include "sources/internal.h"

enum { NODES = 192 };
#define NARROW_BAND 2e-3
#define GAUSSIAN_REACH 6.0 /* sigmas */

/* Values at -1 to NODES + 1 steps from the centre, for cubic interpolation out to NODES steps. */
struct syrisc_profile {
    double steps_per_metre;
    float values[NODES + 3];
};

static double own_reach(const struct syrisc_source *self, int axis, double energy)
{
    return self->type->reach ? self->type->reach(self->details->kind, axis, energy) : INFINITY;
}

/* Two energies, a standard deviation to either side, stand for a band's photons. */
static double own_profile(const struct syrisc_source *self, int axis, const struct syrisc_band *band,
                          double position)
{
    double offset = fmin(band->spread, band->mean / 2);
    if (offset < NARROW_BAND * band->mean)
        return self->type->profile(self->details->kind, axis, band->mean, position);
    return (self->type->profile(self->details->kind, axis, band->mean - offset, position) +
            self->type->profile(self->details->kind, axis, band->mean + offset, position)) /
           2;
}

static void tabulate(const struct syrisc_source *self, int axis, const struct syrisc_band *band,
                     struct syrisc_profile *profile)
{
    double sigma = self->details->settings.beam_size[axis] / SYRISC_FWHM_PER_SIGMA;
    double reach = own_reach(self, axis, band->mean - fmin(band->spread, band->mean / 2));
    double step = fmin(reach, sigma > 0 ? GAUSSIAN_REACH * sigma : INFINITY) / NODES;
    profile->steps_per_metre = 1 / step;
    for (int node = 0; node <= NODES + 1; node++) {
        double position = node * step, value = isinf(reach) ? 1 : own_profile(self, axis, band, position);
        profile->values[node + 1] =
            (float)(sigma > 0 ? value * exp(-position * position / (2 * sigma * sigma)) : value);
    }
    profile->values[0] = profile->values[2];
}

bool syrisc_source_tabulate_profiles(struct syrisc_source *self, const struct syrisc_band *bands,
                                     struct syrisc_error *err)
{
    for (int axis = 0; axis < 2; axis++) {
        struct syrisc_profiles *profiles = &self->details->profiles[axis];
        bool has_own = isfinite(own_reach(self, axis, bands[0].mean));
        self->has_profile[axis] = has_own || self->details->settings.beam_size[axis] > 0;
        profiles->count = has_own ? self->spectrum.count : self->has_profile[axis];
        if (!(profiles->items = syrisc_calloc(profiles->count, sizeof *profiles->items, err)))
            return false;
        for (size_t i = 0; i < profiles->count; i++)
            tabulate(self, axis, &bands[i], &profiles->items[i]);
    }
    return true;
}

static double interpolate(const struct syrisc_profile *self, double position)
{
    double steps = fabs(position) * self->steps_per_metre;
    if (!(steps < NODES))
        return 0;
    int node = (int)steps;
    const float *near = self->values + node;
    double value = syrisc_cubic((const double[]){near[0], near[1], near[2], near[3]}, steps - node);
    return value > 0 ? value : 0;
}

/* Widths and shapes are blended apart, so that a beam which narrows with the energy keeps its form. */
static struct syrisc_profile blend(const struct syrisc_profiles *profiles, const double *energies,
                                   double energy)
{
    size_t above = syrisc_energies_rank(energies, profiles->count, energy);
    if (above == 0 || above == profiles->count)
        return profiles->items[above ? above - 1 : 0];
    const struct syrisc_profile *low = &profiles->items[above - 1], *high = low + 1;
    double share = log(energy / energies[above - 1]) / log(energies[above] / energies[above - 1]);
    struct syrisc_profile blended = {
        .steps_per_metre = low->steps_per_metre * pow(high->steps_per_metre / low->steps_per_metre, share)};
    for (size_t i = 0; i < SYRISC_COUNT_OF(blended.values); i++)
        blended.values[i] = low->values[i] + (float)share * (high->values[i] - low->values[i]);
    return blended;
}

void syrisc_source_profile(const struct syrisc_source *self, double energy, int axis, double first,
                           double step, size_t count, double *values)
{
    const struct syrisc_profiles *profiles = &self->details->profiles[axis];
    struct syrisc_profile profile =
        profiles->count ? blend(profiles, self->spectrum.energies, energy) : (struct syrisc_profile){0};
    for (size_t i = 0; i < count; i++)
        values[i] = profiles->count ? interpolate(&profile, first + (double)i * step) : 1;
}
