#include "base/hash.h"
#include "compute/internal.h"

#include <string.h>

struct syrisc_kernel {
    struct syrisc_queue *queue;
    uint64_t program_key;
    char *name;
    cl_kernel handle;
    enum syrisc_precision precision;
    size_t max_work_group;
    struct syrisc_kernel *next;
};

static void kernel_destroy(struct syrisc_kernel *self)
{
    if (self->handle)
        clReleaseKernel(self->handle);
    free(self->name);
    free(self);
}

struct syrisc_kernel *syrisc_kernel_get(struct syrisc_queue *queue, const struct syrisc_program *program,
                                        const char *name, struct syrisc_error *err)
{
    uint64_t key = syrisc_hash_text(program->precision, program->file);
    key = syrisc_hash_text(key, program->options ? program->options : "");
    key = syrisc_hash_text(key, program->text ? program->text : "");
    enum syrisc_variant variant = syrisc_program_variant(queue->device, key);
    key += variant;
    for (struct syrisc_kernel *known = queue->kernels; known; known = known->next)
        if (known->program_key == key && !strcmp(known->name, name))
            return known;

    cl_program built = syrisc_program_build(queue->device, program, variant, key, err);
    struct syrisc_kernel *self = built ? syrisc_calloc(1, sizeof *self, err) : NULL;
    if (!self)
        return NULL;
    cl_int status;
    *self = (struct syrisc_kernel){.queue = queue, .program_key = key, .precision = program->precision};
    self->handle = clCreateKernel(built, name, &status);
    if (status == CL_SUCCESS)
        status = clGetKernelWorkGroupInfo(self->handle, queue->device->id, CL_KERNEL_WORK_GROUP_SIZE,
                                          sizeof self->max_work_group, &self->max_work_group, NULL);
    if (!syrisc_cl_check(status, name, err) || !(self->name = syrisc_strdup(name, err))) {
        kernel_destroy(self);
        return NULL;
    }
    self->next = queue->kernels;
    queue->kernels = self;
    return self;
}

void syrisc_kernels_release(struct syrisc_queue *queue)
{
    while (queue->kernels) {
        struct syrisc_kernel *kernel = queue->kernels;
        queue->kernels = kernel->next;
        kernel_destroy(kernel);
    }
}

size_t syrisc_kernel_max_work_group(const struct syrisc_kernel *kernel)
{
    return kernel->max_work_group;
}

static cl_int set_number(cl_kernel kernel, cl_uint index, double number, enum syrisc_precision precision)
{
    if (precision == SYRISC_DOUBLE)
        return clSetKernelArg(kernel, index, sizeof number, &number);
    return clSetKernelArg(kernel, index, sizeof(float), &(float){(float)number});
}

static cl_int set_argument(const struct syrisc_kernel *self, cl_uint index,
                           const struct syrisc_argument *argument)
{
    const struct syrisc_buffer *buffer = argument->data;
    switch (argument->kind) {
    case SYRISC_ARGUMENT_BUFFER:
        return clSetKernelArg(self->handle, index, sizeof(cl_mem), buffer ? &buffer->handle : NULL);
    case SYRISC_ARGUMENT_REAL:
        return set_number(self->handle, index, argument->number, self->precision);
    case SYRISC_ARGUMENT_COORD:
        return set_number(self->handle, index, argument->number, syrisc_coord_precision(self->queue));
    default:
        return clSetKernelArg(self->handle, index, argument->size, argument->data);
    }
}

/* One shape per kernel, since PoCL compiles a kernel again for each. */
static void choose_work_group(const struct syrisc_kernel *self, cl_uint dimensions,
                              struct syrisc_range *range)
{
    size_t items = SYRISC_MIN(self->max_work_group, 256);
    range->local[0] = dimensions == 1 ? items : SYRISC_MIN(items, self->queue->device->info.is_cpu ? 64 : 32);
    range->local[1] = items / range->local[0];
    range->local[2] = 1;
    for (cl_uint i = 0; i < dimensions; i++)
        range->global[i] = syrisc_round_up(range->global[i], range->local[i]);
}

bool syrisc_kernel_launch(struct syrisc_kernel *kernel, struct syrisc_range range,
                          const struct syrisc_argument *arguments, struct syrisc_error *err)
{
    if (!kernel)
        return false;
    if (!range.global[0])
        return true;
    struct syrisc_queue *queue = kernel->queue;
    for (cl_uint i = 0; arguments[i].kind != SYRISC_ARGUMENT_END; i++)
        if (!syrisc_cl_check(set_argument(kernel, i, &arguments[i]), "clSetKernelArg", err))
            return syrisc_error_prefix(err, "argument %u of %s", i, kernel->name);
    cl_uint dimensions = range.global[2] ? 3 : range.global[1] ? 2 : 1;
    if (!range.local[0])
        choose_work_group(kernel, dimensions, &range);
    for (cl_uint i = 1; i < dimensions; i++)
        range.local[i] = SYRISC_MAX(range.local[i], 1);
    struct syrisc_traced command = {.name = kernel->name};
    uint64_t identity =
        syrisc_hash(syrisc_hash_text(kernel->program_key, kernel->name), range.local, sizeof range.local);
    syrisc_gate_enter(queue, identity, SYRISC_MAX(range.global[0], range.global[1]));
    cl_int status = clEnqueueNDRangeKernel(queue->handle, kernel->handle, dimensions, NULL, range.global,
                                           range.local, 0, NULL, queue->tracing ? &command.event : NULL);
    return syrisc_trace_command(queue, syrisc_gate_leave(queue, status), command, err);
}

size_t syrisc_queue_lanes(const struct syrisc_queue *queue)
{
    const struct syrisc_device_info *info = syrisc_queue_info(queue);
    return !info->is_cpu ? 1 : info->vector_width >= 16 ? 16 : 8;
}

struct syrisc_kernel *syrisc_kernel_in_lanes(struct syrisc_queue *queue, const char *file,
                                             enum syrisc_precision precision, const char *name,
                                             struct syrisc_error *err)
{
    size_t lanes = syrisc_queue_lanes(queue);
    const char *options = lanes == 1   ? "-DWIDTH=1"
                          : lanes == 8 ? "-DWIDTH=8 -cl-denorms-are-zero"
                                       : "-DWIDTH=16 -cl-denorms-are-zero";
    return syrisc_kernel_get(queue, &(struct syrisc_program){file, precision, options, NULL}, name, err);
}

struct syrisc_range syrisc_range_in_lanes(const struct syrisc_queue *queue, size_t width, size_t height,
                                          size_t depth)
{
    return (struct syrisc_range){
        .global = {syrisc_divide_up(width, syrisc_queue_lanes(queue)), height, depth}};
}
