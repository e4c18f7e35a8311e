/* Matches windows of images with their references, summed over the diffuser's positions. In a window,
 *     image(r) = T (mean + D (reference(r - shift) - mean)).
 * A result has the layers T, the shift's x and y in pixels, and D. Images and references are near 1. */
#include "general/layers.cl"
#include "retrieve/solve.cl"

enum { WEIGHT, MEANS, PRODUCTS = MEANS + 4, MOMENTS = PRODUCTS + 9 };

INLINE float pixel_at(global const float *images, int2 at, int2 size, int layer)
{
    return images[element(clamp(at, (int2)(0), size - 1), size, layer)];
}

/* One of the window's two passes: a mean along `step` with parabolic weights. */
kernel void smooth(global const float *from, global float *to, int2 size, int layers, int2 step, int reach)
{
    int2 at = work_item();
    if (!is_within(at, size))
        return;
    int place = step.x ? at.x : at.y, length = step.x ? size.x : size.y;
    int first = max(-reach, -place), last = min(reach, length - 1 - place);
    for (int layer = 0; layer < layers; layer++) {
        float sum = 0, total = 0;
        for (int i = first; i <= last; i++) {
            float weight = (reach + 1 - i) * (float)(reach + 1 + i);
            sum += weight * from[element(at + i * step, size, layer)];
            total += weight;
        }
        to[element(at, size, layer)] = sum / total;
    }
}

/* The means over the positions of the image, the reference and its square. */
kernel void take_means(global const float *images, global const float *references, int2 size, int positions,
                       global float *means)
{
    int2 at = work_item();
    if (!is_within(at, size))
        return;
    float3 sums = 0;
    for (int position = 0; position < positions; position++) {
        float reference = references[element(at, size, position)];
        sums += (float3)(images[element(at, size, position)], reference, reference * reference);
    }
    for (int layer = 0; layer < 3; layer++, sums = sums.yzx)
        means[element(at, size, layer)] = sums.x / positions;
}

/* Of each less its window's mean. */
kernel void multiply(global const float *images, global const float *references, int2 size, int positions,
                     global const float *means, int2 shift, global float *products)
{
    int2 at = work_item();
    if (!is_within(at, size))
        return;
    float sum = 0, image_mean = means[element(at, size, 0)], mean = pixel_at(means, at - shift, size, 1);
    for (int position = 0; position < positions; position++)
        sum += (images[element(at, size, position)] - image_mean) *
               (pixel_at(references, at - shift, size, position) - mean);
    products[element(at, size, 0)] = all(at - shift >= 0 && at - shift < size) ? sum / positions : 0;
}

/* Keeps the whole shift that correlates best. The result's first layer holds the score meanwhile. */
kernel void keep_best(global const float *products, global const float *means, int2 size, int2 shift,
                      int is_first, global float *result)
{
    int2 at = work_item();
    if (!is_within(at, size))
        return;
    float mean = pixel_at(means, at - shift, size, 1),
          variance = pixel_at(means, at - shift, size, 2) - mean * mean;
    float score = variance > 1e-6f * mean * mean ? products[element(at, size, 0)] * rsqrt(variance) : 0;
    if (!is_first && !(score > result[element(at, size, 0)]))
        return;
    result[element(at, size, 0)] = score;
    result[element(at, size, 1)] = shift.x;
    result[element(at, size, 2)] = shift.y;
}

/* Of the polynomial through the pixels from -2 to 3. */
INLINE float tap_weight(int tap, float place)
{
    float weight = 1;
    for (int other = 0; other < 6; other++)
        weight *= other == tap ? 1 : (place + 2 - other) / (tap - other);
    return weight;
}

/* The sums of a linear fit of the image by the reference and its gradient, taken at each pixel's present
 * shift and continued from there to no shift, so that the pixels of a window need not agree on it. */
kernel void take_moments(global const float *images, global const float *references, int2 size, int positions,
                         global const float *result, global float *moments)
{
    int2 at = work_item();
    if (!is_within(at, size))
        return;
    float2 shift = (float2)(result[element(at, size, 1)], result[element(at, size, 2)]);
    float2 place = -shift - floor(-shift), weights[6], slopes[6];
    int2 corner = at + convert_int2(floor(-shift)) - 2;
    for (int tap = 0; tap < 6; tap++) {
        weights[tap] = (float2)(tap_weight(tap, place.x), tap_weight(tap, place.y));
        slopes[tap] = 4 * (float2)(tap_weight(tap, place.x + 0.125f) - tap_weight(tap, place.x - 0.125f),
                                   tap_weight(tap, place.y + 0.125f) - tap_weight(tap, place.y - 0.125f));
    }
    float sums[MOMENTS] = {positions};
    for (int position = 0; position < positions; position++) {
        float3 terms = 0;
        for (int y = 0; y < 6; y++) {
            float2 row = 0;
            for (int x = 0; x < 6; x++)
                row += (float2)(weights[x].x, slopes[x].x) *
                       pixel_at(references, corner + (int2)(x, y), size, position);
            terms += (float3)(row * weights[y].y, row.x * slopes[y].y);
        }
        float values[4] = {terms.x + dot(shift, terms.yz), terms.y, terms.z,
                           images[element(at, size, position)]};
        for (int i = 0, product = PRODUCTS; i < 4; i++) {
            sums[MEANS + i] += values[i];
            for (int j = i; i < 3 && j < 4; j++)
                sums[product++] += values[i] * values[j];
        }
    }
    /* What came from beyond the reference's edge hardly counts. */
    float2 origin = convert_float2(at) - shift;
    float weight = all(origin > -0.5f && origin < convert_float2(size) - 0.5f) ? 1 : 1e-3f;
    for (int layer = 0; layer < MOMENTS; layer++)
        moments[element(at, size, layer)] = weight * sums[layer];
}

kernel void fit_windows(global const float *moments, int2 size, float reach, global float *result)
{
    int2 at = work_item();
    if (!is_within(at, size))
        return;
    float weight = moments[element(at, size, WEIGHT)], means[4], matrix[4][4], factors[4];
    for (int i = 0; i < 4; i++)
        means[i] = moments[element(at, size, MEANS + i)] / weight;
    for (int i = 0, product = PRODUCTS; i < 3; i++)
        for (int j = i; j < 4; j++)
            matrix[i][j] = matrix[j][i] =
                moments[element(at, size, product++)] / weight - means[i] * means[j];
    /* Along stripes no shift can be told, and none is found. */
    float hold = 1e-5f * (matrix[1][1] + matrix[2][2]) + 1e-12f;
    for (int i = 0; i < 3; i++) {
        factors[i] = matrix[i][3];
        matrix[i][i] += i ? hold : 0;
    }
    solve(matrix, factors, 3);
    float2 shift = (float2)(result[element(at, size, 1)], result[element(at, size, 2)]);
    float2 fitted = -(float2)(factors[1], factors[2]) / factors[0];
    if (factors[0] > 0 && isfinite(fitted.x + fitted.y))
        shift = clamp(fitted, -reach - 1, reach + 1);
    float beam = means[0] - shift.x * means[1] - shift.y * means[2];
    float transmission = beam > 0 ? means[3] / beam : NAN;
    result[element(at, size, 0)] = transmission;
    result[element(at, size, 1)] = shift.x;
    result[element(at, size, 2)] = shift.y;
    result[element(at, size, 3)] = transmission > 0 ? factors[0] / transmission : 0;
}
