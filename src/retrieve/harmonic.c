#include "retrieve/harmonic.h"

#include "base/memory.h"
#include "retrieve/contrasts.h"
#include "retrieve/relative.h"

#define KERNELS "retrieve/harmonic.cl"

enum { TERMS = 3 };

static void terms_at(double turns, double terms[TERMS])
{
    terms[0] = 1;
    terms[1] = cos(2 * M_PI * turns);
    terms[2] = sin(2 * M_PI * turns);
}

/* Least squares, which over whole periods is the Fourier series. */
static bool make_weights(struct syrisc_harmonic *self, double periods, struct syrisc_error *err)
{
    double normal[TERMS][TERMS] = {{0}}, cofactors[TERMS][TERMS], terms[TERMS], determinant = 0;
    double steps = (double)self->steps;
    for (size_t step = 0; step < self->steps; step++) {
        terms_at(periods * (double)step / steps, terms);
        for (int i = 0; i < TERMS * TERMS; i++)
            normal[i / TERMS][i % TERMS] += terms[i / TERMS] * terms[i % TERMS] / steps;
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
                             self->steps, periods);
    if (!(self->weights = syrisc_calloc(self->steps * TERMS, sizeof *self->weights, err)))
        return false;
    for (size_t step = 0; step < self->steps; step++) {
        terms_at(periods * (double)step / steps, terms);
        for (int i = 0; i < TERMS * TERMS; i++)
            self->weights[step * TERMS + i / TERMS] +=
                cofactors[i / TERMS][i % TERMS] * terms[i % TERMS] / (determinant * steps);
    }
    return true;
}

bool syrisc_harmonic_init(struct syrisc_harmonic *self, struct syrisc_retrieval *retrieval, size_t steps,
                          double periods, struct syrisc_error *err)
{
    *self = (struct syrisc_harmonic){.retrieval = retrieval, .steps = steps};
    size_t bytes = retrieval->measured.bytes;
    if (steps < TERMS)
        return syrisc_refuse(err, "%s: a sine needs %d steps or more, not %zu", retrieval->options->input,
                             TERMS, steps);
    return syrisc_retrieval_check_runs(retrieval, SYRISC_PROJECTION, steps, err) &&
           syrisc_retrieval_check_runs(retrieval, SYRISC_FLAT, steps, err) &&
           make_weights(self, periods, err) &&
           syrisc_retrieval_check_room(retrieval, 2 * TERMS + 1, TERMS, err) &&
           (self->frame = syrisc_buffer_acquire(retrieval->queue, bytes, err)) &&
           (self->flat = syrisc_buffer_acquire(retrieval->queue, TERMS * bytes, err)) &&
           (self->fit = syrisc_buffer_acquire(retrieval->queue, TERMS * bytes, err));
}

/* Adds the retrieval's image to the sums. */
static bool add_step(struct syrisc_harmonic *self, size_t step, struct syrisc_buffer *sums,
                     struct syrisc_error *err)
{
    const struct syrisc_retrieval *retrieval = self->retrieval;
    size_t width = retrieval->model.width, height = retrieval->model.height;
    const double *own = &self->weights[step * TERMS];
    cl_float4 weights = {{(float)own[0], (float)own[1], (float)own[2]}};
    return syrisc_queue_write(retrieval->queue, self->frame, 0, retrieval->pixels, retrieval->measured.bytes,
                              err) &&
           syrisc_retrieval_launch(retrieval, KERNELS, "add_step", width, height,
                                   SYRISC_ARGUMENTS(SYRISC_BUFFER(sums), SYRISC_INT2(width, height),
                                                    SYRISC_BUFFER(self->frame), SYRISC_VALUE(weights),
                                                    SYRISC_INT(step == 0)),
                                   err);
}

static bool fit_flats(struct syrisc_harmonic *self, struct syrisc_error *err)
{
    struct syrisc_retrieval *retrieval = self->retrieval;
    struct syrisc_measured *measured = &retrieval->measured;
    bool ok = syrisc_retrieval_check_runs(retrieval, SYRISC_FLAT, self->steps, err);
    for (size_t step = 0; ok && step < self->steps; step++)
        ok = syrisc_measured_flat(measured, step, self->steps, retrieval->pixels, err) &&
             add_step(self, step, self->flat, err);
    if (!ok || !syrisc_queue_read(retrieval->queue, self->flat, 0, retrieval->pixels, measured->bytes, err) ||
        !syrisc_measured_check_beam(measured, retrieval->pixels, err))
        return false;
    syrisc_mark_dead_pixels(retrieval->pixels, retrieval->model.width, retrieval->model.height);
    return syrisc_queue_write(retrieval->queue, self->flat, 0, retrieval->pixels, measured->bytes, err);
}

bool syrisc_harmonic_compare(struct syrisc_harmonic *self, size_t run, size_t distance, float *layers,
                             struct syrisc_error *err)
{
    struct syrisc_retrieval *retrieval = self->retrieval;
    struct syrisc_measured *measured = &retrieval->measured;
    size_t width = retrieval->model.width, height = retrieval->model.height, first = run * self->steps;
    bool is_new, ok = syrisc_measured_begin(measured, distance, first, &is_new, err) &&
                      (!is_new || fit_flats(self, err));
    for (size_t step = 0; ok && step < self->steps; step++)
        ok = syrisc_measured_read(measured, SYRISC_PROJECTION, first + step, retrieval->pixels, err) &&
             add_step(self, step, self->fit, err);
    return ok &&
           syrisc_retrieval_launch(retrieval, KERNELS, "compare_fits", width, height,
                                   SYRISC_ARGUMENTS(SYRISC_BUFFER(self->fit), SYRISC_BUFFER(self->flat),
                                                    SYRISC_INT2(width, height)),
                                   err) &&
           syrisc_queue_read(retrieval->queue, self->fit, 0, layers, TERMS * measured->bytes, err) &&
           syrisc_measured_fill(measured, first, layers, TERMS, (const double[]){0, 2 * M_PI, 0}, err);
}

void syrisc_harmonic_clear(struct syrisc_harmonic *self)
{
    syrisc_buffer_release(self->frame);
    syrisc_buffer_release(self->flat);
    syrisc_buffer_release(self->fit);
    free(self->weights);
    *self = (struct syrisc_harmonic){0};
}
