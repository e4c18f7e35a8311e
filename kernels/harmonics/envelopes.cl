/* The envelope t(x - shear / 2) t*(x + shear / 2) at each sample. Thickness is interpolated, and not the
 * wave, so no phase aliases. A strong envelope also moves with the mean of its two rays. */
#include "fused/transmission.cl"

/* What a whole ray adds to the sums of far rays, which are whole numbers so that their order is no matter. */
#define WHOLE_RAY 0x1p20f
#define SIZE_OF(values) ((values) < 0 ? -(values) : (values))
/* Beyond this, a patch's share lets no light through. */
#define DARK 30

/* The twins of those in src/propagation/envelopes.c and its header. */
typedef struct {
    int extent_x, extent_y, keep_x, keep_y, kept_x, kept_y;
    int energy, first, first_row, map_count, share, refracted;
    float farthest_x, farthest_y;
} numbers;

typedef struct {
    float half_x, half_y, gain, turns, bend_x, bend_y;
} sheared;

#define PARAMETERS                                                                                           \
    numbers p, global const real *maps, global const sheared *table, global const real *columns,             \
        global const real *rows, global const float *carriers, global real *near, global int *far,           \
        global real *recorded

/* Beyond the maps, the thickness stays as it is at their ends. */
INLINE real_lanes row_at(const numbers *p, global const real *map, int x, int y)
{
    map += (size_t)clamp(y, 0, p->extent_y - 1) * p->extent_x;
    if (x >= 0 && x + WIDTH <= p->extent_x)
        return LOAD_LANES(map + x);
    real_lanes values;
    for (int k = 0; k < WIDTH; k++)
        LANE(real, values, k) = map[clamp(x + k, 0, p->extent_x - 1)];
    return values;
}

INLINE real_lanes thickness_at(const numbers *p, global const real *map, int2 at, float2 part)
{
    real_lanes value = row_at(p, map, at.x, at.y);
    value += part.x * (row_at(p, map, at.x + 1, at.y) - value);
    if (part.y == 0)
        return value;
    real_lanes below = row_at(p, map, at.x, at.y + 1);
    return value + part.y * (below + part.x * (row_at(p, map, at.x + 1, at.y + 1) - below) - value);
}

typedef struct {
    lanes parts[2], x, y;
} ray;

INLINE ray envelope_at(const numbers *p, global const real *maps, global const sheared *table, int2 at,
                       bool bends)
{
    size_t area = (size_t)p->extent_x * p->extent_y;
    real_lanes gain = 0, turns = 0, x = 0, y = 0;
    if (p->share >= 0) {
        gain = row_at(p, maps + p->share * area, at.x, at.y);
        if (!ANY(gain < DARK))
            return (ray){{0, 0}, 0, 0};
        gain *= -M_LOG2E_F;
    }
    table += (p->first_row + get_global_id(2)) * p->map_count;
    for (int m = 0; m < p->map_count; m++) {
        global const real *map = maps + (m + (p->share >= 0 && m >= p->share)) * area;
        const sheared own = table[m];
        real_lanes sides[2];
        UNROLL for (int side = 0; side < 2; side++)
        {
            float2 offset = (float2)(own.half_x, own.half_y) * (float)(2 * side - 1);
            int2 whole = convert_int2(offset);
            whole -= (int2)(offset.x < whole.x, offset.y < whole.y);
            float2 part = offset - convert_float2(whole);
            whole += at;
            sides[side] = thickness_at(p, map, whole, part);
            if (!bends)
                continue;
            x += own.bend_x * (thickness_at(p, map, whole + (int2)(1, 0), part) -
                               thickness_at(p, map, whole - (int2)(1, 0), part));
            y += own.bend_y * (thickness_at(p, map, whole + (int2)(0, 1), part) -
                               thickness_at(p, map, whole - (int2)(0, 1), part));
        }
        gain += own.gain * (sides[0] + sides[1]);
        turns += own.turns * (sides[1] - sides[0]);
    }
    wave value = transmission((exponent){TO_FLOATS(turns), TO_FLOATS(gain)});
    return (ray){{value.x, value.y}, TO_FLOATS(x), TO_FLOATS(y)};
}

/* Shares a ray out among the four kept samples around (x, y). */
INLINE void land(const numbers *p, global int *sums, int2 from, float x, float y, float amount)
{
    int left = (int)(x + 65536.0f) - 65536, top = (int)(y + 65536.0f) - 65536;
    x -= left;
    y -= top;
    left += from.x - p->keep_x;
    top += from.y - p->keep_y;
    for (int i = 0; i < 4; i++) {
        int column = left + (i & 1), row = top + (i >> 1);
        float part = amount * (i & 1 ? x : 1 - x) * (i >> 1 ? y : 1 - y);
        if (column >= 0 && column < p->kept_x && row >= 0 && row < p->kept_y && SIZE_OF(part) > 0.5f)
            atomic_add(sums + (size_t)row * p->kept_x + column, (int)(part + (part < 0 ? -0.5f : 0.5f)));
    }
}

