/* The squared ratio is d' C^-1 d for the difference d of the images. The covariance C is that of the X-rays'
 * noise, whose spectrum is the detector's and whose power follows each pixel's signal, plus the electronics'.
 * It is not stationary, and ends with the image, so conjugate gradients solve for the template C^-1 d. */
#include "assess/observer.h"
#include "base/memory.h"

#include <complex.h>
#include <fftw3.h>
#include <string.h>

/* Without any white noise, an observer would undo every blur, down to the rounding of the images. */
static const double LEAST_POWER = 1e-5;
/* Likewise, no pixel counts as darker than this share of the mean. */
static const double DARKEST = 1e-4;
/* The solution ends when two steps have each added less than this share. */
static const double SETTLED = 5e-4;
enum { MOST_STEPS = 200, RATIOS_PER_OCTAVE = 2, LEAST_GAP = 8, PROBES = 4 };
enum { WEIGHTS, VARIANCES, TEMPLATE, RESIDUAL, DIRECTION, WORK, VECTORS };

struct bin {
    double signal;     /* of the quanta */
    double electronic; /* the variance without any */
    double quantum;    /* what they add to it */
    double typical;    /* of the signal where the feature shows, over theirs */
};

struct syrisc_observer {
    size_t bin_count, size[2], area;
    struct bin *bins;
    double *vectors[VECTORS]; /* [bin][y][x] */

    /* Only where the noise is not white. The image lies in a larger periodic one. */
    size_t padded[2], frequencies;
    double **spectra; /* [bin][other bin], up to the bin itself; NULL where the two are independent */
    double *image;
    double complex *spectrum, *transforms; /* one, and one for each bin */
    fftw_plan forward, backward;
};

void syrisc_visibility_add(struct syrisc_visibility *self, const struct syrisc_visibility *part,
                           double weight)
{
    for (int i = 0; i < SYRISC_NOISE_RATIOS; i++) {
        self->quantum[i] += weight * part->quantum[i];
        self->electronic[i] += weight * part->electronic[i];
    }
}

double syrisc_visibility_snr(const struct syrisc_visibility *self, double factor)
{
    double sum = 0;
    for (int i = 0; i < SYRISC_NOISE_RATIOS; i++) {
        double all = self->quantum[i] + self->electronic[i];
        sum += all > 0 ? all * all / (factor * self->quantum[i] + self->electronic[i]) : 0;
    }
    return factor * sqrt(sum);
}

/* The ratio grows as the factor to a power between a half and 1, so each step gains a factor of 3. */
double syrisc_visibility_factor(const struct syrisc_visibility *self, double snr)
{
    enum { STEPS = 40 };
    double factor = syrisc_visibility_snr(self, 1) > 0 ? 1 : NAN;
    for (int i = 0; i < STEPS; i++)
        factor *= pow(snr / syrisc_visibility_snr(self, factor), 4.0 / 3);
    return factor;
}

static void note(struct syrisc_visibility *self, double quantum, double electronic)
{
    int index = SYRISC_NOISE_RATIOS - 1;
    if (electronic > 0)
        index = (int)fmin(
            fmax(SYRISC_NOISE_RATIOS / 2.0 + RATIOS_PER_OCTAVE * log2f((float)(quantum / electronic)), 0),
            index);
    self->quantum[index] += quantum;
    self->electronic[index] += electronic;
}

static size_t smooth_length(size_t length)
{
    for (length += length % 2;; length += 2) {
        size_t rest = length;
        for (size_t factor = 2; factor <= 5; factor++)
            while (rest % factor == 0)
                rest /= factor;
        if (rest == 1)
            return length;
    }
}

static double **spectrum_of(const struct syrisc_observer *self, size_t bin, size_t other)
{
    return &self->spectra[SYRISC_MAX(bin, other) * self->bin_count + SYRISC_MIN(bin, other)];
}

/* Whether a cross-spectrum is anywhere other than 0, or a spectrum other than even. `first` is its value at
 * 0. */
static bool probe(const struct syrisc_cascade *cascade, size_t bin, size_t other, double *first, bool *varies,
                  struct syrisc_error *err)
{
    static const double along[PROBES] = {0, 0.13, 0.31, 0.5};
    double values[PROBES * PROBES];
    if (!syrisc_cascade_nps(cascade, bin, other,
                            (struct syrisc_frequencies){{PROBES, PROBES}, {along, along}}, values, err))
        return false;
    *first = values[0];
    *varies = false;
    for (int i = 0; i < PROBES * PROBES; i++)
        *varies |= bin == other ? fabs(values[i] - values[0]) > 1e-4 * values[0] : values[i] != 0;
    return true;
}

