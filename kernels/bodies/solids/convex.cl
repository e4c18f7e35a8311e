/* The twins of the structs in src/bodies/solid.h. */
#include "bodies/bundles.cl"

struct convex {
    coord low[3], high[3], normal[3], limit;
    coord scale[3]; /* one over the radii */
};

struct solid {
    struct convex hull, hole;
    coord is_hollow; /* 0 or 1 */
};

INLINE coord3 convex_scale(global const struct convex *convex)
{
    return (coord3)(convex->scale[0], convex->scale[1], convex->scale[2]);
}

INLINE struct vectors vectors_scale(struct vectors v, global const struct convex *convex)
{
    return (struct vectors){v.x * convex->scale[0], v.y * convex->scale[1], v.z * convex->scale[2]};
}

INLINE struct spans spans_in_convex(struct spans spans, struct bundle rays,
                                    global const struct convex *convex)
{
    if (convex->scale[0] + convex->scale[1] + convex->scale[2] > 0)
        spans = spans_within_unit(spans, vectors_scale(rays.origin, convex),
                                  vectors_scale(rays.direction, convex));
    spans = spans_between(spans, rays.origin.x, rays.direction.x, convex->low[0], convex->high[0]);
    spans = spans_between(spans, rays.origin.y, rays.direction.y, convex->low[1], convex->high[1]);
    spans = spans_between(spans, rays.origin.z, rays.direction.z, convex->low[2], convex->high[2]);
    if (convex->limit != INFINITY) {
        global const coord *normal = convex->normal;
        spans = spans_between(spans, vectors_along(rays.origin, normal[0], normal[1], normal[2]),
                              vectors_along(rays.direction, normal[0], normal[1], normal[2]), -INFINITY,
                              convex->limit);
    }
    return spans;
}

/* No more than the distance of a point from the surface, and negative within. */
INLINE coord convex_distance(global const struct convex *convex, coord3 point)
{
    coord at[3] = {point.x, point.y, point.z}, distance = -INFINITY, square = 0, along = 0, steepest = 0;
    UNROLL for (int axis = 0; axis < 3; axis++)
    {
        coord scaled = at[axis] * convex->scale[axis];
        square += scaled * scaled;
        steepest = greater(steepest, convex->scale[axis]);
        along += at[axis] * convex->normal[axis];
        distance = greater(distance, greater(convex->low[axis] - at[axis], at[axis] - convex->high[axis]));
    }
    distance = greater(distance, along - convex->limit);
    return steepest > 0 ? greater(distance, (sqrt(square) - 1) / steepest) : distance;
}

INLINE coord solid_distance(global const struct solid *solid, coord3 point)
{
    coord distance = convex_distance(&solid->hull, point);
    return solid->is_hollow != 0 ? greater(distance, -convex_distance(&solid->hole, point)) : distance;
}
