/* Adds the parts of one tile's sums on the host, in the order of their numbers, whatever order they come in.
 */
#pragma once
#include "base/error.h"
#include "compute/device_info.h"

#include <pthread.h>

struct syrisc_pile {
    pthread_mutex_t lock;
    void **parts; /* the first becomes the total */
    size_t count, added, bytes;
    enum syrisc_precision precision;
};

/* Clear it after a failure too. */
bool syrisc_pile_init(struct syrisc_pile *self, size_t parts, size_t bytes, enum syrisc_precision precision,
                      struct syrisc_error *err);
void syrisc_pile_clear(struct syrisc_pile *self);

/* Takes the sums, which it frees. True when they make the total whole. Thread-safe. */
bool syrisc_pile_add(struct syrisc_pile *self, size_t part, void *sums);

static inline const void *syrisc_pile_total(const struct syrisc_pile *self)
{
    return self->parts[0];
}
