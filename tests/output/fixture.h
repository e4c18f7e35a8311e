/* Small datasets whose every sample is a known function of its place. */
#pragma once
#include "base/hash.h"
#include "output/file.h"
#include "output/reader.h"
#include "support/testing.h"

#include <stdio.h>
#include <unistd.h>

#define SCENE "[sphere bead]\nradius = 10 \xc2\xb5m\n; scene\n"

struct fixture {
    struct syrisc_dataset dataset;
    struct syrisc_store_request request;
    struct syrisc_frame frames[64];
    const char *files[8];
};

static inline void fixture_set_frames(struct fixture *self, size_t darks, size_t flats, size_t projections)
{
    const size_t counts[] = {projections, flats, darks};
    self->dataset.frame_count = 0;
    for (int kind = SYRISC_DARK; kind >= 0; kind--)
        for (size_t i = 0; i < counts[kind]; i++)
            self->frames[self->dataset.frame_count++] = (struct syrisc_frame){
                kind, i, kind ? 0 : 0.1 * (double)i, 0.3 * (double)i, {1e-6, 2e-6 * (double)i, 0}, NAN, NULL};
}

/* A scan of 1 dark, 2 flats and 5 projections into the files, whose list ends with NULL. */
static inline void fixture_init(struct fixture *self, const char *const *names)
{
    static const double distances[] = {0.1, 0.25};
    *self = (struct fixture){.request = {.dataset_count = 1, .fingerprint = 1, .team = {0, 1, NULL, NULL}}};
    self->request.datasets = &self->dataset;
    self->dataset = (struct syrisc_dataset){.quantity = "intensity",
                                            .unit = "counts",
                                            .files = self->files,
                                            .width = 23,
                                            .height = 17,
                                            .layers = 1,
                                            .is_series = true,
                                            .frames = self->frames,
                                            .distances = distances,
                                            .distance_count = 1,
                                            .pixel_size = {0.4e-6, 0.65e-6},
                                            .source_distance = INFINITY,
                                            .optics = {20, 1e-6, 1e-9},
                                            .exposure = NAN,
                                            .axis = 11,
                                            .scene = SCENE};
    fixture_set_frames(self, 1, 2, 5);
    for (; *names; names++)
        self->files[self->dataset.file_count++] = test_path(*names);
}

#define FIXTURE(name, ...)                                                                                   \
    struct fixture name;                                                                                     \
    fixture_init(&(name), (const char *[]){__VA_ARGS__, NULL})

/* Whole numbers below 251, which every sample type holds. `part` is 1 for the imaginary one. */
static inline float fixture_value(const struct syrisc_frame *frame, size_t plane, size_t x, size_t y,
                                  size_t part)
{
    return (float)((syrisc_frame_key(frame) * 31 + plane * 59 + y * 7 + x + part * 100) % 251);
}

static inline void put_sample(void *pixels, size_t index, enum syrisc_sample sample, float real,
                              float imaginary)
{
    if (sample == SYRISC_UINT8)
        ((uint8_t *)pixels)[index] = (uint8_t)real;
    else if (sample == SYRISC_UINT16)
        ((uint16_t *)pixels)[index] = (uint16_t)real;
    else if (sample == SYRISC_UINT32)
        ((uint32_t *)pixels)[index] = (uint32_t)real;
    else if (sample == SYRISC_FLOAT32 || sample == SYRISC_COMPLEX64)
        memcpy((char *)pixels + index * syrisc_sample_size(sample), (float[]){real, imaginary},
               syrisc_sample_size(sample));
    else
        memcpy((char *)pixels + index * syrisc_sample_size(sample), (double[]){real, imaginary},
               syrisc_sample_size(sample));
}

/* Rows are padded in odd frames. */
static inline bool fixture_write_patch(const struct fixture *self, struct syrisc_store *store,
                                       struct syrisc_patch patch, struct syrisc_error *err)
{
    const struct syrisc_dataset *dataset = &self->dataset;
    patch.row_stride = patch.width + patch.frame % 2 * 3;
    patch.layer_stride = patch.row_stride * patch.height + 5;
    void *pixels =
        syrisc_calloc(patch.layer_stride * dataset->layers, syrisc_sample_size(dataset->sample), err);
    if (!pixels)
        return false;
    for (size_t i = 0; i < dataset->layers * patch.height * patch.width; i++) {
        size_t x = i % patch.width, y = i / patch.width % patch.height,
               layer = i / patch.width / patch.height;
        size_t plane = patch.distance * dataset->layers + layer;
        const struct syrisc_frame *frame = &self->frames[patch.frame];
        put_sample(pixels, layer * patch.layer_stride + y * patch.row_stride + x, dataset->sample,
                   fixture_value(frame, plane, patch.x + x, patch.y + y, 0),
                   fixture_value(frame, plane, patch.x + x, patch.y + y, 1));
    }
    patch.pixels = pixels;
    bool ok = syrisc_store_write(store, &patch, err);
    free(pixels);
    return ok;
}

