/* Follows the primary beam along straight rays. The arrays of rays have rows of `stride`, a multiple of
 * WIDTH, and `powers` holds one for each energy, in watts a square metre across the ray. */
#include "lanes.cl"

/* Ray (i, j) passes through first + i x across + j x down, measured from z = 0 on the axis. A place there
 * lies at node place x scale + offset of the beam's table. */
struct lattice {
    coord first[3], across[3], down[3];
    coord curvature; /* one over the source's distance */
    coord scale[2], offset[2];
};

INLINE real beam_at(global const float *beam, int2 nodes, real x, real y)
{
    if (x < (real)-0.5f || y < (real)-0.5f || x > nodes.x - (real)0.5f || y > nodes.y - (real)0.5f)
        return 0;
    x = clamp(x, (real)0, (real)(nodes.x - 1));
    y = clamp(y, (real)0, (real)(nodes.y - 1));
    int i = (int)x, j = (int)y, right = i + 1 < nodes.x, below = j + 1 < nodes.y ? nodes.x : 0;
    beam += j * nodes.x + i;
    real upper = beam[0] + (x - i) * (beam[right] - beam[0]);
    return upper + (y - j) * (beam[below] + (x - i) * (beam[below + right] - beam[below]) - upper);
}

/* `spectrum` holds each energy's power on the axis, and then the optical depth of the filters there. */
kernel void illuminate(global real *powers, int2 size, int stride, const struct lattice lattice,
                       global const real *spectrum, int energies, global const float *beam, int2 nodes)
{
    int i = get_global_id(0) * WIDTH, j = get_global_id(1);
    if (i >= size.x || j >= size.y)
        return;
    real_lanes place[3];
    UNROLL for (int axis = 0; axis < 3; axis++)
    {
        place[axis] = (real)(lattice.first[axis] + i * lattice.across[axis] + j * lattice.down[axis]) +
                      TO_REALS(LANE_NUMBERS) * (real)lattice.across[axis];
    }
    real curvature = (real)lattice.curvature;
    real_lanes shrinking = 1 / fmax(1 + place[2] * curvature, (real)1e-6f), x = place[0] * shrinking,
               y = place[1] * shrinking;
    real_lanes square = (x * x + y * y) * curvature * curvature, excess = square / (sqrt(1 + square) + 1);
    real_lanes falling = shrinking * shrinking / (1 + square);
    x = x * (real)lattice.scale[0] + (real)lattice.offset[0];
    y = y * (real)lattice.scale[1] + (real)lattice.offset[1];
    powers += (long)j * stride + i;
    for (int e = 0; e < energies; e++, powers += (long)stride * size.y) {
        real_lanes power = spectrum[e] * falling;
        if (curvature != 0 && spectrum[energies + e] > 0)
            power *= exp(-spectrum[energies + e] * excess);
        for (int k = 0; nodes.x * nodes.y > 1 && k < WIDTH; k++)
            LANE(real, power, k) *=
                beam_at(beam + (long)e * nodes.x * nodes.y, nodes, LANE(real, x, k), LANE(real, y, k));
        STORE_LANES(power, powers);
    }
}

/* Takes the rays through a slab, whose materials count as mixed. `table` has a row for each map: its density,
 * and then for each energy its attenuation and its energy absorption. The first and last are 0 where a map's
 * dose is not wanted. The first plane of `tally` gains the absorbed power times `weight`, and the second the
 * mass a square metre times `growth`. */
kernel void absorb(global real *powers, global real *tally, int2 size, int stride, global const real *maps,
                   int count, int is_flipped, global const real *table, int energies, int attenuates,
                   real weight, real growth)
{
    int i = get_global_id(0) * WIDTH, j = get_global_id(1), row = 1 + 2 * energies;
    if (i >= size.x || j >= size.y)
        return;
    long area = (long)size.x * size.y, plane = (long)stride * size.y, ray = (long)j * stride + i;
    maps += (long)(is_flipped ? size.y - 1 - j : j) * size.x + i;
    real_lanes path = 0, mass = 0, absorbed = 0;
    for (int m = 0; m < count; m++) {
        real_lanes thickness = fmax(LOAD_LANES(maps + m * area), (real)0);
        path += thickness;
        mass += table[m * row] * thickness;
    }
    if (!ANY(path > 0))
        return;
    powers += ray;
    for (int e = 0; e < energies; e++, powers += plane) {
        real_lanes depth = 0, taken = 0, power = LOAD_LANES(powers);
        for (int m = 0; m < count; m++) {
            real_lanes thickness = LOAD_LANES(maps + m * area);
            thickness = thickness > 0 ? thickness : (real)0;
            depth += table[m * row + 1 + 2 * e] * thickness;
            taken += table[m * row + 2 + 2 * e] * thickness;
        }
        if (attenuates) {
            real_lanes passing = exp(-depth);
            taken *= depth < (real)0.02f ? 1 - depth * ((real)0.5f - depth * (real)(1.0f / 6))
                                         : (1 - passing) / depth;
            STORE_LANES(power * passing, powers);
        }
        absorbed += power * taken;
    }
    STORE_LANES(LOAD_LANES(tally + ray) + weight * absorbed, tally + ray);
    STORE_LANES(LOAD_LANES(tally + plane + ray) + growth * mass, tally + plane + ray);
}

/* Rounding leaves traces of matter where solids meet, which `least` keeps from having a dose. */
kernel void divide(global real *pixels, global const real *tally, int2 size, int stride, real least,
                   real factor)
{
    int i = get_global_id(0) * WIDTH, j = get_global_id(1);
    if (i >= size.x || j >= size.y)
        return;
    tally += (long)j * stride + i;
    real_lanes mass = LOAD_LANES(tally + (long)stride * size.y);
    store_lanes(mass > least ? factor * LOAD_LANES(tally) / mass : (real)0, pixels + (long)j * size.x + i,
                size.x - i);
}
