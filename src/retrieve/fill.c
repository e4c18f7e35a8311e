#include "retrieve/fill.h"

#include "base/memory.h"

#include <math.h>

struct image {
    float *pixels;
    size_t width, height;
    double period;
};

/* Gives their count. */
static size_t find_neighbours(const struct image *image, size_t at, size_t neighbours[8])
{
    size_t x = at % image->width, y = at / image->width, count = 0;
    for (size_t row = y ? y - 1 : 0; row <= y + 1 && row < image->height; row++)
        for (size_t column = x ? x - 1 : 0; column <= x + 1 && column < image->width; column++)
            if (row != y || column != x)
                neighbours[count++] = row * image->width + column;
    return count;
}

/* NAN without a good neighbour. */
static float mean_around(const struct image *image, size_t at)
{
    size_t neighbours[8], count = find_neighbours(image, at, neighbours), good = 0;
    double first = NAN, sum = 0;
    for (size_t i = 0; i < count; i++) {
        double value = image->pixels[neighbours[i]];
        if (!isfinite(value))
            continue;
        first = good++ ? first : value;
        sum += image->period ? remainder(value - first, image->period) : value - first;
    }
    double mean = good ? first + sum / (double)good : NAN;
    return (float)(image->period ? remainder(mean, image->period) : mean);
}

/* A pixel that waits in the queue is infinite, and one that is yet to be reached is NAN. */
static void fill_in_layers(const struct image *image, size_t *queue, float *values)
{
    size_t end = 0;
    for (size_t at = 0; at < image->width * image->height; at++) {
        if (isfinite(image->pixels[at]))
            continue;
        bool is_rim = !isnan(mean_around(image, at));
        image->pixels[at] = is_rim ? INFINITY : NAN;
        if (is_rim)
            queue[end++] = at;
    }
    for (size_t first = 0, last = end; first < last; first = last, last = end) {
        for (size_t i = first; i < last; i++)
            values[i] = mean_around(image, queue[i]);
        for (size_t i = first; i < last; i++) {
            size_t neighbours[8];
            image->pixels[queue[i]] = values[i];
            for (size_t n = find_neighbours(image, queue[i], neighbours); n--;)
                if (isnan(image->pixels[neighbours[n]])) {
                    image->pixels[neighbours[n]] = INFINITY;
                    queue[end++] = neighbours[n];
                }
        }
    }
}

bool syrisc_fill(float *pixels, size_t width, size_t height, double period, size_t *count,
                 struct syrisc_error *err)
{
    size_t bad = 0;
    for (size_t at = 0; at < width * height; at++)
        bad += !isfinite(pixels[at]);
    *count = bad;
    if (!bad)
        return true;
    size_t *queue = syrisc_calloc(bad, sizeof *queue, err);
    float *values = queue ? syrisc_calloc(bad, sizeof *values, err) : NULL;
    bool ok = values != NULL;
    if (ok)
        fill_in_layers(&(struct image){pixels, width, height, period}, queue, values);
    free(values);
    free(queue);
    return ok;
}
