#include "compute/copier.h"
#include "compute/internal.h"

struct syrisc_queue *syrisc_queue_adopt(struct syrisc_device *device, cl_command_queue handle,
                                        struct syrisc_error *err)
{
    struct syrisc_queue *self = syrisc_calloc(1, sizeof *self, err);
    if (!self || !syrisc_cl_check(clRetainCommandQueue(handle), "clRetainCommandQueue", err)) {
        free(self);
        return NULL;
    }
    self->device = device;
    self->handle = handle;
    syrisc_gate_add(self);
    return self;
}

struct syrisc_queue *syrisc_queue_create(struct syrisc_device *device, struct syrisc_error *err)
{
    cl_int status;
    cl_command_queue handle = clCreateCommandQueue(device->context, device->id, 0, &status);
    if (!syrisc_cl_check(status, "clCreateCommandQueue", err))
        return NULL;
    struct syrisc_queue *self = syrisc_queue_adopt(device, handle, err);
    clReleaseCommandQueue(handle);
    return self;
}

void syrisc_queue_destroy(struct syrisc_queue *self)
{
    if (!self)
        return;
    syrisc_pinned_release(self, &self->staging);
    for (size_t i = 0; i < self->lent_count; i++)
        syrisc_pinned_release(self, &self->lent[i]);
    free(self->lent);
    syrisc_copier_destroy(self->copier);
    clFinish(self->handle);
    syrisc_gate_remove(self);
    if (self->paced)
        clReleaseEvent(self->paced);
    syrisc_trace_release(self);
    syrisc_kernels_release(self);
    syrisc_pool_trim(self->device, self);
    clReleaseCommandQueue(self->handle);
    free(self);
}

const struct syrisc_device_info *syrisc_queue_info(const struct syrisc_queue *self)
{
    return &self->device->info;
}

cl_command_queue syrisc_queue_handle(const struct syrisc_queue *self)
{
    return self->handle;
}

cl_context syrisc_queue_context(const struct syrisc_queue *self)
{
    return self->device->context;
}

bool syrisc_queue_finish(struct syrisc_queue *self, struct syrisc_error *err)
{
    if (!syrisc_cl_check(clFinish(self->handle), "clFinish", err))
        return false;
    self->staged = 0;
    return syrisc_trace_collect(self, err);
}

bool syrisc_queue_pace(struct syrisc_queue *self, struct syrisc_error *err)
{
    cl_event earlier = self->paced;
    self->paced = NULL;
    bool ok =
        syrisc_cl_check(clEnqueueMarkerWithWaitList(self->handle, 0, NULL, &self->paced), "a marker", err) &&
        syrisc_cl_check(clFlush(self->handle), "clFlush", err) &&
        (!earlier || syrisc_cl_check(clWaitForEvents(1, &earlier), "clWaitForEvents", err));
    if (earlier)
        clReleaseEvent(earlier);
    return ok;
}
