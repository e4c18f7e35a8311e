/* As volume.cl, on a CPU, for a volume with one axis along y, as in any CT scan. The rays of a column then
 * pass through the same stacks of voxels, so a work-item walks once for ROWS of them. Where they meet the
 * same value, it is summed once for all. A place on a ray is given by its z. */
#include "bodies/bundles.cl"
#include "bodies/voxels.cl"

/* As in src/bodies/volume/project.c. */
#define ROWS 32
#define MOST_LABELS 8
#define BUNDLES (ROWS / LANES)
#define SUMS (HAS_LABELS ? MOST_LABELS : 2)

struct column {
    const struct grid *grid;
    global const struct brick *bricks;
    global const uchar *voxels;
    int voxel_bytes, up, first[3], last[3], bottom, top; /* the block's voxels along `up` end before `top` */
    coord heights[2], slopes[2];                         /* in voxels, of the first and the last ray */
    wide each_height[BUNDLES], each_slope[BUNDLES], each_inverse[BUNDLES];
    coord shared[SUMS];
    wide own[SUMS][BUNDLES];
};

/* The lowest and the highest level that the rays reach; those just outside the block stand for all beyond. */
INLINE int2 levels_met(const struct column *c, coord near, coord far)
{
    coord4 heights =
        (coord4)(c->heights[0], c->heights[0], c->heights[1], c->heights[1]) +
        (coord4)(c->slopes[0], c->slopes[0], c->slopes[1], c->slopes[1]) * (coord4)(near, far, near, far);
    coord low = lesser(lesser(heights.x, heights.y), lesser(heights.z, heights.w)),
          high = greater(greater(heights.x, heights.y), greater(heights.z, heights.w));
    return (int2)((int)(lesser(greater(low, c->bottom - 1), c->top) + 1) - 1,
                  (int)(lesser(greater(high, c->bottom - 1), c->top) + 1) - 1);
}

INLINE float value_at(const struct column *c, const int *stack, int level)
{
    if (level < c->bottom || level >= c->top)
        return 0;
    int cell[3], brick_cell[3];
    UNROLL for (int i = 0; i < 3; i++) brick_cell[i] =
        (uint)(cell[i] = i == c->up ? level : stack[i]) / BRICK;
    struct brick brick = brick_at(c->bricks, c->first, c->last, brick_cell);
    return brick.slot < 0 ? brick.value : voxel_value(c->voxels, c->voxel_bytes, brick.slot, cell);
}

INLINE void add_shared(struct column *c, float value, coord length)
{
    if (value > 0 && HAS_LABELS) {
        c->shared[(int)value - 1] += length;
    } else if (value > 0) {
        coord2 densities = densities_of(c->grid, value);
        c->shared[0] += densities.x * length;
        c->shared[1] += densities.y * length;
    }
}

/* The part of each ray's stretch that lies between two levels. */
INLINE void add_own(struct column *c, float value, coord near, coord far, coord low, coord high)
{
    coord2 densities = HAS_LABELS ? (coord2)(1, 0) : densities_of(c->grid, value);
    for (int i = 0; i < BUNDLES; i++) {
        wide a = (low - c->each_height[i]) * c->each_inverse[i],
             b = (high - c->each_height[i]) * c->each_inverse[i];
        wide length = spans_length(
            spans_meet((struct spans){(wide)near, (wide)far}, wide_lesser(a, b), wide_greater(a, b)));
        wide level = c->each_height[i] >= low && c->each_height[i] < high ? (wide)(far - near) : (wide)0;
        length = c->each_slope[i] == 0 ? level : length;
        c->own[HAS_LABELS ? (int)value - 1 : 0][i] += densities.x * length;
        if (HAS_BONE)
            c->own[1][i] += densities.y * length;
    }
}

INLINE void cross_stack(struct column *c, const int *stack, coord near, coord far)
{
    int2 levels = levels_met(c, near, far);
    float value = value_at(c, stack, levels.x);
    for (int since = levels.x, level = since + 1; level <= levels.y + 1; level++) {
        float next = level <= levels.y ? value_at(c, stack, level) : -1;
        if (next == value)
            continue;
        if (since == levels.x && level > levels.y)
            add_shared(c, value, far - near);
        else if (value > 0)
            add_own(c, value, near, far, since, level);
        since = level;
        value = next;
    }
}

