/* A fit has three layers: the mean, the cosine term and the sine term. Bad pixels are NAN throughout. */
#include "general/layers.cl"

kernel void add_step(global float *fit, int2 size, global const float *frame, float4 weights, int is_first)
{
    int2 at = work_item();
    if (!is_within(at, size))
        return;
    float4 terms = weights * frame[element(at, size, 0)];
    for (int term = 0; term < 3; term++, terms = terms.yzwx) {
        long index = element(at, size, term);
        fit[index] = terms.x + (is_first ? 0 : fit[index]);
    }
}

INLINE float3 fit_at(global const float *fit, int2 at, int2 size)
{
    return (float3)(fit[element(at, size, 0)], fit[element(at, size, 1)], fit[element(at, size, 2)]);
}

/* Replaces the fit by absorption, differential phase and dark field. */
kernel void compare_fits(global float *fit, global const float *flat_fit, int2 size)
{
    int2 at = work_item();
    if (!is_within(at, size))
        return;
    float3 curve = fit_at(fit, at, size), flat = fit_at(flat_fit, at, size), result = NAN;
    if (flat.x > 0 && isfinite(curve.x + flat.x)) {
        result = (float3)(curve.x / flat.x, 0, 1);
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
