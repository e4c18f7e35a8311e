/* The transposes of the readout's steps. Each adds to the weights on a step's input `in`, of `from` samples,
 * from those on its output. The third dimension counts planes. */
#include "detectors/window.cl"
#include "scatter.cl"

#define IMAGES global real *in, global const real *out, int2 from, int2 to

INLINE bool find_place(int2 size, int2 *at)
{
    *at = (int2)((int)get_global_id(0), (int)get_global_id(1));
    return at->x < size.x && at->y < size.y;
}

INLINE size_t index_in(int2 size, int x, int y)
{
    return (get_global_id(2) * size.y + y) * size.x + x;
}

kernel void scale_back(IMAGES, real factor, global const float *flat, global const real *image, real full)
{
    int2 at;
    if (!find_place(from, &at))
        return;
    size_t i = index_in(from, at.x, at.y);
    if (!image || image[i] < full)
        in[i] += factor * (flat ? flat[(size_t)at.y * from.x + at.x] : 1) * out[i];
}

/* Of count_photons without noise. `in` holds the means, with a rim, and their weights replace them. */
kernel void count_back(IMAGES, int bins, global const float *flat, real dead, int is_paralysable)
{
    int2 at;
    if (!find_place(from, &at))
        return;
    int2 pixel = at - (from - to) / 2;
    bool is_inside = pixel.x >= 0 && pixel.y >= 0 && pixel.x < to.x && pixel.y < to.y;
    size_t own = index_in(from, at.x, at.y), from_area = (size_t)from.x * from.y,
           to_area = (size_t)to.x * to.y;
    real gain = flat ? flat[own] : 1, load = 0, weighed = 0;
    out += is_inside ? index_in(to, pixel.x, pixel.y) : 0;
    for (int bin = 0; is_inside && bin < bins; bin++) {
        real part = dead * gain * fmax(in[own + bin * from_area], (real)0);
        load += part;
        weighed += part * out[bin * to_area];
    }
    real live = is_paralysable ? exp(-load) : 1 / (1 + load);
    for (int bin = 0; bin < bins; bin++)
        in[own + bin * from_area] =
            is_inside ? gain * live * (out[bin * to_area] - (is_paralysable ? 1 : live) * weighed) : 0;
}

kernel void bin_back(IMAGES, int2 first, int2 block)
{
    int2 at;
    if (!find_place(from, &at))
        return;
    int2 pixel = (at - first) / block;
    if (at.x >= first.x && at.y >= first.y && pixel.x < to.x && pixel.y < to.y)
        in[index_in(from, at.x, at.y)] += out[index_in(to, pixel.x, pixel.y)] / (real)(block.x * block.y);
}

/* The first, the last and the step of the places from `low` to `high` that `within` takes to an index. */
INLINE int3 places_of(int index, int length, int periodic, int low, int high)
{
    if (periodic)
        return (int3)(low + within(index - low, length, true), high, length);
    return (int3)(index == 0 ? low : index, index == length - 1 ? high : index, 1);
}

#define FOR_PLACES(place, places) for (int place = (places).x; place <= (places).y; place += (places).z)

kernel void band_back(IMAGES, int periodic, int along_y, global const int *starts, global const real *weights,
                      int taps, int pitch)
{
    int2 at;
    if (!find_place(from, &at))
        return;
    int outputs = along_y ? to.y : to.x;
    int3 places = places_of(along_y ? at.y : at.x, along_y ? from.y : from.x, periodic, starts[0],
                            starts[outputs - 1] + taps - 1);
    real sum = 0;
    FOR_PLACES(place, places)
    {
        int i = 0;
        for (int end = outputs; i < end;) {
            int middle = (i + end) / 2;
            i = starts[middle] + taps <= place ? middle + 1 : i;
            end = starts[middle] + taps <= place ? end : middle;
        }
        for (; i < outputs && starts[i] <= place; i++)
            sum += weights[(size_t)i * pitch + place - starts[i]] *
                   out[index_in(to, along_y ? at.x : i, along_y ? i : at.y)];
    }
    in[index_in(from, at.x, at.y)] += sum;
}

