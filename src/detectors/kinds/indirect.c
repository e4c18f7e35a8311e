#include "base/memory.h"
#include "detectors/light.h"
#include "detectors/measurement.h"
#include "detectors/sensor.h"
#include "detectors/type.h"

#include <strings.h>

struct indirect {
    struct syrisc_sensor sensor;
    double yield, swank, focus;
    char *yield_table;
    struct syrisc_light light;
    int camera;
    double gain, dark, read_noise, full_well, offset;
    long bits;

    struct syrisc_measurement yields;
    double efficiency; /* photoelectrons for each photon of light */
};

/* Typical figures; crystals differ by a factor of two in yield. */
static const struct scintillator {
    const char *name;
    double yield, refractive_index, emission;
} scintillators[] = {
    {"luag", 14, 1.84, 535e-9}, {"lso", 36, 1.82, 420e-9},  {"yag", 30, 1.82, 550e-9},
    {"csi", 54, 1.79, 550e-9},  {"gadox", 60, 2.2, 545e-9},
};

/* Nominal figures, with the quantum efficiency for green light. */
static const char *const camera_names[] = {"generic", "pco.dimax", "pco.edge", "orca-flash4", NULL};
static const struct camera {
    long pixels[2];
    double pixel_size, quantum_efficiency, gain, dark, read_noise, full_well, offset;
    long bits;
} cameras[] = {
    {{-1, -1}, NAN, 1, 1, 0, 0, INFINITY, 0, 16},
    {{2048, 2048}, 11e-6, 0.48, 0.1, 530, 23, INFINITY, 0, 12},
    {{2560, 2160}, 6.5e-6, 0.6, 2.17, 0, 1.5, 30000, 100, 16},
    {{2048, 2048}, 6.5e-6, 0.8, 2.17, 0, 1.6, 30000, 100, 16},
};
_Static_assert(SYRISC_COUNT_OF(camera_names) == SYRISC_COUNT_OF(cameras) + 1, "each camera needs a name");

#define KEY(member, form) SYRISC_KEY(struct indirect, member, form)
#define LIGHT_KEY(member, key_form)                                                                          \
    .name = #member, .form = (key_form), .offset = offsetof(struct indirect, light.member)
