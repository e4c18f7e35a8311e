#include "compute/copier.h"
#include "base/memory.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum { MOST_HELPERS = 9 };

struct syrisc_copier {
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    pthread_t helpers[MOST_HELPERS];
    size_t helper_count;
    size_t copies; /* that were begun */
    bool is_ending;

    char *to;
    const char *from;
    size_t bytes, part_count;
    atomic_long left; /* parts that nobody has taken; setting it hands the members above over */
    atomic_bool is_done[SYRISC_MOST_COPY_PARTS];
};

static bool copy_part(struct syrisc_copier *self)
{
    long left = atomic_fetch_sub(&self->left, 1);
    if (left <= 0)
        return false;
    size_t part = self->part_count - (size_t)left, first = part * SYRISC_COPY_PART;
    memcpy(self->to + first, self->from + first, SYRISC_MIN(self->bytes - first, (size_t)SYRISC_COPY_PART));
    atomic_store(&self->is_done[part], true);
    return true;
}

static void *help(void *copier)
{
    struct syrisc_copier *self = copier;
    for (size_t seen = 0;;) {
        pthread_mutex_lock(&self->lock);
        while (self->copies == seen && !self->is_ending)
            pthread_cond_wait(&self->has_work, &self->lock);
        seen = self->copies;
        bool is_ending = self->is_ending;
        pthread_mutex_unlock(&self->lock);
        if (is_ending)
            return NULL;
        while (copy_part(self))
            continue;
    }
}

struct syrisc_copier *syrisc_copier_create(struct syrisc_error *err)
{
    struct syrisc_copier *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    *self = (struct syrisc_copier){.lock = PTHREAD_MUTEX_INITIALIZER, .has_work = PTHREAD_COND_INITIALIZER};
    /* Without helpers, the caller copies alone. */
    long wanted = SYRISC_MIN(sysconf(_SC_NPROCESSORS_ONLN) - 1, (long)MOST_HELPERS);
    while ((long)self->helper_count < wanted &&
           !pthread_create(&self->helpers[self->helper_count], NULL, help, self))
        self->helper_count++;
    return self;
}

static void wake(struct syrisc_copier *self, bool is_ending)
{
    pthread_mutex_lock(&self->lock);
    self->copies++;
    self->is_ending = is_ending;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_broadcast(&self->has_work);
}

void syrisc_copier_destroy(struct syrisc_copier *self)
{
    if (!self)
        return;
    wake(self, true);
    for (size_t i = 0; i < self->helper_count; i++)
        pthread_join(self->helpers[i], NULL);
    pthread_cond_destroy(&self->has_work);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

void syrisc_copier_begin(struct syrisc_copier *self, void *to, const void *from, size_t bytes)
{
    self->to = to;
    self->from = from;
    self->bytes = bytes;
    self->part_count = syrisc_divide_up(bytes, SYRISC_COPY_PART);
    for (size_t i = 0; i < self->part_count; i++)
        atomic_store(&self->is_done[i], false);
    atomic_store(&self->left, (long)self->part_count);
    if (self->part_count > 1)
        wake(self, false);
}

void syrisc_copier_await(struct syrisc_copier *self, size_t bytes)
{
    for (size_t i = 0; i < syrisc_divide_up(bytes, SYRISC_COPY_PART); i++)
        while (!atomic_load(&self->is_done[i]))
            if (!copy_part(self))
                sched_yield();
}
