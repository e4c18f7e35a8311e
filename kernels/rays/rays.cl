/* One ray for each sample. Its shift from the unbent ray is counted in samples. Rays start from all but the
 * outermost samples, whose rows hold a multiple of WIDTH. */
#include "fused/transmission.cl"
#include "rays/landing.cl"

#if REAL_IS_DOUBLE
#define POWER_OF_TWO exp2
#else
#define POWER_OF_TWO power_of_two
#endif
/* What the whole beam adds to the sums of far rays, which are whole numbers so that their order is no matter.
 */
#define WHOLE_BEAM 0x1p26f
/* A fan is split into parts that lie so many samples apart. */
enum { PART_SPACING = 6, MOST_PARTS = 8, LONGEST_SHIFT = 65000 };

/* The twin of struct ray_numbers in src/propagation/rays.c. */
typedef struct {
    int extent_x, extent_y, keep_x, keep_y, kept_x, kept_y;
    int first_energy, energy_count, material_count, first_material;
    int is_first, is_last, bends, channels, has_share;
    float step_x, step_y;         /* the distance to the next plane, over the pitch */
    float rate_x, rate_y;         /* 1 / pitch */
    float resolved_x, resolved_y; /* the samples in a pixel with its blur */
    float tilt_x, tilt_y, tilt_step_x, tilt_step_y;
    float farthest_x, farthest_y;
    float share, unit_0, unit_1; /* of the weights, and 1 / their sum in each channel */
} numbers;

typedef struct {
    real_lanes x, y, slope_x, slope_y, gain; /* the gain is the binary logarithm of the intensity */
    real_lanes fan_x, fan_y;                 /* over which the last plane spreads it */
} ray;

typedef struct {
    real_lanes own, left, right, above, below;
} stencil;

INLINE stencil stencil_at(global const real *map, int width)
{
    return (stencil){LOAD_LANES(map), LOAD_LANES(map - 1), LOAD_LANES(map + 1), LOAD_LANES(map - width),
                     LOAD_LANES(map + width)};
}

INLINE stencil gather(const numbers *p, global const real *map, int2 at, real_lanes whole_x,
                      real_lanes whole_y)
{
    stencil s;
    for (int k = 0; k < WIDTH; k++) {
        int x = at.x + k + convert_int_sat(fmax(fmin(LANE(real, whole_x, k), (real)1e6f), (real)-1e6f));
        int y = at.y + convert_int_sat(fmax(fmin(LANE(real, whole_y, k), (real)1e6f), (real)-1e6f));
        global const real *own =
            map + (size_t)clamp(y, 1, p->extent_y - 2) * p->extent_x + clamp(x, 1, p->extent_x - 2);
        LANE(real, s.own, k) = own[0];
        LANE(real, s.left, k) = own[-1];
        LANE(real, s.right, k) = own[1];
        LANE(real, s.above, k) = own[-p->extent_x];
        LANE(real, s.below, k) = own[p->extent_x];
    }
    return s;
}

/* From the slopes to both sides of a sample. Where they part by more than a sample, a rim is near. Their mean
 * would then bend light that passes outside it, and a ray must stand for the whole fan between them. Within a
 * pixel, the mean is the better: it moves as much light as far. */
INLINE real_lanes bend_ray(real_lanes before, real_lanes after, float step, float resolved, real_lanes *fan)
{
    real_lanes mean = (before + after) / 2, parting = SIZE_OF(after - before);
    if (!ANY(parting * step > 1))
        return mean;
    real_lanes limited = before * after > 0 ? before * after / mean : (real_lanes)0;
    real_lanes part = parting * step / resolved;
    limited = part < 1 ? mean + part * (limited - mean) : limited;
    real_lanes width = parting < SIZE_OF(limited) ? (limited < 0 ? -parting : parting) : limited;
    *fan = parting * step > 1 ? width * step : (real_lanes)0;
    return parting * step > 1 ? limited : mean;
}