static bool tabulate(struct syrisc_observer *self, const struct syrisc_cascade *cascade, size_t bin,
                     size_t other, struct syrisc_error *err)
{
    const size_t count[2] = {self->padded[0] / 2 + 1, self->padded[1]};
    double *along = syrisc_calloc(count[0] + count[1], sizeof *along, err);
    double *values = *spectrum_of(self, bin, other) =
        along ? syrisc_calloc(self->frequencies, sizeof *values, err) : NULL;
    for (size_t i = 0; along && i < count[0]; i++)
        along[i] = (double)i / (double)self->padded[0];
    for (size_t i = 0; along && i < count[1]; i++)
        along[count[0] + i] = (double)i / (double)count[1] - (2 * i > count[1]);
    bool ok = values &&
              syrisc_cascade_nps(cascade, bin, other,
                                 (struct syrisc_frequencies){{count[0], count[1]}, {along, along + count[0]}},
                                 values, err);
    free(along);
    if (!ok || bin != other)
        return ok;
    struct bin *own = &self->bins[bin];
    double least = LEAST_POWER * own->quantum, sum = 0;
    for (size_t i = 0; i < self->frequencies; i++)
        sum += values[i] = fmax(values[i] - own->electronic, least);
    own->quantum = sum / (double)self->frequencies;
    return true;
}

static bool prepare_transforms(struct syrisc_observer *self, const struct syrisc_detector *detector,
                               struct syrisc_error *err)
{
    for (int axis = 0; axis < 2; axis++)
        self->padded[axis] =
            smooth_length(self->size[axis] + LEAST_GAP +
                          (size_t)fmin(2 * syrisc_detector_blur(detector) / detector->pitch[axis],
                                       (double)self->size[axis]));
    self->frequencies = (self->padded[0] / 2 + 1) * self->padded[1];
    if (!(self->spectra = syrisc_calloc(self->bin_count * self->bin_count, sizeof *self->spectra, err)) ||
        !(self->image = syrisc_calloc(self->padded[0] * self->padded[1], sizeof *self->image, err)) ||
        !(self->spectrum =
              syrisc_calloc((1 + self->bin_count) * self->frequencies, sizeof *self->spectrum, err)))
        return false;
    self->transforms = self->spectrum + self->frequencies;
    fftw_make_planner_thread_safe();
    self->forward = fftw_plan_dft_r2c_2d((int)self->padded[1], (int)self->padded[0], self->image,
                                         self->spectrum, FFTW_ESTIMATE);
    self->backward = fftw_plan_dft_c2r_2d((int)self->padded[1], (int)self->padded[0], self->spectrum,
                                          self->image, FFTW_ESTIMATE);
    return (self->forward && self->backward) ||
           syrisc_fail(err, "FFTW cannot plan a transform of %zu x %zu points", self->padded[0],
                       self->padded[1]);
}

static bool learn_noise(struct syrisc_observer *self, const struct syrisc_detector *detector,
                        const struct syrisc_cascade *lit, const struct syrisc_cascade *dark,
                        struct syrisc_error *err)
{
    bool varies, is_white = true;
    double ignored;
    for (size_t bin = 0; bin < self->bin_count; bin++) {
        struct bin *own = &self->bins[bin];
        own->signal = syrisc_cascade_signal(lit, bin);
        if (!probe(dark, bin, bin, &own->electronic, &varies, err))
            return false;
        for (size_t other = 0; other <= bin; other++) {
            if (!probe(lit, bin, other, &own->quantum, &varies, err))
                return false;
            is_white &= !varies;
        }
        own->quantum = fmax(own->quantum - own->electronic, 0);
    }
    bool ok = is_white || prepare_transforms(self, detector, err);
    for (size_t bin = 0; !is_white && bin < self->bin_count; bin++)
        for (size_t other = 0; ok && other <= bin; other++)
            ok = probe(lit, bin, other, &ignored, &varies, err) &&
                 ((!varies && other != bin) || tabulate(self, lit, bin, other, err));
    return ok;
}

