/* Free space for a caller's own field. On an open boundary the field's edges go on outwards. */
#include "compute/context.h"
#include "keys/key.h"
#include "propagation/check.h"
#include "propagation/general/fft.h"
#include "propagation/general/steps.h"
#include "propagation/transfer.h"

struct request {
    double energy, distance, pixel_size[2];
    int boundary, propagator;
};

#define KEY(member, form) SYRISC_KEY(struct request, member, form)

static const struct syrisc_key request_keys[] = {
    {KEY(energy, SYRISC_SCALAR), .dimension = SYRISC_ENERGY, .sign = SYRISC_POSITIVE},
    {KEY(distance, SYRISC_SCALAR), .dimension = SYRISC_LENGTH},
    {KEY(pixel_size, SYRISC_PAIR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE},
    {KEY(boundary, SYRISC_CHOICE), .choices = (const char *const[]){"open", "periodic", NULL},
     .fallback = "open"},
    {KEY(propagator, SYRISC_CHOICE), .choices = (const char *const[]){"fresnel", "angular_spectrum", NULL},
     .fallback = "fresnel"},
    {0},
};

struct job {
    struct request request;
    struct syrisc_plane plane;
    struct syrisc_beamline beamline;
    struct syrisc_window field;
    size_t bytes;
};

static bool job_read(struct job *job, const void *field, enum syrisc_sample sample, size_t width,
                     size_t height, const char *const *options, struct syrisc_error *err)
{
    if (!field)
        return syrisc_refuse(err, "the field is NULL");
    if (sample != SYRISC_COMPLEX64 && sample != SYRISC_COMPLEX128)
        return syrisc_refuse(err, "a field's samples must be complex");
    if (!width || !height || width > SYRISC_MAX_PIXELS_PER_AXIS || height > SYRISC_MAX_PIXELS_PER_AXIS)
        return syrisc_refuse(err, "a field has 1 to %ld samples along each axis, not %zu x %zu",
                             SYRISC_MAX_PIXELS_PER_AXIS, width, height);
    *job = (struct job){.field.count = {(long)width, (long)height},
                        .bytes = width * height * syrisc_sample_size(sample)};
    const struct request *request = &job->request;
    if (!syrisc_options_read(options, request_keys, &job->request, err))
        return false;
    job->plane.distance = request->distance;
    job->beamline = (struct syrisc_beamline){
        .axes = {{.pitch = request->pixel_size[0]}, {.pitch = request->pixel_size[1]}},
        .periodic = request->boundary,
        .free_space = request->propagator,
        .precision = sample == SYRISC_COMPLEX128 ? SYRISC_DOUBLE : SYRISC_SINGLE,
        .energy_count = 1,
        .energies = &request->energy,
        .plane_count = 1,
        .planes = &job->plane};
    for (int index = 0; index < 2; index++) {
        double margin =
            ceil(syrisc_reach(&job->beamline, index, request->energy, request->distance)) + SYRISC_GUARD;
        struct syrisc_axis *axis = &job->beamline.axes[index];
        axis->keep_first = job->field.first[index] = request->boundary ? 0 : (long)fmin(margin, INT32_MAX);
        axis->keep_count = job->field.count[index];
        axis->extent = axis->keep_count + 2 * axis->keep_first;
    }
    return true;
}

static bool job_check(const struct job *job, size_t other_bytes, const struct syrisc_device_info *info,
                      struct syrisc_error *err)
{
    if (job->beamline.precision == SYRISC_DOUBLE && !info->has_double)
        return syrisc_refuse(err, "%s has no double precision; pass complex64", info->name);
    struct syrisc_grid_shape shape = syrisc_steps_shape(&job->beamline, info);
    if (syrisc_grid_check_room(&shape, other_bytes, info, err))
        return true;
    return !job->beamline.periodic &&
           syrisc_error_prefix(
               err,
               "the wave spreads by %ld x %ld samples; use a shorter distance, larger pixels or "
               "boundary=periodic",
               job->field.first[0], job->field.first[1]);
}

static bool job_run(const struct job *job, struct syrisc_queue *queue, struct syrisc_buffer *field,
                    struct syrisc_error *err)
{
    if (!syrisc_propagator_check(&syrisc_general_propagator, queue, &job->beamline, 1, false, err))
        return false;
    struct syrisc_grid_shape shape = syrisc_steps_shape(&job->beamline, syrisc_queue_info(queue));
    struct syrisc_grid *grid = syrisc_grid_create(queue, &shape, 1, err);
    struct syrisc_steps *steps = grid ? syrisc_steps_create(grid, &job->beamline, 1, err) : NULL;
    bool ok = steps && syrisc_grid_pad(grid, field, job->field, err) &&
              syrisc_steps_carry(steps, 0, (struct syrisc_batch){0, 1}, true, err) &&
              syrisc_grid_crop(grid, 1, job->field, field, 0, err);
    syrisc_steps_destroy(steps);
    syrisc_grid_destroy(grid);
    return ok;
}

/* So that the next call finds clFFT's programs compiled. */
static bool keep_programs(struct syrisc_context *context, struct syrisc_error *err)
{
    if (!context->on_destroy && !syrisc_fft_hold(err))
        return false;
    context->on_destroy = syrisc_fft_let_go;
    return true;
}

bool syrisc_propagate(struct syrisc_context *context, void *field, enum syrisc_sample sample, size_t width,
                      size_t height, const char *const *options, struct syrisc_error *error)
{
    struct job job;
    if (!job_read(&job, field, sample, width, height, options, error))
        return false;
    if (job.request.distance == 0)
        return true;
    struct syrisc_queue *queue = syrisc_context_queue(context);
    if (!job_check(&job, job.bytes, syrisc_queue_info(queue), error) || !keep_programs(context, error))
        return false;
    syrisc_context_evict(context, NULL);
    struct syrisc_buffer *buffer = syrisc_buffer_upload(queue, field, job.bytes, error);
    bool ok = buffer && job_run(&job, queue, buffer, error) &&
              syrisc_queue_read(queue, buffer, 0, field, job.bytes, error);
    syrisc_buffer_release(buffer);
    return ok;
}

static bool check_handles(cl_command_queue queue, cl_mem field, size_t bytes, struct syrisc_error *err)
{
    cl_command_queue_properties properties;
    cl_context contexts[2];
    size_t size;
    if (!queue ||
        clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL) !=
            CL_SUCCESS ||
        clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof *contexts, &contexts[0], NULL) != CL_SUCCESS ||
        clGetMemObjectInfo(field, CL_MEM_CONTEXT, sizeof *contexts, &contexts[1], NULL) != CL_SUCCESS ||
        clGetMemObjectInfo(field, CL_MEM_SIZE, sizeof size, &size, NULL) != CL_SUCCESS ||
        contexts[0] != contexts[1])
        return syrisc_refuse(err, "the queue and the buffer must be of one OpenCL context");
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        return syrisc_refuse(err, "the queue must run its commands in order");
    return size >= bytes ||
           syrisc_refuse(err, "the buffer holds %zu bytes, but the field takes %zu", size, bytes);
}

bool syrisc_propagate_buffer(struct _cl_command_queue *queue, struct _cl_mem *field,
                             enum syrisc_sample sample, size_t width, size_t height,
                             const char *const *options, struct syrisc_error *error)
{
    struct job job;
    if (!job_read(&job, field, sample, width, height, options, error) ||
        !check_handles(queue, field, job.bytes, error))
        return false;
    if (job.request.distance == 0)
        return true;
    /* Held for good: a caller with a queue may have clFFT plans of its own, which letting go would destroy.
     */
    if (!syrisc_fft_hold(error))
        return false;
    struct syrisc_device *device = syrisc_device_adopt(queue, error);
    struct syrisc_queue *adopted = device ? syrisc_queue_adopt(device, queue, error) : NULL;
    bool ok = adopted && job_check(&job, 0, syrisc_device_info(device), error) &&
              job_run(&job, adopted, &(struct syrisc_buffer){field, job.bytes}, error);
    syrisc_queue_destroy(adopted);
    syrisc_device_destroy(device);
    return ok;
}
