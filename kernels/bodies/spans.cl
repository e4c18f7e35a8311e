/* The parts of each ray that lie in one solid and in none of several others. */
#define LANES 1
#include "bodies/solid.cl"

/* Writes the spans before and after the hole, either of which may be empty. */
INLINE void find_walls(struct bundle ray, struct placed_solid placed, coord2 *walls)
{
    ray = bundle_enter(ray, &placed.pose);
    struct spans hull = spans_in_convex(ray.spans, ray, &placed.solid.hull),
                 hole = {hull.greatest, hull.greatest};
    if (placed.solid.is_hollow != 0) {
        struct spans crossed = spans_in_convex(hull, ray, &placed.solid.hole);
        if (crossed.least < crossed.greatest)
            hole = crossed;
    }
    walls[0] = (coord2)(hull.least, hole.least);
    walls[1] = (coord2)(hole.greatest, hull.greatest);
}

/* The first stretch from `start` on that none of the walls holds. */
INLINE coord2 next_gap(coord start, const coord2 *walls, int count)
{
    for (bool moved = true; moved;) {
        moved = false;
        for (int i = 0; i < count; i++)
            if (start >= walls[i].x && start < walls[i].y) {
                start = walls[i].y;
                moved = true;
            }
    }
    coord end = INFINITY;
    for (int i = 0; i < count; i++)
        if (walls[i].x > start && walls[i].x < walls[i].y)
            end = lesser(end, walls[i].x);
    return (coord2)(start, end);
}

/* The first solid is the one to lie in. Of the parts along a ray, the one numbered `part` is written. */
kernel void find_spans(CAST_PARAMETERS, global const struct placed_solid *solids, int count, int part,
                       global coord2 *found)
{
    int2 sample = cast_sample(&cast);
    if (!cast_covers(&cast, sample))
        return;
    struct bundle ray = cast_plane_bundle(&cast, spans, sample);
    coord2 walls[2 * MAX_SOLIDS];
    for (int i = 0; i < count; i++)
        find_walls(ray, solids[i], walls + 2 * i);

    /* What lies outside the first solid is barred like the inside of the others. */
    coord2 whole = (coord2)(walls[0].x, walls[1].y), gap = (coord2)(whole.x, whole.x);
    walls[1] = (coord2)(walls[0].y, walls[1].x);
    for (int i = 0; i <= part; i++)
        gap = next_gap(gap.y, walls + 1, 2 * count - 1);
    gap = span_meet(gap, whole);
    found[cast_index(&cast, sample)] = gap.x < gap.y ? gap : (coord2)(0, 0);
}
