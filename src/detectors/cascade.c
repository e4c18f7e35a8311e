#include "detectors/cascade.h"

#include "base/memory.h"
#include "detectors/transfer.h"
#include "detectors/type.h"

#include <string.h>

struct syrisc_cascade {
    const struct syrisc_detector *detector;
    struct syrisc_mixture layers;
    double moments[SYRISC_MAX_ENERGY_BINS][2];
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
    if (!syrisc_focus_layers(detector, quanta, &self->layers, err))
        goto fail;
    return self;
fail:
    syrisc_cascade_destroy(self);
    return NULL;
}

void syrisc_cascade_destroy(struct syrisc_cascade *self)
{
    free(self);
}

double syrisc_cascade_signal(const struct syrisc_cascade *self, size_t bin)
{
    return self->moments[bin][0] * self->detector->details->electronics.gain;
}

double syrisc_cascade_slope(const struct syrisc_cascade *self, size_t bin)
{
    return syrisc_cascade_signal(self, bin);
}

bool syrisc_cascade_mtf(const struct syrisc_cascade *self, size_t bin, struct syrisc_frequencies frequencies,
                        double *mtf, struct syrisc_error *err)
{
    (void)bin;
    memset(mtf, 0, frequencies.count[0] * frequencies.count[1] * sizeof *mtf);
    return syrisc_blur_add_mtf(&self->detector->details->blur, &self->layers, frequencies, mtf, err);
}

bool syrisc_cascade_nps(const struct syrisc_cascade *self, size_t bin, size_t other,
                        struct syrisc_frequencies frequencies, double *nps, struct syrisc_error *err)
{
    const struct syrisc_detector_details *details = self->detector->details;
    const struct syrisc_electronics *electronics = &details->electronics;
    bool integrates = self->detector->type->integrates;
    double squared = electronics->gain * electronics->gain;
    double white = squared * ((electronics->is_counted ? self->moments[bin][0] + electronics->dark : 0) +
                              electronics->read_noise * electronics->read_noise);
    bool is_whole = electronics->is_counted && electronics->read_noise == 0 &&
                    electronics->gain == rint(electronics->gain);
    if (electronics->bits && !is_whole)
        white += 1.0 / 12;
    for (size_t i = 0; i < frequencies.count[0] * frequencies.count[1]; i++)
        nps[i] = bin == other ? white : 0;
    return !integrates || syrisc_blur_add_nps(&details->blur, &self->layers, squared * self->moments[bin][1],
                                              frequencies, nps, err);
}
