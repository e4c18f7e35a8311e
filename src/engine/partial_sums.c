#include "engine/partial_sums.h"
#include "base/clock.h"
#include "base/memory.h"

#include <string.h>

bool syrisc_partial_sums_init(struct syrisc_partial_sums *self, size_t chunks, size_t bytes,
                              enum syrisc_precision precision, const struct syrisc_watcher *watcher,
                              struct syrisc_error *err)
{
    *self = (struct syrisc_partial_sums){.lock = PTHREAD_MUTEX_INITIALIZER,
                                         .count = chunks,
                                         .bytes = bytes,
                                         .saved_at = syrisc_now(),
                                         .precision = precision};
    bool found = false;
    if (!(self->waiting = syrisc_calloc(chunks, sizeof *self->waiting, err)) ||
        !(self->total = syrisc_calloc(1, sizeof *self->total + bytes, err)) ||
        (watcher->load &&
         !watcher->load(watcher->user, self->total, sizeof *self->total + bytes, &found, err)))
        return false;
    self->resumed = self->total->chunks = found ? self->total->chunks : 0;
    return true;
}

void syrisc_partial_sums_clear(struct syrisc_partial_sums *self)
{
    for (size_t i = 0; self->waiting && i < self->count; i++)
        free(self->waiting[i]);
    free(self->waiting);
    free(self->total);
}

static void add_to_total(struct syrisc_partial_sums *self, const void *sums)
{
    size_t count = self->bytes / syrisc_real_size(self->precision);
    void *total = self->total->sums;
    if (!self->total->chunks)
        memcpy(total, sums, self->bytes);
    else if (self->precision == SYRISC_DOUBLE)
        for (size_t i = 0; i < count; i++)
            ((double *)total)[i] += ((const double *)sums)[i];
    else
        for (size_t i = 0; i < count; i++)
            ((float *)total)[i] += ((const float *)sums)[i];
}

bool syrisc_partial_sums_add(struct syrisc_partial_sums *self, size_t chunk, void *sums,
                             const struct syrisc_watcher *watcher, bool *is_whole, struct syrisc_error *err)
{
    bool ok = true;
    pthread_mutex_lock(&self->lock);
    self->waiting[chunk] = sums;
    for (uint64_t *added = &self->total->chunks; *added < self->count && self->waiting[*added]; ++*added) {
        add_to_total(self, self->waiting[*added]);
        free(self->waiting[*added]);
        self->waiting[*added] = NULL;
    }
    *is_whole = self->total->chunks == self->count;
    if (!*is_whole && self->total->chunks && watcher->save &&
        syrisc_now() - self->saved_at >= syrisc_checkpoint_seconds()) {
        ok = watcher->save(watcher->user, self->total, sizeof *self->total + self->bytes, err);
        self->saved_at = syrisc_now();
    }
    pthread_mutex_unlock(&self->lock);
    return ok;
}
