/* The beam's own pattern on a tile's sums. `columns` and `rows` are its profiles, [term][sample], or NULL. */
#include "engine/flux_map.cl"

INLINE real beam_at(int2 at, int2 size, global const real *weights, int stride, int first, int count,
                    global const real *columns, global const real *rows)
{
    real sum = 0;
    for (int term = first; term < first + count; term++)
        sum += weights[term * stride] * (columns ? columns[(size_t)term * size.x + at.x] : 1) *
               (rows ? rows[(size_t)term * size.y + at.y] : 1);
    return sum;
}

/* What the terms add where no body is in the way. */
kernel void add_empty_beam(global real *sums, long offset, int2 size, int channels,
                           global const real *weights, real share, int first, int count,
                           global const real *columns, global const real *rows)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (at.x >= size.x || at.y >= size.y)
        return;
    for (int channel = 0; channel < channels; channel++)
        sums[offset + ((long)channel * size.y + at.y) * size.x + at.x] +=
            share * beam_at(at, size, weights + channel, channels, first, count, columns, rows);
}

kernel void divide_by_beam(global real *sums, int2 size, int channels, global const real *weights, int count,
                           global const real *columns, global const real *rows)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (at.x >= size.x || at.y >= size.y)
        return;
    real beam = beam_at(at, size, weights, 1, 0, count, columns, rows);
    for (int channel = 0; channel < channels && beam > 0; channel++)
        sums[((long)channel * size.y + at.y) * size.x + at.x] /= beam;
}

INLINE real map_over(global const float *map, int2 size, coord x, coord y, coord step_x, coord step_y)
{
    return map_at(map, size, x, y) * covered(x, step_x, size.x) * covered(y, step_y, size.y);
}

/* Adds `part` to the sums, times the flux map, in which sample (i, j) lies at spot + (i, j) * spot_step. With
 * `back`, the part takes the sums in that way. */
kernel void add_mapped(global real *sums, long offset, global real *part, int back, int2 size, int channels,
                       global const float *map, int2 map_size, coord spot_x, coord spot_y, coord spot_step_x,
                       coord spot_step_y)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (at.x >= size.x || at.y >= size.y)
        return;
    real weight = map_over(map, map_size, spot_x + at.x * spot_step_x, spot_y + at.y * spot_step_y,
                           spot_step_x, spot_step_y);
    for (int channel = 0; channel < channels; channel++) {
        long index = ((long)channel * size.y + at.y) * size.x + at.x;
        if (back)
            part[index] = weight * sums[offset + index];
        else
            sums[offset + index] += weight * part[index];
    }
}

/* Adds `least`, and terms that share a map, which is placed as above or NULL. */
kernel void add_bare_beam(global real *beam, int2 size, global const real *weights, int first, int count,
                          real least, global const real *columns, global const real *rows,
                          global const float *map, int2 map_size, coord spot_x, coord spot_y,
                          coord spot_step_x, coord spot_step_y)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (at.x >= size.x || at.y >= size.y)
        return;
    real flux = beam_at(at, size, weights, 1, first, count, columns, rows);
    if (map)
        flux *= map_over(map, map_size, spot_x + at.x * spot_step_x, spot_y + at.y * spot_step_y, spot_step_x,
                         spot_step_y);
    beam[(long)at.y * size.x + at.x] += least + flux;
}

/* Onto the part of `sums` that begins at `corner`, or with `back` from there. */
kernel void add_ratio(global real *image, global const real *flat, int2 size, real least, global real *sums,
                      int width, int2 corner, int back)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (at.x >= size.x || at.y >= size.y)
        return;
    long index = (long)at.y * size.x + at.x;
    sums += (long)(corner.y + at.y) * width + corner.x + at.x;
    if (back)
        image[index] = *sums / fmax(flat[index], least);
    else
        *sums += image[index] / fmax(flat[index], least);
}

/* Dims the sums as an oblique ray's flux falls off. Sample (i, j) has the slope ray + (i, j) * ray_step. */
kernel void fall_off(global real *sums, int2 size, int planes, coord ray_x, coord ray_y, coord ray_step_x,
                     coord ray_step_y)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (at.x >= size.x || at.y >= size.y)
        return;
    real x = (real)(ray_x + at.x * ray_step_x), y = (real)(ray_y + at.y * ray_step_y),
         stretch = 1 + x * x + y * y;
    for (int plane = 0; plane < planes; plane++)
        sums[((long)plane * size.y + at.y) * size.x + at.x] /= stretch * sqrt(stretch);
}
