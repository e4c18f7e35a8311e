/* The device's buffer pool. An idle buffer is reused only by the queue that had it: that queue's order keeps
 * new commands behind those that may still be using it. */
#include "base/string.h"
#include "compute/internal.h"

#include <sys/mman.h>

/* Smaller buffers are too many to hold large ones up. */
enum { LOOSE_FROM = 1 << 18 };

struct syrisc_pooled {
    struct syrisc_buffer buffer; /* first, so that a buffer's address is its entry's */
    struct syrisc_queue *queue;
    struct syrisc_pooled *next;
    size_t waste; /* of its queue's slack */
};

static void free_idle(struct syrisc_device *device, struct syrisc_pooled **link)
{
    struct syrisc_pooled *entry = *link;
    *link = entry->next;
    device->counts[SYRISC_BYTES_ALLOCATED] -= entry->buffer.bytes;
    device->counts[SYRISC_BUFFERS_ALLOCATED]--;
    clReleaseMemObject(entry->buffer.handle);
    free(entry);
}

/* The tightest idle buffer that wastes at most an eighth, or what is left of the slack. */
static struct syrisc_pooled *reuse(struct syrisc_queue *queue, size_t bytes)
{
    bool is_loose = queue->rounds_sizes && bytes >= LOOSE_FROM && queue->slack > queue->wasted;
    size_t most = bytes + bytes / 8 + (is_loose ? queue->slack - queue->wasted : 0);
    struct syrisc_pooled **best = NULL;
    for (struct syrisc_pooled **link = &queue->device->idle; *link; link = &(*link)->next) {
        size_t size = (*link)->buffer.bytes;
        if ((*link)->queue == queue && size >= bytes && size <= most &&
            (!best || size < (*best)->buffer.bytes))
            best = link;
    }
    if (!best)
        return NULL;
    struct syrisc_pooled *entry = *best;
    *best = entry->next;
    queue->wasted += entry->waste = entry->buffer.bytes - SYRISC_MIN(entry->buffer.bytes, bytes + bytes / 8);
    return entry;
}

static void CL_CALLBACK free_pages(cl_mem handle, void *pages)
{
    (void)handle;
    free(pages);
}

/* A CPU's large buffers get huge pages, which make the passes a tenth faster and first use much faster. */
cl_mem syrisc_pool_create_buffer(const struct syrisc_device *device, cl_mem_flags flags, size_t bytes,
                                 cl_int *status)
{
    const size_t huge = (size_t)2 << 20, whole = syrisc_round_up(bytes, huge);
    void *pages = device->info.is_cpu && bytes >= huge ? aligned_alloc(huge, whole) : NULL;
    if (!pages)
        return clCreateBuffer(device->context, flags, bytes, NULL, status);
    madvise(pages, bytes / huge * huge, MADV_HUGEPAGE);
    cl_mem handle =
        clCreateBuffer(device->context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, bytes, pages, status);
    if (handle && (*status = clSetMemObjectDestructorCallback(handle, free_pages, pages)) == CL_SUCCESS)
        return handle;
    if (handle)
        clReleaseMemObject(handle);
    free(pages);
    return NULL;
}

static struct syrisc_pooled *allocate(struct syrisc_queue *queue, size_t bytes, struct syrisc_error *err)
{
    struct syrisc_device *device = queue->device;
    uint64_t *counts = device->counts;
    if (bytes > device->info.max_allocation || counts[SYRISC_BYTES_IN_USE] + bytes > device->info.memory) {
        syrisc_fail(err, "%s has no room for %s more: %s of %s are in use, and one buffer holds at most %s",
                    device->info.name, syrisc_show_bytes((double)bytes).text,
                    syrisc_show_bytes((double)counts[SYRISC_BYTES_IN_USE]).text,
                    syrisc_show_bytes((double)device->info.memory).text,
                    syrisc_show_bytes((double)device->info.max_allocation).text);
        return NULL;
    }
    while (device->idle && counts[SYRISC_BYTES_ALLOCATED] + bytes > device->info.memory)
        free_idle(device, &device->idle);
    struct syrisc_pooled *entry = syrisc_calloc(1, sizeof *entry, err);
    if (!entry)
        return NULL;
    cl_int status;
    entry->queue = queue;
    entry->buffer.bytes = bytes;
    entry->buffer.handle = syrisc_pool_create_buffer(device, CL_MEM_READ_WRITE, bytes, &status);
    if (!syrisc_cl_check(status, "clCreateBuffer", err)) {
        free(entry);
        return NULL;
    }
    counts[SYRISC_ALLOCATIONS]++;
    counts[SYRISC_BUFFERS_ALLOCATED]++;
    counts[SYRISC_BYTES_ALLOCATED] += bytes;
    counts[SYRISC_BYTES_PEAK] = SYRISC_MAX(counts[SYRISC_BYTES_PEAK], counts[SYRISC_BYTES_ALLOCATED]);
    return entry;
}

