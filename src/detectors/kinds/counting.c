#include "base/memory.h"
#include "detectors/sensor.h"
#include "detectors/type.h"

struct counting {
    struct syrisc_sensor sensor;
    struct syrisc_list thresholds;
    double upper_threshold, energy_resolution, charge_cloud, dead_time;
    int paralysable;
    long bits;

    double edges[SYRISC_MAX_ENERGY_BINS + 1];
    const struct syrisc_sharing *sharing;
};

#define KEY(member, form) SYRISC_KEY(struct counting, member, form)
static const struct syrisc_key keys[] = {
    SYRISC_SENSOR_KEYS(struct counting, "sensor", "every photon is stopped"),
    {KEY(thresholds, SYRISC_LIST), .dimension = SYRISC_ENERGY, .sign = SYRISC_NOT_NEGATIVE,
     .absent = "all energies in one image",
     .help = "Ascending energies; each begins a bin that ends at the next, and gives a layer of the image."},
    {KEY(upper_threshold, SYRISC_SCALAR), .dimension = SYRISC_ENERGY, .sign = SYRISC_POSITIVE,
     .absent = "no end", .help = "The energy at which the last bin ends."},
    {KEY(energy_resolution, SYRISC_SCALAR), .dimension = SYRISC_ENERGY, .sign = SYRISC_NOT_NEGATIVE,
     .fallback = "0 keV",
     .help = "FWHM of the Gaussian error in a photon's measured energy, which softens the thresholds."},
    {KEY(charge_cloud, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_NOT_NEGATIVE,
     .absent = "a photon stays within its pixel",
     .help =
         "FWHM of a photon's charge, which pixels share; with escape, its fluorescence reaches them too."},
    {KEY(dead_time, SYRISC_SCALAR), .dimension = SYRISC_TIME, .sign = SYRISC_NOT_NEGATIVE, .fallback = "0 ns",
     .help = "How long a pixel is blind after a count."},
    {KEY(paralysable, SYRISC_SWITCH), .fallback = "on",
     .help = "Whether a photon that is missed begins the dead time anew."},
    {KEY(bits, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .most = 32, .fallback = "32",
     .help = "The number of bits in the counter, which stops when it is full."},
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

static bool load_sharing(struct counting *self, struct syrisc_detector *detector, struct syrisc_error *err)
{
    const struct syrisc_section *section = detector->section;
    if (!(self->edges[0] > 0))
        return syrisc_section_refuse(section, "charge_cloud", err,
                                     "shared charge needs a threshold above 0, such as thresholds = 6 keV");
    if (detector->bins > SYRISC_MOST_SHARING_BINS)
        return syrisc_section_refuse(section, "thresholds", err,
                                     "%zu bins are more than the limit of %d with a charge_cloud",
                                     detector->bins, SYRISC_MOST_SHARING_BINS);
    const struct syrisc_blur *blur = &detector->details->blur;
    if (blur->psf || blur->blur_map || blur->blur_shape)
        return syrisc_section_refuse(section, "charge_cloud", err,
                                     "it adds to a Gaussian blur, not to a psf, a disk or a blur_map");
    return isnan(detector->pitch[0]) ||
           syrisc_sharing_load(&detector->details->sharing, &self->sensor, self->charge_cloud, detector, err);
}

static bool load_dead_time(const struct counting *self, struct syrisc_detector *detector,
                           struct syrisc_error *err)
{
    if (self->dead_time >= detector->exposure)
        return syrisc_section_refuse(detector->section, "dead_time", err,
                                     "it must be shorter than the exposure; check its unit");
    detector->details->dead_time =
        (struct syrisc_dead_time){fmax(self->dead_time / detector->exposure, 0), self->paralysable};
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
    detector->bins = SYRISC_MAX(self->thresholds.count, 1);
    self->edges[0] = -INFINITY;
    self->edges[detector->bins] = INFINITY;
    for (size_t i = 0; i < self->thresholds.count; i++)
        self->edges[i] = jumps->values[jumps->count++] = self->thresholds.values[i];
    if (!isnan(self->upper_threshold))
        self->edges[detector->bins] = jumps->values[jumps->count++] = self->upper_threshold;
    detector->details->electronics.bits = self->bits;
    detector->details->sharing.comparators = (struct syrisc_comparators){
        detector->bins, self->edges, self->energy_resolution / SYRISC_FWHM_PER_SIGMA};
    self->sharing = &detector->details->sharing;
    return syrisc_sensor_load(&self->sensor, detector->section, "sensor", loader, err) &&
           (isnan(self->charge_cloud) || load_sharing(self, detector, err)) &&
           load_dead_time(self, detector, err);
}

/* A photon that is counted twice is still detected only once. */
static bool respond(const void *state, double energy, double obliquity, struct syrisc_response *responses,
                    struct syrisc_error *err)
{
    const struct counting *self = state;
    const struct syrisc_comparators *comparators = &self->sharing->comparators;
    struct syrisc_deposits deposits;
    if (!syrisc_sensor_deposits(&self->sensor, energy, obliquity, &deposits, err))
        return false;
    double counts[SYRISC_MAX_ENERGY_BINS] = {0}, stopped = 0, all = 0;
    for (const struct syrisc_deposit *one = deposits.items; one < deposits.items + deposits.count; one++) {
        stopped += one->chance;
        if (self->sharing->sensor)
            syrisc_sharing_count(self->sharing, one, counts);
        else
            syrisc_comparators_add(comparators, one->energy, one->width, one->chance, counts);
    }
    for (size_t bin = 0; bin < comparators->bins; bin++)
        all += counts[bin];
    double once = self->sharing->sensor && all > stopped ? stopped / all : 1;
    for (size_t bin = 0; bin < comparators->bins; bin++)
        responses[bin] = (struct syrisc_response){(long)bin, counts[bin] * once, {counts[bin], counts[bin]}};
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
