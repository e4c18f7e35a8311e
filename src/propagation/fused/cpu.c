/* The host side of kernels/fused/cpu.cl. */
#include "base/hash.h"
#include "base/memory.h"
#include "propagation/fused/family.h"

#include <stdio.h>

enum {
    INNER = 8, /* the radix of the stage that also applies the factor */
    MOST_RADIX = 8,
    GAP = 4,                 /* samples between the spans of the outer stage */
    PIECE_BYTES = 16 << 10,  /* half of a first-level cache */
    CACHED_BYTES = 16 << 20, /* of fields that may stay in the last-level cache */
    BATCH_BYTES = 96 << 20,
    /* Over a batch, reading the maps and updating the image cost little. */
    LEAST_BATCH = 4,
    GOOD_BATCH = 10,
    PATCH_BATCH = 3, /* a short run gains more from touching few pages */
};

/* The twin of `stage` in kernels/fused/cpu_strip.cl. */
struct stage {
    cl_int radix, span;
    cl_int forward_twiddles, inverse_twiddles;
};

static size_t width_of(const struct syrisc_device_info *info)
{
    return info->vector_width >= 16 ? 16 : info->vector_width >= 8 ? 8 : 4;
}

static int largest_radix_in(int number)
{
    int radix = MOST_RADIX;
    while (number % radix)
        radix--;
    return radix;
}

static bool cpu_shape(int length, const struct syrisc_device_info *info, struct syrisc_fused_shape *shape)
{
    (void)info;
    /* The outer stage must span whole blocks, of any width. */
    if (length % 16 || length == 16)
        return false;
    *shape = (struct syrisc_fused_shape){
        .length = length, .stage_count = 1, .radices = {largest_radix_in(length / 16)}};
    int left = length / shape->radices[0] / INNER;
    for (int radix; left > 1; left /= radix) {
        /* A stage of 2 would do little but load and store. */
        radix = left == 16 ? 4 : largest_radix_in(left);
        shape->radices[shape->stage_count++] = radix;
    }
    shape->radices[shape->stage_count++] = INNER;
    shape->cost = 1 + 0.1 * SYRISC_MAX(shape->stage_count - 3, 0);
    return true;
}

/* Reverses the digits of a number whose most significant one belongs to the first stage. */
static int reversed(const struct syrisc_fused_shape *shape, int digits, int number)
{
    int result = 0;
    for (int i = digits - 1; i >= 0; i--) {
        result = result * shape->radices[i] + number % shape->radices[i];
        number /= shape->radices[i];
    }
    return result;
}

static int cpu_frequency(const struct syrisc_fused_shape *shape, int position)
{
    return reversed(shape, shape->stage_count, position);
}

static size_t twiddles_bytes(const struct syrisc_fused_shape *shape)
{
    return 2 * sizeof(cl_float2) * shape->length;
}

/* Each worker has a strip of waves, and one of sums for each of two channels, and a chunk. The way back
 * takes a second strip. */
static size_t scratch_bytes(const struct syrisc_beamline *beamline, int longest,
                            const struct syrisc_device_info *info)
{
    return info->compute_units *
           ((2 + beamline->is_reversible) * (size_t)longest + MOST_RADIX * (width_of(info) + GAP)) *
           width_of(info) * sizeof(cl_float2);
}

static void cpu_demand(const struct syrisc_beamline *beamline, const struct syrisc_fused_shape shapes[2],
                       const struct syrisc_device_info *info, struct syrisc_demand *demand)
{
    for (int axis = 0; axis < 2; axis++)
        syrisc_fused_count_buffer(demand, twiddles_bytes(&shapes[axis]));
    syrisc_fused_count_buffer(demand,
                              scratch_bytes(beamline, SYRISC_MAX(shapes[0].length, shapes[1].length), info));
    demand->fixed += 2 * sizeof(struct stage[SYRISC_FUSED_MOST_STAGES]) + sizeof(cl_int);
    size_t affordable = SYRISC_MAX(BATCH_BYTES / demand->per_energy, LEAST_BATCH);
    size_t least = beamline->is_patch ? PATCH_BATCH : SYRISC_MIN(affordable, GOOD_BATCH);
    demand->best_batch = SYRISC_MAX(CACHED_BYTES / demand->per_energy, least);
}

