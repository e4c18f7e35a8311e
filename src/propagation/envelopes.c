/* The host side of kernels/harmonics/envelopes.cl. */
#include "propagation/envelopes.h"
#include "base/memory.h"
#include "compute/kernel.h"

enum { MOST_AT_ONCE = 64, SAMPLES_ON_CPU = 1 << 17, SAMPLES_ON_GPU = 1 << 22 };
enum { MAPS, NEAR, FAR, RECORDED, BUFFERS };
/* The kernel rounds shifts that lie within this. */
static const double LONGEST_SHIFT = 60000;
/* A useful piece of a wave is so many times as long as light travels sideways, and as its margin. */
static const double TRAVELS = 4, MARGINS = 2.5;

/* The twin of `numbers` in the kernels. */
struct envelope_numbers {
    cl_int extent[2], keep_first[2], keep_count[2], reach[2];
    cl_int first_energy, energy_count, field, first, envelope_count, map_count, share, refracted;
    cl_int axis, plane_count, shade_size;
    cl_float farthest[2], per_near[2], tilt[2], tilt_step[2];
};

struct envelopes {
    struct syrisc_queue *queue;
    const struct syrisc_beamline *beamline;
    struct syrisc_buffer *buffers[BUFFERS];

    /* Only for waves. */
    const struct syrisc_propagator_type *back_end;
    struct syrisc_beamline whole;
    void *propagator;
    struct syrisc_buffer *fields;
    size_t first_field;
};

static size_t area_of(const struct syrisc_beamline *beamline)
{
    return (size_t)(beamline->axes[0].extent * beamline->axes[1].extent);
}

static size_t map_bytes(const struct syrisc_beamline *beamline)
{
    return area_of(beamline) * syrisc_real_size(beamline->precision);
}

static size_t at_once(const struct syrisc_beamline *beamline, const struct syrisc_device_info *info)
{
    size_t samples = SYRISC_MIN(info->is_cpu ? SAMPLES_ON_CPU : SAMPLES_ON_GPU, info->memory / 1024);
    return SYRISC_MAX(SYRISC_MIN(samples / area_of(beamline), MOST_AT_ONCE), 1);
}

size_t syrisc_envelopes_at_once(const void *object)
{
    const struct envelopes *self = object;
    return at_once(self->beamline, syrisc_queue_info(self->queue));
}

static size_t maps_before(const struct syrisc_beamline *beamline, size_t plane)
{
    size_t count = 0;
    while (plane--)
        count += beamline->planes[plane].material_count;
    return count;
}

/* The kernels read whole vectors, also at the buffers' ends. */
static void list_sizes(const struct syrisc_beamline *beamline, const struct syrisc_device_info *info,
                       bool are_rays, size_t sizes[BUFFERS])
{
    size_t planes = 2 * at_once(beamline, info), spare = SYRISC_MOST_LANES * sizeof(double);
    size_t kept = (size_t)(beamline->axes[0].keep_count * beamline->axes[1].keep_count);
    sizes[MAPS] = maps_before(beamline, beamline->plane_count) * map_bytes(beamline) + spare;
    sizes[NEAR] = (are_rays ? 3 * planes * map_bytes(beamline) : 0) + spare;
    sizes[FAR] = (are_rays ? planes * kept * sizeof(cl_int) : 0) + spare;
    sizes[RECORDED] = planes * kept * syrisc_real_size(beamline->precision) + spare;
}

/* The last buffer is counted again for the rows that are filtered from it. */
static struct syrisc_demand own_demand(const struct syrisc_beamline *beamline,
                                       const struct syrisc_device_info *info, bool are_rays)
{
    size_t sizes[BUFFERS];
    list_sizes(beamline, info, are_rays, sizes);
    return (struct syrisc_demand){.fixed = sizes[MAPS] + sizes[NEAR] + sizes[FAR] + 2 * sizes[RECORDED],
                                  .largest =
                                      SYRISC_MAX(sizes[MAPS], SYRISC_MAX(sizes[NEAR], sizes[RECORDED])),
                                  .best_batch = beamline->energy_count};
}

static void envelopes_destroy(void *object)
{
    struct envelopes *self = object;
    if (!self)
        return;
    if (self->propagator)
        self->back_end->destroy(self->propagator);
    syrisc_buffer_release(self->fields);
    for (size_t i = 0; i < BUFFERS; i++)
        syrisc_buffer_release(self->buffers[i]);
    free(self);
}

static struct envelopes *create(struct syrisc_queue *queue, const struct syrisc_beamline *beamline,
                                bool are_rays, struct syrisc_error *err)
{
    struct envelopes *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    *self = (struct envelopes){.queue = queue, .beamline = beamline};
    size_t sizes[BUFFERS], made = 0;
    list_sizes(beamline, syrisc_queue_info(queue), are_rays, sizes);
    while (made < BUFFERS && (self->buffers[made] = syrisc_buffer_acquire(queue, sizes[made], err)))
        made++;
    if (made == BUFFERS && syrisc_queue_zero(queue, self->buffers[FAR], 0, sizes[FAR], err))
        return self;
    envelopes_destroy(self);
    return NULL;
}

