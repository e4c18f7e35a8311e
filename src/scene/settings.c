#include "scene/settings.h"
#include "propagation/beamline.h"

#include <math.h>
#include <string.h>

static const double USUAL_TOLERANCE = 1e-3;
static const double LEAST_SINGLE_TOLERANCE = 1e-5, LEAST_DOUBLE_TOLERANCE = 1e-7;

#define KEY(member, form) SYRISC_KEY(struct syrisc_simulation, member, form)
#define CHOICES(...)                                                                                         \
    .choices = (const char *const[])                                                                         \
    {                                                                                                        \
        __VA_ARGS__, NULL                                                                                    \
    }

const struct syrisc_key syrisc_simulation_keys[] = {
    {KEY(tolerance, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .absent = "0.1 %",
     .help = "How far the image may be from the converged one, as the RMS over any window of 128 x 128 "
             "pixels and as a share of that window's mean."},
    {KEY(oversample, SYRISC_WHOLE_PAIR), .sign = SYRISC_POSITIVE, .most = SYRISC_MAX_OVERSAMPLE,
     .fallback = "auto", .keyword = "auto",
     .help = "The number of samples across a pixel. Given without a tolerance, it turns all refinement off."},
    {KEY(boundary, SYRISC_CHOICE), CHOICES("open", "periodic"), .fallback = "open",
     .help = "Whether the scene goes on beyond the image, or the image repeats."},
    {KEY(propagator, SYRISC_CHOICE), CHOICES("fresnel", "angular_spectrum", "zoom", "none"),
     .fallback = "fresnel",
     .help = "The model of free space: fresnel is paraxial, angular_spectrum is exact, zoom suits a focus or "
             "the far field, and none gives plain attenuation."},
    {KEY(precision, SYRISC_CHOICE), CHOICES("single", "double"), .fallback = "single",
     .help = "The floating-point precision of the wave and the results."},
    {KEY(fft, SYRISC_CHOICE), CHOICES("auto", "fused", "clfft"), .fallback = "auto",
     .help = "Which Fourier transforms run. The fused kernels are the fastest, and clFFT runs every scene."},
    {KEY(tile, SYRISC_WHOLE_PAIR), .sign = SYRISC_POSITIVE, .most = SYRISC_MAX_PIXELS_PER_AXIS,
     .fallback = "auto", .keyword = "auto",
     .help = "The size in pixels of the tiles into which the image is cut."},
    {KEY(overlap, SYRISC_WHOLE_PAIR), .sign = SYRISC_NOT_NEGATIVE, .most = SYRISC_MAX_PIXELS_PER_AXIS,
     .fallback = "auto", .keyword = "auto",
     .help = "How many pixels are simulated beyond each side of a tile. Fewer than auto leave seams."},
    {KEY(slices, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .most = SYRISC_MAX_PLANES, .fallback = "auto",
     .keyword = "auto",
     .help = "The number of slabs into which the sample is cut along z, with propagation between them."},
    {KEY(seed, SYRISC_WHOLE), .sign = SYRISC_NOT_NEGATIVE,
     .absent = "noise follows from the scene's physics and input data, and flaws from the detector alone",
     .help = "Chooses the random noise and the detector's flaws, which the same seed repeats."},
    {KEY(mollifier, SYRISC_CHOICE), CHOICES("none", "gaussian", "butterworth"), .fallback = "none",
     .help = "A low-pass filter on the free-space factor. It also damps well-sampled fringes."},
    {KEY(coherence_region, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .absent = "the whole image",
     .help = "The width over which the wave interferes. It narrows the mollifier, or brings a Gaussian one."},
    {KEY(kernel, SYRISC_CHOICE), CHOICES("fourier", "real_space"), .fallback = "fourier",
     .help = "Whether the Fresnel propagator is sampled in frequency or in space."},
    {KEY(field_size, SYRISC_PAIR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .absent = "zoom needs it",
     .help = "The size of the window at z = 0 through which a zoom's wave passes."},
    {KEY(field_pixels, SYRISC_WHOLE_PAIR), .sign = SYRISC_POSITIVE, .most = SYRISC_MAX_PIXELS_PER_AXIS,
     .fallback = "auto", .keyword = "auto", .help = "The number of samples across a zoom's field_size."},
    {0},
};

#define FILES(key, quantity)                                                                                 \
    .name = (key), .form = SYRISC_WORDS_LIST, .offset = offsetof(struct syrisc_outputs, files[quantity]),    \
    .absent = "not written"

const struct syrisc_key syrisc_output_keys[] = {
    {FILES("file", SYRISC_INTENSITY),
     .help =
         "Files for what the detector records. The extension picks the format: .tif, .png, .npy, .h5, .nx."},
    {FILES("mean", SYRISC_MEAN),
     .help = "Files for the detector's image without noise and zingers, in floating point."},
    {FILES("field", SYRISC_FIELD),
     .help = "Files for the complex wave at each pixel's centre, a layer per energy."},
    {FILES("phase", SYRISC_PHASE),
     .help = "Files for the wave's phase at each pixel's centre, from -pi to pi."},
    {FILES("exit_wave", SYRISC_EXIT_WAVE), .help = "Files for the complex wave just behind the sample."},
    {FILES("thickness", SYRISC_THICKNESS),
     .help = "Files for the sample's thickness in metres along each pixel's rays, a layer per material."},
    {FILES("delta", SYRISC_DELTA),
     .help = "Files for the sample's delta at the mean energy, as a volume [y][z][x] on the scan's grid."},
    {FILES("beta", SYRISC_BETA), .help = "Files for the sample's beta at the mean energy, as a volume."},
    {FILES("unwrapped_phase", SYRISC_UNWRAPPED_PHASE),
     .help = "Files for the phase that the sample adds along each pixel's rays, at the mean energy."},
    {FILES("attenuation", SYRISC_ATTENUATION), .help = "Files for the sample's attenuation, the integral of "
                                                       "mu along each pixel's rays, at the mean energy."},
    {FILES("mu", SYRISC_MU),
     .help = "Files for the sample's attenuation coefficient per metre at the mean energy, as a volume."},
    {FILES("labels", SYRISC_LABELS),
     .help =
         "Files for a volume of each voxel's main material: 0 for none, then as the layers of thickness."},
    {FILES("dose", SYRISC_DOSE),
     .help = "Files for the mean dose in gray that each frame gives the sample along each pixel's ray."},
    {FILES("dose_volume", SYRISC_DOSE_VOLUME),
     .help = "Files for the dose in gray that the whole scan gives each voxel of the sample."},
    {SYRISC_KEY(struct syrisc_outputs, overview, SYRISC_WORDS), .absent = "not written",
     .help = "A small PNG of what the detector records, for images too large to open."},
    {SYRISC_KEY(struct syrisc_outputs, scale_bar, SYRISC_SWITCH), .fallback = "off",
     .help = "Adds a strip with a scale bar and a grey scale below each PNG."},
    {SYRISC_KEY(struct syrisc_outputs, grid, SYRISC_CHOICE),
     .choices = (const char *const[]){"detector", "field", NULL}, .fallback = "detector",
     .help = "Where exit_wave and thickness are sampled: under the detector's pixels, or on the field of a "
             "zoom."},
    {0},
};

bool syrisc_simulation_read(struct syrisc_simulation *self, const struct syrisc_section *section,
                            struct syrisc_error *err)
{
    self->section = section;
    if (!syrisc_keys_read(section, (struct syrisc_binding[]){{syrisc_simulation_keys, self}, {0}}, err))
        return false;
    double least = self->precision == SYRISC_DOUBLE ? LEAST_DOUBLE_TOLERANCE : LEAST_SINGLE_TOLERANCE;
    if (self->tolerance < least * (1 - 1e-9))
        return syrisc_section_refuse(
            section, "tolerance", err, "rounding in %s precision allows no less than %g %%%s",
            self->precision == SYRISC_DOUBLE ? "double" : "single", 100 * least,
            self->precision == SYRISC_DOUBLE ? "" : "; raise it, or set precision = double");
    if (self->tolerance > SYRISC_MOST_TOLERANCE)
        return syrisc_section_refuse(section, "tolerance", err,
                                     "it is a share of at most %g %%, such as 0.1 %% or 0.001",
                                     100 * SYRISC_MOST_TOLERANCE);
    if (isnan(self->tolerance))
        self->tolerance = self->oversample[0] > 0 ? 0 : USUAL_TOLERANCE;
    bool zoom = self->propagator == SYRISC_ZOOM;
    if (zoom && isnan(self->field_size[0]))
        return syrisc_section_refuse(
            section, "propagator", err,
            "zoom needs the size of the wave that it starts from, as in field_size = 100 um");
    if (zoom && self->boundary)
        return syrisc_section_refuse(section, "boundary", err,
                                     "zoom has no periodic boundary; leave this key out");
    if (!zoom && (!isnan(self->field_size[0]) || self->field_pixels[0] > 0))
        return syrisc_section_refuse(section, self->field_pixels[0] > 0 ? "field_pixels" : "field_size", err,
                                     "this key needs propagator = zoom");
    if (self->kernel && self->propagator != SYRISC_FRESNEL)
        return syrisc_section_refuse(section, "kernel", err, "real_space needs propagator = fresnel");
    return true;
}

bool syrisc_outputs_replace(struct syrisc_outputs *self, const struct syrisc_texts *files,
                            struct syrisc_error *err)
{
    if (!files->count)
        return true;
    for (const struct syrisc_key *key = syrisc_output_keys; key->name; key++) {
        const struct syrisc_entry *entry = syrisc_section_find(self->section, key->name);
        if (entry && entry->line && (key->form == SYRISC_WORDS || key->form == SYRISC_WORDS_LIST))
            syrisc_keys_release((const struct syrisc_key[]){*key, {0}}, self);
    }
    self->section = NULL;
    struct syrisc_texts *own = &self->files[SYRISC_INTENSITY];
    size_t kept = own->count;
    for (size_t i = 0; i < files->count; i++) {
        size_t known = 0;
        while (known < kept && strcmp(own->items[known], files->items[i]) != 0)
            known++;
        if (known == kept && !syrisc_texts_add(own, err, "%s", files->items[i]))
            return false;
    }
    return true;
}
