/* The envelope t(x - shear / 2) t*(x + shear / 2) at each sample. For rays, thickness is interpolated, so no
 * phase aliases, and a strong envelope also moves with the mean of its two rays. For waves, t is the
 * propagated wave.
 */
#include "fused/transmission.cl"
#include "rays/landing.cl"

/* What a whole ray adds to the sums of far rays, which are whole numbers so that their order is no matter. */
#define WHOLE_RAY 0x1p22f
/* Beyond this, a patch's share lets no light through. */
#define DARK 30
#define NODES 6

/* The twins of those in src/propagation/envelopes.c and its header. */
typedef struct {
    int extent_x, extent_y, keep_x, keep_y, kept_x, kept_y, reach_x, reach_y;
    int first_energy, energy_count, field, first, envelope_count, map_count, share, refracted;
    int axis, plane_count, shade_size;
    float farthest_x, farthest_y, per_near_x, per_near_y, tilt_x, tilt_y, tilt_step_x, tilt_step_y;
} numbers;

typedef struct {
    int whole_x, whole_y;
    float part_x, part_y, gain, turns, bend_x, bend_y;
} sheared;

typedef struct {
    int whole[2];
    float weights[2][NODES];
} shift;

#define PARAMETERS                                                                                           \
    numbers p, global const real *maps, global const sheared *table, global const int *envelopes,            \
        global const float2 *coefficients, global const float *shades, global const float *weights,          \
        global const real *columns, global const real *rows, global const real *field,                       \
        global const shift *shifts, global real *near, global int *far, global real *recorded

/* Beyond the maps, the thickness stays as it is at their ends. */
INLINE real_lanes row_at(const numbers *p, global const real *map, int x, int y, bool is_inside)
{
    if (is_inside)
        return LOAD_LANES(map + y * p->extent_x + x);
    map += (size_t)clamp(y, 0, p->extent_y - 1) * p->extent_x;
#if WIDTH > 1
    if (x >= 0 && x + WIDTH <= p->extent_x)
        return LOAD_LANES(map + x);
#endif
    real_lanes values;
    _Pragma("nounroll") for (int k = 0; k < WIDTH; k++) LANE(real, values, k) =
        map[clamp(x + k, 0, p->extent_x - 1)];
    return values;
}

/* Half a shear ahead of a sample, or with a `side` of -1 behind it. */
INLINE real_lanes thickness_at(const numbers *p, global const real *map, int x, int y, const sheared *own,
                               int side, bool is_inside)
{
    x += side * own->whole_x;
    y += side * own->whole_y;
    real_lanes value = row_at(p, map, x, y, is_inside);
    value += own->part_x * (row_at(p, map, x + side, y, is_inside) - value);
    if (own->part_y == 0)
        return value;
    real_lanes below = row_at(p, map, x, y + side, is_inside);
    below += own->part_x * (row_at(p, map, x + side, y + side, is_inside) - below);
    return value + own->part_y * (below - value);
}

typedef struct {
    wave light;
    lanes x, y;
} ray;

/* An oblique ray has a longer way, and meets the next plane at a slant. */
INLINE lanes stretch_at(const numbers *p, int2 at)
{
    lanes x = p->tilt_x + p->tilt_step_x * (at.x + LANE_NUMBERS), y = p->tilt_y + p->tilt_step_y * at.y;
    lanes across = p->axis ? y * y : x * x;
    return p->tilt_step_x != 0 ? sqrt(1 + x * x + y * y) * (1 + across) : (lanes)1;
}

