#include "base/memory.h"
#include "detectors/sensor.h"
#include "detectors/type.h"

#define RESOLUTION_REACH 5.0 /* sigmas */

struct counting {
    struct syrisc_sensor sensor;
    struct syrisc_list thresholds;
    double upper_threshold, energy_resolution;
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
    {KEY(energy_resolution, SYRISC_SCALAR), .dimension = SYRISC_ENERGY, .sign = SYRISC_NOT_NEGATIVE,
     .fallback = "0 keV",
     .help = "FWHM of the Gaussian error in a photon's measured energy, which softens the thresholds."},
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
    if (self->energy_resolution > 0 && !count && isnan(self->upper_threshold))
        return syrisc_section_refuse(section, "energy_resolution", err, "this needs thresholds as well");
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

/* The integral of a normal distribution's cumulative function, up to x. */
static double soft_ramp(double x, double sigma)
{
    double scaled = x / (sigma * M_SQRT2);
    return sigma > 0 ? x * erfc(-scaled) / 2 + sigma * exp(-scaled * scaled) / sqrt(2 * M_PI) : fmax(x, 0);
}

/* The share of such deposits whose measured energy reaches the threshold. */
static double share_above(const struct syrisc_deposit *deposit, double threshold, double sigma)
{
    /* An energy meant to lie on a threshold may be rounded to just below it. */
    double excess = deposit->energy * (1 + 1e-12) - threshold, half = deposit->width / 2;
    if (fabs(excess) >= half + RESOLUTION_REACH * sigma)
        return excess >= 0;
    return half > 0 ? (soft_ramp(excess + half, sigma) - soft_ramp(excess - half, sigma)) / deposit->width
                    : erfc(-excess / (sigma * M_SQRT2)) / 2;
}

static bool respond(const void *state, double energy, double obliquity, struct syrisc_response *responses,
                    struct syrisc_error *err)
{
    const struct counting *self = state;
    struct syrisc_deposits deposits;
    if (!syrisc_sensor_deposits(&self->sensor, energy, obliquity, &deposits, err))
        return false;
    size_t count = self->thresholds.count, bins = SYRISC_MAX(count, 1);
    double sigma = self->energy_resolution / SYRISC_FWHM_PER_SIGMA,
           top = isnan(self->upper_threshold) ? INFINITY : self->upper_threshold;
    for (size_t bin = 0; bin < bins; bin++)
        responses[bin] = (struct syrisc_response){.bin = (long)bin};
    for (const struct syrisc_deposit *one = deposits.items; one < deposits.items + deposits.count; one++) {
        double above = count ? share_above(one, self->thresholds.values[0], sigma) : 1;
        for (size_t bin = 0; bin < bins && above > 0; bin++) {
            double beyond = share_above(one, bin + 1 < bins ? self->thresholds.values[bin + 1] : top, sigma);
            responses[bin].detected += one->chance * fmax(above - beyond, 0);
            responses[bin].moments[0] = responses[bin].moments[1] = responses[bin].detected;
            above = beyond;
        }
    }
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
