#include "propagation/general/fft.h"

#include "base/hash.h"
#include "base/memory.h"

#include <clFFT.h>
#include <pthread.h>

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

struct syrisc_fft *syrisc_fft_create(struct syrisc_queue *queue, long length, size_t lines,
                                     enum syrisc_precision precision, struct syrisc_error *err)
{
    struct syrisc_fft *self = syrisc_calloc(1, sizeof *self, err);
    if (!self || !syrisc_fft_hold(err)) {
        free(self);
        return NULL;
    }
    *self = (struct syrisc_fft){.queue = queue, .length = length, .precision = precision};
    if (plan_for(self, lines, err))
        return self;
    syrisc_fft_destroy(self);
    return NULL;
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
