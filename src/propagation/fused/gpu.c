/* The host side of kernels/fused/gpu.cl. */
#include "base/hash.h"
#include "base/memory.h"
#include "base/string.h"
#include "propagation/fused/gpu_shape.h"

#include <math.h>

enum {
    BLOCK = 4,
    ENOUGH_WAVES = 16,
    LEAST_BATCH = 25,            /* over which reading the maps and updating the image cost little */
    LEAST_REVERSIBLE_BATCH = 20, /* which leaves memory to whatever wants the gradient */
    USUAL_BATCH = 100,
    MOST_COMPILED_MATERIALS = 4,
    PACK_COLUMNS = 8,
    PACK_FOURS = 16,
};

static const size_t BATCH_BYTES = (size_t)3 << 30, REVERSIBLE_BATCH_BYTES = (size_t)256 << 20;
/* What a work-group spends on taking up a share, in the time of one energy. */
static const double SHARE_COST_TO_CROSS = 0.2, SHARE_COST_TO_RECORD = 0.6;
/* Adding the shares takes a launch, which lasts as long as one energy of a line with so many samples. */
static const double LAUNCH_LENGTH = 2048;

static size_t gpu_block(const struct syrisc_device_info *info)
{
    (void)info;
    return BLOCK;
}

static int gpu_frequency(const struct syrisc_fused_shape *shape, int position)
{
    (void)shape;
    return position;
}

/* Into how many shares to split the energies. Work-groups run in waves, and more shares fill a lone or a last
 * wave, which takes at least half the time of a full one. */
static size_t best_shares(const struct syrisc_fused_shape *shape, size_t lines, size_t energies,
                          double share_cost, double joining_cost, const struct syrisc_device_info *info)
{
    size_t groups = syrisc_divide_up(lines, shape->lines), slots = info->compute_units * shape->groups,
           best = 1;
    double least_time = INFINITY;
    for (size_t shares = 1; shares <= energies && (shares - 1) * groups < ENOUGH_WAVES * slots; shares++) {
        double waves = (double)(shares * groups) / (double)slots;
        double time = (waves + ceil(waves)) / 2 * ((double)syrisc_divide_up(energies, shares) + share_cost) +
                      (shares > 1) * joining_cost;
        if (time < least_time) {
            least_time = time;
            best = shares;
        }
    }
    return best;
}

static size_t shares_to_record(const struct syrisc_beamline *beamline, const struct syrisc_fused_shape *shape,
                               const struct syrisc_device_info *info)
{
    size_t energies =
        SYRISC_MIN(beamline->energy_count, beamline->is_reversible ? LEAST_REVERSIBLE_BATCH : USUAL_BATCH);
    return best_shares(shape, beamline->axes[1].keep_count, energies, SHARE_COST_TO_RECORD,
                       LAUNCH_LENGTH / shape->length, info);
}

/* The image of one share; 0 where there is only one. */
static size_t share_bytes(const struct syrisc_beamline *beamline, const struct syrisc_fused_shape *shape,
                          const struct syrisc_device_info *info)
{
    const struct syrisc_axis *axes = beamline->axes;
    if (beamline->wants_field || shares_to_record(beamline, shape, info) == 1)
        return 0;
    return beamline->channels * axes[0].keep_count * axes[1].keep_count * sizeof(cl_float);
}

/* Those of the last butterfly, and from `length` on those of the middle one. */
static size_t twiddles_bytes(const struct syrisc_fused_shape *shape)
{
    return (shape->length + syrisc_fused_items(shape)) * sizeof(cl_float2);
}

static void gpu_demand(const struct syrisc_beamline *beamline, const struct syrisc_fused_shape shapes[2],
                       const struct syrisc_device_info *info, struct syrisc_demand *demand)
{
    for (int axis = 0; axis < 2; axis++)
        syrisc_fused_count_buffer(demand, twiddles_bytes(&shapes[axis]));
    demand->best_batch = beamline->is_reversible
                             ? SYRISC_MAX(REVERSIBLE_BATCH_BYTES / demand->per_energy, LEAST_REVERSIBLE_BATCH)
                             : SYRISC_MAX(BATCH_BYTES / demand->per_energy, LEAST_BATCH);
    demand->per_energy += share_bytes(beamline, &shapes[0], info);
}

