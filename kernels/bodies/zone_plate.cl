/* Lengths across the plate are counted in its radius, so zone n begins at r^2 = n / zones. */
#include "bodies/rays.cl"

struct zone_plate {
    coord scale[2], thickness, zones;
    coord filled; /* 0 where the even zones hold material, 1 for the odd ones */
};

kernel void project_zone_plate(CAST_PARAMETERS, const struct zone_plate plate)
{
    int2 sample = cast_sample(&cast);
    if (!cast_covers(&cast, sample))
        return;
    struct ray ray = cast_ray(&cast, spans, sample);
    coord3 scale = (coord3)(plate.scale[0], plate.scale[1], 0);
    coord3 origin = ray.origin * scale, direction = ray.direction * scale;
    coord2 span =
        span_between(ray_span(ray), ray.origin.z, ray.direction.z, -plate.thickness / 2, plate.thickness / 2);
    span = span_within_unit(span, origin, direction);
    if (span.x >= span.y)
        return;

    coord3 start = origin + span.x * direction, travel = (span.y - span.x) * direction;
    coord square = inner(travel, travel);
    coord3 nearest =
        start + (square > 0 ? clamp(-inner(start, travel) / square, (coord)0, (coord)1) : 0) * travel;
    int first = (int)(inner(nearest, nearest) * plate.zones);
    int last = (int)(greater(inner(start, start), inner(start + travel, start + travel)) * plate.zones);

    /* Each zone holds what lies within its outer circle and not within the one before. */
    coord share = 0, within = 0;
    for (int zone = first; zone <= last; zone++) {
        coord before = within;
        within = 1;
        if (zone < last) {
            coord shrink = sqrt(plate.zones / (zone + 1));
            within = span_length(span_within_unit((coord2)(0, 1), start * shrink, travel * shrink));
        }
        share += (zone & 1) == (int)plate.filled ? within - before : 0;
    }
    cast_add(&cast, maps, sample, cast.target, greater(share, 0) * (span.y - span.x));
}
