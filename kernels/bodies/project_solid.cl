/* Spheres, ellipsoids, cylinders, boxes, wedges, filters and apertures. */
#include "bodies/solid.cl"

kernel void project_solid(CAST_PARAMETERS, const struct solid solid)
{
    int2 sample = cast_sample(&cast);
    if (!cast_covers(&cast, sample))
        return;
    struct ray ray = cast_ray(&cast, spans, sample);
    coord2 hull = span_in_convex(ray_span(ray), ray, &solid.hull);
    coord thickness = span_length(hull);
    if (solid.is_hollow != 0)
        thickness -= span_length(span_in_convex(hull, ray, &solid.hole));
    cast_add(&cast, maps, sample, cast.target, thickness);
}
