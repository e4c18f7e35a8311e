/* The phase of a weak object from its holograms at one or several distances, by their contrast transfer
 * functions. */
#include "retrieve/ctf.h"
#include "base/memory.h"
#include "base/physics.h"
#include "retrieve/paganin.h"

#include <string.h>

#define CLEAR_RATIO 1e9 /* delta / beta of a material that does not absorb */
#define LEAST_PEAK 6    /* of a correlation that aligns two images, over its RMS */

static const struct syrisc_key keys[] = {
    SYRISC_CTF_KEYS,
    {SYRISC_KEY(struct syrisc_ctf_options, quantity, SYRISC_CHOICE), .choices = syrisc_ctf_quantities,
     .fallback = "phase"},
    {SYRISC_KEY(struct syrisc_ctf_options, align, SYRISC_SWITCH), .fallback = "on"},
    {0},
};

const char *const syrisc_ctf_quantities[] = {"thickness", "phase", NULL};

const struct syrisc_setup *syrisc_ctf_setup(const struct syrisc_ctf *self, size_t view, size_t hologram)
{
    return self->run > 1 ? syrisc_retrieval_setup(self->retrieval, view * self->run + hologram, 0)
                         : syrisc_retrieval_setup(self->retrieval, view, hologram);
}

static double sample_pixel(const struct syrisc_setup *setup, int axis)
{
    return setup->pixel_size[axis] / syrisc_setup_magnification(setup);
}

/* The phase of free space is pi times this times the squared frequency in cycles per pixel of the result. */
cl_float2 syrisc_ctf_spread(const struct syrisc_ctf *self, size_t view, size_t hologram)
{
    const struct syrisc_setup *setup = syrisc_ctf_setup(self, view, hologram),
                              *reference = syrisc_ctf_setup(self, view, self->reference);
    double area = syrisc_wavelength(setup->energy) * setup->distance / syrisc_setup_magnification(setup);
    return (cl_float2){{(float)(area / pow(sample_pixel(reference, 0), 2)),
                        (float)(area / pow(sample_pixel(reference, 1), 2))}};
}

static void settle_holograms(struct syrisc_ctf *self)
{
    const struct syrisc_retrieval *retrieval = self->retrieval;
    const struct syrisc_measured *measured = &retrieval->measured;
    const char *key =
        syrisc_dataset_sweeps(measured->dataset) ? strrchr(measured->dataset->sweep, '.') : NULL;
    bool sweeps_distance = key && !strchr(measured->dataset->sweep, ',') && !strcasecmp(key, ".distance") &&
                           measured->distance_count == 1 && !measured->dataset->steps;
    self->run = sweeps_distance ? measured->supplies[SYRISC_PROJECTION].count : retrieval->listed_distances;
    self->count = self->run > 1 ? self->run : measured->distance_count;
    for (size_t i = 0; i < self->count; i++)
        if (sample_pixel(syrisc_ctf_setup(self, 0, i), 0) <
            sample_pixel(syrisc_ctf_setup(self, 0, self->reference), 0))
            self->reference = i;
    for (int axis = 0; axis < 2; axis++)
        self->pixel[axis] = sample_pixel(syrisc_ctf_setup(self, 0, self->reference), axis);
}

static bool settle(struct syrisc_ctf *self, struct syrisc_error *err)
{
    struct syrisc_retrieval *retrieval = self->retrieval;
    const struct syrisc_ctf_options *options = self->options;
    struct syrisc_needs needs = {true, true, true, isnan(options->flat_level), &options->material};
    if (!syrisc_retrieval_settle(retrieval, needs, err))
        return false;
    settle_holograms(self);
    bool is_clear = !(retrieval->setups->ratio < CLEAR_RATIO);
    self->damping[0] = !isnan(options->damping[0]) ? options->damping[0] : is_clear ? 1e-6 : 0;
    self->damping[1] = !isnan(options->damping[1]) ? options->damping[1] : 0.01;
    syrisc_string_printf(&retrieval->report, "result     %s\nholograms  %zu of each view; damping %g, %g\n",
                         options->quantity == SYRISC_CTF_PHASE ? "phase in radians" : "thickness in metres",
                         self->count, self->damping[0], self->damping[1]);
    syrisc_retrieval_report_setups(retrieval);
    for (size_t i = 0; i < retrieval->setup_count; i++)
        if (!(retrieval->setups[i].ratio > 0) ||
            (options->quantity == SYRISC_CTF_THICKNESS && !(retrieval->setups[i].delta > 0)))
            return syrisc_refuse(err, "the method needs a positive delta; add --delta or --material");
    return true;
}

