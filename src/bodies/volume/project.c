/* Runs kernels/bodies/volume.cl, once for each block. */
#include "base/memory.h"
#include "bodies/variable.h"
#include "bodies/volume/voxels.h"

#include <string.h>

/* As in upright_volume.cl. */
enum { UPRIGHT_ROWS = 32, MOST_UPRIGHT_LABELS = 8 };

struct state {
    struct syrisc_buffer *targets;
    int sent[SYRISC_MAX_MATERIALS_PER_PLANE]; /* what `targets` holds, once `has_targets` */
    bool has_targets;
    size_t count;
    struct syrisc_buffer *buffers[]; /* each block's bricks and voxels, from its first use on */
};

static size_t brick_bytes(const struct syrisc_voxel_block *block)
{
    return block->brick_count * sizeof *block->bricks;
}

static size_t voxel_bytes(const struct syrisc_voxel_block *block)
{
    return block->slot_count * SYRISC_BRICK_VOXELS * block->voxel_bytes;
}

struct syrisc_footprint syrisc_voxels_footprint(const struct syrisc_voxels *self)
{
    struct syrisc_footprint footprint = {.total = SYRISC_MAX_MATERIALS_PER_PLANE * sizeof(int)};
    for (size_t i = 0; i < self->block_count; i++) {
        size_t bricks = brick_bytes(&self->blocks[i]), voxels = voxel_bytes(&self->blocks[i]);
        footprint.total += bricks + voxels;
        footprint.largest = SYRISC_MAX(footprint.largest, SYRISC_MAX(bricks, voxels));
    }
    return footprint;
}

void syrisc_voxels_release_state(void *state)
{
    struct state *self = state;
    for (size_t i = 0; i < self->count; i++)
        syrisc_buffer_release(self->buffers[i]);
    syrisc_buffer_release(self->targets);
    free(self);
}

static bool send_targets(struct state *state, const struct syrisc_cast *cast, struct syrisc_error *err)
{
    size_t bytes = cast->body->material_count * sizeof *cast->targets;
    if (state->has_targets && memcmp(state->sent, cast->targets, bytes) == 0)
        return true;
    memcpy(state->sent, cast->targets, bytes);
    state->has_targets = syrisc_buffer_reserve(cast->queue, &state->targets, bytes, err) &&
                         syrisc_queue_write(cast->queue, state->targets, 0, state->sent, bytes, err);
    return state->has_targets;
}

/* Narrows the cast to the samples that the block's matter may cover. */
static bool narrow(const struct syrisc_voxels *self, const struct syrisc_voxel_block *block,
                   struct syrisc_cast *cast)
{
    size_t low[3] = {self->low[0], self->low[1], SYRISC_MAX(self->low[2], block->first_page)};
    size_t high[3] = {self->high[0], self->high[1],
                      SYRISC_MIN(self->high[2], block->first_page + block->pages)};
    struct syrisc_bounds bounds = syrisc_voxels_bounds(self, low, high);
    struct syrisc_cast cover = *cast;
    if (low[2] >= high[2] || !syrisc_cast_cover(&cover, &bounds))
        return false;
    for (int axis = 0; axis < 2; axis++) {
        cast->low[axis] = SYRISC_MAX(cast->low[axis], cover.low[axis]);
        cast->high[axis] = SYRISC_MIN(cast->high[axis], cover.high[axis]);
    }
    return cast->low[0] < cast->high[0] && cast->low[1] < cast->high[1];
}

/* The file's axis that lies along y, where a column's rays gain by walking together; else -1. */
static int upright_axis(const struct syrisc_voxels *self, const struct syrisc_cast *cast)
{
    const struct syrisc_device_info *info = syrisc_queue_info(cast->queue);
    if (!info->is_cpu || info->is_gpu || cast->spans || cast->body->material_count > MOST_UPRIGHT_LABELS)
        return -1;
    const double(*turn)[3] = cast->pose->rotation;
    for (int i = 0; i < 3; i++)
        if (hypot(turn[0][self->axes[i]], turn[2][self->axes[i]]) < 1e-14)
            return cast->view->pitch[1] <= 2 * self->pitch[i] ? i : -1;
    return -1;
}

/* As `struct grid`. */
enum { AXES = 0, OFFSET = 9, SIZE = 12, FIRST_PAGE = 15, PAGES, SCALE, SOFT, BONE, GRID_NUMBERS };

