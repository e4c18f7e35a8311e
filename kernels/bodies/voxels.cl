/* Voxels in bricks, as src/bodies/volume/voxels.h has them. Axes are those of the file: column, row, page. */
#include "bodies/walk.cl"

#define BRICK 8

struct brick {
    int slot; /* of its voxels, or -1 where they all have `value` */
    float value;
};

/* Takes a point of the body to voxels from the volume's corner. */
struct grid {
    coord axes[3][3], offset[3], size[3];
    coord first_page, pages; /* of the block */
    coord scale;             /* of densities; 0 to count each as 1 */
    coord soft, bone;        /* with HAS_BONE, the densities between which water gives way to bone */
};

INLINE float voxel_value(global const uchar *voxels, int voxel_bytes, int slot, const int *cell)
{
    size_t index =
        (size_t)slot * (BRICK * BRICK * BRICK) +
        (((cell[2] & (BRICK - 1)) * BRICK + (cell[1] & (BRICK - 1))) * BRICK + (cell[0] & (BRICK - 1)));
    return voxel_bytes == 1   ? (float)voxels[index]
           : voxel_bytes == 2 ? (float)((global const ushort *)voxels)[index]
                              : ((global const float *)voxels)[index];
}

/* The relative densities of a voxel's matter, and of its bone. */
INLINE coord2 densities_of(const struct grid *grid, real value)
{
    coord density = grid->scale > 0 ? grid->scale * value : 1;
    if (!HAS_BONE || density <= grid->soft)
        return (coord2)(density, 0);
    coord share = lesser((density - grid->soft) / (grid->bone - grid->soft), 1);
    return (coord2)(grid->soft * (1 - share), share * greater(density / grid->bone, 1));
}

INLINE struct brick brick_at(global const struct brick *bricks, const int *first, const int *last,
                             const int *cell)
{
    return bricks[((size_t)(cell[2] - first[2]) * (last[1] + 1) + cell[1]) * (last[0] + 1) + cell[0]];
}
