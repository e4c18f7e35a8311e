/* Rays of neighbouring samples of a row, side by side in a CPU's vectors, for the kernels whose speed matters
 * most. The functions are those of rays.cl, without branches. Launch with syrisc_cast_launch_wide. */
#include "bodies/rays.cl"

#if !defined(LANES) && IS_CPU
#define LANES 8
#elif !defined(LANES)
#define LANES 1
#endif

#if HAS_DOUBLE
#define COORD_NAME double
#define BITS_NAME long
#else
#define COORD_NAME float
#define BITS_NAME int
#endif
#define GLUED(a, b) a##b
#define GLUE(a, b) GLUED(a, b)

#if LANES == 1
#define IN_LANES(name) name
#define LANE_NUMBERS 0
#define WIDE_ANY(condition) (condition)
#else
#define IN_LANES(name) GLUE(name, LANES)
#define LANE_NUMBERS (wide)(0, 1, 2, 3, 4, 5, 6, 7)
#define WIDE_ANY(condition) any_lane(condition)
#endif
typedef IN_LANES(COORD_NAME) wide;
typedef IN_LANES(BITS_NAME) wide_bits;
#define TO_WIDE GLUE(convert_, IN_LANES(COORD_NAME))
#define AS_WIDE GLUE(as_, IN_LANES(COORD_NAME))
#define AS_BITS GLUE(as_, IN_LANES(BITS_NAME))

#if REAL_IS_DOUBLE
#define REAL_NAME double
#else
#define REAL_NAME float
#endif
typedef IN_LANES(REAL_NAME) wide_real;
#define TO_WIDE_REAL GLUE(convert_, IN_LANES(REAL_NAME))

#if LANES > 1
/* PoCL's own `any` asks the lanes one by one. */
INLINE bool any_lane(wide_bits lanes)
{
#if LANES == 16
    lanes.lo |= lanes.hi;
#endif
    lanes.s0123 |= lanes.s4567;
#if HAS_CPU_BUILTINS && HAS_DOUBLE && defined(__AVX__)
    return __builtin_ia32_movmskpd256(as_double4(lanes.s0123));
#else
    return lanes.s0 | lanes.s1 | lanes.s2 | lanes.s3;
#endif
}
#endif

union lanes {
    wide all;
    coord each[LANES];
};

struct vectors {
    wide x, y, z;
};

struct spans {
    wide least, greatest;
};

struct bundle {
    struct vectors origin, direction;
    struct spans spans;
};

/* The first sample of this work-item's bundle. */
INLINE int2 bundle_sample(const struct cast *cast)
{
    return (int2)(cast->low[0] + LANES * (int)get_global_id(0), cast->low[1] + (int)get_global_id(1));
}

INLINE wide wide_lesser(wide a, wide b)
{
    return a < b ? a : b;
}

INLINE wide wide_greater(wide a, wide b)
{
    return a > b ? a : b;
}

