/* Adds thickness that the host has worked out for the covered samples, row after row. */
#include "bodies/rays.cl"

kernel void add_thickness(CAST_PARAMETERS, global const coord *thickness, int2 corner, int width)
{
    int2 sample = cast_sample(&cast);
    if (cast_covers(&cast, sample))
        cast_add(&cast, maps, sample, cast.target,
                 thickness[(size_t)(sample.y - corner.y) * width + (sample.x - corner.x)]);
}
