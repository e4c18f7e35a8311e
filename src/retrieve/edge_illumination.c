/* Edge illumination: the sample lowers, shifts and widens each pixel's illumination curve. */
#include "base/memory.h"
#include "retrieve/analyser.h"
#include "retrieve/contrasts.h"
#include "retrieve/harmonic.h"
#include "retrieve/relative.h"

#define KERNELS "retrieve/gaussian.cl"

enum fit { HARMONIC, GAUSSIAN };
/* With fewer steps to a period, the higher harmonics of a narrow curve pass for the first. */
enum { LEAST_HARMONIC_STEPS = 8, LEAST_STEPS = 3, MOST_STEPS = 1024, PARAMETERS = 4 };

struct options {
    struct syrisc_retrieval_options common;
    struct syrisc_analyser_options analyser;
    long steps;
    double periods;
    struct syrisc_list positions, flat_positions;
    int fit;
    struct syrisc_texts transmission, refraction, dark_field;
};

#define KEY(member, form) SYRISC_KEY(struct options, member, form), .absent = "the input's"

static const struct syrisc_key keys[] = {
    SYRISC_RETRIEVAL_KEYS,
    SYRISC_ANALYSER_KEYS,
    {KEY(steps, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .most = SYRISC_MAX_FRAMES},
    {KEY(periods, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .most = SYRISC_MAX_FRAMES},
    {KEY(positions, SYRISC_LIST), .dimension = SYRISC_LENGTH},
    {KEY(flat_positions, SYRISC_LIST), .dimension = SYRISC_LENGTH},
    {KEY(fit, SYRISC_CHOICE), .choices = (const char *const[]){"harmonic", "gaussian", NULL}},
    {KEY(transmission, SYRISC_WORDS_LIST)},
    {KEY(refraction, SYRISC_WORDS_LIST)},
    {KEY(dark_field, SYRISC_WORDS_LIST)},
    {0},
};

struct illumination {
    struct syrisc_retrieval *retrieval;
    const struct options *options;
    struct syrisc_analyser analyser;
    struct syrisc_contrasts contrasts;
    size_t steps[2]; /* in a run of projections, and of flats */
    double periods;
    enum fit fit;
    struct syrisc_harmonic harmonic;
    double unit; /* of the positions on the device */
    struct syrisc_buffer *positions[2], *curves, *flat_fit, *changes;
};

static const struct syrisc_list *given_positions(const struct illumination *self, enum syrisc_frame_kind kind)
{
    const struct options *options = self->options;
    return kind == SYRISC_FLAT && options->flat_positions.count ? &options->flat_positions
                                                                : &options->positions;
}

static double position_at(const struct illumination *self, enum syrisc_frame_kind kind, size_t step)
{
    const struct syrisc_list *given = given_positions(self, kind);
    return given->count ? given->values[step]
                        : self->analyser.period * self->periods * (double)step / (double)self->steps[kind];
}

static bool settle_steps(struct illumination *self, struct syrisc_error *err)
{
    const struct options *options = self->options;
    const struct syrisc_measured *measured = &self->retrieval->measured;
    const struct syrisc_dataset *dataset = measured->dataset;
    bool is_listed = options->positions.count || options->flat_positions.count;
    if (is_listed && (!options->positions.count || options->steps > 0 || !isnan(options->periods) ||
                      options->fit == HARMONIC))
        return syrisc_refuse(
            err, "--positions goes with --flat-positions, and --steps with --periods and --fit harmonic");
    if (!is_listed && isnan(self->analyser.period))
        return syrisc_retrieval_refuse_missing(self->retrieval, "the mask's positions", NULL,
                                               "--positions, or --period for even steps", err);
    size_t steps = options->steps > 0 ? (size_t)options->steps
                   : dataset->steps   ? dataset->steps
                                      : measured->supplies[SYRISC_PROJECTION].count;
    self->periods = !isnan(options->periods) ? options->periods : dataset->periods > 0 ? dataset->periods : 1;
    for (int kind = SYRISC_PROJECTION; kind <= SYRISC_FLAT; kind++) {
        self->steps[kind] = is_listed ? given_positions(self, kind)->count : steps;
        if (self->steps[kind] < LEAST_STEPS || self->steps[kind] > MOST_STEPS)
            return syrisc_refuse(
                err, "%s: an illumination curve needs from %d to %d positions of the mask, not %zu",
                options->common.input, LEAST_STEPS, MOST_STEPS, self->steps[kind]);
        if (!syrisc_retrieval_check_runs(self->retrieval, kind, self->steps[kind], err))
            return false;
    }
    bool covers_periods = !is_listed && fabs(self->periods - rint(self->periods)) < 1e-6;
    self->fit = options->fit >= 0                                                         ? options->fit
                : covers_periods && (double)steps >= LEAST_HARMONIC_STEPS * self->periods ? HARMONIC
                                                                                          : GAUSSIAN;
    return true;
}

static bool prepare_gaussian(struct illumination *self, struct syrisc_error *err)
{
    struct syrisc_retrieval *retrieval = self->retrieval;
    size_t bytes = retrieval->measured.bytes, most = SYRISC_MAX(self->steps[0], self->steps[1]);
    double origin = position_at(self, SYRISC_FLAT, 0);
    for (size_t step = 0; step < self->steps[SYRISC_FLAT]; step++)
        self->unit = fmax(self->unit, fabs(position_at(self, SYRISC_FLAT, step) - origin));
    for (int kind = SYRISC_PROJECTION; kind <= SYRISC_FLAT; kind++) {
        float positions[MOST_STEPS];
        size_t distinct = 0;
        for (size_t step = 0; step < self->steps[kind]; step++) {
            positions[step] = (float)((position_at(self, kind, step) - origin) / self->unit);
            bool is_new = self->unit > 0;
            for (size_t earlier = 0; earlier < step; earlier++) {
                double apart = position_at(self, kind, step) - position_at(self, kind, earlier);
                is_new &=
                    fabs(isnan(self->analyser.period) ? apart : remainder(apart, self->analyser.period)) >
                    1e-6 * self->unit;
            }
            distinct += is_new;
        }
        if (distinct < LEAST_STEPS)
            return syrisc_refuse(err, "an illumination curve needs %d different positions of the mask",
                                 LEAST_STEPS);
        if (!(self->positions[kind] =
                  syrisc_buffer_upload(retrieval->queue, positions, self->steps[kind] * sizeof(float), err)))
            return false;
    }
    return syrisc_retrieval_check_room(retrieval, most + PARAMETERS + SYRISC_CONTRASTS,
                                       SYRISC_MAX(most, PARAMETERS), err) &&
           (self->curves = syrisc_buffer_acquire(retrieval->queue, most * bytes, err)) &&
           (self->flat_fit = syrisc_buffer_acquire(retrieval->queue, PARAMETERS * bytes, err)) &&
           (self->changes = syrisc_buffer_acquire(retrieval->queue, SYRISC_CONTRASTS * bytes, err));
}

/* Fits the flats, or the run of projections that begins with `first`. */
static bool fit_curves(struct illumination *self, enum syrisc_frame_kind kind, size_t first,
                       struct syrisc_error *err)
{
    struct syrisc_retrieval *retrieval = self->retrieval;
    struct syrisc_measured *measured = &retrieval->measured;
    size_t width = retrieval->model.width, height = retrieval->model.height, steps = self->steps[kind];
    bool is_flat = kind == SYRISC_FLAT, ok = syrisc_retrieval_check_runs(retrieval, kind, steps, err);
    for (size_t step = 0; ok && step < steps; step++)
        ok = (is_flat ? syrisc_measured_flat(measured, step, steps, retrieval->pixels, err)
                      : syrisc_measured_read(measured, kind, first + step, retrieval->pixels, err)) &&
             syrisc_queue_write(retrieval->queue, self->curves, step * measured->bytes, retrieval->pixels,
                                measured->bytes, err);
    double period = isnan(self->analyser.period) ? 0 : self->analyser.period / self->unit;
    return ok &&
           syrisc_retrieval_launch(retrieval, KERNELS, is_flat ? "fit_flat" : "fit_sample", width, height,
                                   SYRISC_ARGUMENTS(SYRISC_BUFFER(self->curves), SYRISC_INT2(width, height),
                                                    SYRISC_BUFFER(self->positions[kind]), SYRISC_INT(steps),
                                                    SYRISC_REAL(period), SYRISC_BUFFER(self->flat_fit),
                                                    SYRISC_BUFFER(self->changes)),
                                   err);
}

static bool fit_flats(struct illumination *self, struct syrisc_error *err)
{
    struct syrisc_retrieval *retrieval = self->retrieval;
    const struct syrisc_measured *measured = &retrieval->measured;
    if (!fit_curves(self, SYRISC_FLAT, 0, err) ||
        !syrisc_queue_read(retrieval->queue, self->flat_fit, 0, retrieval->pixels, measured->bytes, err) ||
        !syrisc_measured_check_beam(measured, retrieval->pixels, err))
        return false;
    syrisc_mark_dead_pixels(retrieval->pixels, retrieval->model.width, retrieval->model.height);
    return syrisc_queue_write(retrieval->queue, self->flat_fit, 0, retrieval->pixels, measured->bytes, err);
}

static bool compare_gaussians(struct illumination *self, size_t first, size_t distance,
                              struct syrisc_error *err)
{
    struct syrisc_measured *measured = &self->retrieval->measured;
    float *layers = self->contrasts.pixels;
    bool is_new;
    return syrisc_measured_begin(measured, distance, first, &is_new, err) &&
           (!is_new || fit_flats(self, err)) && fit_curves(self, SYRISC_PROJECTION, first, err) &&
           syrisc_queue_read(self->retrieval->queue, self->changes, 0, layers,
                             SYRISC_CONTRASTS * measured->bytes, err) &&
           syrisc_measured_fill(measured, first, layers, SYRISC_CONTRASTS, NULL, err);
}

static bool retrieve_run(struct illumination *self, size_t run, size_t distance, struct syrisc_error *err)
{
    size_t first = run * self->steps[SYRISC_PROJECTION], count = self->retrieval->measured.count;
    float *layers = self->contrasts.pixels, *shifts = layers + count, *variances = shifts + count;
    if (self->fit == HARMONIC ? !syrisc_harmonic_compare(&self->harmonic, run, distance, layers, err)
                              : !compare_gaussians(self, first, distance, err))
        return false;
    double angle =
        (self->fit == HARMONIC ? self->analyser.period / (2 * M_PI) : self->unit) /
        syrisc_analyser_lever(&self->analyser, syrisc_retrieval_setup(self->retrieval, first, distance));
    for (size_t i = 0; i < count; i++) {
        /* Scattering by a variance v, in radians of the harmonic, leaves exp(-v / 2) of it. */
        float variance = self->fit == HARMONIC ? -2 * logf(fmaxf(variances[i], 1e-6f)) : variances[i];
        shifts[i] *= (float)angle;
        variances[i] = variance * (float)(angle * angle);
    }
    return syrisc_contrasts_write(&self->contrasts, run, distance, err);
}

static bool retrieve_all(struct illumination *self, struct syrisc_error *err)
{
    struct syrisc_retrieval *retrieval = self->retrieval;
    const struct options *options = self->options;
    const struct syrisc_contrast contrasts[] = {{"transmission", "", 1, &options->transmission},
                                                {"refraction", "rad", 1, &options->refraction},
                                                {"dark_field", "rad2", 1, &options->dark_field}};
    size_t steps = self->steps[SYRISC_PROJECTION];
    bool ok =
        (self->fit == HARMONIC ? syrisc_harmonic_init(&self->harmonic, retrieval, steps, self->periods, err)
                               : prepare_gaussian(self, err)) &&
        syrisc_contrasts_init(&self->contrasts, retrieval, contrasts, err) &&
        syrisc_retrieval_open(retrieval, steps, err);
    for (size_t distance = 0; ok && distance < retrieval->measured.distance_count; distance++)
        for (size_t run = 0; ok && run < retrieval->measured.supplies[SYRISC_PROJECTION].count / steps; run++)
            ok = retrieve_run(self, run, distance, err);
    return ok;
}

static bool run(struct syrisc_retrieval *retrieval, const void *given, struct syrisc_error *err)
{
    const struct options *options = given;
    struct illumination self = {.retrieval = retrieval, .options = options};
    struct syrisc_analyser_options analyser = options->analyser;
    analyser.direction = NAN;
    bool ok = syrisc_retrieval_settle(retrieval, (struct syrisc_needs){.distance = true}, err) &&
              syrisc_analyser_find(&self.analyser, retrieval, &analyser, SYRISC_FIRST_MOVES, err) &&
              settle_steps(&self, err) && retrieve_all(&self, err);
    if (ok)
        syrisc_string_printf(
            &retrieval->report,
            "result     transmission, refraction in rad, and dark field as a variance in rad^2\n"
            "steps      %zu of the %s mask, fitted with %s\n"
            "refraction 1 urad shifts the curve by %s\n",
            self.steps[SYRISC_PROJECTION], self.analyser.stepped == SYRISC_FIRST_MOVES ? "first" : "second",
            self.fit == HARMONIC ? "their first harmonic" : "a Gaussian",
            syrisc_show_length(1e-6 * syrisc_analyser_lever(&self.analyser, retrieval->setups)).text);
    for (int kind = SYRISC_PROJECTION; kind <= SYRISC_FLAT; kind++)
        syrisc_buffer_release(self.positions[kind]);
    syrisc_buffer_release(self.curves);
    syrisc_buffer_release(self.flat_fit);
    syrisc_buffer_release(self.changes);
    syrisc_contrasts_clear(&self.contrasts);
    syrisc_harmonic_clear(&self.harmonic);
    return ok;
}

const struct syrisc_retrieval_method syrisc_edge_illumination_method = {"edge-illumination", keys,
                                                                        sizeof(struct options), run};
