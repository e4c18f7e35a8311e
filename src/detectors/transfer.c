#include "detectors/transfer.h"

#include "base/memory.h"

#include <complex.h>

/* Aliases on each side that are summed one by one: for Gaussians, and for blurs that are not separable. */
enum { MOST_ALIASES = 64, FEW_ALIASES = 3 };

static double sinc(double frequency)
{
    return frequency == 0 ? 1 : sin(M_PI * frequency) / (M_PI * frequency);
}

static double gaussian(double variance, double frequency)
{
    return exp(-2 * M_PI * M_PI * variance * frequency * frequency);
}

static double through_box(double box, double variance, double frequency)
{
    return fabs(sinc(box * frequency)) * gaussian(variance, frequency);
}

/* The squares of a pixel's sinc add to 1 over all aliases, which gives the sum's remainder. */
static double with_aliases(double box, double variance, double frequency)
{
    double nearest = frequency - rint(frequency), sum = 0, left = 1, fading = 1;
    for (int k = 0; k <= MOST_ALIASES && fading > 1e-9 && variance > 0; k++) {
        for (int side = -1; side <= (k ? 1 : -1); side += 2) {
            double share = pow(sinc(box * (nearest + side * k)), 2);
            sum += share * gaussian(variance, nearest + side * k);
            left -= share;
        }
        fading = gaussian(variance, k + 0.5);
    }
    return sum + left * fading;
}

static bool add_separable(double (*along)(double box, double variance, double frequency), double box,
                          struct syrisc_part part, struct syrisc_frequencies frequencies, double *sums,
                          struct syrisc_error *err)
{
    double *row = syrisc_calloc(frequencies.count[0], sizeof *row, err);
    if (!row)
        return false;
    for (size_t x = 0; x < frequencies.count[0]; x++)
        row[x] = along(box, part.variance[0], frequencies.along[0][x]);
    for (size_t y = 0; y < frequencies.count[1]; y++) {
        double factor = part.share * along(box, part.variance[1], frequencies.along[1][y]);
        for (size_t x = 0; x < frequencies.count[0]; x++)
            *sums++ += factor * row[x];
    }
    free(row);
    return true;
}

static struct syrisc_part part_of(const struct syrisc_mixture *mixture, size_t index)
{
    return mixture->count ? mixture->parts[index] : (struct syrisc_part){.share = 1};
}

static struct syrisc_part convolve(struct syrisc_part a, struct syrisc_part b)
{
    return (struct syrisc_part){a.share * b.share,
                                {a.variance[0] + b.variance[0], a.variance[1] + b.variance[1]}};
}

/* A map's mean stands for all of it. */
static double width_of(const struct syrisc_blur *self, int axis)
{
    const struct syrisc_pattern *map = &self->pattern;
    size_t area = map->width * map->height;
    double sum = 0;
    for (size_t i = 0; i < area; i++)
        sum += map->values[(axis ? map->pages - 1 : 0) * area + i];
    return self->width[axis] * (area ? sum / (double)area : 1);
}

static struct syrisc_part core_of(const struct syrisc_blur *self)
{
    return (struct syrisc_part){1, {pow(width_of(self, 0), 2), pow(width_of(self, 1), 2)}};
}

static bool is_gaussian(const struct syrisc_blur *self)
{
    return self->kind != SYRISC_MEASURED_BLUR && !self->is_disk;
}

bool syrisc_weights_mtf(const struct syrisc_weights *self, struct syrisc_frequencies frequencies, double *mtf,
                        struct syrisc_error *err)
{
    double complex *rows = syrisc_calloc(self->size[1], sizeof *rows, err);
    double total = 0;
    for (size_t i = 0; i < self->size[0] * self->size[1]; i++)
        total += self->values[i];
    for (size_t x = 0; rows && x < frequencies.count[0]; x++) {
        double complex turn = cexp(2 * M_PI * I * frequencies.along[0][x] * self->pitch[0]);
        for (size_t j = 0; j < self->size[1]; j++) {
            rows[j] = 0;
            for (size_t i = 0; i < self->size[0]; i++)
                rows[j] = rows[j] * turn + self->values[j * self->size[0] + i];
        }
        for (size_t y = 0; y < frequencies.count[1]; y++) {
            double complex sum = 0, down = cexp(2 * M_PI * I * frequencies.along[1][y] * self->pitch[1]);
            for (size_t j = 0; j < self->size[1]; j++)
                sum = sum * down + rows[j];
            mtf[y * frequencies.count[0] + x] = total > 0 ? cabs(sum) / total : 0;
        }
    }
    bool ok = rows;
    free(rows);
    return ok;
}

