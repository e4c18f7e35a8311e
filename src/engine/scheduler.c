#include "engine/scheduler.h"
#include "base/clock.h"
#include "base/memory.h"

#include <math.h>
#include <pthread.h>

struct worker {
    size_t device, task, finished;
    enum { IDLE, ASSIGNED, WORKING, CLAIMED, OVERTAKEN } phase;
    bool retired, shares_task;
    double started, fraction;
    double seconds; /* per task, once it has finished one */
};

struct syrisc_scheduler {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct worker *workers;
    size_t worker_count, lead;
    size_t count, next, done, open; /* open: tasks that are not settled, sequels included */
    size_t *urgent, urgent_count;   /* returned tasks and sequels: at most one for each state */
    bool stopped, mixed;
};

struct syrisc_scheduler *syrisc_scheduler_create(size_t count, size_t lead, const size_t *devices,
                                                 size_t workers, struct syrisc_error *err)
{
    struct syrisc_scheduler *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    if (!(self->workers = syrisc_calloc(workers, sizeof *self->workers, err)) ||
        !(self->urgent = syrisc_calloc(2 * workers, sizeof *self->urgent, err))) {
        syrisc_scheduler_destroy(self);
        return NULL;
    }
    self->worker_count = workers;
    self->lead = lead;
    self->count = self->open = count;
    self->next = SYRISC_MIN(count, workers);
    for (size_t i = 0; i < workers; i++) {
        self->workers[i] = (struct worker){
            .device = devices[i], .task = i, .phase = i < count ? ASSIGNED : IDLE, .started = syrisc_now()};
        self->mixed |= devices[i] != devices[0];
    }
    return self;
}

void syrisc_scheduler_destroy(struct syrisc_scheduler *self)
{
    if (!self)
        return;
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    free(self->urgent);
    free(self->workers);
    free(self);
}

static bool others_are_sooner(const struct syrisc_scheduler *self, const struct worker *own)
{
    double rate = 0, slowest = 0;
    for (const struct worker *other = self->workers; other < self->workers + self->worker_count; other++)
        if (other->device != own->device && !other->retired && other->finished &&
            other->seconds < own->seconds) {
            rate += 1 / other->seconds;
            slowest = fmax(slowest, other->seconds);
        }
    return rate > 0 && (double)(self->count - self->next) / rate + slowest < own->seconds;
}

static bool holds(const struct worker *state)
{
    return state->phase == ASSIGNED || state->phase == WORKING;
}

static struct worker *straggler(struct syrisc_scheduler *self, const struct worker *own)
{
    double now = syrisc_now();
    for (struct worker *other = self->workers; own->finished && other < self->workers + self->worker_count;
         other++) {
        if (other->device == own->device || !holds(other) || other->shares_task)
            continue;
        double spent = now - other->started;
        double left = other->finished ? fabs(other->seconds - spent)
                                      : spent * (1 - other->fraction) / fmax(other->fraction, 0.5);
        if (left > 2 * own->seconds)
            return other;
    }
    return NULL;
}

static bool has_next(const struct syrisc_scheduler *self)
{
    for (const struct worker *state = self->workers; state < self->workers + self->worker_count; state++)
        if ((holds(state) || state->phase == CLAIMED) && state->task < self->next &&
            self->next - state->task >= self->lead)
            return false;
    return self->next < self->count;
}

static bool assign(struct syrisc_scheduler *self, struct worker *state)
{
    if (state->phase == ASSIGNED)
        return true;
    struct worker *slow = NULL;
    if (self->urgent_count)
        state->task = self->urgent[--self->urgent_count];
    else if (has_next(self) && !others_are_sooner(self, state))
        state->task = self->next++;
    else if (!has_next(self) && (slow = straggler(self, state)))
        state->task = slow->task;
    else
        return false;
    state->shares_task = slow != NULL;
    if (slow)
        slow->shares_task = true;
    return true;
}