static bool prepare(struct syrisc_ctf *self, struct syrisc_error *err)
{
    struct syrisc_retrieval *retrieval = self->retrieval;
    size_t flats = retrieval->measured.supplies[SYRISC_FLAT].count;
    /* Another program's flats follow its list of distances, unless one serves all. */
    size_t stride = retrieval->listed_distances > 1 && flats > 1 ? self->run : 1;
    if (flats % stride)
        return syrisc_refuse(err, "the %zu flats are no whole runs of %zu distances", flats, stride);
    if (!(self->relatives = syrisc_calloc(self->count, sizeof *self->relatives, err)))
        return false;
    double reach[2] = {0};
    for (size_t i = 0; i < self->count; i++) {
        if (!syrisc_relative_init(&self->relatives[i], retrieval, self->options->flat_level, err))
            return false;
        self->relatives[i].first_flat = i % stride;
        self->relatives[i].flat_stride = stride;
    }
    for (size_t i = 0; i < SYRISC_MAX(retrieval->setup_count, self->count); i++)
        for (int axis = 0; axis < 2; axis++) {
            double spread = syrisc_ctf_spread(self, i / self->count, i % self->count).s[axis];
            double ratio = fmin(syrisc_ctf_setup(self, i / self->count, 0)->ratio, CLEAR_RATIO);
            reach[axis] =
                fmax(reach[axis], fmax(spread, SYRISC_PAGANIN_WIDTHS * sqrt(spread * ratio / (4 * M_PI))));
        }
    if (!syrisc_filter_init(&self->filter, retrieval, reach, 3, err))
        return false;
    size_t bytes = syrisc_grid_spectrum_bytes(&self->filter.grid->shape);
    return (self->images = syrisc_calloc(retrieval->measured.bytes, self->count, err)) &&
           (self->shifts = syrisc_calloc(self->count, sizeof *self->shifts, err)) &&
           (self->anchor = syrisc_buffer_acquire(retrieval->queue, bytes, err)) &&
           (self->sum = syrisc_buffer_acquire(retrieval->queue, bytes, err)) &&
           (self->weights = syrisc_buffer_acquire(retrieval->queue, bytes / 2, err));
}

/* Where the correlation in the retrieval's image peaks, from the image's middle; 0 where it has no clear
 * peak. */
static cl_float2 find_peak(struct syrisc_ctf *self)
{
    const struct syrisc_retrieval *retrieval = self->retrieval;
    const float *values = retrieval->pixels;
    size_t size[] = {retrieval->model.width, retrieval->model.height},
           best = size[1] / 2 * size[0] + size[0] / 2;
    double squares = 0;
    for (size_t i = 0; i < retrieval->measured.count; i++) {
        squares += values[i] * (double)values[i];
        best = values[i] > values[best] ? i : best;
    }
    cl_float2 shift = {{0}};
    if (!(values[best] > LEAST_PEAK * sqrt(squares / (double)retrieval->measured.count))) {
        self->unaligned++;
        return shift;
    }
    for (int axis = 0; axis < 2; axis++) {
        size_t place = axis ? best / size[0] : best % size[0], stride = axis ? size[0] : 1,
               middle = size[axis] / 2;
        shift.s[axis] = (float)place - (float)middle;
        if (!place || place + 1 == size[axis])
            continue;
        float before = values[best - stride], after = values[best + stride],
              bend = 2 * values[best] - before - after;
        shift.s[axis] += bend > 0 ? (after - before) / (2 * bend) : 0;
    }
    return shift;
}

