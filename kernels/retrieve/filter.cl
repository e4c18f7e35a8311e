/* Filters in Fourier space. A spectrum is ordered [x bin][y bin], and must be left 0 past the `bins` of y. */
#include "general/layers.cl"

#define LEAST_TRANSMISSION 1e-6f

INLINE int2 reflect(int2 at, int2 count)
{
    at = (at % (2 * count) + 2 * count) % (2 * count);
    return min(at, 2 * count - 1 - at);
}

/* The contrast against the empty beam. Rows are 0 past the `extent`. */
kernel void mirror(global float2 *grid, int2 size, int extent, int2 first, int2 count,
                   global const float *image, float scale)
{
    int2 at = work_item();
    if (is_within(at, size))
        grid[element(at, size, 0)] =
            (float2)(at.x < extent ? scale * (image[element(reflect(at - first, count), count, 0)] - 1) : 0,
                     0);
}

kernel void crop(global const float2 *grid, int2 size, int2 first, int2 count, global float *result,
                 float scale, int takes_logarithm)
{
    int2 at = work_item();
    if (!is_within(at, count))
        return;
    float value = grid[element(first + at, size, 0)].x;
    result[element(at, count, 0)] =
        scale * (takes_logarithm ? log1p(fmax(value, LEAST_TRANSMISSION - 1)) : value);
}

/* In cycles per pixel. */
INLINE float2 frequency_at(global const coord *frequencies, int2 at, int2 size)
{
    return (float2)((float)frequencies[at.y], (float)frequencies[size.y + at.x]);
}

kernel void paganin(global float2 *spectrum, int2 size, int bins, global const coord *frequencies,
                    float width_x, float width_y)
{
    int2 at = work_item();
    if (!is_within(at, size))
        return;
    float2 scaled = 2 * M_PI_F * (float2)(width_x, width_y) * frequency_at(frequencies, at, size);
    long index = element(at, size, 0);
    spectrum[index] = at.x < bins ? spectrum[index] / (1 + dot(scaled, scaled)) : 0;
}
