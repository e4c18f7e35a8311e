#include "detectors/common_grid.h"

#include "base/lagrange.h"
#include "base/memory.h"
#include "detectors/band.h"
#include "detectors/clusters.h"
#include "detectors/panel.h"
#include "detectors/type.h"

/* Of a Gaussian wider than this, passes apply only `PART`, and the readout the rest. */
static const double WIDEST = 5, PART = 3;
/* With so many samples to a standard deviation, a Gaussian's sum over them is its integral. */
static const double RESOLVED = 0.75;
/* Noise is drawn on a grid with so many samples to the standard deviation of the blur that spreads it. */
static const double NOISE_SAMPLES = 1.3;
/* And a turned panel is interpolated on one with so many. */
static const double TURNED_SAMPLES = 2.2;
/* By this share of a sharp step, the cells may change the pixel on it. */
static const double EDGE_ERROR = 1e-3;
enum { MOST_NOISE_SAMPLES = 16, MOST_WINDOW_SAMPLES = 8, SHARING_SAMPLES = 5, NODES = 6, STEPS = 32 };
enum { CUBIC_REACH = 3 }; /* of the interpolation that turns a panel */

static bool spreads_noise(const struct syrisc_detector *detector)
{
    return detector->channels == 2 && detector->details->blur.kind != SYRISC_NO_BLUR;
}

/* Whether passes apply the detector's own Gaussian, which must follow the noise and the turn of a panel. */
static bool passes_blur(const struct syrisc_detector *detector)
{
    return detector->details->blur.kind == SYRISC_GAUSSIAN_BLUR && !spreads_noise(detector) &&
           !syrisc_panel_is_turned(detector);
}

/* The cells to a pixel that a blur of several widths needs. Each part misplaces the light within a cell, by
 * less the wider it is, and the Gaussian that all parts share hides that. */
static long samples_for_parts(const struct syrisc_detector *detector, int axis)
{
    const struct syrisc_blur *blur = &detector->details->blur;
    double shared = pow(blur->width[axis], 2);
    for (long samples = 1; samples < MOST_WINDOW_SAMPLES; samples++) {
        double cells = (double)(samples * samples),
               error = detector->details->focus.sensor ? 1 / (shared * cells + 0.3) : 0;
        for (size_t i = 1; i < blur->tails.count; i++)
            error +=
                blur->tails.parts[i].share / ((shared + blur->tails.parts[i].variance[axis]) * cells + 0.3);
        if (0.03 * error * exp(-8 * shared * cells) <= EDGE_ERROR)
            return samples;
    }
    return MOST_WINDOW_SAMPLES;
}

/* Passes deposit either the mean over a cell, or the intensity at its centre where the readout's own sum over
 * a pixel's cells and blur already is as wide as it should be. */
static void choose_cells(struct syrisc_common_grid *self, const struct syrisc_detector *detector, int axis,
                         const long *literal)
{
    const struct syrisc_blur *blur = &detector->details->blur;
    struct syrisc_sensitivity *cell = &self->sensitivities[axis];
    double width = blur->width[axis], fwhm = blur->fwhm / detector->pitch[axis];
    bool is_gaussian = blur->kind == SYRISC_GAUSSIAN_BLUR, at_centres = false;
    long samples = 1;
    bool is_turned = syrisc_panel_is_turned(detector), shares = detector->details->sharing.sensor;
    if (is_gaussian && !passes_blur(detector) && width > 0) {
        samples =
            (long)fmax(spreads_noise(detector) ? fmin(ceil(NOISE_SAMPLES / width), MOST_NOISE_SAMPLES) : 1,
                       is_turned ? fmin(ceil(TURNED_SAMPLES / width), MOST_WINDOW_SAMPLES) : 1);
        samples = SYRISC_MAX(samples, shares ? SHARING_SAMPLES : 1);
        at_centres = width * (double)samples >= 1 && !shares;
        self->applied[axis] = at_centres ? -1 / (12.0 * (double)(samples * samples)) : 0;
    } else if (!is_gaussian && blur->kind != SYRISC_NO_BLUR && !blur->after_binning) {
        bool keeps_own = literal && !spreads_noise(detector);
        samples = (long)fmin(fmax(ceil(MOST_WINDOW_SAMPLES / fwhm), 2), MOST_WINDOW_SAMPLES);
        samples =
            keeps_own
                ? literal[axis]
                : SYRISC_MIN(samples,
                             SYRISC_MAX(SYRISC_MAX_WINDOW_SAMPLES / 2 / SYRISC_MAX(blur->reach[axis], 1), 1));
        at_centres = !keeps_own && (blur->kind == SYRISC_MEASURED_BLUR || blur->is_disk);
        cell->is_literal = keeps_own;
    } else {
        samples = is_turned ? MOST_WINDOW_SAMPLES
                            : SYRISC_MAX(samples_for_parts(detector, axis), shares ? SHARING_SAMPLES : 1);
        cell->is_literal = literal && (samples == 1 || !(spreads_noise(detector) || shares));
        samples = cell->is_literal && samples > 1 ? literal[axis] : samples;
    }
    self->samples[axis] = samples;
    cell->box = at_centres ? 0 : 1 / (double)samples;
    cell->smooths = !cell->is_literal && (at_centres || (samples > 1 && fwhm * (double)samples >= 2))
                        ? 1 / (double)samples
                        : 0;
}

