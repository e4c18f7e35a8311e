/* The propagator for every beamline: transmission, steps and recording as separate passes over a grid. */
#include "base/memory.h"
#include "propagation/check.h"
#include "propagation/general/blend.h"
#include "propagation/general/steps.h"
#include "propagation/general/zoom.h"

/* Samples in a batch that keep a device busy; on a CPU, more would only spill from its cache. */
enum { CPU_BATCH_SAMPLES = 1 << 18, GPU_BATCH_SAMPLES = 1 << 25, MOST_BATCH = 128, POOL_ROUNDING = 16 * 256 };
/* Energies that share the many projections of a blend. */
enum { BLENDED_BATCH = 8 };

struct general {
    struct syrisc_queue *queue;
    const struct syrisc_beamline *beamline;
    struct syrisc_grid *grid;
    struct syrisc_steps *steps;
    struct syrisc_zoom *zoom;
    struct syrisc_blender *blender;
    bool is_blended; /* the next plane */
    struct syrisc_buffer *maps;
    size_t *first_map; /* of each plane, among all the beamline's */
    /* For each plane, [energy][material] pairs per metre: turns of phase, and the logarithm of amplitude. */
    struct syrisc_buffer *optics;
    struct syrisc_buffer *weights;
    struct syrisc_buffer *
        *spare; /* like the grid's image: the wave on its way back, and then the held ones */
};

static const char *general_refusal(const struct syrisc_beamline *beamline,
                                   const struct syrisc_device_info *info)
{
    if (beamline->precision == SYRISC_DOUBLE && !info->has_double)
        return "the device has no double precision";
    if (beamline->free_space == SYRISC_ANGULAR_SPECTRUM && beamline->smoothing.real_space)
        return "the exact propagator has no real-space kernel";
    if (beamline->free_space == SYRISC_ZOOM && !(beamline->planes[beamline->plane_count - 1].distance > 0))
        return "the zoom needs a distance between the last plane and the detector";
    return NULL;
}

static long general_length(const struct syrisc_beamline *beamline, int axis,
                           const struct syrisc_device_info *info)
{
    return syrisc_steps_shape(beamline, info).lines[axis].length;
}

static size_t map_reals(const struct syrisc_beamline *beamline)
{
    return beamline->axes[0].extent * beamline->axes[1].extent;
}

static size_t count_maps(const struct syrisc_beamline *beamline, bool summed)
{
    size_t count = 0;
    for (size_t plane = 0; plane < beamline->plane_count; plane++) {
        size_t materials = beamline->planes[plane].material_count;
        count = summed ? count + materials : SYRISC_MAX(count, materials);
    }
    return count;
}

static size_t maps_bytes(const struct syrisc_beamline *beamline)
{
    return count_maps(beamline, beamline->keeps_maps) * map_reals(beamline) *
           syrisc_real_size(beamline->precision);
}

static size_t optics_bytes(const struct syrisc_beamline *beamline)
{
    return count_maps(beamline, true) * beamline->energy_count * 2 * syrisc_real_size(beamline->precision);
}

static size_t weights_bytes(const struct syrisc_beamline *beamline)
{
    return beamline->energy_count * beamline->channels * syrisc_real_size(beamline->precision);
}

static size_t spare_count(const struct syrisc_beamline *beamline)
{
    return beamline->is_reversible ? 1 + beamline->held_waves : 0;
}

static size_t image_bytes(const struct syrisc_beamline *beamline, const struct syrisc_device_info *info)
{
    const struct syrisc_grid_shape shape = syrisc_steps_shape(beamline, info);
    return syrisc_grid_image_bytes(&shape);
}

static struct syrisc_demand general_demand(const struct syrisc_beamline *beamline,
                                           const struct syrisc_device_info *info)
{
    struct syrisc_demand demand = syrisc_steps_demand(beamline, info);
    if (beamline->free_space == SYRISC_ZOOM) {
        struct syrisc_demand zoom = syrisc_zoom_demand(beamline, info);
        demand.per_energy += zoom.per_energy;
        demand.largest = SYRISC_MAX(demand.largest, zoom.largest);
    }
    if (beamline->blends) {
        struct syrisc_demand blender = syrisc_blender_demand(beamline);
        demand.fixed += blender.fixed;
        demand.per_energy += blender.per_energy;
        demand.largest = SYRISC_MAX(demand.largest, blender.largest);
    }
    demand.per_energy += spare_count(beamline) * image_bytes(beamline, info);
    size_t samples = SYRISC_MAX(demand.largest / (2 * syrisc_real_size(beamline->precision)), 1);
    size_t batch = (info->is_cpu ? CPU_BATCH_SAMPLES : GPU_BATCH_SAMPLES) / samples;
    batch = SYRISC_MAX(batch, beamline->blends ? BLENDED_BATCH : 1);
    batch = SYRISC_MIN(batch, info->max_allocation / SYRISC_MAX(demand.largest, 1));
    demand.best_batch = SYRISC_MAX(SYRISC_MIN(batch, MOST_BATCH), 1);
    demand.fixed += maps_bytes(beamline) + optics_bytes(beamline) + weights_bytes(beamline) + POOL_ROUNDING;
    demand.largest = SYRISC_MAX(demand.largest, SYRISC_MAX(maps_bytes(beamline), optics_bytes(beamline)));
    return demand;
}

