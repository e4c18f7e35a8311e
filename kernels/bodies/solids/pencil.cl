/* Bounds on where a whole rectangle of rays may meet a convex solid. */
#include "bodies/solids/members.cl"

/* The rays about a central one. */
struct frustum {
    coord centre[2], slope[2];
    coord reach[2]; /* half its width at z = 0 */
    coord spread;   /* widths grow as 1 + spread * z */
};

INLINE struct frustum frustum_of(const struct cast *cast, int2 low, int2 high)
{
    struct frustum frustum = {.spread = cast->diverges ? -1 / cast->source[2] : 0};
    int first[2] = {low.x, low.y}, last[2] = {high.x - 1, high.y - 1};
    UNROLL for (int axis = 0; axis < 2; axis++)
    {
        coord half_count = (coord)(last[axis] - first[axis]) / 2;
        frustum.centre[axis] =
            cast->origin[axis] + ((coord)(cast->first[axis] + first[axis]) + half_count) * cast->pitch[axis];
        frustum.slope[axis] = (frustum.centre[axis] - cast->source[axis]) * frustum.spread;
        frustum.reach[axis] = half_count * cast->pitch[axis] + 4 * EDGE_NUDGE;
    }
    return frustum;
}

INLINE coord3 frustum_point(struct frustum frustum, coord z)
{
    return (coord3)(frustum.centre[0] + frustum.slope[0] * z, frustum.centre[1] + frustum.slope[1] * z, z);
}

INLINE coord growth_over(coord spread, coord2 depths)
{
    return greater(fabs(1 + spread * depths.x), fabs(1 + spread * depths.y));
}

/* A frustum in a body's frame. Its rays are origin + z * direction + (1 + spread * z) * an offset, which is
 * up to each of the two sides long. */
struct pencil {
    coord3 origin, direction, sides[2];
    coord spread;
};

INLINE coord3 member_enter(global const struct member *member, coord3 point)
{
    struct pose pose = member->pose;
    return pose_unturn(&pose, point - (coord3)(pose.position[0], pose.position[1], pose.position[2]));
}

INLINE struct pencil pencil_of(struct frustum frustum, global const struct member *member)
{
    struct pose pose = member->pose;
    return (struct pencil){member_enter(member, frustum_point(frustum, 0)),
                           pose_unturn(&pose, (coord3)(frustum.slope[0], frustum.slope[1], 1)),
                           {pose_unturn(&pose, (coord3)(frustum.reach[0], 0, 0)),
                            pose_unturn(&pose, (coord3)(0, frustum.reach[1], 0))},
                           frustum.spread};
}

INLINE coord pencil_reach(const struct pencil *pencil, coord3 axis, coord2 depths)
{
    return (fabs(inner(pencil->sides[0], axis)) + fabs(inner(pencil->sides[1], axis))) *
           growth_over(pencil->spread, depths);
}

/* Of the rays between these z, along an axis. */
INLINE coord2 pencil_range(const struct pencil *pencil, coord3 axis, coord2 depths)
{
    coord2 ends = inner(pencil->origin, axis) + depths * inner(pencil->direction, axis);
    coord reach = pencil_reach(pencil, axis, depths);
    return (coord2)(lesser(ends.x, ends.y) - reach, greater(ends.x, ends.y) + reach);
}

/* Leaves the depths as they are where the rays run nearly along a cylinder, or nothing is round. */
INLINE coord2 pencil_in_round(const struct pencil *pencil, global const struct convex *convex, coord2 depths)
{
    coord3 scale = convex_scale(convex), origin = pencil->origin * scale,
           direction = pencil->direction * scale;
    coord3 side = (fabs(pencil->sides[0]) + fabs(pencil->sides[1])) * scale;
    coord speed = sqrt(inner(direction, direction)), width = sqrt(inner(side, side));
    coord widening = width * fabs(pencil->spread);
    if (!(speed > 2 * widening))
        return depths;
    coord inverse = 1 / speed, middle = -inner(origin, direction) * inverse * inverse;
    coord radius = 1.00001f * (1 + width * fabs(1 + pencil->spread * middle)) * speed / (speed - widening);
    coord3 nearest = origin + middle * direction;
    coord square = radius * radius - inner(nearest, nearest), reach = sqrt(greater(square, 0)) * inverse;
    return square < 0 ? (coord2)(1, -1) : span_meet(depths, (coord2)(middle - reach, middle + reach));
}

/* The z within the slab and the body's bounds between which rays may be in the convex; the second is the
 * lesser where none is. It `is_round` if only its round surface bounds it there. */
INLINE coord2 pencil_depths(const struct pencil *pencil, global const struct convex *convex, coord2 slab,
                            coord2 bounds, bool *is_round)
{
    coord2 depths = pencil_in_round(pencil, convex, slab);
    *is_round = depths.x > slab.x & depths.y < slab.y;
    depths = span_meet(depths, bounds);
    ROLLED
    for (int i = 0; i < 4 && depths.x <= depths.y; i++) {
        coord low = i < 3 ? convex->low[i] : -INFINITY, high = i < 3 ? convex->high[i] : convex->limit;
        if (low == -INFINITY && high == INFINITY)
            continue;
        coord3 axis = i < 3 ? (coord3)(i == 0, i == 1, i == 2)
                            : (coord3)(convex->normal[0], convex->normal[1], convex->normal[2]);
        coord2 range = pencil_range(pencil, axis, depths);
        if (range.x > low && range.y < high)
            continue;
        *is_round = false;
        if (range.y < low || range.x > high)
            return (coord2)(1, -1);
        coord reach = pencil_reach(pencil, axis, depths);
        depths = span_between(depths, inner(pencil->origin, axis), inner(pencil->direction, axis),
                              low - reach, high + reach);
    }
    return depths;
}
