/* Softens the rims of round solids for the grid that samples them. At a rim the thickness rises as a square
 * root, whose fine detail a grid would alias. Within two samples of it, the root gives way to a smooth curve
 * that holds as much matter. That does more for an image than low-passing a projection twice as fine. */
#include "bodies/solids/tree.cl"

#define REACH 2

/* The curve at REACH x `at` samples within the rim. It meets the root at both ends, and has its integral and
 * first moment. What that leaves free minimises the error of propagated images of spheres. */
INLINE wide_real soft_root(wide_real at)
{
    const real terms[] = {0.20423191f, 1.63103425f, 1.96547546f,  -3.43307115f, -3.85242068f,
                          5.43434353f, 3.68432479f, -4.18911928f, -1.2945047f,  1.26391943f};
    wide_real sum = terms[9];
    UNROLL for (int i = 8; i >= 0; i--) sum = sum * at + terms[i];
    return sum;
}

/* Of x and y, in samples from a square's corner. */
struct quadratic {
    coord one, x, y, xx, xy, yy;
};

/* In the frame where a surface is the unit sphere or cylinder, `square` is that of a ray's direction.
 * `depth` is that times 1 - the square of the ray's distance from the centre, so it is 0 on the rim. */
struct outline {
    struct quadratic square, depth;
    coord limit; /* of the depth's size within reach of the rim */
};

struct square {
    const struct cast *cast;
    global real *maps;
    int2 low, size;
    struct frustum corner;
};

INLINE struct quadratic square_of_sum(coord3 one, coord3 x, coord3 y)
{
    return (struct quadratic){inner(one, one), 2 * inner(one, x), 2 * inner(one, y),
                              inner(x, x),     2 * inner(x, y),   inner(y, y)};
}

/* `axes` take x, y and z of the plane to that frame. */
INLINE struct outline outline_of(const struct square *square, coord3 centre, const coord3 *axes)
{
    struct frustum corner = square->corner;
    coord3 beside = frustum_point(corner, centre.z) - centre,
           origin = beside.x * axes[0] + beside.y * axes[1];
    coord3 direction = corner.slope[0] * axes[0] + corner.slope[1] * axes[1] + axes[2];
    coord3 lever = (1 + corner.spread * centre.z) * direction - corner.spread * origin;
    coord3 x = axes[0] * square->cast->pitch[0], y = axes[1] * square->cast->pitch[1];
    struct quadratic s = square_of_sum(direction, corner.spread * x, corner.spread * y),
                     m = square_of_sum(outer_product(origin, direction), outer_product(x, lever),
                                       outer_product(y, lever));
    return (struct outline){s,
                            {s.one - m.one, s.x - m.x, s.y - m.y, s.xx - m.xx, s.xy - m.xy, s.yy - m.yy},
                            2.5f * REACH * sqrt(s.one * (m.xx + m.yy))};
}

/* False only where no sample of a rectangle is within reach of the rim. */
INLINE bool may_meet(const struct outline *outline, int2 first, int2 size)
{
    const struct quadratic *q = &outline->depth;
    coord a = (coord)(size.x - 1) / 2, b = (coord)(size.y - 1) / 2, x = first.x + a, y = first.y + b;
    coord along_x = q->x + 2 * q->xx * x + q->xy * y, along_y = q->y + 2 * q->yy * y + q->xy * x;
    return fabs(q->one + ((q->x + along_x) * x + (q->y + along_y) * y) / 2) <
           outline->limit + a * (fabs(along_x) + a * fabs(q->xx) + b * fabs(q->xy)) +
               b * (fabs(along_y) + b * fabs(q->yy));
}

/* The same for the bundle at (x, y). A CPU also moves x on to the last of a run of bundles that all miss. */
INLINE bool meets_next(const struct outline *outline, int *x, int y)
{
    enum { RUN = 4 * LANE_WIDTH };
    if (LANES > 1 && *x % RUN == 0 && !may_meet(outline, (int2)(*x, y), (int2)(RUN, LANE_WIDTH))) {
        *x += RUN - LANE_WIDTH;
        return false;
    }
    return may_meet(outline, (int2)(*x, y), LANE_WIDTH);
}

INLINE wide_real linear_at(real one, real x, real y, wide_real column, wide_real row)
{
    return one + x * column + y * row;
}

/* By how much softening lengthens the chords of a bundle. `reach` gets half a chord at its inner end, in z.
 * A solid that is only a few samples wide is softened over less, so that it keeps its volume. */