static bool prepare_axis(struct syrisc_fused *self, struct syrisc_fused_axis *axis, struct syrisc_error *err)
{
    const struct syrisc_fused_shape *shape = &axis->shape;
    struct syrisc_cached_table *cached = syrisc_fused_find_twiddles(self, axis, err);
    if (!cached || (axis->twiddles = cached->buffer))
        return cached;
    int outer = shape->radices[0], items = syrisc_fused_items(shape);
    cl_float2 *table = syrisc_calloc(1, twiddles_bytes(shape), err);
    if (!table)
        return false;
    for (int item = 0; item < items; item++)
        syrisc_fused_twiddles(outer, (double)item / items, table + item, items);
    for (int low = 0; low < outer; low++)
        syrisc_fused_twiddles(shape->radices[1], (double)low / outer, table + shape->length + low, outer);
    if (syrisc_table_cache_fill(self->cache, cached, self->queue, table, twiddles_bytes(shape), err))
        axis->twiddles = cached->buffer;
    free(table);
    return axis->twiddles;
}

/* The search for the best padding takes longer than a patch does. */
static bool pad_box(struct syrisc_fused *self, struct syrisc_fused_shape *shape, struct syrisc_error *err)
{
    const int key[] = {shape->length, shape->radices[0], shape->lines, shape->in_halves};
    struct syrisc_cached_table *cached =
        syrisc_table_cache_find(self->cache, syrisc_hash(3, key, sizeof key), err);
    if (cached && !cached->numbers[0]) {
        syrisc_fused_pad_box(shape, syrisc_queue_info(self->queue));
        cached->numbers[0] = shape->row_pitch;
        cached->numbers[1] = shape->slab_pitch;
    } else if (cached) {
        shape->row_pitch = cached->numbers[0];
        shape->slab_pitch = cached->numbers[1];
    }
    return cached;
}

static struct syrisc_kernel *support_kernel(struct syrisc_fused *self, const char *name,
                                            struct syrisc_error *err)
{
    return syrisc_kernel_get(self->queue, &(struct syrisc_program){.file = "fused/gpu_support.cl"}, name,
                             err);
}

static bool gpu_pack(struct syrisc_fused *self, const struct syrisc_buffer *maps, size_t count, int axis,
                     struct syrisc_buffer *packed, const size_t size[2], struct syrisc_error *err)
{
    const struct syrisc_axis *axes = self->beamline->axes;
    int stride = count > 1 ? syrisc_fused_items(&self->axes[axis].shape) : 1;
    struct syrisc_kernel *kernel = support_kernel(self, "fused_pack", err);
    struct syrisc_range range = {.global[2] = count};
    range.global[axis] = size[0] / 4;
    range.global[!axis] = size[1];
    /* A warp then reads whole sectors of 8 columns, and writes whole sectors of each. */
    if (axis && kernel && syrisc_kernel_max_work_group(kernel) >= PACK_COLUMNS * PACK_FOURS)
        range = (struct syrisc_range){
            {syrisc_round_up(size[1], PACK_COLUMNS), syrisc_round_up(size[0] / 4, PACK_FOURS), count},
            {PACK_COLUMNS, PACK_FOURS, 1}};
    return syrisc_kernel_launch(
        kernel, range,
        SYRISC_ARGUMENTS(SYRISC_BUFFER(maps), SYRISC_INT2(axes[0].extent, axes[1].extent), SYRISC_INT(axis),
                         SYRISC_BUFFER(packed), SYRISC_INT2(size[0], size[1]), SYRISC_INT(stride)),
        err);
}