static bool prepare_axis(struct syrisc_fused *self, struct syrisc_fused_axis *axis, struct syrisc_error *err)
{
    const struct syrisc_fused_shape *shape = &axis->shape;
    struct stage stages[SYRISC_FUSED_MOST_STAGES] = {{0}};
    struct syrisc_cached_table *cached = syrisc_fused_find_twiddles(self, axis, err);
    cl_float2 *table = NULL;
    if (!cached || (!cached->buffer && !(table = syrisc_calloc(1, twiddles_bytes(shape), err))))
        return false;
    for (int i = 0, blocks = 1, used = 0; i < shape->stage_count; blocks *= shape->radices[i++]) {
        int radix = shape->radices[i], span = shape->length / (blocks * radix);
        stages[i] = (struct stage){radix, span, used, used + blocks * (radix - 1)};
        for (int block = 0; table && block < blocks; block++)
            syrisc_fused_twiddles(radix, (double)reversed(shape, i, block) / blocks,
                                  table + stages[i].forward_twiddles + block * (radix - 1), 1);
        for (int j = 0; table && j < span; j++)
            syrisc_fused_twiddles(radix, (double)j / span,
                                  table + stages[i].inverse_twiddles + j * (radix - 1), 1);
        used += (blocks + span) * (radix - 1);
    }
    bool ok = !table ||
              syrisc_table_cache_fill(self->cache, cached, self->queue, table, twiddles_bytes(shape), err);
    free(table);
    axis->twiddles = cached->buffer;
    return ok &&
           (axis->stages = syrisc_table_cache_upload(self->cache, self->queue, stages, sizeof stages, err));
}

/* Every pass leaves it at 0, so a queue's propagators can share one. */
static bool find_counter(struct syrisc_fused *self, struct syrisc_error *err)
{
    struct syrisc_cached_table *cached =
        syrisc_table_cache_find(self->cache, syrisc_hash_text(0, "counter"), err);
    return cached &&
           (cached->buffer ||
            syrisc_table_cache_fill(self->cache, cached, self->queue, &(cl_int){0}, sizeof(cl_int), err)) &&
           (self->counter = cached->buffer);
}

static bool cpu_prepare(struct syrisc_fused *self, size_t batch, struct syrisc_error *err)
{
    (void)batch;
    int longest = SYRISC_MAX(self->axes[0].shape.length, self->axes[1].shape.length);
    size_t bytes = scratch_bytes(self->beamline, longest, syrisc_queue_info(self->queue));
    return prepare_axis(self, &self->axes[0], err) && prepare_axis(self, &self->axes[1], err) &&
           (self->scratch = syrisc_buffer_acquire(self->queue, bytes, err)) && find_counter(self, err);
}

static struct syrisc_kernel *kernel_of(struct syrisc_fused *self, const char *file, const char *name,
                                       struct syrisc_error *err)
{
    char options[96];
    snprintf(options, sizeof options, "-DWIDTH=%zu -DINNER=%d -DMAX_RADIX=%d -DGAP=%d -cl-denorms-are-zero",
             width_of(syrisc_queue_info(self->queue)), INNER, MOST_RADIX, GAP);
    struct syrisc_program program = {.file = file, .options = options};
    return syrisc_kernel_get(self->queue, &program, name, err);
}

static bool cpu_pack(struct syrisc_fused *self, const struct syrisc_buffer *maps, size_t count, int axis,
                     struct syrisc_buffer *packed, const size_t size[2], struct syrisc_error *err)
{
    const struct syrisc_axis *axes = self->beamline->axes;
    size_t strips = syrisc_divide_up(axes[1].extent, width_of(syrisc_queue_info(self->queue)));
    return syrisc_kernel_launch(
        kernel_of(self, "fused/cpu.cl", "fused_pack", err), (struct syrisc_range){{strips, count}, {1, 1}},
        SYRISC_ARGUMENTS(SYRISC_BUFFER(maps), SYRISC_INT2(axes[0].extent, axes[1].extent), SYRISC_INT(axis),
                         SYRISC_BUFFER(packed), SYRISC_INT2(size[0], size[1])),
        err);
}

