/* The host side of kernels/rays/rays.cl. */
#include "base/memory.h"
#include "compute/kernel.h"
#include "propagation/propagator.h"

enum { STATE_REALS = 5, MOST_BATCH = 16 };
/* The kernel rounds shifts that lie within this. */
static const double LONGEST_SHIFT = 60000;

/* The twin of `numbers` in the kernels. */
struct ray_numbers {
    cl_int extent[2], keep_first[2], keep_count[2];
    cl_int first_energy, energy_count, material_count, first_material;
    cl_int is_first, is_last, bends, channels, has_share;
    cl_float step[2], rate[2], resolved[2], tilt[2], tilt_step[2], farthest[2], share, units[2];
};

struct rays {
    struct syrisc_queue *queue;
    const struct syrisc_beamline *beamline;
    const struct syrisc_buffer *maps;
    struct syrisc_buffer *optics, *weights, *state, *near, *far;
};

static const char *rays_refusal(const struct syrisc_beamline *beamline, const struct syrisc_device_info *info)
{
    return beamline->precision == SYRISC_DOUBLE && !info->has_double ? "the device has no double precision"
                                                                     : NULL;
}

static long rays_length(const struct syrisc_beamline *beamline, int axis,
                        const struct syrisc_device_info *info)
{
    (void)info;
    long extent = beamline->axes[axis].extent;
    return axis ? extent : 2 + (long)syrisc_round_up(extent - 2, SYRISC_MOST_LANES);
}

static double rays_cost(long length, const struct syrisc_device_info *info)
{
    (void)length;
    (void)info;
    return 1;
}

static size_t map_bytes(const struct syrisc_beamline *beamline)
{
    return (size_t)(beamline->axes[0].extent * beamline->axes[1].extent) *
           syrisc_real_size(beamline->precision);
}

/* The kernels read whole vectors, also at the ends of these two. */
static size_t near_bytes(const struct syrisc_beamline *beamline)
{
    return 3 * beamline->channels * map_bytes(beamline) + SYRISC_MOST_LANES * sizeof(double);
}

static size_t far_bytes(const struct syrisc_beamline *beamline)
{
    return (beamline->channels * (size_t)(beamline->axes[0].keep_count * beamline->axes[1].keep_count) +
            SYRISC_MOST_LANES) *
           sizeof(cl_ulong);
}

static size_t rows_before(const struct syrisc_beamline *beamline, size_t plane)
{
    size_t rows = 0;
    while (plane--)
        rows += beamline->energy_count * beamline->planes[plane].material_count;
    return rows;
}

static struct syrisc_demand rays_demand(const struct syrisc_beamline *beamline,
                                        const struct syrisc_device_info *info)
{
    (void)info;
    size_t tables =
        2 * (rows_before(beamline, beamline->plane_count) + beamline->energy_count) * sizeof(double);
    size_t state = beamline->plane_count > 1 ? STATE_REALS * map_bytes(beamline) : 0;
    return (struct syrisc_demand){.fixed = near_bytes(beamline) + far_bytes(beamline) + tables,
                                  .per_energy = state,
                                  .largest = SYRISC_MAX(near_bytes(beamline), state),
                                  .best_batch = state ? MOST_BATCH : 16 * MOST_BATCH};
}

static void rays_destroy(void *object)
{
    struct rays *self = object;
    if (!self)
        return;
    struct syrisc_buffer *buffers[] = {self->optics, self->weights, self->state, self->near, self->far};
    for (size_t i = 0; i < SYRISC_COUNT_OF(buffers); i++)
        syrisc_buffer_release(buffers[i]);
    free(self);
}

static bool upload_optics(struct rays *self, struct syrisc_error *err)
{
    const struct syrisc_beamline *beamline = self->beamline;
    size_t reals = 2 * rows_before(beamline, beamline->plane_count);
    double *table = syrisc_calloc(reals, sizeof *table, err), *next = table;
    for (const struct syrisc_plane *plane = beamline->planes;
         table && plane < beamline->planes + beamline->plane_count; plane++)
        for (size_t i = 0; i < beamline->energy_count * plane->material_count; i++) {
            *next++ = plane->indices[i].delta;
            *next++ = -syrisc_attenuation(plane->indices[i], beamline->energies[i / plane->material_count]) *
                      M_LOG2E;
        }
    self->optics =
        table ? syrisc_buffer_upload_reals(self->queue, table, reals, beamline->precision, err) : NULL;
    free(table);
    return self->optics;
}

static void *rays_create(struct syrisc_queue *queue, const struct syrisc_beamline *beamline, size_t batch,
                         struct syrisc_error *err)
{
    struct rays *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    *self = (struct rays){.queue = queue, .beamline = beamline};
    size_t state = batch * rays_demand(beamline, NULL).per_energy;
    if (upload_optics(self, err) &&
        (self->weights =
             syrisc_buffer_upload_reals(queue, beamline->weights, beamline->energy_count * beamline->channels,
                                        beamline->precision, err)) &&
        (self->state = syrisc_buffer_acquire(queue, state, err)) &&
        (self->near = syrisc_buffer_acquire(queue, near_bytes(beamline), err)) &&
        (self->far = syrisc_buffer_acquire(queue, far_bytes(beamline), err)) &&
        syrisc_queue_zero(queue, self->far, 0, far_bytes(beamline), err))
        return self;
    rays_destroy(self);
    return NULL;
}

