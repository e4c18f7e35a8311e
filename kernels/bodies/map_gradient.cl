/* The transpose of map.cl's derivative. A path grows where its ray crosses either surface. Where the map has
 * no thickness, this is the gradient as it gains some. */
#include "bodies/map.cl"
#include "scatter.cl"

/* What the rays through one cell have for the pixels of its patch. It saves atomic additions. */
struct pending {
    int cell[2];
    bool is_filled;
    struct patch sums;
};

INLINE void flush(struct pending *pending, const struct map *map, global real *gradient)
{
    for (int y = 0; y < 4 && pending->is_filled; y++) {
        global real *row =
            gradient + (size_t)within_map(map, 1, pending->cell[1] + y - 2) * (size_t)map->size[0];
        const coord4 sums = pending->sums.rows[y];
        const coord values[4] = {sums.x, sums.y, sums.z, sums.w};
        UNROLL for (int x = 0; x < 4; x++) if (values[x] != 0)
            scatter(row + within_map(map, 0, pending->cell[0] + x - 2), (real)values[x]);
        pending->sums.rows[y] = 0;
    }
    pending->is_filled = false;
}

/* The transpose of patch_reach. */
INLINE void spread(struct pending *pending, const struct map *map, global real *gradient, const int *cell,
                   coord x, coord y, coord slope)
{
    if (slope == 0)
        return;
    if (cell[0] != pending->cell[0] || cell[1] != pending->cell[1])
        flush(pending, map, gradient);
    coord4 along = weights_at(map->degree, x) * (slope / 2), down = weights_at(map->degree, y);
    pending->sums.rows[0] += down.x * along;
    pending->sums.rows[1] += down.y * along;
    pending->sums.rows[2] += down.z * along;
    pending->sums.rows[3] += down.w * along;
    pending->cell[0] = cell[0];
    pending->cell[1] = cell[1];
    pending->is_filled = true;
}

/* How positive_share grows with its parabola's values at 0, 1/2 and 1. The ends tell whether there is one
 * root, so that a root on the border of two cells counts once. */
INLINE coord3 share_slopes(coord a, coord b, coord c, coord at_end)
{
    coord square = b * b - 4 * a * c;
    if (!(square > 0))
        return 0;
    coord root = sqrt(square), q = -(b + (b < 0 ? -root : root)) / 2;
    coord roots[2] = {c / q, a != 0 ? q / a : -FLT_MAX};
    bool crosses = (c > 0) != (at_end > 0), is_second = fabs(roots[1] - 0.5f) < fabs(roots[0] - 0.5f);
    bool dips = roots[0] > 0 && roots[0] < 1 && roots[1] > 0 && roots[1] < 1;
    coord3 slopes = 0;
    UNROLL for (int i = 0; i < 2; i++) if (crosses ? i == is_second : dips)
    {
        coord s = within_unit(roots[i]);
        slopes += (coord3)((1 - s) * (1 - 2 * s), 4 * s * (1 - s), s * (2 * s - 1)) / root;
    }
    return slopes;
}

/* Of cell_path, by the reach at its three places. */
INLINE coord3 cell_slopes(const struct map *map, const struct patch *patch, const struct line *line,
                          const int *cell, coord t, coord end)
{
    coord length = end - t, scale = 1 / map->thickest, reach[3];
    cell_reaches(map, patch, line, cell, t, length, reach);
    coord c = reach[0], a = 2 * (reach[2] - 2 * reach[1] + c), b = reach[2] - c - a;
    coord z = (line->origin[2] + t * line->direction[2]) * scale,
          last_z = (line->origin[2] + end * line->direction[2]) * scale, dz = last_z - z;
    if (greater(c, reach[2]) + fabs(a) / 4 < 0 ||
        positive_share(a, b - dz, c - z) < positive_share(-a, -b - dz, -c - z))
        return 0;
    return length * scale *
           (share_slopes(a, b - dz, c - z, reach[2] - last_z) +
            share_slopes(-a, -b - dz, -c - z, -reach[2] - last_z));
}

INLINE void reverse_ray(struct pending *pending, const struct map *map, global const real *values,
                        global real *gradient, struct ray ray, coord slope)
{
    struct line line;
    coord2 span, within = enter_map(map, ray, &line, &span);
    if (!(within.x < within.y))
        return;
    int first[3] = {0, 0, 0}, last[3] = {last_cell(map, 0), last_cell(map, 1), 0};
    struct walk walk = walk_begin(&line, within.x, 1, first, last);
    if (line.direction[0] == 0 && line.direction[1] == 0) {
        struct patch patch = patch_load(map, values, walk.cell);
        coord x = snap(line.origin[0] - walk.cell[0], map->size[0]),
              y = snap(line.origin[1] - walk.cell[1], map->size[1]);
        coord reach = patch_reach(&patch, map->degree, x, y);
        span += line.origin[2] * line.direction[2];
        int surfaces = (span.x <= reach && reach < span.y) + (span.x < -reach && -reach <= span.y);
        spread(pending, map, gradient, walk.cell, x, y, reach >= 0 ? surfaces * slope : 0);
        return;
    }
    for (coord t = within.x;;) {
        coord exit = walk_exit(&walk), end = lesser(greater(exit, t), within.y);
        struct patch patch = patch_load(map, values, walk.cell);
        coord3 slopes = slope * cell_slopes(map, &patch, &line, walk.cell, t, end);
        for (int i = 0; i < 3; i++) {
            coord at = t + (end - t) * i / 2;
            spread(pending, map, gradient, walk.cell, line.origin[0] + at * line.direction[0] - walk.cell[0],
                   line.origin[1] + at * line.direction[1] - walk.cell[1],
                   i == 0   ? slopes.x
                   : i == 1 ? slopes.y
                            : slopes.z);
        }
        if (!(exit < within.y))
            break;
        t = end;
        walk_step(&walk, &line, exit, 1, first, last);
    }
}

/* A work-item takes `run` samples of a row. */
kernel void reverse_map(CAST_PARAMETERS, const struct map map, global const real *values,
                        global real *gradient, int run)
{
    struct pending pending = {{0, 0}, false, {{0, 0, 0, 0}}};
    int2 sample = (int2)(cast.low[0] + (int)get_global_id(0) * run, cast.low[1] + (int)get_global_id(1));
    for (int i = 0; i < run && cast_covers(&cast, sample); i++, sample.x++) {
        coord slope = cast_slope(&cast, maps, sample, cast.target);
        if (slope != 0)
            reverse_ray(&pending, &map, values, gradient, cast_ray(&cast, spans, sample), slope);
    }
    flush(&pending, &map, gradient);
}
