/* Filtered back-projection, after Feldkamp in a cone beam. The volume is made in slabs that fit the device.
 */
#include "base/memory.h"
#include "propagation/host_fft.h"
#include "retrieve/paganin.h"
#include "retrieve/truth.h"
#include "retrieve/views.h"

#include <strings.h>

#define KERNELS "retrieve/reconstruct.cl"

enum { PACK = 8 /* slices of a work-item, as in the kernels */, MOST_BATCH = 32 };
enum { SKEW = 32 };      /* added to a filtered row, so that rows fall on different sets of a cache */
#define SLAB_SHARE 0.5   /* of the device's memory */
#define BATCH_SHARE 0.05 /* likewise, for the lines that are filtered together */
#define MOST_CPU_SLAB_BYTES 0x1p31 /* where the device's memory is everybody's */

struct options {
    struct syrisc_retrieval_options common;
    struct syrisc_material_options material;
    double flat_level, axis, range;
    int paganin;
    char *slices, *truth;
};

#define KEY(member, form) SYRISC_KEY(struct options, member, form)

static const struct syrisc_key keys[] = {
    SYRISC_RETRIEVAL_KEYS,
    SYRISC_MATERIAL_KEYS(struct options),
    {KEY(flat_level, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .least = 1e-30, .most = 1e30,
     .absent = "the input's"},
    {KEY(axis, SYRISC_SCALAR), .absent = "the input's"},
    {KEY(range, SYRISC_SCALAR), .dimension = SYRISC_ANGLE, .least = -1e4, .most = 1e4,
     .absent = "the input's"},
    {KEY(paganin, SYRISC_SWITCH), .fallback = "off"},
    {KEY(slices, SYRISC_WORDS), .absent = "all"},
    {KEY(truth, SYRISC_WORDS), .absent = "the input's"},
    {0},
};

struct range {
    size_t first, count;
};

struct reconstruction {
    struct syrisc_retrieval *retrieval;
    const struct options *options;
    bool uses_paganin;
    struct syrisc_relative relative;
    struct syrisc_filter filter;
    struct syrisc_views views;
    struct syrisc_truth truth;
    double voxel[2];     /* across, and along the axis */
    size_t size, length; /* of a slice's side, and of a padded row */
    size_t margin;       /* of that row before the detector's first column */
    struct range slices;
    size_t slab, most_rows, batch;
    struct syrisc_lines *lines;
    struct syrisc_buffer *volume, *rows, *weights, *turns, *spectra, *filtered, *ramp;
    float *scratch; /* a slice, or a row of weights */
};

static bool settle_slices(struct reconstruction *self, struct syrisc_error *err)
{
    const char *text = self->options->slices;
    size_t height = self->retrieval->model.height, first = 0, end = height;
    if (text) {
        char *rest;
        first = strtoul(text, &rest, 10);
        end = *rest != ':' ? first + 1 : rest[1] ? strtoul(rest + 1, &rest, 10) : (rest++, height);
        if (*rest || first >= end || end > height)
            return syrisc_refuse(err, "--slices: write A:B within 0:%zu, or one number, not %s", height,
                                 text);
    }
    self->slices = (struct range){first, end - first};
    return true;
}

static bool settle(struct reconstruction *self, struct syrisc_error *err)
{
    struct syrisc_retrieval *retrieval = self->retrieval;
    const struct options *options = self->options;
    const struct syrisc_material_options *given = &options->material;
    const struct syrisc_dataset *dataset = retrieval->measured.dataset;
    if (retrieval->measured.distance_count > 1 || retrieval->listed_distances > 1 || dataset->steps)
        return syrisc_refuse(err, "%s has several images at each angle; retrieve one from them first",
                             options->common.input);
    self->uses_paganin = options->paganin || given->material || !isnan(given->ratio) ||
                         !isnan(given->delta) || !isnan(given->beta) || !isnan(given->density);
    struct syrisc_needs needs = {self->uses_paganin, true,
                                 self->uses_paganin || isfinite(dataset->source_distance) ||
                                     options->common.source_distance.count,
                                 isnan(options->flat_level), self->uses_paganin ? given : NULL};
    if (!syrisc_retrieval_settle(retrieval, needs, err) || !settle_slices(self, err))
        return false;
    syrisc_string_printf(&retrieval->report, "result     attenuation in 1/m%s\n",
                         self->uses_paganin ? ", after Paganin's filter" : "");
    if (self->uses_paganin)
        syrisc_retrieval_report_setups(retrieval);
    const struct syrisc_setup *setup = retrieval->setups;
    for (int axis = 0; axis < 2; axis++)
        self->voxel[axis] =
            setup->pixel_size[axis] / (isinf(setup->source_distance) ? 1 : syrisc_setup_magnification(setup));
    return syrisc_relative_init(&self->relative, retrieval, options->flat_level, err) &&
           syrisc_views_init(&self->views, &self->relative, options->axis, options->range, err);
}

/* The detector's rows that some slices fall on in any view. */
static struct range rows_of(const struct reconstruction *self, struct range slices)
{
    const struct syrisc_views *views = &self->views;
    double depth = (double)self->size / 2 / views->source, least = INFINITY, most = -INFINITY;
    for (int corner = 0; corner < 4; corner++) {
        double slice = (double)(slices.first + (corner & 1 ? slices.count - 1 : 0));
        double row = views->centre[1] + (slice - views->centre[1]) / (corner & 2 ? 1 + depth : 1 - depth);
        least = fmin(least, row);
        most = fmax(most, row);
    }
    double top = (double)self->retrieval->measured.dataset->height - 1;
    size_t first = (size_t)fmin(fmax(floor(least + 1e-6), 0), top),
           last = (size_t)fmin(fmax(ceil(most - 1e-6), 0), top);
    return (struct range){first, last - first + 1};
}

static struct range slab_at(const struct reconstruction *self, size_t done)
{
    return (struct range){self->slices.first + done, SYRISC_MIN(self->slab, self->slices.count - done)};
}

static bool lay_out(struct reconstruction *self, struct syrisc_error *err)
{
    const struct syrisc_views *views = &self->views;
    const struct syrisc_device_info *info = syrisc_queue_info(self->retrieval->queue);
    double offset = fabs(views->axis - ((double)views->width - 1) / 2);
    self->size = views->width + (syrisc_views_are_full_turn(views) ? 2 * (size_t)(offset + 0.5) : 0);
    if (views->source < 0.6 * (double)self->size)
        return syrisc_refuse(err, "%s: the source lies at or within the rim of the volume",
                             self->options->common.input);
    self->length = (size_t)syrisc_line_shape(2 * (long)self->size, false, SYRISC_SINGLE, info).length;
    /* The row is centred on the axis as far as it can be, so that the short side has room. */
    self->margin = (size_t)fmax((double)self->length / 2 - views->axis, 0);
    self->margin = SYRISC_MIN(self->margin, self->length - views->width);
    double slice_bytes = (double)self->size * (double)self->size * sizeof(float);
    double room = fmin(fmin(SLAB_SHARE * (double)info->memory, (double)info->max_allocation),
                       info->is_gpu ? INFINITY : MOST_CPU_SLAB_BYTES);
    if (!self->length || slice_bytes > room)
        return syrisc_refuse(err, "a slice of %zu x %zu voxels is too much for the %s of %s", self->size,
                             self->size, syrisc_show_bytes((double)info->memory).text, info->name);
    self->slab = (size_t)fmin(room / slice_bytes, (double)self->slices.count);
    for (size_t done = 0; done < self->slices.count; done += self->slab)
        self->most_rows = SYRISC_MAX(self->most_rows, rows_of(self, slab_at(self, done)).count);
    double view_bytes = (double)syrisc_round_up(self->most_rows, PACK) * (double)self->length * sizeof(float);
    self->batch =
        2 * (size_t)fmin(fmax(BATCH_SHARE * (double)info->memory / (2 * view_bytes), 1), MOST_BATCH / 2.0);
    return true;
}

static bool find_truth(struct reconstruction *self, struct syrisc_error *err)
{
    const char *path = self->options->truth;
    bool is_wanted = path ? strcasecmp(path, "off") != 0 : self->retrieval->measured.dataset->scene != NULL;
    return !is_wanted || syrisc_truth_init(&self->truth, self->retrieval, path, self->size,
                                           self->slices.first, self->slices.count, err);
}

/* The transform of the band-limited ramp's kernel, which unlike |f| itself keeps the mean level right. */
static bool make_ramp(struct reconstruction *self, struct syrisc_error *err)
{
    long length = (long)self->length;
    double complex *kernel = syrisc_calloc(self->length, sizeof *kernel, err);
    float *ramp = kernel ? syrisc_calloc(self->length, sizeof *ramp, err) : NULL;
    for (long i = 0; ramp && i < length; i++) {
        long offset = SYRISC_MIN(i, length - i);
        kernel[i] = !offset ? 0.25 : offset % 2 ? -1 / pow(M_PI * (double)offset, 2) : 0;
    }
    bool ok = ramp && syrisc_host_fft(kernel, length, err);
    for (long i = 0; ok && i < length; i++)
        ramp[i] =
            (float)(creal(kernel[syrisc_lines_bin(self->lines, i)]) / ((double)length * self->voxel[0]));
    ok = ok &&
         (self->ramp = syrisc_buffer_upload(self->retrieval->queue, ramp, self->length * sizeof *ramp, err));
    free(ramp);
    free(kernel);
    return ok;
}

static bool allocate(struct reconstruction *self, struct syrisc_error *err)
{
    struct syrisc_queue *queue = self->retrieval->queue;
    size_t lines = self->batch * self->most_rows,
           packed_lines = self->batch * syrisc_round_up(self->most_rows, PACK);
    struct syrisc_line_shape shape = {(long)self->length, (long)self->length};
    return (!self->uses_paganin || syrisc_paganin_prepare(&self->filter, self->retrieval, err)) &&
           (self->scratch = syrisc_calloc(self->size * self->size, sizeof(float), err)) &&
           (self->volume =
                syrisc_buffer_acquire(queue, self->slab * self->size * self->size * sizeof(float), err)) &&
           (self->rows = syrisc_buffer_acquire(queue, lines * self->views.width * sizeof(float), err)) &&
           (self->weights =
                syrisc_buffer_acquire(queue, self->batch * self->views.width * sizeof(float), err)) &&
           (self->turns = syrisc_buffer_acquire(queue, self->batch * sizeof(cl_float2), err)) &&
           (self->spectra = syrisc_buffer_acquire(queue, lines * self->length * sizeof(float), err)) &&
           (self->filtered =
                syrisc_buffer_acquire(queue, packed_lines * (self->length + SKEW) * sizeof(float), err)) &&
           (self->lines = syrisc_lines_create(queue, shape, lines / 2, SYRISC_SINGLE, err)) &&
           make_ramp(self, err);
}

static bool load_view(struct reconstruction *self, size_t view, size_t place, struct range rows,
                      struct syrisc_error *err)
{
    struct syrisc_retrieval *retrieval = self->retrieval;
    size_t width = self->views.width, bytes = width * sizeof(float);
    cl_float2 turn = {{(float)cos(self->views.angles[view]), (float)sin(self->views.angles[view])}};
    syrisc_views_weigh(&self->views, view, self->scratch);
    return syrisc_relative_read(&self->relative, 0, view, retrieval->pixels, err) &&
           (!self->uses_paganin || syrisc_paganin_apply(&self->filter, retrieval->setups, retrieval->pixels,
                                                        1, retrieval->pixels, err)) &&
           syrisc_queue_write(retrieval->queue, self->rows, place * rows.count * bytes,
                              retrieval->pixels + rows.first * width, rows.count * bytes, err) &&
           syrisc_queue_write(retrieval->queue, self->weights, place * bytes, self->scratch, bytes, err) &&
           syrisc_queue_write(retrieval->queue, self->turns, place * sizeof turn, &turn, sizeof turn, err);
}

/* A CPU reads a pack of slices at once down a column, where they all fall alike. */
static bool reads_columns(const struct reconstruction *self)
{
    return syrisc_queue_info(self->retrieval->queue)->is_cpu && isinf(self->views.source) &&
           self->slab >= PACK / 2;
}

static bool gather_views(struct reconstruction *self, size_t pairs, struct range rows,
                         struct syrisc_error *err)
{
    if (reads_columns(self))
        return syrisc_retrieval_launch(self->retrieval, KERNELS, "gather_columns",
                                       syrisc_round_up(rows.count, PACK), pairs * self->length,
                                       SYRISC_ARGUMENTS(SYRISC_BUFFER(self->spectra),
                                                        SYRISC_INT2(self->length, rows.count),
                                                        SYRISC_INT(pairs), SYRISC_BUFFER(self->filtered)),
                                       err);
    return syrisc_retrieval_launch(
        self->retrieval, KERNELS, "gather_rows", self->length, pairs * rows.count,
        SYRISC_ARGUMENTS(SYRISC_BUFFER(self->spectra), SYRISC_INT2(self->length, rows.count),
                         SYRISC_INT(pairs), SYRISC_BUFFER(self->filtered), SYRISC_INT(self->length + SKEW)),
        err);
}

/* Two views share a complex line, which the ramp keeps apart. */
static bool filter_views(struct reconstruction *self, size_t count, struct range rows,
                         struct syrisc_error *err)
{
    const struct syrisc_retrieval *retrieval = self->retrieval;
    const struct syrisc_views *views = &self->views;
    size_t pairs = syrisc_divide_up(count, 2), lines = pairs * rows.count;
    cl_float4 beam = {{(float)(1 / views->source), (float)(views->axis - views->centre[0]),
                       (float)views->centre[0], (float)(views->centre[1] - (double)rows.first)}};
    return syrisc_retrieval_launch(
               retrieval, KERNELS, "weigh_rows", self->length, lines,
               SYRISC_ARGUMENTS(
                   SYRISC_BUFFER(self->spectra), SYRISC_INT2(self->length, lines), SYRISC_INT(self->margin),
                   SYRISC_BUFFER(self->rows), SYRISC_INT2(views->width, rows.count), SYRISC_INT(count),
                   SYRISC_BUFFER(self->weights), SYRISC_VALUE(beam),
                   SYRISC_REAL(self->voxel[1] / self->voxel[0]), SYRISC_INT(!self->uses_paganin)),
               err) &&
           syrisc_lines_transform(self->lines, self->spectra, lines, 1, true, err) &&
           syrisc_retrieval_launch(retrieval, KERNELS, "apply_ramp", self->length, lines,
                                   SYRISC_ARGUMENTS(SYRISC_BUFFER(self->spectra),
                                                    SYRISC_INT2(self->length, lines),
                                                    SYRISC_BUFFER(self->ramp)),
                                   err) &&
           syrisc_lines_transform(self->lines, self->spectra, lines, 1, false, err) &&
           gather_views(self, pairs, rows, err);
}

static bool project_back(struct reconstruction *self, size_t count, struct range slab, struct range rows,
                         struct syrisc_error *err)
{
    const struct syrisc_views *views = &self->views;
    cl_float4 beam = {{(float)(1 / views->source), (float)(views->axis - views->centre[0]),
                       (float)(views->centre[0] + (double)self->margin),
                       (float)(views->centre[1] - (double)rows.first)}};
    struct syrisc_queue *queue = self->retrieval->queue;
    size_t lanes = syrisc_queue_info(queue)->is_cpu && !reads_columns(self) ? 8 : 1;
    struct syrisc_kernel *kernel = syrisc_kernel_get(
        queue, &(struct syrisc_program){.file = KERNELS, .options = lanes > 1 ? "-DWIDTH=8" : NULL},
        reads_columns(self) ? "project_columns_back" : "project_rows_back", err);
    const struct syrisc_range range = {
        .global = {syrisc_divide_up(self->size, lanes), self->size, syrisc_divide_up(slab.count, PACK)}};
#define VIEWS                                                                                                \
    SYRISC_BUFFER(self->volume), SYRISC_INT(self->size), SYRISC_INT(slab.count),                             \
        SYRISC_BUFFER(self->filtered), SYRISC_INT2(self->length, rows.count), SYRISC_BUFFER(self->turns),    \
        SYRISC_INT(count), SYRISC_VALUE(beam)
    return syrisc_kernel_launch(kernel, range,
                                reads_columns(self)
                                    ? SYRISC_ARGUMENTS(VIEWS)
                                    : SYRISC_ARGUMENTS(VIEWS,
                                                       SYRISC_REAL((double)slab.first - views->centre[1]),
                                                       SYRISC_INT(self->length + SKEW)),
                                err) &&
           syrisc_queue_pace(queue, err);
}

static bool reconstruct_slab(struct reconstruction *self, size_t result, struct range slab,
                             struct syrisc_error *err)
{
    struct syrisc_retrieval *retrieval = self->retrieval;
    struct range rows = rows_of(self, slab);
    size_t bytes = self->size * self->size * sizeof(float);
    bool ok = syrisc_queue_zero(retrieval->queue, self->volume, 0, slab.count * bytes, err);
    retrieval->measured.frames_with_bad = 0; /* each slab reads them all again */
    for (size_t first = 0; ok && first < self->views.count; first += self->batch) {
        size_t count = SYRISC_MIN(self->batch, self->views.count - first);
        for (size_t i = 0; ok && i < count; i++)
            ok = load_view(self, first + i, i, rows, err);
        double done = (double)(slab.first - self->slices.first) +
                      (double)(slab.count * (first + count)) / (double)self->views.count;
        ok = ok && filter_views(self, count, rows, err) && project_back(self, count, slab, rows, err) &&
             syrisc_retrieval_progress(retrieval, done / (double)self->slices.count, err);
    }
    for (size_t i = 0; ok && i < slab.count; i++) {
        ok = syrisc_queue_read(retrieval->queue, self->volume, i * bytes, self->scratch, bytes, err) &&
             syrisc_retrieval_write(retrieval, result, slab.first - self->slices.first + i, 0, self->scratch,
                                    err);
        syrisc_truth_compare(&self->truth, slab.first + i, self->scratch);
    }
    return ok;
}

static bool reconstruct_all(struct reconstruction *self, struct syrisc_error *err)
{
    struct syrisc_retrieval *retrieval = self->retrieval;
    struct syrisc_dataset *model = &retrieval->model;
    model->width = model->height = self->size;
    model->pixel_size[0] = model->pixel_size[1] = self->voxel[0];
    model->distance_count = 0;
    model->axis = NAN;
    size_t result = syrisc_retrieval_add(retrieval, "attenuation", "1/m", 1, &retrieval->options->output);
    bool ok = syrisc_retrieval_open_slices(retrieval, self->slices.first, self->slices.count, err);
    for (size_t done = 0; ok && done < self->slices.count; done += self->slab)
        ok = reconstruct_slab(self, result, slab_at(self, done), err);
    const struct syrisc_views *views = &self->views;
    syrisc_string_printf(&retrieval->report,
                         "volume     %zu slices of %zu x %zu voxels of %s; passes over the scan: %zu\n"
                         "rotation   %.4g deg in a %s beam, about column %.2f, %s\n",
                         self->slices.count, self->size, self->size, syrisc_show_length(self->voxel[0]).text,
                         syrisc_divide_up(self->slices.count, self->slab),
                         (views->last - views->first) * 180 / M_PI,
                         isinf(views->source) ? "parallel" : "cone", views->axis, views->axis_origin);
    if (views->is_turned)
        syrisc_string_printf(&retrieval->report, "detector   taken as upright, though its scene turns it\n");
    syrisc_truth_report(&self->truth, &retrieval->report);
    return ok;
}

static bool run(struct syrisc_retrieval *retrieval, const void *options, struct syrisc_error *err)
{
    struct reconstruction self = {.retrieval = retrieval, .options = options};
    bool ok = settle(&self, err) && lay_out(&self, err) && find_truth(&self, err) && allocate(&self, err) &&
              reconstruct_all(&self, err);
    struct syrisc_buffer *buffers[] = {self.volume,  self.rows,     self.weights, self.turns,
                                       self.spectra, self.filtered, self.ramp};
    for (size_t i = 0; i < SYRISC_COUNT_OF(buffers); i++)
        syrisc_buffer_release(buffers[i]);
    syrisc_lines_destroy(self.lines);
    syrisc_filter_clear(&self.filter);
    syrisc_truth_clear(&self.truth);
    syrisc_views_clear(&self.views);
    syrisc_relative_clear(&self.relative);
    free(self.scratch);
    return ok;
}

const struct syrisc_retrieval_method syrisc_reconstruction = {"reconstruct", keys, sizeof(struct options),
                                                              run};
