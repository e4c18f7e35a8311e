#include "retrieve/measured.h"

#include "base/memory.h"
#include "base/string.h"

#include <math.h>
#include <string.h>

/* That any method keeps on the device beside its own grid. */
enum { MOST_IMAGES = 11 };

static size_t count_distances(const struct syrisc_dataset *dataset)
{
    return SYRISC_MAX(dataset->distance_count, 1);
}

static bool open_supply(struct syrisc_measured *self, enum syrisc_frame_kind kind, const char *path,
                        struct syrisc_error *err)
{
    struct syrisc_supply *supply = &self->supplies[kind];
    *supply = self->supplies[SYRISC_PROJECTION];
    if (path) {
        *supply = (struct syrisc_supply){.path = path, .reader = syrisc_reader_open(path, err)};
        if (!supply->reader)
            return false;
    }
    /* A file of flats or darks that does not know what it is holds them as plain frames. */
    supply->kind = path && !syrisc_reader_count(supply->reader, kind) ? SYRISC_PROJECTION : kind;
    supply->count = syrisc_reader_count(supply->reader, supply->kind);
    if (path && !supply->count)
        return syrisc_refuse(err, "%s holds no %s", path,
                             kind == SYRISC_PROJECTION ? "projections" : "frames");
    enum syrisc_frame_kind held =
        supply->count ? syrisc_reader_frame(supply->reader, supply->kind, 0)->kind : kind;
    if (kind != SYRISC_PROJECTION && held != SYRISC_PROJECTION && held != kind)
        return syrisc_refuse(err, "%s holds %s; are --flats and --darks swapped?", supply->path,
                             held == SYRISC_FLAT ? "flats" : "darks");
    const struct syrisc_dataset *own = syrisc_reader_dataset(supply->reader);
    if (own->sample == SYRISC_COMPLEX64 || own->sample == SYRISC_COMPLEX128)
        return syrisc_refuse(err, "%s holds a complex wave, and retrieval starts from intensities",
                             supply->path);
    if (strcmp(own->quantity, "intensity") != 0)
        return syrisc_refuse(err, "%s holds %s, and retrieval starts from intensities", supply->path,
                             own->quantity);
    if (kind == SYRISC_PROJECTION)
        self->dataset = own;
    const struct syrisc_dataset *main = self->dataset;
    const char *input = self->supplies[SYRISC_PROJECTION].path;
    if (own->width != main->width || own->height != main->height)
        return syrisc_refuse(err, "%s has %zu x %zu pixels, but %s has %zu x %zu", supply->path, own->width,
                             own->height, input, main->width, main->height);
    if (own->layers != main->layers || count_distances(own) != count_distances(main))
        return syrisc_refuse(err, "%s and %s differ in their numbers of distances or energy bins",
                             supply->path, input);
    return true;
}

static bool choose_layer(struct syrisc_measured *self, long layer, struct syrisc_error *err)
{
    const char *path = self->supplies[SYRISC_PROJECTION].path;
    size_t layers = self->dataset->layers;
    if (layer < 0 && layers > 1)
        return syrisc_refuse(err, "%s has %zu energy bins; choose one with --layer, counted from 0", path,
                             layers);
    self->layer = layer < 0 ? 0 : (size_t)layer;
    return self->layer < layers ||
           syrisc_refuse(err, "--layer: %s has %zu, counted from 0, so there is no layer %ld", path, layers,
                         layer);
}

static bool allocate(struct syrisc_measured *self, struct syrisc_error *err)
{
    const struct syrisc_device_info *info = syrisc_queue_info(self->queue);
    double bytes = (double)self->dataset->width * (double)self->dataset->height * sizeof(float);
    if (MOST_IMAGES * bytes > (double)info->memory || 3 * bytes > (double)info->max_allocation)
        return syrisc_refuse(err, "images of %zu x %zu pixels need %s, which is too much for the %s of %s",
                             self->dataset->width, self->dataset->height,
                             syrisc_show_bytes(MOST_IMAGES * bytes).text,
                             syrisc_show_bytes((double)info->memory).text, info->name);
    self->bytes = (size_t)bytes;
    return (self->pixels = syrisc_calloc(self->bytes, 1, err)) &&
           (self->frame = syrisc_buffer_acquire(self->queue, self->bytes, err)) &&
           (!self->supplies[SYRISC_DARK].count ||
            (self->dark = syrisc_buffer_acquire(self->queue, self->bytes, err)));
}

bool syrisc_measured_open(struct syrisc_measured *self, struct syrisc_queue *queue,
                          const char *const paths[3], long layer, struct syrisc_error *err)
{
    *self = (struct syrisc_measured){.queue = queue};
    for (int kind = SYRISC_PROJECTION; kind <= SYRISC_DARK; kind++)
        if (!open_supply(self, kind, paths[kind], err))
            return false;
    self->distance_count = count_distances(self->dataset);
    return choose_layer(self, layer, err) && allocate(self, err);
}

