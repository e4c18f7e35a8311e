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

/* 1 where a ray enters through the triangle, -1 where it leaves, and otherwise 0. */
APART wide exact_sense(const struct rays *rays, SHARED const struct candidate *triangle)
{
    /* The corners as each ray sees them. */
    SHARED const coord(*corners)[3] = triangle->shape;
    wide x[3], y[3], areas[3];
    UNROLL for (int i = 0; i < 3; i++)
    {
        strip across = fma(rays->slope_x, (strip)-corners[i][2], corners[i][0] - rays->x);
        strip down = fma(rays->slope_y, (strip)-corners[i][2], corners[i][1] - rays->y);
        x[i] = IN_COLUMNS(across);
        y[i] = IN_ROWS(down);
    }
    UNROLL for (int i = 0; i < 3; i++) areas[i] = determinant(x[i], y[i], x[(i + 1) % 3], y[(i + 1) % 3]);
    wide least = wide_lesser(areas[0], wide_lesser(areas[1], areas[2]));
    wide most = wide_greater(areas[0], wide_greater(areas[1], areas[2]));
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
    return most < 0 ? (wide)1 : least > 0 ? (wide)-1 : (wide)0;
}

INLINE wide triangle_depth(const struct rays *rays, SHARED const struct candidate *triangle)
{
    /* The nudge only decides which triangle a ray meets, and is taken back for the depth. */
    SHARED const coord *normal = triangle->centre, *corner = triangle->shape[0];
    strip aside_x = normal[0] * (corner[0] - rays->x - rays->slope_x * corner[2]);
    strip aside_y = normal[1] * (corner[1] - rays->y - rays->slope_y * corner[2]) + triangle->nudge;
    strip along_x = normal[0] * rays->slope_x + normal[2], along_y = normal[1] * rays->slope_y;
    wide z = corner[2] + (IN_COLUMNS(aside_x) + IN_ROWS(aside_y)) / (IN_COLUMNS(along_x) + IN_ROWS(along_y));
    return wide_lesser(wide_greater(z, (wide)triangle->near), (wide)triangle->far);
}

#if HAS_SKETCHES
INLINE bool any_float(int16 lanes)
{
    lanes.lo |= lanes.hi;
#if HAS_CPU_BUILTINS && defined(__AVX__)
    return __builtin_ia32_movmskps256(as_float8(lanes.lo));
#else
    return any(lanes.lo);
#endif
}

/* Finds the rays that miss the triangle, and returns false where one passes within rounding of an edge.
 * `line` is the column and row of the rays in their square. */
INLINE bool sketch_triangle(int2 line, const struct candidate *triangle, int16 *misses)
{
    float16 x = (float)(4 * line.x) + (float16)(0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3);
    float16 y = (float)(4 * line.y) + (float16)(0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3);
    const float(*edges)[4] = (const float(*)[4])triangle->edges;
    float16 least = edges[0][0] * x + (edges[1][0] * y + edges[2][0]);
    UNROLL for (int i = 1; i < 3; i++)
    {
        float16 area = edges[0][i] * x + (edges[1][i] * y + edges[2][i]);
        least = area < least ? area : least;
    }
    *misses = least < 0;
    return !any_float(fabs(least) <= triangle->doubt);
}
#endif

INLINE void cross_triangle(struct stretch *stretch, struct store *store, const struct rays *rays, int2 line,
                           SHARED const struct candidate *triangle)
{
#if HAS_SKETCHES
    int16 misses;
    bool is_clear = sketch_triangle(line, triangle, &misses);
    if (is_clear && !any_float(~misses))
        return;
    wide sense = !is_clear                ? exact_sense(rays, triangle)
                 : convert_long16(misses) ? (wide)0
                                          : (wide)(triangle->enters ? 1 : -1);
#else
    wide sense = exact_sense(rays, triangle);
    if (!WIDE_ANY(sense != 0))
        return;
#endif
    global const struct member *member = triangle->member;
    wide z = triangle_depth(rays, triangle);
    sense = z >= first_needed(member, stretch->near, stretch->counted) & z < stretch->far ? sense : (wide)0;
    coord near = stretch->is_thin ? INFINITY : stretch->near;
    stretch->winding += z < near ? sense : (wide)0;
    insert_sorted(store->sorted, stretch->hit_count,
                  z >= near & sense != 0 ? hit_make(z, sense) : (wide)INFINITY);
    if (!WIDE_ANY(store->sorted[stretch->hit_count] < INFINITY))
        return;
    if (stretch->hit_count < MOST_HITS)
        stretch->hit_count++;
    else
        overflow_with_hits(stretch, store);
}

/* Turns the crossings into pieces. */
INLINE void cut_surface(struct stretch *stretch, struct store *store, SHARED const struct candidate *surface)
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