/* Time alone can turn a worker of another device into a straggler. */
static void wait_for_change(struct syrisc_scheduler *self)
{
    if (!self->mixed) {
        pthread_cond_wait(&self->changed, &self->lock);
        return;
    }
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += 5000000;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_cond_timedwait(&self->changed, &self->lock, &until);
}

bool syrisc_scheduler_take(struct syrisc_scheduler *self, size_t worker, size_t *task)
{
    struct worker *state = &self->workers[worker];
    bool assigned = false;
    pthread_mutex_lock(&self->lock);
    while (self->open && !self->stopped && !state->retired && !(assigned = assign(self, state)))
        wait_for_change(self);
    if (assigned) {
        state->phase = WORKING;
        state->started = syrisc_now();
        state->fraction = 0;
        *task = state->task;
    }
    pthread_mutex_unlock(&self->lock);
    return assigned;
}

void syrisc_scheduler_restart(struct syrisc_scheduler *self, size_t worker)
{
    pthread_mutex_lock(&self->lock);
    self->workers[worker].started = syrisc_now();
    pthread_mutex_unlock(&self->lock);
}

bool syrisc_scheduler_advance(struct syrisc_scheduler *self, size_t worker, double fraction)
{
    pthread_mutex_lock(&self->lock);
    self->workers[worker].fraction = fraction;
    bool wanted = !self->stopped && self->workers[worker].phase == WORKING;
    pthread_mutex_unlock(&self->lock);
    return wanted;
}

static struct worker *twin(struct syrisc_scheduler *self, const struct worker *state)
{
    for (struct worker *other = self->workers; other < self->workers + self->worker_count; other++)
        if (other != state && holds(other) && other->task == state->task)
            return other;
    return NULL;
}

bool syrisc_scheduler_claim(struct syrisc_scheduler *self, size_t worker)
{
    struct worker *state = &self->workers[worker];
    pthread_mutex_lock(&self->lock);
    bool first = !self->stopped && state->phase == WORKING;
    struct worker *loser = first ? twin(self, state) : NULL;
    if (loser)
        loser->phase = OVERTAKEN;
    if (first && state->task < self->count) {
        /* The first task's time includes compiling, so the second replaces it. */
        double seconds = fmax(syrisc_now() - state->started, 1e-9);
        state->seconds = state->finished++ < 2 ? seconds : 0.7 * state->seconds + 0.3 * seconds;
    }
    if (first)
        state->phase = CLAIMED;
    pthread_mutex_unlock(&self->lock);
    return first;
}

void syrisc_scheduler_settle(struct syrisc_scheduler *self, size_t worker, const size_t *sequel)
{
    struct worker *state = &self->workers[worker];
    pthread_mutex_lock(&self->lock);
    self->done += state->task < self->count;
    state->phase = IDLE;
    if (sequel)
        self->urgent[self->urgent_count++] = *sequel;
    else
        self->open--;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

bool syrisc_scheduler_retire(struct syrisc_scheduler *self, size_t worker)
{
    bool others = false;
    pthread_mutex_lock(&self->lock);
    for (struct worker *state = self->workers; state < self->workers + self->worker_count; state++) {
        if (state->device == self->workers[worker].device) {
            if (holds(state) && !twin(self, state))
                self->urgent[self->urgent_count++] = state->task;
            if (holds(state))
                state->phase = OVERTAKEN;
            state->retired = true;
        }
        others |= !state->retired;
    }
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return others;
}

void syrisc_scheduler_stop(struct syrisc_scheduler *self)
{
    pthread_mutex_lock(&self->lock);
    self->stopped = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

double syrisc_scheduler_progress(struct syrisc_scheduler *self)
{
    pthread_mutex_lock(&self->lock);
    double done = (double)self->done;
    for (const struct worker *state = self->workers; state < self->workers + self->worker_count; state++)
        if ((state->phase == WORKING || state->phase == CLAIMED) && state->task < self->count)
            done += state->shares_task ? state->fraction / 2 : state->fraction;
    pthread_mutex_unlock(&self->lock);
    return self->count ? done / (double)self->count : 1;
}