static bool envelopes_load(void *object, size_t plane, const struct syrisc_buffer *maps,
                           struct syrisc_error *err)
{
    struct envelopes *self = object;
    size_t bytes = map_bytes(self->beamline), count = self->beamline->planes[plane].material_count;
    return (!count || syrisc_queue_copy(self->queue, maps, 0, self->buffers[MAPS],
                                        maps_before(self->beamline, plane) * bytes, count * bytes, err)) &&
           (!self->propagator || self->back_end->load(self->propagator, plane, maps, err));
}

static bool envelopes_cross(void *object, size_t plane, struct syrisc_batch batch, struct syrisc_error *err)
{
    struct envelopes *self = object;
    return !self->propagator || self->back_end->cross(self->propagator, plane, batch, err);
}

static bool envelopes_keep(void *object, struct syrisc_batch batch, const struct syrisc_recording *unused,
                           struct syrisc_error *err)
{
    (void)unused;
    struct envelopes *self = object;
    self->first_field = batch.first;
    return !self->propagator ||
           self->back_end->record(self->propagator, batch,
                                  &(struct syrisc_recording){self->fields, .share = 1}, err);
}

static struct envelope_numbers numbers_for(const struct envelopes *self,
                                           const struct syrisc_envelope_batch *batch)
{
    const struct syrisc_beamline *beamline = self->beamline;
    size_t maps = maps_before(beamline, beamline->plane_count) - beamline->has_share;
    struct envelope_numbers numbers = {
        .first_energy = (cl_int)batch->energies.first,
        .energy_count = (cl_int)batch->energies.count,
        .field = batch->shifts ? (cl_int)(batch->energies.first - self->first_field) : 0,
        .first = (cl_int)batch->planes.first,
        .envelope_count = (cl_int)batch->envelope_count,
        .map_count = batch->table ? (cl_int)maps : 0,
        .share = beamline->has_share ? (cl_int)beamline->planes->material_count - 1 : -1,
        .refracted = (cl_int)batch->refracted,
        .axis = batch->axis,
        .plane_count = (cl_int)batch->plane_count,
        .shade_size = (cl_int)(batch->plane_count * beamline->energy_count)};
    for (int i = 0; i < 2; i++) {
        const struct syrisc_axis *axis = &beamline->axes[i];
        numbers.extent[i] = (cl_int)axis->extent;
        numbers.keep_first[i] = (cl_int)axis->keep_first;
        numbers.keep_count[i] = (cl_int)axis->keep_count;
        numbers.reach[i] = (cl_int)batch->reach[i];
        numbers.farthest[i] = (cl_float)fmin(axis->farthest + 1, LONGEST_SHIFT);
        numbers.per_near[i] = (cl_float)(1 / fmax(batch->near[i], 0.5));
        numbers.tilt[i] = (cl_float)axis->tilt;
        numbers.tilt_step[i] = (cl_float)axis->tilt_step;
    }
    return numbers;
}

static bool launch(const struct envelopes *self, const char *name, const cl_int size[2], size_t planes,
                   const struct syrisc_argument *arguments, struct syrisc_error *err)
{
    return !planes ||
           syrisc_kernel_launch(syrisc_kernel_in_lanes(self->queue, "harmonics/envelopes.cl",
                                                       self->beamline->precision, name, err),
                                syrisc_range_in_lanes(self->queue, (size_t)size[0], (size_t)size[1], planes),
                                arguments, err);
}

struct syrisc_buffer *syrisc_envelopes_record(void *object, const struct syrisc_envelope_batch *batch,
                                              struct syrisc_error *err)
{
    struct envelopes *self = object;
    const struct envelope_numbers numbers = numbers_for(self, batch);
    const struct syrisc_argument *arguments = SYRISC_ARGUMENTS(
        SYRISC_VALUE(numbers), SYRISC_BUFFER(self->buffers[MAPS]), SYRISC_BUFFER(batch->table),
        SYRISC_BUFFER(batch->envelopes), SYRISC_BUFFER(batch->coefficients), SYRISC_BUFFER(batch->shades),
        SYRISC_BUFFER(batch->weights), SYRISC_BUFFER(batch->profiles[0]), SYRISC_BUFFER(batch->profiles[1]),
        SYRISC_BUFFER(self->fields), SYRISC_BUFFER(batch->shifts), SYRISC_BUFFER(self->buffers[NEAR]),
        SYRISC_BUFFER(self->buffers[FAR]), SYRISC_BUFFER(self->buffers[RECORDED]));
    bool ok = launch(self, "trace_envelopes", (cl_int[]){numbers.extent[0] - 2, numbers.extent[1] - 2},
                     batch->refracted, arguments, err) &&
              launch(self, batch->shifts ? "shear_waves" : "collect_envelopes", numbers.keep_count,
                     batch->planes.count, arguments, err);
    return ok ? self->buffers[RECORDED] : NULL;
}

