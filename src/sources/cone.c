#include "sources/cone.h"
#include "base/memory.h"

#include <math.h>

#define BLUR_REACH 4.0      /* sigmas */
#define CELLS_PER_SIGMA 1.5 /* of one electron's cone */
#define DARK_BEYOND 3.0     /* past the electrons' greatest deflection */

/* That of harmonic 1, times its slowing. */
static double unit_energy(const struct syrisc_cone_source *source)
{
    return source->first_energy * syrisc_harmonic_slowing(source->deflection, 0, 0);
}

double syrisc_cone_width(const struct syrisc_cone_source *source, double energy)
{
    return sqrt(unit_energy(source) / (4 * source->periods * energy));
}

static void lay_out(struct syrisc_cone *self, struct syrisc_cone_grid grid)
{
    const struct syrisc_cone_source *source = &self->source;
    double width = syrisc_cone_width(source, grid.energy), extents[2], pixels[2], seen[2], cells;
    for (int axis = 0; axis < 2; axis++) {
        double dark = (axis ? 0 : source->deflection) + DARK_BEYOND,
               reach = BLUR_REACH * source->spreads[axis];
        seen[axis] = fmin(grid.window[axis], dark + reach);
        extents[axis] = fmin(grid.window[axis] + reach, dark);
        pixels[axis] = hypot(width, source->spreads[axis]) / grid.pixels_per_sigma;
        self->steps[axis] = fmin(pixels[axis], width / CELLS_PER_SIGMA);
    }
    /* An axis of a single cell cannot be thinned, so this may take several rounds. */
    while ((cells = (ceil(extents[0] / self->steps[0]) + 1) * (ceil(extents[1] / self->steps[1]) + 1)) >
           grid.most_cells)
        for (int axis = 0; axis < 2; axis++)
            self->steps[axis] *= 1.02 * sqrt(cells / grid.most_cells);
    for (int axis = 0; axis < 2; axis++) {
        double step = self->steps[axis] = fmax(self->steps[axis], extents[axis] / (SYRISC_CONE_SIDE - 2));
        self->counts[axis] = (int)ceil(extents[axis] / step) + 1;
        self->strides[axis] = (int)fmin(fmax(pixels[axis] / step, 1), 1e6);
        self->outputs[axis] =
            (int)fmin(ceil(seen[axis] / (step * self->strides[axis])) + 1, self->counts[axis]);
        self->taps[axis] = (int)fmin(BLUR_REACH * source->spreads[axis] / step,
                                     (double)self->strides[axis] * self->outputs[axis] + self->counts[axis]);
    }
}

static bool make_kernel(struct syrisc_cone *self, int axis, struct syrisc_error *err)
{
    double sigma = self->source.spreads[axis] / self->steps[axis], sum = 1;
    double *kernel = self->kernels[axis] = syrisc_calloc((size_t)self->taps[axis] + 1, sizeof *kernel, err);
    if (!kernel)
        return false;
    kernel[0] = 1;
    for (int tap = 1; tap <= self->taps[axis]; tap++) {
        kernel[tap] = exp(-pow(tap / sigma, 2) / 2);
        sum += 2 * kernel[tap];
    }
    for (int tap = 0; tap <= self->taps[axis]; tap++)
        kernel[tap] /= sigma > 2 ? sigma * sqrt(2 * M_PI) : sum; /* a wide one may be cut short */
    return true;
}

bool syrisc_cone_init(struct syrisc_cone *self, const struct syrisc_cone_source *source,
                      struct syrisc_cone_grid grid, struct syrisc_error *err)
{
    *self = (struct syrisc_cone){.source = *source};
    lay_out(self, grid);
    float *strengths = self->strengths = syrisc_calloc((size_t)self->counts[0] * (size_t)self->counts[1],
                                                       (size_t)source->harmonics * sizeof *strengths, err);
    if (!strengths)
        return false;
    for (int row = 0; row < self->counts[1]; row++)
        for (int column = 0; column < self->counts[0]; column++, strengths += source->harmonics) {
            double x = column * self->steps[0], y = row * self->steps[1];
            double order =
                source->highest_energy / unit_energy(source) *
                syrisc_harmonic_slowing(source->deflection, x + self->steps[0], y + self->steps[1]);
            syrisc_harmonic_strengths(source->deflection, x, y, (int)fmin(order + 2, source->harmonics),
                                      strengths);
        }
    return make_kernel(self, 0, err) && make_kernel(self, 1, err);
}