#define TYPICAL "typical of luag, lso, yag, csi or gadox"
static const struct syrisc_key keys[] = {
    SYRISC_SENSOR_KEYS(struct indirect, "scintillator", NULL),
    {KEY(yield, SYRISC_SCALAR), .dimension = SYRISC_PER_ENERGY, .sign = SYRISC_POSITIVE, .most = 1000,
     .absent = TYPICAL, .help = "Photons of light for each keV deposited."},
    {KEY(yield_table, SYRISC_INPUT_PATH), .absent = "one yield",
     .help = "Text file of energy and photons per keV, in place of yield."},
    {KEY(swank, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .least = 0.01, .most = 1, .fallback = "1",
     .help = "Swank factor; below 1, X-rays of one energy give unequal flashes and more noise."},
    {LIGHT_KEY(emission, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .absent = TYPICAL, .help = "Wavelength at the centre of the light's spectrum."},
    {LIGHT_KEY(emission_width, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_NOT_NEGATIVE,
     .fallback = "0 nm", .help = "FWHM of the light's Gaussian spectrum."},
    {LIGHT_KEY(emission_table, SYRISC_INPUT_PATH), .absent = "a Gaussian spectrum",
     .help = "Text file of wavelength and relative photons per wavelength, in place of emission."},
    {LIGHT_KEY(refractive_index, SYRISC_SCALAR), .least = 1, .most = 10, .absent = TYPICAL,
     .help = "Optical index of the scintillator."},
    {LIGHT_KEY(magnification, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .least = 1e-3, .most = 1e4,
     .fallback = "1",
     .help = "The lens's magnification. On the scintillator, a pixel measures pixel_size divided by it."},
    {LIGHT_KEY(aperture, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .absent = "give f_number or collection",
     .help = "Numerical aperture of the lens, on the scintillator's side."},
    {LIGHT_KEY(f_number, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .absent = "give aperture or collection",
     .help = "Focal length of the lens over its diameter."},
    {LIGHT_KEY(collection, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .most = 1,
     .absent = "give aperture or f_number",
     .help = "Share of the light that is collected, for a flat panel or a fibre taper."},
    {LIGHT_KEY(transmission, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .most = 1, .fallback = "1",
     .help = "Share of the collected light that the optics pass."},
    {KEY(focus, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_NOT_NEGATIVE, .keyword = "auto",
     .absent = "the lens adds no blur",
     .help = "Depth in the scintillator on which the lens is focused; it then blurs by diffraction and "
             "defocus."},
    {KEY(camera, SYRISC_CHOICE), .choices = camera_names, .fallback = "generic",
     .help = "A preset for pixels, pixel_size and the keys that follow; any of them overrides it."},
    {LIGHT_KEY(quantum_efficiency, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .most = 1,
     .absent = "the camera's; generic: 1", .help = "Photoelectrons for each photon of light."},
    {LIGHT_KEY(quantum_efficiency_table, SYRISC_INPUT_PATH), .absent = "one efficiency",
     .help = "Text file of wavelength and efficiency, as a share or in per cent."},
    {KEY(gain, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .most = 1e9, .absent = "the camera's; generic: 1",
     .help = "Counts for each electron."},
    {KEY(dark, SYRISC_SCALAR), .sign = SYRISC_NOT_NEGATIVE, .most = 1e12,
     .absent = "the camera's; generic: 0",
     .help = "Dark electrons in each pixel and frame, which have shot noise."},
    {KEY(read_noise, SYRISC_SCALAR), .sign = SYRISC_NOT_NEGATIVE, .most = 1e12,
     .absent = "the camera's; generic: 0", .help = "RMS noise of the readout, in electrons."},
    {KEY(full_well, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .absent = "the camera's; generic: no limit",
     .help = "Electrons at which a pixel saturates."},
    {KEY(offset, SYRISC_SCALAR), .sign = SYRISC_NOT_NEGATIVE, .absent = "the camera's; generic: 0",
     .help = "Counts added to every pixel."},
    {KEY(bits, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .most = 32, .absent = "the camera's; generic: 16",
     .help = "The number of bits in a digitised pixel."},
    {0}};

static double given_or(double value, double preset)
{
    return isnan(value) ? preset : value;
}

static void apply_scintillator(struct indirect *self)
{
    for (size_t i = 0; i < SYRISC_COUNT_OF(scintillators); i++) {
        const struct scintillator *preset = &scintillators[i];
        if (strcasecmp(self->sensor.name, preset->name) != 0)
            continue;
        self->yield = given_or(self->yield, preset->yield);
        self->light.refractive_index = given_or(self->light.refractive_index, preset->refractive_index);
        self->light.emission = given_or(self->light.emission, preset->emission);
    }
}

static void apply_camera(struct indirect *self, struct syrisc_detector *detector)
{
    const struct camera *preset = &cameras[self->camera];
    for (int axis = 0; axis < 2; axis++) {
        if (detector->pixels[axis] < 0)
            detector->pixels[axis] = preset->pixels[axis];
        detector->pixel_size[axis] = given_or(detector->pixel_size[axis], preset->pixel_size);
        detector->pitch[axis] = detector->pixel_size[axis] / self->light.magnification;
    }
    self->light.quantum_efficiency = given_or(self->light.quantum_efficiency, preset->quantum_efficiency);
    detector->details->electronics = (struct syrisc_electronics){
        .dark = given_or(self->dark, preset->dark),
        .well = given_or(self->full_well, preset->full_well),
        .read_noise = given_or(self->read_noise, preset->read_noise),
        .gain = given_or(self->gain, preset->gain),
        .offset = given_or(self->offset, preset->offset),
        .bits = self->bits < 0 ? preset->bits : self->bits,
        .is_counted = true,
        .unit = "counts",
    };
}

static bool check_alternatives(const struct syrisc_section *section, struct syrisc_error *err)
{
    static const char *const pairs[][2] = {{"yield", "yield_table"},
                                           {"emission", "emission_table"},
                                           {"emission_width", "emission_table"},
                                           {"quantum_efficiency", "quantum_efficiency_table"}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(pairs); i++)
        if (syrisc_section_find(section, pairs[i][0]) && syrisc_section_find(section, pairs[i][1]))
            return syrisc_section_refuse(section, pairs[i][1], err, "give either %s or %s, not both",
                                         pairs[i][0], pairs[i][1]);
    return true;
}

static bool load(void *state, struct syrisc_detector *detector, const struct syrisc_loader *loader,
                 struct syrisc_error *err)
{
    struct indirect *self = state;
    const struct syrisc_section *section = detector->section;
    if (!check_alternatives(section, err) ||
        !syrisc_sensor_load(&self->sensor, section, "scintillator", loader, err))
        return false;
    apply_scintillator(self);
    apply_camera(self, detector);
    if (!self->yield_table && isnan(self->yield))
        return syrisc_section_refuse(section, "scintillator", err,
                                     "its yield is not known; add one, such as yield = 20 /keV");
    if (self->yield_table &&
        !syrisc_measurement_read(&self->yields, self->yield_table, SYRISC_BY_ENERGY, loader->inputs, err))
        return syrisc_section_locate(section, "yield_table", err);
    detector->details->focus.depth = self->focus;
    return syrisc_light_efficiency(&self->light, section, loader, &self->efficiency, err) &&
           syrisc_focus_load(&detector->details->focus, &self->sensor, &self->light, section, err);
}

static bool respond(const void *state, double energy, double obliquity, struct syrisc_response *response,
                    struct syrisc_error *err)
{
    const struct indirect *self = state;
    double yield = self->yields.count ? syrisc_measurement_at(&self->yields, energy) : self->yield;
    if (isnan(yield))
        return syrisc_refuse(err, "yield_table %s covers %g to %g keV, not %g keV", self->yield_table,
                             self->yields.x[0], self->yields.x[self->yields.count - 1], energy);
    if (!syrisc_sensor_integrate(&self->sensor, energy, obliquity, response, err))
        return false;
    double electrons = yield * self->efficiency; /* for each keV */
    response->moments[0] *= electrons;
    response->moments[1] *= electrons * electrons / self->swank;
    return true;
}

static void release(void *state)
{
    syrisc_measurement_clear(&((struct indirect *)state)->yields);
}

const struct syrisc_detector_type syrisc_indirect_detector = {
    .name = "indirect",
    .help = "A scintillator, seen through a lens by a camera.",
    .keys = keys,
    .size = sizeof(struct indirect),
    .integrates = true,
    .load = load,
    .respond = respond,
    .release = release,
};
