/* Moves data to, from and within a device. */
#include "compute/copier.h"
#include "compute/internal.h"
#include "compute/kernel.h"

#include <string.h>

/* Staging memory grows up to this size; longer writes go through it in pieces. */
enum { LEAST_STAGING = 1 << 16, MOST_STAGING = 1 << 24 };
enum { CLEARED_BY_CORE = 1 << 14 }; /* words at a time */

#define TRACED(self, label, is_transfer, call)                                                               \
    syrisc_trace_command(self, call, (struct syrisc_traced){label, NULL, event, is_transfer}, err)

bool syrisc_pinned_reserve(struct syrisc_queue *queue, struct syrisc_pinned *pinned, size_t bytes,
                           struct syrisc_error *err)
{
    if (pinned->bytes >= bytes)
        return true;
    syrisc_pinned_release(queue, pinned);
    cl_int status;
    pinned->handle = syrisc_pool_create_buffer(queue->device, CL_MEM_ALLOC_HOST_PTR, bytes, &status);
    if (!syrisc_cl_check(status, "allocating pinned memory", err))
        return false;
    syrisc_pool_count_allocation(queue->device);
    pinned->data = clEnqueueMapBuffer(queue->handle, pinned->handle, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                      bytes, 0, NULL, NULL, &status);
    if (!syrisc_cl_check(status, "mapping pinned memory", err))
        return false;
    pinned->bytes = bytes;
    return true;
}

void syrisc_pinned_release(struct syrisc_queue *queue, struct syrisc_pinned *pinned)
{
    if (pinned->data) {
        clEnqueueUnmapMemObject(queue->handle, pinned->handle, pinned->data, 0, NULL, NULL);
        clFinish(queue->handle);
    }
    if (pinned->handle)
        clReleaseMemObject(pinned->handle);
    *pinned = (struct syrisc_pinned){0};
}

/* Room in the staging memory that no enqueued write still reads. */
static void *stage(struct syrisc_queue *self, size_t bytes, struct syrisc_error *err)
{
    bytes = syrisc_round_up(bytes, 64);
    if (self->staged + bytes > self->staging.bytes) {
        size_t wanted = SYRISC_MAX(2 * (self->staged + bytes), (size_t)LEAST_STAGING);
        if (!syrisc_queue_finish(self, err) ||
            !syrisc_pinned_reserve(self, &self->staging, SYRISC_MIN(wanted, (size_t)MOST_STAGING), err))
            return NULL;
    }
    void *room = (char *)self->staging.data + self->staged;
    self->staged += bytes;
    return room;
}

static bool send(struct syrisc_queue *self, struct syrisc_buffer *buffer, size_t offset, const void *staged,
                 size_t bytes, struct syrisc_error *err)
{
    cl_event event = NULL;
    cl_int status = clEnqueueWriteBuffer(self->handle, buffer->handle, CL_FALSE, offset, bytes, staged, 0,
                                         NULL, self->tracing ? &event : NULL);
    return TRACED(self, "upload", true, status);
}

bool syrisc_queue_write(struct syrisc_queue *self, struct syrisc_buffer *buffer, size_t offset,
                        const void *data, size_t bytes, struct syrisc_error *err)
{
    for (size_t done = 0; done < bytes; done += MOST_STAGING) {
        size_t piece = SYRISC_MIN(bytes - done, (size_t)MOST_STAGING);
        void *room = stage(self, piece, err);
        if (!room ||
            !send(self, buffer, offset + done, memcpy(room, (const char *)data + done, piece), piece, err))
            return false;
    }
    return true;
}

bool syrisc_queue_write_reals(struct syrisc_queue *self, struct syrisc_buffer *buffer, size_t offset,
                              const double *values, size_t count, enum syrisc_precision precision,
                              struct syrisc_error *err)
{
    if (precision == SYRISC_DOUBLE)
        return syrisc_queue_write(self, buffer, offset * sizeof *values, values, count * sizeof *values, err);
    const size_t most = MOST_STAGING / sizeof(float);
    for (size_t done = 0; done < count; done += most) {
        size_t piece = SYRISC_MIN(count - done, most);
        float *room = stage(self, piece * sizeof *room, err);
        if (!room)
            return false;
        for (size_t i = 0; i < piece; i++)
            room[i] = (float)values[done + i];
        if (!send(self, buffer, (offset + done) * sizeof *room, room, piece * sizeof *room, err))
            return false;
    }
    return true;
}

bool syrisc_queue_read(struct syrisc_queue *self, const struct syrisc_buffer *buffer, size_t offset,
                       void *data, size_t bytes, struct syrisc_error *err)
{
    if (!bytes)
        return true;
    cl_event event = NULL;
    cl_int status = clEnqueueReadBuffer(self->handle, buffer->handle, CL_TRUE, offset, bytes, data, 0, NULL,
                                        self->tracing ? &event : NULL);
    return TRACED(self, "download", true, status) && syrisc_queue_finish(self, err);
}

void *syrisc_queue_pin(struct syrisc_queue *self, size_t bytes, struct syrisc_error *err)
{
    if (!syrisc_reserve(&self->lent, &self->lent_capacity, self->lent_count + 1, sizeof *self->lent, err))
        return NULL;
    struct syrisc_pinned *pinned = &self->lent[self->lent_count++];
    return syrisc_pinned_reserve(self, pinned, SYRISC_MAX(bytes, 1), err) ? pinned->data : NULL;
}

