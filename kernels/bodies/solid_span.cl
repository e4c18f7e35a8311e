/* The part of each ray that lies in one solid without a hole: the common case of spans.cl, in bundles. */
#include "bodies/solid.cl"

kernel void find_span(CAST_PARAMETERS, global const struct placed_solid *solids, global coord2 *found)
{
    int2 sample = bundle_sample(&cast);
    if (!cast_covers(&cast, sample))
        return;
    struct placed_solid placed = solids[0];
    struct bundle rays = bundle_enter(cast_plane_bundle(&cast, spans, sample), &placed.pose);
    struct spans within = spans_in_convex(rays.spans, rays, &placed.solid.hull);
    union lanes least = {within.least}, greatest = {within.greatest};
    for (int lane = 0; lane < LANES && sample.x + lane < cast.high[0]; lane++)
        found[cast_index(&cast, sample) + lane] = least.each[lane] < greatest.each[lane]
                                                      ? (coord2)(least.each[lane], greatest.each[lane])
                                                      : (coord2)(0, 0);
}