static const char *rays_refusal(const struct syrisc_beamline *beamline, const struct syrisc_device_info *info)
{
    return syrisc_ray_propagator.refusal(beamline, info);
}

static long rays_length(const struct syrisc_beamline *beamline, int axis,
                        const struct syrisc_device_info *info)
{
    return syrisc_ray_propagator.length(beamline, axis, info);
}

static double envelopes_cost(long length, const struct syrisc_device_info *info)
{
    return syrisc_ray_propagator.cost(length, info);
}

static struct syrisc_demand rays_demand(const struct syrisc_beamline *beamline,
                                        const struct syrisc_device_info *info)
{
    return own_demand(beamline, info, true);
}

static void *rays_create(struct syrisc_queue *queue, const struct syrisc_beamline *beamline, size_t batch,
                         struct syrisc_error *err)
{
    (void)batch;
    return create(queue, beamline, true, err);
}

const struct syrisc_propagator_type syrisc_ray_envelopes = {
    .name = "ray envelopes",
    .slowness = 1,
    .borrows_maps = true,
    .refusal = rays_refusal,
    .length = rays_length,
    .cost = envelopes_cost,
    .demand = rays_demand,
    .create = rays_create,
    .destroy = envelopes_destroy,
    .load = envelopes_load,
    .cross = envelopes_cross,
    .record = envelopes_keep,
};

/* An envelope draws on the wave beyond the kept samples, so all of that is recorded. */
static const struct syrisc_propagator_type *whole_field(const struct syrisc_beamline *beamline,
                                                        const struct syrisc_device_info *info,
                                                        struct syrisc_beamline *whole)
{
    *whole = *beamline;
    whole->wants_field = true;
    whole->channels = 1;
    for (int axis = 0; axis < 2; axis++) {
        whole->axes[axis].keep_first = 0;
        whole->axes[axis].keep_count = whole->axes[axis].extent;
        whole->has_profile[axis] = false;
    }
    /* However a pass is cut, each piece holds its margins. */
    struct syrisc_beamline least = *whole;
    bool is_fused = !syrisc_fused_propagator.refusal(whole, info);
    for (int axis = 0; axis < 2 && is_fused; axis++) {
        if (!whole->periodic)
            least.axes[axis].keep_count = least.axes[axis].extent =
                1 +
                (long)fmax(TRAVELS * whole->axes[axis].farthest, MARGINS * (double)whole->axes[axis].margin);
        is_fused = syrisc_fused_propagator.length(&least, axis, info) > 0;
    }
    return is_fused ? &syrisc_fused_propagator : &syrisc_general_propagator;
}

static const char *waves_refusal(const struct syrisc_beamline *beamline,
                                 const struct syrisc_device_info *info)
{
    struct syrisc_beamline whole;
    return whole_field(beamline, info, &whole)->refusal(&whole, info);
}

/* A library compiles for each length, so it gets powers of two only. */
static long waves_length(const struct syrisc_beamline *beamline, int axis,
                         const struct syrisc_device_info *info)
{
    struct syrisc_beamline whole;
    const struct syrisc_propagator_type *back_end = whole_field(beamline, info, &whole);
    if (back_end->slowness > 1 && !whole.periodic)
        whole.axes[axis].keep_count = whole.axes[axis].extent =
            (long)exp2(ceil(log2((double)whole.axes[axis].extent)));
    return back_end->length(&whole, axis, info);
}

static struct syrisc_demand waves_demand(const struct syrisc_beamline *beamline,
                                         const struct syrisc_device_info *info)
{
    struct syrisc_beamline whole;
    struct syrisc_demand own = own_demand(beamline, info, false),
                         all = whole_field(beamline, info, &whole)->demand(&whole, info);
    all.fixed += own.fixed;
    all.per_energy += 2 * map_bytes(beamline);
    all.largest = SYRISC_MAX(all.largest, SYRISC_MAX(own.largest, 2 * map_bytes(beamline)));
    return all;
}

static void *waves_create(struct syrisc_queue *queue, const struct syrisc_beamline *beamline, size_t batch,
                          struct syrisc_error *err)
{
    struct envelopes *self = create(queue, beamline, false, err);
    if (!self)
        return NULL;
    self->back_end = whole_field(beamline, syrisc_queue_info(queue), &self->whole);
    if ((self->fields = syrisc_buffer_acquire(queue, 2 * batch * map_bytes(beamline), err)) &&
        (self->propagator = self->back_end->create(queue, &self->whole, batch, err)))
        return self;
    envelopes_destroy(self);
    return NULL;
}

const struct syrisc_propagator_type syrisc_wave_envelopes = {
    .name = "wave envelopes",
    .slowness = 1,
    .refusal = waves_refusal,
    .length = waves_length,
    .cost = envelopes_cost,
    .demand = waves_demand,
    .create = waves_create,
    .destroy = envelopes_destroy,
    .load = envelopes_load,
    .cross = envelopes_cross,
    .record = envelopes_keep,
};
