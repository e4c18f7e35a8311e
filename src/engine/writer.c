#include "engine/writer.h"
#include "base/clock.h"

#include <string.h>

static bool deliver(const struct syrisc_writer *self, const struct syrisc_patch *patch,
                    struct syrisc_error *err)
{
    double start = syrisc_now();
    return self->sink->take(self->sink->user, patch, err) &&
           (!self->track ||
            syrisc_track_add(self->track, &(struct syrisc_interval){"write", start, syrisc_now(), false}, 1,
                             err));
}

static void *carry(void *argument)
{
    struct syrisc_writer *self = argument;
    pthread_mutex_lock(&self->lock);
    while (self->delivered < self->posted || !self->closing) {
        if (self->delivered == self->posted) {
            pthread_cond_wait(&self->changed, &self->lock);
            continue;
        }
        struct syrisc_patch patch = self->patches[self->delivered % 2];
        struct syrisc_error error = self->error;
        pthread_mutex_unlock(&self->lock);
        bool ok = error.status == SYRISC_OK && deliver(self, &patch, &error);
        pthread_mutex_lock(&self->lock);
        if (!ok)
            self->error = error;
        self->delivered++;
        pthread_cond_broadcast(&self->changed);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

bool syrisc_writer_start(struct syrisc_writer *self, const struct syrisc_sink *sink,
                         struct syrisc_track *track, struct syrisc_error *err)
{
    *self = (struct syrisc_writer){.slots = {self->slots[0], self->slots[1]},
                                   .sink = sink,
                                   .track = track,
                                   .lock = PTHREAD_MUTEX_INITIALIZER,
                                   .changed = PTHREAD_COND_INITIALIZER};
    int status = pthread_create(&self->thread, NULL, carry, self);
    self->running = !status;
    return self->running || syrisc_fail(err, "cannot start a thread: %s", strerror(status));
}

bool syrisc_writer_fetch(struct syrisc_writer *self, struct syrisc_queue *queue,
                         const struct syrisc_buffer *pixels, size_t bytes, struct syrisc_error *err)
{
    /* The device should be at work while this waits for the disk. */
    if (!syrisc_queue_pace(queue, err))
        return false;
    pthread_mutex_lock(&self->lock);
    while (self->posted - self->delivered == 2)
        pthread_cond_wait(&self->changed, &self->lock);
    struct syrisc_pinned *slot = &self->slots[self->posted % 2];
    pthread_mutex_unlock(&self->lock);
    return syrisc_pinned_reserve(queue, slot, bytes, err) &&
           syrisc_queue_read(queue, pixels, 0, slot->data, bytes, err);
}

static bool no_failure(const struct syrisc_writer *self, struct syrisc_error *err)
{
    if (self->error.status != SYRISC_OK)
        *err = self->error;
    return self->error.status == SYRISC_OK;
}

bool syrisc_writer_post(struct syrisc_writer *self, struct syrisc_patch patch, struct syrisc_error *err)
{
    pthread_mutex_lock(&self->lock);
    patch.pixels = self->slots[self->posted % 2].data;
    self->patches[self->posted++ % 2] = patch;
    bool ok = no_failure(self, err);
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return ok;
}

bool syrisc_writer_stop(struct syrisc_writer *self, struct syrisc_error *err)
{
    if (!self->running)
        return true;
    pthread_mutex_lock(&self->lock);
    self->closing = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    self->running = false;
    return no_failure(self, err);
}

void syrisc_writer_clear(struct syrisc_writer *self, struct syrisc_queue *queue)
{
    syrisc_pinned_release(queue, &self->slots[0]);
    syrisc_pinned_release(queue, &self->slots[1]);
}
