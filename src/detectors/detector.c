#include "base/memory.h"
#include "detectors/panel.h"
#include "detectors/type.h"

static const struct syrisc_detector_type *const types[] = {&syrisc_ideal_detector, &syrisc_counting_detector,
                                                           &syrisc_integrating_detector,
                                                           &syrisc_indirect_detector};
static const char *const type_names[] = {"ideal", "counting", "integrating", "indirect", NULL};
_Static_assert(SYRISC_COUNT_OF(type_names) == SYRISC_COUNT_OF(types) + 1, "each type needs a name");

static const double STEEPEST_TILT = 80 * M_PI / 180;

#define KEY(member, form) SYRISC_KEY(struct syrisc_detector, member, form)
static const struct syrisc_key geometry_keys[] = {
    {KEY(pixels, SYRISC_WHOLE_PAIR), .sign = SYRISC_POSITIVE, .most = SYRISC_MAX_PIXELS_PER_AXIS,
     .absent = "needed without a camera preset", .help = "Width and height of the image."},
    {KEY(pixel_size, SYRISC_PAIR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .absent = "needed without a camera preset",
     .help = "The physical size of a pixel, before any lens or cone magnifies."},
    {.name = "distance",
     .form = SYRISC_LIST,
     .offset = offsetof(struct syrisc_detector, distances),
     .dimension = SYRISC_LENGTH,
     .help = "The detector's z; a list gives an image at each."},
    {KEY(centre, SYRISC_PAIR), .dimension = SYRISC_LENGTH, .fallback = "0 m",
     .help = "Where the centre of the image lies, from the optical axis."},
    {KEY(rotation, SYRISC_TRIPLE), .dimension = SYRISC_ANGLE, .fallback = "0, 0, 0",
     .help = "Tilts the panel about x and y, and then rolls it about z, through its centre."},
    {KEY(exposure, SYRISC_SCALAR), .dimension = SYRISC_TIME, .sign = SYRISC_POSITIVE,
     .absent = "an instant; needed to count photons", .help = "How long each frame is exposed."},
    {0}};

static const struct syrisc_key mode_keys[] = {
    {SYRISC_KEY(struct syrisc_detector_details, type, SYRISC_CHOICE), .choices = type_names,
     .fallback = "ideal", .help = "The kind of detector."},
    {SYRISC_KEY(struct syrisc_detector_details, noise, SYRISC_SWITCH), .absent = "on, except for ideal",
     .help = "Whether frames are noisy, or hold the expected value."},
    {0}};

static bool read_keys(struct syrisc_detector *self, struct syrisc_error *err)
{
    struct syrisc_detector_details *details = self->details;
    const struct syrisc_entry *type = syrisc_section_find(self->section, "type");
    if (type && !syrisc_key_parse(&mode_keys[0], type->value, self->section->folder, details, err))
        return syrisc_section_locate(self->section, "type", err);
    self->type = types[details->type];
    if (!(details->state = syrisc_calloc(1, self->type->size, err)))
        return false;
    const struct syrisc_binding bindings[] = {{geometry_keys, self},
                                              {mode_keys, details},
                                              {syrisc_blur_keys, &details->blur},
                                              {syrisc_flaw_keys, &details->flaws},
                                              {self->type->keys, details->state},
                                              {0}};
    return syrisc_keys_check_type(self->section, bindings, self->type->name, syrisc_detector_topic, err) &&
           syrisc_keys_read(self->section, bindings, err);
}

static bool check_geometry(const struct syrisc_detector *self, struct syrisc_error *err)
{
    if (self->pixels[0] < 0)
        return syrisc_section_refuse(self->section, NULL, err, "pixels is missing; add pixels = 1024, 1024");
    if (isnan(self->pixel_size[0]))
        return syrisc_section_refuse(self->section, NULL, err,
                                     "pixel_size is missing; add pixel_size = 1 um");
    if (syrisc_panel_cosine(self) < cos(STEEPEST_TILT))
        return syrisc_section_refuse(
            self->section, "rotation", err, "it tilts the panel by %.3g deg, and the limit is %.0f",
            acos(syrisc_panel_cosine(self)) * 180 / M_PI, STEEPEST_TILT * 180 / M_PI);
    if (self->distances.count > SYRISC_MAX_DISTANCES)
        return syrisc_section_refuse(self->section, "distance", err,
                                     "%zu distances are more than the limit of %d", self->distances.count,
                                     SYRISC_MAX_DISTANCES);
    return true;
}

static void choose_output(struct syrisc_detector *self)
{
    struct syrisc_detector_details *details = self->details;
    long bits = details->electronics.bits;
    self->is_relative = self->type->is_relative;
    if (details->noise < 0)
        details->noise = !self->is_relative;
    self->needs_flux = details->noise || !self->is_relative;
    self->channels = details->noise && self->type->integrates ? 2 : 1;
    self->is_random = details->noise || details->flaws.zingers > 0;
    self->is_digital = details->noise && bits;
    if (self->is_digital)
        self->sample = bits <= 8 ? SYRISC_UINT8 : bits <= 16 ? SYRISC_UINT16 : SYRISC_UINT32;
}

void syrisc_detector_quieten(const struct syrisc_detector *self, double empty, struct syrisc_detector *twin,
                             struct syrisc_detector_details *details)
{
    *twin = *self;
    *details = *self->details;
    twin->details = details;
    details->noise = false;
    details->flaws.zingers = 0;
    choose_output(twin);
    twin->needs_flux = self->needs_flux;
    if (self->is_relative && self->needs_flux)
        details->electronics.gain = 1 / empty;
}

bool syrisc_detector_read(struct syrisc_detector *self, const struct syrisc_section *section,
                          const struct syrisc_loader *loader, struct syrisc_error *err)
{
    *self = (struct syrisc_detector){.section = section, .bins = 1};
    if (!section)
        return syrisc_refuse(err, "the scene has no [detector] section; add one with pixels, pixel_size and "
                                  "distance");
    struct syrisc_detector_details *details = self->details = syrisc_calloc(1, sizeof *details, err);
    if (!details || !read_keys(self, err))
        return false;
    self->pitch[0] = self->pixel_size[0];
    self->pitch[1] = self->pixel_size[1];
    details->electronics =
        (struct syrisc_electronics){.well = INFINITY, .gain = 1, .is_counted = true, .unit = "counts"};
    if ((self->type->load && !self->type->load(details->state, self, loader, err)) ||
        !check_geometry(self, err))
        return false;
    choose_output(self);
    return syrisc_blur_load(&details->blur, details->focus.diffraction, self->pitch, section, loader->inputs,
                            err) &&
           syrisc_flaws_load(&details->flaws, self, loader->inputs, err);
}

void syrisc_detector_clear(struct syrisc_detector *self)
{
    struct syrisc_detector_details *details = self->details;
    if (details) {
        if (details->state && self->type->release)
            self->type->release(details->state);
        if (details->state)
            syrisc_keys_release(self->type->keys, details->state);
        syrisc_blur_clear(&details->blur);
        syrisc_sharing_clear(&details->sharing);
        syrisc_flaws_clear(&details->flaws);
        free(details->state);
        free(details);
    }
    syrisc_keys_release(geometry_keys, self);
    free(self->thresholds.values);
    *self = (struct syrisc_detector){0};
}

bool syrisc_detector_respond_by_bin(const struct syrisc_detector *self, double energy, double obliquity,
                                    struct syrisc_response *responses, struct syrisc_error *err)
{
    *responses = (struct syrisc_response){.detected = 1, .moments = {1, 1}};
    if (self->type->respond && !self->type->respond(self->details->state, energy,
                                                    obliquity / syrisc_panel_cosine(self), responses, err))
        return syrisc_section_locate(self->section, NULL, err);
    return true;
}

bool syrisc_detector_respond(const struct syrisc_detector *self, double energy, double obliquity,
                             struct syrisc_response *response, struct syrisc_error *err)
{
    struct syrisc_response responses[SYRISC_MAX_ENERGY_BINS];
    if (!syrisc_detector_respond_by_bin(self, energy, obliquity, responses, err))
        return false;
    *response = responses[0];
    for (size_t bin = 1; bin < self->bins; bin++)
        if (responses[bin].detected > response->detected)
            *response = responses[bin];
    if (!(response->detected > 0))
        response->bin = -1;
    return true;
}

struct syrisc_reading syrisc_detector_reading(const struct syrisc_detector *self, double signal)
{
    if (self->is_relative)
        return (struct syrisc_reading){self->needs_flux ? "photons" : "relative intensity", signal, NAN};
    const struct syrisc_electronics *electronics = &self->details->electronics;
    double value = (signal + electronics->dark) * electronics->gain + electronics->offset;
    double most = fmin(syrisc_electronics_top(electronics),
                       electronics->well * electronics->gain + electronics->offset);
    return (struct syrisc_reading){electronics->unit, fmin(value, most), isinf(most) ? NAN : value / most};
}

double syrisc_detector_live_share(const struct syrisc_detector *self, double signal)
{
    return syrisc_dead_time_at(&self->details->dead_time, signal).share;
}

void syrisc_detector_halo(const struct syrisc_detector *self, const double source_blur[2], long halo[2])
{
    for (int axis = 0; axis < 2; axis++) {
        double reach = SYRISC_BLUR_SIGMAS * syrisc_blur_sigma(source_blur[axis], self->pitch[axis]);
        halo[axis] = (long)ceil(fmin(reach, 1e9)) + self->details->blur.reach[axis];
    }
}

double syrisc_detector_blur(const struct syrisc_detector *self)
{
    return self->details->blur.fwhm;
}

bool syrisc_detector_topic(size_t index, struct syrisc_topic *topic)
{
    static const struct syrisc_topic common[] = {
        {"detector", NULL, "What records the image, and where it stands.", geometry_keys},
        {"detector", NULL, "These keys choose its kind and its noise.", mode_keys},
        {"detector", NULL, "These keys describe its blur.", syrisc_blur_keys},
        {"detector", NULL, "These keys add flaws, for testing the algorithms that correct them.",
         syrisc_flaw_keys}};
    if (index < SYRISC_COUNT_OF(common)) {
        *topic = common[index];
        return true;
    }
    index -= SYRISC_COUNT_OF(common);
    if (index >= SYRISC_COUNT_OF(types))
        return false;
    *topic = (struct syrisc_topic){"detector", types[index]->name, types[index]->help, types[index]->keys};
    return true;
}