static void describe_shape(struct syrisc_string *options, const struct syrisc_fused_shape *shape,
                           bool is_nvidia)
{
    syrisc_string_printf(options,
                         "-DOUTER=%d -DMIDDLE=%d -DLINES=%d -DROW_PITCH=%d -DSLAB_PITCH=%d -DIN_HALVES=%d",
                         shape->radices[0], shape->radices[1], shape->lines, shape->row_pitch,
                         shape->slab_pitch, shape->in_halves);
    syrisc_string_printf(options, " -DHAS_SPARE_REGISTERS=%d", shape->has_spare_registers);
    if (is_nvidia)
        syrisc_string_printf(options, " -DIS_NVIDIA=1 -cl-denorms-are-zero -cl-nv-maxrregcount=%d",
                             shape->registers);
}

static void describe_pass(struct syrisc_string *options, const struct syrisc_fused_pass *pass, int items,
                          bool is_patch)
{
    const struct syrisc_fused_numbers *numbers = &pass->numbers;
    if (!is_patch || numbers->extent != numbers->length)
        syrisc_string_printf(options, " -DBLOCKS_ALONG=%d -DBLOCKS_ACROSS=%d", numbers->blocks_along,
                             numbers->blocks_across);
    syrisc_string_printf(options, " -DARRIVES=%d -DSURELY_INSIDE=%d -DKEEPS_ALL=%d", pass->arrival != NULL,
                         numbers->extent / items, numbers->keep_count == numbers->length && !is_patch);
    syrisc_string_printf(options, " -DIS_FIRST=%d -DDEPARTS=%d", numbers->is_first, pass->departure != NULL);
    if (numbers->material_count <= MOST_COMPILED_MATERIALS)
        syrisc_string_printf(options, " -DMATERIALS=%d", numbers->material_count);
    if (pass->role == SYRISC_FUSED_REFLECT)
        syrisc_string_printf(options, " -DREFLECTS=1 -DHAS_COLUMN_PROFILE=%d",
                             pass->recording->profiles[0] != NULL);
    else if (pass->role == SYRISC_FUSED_GATHER)
        syrisc_string_printf(options, " -DGATHERS=1 -DHAS_HELD=%d", pass->next_field != NULL);
    else if (pass->recording)
        syrisc_string_printf(options, " -DRECORDS=1 -DCHANNELS=%d -DWANTS_FIELD=%d -DHAS_COLUMN_PROFILE=%d",
                             numbers->channels, numbers->wants_field, pass->recording->profiles[0] != NULL);
}

static struct syrisc_kernel *pass_kernel(struct syrisc_fused *self, const struct syrisc_fused_pass *pass,
                                         struct syrisc_error *err)
{
    const struct syrisc_fused_shape *shape = &self->axes[pass->numbers.along_y].shape;
    struct syrisc_string text = {0};
    describe_shape(&text, shape, syrisc_queue_info(self->queue)->is_nvidia);
    describe_pass(&text, pass, syrisc_fused_items(shape), self->beamline->is_patch);
    char *options = syrisc_string_finish(&text, err);
    if (!options)
        return NULL;
    struct syrisc_program program = {.file = pass->role ? "fused/gpu_reversal.cl" : "fused/gpu.cl",
                                     .options = options};
    const char *names[] = {pass->recording ? "fused_record" : "fused_cross", "fused_reflect", "fused_gather"};
    struct syrisc_kernel *kernel = syrisc_kernel_get(self->queue, &program, names[pass->role], err);
    free(options);
    return kernel;
}

/* A compiled kernel may allow smaller work-groups than its device does, and the line then takes another
 * shape. NVIDIA's driver names 256 for kernels that run with more. */
