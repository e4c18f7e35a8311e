/* The maps that dim the light as it enters the first plane. */
#include "engine/flux_map.cl"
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

#define PLACE(row, i, j) ((row)[0] + (i) * (row)[1] + (j) * (row)[2])

INLINE real profile_at(global const real *values, int count, coord at)
{
    int before = clamp((int)at, 0, count - 2);
    return values[before] + (real)(at - before) * (values[before + 1] - values[before]);
}

INLINE real_lanes profile_along(global const real *values, int count, global const coord *row, int i, int j)
{
    real_lanes found = values ? profile_at(values, count, PLACE(row, i, j)) : 1;
    for (int k = 1; values && row[1] != 0 && k < WIDTH; k++)
        LANE(real, found, k) = profile_at(values, count, PLACE(row, i + k, j));
    return found;
}

/* The beam as a thickness, -ln flux, for one term. At a map's rim, a wave takes the mean amplitude. Sample
 * (i, j) lies at [0] + i [1] + j [2] of a row of `places`: in each profile, and along the map's x and y. */
kernel void draw_beam(global real *maps, long offset, int2 size, global const coord *places,
                      global const real *columns, global const real *rows, int2 counts, real least,
                      int is_wave, global const float *map, int2 map_size)
{
    int i = get_global_id(0) * WIDTH, j = get_global_id(1);
    if (i >= size.x || j >= size.y)
        return;
    real_lanes flux =
        profile_along(columns, counts.x, places, i, j) * profile_along(rows, counts.y, places + 3, i, j);
    for (int k = 0; map && k < WIDTH; k++) {
        coord x = PLACE(places + 6, i + k, j), y = PLACE(places + 9, i + k, j);
        real share = covered(x, fabs(places[7]) + fabs(places[8]), map_size.x) *
                     covered(y, fabs(places[10]) + fabs(places[11]), map_size.y);
        LANE(real, flux, k) *= map_at(map, map_size, x, y) * (is_wave ? share * share : share);
    }
    store_lanes(-log(fmax(flux, (real)0) + least), maps + offset + (long)j * size.x + i, size.x - i);
}