/* `optics` holds each material's delta, and its gain for a metre. */
INLINE void cross_plane(const numbers *p, ray *r, int2 at, global const real *maps,
                        global const real2 *optics)
{
    size_t area = (size_t)p->extent_x * p->extent_y, index = (size_t)at.y * p->extent_x + at.x;
    real_lanes whole_x = 0, whole_y = 0, left = 0, right = 0, above = 0, below = 0;
    bool is_aside = !p->is_first && ANY(SIZE_OF(r->x) > 0.5f || SIZE_OF(r->y) > 0.5f);
    if (is_aside) {
        whole_x = rint(r->x);
        whole_y = rint(r->y);
    }
    for (int m = 0; m < p->material_count; m++, maps += area) {
        if (!p->bends || (p->is_first && optics[m].x == 0)) {
            r->gain += optics[m].y * LOAD_LANES(maps + index);
            continue;
        }
        stencil s = is_aside ? gather(p, maps, at, whole_x, whole_y) : stencil_at(maps + index, p->extent_x);
        real_lanes thickness = s.own;
        if (!p->is_first) {
            real_lanes x = r->x - whole_x, y = r->y - whole_y;
            thickness += x * (x < 0 ? s.own - s.left : s.right - s.own) +
                         y * (y < 0 ? s.own - s.above : s.below - s.own);
        }
        r->gain += optics[m].y * thickness;
        left += optics[m].x * (s.left - s.own);
        right += optics[m].x * (s.own - s.right);
        above += optics[m].x * (s.above - s.own);
        below += optics[m].x * (s.own - s.below);
    }
    r->slope_x += bend_ray(left * p->rate_x, right * p->rate_x, p->step_x, p->resolved_x, &r->fan_x);
    r->slope_y += bend_ray(above * p->rate_y, below * p->rate_y, p->step_y, p->resolved_y, &r->fan_y);
    /* An oblique ray has a longer way, and meets the next plane at a slant. */
    real_lanes tilt_x = p->tilt_x + p->tilt_step_x * TO_REALS(at.x + LANE_NUMBERS);
    real tilt_y = p->tilt_y + p->tilt_step_y * at.y;
    real_lanes square = tilt_x * tilt_x + tilt_y * tilt_y, radial = tilt_x * r->slope_x + tilt_y * r->slope_y;
    real_lanes way = p->tilt_step_x != 0 ? sqrt(1 + square) : (real_lanes)1;
    r->x += p->step_x * way * (r->slope_x + tilt_x * radial);
    r->y += p->step_y * way * (r->slope_y + tilt_y * radial);
}

INLINE ray take_ray(const numbers *p, global const real *state, size_t area)
{
    if (p->is_first)
        return (ray){0};
    return (ray){LOAD_LANES(state), LOAD_LANES(state + area), LOAD_LANES(state + 2 * area),
                 LOAD_LANES(state + 3 * area), LOAD_LANES(state + 4 * area)};
}

/* A sum is two words, the low one first. */
INLINE void add_whole(volatile global uint *sum, uint amount)
{
    if (amount && atomic_add(sum, amount) > UINT_MAX - amount)
        atomic_inc(sum + 1);
}

/* Shares a ray out among the four kept samples around (x, y). */
INLINE void land(const numbers *p, global uint *sums, int2 from, float x, float y, float amount)
{
    for (int i = 0; i < 4; i++) {
        float part;
        long index =
            landing((int2)(p->kept_x, p->kept_y), from - (int2)(p->keep_x, p->keep_y), x, y, i, &part);
        if (index >= 0)
            add_whole(sums + 2 * index, (uint)max(amount * part + 0.5f, 0.0f));
    }
}

INLINE void split(const numbers *p, global uint *sums, int2 from, float2 shift, float2 fan, float amount)
{
    int parts = min((int)(max(SIZE_OF(fan.x), SIZE_OF(fan.y)) / PART_SPACING) + 1, MOST_PARTS);
    for (int i = 0; i < parts; i++) {
        float2 to = shift + fan * ((i + 0.5f) / parts - 0.5f);
        if (to.x > -LONGEST_SHIFT && to.y > -LONGEST_SHIFT)
            land(p, sums, from, to.x, to.y, amount / parts);
    }
}

/* Carries the rays across one plane. After the last, those that stay within their own sample go into `near`,
 * [channel][light, and that times x and y], and the others into `far`. */