INLINE wide_real lengthening(const struct square *square, const struct outline *outline, int2 at,
                             wide_real *reach)
{
    const struct quadratic *q = &outline->depth, *s = &outline->square;
    strip x = at.x + STRIP_NUMBERS, y = at.y + STRIP_NUMBERS;
    strip across = q->one + x * (q->x + x * q->xx), down = y * (q->y + y * q->yy), mixed = y * q->xy;
    wide_real depth = TO_WIDE_REAL(IN_COLUMNS(across) + IN_ROWS(down) + IN_COLUMNS(x) * IN_ROWS(mixed));
    wide_real column = TO_WIDE_REAL(IN_COLUMNS(x)), row = TO_WIDE_REAL(IN_ROWS(y));
    wide_real along_x = linear_at(q->x, 2 * q->xx, q->xy, column, row),
              along_y = linear_at(q->y, q->xy, 2 * q->yy, column, row);
    wide_real inverse = 1 / ((real)s->one + column * linear_at(s->x, s->xx, s->xy, column, row) +
                             row * ((real)s->y + row * (real)s->yy));
    wide_real within = depth * inverse;
    along_x *= inverse;
    along_y *= inverse;
    wide_real width = REACH * sqrt((along_x * along_x + along_y * along_y) / (1 - within));
    width = width < 1 ? width : (wide_real)1;
    wide_real place = within / width;
    *reach = sqrt(width * inverse);
    real pitch[2] = {square->cast->pitch[0] * square->corner.spread,
                     square->cast->pitch[1] * square->corner.spread};
    wide_real slope_x = (real)square->corner.slope[0] + pitch[0] * column,
              slope_y = (real)square->corner.slope[1] + pitch[1] * row;
    wide_real change = M_SQRT1_2_F * soft_root(place) - sqrt(place > 0 ? place : (wide_real)0);
    return fabs(place) < 1 ? 2 * sqrt(1 + slope_x * slope_x + slope_y * slope_y) * *reach * change
                           : (wide_real)0;
}

INLINE void add_to_map(const struct square *square, int2 at, int target, wide_real paths)
{
    const struct cast *cast = square->cast;
    if (target < 0)
        return;
    size_t width = cast->count[0];
    global real *to = square->maps + target * width * cast->count[1] + cast_index(cast, square->low + at);
#if LANES == 1
    *to += paths;
#else
    if (at.x + LANE_WIDTH <= square->size.x && at.y + LANE_WIDTH <= square->size.y) {
        vstore4(vload4(0, to) + paths.s0123, 0, to);
        vstore4(vload4(0, to + width) + paths.s4567, 0, to + width);
        vstore4(vload4(0, to + 2 * width) + paths.s89ab, 0, to + 2 * width);
        vstore4(vload4(0, to + 3 * width) + paths.scdef, 0, to + 3 * width);
        return;
    }
    real each[LANES];
    vstore16(paths, 0, each);
    for (int y = 0; y < min(square->size.y - at.y, LANE_WIDTH); y++)
        for (int x = 0; x < min(square->size.x - at.x, LANE_WIDTH); x++)
            to[y * width + x] += each[y * LANE_WIDTH + x];
#endif
}

/* The first bundle of a work-item's own from a sample on. It always takes the same ones of a square. */
INLINE int2 own_from(int2 first)
{
    int2 own = (int2)((int)get_local_id(0), (int)get_local_id(1)) * LANE_WIDTH;
    return (first + BUNDLE_WIDTH - LANE_WIDTH - own) / BUNDLE_WIDTH * BUNDLE_WIDTH + own;
}

/* The convex solid of lowest rank at a point, but for one. Those listed after that are asked at another. */
INLINE ulong find_owner(const struct scene *scene, int count, int own, coord3 before, coord3 after,
                        int *target)
{
    ulong lowest = ULONG_MAX;
    *target = -1;
    ROLLED
    for (int i = 0; i < count; i++) {
        global const struct member *other = scene->members + i;
        if (i != own && other->kind == CONVEX && rank_of(other, 0, 0) < lowest &&
            solid_distance(&other->solid, member_enter(other, i < own ? before : after)) < 0) {
            lowest = rank_of(other, 0, 0);
            *target = other->target;
        }
    }
    return lowest;
}

