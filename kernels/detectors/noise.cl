#include "detectors/random.cl"

/* Draws the X-rays of each sample, of which a pixel has `samples`. Each bin has two planes of moments. */
kernel void draw_xrays(global const real *in, global real *out, int2 size, real samples, ulong seed,
                       int2 stream, int2 origin)
{
    int2 at = (int2)((int)get_global_id(0), (int)get_global_id(1));
    if (at.x >= size.x || at.y >= size.y)
        return;
    size_t bin = get_global_id(2), plane = (size_t)size.x * size.y, i = (size_t)at.y * size.x + at.x;
    uint bits = draw(seed, stream, (uint)bin, STAGE_XRAYS, origin + at).x;
    out[bin * plane + i] =
        compound_poisson(in[2 * bin * plane + i], in[(2 * bin + 1) * plane + i] * samples, bits);
}

INLINE void store(global uchar *out, size_t index, int bytes, real value)
{
    if (!bytes) {
        ((global real *)out)[index] = value;
        return;
    }
    real rounded = rint(value);
    uint count = rounded < (real)0x1p32f ? (uint)rounded : UINT_MAX;
    if (bytes == 4)
        ((global uint *)out)[index] = count;
    else if (bytes == 2)
        ((global ushort *)out)[index] = (ushort)count;
    else
        out[index] = (uchar)count;
}

/* From a pixel's signal to what it reads. `bytes` is the size of the integers to write, or 0 for reals. */
kernel void read_out(global const real *in, global uchar *out, int2 size, int channels, int bytes,
                     global const float *flat, int is_counted, real dark, real well, real read_noise,
                     real gain, real offset, real least, real most, float zingers, real zinger_height,
                     ulong seed, int2 stream, int2 origin)
{
    int2 at = (int2)((int)get_global_id(0), (int)get_global_id(1));
    if (at.x >= size.x || at.y >= size.y)
        return;
    size_t bin = get_global_id(2), plane = (size_t)size.x * size.y, i = (size_t)at.y * size.x + at.x;
    uint4 bits = draw(seed, stream, (uint)bin, STAGE_READOUT, origin + at);
    real value = in[channels * bin * plane + i];
    if (channels == 2)
        value = compound_poisson(value, in[(2 * bin + 1) * plane + i], bits.x);
    if (flat)
        value *= (real)flat[i];
    value += dark;
    if (is_counted)
        value = poisson(value, bits.y);
    value = value > well ? well : value;
    if (read_noise > 0)
        value += read_noise * (real)normal(bits.z);
    value = value * gain + offset;
    if (uniform(bits.w) < zingers)
        value += zinger_height * (real)(0.5f + uniform(bits.w) / zingers);
    store(out, bin * plane + i, bytes, value > most ? most : value < least ? least : value);
}
