/* Brings thickness maps from the simulation's grid to the pixels. `size` counts the pixels of a tile. */
#include "lanes.cl"

/* Adds each pixel's mean of one map, times a factor. The map covers `count` pixels from `first` on. */
kernel void add_means(global real *pixels, long layer, int2 size, global const real *maps, long map,
                      int2 first, int2 count, int2 oversample, real factor)
{
    int x = get_global_id(0) * WIDTH, y = get_global_id(1);
    if (x >= count.x || y >= count.y)
        return;
    long width = (long)count.x * oversample.x;
    maps += (map * count.y + y) * oversample.y * width + (long)x * oversample.x;
    pixels += (layer * size.y + first.y + y) * size.x + first.x + x;
    for (int k = 0; k < min(WIDTH, count.x - x); k++, maps += oversample.x) {
        real sum = 0;
        if (oversample.x == 3 && oversample.y == 3) {
            UNROLL for (int i = 0; i < 9; i++)
            {
                sum += maps[i / 3 * width + i % 3];
            }
        } else {
            for (int j = 0; j < oversample.y; j++)
                for (int i = 0; i < oversample.x; i++)
                    sum += maps[j * width + i];
        }
        pixels[k] += factor * sum / (oversample.x * oversample.y);
    }
}

/* One more than the layer that fills most of each voxel, or 0 where more of it is empty than full. A layer
 * that is negative has been displaced, and takes no room. */
kernel void pick_labels(global uchar *labels, int is_wide, global const real *layers, int count, int2 size,
                        real height)
{
    int x = get_global_id(0) * WIDTH, y = get_global_id(1);
    if (x >= size.x || y >= size.y)
        return;
    long index = (long)y * size.x + x;
    real_lanes most = 0, sum = 0, label = 0;
    for (int layer = 0; layer < count; layer++) {
        real_lanes own = fmax(LOAD_LANES(layers + (long)layer * size.x * size.y + index), (real)0);
        label = own > most ? (real)(layer + 1) : label;
        most = fmax(most, own);
        sum += own;
    }
    label = 2 * sum >= height ? label : (real)0;
    for (int k = 0; k < min(WIDTH, size.x - x); k++)
        if (is_wide)
            ((global ushort *)labels)[index + k] = (ushort)LANE(real, label, k);
        else
            labels[index + k] = (uchar)LANE(real, label, k);
}