/* The longest block of an inner stage that fits the first cache. */
static int piece_of(const struct syrisc_fused_shape *shape, size_t width)
{
    int piece = shape->length / shape->radices[0];
    for (int i = 1; piece * width * sizeof(cl_float2) > PIECE_BYTES; i++)
        piece /= shape->radices[i];
    return piece;
}

static bool cpu_run(struct syrisc_fused *self, struct syrisc_fused_pass pass, struct syrisc_error *err)
{
    const struct syrisc_device_info *info = syrisc_queue_info(self->queue);
    const struct syrisc_fused_axis *axis = &self->axes[pass.numbers.along_y];
    size_t bytes = (size_t)pass.numbers.energy_count * pass.numbers.field_size * sizeof(cl_float2);
    /* Only vectors of 16 fill a cache line at once. */
    pass.numbers.streams = pass.numbers.is_first && bytes > CACHED_BYTES && width_of(info) == 16;
    struct syrisc_recording recording = pass.recording ? *pass.recording : (struct syrisc_recording){0};
    if (pass.role != SYRISC_FUSED_FORWARD)
        return syrisc_kernel_launch(
            kernel_of(self, "fused/cpu_reversal.cl", "fused_reverse", err),
            (struct syrisc_range){{info->compute_units}, {1}},
            SYRISC_ARGUMENTS(
                SYRISC_VALUE(pass.numbers), SYRISC_INT(self->beamline->axes[1].extent),
                SYRISC_BUFFER(pass.field), SYRISC_BUFFER(pass.next_field), SYRISC_BUFFER(axis->twiddles),
                SYRISC_BUFFER(axis->stages), SYRISC_INT(piece_of(&axis->shape, width_of(info))),
                SYRISC_BUFFER(self->scratch), SYRISC_BUFFER(self->counter), SYRISC_BUFFER(pass.arrival),
                SYRISC_BUFFER(pass.departure), SYRISC_BUFFER(pass.maps), SYRISC_BUFFER(self->materials),
                SYRISC_INT(pass.material), SYRISC_BUFFER(self->weights), SYRISC_BUFFER(recording.profiles[0]),
                SYRISC_BUFFER(recording.profiles[1]),
                SYRISC_BUFFER(pass.role == SYRISC_FUSED_GATHER ? recording.target : NULL),
                SYRISC_LONG(recording.offset)),
            err);
    return syrisc_kernel_launch(
        kernel_of(self, "fused/cpu.cl", "fused_pass", err), (struct syrisc_range){{info->compute_units}, {1}},
        SYRISC_ARGUMENTS(SYRISC_VALUE(pass.numbers), SYRISC_BUFFER(pass.field),
                         SYRISC_BUFFER(pass.next_field), SYRISC_BUFFER(axis->twiddles),
                         SYRISC_BUFFER(axis->stages), SYRISC_INT(piece_of(&axis->shape, width_of(info))),
                         SYRISC_BUFFER(self->scratch), SYRISC_BUFFER(self->counter),
                         SYRISC_BUFFER(pass.arrival), SYRISC_BUFFER(pass.departure), SYRISC_BUFFER(pass.maps),
                         SYRISC_BUFFER(pass.unpacked), SYRISC_BUFFER(self->materials),
                         SYRISC_BUFFER(self->weights), SYRISC_BUFFER(recording.profiles[0]),
                         SYRISC_BUFFER(recording.profiles[1]), SYRISC_BUFFER(recording.target),
                         SYRISC_LONG(recording.offset)),
        err);
}

const struct syrisc_fused_family syrisc_fused_cpu = {
    .longest = 32768,
    .works_in_place = true,
    .gathers_maps = true,
    .shape = cpu_shape,
    .block = width_of,
    .frequency = cpu_frequency,
    .demand = cpu_demand,
    .prepare = cpu_prepare,
    .pack = cpu_pack,
    .run = cpu_run,
};
