#include "bodies/volume/voxels.h"
#include "base/memory.h"

#include <math.h>
#include <string.h>

/* OpenCL promises buffers of this size. Being the same on every device, it leaves the sums the same too. */
enum { BLOCK_BYTES = 128 << 20, MOST_SURVEYED_ROWS = 64 };

static float *layer_page(const struct syrisc_voxels *self, size_t page)
{
    return self->layer + page % SYRISC_BRICK * self->size[0] * self->size[1];
}

float *syrisc_voxels_room(struct syrisc_voxels *self, struct syrisc_error *err)
{
    size_t pages = SYRISC_MIN(self->size[2], SYRISC_BRICK);
    if (!self->layer &&
        !(self->layer = syrisc_calloc(pages * self->size[0] * self->size[1], sizeof(float), err)))
        return NULL;
    return layer_page(self, self->pages);
}

static double difference(const struct syrisc_voxels *self, float a, float b)
{
    return self->labelled ? a != b : fabsf(a - b);
}

static void survey_page(struct syrisc_voxels *self, size_t page)
{
    size_t width = self->size[0], height = self->size[1], step = syrisc_divide_up(height, MOST_SURVEYED_ROWS);
    for (size_t y = page % step; y < height; y += step) {
        const float *row = layer_page(self, page) + y * width,
                    *before = page ? layer_page(self, page - 1) + y * width : NULL;
        for (size_t x = 0; x < width; x++) {
            double matter = difference(self, row[x], 0);
            self->matter += matter;
            self->changes[0] += difference(self, row[x], x ? row[x - 1] : 0) + (x + 1 == width) * matter;
            self->changes[1] +=
                difference(self, row[x], y ? (row - width)[x] : 0) + (y + 1 == height) * matter;
            self->changes[2] +=
                difference(self, row[x], before ? before[x] : 0) + (page + 1 == self->size[2]) * matter;
        }
    }
}

/* The narrowest type that holds the layer's values. Notes the greatest. */
static size_t bytes_needed(struct syrisc_voxels *self, size_t pages)
{
    if (self->labelled)
        return 1;
    float greatest = 0;
    bool whole = true;
    for (size_t i = 0; i < pages * self->size[0] * self->size[1]; i++) {
        float value = self->layer[i];
        greatest = SYRISC_MAX(greatest, value);
        whole = whole && value <= UINT16_MAX && value == (float)(int)value;
    }
    self->greatest = SYRISC_MAX(self->greatest, greatest);
    return !whole ? sizeof(float) : greatest > UINT8_MAX ? 2 : 1;
}

/* The block that takes the next layer. */
static struct syrisc_voxel_block *open_block(struct syrisc_voxels *self, size_t first_page,
                                             size_t voxel_bytes, size_t bricks, struct syrisc_error *err)
{
    if (self->block_count) {
        struct syrisc_voxel_block *last = &self->blocks[self->block_count - 1];
        if (last->voxel_bytes >= voxel_bytes &&
            (last->slot_count + bricks) * SYRISC_BRICK_VOXELS * last->voxel_bytes <= BLOCK_BYTES &&
            (last->brick_count + bricks) * sizeof *last->bricks <= BLOCK_BYTES)
            return last;
    }
    if (!syrisc_reserve(&self->blocks, &self->block_capacity, self->block_count + 1, sizeof *self->blocks,
                        err))
        return NULL;
    self->blocks[self->block_count] =
        (struct syrisc_voxel_block){.first_page = first_page, .voxel_bytes = voxel_bytes};
    return &self->blocks[self->block_count++];
}

/* Where the brick reaches beyond the volume, it repeats its first value, so that it may still be uniform. */
static void gather_brick(const struct syrisc_voxels *self, const size_t low[3], const size_t high[3],
                         float *values)
{
    const float *corner = self->layer + low[1] * self->size[0] + low[0];
    size_t width = high[0] - low[0], height = high[1] - low[1], depth = high[2] - low[2];
    for (size_t i = 0; width * height * depth < SYRISC_BRICK_VOXELS && i < SYRISC_BRICK_VOXELS; i++)
        values[i] = *corner;
    for (size_t z = 0; z < depth; z++)
        for (size_t y = 0; y < height; y++) {
            float *to = values + (z * SYRISC_BRICK + y) * SYRISC_BRICK;
            const float *from = corner + (z * self->size[1] + y) * self->size[0];
            if (width == SYRISC_BRICK) /* a constant size needs no call */
                memcpy(to, from, SYRISC_BRICK * sizeof *to);
            else
                memcpy(to, from, width * sizeof *to);
        }
}

static bool store_brick(struct syrisc_voxel_block *block, const float *values, struct syrisc_error *err)
{
    size_t bytes = SYRISC_BRICK_VOXELS * block->voxel_bytes;
    if (!syrisc_reserve(&block->voxels, &block->slot_capacity, block->slot_count + 1, bytes, err))
        return false;
    void *to = block->voxels + block->slot_count++ * bytes;
    if (block->voxel_bytes == 1)
        for (int i = 0; i < SYRISC_BRICK_VOXELS; i++)
            ((uint8_t *)to)[i] = (uint8_t)values[i];
    else if (block->voxel_bytes == 2)
        for (int i = 0; i < SYRISC_BRICK_VOXELS; i++)
            ((uint16_t *)to)[i] = (uint16_t)values[i];
    else
        memcpy(to, values, bytes);
    return true;
}