kernel void trace_rays(numbers p, global const real *maps, global const real2 *optics, global real *state,
                       global const real *weights, global const real *columns, global const real *rows,
                       global real *near, global uint *far)
{
    int2 at = (int2)(1 + get_global_id(0) * WIDTH, 1 + get_global_id(1));
    if (at.x >= p.extent_x - 1 || at.y >= p.extent_y - 1)
        return;
    size_t area = (size_t)p.extent_x * p.extent_y, index = (size_t)at.y * p.extent_x + at.x;
    real_lanes sums[2][3] = {{0}};
    /* Much of a patch is dark, and its share is the last material. */
    bool is_dark = p.has_share && p.is_first && p.is_last &&
                   !ANY(LOAD_LANES(maps + (p.material_count - 1) * area + index) < DARK_SHARE);
    for (int e = is_dark ? p.energy_count : 0; e < p.energy_count; e++) {
        int energy = p.first_energy + e;
        global real *own = state + 5 * e * area + index;
        ray r = take_ray(&p, own, area);
        cross_plane(&p, &r, at, maps, optics + p.first_material + energy * p.material_count);
        if (!p.is_last) {
            const real_lanes parts[] = {r.x, r.y, r.slope_x, r.slope_y, r.gain};
            UNROLL for (int i = 0; i < 5; i++) STORE_LANES(parts[i], own + i * area);
            continue;
        }
        real_lanes light =
            POWER_OF_TWO(r.gain) *
            profile_at((int2)(p.kept_x, p.kept_y), at - (int2)(p.keep_x, p.keep_y), energy, columns, rows);
        real_lanes stays = SIZE_OF(r.x) > 0.5f || SIZE_OF(r.y) > 0.5f ? (real_lanes)0 : light;
        UNROLL for (int c = 0; c < 2; c++)
        {
            real_lanes weighed = stays * weights[energy * p.channels + min(c, p.channels - 1)];
            sums[c][0] += weighed;
            sums[c][1] += weighed * r.x;
            sums[c][2] += weighed * r.y;
        }
        real_lanes leaves = SIZE_OF(r.x) > p.farthest_x || SIZE_OF(r.y) > p.farthest_y
                                ? (real_lanes)0
                                : (light - stays) * WHOLE_BEAM;
        for (int k = ANY(leaves > 0.5f) ? 0 : WIDTH; k < WIDTH; k++)
            for (int c = 0; c < p.channels && LANE(real, leaves, k) > 0.5f; c++)
                split(&p, far + 2 * (size_t)c * p.kept_x * p.kept_y, at + (int2)(k, 0),
                      (float2)(LANE(real, r.x, k), LANE(real, r.y, k)),
                      (float2)(LANE(real, r.fan_x, k), LANE(real, r.fan_y, k)),
                      LANE(real, leaves, k) * weights[energy * p.channels + c] * (c ? p.unit_1 : p.unit_0));
    }
    UNROLL for (int i = 0; i < 6; i++) if (p.is_last && i < 3 * p.channels && (p.bends || i % 3 == 0))
        STORE_LANES(sums[i / 3][i % 3], near + i * area + index);
}

/* Leaves `far` empty. */
kernel void collect_rays(numbers p, global const real *near, global uint *far, global real *target,
                         long offset)
{
    int2 at = (int2)(get_global_id(0) * WIDTH, get_global_id(1));
    if (at.x >= p.kept_x || at.y >= p.kept_y)
        return;
    int count = min(p.kept_x - at.x, WIDTH), channel = get_global_id(2);
    size_t area = (size_t)p.extent_x * p.extent_y,
           index = ((size_t)channel * p.kept_y + at.y) * p.kept_x + at.x;
    near += 3 * channel * area + (size_t)(at.y + p.keep_y) * p.extent_x + at.x + p.keep_x;
    real_lanes light = LOAD_LANES(near);
    if (p.bends) {
        light += light_moved_in(near, area, p.extent_x);
        far += 2 * index;
        real unit = 1 / (WHOLE_BEAM * (channel ? p.unit_1 : p.unit_0));
        for (int k = ANY(LOAD_LANES(far) != 0 || LOAD_LANES(far + WIDTH) != 0) ? 0 : count; k < count; k++) {
            LANE(real, light, k) += unit * (far[2 * k] + (real)0x1p32f * far[2 * k + 1]);
            far[2 * k] = far[2 * k + 1] = 0;
        }
    }
    target += offset + index;
    if (count == WIDTH)
        STORE_LANES(LOAD_LANES(target) + p.share * light, target);
    for (int k = 0; count < WIDTH && k < count; k++)
        target[k] += p.share * LANE(real, light, k);
}