void syrisc_cone_clear(struct syrisc_cone *self)
{
    free(self->kernels[0]);
    free(self->kernels[1]);
    free(self->strengths);
    *self = (struct syrisc_cone){0};
}

/* `from` and `to` are energies over that of harmonic 1 in this direction. The two harmonics about each energy
 * count. */
static double photons_between(const struct syrisc_cone_source *source, const float *strengths, double from,
                              double to)
{
    double sum = 0;
    for (int n = from < 1 ? 1 : (int)from; n <= source->harmonics && n < to + 1; n++) {
        const struct syrisc_line_shape *line = &source->lines[n - 1];
        double share = syrisc_line_shape_area(line, source->periods * (to - n)) -
                       syrisc_line_shape_area(line, source->periods * (from - n));
        sum += strengths[n - 1] * share / (n < from ? from : n > to ? to : n);
    }
    return sum * source->periods;
}

/* A ring may be thinner than a cell. The cell then takes the mean over as wide a range of energies as it
 * spans, in whole bands, so that neighbouring bands still add up. */
static double cell_photons(const struct syrisc_cone *self, const float *strengths, double x, double y,
                           double from, double to)
{
    const struct syrisc_cone_source *source = &self->source;
    double across = self->steps[0] * self->steps[0], down = self->steps[1] * self->steps[1];
    double slowing = syrisc_harmonic_slowing(source->deflection, x, y), middle = (from + to) / 2,
           order = middle * slowing;
    int nearest = order < 1 ? 1 : order > source->harmonics ? source->harmonics : (int)(order + 0.5);
    /* Twelve times the variance of the order within the cell. */
    double spanned = middle * middle * (across * (4 * x * x + across / 15) + down * (4 * y * y + down / 15));
    double line = source->lines[nearest - 1].width / source->periods, band = (to - from) * slowing;
    if (4 * spanned < line * line || 4 * spanned < band * band || !(band > 0))
        return photons_between(source, strengths, from * slowing, to * slowing);
    double bands = floor(sqrt(1 + spanned / (band * band)) + 0.5);
    order += middle * (across + down) / 12;
    return photons_between(source, strengths, order - bands * band / 2, order + bands * band / 2) / bands;
}

void syrisc_cone_add(const struct syrisc_cone *self, double lowest, double highest, double weight,
                     double *cells)
{
    const struct syrisc_cone_source *source = &self->source;
    const float *strengths = self->strengths;
    double unit = unit_energy(source);
    for (int row = 0; row < self->counts[1]; row++)
        for (int column = 0; column < self->counts[0]; column++, strengths += source->harmonics)
            *cells++ += weight * cell_photons(self, strengths, column * self->steps[0], row * self->steps[1],
                                              lowest / unit, highest / unit);
}

/* `values` has one for each cell along the axis, and is mirrored about its first. */
static double blur_at(const struct syrisc_cone *self, int axis, const double *values, int output)
{
    int centre = output * self->strides[axis], last = self->counts[axis] - 1;
    double sum = 0;
    for (int i = SYRISC_MAX(centre - self->taps[axis], -last);
         i <= SYRISC_MIN(centre + self->taps[axis], last); i++)
        sum += self->kernels[axis][abs(i - centre)] * values[abs(i)];
    return sum;
}

void syrisc_cone_blur(const struct syrisc_cone *self, double *cells, float *pixels)
{
    double line[SYRISC_CONE_SIDE] = {0};
    ptrdiff_t pitch = self->counts[0], width = 2 * self->outputs[0] - 1;
    for (int row = 0; row < self->counts[1]; row++) {
        for (int column = 0; column < self->counts[0]; column++)
            line[column] = cells[row * pitch + column];
        for (int column = 0; column < self->outputs[0]; column++)
            cells[row * pitch + column] = blur_at(self, 0, line, column);
    }
    float *centre = pixels + (self->outputs[1] - 1) * width + self->outputs[0] - 1;
    for (int column = 0; column < self->outputs[0]; column++) {
        for (int row = 0; row < self->counts[1]; row++)
            line[row] = cells[row * pitch + column];
        for (int row = 0; row < self->outputs[1]; row++)
            centre[row * width + column] = centre[row * width - column] = centre[-row * width + column] =
                centre[-row * width - column] = (float)fmax(blur_at(self, 1, line, row), 0);
    }
}