/* The bins of some sizes have phases of their own, which a product of two spectra loses. The spectrum of a
 * point brings them back, and puts the correlation's origin in the image's middle. */
static bool set_anchor(struct syrisc_ctf *self, const float *image, struct syrisc_error *err)
{
    const struct syrisc_retrieval *retrieval = self->retrieval;
    struct syrisc_filter *filter = &self->filter;
    const struct syrisc_grid_shape *shape = &filter->grid->shape;
    size_t width = retrieval->model.width, middle = retrieval->model.height / 2 * width + width / 2;
    for (size_t i = 0; i < retrieval->measured.count; i++)
        retrieval->pixels[i] = 1;
    retrieval->pixels[middle] += (float)shape->extent[0] * (float)shape->extent[1];
    return syrisc_filter_forward(filter, retrieval->pixels, SYRISC_FADED, err) &&
           syrisc_queue_copy(retrieval->queue, filter->grid->spectrum, 0, self->anchor, 0,
                             syrisc_grid_spectrum_bytes(shape), err) &&
           syrisc_filter_forward(filter, image, SYRISC_FADED, err) &&
           syrisc_filter_launch(filter, "reverse",
                                SYRISC_ARGUMENTS(SYRISC_BUFFER(filter->grid->spectrum),
                                                 SYRISC_INT2(shape->lines[1].length, shape->lines[0].bins),
                                                 SYRISC_BUFFER(self->anchor)),
                                err);
}

static bool align(struct syrisc_ctf *self, size_t view, size_t hologram, const float *image,
                  struct syrisc_error *err)
{
    struct syrisc_filter *filter = &self->filter;
    cl_float2 spread = syrisc_ctf_spread(self, view, hologram),
              anchor_spread = syrisc_ctf_spread(self, view, self->reference);
    if (!syrisc_filter_forward(filter, image, SYRISC_FADED, err) ||
        !syrisc_filter_launch(filter, "correlate",
                              SYRISC_ARGUMENTS(SYRISC_SPECTRUM(filter->grid), SYRISC_BUFFER(self->anchor),
                                               SYRISC_VALUE(spread), SYRISC_VALUE(anchor_spread),
                                               SYRISC_REAL(1 / self->ratio)),
                              err) ||
        !syrisc_filter_backward(filter, 1, false, self->retrieval->pixels, err))
        return false;
    cl_float2 shift = self->shifts[hologram] = find_peak(self);
    self->greatest_shift = fmax(self->greatest_shift, hypotf(shift.s[0], shift.s[1]));
    return true;
}

static bool add_hologram(struct syrisc_ctf *self, size_t view, size_t hologram, struct syrisc_error *err)
{
    struct syrisc_filter *filter = &self->filter;
    const struct syrisc_setup *setup = syrisc_ctf_setup(self, view, hologram),
                              *reference = syrisc_ctf_setup(self, view, self->reference);
    cl_float2 spread = syrisc_ctf_spread(self, view, hologram);
    bool is_reference = hologram == self->reference;
    float *image = self->images + hologram * self->retrieval->measured.count;
    for (int axis = 0; axis < 2; axis++)
        filter->zoom[axis] = sample_pixel(setup, axis) / sample_pixel(reference, axis);
    if (!syrisc_relative_read(&self->relatives[hologram], self->run > 1 ? 0 : hologram,
                              view * self->run + (self->run > 1 ? hologram : 0), image, err))
        return false;
    if (self->options->align && self->count > 1 &&
        !(is_reference ? set_anchor(self, image, err) : align(self, view, hologram, image, err)))
        return false;
    cl_float2 shift = self->shifts[hologram];
    return syrisc_filter_forward(filter, image, SYRISC_MIRRORED, err) &&
           syrisc_filter_launch(filter, "add_hologram",
                                SYRISC_ARGUMENTS(SYRISC_SPECTRUM(filter->grid), SYRISC_VALUE(spread),
                                                 SYRISC_REAL(1 / self->ratio), SYRISC_VALUE(shift),
                                                 SYRISC_INT(is_reference), SYRISC_BUFFER(self->sum),
                                                 SYRISC_BUFFER(self->weights)),
                                err);
}

