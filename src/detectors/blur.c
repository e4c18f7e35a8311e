#include "detectors/blur.h"

#include "base/memory.h"
#include "detectors/tail.h"
#include "io/stack.h"

static const char *const shapes[] = {"gaussian", "disk", NULL};
static const char *const tail_shapes[] = {"gaussian", "exponential", "lorentzian", NULL};

#define KEY(member, form) SYRISC_KEY(struct syrisc_blur, member, form)
const struct syrisc_key syrisc_blur_keys[] = {
    {KEY(blur, SYRISC_PAIR), .dimension = SYRISC_LENGTH, .sign = SYRISC_NOT_NEGATIVE, .absent = "no blur",
     .help = "FWHM of the detector's own blur, or the diameter of a disk, where the X-rays land."},
    {KEY(blur_shape, SYRISC_CHOICE), .choices = shapes, .fallback = "gaussian", .help = "Shape of the blur."},
    {KEY(tail, SYRISC_LIST), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE, .absent = "no tail",
     .help = "FWHM of a wider blur that takes a share of the signal; a list gives up to four."},
    {KEY(tail_share, SYRISC_LIST), .sign = SYRISC_NOT_NEGATIVE, .most = 1, .absent = "needed with a tail",
     .help = "Share of the signal that each tail takes."},
    {KEY(tail_shape, SYRISC_CHOICE), .choices = tail_shapes, .fallback = "gaussian",
     .help = "Shape of the tail's line-spread function."},
    {KEY(blur_map, SYRISC_INPUT_PATH), .absent = "the same blur everywhere",
     .help = "Image of factors on the blur's width, stretched over the detector; two pages give x and y."},
    {KEY(psf, SYRISC_INPUT_PATH), .absent = "none",
     .help = "Image of a measured point-spread function, centred on its middle pixel, in place of blur."},
    {KEY(psf_pixel_size, SYRISC_PAIR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .absent = "one detector pixel", .help = "Size of a pixel of the PSF, where the X-rays land."},
    {0}};

static bool read_pages(struct syrisc_pattern *self, struct syrisc_stack *stack, size_t most_pages,
                       struct syrisc_error *err)
{
    const struct syrisc_stack_shape *shape = syrisc_stack_shape(stack);
    if (shape->pages > most_pages)
        return syrisc_refuse(err, "the file has %zu pages; it may have %zu at most", shape->pages,
                             most_pages);
    *self = (struct syrisc_pattern){.width = shape->width, .height = shape->height, .pages = shape->pages};
    size_t area = self->width * self->height;
    if (!(self->values = syrisc_calloc(area * self->pages, sizeof(float), err)))
        return false;
    for (size_t page = 0; page < self->pages; page++)
        if (!syrisc_stack_read(stack, page, self->values + page * area, err))
            return false;
    for (size_t i = 0; i < area * self->pages; i++) {
        if (!(self->values[i] >= 0 && isfinite(self->values[i])))
            return syrisc_refuse(err, "column %zu, row %zu holds %g; values must be finite and not negative",
                                 i % self->width, i % area / self->width, self->values[i]);
        self->greatest = fmax(self->greatest, self->values[i]);
    }
    return self->greatest > 0 || syrisc_refuse(err, "the image holds only zeros");
}

bool syrisc_pattern_read(struct syrisc_pattern *self, const char *path, size_t most_pages,
                         const struct syrisc_section *section, const char *key, struct syrisc_inputs *inputs,
                         struct syrisc_error *err)
{
    struct syrisc_stack *stack = syrisc_stack_open(path, inputs, err);
    bool ok = stack && read_pages(self, stack, most_pages, err);
    syrisc_stack_destroy(stack);
    return ok || syrisc_section_locate(section, key, err);
}

double syrisc_blur_sigma(double fwhm, double pitch)
{
    double sigma = fwhm / SYRISC_FWHM_PER_SIGMA / pitch;
    return sigma > 1e-5 ? sigma : 0;
}

static size_t pattern_length(const struct syrisc_pattern *pattern, int axis)
{
    return axis ? pattern->height : pattern->width;
}

/* How far the PSF's outermost edge lies from its centre, in pixels. */
static double psf_extent(const struct syrisc_blur *self, int axis)
{
    size_t middle = pattern_length(&self->pattern, axis) / 2;
    return ((double)middle + 0.5) * self->width[axis];
}

/* The side of the square that has the area of the PSF's part above half its peak. */
static double psf_fwhm(const struct syrisc_blur *self, const double pitch[2])
{
    size_t above = 0;
    for (size_t i = 0; i < self->pattern.width * self->pattern.height; i++)
        above += self->pattern.values[i] >= self->pattern.greatest / 2;
    return sqrt((double)above * self->width[0] * pitch[0] * self->width[1] * pitch[1]);
}

static void describe_psf(struct syrisc_blur *self, const double pitch[2], double extent[2])
{
    self->kind = SYRISC_MEASURED_BLUR;
    for (int axis = 0; axis < 2; axis++) {
        double ratio = self->psf_pixel_size[axis] / pitch[axis];
        self->width[axis] = fabs(ratio - 1) > 1e-6 ? ratio : 1;
    }
    self->after_binning = self->width[0] == 1 && self->width[1] == 1;
    for (int axis = 0; axis < 2; axis++)
        extent[axis] = psf_extent(self, axis) - (self->after_binning ? 0.5 : 0);
    self->fwhm = self->after_binning ? 0 : psf_fwhm(self, pitch);
}

static void describe_shape(struct syrisc_blur *self, const double pitch[2], double extent[2])
{
    const struct syrisc_pattern *map = &self->pattern;
    double greatest = map->values ? map->greatest : 1, least = greatest;
    for (size_t i = 0; map->values && i < map->width * map->height * map->pages; i++)
        least = fmin(least, map->values[i]);
    self->is_disk = self->blur_shape == 1;
    for (int axis = 0; axis < 2; axis++) {
        self->width[axis] = self->is_disk ? self->blur[axis] / pitch[axis] / 2
                                          : syrisc_blur_sigma(self->blur[axis], pitch[axis]);
        extent[axis] = self->width[axis] * greatest * (self->is_disk ? 1 : SYRISC_BLUR_SIGMAS);
    }
    if (self->width[0] > 0 || self->width[1] > 0 || self->tails.count)
        self->kind = self->is_disk || map->values ? SYRISC_VARYING_BLUR : SYRISC_GAUSSIAN_BLUR;
    self->fwhm = least * fmin(self->blur[0], self->blur[1]);
}

static bool check_keys(const struct syrisc_blur *self, const struct syrisc_section *section,
                       struct syrisc_error *err)
{
    bool has_width = !isnan(self->blur[0]);
    if (self->psf && has_width)
        return syrisc_section_refuse(section, "psf", err, "give either psf or blur, not both");
    if (!self->psf && !isnan(self->psf_pixel_size[0]))
        return syrisc_section_refuse(section, "psf_pixel_size", err, "there is no psf; add psf = FILE");
    if (!has_width && (self->blur_map || self->blur_shape))
        return syrisc_section_refuse(section, self->blur_map ? "blur_map" : "blur_shape", err,
                                     "the blur needs a width too, such as blur = 2 um");
    return true;
}

bool syrisc_blur_load(struct syrisc_blur *self, double optics, const double pitch[2],
                      const struct syrisc_section *section, struct syrisc_inputs *inputs,
                      struct syrisc_error *err)
{
    if (!check_keys(self, section, err) || !syrisc_tail_load(self, pitch, section, err))
        return false;
    if (optics > 0 && (self->psf || self->blur_map || self->blur_shape))
        return syrisc_section_refuse(section, "focus", err,
                                     "it adds to a Gaussian blur, not to a psf, a disk or a blur_map");
    for (int axis = 0; axis < 2 && (optics > 0 || self->tails.count); axis++)
        self->blur[axis] = hypot(fmax(self->blur[axis], 0), optics);
    double extent[2] = {0, 0};
    if (self->psf) {
        if (!syrisc_pattern_read(&self->pattern, self->psf, 1, section, "psf", inputs, err))
            return false;
        describe_psf(self, pitch, extent);
    } else if (!isnan(self->blur[0])) {
        if (self->blur_map &&
            !syrisc_pattern_read(&self->pattern, self->blur_map, 2, section, "blur_map", inputs, err))
            return false;
        describe_shape(self, pitch, extent);
    }
    double most =
        self->kind == SYRISC_GAUSSIAN_BLUR ? SYRISC_MAX_BLUR_PIXELS : SYRISC_MAX_WINDOW_SAMPLES / 2.0;
    for (int axis = 0; axis < 2; axis++) {
        double core = extent[axis];
        extent[axis] = hypot(core, SYRISC_BLUR_SIGMAS * sqrt(syrisc_mixture_widest(&self->tails, axis)));
        if (extent[axis] > most)
            return syrisc_section_refuse(
                section,
                self->psf     ? "psf"
                : core > most ? "blur"
                              : "tail",
                err,
                "the blur reaches over %.0f pixels, and the limit is %.0f; check its "
                "size and unit",
                extent[axis], most);
        self->reach[axis] = (long)ceil(extent[axis]);
    }
    return true;
}

void syrisc_blur_clear(struct syrisc_blur *self)
{
    syrisc_keys_release(syrisc_blur_keys, self);
    free(self->pattern.values);
}

void syrisc_blur_psf_reach(const struct syrisc_blur *self, const long samples[2], long reach[2])
{
    for (int axis = 0; axis < 2; axis++)
        reach[axis] = (long)ceil(psf_extent(self, axis) * (double)samples[axis] - 0.5);
}

/* The part of the weights' grid that one pixel of the PSF covers, where weight i spans i to i + 1. */
struct cover {
    double low, high;
};

static struct cover cover_of(const struct syrisc_blur *self, int axis, size_t index, long samples, long reach)
{
    size_t middle = pattern_length(&self->pattern, axis) / 2;
    double size = self->width[axis] * (double)samples;
    double centre = (double)reach + 0.5 - ((double)index - (double)middle) * size;
    return (struct cover){fmax(centre - size / 2, 0), fmin(centre + size / 2, 2 * (double)reach + 1)};
}

static double overlap(struct cover cover, long i)
{
    return fmin(cover.high, (double)i + 1) - fmax(cover.low, (double)i);
}

double *syrisc_blur_psf_weights(const struct syrisc_blur *self, const long samples[2], size_t *count,
                                struct syrisc_error *err)
{
    long reach[2];
    syrisc_blur_psf_reach(self, samples, reach);
    size_t pitch = syrisc_round_up(2 * reach[0] + 1, 4);
    *count = pitch * (2 * reach[1] + 1);
    double *weights = syrisc_calloc(*count, sizeof *weights, err), total = 0;
    if (!weights)
        return NULL;
    const struct syrisc_pattern *psf = &self->pattern;
    for (size_t i = 0; i < psf->width * psf->height; i++) {
        struct cover across = cover_of(self, 0, i % psf->width, samples[0], reach[0]);
        struct cover down = cover_of(self, 1, i / psf->width, samples[1], reach[1]);
        for (long y = (long)down.low; (double)y < down.high; y++)
            for (long x = (long)across.low; (double)x < across.high; x++) {
                double weight = psf->values[i] * overlap(across, x) * overlap(down, y);
                weights[y * pitch + x] += weight;
                total += weight;
            }
    }
    for (size_t i = 0; i < *count; i++)
        weights[i] /= total;
    return weights;
}