INLINE ray envelope_at(const numbers *p, global const real *maps, global const sheared *table, int2 at,
                       lanes share, lanes stretch, int2 active, bool bends, bool is_inside)
{
    size_t area = (size_t)p->extent_x * p->extent_y;
    real_lanes gain = 0, turns = 0, x = 0, y = 0;
    for (int m = active.x; m < active.y; m++) {
        global const real *map = maps + (m + (p->share >= 0 && m >= p->share)) * area;
        const sheared own = table[m];
        real_lanes sides[2];
        UNROLL for (int i = 0; i < 2; i++)
        {
            sides[i] = thickness_at(p, map, at.x, at.y, &own, 2 * i - 1, is_inside);
            if (!bends)
                continue;
            x += own.bend_x * (thickness_at(p, map, at.x + 1, at.y, &own, 2 * i - 1, is_inside) -
                               thickness_at(p, map, at.x - 1, at.y, &own, 2 * i - 1, is_inside));
            y += own.bend_y * (thickness_at(p, map, at.x, at.y + 1, &own, 2 * i - 1, is_inside) -
                               thickness_at(p, map, at.x, at.y - 1, &own, 2 * i - 1, is_inside));
        }
        gain += own.gain * (sides[0] + sides[1]);
        turns += own.turns * (sides[1] - sides[0]);
    }
    return (ray){transmission((exponent){TO_FLOATS(turns) * stretch, TO_FLOATS(gain) + share}), TO_FLOATS(x),
                 TO_FLOATS(y)};
}

/* Of a plane: the light that stays near its sample, and that times its shift along x and y. */
typedef struct {
    wave light, x, y;
} sums;

INLINE wave scaled(wave a, lanes scale)
{
    return wave_of(a.x * scale, a.y * scale);
}

INLINE void land(const numbers *p, global int *far, int2 from, float x, float y, float2 amount)
{
    int2 kept = (int2)(p->kept_x, p->kept_y);
    for (int i = 0; i < 4; i++) {
        float part;
        long index = landing(kept, from - (int2)(p->keep_x, p->keep_y), x, y, i, &part);
        float2 own = amount * (part * WHOLE_RAY);
        if (index < 0)
            continue;
        atomic_add(far + index, (int)(own.x + (own.x < 0 ? -0.5f : 0.5f)));
        atomic_add(far + index + (size_t)kept.x * kept.y, (int)(own.y + (own.y < 0 ? -0.5f : 0.5f)));
    }
}

INLINE void add_ray(const numbers *p, sums *all, ray r, int2 at, global int *far)
{
    lanes along_x = SIZE_OF(r.x) * p->per_near_x, along_y = SIZE_OF(r.y) * p->per_near_y;
    lanes farthest = along_x > along_y ? along_x : along_y;
    if (ANY(farthest > 1)) {
        lanes x = r.x, y = r.y, re = r.light.x, im = r.light.y;
        lanes leaves = farthest > 1 && SIZE_OF(x) <= p->farthest_x && SIZE_OF(y) <= p->farthest_y
                           ? SIZE_OF(re) + SIZE_OF(im)
                           : (lanes)0;
        for (int k = 0; k < WIDTH; k++)
            if (LANE(float, leaves, k) > 1 / WHOLE_RAY)
                land(p, far, at + (int2)(k, 0), LANE(float, x, k), LANE(float, y, k),
                     (float2)(LANE(float, re, k), LANE(float, im, k)));
        r.light = scaled(r.light, farthest > 1 ? (lanes)0 : (lanes)1);
    }
    all->light = plus(all->light, r.light);
    all->x = plus(all->x, scaled(r.light, r.x));
    all->y = plus(all->y, scaled(r.light, r.y));
}

/* The first of the maps that hold anything within reach, and the end of them. */
INLINE int2 active_maps(const numbers *p, global const real *maps, int2 at, bool is_inside)
{
    int2 active = (int2)(p->map_count, 0);
    if (!is_inside || p->reach_x * p->reach_y > p->energy_count)
        return active.yx;
    for (int m = 0; m < p->map_count; m++) {
        global const real *map =
            maps + (m + (p->share >= 0 && m >= p->share)) * (size_t)p->extent_x * p->extent_y;
        int_lanes holds = 0;
        for (int y = at.y - p->reach_y; y <= at.y + p->reach_y; y++)
            for (int x = -p->reach_x; x < p->reach_x + WIDTH; x += WIDTH)
                holds |= TO_FLOATS(row_at(p, map, at.x + min(x, p->reach_x), y, true)) != 0;
        if (ANY(holds))
            active = (int2)(min(active.x, m), m + 1);
    }
    return active;
}

