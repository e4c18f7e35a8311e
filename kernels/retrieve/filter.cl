/* Filters in Fourier space. A spectrum is ordered [x bin][y bin], and must be left 0 past the `bins` of y. */
#include "general/layers.cl"

#define LEAST_TRANSMISSION 1e-6f

INLINE int2 reflect(int2 at, int2 count)
{
    at = (at % (2 * count) + 2 * count) % (2 * count);
    return min(at, 2 * count - 1 - at);
}

INLINE float lanczos(float offset)
{
    return fabs(offset) < 1e-4f ? 1
                                : sinpi(offset) * sinpi(offset / 4) * 4 / (M_PI_F * M_PI_F * offset * offset);
}

INLINE float interpolate(global const float *image, int2 count, float2 place)
{
    int2 corner = convert_int2(floor(place)) - 3;
    float across[8], total = 0, sum = 0;
    for (int x = 0; x < 8; x++)
        across[x] = lanczos(corner.x + x - place.x);
    for (int y = 0; y < 8; y++) {
        float down = lanczos(corner.y + y - place.y);
        for (int x = 0; x < 8; x++) {
            total += down * across[x];
            sum += down * across[x] * (image[element(reflect(corner + (int2)(x, y), count), count, 0)] - 1);
        }
    }
    return sum / total;
}

/* The contrast against the empty beam. Rows are 0 past the `extent`. */
kernel void mirror(global float2 *grid, int2 size, int extent, int2 first, int2 count,
                   global const float *image, float2 zoom, int fades, float scale)
{
    int2 at = work_item();
    if (!is_within(at, size))
        return;
    int2 pixel = reflect(at - first, count);
    float2 middle = convert_float2(count - 1) / 2;
    float contrast = all(zoom == 1)
                         ? image[element(pixel, count, 0)] - 1
                         : interpolate(image, count, middle + (convert_float2(pixel) - middle) / zoom);
    if (fades) {
        float2 outwards = fabs(convert_float2(at - first) - middle) / (middle + 0.5f);
        scale *= fade(4 * outwards.x - 3) * fade(4 * outwards.y - 3);
    }
    grid[element(at, size, 0)] = (float2)(at.x < extent ? scale * contrast : 0, 0);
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

/* The phase that free space adds, in half turns. */
INLINE float defocus(float2 frequency, float2 spread)
{
    return dot(frequency * frequency, spread);
}

/* Half the contrast for each radian of the sample's phase. `absorbing` is beta / delta. */
INLINE float transfer(float2 frequency, float2 spread, float absorbing)
{
    return sinpi(defocus(frequency, spread)) + absorbing * cospi(defocus(frequency, spread));
}

/* Turns the spectrum of a point into that of the image, reversed and moved to that point. */
kernel void reverse(global const float2 *spectrum, int2 size, global float2 *point)
{
    int2 at = work_item();
    if (!is_within(at, size))
        return;
    long index = element(at, size, 0);
    point[index] = complex_multiply(point[index], spectrum[index] * (float2)(1, -1));
}

/* Each hologram takes the other's transfer function, so that they differ by their shift alone. */
kernel void correlate(global float2 *spectrum, int2 size, int bins, global const coord *frequencies,
                      global const float2 *anchor, float2 spread, float2 anchor_spread, float absorbing)
{
    int2 at = work_item();
    if (!is_within(at, size))
        return;
    long index = element(at, size, 0);
    float2 frequency = frequency_at(frequencies, at, size);
    float weight = transfer(frequency, spread, absorbing) * transfer(frequency, anchor_spread, absorbing);
    spectrum[index] = at.x < bins ? weight * complex_multiply(spectrum[index], anchor[index]) : 0;
}

kernel void add_hologram(global const float2 *spectrum, int2 size, int bins, global const coord *frequencies,
                         float2 spread, float absorbing, float2 shift, int is_first, global float2 *sum,
                         global float *weights)
{
    int2 at = work_item();
    if (!is_within(at, size))
        return;
    long index = element(at, size, 0);
    float2 frequency = frequency_at(frequencies, at, size);
    float weight = transfer(frequency, spread, absorbing);
    sum[index] =
        weight * complex_multiply(spectrum[index], turn(dot(frequency, shift))) + (is_first ? 0 : sum[index]);
    weights[index] = weight * weight + (is_first ? 0 : weights[index]);
}

/* Gives the contrast that absorption alone would have. The damping changes past the first maximum of the
 * widest transfer function, before which none has a zero. */
kernel void invert_holograms(global float2 *spectrum, int2 size, int bins, global const coord *frequencies,
                             global const float2 *sum, global const float *weights, float2 widest,
                             float absorbing, float low, float high)
{
    int2 at = work_item();
    if (!is_within(at, size))
        return;
    long index = element(at, size, 0);
    float half_turns = defocus(frequency_at(frequencies, at, size), widest);
    float total = weights[index] + mix(low, high, smoothstep(0.5f, 0.8f, half_turns));
    spectrum[index] = at.x < bins && total > 0 ? sum[index] * (absorbing / total) : 0;
}
