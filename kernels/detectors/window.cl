/* Blurs that are not separable. Output (x, y) is centred on input first + (x, y) x stride. */
#include "detectors/edges.cl"
#include "detectors/picture.cl"

kernel void blur_measured(global const real *in, global real *out, int2 from, int2 to, int periodic,
                          int2 first, int2 stride, global const real4 *weights, int2 reach, int per_plane)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= to.x || y >= to.y)
        return;
    in += get_global_id(2) * from.y * from.x;
    int2 start = first + (int2)(x, y) * stride - reach;
    int quads = (2 * reach.x + 4) / 4;
    weights += per_plane ? get_global_id(2) * quads * (2 * reach.y + 1) : 0;
    real sum = 0;
    for (int j = 0; j <= 2 * reach.y; j++)
        sum += weigh_row(in + (size_t)within(start.y + j, from.y, periodic) * from.x, from.x, periodic,
                         start.x, weights + j * quads, quads);
    out[(get_global_id(2) * to.y + y) * to.x + x] = sum;
}

/* The q for which weights q^(t^2) have this standard deviation. Narrow ones are solved for, since a sampled
 * Gaussian falls short of its variance. */
INLINE real gaussian_base(real sigma)
{
    real v = sigma * sigma;
    if (v > (real)0.7f)
        return exp(-1 / (2 * v));
    real q = v * (real)0.7f;
    for (int i = 0; i < 5; i++) {
        real q3 = q * q * q, q8 = q3 * q3 * q * q, q15 = q8 * q3 * q3 * q;
        real value = q * ((1 - v) + (4 - v) * q3 + (9 - v) * q8 + (16 - v) * q15) - v / 2;
        q -= value / ((1 - v) + 4 * (4 - v) * q3 + 9 * (9 - v) * q8 + 16 * (16 - v) * q15);
    }
    return q;
}

struct window {
    global const real *plane;
    int2 size, centre;
    int periodic;
};

/* The sum of the four samples at (+-x, +-y) from the centre. */
INLINE real mirrored(const struct window *window, int x, int y)
{
    int2 size = window->size, centre = window->centre;
    int left = within(centre.x - x, size.x, window->periodic);
    int right = within(centre.x + x, size.x, window->periodic);
    global const real *upper =
        window->plane + (size_t)within(centre.y - y, size.y, window->periodic) * size.x;
    global const real *lower =
        window->plane + (size_t)within(centre.y + y, size.y, window->periodic) * size.x;
    return (upper[left] + upper[right]) + (lower[left] + lower[right]);
}

INLINE real gaussian_mean(const struct window *window, real2 sigma, real sigmas)
{
    real qx = gaussian_base(sigma.x), qy = gaussian_base(sigma.y);
    int reach_x = (int)ceil(sigmas * sigma.x), reach_y = (int)ceil(sigmas * sigma.y);
    real sum = 0, total = 0, weight_y = 1, ratio_y = qy;
    for (int y = 0; y <= reach_y; y++, weight_y *= ratio_y, ratio_y *= qy * qy) {
        real row = mirrored(window, 0, y) / 2, row_total = (real)0.5f, weight = qx, ratio = qx;
        for (int x = 1; x <= reach_x; x++, ratio *= qx * qx, weight *= ratio) {
            row += weight * mirrored(window, x, y);
            row_total += weight;
        }
        real share = y ? weight_y : (real)0.5f;
        sum += share * row;
        total += share * row_total;
    }
    return sum / (4 * total);
}

/* Each sample counts with the part of it that the ellipse covers. */
INLINE real disk_mean(const struct window *window, real2 radius)
{
    real rx = fmax(radius.x, (real)0.01f), ry = fmax(radius.y, (real)0.01f), sum = 0, total = 0;
    for (int y = 0; y - (real)0.5f < ry; y++) {
        real low = y ? y - (real)0.5f : 0, high = fmin(y + (real)0.5f, ry);
        real middle = (low + high) / (2 * ry), chord = rx * sqrt(fmax(1 - middle * middle, (real)0));
        for (int x = 0; x - (real)0.5f < chord; x++) {
            real right = x + (real)0.5f < chord ? x + (real)0.5f : chord;
            real weight = (high - low) * (right - (x ? x - (real)0.5f : 0));
            sum += weight * mirrored(window, x, y);
            total += weight;
        }
    }
    return sum / (4 * total);
}

/* `width` is a Gaussian's standard deviation or a disk's radius, in samples. The map, if any, scales it. */
kernel void blur_varying(global const real *in, global real *out, int2 from, int2 to, int periodic,
                         int2 first, int2 stride, int is_disk, real width_x, real width_y, real sigmas,
                         global const float *map, int2 map_size, int map_pages, int2 origin, int2 pixels)
{
    int2 at = (int2)((int)get_global_id(0), (int)get_global_id(1));
    if (at.x >= to.x || at.y >= to.y)
        return;
    real2 width = (real2)(width_x, width_y);
    if (map_pages) {
        size_t last_page = (size_t)(map_pages - 1) * map_size.x * map_size.y;
        width.x *= (real)picture_at(map, map_size, origin + at, pixels);
        width.y *= (real)picture_at(map + last_page, map_size, origin + at, pixels);
    }
    struct window window = {in + get_global_id(2) * from.y * from.x, from, first + at * stride, periodic};
    out[(get_global_id(2) * to.y + at.y) * to.x + at.x] =
        is_disk ? disk_mean(&window, width) : gaussian_mean(&window, width, sigmas);
}