void syrisc_measured_clear(struct syrisc_measured *self)
{
    for (int kind = SYRISC_PROJECTION; kind <= SYRISC_DARK; kind++)
        if (kind == SYRISC_PROJECTION ||
            self->supplies[kind].reader != self->supplies[SYRISC_PROJECTION].reader)
            syrisc_reader_destroy(self->supplies[kind].reader);
    syrisc_buffer_release(self->frame);
    syrisc_buffer_release(self->dark);
    free(self->pixels);
    *self = (struct syrisc_measured){0};
}

bool syrisc_measured_launch(const struct syrisc_measured *self, const char *name, size_t width, size_t height,
                            const struct syrisc_argument *arguments, struct syrisc_error *err)
{
    struct syrisc_program program = {.file = "retrieve/retrieve.cl"};
    return syrisc_kernel_launch(syrisc_kernel_get(self->queue, &program, name, err),
                                (struct syrisc_range){.global = {width, height}}, arguments, err);
}

bool syrisc_measured_sum(struct syrisc_measured *self, const struct syrisc_summation *summation,
                         struct syrisc_buffer *sums, struct syrisc_error *err)
{
    const struct syrisc_supply *supply = &self->supplies[summation->kind];
    size_t width = self->dataset->width, height = self->dataset->height;
    size_t plane = summation->distance * self->dataset->layers + self->layer;
    double share = (double)summation->steps / (double)summation->count;
    for (size_t i = 0; i < summation->count; i++) {
        cl_float4 weights = {{0}};
        for (size_t part = 0; part < summation->parts; part++)
            weights.s[part] =
                (float)(share * summation->weights[i % summation->steps * summation->parts + part]);
        if (!syrisc_reader_read_plane(supply->reader, supply->kind, summation->first + i, plane, self->pixels,
                                      err) ||
            !syrisc_queue_write(self->queue, self->frame, 0, self->pixels, self->bytes, err) ||
            !syrisc_measured_launch(self, "add_frame", width, height,
                                    SYRISC_ARGUMENTS(SYRISC_BUFFER(sums), SYRISC_INT2(width, height),
                                                     SYRISC_INT(summation->parts), SYRISC_BUFFER(self->frame),
                                                     SYRISC_BUFFER(sums == self->dark ? NULL : self->dark),
                                                     SYRISC_VALUE(weights), SYRISC_INT(i == 0)),
                                    err))
            return false;
    }
    return true;
}

bool syrisc_measured_mean(struct syrisc_measured *self, enum syrisc_frame_kind kind, size_t distance,
                          size_t first, size_t count, struct syrisc_buffer *mean, struct syrisc_error *err)
{
    struct syrisc_summation summation = {kind, distance, first, count, 1, 1, &(double){1}};
    return syrisc_measured_sum(self, &summation, mean, err);
}

static double value_of(const struct syrisc_supply *supply, size_t frame)
{
    return syrisc_reader_frame(supply->reader, supply->kind, frame)->value;
}

static bool pick(struct syrisc_measured *self, enum syrisc_frame_kind kind, double value,
                 struct syrisc_error *err)
{
    struct syrisc_supply *supply = &self->supplies[kind];
    supply->used = supply->count;
    if (!supply->count || !syrisc_dataset_sweeps(self->dataset) ||
        !syrisc_dataset_sweeps(syrisc_reader_dataset(supply->reader)))
        return true;
    for (supply->first = 0; supply->first < supply->count && value_of(supply, supply->first) != value;)
        supply->first++;
    for (supply->used = 0; supply->first + supply->used < supply->count &&
                           value_of(supply, supply->first + supply->used) == value;)
        supply->used++;
    return supply->used ||
           syrisc_refuse(err, "%s has no %s for the value %g of %s", supply->path,
                         kind == SYRISC_FLAT ? "flats" : "darks", value, self->dataset->sweep);
}

bool syrisc_measured_begin(struct syrisc_measured *self, size_t distance, size_t projection, bool *is_new,
                           struct syrisc_error *err)
{
    const struct syrisc_supply *projections = &self->supplies[SYRISC_PROJECTION],
                               *darks = &self->supplies[SYRISC_DARK];
    double value = value_of(projections, projection);
    *is_new = !projection ||
              (syrisc_dataset_sweeps(self->dataset) && value != value_of(projections, projection - 1));
    return !*is_new || (pick(self, SYRISC_FLAT, value, err) && pick(self, SYRISC_DARK, value, err) &&
                        (!self->dark || syrisc_measured_mean(self, SYRISC_DARK, distance, darks->first,
                                                             darks->used, self->dark, err)));
}

bool syrisc_measured_check_flat(struct syrisc_measured *self, struct syrisc_buffer *flat,
                                struct syrisc_error *err)
{
    if (!syrisc_queue_read(self->queue, flat, 0, self->pixels, self->bytes, err))
        return false;
    double sum = 0;
    for (size_t i = 0; i < self->bytes / sizeof *self->pixels; i++)
        sum += isfinite(self->pixels[i]) ? self->pixels[i] : 0;
    return sum > 0 ||
           syrisc_refuse(err, "the flats of %s %s", self->supplies[SYRISC_FLAT].path,
                         self->dark ? "are no brighter than the darks; are --flats and --darks swapped?"
                                    : "hold no beam");
}