/* A ball takes from the solid that holds its centre. */
INLINE void soften_ball(const struct square *square, const struct scene *scene, int count, int own, uint item)
{
    const struct cast *cast = square->cast;
    global const struct member *member = scene->members + own;
    global const struct ball *ball = (global const struct ball *)(scene->numbers + member->numbers) + item;
    coord at[3], radius = ball->radius, least[2], most[2];
    UNROLL for (int axis = 0; axis < 3; axis++)
    {
        global const coord *row = member->pose.rotation[axis];
        at[axis] = member->pose.position[axis] + row[0] * ball->centre[0] + row[1] * ball->centre[1] +
                   row[2] * ball->centre[2];
    }
    coord scale = 1 + square->corner.spread * at[2];
    if (at[2] < cast->near || at[2] >= cast->far || scale < 4 * square->corner.spread * radius)
        return;
    UNROLL for (int axis = 0; axis < 2; axis++)
    {
        coord middle = (at[axis] - square->corner.centre[axis] - square->corner.slope[axis] * at[2]) / scale;
        coord slope = square->corner.slope[axis] + middle * square->corner.spread;
        coord half_width = radius * (1 + fabs(slope)) / (scale - square->corner.spread * radius) +
                           REACH * greater(cast->pitch[0], cast->pitch[1]);
        least[axis] = clamp((middle - half_width) / cast->pitch[axis], (coord)0,
                            (coord)(axis ? square->size.y : square->size.x));
        most[axis] = clamp((middle + half_width) / cast->pitch[axis] + 1, (coord)0,
                           (coord)(axis ? square->size.y : square->size.x));
    }
    int2 first = (int2)((int)least[0], (int)least[1]), end = (int2)((int)most[0], (int)most[1]);
    coord3 centre = (coord3)(at[0], at[1], at[2]);
    const coord3 axes[3] = {(coord3)(1 / radius, 0, 0), (coord3)(0, 1 / radius, 0),
                            (coord3)(0, 0, 1 / radius)};
    struct outline outline = outline_of(square, centre, axes);
    int host;
    if (first.x >= end.x || first.y >= end.y || !may_meet(&outline, first, end - first) ||
        find_owner(scene, count, own, centre, centre, &host) < rank_of(member, radius, (uint)ball->number))
        return;
    first = own_from(first);
    ROLLED
    for (int y = first.y; y < end.y; y += BUNDLE_WIDTH)
        ROLLED
    for (int x = first.x; x < end.x; x += BUNDLE_WIDTH) {
        if (!meets_next(&outline, &x, y))
            continue;
        wide_real reach, paths = lengthening(square, &outline, (int2)(x, y), &reach);
        add_to_map(square, (int2)(x, y), member->target, (real)ball->density * paths);
        add_to_map(square, (int2)(x, y), host, -paths);
    }
}

/* Whether a point that lies on the round surface of a convex, or within it, is not cut off by its planes. */
INLINE bool is_uncut(global const struct convex *convex, coord3 point)
{
    return point.x > convex->low[0] && point.y > convex->low[1] && point.z > convex->low[2] &&
           point.x < convex->high[0] && point.y < convex->high[1] && point.z < convex->high[2] &&
           inner(point, (coord3)(convex->normal[0], convex->normal[1], convex->normal[2])) < convex->limit;
}

/* Gives a sample's lengthening to the solid, and takes it from what lies on the other side of the surface.
 * Where two surfaces coincide, as a liquid's and its vessel's, the first changes sides before the second. */
