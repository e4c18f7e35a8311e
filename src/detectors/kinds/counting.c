#include "base/memory.h"
#include "detectors/sensor.h"
#include "detectors/type.h"

struct counting {
    struct syrisc_sensor sensor;
    struct syrisc_list thresholds;
    double upper_threshold;
    long bits;
};

#define KEY(member, form) SYRISC_KEY(struct counting, member, form)
static const struct syrisc_key keys[] = {
    SYRISC_SENSOR_KEYS(struct counting, "sensor", "every photon is stopped"),
    {KEY(thresholds, SYRISC_LIST), .dimension = SYRISC_ENERGY, .sign = SYRISC_NOT_NEGATIVE,
     .absent = "all energies in one image",
     .help = "Ascending energies; each begins a bin that ends at the next, and gives a layer of the image."},
    {KEY(upper_threshold, SYRISC_SCALAR), .dimension = SYRISC_ENERGY, .sign = SYRISC_POSITIVE,
     .absent = "no end", .help = "Where the last bin ends."},
    {KEY(bits, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .most = 32, .fallback = "32",
     .help = "Depth of the counter, which stops when it is full."},
    {0}};

static bool check_thresholds(const struct counting *self, const struct syrisc_section *section,
                             struct syrisc_error *err)
{
    const double *values = self->thresholds.values;
    size_t count = self->thresholds.count;
    if (count > SYRISC_MAX_ENERGY_BINS)
        return syrisc_section_refuse(section, "thresholds", err, "%zu bins are more than the limit of %d",
                                     count, SYRISC_MAX_ENERGY_BINS);
    for (size_t i = 1; i < count; i++)
        if (values[i] <= values[i - 1])
            return syrisc_section_refuse(section, "thresholds", err,
                                         "they must ascend, but %g keV follows %g keV", values[i],
                                         values[i - 1]);
    if (count && self->upper_threshold <= values[count - 1])
        return syrisc_section_refuse(section, "upper_threshold", err,
                                     "it must lie above the last of the thresholds, %g keV",
                                     values[count - 1]);
    return true;
}

static bool load(void *state, struct syrisc_detector *detector, const struct syrisc_loader *loader,
                 struct syrisc_error *err)
{
    struct counting *self = state;
    struct syrisc_list *jumps = &detector->thresholds;
    if (!check_thresholds(self, detector->section, err) ||
        !(jumps->values = syrisc_calloc(self->thresholds.count + 1, sizeof(double), err)))
        return false;
    for (size_t i = 0; i < self->thresholds.count; i++)
        jumps->values[jumps->count++] = self->thresholds.values[i];
    if (!isnan(self->upper_threshold))
        jumps->values[jumps->count++] = self->upper_threshold;
    detector->bins = SYRISC_MAX(self->thresholds.count, 1);
    detector->details->electronics.bits = self->bits;
    return syrisc_sensor_load(&self->sensor, detector->section, "sensor", loader, err);
}

/* An energy meant to lie on a threshold may be rounded to just below it. */
static long bin_of(const struct counting *self, double energy)
{
    energy *= 1 + 1e-12;
    if (energy >= self->upper_threshold)
        return -1;
    size_t passed = 0;
    while (passed < self->thresholds.count && energy >= self->thresholds.values[passed])
        passed++;
    return self->thresholds.count ? (long)passed - 1 : 0;
}

static bool respond(const void *state, double energy, double obliquity, struct syrisc_response *response,
                    struct syrisc_error *err)
{
    const struct counting *self = state;
    *response = (struct syrisc_response){.bin = bin_of(self, energy)};
    if (response->bin >= 0 &&
        !syrisc_sensor_efficiency(&self->sensor, energy, obliquity, &response->detected, err))
        return false;
    response->moments[0] = response->moments[1] = response->detected;
    return true;
}

const struct syrisc_detector_type syrisc_counting_detector = {
    .name = "counting",
    .help = "Counts photons, in one energy bin or several.",
    .keys = keys,
    .size = sizeof(struct counting),
    .load = load,
    .respond = respond,
};
