/* The exact path of each ray in every voxel. Uniform bricks are crossed in one step. */
#include "bodies/voxels.cl"

/* Labels count from 1 and go to their maps run by run. Densities are summed. */
struct tally {
    coord since, sum, bone;
    real value;
};

INLINE void tally_change(struct tally *tally, const struct cast *cast, global real *maps,
                         global const int *targets, const struct grid *grid, coord t, real value)
{
    if (value == tally->value)
        return;
    coord length = t - tally->since;
    if (tally->value > 0 && HAS_LABELS) {
        cast_add(cast, maps, cast_sample(cast), targets[(int)tally->value - 1], length);
    } else if (tally->value > 0) {
        coord2 densities = densities_of(grid, tally->value);
        tally->sum += length * densities.x;
        tally->bone += length * densities.y;
    }
    tally->since = t;
    tally->value = value;
}

/* Takes a ray to the voxels, and returns its part within the block, whose bricks it sets. */
INLINE coord2 enter_grid(const struct grid *grid, struct ray ray, struct line *line, int *first, int *last)
{
    coord2 span = ray_span(ray);
    coord origin[3], direction[3];
    UNROLL for (int i = 0; i < 3; i++)
    {
        coord3 axis = (coord3)(grid->axes[i][0], grid->axes[i][1], grid->axes[i][2]);
        origin[i] = inner(axis, ray.origin) + grid->offset[i];
        direction[i] = inner(axis, ray.direction);
        coord from = i < 2 ? 0 : grid->first_page, to = i < 2 ? grid->size[i] : from + grid->pages;
        span = span_between(span, origin[i], direction[i], from, to);
        first[i] = (int)from / BRICK;
        last[i] = ((int)to - 1) / BRICK;
    }
    *line = line_make((coord3)(origin[0], origin[1], origin[2]),
                      (coord3)(direction[0], direction[1], direction[2]));
    return span;
}

kernel void project_volume(CAST_PARAMETERS, const struct grid grid, global const struct brick *bricks,
                           global const uchar *voxels, int voxel_bytes, global const int *targets)
{
    int2 sample = cast_sample(&cast);
    if (!cast_covers(&cast, sample))
        return;
    struct line line;
    int first[3], last[3];
    coord2 span = enter_grid(&grid, cast_ray(&cast, spans, sample), &line, first, last);
    if (!(span.x < span.y))
        return;

    struct tally tally = {0, 0, 0, 0};
    struct walk outer = walk_begin(&line, span.x, BRICK, first, last);
    for (coord t = span.x;;) {
        coord exit = walk_exit(&outer), end = lesser(greater(exit, t), span.y);
        struct brick brick = brick_at(bricks, first, last, outer.cell);
        if (brick.slot < 0) {
            tally_change(&tally, &cast, maps, targets, &grid, t, brick.value);
        } else {
            int low[3], high[3];
            UNROLL for (int i = 0; i < 3; i++)
            {
                low[i] = outer.cell[i] * BRICK;
                high[i] = low[i] + BRICK - 1;
            }
            for (struct walk walk = walk_begin(&line, t, 1, low, high);;) {
                tally_change(&tally, &cast, maps, targets, &grid, t,
                             voxel_value(voxels, voxel_bytes, brick.slot, walk.cell));
                coord next = walk_exit(&walk);
                if (!(next < end))
                    break;
                t = greater(t, next);
                walk_step(&walk, &line, next, 1, low, high);
            }
        }
        if (!(exit < span.y))
            break;
        t = end;
        walk_step(&outer, &line, exit, BRICK, first, last);
    }
    tally_change(&tally, &cast, maps, targets, &grid, span.y, 0);
    if (!HAS_LABELS)
        cast_add(&cast, maps, sample, cast.target, tally.sum);
    if (HAS_BONE)
        cast_add(&cast, maps, sample, targets[1], tally.bone);
}
