/* Adds the parts of one tile's sums on the host, in the order of their numbers, whatever order they come in.
 */
#pragma once
#include "base/error.h"
#include "compute/device_info.h"

#include <pthread.h>

struct syrisc_partial_sums {
    pthread_mutex_t lock;
    void **parts; /* the first becomes the total */
    size_t count, added, bytes;
    enum syrisc_precision precision;
};

/* Clear it after a failure too. */
bool syrisc_partial_sums_init(struct syrisc_partial_sums *self, size_t parts, size_t bytes,
                              enum syrisc_precision precision, struct syrisc_error *err);
void syrisc_partial_sums_clear(struct syrisc_partial_sums *self);

/* Takes the sums, which it frees. True when they make the total whole. Thread-safe. */
bool syrisc_partial_sums_add(struct syrisc_partial_sums *self, size_t part, void *sums);

static inline const void *syrisc_partial_sums_total(const struct syrisc_partial_sums *self)
{
    return self->parts[0];
}
