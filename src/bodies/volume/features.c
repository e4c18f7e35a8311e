/* Reads a volume's bricks line by line, to find its lone fine details. */
#include "base/memory.h"
#include "bodies/volume/voxels.h"

_Static_assert((int)SYRISC_BRICK == (int)SYRISC_BUNDLE_SIDE, "a bundle runs through one row of bricks");

static float voxel_at(const struct syrisc_voxel_block *block, size_t index)
{
    const void *voxels = block->voxels;
    if (block->voxel_bytes == sizeof(float))
        return ((const float *)voxels)[index];
    return (float)(block->voxel_bytes == 1 ? block->voxels[index] : ((const uint16_t *)voxels)[index]);
}

static void read_lines(const void *data, int axis, const size_t corner[3], float (*values)[SYRISC_BUNDLE])
{
    const struct syrisc_voxels *self = data;
    const struct syrisc_voxel_block *block = self->blocks;
    const size_t strides[3] = {1, SYRISC_BRICK, SYRISC_BUNDLE}, u = (axis + 1) % 3, v = (axis + 2) % 3,
                 columns = syrisc_divide_up(self->size[0], SYRISC_BRICK),
                 rows = syrisc_divide_up(self->size[1], SYRISC_BRICK),
                 width = SYRISC_MIN(self->size[u] - corner[u], SYRISC_BRICK),
                 height = SYRISC_MIN(self->size[v] - corner[v], SYRISC_BRICK);
    for (size_t at[3] = {corner[0], corner[1], corner[2]}; at[axis] < self->size[axis];
         at[axis] += SYRISC_BRICK) {
        while (at[2] >= block->first_page + block->pages)
            block++;
        struct syrisc_brick brick =
            block->bricks[((at[2] - block->first_page) / SYRISC_BRICK * rows + at[1] / SYRISC_BRICK) *
                              columns +
                          at[0] / SYRISC_BRICK];
        if (brick.slot < 0 && brick.value == 0)
            continue;
        for (size_t i = 0; i < SYRISC_MIN(self->size[axis] - at[axis], SYRISC_BRICK); i++)
            for (size_t y = 0; y < height; y++)
                for (size_t x = 0; x < width; x++)
                    values[at[axis] + i][y * SYRISC_BRICK + x] =
                        brick.slot < 0
                            ? brick.value
                            : voxel_at(block, (size_t)brick.slot * SYRISC_BRICK_VOXELS + i * strides[axis] +
                                                  x * strides[u] + y * strides[v]);
    }
}

static struct syrisc_bounds bounds(const void *data, const size_t low[3], const size_t high[3])
{
    return syrisc_voxels_bounds(data, low, high);
}

bool syrisc_voxels_find_features(const struct syrisc_voxels *self, struct syrisc_features *features,
                                 struct syrisc_error *err)
{
    const struct syrisc_lattice lattice = {.data = self,
                                           .size = {self->size[0], self->size[1], self->size[2]},
                                           .pitch = {self->pitch[0], self->pitch[1], self->pitch[2]},
                                           .dimensions = 3,
                                           .labelled = self->labelled,
                                           .greatest = self->greatest,
                                           .read = read_lines,
                                           .bounds = bounds,
                                           .axes = self->axes};
    return syrisc_lattice_find_features(&lattice, features, err);
}
