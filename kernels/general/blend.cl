/* Makes a band-limited transmission from many shifted grids. Layers are ordered [energy][real, imaginary]. */
#include "general/layers.cl"
#include "lanes.cl"

#if HAS_DOUBLE
typedef WIDE(double) coord_lanes;
#define TO_COORDS WIDE(convert_double)
#else
typedef lanes coord_lanes;
#define TO_COORDS TO_FLOATS
#endif

/* The twin of SYRISC_BLEND_GUARD - 1. */
#define REACH 16

/* The transmission of `count` samples, within a dark border of two. The hole's first and end are dark too. */
kernel void draw(global real *drawn, int2 size, global const real *maps, int2 count, int2 hole, int2 hole_end,
                 int materials, global const real2 *optics, long first_optic)
{
    int2 at = work_item() * (int2)(WIDTH, 1), from = at - 2;
    if (!is_within(at, size))
        return;
    optics += first_optic + get_global_id(2) * materials;
    real_lanes x = TO_REALS(LANE_NUMBERS) + from.x, re = 0, im = 0;
    bool crosses_hole = from.y >= hole.y && from.y < hole_end.y;
    if (from.y >= 0 && from.y < count.y &&
        !(crosses_hole && from.x >= hole.x && from.x + WIDTH <= hole_end.x)) {
        real_lanes turns = 0, logarithm = 0;
        for (int m = 0; m < materials; m++) {
            global const real *map = maps + element(from, count, m);
            real_lanes thickness = 0;
            if (from.x >= 0 && from.x + WIDTH <= count.x)
                thickness = LOAD_LANES(map);
            else
                for (int k = max(-from.x, 0); k < min(count.x - from.x, WIDTH); k++)
                    LANE(real, thickness, k) = map[k];
            turns += thickness * optics[m].x;
            logarithm += thickness * optics[m].y;
        }
        /* Opaque matter would give subnormal numbers, which are slow. */
        real_lanes amplitude = logarithm > -40 ? exp(fmax(logarithm, (real)-40)) : 0;
        amplitude = x >= 0 && x < (real)count.x ? amplitude : 0;
        if (crosses_hole)
            amplitude = x >= (real)hole.x && x < (real)hole_end.x ? 0 : amplitude;
        im = amplitude * sincos(2 * REAL_PI * (turns - rint(turns)), &re);
        re *= amplitude;
    }
    STORE_LANES(re, drawn + element(at, size, 2 * get_global_id(2)));
    STORE_LANES(im, drawn + element(at, size, 2 * get_global_id(2) + 1));
}

/* What a quadratic B-spline gives to the next sample, its own and the one before. */
INLINE void spline(real offset, real shares[3])
{
    shares[0] = (0.5f + offset) * (0.5f + offset) / 2;
    shares[2] = (0.5f - offset) * (0.5f - offset) / 2;
    shares[1] = 1 - shares[0] - shares[2];
}

/* The sums take thousands of like terms, which single precision would all round the same way. */
kernel void spread(global coord *sums, int2 size, int2 first, int2 count, global const real *drawn,
                   int2 drawn_size, real offset_x, real offset_y, coord weight)
{
    int2 at = work_item() * (int2)(WIDTH, 1);
    if (!is_within(at, count))
        return;
    real across[3], down[3];
    spline(offset_x, across);
    spline(offset_y, down);
    drawn += element(at, drawn_size, get_global_id(2));
    real_lanes sum = 0;
    UNROLL
    for (int j = 0; j < 3; j++, drawn += drawn_size.x)
        sum += down[j] * (across[0] * LOAD_LANES(drawn) + across[1] * LOAD_LANES(drawn + 1) +
                          across[2] * LOAD_LANES(drawn + 2));
    sum = TO_REALS(LANE_NUMBERS) < (real)(count.x - at.x) ? sum : 0;
    sums += element(first + at, size, get_global_id(2));
    STORE_LANES(LOAD_LANES(sums) + weight * TO_COORDS(sum), sums);
}

/* Undoes the spline's blur along y. The taps add to 1, so that of the centre is left out. */
kernel void sharpen_columns(global real *sharp, global const coord *sums, int2 size, global const real *taps)
{
    int2 at = work_item() * (int2)(WIDTH, 1);
    if (!is_within(at, size))
        return;
    long index = element(at, size, get_global_id(2));
    real_lanes own = TO_REALS(LOAD_LANES(sums + index)), gain = 0;
    for (int k = REACH; k > 0; k--) {
        real_lanes above = 0, below = 0;
        if (at.y >= k)
            above = TO_REALS(LOAD_LANES(sums + index - k * size.x));
        if (at.y + k < size.y)
            below = TO_REALS(LOAD_LANES(sums + index + k * size.x));
        gain += taps[k] * ((above - own) + (below - own));
    }
    STORE_LANES(own + gain, sharp + index);
}

/* The same along x, and then as `transmit`. */
kernel void transmit_sharpened(global real2 *wave, int2 size, int extent, global const real *sharp,
                               int stride, global const real *taps, int is_first_plane)
{
    int2 at = work_item();
    if (!is_within(at, size))
        return;
    wave += element(at, size, get_global_id(2));
    real2 value = 0;
    if (at.x < extent) {
        global const real *re = sharp + element(at, (int2)(stride, size.y), 2 * get_global_id(2));
        global const real *im = re + (long)stride * size.y;
        real2 own = (real2)(*re, *im);
        for (int k = REACH; k > 0; k--) {
            real2 left = at.x >= k ? (real2)(re[-k], im[-k]) : (real2)(0);
            real2 right = at.x + k < extent ? (real2)(re[k], im[k]) : (real2)(0);
            value += taps[k] * ((left - own) + (right - own));
        }
        value = is_first_plane ? own + value : complex_multiply(own + value, *wave);
    }
    *wave = value;
}
