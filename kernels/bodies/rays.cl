/* What every body's kernel needs: the ray of a sample, and the maps that take its thickness. A kernel reads
 *
 *     kernel void project_NAME(CAST_PARAMETERS, ...)
 *     {
 *         int2 sample = cast_sample(&cast);
 *         if (!cast_covers(&cast, sample))
 *             return;
 *         struct ray ray = cast_ray(&cast, spans, sample);
 *         cast_add(&cast, maps, sample, cast.target, thickness);
 *     }
 */

/* Far less than any feature and more than rounding, so that a ray which runs along a face falls on the same
 * side of it at every pixel size. */
#define EDGE_NUDGE ((coord)1e-15f)

/* Takes a point p of the body's frame to rotation * p + position in the plane's. */
struct pose {
    coord rotation[3][3], position[3];
};

/* Filled by syrisc_cast_launch. Samples are counted from the view's corner. */
struct cast {
    struct pose pose;
    coord origin[2], pitch[2], source[3], near, far, sign;
    int first[2], count[2], low[2], high[2];
    int diverges, has_spans, clamps;
    int target; /* the map of the body's first material, or -1 */
};

#define CAST_PARAMETERS const struct cast cast, global real *maps, global const coord2 *spans

/* The points origin + t * direction for least <= t < greatest. In every frame, t is the path in metres from
 * the plane's z = 0. The limits are finite, and may leave nothing between them. */
struct ray {
    coord3 origin, direction;
    coord least, greatest;
};

INLINE int2 cast_sample(const struct cast *cast)
{
    return (int2)(cast->low[0] + (int)get_global_id(0), cast->low[1] + (int)get_global_id(1));
}

INLINE bool cast_covers(const struct cast *cast, int2 sample)
{
    return sample.x >= cast->low[0] && sample.x < cast->high[0] && sample.y >= cast->low[1] &&
           sample.y < cast->high[1];
}

INLINE size_t cast_index(const struct cast *cast, int2 sample)
{
    return (size_t)sample.y * (size_t)cast->count[0] + (size_t)sample.x;
}

/* The built-in is a call on some devices, which keeps the kernel from being vectorised. */
INLINE coord inner(coord3 a, coord3 b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

INLINE coord3 outer_product(coord3 a, coord3 b)
{
    return a.yzx * b.zxy - a.zxy * b.yzx;
}

INLINE coord lesser(coord a, coord b)
{
    return a < b ? a : b;
}

INLINE coord greater(coord a, coord b)
{
    return a > b ? a : b;
}

/* In the plane's frame. */
INLINE struct ray cast_plane_ray(const struct cast *cast, global const coord2 *spans, int2 sample)
{
    coord x = cast->origin[0] + (coord)(cast->first[0] + sample.x) * cast->pitch[0];
    coord y = cast->origin[1] + (coord)(cast->first[1] + sample.y) * cast->pitch[1];
    struct ray ray = {(coord3)(x, y, 0), (coord3)(0, 0, 1), cast->near, cast->far};
    if (cast->diverges) {
        coord3 slope =
            (coord3)((cast->source[0] - x) / cast->source[2], (cast->source[1] - y) / cast->source[2], 1);
        coord stretch = sqrt(inner(slope, slope));
        ray.direction = slope * (1 / stretch);
        ray.least *= stretch;
        ray.greatest *= stretch;
    }
    if (cast->has_spans) {
        coord2 span = spans[cast_index(cast, sample)];
        ray.least = greater(ray.least, span.x);
        ray.greatest = lesser(ray.greatest, span.y);
    }
    return ray;
}

INLINE coord3 pose_unturn(const struct pose *pose, coord3 v)
{
    return (coord3)(pose->rotation[0][0] * v.x + pose->rotation[1][0] * v.y + pose->rotation[2][0] * v.z,
                    pose->rotation[0][1] * v.x + pose->rotation[1][1] * v.y + pose->rotation[2][1] * v.z,
                    pose->rotation[0][2] * v.x + pose->rotation[1][2] * v.y + pose->rotation[2][2] * v.z);
}

/* From the plane's frame into a body's. */
INLINE struct ray ray_enter(struct ray ray, const struct pose *pose)
{
    ray.origin =
        pose_unturn(pose, ray.origin - (coord3)(pose->position[0], pose->position[1], pose->position[2]));
    ray.direction = pose_unturn(pose, ray.direction);
    return ray;
}

/* In the body's frame. */
INLINE struct ray cast_ray(const struct cast *cast, global const coord2 *spans, int2 sample)
{
    return ray_enter(cast_plane_ray(cast, spans, sample), &cast->pose);
}

INLINE coord2 ray_span(struct ray ray)
{
    return (coord2)(ray.least, ray.greatest);
}

INLINE coord3 ray_point(struct ray ray, coord t)
{
    return ray.origin + t * ray.direction;
}

INLINE coord2 span_meet(coord2 a, coord2 b)
{
    return (coord2)(greater(a.x, b.x), lesser(a.y, b.y));
}

INLINE coord span_length(coord2 span)
{
    return greater(span.y - span.x, 0);
}

/* The part of the span where low <= origin + t * direction < high. Either bound may be infinite. */
INLINE coord2 span_between(coord2 span, coord origin, coord direction, coord low, coord high)
{
    coord inverse = 1 / (direction == 0 ? 1 : direction);
    coord a = (low - origin) * inverse, b = (high - origin) * inverse;
    if (direction == 0)
        return (coord2)(span.x, origin + EDGE_NUDGE >= low && origin + EDGE_NUDGE < high ? span.y : span.x);
    return span_meet(span, (coord2)(lesser(a, b), greater(a, b)));
}

/* The part of the ray within a box about the origin. */
INLINE coord2 span_in_box(struct ray ray, coord3 size)
{
    coord2 span = span_between(ray_span(ray), ray.origin.x, ray.direction.x, -size.x / 2, size.x / 2);
    span = span_between(span, ray.origin.y, ray.direction.y, -size.y / 2, size.y / 2);
    return span_between(span, ray.origin.z, ray.direction.z, -size.z / 2, size.z / 2);
}

/* The part of the span where |origin + t * direction| < 1, for a direction of any length. */
INLINE coord2 span_within_unit(coord2 span, coord3 origin, coord3 direction)
{
    coord square = inner(direction, direction), inverse = 1 / (square == 0 ? 1 : square);
    coord middle = -inner(origin, direction) * inverse;
    coord3 nearest = origin + middle * direction;
    coord depth = 1 - inner(nearest, nearest), reach = sqrt(greater(depth, 0) * inverse);
    if (square == 0)
        return (coord2)(span.x, depth > 0 ? span.y : span.x);
    return span_meet(span, (coord2)(middle - reach, middle + reach));
}

/* Adds to one map, or takes from a host's. Only one work-item of a launch may do so for a sample. */
INLINE void cast_add(const struct cast *cast, global real *maps, int2 sample, int target, coord thickness)
{
    if (target < 0)
        return;
    size_t index =
        (size_t)target * (size_t)cast->count[0] * (size_t)cast->count[1] + cast_index(cast, sample);
    real sum = maps[index] + (real)(cast->sign * thickness);
    maps[index] = cast->clamps && sum < 0 ? 0 : sum;
}

/* The transpose of cast_add: by how much the maps' weighted sum grows with the sample's thickness. */
INLINE coord cast_slope(const struct cast *cast, global const real *maps, int2 sample, int target)
{
    return target < 0 ? 0
                      : cast->sign * maps[(size_t)target * (size_t)cast->count[0] * (size_t)cast->count[1] +
                                          cast_index(cast, sample)];
}
