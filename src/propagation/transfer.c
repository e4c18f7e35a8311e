/* Lengths here are in samples and frequencies in cycles per sample, so that free space is
 * exp(-i pi spread frequency^2) with spread = lambda z / pitch^2. Every factor and kernel is even. */
#include "propagation/transfer.h"

#include "base/memory.h"
#include "propagation/host_fft.h"

#include <limits.h>
#include <string.h>

/* The exact propagator's reach counts waves up to this cosine from the axis; towards 0 it would be endless.
 */
#define LEAST_COSINE 0.25

/* Where a mollifier of unit full width has fallen to 1e-6, and where its own transform has. */
static const struct {
    double end, transformed_end;
} mollifier_sizes[] = {[SYRISC_GAUSSIAN] = {1.25, 3.6}, [SYRISC_BUTTERWORTH] = {2, 14}};

struct step {
    double spread;
    int mollifier;
    double cutoff; /* the mollifier's full width: a frequency, or samples of a real-space kernel */
    bool real_space;
    double guard, farthest;
};

struct window {
    double whole, end;
};

static struct step step_make(const struct syrisc_beamline *beamline, int axis, double energy, double distance)
{
    const struct syrisc_smoothing *smoothing = &beamline->smoothing;
    double pitch = beamline->axes[axis].pitch, wavelength = syrisc_wavelength(energy);
    struct step step = {wavelength * distance / (pitch * pitch),
                        smoothing->mollifier,
                        INFINITY,
                        smoothing->real_space,
                        syrisc_guard(beamline),
                        beamline->axes[axis].farthest > 0 ? beamline->axes[axis].farthest : INFINITY};
    if (!step.mollifier && smoothing->region > 0)
        step.mollifier = SYRISC_GAUSSIAN;
    if (!step.mollifier || distance == 0)
        return step;
    double image =
        smoothing->width[axis] > 0 ? smoothing->width[axis] : pitch * (double)beamline->axes[axis].extent;
    double width = smoothing->region > 0 ? fmin(smoothing->region, image) : image;
    if (step.real_space) {
        double unaliased = wavelength * hypot(distance, image / 2) / pitch;
        step.cutoff = fmax(fmin(unaliased, width) / pitch, 1);
    } else {
        double subtended = width / hypot(distance, width / 2) * pitch / wavelength;
        step.cutoff = fmin(fmax(subtended, pitch / image), 1);
    }
    return step;
}

static double step_reach(const struct step *step)
{
    double spread = fabs(step->spread);
    if (isinf(step->cutoff))
        return spread / 2;
    double end = mollifier_sizes[step->mollifier].end * step->cutoff;
    if (step->real_space)
        return fmin(spread / 2, end);
    return hypot(spread * fmin(end, 0.5), mollifier_sizes[step->mollifier].transformed_end / step->cutoff);
}

double syrisc_reach(const struct syrisc_beamline *beamline, int axis, double energy, double distance)
{
    struct step step = step_make(beamline, axis, energy, distance);
    if (beamline->free_space != SYRISC_ANGULAR_SPECTRUM)
        return step_reach(&step);
    double sine =
        syrisc_wavelength(energy) / 2 * hypot(1 / beamline->axes[0].pitch, 1 / beamline->axes[1].pitch);
    return step_reach(&step) / sqrt(fmax(1 - sine * sine, LEAST_COSINE * LEAST_COSINE));
}

long syrisc_least_length(const struct syrisc_beamline *beamline, int axis)
{
    long extent = beamline->axes[axis].extent;
    if (!beamline->blends)
        return beamline->periodic ? 2 * extent - 1 : extent;
    double softest = INFINITY, longest = 0;
    for (size_t i = 0; i < beamline->energy_count; i++)
        softest = fmin(softest, beamline->energies[i]);
    for (size_t i = 0; i + 1 < beamline->plane_count; i++)
        longest = fmax(longest, beamline->planes[i].distance);
    return extent + (long)fmin(ceil(syrisc_reach(beamline, axis, softest, longest)) + SYRISC_GUARD,
                               (double)extent - 1);
}

double syrisc_cutoff(const struct syrisc_beamline *beamline, int axis, double energy, double distance)
{
    return beamline->smoothing.real_space ? INFINITY : step_make(beamline, axis, energy, distance).cutoff;
}

static double mollify(const struct step *step, double at)
{
    double ratio = at / step->cutoff;
    if (step->mollifier == SYRISC_GAUSSIAN)
        return exp(-4 * M_LN10 * ratio * ratio);
    return step->mollifier == SYRISC_BUTTERWORTH && step->real_space ? 1 / (1 + pow(2 * ratio, 10)) : 1;
}

/* Neighbouring frequencies differ by a turn that itself turns evenly, which saves most sines. */
static void sample_factor(const struct step *step, long length, double complex *factor)
{
    enum { BETWEEN_EXACT = 64 };
    double rate = -step->spread / 2 / (double)length / (double)length;
    double complex value = 1, change = 1, growth = syrisc_turn(2 * rate);
    for (long i = 0; i <= length / 2; i++, value *= change, change *= growth) {
        double frequency = (double)i / (double)length;
        if (i % BETWEEN_EXACT == 0) {
            value = syrisc_turn(-step->spread * frequency * frequency / 2);
            change = syrisc_turn(rate * (double)(2 * i + 1));
        }
        factor[i] = factor[i ? length - i : 0] = step->mollifier ? mollify(step, frequency) * value : value;
    }
}

