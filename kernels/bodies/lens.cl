/* A stack of plates, each hollowed by a paraboloid from either side. */
#include "bodies/rays.cl"

struct lens {
    coord bend[2]; /* a surface lies bend[0] x^2 + bend[1] y^2 above its apex */
    coord web, plate, spacing, count;
};

/* The length of the part of 0 <= t < path where a t^2 + b t + c < 0, for a >= 0. */
INLINE coord length_below_zero(coord a, coord b, coord c, coord path)
{
    coord2 span = (coord2)(0, path);
    if (a == 0)
        return span_length(span_between(span, c, b, -INFINITY, 0));
    coord discriminant = b * b - 4 * a * c;
    if (discriminant <= 0)
        return 0;
    /* This form of the roots stays accurate for rays that run almost along the axis. */
    coord q = -(b + copysign(sqrt(discriminant), b)) / 2, first = q / a, second = c / q;
    return span_length(span_meet(span, (coord2)(lesser(first, second), greater(first, second))));
}

INLINE coord path_in_lens(struct ray ray, const struct lens *lens, coord centre)
{
    coord3 d = ray.direction;
    coord2 span = span_between(ray_span(ray), ray.origin.z - centre, d.z, -lens->plate / 2, lens->plate / 2);
    coord path = span_length(span);
    coord3 p = ray_point(ray, span.x) - (coord3)(0, 0, centre),
           bend = (coord3)(lens->bend[0], lens->bend[1], 0);
    coord a = inner(bend * d, d), b = 2 * inner(bend * p, d), c = inner(bend * p, p) + lens->web / 2;
    return greater(path - length_below_zero(a, b - d.z, c - p.z, path) -
                       length_below_zero(a, b + d.z, c + p.z, path),
                   0);
}

/* Counted in lenses, from the first one's middle. */
INLINE coord place_of(struct ray ray, const struct lens *lens, coord t)
{
    return ray_point(ray, t).z / lens->spacing + (lens->count - 1) / 2;
}

kernel void project_lens(CAST_PARAMETERS, const struct lens lens)
{
    int2 sample = cast_sample(&cast);
    if (!cast_covers(&cast, sample))
        return;
    struct ray ray = cast_ray(&cast, spans, sample);
    coord from = place_of(ray, &lens, ray.least), to = place_of(ray, &lens, ray.greatest), thickness = 0;
    coord last = lesser(floor(greater(from, to) + 0.5f), lens.count - 1);
    for (coord i = greater(floor(lesser(from, to) + 0.5f), 0); i <= last; i++)
        thickness += path_in_lens(ray, &lens, (i - (lens.count - 1) / 2) * lens.spacing);
    cast_add(&cast, maps, sample, cast.target, thickness);
}

/* Of a ray that has the path `each` in every lens. */
INLINE coord path_until(const struct lens *lens, coord each, coord place)
{
    coord before = (coord)(int)lesser(greater(place + 0.5f, 0), lens->count - 1);
    return before * each + lesser(greater((place - before) * lens->spacing + each / 2, 0), each);
}

/* For rays along the axis. */
kernel void project_aligned_lens(CAST_PARAMETERS, const struct lens lens)
{
    int2 sample = cast_sample(&cast);
    if (!cast_covers(&cast, sample))
        return;
    struct ray ray = cast_ray(&cast, spans, sample);
    coord rise = lens.bend[0] * ray.origin.x * ray.origin.x + lens.bend[1] * ray.origin.y * ray.origin.y;
    coord each = lesser(lens.web + 2 * rise, lens.plate);
    coord thickness = path_until(&lens, each, place_of(ray, &lens, greater(ray.greatest, ray.least))) -
                      path_until(&lens, each, place_of(ray, &lens, ray.least));
    cast_add(&cast, maps, sample, cast.target, greater(thickness, -thickness));
}
