#include "propagation/host_fft.h"

#include "base/memory.h"

#include <gsl/gsl_fft_complex.h>

/* GSL takes time in proportion to the length's prime factors. */
enum { LARGEST_DIRECT_FACTOR = 31 };

static bool has_small_factors(long count)
{
    for (long factor = 2; factor <= LARGEST_DIRECT_FACTOR; factor++)
        while (count % factor == 0)
            count /= factor;
    return count == 1;
}

struct tables {
    gsl_fft_complex_wavetable *waves;
    gsl_fft_complex_workspace work;
};

static bool tables_init(struct tables *self, long count, struct syrisc_error *err)
{
    /* GSL aborts without memory, so the room for its table is tried here first. */
    self->work = (gsl_fft_complex_workspace){count, syrisc_calloc(count, sizeof(double complex), err)};
    void *trial = self->work.scratch ? syrisc_calloc(count + 1024, sizeof(double complex), err) : NULL;
    bool has_room = trial != NULL;
    free(trial);
    self->waves = has_room ? gsl_fft_complex_wavetable_alloc(count) : NULL;
    return self->waves || syrisc_fail(err, "no memory for a Fourier transform of %ld points", count);
}

static void tables_release(struct tables *self)
{
    if (self->waves)
        gsl_fft_complex_wavetable_free(self->waves);
    free(self->work.scratch);
}

static void transform(struct tables *tables, double complex *values, gsl_fft_direction sign)
{
    gsl_fft_complex_transform((double *)values, 1, tables->work.n, tables->waves, &tables->work, sign);
}

static bool bluestein(double complex *values, long count, struct syrisc_error *err)
{
    long length = 2 * count;
    while (!has_small_factors(length) || length % 16)
        length++;
    struct tables tables = {0};
    double complex *signal = syrisc_calloc(2 * length, sizeof *signal, err);
    bool ok = signal && tables_init(&tables, length, err);
    if (ok) {
        double complex *kernel = signal + length;
        for (long i = 0; i < count; i++) {
            double complex chirp = syrisc_chirp(i, count);
            signal[i] = values[i] * chirp;
            kernel[i] = kernel[(length - i) % length] = conj(chirp);
            values[i] = chirp / (double)length;
        }
        transform(&tables, signal, gsl_fft_forward);
        transform(&tables, kernel, gsl_fft_forward);
        for (long i = 0; i < length; i++)
            signal[i] *= kernel[i];
        transform(&tables, signal, gsl_fft_backward);
        for (long i = 0; i < count; i++)
            values[i] *= signal[i];
    }
    tables_release(&tables);
    free(signal);
    return ok;
}

bool syrisc_host_fft(double complex *values, long count, struct syrisc_error *err)
{
    if (count < 2)
        return true;
    if (!has_small_factors(count))
        return bluestein(values, count, err);
    struct tables tables;
    bool ok = tables_init(&tables, count, err);
    if (ok)
        transform(&tables, values, gsl_fft_forward);
    tables_release(&tables);
    return ok;
}
