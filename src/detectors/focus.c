#include "detectors/focus.h"

#include "detectors/type.h"

enum { DEPTHS = 512 };
/* The FWHM of an Airy pattern, in wavelengths over the numerical aperture. */
static const double AIRY_WIDTH = 0.514;

bool syrisc_focus_load(struct syrisc_focus *self, const struct syrisc_sensor *sensor,
                       const struct syrisc_light *light, const struct syrisc_section *section,
                       struct syrisc_error *err)
{
    if (!syrisc_section_find(section, "focus"))
        return true;
    double aperture = syrisc_light_aperture(light);
    if (isnan(aperture))
        return syrisc_section_refuse(section, "focus", err,
                                     "this needs a lens; give aperture or f_number in place of collection");
    if (isnan(light->emission))
        return syrisc_section_refuse(
            section, "focus", err,
            "the colour of the light is not known; add one, such as emission = 535 nm");
    if (self->depth > sensor->thickness * 1000)
        return syrisc_section_refuse(section, "focus", err,
                                     "it is a depth in the scintillator, and lies far behind that");
    self->sensor = sensor;
    self->diffraction = AIRY_WIDTH * light->emission / aperture;
    /* The cone of light meets the focal plane in a disk, whose standard deviation is half its radius. */
    self->slope = tan(asin(aperture / light->refractive_index)) / 2;
    return true;
}

/* The slices crowd towards the entrance, where a soft beam is stopped. */
static double depth_at(const struct syrisc_focus *self, double slice)
{
    return self->sensor->thickness * pow(slice / DEPTHS, 2);
}

static bool add_light(const struct syrisc_detector *detector, double energy, double photons, double *light,
                      struct syrisc_error *err)
{
    const struct syrisc_focus *self = &detector->details->focus;
    struct syrisc_response response;
    double stopping;
    if (!syrisc_detector_respond(detector, energy, 1, &response, err) ||
        !syrisc_sensor_stopping(self->sensor, energy, &stopping, err))
        return false;
    double thickness = self->sensor->thickness,
           signal = photons * response.moments[0] / (thickness * syrisc_mean_decay(stopping * thickness));
    for (int i = 0; i < DEPTHS; i++) {
        double near = depth_at(self, i), slice = depth_at(self, i + 1) - near;
        light[i] += signal * exp(-stopping * near) * slice * syrisc_mean_decay(stopping * slice);
    }
    return true;
}

/* The median depth of the light, from which its mean distance is least. */
static double best_depth(const struct syrisc_focus *self, const double *light, double total)
{
    int slice = 0;
    double left = total / 2;
    while (slice + 1 < DEPTHS && left > light[slice])
        left -= light[slice++];
    return depth_at(self, slice + left / light[slice]);
}

bool syrisc_focus_layers(const struct syrisc_detector *detector, const struct syrisc_quanta *quanta,
                         struct syrisc_mixture *layers, struct syrisc_error *err)
{
    const struct syrisc_focus *self = &detector->details->focus;
    double light[DEPTHS] = {0}, variances[DEPTHS], total = 0;
    *layers = (struct syrisc_mixture){0};
    for (size_t i = 0; self->sensor && i < quanta->count; i++)
        if (!add_light(detector, quanta->energies[i], syrisc_quanta_at(quanta, i), light, err))
            return false;
    for (int i = 0; i < DEPTHS; i++)
        total += light[i];
    if (!(total > 0))
        return true;
    double focus = isnan(self->depth) ? best_depth(self, light, total) : self->depth;
    for (int i = 0; i < DEPTHS; i++)
        variances[i] = pow(self->slope * (depth_at(self, i + 0.5) - focus), 2);
    if (!syrisc_mixture_add(layers, (struct syrisc_continuum){DEPTHS, variances, light}, 1,
                            detector->details->blur.fwhm, detector->pitch, err))
        return false;
    double reach =
        SYRISC_BLUR_SIGMAS * sqrt(fmax(syrisc_mixture_widest(layers, 0), syrisc_mixture_widest(layers, 1)));
    return reach <= SYRISC_MAX_BLUR_PIXELS ||
           syrisc_section_refuse(detector->section, "focus", err,
                                 "the light out of focus reaches over %.0f pixels, and the limit is %d",
                                 reach, SYRISC_MAX_BLUR_PIXELS);
}
