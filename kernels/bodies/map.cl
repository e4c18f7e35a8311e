/* A thickness map as the solid |z| < T(x, y) / 2. The cells of the walk are the pixels where T is constant in
 * each, and otherwise lie between their centres. */
#include "bodies/walk.cl"

struct map {
    coord size[2], pixel[2], thickest;
    coord degree; /* of the interpolation: 0, 1 or 3 */
};

#if HAS_DOUBLE
#define COORD_EPSILON DBL_EPSILON
#else
#define COORD_EPSILON FLT_EPSILON
#endif

/* Of the pixels from cell - 2 to cell + 1. The cubic is Catmull and Rom's. */
INLINE coord4 weights_at(coord degree, coord s)
{
    coord r = 1 - s;
    return degree == 0 ? (coord4)(0, 0, 1, 0)
           : degree == 1
               ? (coord4)(0, r, s, 0)
               : (coord4)(-s * r * r, r * (2 + s * (2 - 3 * s)), s * (2 + r * (2 - 3 * r)), -s * s * r) / 2;
}

INLINE coord weigh(coord4 weights, coord4 values)
{
    return weights.x * values.x + weights.y * values.y + weights.z * values.z + weights.w * values.w;
}

struct patch {
    coord4 rows[4];
};

INLINE int within_map(const struct map *map, int axis, int pixel)
{
    return pixel < 0 ? 0 : pixel < (int)map->size[axis] ? pixel : (int)map->size[axis] - 1;
}

INLINE struct patch patch_load(const struct map *map, global const real *values, const int *cell)
{
    struct patch patch;
    UNROLL for (int y = 0; y < 4; y++)
    {
        global const real *row = values + (size_t)within_map(map, 1, cell[1] + y - 2) * (size_t)map->size[0];
        patch.rows[y] =
            (coord4)((coord)row[within_map(map, 0, cell[0] - 2)], (coord)row[within_map(map, 0, cell[0] - 1)],
                     (coord)row[within_map(map, 0, cell[0])], (coord)row[within_map(map, 0, cell[0] + 1)]);
    }
    return patch;
}

/* Half the thickness. The cubic may take it below zero. */
INLINE coord patch_reach(const struct patch *patch, coord degree, coord x, coord y)
{
    coord4 along = weights_at(degree, x);
    return weigh(weights_at(degree, y),
                 (coord4)(weigh(along, patch->rows[0]), weigh(along, patch->rows[1]),
                          weigh(along, patch->rows[2]), weigh(along, patch->rows[3]))) /
           2;
}

INLINE coord within_unit(coord s)
{
    return lesser(greater(s, 0), 1);
}

/* The share of 0 < s < 1 where a s^2 + b s + c > 0. */
INLINE coord positive_share(coord a, coord b, coord c)
{
    coord root = sqrt(greater(b * b - 4 * a * c, 0)), q = -(b + (b < 0 ? -root : root)) / 2;
    coord one = q != 0 ? within_unit(c / q) : 0, other = a != 0 ? within_unit(q / a) : 0;
    coord ends[4] = {0, lesser(one, other), greater(one, other), 1}, share = 0;
    UNROLL for (int i = 0; i < 3; i++)
    {
        /* Not the middle, where a double root of a symmetric cell would lie. */
        coord s = ends[i] + (ends[i + 1] - ends[i]) * 0.47f;
        share += (a * s + b) * s + c > 0 ? ends[i + 1] - ends[i] : 0;
    }
    return share;
}

/* The upper surface at the start, middle and end of a path through a cell, over the map's greatest thickness.
 */
INLINE void cell_reaches(const struct map *map, const struct patch *patch, const struct line *line,
                         const int *cell, coord t, coord length, coord *reach)
{
    coord scale = 1 / map->thickest;
    UNROLL for (int i = 0; i < 3; i++)
    {
        coord at = t + length * i / 2;
        reach[i] =
            scale * patch_reach(patch, map->degree, line->origin[0] + at * line->direction[0] - cell[0],
                                line->origin[1] + at * line->direction[1] - cell[1]);
    }
}