static inline size_t fixture_tiles(const struct fixture *self, size_t tile)
{
    const struct syrisc_dataset *dataset = &self->dataset;
    return dataset->frame_count * dataset->distance_count * syrisc_divide_up(dataset->width, tile) *
           syrisc_divide_up(dataset->height, tile);
}

static inline struct syrisc_patch fixture_tile(const struct fixture *self, size_t tile, size_t index)
{
    const struct syrisc_dataset *dataset = &self->dataset;
    size_t across = syrisc_divide_up(dataset->width, tile), down = syrisc_divide_up(dataset->height, tile);
    size_t x = index % across * tile, y = index / across % down * tile, image = index / across / down;
    return (struct syrisc_patch){.frame = image / dataset->distance_count,
                                 .distance = image % dataset->distance_count,
                                 .x = x,
                                 .y = y,
                                 .width = SYRISC_MIN(tile, dataset->width - x),
                                 .height = SYRISC_MIN(tile, dataset->height - y)};
}

/* Writes the missing ones of the last `most` tiles, backwards, and returns how many those were. */
static inline size_t fixture_write(const struct fixture *self, struct syrisc_store *store, size_t tile,
                                   size_t most)
{
    size_t written = 0;
    for (size_t index = fixture_tiles(self, tile); index-- > 0 && most-- > 0;) {
        struct syrisc_patch patch = fixture_tile(self, tile, index);
        if (syrisc_store_has(store, &patch))
            continue;
        assert_ok(fixture_write_patch(self, store, patch, &test_error));
        written++;
    }
    return written;
}

static inline struct syrisc_store *fixture_open(const struct fixture *self)
{
    struct syrisc_store *store;
    assert_ok(store = syrisc_store_open(&self->request, &test_error));
    return store;
}

static inline void fixture_commit(struct syrisc_store *store)
{
    struct syrisc_texts written = {0};
    assert_ok(syrisc_store_commit(store, &written, &test_error));
    assert_true(written.count > 0);
    syrisc_texts_clear(&written);
    syrisc_store_destroy(store);
}

/* Returns how many tiles it had to write. */
static inline size_t fixture_run(const struct fixture *self, size_t tile)
{
    struct syrisc_store *store = fixture_open(self);
    size_t written = fixture_write(self, store, tile, SIZE_MAX);
    fixture_commit(store);
    return written;
}

static inline void verify_frame(const struct fixture *self, struct syrisc_reader *reader, size_t index,
                                const struct syrisc_frame *frame)
{
    const struct syrisc_dataset *dataset = &self->dataset;
    size_t parts = dataset->sample >= SYRISC_COMPLEX64 ? 2 : 1, area = dataset->width * dataset->height;
    const struct syrisc_image *image;
    float *pixels;
    assert_ok(image = syrisc_reader_describe(reader, frame->kind, index, &test_error));
    assert_true(image->width == dataset->width && image->height == dataset->height);
    assert_int_equal(image->layers, dataset->distance_count * dataset->layers * parts);
    assert_true(image->frame == frame->number && image->angle == frame->angle && image->time == frame->time);
    assert_true(image->position[1] == frame->position[1] && isnan(image->value));
    assert_ok(pixels = syrisc_calloc(area * image->layers, sizeof *pixels, &test_error));
    assert_ok(syrisc_reader_read(reader, frame->kind, index, pixels, &test_error));
    for (size_t i = 0; i < area * image->layers; i++)
        assert_near(pixels[i],
                    fixture_value(frame, i / area / parts, i % dataset->width, i % area / dataset->width,
                                  i / area % parts),
                    0);
    free(pixels);
}

static inline void fixture_verify(const struct fixture *self, const char *path)
{
    struct syrisc_reader *reader;
    assert_ok(reader = syrisc_reader_open(path, &test_error));
    const struct syrisc_dataset *stored = syrisc_reader_dataset(reader);
    assert_string_equal(syrisc_reader_scene(reader), self->dataset.scene);
    assert_true(stored->pixel_size[1] == self->dataset.pixel_size[1] &&
                stored->optics.energy == self->dataset.optics.energy);
    assert_true(isinf(stored->source_distance) && isnan(stored->exposure) && stored->distances[0] == 0.1);
    size_t counts[3] = {0};
    for (const struct syrisc_frame *frame = self->frames; frame < self->frames + self->dataset.frame_count;
         frame++)
        verify_frame(self, reader, counts[frame->kind]++, frame);
    for (int kind = 0; kind < 3; kind++)
        assert_int_equal(syrisc_reader_count(reader, kind), counts[kind]);
    syrisc_reader_destroy(reader);
}

static inline bool exists(const char *name)
{
    return access(test_path(name), F_OK) == 0;
}
