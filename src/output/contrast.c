/* Chooses the values that a picture shows as black and as white. */
#include "base/memory.h"
#include "output/view.h"

#include <math.h>

#define BINS 16384
#define MOST_ROWS 4096      /* of a taller image, evenly spaced ones stand for all */
#define CLIPPED 0.002       /* at each end */
#define LEAST_CONTRAST 1e-4 /* relative; below it lies rounding, which must not show */

struct histogram {
    float low, high;
    uint64_t total, counts[BINS];
};

static void widen(struct histogram *self, const float *row, size_t width)
{
    for (size_t x = 0; x < width; x++) {
        if (!isfinite(row[x]))
            continue;
        self->low = SYRISC_MIN(self->low, row[x]);
        self->high = SYRISC_MAX(self->high, row[x]);
    }
}

static void count(struct histogram *self, const float *row, size_t width)
{
    double scale = BINS / ((double)self->high - self->low);
    for (size_t x = 0; x < width; x++) {
        if (!(row[x] >= self->low && row[x] <= self->high))
            continue;
        size_t bin = (size_t)(((double)row[x] - self->low) * scale);
        self->counts[SYRISC_MIN(bin, BINS - 1)]++;
        self->total++;
    }
}

static bool visit(struct syrisc_picture_view *view, struct histogram *histogram,
                  void (*visitor)(struct histogram *, const float *, size_t), struct syrisc_error *err)
{
    float *row = syrisc_calloc(view->width, sizeof *row, err);
    bool ok = row != NULL;
    for (size_t y = 0; ok && y < view->height; y += syrisc_divide_up(view->height, MOST_ROWS))
        if ((ok = syrisc_picture_view_row(view, y, row, err)))
            visitor(histogram, row, view->width);
    free(row);
    return ok;
}

/* An even background would make a small sample count as outliers. Removes it, and returns its bin. */
static size_t drop_background(struct histogram *self)
{
    size_t mode = 0;
    for (size_t bin = 0; bin < BINS; bin++)
        if (self->counts[bin] > self->counts[mode])
            mode = bin;
    uint64_t near = 0;
    for (size_t bin = mode - SYRISC_MIN(mode, 2); bin < SYRISC_MIN(mode + 3, BINS); bin++)
        near += self->counts[bin];
    if (2 * near < self->total)
        return mode;
    for (size_t bin = mode - SYRISC_MIN(mode, 32); bin < SYRISC_MIN(mode + 33, BINS); bin++) {
        self->total -= self->counts[bin];
        self->counts[bin] = 0;
    }
    return mode;
}

static struct syrisc_view_range clip(struct histogram *self)
{
    size_t mode = drop_background(self), low = 0, high = BINS - 1;
    uint64_t allowed = (uint64_t)(CLIPPED * (double)self->total);
    for (uint64_t below = 0; low < mode && (below += self->counts[low]) <= allowed;)
        low++;
    for (uint64_t above = 0; high > mode && (above += self->counts[high]) <= allowed;)
        high--;
    double step = ((double)self->high - self->low) / BINS;
    return (struct syrisc_view_range){self->low + (double)low * step, self->low + (double)(high + 1) * step};
}

bool syrisc_picture_view_choose_range(struct syrisc_picture_view *self, struct syrisc_error *err)
{
    struct histogram *histogram = syrisc_calloc(1, sizeof *histogram, err);
    if (!histogram)
        return false;
    histogram->low = INFINITY;
    histogram->high = -INFINITY;
    bool ok = visit(self, histogram, widen, err);
    struct syrisc_view_range range = {0, 0};
    if (histogram->low == histogram->high)
        range.black = range.white = histogram->low;
    if (ok && histogram->low < histogram->high && (ok = visit(self, histogram, count, err)))
        range = clip(histogram);
    free(histogram);
    double middle = (range.black + range.white) / 2, least = LEAST_CONTRAST * fabs(middle);
    if (range.white - range.black < least)
        range = (struct syrisc_view_range){middle - least / 2, middle + least / 2};
    self->range = range.white > range.black ? range : (struct syrisc_view_range){0, 1};
    return ok;
}