/* The path from t to `end` below the upper surface, less that below the lower one. Along it the surface is
 * taken as a parabola, which a bilinear one is. */
INLINE coord cell_path(const struct map *map, const struct patch *patch, const struct line *line,
                       const int *cell, coord t, coord end)
{
    coord length = end - t, scale = 1 / map->thickest, reach[3];
    cell_reaches(map, patch, line, cell, t, length, reach);
    coord c = reach[0], a = 2 * (reach[2] - 2 * reach[1] + c), b = reach[2] - c - a;
    coord z = (line->origin[2] + t * line->direction[2]) * scale, dz = length * line->direction[2] * scale;
    coord highest = greater(c, reach[2]) + fabs(a) / 4;
    if (highest <= 0 || lesser(z, z + dz) > highest || greater(z, z + dz) < -highest)
        return 0;
    return length * greater(positive_share(a, b - dz, c - z) - positive_share(-a, -b - dz, -c - z), 0);
}

/* Takes the rounding out of a sample that lies on a pixel's centre. */
INLINE coord snap(coord fraction, coord size)
{
    coord rounding = 2 * COORD_EPSILON * size;
    return fraction < rounding ? 0 : fraction > 1 - rounding ? 1 : fraction;
}

/* Takes a ray to the cells. `span` is its part over the map, and the result that within the map's bounds. */
INLINE coord2 enter_map(const struct map *map, struct ray ray, struct line *line, coord2 *span)
{
    coord blend = lesser(map->degree, 1);
    coord3 pixel = (coord3)(map->pixel[0], map->pixel[1], 1);
    *line = line_make(ray.origin / pixel + (coord3)(map->size[0] + blend, map->size[1] + blend, 0) / 2,
                      ray.direction / pixel);
    *span = ray_span(ray);
    for (int axis = 0; axis < 2; axis++)
        *span = span_between(*span, line->origin[axis], line->direction[axis], blend / 2,
                             map->size[axis] + blend / 2);
    return span_between(*span, line->origin[2], line->direction[2], -map->thickest / 2, map->thickest / 2);
}

INLINE int last_cell(const struct map *map, int axis)
{
    return (int)(map->size[axis] + lesser(map->degree, 1)) - 1;
}

kernel void project_map(CAST_PARAMETERS, const struct map map, global const real *values)
{
    int2 sample = cast_sample(&cast);
    if (!cast_covers(&cast, sample))
        return;
    struct line line;
    coord2 span, within = enter_map(&map, cast_ray(&cast, spans, sample), &line, &span);
    if (!(within.x < within.y))
        return;

    int first[3] = {0, 0, 0}, last[3] = {last_cell(&map, 0), last_cell(&map, 1), 0};
    struct walk walk = walk_begin(&line, within.x, 1, first, last);
    coord path = 0;
    if (line.direction[0] == 0 && line.direction[1] == 0) {
        struct patch patch = patch_load(&map, values, walk.cell);
        coord reach = patch_reach(&patch, map.degree, snap(line.origin[0] - walk.cell[0], map.size[0]),
                                  snap(line.origin[1] - walk.cell[1], map.size[1]));
        coord middle = -line.origin[2] * line.direction[2];
        path = span_length(span_meet(span - middle, (coord2)(-reach, reach)));
    } else {
        for (coord t = within.x;;) {
            coord exit = walk_exit(&walk), end = lesser(greater(exit, t), within.y);
            struct patch patch = patch_load(&map, values, walk.cell);
            path += cell_path(&map, &patch, &line, walk.cell, t, end);
            if (!(exit < within.y))
                break;
            t = end;
            walk_step(&walk, &line, exit, 1, first, last);
        }
    }
    cast_add(&cast, maps, sample, cast.target, path);
}