/* With coefficients, which are linear between two shades, the plane is a harmonic, summed over energies. */
INLINE sums sum_energies(PARAMETERS, int2 at, bool bends, bool is_inside)
{
    int plane = p.first + get_global_id(2), envelope = envelopes ? envelopes[plane] : plane;
    sums all = {wave_of(0, 0), wave_of(0, 0), wave_of(0, 0)};
    lanes share = 0, stretch = stretch_at(&p, at), shade = 0;
    if (p.share >= 0) {
        share =
            TO_FLOATS(row_at(&p, maps + p.share * (size_t)p.extent_x * p.extent_y, at.x, at.y, is_inside));
        if (!ANY(share < DARK))
            return all;
        share *= -M_LOG2E_F;
    }
    int2 active = active_maps(&p, maps, at, is_inside);
    if (coefficients)
        shade = p.axis ? (lanes)shades[at.y] : LOAD_LANES(shades + at.x);
    for (int node = (int)LANE(float, shade, 0); node <= (int)LANE(float, shade, WIDTH - 1); node++) {
        lanes part = shade - (float)node, own_share = part >= 0 && part < 1 ? share : (lanes)-127;
        const ray empty = {transmission((exponent){0, own_share}), 0, 0};
        for (int energy = p.first_energy; energy < p.first_energy + p.energy_count; energy++) {
            ray r = active.x >= active.y
                        ? empty
                        : envelope_at(&p, maps, table + (energy * p.envelope_count + envelope) * p.map_count,
                                      at, own_share, stretch, active, bends, is_inside);
            if (columns || rows)
                r.light = scaled(
                    r.light, TO_FLOATS(profile_at((int2)(p.kept_x, p.kept_y), at - (int2)(p.keep_x, p.keep_y),
                                                  energy, columns, rows)));
            if (coefficients) {
                size_t index = (size_t)node * p.shade_size + energy * p.plane_count + plane;
                float2 own = coefficients[index] * weights[energy],
                       rise = coefficients[index + p.shade_size] * weights[energy] - own;
                r.light = times_wave(r.light, wave_of(own.x + part * rise.x, own.y + part * rise.y));
            }
            if (bends)
                add_ray(&p, &all, r, at, far + 2 * get_global_id(2) * p.kept_x * p.kept_y);
            else
                all.light = plus(all.light, r.light);
        }
    }
    return all;
}

#define ARGUMENTS                                                                                            \
    p, maps, table, envelopes, coefficients, shades, weights, columns, rows, field, shifts, near, far,       \
        recorded

INLINE sums sums_at(PARAMETERS, int2 at, bool bends)
{
    if (at.x >= p.reach_x && at.x + WIDTH + p.reach_x <= p.extent_x && at.y >= p.reach_y &&
        at.y + p.reach_y < p.extent_y)
        return sum_energies(ARGUMENTS, at, bends, true);
    return sum_energies(ARGUMENTS, at, bends, false);
}

/* Rays that stay near their own sample go into `near`, [plane][part][light, and that times x and y], and
 * the others into `far`. They start from all but the outermost samples, whose rows hold a multiple of WIDTH.
 */
kernel void trace_envelopes(PARAMETERS)
{
    int2 at = (int2)(1 + get_global_id(0) * WIDTH, 1 + get_global_id(1));
    if (at.x >= p.extent_x - 1 || at.y >= p.extent_y - 1)
        return;
    size_t area = (size_t)p.extent_x * p.extent_y;
    const sums all = sums_at(ARGUMENTS, at, true);
    const lanes parts[] = {all.light.x, all.x.x, all.y.x, all.light.y, all.x.y, all.y.y};
    near += 6 * get_global_id(2) * area + (size_t)at.y * p.extent_x + at.x;
    UNROLL for (int i = 0; i < 6; i++) STORE_LANES(TO_REALS(parts[i]), near + i * area);
}

/* Leaves `far` empty. */
INLINE real_lanes collect(const numbers *p, global const real *near, global int *far, int count)
{
    real_lanes light =
        LOAD_LANES(near) + light_moved_in(near, (size_t)p->extent_x * p->extent_y, p->extent_x);
    for (int k = count < WIDTH || ANY(LOAD_LANES(far) != 0) ? 0 : count; k < count; k++) {
        LANE(real, light, k) += far[k] / (real)WHOLE_RAY;
        far[k] = 0;
    }
    return light;
}

