/* A detector read from text, and a way to finish sums with it. */
#pragma once
#include "support/testing.h"

#include "detectors/readout.h"

struct rig {
    struct syrisc_document *document;
    struct syrisc_catalogue *materials;
    struct syrisc_inputs inputs;
    struct syrisc_texts warnings;
    struct syrisc_detector detector;
    struct syrisc_readout_setup finish;
    struct syrisc_frame frame;
    size_t distance;
    double empty;
    long pixel; /* in um; 0 for 1 */
};

/* `keys` are lines of the [detector] section, and may go on into other sections. Files and arrays that they
 * name must be in place. Close the rig after a failure too. */
static inline bool rig_read(struct rig *self, long width, long height, const char *keys)
{
    char *text =
        syrisc_format(&test_error, "[detector]\npixels = %ld, %ld\npixel_size = %ld um\ndistance = 1 m\n%s\n",
                      width, height, SYRISC_MAX(self->pixel, 1), keys);
    assert_ok(self->document = syrisc_document_parse(text, "rig.ini", test_path(""), &test_error));
    free(text);
    assert_ok(self->materials = syrisc_catalogue_create(self->document, &self->inputs, &test_error));
    self->finish = (struct syrisc_readout_setup){.detector = &self->detector,
                                                 .tile = {width, height},
                                                 .oversample = {1, 1},
                                                 .periodic = true,
                                                 .seed = 7};
    struct syrisc_loader loader = {self->materials, &self->inputs, &self->warnings};
    return syrisc_detector_read(&self->detector, &self->document->sections[0], &loader, &test_error);
}

static inline void rig_attach(struct rig *self, const char *name, const float *data, size_t width,
                              size_t height, size_t pages)
{
    struct syrisc_attachment array = {(char *)name, data, SYRISC_FLOAT32, width, height, pages, NULL, NULL};
    assert_ok(syrisc_inputs_attach(&self->inputs, &array, &test_error));
}

static inline void rig_close(struct rig *self)
{
    syrisc_detector_clear(&self->detector);
    syrisc_catalogue_destroy(self->materials);
    syrisc_document_destroy(self->document);
    syrisc_inputs_clear(&self->inputs);
    syrisc_texts_clear(&self->warnings);
    *self = (struct rig){0};
}

/* The sum in a plane at a sample, counted from the image's corner. */
typedef double rig_field(const void *user, size_t plane, long x, long y);

static inline double rig_level(const void *levels, size_t plane, long x, long y)
{
    (void)x, (void)y;
    return ((const double *)levels)[plane];
}

static inline struct syrisc_buffer *rig_sums(const struct rig *self, const long first[2], rig_field *field,
                                             const void *user)
{
    const struct syrisc_readout_setup *finish = &self->finish;
    long size[2], origin[2];
    for (int axis = 0; axis < 2; axis++) {
        size[axis] = (finish->tile[axis] + 2 * finish->halo[axis]) * finish->oversample[axis];
        origin[axis] = (first[axis] - finish->halo[axis]) * finish->oversample[axis];
    }
    size_t area = size[0] * size[1], count = area * self->detector.bins * self->detector.channels;
    double *values = syrisc_calloc(count, sizeof *values, &test_error);
    assert_ok(values);
    for (size_t i = 0; i < count; i++)
        values[i] =
            field(user, i / area, origin[0] + (long)i % size[0], origin[1] + (long)(i % area) / size[0]);
    struct syrisc_buffer *sums =
        syrisc_buffer_acquire(test_queue(), count * syrisc_real_size(finish->precision), &test_error);
    assert_ok(sums &&
              syrisc_queue_write_reals(test_queue(), sums, 0, values, count, finish->precision, &test_error));
    free(values);
    return sums;
}

static inline double rig_value(const void *data, enum syrisc_sample sample, size_t i)
{
    switch (sample) {
    case SYRISC_UINT8:
        return ((const uint8_t *)data)[i];
    case SYRISC_UINT16:
        return ((const uint16_t *)data)[i];
    case SYRISC_UINT32:
        return ((const uint32_t *)data)[i];
    case SYRISC_FLOAT64:
        return ((const double *)data)[i];
    default:
        return ((const float *)data)[i];
    }
}

/* The pixels of the tile that begins at x, y. Free them. */
static inline double *rig_finish(const struct rig *self, long x, long y, rig_field *field, const void *user)
{
    const struct syrisc_readout_setup *finish = &self->finish;
    enum syrisc_sample reals = finish->precision == SYRISC_DOUBLE ? SYRISC_FLOAT64 : SYRISC_FLOAT32;
    enum syrisc_sample sample = self->detector.is_digital ? self->detector.sample : reals;
    size_t count = self->detector.bins * finish->tile[0] * finish->tile[1];
    size_t bytes = count * syrisc_sample_size(sample);
    long first[2] = {x, y};
    struct syrisc_buffer *sums = rig_sums(self, first, field, user);
    struct syrisc_buffer *pixels = syrisc_buffer_acquire(test_queue(), bytes, &test_error);
    struct syrisc_readout *readout = syrisc_readout_create(test_queue(), finish, &test_error);
    void *data = syrisc_calloc(bytes, 1, &test_error);
    double *values = syrisc_calloc(count, sizeof *values, &test_error);
    assert_ok(pixels && readout && data && values);
    assert_ok(syrisc_readout_run(readout, sums, self->empty, &self->frame, self->distance, first, pixels,
                                 &test_error));
    assert_ok(syrisc_queue_read(test_queue(), pixels, 0, data, bytes, &test_error));
    for (size_t i = 0; i < count; i++)
        values[i] = rig_value(data, sample, i);
    free(data);
    syrisc_readout_destroy(readout);
    syrisc_buffer_release(sums);
    syrisc_buffer_release(pixels);
    return values;
}

/* Gives the tile the halo of an open image. */
static inline void rig_open(struct rig *self, long width, long height)
{
    self->finish.periodic = false;
    self->finish.tile[0] = width;
    self->finish.tile[1] = height;
    syrisc_detector_halo(&self->detector, self->finish.source_blur, self->finish.halo);
}

/* The largest difference between the open image and its tiles of this size. */
static inline double rig_tiling_error(struct rig *self, long width, long height, rig_field *field,
                                      const void *user)
{
    const long *pixels = self->detector.pixels;
    rig_open(self, pixels[0], pixels[1]);
    double *whole = rig_finish(self, 0, 0, field, user), error = 0;
    rig_open(self, width, height);
    for (long top = 0; top < pixels[1]; top += height)
        for (long left = 0; left < pixels[0]; left += width) {
            double *tile = rig_finish(self, left, top, field, user);
            for (long i = 0; i < width * height * (long)self->detector.bins; i++) {
                long x = left + i % width, y = top + i / width % height, bin = i / (width * height);
                if (x >= pixels[0] || y >= pixels[1])
                    continue;
                double difference = fabs(tile[i] - whole[(bin * pixels[1] + y) * pixels[0] + x]);
                error = isnan(difference) ? INFINITY : fmax(error, difference);
            }
            free(tile);
        }
    free(whole);
    return error;
}
