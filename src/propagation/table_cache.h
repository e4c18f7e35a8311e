/* Tables on one queue's device, kept so that the next propagator need not compute them again. */
#pragma once
#include "compute/queue.h"

#include <stdint.h>

struct syrisc_cached_table {
    uint64_t key;
    struct syrisc_buffer *buffer;
    int numbers[3]; /* whatever was found out along with it */
};

/* A zeroed struct is empty. */
struct syrisc_table_cache {
    struct syrisc_cached_table *tables;
    size_t count, capacity, bytes;
};

/* The entry lasts until the next call; its buffer is NULL if the key is new. */
struct syrisc_cached_table *syrisc_table_cache_find(struct syrisc_table_cache *self, uint64_t key,
                                                    struct syrisc_error *err);
/* Gives a new entry its buffer, which stays unwritten without data. */
bool syrisc_table_cache_fill(struct syrisc_table_cache *self, struct syrisc_cached_table *table,
                             struct syrisc_queue *queue, const void *data, size_t bytes,
                             struct syrisc_error *err);
/* A buffer that holds these bytes. */
struct syrisc_buffer *syrisc_table_cache_upload(struct syrisc_table_cache *self, struct syrisc_queue *queue,
                                                const void *data, size_t bytes, struct syrisc_error *err);
/* Nothing may still use its buffers. */
void syrisc_table_cache_clear(struct syrisc_table_cache *self);
