#include "detectors/sensor.h"
#include "detectors/type.h"

struct integrating {
    struct syrisc_sensor sensor;
    double read_noise, gain, offset;
    long bits;
};

#define KEY(member, form) SYRISC_KEY(struct integrating, member, form)
static const struct syrisc_key keys[] = {
    SYRISC_SENSOR_KEYS(struct integrating, "sensor", "every photon is stopped"),
    {KEY(read_noise, SYRISC_SCALAR), .dimension = SYRISC_ENERGY, .sign = SYRISC_NOT_NEGATIVE,
     .absent = "none", .help = "RMS noise of the readout, as deposited energy."},
    {KEY(gain, SYRISC_SCALAR), .dimension = SYRISC_PER_ENERGY, .sign = SYRISC_POSITIVE,
     .absent = "the image holds keV and is not digitised", .help = "Counts for each keV deposited."},
    {KEY(offset, SYRISC_SCALAR), .sign = SYRISC_NOT_NEGATIVE, .fallback = "0",
     .help = "What a pixel reads in the dark."},
    {KEY(bits, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .most = 32, .fallback = "16",
     .help = "The number of bits in a digitised pixel, where there is a gain."},
    {0}};

static bool load(void *state, struct syrisc_detector *detector, const struct syrisc_loader *loader,
                 struct syrisc_error *err)
{
    struct integrating *self = state;
    bool is_digitised = !isnan(self->gain);
    if (!is_digitised && syrisc_section_find(detector->section, "bits"))
        return syrisc_section_refuse(detector->section, "bits", err,
                                     "digitising needs a gain too, such as gain = 0.1 /keV");
    detector->details->electronics = (struct syrisc_electronics){
        .well = INFINITY,
        .read_noise = isnan(self->read_noise) ? 0 : self->read_noise,
        .gain = is_digitised ? self->gain : 1,
        .offset = self->offset,
        .bits = is_digitised ? self->bits : 0,
        .unit = is_digitised ? "counts" : "keV",
    };
    return syrisc_sensor_load(&self->sensor, detector->section, "sensor", loader, err);
}

static bool respond(const void *state, double energy, double obliquity, struct syrisc_response *response,
                    struct syrisc_error *err)
{
    const struct integrating *self = state;
    return syrisc_sensor_integrate(&self->sensor, energy, obliquity, response, err);
}

const struct syrisc_detector_type syrisc_integrating_detector = {
    .name = "integrating",
    .help = "Records the energy deposited in each pixel.",
    .keys = keys,
    .size = sizeof(struct integrating),
    .integrates = true,
    .load = load,
    .respond = respond,
};
