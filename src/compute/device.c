#include "compute/internal.h"

bool syrisc_cl_check(cl_int status, const char *what, struct syrisc_error *err)
{
    switch (status) {
    case CL_SUCCESS:
        return true;
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_HOST_MEMORY:
        return syrisc_fail(err, "%s: the device is out of memory (OpenCL status %d); try a lower --memory",
                           what, status);
    case CL_OUT_OF_RESOURCES:
    case CL_DEVICE_NOT_AVAILABLE:
        return syrisc_fail(err, "%s: the device is lost or out of resources (OpenCL status %d)", what,
                           status);
    default:
        return syrisc_fail(err, "%s failed with OpenCL status %d", what, status);
    }
}

static struct syrisc_device *device_without_context(cl_device_id id, size_t memory, struct syrisc_error *err)
{
    struct syrisc_device *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    pthread_mutex_init(&self->pool_lock, NULL);
    pthread_mutex_init(&self->program_lock, NULL);
    pthread_mutex_init(&self->verdict_lock, NULL);
    if (!syrisc_device_query(id, &self->info, err) ||
        !syrisc_cl_check(clRetainDevice(id), "clRetainDevice", err)) {
        syrisc_device_destroy(self);
        return NULL;
    }
    self->id = id;
    self->info.memory = memory ? SYRISC_MIN(memory, self->info.memory) : syrisc_usable_memory(&self->info);
    self->info.max_allocation = SYRISC_MIN(self->info.max_allocation, self->info.memory);
    return self;
}

struct syrisc_device *syrisc_device_create(cl_device_id id, size_t memory, struct syrisc_error *err)
{
    struct syrisc_device *self = device_without_context(id, memory, err);
    if (!self)
        return NULL;
    cl_int status;
    self->context = clCreateContext(NULL, 1, &id, NULL, NULL, &status);
    if (syrisc_cl_check(status, "clCreateContext", err))
        return self;
    syrisc_error_prefix(err, "%s", self->info.name);
    syrisc_device_destroy(self);
    return NULL;
}

struct syrisc_device *syrisc_device_adopt(cl_command_queue queue, struct syrisc_error *err)
{
    cl_device_id id;
    cl_context context;
    if (!syrisc_cl_check(clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof id, &id, NULL),
                         "clGetCommandQueueInfo", err) ||
        !syrisc_cl_check(clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL),
                         "clGetCommandQueueInfo", err))
        return NULL;
    struct syrisc_device *self = device_without_context(id, 0, err);
    if (!self || !syrisc_cl_check(clRetainContext(context), "clRetainContext", err)) {
        syrisc_device_destroy(self);
        return NULL;
    }
    self->context = context;
    return self;
}

void syrisc_device_destroy(struct syrisc_device *self)
{
    if (!self)
        return;
    syrisc_pool_trim(self, NULL);
    syrisc_programs_release(self);
    syrisc_verdicts_release(self);
    if (self->context)
        clReleaseContext(self->context);
    if (self->id)
        clReleaseDevice(self->id);
    pthread_mutex_destroy(&self->pool_lock);
    pthread_mutex_destroy(&self->program_lock);
    pthread_mutex_destroy(&self->verdict_lock);
    free(self);
}

const struct syrisc_device_info *syrisc_device_info(const struct syrisc_device *self)
{
    return &self->info;
}