/* Whether the device reaches it at full speed where it lies. */
static bool is_at_hand(const struct syrisc_queue *self, const void *data, size_t bytes)
{
    bool found = syrisc_queue_info(self)->is_cpu;
    for (const struct syrisc_pinned *pinned = self->lent; pinned && pinned < self->lent + self->lent_count;
         pinned++)
        found |= (uintptr_t)data >= (uintptr_t)pinned->data &&
                 (uintptr_t)data + bytes <= (uintptr_t)pinned->data + pinned->bytes;
    return found;
}

static void *stage_for_copier(struct syrisc_queue *self, size_t bytes, struct syrisc_error *err)
{
    _Static_assert(MOST_STAGING <= SYRISC_MOST_COPY_PARTS * SYRISC_COPY_PART,
                   "one copy fills the staging memory");
    return self->copier || (self->copier = syrisc_copier_create(err)) ? stage(self, bytes, err) : NULL;
}

/* The bus takes the first parts while the others are copied. */
static bool send_in_parts(struct syrisc_queue *self, struct syrisc_buffer *buffer, size_t offset,
                          const void *data, size_t bytes, struct syrisc_error *err)
{
    enum { SENT_AT_ONCE = 4 << 20 };
    char *room = stage_for_copier(self, bytes, err);
    if (!room)
        return false;
    syrisc_copier_begin(self->copier, room, data, bytes);
    bool ok = true;
    for (size_t first = 0; first < bytes; first += SENT_AT_ONCE) {
        size_t part = SYRISC_MIN(bytes - first, (size_t)SENT_AT_ONCE);
        syrisc_copier_await(self->copier, first + part);
        ok = ok && send(self, buffer, offset + first, room + first, part, err) &&
             syrisc_cl_check(clFlush(self->handle), "clFlush", err);
    }
    return ok;
}

bool syrisc_queue_write_large(struct syrisc_queue *self, struct syrisc_buffer *buffer, const void *data,
                              size_t bytes, struct syrisc_error *err)
{
    if (is_at_hand(self, data, bytes))
        return send(self, buffer, 0, data, bytes, err) && syrisc_queue_finish(self, err);
    for (size_t done = 0; done < bytes; done += MOST_STAGING)
        if (!send_in_parts(self, buffer, done, (const char *)data + done,
                           SYRISC_MIN(bytes - done, (size_t)MOST_STAGING), err))
            return false;
    return true;
}

bool syrisc_queue_read_large(struct syrisc_queue *self, const struct syrisc_buffer *buffer, void *data,
                             size_t bytes, struct syrisc_error *err)
{
    if (is_at_hand(self, data, bytes))
        return syrisc_queue_read(self, buffer, 0, data, bytes, err);
    for (size_t done = 0; done < bytes; done += MOST_STAGING) {
        size_t piece = SYRISC_MIN(bytes - done, (size_t)MOST_STAGING);
        void *room = stage_for_copier(self, piece, err);
        if (!room || !syrisc_queue_read(self, buffer, done, room, piece, err))
            return false;
        syrisc_copier_begin(self->copier, (char *)data + done, room, piece);
        syrisc_copier_await(self->copier, piece);
    }
    return true;
}

bool syrisc_queue_zero(struct syrisc_queue *self, struct syrisc_buffer *buffer, size_t offset, size_t bytes,
                       struct syrisc_error *err)
{
    static const cl_uint zeros[16] = {0};
    if (!bytes)
        return true;
    bool is_cpu = syrisc_queue_info(self)->is_cpu;
    size_t words = bytes / sizeof *zeros, each = is_cpu ? CLEARED_BY_CORE : 4;
    /* NVIDIA's driver fills at a tenth of its memory's speed, and PoCL on one core. */
    if (!is_cpu || bytes >= 1 << 20)
        return syrisc_kernel_launch(
            syrisc_kernel_get(self, &(struct syrisc_program){.file = "clear.cl"}, "clear", err),
            (struct syrisc_range){{syrisc_divide_up(words, each)}, {is_cpu}},
            SYRISC_ARGUMENTS(SYRISC_BUFFER(buffer), SYRISC_LONG(offset / sizeof *zeros), SYRISC_LONG(words),
                             SYRISC_INT(each)),
            err);
    size_t pattern = (offset | bytes) % sizeof zeros ? sizeof *zeros : sizeof zeros;
    cl_event event = NULL;
    cl_int status = clEnqueueFillBuffer(self->handle, buffer->handle, zeros, pattern, offset, bytes, 0, NULL,
                                        self->tracing ? &event : NULL);
    return TRACED(self, "clear", false, status);
}

bool syrisc_queue_copy(struct syrisc_queue *self, const struct syrisc_buffer *from, size_t from_offset,
                       struct syrisc_buffer *to, size_t to_offset, size_t bytes, struct syrisc_error *err)
{
    if (!bytes)
        return true;
    cl_event event = NULL;
    cl_int status = clEnqueueCopyBuffer(self->handle, from->handle, to->handle, from_offset, to_offset, bytes,
                                        0, NULL, self->tracing ? &event : NULL);
    return TRACED(self, "copy", false, status);
}
