/* Brings thickness maps from the simulation's grid to the pixels. `size` counts the pixels of a tile. */
#include "lanes.cl"

/* Whether WIDTH pixels of 3 x 3 samples hold nothing, as most do of any one material. */
INLINE bool are_empty(global const real *maps, long width)
{
    real_lanes sum = 0;
    UNROLL for (int i = 0; i < 9; i++)
    {
        sum += fabs(LOAD_LANES(maps + i / 3 * width + i % 3 * WIDTH));
    }
    return !ANY(sum != (real)0);
}

/* Adds each pixel's mean of one map to its own layer, and times a factor to the first. A `layer` below 0 or
 * no `weighs` leaves either out. From `start` on, rows of `width` samples cover `count` pixels from `first`
 * on. */
kernel void add_means(global real *pixels, long layer, int weighs, int2 size, global const real *maps,
                      long start, long width, int2 first, int2 count, int2 oversample, real factor)
{
    int x = get_global_id(0) * WIDTH, y = get_global_id(1);
    if (x >= count.x || y >= count.y)
        return;
    maps += start + (long)y * oversample.y * width + (long)x * oversample.x;
    pixels += (long)(first.y + y) * size.x + first.x + x;
    bool is_three = oversample.x == 3 && oversample.y == 3;
    if (WIDTH > 1 && is_three && x + WIDTH <= count.x && are_empty(maps, width))
        return;
    for (int k = 0; k < min(WIDTH, count.x - x); k++, maps += oversample.x) {
        real sum = 0;
        if (is_three) {
            UNROLL for (int i = 0; i < 9; i++)
            {
                sum += maps[i / 3 * width + i % 3];
            }
        } else {
            for (int j = 0; j < oversample.y; j++)
                for (int i = 0; i < oversample.x; i++)
                    sum += maps[j * width + i];
        }
        if (weighs)
            pixels[k] += factor * sum / (oversample.x * oversample.y);
        if (layer >= 0)
            pixels[layer * size.x * size.y + k] += sum / (oversample.x * oversample.y);
    }
}

/* One more than the layer that fills most of each voxel, or 0 where more of it is empty than full. A layer
 * that is negative has been displaced, and takes no room. Those before `first` are no materials. */
kernel void pick_labels(global uchar *labels, int is_wide, global const real *layers, int first, int count,
                        int2 size, int2 rows, real height)
{
    int x = get_global_id(0) * WIDTH, y = get_global_id(1);
    if (x >= size.x || y >= size.y)
        return;
    long index = (long)y * size.x + x;
    real_lanes most = 0, sum = 0, label = 0;
    for (int layer = 0; y >= rows.x && y < rows.y && layer < count; layer++) {
        real_lanes own = fmax(LOAD_LANES(layers + (long)(first + layer) * size.x * size.y + index), (real)0);
        label = own > most ? (real)(layer + 1) : label;
        most = fmax(most, own);
        sum += own;
    }
    label = 2 * sum >= height ? label : (real)0;
    if (!is_wide && x + WIDTH <= size.x) {
        STORE_LANES(WIDE(convert_uchar)(WIDE(convert_int)(label)), labels + index);
        return;
    }
    for (int k = 0; k < min(WIDTH, size.x - x); k++)
        if (is_wide)
            ((global ushort *)labels)[index + k] = (ushort)LANE(real, label, k);
        else
            labels[index + k] = (uchar)LANE(real, label, k);
}