/* Returns the options of the program. */
static const char *describe_grid(const struct syrisc_voxels *self, const struct syrisc_cast *cast,
                                 size_t first_page, size_t pages, double grid[GRID_NUMBERS])
{
    memcpy(grid,
           (double[GRID_NUMBERS]){[FIRST_PAGE] = (double)first_page,
                                  (double)pages,
                                  cast->as_shape ? 0 : self->scale,
                                  SYRISC_SOFT_TISSUE,
                                  self->bone},
           GRID_NUMBERS * sizeof *grid);
    for (int i = 0; i < 3; i++) {
        grid[AXES + 3 * i + self->axes[i]] = (self->is_reversed[i] ? -1 : 1) / self->pitch[i];
        grid[OFFSET + i] = (double)self->size[i] / 2;
        grid[SIZE + i] = (double)self->size[i];
    }
    return self->labelled   ? "-DHAS_LABELS=1 -DHAS_BONE=0"
           : self->bone > 0 ? "-DHAS_LABELS=0 -DHAS_BONE=1"
                            : "-DHAS_LABELS=0 -DHAS_BONE=0";
}

static bool cast_variable(const struct syrisc_voxels *self, const struct syrisc_cast *cast,
                          struct syrisc_error *err)
{
    double grid[GRID_NUMBERS];
    const struct syrisc_program program = {.file = "bodies/volume_gradient.cl",
                                           .precision = cast->precision,
                                           .options = describe_grid(self, cast, 0, self->size[2], grid)};
    return syrisc_cast_launch(
        cast, &program, "cast_variable", (struct syrisc_range){0},
        SYRISC_ARGUMENTS(SYRISC_COORDS(cast->queue, grid), SYRISC_BUFFER(cast->variable->matter),
                         SYRISC_BUFFER(cast->is_reversed ? cast->variable->gradient : NULL),
                         SYRISC_INT(self->bone > 0 ? cast->targets[1] : -1)),
        err);
}

static bool project_block(const struct syrisc_voxels *self, size_t index, struct syrisc_cast cast,
                          struct syrisc_error *err)
{
    const struct syrisc_voxel_block *block = &self->blocks[index];
    if (!narrow(self, block, &cast))
        return true;
    struct state *state = *cast.state;
    struct syrisc_buffer **bricks = &state->buffers[2 * index], **voxels = bricks + 1;
    if ((!*bricks && !(*bricks = syrisc_buffer_upload(cast.queue, block->bricks, brick_bytes(block), err))) ||
        (!*voxels && block->slot_count &&
         !(*voxels = syrisc_buffer_upload(cast.queue, block->voxels, voxel_bytes(block), err))))
        return false;

    double grid[GRID_NUMBERS];
    const char *options = describe_grid(self, &cast, block->first_page, block->pages, grid);
    int up = upright_axis(self, &cast);
    const struct syrisc_program program = {.file = up < 0 ? "bodies/volume.cl" : "bodies/upright_volume.cl",
                                           .precision = cast.precision,
                                           .options = options};
    struct syrisc_argument arguments[] = {
        SYRISC_COORDS(cast.queue, grid),
        SYRISC_BUFFER(*bricks),
        SYRISC_BUFFER(*voxels),
        SYRISC_INT(block->voxel_bytes),
        SYRISC_BUFFER(state->targets),
        SYRISC_INT(up),
        SYRISC_INT(self->labelled ? cast.body->material_count : 1U + (self->bone > 0)),
        {0}};
    /* The last two are the upright kernel's alone. */
    if (up < 0)
        arguments[SYRISC_COUNT_OF(arguments) - 3] = (struct syrisc_argument){0};
    struct syrisc_kernel *kernel = syrisc_kernel_get(cast.queue, &program, "project_volume", err);
    return kernel && syrisc_cast_launch_tiles(&cast, kernel, (size_t[]){1, up < 0 ? 1 : UPRIGHT_ROWS}, 0,
                                              arguments, err);
}

bool syrisc_voxels_project(const struct syrisc_voxels *self, const struct syrisc_cast *cast,
                           struct syrisc_error *err)
{
    if (cast->variable)
        return cast_variable(self, cast, err);
    struct state *state = *cast->state;
    if (!state) {
        if (!(*cast->state = state =
                  syrisc_calloc(1, sizeof *state + 2 * self->block_count * sizeof *state->buffers, err)))
            return false;
        state->count = 2 * self->block_count;
    }
    bool ok = (!self->labelled && self->bone == 0) || send_targets(state, cast, err);
    for (size_t i = 0; ok && i < self->block_count; i++)
        ok = project_block(self, i, *cast, err);
    return ok;
}