/* The kernel of a periodic grid, times its length. The caller frees it. */
static double complex *periodic_kernel(const struct step *step, long length, struct syrisc_error *err)
{
    double complex *kernel = syrisc_calloc(length, sizeof *kernel, err);
    if (!kernel)
        return NULL;
    sample_factor(step, length, kernel);
    if (syrisc_host_fft(kernel, length, err))
        return kernel;
    free(kernel);
    return NULL;
}

/* A sampled chirp aliases beyond its reach, so its taper lies evenly about that point. A kernel wider than
 * the axis is cut to fit, which drops the frequencies that would leave the grid. */
static struct window window_make(const struct step *step, long extent)
{
    double reach = step_reach(step), room = ceil((double)extent / 2);
    struct window window = {fmin(reach, step->farthest) + step->guard * SYRISC_GUARD_WHOLE / SYRISC_GUARD,
                            fmin(reach, SYRISC_FARTHEST_TAPER * step->farthest) + step->guard};
    if (step->real_space) {
        double half = fmin(reach / 4, SYRISC_GUARD);
        window = (struct window){reach - half, reach + half};
    }
    return window.end <= room ? window : (struct window){fmin(window.whole, room / 2), room};
}

static double taper(struct window window, double offset)
{
    if (offset <= window.whole)
        return 1;
    return 0.5 + 0.5 * cos(M_PI * (offset - window.whole) / (window.end - window.whole));
}

/* Offsets 0 to count - 1 of the endless kernel, up to a constant. The caller frees them. */
static double complex *endless_kernel(const struct step *step, long count, struct syrisc_error *err)
{
    double span = fmax(step_reach(step), (double)count);
    if (!step->real_space && span <= 4 * (double)count + SYRISC_GUARD) {
        long length = 256;
        while ((double)length < 4 * span)
            length *= 2;
        return periodic_kernel(step, length, err);
    }
    /* Far within its reach, the band-limited kernel is the plain chirp. */
    double complex *kernel = syrisc_calloc(count, sizeof *kernel, err);
    for (long i = 0; kernel && i < count; i++) {
        double offset = (double)i, frequency = offset / step->spread;
        kernel[i] =
            mollify(step, step->real_space ? offset : frequency) * syrisc_turn(offset * frequency / 2);
    }
    return kernel;
}

/* Lays the tapered kernel, scaled to a sum of 1, around index 0 of a zeroed circle. */
static bool lay_finite_kernel(const struct step *step, long extent, long length, double complex *circle,
                              struct syrisc_error *err)
{
    struct window window = window_make(step, extent);
    long count = SYRISC_MAX((long)ceil(window.end), 1);
    double complex *kernel = endless_kernel(step, count, err);
    if (!kernel)
        return false;
    double complex sum = kernel[0];
    for (long i = 1; i < count; i++) {
        kernel[i] *= taper(window, (double)i);
        sum += 2 * kernel[i];
    }
    double complex scale = 1 / sum;
    for (long i = 0; i < count; i++)
        circle[i] = circle[(length - i) % length] = kernel[i] * scale;
    free(kernel);
    return true;
}

/* Lays every offset between two samples, so that no light wraps around or is left out. */
static bool lay_whole_kernel(const struct step *step, long extent, long length, double complex *circle,
                             struct syrisc_error *err)
{
    bool is_near = step_reach(step) <= 4 * (double)extent;
    const struct window window = window_make(step, LONG_MAX);
    long count = is_near ? (long)ceil(window.end) : extent;
    double complex *kernel = endless_kernel(step, count, err);
    if (!kernel)
        return false;
    double complex sum = kernel[0];
    for (long i = 1; is_near && i < count; i++) {
        kernel[i] *= taper(window, (double)i);
        sum += 2 * kernel[i];
    }
    /* Too few of a far kernel's fringes lie on the grid to give its sum. */
    double complex scale = is_near ? 1 / sum : syrisc_turn(-0.125) / sqrt(step->spread) / kernel[0];
    for (long i = 0; i < SYRISC_MIN(count, extent); i++)
        circle[i] = circle[(length - i) % length] = kernel[i] * scale;
    free(kernel);
    return true;
}

/* Lays every offset that a convolution of period `extent` meets on a longer zeroed circle. */
static bool lay_folded_kernel(const struct step *step, long extent, long length, double complex *circle,
                              struct syrisc_error *err)
{
    double complex *kernel =
        step->real_space ? syrisc_calloc(extent, sizeof *kernel, err) : periodic_kernel(step, extent, err);
    bool ok = kernel && (!step->real_space || lay_finite_kernel(step, extent, extent, kernel, err));
    double scale = step->real_space ? 1 : 1 / (double)extent;
    for (long i = 0; ok && i < extent; i++)
        circle[i] = circle[(length - i) % length] = kernel[i] * scale;
    free(kernel);
    return ok;
}

bool syrisc_transfer(const struct syrisc_beamline *beamline, int axis, double energy, double distance,
                     long length, double complex *factor, struct syrisc_error *err)
{
    long extent = beamline->axes[axis].extent;
    if (extent < 1 || (length != extent && length < syrisc_least_length(beamline, axis)))
        return syrisc_fail(err, "a transform of %ld points cannot serve an axis of %ld", length, extent);
    struct step step = step_make(beamline, axis, energy, distance);
    if (distance == 0) {
        for (long i = 0; i < length; i++)
            factor[i] = 1;
        return true;
    }
    bool folded = beamline->periodic && length != extent;
    if (beamline->periodic && !folded && !step.real_space) {
        sample_factor(&step, length, factor);
        return true;
    }
    memset(factor, 0, length * sizeof *factor);
    return (folded             ? lay_folded_kernel
            : beamline->blends ? lay_whole_kernel
                               : lay_finite_kernel)(&step, extent, length, factor, err) &&
           syrisc_host_fft(factor, length, err);
}