kernel void measured_back(IMAGES, int periodic, int2 first, int2 stride, global const real *weights,
                          int2 reach, int per_plane)
{
    int2 at;
    if (!find_place(from, &at))
        return;
    int2 low = first - reach, high = first + (to - 1) * stride + reach;
    int3 columns = places_of(at.x, from.x, periodic, low.x, high.x),
         rows = places_of(at.y, from.y, periodic, low.y, high.y);
    int row_length = (2 * reach.x + 4) / 4 * 4;
    weights += per_plane ? get_global_id(2) * row_length * (2 * reach.y + 1) : 0;
    real sum = 0;
    FOR_PLACES(row, rows)
    FOR_PLACES(column, columns)
    {
        int2 offset = (int2)(column, row) - low;
        int2 least = (max(offset - 2 * reach, (int2)(0)) + stride - 1) / stride,
             most = min(offset / stride, to - 1);
        for (int y = least.y; y <= most.y && offset.y >= 0; y++)
            for (int x = least.x; x <= most.x && offset.x >= 0; x++)
                sum += weights[(offset.y - y * stride.y) * row_length + offset.x - x * stride.x] *
                       out[index_in(to, x, y)];
    }
    in[index_in(from, at.x, at.y)] += sum;
}

/* The transpose of `mirrored`. */
INLINE void scatter_mirrored(global real *plane, const struct window *window, int x, int y, real value)
{
    for (int corner = 0; corner < 4; corner++)
        scatter(
            plane +
                (size_t)within(window->centre.y + (corner & 2 ? y : -y), window->size.y, window->periodic) *
                    window->size.x +
                within(window->centre.x + (corner & 1 ? x : -x), window->size.x, window->periodic),
            value);
}

/* Both go through the weights of their means in window.cl, and return their total. Without a plane, that is
 * all.
 */
INLINE real scatter_gaussian(global real *plane, const struct window *window, real2 sigma, real sigmas,
                             real value)
{
    real qx = gaussian_base(sigma.x), qy = gaussian_base(sigma.y), total = 0, down = 1, down_ratio = qy;
    for (int y = 0; y <= (int)ceil(sigmas * sigma.y); y++, down *= down_ratio, down_ratio *= qy * qy) {
        real across = 1, ratio = qx;
        for (int x = 0; x <= (int)ceil(sigmas * sigma.x); x++, across *= ratio, ratio *= qx * qx) {
            real weight = (x ? across : (real)0.5f) * (y ? down : (real)0.5f);
            total += weight;
            if (plane)
                scatter_mirrored(plane, window, x, y, weight * value);
        }
    }
    return total;
}

INLINE real scatter_disk(global real *plane, const struct window *window, real2 radius, real value)
{
    real rx = fmax(radius.x, (real)0.01f), ry = fmax(radius.y, (real)0.01f), total = 0;
    for (int y = 0; y - (real)0.5f < ry; y++) {
        real low = y ? y - (real)0.5f : 0, high = fmin(y + (real)0.5f, ry);
        real middle = (low + high) / (2 * ry), chord = rx * sqrt(fmax(1 - middle * middle, (real)0));
        for (int x = 0; x - (real)0.5f < chord; x++) {
            real weight = (high - low) * (fmin(x + (real)0.5f, chord) - (x ? x - (real)0.5f : 0));
            total += weight;
            if (plane)
                scatter_mirrored(plane, window, x, y, weight * value);
        }
    }
    return total;
}

kernel void varying_back(IMAGES, int periodic, int2 first, int2 stride, int is_disk, real width_x,
                         real width_y, real sigmas, global const float *map, int2 map_size, int map_pages,
                         int2 origin, int2 pixels)
{
    int2 at;
    if (!find_place(to, &at))
        return;
    real2 width = (real2)(width_x, width_y);
    if (map_pages) {
        width.x *= (real)picture_at(map, map_size, origin + at, pixels);
        width.y *= (real)picture_at(map + (size_t)(map_pages - 1) * map_size.x * map_size.y, map_size,
                                    origin + at, pixels);
    }
    struct window window = {0, from, first + at * stride, periodic};
    real value = out[index_in(to, at.x, at.y)];
    for (int adds = 0; adds < 2; adds++) {
        global real *plane = adds ? in + index_in(from, 0, 0) : 0;
        value /= 4 * (is_disk ? scatter_disk(plane, &window, width, value)
                              : scatter_gaussian(plane, &window, width, sigmas, value));
    }
}