void syrisc_common_grid_make(struct syrisc_common_grid *self, const struct syrisc_detector *detector,
                             const double source_blur[2], const long *literal)
{
    const struct syrisc_blur *blur = &detector->details->blur;
    const struct syrisc_sharing *sharing = &detector->details->sharing;
    *self = (struct syrisc_common_grid){0};
    for (int axis = 0; axis < 2; axis++) {
        choose_cells(self, detector, axis, literal);
        bool takes_own = passes_blur(detector);
        double source = syrisc_blur_sigma(source_blur[axis], detector->pitch[axis]),
               own = takes_own ? blur->width[axis] : 0;
        double all = hypot(source, own), taken = all > WIDEST ? PART * PART / (all * all) : 1;
        self->sensitivities[axis].sigma = all * sqrt(taken);
        self->source_blur[axis] = source > 0 ? source_blur[axis] * sqrt(1 - taken) : 0;
        self->applied[axis] += own * own * taken;
        double rest =
            takes_own ? 0
                      : syrisc_blur_sigma(blur->kind == SYRISC_GAUSSIAN_BLUR ? blur->blur[axis] : blur->fwhm,
                                          detector->pitch[axis]);
        self->left[axis] = hypot(all * sqrt(1 - taken), rest);
        long reach = blur->kind == SYRISC_GAUSSIAN_BLUR
                         ? (long)ceil(SYRISC_BLUR_SIGMAS *
                                      sqrt(fmax(pow(blur->width[axis], 2) - self->applied[axis], 0) +
                                           syrisc_mixture_widest(&blur->tails, axis)))
                         : blur->reach[axis];
        self->halo[axis] = (long)ceil(fmin(SYRISC_BLUR_SIGMAS * source * sqrt(1 - taken), 1e9)) + reach;
        if (sharing->sensor)
            self->halo[axis] += sharing->reach[axis] + 1 + syrisc_cluster_span(sharing, axis);
    }
}

bool syrisc_common_grid_light(struct syrisc_common_grid *self, const struct syrisc_detector *detector,
                              struct syrisc_quanta quanta, double source, struct syrisc_error *err)
{
    self->incidence = (struct syrisc_incidence){.quanta = quanta, .source = source};
    if (!syrisc_focus_layers(detector, &quanta, &self->incidence.layers, err))
        return false;
    for (int axis = 0; axis < 2; axis++)
        self->halo[axis] +=
            (long)ceil(SYRISC_BLUR_SIGMAS * sqrt(syrisc_mixture_widest(&self->incidence.layers, axis)));
    if (!syrisc_panel_is_turned(detector))
        return true;
    double stray[2];
    syrisc_panel_stray(detector, source, self->halo, stray);
    if (!(syrisc_panel_facing(detector, source) > 0))
        return syrisc_section_refuse(detector->section, "rotation", err,
                                     "the panel faces away from the source");
    for (int axis = 0; axis < 2; axis++) {
        if (!(stray[axis] + (double)self->halo[axis] + CUBIC_REACH < SYRISC_MAX_BLUR_PIXELS))
            return syrisc_section_refuse(detector->section, "rotation", err,
                                         "it moves the panel's corners by more than the limit of %d pixels",
                                         SYRISC_MAX_BLUR_PIXELS);
        self->stray[axis] = (long)ceil(stray[axis] * 1.001);
        self->halo[axis] += self->stray[axis] + CUBIC_REACH;
    }
    return syrisc_panel_light(detector, &self->incidence, err);
}

