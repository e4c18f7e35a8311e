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

kernel void project_lens(CAST_PARAMETERS, const struct lens lens)
{
    int2 sample = cast_sample(&cast);
    if (!cast_covers(&cast, sample))
        return;
    struct ray ray = cast_ray(&cast, spans, sample);
    coord middle = (lens.count - 1) / 2, thickness = 0;
    coord from = ray_point(ray, ray.least).z / lens.spacing + middle;
    coord to = ray_point(ray, ray.greatest).z / lens.spacing + middle;
    coord first = greater(floor(lesser(from, to) + 0.5f), 0),
          last = lesser(floor(greater(from, to) + 0.5f), lens.count - 1);
    bool all_alike = ray.direction.x == 0 && ray.direction.y == 0 && lesser(from, to) < -1 &&
                     greater(from, to) > lens.count;
    for (coord i = first; i <= (all_alike ? first : last); i++)
        thickness += path_in_lens(ray, &lens, (i - middle) * lens.spacing);
    cast_add(&cast, maps, sample, cast.target, all_alike ? thickness * lens.count : thickness);
}
