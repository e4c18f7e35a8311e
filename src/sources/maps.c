#include "base/memory.h"
#include "materials/energies.h"
#include "sources/internal.h"

static bool read_pages(struct syrisc_source_details *self, struct syrisc_stack *stack,
                       struct syrisc_error *err)
{
    const struct syrisc_stack_shape *shape = syrisc_stack_shape(stack);
    const struct syrisc_source_settings *settings = &self->settings;
    const double *pixel =
        isnan(settings->flux_map_pixel_size[0]) ? shape->pixel_size : settings->flux_map_pixel_size;
    if (!(pixel[0] > 0 && pixel[1] > 0))
        return syrisc_refuse(err, "%s does not state its pixel size; add flux_map_pixel_size",
                             settings->flux_map);
    if (shape->pages != 1 && shape->pages != settings->energy.count)
        return syrisc_refuse(err,
                             "%s has %zu pages, but energy lists %zu; give one page, or one for each energy",
                             settings->flux_map, shape->pages, settings->energy.count);
    if (!(self->pages = syrisc_calloc(shape->pages, sizeof *self->pages, err)))
        return false;
    while (self->page_count < shape->pages) {
        float *pixels = syrisc_calloc(shape->width * shape->height, sizeof *pixels, err);
        self->pages[self->page_count++] =
            (struct syrisc_picture){shape->width, shape->height, {pixel[0], pixel[1]}, pixels};
        if (!pixels || !syrisc_stack_read(stack, self->page_count - 1, pixels, err))
            return false;
    }
    return true;
}

/* One divisor serves all pages, so that their ratios stay. */
static bool scale_pages(struct syrisc_source_details *self, struct syrisc_error *err)
{
    size_t width = self->pages[0].width, count = width * self->pages[0].height;
    double sum = 0, peak = 0;
    for (size_t page = 0; page < self->page_count; page++)
        for (size_t i = 0; i < count; i++) {
            double value = self->pages[page].pixels[i];
            if (!(value >= 0 && isfinite(value)))
                return syrisc_refuse(
                    err,
                    "%s holds %g at column %zu, row %zu of page %zu; a flux must be finite and not negative",
                    self->settings.flux_map, value, i % width, i / width, page + 1);
            sum += value;
            peak = fmax(peak, value);
        }
    if (peak == 0)
        return syrisc_refuse(err, "%s is 0 everywhere", self->settings.flux_map);
    const double divisors[] = {[SYRISC_MAP_BY_MEAN] = sum / (double)(count * self->page_count),
                               [SYRISC_MAP_BY_PEAK] = peak,
                               [SYRISC_MAP_AS_IS] = 1};
    for (size_t page = 0; page < self->page_count; page++)
        for (size_t i = 0; i < count; i++)
            self->pages[page].pixels[i] =
                (float)(self->pages[page].pixels[i] / divisors[self->settings.flux_map_scale]);
    return true;
}

bool syrisc_source_read_maps(struct syrisc_source *self, struct syrisc_inputs *inputs,
                             struct syrisc_error *err)
{
    struct syrisc_source_details *details = self->details;
    if (!details->settings.flux_map)
        return true;
    struct syrisc_stack *stack = syrisc_stack_open(details->settings.flux_map, inputs, err);
    bool ok = stack && read_pages(details, stack, err) && scale_pages(details, err);
    syrisc_stack_destroy(stack);
    return ok || syrisc_section_locate(self->section, "flux_map", err);
}

void syrisc_source_select_maps(struct syrisc_source *self, const struct syrisc_band *bands)
{
    struct syrisc_picture *pages = self->details->pages;
    self->maps = pages;
    self->map_count = self->details->page_count > 1 ? self->spectrum.count : self->details->page_count;
    for (size_t i = 0; self->details->page_count > 1 && i < self->map_count; i++) {
        struct syrisc_picture unused = pages[i];
        pages[i] = pages[bands[i].index];
        pages[bands[i].index] = unused;
    }
}

const struct syrisc_picture *syrisc_source_map(const struct syrisc_source *self, double energy)
{
    if (self->map_count < 2)
        return self->map_count ? self->maps : NULL;
    const double *energies = self->spectrum.energies;
    size_t below = syrisc_energies_rank(energies + 1, self->map_count - 2, energy);
    return &self->maps[below + (energy - energies[below] > energies[below + 1] - energy)];
}
