/* The fused propagator: turns a beamline into passes, one for each plane and one to record. */
#include "base/memory.h"
#include "propagation/check.h"
#include "propagation/fused/family.h"
#include "propagation/transfer.h"

/* Passes alternate, and the one that records runs along x. */
static int axis_of(const struct syrisc_beamline *beamline, size_t plane)
{
    return (int)((beamline->plane_count - plane) % 2);
}

static size_t blocks_along(const struct syrisc_beamline *beamline, int axis, size_t block)
{
    return syrisc_divide_up(beamline->axes[axis].extent, block);
}

/* Odd, so that the blocks of a line spread over cache sets and memory channels. */
static size_t block_pitch(const struct syrisc_beamline *beamline, int axis, size_t block)
{
    return blocks_along(beamline, axis, block) | 1;
}

static size_t field_count(const struct syrisc_fused_family *family, const struct syrisc_beamline *beamline)
{
    return (family->works_in_place && !beamline->holds_first) || beamline->plane_count == 1 ? 1 : 2;
}

static size_t field_size(const struct syrisc_beamline *beamline, size_t block)
{
    return block_pitch(beamline, 0, block) * block_pitch(beamline, 1, block) * block * block;
}

static size_t packed_lines(const struct syrisc_beamline *beamline, int axis, size_t block)
{
    return blocks_along(beamline, !axis, block) * block;
}

static bool gathers_maps(const struct syrisc_beamline *beamline, const struct syrisc_device_info *info)
{
    return syrisc_fused_family_for(info)->gathers_maps && beamline->is_patch && beamline->plane_count == 1 &&
           !beamline->is_reversible;
}

static size_t maps_bytes(const struct syrisc_beamline *beamline, size_t plane,
                         const struct syrisc_fused_shape shapes[2], const struct syrisc_device_info *info)
{
    int axis = axis_of(beamline, plane);
    size_t block = syrisc_fused_family_for(info)->block(info);
    size_t lines =
        gathers_maps(beamline, info) ? info->compute_units * block : packed_lines(beamline, axis, block);
    return beamline->planes[plane].material_count * lines * shapes[axis].length * sizeof(cl_float);
}

static size_t largest_maps_bytes(const struct syrisc_beamline *beamline,
                                 const struct syrisc_fused_shape shapes[2],
                                 const struct syrisc_device_info *info)
{
    size_t bytes = 0;
    for (size_t plane = 0; plane < beamline->plane_count; plane++)
        bytes = SYRISC_MAX(bytes, maps_bytes(beamline, plane, shapes, info));
    return bytes;
}

static bool choose_shapes(const struct syrisc_fused_family *family, const struct syrisc_beamline *beamline,
                          const struct syrisc_device_info *info, struct syrisc_fused_shape shapes[2])
{
    return syrisc_fused_choose(family, beamline, 0, info, &shapes[0]) &&
           syrisc_fused_choose(family, beamline, 1, info, &shapes[1]);
}

static const char *fused_refusal(const struct syrisc_beamline *beamline,
                                 const struct syrisc_device_info *info)
{
    struct syrisc_fused_shape shape;
    if (beamline->precision != SYRISC_SINGLE)
        return "it computes in single precision only";
    if (beamline->free_space != SYRISC_FRESNEL)
        return "it serves the fresnel propagator only";
    if (!syrisc_beamline_is_separable(beamline))
        return "this filter does not separate into x and y";
    if (!syrisc_fused_family_for(info)->shape(32, info, &shape))
        return "the device's work-groups are too small";
    return NULL;
}

static long fused_length(const struct syrisc_beamline *beamline, int axis,
                         const struct syrisc_device_info *info)
{
    struct syrisc_fused_shape shape;
    return syrisc_fused_choose(syrisc_fused_family_for(info), beamline, axis, info, &shape) ? shape.length
                                                                                            : 0;
}

static double fused_cost(long length, const struct syrisc_device_info *info)
{
    struct syrisc_fused_shape shape;
    return syrisc_fused_shape_of(syrisc_fused_family_for(info), length, info, &shape) ? shape.cost : INFINITY;
}