/* False, with nothing added, unless all bricks that the rays meet in a stack have one value. */
INLINE bool cross_bricks(struct column *c, const int *stack, coord near, coord far)
{
    int2 levels = levels_met(c, near, far);
    int cell[3] = {stack[0], stack[1], stack[2]};
    float value = levels.x < c->bottom || levels.y >= c->top ? 0 : -1;
    for (int level = max(levels.x, c->bottom); level <= min(levels.y, c->top - 1);
         level = (level | (BRICK - 1)) + 1) {
        cell[c->up] = level / BRICK;
        struct brick brick = brick_at(c->bricks, c->first, c->last, cell);
        if (brick.slot >= 0 || (value >= 0 && brick.value != value))
            return false;
        value = brick.value;
    }
    add_shared(c, value, far - near);
    return true;
}

INLINE void walk_stacks(struct column *c, const struct line *line, coord2 span)
{
    struct walk outer = walk_begin(line, span.x, BRICK, c->first, c->last);
    for (coord t = span.x; t < span.y;) {
        coord exit = walk_exit(&outer), end = lesser(greater(exit, t), span.y);
        int low[3], high[3];
        UNROLL for (int i = 0; i < 3; i++) high[i] = (low[i] = outer.cell[i] * BRICK) + BRICK - 1;
        struct walk walk = walk_begin(line, t, 1, low, high);
        for (t = cross_bricks(c, outer.cell, t, end) ? end : t; t < end;) {
            coord next = walk_exit(&walk), until = lesser(greater(next, t), end);
            cross_stack(c, walk.cell, t, until);
            t = until;
            walk_step(&walk, line, next, 1, low, high);
        }
        walk_step(&outer, line, exit, BRICK, c->first, c->last);
    }
}

kernel void project_volume(CAST_PARAMETERS, const struct grid grid, global const struct brick *bricks,
                           global const uchar *voxels, int voxel_bytes, global const int *targets, int up,
                           int sums)
{
    int2 sample = (int2)(cast.low[0] + get_global_id(0), cast.low[1] + ROWS * get_global_id(1));
    if (!cast_covers(&cast, sample))
        return;
    coord x = cast.origin[0] + (coord)(cast.first[0] + sample.x) * cast.pitch[0];
    coord spread = cast.diverges ? -1 / cast.source[2] : 0, slope = (x - cast.source[0]) * spread;
    struct ray ray =
        ray_enter((struct ray){(coord3)(x, 0, 0), (coord3)(slope, 0, 1), cast.near, cast.far}, &cast.pose);
    coord3 rising = pose_unturn(&cast.pose, (coord3)(0, 1, 0));
    struct column c = {&grid, bricks, voxels, voxel_bytes, up};
    coord2 span = ray_span(ray);
    coord origin[3], direction[3], base = 0, per_metre = 0;
    for (int i = 0; i < 3; i++) {
        coord3 axis = (coord3)(grid.axes[i][0], grid.axes[i][1], grid.axes[i][2]);
        coord from = i < 2 ? 0 : grid.first_page, to = i < 2 ? grid.size[i] : from + grid.pages;
        origin[i] = inner(axis, ray.origin) + grid.offset[i];
        direction[i] = i == up ? 0 : inner(axis, ray.direction);
        c.first[i] = (int)from / BRICK;
        c.last[i] = ((int)to - 1) / BRICK;
        if (i == up) {
            base = origin[i];
            per_metre = inner(axis, rising);
            c.bottom = (int)from;
            c.top = (int)to;
        } else {
            span = span_between(span, origin[i], direction[i], from, to);
        }
    }
    if (!(span.x < span.y))
        return;
    wide stretches[BUNDLES];
    for (int i = 0; i < BUNDLES; i++) {
        wide y =
            cast.origin[1] + ((coord)(cast.first[1] + sample.y + LANES * i) + LANE_NUMBERS) * cast.pitch[1];
        wide lean = (y - cast.source[1]) * spread;
        stretches[i] = sqrt(1 + slope * slope + lean * lean);
        c.each_height[i] = base + per_metre * y;
        c.each_slope[i] = per_metre * lean;
        c.each_inverse[i] = 1 / (lean == 0 ? (wide)1 : c.each_slope[i]);
    }
    for (int i = 0; i < 2; i++) {
        c.heights[i] = ((coord *)c.each_height)[i * (ROWS - 1)];
        c.slopes[i] = ((coord *)c.each_slope)[i * (ROWS - 1)];
    }
    const struct line line = line_make((coord3)(origin[0], origin[1], origin[2]),
                                       (coord3)(direction[0], direction[1], direction[2]));
    walk_stacks(&c, &line, span);
    for (int i = 0; i < sums; i++)
        for (int row = 0; row < min(ROWS, cast.high[1] - sample.y); row++)
            cast_add(&cast, maps, sample + (int2)(0, row), HAS_LABELS || i ? targets[i] : cast.target,
                     (c.shared[i] + ((coord *)c.own[i])[row]) * ((coord *)stretches)[row]);
}