/* Of a disk or a PSF, without the detector's pixel. */
static bool window_mtf(const struct syrisc_blur *self, struct syrisc_frequencies frequencies, double *mtf,
                       struct syrisc_error *err)
{
    const struct syrisc_pattern *psf = &self->pattern;
    const struct syrisc_weights weights = {
        psf->values, {psf->width, psf->height}, {self->width[0], self->width[1]}};
    if (!self->is_disk && !syrisc_weights_mtf(&weights, frequencies, mtf, err))
        return false;
    double width[2];
    for (int axis = 0; axis < 2; axis++)
        width[axis] = self->is_disk ? width_of(self, axis) : self->width[axis];
    for (size_t i = 0; !self->after_binning && i < frequencies.count[0] * frequencies.count[1]; i++) {
        double x = width[0] * frequencies.along[0][i % frequencies.count[0]],
               y = width[1] * frequencies.along[1][i / frequencies.count[0]], phase = 2 * M_PI * hypot(x, y);
        mtf[i] = fabs(!self->is_disk ? mtf[i] * sinc(x) * sinc(y) : phase > 0 ? 2 * j1(phase) / phase : 1);
    }
    return true;
}

/* Adds the `power` of the MTF, summed over so many aliases on each side. */
static bool add_window(const struct syrisc_blur *self, double factor, int power, int aliases,
                       struct syrisc_frequencies frequencies, double *sums, struct syrisc_error *err)
{
    size_t width = frequencies.count[0], height = frequencies.count[1], side = 2 * (size_t)aliases + 1;
    double *mtf = syrisc_calloc(width * height + 2 * (width + height), sizeof *mtf, err);
    if (!mtf)
        return false;
    double *along[2] = {mtf + width * height, mtf + width * height + width};
    double *pixel[2] = {along[1] + height, along[1] + height + width};
    bool ok = true;
    for (size_t alias = 0; ok && alias < side * side; alias++) {
        for (int axis = 0; axis < 2; axis++)
            for (size_t i = 0; i < frequencies.count[axis]; i++) {
                double own = frequencies.along[axis][i];
                size_t shift = axis ? alias / side : alias % side;
                along[axis][i] = aliases ? own - rint(own) + (double)shift - aliases : own;
                pixel[axis][i] = power == 2 && self->after_binning ? 1 : fabs(sinc(along[axis][i]));
            }
        ok = window_mtf(self, (struct syrisc_frequencies){{width, height}, {along[0], along[1]}}, mtf, err);
        for (size_t i = 0; ok && i < width * height; i++)
            sums[i] += factor * pow(mtf[i] * pixel[0][i % width] * pixel[1][i / width], power);
    }
    free(mtf);
    return ok;
}

bool syrisc_blur_add_mtf(const struct syrisc_blur *self, const struct syrisc_mixture *layers, double box,
                         struct syrisc_frequencies frequencies, double *sums, struct syrisc_error *err)
{
    if (!is_gaussian(self))
        return add_window(self, 1, 1, 0, frequencies, sums, err);
    struct syrisc_part core = core_of(self);
    for (size_t layer = 0; layer < SYRISC_MAX(layers->count, 1); layer++)
        for (size_t tail = 0; tail < SYRISC_MAX(self->tails.count, 1); tail++)
            if (!add_separable(through_box, box,
                               convolve(core, convolve(part_of(layers, layer), part_of(&self->tails, tail))),
                               frequencies, sums, err))
                return false;
    return true;
}

bool syrisc_blur_add_nps(const struct syrisc_blur *self, const struct syrisc_mixture *layers, double power,
                         struct syrisc_frequencies frequencies, double *sums, struct syrisc_error *err)
{
    if (!is_gaussian(self))
        return add_window(self, power, 2, self->after_binning ? 0 : FEW_ALIASES, frequencies, sums, err);
    struct syrisc_part core = core_of(self);
    size_t tails = SYRISC_MAX(self->tails.count, 1);
    for (size_t layer = 0; layer < SYRISC_MAX(layers->count, 1); layer++) {
        struct syrisc_part once = convolve(core, part_of(layers, layer)), twice = convolve(once, once);
        for (size_t a = 0; a < tails; a++)
            for (size_t b = a; b < tails; b++) {
                twice.share = once.share * power * (a == b ? 1 : 2);
                struct syrisc_part pair = convolve(part_of(&self->tails, a), part_of(&self->tails, b));
                if (!add_separable(with_aliases, 1, convolve(twice, pair), frequencies, sums, err))
                    return false;
            }
    }
    return true;
}