static struct syrisc_demand fused_demand(const struct syrisc_beamline *beamline,
                                         const struct syrisc_device_info *info)
{
    const struct syrisc_fused_family *family = syrisc_fused_family_for(info);
    struct syrisc_fused_shape shapes[2];
    if (!choose_shapes(family, beamline, info, shapes))
        return (struct syrisc_demand){.fixed = SIZE_MAX / 2, .largest = SIZE_MAX / 2, .best_batch = 1};
    size_t block = family->block(info), field_bytes = field_size(beamline, block) * sizeof(cl_float2);
    struct syrisc_demand demand = {.per_energy = field_count(family, beamline) * field_bytes,
                                   .largest = field_bytes};
    for (size_t plane = 0; beamline->keeps_maps && plane < beamline->plane_count; plane++)
        syrisc_fused_count_buffer(&demand, maps_bytes(beamline, plane, shapes, info));
    if (!beamline->keeps_maps)
        syrisc_fused_count_buffer(&demand, largest_maps_bytes(beamline, shapes, info));
    if (beamline->is_reversible) {
        demand.per_energy +=
            (syrisc_fused_returning_fields(family, beamline) + beamline->held_waves) * field_bytes;
        /* The weights, as they are spread over the extents and packed. */
        syrisc_fused_count_buffer(&demand,
                                  packed_lines(beamline, 0, block) * shapes[0].length * sizeof(cl_float));
        demand.fixed += field_bytes / 2;
    }
    syrisc_fused_tables_demand(beamline, shapes, &demand);
    family->demand(beamline, shapes, info, &demand);
    size_t most = SYRISC_MIN(beamline->energy_count, info->max_allocation / field_bytes);
    demand.best_batch = SYRISC_MAX(SYRISC_MIN(demand.best_batch, most), 1);
    return demand;
}

static void fused_destroy(void *object)
{
    struct syrisc_fused *self = object;
    if (!self)
        return;
    for (size_t i = 0; self->planes && i < self->beamline->plane_count; i++)
        syrisc_buffer_release(self->planes[i].maps);
    for (size_t i = 0; self->held && i < self->beamline->held_waves; i++)
        syrisc_buffer_release(self->held[i]);
    syrisc_buffer_release(self->returning[0]);
    syrisc_buffer_release(self->returning[1]);
    syrisc_buffer_release(self->image_weights);
    free(self->held);
    syrisc_table_cache_clear(&self->own_cache);
    syrisc_buffer_release(self->maps);
    syrisc_buffer_release(self->fields[0]);
    syrisc_buffer_release(self->fields[1]);
    syrisc_buffer_release(self->scratch);
    free(self->planes);
    free(self);
}

static size_t block_of(const struct syrisc_fused *self)
{
    return self->family->block(syrisc_queue_info(self->queue));
}

static bool acquire(struct syrisc_fused *self, struct syrisc_buffer **buffer, size_t bytes,
                    struct syrisc_error *err)
{
    return !bytes || (*buffer = syrisc_buffer_acquire(self->queue, bytes, err));
}

/* A patch's programs depend on one axis each, so each is checked with the other one short. */
static bool check(struct syrisc_fused *self, size_t batch, struct syrisc_error *err)
{
    enum { SHORT = 128 };
    bool at_size = self->family->compiles_for_size,
         by_axis = at_size && self->beamline->is_patch && !self->beamline->periodic;
    for (int axis = 0; axis < 1 + by_axis; axis++) {
        struct syrisc_beamline tried = *self->beamline;
        for (int i = 0; i < 2 && by_axis; i++) {
            long extent = i == axis ? tried.axes[i].extent : SHORT;
            tried.axes[i] = (struct syrisc_axis){extent, 1, extent - 2, .pitch = tried.axes[i].pitch};
        }
        tried.cache = NULL;
        tried.is_reversible = false;
        if (!syrisc_propagator_check(&syrisc_fused_propagator, self->queue, &tried, batch, at_size, err))
            return false;
    }
    return true;
}

static bool set_up(struct syrisc_fused *self, size_t batch, struct syrisc_error *err)
{
    const struct syrisc_beamline *beamline = self->beamline;
    const struct syrisc_device_info *info = syrisc_queue_info(self->queue);
    const char *refusal = fused_refusal(beamline, info);
    struct syrisc_fused_shape shapes[2];
    if (refusal)
        return syrisc_refuse(err, "the fused propagator cannot be used: %s", refusal);
    if (!choose_shapes(self->family, beamline, info, shapes))
        return syrisc_refuse(err, "%ld x %ld samples are too many for the fused propagator on %s",
                             beamline->axes[0].extent, beamline->axes[1].extent, info->name);
    if (!check(self, batch, err))
        return false;
    self->axes[0].shape = shapes[0];
    self->axes[1].shape = shapes[1];
    if (!(self->planes = syrisc_calloc(beamline->plane_count, sizeof *self->planes, err)))
        return false;
    size_t block = block_of(self);
    for (size_t plane = 0; beamline->keeps_maps && plane < beamline->plane_count; plane++)
        if (!acquire(self, &self->planes[plane].maps, maps_bytes(beamline, plane, shapes, info), err))
            return false;
    for (size_t i = 0; i < field_count(self->family, beamline); i++)
        if (!acquire(self, &self->fields[i], batch * field_size(beamline, block) * sizeof(cl_float2), err))
            return false;
    return (beamline->keeps_maps ||
            acquire(self, &self->maps, largest_maps_bytes(beamline, shapes, info), err)) &&
           syrisc_fused_make_tables(self, err) && self->family->prepare(self, batch, err) &&
           (!beamline->is_reversible || syrisc_fused_prepare_reversal(self, batch, err));
}

