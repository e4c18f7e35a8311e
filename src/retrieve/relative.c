#include "retrieve/relative.h"

#include "base/memory.h"

#include <float.h>
#include <math.h>

enum { MOST_RELATIVE = 4 }; /* that fringes reach, relative to the empty beam */
#define DEAD_SHARE 0.05f    /* of what a pixel's neighbours on both sides read */

/* Without flats, another program's images must already have been divided by the empty beam. */
static bool check_relative(struct syrisc_retrieval *retrieval, struct syrisc_error *err)
{
    struct syrisc_measured *measured = &retrieval->measured;
    bool is_new;
    if (!syrisc_measured_begin(measured, 0, 0, &is_new, err) ||
        !syrisc_measured_read(measured, SYRISC_PROJECTION, 0, retrieval->pixels, err))
        return false;
    size_t bright = 0;
    for (size_t i = 0; i < measured->count; i++)
        bright += retrieval->pixels[i] > MOST_RELATIVE;
    return 10 * bright <= measured->count ||
           syrisc_retrieval_refuse_missing(retrieval, "the counts of the empty beam", NULL,
                                           "--flats FILE or --flat-level COUNTS", err);
}

static bool settle_level(struct syrisc_relative *self, struct syrisc_error *err)
{
    struct syrisc_retrieval *retrieval = self->retrieval;
    const struct syrisc_dataset *dataset = retrieval->measured.dataset;
    if (!dataset->scene && !(dataset->empty_beam > 0)) {
        self->level = 1;
        return check_relative(retrieval, err);
    }
    for (size_t i = 0; i < retrieval->setup_count; i++)
        if (!(retrieval->setups[i].empty_beam > 0))
            return syrisc_retrieval_refuse_missing(
                retrieval, "the empty beam", NULL,
                "flats = 1 to its [scan], --flats FILE or --flat-level COUNTS", err);
    return true;
}

bool syrisc_relative_init(struct syrisc_relative *self, struct syrisc_retrieval *retrieval, double flat_level,
                          struct syrisc_error *err)
{
    struct syrisc_measured *measured = &retrieval->measured;
    *self = (struct syrisc_relative){.retrieval = retrieval, .level = flat_level, .flat_stride = 1};
    if (isnan(flat_level) && measured->supplies[SYRISC_FLAT].count)
        return (self->flat = syrisc_calloc(measured->bytes, 1, err)) != NULL;
    if (retrieval->options->flats)
        return syrisc_refuse(err, "give --flats or --flat-level, not both");
    measured->scales_by_time = measured->scales_by_monitor = false;
    if (isnan(flat_level) && !settle_level(self, err))
        return false;
    retrieval->flat_level = isnan(self->level) ? retrieval->setups->empty_beam : self->level;
    return true;
}

void syrisc_mark_dead_pixels(float *flat, size_t width, size_t height)
{
    for (size_t y = 0; y < height; y++)
        for (size_t x = 0; x < width; x++) {
            float *pixel = flat + y * width + x;
            float across = x && x + 1 < width ? fminf(pixel[-1], pixel[1]) : 0;
            float down = y && y + 1 < height ? fminf(*(pixel - width), pixel[width]) : 0;
            if (*pixel <= 0 || *pixel < DEAD_SHARE * across || *pixel < DEAD_SHARE * down)
                *pixel = NAN;
        }
}

/* No photon at all is a fair count in a dim, noisy image, but not among neighbours that agree. */
static bool is_dropout(const float *pixels, size_t at, size_t width, size_t height)
{
    size_t x = at % width, y = at / width;
    float least = INFINITY, most = 0;
    for (size_t row = y ? y - 1 : 0; row <= y + 1 && row < height; row++)
        for (size_t column = x ? x - 1 : 0; column <= x + 1 && column < width; column++)
            if (row != y || column != x) {
                least = fminf(least, pixels[row * width + column]);
                most = fmaxf(most, pixels[row * width + column]);
            }
    return least > 0.7f * most;
}

bool syrisc_relative_read(struct syrisc_relative *self, size_t distance, size_t projection, float *pixels,
                          struct syrisc_error *err)
{
    struct syrisc_measured *measured = &self->retrieval->measured;
    size_t width = measured->dataset->width, height = measured->dataset->height;
    bool is_new;
    if (!syrisc_measured_begin(measured, distance, projection, &is_new, err))
        return false;
    if (self->flat && (is_new || !self->has_flat)) {
        self->has_flat = true;
        if (!syrisc_measured_flat(measured, self->first_flat, self->flat_stride, self->flat, err) ||
            !syrisc_measured_check_beam(measured, self->flat, err))
            return false;
        syrisc_mark_dead_pixels(self->flat, width, height);
    }
    if (!syrisc_measured_read(measured, SYRISC_PROJECTION, projection, pixels, err))
        return false;
    float level =
        (float)(isnan(self->level) ? syrisc_retrieval_setup(self->retrieval, projection, distance)->empty_beam
                                   : self->level);
    const float *flat = self->flat;
    int has_bad = 0;
    for (size_t i = 0, count = measured->count; i < count; i++) {
        pixels[i] /= flat ? flat[i] : level;
        has_bad |= !(pixels[i] > 0) | (pixels[i] > FLT_MAX);
    }
    if (!has_bad)
        return true;
    for (size_t i = 0; i < measured->count; i++)
        if (pixels[i] < 0 || (pixels[i] == 0 && is_dropout(pixels, i, width, height)))
            pixels[i] = NAN;
    return syrisc_measured_fill(measured, projection, pixels, 1, NULL, err);
}

void syrisc_relative_clear(struct syrisc_relative *self)
{
    free(self->flat);
    self->flat = NULL;
}
