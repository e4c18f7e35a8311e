#include "detectors/band.h"

#include "base/memory.h"
#include "detectors/blur.h"

/* At this many coarse samples to a standard deviation, aliasing stays below 1e-7. */
static const double coarse_samples_per_sigma = 1.85;
/* Each half reaches further than a direct Gaussian, so that the place of the coarse grid does not show. */
static const double half_sigmas = 5.2;
/* Beyond this many products for each input, two bands are cheaper than one. */
static const double most_direct_work = 48;

static long coarse_count(const struct syrisc_binning *binning)
{
    return (long)ceil((double)binning->inputs * coarse_samples_per_sigma / binning->sigma);
}

static long direct_reach(double sigma)
{
    return (long)ceil(SYRISC_BLUR_SIGMAS * sigma);
}

static struct syrisc_band half_band(const struct syrisc_binning *binning, enum syrisc_band_role role,
                                    long outputs, double span)
{
    long taps = (long)ceil(span) + 1;
    return (struct syrisc_band){*binning, role, outputs, taps, (long)syrisc_round_up(taps, 4)};
}

size_t syrisc_band_plan(const struct syrisc_binning *binning, struct syrisc_band bands[2])
{
    long taps = 2 * direct_reach(binning->sigma) + binning->box;
    if (taps == 1 && binning->inputs == binning->outputs)
        return 0;
    if (binning->sigma == 0 || (double)taps <= most_direct_work * (double)binning->stride) {
        bands[0] = (struct syrisc_band){*binning, SYRISC_BAND_DIRECT, binning->outputs, taps, 0};
        return 1;
    }
    long coarse = coarse_count(binning);
    double span = 2 * half_sigmas * binning->sigma * M_SQRT1_2;
    double spacing = (double)binning->inputs / (double)coarse;
    bands[0] = half_band(binning, SYRISC_BAND_COARSEN, coarse, span);
    bands[1] =
        half_band(binning, SYRISC_BAND_REFINE, binning->outputs, (span + (double)binning->box - 1) / spacing);
    return 2;
}

size_t syrisc_band_weight_count(const struct syrisc_band *self)
{
    return self->pitch ? (size_t)(self->pitch * self->outputs) : syrisc_round_up(self->taps, 4);
}

static double bell(double offset, double width)
{
    return exp(-0.5 * (offset / width) * (offset / width));
}

/* Sampling robs a narrow Gaussian of variance, so find the width whose samples have the right one. */
static double fitted_width(double sigma)
{
    double low = sigma, high = sigma + 1;
    for (int i = 0; i < 50; i++) {
        double width = (low + high) / 2, total = 0.5, moment = 0;
        for (long t = 1; t <= direct_reach(sigma); t++) {
            total += bell((double)t, width);
            moment += bell((double)t, width) * (double)(t * t);
        }
        *(moment / total < sigma * sigma ? &low : &high) = width;
    }
    return low;
}

static void normalise(double *weights, long count)
{
    double total = 0;
    for (long t = 0; t < count; t++)
        total += weights[t];
    for (long t = 0; t < count; t++)
        weights[t] /= total;
}

static void fill_direct(const struct syrisc_band *self, int32_t *starts, double *weights)
{
    const struct syrisc_binning *binning = &self->binning;
    long reach = direct_reach(binning->sigma);
    double width = reach ? fitted_width(binning->sigma) : 1;
    for (long t = -reach; t <= reach; t++) {
        double weight = bell((double)t, width);
        for (long j = 0; j < binning->box; j++)
            weights[reach + t + j] += weight;
    }
    normalise(weights, self->taps);
    for (long i = 0; i < self->outputs; i++)
        starts[i] = (int32_t)(binning->first + i * binning->stride - reach);
}

/* Coarse sample c lies at input (c + 1/2) spacing - 1/2, so that both grids have the same period. */
static void fill_half(const struct syrisc_band *self, long output, int32_t *start, double *weights)
{
    const struct syrisc_binning *binning = &self->binning;
    double spacing = (double)binning->inputs / (double)coarse_count(binning);
    double width = binning->sigma * M_SQRT1_2;
    if (self->role == SYRISC_BAND_COARSEN) {
        double centre = ((double)output + 0.5) * spacing - 0.5;
        *start = (int32_t)ceil(centre - half_sigmas * width);
        for (long t = 0; t < self->taps; t++)
            weights[t] = bell((double)(*start + t) - centre, width);
    } else {
        double first = (double)(binning->first + output * binning->stride) + 0.5;
        *start = (int32_t)lround((first - half_sigmas * width) / spacing - 0.5);
        for (long t = 0; t < self->taps; t++)
            for (long j = 0; j < binning->box; j++)
                weights[t] += bell(((double)(*start + t) + 0.5) * spacing - first - (double)j, width);
    }
    normalise(weights, self->taps);
}

void syrisc_band_fill(const struct syrisc_band *self, int32_t *starts, double *weights)
{
    if (self->role == SYRISC_BAND_DIRECT)
        fill_direct(self, starts, weights);
    else
        for (long i = 0; i < self->outputs; i++)
            fill_half(self, i, &starts[i], weights + i * self->pitch);
}