void syrisc_common_grid_of_preview(struct syrisc_common_grid *self, const struct syrisc_detector *detector,
                                   const double source_blur[2])
{
    *self = (struct syrisc_common_grid){.samples = {1, 1}};
    for (int axis = 0; axis < 2; axis++) {
        double sigma = syrisc_blur_sigma(hypot(source_blur[axis], syrisc_detector_blur(detector)),
                                         detector->pitch[axis]);
        self->sensitivities[axis] = (struct syrisc_sensitivity){.box = 1, .sigma = fmin(sigma, 4 * WIDEST)};
    }
}

/* The pitch of the interpolation that the weights hold, or 0 where the Gaussian is smooth enough without. */
static double interpolation(const struct syrisc_sensitivity *self, double samples)
{
    double pitch = fmax(1 / samples, self->smooths);
    return self->is_literal || self->is_pointwise || self->sigma >= RESOLVED * pitch ? 0 : pitch;
}

double syrisc_sensitivity_reach(const struct syrisc_sensitivity *self, double samples)
{
    double blur = ceil(SYRISC_BLUR_SIGMAS * self->sigma * samples) / samples;
    return (self->box + self->skew) / 2 + blur + NODES / 2.0 * interpolation(self, samples) + self->sharpens;
}

static double blurred_box(double box, double sigma, double at)
{
    if (fabs(at) > box / 2 + 6 * sigma)
        return 0;
    if (box == 0)
        return exp(-at * at / (2 * sigma * sigma));
    if (fabs(at) < box / 2 - 6 * sigma)
        return 2;
    return erf((at + box / 2) / sigma * M_SQRT1_2) - erf((at - box / 2) / sigma * M_SQRT1_2);
}

/* The weight of a sample at 0 in the polynomial through the nearest NODES samples. */
static double lagrange(double at)
{
    int first = (int)floor(at) - NODES / 2 + 1;
    return fabs(at) < NODES / 2.0 ? syrisc_lagrange(NODES, -first, at - first) : 0;
}

/* The integral of a blurred step. */
static double blurred_ramp(double sigma, double at)
{
    return fabs(at) >= 6 * sigma ? fmax(at, 0)
                                 : at * erfc(-at / sigma * M_SQRT1_2) / 2 +
                                       sigma * exp(-at * at / (2 * sigma * sigma)) / sqrt(2 * M_PI);
}

/* The convolution of two boxes, of which the second may have no width. */
static double blurred_boxes(double box, double other, double sigma, double at)
{
    double outer = (box + other) / 2, inner = (box - other) / 2;
    if (other == 0)
        return blurred_box(box, sigma, at);
    if (fabs(at) > outer + 6 * sigma)
        return 0;
    return blurred_ramp(sigma, at + outer) - blurred_ramp(sigma, at + inner) -
           blurred_ramp(sigma, at - inner) + blurred_ramp(sigma, at - outer);
}

static double weight_at(const struct syrisc_sensitivity *self, double pitch, const double *kernel, double at)
{
    if (pitch > 0 && self->is_stepped)
        return blurred_boxes(self->box, pitch, self->sigma, at);
    if (pitch == 0)
        return blurred_boxes(self->box, self->skew, fmax(self->sigma, 1e-12), at);
    if (self->box == 0 && self->sigma < pitch / STEPS)
        return lagrange(at / pitch);
    /* A trace of blur lets the steps of the sum follow a sharp box. */
    double sigma = fmax(self->sigma, 0.6 * pitch / STEPS), sum = 0;
    for (int i = 0; i < NODES * STEPS; i++)
        sum += kernel[i] *
               blurred_boxes(self->box, self->skew, sigma, at - ((i + 0.5) / STEPS - NODES / 2.0) * pitch);
    return sum;
}

void syrisc_sensitivity_weights(const struct syrisc_sensitivity *self, double samples, double first,
                                size_t count, double *weights)
{
    if (self->is_literal) {
        long box = lround(self->box * samples);
        struct syrisc_band band = {{.box = box, .sigma = self->sigma * samples}, .taps = (long)count};
        syrisc_band_fill(&band, NULL, weights);
        return;
    }
    double pitch = interpolation(self, samples), kernel[NODES * STEPS], total = 0;
    for (int i = 0; i < NODES * STEPS; i++)
        kernel[i] = lagrange((i + 0.5) / STEPS - NODES / 2.0);
    for (size_t i = 0; i < count; i++) {
        double at = first + (double)i / samples, weight = weight_at(self, pitch, kernel, at);
        if (self->sharpens > 0)
            weight += (2 * weight - weight_at(self, pitch, kernel, at - self->sharpens) -
                       weight_at(self, pitch, kernel, at + self->sharpens)) /
                      12;
        total += weights[i] = weight;
    }
    for (size_t i = 0; i < count; i++)
        weights[i] /= total;
}
