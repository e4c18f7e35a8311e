/* The beam's own pattern on a tile's sums. `columns` and `rows` are its profiles, [term][sample], or NULL. */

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

/* The share of a sample's width that lies on a map, so that its rim is not rounded to whole samples. */
INLINE real covered(coord at, coord step, int size)
{
    coord inside = (at < size - 1 - at ? at : size - 1 - at) + (coord)0.5f;
    return clamp((real)(inside / step) + 0.5f, (real)0, (real)1);
}

/* Bilinear between the centres of the map's pixels, and level beyond. */
INLINE real map_at(global const float *map, int2 size, coord x, coord y)
{
    x = x < 0 ? 0 : x > size.x - 1 ? size.x - 1 : x;
    y = y < 0 ? 0 : y > size.y - 1 ? size.y - 1 : y;
    int left = (int)x, top = (int)y, right = min(left + 1, size.x - 1), bottom = min(top + 1, size.y - 1);
    real across = (real)(x - left), down = (real)(y - top);
    global const float *upper = map + (size_t)top * size.x, *lower = map + (size_t)bottom * size.x;
    return (1 - down) * ((1 - across) * upper[left] + across * upper[right]) +
           down * ((1 - across) * lower[left] + across * lower[right]);
}

INLINE real map_over(global const float *map, int2 size, coord x, coord y, coord step_x, coord step_y)
{
    return map_at(map, size, x, y) * covered(x, step_x, size.x) * covered(y, step_y, size.y);
}

/* Adds `part` to the sums, times the flux map, in which sample (i, j) lies at spot + (i, j) * spot_step. */
kernel void add_mapped(global real *sums, long offset, global const real *part, int2 size, int channels,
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

/* Onto the part of `sums` that begins at `corner`. */
kernel void add_ratio(global const real *image, global const real *flat, int2 size, real least,
                      global real *sums, int width, int2 corner)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (at.x >= size.x || at.y >= size.y)
        return;
    long index = (long)at.y * size.x + at.x;
    sums[(long)(corner.y + at.y) * width + corner.x + at.x] += image[index] / fmax(flat[index], least);
}

INLINE real profile_at(global const real *values, int count, coord at)
{
    int before = clamp((int)at, 0, count - 2);
    return values ? values[before] + (real)(at - before) * (values[before + 1] - values[before]) : 1;
}

/* The beam as a thickness, -ln flux, for one term. At a map's rim, a wave takes the mean amplitude. Sample
 * (i, j) lies at [0] + i [1] + j [2] of a row of `places`: in each profile, and along the map's x and y. */
kernel void draw_beam(global real *maps, long offset, int2 size, global const coord *places,
                      global const real *columns, global const real *rows, int2 counts, real least,
                      int is_wave, global const float *map, int2 map_size)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (at.x >= size.x || at.y >= size.y)
        return;
    coord place[4];
    for (int i = 0; i < 4; i++)
        place[i] = places[3 * i] + at.x * places[3 * i + 1] + at.y * places[3 * i + 2];
    real flux = profile_at(columns, counts.x, place[0]) * profile_at(rows, counts.y, place[1]);
    if (map) {
        real share = covered(place[2], fabs(places[7]) + fabs(places[8]), map_size.x) *
                     covered(place[3], fabs(places[10]) + fabs(places[11]), map_size.y);
        flux *= map_at(map, map_size, place[2], place[3]) * (is_wave ? share * share : share);
    }
    maps[offset + (long)at.y * size.x + at.x] = -log(fmax(flux, (real)0) + least);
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
