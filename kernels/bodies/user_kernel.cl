/* Calls the function of a [kernel] section, whose source follows this file. */
#include "bodies/rays.cl"

coord thickness(struct ray ray, global const coord *parameters);

kernel void project_user_kernel(CAST_PARAMETERS, coord size_x, coord size_y, coord size_z,
                                global const coord *parameters)
{
    int2 sample = cast_sample(&cast);
    if (!cast_covers(&cast, sample))
        return;
    struct ray ray = cast_ray(&cast, spans, sample);
    coord2 span = span_in_box(ray, (coord3)(size_x, size_y, size_z));
    if (span.x >= span.y)
        return;
    ray.least = span.x;
    ray.greatest = span.y;
    coord path = thickness(ray, parameters);
    cast_add(&cast, maps, sample, cast.target, path > 0 ? lesser(path, MAXFLOAT) : 0);
}
