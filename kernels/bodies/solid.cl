/* The twins of the structs in src/bodies/solid.h. */
#include "bodies/rays.cl"

struct convex {
    coord low[3], high[3], scale[3], cut[4];
    coord has_faces, is_round; /* 0 or 1 */
};

struct solid {
    struct convex hull, hole;
    coord is_hollow;
};

INLINE coord2 span_in_convex(coord2 span, struct ray ray, const struct convex *convex)
{
    if (convex->has_faces != 0) {
        span = span_between(span, ray.origin.x, ray.direction.x, convex->low[0], convex->high[0]);
        span = span_between(span, ray.origin.y, ray.direction.y, convex->low[1], convex->high[1]);
        span = span_between(span, ray.origin.z, ray.direction.z, convex->low[2], convex->high[2]);
        coord3 normal = (coord3)(convex->cut[0], convex->cut[1], convex->cut[2]);
        span = span_between(span, inner(ray.origin, normal), inner(ray.direction, normal), -INFINITY,
                            convex->cut[3]);
    }
    if (convex->is_round != 0) {
        coord3 scale = (coord3)(convex->scale[0], convex->scale[1], convex->scale[2]);
        span = span_within_unit(span, ray.origin * scale, ray.direction * scale);
    }
    return span;
}
