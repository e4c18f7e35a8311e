/* The host side of kernels/harmonics/envelopes.cl. */
#include "propagation/envelopes.h"
#include "base/memory.h"
#include "compute/kernel.h"

enum { MOST_LANES = 16, AT_ONCE_ON_CPU = 1, AT_ONCE_ON_GPU = 8 };
/* The kernel rounds shifts that lie within this. */
static const double LONGEST_SHIFT = 60000;

/* The twin of `numbers` in the kernels. */
struct envelope_numbers {
    cl_int extent[2], keep_first[2], keep_count[2];
    cl_int energy, first, first_row, map_count, share, refracted;
    cl_float farthest[2];
};

struct envelopes {
    struct syrisc_queue *queue;
    const struct syrisc_beamline *beamline;
    struct syrisc_buffer *maps, *near, *far, *recorded;
};

size_t syrisc_envelopes_at_once(const struct syrisc_device_info *info)
{
    return info->is_cpu ? AT_ONCE_ON_CPU : AT_ONCE_ON_GPU;
}

static size_t maps_before(const struct syrisc_beamline *beamline, size_t plane)
{
    size_t count = 0;
    while (plane--)
        count += beamline->planes[plane].material_count;
    return count;
}

static size_t map_bytes(const struct syrisc_beamline *beamline)
{
    return (size_t)(beamline->axes[0].extent * beamline->axes[1].extent) *
           syrisc_real_size(beamline->precision);
}

/* Of the four buffers in their order. The kernels read whole vectors, also at their ends. */
static void list_sizes(const struct syrisc_beamline *beamline, const struct syrisc_device_info *info,
                       size_t sizes[4])
{
    size_t planes = 2 * syrisc_envelopes_at_once(info), spare = MOST_LANES * sizeof(double);
    size_t kept = (size_t)(beamline->axes[0].keep_count * beamline->axes[1].keep_count);
    sizes[0] = maps_before(beamline, beamline->plane_count) * map_bytes(beamline) + spare;
    sizes[1] = 3 * planes * map_bytes(beamline) + spare;
    sizes[2] = planes * kept * sizeof(cl_int) + spare;
    sizes[3] = planes * kept * syrisc_real_size(beamline->precision) + spare;
}

static const char *envelopes_refusal(const struct syrisc_beamline *beamline,
                                     const struct syrisc_device_info *info)
{
    return syrisc_ray_propagator.refusal(beamline, info);
}

static long envelopes_length(const struct syrisc_beamline *beamline, int axis,
                             const struct syrisc_device_info *info)
{
    return syrisc_ray_propagator.length(beamline, axis, info);
}

static double envelopes_cost(long length, const struct syrisc_device_info *info)
{
    return syrisc_ray_propagator.cost(length, info);
}

/* The last is counted again for the resampler's buffers. */
static struct syrisc_demand envelopes_demand(const struct syrisc_beamline *beamline,
                                             const struct syrisc_device_info *info)
{
    size_t sizes[4];
    list_sizes(beamline, info, sizes);
    return (struct syrisc_demand){.fixed = sizes[0] + sizes[1] + sizes[2] + 3 * sizes[3],
                                  .largest = SYRISC_MAX(sizes[0], sizes[1]),
                                  .best_batch = 1};
}

static void envelopes_destroy(void *object)
{
    struct envelopes *self = object;
    if (!self)
        return;
    struct syrisc_buffer *buffers[] = {self->maps, self->near, self->far, self->recorded};
    for (size_t i = 0; i < SYRISC_COUNT_OF(buffers); i++)
        syrisc_buffer_release(buffers[i]);
    free(self);
}

