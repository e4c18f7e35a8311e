/* Spheres, ellipsoids, cylinders, boxes, wedges, filters and apertures. */
#include "bodies/solid.cl"

kernel void project_solid(CAST_PARAMETERS, const struct solid solid)
{
    int2 sample = bundle_sample(&cast);
    if (!cast_covers(&cast, sample))
        return;
    struct bundle rays = bundle_enter(cast_plane_bundle(&cast, spans, sample), &cast.pose);
    struct spans hull = spans_in_convex(rays.spans, rays, &solid.hull);
    wide thickness = spans_length(hull);
    if (solid.is_hollow != 0)
        thickness -= spans_length(spans_in_convex(hull, rays, &solid.hole));
    bundle_add(&cast, maps, sample, thickness);
}
