/* A thickness map as the solid |z| < T(x, y) / 2. T is constant within a pixel, or bilinear between centres.
 */
#include "bodies/walk.cl"

struct map {
    coord size[2], pixel[2], thickest;
    coord blend; /* 1 for bilinear, 0 for constant */
};

#if HAS_DOUBLE
#define COORD_EPSILON DBL_EPSILON
#else
#define COORD_EPSILON FLT_EPSILON
#endif

/* The thickness at the corners of a cell. Bilinear cells lie between the pixels' centres. */
INLINE coord4 cell_corners(const struct map *map, global const real *values, const int *cell)
{
    int width = (int)map->size[0], height = (int)map->size[1], back = (int)map->blend;
    size_t left = max(cell[0] - back, 0), right = min(cell[0], width - 1);
    size_t top = (size_t)max(cell[1] - back, 0) * width, bottom = (size_t)min(cell[1], height - 1) * width;
    return (coord4)((coord)values[top + left], (coord)values[top + right], (coord)values[bottom + left],
                    (coord)values[bottom + right]);
}

INLINE coord bilinear(coord4 corners, coord x, coord y)
{
    return (1 - y) * ((1 - x) * corners.x + x * corners.y) + y * ((1 - x) * corners.z + x * corners.w);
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

/* The path from t to `end` below the upper surface, less that below the lower one. */
INLINE coord cell_path(const struct line *line, const int *cell, coord4 corners, coord t, coord end,
                       coord scale)
{
    if (corners.x + corners.y + corners.z + corners.w == 0)
        return 0;
    coord length = end - t, dx = length * line->direction[0], dy = length * line->direction[1];
    coord x = line->origin[0] + t * line->direction[0] - cell[0],
          y = line->origin[1] + t * line->direction[1] - cell[1];
    coord z = (line->origin[2] + t * line->direction[2]) * scale, dz = length * line->direction[2] * scale;
    corners *= scale / 2;
    coord twist = corners.x - corners.y - corners.z + corners.w, a = twist * dx * dy,
          c = bilinear(corners, x, y);
    coord b = (corners.y - corners.x + twist * y) * dx + (corners.z - corners.x + twist * x) * dy;
    return length * greater(positive_share(a, b - dz, c - z) - positive_share(-a, -b - dz, -c - z), 0);
}

/* Takes the rounding out of a sample that lies on a pixel's centre. */
INLINE coord snap(coord fraction, coord size)
{
    coord rounding = 2 * COORD_EPSILON * size;
    return fraction < rounding ? 0 : fraction > 1 - rounding ? 1 : fraction;
}

kernel void project_map(CAST_PARAMETERS, const struct map map, global const real *values)
{
    int2 sample = cast_sample(&cast);
    if (!cast_covers(&cast, sample))
        return;
    struct ray ray = cast_ray(&cast, spans, sample);
    coord3 pixel = (coord3)(map.pixel[0], map.pixel[1], 1);
    struct line line =
        line_make(ray.origin / pixel + (coord3)(map.size[0] + map.blend, map.size[1] + map.blend, 0) / 2,
                  ray.direction / pixel);
    coord2 span = ray_span(ray);
    UNROLL for (int axis = 0; axis < 2; axis++) span = span_between(
        span, line.origin[axis], line.direction[axis], map.blend / 2, map.size[axis] + map.blend / 2);
    coord2 within =
        span_between(span, line.origin[2], line.direction[2], -map.thickest / 2, map.thickest / 2);
    if (!(within.x < within.y))
        return;

    int first[3] = {0, 0, 0},
        last[3] = {(int)(map.size[0] + map.blend) - 1, (int)(map.size[1] + map.blend) - 1, 0};
    struct walk walk = walk_begin(&line, within.x, 1, first, last);
    coord path = 0;
    if (line.direction[0] == 0 && line.direction[1] == 0) {
        coord reach =
            bilinear(cell_corners(&map, values, walk.cell), snap(line.origin[0] - walk.cell[0], map.size[0]),
                     snap(line.origin[1] - walk.cell[1], map.size[1])) /
            2;
        coord middle = -line.origin[2] * line.direction[2];
        path = span_length(span_meet(span - middle, (coord2)(-reach, reach)));
    } else {
        for (coord t = within.x;;) {
            coord exit = walk_exit(&walk), end = lesser(greater(exit, t), within.y);
            path +=
                cell_path(&line, walk.cell, cell_corners(&map, values, walk.cell), t, end, 1 / map.thickest);
            if (!(exit < within.y))
                break;
            t = end;
            walk_step(&walk, &line, exit, 1, first, last);
        }
    }
    cast_add(&cast, maps, sample, cast.target, path);
}
