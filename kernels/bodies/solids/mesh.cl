/* The pieces of a closed surface. Each ray sorts its crossings, and is within wherever the surface winds
 * around it at least once. */
#include "bodies/solids/pieces.cl"

/* A crossing is its z, whose last bit is set where the ray enters. A lane without one holds infinity. */
INLINE wide hit_make(wide z, wide sense)
{
    return AS_WIDE((AS_BITS(z) & ~(wide_bits)1) | (sense > 0 ? (wide_bits)1 : (wide_bits)0));
}

INLINE wide hit_sense(wide hit)
{
    return hit == INFINITY ? (wide)0 : (AS_BITS(hit) & 1) != 0 ? (wide)1 : (wide)-1;
}

static coord middle_of_hits(const struct store *store, coord far)
{
    coord sum = 0;
    ROLLED
    for (int i = 0; i < MOST_HITS; i++)
        sum += lesser(lane_range(store->sorted[i], store->sorted[i]).x, far);
    return sum / MOST_HITS;
}

INLINE void overflow_with_hits(struct stretch *stretch, const struct store *store)
{
    if (!stretch->is_full)
        stretch->crowd = middle_of_hits(store, stretch->far);
    stretch->is_full = true;
}

/* Kahan's determinant. Its sign is exact, so two triangles always agree about the edge between them. */
INLINE wide determinant(wide ax, wide ay, wide bx, wide by)
{
    wide product = ay * bx;
    return fma(ax, by, -product) + fma(-ay, bx, product);
}

INLINE void cross_triangle(struct stretch *stretch, struct store *store, const struct rays *rays,
                           const struct candidate *triangle)
{
    /* The corners as each ray sees them. */
    const coord(*corners)[3] = triangle->shape.corners;
    wide x[3], y[3], areas[3];
    UNROLL for (int i = 0; i < 3; i++)
    {
        x[i] = fma(rays->slope_x, (wide)-corners[i][2], corners[i][0] - rays->x);
        y[i] = fma(rays->slope_y, (wide)-corners[i][2], corners[i][1] - rays->y);
    }
    UNROLL for (int i = 0; i < 3; i++) areas[i] = determinant(x[i], y[i], x[(i + 1) % 3], y[(i + 1) % 3]);
    wide least = wide_lesser(areas[0], wide_lesser(areas[1], areas[2]));
    wide most = wide_greater(areas[0], wide_greater(areas[1], areas[2]));
    if (!WIDE_ANY(least >= 0 | most <= 0))
        return;
    if (WIDE_ANY(least == 0 | most == 0)) {
        /* A ray on an edge counts as moved by an infinitely small step along x and a yet smaller one along y,
         * and so belongs to just one triangle. */
        UNROLL for (int i = 0; i < 3; i++)
        {
            int next = (i + 1) % 3;
            areas[i] = areas[i] != 0 ? areas[i] : y[i] != y[next] ? y[i] - y[next] : x[next] - x[i];
        }
        least = wide_lesser(areas[0], wide_lesser(areas[1], areas[2]));
        most = wide_greater(areas[0], wide_greater(areas[1], areas[2]));
    }
    wide sense = most < 0 ? (wide)1 : least > 0 ? (wide)-1 : (wide)0;

    /* The nudge only decides which triangle a ray meets, and is taken back for the depth. */
    global const struct member *member = triangle->member;
    const coord *normal = triangle->centre;
    wide aside = normal[0] * (x[0] + nudge_along(&member->pose, 0)) +
                 normal[1] * (y[0] + nudge_along(&member->pose, 1));
    wide z = corners[0][2] + aside / (normal[0] * rays->slope_x + normal[1] * rays->slope_y + normal[2]);
    z = wide_lesser(wide_greater(z, (wide)triangle->near), (wide)triangle->far);

    sense = z >= first_needed(member, stretch->near, stretch->counted) & z < stretch->far ? sense : (wide)0;
    coord near = stretch->is_thin ? INFINITY : stretch->near;
    stretch->winding += z < near ? sense : (wide)0;
    wide hit = z >= near & sense != 0 ? hit_make(z, sense) : (wide)INFINITY;
    insert_sorted(store->sorted, stretch->hit_count, hit);
    if (!WIDE_ANY(store->sorted[stretch->hit_count] < INFINITY))
        return;
    if (stretch->hit_count < MOST_HITS)
        stretch->hit_count++;
    else
        overflow_with_hits(stretch, store);
}

/* Turns the crossings into pieces. */
INLINE void cut_surface(struct stretch *stretch, struct store *store, const struct candidate *surface)
{
    int number = surface->member->mesh_number;
    bool is_carried = surface->kind == MESH && number < CARRIED_MESHES;
    wide winding = stretch->winding, start = stretch->near;
    if (is_carried && stretch->counted > -INFINITY)
        winding += store->windings[0][number];
    for (int i = 0; i <= stretch->hit_count && !stretch->is_full; i++) {
        wide hit = i < stretch->hit_count ? store->sorted[i] : (wide)INFINITY;
        wide end = wide_lesser(hit, (wide)stretch->far);
        if (WIDE_ANY(winding > 0))
            add_piece(stretch, store, surface, start, winding > 0 ? end : start, false);
        winding += hit_sense(hit);
        start = end;
    }
    if (is_carried)
        store->windings[1][number] = winding;
    stretch->hit_count = 0;
    stretch->winding = 0;
}
