/* A pixel that is dead in the flat, or no number, reads as if it saw no sample. */
#include "general/layers.cl"

#define LEAST_TRANSMISSION 1e-6f

/* `dark` may be null. */
kernel void add_frame(global float *sums, int2 size, int parts, global const float *frame,
                      global const float *dark, float4 weights, int is_first)
{
    int2 at = work_item();
    if (!is_within(at, size))
        return;
    long index = element(at, size, 0);
    float4 terms = weights * (frame[index] - (dark ? dark[index] : 0));
    for (int part = 0; part < parts; part++, terms = terms.yzwx) {
        index = element(at, size, part);
        sums[index] = terms.x + (is_first ? 0 : sums[index]);
    }
}

/* The contrast against the empty beam, with the image's edges continued over the grid. `flat` may be null. */
kernel void paganin_begin(global float2 *grid, int2 size, int2 first, int2 count, global const float *image,
                          global const float *flat, float flat_level)
{
    int2 at = work_item();
    if (!is_within(at, size))
        return;
    long index = element(clamp(at - first, (int2)(0), count - 1), count, 0);
    float beam = flat ? flat[index] : flat_level, contrast = (image[index] - beam) / beam;
    grid[element(at, size, 0)] = (float2)(beam > 0 && isfinite(contrast) ? contrast : 0, 0);
}

kernel void paganin_filter(global float2 *spectrum, int2 size, global const coord *frequencies, float width_x,
                           float width_y)
{
    int2 at = work_item();
    if (!is_within(at, size))
        return;
    float2 scaled = 2 * M_PI_F *
                    (float2)(width_x * (float)frequencies[at.y], width_y * (float)frequencies[size.y + at.x]);
    spectrum[element(at, size, 0)] /= (1 + scaled.x * scaled.x + scaled.y * scaled.y) * size.x * size.y;
}

kernel void paganin_end(global const float2 *grid, int2 size, int2 first, int2 count, global float *result,
                        float scale)
{
    int2 at = work_item();
    if (is_within(at, count))
        result[element(at, count, 0)] =
            scale * log1p(fmax(grid[element(first + at, size, 0)].x, LEAST_TRANSMISSION - 1));
}

INLINE float3 fit_at(global const float *fit, int2 at, int2 size)
{
    return (float3)(fit[element(at, size, 0)], fit[element(at, size, 1)], fit[element(at, size, 2)]);
}

/* Replaces the mean, cosine and sine terms by absorption, differential phase and dark field. */
kernel void compare_fits(global float *fit, global const float *flat_fit, int2 size)
{
    int2 at = work_item();
    if (!is_within(at, size))
        return;
    float3 curve = fit_at(fit, at, size), flat = fit_at(flat_fit, at, size), result = (float3)(1, 0, 1);
    if (flat.x > 0 && isfinite(curve.x + flat.x)) {
        result.x = curve.x / flat.x;
        float2 fringe = curve.yz / curve.x, flat_fringe = flat.yz / flat.x;
        float2 turned = complex_multiply(fringe, flat_fringe * (float2)(1, -1));
        float visibility = hypot(flat_fringe.x, flat_fringe.y);
        if (curve.x > 0 && visibility > 1e-6f)
            result.yz = (float2)(atan2(turned.y, turned.x), hypot(fringe.x, fringe.y) / visibility);
    }
    fit[element(at, size, 0)] = result.x;
    fit[element(at, size, 1)] = result.y;
    fit[element(at, size, 2)] = result.z;
}