static bool retrieve_view(struct syrisc_ctf *self, size_t result, size_t view, struct syrisc_error *err)
{
    struct syrisc_retrieval *retrieval = self->retrieval;
    const struct syrisc_setup *setup = syrisc_ctf_setup(self, view, 0);
    cl_float2 widest = {{0}};
    self->ratio = fmin(setup->ratio, CLEAR_RATIO);
    for (size_t i = 0; i < self->count; i++) {
        size_t hologram = (self->reference + i) % self->count;
        widest = syrisc_ctf_spread(self, view, hologram).s[0] > widest.s[0]
                     ? syrisc_ctf_spread(self, view, hologram)
                     : widest;
        if (!add_hologram(self, view, hologram, err))
            return false;
    }
    double scale = self->options->quantity == SYRISC_CTF_PHASE
                       ? 1
                       : -syrisc_wavelength(setup->energy) / (2 * M_PI * setup->delta);
    return syrisc_filter_launch(&self->filter, "invert_holograms",
                                SYRISC_ARGUMENTS(SYRISC_SPECTRUM(self->filter.grid), SYRISC_BUFFER(self->sum),
                                                 SYRISC_BUFFER(self->weights), SYRISC_VALUE(widest),
                                                 SYRISC_REAL(1 / self->ratio), SYRISC_REAL(self->damping[0]),
                                                 SYRISC_REAL(self->damping[1])),
                                err) &&
           syrisc_filter_backward(&self->filter, scale * self->ratio / 2, true, retrieval->pixels, err) &&
           (!self->improve || self->improve(self, view, err)) &&
           syrisc_retrieval_write(retrieval, result, view, 0, retrieval->pixels, err);
}

static bool retrieve_all(struct syrisc_ctf *self, struct syrisc_error *err)
{
    static const double in_contact = 0;
    struct syrisc_retrieval *retrieval = self->retrieval;
    struct syrisc_dataset *model = &retrieval->model;
    if (self->count > 1) { /* the result belongs to no one distance, and lies in the sample's plane */
        model->distances = &in_contact;
        model->distance_count = 1;
        model->axis = self->reference ? NAN : model->axis;
        model->sweep = self->run > 1 ? NULL : model->sweep;
        memcpy(model->pixel_size, self->pixel, sizeof self->pixel);
    }
    bool phase = self->options->quantity == SYRISC_CTF_PHASE;
    size_t result = syrisc_retrieval_add(retrieval, phase ? "phase" : "thickness", phase ? "rad" : "m", 1,
                                         &retrieval->options->output);
    bool ok = syrisc_retrieval_open(retrieval, self->run, err);
    for (size_t view = 0; ok && view < retrieval->measured.supplies[SYRISC_PROJECTION].count / self->run;
         view++)
        ok = retrieve_view(self, result, view, err);
    if (self->options->align && self->count > 1)
        syrisc_string_printf(&retrieval->report, "aligned    by up to %.2f pixels\n", self->greatest_shift);
    if (self->unaligned)
        syrisc_string_printf(&retrieval->report,
                             "unaligned  %zu of the holograms, which show no clear match\n", self->unaligned);
    return ok;
}

bool syrisc_ctf_run(struct syrisc_ctf self, struct syrisc_error *err)
{
    bool ok = settle(&self, err) && prepare(&self, err) && retrieve_all(&self, err);
    for (size_t i = 0; self.relatives && i < self.count; i++)
        syrisc_relative_clear(&self.relatives[i]);
    syrisc_buffer_release(self.anchor);
    syrisc_buffer_release(self.sum);
    syrisc_buffer_release(self.weights);
    syrisc_filter_clear(&self.filter);
    free(self.relatives);
    free(self.images);
    free(self.shifts);
    return ok;
}

static bool run(struct syrisc_retrieval *retrieval, const void *options, struct syrisc_error *err)
{
    return syrisc_ctf_run((struct syrisc_ctf){.retrieval = retrieval, .options = options}, err);
}

const struct syrisc_retrieval_method syrisc_ctf_method = {"ctf", keys, sizeof(struct syrisc_ctf_options),
                                                          run};