static bool add_brick(struct syrisc_voxels *self, struct syrisc_voxel_block *block, const size_t low[3],
                      struct syrisc_error *err)
{
    size_t high[3];
    for (int axis = 0; axis < 3; axis++)
        high[axis] = SYRISC_MIN(low[axis] + SYRISC_BRICK, self->size[axis]);
    float values[SYRISC_BRICK_VOXELS] = {0};
    gather_brick(self, low, high, values);
    int mixed = 0;
    for (int i = 0; i < SYRISC_BRICK_VOXELS; i++)
        mixed |= values[i] != values[0];
    for (int axis = 0; (mixed || values[0] > 0) && axis < 3; axis++) {
        self->low[axis] = self->high[axis] ? SYRISC_MIN(self->low[axis], low[axis]) : low[axis];
        self->high[axis] = SYRISC_MAX(self->high[axis], high[axis]);
    }
    block->bricks[block->brick_count++] =
        (struct syrisc_brick){mixed ? (int32_t)block->slot_count : -1, values[0]};
    return !mixed || store_brick(block, values, err);
}

static bool add_layer(struct syrisc_voxels *self, size_t first_page, struct syrisc_error *err)
{
    size_t pages = self->pages - first_page;
    size_t bricks =
        syrisc_divide_up(self->size[0], SYRISC_BRICK) * syrisc_divide_up(self->size[1], SYRISC_BRICK);
    struct syrisc_voxel_block *block = open_block(self, first_page, bytes_needed(self, pages), bricks, err);
    if (!block || !syrisc_reserve(&block->bricks, &block->brick_capacity, block->brick_count + bricks,
                                  sizeof *block->bricks, err))
        return false;
    block->pages += pages;
    for (size_t y = 0; y < self->size[1]; y += SYRISC_BRICK)
        for (size_t x = 0; x < self->size[0]; x += SYRISC_BRICK)
            if (!add_brick(self, block, (size_t[]){x, y, first_page}, err))
                return false;
    return true;
}

bool syrisc_voxels_add_page(struct syrisc_voxels *self, struct syrisc_error *err)
{
    size_t page = self->pages++;
    survey_page(self, page);
    bool is_last = self->pages == self->size[2];
    if ((is_last || self->pages % SYRISC_BRICK == 0) && !add_layer(self, page - page % SYRISC_BRICK, err))
        return false;
    if (is_last) {
        free(self->layer);
        self->layer = NULL;
    }
    return true;
}

void syrisc_voxels_clear(struct syrisc_voxels *self)
{
    for (size_t i = 0; i < self->block_count; i++) {
        free(self->blocks[i].bricks);
        free(self->blocks[i].voxels);
    }
    free(self->blocks);
    free(self->layer);
    *self = (struct syrisc_voxels){0};
}

static double value_in(const struct syrisc_voxel_block *block, struct syrisc_brick brick, size_t voxel)
{
    if (brick.slot < 0)
        return brick.value;
    const void *values = block->voxels;
    voxel += (size_t)brick.slot * SYRISC_BRICK_VOXELS;
    return block->voxel_bytes == 1   ? (float)((const uint8_t *)values)[voxel]
           : block->voxel_bytes == 2 ? (float)((const uint16_t *)values)[voxel]
                                     : ((const float *)values)[voxel];
}

void syrisc_voxels_read(const struct syrisc_voxels *self, double *values)
{
    enum { SIDE = SYRISC_BRICK };
    size_t columns = syrisc_divide_up(self->size[0], SIDE), rows = syrisc_divide_up(self->size[1], SIDE);
    for (const struct syrisc_voxel_block *block = self->blocks; block < self->blocks + self->block_count;
         block++)
        for (size_t z = 0; z < block->pages; z++)
            for (size_t y = 0; y < self->size[1]; y++)
                for (size_t x = 0; x < self->size[0]; x++)
                    *values++ =
                        value_in(block, block->bricks[(z / SIDE * rows + y / SIDE) * columns + x / SIDE],
                                 (z % SIDE * SIDE + y % SIDE) * SIDE + x % SIDE);
}

struct syrisc_bounds syrisc_voxels_bounds(const struct syrisc_voxels *self, const size_t low[3],
                                          const size_t high[3])
{
    struct syrisc_bounds bounds = {0};
    for (int i = 0; i < 3; i++) {
        double from = ((double)low[i] - (double)self->size[i] / 2) * self->pitch[i];
        double to = ((double)high[i] - (double)self->size[i] / 2) * self->pitch[i];
        bounds.low[self->axes[i]] = self->is_reversed[i] ? -to : from;
        bounds.high[self->axes[i]] = self->is_reversed[i] ? -from : to;
    }
    return bounds;
}

/* Every stretch of matter along a line brings two changes. */
static double mean_chord(const struct syrisc_voxels *self, const double direction[3])
{
    double rate = 0;
    for (int i = 0; i < 3; i++) {
        double voxels = self->changes[i] > 0 ? 2 * self->matter / self->changes[i] : 1;
        rate = hypot(rate, direction[self->axes[i]] /
                               (fmin(fmax(voxels, 1), (double)self->size[i]) * self->pitch[i]));
    }
    return 1 / rate;
}

struct syrisc_detail syrisc_voxels_detail(const struct syrisc_voxels *self, const struct syrisc_pose *pose)
{
    if (!self->high[0])
        return (struct syrisc_detail){.same_along = {true, true}};
    double depth = mean_chord(self, pose->rotation[2]);
    /* Voxels do not tell a wall from a rounded edge, so allow for both. A ball's mean chord is 4/3 of R. */
    return (struct syrisc_detail){
        .finest = {mean_chord(self, pose->rotation[0]), mean_chord(self, pose->rotation[1])},
        .radius = 0.75 * depth,
        .step = depth};
}