struct syrisc_buffer *syrisc_buffer_acquire(struct syrisc_queue *queue, size_t bytes,
                                            struct syrisc_error *err)
{
    struct syrisc_device *device = queue->device;
    size_t rounded = 1;
    while (queue->rounds_sizes && rounded < bytes && rounded <= device->info.max_allocation / 2)
        rounded *= 2;
    bytes = SYRISC_MAX(bytes, rounded);
    if (bytes < device->info.max_allocation)
        bytes = SYRISC_MIN(syrisc_round_up(bytes, 256), device->info.max_allocation);
    pthread_mutex_lock(&device->pool_lock);
    struct syrisc_pooled *entry = reuse(queue, bytes);
    if (!entry)
        entry = allocate(queue, bytes, err);
    if (entry) {
        device->counts[SYRISC_BUFFERS_IN_USE]++;
        device->counts[SYRISC_BYTES_IN_USE] += entry->buffer.bytes;
    }
    pthread_mutex_unlock(&device->pool_lock);
    return entry ? &entry->buffer : NULL;
}

struct syrisc_buffer *syrisc_buffer_upload(struct syrisc_queue *queue, const void *data, size_t bytes,
                                           struct syrisc_error *err)
{
    struct syrisc_buffer *buffer = syrisc_buffer_acquire(queue, bytes, err);
    if (buffer && syrisc_queue_write(queue, buffer, 0, data, bytes, err))
        return buffer;
    syrisc_buffer_release(buffer);
    return NULL;
}

struct syrisc_buffer *syrisc_buffer_upload_reals(struct syrisc_queue *queue, const double *values,
                                                 size_t count, enum syrisc_precision precision,
                                                 struct syrisc_error *err)
{
    struct syrisc_buffer *buffer = syrisc_buffer_acquire(queue, count * syrisc_real_size(precision), err);
    if (buffer && (!count || syrisc_queue_write_reals(queue, buffer, 0, values, count, precision, err)))
        return buffer;
    syrisc_buffer_release(buffer);
    return NULL;
}

void syrisc_queue_round_sizes(struct syrisc_queue *queue, bool on)
{
    queue->rounds_sizes = on;
}

void syrisc_queue_allow_slack(struct syrisc_queue *queue, size_t bytes)
{
    queue->slack = bytes;
}

struct syrisc_buffer *syrisc_buffer_acquire_roughly(struct syrisc_queue *queue, size_t bytes, bool rounds,
                                                    struct syrisc_error *err)
{
    bool did_round = queue->rounds_sizes;
    queue->rounds_sizes = rounds;
    struct syrisc_buffer *buffer = syrisc_buffer_acquire(queue, bytes, err);
    queue->rounds_sizes = did_round;
    return buffer;
}

bool syrisc_buffer_reserve(struct syrisc_queue *queue, struct syrisc_buffer **buffer, size_t bytes,
                           struct syrisc_error *err)
{
    if (*buffer && (*buffer)->bytes >= bytes)
        return true;
    syrisc_buffer_release(*buffer);
    *buffer = syrisc_buffer_acquire(queue, bytes, err);
    return *buffer != NULL;
}

void syrisc_buffer_release(struct syrisc_buffer *buffer)
{
    if (!buffer)
        return;
    struct syrisc_pooled *entry = (struct syrisc_pooled *)buffer;
    struct syrisc_device *device = entry->queue->device;
    pthread_mutex_lock(&device->pool_lock);
    device->counts[SYRISC_BUFFERS_IN_USE]--;
    device->counts[SYRISC_BYTES_IN_USE] -= buffer->bytes;
    entry->queue->wasted -= entry->waste;
    entry->next = device->idle;
    device->idle = entry;
    pthread_mutex_unlock(&device->pool_lock);
}

void syrisc_pool_trim(struct syrisc_device *device, const struct syrisc_queue *queue)
{
    pthread_mutex_lock(&device->pool_lock);
    for (struct syrisc_pooled **link = &device->idle; *link;) {
        if (!queue || (*link)->queue == queue)
            free_idle(device, link);
        else
            link = &(*link)->next;
    }
    pthread_mutex_unlock(&device->pool_lock);
}

void syrisc_pool_count_allocation(struct syrisc_device *device)
{
    pthread_mutex_lock(&device->pool_lock);
    device->counts[SYRISC_ALLOCATIONS]++;
    pthread_mutex_unlock(&device->pool_lock);
}

void syrisc_device_release_idle(struct syrisc_device *self)
{
    syrisc_pool_trim(self, NULL);
}

uint64_t syrisc_device_count(struct syrisc_device *self, enum syrisc_count count)
{
    if ((size_t)count >= SYRISC_COUNT_OF(self->counts))
        return count == SYRISC_DEVICES;
    pthread_mutex_lock(&self->pool_lock);
    uint64_t value = self->counts[count];
    pthread_mutex_unlock(&self->pool_lock);
    return value;
}
