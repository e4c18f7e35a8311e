#include "plan/filtering.h"
#include "base/memory.h"
#include "methods/method.h"

/* A filter holds so many standard deviations of its blur, and so many samples of an interpolation. */
static const double SIGMAS = 4.2, INTERPOLATION = 6;
/* Bars throw about this over n of the light into orders beyond n, which is followed over so many pixels at
 * most. It is followed no further for steps darker than the last share. */
static const double FAR_LIGHT = 0.1, FARTHEST_PIXELS = 256, FAR_DARKEST = 0.02;
/* Below this amplitude, a harmonic's far light is followed less far, as its root. */
static const double WEAK = 1e-3;
/* A beam that is so many blurred pixels wide is even within one. */
static const double WIDE_BEAM = 30;

double syrisc_ruling_spreading(const struct syrisc_gratings *gratings, size_t ruling, int axis)
{
    return fabs(gratings->rulings[ruling].frequency[axis]) *
           fmin(gratings->rulings[ruling].path, gratings->path);
}

/* In pixels: how far one order of each ruling, or so many as a harmonic has, throws the light. */
static double thrown_by(const struct syrisc_plan *plan, int axis, const int *orders)
{
    double sum = 0;
    for (size_t i = 0; i < plan->gratings->ruling_count; i++)
        sum += (orders ? abs(orders[i]) : 1) * syrisc_ruling_spreading(plan->gratings, i, axis);
    return syrisc_wavelength(plan->terms.mean_energy) * sum / plan->pixel[axis];
}

/* In pixels: where the light that is thrown further no longer shows, if it is so many times too weak. */
static double far_light(const struct syrisc_plan *plan, int axis, double weakness)
{
    double brightness = fmin(fmax(plan->gratings->darkest, FAR_DARKEST) * weakness, 1);
    return thrown_by(plan, axis, NULL) * FAR_LIGHT / (plan->tolerance * brightness);
}

static long reach_with(const struct syrisc_plan *plan, int axis, double samples, double far)
{
    const struct syrisc_gratings *gratings = plan->gratings;
    const struct syrisc_source *source = &plan->experiment->source;
    const struct syrisc_sensitivity *cell = &gratings->cells[axis];
    double pixel = plan->pixel[axis];
    if (gratings->resolution[axis] == 0 &&
        (!plan->beamline.has_profile[axis] ||
         plan->entrance.widths[axis] > WIDE_BEAM * pixel * plan->refinement.resolution[axis]))
        return 0;
    double own = source->size[axis] / SYRISC_FWHM_PER_SIGMA * gratings->path / source->distance / pixel;
    double blur = SIGMAS * fmax(hypot(cell->sigma, own), plan->grid.sensitivities[axis].sigma) +
                  2 * own * gratings->splits_source;
    far = fmax(fmin(far, FARTHEST_PIXELS), gratings->halo.reach / pixel);
    double interpolation = INTERPOLATION * hypot(1 / samples, cell->smooths);
    double reach = (cell->box / 2 + hypot(hypot(blur, far), interpolation)) * samples;
    /* Lengths with large prime factors take several times as long to transform. */
    double step = exp2(fmax(floor(log2(reach)) - 3, 0));
    return (long)(ceil(reach / step) * step);
}

long syrisc_filter_reach(const struct syrisc_plan *plan, int axis, double samples)
{
    return reach_with(plan, axis, samples, far_light(plan, axis, 1));
}

long syrisc_harmonic_reach(const struct syrisc_plan *plan, const struct syrisc_harmonic *harmonic, int axis,
                           double samples)
{
    double weakness = harmonic->amplitude > 0 ? sqrt(fmax(WEAK / harmonic->amplitude, 1)) : 1;
    return reach_with(plan, axis, samples,
                      far_light(plan, axis, weakness) + 2 * thrown_by(plan, axis, harmonic->orders));
}

enum syrisc_summing syrisc_filter_summing(const struct syrisc_plan *plan, const struct syrisc_pass *pass)
{
    if (!syrisc_filter_reach(plan, plan->gratings->axis, 1))
        return SYRISC_HARMONICS_FIRST;
    return plan->gratings->is_linear && !pass->method->wraps ? SYRISC_ENERGIES_FIRST : SYRISC_BY_ENERGY;
}

long syrisc_filter_phases(const struct syrisc_filtering *self, int axis)
{
    long phases = 1;
    while (fmod((double)phases * self->pass->samples[axis], (double)self->plan->grid.samples[axis]) > 0)
        phases++;
    return syrisc_filter_reach(self->plan, axis, 1) ? phases : 1;
}

double syrisc_shade_at(const struct syrisc_gratings *gratings, double place)
{
    const double *shades = gratings->shades;
    size_t low = 0, high = gratings->shade_count - 1;
    if (!(place > shades[low] && place < shades[high]))
        return place > shades[low] ? (double)high : 0;
    while (high - low > 1)
        *(place < shades[(low + high) / 2] ? &high : &low) = (low + high) / 2;
    return (double)low + (place - shades[low]) / (shades[high] - shades[low]);
}

double syrisc_filter_shade(const struct syrisc_filtering *self, long cell)
{
    int axis = self->plan->gratings->axis;
    return syrisc_shade_at(self->plan->gratings,
                           syrisc_cell_centre(self->plan, axis, self->first[axis] + cell));
}

void syrisc_filter_shades(const struct syrisc_filtering *self, size_t shades[2])
{
    bool are_held = self->summing != SYRISC_ENERGIES_FIRST;
    shades[0] = are_held ? (size_t)syrisc_filter_shade(self, 0) : 0;
    shades[1] = are_held
                    ? (size_t)ceil(syrisc_filter_shade(self, self->count[self->plan->gratings->axis] - 1)) +
                          1 - shades[0]
                    : 1;
}

double syrisc_filter_centre(const struct syrisc_filtering *self, int axis, long cell)
{
    return ((double)cell + 0.5) * self->pass->samples[axis] / (double)self->plan->grid.samples[axis] -
           self->pass->phase[axis];
}

void syrisc_filter_cells(const struct syrisc_filtering *self, int axis, long origin,
                         struct syrisc_filtered_cell *cells)
{
    double samples = self->pass->samples[axis];
    long phases = syrisc_filter_phases(self, axis);
    long reach = syrisc_filter_reach(self->plan, axis, samples);
    size_t shades[2];
    syrisc_filter_shades(self, shades);
    for (long i = 0; i < self->count[axis]; i++) {
        long cell = self->first[axis] + i, phase = (cell % phases + phases) % phases;
        long first =
            reach ? (long)floor(syrisc_filter_centre(self, axis, phase)) - reach + 1 +
                        lround((double)(cell - phase) * samples / (double)self->plan->grid.samples[axis])
                  : (long)floor(syrisc_filter_centre(self, axis, cell) + 0.5);
        double shade = axis != self->plan->gratings->axis || self->summing == SYRISC_ENERGIES_FIRST ? 0
                       : self->summing == SYRISC_HARMONICS_FIRST
                           ? (double)i
                           : syrisc_filter_shade(self, i) - (double)shades[0];
        cells[i] = (struct syrisc_filtered_cell){(int32_t)(first - origin), (int32_t)phase, (float)shade};
    }
}
