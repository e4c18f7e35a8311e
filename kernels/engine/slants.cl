#include "lanes.cl"

/* The share e by which a ray's path through a sheet is longer than the axis's, and then ln(1 + e). Sample
 * (i, j) has the slope ray + (i, j) * ray_step. */
kernel void draw_slants(global real *maps, long offset, int2 size, int count, real ray_x, real ray_y,
                        real ray_step_x, real ray_step_y)
{
    int i = get_global_id(0) * WIDTH, j = get_global_id(1);
    if (i >= size.x || j >= size.y)
        return;
    real y = ray_y + j * ray_step_y;
    real_lanes x = ray_x + TO_REALS(i + LANE_NUMBERS) * ray_step_x, square = x * x + y * y;
    real_lanes values = square / (sqrt(1 + square) + 1);
    maps += offset + (long)j * size.x + i;
    for (int map = 0; map < count; map++, maps += (long)size.x * size.y) {
        if (map)
            values = log(1 + values);
        store_lanes(values, maps, size.x - i);
    }
}
