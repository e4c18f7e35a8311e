#include "detectors/cascade.h"

#include "base/memory.h"
#include "detectors/clusters.h"
#include "detectors/transfer.h"
#include "detectors/type.h"

#include <string.h>

/* To a pixel, for a counter's apertures. */
static const long SAMPLES[2] = {8, 8};

struct syrisc_cascade {
    const struct syrisc_detector *detector;
    struct syrisc_mixture layers;
    double moments[SYRISC_MAX_ENERGY_BINS][2];
    double pulses; /* the first moments of all bins */
    struct syrisc_liveness live;
    struct syrisc_clusters *clusters; /* NULL without shared charge */
};

struct syrisc_cascade *syrisc_cascade_create(const struct syrisc_detector *detector,
                                             const struct syrisc_quanta *quanta, struct syrisc_error *err)
{
    struct syrisc_cascade *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    self->detector = detector;
    for (size_t i = 0; i < quanta->count; i++) {
        struct syrisc_response responses[SYRISC_MAX_ENERGY_BINS];
        if (!syrisc_detector_respond_by_bin(detector, quanta->energies[i], 1, responses, err))
            goto fail;
        for (size_t bin = 0; bin < detector->bins; bin++)
            for (int k = 0; k < 2; k++)
                self->moments[bin][k] += syrisc_quanta_at(quanta, i) * responses[bin].moments[k];
    }
    for (size_t bin = 0; bin < detector->bins; bin++)
        self->pulses += self->moments[bin][0];
    self->live = syrisc_dead_time_at(&detector->details->dead_time, self->pulses);
    const struct syrisc_sharing *sharing = &detector->details->sharing;
    if (!syrisc_focus_layers(detector, quanta, &self->layers, err) ||
        (sharing->sensor && self->pulses > 0 &&
         !(self->clusters = syrisc_clusters_create(sharing, quanta, SAMPLES, err))))
        goto fail;
    return self;
fail:
    syrisc_cascade_destroy(self);
    return NULL;
}

void syrisc_cascade_destroy(struct syrisc_cascade *self)
{
    if (self)
        free(self->clusters);
    free(self);
}

double syrisc_cascade_signal(const struct syrisc_cascade *self, size_t bin)
{
    return self->moments[bin][0] * self->live.share * self->detector->details->electronics.gain;
}

double syrisc_cascade_slope(const struct syrisc_cascade *self, size_t bin)
{
    return self->moments[bin][0] * self->live.slope * self->detector->details->electronics.gain;
}

/* What one more pulse in bin `from` adds to the counts of bin `to`. Dead time takes from all bins alike. */
static double coupling(const struct syrisc_cascade *self, size_t to, size_t from)
{
    double share = self->pulses > 0 ? self->moments[to][0] / self->pulses : 0;
    return self->live.share * (to == from) + share * (self->live.slope - self->live.share);
}

static size_t area_of(struct syrisc_frequencies frequencies)
{
    return frequencies.count[0] * frequencies.count[1];
}

/* Multiplies by the transfer of the apertures that a bin's counts depend on. */
static bool apply_apertures(const struct syrisc_cascade *self, size_t bin,
                            struct syrisc_frequencies frequencies, double *mtf, struct syrisc_error *err)
{
    const struct syrisc_sharing *sharing = &self->detector->details->sharing;
    size_t size = syrisc_aperture_size(sharing, SAMPLES),
           rows = 2 * (size_t)syrisc_aperture_reach(sharing, SAMPLES, 1) + 1;
    float *values = syrisc_calloc(size, sizeof *values, err);
    double *transfer = values ? syrisc_calloc(area_of(frequencies), sizeof *transfer, err) : NULL;
    for (size_t from = 0; transfer && from < self->detector->bins; from++) {
        double weight = coupling(self, bin, from) * self->moments[from][0] / self->pulses;
        for (size_t i = 0; i < size; i++)
            values[i] +=
                (float)(copysign(1, self->live.slope) * weight * self->clusters->apertures[from * size + i]);
    }
    const struct syrisc_weights weights = {
        values, {size / rows, rows}, {1 / (double)SAMPLES[0], 1 / (double)SAMPLES[1]}};
    bool ok = transfer && syrisc_weights_mtf(&weights, frequencies, transfer, err);
    for (size_t i = 0; ok && i < area_of(frequencies); i++)
        mtf[i] *= transfer[i];
    free(values);
    free(transfer);
    return ok;
}

