#include "engine/partial_sums.h"
#include "base/memory.h"

bool syrisc_partial_sums_init(struct syrisc_partial_sums *self, size_t parts, size_t bytes,
                              enum syrisc_precision precision, struct syrisc_error *err)
{
    *self = (struct syrisc_partial_sums){
        .lock = PTHREAD_MUTEX_INITIALIZER, .count = parts, .bytes = bytes, .precision = precision};
    return (self->parts = syrisc_calloc(parts, sizeof *self->parts, err)) != NULL;
}

void syrisc_partial_sums_clear(struct syrisc_partial_sums *self)
{
    for (size_t i = 0; self->parts && i < self->count; i++)
        free(self->parts[i]);
    free(self->parts);
}

static void add_to_total(struct syrisc_partial_sums *self, const void *sums)
{
    size_t count = self->bytes / syrisc_real_size(self->precision);
    void *total = self->parts[0];
    if (self->precision == SYRISC_DOUBLE)
        for (size_t i = 0; i < count; i++)
            ((double *)total)[i] += ((const double *)sums)[i];
    else
        for (size_t i = 0; i < count; i++)
            ((float *)total)[i] += ((const float *)sums)[i];
}

bool syrisc_partial_sums_add(struct syrisc_partial_sums *self, size_t part, void *sums)
{
    pthread_mutex_lock(&self->lock);
    self->parts[part] = sums;
    for (; self->added < self->count && self->parts[self->added]; self->added++)
        if (self->added) {
            add_to_total(self, self->parts[self->added]);
            free(self->parts[self->added]);
            self->parts[self->added] = NULL;
        }
    bool whole = self->added == self->count;
    pthread_mutex_unlock(&self->lock);
    return whole;
}