INLINE wide vectors_inner(struct vectors a, struct vectors b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

INLINE wide vectors_along(struct vectors a, coord x, coord y, coord z)
{
    return a.x * x + a.y * y + a.z * z;
}

INLINE struct vectors vectors_advance(struct vectors from, wide t, struct vectors direction)
{
    return (struct vectors){from.x + t * direction.x, from.y + t * direction.y, from.z + t * direction.z};
}

INLINE struct spans spans_meet(struct spans spans, wide least, wide greatest)
{
    return (struct spans){wide_greater(spans.least, least), wide_lesser(spans.greatest, greatest)};
}

INLINE wide spans_length(struct spans spans)
{
    return wide_greater(spans.greatest - spans.least, (wide)0);
}

#if LANES <= 8
/* In the plane's frame. Lanes past the last covered sample hold rays too. */
INLINE struct bundle cast_plane_bundle(const struct cast *cast, global const coord2 *spans, int2 sample)
{
    wide x = cast->origin[0] + ((coord)(cast->first[0] + sample.x) + LANE_NUMBERS) * cast->pitch[0];
    wide y = (wide)(cast->origin[1] + (coord)(cast->first[1] + sample.y) * cast->pitch[1]);
    struct bundle rays = {{x, y, (wide)0}, {(wide)0, (wide)0, (wide)1}, {(wide)cast->near, (wide)cast->far}};
    if (cast->diverges) {
        coord inverse = 1 / cast->source[2];
        struct vectors slope = {(cast->source[0] - x) * inverse, (cast->source[1] - y) * inverse, (wide)1};
        wide stretch = sqrt(vectors_inner(slope, slope)), shrink = 1 / stretch;
        rays.direction = (struct vectors){slope.x * shrink, slope.y * shrink, shrink};
        rays.spans = (struct spans){cast->near * stretch, cast->far * stretch};
    }
    if (cast->has_spans) {
        union lanes least, greatest;
        for (int lane = 0; lane < LANES; lane++) {
            int column = sample.x + lane < cast->high[0] ? sample.x + lane : sample.x;
            coord2 span = spans[cast_index(cast, (int2)(column, sample.y))];
            least.each[lane] = span.x;
            greatest.each[lane] = span.y;
        }
        rays.spans = spans_meet(rays.spans, least.all, greatest.all);
    }
    return rays;
}
#endif

INLINE struct vectors vectors_unturn(struct vectors v, const struct pose *pose)
{
    return (struct vectors){
        vectors_along(v, pose->rotation[0][0], pose->rotation[1][0], pose->rotation[2][0]),
        vectors_along(v, pose->rotation[0][1], pose->rotation[1][1], pose->rotation[2][1]),
        vectors_along(v, pose->rotation[0][2], pose->rotation[1][2], pose->rotation[2][2])};
}

INLINE struct bundle bundle_enter(struct bundle rays, const struct pose *pose)
{
    struct vectors offset = {rays.origin.x - pose->position[0], rays.origin.y - pose->position[1],
                             rays.origin.z - pose->position[2]};
    return (struct bundle){vectors_unturn(offset, pose), vectors_unturn(rays.direction, pose), rays.spans};
}

INLINE struct spans spans_between(struct spans spans, wide origin, wide direction, coord low, coord high)
{
    if (low == -INFINITY && high == INFINITY)
        return spans;
    wide inverse = 1 / (direction == 0 ? (wide)1 : direction), nudged = origin + EDGE_NUDGE;
    wide a = (low - origin) * inverse, b = (high - origin) * inverse;
    a = direction == 0 ? spans.least : a;
    b = direction == 0 ? (nudged >= low && nudged < high ? spans.greatest : spans.least) : b;
    return spans_meet(spans, wide_lesser(a, b), wide_greater(a, b));
}

INLINE struct spans spans_within_unit(struct spans spans, struct vectors origin, struct vectors direction)
{
    wide square = vectors_inner(direction, direction), inverse = 1 / (square == 0 ? (wide)1 : square);
    wide middle = -vectors_inner(origin, direction) * inverse;
    struct vectors nearest = vectors_advance(origin, middle, direction);
    wide depth = 1 - vectors_inner(nearest, nearest), reach = sqrt(wide_greater(depth, (wide)0) * inverse);
    reach = square == 0 && depth > 0 ? (wide)INFINITY : reach;
    return spans_meet(spans, middle - reach, middle + reach);
}

#if LANES <= 8
/* Adds the lanes that the cast covers to its target. */
INLINE void bundle_add(const struct cast *cast, global real *maps, int2 sample, wide thickness)
{
#if LANES == 1
    cast_add(cast, maps, sample, cast->target, thickness);
#else
    wide_real sums = TO_WIDE_REAL(cast->sign * thickness);
    global real *row =
        maps + (size_t)cast->target * cast->count[0] * cast->count[1] + cast_index(cast, sample);
    real least = cast->clamps ? 0 : -INFINITY;
    if (sample.x + LANES <= cast->high[0]) {
        sums += vload8(0, row);
        vstore8(sums < least ? least : sums, 0, row);
        return;
    }
    real each[LANES];
    vstore8(sums, 0, each);
    for (int lane = 0; lane < cast->high[0] - sample.x; lane++)
        row[lane] = row[lane] + each[lane] < least ? least : row[lane] + each[lane];
#endif
}
#endif