static bool fit_axis(struct syrisc_fused *self, int axis, struct syrisc_error *err)
{
    const struct syrisc_beamline *beamline = self->beamline;
    struct syrisc_fused_shape *shape = &self->axes[axis].shape;
    struct syrisc_device_info info = *syrisc_queue_info(self->queue);
    if (!pad_box(self, shape, err))
        return false;
    /* Programs depend only on whether there is a profile. */
    struct syrisc_recording recording = {
        .profiles = {beamline->has_profile[0] && !beamline->wants_field ? self->fields[0] : NULL}};
    size_t first = (beamline->plane_count + axis) % 2;
    for (size_t number = first; !info.is_nvidia && number <= beamline->plane_count;) {
        struct syrisc_fused_pass pass = syrisc_fused_pass_of(self, number, (struct syrisc_batch){0, 1});
        pass.recording = number == beamline->plane_count ? &recording : NULL;
        const struct syrisc_kernel *kernel = pass_kernel(self, &pass, err);
        if (!kernel)
            return false;
        number += 2;
        info.max_work_group = syrisc_kernel_max_work_group(kernel);
        if ((size_t)syrisc_fused_items(shape) * shape->lines <= info.max_work_group)
            continue;
        if (!syrisc_fused_gpu_shape(shape->length, &info, shape))
            return syrisc_fail(err,
                               "the driver allows the fused kernels only %zu work-items, too few for %d "
                               "samples; set fft = clfft in [simulation]",
                               info.max_work_group, shape->length);
        if (!pad_box(self, shape, err))
            return false;
        number = first;
    }
    return true;
}

static bool gpu_prepare(struct syrisc_fused *self, size_t batch, struct syrisc_error *err)
{
    if (!fit_axis(self, 0, err) || !fit_axis(self, 1, err))
        return false;
    const struct syrisc_device_info *info = syrisc_queue_info(self->queue);
    const struct syrisc_fused_shape *shape = &self->axes[0].shape;
    size_t shares = SYRISC_MIN(batch, shares_to_record(self->beamline, shape, info));
    size_t bytes = shares * share_bytes(self->beamline, shape, info);
    return prepare_axis(self, &self->axes[0], err) && prepare_axis(self, &self->axes[1], err) &&
           (!bytes || (self->scratch = syrisc_buffer_acquire(self->queue, bytes, err)));
}

static bool record(struct syrisc_fused *self, const struct syrisc_fused_pass *pass, struct syrisc_range range,
                   struct syrisc_error *err)
{
    const struct syrisc_recording *recording = pass->recording;
    const struct syrisc_fused_numbers *numbers = &pass->numbers;
    bool in_shares = range.global[2] > 1 && !numbers->wants_field;
    if (!syrisc_kernel_launch(pass_kernel(self, pass, err), range,
                              SYRISC_ARGUMENTS(SYRISC_VALUE(pass->numbers), SYRISC_BUFFER(pass->field),
                                               SYRISC_BUFFER(self->axes[0].twiddles),
                                               SYRISC_BUFFER(pass->arrival), SYRISC_BUFFER(self->weights),
                                               SYRISC_BUFFER(recording->profiles[0]),
                                               SYRISC_BUFFER(recording->profiles[1]),
                                               SYRISC_BUFFER(in_shares ? self->scratch : recording->target),
                                               SYRISC_LONG(in_shares ? 0 : recording->offset)),
                              err))
        return false;
    size_t width = numbers->keep_count, rows = (size_t)numbers->channels * numbers->line_count;
    return !in_shares ||
           syrisc_kernel_launch(support_kernel(self, "fused_add_shares", err),
                                (struct syrisc_range){.global = {width, rows}},
                                SYRISC_ARGUMENTS(SYRISC_BUFFER(self->scratch), SYRISC_INT(range.global[2]),
                                                 SYRISC_INT2(width, rows), SYRISC_BUFFER(recording->target),
                                                 SYRISC_LONG(recording->offset)),
                                err);
}