static void *fused_create(struct syrisc_queue *queue, const struct syrisc_beamline *beamline, size_t batch,
                          struct syrisc_error *err)
{
    struct syrisc_fused *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    self->family = syrisc_fused_family_for(syrisc_queue_info(queue));
    self->queue = queue;
    self->beamline = beamline;
    self->cache = beamline->cache ? beamline->cache : &self->own_cache;
    if (set_up(self, batch, err))
        return self;
    fused_destroy(self);
    return NULL;
}

static struct syrisc_buffer *maps_of(const struct syrisc_fused *self, size_t plane)
{
    return self->beamline->keeps_maps ? self->planes[plane].maps : self->maps;
}

static bool fused_load(void *object, size_t plane, const struct syrisc_buffer *maps, struct syrisc_error *err)
{
    struct syrisc_fused *self = object;
    int axis = axis_of(self->beamline, plane);
    size_t count = self->beamline->planes[plane].material_count;
    size_t size[2] = {self->axes[axis].shape.length, packed_lines(self->beamline, axis, block_of(self))};
    if (count && gathers_maps(self->beamline, syrisc_queue_info(self->queue)))
        self->unpacked = maps;
    return !count || self->unpacked ||
           self->family->pack(self, maps, count, axis, maps_of(self, plane), size, err);
}

struct syrisc_fused_pass syrisc_fused_pass_of(const struct syrisc_fused *self, size_t number,
                                              struct syrisc_batch batch)
{
    const struct syrisc_beamline *beamline = self->beamline;
    int axis = axis_of(beamline, number);
    const struct syrisc_axis *along = &beamline->axes[axis], *across = &beamline->axes[!axis];
    bool records = number == beamline->plane_count, ends_axis = number + 1 >= beamline->plane_count;
    size_t block = block_of(self);
    struct syrisc_fused_numbers numbers = {
        .first_energy = (cl_int)batch.first,
        .energy_count = (cl_int)batch.count,
        .length = self->axes[axis].shape.length,
        .extent = (cl_int)along->extent,
        .keep_first = (cl_int)(ends_axis ? along->keep_first : 0),
        .keep_count = (cl_int)(ends_axis ? along->keep_count : along->extent),
        .first_line = (cl_int)(records ? across->keep_first : 0),
        .line_count = (cl_int)(records ? across->keep_count : across->extent),
        .field_size = (cl_int)field_size(beamline, block),
        .blocks_along = (cl_int)block_pitch(beamline, axis, block),
        .blocks_across = (cl_int)block_pitch(beamline, !axis, block),
        .map_size = (cl_int)(self->unpacked ? block : packed_lines(beamline, axis, block)) *
                    self->axes[axis].shape.length,
        .material_count = records ? 0 : (cl_int)beamline->planes[number].material_count,
        .first_material = records ? 0 : (cl_int)self->planes[number].first_material,
        .along_y = axis,
        .is_first = number == 0,
        .channels = beamline->wants_field ? 1 : (cl_int)beamline->channels,
        .wants_field = beamline->wants_field,
        .has_share = beamline->has_share,
    };
    size_t fields = field_count(self->family, beamline);
    return (struct syrisc_fused_pass){.numbers = numbers,
                                      .field = number ? self->fields[(number - 1) % fields] : NULL,
                                      .next_field = self->fields[number % fields],
                                      .arrival = number ? self->planes[number - 1].factors[axis] : NULL,
                                      .departure = records ? NULL : self->planes[number].factors[axis],
                                      .maps = records ? NULL : maps_of(self, number),
                                      .unpacked = records ? NULL : self->unpacked};
}

static bool fused_cross(void *object, size_t plane, struct syrisc_batch batch, struct syrisc_error *err)
{
    struct syrisc_fused *self = object;
    return syrisc_fused_make_step(self, plane, batch.first + batch.count, err) &&
           self->family->run(self, syrisc_fused_pass_of(self, plane, batch), err);
}

static bool fused_record(void *object, struct syrisc_batch batch, const struct syrisc_recording *recording,
                         struct syrisc_error *err)
{
    struct syrisc_fused *self = object;
    struct syrisc_recording used = *recording;
    for (int axis = 0; axis < 2; axis++)
        if (!self->beamline->has_profile[axis] || self->beamline->wants_field)
            used.profiles[axis] = NULL;
    struct syrisc_fused_pass pass = syrisc_fused_pass_of(self, self->beamline->plane_count, batch);
    pass.recording = &used;
    pass.numbers.weight = (cl_float)used.share;
    return self->family->run(self, pass, err);
}

const struct syrisc_propagator_type syrisc_fused_propagator = {
    .name = "fused",
    .slowness = 1,
    .can_hold_first = true,
    .refusal = fused_refusal,
    .length = fused_length,
    .cost = fused_cost,
    .demand = fused_demand,
    .create = fused_create,
    .destroy = fused_destroy,
    .load = fused_load,
    .cross = fused_cross,
    .record = fused_record,
    .reversal = &syrisc_fused_reversal,
};
