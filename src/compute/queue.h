/* An in-order command queue with its own buffers and kernels. One thread at a time may use it. */
#pragma once
#include "compute/device.h"

struct syrisc_queue;

struct syrisc_queue *syrisc_queue_create(struct syrisc_device *device, struct syrisc_error *err);
struct syrisc_queue *syrisc_queue_adopt(struct syrisc_device *device, cl_command_queue handle,
                                        struct syrisc_error *err);
/* Release its buffers first. */
void syrisc_queue_destroy(struct syrisc_queue *self);

const struct syrisc_device_info *syrisc_queue_info(const struct syrisc_queue *self);
/* For libraries that enqueue by themselves. */
cl_command_queue syrisc_queue_handle(const struct syrisc_queue *self);
cl_context syrisc_queue_context(const struct syrisc_queue *self);
bool syrisc_queue_finish(struct syrisc_queue *self, struct syrisc_error *err);
/* Starts what is enqueued, and waits for all that was enqueued before the previous call. */
bool syrisc_queue_pace(struct syrisc_queue *self, struct syrisc_error *err);

/* Whatever enqueues a kernel does so between these two, which gate.c explains. `kernel` tells it from others,
 * and `width` grows with the longer of the first two sides of its range. Leaving hands on the status of
 * enqueuing. */
#define SYRISC_ANY_WIDTH SIZE_MAX
void syrisc_gate_enter(struct syrisc_queue *queue, uint64_t kernel, size_t width);
cl_int syrisc_gate_leave(struct syrisc_queue *queue, cl_int status);

/* ---- Buffers, from the device's pool ---- */

struct syrisc_buffer {
    cl_mem handle;
    size_t bytes; /* at least what was asked for */
};

/* Its contents are undefined. Fails where the device's cap would be passed. */
struct syrisc_buffer *syrisc_buffer_acquire(struct syrisc_queue *queue, size_t bytes,
                                            struct syrisc_error *err);
struct syrisc_buffer *syrisc_buffer_upload(struct syrisc_queue *queue, const void *data, size_t bytes,
                                           struct syrisc_error *err);
/* The same for doubles, rounded to the precision's reals. */
struct syrisc_buffer *syrisc_buffer_upload_reals(struct syrisc_queue *queue, const double *values,
                                                 size_t count, enum syrisc_precision precision,
                                                 struct syrisc_error *err);
/* While this is on, sizes are rounded up to powers of two, so that work of many sizes reuses few buffers. */
void syrisc_queue_round_sizes(struct syrisc_queue *queue, bool on);
/* Such work may then also take idle buffers that are far too large, by so many bytes in all. That spares a
 * CPU the first touch of more pages. */
void syrisc_queue_allow_slack(struct syrisc_queue *queue, size_t bytes);
struct syrisc_buffer *syrisc_buffer_acquire_roughly(struct syrisc_queue *queue, size_t bytes, bool rounds,
                                                    struct syrisc_error *err);
/* Replaces *buffer, which may be NULL, by a larger one if it is too small. Contents are not kept. */
bool syrisc_buffer_reserve(struct syrisc_queue *queue, struct syrisc_buffer **buffer, size_t bytes,
                           struct syrisc_error *err);
/* Accepts NULL. Commands already enqueued may go on using it. */
void syrisc_buffer_release(struct syrisc_buffer *buffer);

/* Offsets are in bytes. Writing copies `data` into pinned staging memory and returns at once. */
bool syrisc_queue_write(struct syrisc_queue *self, struct syrisc_buffer *buffer, size_t offset,
                        const void *data, size_t bytes, struct syrisc_error *err);
/* The same, rounding doubles to the precision's reals. The offset counts reals. */
bool syrisc_queue_write_reals(struct syrisc_queue *self, struct syrisc_buffer *buffer, size_t offset,
                              const double *values, size_t count, enum syrisc_precision precision,
                              struct syrisc_error *err);
/* Waits for the data. */
bool syrisc_queue_read(struct syrisc_queue *self, const struct syrisc_buffer *buffer, size_t offset,
                       void *data, size_t bytes, struct syrisc_error *err);
/* Both for whole arrays, whose way to a GPU and back takes longer than the work on them. */
bool syrisc_queue_write_large(struct syrisc_queue *self, struct syrisc_buffer *buffer, const void *data,
                              size_t bytes, struct syrisc_error *err);
bool syrisc_queue_read_large(struct syrisc_queue *self, const struct syrisc_buffer *buffer, void *data,
                             size_t bytes, struct syrisc_error *err);
/* Offset and size are multiples of 4. */
bool syrisc_queue_zero(struct syrisc_queue *self, struct syrisc_buffer *buffer, size_t offset, size_t bytes,
                       struct syrisc_error *err);
bool syrisc_queue_copy(struct syrisc_queue *self, const struct syrisc_buffer *from, size_t from_offset,
                       struct syrisc_buffer *to, size_t to_offset, size_t bytes, struct syrisc_error *err);

/* Page-locked host memory, which transfers reach at full speed. A zeroed struct is empty. */
struct syrisc_pinned {
    cl_mem handle;
    void *data;
    size_t bytes;
};
bool syrisc_pinned_reserve(struct syrisc_queue *queue, struct syrisc_pinned *pinned, size_t bytes,
                           struct syrisc_error *err);
void syrisc_pinned_release(struct syrisc_queue *queue, struct syrisc_pinned *pinned);

/* ---- Timeline ---- */

struct syrisc_interval {
    const char *name;  /* lasts as long as the queue */
    double start, end; /* on the clock of syrisc_now */
    bool transfer;
};

/* Forgets earlier intervals, and begins or stops recording one for each command. */
bool syrisc_queue_trace(struct syrisc_queue *self, bool on, struct syrisc_error *err);
/* Waits for the queue. The intervals last until it is used again. */
bool syrisc_queue_intervals(struct syrisc_queue *self, const struct syrisc_interval **intervals,
                            size_t *count, struct syrisc_error *err);
/* Bracket what a library enqueues, so that it shows as one interval. `name` is a literal. */
bool syrisc_queue_span_begin(struct syrisc_queue *self, struct syrisc_error *err);
bool syrisc_queue_span_end(struct syrisc_queue *self, const char *name, struct syrisc_error *err);
