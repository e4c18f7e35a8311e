/* A work-item takes WIDTH pixels of a row, or the `count` that are left of it. */
#include "detectors/random.cl"

INLINE real_lanes load(global const real *in, int count)
{
#if WIDTH > 1
    if (count == WIDTH)
        return WIDE(vload)(0, in);
#endif
    real_lanes values = 0;
    for (int i = 0; i < count; i++)
        LANE(real, values, i) = in[i];
    return values;
}

/* Draws the X-rays of each sample, of which a pixel has `samples`. Each bin has two planes of moments. */
kernel void draw_xrays(global const real *in, global real *out, int2 size, real samples, ulong seed,
                       int2 stream, int2 origin)
{
    int2 at = (int2)((int)get_global_id(0) * WIDTH, (int)get_global_id(1));
    if (at.x >= size.x || at.y >= size.y)
        return;
    int count = min(size.x - at.x, WIDTH);
    size_t bin = get_global_id(2), plane = (size_t)size.x * size.y, i = (size_t)at.y * size.x + at.x;
    uint_lanes bits = draw(seed, stream, (uint)bin, STAGE_XRAYS, origin + at).x;
    in += 2 * bin * plane + i;
    /* Beside a sharp edge the grid has negative lobes, which the blur will even out. */
    real_lanes mean = load(in, count), variance = load(in + plane, count) * samples;
    real_lanes value = mean > 0 && variance > 0 ? compound_poisson(mean, variance, bits) : mean;
    for (int k = 0; k < count; k++)
        out[bin * plane + i + k] = LANE(real, value, k);
}

INLINE void store(global uchar *out, size_t index, int bytes, real_lanes value, int count)
{
    real_lanes rounded = rint(value);
    for (int i = 0; i < count; i++) {
        real number = LANE(real, rounded, i);
        if (!bytes)
            ((global real *)out)[index + i] = LANE(real, value, i);
        else if (bytes == 4)
            ((global uint *)out)[index + i] = number < (real)0x1p32f ? (uint)number : UINT_MAX;
        else if (bytes == 2)
            ((global ushort *)out)[index + i] = (ushort)number;
        else
            out[index + i] = (uchar)number;
    }
}

/* From a pixel's signal to what it reads. `bytes` is the size of the integers to write, or 0 for reals. */
kernel void read_out(global const real *in, global uchar *out, int2 size, int channels, int bytes,
                     global const float *flat, int is_counted, real dark, real well, real read_noise,
                     real gain, real offset, real least, real most, float zingers, real zinger_height,
                     ulong seed, int2 stream, int2 origin)
{
    int2 at = (int2)((int)get_global_id(0) * WIDTH, (int)get_global_id(1));
    if (at.x >= size.x || at.y >= size.y)
        return;
    int count = min(size.x - at.x, WIDTH);
    size_t bin = get_global_id(2), plane = (size_t)size.x * size.y, i = (size_t)at.y * size.x + at.x;
    words bits = draw(seed, stream, (uint)bin, STAGE_READOUT, origin + at);
    in += channels * bin * plane + i;
    real_lanes value = load(in, count);
    value = value < 0 ? (real_lanes)0 : value;
    if (channels == 2)
        value = compound_poisson(value, load(in + plane, count), bits.x);
    for (int k = 0; flat && k < count; k++)
        LANE(real, value, k) *= (real)flat[i + k];
    value += dark;
    if (is_counted)
        value = poisson(value, bits.y);
    value = value > well ? (real_lanes)well : value;
    if (read_noise > 0)
        value += read_noise * TO_REALS(normal(bits.z));
    value = value * gain + offset;
    if (zingers > 0) {
        lanes chance = uniform(bits.w);
        value += zinger_height * TO_REALS(chance < zingers ? 0.5f + chance / zingers : (lanes)0);
    }
    store(out, bin * plane + i, bytes,
          value > most    ? (real_lanes)most
          : value < least ? (real_lanes)least
                          : value,
          count);
}