/* Rays that stay within their own sample go into `near`, [envelope][part][light, and that times x and y], and
 * the others into `far`. They start from all but the outermost samples, whose rows hold a multiple of WIDTH.
 */
kernel void trace_envelopes(PARAMETERS)
{
    int2 at = (int2)(1 + get_global_id(0) * WIDTH, 1 + get_global_id(1));
    if (at.x >= p.extent_x - 1 || at.y >= p.extent_y - 1)
        return;
    size_t area = (size_t)p.extent_x * p.extent_y;
    ray r = envelope_at(&p, maps, table, at, true);
    UNROLL for (int part = 0; part < 2; part++)
    {
        size_t plane = 2 * get_global_id(2) + part;
        global real *own = near + 3 * plane * area + (size_t)at.y * p.extent_x + at.x;
        lanes stays = SIZE_OF(r.x) > 0.5f || SIZE_OF(r.y) > 0.5f ? (lanes)0 : r.parts[part];
        STORE_LANES(TO_REALS(stays), own);
        STORE_LANES(TO_REALS(stays * r.x), own + area);
        STORE_LANES(TO_REALS(stays * r.y), own + 2 * area);
        lanes leaves = SIZE_OF(r.x) > p.farthest_x || SIZE_OF(r.y) > p.farthest_y
                           ? (lanes)0
                           : (r.parts[part] - stays) * WHOLE_RAY;
        lanes x = r.x, y = r.y;
        for (int k = ANY(SIZE_OF(leaves) > 0.5f) ? 0 : WIDTH; k < WIDTH; k++)
            if (LANE(float, leaves, k) != 0)
                land(&p, far + plane * p.kept_x * p.kept_y, at + (int2)(k, 0), LANE(float, x, k),
                     LANE(float, y, k), LANE(float, leaves, k));
    }
}

/* A near ray moves light from the sample behind it to the one ahead. Leaves `far` empty. */
INLINE real_lanes collect(const numbers *p, global const real *near, global int *far, int count)
{
    size_t area = (size_t)p->extent_x * p->extent_y;
    real_lanes light = LOAD_LANES(near) + (LOAD_LANES(near + area - 1) - LOAD_LANES(near + area + 1) +
                                           LOAD_LANES(near + 2 * area - p->extent_x) -
                                           LOAD_LANES(near + 2 * area + p->extent_x)) /
                                              2;
    for (int k = count < WIDTH || ANY(LOAD_LANES(far) != 0) ? 0 : count; k < count; k++) {
        LANE(real, light, k) += far[k] / (real)WHOLE_RAY;
        far[k] = 0;
    }
    return light;
}

kernel void collect_envelopes(PARAMETERS)
{
    int2 at = (int2)(get_global_id(0) * WIDTH, get_global_id(1)), in_maps = at + (int2)(p.keep_x, p.keep_y);
    if (at.x >= p.kept_x || at.y >= p.kept_y)
        return;
    int count = min(p.kept_x - at.x, WIDTH);
    bool is_traced = get_global_id(2) < p.refracted;
    ray r = is_traced ? (ray){{0, 0}, 0, 0} : envelope_at(&p, maps, table, in_maps, false);
    real_lanes profile = rows ? rows[(size_t)p.energy * p.kept_y + at.y] : 1;
    for (int k = 0; columns && k < count; k++)
        LANE(real, profile, k) *= columns[(size_t)p.energy * p.kept_x + at.x + k];
    size_t area = (size_t)p.kept_x * p.kept_y,
           index = (2 * get_global_id(2) * p.kept_y + at.y) * p.kept_x + at.x;
    real_lanes parts[2] = {TO_REALS(r.parts[0]), TO_REALS(r.parts[1])};
    UNROLL for (int part = 0; part < 2; part++) if (is_traced) parts[part] = collect(
        &p, near + (3 * (2 * get_global_id(2) + part) * p.extent_y + in_maps.y) * p.extent_x + in_maps.x,
        far + index + part * area, count);
    if (carriers) {
        carriers += 3 * (p.first + get_global_id(2));
        lanes turns = carriers[0] + carriers[1] * (at.x + LANE_NUMBERS) + carriers[2] * at.y;
        wave turn = transmission((exponent){turns - rint(turns), 0});
        real_lanes first = parts[0];
        parts[0] = first * TO_REALS(turn.x) - parts[1] * TO_REALS(turn.y);
        parts[1] = first * TO_REALS(turn.y) + parts[1] * TO_REALS(turn.x);
    }
    UNROLL for (int part = 0; part < 2; part++)
    {
        real_lanes light = parts[part] * profile;
        if (count == WIDTH)
            STORE_LANES(light, recorded + index + part * area);
        for (int k = 0; count < WIDTH && k < count; k++)
            recorded[index + part * area + k] = LANE(real, light, k);
    }
}