struct syrisc_observer *syrisc_observer_create(const struct syrisc_detector *detector,
                                               const struct syrisc_quanta *quanta, const size_t size[2],
                                               struct syrisc_error *err)
{
    struct syrisc_observer *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    *self = (struct syrisc_observer){
        .bin_count = detector->bins, .size = {size[0], size[1]}, .area = size[0] * size[1]};
    struct syrisc_cascade *lit = syrisc_cascade_create(detector, quanta, err);
    struct syrisc_cascade *dark =
        lit ? syrisc_cascade_create(detector, &(struct syrisc_quanta){0}, err) : NULL;
    bool ok =
        dark && (self->bins = syrisc_calloc(self->bin_count, sizeof *self->bins, err)) &&
        (self->vectors[0] = syrisc_calloc(VECTORS * self->bin_count * self->area, sizeof(double), err)) &&
        learn_noise(self, detector, lit, dark, err);
    syrisc_cascade_destroy(lit);
    syrisc_cascade_destroy(dark);
    for (int i = 1; ok && i < VECTORS; i++)
        self->vectors[i] = self->vectors[i - 1] + self->bin_count * self->area;
    if (ok)
        return self;
    syrisc_observer_destroy(self);
    return NULL;
}

void syrisc_observer_destroy(struct syrisc_observer *self)
{
    if (!self)
        return;
    if (self->forward)
        fftw_destroy_plan(self->forward);
    if (self->backward)
        fftw_destroy_plan(self->backward);
    for (size_t i = 0; self->spectra && i < self->bin_count * self->bin_count; i++)
        free(self->spectra[i]);
    free(self->spectra);
    free(self->image);
    free(self->spectrum);
    free(self->vectors[0]);
    free(self->bins);
    free(self);
}

/* Fills the spectrum with that of one bin of a vector, times the factors. */
static void transform(struct syrisc_observer *self, size_t bin, const double *vector, const double *factors)
{
    memset(self->image, 0, self->padded[0] * self->padded[1] * sizeof *self->image);
    for (size_t y = 0, i = bin * self->area; y < self->size[1]; y++)
        for (size_t x = 0; x < self->size[0]; x++, i++)
            self->image[y * self->padded[0] + x] = vector[i] * factors[i];
    fftw_execute(self->forward);
}

static void transform_back(struct syrisc_observer *self, size_t bin, double *vector, const double *factors)
{
    double scale = 1 / (double)(self->padded[0] * self->padded[1]);
    fftw_execute(self->backward);
    for (size_t y = 0, i = bin * self->area; y < self->size[1]; y++)
        for (size_t x = 0; x < self->size[0]; x++, i++)
            vector[i] = self->image[y * self->padded[0] + x] * factors[i] * scale;
}

static void transform_bins(struct syrisc_observer *self, const double *vector)
{
    for (size_t bin = 0; bin < self->bin_count; bin++) {
        transform(self, bin, vector, self->vectors[WEIGHTS]);
        memcpy(self->transforms + bin * self->frequencies, self->spectrum,
               self->frequencies * sizeof *self->spectrum);
    }
}

/* The spectrum of one bin of the X-rays' covariance times the transformed vector. */
static double complex mixed(const struct syrisc_observer *self, size_t bin, size_t frequency)
{
    double complex sum = 0;
    for (size_t other = 0; other < self->bin_count; other++) {
        const double *spectrum = *spectrum_of(self, bin, other);
        sum += spectrum ? spectrum[frequency] * self->transforms[other * self->frequencies + frequency] : 0;
    }
    return sum;
}

static void apply_covariance(struct syrisc_observer *self, const double *vector, double *product)
{
    transform_bins(self, vector);
    for (size_t bin = 0; bin < self->bin_count; bin++) {
        for (size_t i = 0; i < self->frequencies; i++)
            self->spectrum[i] = mixed(self, bin, i);
        transform_back(self, bin, product, self->vectors[WEIGHTS]);
        for (size_t i = bin * self->area; i < (bin + 1) * self->area; i++)
            product[i] += self->bins[bin].electronic * vector[i];
    }
}

/* The inverse of the covariance, were the bins independent and the noise's spectrum everywhere the same. */
static void precondition(struct syrisc_observer *self, const double *vector, double *product)
{
    for (size_t bin = 0; bin < self->bin_count; bin++) {
        const struct bin *own = &self->bins[bin];
        const double *spectrum = *spectrum_of(self, bin, bin);
        double variance = own->typical * own->quantum + own->electronic;
        transform(self, bin, vector, self->vectors[VARIANCES]);
        for (size_t i = 0; variance > 0 && i < self->frequencies; i++)
            self->spectrum[i] *= variance / (own->typical * spectrum[i] + own->electronic);
        transform_back(self, bin, product, self->vectors[VARIANCES]);
    }
}

