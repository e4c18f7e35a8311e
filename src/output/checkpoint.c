#include "output/checkpoint.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/string.h"
#include "output/file.h"

#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <unistd.h>

#define MOST_UNSYNCED_BYTES ((uint64_t)256 << 20)

struct batch {
    unsigned char (*entries)[SYRISC_RECTANGLE_BYTES];
    size_t count, capacity;
};

struct syrisc_checkpoint {
    struct syrisc_path folder;
    struct syrisc_identity identity;
    int rank;
    syrisc_sync_callback *sync;
    void *user;
    double interval;

    pthread_t thread;
    bool is_running;

    pthread_mutex_t saving; /* held throughout a checkpoint */
    int journal;            /* -1 until the first checkpoint */
    uint64_t saved;         /* rectangles in it */

    pthread_mutex_t mutex; /* guards what follows */
    pthread_cond_t wake;
    struct batch pending;
    uint64_t unsynced_bytes;
    bool must_stop;
    struct syrisc_error failure;
};

/* Every attempt gets a new file, so that nothing is ever appended behind a torn tail. */
static bool open_journal(struct syrisc_checkpoint *self)
{
    for (unsigned attempt = 0; self->journal < 0; attempt++) {
        struct syrisc_path path =
            syrisc_path("%s/" SYRISC_JOURNAL_PREFIX "%d.%u", self->folder.text, self->rank, attempt);
        self->journal = open(path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (self->journal < 0 && errno != EEXIST)
            return false;
    }
    unsigned char header[SYRISC_IDENTITY_BYTES];
    syrisc_identity_encode(&self->identity, header);
    return syrisc_file_write_at(self->journal, header, sizeof header, 0) &&
           syrisc_file_sync(self->folder.text);
}

static bool save(struct syrisc_checkpoint *self, const struct batch *batch, struct syrisc_error *err)
{
    if (!self->sync(self->user, err))
        return false;
    if ((self->journal < 0 && !open_journal(self)) ||
        !syrisc_file_write_at(self->journal, batch->entries, batch->count * SYRISC_RECTANGLE_BYTES,
                              SYRISC_IDENTITY_BYTES + self->saved * SYRISC_RECTANGLE_BYTES) ||
        fdatasync(self->journal) != 0)
        return syrisc_file_fail(err, "write the resume state in", self->folder.text);
    self->saved += batch->count;
    return true;
}

/* A failure is final: after a failed sync the next one may succeed although the pixels are lost. */
bool syrisc_checkpoint_take(struct syrisc_checkpoint *self, struct syrisc_error *err)
{
    pthread_mutex_lock(&self->saving);
    pthread_mutex_lock(&self->mutex);
    struct batch batch = self->pending;
    self->pending = (struct batch){0};
    self->unsynced_bytes = 0;
    bool ok = self->failure.status == SYRISC_OK;
    if (!ok)
        *err = self->failure;
    pthread_mutex_unlock(&self->mutex);
    if (ok && batch.count && !(ok = save(self, &batch, err))) {
        pthread_mutex_lock(&self->mutex);
        self->failure = *err;
        pthread_mutex_unlock(&self->mutex);
    }
    pthread_mutex_unlock(&self->saving);
    free(batch.entries);
    return ok;
}

/* False when the thread is to end. */
static bool wait_until(struct syrisc_checkpoint *self, double time)
{
    struct timespec deadline = {(time_t)time, (long)((time - floor(time)) * 1e9)};
    pthread_mutex_lock(&self->mutex);
    while (!self->must_stop && self->unsynced_bytes < MOST_UNSYNCED_BYTES &&
           pthread_cond_timedwait(&self->wake, &self->mutex, &deadline) == 0)
        continue;
    bool goes_on = !self->must_stop;
    pthread_mutex_unlock(&self->mutex);
    return goes_on;
}

static void *work(void *argument)
{
    struct syrisc_checkpoint *self = argument;
    struct syrisc_error err;
    double last = syrisc_now();
    while (wait_until(self, last + self->interval)) {
        last = syrisc_now();
        if (!syrisc_checkpoint_take(self, &err))
            break;
    }
    return NULL;
}

struct syrisc_checkpoint *syrisc_checkpoint_create(const char *folder, const struct syrisc_identity *identity,
                                                   int rank, syrisc_sync_callback *sync, void *user,
                                                   struct syrisc_error *err)
{
    struct syrisc_checkpoint *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    *self = (struct syrisc_checkpoint){.folder = syrisc_path("%s", folder),
                                       .identity = *identity,
                                       .rank = rank,
                                       .sync = sync,
                                       .user = user,
                                       .interval = syrisc_checkpoint_seconds(),
                                       .journal = -1};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&self->wake, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&self->mutex, NULL);
    pthread_mutex_init(&self->saving, NULL);
    self->is_running = pthread_create(&self->thread, NULL, work, self) == 0;
    if (self->is_running)
        return self;
    syrisc_fail(err, "cannot start a thread");
    syrisc_checkpoint_destroy(self);
    return NULL;
}

bool syrisc_checkpoint_note(struct syrisc_checkpoint *self, const struct syrisc_rectangle *rectangle,
                            uint64_t bytes, struct syrisc_error *err)
{
    struct batch *pending = &self->pending;
    pthread_mutex_lock(&self->mutex);
    bool ok = self->failure.status == SYRISC_OK;
    if (!ok)
        *err = self->failure;
    else if ((ok = syrisc_reserve(&pending->entries, &pending->capacity, pending->count + 1,
                                  SYRISC_RECTANGLE_BYTES, err)))
        syrisc_rectangle_encode(rectangle, self->identity.run, pending->entries[pending->count++]);
    if ((self->unsynced_bytes += bytes) >= MOST_UNSYNCED_BYTES)
        pthread_cond_signal(&self->wake);
    pthread_mutex_unlock(&self->mutex);
    return ok;
}

bool syrisc_checkpoint_stop(struct syrisc_checkpoint *self, struct syrisc_error *err)
{
    if (self->is_running) {
        pthread_mutex_lock(&self->mutex);
        self->must_stop = true;
        pthread_cond_signal(&self->wake);
        pthread_mutex_unlock(&self->mutex);
        pthread_join(self->thread, NULL);
        self->is_running = false;
    }
    if (self->failure.status != SYRISC_OK)
        *err = self->failure;
    return self->failure.status == SYRISC_OK;
}

bool syrisc_checkpoint_has_saved(const struct syrisc_checkpoint *self)
{
    return self->saved > 0;
}

void syrisc_checkpoint_destroy(struct syrisc_checkpoint *self)
{
    if (!self)
        return;
    struct syrisc_error ignored;
    syrisc_checkpoint_stop(self, &ignored);
    if (self->journal >= 0)
        close(self->journal);
    pthread_cond_destroy(&self->wake);
    pthread_mutex_destroy(&self->mutex);
    pthread_mutex_destroy(&self->saving);
    free(self->pending.entries);
    free(self);
}
