#include "propagation/general/fft.h"

#include "base/hash.h"
#include "base/memory.h"
#include "compute/verdict.h"
#include "propagation/host_fft.h"

#include <clFFT.h>
#include <pthread.h>
#include <stdio.h>

/* clFFT's state belongs to the process, and two threads that bake at once abort it. */
static struct {
    pthread_mutex_t lock;
    size_t holders;
    bool watches_exit;
} library = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* A plan's number of lines is fixed when it is baked; plans of one length share their program. */
struct plan {
    clfftPlanHandle handle;
    size_t lines;
};

struct syrisc_fft {
    struct syrisc_queue *queue;
    size_t length;
    enum syrisc_precision precision;
    bool has_callback;
    struct plan *plans;
    size_t plan_count, plan_capacity;
};

long syrisc_fft_longest(enum syrisc_precision precision, const struct syrisc_device_info *info)
{
    size_t bytes = 32768;
    while (bytes > info->local_memory && bytes > 4096)
        bytes /= 2;
    return (long)(bytes / (2 * syrisc_real_size(precision)));
}

static bool check(clfftStatus status, const char *what, struct syrisc_error *err)
{
    return syrisc_cl_check((cl_int)status, what, err);
}

/* Without this, clFFT prints a complaint when a program ends with a context still open. */
static void tear_down_at_exit(void)
{
    if (pthread_mutex_trylock(&library.lock))
        return;
    if (library.holders)
        clfftTeardown();
    pthread_mutex_unlock(&library.lock);
}

bool syrisc_fft_hold(struct syrisc_error *err)
{
    clfftSetupData setup = {clfftVersionMajor, clfftVersionMinor, clfftVersionPatch, 0};
    pthread_mutex_lock(&library.lock);
    bool ok = library.holders || check(clfftSetup(&setup), "clfftSetup", err);
    library.holders += ok;
    if (ok && !library.watches_exit)
        library.watches_exit = !atexit(tear_down_at_exit);
    pthread_mutex_unlock(&library.lock);
    return ok;
}

void syrisc_fft_let_go(void)
{
    pthread_mutex_lock(&library.lock);
    if (!--library.holders)
        clfftTeardown();
    pthread_mutex_unlock(&library.lock);
}

/* clFFT's kernels mix pointer types, which Clang 22 refuses. A callback is the one way to add a pragma. */
#define CALLBACK(type)                                                                                       \
    "#pragma clang diagnostic ignored \"-Wincompatible-pointer-types\"\n" type                               \
    " load(global void *data, uint i, global void *user) { return ((global " type " *)data)[i]; }\n"

static bool bake(const struct syrisc_fft *self, struct plan *plan, struct syrisc_error *err)
{
    cl_command_queue queue = syrisc_queue_handle(self->queue);
    clfftPrecision precision = self->precision == SYRISC_DOUBLE ? CLFFT_DOUBLE : CLFFT_SINGLE;
    if (!check(
            clfftCreateDefaultPlan(&plan->handle, syrisc_queue_context(self->queue), CLFFT_1D, &self->length),
            "clfftCreateDefaultPlan", err))
        return false;
    if (check(clfftSetPlanPrecision(plan->handle, precision), "clfftSetPlanPrecision", err) &&
        check(clfftSetPlanBatchSize(plan->handle, plan->lines), "clfftSetPlanBatchSize", err) &&
        check(clfftSetPlanScale(plan->handle, CLFFT_BACKWARD, 1), "clfftSetPlanScale", err) &&
        (!self->has_callback ||
         check(clfftSetPlanCallback(plan->handle, "load",
                                    precision == CLFFT_DOUBLE ? CALLBACK("double2") : CALLBACK("float2"), 0,
                                    PRECALLBACK, NULL, 0),
               "clfftSetPlanCallback", err)) &&
        check(clfftBakePlan(plan->handle, 1, &queue, NULL, NULL), "clfftBakePlan", err))
        return true;
    clfftDestroyPlan(&plan->handle);
    return syrisc_error_prefix(err, "a transform of %zu points", self->length);
}

static const struct plan *plan_for(struct syrisc_fft *self, size_t lines, struct syrisc_error *err)
{
    for (size_t i = 0; i < self->plan_count; i++)
        if (self->plans[i].lines == lines)
            return &self->plans[i];
    if (!syrisc_reserve(&self->plans, &self->plan_capacity, self->plan_count + 1, sizeof *self->plans, err))
        return NULL;
    struct plan *plan = &self->plans[self->plan_count];
    plan->lines = lines;
    pthread_mutex_lock(&library.lock);
    bool ok = bake(self, plan, err);
    pthread_mutex_unlock(&library.lock);
    self->plan_count += ok;
    return ok ? plan : NULL;
}