/* Neighbours across the bars lie side by side. */
INLINE void record(const numbers *p, global real *recorded, int part, int2 at, real_lanes light)
{
    int count = min(p->kept_x - at.x, WIDTH), step = p->axis ? p->kept_y : 1;
    recorded += (2 * get_global_id(2) + part) * p->kept_x * p->kept_y + (size_t)at.x * step +
                (size_t)at.y * (p->axis ? 1 : p->kept_x);
    if (count == WIDTH && step == 1)
        STORE_LANES(light, recorded);
    for (int k = 0; (count < WIDTH || step > 1) && k < count; k++)
        recorded[(size_t)k * step] = LANE(real, light, k);
}

kernel void collect_envelopes(PARAMETERS)
{
    int2 at = (int2)(get_global_id(0) * WIDTH, get_global_id(1)), in_maps = at + (int2)(p.keep_x, p.keep_y);
    if (at.x >= p.kept_x || at.y >= p.kept_y)
        return;
    if (get_global_id(2) >= p.refracted) {
        wave light = sums_at(ARGUMENTS, in_maps, false).light;
        record(&p, recorded, 0, at, TO_REALS(light.x));
        record(&p, recorded, 1, at, TO_REALS(light.y));
        return;
    }
    UNROLL for (int part = 0; part < 2; part++)
    {
        size_t plane = 2 * get_global_id(2) + part;
        record(&p, recorded, part, at,
               collect(&p, near + (3 * plane * p.extent_y + in_maps.y) * p.extent_x + in_maps.x,
                       far + (plane * p.kept_y + at.y) * p.kept_x + at.x, min(p.kept_x - at.x, WIDTH)));
    }
}

INLINE int wrapped(int index, int length)
{
    return index >= 0 && index < length ? index : (index % length + length) % length;
}

/* The field wraps around, as its transform does. */
INLINE wave field_row(const numbers *p, global const real *field, int x, int y)
{
    field += 2 * (size_t)wrapped(y, p->extent_y) * p->extent_x;
#if WIDTH > 1
    if (x >= 0 && x + WIDTH <= p->extent_x) {
        lanes low = TO_FLOATS(LOAD_LANES(field + 2 * x)), high = TO_FLOATS(LOAD_LANES(field + 2 * x + WIDTH));
        return wave_of((lanes)(low.even, high.even), (lanes)(low.odd, high.odd));
    }
#endif
    lanes re, im;
    for (int k = 0; k < WIDTH; k++) {
        LANE(float, re, k) = field[2 * wrapped(x + k, p->extent_x)];
        LANE(float, im, k) = field[2 * wrapped(x + k, p->extent_x) + 1];
    }
    return wave_of(re, im);
}

INLINE wave field_at(const numbers *p, global const real *field, int2 at, global const shift *own, int side)
{
    wave sum = wave_of(0, 0);
    for (int j = 0; j < NODES; j++)
        for (int i = 0; i < NODES && own->weights[1][j] != 0; i++)
            if (own->weights[0][i] != 0)
                sum = plus_scaled(sum, own->weights[0][i] * own->weights[1][j],
                                  field_row(p, field, at.x + side * (own->whole[0] + i),
                                            at.y + side * (own->whole[1] + j)));
    return sum;
}

/* The maps add what grains take, and what a plane's own shear has more than that of the wave. */
kernel void shear_waves(PARAMETERS)
{
    int2 at = (int2)(get_global_id(0) * WIDTH, get_global_id(1)), in_maps = at + (int2)(p.keep_x, p.keep_y);
    if (at.x >= p.kept_x || at.y >= p.kept_y)
        return;
    int row = p.first_energy * p.envelope_count + p.first + get_global_id(2);
    field += 2 * (size_t)p.field * p.extent_x * p.extent_y;
    wave ahead = field_at(&p, field, in_maps, shifts + row, 1);
    wave light = times_wave(field_at(&p, field, in_maps, shifts + row, -1), wave_of(ahead.x, -ahead.y));
    if (p.map_count)
        light = times_wave(light, envelope_at(&p, maps, table + row * p.map_count, in_maps, 0, 1,
                                              (int2)(0, p.map_count), false, false)
                                      .light);
    real_lanes profile = profile_at((int2)(p.kept_x, p.kept_y), at, p.first_energy, columns, rows);
    record(&p, recorded, 0, at, TO_REALS(light.x) * profile);
    record(&p, recorded, 1, at, TO_REALS(light.y) * profile);
}