static bool upload_optics(struct general *self, struct syrisc_error *err)
{
    const struct syrisc_beamline *beamline = self->beamline;
    size_t reals = 2 * count_maps(beamline, true) * beamline->energy_count;
    double *table = syrisc_calloc(reals, sizeof *table, err), *next = table;
    for (size_t plane = 0, maps = 0; table && plane < beamline->plane_count; plane++) {
        const struct syrisc_plane *crossing = &beamline->planes[plane];
        self->first_map[plane] = maps;
        maps += crossing->material_count;
        for (size_t i = 0; i < beamline->energy_count * crossing->material_count; i++) {
            double wavelength = syrisc_wavelength(beamline->energies[i / crossing->material_count]);
            *next++ = -crossing->indices[i].delta / wavelength;
            *next++ = -2 * M_PI * crossing->indices[i].beta / wavelength;
        }
    }
    bool ok = table && (self->optics = syrisc_buffer_acquire(self->queue, optics_bytes(beamline), err)) &&
              (!reals || syrisc_queue_write_reals(self->queue, self->optics, 0, table, reals,
                                                  beamline->precision, err));
    free(table);
    return ok;
}

static bool upload_weights(struct general *self, struct syrisc_error *err)
{
    const struct syrisc_beamline *beamline = self->beamline;
    return beamline->wants_field ||
           ((self->weights = syrisc_buffer_acquire(self->queue, weights_bytes(beamline), err)) &&
            syrisc_queue_write_reals(self->queue, self->weights, 0, beamline->weights,
                                     beamline->energy_count * beamline->channels, beamline->precision, err));
}

static void general_destroy(void *state)
{
    struct general *self = state;
    if (!self)
        return;
    syrisc_zoom_destroy(self->zoom);
    syrisc_blender_destroy(self->blender);
    syrisc_steps_destroy(self->steps);
    syrisc_grid_destroy(self->grid);
    syrisc_buffer_release(self->maps);
    syrisc_buffer_release(self->optics);
    syrisc_buffer_release(self->weights);
    for (size_t i = 0; self->spare && i < spare_count(self->beamline); i++)
        syrisc_buffer_release(self->spare[i]);
    free(self->spare);
    free(self->first_map);
    free(self);
}

static bool acquire_spare(struct general *self, size_t batch, struct syrisc_error *err)
{
    size_t bytes = batch * syrisc_grid_image_bytes(&self->grid->shape);
    bool ok = (self->spare = syrisc_calloc(spare_count(self->beamline), sizeof *self->spare, err));
    for (size_t i = 0; ok && i < spare_count(self->beamline); i++)
        ok = (self->spare[i] = syrisc_buffer_acquire(self->queue, bytes, err));
    return ok;
}

static void *general_create(struct syrisc_queue *queue, const struct syrisc_beamline *beamline, size_t batch,
                            struct syrisc_error *err)
{
    /* CLBlast chooses its kernels by the matrices' size. */
    if (!syrisc_propagator_check(&syrisc_general_propagator, queue, beamline, batch,
                                 beamline->free_space == SYRISC_ZOOM, err))
        return NULL;
    struct general *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    *self = (struct general){.queue = queue, .beamline = beamline};
    struct syrisc_grid_shape shape = syrisc_steps_shape(beamline, syrisc_queue_info(queue));
    if ((self->first_map = syrisc_calloc(beamline->plane_count, sizeof *self->first_map, err)) &&
        (self->maps = syrisc_buffer_acquire(queue, maps_bytes(beamline), err)) && upload_optics(self, err) &&
        upload_weights(self, err) && (self->grid = syrisc_grid_create(queue, &shape, batch, err)) &&
        acquire_spare(self, batch, err) &&
        (!beamline->blends || (self->blender = syrisc_blender_create(queue, beamline, batch, err))) &&
        (!shape.transforms || (self->steps = syrisc_steps_create(self->grid, beamline, batch, err))) &&
        (beamline->free_space != SYRISC_ZOOM ||
         (self->zoom = syrisc_zoom_create(queue, beamline, batch, err))))
        return self;
    general_destroy(self);
    return NULL;
}

/* In reals. */
static size_t maps_offset(const struct general *self, size_t plane)
{
    return self->beamline->keeps_maps ? self->first_map[plane] * map_reals(self->beamline) : 0;
}

