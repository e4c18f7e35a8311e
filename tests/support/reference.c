#include "support/reference.h"

#include "support/testing.h"

#include <gsl/gsl_fft_complex.h>

static void *allocate(size_t count, size_t size)
{
    void *memory = syrisc_calloc(count, size, &test_error);
    assert_ok(memory);
    return memory;
}

static long grid_size(const struct syrisc_beamline *beamline, int axis)
{
    for (long size = beamline->axes[axis].extent;; size++) {
        long rest = size;
        for (long factor = 2; factor <= 5; factor++)
            while (rest % factor == 0)
                rest /= factor;
        if (rest == 1 || beamline->periodic)
            return size;
    }
}

static double frequency(long index, long size)
{
    return (double)(2 * index <= size ? index : index - size) / (double)size;
}

static void transform(double complex *grid, const long size[2], gsl_fft_direction sign)
{
    for (int axis = 0; axis < 2; axis++) {
        gsl_fft_complex_wavetable *table = gsl_fft_complex_wavetable_alloc(size[axis]);
        gsl_fft_complex_workspace *work = gsl_fft_complex_workspace_alloc(size[axis]);
        for (long line = 0; line < size[!axis]; line++)
            gsl_fft_complex_transform((double *)(grid + line * (axis ? 1 : size[0])), axis ? size[0] : 1,
                                      size[axis], table, work, sign);
        gsl_fft_complex_workspace_free(work);
        gsl_fft_complex_wavetable_free(table);
    }
}

/* An open grid's kernel is that of a period of four supports or more, tapered and scaled to a sum of 1. */
static void open_factor(double spread, long size, double complex *factor)
{
    double whole = fabs(spread) / 2 + 16, end = fabs(spread) / 2 + 64;
    long period = 256;
    while ((double)period < 4 * ceil(end))
        period *= 2;
    double complex *kernel = allocate(period, sizeof *kernel);
    for (long i = 0; i < period; i++)
        kernel[i] = cexp(-I * M_PI * spread * pow(frequency(i, period), 2));
    transform(kernel, (long[]){period, 1}, gsl_fft_backward);
    for (long offset = 1 - (long)ceil(end); offset < (long)ceil(end); offset++) {
        double past = fmax(fabs((double)offset) - whole, 0) / (end - whole);
        factor[(offset % size + size) % size] += kernel[labs(offset)] * pow(cos(M_PI / 2 * past), 2);
    }
    transform(factor, (long[]){size, 1}, gsl_fft_forward);
    for (long i = size - 1; i >= 0; i--)
        factor[i] /= factor[0];
    free(kernel);
}

static double complex *fresnel_factor(const struct syrisc_beamline *beamline, double spread, long size)
{
    double complex *factor = allocate(size, sizeof *factor);
    if (beamline->periodic)
        for (long i = 0; i < size; i++)
            factor[i] = cexp(-I * M_PI * spread * pow(frequency(i, size), 2));
    else
        open_factor(spread, size, factor);
    return factor;
}

static void step(const struct syrisc_beamline *beamline, double wavelength, double distance,
                 const long size[2], double complex *grid)
{
    const struct syrisc_axis *axes = beamline->axes;
    double complex *factors[2];
    for (int axis = 0; axis < 2; axis++)
        factors[axis] =
            fresnel_factor(beamline, wavelength * distance / pow(axes[axis].pitch, 2), size[axis]);
    transform(grid, size, gsl_fft_forward);
    for (long y = 0; y < size[1]; y++) {
        for (long x = 0; x < size[0]; x++) {
            double complex factor = factors[0][x] * factors[1][y];
            if (beamline->free_space == SYRISC_ANGULAR_SPECTRUM) {
                double sine = wavelength * hypot(frequency(x, size[0]) / axes[0].pitch,
                                                 frequency(y, size[1]) / axes[1].pitch);
                double complex sag = sine * sine / (1 + csqrt(1 - sine * sine));
                factor =
                    cexp(2 * M_PI / wavelength * (fabs(distance) * cimag(sag) - I * distance * creal(sag)));
            }
            grid[y * size[0] + x] *= factor / (double)(size[0] * size[1]);
        }
    }
    transform(grid, size, gsl_fft_backward);
    free(factors[0]);
    free(factors[1]);
}

