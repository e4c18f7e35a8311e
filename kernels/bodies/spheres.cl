/* Each sphere visits only the samples in its shadow. With SCATTER, spheres run side by side and add integers,
 * whose sum does not depend on their order. Without it, a work-item owns a band of rows and takes the spheres
 * in turn, which needs no atomics and lets a CPU use its vectors. */
#include "bodies/balls.cl"
#if SCATTER
#define LANES 1
#endif
#include "bodies/bundles.cl"

/* A leaf that meets the view, and the rows that it covers. */
struct visible_leaf {
    int leaf, low, high;
};

struct shadow {
    coord3 centre; /* in the plane's frame */
    coord radius, density;
    int2 low, high;
};

INLINE int2 shadow_along(const struct cast *cast, int axis, coord centre, coord z, coord radius)
{
    coord low = centre - radius, high = centre + radius;
    if (cast->diverges) {
        coord source = cast->source[axis], behind = z - cast->source[2];
        if (behind <= radius)
            return (int2)(cast->low[axis], cast->high[axis]);
        coord most = -cast->source[2] / (behind - radius), least = -cast->source[2] / (behind + radius);
        low = source + (low - source) * (low < source ? most : least);
        high = source + (high - source) * (high > source ? most : least);
    }
    low = floor((low - cast->origin[axis]) / cast->pitch[axis]) - cast->first[axis];
    high = ceil((high - cast->origin[axis]) / cast->pitch[axis]) + 1 - cast->first[axis];
    return (int2)((int)lesser(greater(low, cast->low[axis]), cast->high[axis]),
                  (int)lesser(greater(high, cast->low[axis]), cast->high[axis]));
}

INLINE coord place(const struct pose *pose, int axis, coord3 point)
{
    return pose->position[axis] + pose->rotation[axis][0] * point.x + pose->rotation[axis][1] * point.y +
           pose->rotation[axis][2] * point.z;
}

INLINE struct shadow cast_shadow(const struct cast *cast, struct ball ball, int weighted)
{
    coord3 own = ball_centre(ball);
    coord3 centre =
        (coord3)(place(&cast->pose, 0, own), place(&cast->pose, 1, own), place(&cast->pose, 2, own));
    int2 x = shadow_along(cast, 0, centre.x, centre.z, ball.radius);
    int2 y = shadow_along(cast, 1, centre.y, centre.z, ball.radius);
    if (centre.z + ball.radius < cast->near || centre.z - ball.radius > cast->far)
        y.y = y.x;
    return (struct shadow){centre, ball.radius, weighted ? ball.density : 1, (int2)(x.x, y.x),
                           (int2)(x.y, y.y)};
}

INLINE wide shadow_thickness(const struct shadow *shadow, struct bundle rays)
{
    struct vectors offset = {rays.origin.x - shadow->centre.x, rays.origin.y - shadow->centre.y,
                             rays.origin.z - shadow->centre.z};
    wide middle = -vectors_inner(offset, rays.direction);
    struct vectors miss = vectors_advance(offset, middle, rays.direction);
    wide reach = sqrt(wide_greater(shadow->radius * shadow->radius - vectors_inner(miss, miss), (wide)0));
    return shadow->density * spans_length(spans_meet(rays.spans, middle - reach, middle + reach));
}

#if SCATTER

/* The range is the lanes that share a sphere, the spheres of a leaf, and the leaves from `first_leaf` on.
 * A sum is two words, low then high, in multiples of `unit`. */
kernel void scatter_spheres(CAST_PARAMETERS, global const struct ball *balls, int ball_count, int depth,
                            global const struct visible_leaf *leaves, int first_leaf, int weighted,
                            int2 lanes, coord unit, volatile global uint *sums)
{
    int leaf = leaves[first_leaf + get_global_id(2)].leaf, lane = (int)get_global_id(0);
    int index = leaf_start(leaf, ball_count, depth) + (int)get_global_id(1);
    if (index >= leaf_start(leaf + 1, ball_count, depth) || lane >= lanes.x * lanes.y)
        return;
    struct shadow shadow = cast_shadow(&cast, balls[index], weighted);
    coord per_unit = 1 / unit;
    for (int y = shadow.low.y + lane / lanes.x; y < shadow.high.y; y += lanes.y)
        for (int x = shadow.low.x + lane % lanes.x; x < shadow.high.x; x += lanes.x) {
            int2 sample = (int2)(x, y);
            uint units = convert_uint_sat_rte(
                shadow_thickness(&shadow, cast_plane_bundle(&cast, spans, sample)) * per_unit);
            volatile global uint *sum = sums + 2 * cast_index(&cast, sample);
            if (units && atomic_add(sum, units) + units < units)
                atomic_inc(sum + 1);
        }
}

kernel void collect_spheres(CAST_PARAMETERS, coord unit, global const uint2 *sums)
{
    int2 sample = cast_sample(&cast);
    if (!cast_covers(&cast, sample))
        return;
    uint2 sum = sums[cast_index(&cast, sample)];
    cast_add(&cast, maps, sample, cast.target, (coord)upsample(sum.y, sum.x) * unit);
}

#else

kernel void sweep_spheres(CAST_PARAMETERS, global const struct ball *balls, int ball_count, int depth,
                          global const struct visible_leaf *leaves, int leaf_count, int weighted, int band)
{
    int low = cast.low[1] + band * (int)get_global_id(0), high = low + band;
    for (int i = 0; i < leaf_count; i++) {
        if (leaves[i].low >= high || leaves[i].high <= low)
            continue;
        int end = leaf_start(leaves[i].leaf + 1, ball_count, depth);
        for (int index = leaf_start(leaves[i].leaf, ball_count, depth); index < end; index++) {
            struct shadow shadow = cast_shadow(&cast, balls[index], weighted);
            for (int y = max(shadow.low.y, low); y < min(shadow.high.y, high); y++)
                for (int2 sample = (int2)(shadow.low.x, y); sample.x < shadow.high.x; sample.x += LANES)
                    bundle_add(&cast, maps, sample,
                               shadow_thickness(&shadow, cast_plane_bundle(&cast, spans, sample)));
        }
    }
}

#endif