static bool rays_load(void *object, size_t plane, const struct syrisc_buffer *maps, struct syrisc_error *err)
{
    (void)plane;
    (void)err;
    ((struct rays *)object)->maps = maps;
    return true;
}

static struct ray_numbers numbers_of(const struct rays *self, size_t plane, struct syrisc_batch batch)
{
    const struct syrisc_beamline *beamline = self->beamline;
    struct ray_numbers numbers = {.first_energy = (cl_int)batch.first,
                                  .energy_count = (cl_int)batch.count,
                                  .material_count = (cl_int)beamline->planes[plane].material_count,
                                  .first_material = (cl_int)rows_before(beamline, plane),
                                  .is_first = plane == 0,
                                  .is_last = plane + 1 == beamline->plane_count,
                                  .channels = (cl_int)beamline->channels,
                                  .has_share = beamline->has_share};
    for (size_t i = 0; i < beamline->plane_count; i++)
        numbers.bends |= beamline->planes[i].distance > 0;
    for (int i = 0; i < 2; i++) {
        const struct syrisc_axis *axis = &beamline->axes[i];
        numbers.extent[i] = (cl_int)axis->extent;
        numbers.keep_first[i] = (cl_int)axis->keep_first;
        numbers.keep_count[i] = (cl_int)axis->keep_count;
        numbers.step[i] = (cl_float)(beamline->planes[plane].distance / axis->pitch);
        numbers.rate[i] = (cl_float)(1 / axis->pitch);
        numbers.resolved[i] = (cl_float)fmax(axis->resolved, 1);
        numbers.tilt[i] = (cl_float)axis->tilt;
        numbers.tilt_step[i] = (cl_float)axis->tilt_step;
        numbers.farthest[i] = (cl_float)fmin(axis->farthest + 1, LONGEST_SHIFT);
        double sum = 0;
        for (size_t e = 0; e < beamline->energy_count; e++)
            sum += beamline->weights[e * beamline->channels + SYRISC_MIN((size_t)i, beamline->channels - 1)];
        numbers.units[i] = (cl_float)(1 / fmax(sum, 1e-30));
    }
    return numbers;
}

static bool trace(struct rays *self, struct ray_numbers numbers,
                  const struct syrisc_buffer *const profiles[2], struct syrisc_error *err)
{
    return syrisc_kernel_launch(
        syrisc_kernel_in_lanes(self->queue, "rays/rays.cl", self->beamline->precision, "trace_rays", err),
        syrisc_range_in_lanes(self->queue, (size_t)numbers.extent[0] - 2, (size_t)numbers.extent[1] - 2, 1),
        SYRISC_ARGUMENTS(SYRISC_VALUE(numbers), SYRISC_BUFFER(self->maps), SYRISC_BUFFER(self->optics),
                         SYRISC_BUFFER(self->state), SYRISC_BUFFER(self->weights), SYRISC_BUFFER(profiles[0]),
                         SYRISC_BUFFER(profiles[1]), SYRISC_BUFFER(self->near), SYRISC_BUFFER(self->far)),
        err);
}

/* The last plane is crossed as the rays are recorded. */
static bool rays_cross(void *object, size_t plane, struct syrisc_batch batch, struct syrisc_error *err)
{
    struct rays *self = object;
    return plane + 1 == self->beamline->plane_count ||
           trace(self, numbers_of(self, plane, batch), (const struct syrisc_buffer *[]){NULL, NULL}, err);
}

static bool rays_record(void *object, struct syrisc_batch batch, const struct syrisc_recording *recording,
                        struct syrisc_error *err)
{
    struct rays *self = object;
    struct ray_numbers numbers = numbers_of(self, self->beamline->plane_count - 1, batch);
    numbers.share = (cl_float)recording->share;
    return trace(self, numbers, recording->profiles, err) &&
           syrisc_kernel_launch(
               syrisc_kernel_in_lanes(self->queue, "rays/rays.cl", self->beamline->precision, "collect_rays",
                                      err),
               syrisc_range_in_lanes(self->queue, (size_t)numbers.keep_count[0],
                                     (size_t)numbers.keep_count[1], self->beamline->channels),
               SYRISC_ARGUMENTS(SYRISC_VALUE(numbers), SYRISC_BUFFER(self->near), SYRISC_BUFFER(self->far),
                                SYRISC_BUFFER(recording->target), SYRISC_LONG(recording->offset)),
               err);
}

const struct syrisc_propagator_type syrisc_ray_propagator = {
    .name = "none",
    .slowness = 1,
    .borrows_maps = true,
    .is_incoherent = true,
    .refusal = rays_refusal,
    .length = rays_length,
    .cost = rays_cost,
    .demand = rays_demand,
    .create = rays_create,
    .destroy = rays_destroy,
    .load = rays_load,
    .cross = rays_cross,
    .record = rays_record,
};