static double dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static void solve(struct syrisc_observer *self)
{
    size_t count = self->bin_count * self->area;
    double *template = self->vectors[TEMPLATE], *residual = self->vectors[RESIDUAL],
           *direction = self->vectors[DIRECTION], *work = self->vectors[WORK];
    memset(template, 0, count * sizeof *template);
    memset(direction, 0, count * sizeof *direction);
    double square = 0, before = INFINITY;
    for (int step = 0, settled = 0; step < MOST_STEPS && settled < 2; step++) {
        precondition(self, residual, work);
        double size = dot(residual, work, count);
        if (!(size > 0.1 * SETTLED * square))
            return;
        for (size_t i = 0; i < count; i++)
            direction[i] = work[i] + size / before * direction[i];
        apply_covariance(self, direction, work);
        double curvature = dot(direction, work, count), length = size / curvature;
        if (!(curvature > 0))
            return;
        for (size_t i = 0; i < count; i++) {
            template[i] += length *direction[i];
            residual[i] -= length * work[i];
        }
        square += length * size;
        settled = length * size < SETTLED * square ? settled + 1 : 0;
        before = size;
    }
}

/* The template's variance, which is the squared ratio, frequency by frequency. */
static void note_frequencies(struct syrisc_observer *self, struct syrisc_visibility *visibility)
{
    size_t columns = self->padded[0] / 2 + 1;
    double shares[SYRISC_MAX_ENERGY_BINS], scale = 1 / (double)(self->padded[0] * self->padded[1]);
    for (size_t bin = 0; bin < self->bin_count; bin++) {
        double plain = 0, weighted = 0;
        for (size_t i = bin * self->area; i < (bin + 1) * self->area; i++) {
            double square = self->vectors[TEMPLATE][i] * self->vectors[TEMPLATE][i];
            plain += square;
            weighted += square * self->vectors[WEIGHTS][i] * self->vectors[WEIGHTS][i];
        }
        shares[bin] = weighted > 0 ? self->bins[bin].electronic * plain / weighted : 0;
    }
    transform_bins(self, self->vectors[TEMPLATE]);
    for (size_t i = 0; i < self->frequencies; i++) {
        double quantum = 0, electronic = 0, twins = i % columns && i % columns + 1 < columns ? 2 : 1;
        for (size_t bin = 0; bin < self->bin_count; bin++) {
            double complex own = self->transforms[bin * self->frequencies + i], other = mixed(self, bin, i);
            quantum += creal(own) * creal(other) + cimag(own) * cimag(other);
            electronic += shares[bin] * (creal(own) * creal(own) + cimag(own) * cimag(own));
        }
        note(visibility, twins * scale * fmax(quantum, 0), twins * scale * electronic);
    }
}

/* The weights become the root of each pixel's signal over the quanta's, and the variances one over their
 * root. */
static void weigh(struct syrisc_observer *self, const double *with, const double *without, size_t bin)
{
    struct bin *own = &self->bins[bin];
    size_t first = bin * self->area, end = first + self->area;
    double darkest = 0, squares = 0, weighted = 0;
    for (size_t i = first; i < end; i++)
        darkest += DARKEST * without[i] / (double)self->area;
    for (size_t i = first; i < end; i++) {
        double level = own->signal > 0 ? fmax((with[i] + without[i]) / 2, fmax(darkest, 0)) / own->signal : 0;
        double variance = level * own->quantum + own->electronic, difference = with[i] - without[i];
        self->vectors[WEIGHTS][i] = sqrt(level);
        self->vectors[VARIANCES][i] = variance > 0 ? 1 / sqrt(variance) : 0;
        self->vectors[RESIDUAL][i] = difference;
        squares += difference * difference;
        weighted += difference * difference * level;
    }
    own->typical = weighted > 0 ? weighted / squares : 1;
}

void syrisc_observer_look(struct syrisc_observer *self, const double *with, const double *without,
                          struct syrisc_visibility *visibility)
{
    for (size_t bin = 0; bin < self->bin_count; bin++)
        weigh(self, with, without, bin);
    if (self->spectra) {
        solve(self);
        note_frequencies(self, visibility);
        return;
    }
    for (size_t bin = 0; bin < self->bin_count; bin++)
        for (size_t i = bin * self->area; i < (bin + 1) * self->area; i++) {
            double weight = self->vectors[WEIGHTS][i], inverse = self->vectors[VARIANCES][i];
            double template = self->vectors[RESIDUAL][i] * inverse * inverse;
            note(visibility, template * template * weight * weight * self->bins[bin].quantum,
                 template * template * self->bins[bin].electronic);
        }
}