static bool reverse(struct syrisc_fused *self, struct syrisc_fused_pass pass, struct syrisc_error *err)
{
    const struct syrisc_fused_axis *axis = &self->axes[pass.numbers.along_y];
    const struct syrisc_recording *recording = pass.recording;
    size_t items = (size_t)syrisc_fused_items(&axis->shape) * axis->shape.lines,
           lines = (size_t)self->beamline->axes[!pass.numbers.along_y].extent,
           energies = pass.numbers.energy_count;
    struct syrisc_range range = {{items, syrisc_divide_up(lines, axis->shape.lines), 1}, {items, 1, 1}};
    if (pass.role == SYRISC_FUSED_GATHER)
        return syrisc_kernel_launch(
            pass_kernel(self, &pass, err), range,
            SYRISC_ARGUMENTS(
                SYRISC_VALUE(pass.numbers), SYRISC_BUFFER(pass.field), SYRISC_BUFFER(pass.next_field),
                SYRISC_BUFFER(axis->twiddles), SYRISC_BUFFER(pass.arrival), SYRISC_BUFFER(pass.departure),
                SYRISC_BUFFER(pass.maps), SYRISC_BUFFER(self->materials), SYRISC_INT(pass.material),
                SYRISC_BUFFER(recording->target), SYRISC_LONG(recording->offset)),
            err);
    pass.numbers.share =
        (cl_int)syrisc_divide_up(energies, best_shares(&axis->shape, lines, energies, SHARE_COST_TO_CROSS, 0,
                                                       syrisc_queue_info(self->queue)));
    range.global[2] = syrisc_divide_up(energies, pass.numbers.share);
    return syrisc_kernel_launch(
        pass_kernel(self, &pass, err), range,
        SYRISC_ARGUMENTS(SYRISC_VALUE(pass.numbers), SYRISC_BUFFER(pass.field),
                         SYRISC_BUFFER(pass.next_field), SYRISC_BUFFER(axis->twiddles),
                         SYRISC_BUFFER(pass.arrival), SYRISC_BUFFER(pass.maps), SYRISC_BUFFER(self->weights),
                         SYRISC_BUFFER(recording->profiles[0]), SYRISC_BUFFER(recording->profiles[1])),
        err);
}

static bool gpu_run(struct syrisc_fused *self, struct syrisc_fused_pass pass, struct syrisc_error *err)
{
    if (pass.role != SYRISC_FUSED_FORWARD)
        return reverse(self, pass, err);
    struct syrisc_fused_numbers *numbers = &pass.numbers;
    const struct syrisc_fused_axis *axis = &self->axes[numbers->along_y];
    const struct syrisc_fused_shape *shape = &axis->shape;
    const struct syrisc_device_info *info = syrisc_queue_info(self->queue);
    size_t shares = pass.recording ? shares_to_record(self->beamline, shape, info)
                                   : best_shares(shape, numbers->line_count, numbers->energy_count,
                                                 SHARE_COST_TO_CROSS, 0, info);
    numbers->share = (cl_int)syrisc_divide_up(numbers->energy_count, shares);
    size_t items = (size_t)syrisc_fused_items(shape) * shape->lines;
    size_t groups = syrisc_divide_up(numbers->first_line % shape->lines + numbers->line_count, shape->lines);
    struct syrisc_range range = {{items, groups, syrisc_divide_up(numbers->energy_count, numbers->share)},
                                 {items, 1, 1}};
    if (pass.recording)
        return record(self, &pass, range, err);
    return syrisc_kernel_launch(pass_kernel(self, &pass, err), range,
                                SYRISC_ARGUMENTS(SYRISC_VALUE(pass.numbers), SYRISC_BUFFER(pass.field),
                                                 SYRISC_BUFFER(pass.next_field),
                                                 SYRISC_BUFFER(axis->twiddles), SYRISC_BUFFER(pass.arrival),
                                                 SYRISC_BUFFER(pass.departure), SYRISC_BUFFER(pass.maps),
                                                 SYRISC_BUFFER(self->materials)),
                                err);
}

const struct syrisc_fused_family syrisc_fused_gpu = {
    .longest = 8192,
    .compiles_for_size = true,
    .shape = syrisc_fused_gpu_shape,
    .block = gpu_block,
    .frequency = gpu_frequency,
    .demand = gpu_demand,
    .prepare = gpu_prepare,
    .pack = gpu_pack,
    .run = gpu_run,
};
