/* The pieces of the solids that have a closed form. */
#include "bodies/solids/pieces.cl"

INLINE struct vectors rays_direction(const struct rays *rays)
{
    return (struct vectors){IN_COLUMNS(rays->slope_x), IN_ROWS(rays->slope_y), (wide)1};
}

/* Where the rays miss the hole, it is empty and lies at the start of the hull. */
APART struct spans spans_in_solid(const struct rays *rays, SHARED const struct candidate *candidate,
                                  struct spans spans, struct spans *hole)
{
    global const struct solid *solid = &candidate->member->solid;
    struct pose pose = candidate->member->pose;
    struct vectors origin = {IN_COLUMNS(rays->x), IN_ROWS(rays->y), (wide)0};
    struct bundle own = bundle_enter((struct bundle){origin, rays_direction(rays), spans}, &pose);
    struct spans hull = spans_in_convex(spans, own, &solid->hull);
    *hole = (struct spans){hull.least, hull.least};
    if (candidate->has_hole) {
        struct spans met = spans_in_convex(hull, own, &solid->hole);
        *hole = (struct spans){met.least < met.greatest ? met.least : hull.least,
                               met.least < met.greatest ? met.greatest : hull.least};
    }
    return hull;
}

INLINE void cut_convex(struct stretch *stretch, struct store *store, const struct rays *rays,
                       SHARED const struct candidate *candidate)
{
    struct spans hole, hull = spans_in_solid(rays, candidate, stretch->spans, &hole);
    if (candidate->has_hole)
        add_piece(stretch, store, candidate, hull.least, hole.least, false);
    add_piece(stretch, store, candidate, hole.greatest, hull.greatest, false);
}

struct sphere {
    coord x, y, z, square;
};

INLINE struct sphere sphere_of(SHARED const struct candidate *ball)
{
    return (struct sphere){ball->centre[0], ball->centre[1], ball->centre[2], ball->shape[0][0]};
}

/* From a centre to where the rays pass its z. */
INLINE void rays_beside(const struct rays *rays, struct sphere ball, strip *x, strip *y)
{
    *x = rays->x - ball.x + rays->slope_x * ball.z;
    *y = rays->y - ball.y + rays->slope_y * ball.z;
}

/* Also gives how far before the centre's z the chord's middle lies. Its root has the precision of the maps.
 */
INLINE wide sphere_chord(const struct rays *rays, struct sphere sphere, wide *back)
{
    strip x, y;
    rays_beside(rays, sphere, &x, &y);
    strip lean_x = x * rays->slope_x, lean_y = y * rays->slope_y, rest = sphere.square - x * x, down = y * y;
    wide lean = IN_COLUMNS(lean_x) + IN_ROWS(lean_y);
    *back = lean * rays->shrink;
    wide_real depth = TO_WIDE_REAL(IN_COLUMNS(rest) - IN_ROWS(down) + lean * *back);
    return TO_WIDE(2 * sqrt(depth > 0 ? depth : 0));
}

INLINE struct vectors grain_enter(SHARED const struct candidate *grain, struct vectors v)
{
    SHARED const coord(*rows)[3] = grain->shape;
    return (struct vectors){vectors_along(v, rows[0][0], rows[0][1], rows[0][2]),
                            vectors_along(v, rows[1][0], rows[1][1], rows[1][2]),
                            vectors_along(v, rows[2][0], rows[2][1], rows[2][2])};
}

/* From the z of its centre. */
INLINE struct spans spans_in_grain(const struct rays *rays, SHARED const struct candidate *grain)
{
    strip x, y;
    rays_beside(rays, sphere_of(grain), &x, &y);
    struct vectors origin = grain_enter(grain, (struct vectors){IN_COLUMNS(x), IN_ROWS(y), (wide)0});
    struct vectors direction = grain_enter(grain, rays_direction(rays));
    struct spans spans = {(wide)(grain->near - grain->centre[2]), (wide)(grain->far - grain->centre[2])};
    if (grain->kind == FIBRES) {
        spans = spans_between(spans, origin.y, direction.y, -1, 1);
        origin.y = direction.y = 0;
    }
    return spans_within_unit(spans, origin, direction);
}

INLINE struct spans spans_in_ball(const struct rays *rays, SHARED const struct candidate *ball)
{
    coord z = ball->centre[2];
    if (HAS_GRAINS && (!HAS_SPHERES || ball->kind != SPHERES)) {
        struct spans spans = spans_in_grain(rays, ball);
        return (struct spans){z + spans.least, z + spans.greatest};
    }
    wide back, reach = sphere_chord(rays, sphere_of(ball), &back) * (rays->stretch * rays->shrink / 2);
    return (struct spans){z - back - reach, z - back + reach};
}

INLINE void cut_ball(struct stretch *stretch, struct store *store, const struct rays *rays,
                     SHARED const struct candidate *ball)
{
    struct spans spans = spans_in_ball(rays, ball);
    add_piece(stretch, store, ball, spans.least, spans.greatest, true);
}