bool syrisc_cascade_mtf(const struct syrisc_cascade *self, size_t bin, struct syrisc_frequencies frequencies,
                        double *mtf, struct syrisc_error *err)
{
    memset(mtf, 0, area_of(frequencies) * sizeof *mtf);
    return syrisc_blur_add_mtf(&self->detector->details->blur, &self->layers,
                               self->clusters ? 1 / (double)SAMPLES[0] : 1, frequencies, mtf, err) &&
           (!self->clusters || apply_apertures(self, bin, frequencies, mtf, err));
}

/* Of two bins in one pixel, from counts that come one by one. */
static double covariance_of_counts(const struct syrisc_cascade *self, size_t bin, size_t other)
{
    if (!(self->pulses > 0))
        return 0;
    const struct syrisc_liveness *live = &self->live;
    double own = self->moments[bin][0] / self->pulses, both = own * self->moments[other][0] / self->pulses;
    return ((bin == other ? own : 0) - both) * self->pulses * live->share +
           both * (self->pulses * live->slope * live->slope + live->variance);
}

static bool add_clusters(const struct syrisc_cascade *self, size_t bin, size_t other,
                         struct syrisc_frequencies frequencies, double *nps, struct syrisc_error *err)
{
    const struct syrisc_sharing *sharing = &self->detector->details->sharing;
    const long span[2] = {syrisc_cluster_span(sharing, 0), syrisc_cluster_span(sharing, 1)},
               width = 2 * span[0] + 1, lags = width * (2 * span[1] + 1);
    double *covariances = syrisc_calloc(lags + frequencies.count[0], sizeof *covariances, err);
    if (!covariances)
        return false;
    for (size_t i = 0; i < self->clusters->count; i++) {
        const struct syrisc_member *members = self->clusters->items[i].members;
        double rate = INFINITY;
        int count = self->clusters->items[i].count;
        for (int k = 0; k < count; k++)
            rate = fmin(rate, members[k].share * self->moments[members[k].bin][0]);
        for (int k = 0; k < count * count; k++) {
            const struct syrisc_member *a = &members[k / count], *b = &members[k % count];
            covariances[(b->pixel[1] - a->pixel[1] + span[1]) * width + b->pixel[0] - a->pixel[0] +
                        span[0]] +=
                (a != b) * rate * coupling(self, bin, a->bin) * coupling(self, other, b->bin);
        }
    }
    /* The pixel is the same in a mirror, which leaves only cosines. */
    double *row = covariances + lags;
    for (long y = -span[1]; y <= span[1]; y++) {
        memset(row, 0, frequencies.count[0] * sizeof *row);
        for (long x = -span[0]; x <= span[0]; x++)
            for (size_t i = 0; i < frequencies.count[0]; i++)
                row[i] += covariances[(y + span[1]) * width + x + span[0]] *
                          cos(2 * M_PI * (double)x * frequencies.along[0][i]);
        for (size_t j = 0; j < frequencies.count[1]; j++) {
            double factor = cos(2 * M_PI * (double)y * frequencies.along[1][j]);
            for (size_t i = 0; i < frequencies.count[0]; i++)
                nps[j * frequencies.count[0] + i] += factor * row[i];
        }
    }
    free(covariances);
    return true;
}

bool syrisc_cascade_nps(const struct syrisc_cascade *self, size_t bin, size_t other,
                        struct syrisc_frequencies frequencies, double *nps, struct syrisc_error *err)
{
    const struct syrisc_detector_details *details = self->detector->details;
    const struct syrisc_electronics *electronics = &details->electronics;
    double squared = electronics->gain * electronics->gain;
    double white =
        squared *
        ((electronics->is_counted ? covariance_of_counts(self, bin, other) + electronics->dark : 0) +
         electronics->read_noise * electronics->read_noise);
    bool is_whole = electronics->is_counted && electronics->read_noise == 0 &&
                    electronics->gain == rint(electronics->gain);
    if (electronics->bits && !is_whole)
        white += 1.0 / 12;
    for (size_t i = 0; i < area_of(frequencies); i++)
        nps[i] = white;
    if (self->clusters)
        return add_clusters(self, bin, other, frequencies, nps, err);
    return !self->detector->type->integrates ||
           syrisc_blur_add_nps(&details->blur, &self->layers, squared * self->moments[bin][1], frequencies,
                               nps, err);
}