APART void exchange(const struct square *square, const struct scene *scene, int count, int own, bool is_hole,
                    int2 at, coord path, coord reach)
{
    const struct cast *cast = square->cast;
    global const struct member *member = scene->members + own;
    global const struct solid *solid = &member->solid;
    global const struct convex *convex = is_hole ? &solid->hole : &solid->hull;
    struct pose pose = member->pose;
    struct frustum ray = frustum_of(cast, square->low + at, square->low + at + 1);
    coord3 scale = convex_scale(convex), origin = member_enter(member, frustum_point(ray, pose.position[2]));
    coord3 direction = pose_unturn(&pose, (coord3)(ray.slope[0], ray.slope[1], 1));
    coord3 nearest = origin - direction * (inner(scale * origin, scale * direction) /
                                           inner(scale * direction, scale * direction));
    coord3 round =
        (coord3)(scale.x > 0 ? nearest.x : 0, scale.y > 0 ? nearest.y : 0, scale.z > 0 ? nearest.z : 0);
    coord3 outwards = round / sqrt(inner(scale * round, scale * round)), rim = nearest - round + outwards;
    coord3 sides[2];
    UNROLL for (int i = 0; i < 2; i++)
    {
        coord3 point = rim + (i ? 1e-6f : -1e-6f) * outwards;
        sides[i] =
            (coord3)(pose.position[0], pose.position[1], pose.position[2]) +
            (coord3)(inner(point, vload3(0, pose.rotation[0])), inner(point, vload3(0, pose.rotation[1])),
                     inner(point, vload3(0, pose.rotation[2])));
    }
    bool shows = sides[0].z >= cast->near && sides[0].z < cast->far &&
                 is_uncut(convex, rim - reach * direction) && is_uncut(convex, rim + reach * direction) &&
                 (is_hole ? convex_distance(&solid->hull, rim) < 0
                          : solid->is_hollow == 0 || convex_distance(&solid->hole, rim) > 0);
    int host;
    if (!shows || find_owner(scene, count, own, sides[0], sides[1], &host) < rank_of(member, 0, 0))
        return;
    cast_add(cast, square->maps, square->low + at, member->target, is_hole ? -path : path);
    cast_add(cast, square->maps, square->low + at, host, is_hole ? path : -path);
}

INLINE void soften_convex(const struct square *square, const struct scene *scene, int count, int own,
                          bool is_hole)
{
    global const struct member *member = scene->members + own;
    global const coord(*rotation)[3] = member->pose.rotation;
    coord3 scale = convex_scale(is_hole ? &member->solid.hole : &member->solid.hull), axes[3];
    UNROLL for (int i = 0; i < 3; i++) axes[i] =
        scale * (coord3)(rotation[i][0], rotation[i][1], rotation[i][2]);
    struct outline outline = outline_of(square, vload3(0, member->pose.position), axes);
    if (!may_meet(&outline, 0, square->size))
        return;
    int2 first = own_from(0);
    ROLLED
    for (int y = first.y; y < square->size.y; y += BUNDLE_WIDTH)
        ROLLED
    for (int x = first.x; x < square->size.x; x += BUNDLE_WIDTH) {
        if (!meets_next(&outline, &x, y))
            continue;
        wide_real reach, paths = lengthening(square, &outline, (int2)(x, y), &reach);
        ROLLED
        for (int lane = 0; lane < LANES; lane++) {
            int2 at = lane_sample((int2)(x, y), lane);
            real path = ((real *)&paths)[lane];
            if (path != 0 && at.x < square->size.x && at.y < square->size.y)
                exchange(square, scene, count, own, is_hole, at, path, ((real *)&reach)[lane]);
        }
    }
}

/* A team takes a square of `side` samples. Each of its work-items looks for the solids there by itself. */
kernel __attribute__((reqd_work_group_size(TEAM_WIDTH, TEAM_WIDTH, 1))) void
soften_rims(CAST_PARAMETERS, global const struct member *members, int count, int side,
            global const struct node *nodes, global const coord *numbers)
{
    int2 low = (int2)(cast.low[0], cast.low[1]) + side * (int2)((int)get_group_id(0), (int)get_group_id(1));
    int2 high = min(low + side, (int2)(cast.high[0], cast.high[1]));
    const struct square square = {&cast, maps, low, high - low, frustum_of(&cast, low, low + 1)};
    const struct scene scene = {members, 0, 0, nodes, numbers, 0};
    struct frustum frustum = frustum_of(&cast, low, high);
    UNROLL for (int axis = 0; axis < 2; axis++) frustum.reach[axis] +=
        (REACH + 1) * greater(cast.pitch[0], cast.pitch[1]);
    ROLLED
    for (int own = 0; own < count; own++) {
        global const struct member *member = members + own;
        if (member->is_background || member->far < cast.near || member->near > cast.far)
            continue;
        ROLLED
        for (int is_hole = 0; member->kind == CONVEX && is_hole <= (member->solid.is_hollow != 0); is_hole++)
            soften_convex(&square, &scene, count, own, is_hole);
        if (member->kind != SPHERES)
            continue;
        uint stack[STACK_SIZE + 4] = {0};
        struct descent descent = descent_begin(&scene, member, frustum, cast.near, cast.far);
        for (uint item; descent_next(&descent, stack, 1, &item);)
            soften_ball(&square, &scene, count, own, item);
    }
}
