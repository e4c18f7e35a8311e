/* The pieces of the solids that have a closed form. */
#include "bodies/solids/pieces.cl"

INLINE void cut_convex(struct stretch *stretch, struct store *store, const struct rays *rays,
                       const struct candidate *candidate)
{
    global const struct solid *solid = &candidate->member->solid;
    struct pose pose = candidate->member->pose;
    struct bundle own = bundle_enter(
        (struct bundle){{rays->x, rays->y, (wide)0}, {rays->slope_x, rays->slope_y, (wide)1}, stretch->spans},
        &pose);
    struct spans hull = spans_in_convex(own.spans, own, &solid->hull);
    if (solid->is_hollow != 0) {
        struct spans hole = spans_in_convex(hull, own, &solid->hole);
        add_piece(stretch, store, candidate, hull.least, hole.least < hole.greatest ? hole.least : hull.least,
                  false);
        hull.least = hole.least < hole.greatest ? hole.greatest : hull.least;
    }
    add_piece(stretch, store, candidate, hull.least, hull.greatest, false);
}

/* From the candidate's centre to where the rays pass its z. */
INLINE struct vectors rays_beside(const struct rays *rays, const struct candidate *candidate)
{
    const coord *centre = candidate->centre;
    return (struct vectors){rays->x - centre[0] + rays->slope_x * centre[2],
                            rays->y - centre[1] + rays->slope_y * centre[2], (wide)0};
}

INLINE void cut_sphere(struct stretch *stretch, struct store *store, const struct rays *rays,
                       const struct candidate *sphere)
{
    struct vectors offset = rays_beside(rays, sphere);
    wide lean = offset.x * rays->slope_x + offset.y * rays->slope_y, back = lean * rays->shrink;
    wide depth = sphere->shape.square - offset.x * offset.x - offset.y * offset.y + lean * back;
    if (!WIDE_ANY(depth > 0))
        return;
    wide middle = sphere->centre[2] - back, reach = sqrt(wide_greater(depth, (wide)0) * rays->shrink);
    add_piece(stretch, store, sphere, middle - reach, middle + reach, true);
}

INLINE struct vectors grain_enter(const struct candidate *grain, struct vectors v)
{
    const coord(*rows)[3] = grain->shape.rows;
    return (struct vectors){vectors_along(v, rows[0][0], rows[0][1], rows[0][2]),
                            vectors_along(v, rows[1][0], rows[1][1], rows[1][2]),
                            vectors_along(v, rows[2][0], rows[2][1], rows[2][2])};
}

INLINE void cut_grain(struct stretch *stretch, struct store *store, const struct rays *rays,
                      const struct candidate *grain)
{
    coord z = grain->centre[2];
    struct vectors origin = grain_enter(grain, rays_beside(rays, grain));
    struct vectors direction = grain_enter(grain, (struct vectors){rays->slope_x, rays->slope_y, (wide)1});
    struct spans spans = {(wide)(grain->near - z), (wide)(grain->far - z)};
    if (grain->kind == FIBRES) {
        spans = spans_between(spans, origin.y, direction.y, -1, 1);
        origin.y = direction.y = 0;
    }
    spans = spans_within_unit(spans, origin, direction);
    add_piece(stretch, store, grain, z + spans.least, z + spans.greatest, true);
}