static bool general_load(void *state, size_t plane, const struct syrisc_buffer *maps,
                         struct syrisc_error *err)
{
    struct general *self = state;
    size_t real = syrisc_real_size(self->beamline->precision);
    size_t bytes = self->beamline->planes[plane].material_count * map_reals(self->beamline) * real;
    return !bytes ||
           syrisc_queue_copy(self->queue, maps, 0, self->maps, maps_offset(self, plane) * real, bytes, err);
}

static bool transmit(struct general *self, size_t plane, struct syrisc_batch batch, struct syrisc_error *err)
{
    const struct syrisc_beamline *beamline = self->beamline;
    struct syrisc_grid *grid = self->grid;
    size_t materials = beamline->planes[plane].material_count;
    long length = grid->shape.lines[0].length;
    grid->first_row = 0;
    grid->rows = grid->shape.extent[1];
    size_t run = syrisc_queue_info(self->queue)->is_cpu ? 8 : 1; /* the kernel's RUN */
    return syrisc_kernel_launch(
        syrisc_general_kernel(self->queue, beamline->precision, "transmit", err),
        (struct syrisc_range){.global = {syrisc_divide_up(length, run), grid->rows, batch.count}},
        SYRISC_ARGUMENTS(
            SYRISC_BUFFER(grid->image), SYRISC_INT2(length, grid->rows), SYRISC_INT(grid->shape.extent[0]),
            SYRISC_BUFFER(self->maps), SYRISC_LONG(maps_offset(self, plane)), SYRISC_INT(materials),
            SYRISC_BUFFER(self->optics),
            SYRISC_LONG(self->first_map[plane] * beamline->energy_count + batch.first * materials),
            SYRISC_INT(plane == 0)),
        err);
}

static bool general_blend(void *state, size_t plane, struct syrisc_batch batch,
                          const struct syrisc_blend *blend, struct syrisc_error *err)
{
    struct general *self = state;
    size_t materials = self->beamline->planes[plane].material_count;
    const struct syrisc_blend_optics optics = {
        self->optics, self->first_map[plane] * self->beamline->energy_count + batch.first * materials,
        materials, batch.count};
    self->is_blended = true;
    return syrisc_blender_add(self->blender, blend, optics, err);
}

static bool general_cross(void *state, size_t plane, struct syrisc_batch batch, struct syrisc_error *err)
{
    struct general *self = state;
    if (!(self->is_blended ? syrisc_blender_transmit(self->blender, self->grid, batch.count, plane == 0, err)
                           : transmit(self, plane, batch, err)))
        return false;
    self->is_blended = false;
    if (self->zoom && plane + 1 == self->beamline->plane_count)
        return syrisc_zoom_carry(self->zoom, self->grid, batch, err);
    return !syrisc_plane_steps(self->beamline, plane) ||
           syrisc_steps_carry(self->steps, plane, batch, plane + 1 == self->beamline->plane_count, err);
}

static bool general_record(void *state, struct syrisc_batch batch, const struct syrisc_recording *recording,
                           struct syrisc_error *err)
{
    struct general *self = state;
    const struct syrisc_beamline *beamline = self->beamline;
    const struct syrisc_grid *grid = self->zoom ? syrisc_zoom_window(self->zoom) : self->grid;
    struct syrisc_window kept;
    const struct syrisc_buffer *profiles[2];
    for (int axis = 0; axis < 2; axis++) {
        kept.first[axis] = self->zoom ? 0 : beamline->axes[axis].keep_first;
        kept.count[axis] = beamline->axes[axis].keep_count;
        profiles[axis] = beamline->has_profile[axis] ? recording->profiles[axis] : NULL;
    }
    if (beamline->wants_field)
        return syrisc_grid_crop(grid, batch.count, kept, recording->target, recording->offset, err);
    return syrisc_kernel_launch(
        syrisc_general_kernel(self->queue, beamline->precision, "record", err),
        (struct syrisc_range){.global = {kept.count[0], kept.count[1]}},
        SYRISC_ARGUMENTS(SYRISC_BUFFER(grid->image), SYRISC_INT2(grid->shape.lines[0].length, grid->rows),
                         SYRISC_INT2(kept.first[0], kept.first[1] - grid->first_row),
                         SYRISC_INT2(kept.count[0], kept.count[1]), SYRISC_INT2(batch.first, batch.count),
                         SYRISC_BUFFER(self->weights), SYRISC_INT(beamline->channels),
                         SYRISC_BUFFER(profiles[0]), SYRISC_BUFFER(profiles[1]),
                         SYRISC_BUFFER(recording->target), SYRISC_LONG(recording->offset),
                         SYRISC_REAL(recording->share)),
        err);
}

/* ---- The way back ---- */

