/* Between the projection and the propagator. `rates` hold, for a metre of each material, the phase and the
 * logarithm of the intensity. */
#include "lanes.cl"

/* The twin of struct window in src/engine/maps.c. */
typedef struct {
    int first[2], count[2]; /* of the samples that are written */
    int fineness[2], fine_count[2], extent[2], materials;
} window;

/* Fine samples to each side of a coarse one. The weights are those of a polynomial through six coarse ones.
 */
#define REACH 5
#define WEIGHT(offset)                                                                                       \
    ((real)((offset) == 0              ? 256                                                                 \
            : (offset) % 2 == 0        ? 0                                                                   \
            : (offset) * (offset) == 1 ? 150                                                                 \
            : (offset) * (offset) == 9 ? -25                                                                 \
                                       : 3) /                                                                \
     512)
/* Filtering would make a step ring. So it gives way to the samples as they are where the exponent bends by
 * this much within the reach, or where it would change that by an eighth as much. */
#define STEEP 2.0f

INLINE real_lanes coarse_lanes(global const real *in, int fineness)
{
#if WIDTH > 1
    if (fineness == 2)
        return (real_lanes)(LOAD_LANES(in).even, LOAD_LANES(in + WIDTH).even);
#endif
    return LOAD_LANES(in);
}

INLINE real_lanes filter_column(const window *w, global const real *in)
{
    real_lanes own = LOAD_LANES(in), sum = 0;
    if (w->fineness[1] == 1)
        return own;
    UNROLL for (int i = 1; i <= REACH; i += 2) sum +=
        WEIGHT(i) * (LOAD_LANES(in + i * w->fine_count[0]) + LOAD_LANES(in - i * w->fine_count[0]) - 2 * own);
    return own + sum;
}

INLINE real_lanes filter(const window *w, global const real *in)
{
    enum { VECTORS = (2 * REACH + 2 * WIDTH - 2) / WIDTH + 1 };
    if (w->fineness[0] == 1)
        return filter_column(w, in);
    real_lanes columns[VECTORS + 1];
    UNROLL for (int i = 0; i < VECTORS; i++) columns[i] = filter_column(w, in - REACH + i * WIDTH);
    const real *middle = (const real *)columns + REACH;
#if WIDTH > 1
#define AT(offset)                                                                                           \
    ((real_lanes)(LOAD_LANES(middle + (offset)).even, LOAD_LANES(middle + (offset) + WIDTH).even))
#else
#define AT(offset) middle[offset]
#endif
    real_lanes own = AT(0), sum = 0;
    UNROLL for (int i = 1; i <= REACH; i += 2) sum += WEIGHT(i) * (AT(i) + AT(-i) - 2 * own);
    return own + sum;
}

/* Writes a window of the maps from a projection that is twice as fine along either axis or both. Reads whole
 * vectors, also beyond the projection's end. */
kernel void filter_maps(window w, global const real *in, global const float2 *rates, global real *out)
{
    int x = get_global_id(0) * WIDTH, y = get_global_id(1);
    if (x >= w.count[0] || y >= w.count[1])
        return;
    in += (y * w.fineness[1] + (w.fineness[1] - 1) * REACH) * w.fine_count[0] + x * w.fineness[0] +
          (w.fineness[0] - 1) * REACH;
    out += (size_t)(w.first[1] + y) * w.extent[0] + w.first[0] + x;
    size_t in_area = (size_t)w.fine_count[0] * w.fine_count[1], out_area = (size_t)w.extent[0] * w.extent[1];
    lanes steepness = 0;
    const int offsets[2] = {(w.fineness[0] - 1) * REACH, (w.fineness[1] - 1) * REACH * w.fine_count[0]};
    lanes phases[3] = {0, 0, 0}, gains[3] = {0, 0, 0};
    for (int m = 0; m < w.materials; m++) {
        global const real *at = in + m * in_area;
        real_lanes own = coarse_lanes(at, w.fineness[0]), filtered = filter(&w, at);
        store_lanes(filtered, out + m * out_area, w.count[0] - x);
        UNROLL for (int i = 0; i < 3; i++)
        {
            lanes change = TO_FLOATS(i == 2 ? 8 * (filtered - own)
                                            : coarse_lanes(at + offsets[i & 1], w.fineness[0]) +
                                                  coarse_lanes(at - offsets[i & 1], w.fineness[0]) - 2 * own);
            phases[i] += rates[m].x * change;
            gains[i] += rates[m].y * change;
        }
    }
    UNROLL for (int i = 0; i < 3; i++)
    {
        lanes square = (phases[i] * phases[i] + 4 * gains[i] * gains[i]) / (STEEP * STEEP);
        steepness = square > steepness ? square : steepness;
    }
    if (!ANY(steepness > 1))
        return;
    real_lanes part = TO_REALS(steepness > 4 ? (lanes)0 : steepness > 1 ? (4 - steepness) / 3 : (lanes)1);
    for (int m = 0; m < w.materials; m++, in += in_area, out += out_area) {
        real_lanes own = coarse_lanes(in, w.fineness[0]), filtered = filter(&w, in);
        store_lanes(part < 1 ? own + part * (filtered - own) : filtered, out, w.count[0] - x);
    }
}

/* Sums the phase, and in a second plane the logarithm of the intensity. */
kernel void add_exponents(global real *exponents, int2 extent, global const real *maps, int materials,
                          global const float2 *rates, int is_first)
{
    int x = get_global_id(0) * WIDTH, y = get_global_id(1);
    if (x >= extent.x || y >= extent.y)
        return;
    size_t area = (size_t)extent.x * extent.y, index = (size_t)y * extent.x + x;
    if (x + WIDTH <= extent.x) {
        real_lanes phase = is_first ? (real_lanes)0 : LOAD_LANES(exponents + index),
                   gain = is_first ? (real_lanes)0 : LOAD_LANES(exponents + area + index);
        for (int m = 0; m < materials; m++) {
            real_lanes thickness = LOAD_LANES(maps + m * area + index);
            phase += rates[m].x * thickness;
            gain += rates[m].y * thickness;
        }
        STORE_LANES(phase, exponents + index);
        STORE_LANES(gain, exponents + area + index);
    }
    for (int k = 0; x + WIDTH > extent.x && k < extent.x - x; k++, index++) {
        real2 sum = is_first ? (real2)0 : (real2)(exponents[index], exponents[area + index]);
        for (int m = 0; m < materials; m++)
            sum += (real2)(rates[m].x, rates[m].y) * maps[m * area + index];
        exponents[index] = sum.x;
        exponents[area + index] = sum.y;
    }
}
