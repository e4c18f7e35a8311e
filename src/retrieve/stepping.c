/* Phase stepping: each pixel's curve is fitted with mean + a cos(angle) + b sin(angle), with and without the
 * sample. */
#include "base/memory.h"
#include "retrieve/retrieval.h"

#include <math.h>

enum { TERMS = 3, CONTRASTS = 3 };

struct options {
    struct syrisc_retrieval_options common;
    long steps;
    double periods;
    struct syrisc_texts absorption, phase, dark_field;
};

#define KEY(member, form) SYRISC_KEY(struct options, member, form)

static const struct syrisc_key keys[] = {
    SYRISC_RETRIEVAL_KEYS,
    {KEY(steps, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .most = SYRISC_MAX_FRAMES, .absent = "the input's"},
    {KEY(periods, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .most = SYRISC_MAX_FRAMES,
     .absent = "the input's"},
    {KEY(absorption, SYRISC_WORDS_LIST), .absent = "not written"},
    {KEY(phase, SYRISC_WORDS_LIST), .absent = "not written"},
    {KEY(dark_field, SYRISC_WORDS_LIST), .absent = "not written"},
    {0},
};

struct stepping {
    struct syrisc_retrieval *retrieval;
    size_t steps;
    double periods;
    double *weights;             /* [step][term] */
    size_t all, each[CONTRASTS]; /* results */
    struct syrisc_buffer *flat, *fit;
    float *contrasts;
};

static bool settle_steps(struct stepping *self, const struct options *options, struct syrisc_error *err)
{
    struct syrisc_dataset *model = &self->retrieval->model;
    const struct syrisc_supply *supplies = self->retrieval->measured.supplies;
    self->steps = options->steps > 0 ? (size_t)options->steps
                  : model->steps     ? model->steps
                                     : supplies[SYRISC_PROJECTION].count;
    self->periods = !isnan(options->periods) ? options->periods : model->periods > 0 ? model->periods : 1;
    model->steps = 0;
    model->periods = NAN;
    if (self->steps < TERMS)
        return syrisc_refuse(err, "%s: phase stepping needs %d steps or more, not %zu", options->common.input,
                             TERMS, self->steps);
    if (!supplies[SYRISC_FLAT].count)
        return syrisc_refuse(
            err, "%s has no steps without the sample; add --flats FILE, or flats = 1 to its [scan]",
            options->common.input);
    for (int kind = SYRISC_PROJECTION; kind <= SYRISC_FLAT; kind++)
        if (supplies[kind].count % self->steps)
            return syrisc_refuse(err, "%s has %zu %s, which are no whole runs of %zu steps; check --steps",
                                 supplies[kind].path, supplies[kind].count,
                                 kind == SYRISC_FLAT ? "flats" : "projections", self->steps);
    return true;
}

static void terms_at(const struct stepping *self, size_t step, double terms[TERMS])
{
    double angle = 2 * M_PI * self->periods * (double)step / (double)self->steps;
    terms[0] = 1;
    terms[1] = cos(angle);
    terms[2] = sin(angle);
}

/* Least squares, which over whole periods is the Fourier series. */
static bool make_weights(struct stepping *self, struct syrisc_error *err)
{
    double normal[TERMS][TERMS] = {{0}}, cofactors[TERMS][TERMS], terms[TERMS], determinant = 0;
    for (size_t step = 0; step < self->steps; step++) {
        terms_at(self, step, terms);
        for (int i = 0; i < TERMS * TERMS; i++)
            normal[i / TERMS][i % TERMS] += terms[i / TERMS] * terms[i % TERMS] / (double)self->steps;
    }
    for (int i = 0; i < TERMS; i++) {
        const double *a = normal[(i + 1) % TERMS], *b = normal[(i + 2) % TERMS];
        for (int j = 0; j < TERMS; j++)
            cofactors[i][j] =
                a[(j + 1) % TERMS] * b[(j + 2) % TERMS] - a[(j + 2) % TERMS] * b[(j + 1) % TERMS];
        determinant += normal[i][0] * cofactors[i][0];
    }
    if (determinant < 1e-6)
        return syrisc_refuse(err,
                             "%zu steps over %g periods do not determine a sine; check --steps and --periods",
                             self->steps, self->periods);
    if (!(self->weights = syrisc_calloc(self->steps * TERMS, sizeof *self->weights, err)))
        return false;
    for (size_t step = 0; step < self->steps; step++) {
        terms_at(self, step, terms);
        for (int i = 0; i < TERMS * TERMS; i++)
            self->weights[step * TERMS + i / TERMS] +=
                cofactors[i / TERMS][i % TERMS] * terms[i % TERMS] / (determinant * (double)self->steps);
    }
    return true;
}

static bool prepare(struct stepping *self, const struct options *options, struct syrisc_error *err)
{
    struct syrisc_retrieval *retrieval = self->retrieval;
    const struct syrisc_measured *measured = &retrieval->measured;
    self->all = syrisc_retrieval_add(retrieval, "contrasts", "", CONTRASTS, &options->common.output);
    self->each[0] = syrisc_retrieval_add(retrieval, "absorption", "", 1, &options->absorption);
    self->each[1] = syrisc_retrieval_add(retrieval, "differential_phase", "rad", 1, &options->phase);
    self->each[2] = syrisc_retrieval_add(retrieval, "dark_field", "", 1, &options->dark_field);
    return syrisc_retrieval_open(retrieval, self->steps, err) &&
           (self->flat = syrisc_buffer_acquire(measured->queue, TERMS * measured->bytes, err)) &&
           (self->fit = syrisc_buffer_acquire(measured->queue, TERMS * measured->bytes, err)) &&
           (self->contrasts = syrisc_calloc(CONTRASTS, measured->bytes, err));
}

static bool fit(struct stepping *self, enum syrisc_frame_kind kind, size_t distance, size_t first,
                size_t count, struct syrisc_error *err)
{
    struct syrisc_summation summation = {kind, distance, first, count, TERMS, self->steps, self->weights};
    return syrisc_measured_sum(&self->retrieval->measured, &summation,
                               kind == SYRISC_FLAT ? self->flat : self->fit, err);
}

static bool retrieve_run(struct stepping *self, size_t run, size_t distance, struct syrisc_error *err)
{
    const struct syrisc_measured *measured = &self->retrieval->measured;
    size_t width = measured->dataset->width, height = measured->dataset->height;
    bool ok =
        fit(self, SYRISC_PROJECTION, distance, run * self->steps, self->steps, err) &&
        syrisc_measured_launch(
            measured, "compare_fits", width, height,
            SYRISC_ARGUMENTS(SYRISC_BUFFER(self->fit), SYRISC_BUFFER(self->flat), SYRISC_INT2(width, height)),
            err) &&
        syrisc_queue_read(measured->queue, self->fit, 0, self->contrasts, CONTRASTS * measured->bytes, err) &&
        syrisc_retrieval_write(self->retrieval, self->all, run, distance, self->contrasts, err);
    for (size_t i = 0; ok && i < CONTRASTS; i++)
        ok = syrisc_retrieval_write(self->retrieval, self->each[i], run, distance,
                                    self->contrasts + i * width * height, err);
    return ok;
}

static bool renew_flat(struct stepping *self, size_t run, size_t distance, struct syrisc_error *err)
{
    struct syrisc_measured *measured = &self->retrieval->measured;
    const struct syrisc_supply *flats = &measured->supplies[SYRISC_FLAT];
    bool is_new;
    if (!syrisc_measured_begin(measured, distance, run * self->steps, &is_new, err))
        return false;
    if (flats->used % self->steps)
        return syrisc_refuse(err,
                             "%s has %zu flats for each swept value, which are no whole runs of %zu steps",
                             flats->path, flats->used, self->steps);
    return !is_new || (fit(self, SYRISC_FLAT, distance, flats->first, flats->used, err) &&
                       syrisc_measured_check_flat(measured, self->flat, err));
}

static bool retrieve_all(struct stepping *self, struct syrisc_error *err)
{
    const struct syrisc_measured *measured = &self->retrieval->measured;
    for (size_t distance = 0; distance < measured->distance_count; distance++)
        for (size_t run = 0; run < measured->supplies[SYRISC_PROJECTION].count / self->steps; run++)
            if (!renew_flat(self, run, distance, err) || !retrieve_run(self, run, distance, err))
                return false;
    return true;
}

static bool run(struct syrisc_retrieval *retrieval, const void *options, struct syrisc_error *err)
{
    struct stepping self = {.retrieval = retrieval};
    bool ok = settle_steps(&self, options, err) && make_weights(&self, err) && prepare(&self, options, err) &&
              retrieve_all(&self, err);
    syrisc_string_printf(
        &retrieval->report,
        "result     absorption, differential phase and dark field\nsteps      %zu; periods covered: %g\n",
        self.steps, self.periods);
    syrisc_buffer_release(self.flat);
    syrisc_buffer_release(self.fit);
    free(self.contrasts);
    free(self.weights);
    return ok;
}

const struct syrisc_retrieval_method syrisc_stepping_method = {"stepping", keys, sizeof(struct options), run};
