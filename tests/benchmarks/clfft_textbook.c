/* The baseline for the clFFT path: the sphere workload as the textbook has it, with a kernel for each step
 * around two 2-D transforms. Usage: clfft_textbook N ENERGIES single|double */
#include "base/clock.h"
#include "base/memory.h"
#include "base/physics.h"
#include "compute/context.h"
#include "compute/kernel.h"

#include <clFFT.h>
#include <gsl/gsl_statistics_double.h>
#include <stdio.h>
#include <string.h>

enum { RUNS = 3 };
static const double PITCH = 1e-6, DISTANCE = 5;

static const char *const STEPS =
    "#define AT int x = get_global_id(0), y = get_global_id(1); size_t i = y * get_global_size(0) + x;\n"
    "kernel void ball(global real *t, real pitch) { AT real n = get_global_size(0), a = x + 0.5f - n / 2,"
    " b = y + 0.5f - n / 2, q = n * n / 16 - a * a - b * b; t[i] = q > 0 ? 2 * pitch * sqrt(q) : 0; }\n"
    "kernel void transmit(global real2 *u, global const real *t, real phase, real loss)"
    " { AT real c, s = sincos(phase * t[i], &c); u[i] = exp(loss * t[i]) * (real2)(c, s); }\n"
    "kernel void multiply(global real2 *u, global const real2 *h, int first)"
    " { AT u[i] = complex_multiply(u[i], complex_multiply(h[first + x], h[first + y])); }\n"
    "kernel void add(global real *image, global const real2 *u) { AT image[i] += dot(u[i], u[i]); }\n";

struct pipeline {
    struct syrisc_queue *queue;
    struct syrisc_program program;
    size_t n, energies;
    struct syrisc_buffer *thickness, *wave, *factors, *image;
    clfftPlanHandle plan;
    struct syrisc_error error;
};

static void require(const struct pipeline *self, bool ok)
{
    if (!ok) {
        fprintf(stderr, "clfft_textbook: %s\n", *self->error.message ? self->error.message : "clFFT failed");
        exit(1);
    }
}

static double energy_of(const struct pipeline *self, size_t index)
{
    return 5 + 24 * (double)index / (double)self->energies;
}

static void step(struct pipeline *self, const char *name, const struct syrisc_argument *arguments)
{
    require(self, syrisc_kernel_launch(syrisc_kernel_get(self->queue, &self->program, name, &self->error),
                                       (struct syrisc_range){.global = {self->n, self->n}}, arguments,
                                       &self->error));
}

static void transform(struct pipeline *self, clfftDirection direction)
{
    cl_command_queue queue = syrisc_queue_handle(self->queue);
    require(self, !clfftEnqueueTransform(self->plan, direction, 1, &queue, 0, NULL, NULL, &self->wave->handle,
                                         NULL, NULL));
}

static void prepare(struct pipeline *self)
{
    size_t n = self->n, real = syrisc_real_size(self->program.precision), count = 2 * n * self->energies;
    double *factors = syrisc_calloc(count, sizeof *factors, &self->error);
    require(self, factors &&
                      (self->thickness = syrisc_buffer_acquire(self->queue, n * n * real, &self->error)) &&
                      (self->image = syrisc_buffer_acquire(self->queue, n * n * real, &self->error)) &&
                      (self->wave = syrisc_buffer_acquire(self->queue, 2 * n * n * real, &self->error)) &&
                      (self->factors = syrisc_buffer_acquire(self->queue, count * real, &self->error)));
    for (size_t i = 0; i < count / 2; i++) {
        double frequency = (double)SYRISC_MIN(i % n, n - i % n) / (double)n / PITCH;
        double phase = -M_PI * syrisc_wavelength(energy_of(self, i / n)) * DISTANCE * frequency * frequency;
        factors[2 * i] = cos(phase);
        factors[2 * i + 1] = sin(phase);
    }
    require(self, syrisc_queue_write_reals(self->queue, self->factors, 0, factors, count,
                                           self->program.precision, &self->error));
    free(factors);
    step(self, "ball", SYRISC_ARGUMENTS(SYRISC_BUFFER(self->thickness), SYRISC_REAL(PITCH)));
    clfftSetupData setup = {clfftVersionMajor, clfftVersionMinor, clfftVersionPatch, 0};
    require(self,
            !clfftSetup(&setup) &&
                !clfftCreateDefaultPlan(&self->plan, syrisc_queue_context(self->queue), CLFFT_2D,
                                        (size_t[]){n, n}) &&
                !clfftSetPlanPrecision(self->plan, real == sizeof(double) ? CLFFT_DOUBLE : CLFFT_SINGLE));
}

static double time_image(struct pipeline *self)
{
    double start = syrisc_now();
    require(self, syrisc_queue_zero(self->queue, self->image, 0, self->image->bytes, &self->error));
    for (size_t i = 0; i < self->energies; i++) {
        double energy = energy_of(self, i), k = 2 * M_PI / syrisc_wavelength(energy);
        step(self, "transmit",
             SYRISC_ARGUMENTS(SYRISC_BUFFER(self->wave), SYRISC_BUFFER(self->thickness),
                              SYRISC_REAL(-k * 2.67e-4 / pow(energy, 2)),
                              SYRISC_REAL(-k * 3.7e-5 / pow(energy, 4))));
        transform(self, CLFFT_FORWARD);
        step(self, "multiply",
             SYRISC_ARGUMENTS(SYRISC_BUFFER(self->wave), SYRISC_BUFFER(self->factors),
                              SYRISC_INT(i * self->n)));
        transform(self, CLFFT_BACKWARD);
        step(self, "add", SYRISC_ARGUMENTS(SYRISC_BUFFER(self->image), SYRISC_BUFFER(self->wave)));
    }
    require(self, syrisc_queue_finish(self->queue, &self->error));
    return syrisc_now() - start;
}

int main(int count, char **words)
{
    struct pipeline self = {.program = {.file = "common.cl", .text = STEPS}};
    if (count != 4 || !(self.n = strtoul(words[1], NULL, 10)) || self.n % 64 ||
        !(self.energies = strtoul(words[2], NULL, 10))) {
        fputs("usage: clfft_textbook N ENERGIES single|double, with N a multiple of 64\n", stderr);
        return 2;
    }
    self.program.precision = strcmp(words[3], "double") ? SYRISC_SINGLE : SYRISC_DOUBLE;
    struct syrisc_context *context = syrisc_context_create(NULL, &self.error);
    require(&self, context != NULL);
    self.queue = syrisc_context_queue(context);
    prepare(&self);
    double seconds[1 + RUNS];
    for (size_t i = 0; i <= RUNS; i++)
        seconds[i] = time_image(&self);
    printf("ns_per_pixel_energy=%.5g\n",
           1e9 * gsl_stats_median(seconds + 1, 1, RUNS) / (double)(self.n * self.n * self.energies));
    clfftTeardown();
    struct syrisc_buffer *buffers[] = {self.thickness, self.wave, self.factors, self.image};
    for (size_t i = 0; i < SYRISC_COUNT_OF(buffers); i++)
        syrisc_buffer_release(buffers[i]);
    syrisc_context_destroy(context);
    return 0;
}
