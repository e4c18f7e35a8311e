/* Angles are counted in sectors from the x axis; the even ones are spokes. */
#include "bodies/rays.cl"

struct star {
    coord radius, inner_radius, thickness, spokes;
};

INLINE coord turn(coord2 a, coord2 b)
{
    return a.x * b.y - a.y * b.x;
}

INLINE coord path_in_spokes(struct ray ray, coord2 span, coord sector_angle)
{
    if (span.x >= span.y)
        return 0;
    coord2 nudge = (coord2)(EDGE_NUDGE / 3, EDGE_NUDGE);
    coord2 a = ray_point(ray, span.x).xy + nudge, b = ray_point(ray, span.y).xy + nudge;
    coord start = atan2(a.y, a.x) / sector_angle;
    coord sweep = turn(a, b) == 0 ? 0 : atan2(turn(a, b), a.x * b.x + a.y * b.y) / sector_angle;
    int sector = (int)floor(start), last = (int)floor(start + sweep), step = sweep > 0 ? 1 : -1;
    coord share = 0, done = 0;
    for (; sector != last; sector += step) {
        coord angle = (sector + (step > 0)) * sector_angle;
        coord2 edge = (coord2)(cos(angle), sin(angle));
        coord reached = lesser(greater(turn(a, edge) / turn(a - b, edge), done), 1);
        share += sector & 1 ? 0 : reached - done;
        done = reached;
    }
    return (share + (last & 1 ? 0 : 1 - done)) * (span.y - span.x);
}

kernel void project_siemens_star(CAST_PARAMETERS, const struct star star)
{
    int2 sample = cast_sample(&cast);
    if (!cast_covers(&cast, sample))
        return;
    struct ray ray = cast_ray(&cast, spans, sample);
    coord3 origin = (coord3)(ray.origin.xy, 0), direction = (coord3)(ray.direction.xy, 0);
    coord2 span =
        span_between(ray_span(ray), ray.origin.z, ray.direction.z, -star.thickness / 2, star.thickness / 2);
    span = span_within_unit(span, origin / star.radius, direction / star.radius);
    coord2 core = span_within_unit(span, origin / star.inner_radius, direction / star.inner_radius);
    if (core.x >= core.y)
        core = (coord2)(span.y, span.y);
    coord thickness = 0;
    for (int side = 0; side < 2; side++)
        thickness += path_in_spokes(ray, side ? (coord2)(core.y, span.y) : (coord2)(span.x, core.x),
                                    COORD_PI / star.spokes);
    cast_add(&cast, maps, sample, cast.target, thickness);
}