static bool enqueue(const struct syrisc_fft *self, const struct plan *plan, struct syrisc_buffer *data,
                    bool forward, struct syrisc_error *err)
{
    cl_command_queue queue = syrisc_queue_handle(self->queue);
    const size_t kernel[] = {self->length, self->precision, forward};
    syrisc_gate_enter(self->queue, syrisc_hash(0, kernel, sizeof kernel), plan->lines);
    clfftStatus status = clfftEnqueueTransform(plan->handle, forward ? CLFFT_FORWARD : CLFFT_BACKWARD, 1,
                                               &queue, 0, NULL, NULL, &data->handle, NULL, NULL);
    return syrisc_cl_check(syrisc_gate_leave(self->queue, status), "clfftEnqueueTransform", err);
}

static struct syrisc_fft *create(struct syrisc_fft model, enum syrisc_variant variant, size_t lines,
                                 struct syrisc_error *err)
{
    struct syrisc_fft *self = syrisc_calloc(1, sizeof *self, err);
    if (!self || !syrisc_fft_hold(err)) {
        free(self);
        return NULL;
    }
    *self = model;
    /* clFFT prints the log of a failed build, so only drivers known to take its kernels try them bare. */
    const struct syrisc_device_info *info = syrisc_queue_info(model.queue);
    self->has_callback = (info->is_nvidia || info->is_pocl) == (variant != SYRISC_TUNED);
    if (plan_for(self, lines, err))
        return self;
    syrisc_fft_destroy(self);
    return NULL;
}

/* Random lines in both directions, against the host. */
static bool measure(const void *problem, struct syrisc_queue *queue, enum syrisc_variant variant,
                    double *error, struct syrisc_error *err)
{
    enum { LINES = 3 };
    struct syrisc_fft model = *(const struct syrisc_fft *)problem;
    model.queue = queue;
    size_t length = model.length, count = LINES * length,
           bytes = 2 * count * syrisc_real_size(model.precision);
    double complex *values = syrisc_calloc(2 * count, sizeof *values, err), *result = values + count;
    struct syrisc_buffer *data = values ? syrisc_buffer_acquire(queue, bytes, err) : NULL;
    struct syrisc_fft *fft = data ? create(model, variant, LINES, err) : NULL;
    bool ok = fft != NULL, runs = true;
    uint64_t seed = length;
    *error = 0;
    for (int forward = 0; ok && runs && forward < 2; forward++) {
        for (size_t i = 0; i < count; i++)
            values[i] = syrisc_turn(syrisc_random_uniform(&seed)) / sqrt((double)length);
        ok =
            syrisc_queue_write_reals(queue, data, 0, (const double *)values, 2 * count, model.precision, err);
        /* A kernel that failed to compile shows only here. */
        runs = ok && syrisc_fft_run(fft, data, LINES, forward, err);
        ok = ok && (runs || variant + 1 < SYRISC_VARIANTS) &&
             syrisc_queue_read(queue, data, 0, result, bytes, err);
        for (size_t line = 0; line < LINES; line++)
            ok = ok && syrisc_host_fft(values + line * length, (long)length, err);
        for (size_t i = 0; ok && i < count; i++) {
            size_t mirrored = i / length * length + (length - i % length) % length;
            double complex actual =
                model.precision == SYRISC_DOUBLE ? result[i] : ((float complex *)result)[i];
            *error += runs ? pow(cabs(actual - values[forward ? i : mirrored]), 2) : INFINITY;
        }
    }
    *error = sqrt(*error / (2 * (double)count));
    syrisc_fft_destroy(fft);
    syrisc_buffer_release(data);
    free(values);
    return ok;
}

struct syrisc_fft *syrisc_fft_create(struct syrisc_queue *queue, long length, size_t lines,
                                     enum syrisc_precision precision, struct syrisc_error *err)
{
    struct syrisc_fft model = {.queue = queue, .length = length, .precision = precision};
    bool is_double = precision == SYRISC_DOUBLE;
    struct syrisc_check check = {
        .tolerance = is_double ? 1e-12 : 1e-5, .measure = measure, .problem = &model};
    snprintf(check.name, sizeof check.name, "clFFT of %ld points, %s", length,
             is_double ? "double" : "single");
    enum syrisc_variant variant;
    /* Held meanwhile, so that the plan finds the check's program. */
    if (!syrisc_fft_hold(err))
        return NULL;
    struct syrisc_fft *self =
        syrisc_check_pass(&check, queue, &variant, err) ? create(model, variant, lines, err) : NULL;
    syrisc_fft_let_go();
    return self;
}

void syrisc_fft_destroy(struct syrisc_fft *self)
{
    if (!self)
        return;
    pthread_mutex_lock(&library.lock);
    for (size_t i = 0; i < self->plan_count; i++)
        clfftDestroyPlan(&self->plans[i].handle);
    pthread_mutex_unlock(&library.lock);
    free(self->plans);
    free(self);
    syrisc_fft_let_go();
}

bool syrisc_fft_run(struct syrisc_fft *self, struct syrisc_buffer *data, size_t lines, bool forward,
                    struct syrisc_error *err)
{
    const struct plan *plan = plan_for(self, lines, err);
    return plan && syrisc_queue_span_begin(self->queue, err) && enqueue(self, plan, data, forward, err) &&
           syrisc_queue_span_end(self->queue, "clfft", err);
}
