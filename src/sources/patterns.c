/* Gives each band the map of a source whose flux is no product of two profiles. */
#include "base/memory.h"
#include "sources/internal.h"

#define NARROW_SPECTRUM 5e-4 /* RMS: its mean energy varies too little across the beam to show */
#define STRIPES_PER_SIGMA 3
#define MOST_REFINED 512.0 /* pixels along a flux map */

struct stripes {
    struct syrisc_stripe *items;
    size_t count, capacity;
};

/* Cuts a band so finely that a monochromator passes each part evenly. */
static bool add_stripes(struct stripes *self, const struct syrisc_source_settings *settings, double lowest,
                        double highest, size_t picture, struct syrisc_error *err)
{
    double sigma = syrisc_monochromator_sigma(settings);
    size_t count = 1;
    if (!isnan(sigma)) {
        lowest = fmax(lowest, settings->monochromator - SYRISC_MONOCHROMATOR_REACH * sigma);
        highest = fmin(highest, settings->monochromator + SYRISC_MONOCHROMATOR_REACH * sigma);
        count = (size_t)fmax(ceil((highest - lowest) / sigma * STRIPES_PER_SIGMA), 1);
    }
    if (!syrisc_reserve(&self->items, &self->capacity, self->count + count, sizeof *self->items, err))
        return false;
    double step = (highest - lowest) / (double)count;
    for (size_t i = 0; i < count; i++) {
        double from = fmax(lowest + (double)i * step, SYRISC_MIN_ENERGY),
               to = lowest + (double)(i + 1) * step;
        self->items[self->count++] = (struct syrisc_stripe){
            from, fmax(to, from), syrisc_monochromator_passing(settings, (from + to) / 2), picture};
    }
    return true;
}

static float centre_of(const struct syrisc_picture *picture)
{
    return picture->pixels[picture->width * picture->height / 2];
}

/* The pictures are more exact than the density by which the bands were placed, so they set the photons too.
 */
static void normalise(struct syrisc_source_details *details, struct syrisc_band *bands, size_t count,
                      double total)
{
    for (size_t i = 0; i < count; i++)
        bands[i].photons = details->pattern_count == 1
                               ? bands[i].photons / total * centre_of(details->patterns)
                               : centre_of(&details->patterns[i]);
    for (struct syrisc_picture *picture = details->patterns;
         picture < details->patterns + details->pattern_count; picture++) {
        double centre = centre_of(picture);
        for (size_t i = 0; i < picture->width * picture->height; i++)
            picture->pixels[i] = centre > 0 ? (float)fmin(picture->pixels[i] / centre, 1e30) : 0;
    }
}

bool syrisc_source_paint_patterns(struct syrisc_source *self, struct syrisc_band *bands, size_t count,
                                  struct syrisc_error *err)
{
    struct syrisc_source_details *details = self->details;
    if (!self->type->paint)
        return true;
    double total = 0, mean = 0, variance = 0;
    for (size_t i = 0; i < count; i++)
        total += bands[i].photons;
    for (size_t i = 0; i < count; i++)
        mean += bands[i].photons / total * bands[i].mean;
    for (size_t i = 0; i < count; i++)
        variance += bands[i].photons / total * pow(bands[i].mean / mean - 1, 2);
    /* One flux map may be too large to be copied for every band. */
    bool is_shared =
        details->page_count == 1 || (!details->page_count && variance < NARROW_SPECTRUM * NARROW_SPECTRUM);
    size_t pictures = is_shared ? 1 : count;
    struct stripes stripes = {0};
    bool ok = (details->patterns = syrisc_calloc(pictures, sizeof *details->patterns, err));
    details->pattern_count = ok ? pictures : 0;
    for (size_t i = 0; ok && i < pictures; i++)
        ok = add_stripes(&stripes, &details->settings, bands[i].limits[0],
                         bands[is_shared ? count - 1 : i].limits[1], i, err);
    ok = ok && self->type->paint(details->kind, stripes.items, stripes.count, mean, details->patterns, err);
    free(stripes.items);
    if (ok)
        normalise(details, bands, count, total);
    return ok;
}

/* Bilinear, level out to its edges, and 0 beyond them, as the kernels read it. */
static double picture_at(const struct syrisc_picture *picture, double x, double y)
{
    double width = (double)picture->width, height = (double)picture->height;
    x /= picture->pixel_size[0];
    y /= picture->pixel_size[1];
    if (fabs(x) > width / 2 || fabs(y) > height / 2)
        return 0;
    x = fmin(fmax(x + (width - 1) / 2, 0), width - 1);
    y = fmin(fmax(y + (height - 1) / 2, 0), height - 1);
    size_t left = (size_t)x, right = (size_t)ceil(x);
    const float *upper = picture->pixels + (size_t)y * picture->width,
                *lower = picture->pixels + (size_t)ceil(y) * picture->width;
    double across = x - floor(x), down = y - floor(y);
    return (1 - down) * ((1 - across) * upper[left] + across * upper[right]) +
           down * ((1 - across) * lower[left] + across * lower[right]);
}

/* On the map's own grid, which is refined where it is too coarse for the pattern. */
static bool multiply(struct syrisc_picture *pattern, const struct syrisc_picture *map,
                     struct syrisc_error *err)
{
    size_t counts[2] = {map->width, map->height};
    double pixel[2];
    for (int axis = 0; axis < 2; axis++) {
        double wanted = ceil(map->pixel_size[axis] / pattern->pixel_size[axis]);
        size_t factor = (size_t)fmax(fmin(wanted, MOST_REFINED / (double)counts[axis]), 1);
        counts[axis] *= factor;
        pixel[axis] = map->pixel_size[axis] / (double)factor;
    }
    float *pixels = syrisc_calloc(counts[0] * counts[1], sizeof *pixels, err);
    if (!pixels)
        return false;
    for (size_t row = 0; row < counts[1]; row++)
        for (size_t column = 0; column < counts[0]; column++) {
            double x = ((double)column + 0.5 - (double)counts[0] / 2) * pixel[0],
                   y = ((double)row + 0.5 - (double)counts[1] / 2) * pixel[1];
            pixels[row * counts[0] + column] = (float)(picture_at(map, x, y) * picture_at(pattern, x, y));
        }
    free(pattern->pixels);
    *pattern = (struct syrisc_picture){counts[0], counts[1], {pixel[0], pixel[1]}, pixels};
    return true;
}

bool syrisc_source_apply_patterns(struct syrisc_source *self, struct syrisc_error *err)
{
    struct syrisc_source_details *details = self->details;
    if (!details->pattern_count)
        return true;
    for (size_t i = 0; i < self->map_count; i++)
        if (!multiply(&details->patterns[i], &self->maps[i], err))
            return false;
    self->maps = details->patterns;
    self->map_count = details->pattern_count;
    return true;
}
