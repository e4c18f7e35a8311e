#include "propagation/table_cache.h"
#include "base/hash.h"
#include "base/memory.h"

struct syrisc_cached_table *syrisc_table_cache_find(struct syrisc_table_cache *self, uint64_t key,
                                                    struct syrisc_error *err)
{
    for (size_t i = self->count; i--;)
        if (self->tables[i].key == key)
            return &self->tables[i];
    if (!syrisc_reserve(&self->tables, &self->capacity, self->count + 1, sizeof *self->tables, err))
        return NULL;
    self->tables[self->count].key = key;
    return &self->tables[self->count++];
}

bool syrisc_table_cache_fill(struct syrisc_table_cache *self, struct syrisc_cached_table *table,
                             struct syrisc_queue *queue, const void *data, size_t bytes,
                             struct syrisc_error *err)
{
    /* A table outlasts the piece that needs it first, so it takes no more than its size. */
    struct syrisc_buffer *buffer = syrisc_buffer_acquire_roughly(queue, bytes, false, err);
    if (!buffer || (data && !syrisc_queue_write(queue, buffer, 0, data, bytes, err))) {
        syrisc_buffer_release(buffer);
        return false;
    }
    table->buffer = buffer;
    self->bytes += buffer->bytes;
    return true;
}

struct syrisc_buffer *syrisc_table_cache_upload(struct syrisc_table_cache *self, struct syrisc_queue *queue,
                                                const void *data, size_t bytes, struct syrisc_error *err)
{
    struct syrisc_cached_table *table = syrisc_table_cache_find(self, syrisc_hash(bytes, data, bytes), err);
    return table && (table->buffer || syrisc_table_cache_fill(self, table, queue, data, bytes, err))
               ? table->buffer
               : NULL;
}

void syrisc_table_cache_clear(struct syrisc_table_cache *self)
{
    for (size_t i = 0; i < self->count; i++)
        syrisc_buffer_release(self->tables[i].buffer);
    free(self->tables);
    *self = (struct syrisc_table_cache){0};
}