static void *envelopes_create(struct syrisc_queue *queue, const struct syrisc_beamline *beamline,
                              size_t batch, struct syrisc_error *err)
{
    (void)batch;
    struct envelopes *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    *self = (struct envelopes){.queue = queue, .beamline = beamline};
    size_t sizes[4];
    list_sizes(beamline, syrisc_queue_info(queue), sizes);
    if ((self->maps = syrisc_buffer_acquire(queue, sizes[0], err)) &&
        (self->near = syrisc_buffer_acquire(queue, sizes[1], err)) &&
        (self->far = syrisc_buffer_acquire(queue, sizes[2], err)) &&
        (self->recorded = syrisc_buffer_acquire(queue, sizes[3], err)) &&
        syrisc_queue_zero(queue, self->far, 0, sizes[2], err))
        return self;
    envelopes_destroy(self);
    return NULL;
}

static bool envelopes_load(void *object, size_t plane, const struct syrisc_buffer *maps,
                           struct syrisc_error *err)
{
    struct envelopes *self = object;
    size_t bytes = map_bytes(self->beamline), count = self->beamline->planes[plane].material_count;
    return !count || syrisc_queue_copy(self->queue, maps, 0, self->maps,
                                       maps_before(self->beamline, plane) * bytes, count * bytes, err);
}

static struct syrisc_kernel *kernel_of(const struct envelopes *self, const char *name,
                                       struct syrisc_error *err)
{
    return syrisc_kernel_in_lanes(self->queue, "harmonics/envelopes.cl", self->beamline->precision, name,
                                  err);
}

struct syrisc_buffer *syrisc_envelopes_record(void *object, const struct syrisc_envelope_batch *batch,
                                              struct syrisc_error *err)
{
    struct envelopes *self = object;
    const struct syrisc_beamline *beamline = self->beamline;
    size_t maps = maps_before(beamline, beamline->plane_count) - beamline->has_share;
    struct envelope_numbers numbers = {
        .energy = (cl_int)batch->energy,
        .first = (cl_int)batch->first,
        .first_row = (cl_int)(batch->energy * batch->envelope_count + batch->first),
        .map_count = batch->table ? (cl_int)maps : 0,
        .share = beamline->has_share ? (cl_int)beamline->planes->material_count - 1 : -1,
        .refracted = (cl_int)batch->refracted};
    for (int i = 0; i < 2; i++) {
        numbers.extent[i] = (cl_int)beamline->axes[i].extent;
        numbers.keep_first[i] = (cl_int)beamline->axes[i].keep_first;
        numbers.keep_count[i] = (cl_int)beamline->axes[i].keep_count;
        numbers.farthest[i] = (cl_float)fmin(beamline->axes[i].farthest + 1, LONGEST_SHIFT);
    }
    const struct syrisc_argument *arguments = SYRISC_ARGUMENTS(
        SYRISC_VALUE(numbers), SYRISC_BUFFER(self->maps), SYRISC_BUFFER(batch->table),
        SYRISC_BUFFER(batch->profiles[0]), SYRISC_BUFFER(batch->profiles[1]), SYRISC_BUFFER(batch->carriers),
        SYRISC_BUFFER(self->near), SYRISC_BUFFER(self->far), SYRISC_BUFFER(self->recorded));
    bool ok = (!batch->refracted ||
               syrisc_kernel_launch(kernel_of(self, "trace_envelopes", err),
                                    syrisc_range_in_lanes(self->queue, (size_t)numbers.extent[0] - 2,
                                                          (size_t)numbers.extent[1] - 2, batch->refracted),
                                    arguments, err)) &&
              syrisc_kernel_launch(kernel_of(self, "collect_envelopes", err),
                                   syrisc_range_in_lanes(self->queue, (size_t)numbers.keep_count[0],
                                                         (size_t)numbers.keep_count[1], batch->count),
                                   arguments, err);
    return ok ? self->recorded : NULL;
}

const struct syrisc_propagator_type syrisc_envelope_propagator = {
    .name = "none",
    .slowness = 1,
    .borrows_maps = true,
    .refusal = envelopes_refusal,
    .length = envelopes_length,
    .cost = envelopes_cost,
    .demand = envelopes_demand,
    .create = envelopes_create,
    .destroy = envelopes_destroy,
    .load = envelopes_load,
};