static void transmit(const struct syrisc_beamline *beamline, size_t plane, const double *maps, size_t energy,
                     const long size[2], double complex *grid)
{
    const struct syrisc_plane *crossing = &beamline->planes[plane];
    long width = beamline->axes[0].extent, height = beamline->axes[1].extent;
    double wavenumber = 2 * M_PI * beamline->energies[energy] / SYRISC_HC;
    for (long y = 0; y < size[1]; y++) {
        for (long x = 0; x < size[0]; x++) {
            bool inside = x < width && y < height;
            double complex exponent = 0;
            for (size_t m = 0; inside && m < crossing->material_count; m++) {
                struct syrisc_index index = crossing->indices[energy * crossing->material_count + m];
                exponent -= wavenumber * maps[(m * height + y) * width + x] * (index.beta + I * index.delta);
            }
            double complex *wave = &grid[y * size[0] + x];
            *wave = inside ? (plane ? *wave : 1) * cexp(exponent) : 0;
        }
    }
}

/* The Fresnel integral as a sum along one axis; the result has the two axes swapped. */
static double complex *zoom(const struct syrisc_axis *axis, double lambda_z, const double complex *grid,
                            long stride, long lines)
{
    double complex *result = allocate(axis->keep_count * lines, sizeof *result);
    for (long to = 0; to < axis->keep_count; to++) {
        for (long from = 0; from < axis->extent; from++) {
            double offset = axis->zoom_first + (double)to * axis->zoom_pitch - (double)from * axis->pitch;
            double complex term =
                axis->pitch / csqrt(I * lambda_z) * cexp(I * M_PI * offset * offset / lambda_z);
            double past_nyquist = fmin(fmax(fabs(offset) * axis->pitch / lambda_z - 0.5, 0), 0.25);
            term *= pow(cos(2 * M_PI * past_nyquist), 2);
            for (long line = 0; line < lines; line++)
                result[to * lines + line] += term * grid[line * stride + from];
        }
    }
    return result;
}

double complex *reference_field(const struct syrisc_beamline *beamline, const double *const *maps,
                                size_t energy)
{
    const struct syrisc_axis *axes = beamline->axes;
    long size[2] = {grid_size(beamline, 0), grid_size(beamline, 1)};
    double wavelength = SYRISC_HC / beamline->energies[energy], distance = 0;
    double complex *grid = allocate(size[0] * size[1], sizeof *grid), *kept;
    for (size_t plane = 0; plane < beamline->plane_count; plane++) {
        transmit(beamline, plane, maps[plane], energy, size, grid);
        distance = beamline->planes[plane].distance;
        if (distance != 0 && (beamline->free_space != SYRISC_ZOOM || plane + 1 < beamline->plane_count))
            step(beamline, wavelength, distance, size, grid);
    }
    if (beamline->free_space == SYRISC_ZOOM) {
        double complex *halfway = zoom(&axes[0], wavelength * distance, grid, size[0], axes[1].extent);
        kept = zoom(&axes[1], wavelength * distance, halfway, axes[1].extent, axes[0].keep_count);
        free(halfway);
    } else {
        kept = allocate(axes[0].keep_count * axes[1].keep_count, sizeof *kept);
        for (long y = 0; y < axes[1].keep_count; y++)
            memcpy(kept + y * axes[0].keep_count,
                   grid + (axes[1].keep_first + y) * size[0] + axes[0].keep_first,
                   axes[0].keep_count * sizeof *kept);
    }
    free(grid);
    return kept;
}

double *reference_image(const struct syrisc_beamline *beamline, const double *const *maps,
                        const double *const profiles[2])
{
    size_t width = beamline->axes[0].keep_count, height = beamline->axes[1].keep_count, area = width * height;
    double *image = allocate(beamline->channels * area, sizeof *image);
    for (size_t energy = 0; energy < beamline->energy_count; energy++) {
        double complex *field = reference_field(beamline, maps, energy);
        for (size_t i = 0; i < area; i++) {
            double intensity = creal(field[i] * conj(field[i]));
            if (beamline->has_profile[0])
                intensity *= profiles[0][energy * width + i % width];
            if (beamline->has_profile[1])
                intensity *= profiles[1][energy * height + i / width];
            for (size_t channel = 0; channel < beamline->channels; channel++)
                image[channel * area + i] +=
                    beamline->weights[energy * beamline->channels + channel] * intensity;
        }
        free(field);
    }
    return image;
}

double reference_distance(const double *actual, const double *expected, size_t count)
{
    double difference = 0, norm = 0;
    for (size_t i = 0; i < count; i++) {
        difference += pow(actual[i] - expected[i], 2);
        norm += pow(expected[i], 2);
    }
    return sqrt(difference / norm);
}