static bool launch_reversal(struct general *self, const char *name, struct syrisc_range range,
                            const struct syrisc_argument *arguments, struct syrisc_error *err)
{
    const struct syrisc_program program = {.file = "general/reversal.cl",
                                           .precision = self->beamline->precision};
    return syrisc_kernel_launch(syrisc_kernel_get(self->queue, &program, name, err), range, arguments, err);
}

/* They are read where they lie. */
static bool general_weigh(void *state, const struct syrisc_recording *recording, struct syrisc_error *err)
{
    (void)state, (void)recording, (void)err;
    return true;
}

static bool general_hold(void *state, size_t plane, struct syrisc_batch batch, size_t slot,
                         struct syrisc_error *err)
{
    struct general *self = state;
    (void)plane;
    return syrisc_queue_copy(self->queue, self->grid->image, 0, self->spare[1 + slot], 0,
                             batch.count * syrisc_grid_image_bytes(&self->grid->shape), err);
}

/* Takes the returning wave through a plane, unless that is the detector's, and on to the one before. */
static bool general_cross_back(void *state, size_t plane, struct syrisc_batch batch, struct syrisc_error *err)
{
    struct general *self = state;
    struct syrisc_grid *grid = self->grid;
    struct syrisc_buffer *forward = grid->image;
    grid->image = self->spare[0];
    grid->first_row = 0;
    grid->rows = grid->shape.extent[1];
    bool ok = (plane == self->beamline->plane_count || transmit(self, plane, batch, err)) &&
              (!syrisc_plane_steps(self->beamline, plane - 1) ||
               syrisc_steps_carry(self->steps, plane - 1, batch, false, err));
    grid->image = forward;
    return ok;
}

static bool general_reflect(void *state, struct syrisc_batch batch, const struct syrisc_recording *recording,
                            struct syrisc_error *err)
{
    struct general *self = state;
    const struct syrisc_axis *axes = self->beamline->axes;
    const struct syrisc_grid *grid = self->grid;
    long length = grid->shape.lines[0].length;
    return launch_reversal(
               self, "reflect", (struct syrisc_range){.global = {length, axes[1].extent, batch.count}},
               SYRISC_ARGUMENTS(SYRISC_BUFFER(grid->image), SYRISC_INT2(grid->first_row, grid->rows),
                                SYRISC_BUFFER(self->spare[0]), SYRISC_INT2(length, axes[1].extent),
                                SYRISC_INT2(axes[0].keep_first, axes[1].keep_first),
                                SYRISC_INT2(axes[0].keep_count, axes[1].keep_count), SYRISC_INT(batch.first),
                                SYRISC_BUFFER(self->weights), SYRISC_INT(self->beamline->channels),
                                SYRISC_BUFFER(recording->profiles[0]), SYRISC_BUFFER(recording->profiles[1]),
                                SYRISC_BUFFER(recording->target), SYRISC_LONG(recording->offset),
                                SYRISC_REAL(recording->share)),
               err) &&
           general_cross_back(self, self->beamline->plane_count, batch, err);
}

static bool general_gather(void *state, size_t plane, struct syrisc_batch batch, size_t slot, size_t material,
                           struct syrisc_buffer *slopes, struct syrisc_error *err)
{
    struct general *self = state;
    const struct syrisc_beamline *beamline = self->beamline;
    const long *extent = self->grid->shape.extent;
    size_t materials = beamline->planes[plane].material_count;
    return launch_reversal(
        self, "gather", (struct syrisc_range){.global = {extent[0], extent[1]}},
        SYRISC_ARGUMENTS(
            SYRISC_BUFFER(self->spare[0]), SYRISC_BUFFER(plane ? self->spare[1 + slot] : NULL),
            SYRISC_INT(self->grid->shape.lines[0].length), SYRISC_INT2(extent[0], extent[1]),
            SYRISC_INT(batch.count), SYRISC_BUFFER(self->maps), SYRISC_LONG(maps_offset(self, plane)),
            SYRISC_INT(materials), SYRISC_BUFFER(self->optics),
            SYRISC_LONG(self->first_map[plane] * beamline->energy_count + batch.first * materials),
            SYRISC_INT(material), SYRISC_BUFFER(slopes)),
        err);
}

static const struct syrisc_reversal reversal = {general_weigh, general_hold, general_reflect, general_gather,
                                                general_cross_back};

const struct syrisc_propagator_type syrisc_general_propagator = {
    .name = "clfft",
    .slowness = 8,
    .refusal = general_refusal,
    .length = general_length,
    .cost = syrisc_line_cost,
    .demand = general_demand,
    .create = general_create,
    .destroy = general_destroy,
    .load = general_load,
    .blend = general_blend,
    .cross = general_cross,
    .record = general_record,
    .reversal = &reversal,
};
