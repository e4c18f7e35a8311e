/* The passes that only the way back has. */
#include "general/layers.cl"

/* `rows` are the first and the number of those that the wave holds. */
kernel void reflect(global const real2 *wave, int2 rows, global real2 *returning, int2 size, int2 first,
                    int2 kept, int first_energy, global const real *weights, int channels,
                    global const real *column_profile, global const real *row_profile,
                    global const real *image_weights, long offset, real share)
{
    int2 at = work_item(), pixel = at - first;
    if (!is_within(at, size))
        return;
    long layer = get_global_id(2), energy = first_energy + layer;
    real2 value = 0;
    if (pixel.x >= 0 && pixel.y >= 0 && is_within(pixel, kept))
        value = wave[element((int2)(at.x, at.y - rows.x), (int2)(size.x, rows.y), layer)] * (real2)(1, -1) *
                (share * weights[energy * channels] * image_weights[offset + element(pixel, kept, 0)] *
                 (column_profile ? column_profile[energy * kept.x + pixel.x] : 1) *
                 (row_profile ? row_profile[energy * kept.y + pixel.y] : 1));
    returning[element(at, size, layer)] = value;
}

/* `held` is NULL in the first plane. The optics are turns of phase and the logarithm of amplitude. */
kernel void gather(global const real2 *returning, global const real2 *held, int length, int2 extent,
                   int layers, global const real *maps, long first_real, int materials,
                   global const real2 *optics, long first_optic, int wanted, global real *slopes)
{
    int2 at = work_item();
    if (!is_within(at, extent))
        return;
    optics += first_optic;
    real sum = 0;
    for (int layer = 0; layer < layers; layer++, optics += materials) {
        real2 exponent = 0;
        for (int m = 0; m < materials; m++)
            exponent += maps[first_real + element(at, extent, m)] * optics[m];
        real cosine, sine = sincos(2 * REAL_PI * (exponent.x - rint(exponent.x)), &cosine);
        long index = element(at, (int2)(length, extent.y), layer);
        real2 value = complex_multiply(returning[index], exp(exponent.y) * (real2)(cosine, sine));
        if (held)
            value = complex_multiply(value, held[index]);
        sum += 2 * (value.x * optics[wanted].y - value.y * 2 * REAL_PI * optics[wanted].x);
    }
    slopes[element(at, extent, wanted)] += sum;
}
