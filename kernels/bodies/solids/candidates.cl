/* Brings a solid, or a part of one, into the plane's frame, and finds the samples of a square that it may
 * meet. */
#include "bodies/solids/tree.cl"

/* A CPU first tries a triangle's edges in single precision. */
#define HAS_SKETCHES (HAS_MESHES && LANES > 1 && HAS_DOUBLE)

struct candidate {
    global const struct member *member;
    enum kind kind;
    int host;      /* where it is free, the map of what it displaces, or -1 */
    bool is_round; /* neither a plane nor the slab cuts it in the square */
    bool has_hole; /* in the square */
    coord near, far;
    ulong rank;
    coord density;
    coord nudge;     /* of a triangle, along its normal */
    coord centre[3]; /* of a triangle, its normal */
    /* A sphere's squared radius; the rows that take an offset from a grain's centre to the unit ball or
     * cylinder; a triangle's corners, moved by the nudge; or the ends and the radius of a capsule about a
     * round solid. */
    coord shape[3][3];
#if HAS_SKETCHES
    /* Each edge as a * column + b * row + c, counted from the square's corner, which is positive within. */
    float4 edges[3];
    float doubt;
    int enters;
#endif
};

/* The columns and rows of work-items that a candidate may meet, from the square's corner. */
struct window {
    bool is_free; /* it crosses no other surface, and so needs no sorting */
    uchar first[2], last[2];
} __attribute__((aligned(8)));

struct square {
    struct frustum frustum;
    int2 low, high;
    coord middle[2], density[2]; /* the central ray in samples from `low`, and samples a metre */
    bool is_gentle;
};

INLINE struct square square_of(const struct cast *cast, int2 low, int2 high)
{
    struct square square = {frustum_of(cast, low, high),
                            low,
                            high,
                            {(coord)(high.x - low.x - 1) / 2, (coord)(high.y - low.y - 1) / 2},
                            {1 / cast->pitch[0], 1 / cast->pitch[1]}};
    coord lean = 0;
    UNROLL for (int axis = 0; axis < 2; axis++)
    {
        coord slope = fabs(square.frustum.slope[axis]) + square.frustum.reach[axis] * square.frustum.spread;
        lean += slope * slope;
    }
    square.is_gentle = lean < GENTLE_LEAN;
    return square;
}

INLINE bool member_meets(global const struct member *member, int2 low, int2 high)
{
    return member->low[0] < high.x && member->low[1] < high.y && member->high[0] > low.x &&
           member->high[1] > low.y;
}

/* From the samples `first` to `end` - 1. False where there are none. */
INLINE bool set_window(struct window *window, const int *first, const int *end)
{
    UNROLL for (int axis = 0; axis < 2; axis++)
    {
        window->first[axis] = (uint)first[axis] / LANE_WIDTH;
        window->last[axis] = (uint)(end[axis] - 1) / LANE_WIDTH;
    }
    return first[0] < end[0] & first[1] < end[1];
}

INLINE bool member_window(SHARED const struct square *square, global const struct member *member,
                          struct window *window)
{
    int low[2] = {square->low.x, square->low.y}, high[2] = {square->high.x, square->high.y}, first[2], end[2];
    UNROLL for (int axis = 0; axis < 2; axis++)
    {
        first[axis] = (member->low[axis] > low[axis] ? member->low[axis] : low[axis]) - low[axis];
        end[axis] = (member->high[axis] < high[axis] ? member->high[axis] : high[axis]) - low[axis];
    }
    return set_window(window, first, end);
}

/* The limits are in samples from the central ray. */
INLINE bool window_between(SHARED const struct square *square, const coord *least, const coord *most,
                           struct window *window)
{
    int first[2], end[2];
    UNROLL for (int axis = 0; axis < 2; axis++)
    {
        coord middle = square->middle[axis], count = 2 * middle + 1, slack = HAS_DOUBLE ? 1e-3f : 0.5f;
        first[axis] = (int)lesser(greater(least[axis] + (middle + 1 - slack), 0), count);
        end[axis] = (int)lesser(greater(most[axis] + (middle + 1 + slack), 0), count);
    }
    return set_window(window, first, end);
}

INLINE bool box_window(SHARED const struct square *square, const struct candidate *ball, const coord *halves,
                       struct window *window)
{
    SHARED const struct frustum *frustum = &square->frustum;
    coord nearest = 1 + frustum->spread * ball->near, farthest = 1 + frustum->spread * ball->far;
    if (nearest <= 0)
        return member_window(square, ball->member, window);
    coord both = 1 / (nearest * farthest), least[2], most[2];
    UNROLL for (int axis = 0; axis < 2; axis++)
    {
        coord at = ball->centre[axis] - frustum->centre[axis] - frustum->slope[axis] * ball->centre[2];
        coord reach = halves[axis] + fabs(frustum->slope[axis]) * halves[2],
              scale = both * square->density[axis];
        least[axis] = lesser((at - reach) * farthest, (at - reach) * nearest) * scale;
        most[axis] = greater((at + reach) * farthest, (at + reach) * nearest) * scale;
    }
    return window_between(square, least, most, window);
}

INLINE void turn(global const struct pose *pose, global const coord *point, const coord *shift, coord *turned)
{
    UNROLL for (int axis = 0; axis < 3; axis++)
    {
        global const coord *row = pose->rotation[axis];
        turned[axis] = fma(row[0], point[0], fma(row[1], point[1], fma(row[2], point[2], shift[axis])));
    }
}

/* Nudging a ray along the body's axes is nudging the body the other way. */
INLINE coord nudge_along(global const struct pose *pose, int axis)
{
    return EDGE_NUDGE * (pose->rotation[axis][0] + pose->rotation[axis][1] + pose->rotation[axis][2]);
}

INLINE coord least_of(coord4 three)
{
    return lesser(three.x, lesser(three.y, three.z));
}

INLINE coord most_of(coord4 three)
{
    return greater(three.x, greater(three.y, three.z));
}

/* A vector holds a coordinate of the three corners, and of the first again. */
INLINE bool triangle_window(SHARED const struct square *square, const coord4 *corners,
                            struct candidate *triangle, struct window *window)
{
    SHARED const struct frustum *frustum = &square->frustum;
    if (1 + frustum->spread * triangle->near <= 1e-3f) {
#if HAS_SKETCHES
        triangle->edges[0] = triangle->edges[1] = triangle->edges[2] = 0;
        triangle->doubt = 1;
#endif
        return member_window(square, triangle->member, window);
    }
    coord4 scale = 1 / (1 + frustum->spread * corners[2]), at[2];
    coord least[2], most[2];
    UNROLL for (int axis = 0; axis < 2; axis++)
    {
        at[axis] = (corners[axis] - frustum->centre[axis] - frustum->slope[axis] * corners[2]) *
                   (scale * square->density[axis]);
        least[axis] = least_of(at[axis]);
        most[axis] = most_of(at[axis]);
    }
    if (!window_between(square, least, most, window))
        return false;
    /* A sliver passes by most of the squares in its rectangle. */
    coord4 a = at[1] - at[1].yzxy, b = at[0].yzxy - at[0], c = at[0] * at[1].yzxy - at[1] * at[0].yzxy;
    coord4 change = fabs(a) * (square->middle[0] + 1) + fabs(b) * (square->middle[1] + 1);
#if HAS_SKETCHES
    coord sign = c.x + c.y + c.z < 0 ? -1 : 1;
    triangle->enters = sign < 0;
    triangle->edges[0] = convert_float4(sign * a);
    triangle->edges[1] = convert_float4(sign * b);
    triangle->edges[2] = convert_float4(sign * (c - a * square->middle[0] - b * square->middle[1]));
    /* The rounding of floats, and a millionth of a sample for that of the corners. */
    triangle->doubt =
        (float)(1e-6 * most_of(2 * change + fabs(c) + 4 * (fabs(at[0]) + fabs(at[1]) + MOST_TILE_WIDTH)));
#endif
    return !(most_of(c - change) > 0 & least_of(c + change) < 0);
}

INLINE bool find_triangle(const struct scene *scene, SHARED const struct square *square, uint item,
                          struct candidate *found, struct window *window)
{
    global const struct member *member = found->member;
    global const struct pose *pose = &member->pose;
    global const uint *indices = scene->indices + member->indices + 3 * (size_t)item;
    global const coord *numbers = scene->numbers + member->numbers, *a = numbers + 3 * indices[0],
                       *b = numbers + 3 * indices[1], *c = numbers + 3 * indices[2];
    coord4 own[3], corners[3];
    UNROLL for (int axis = 0; axis < 3; axis++) own[axis] = (coord4)(a[axis], b[axis], c[axis], a[axis]);
    /* Always by the same operations, so that triangles agree on the corners that they share. */
    UNROLL for (int axis = 0; axis < 3; axis++)
    {
        global const coord *row = pose->rotation[axis];
        coord4 shift = pose->position[axis] - (axis < 2 ? nudge_along(pose, axis) : 0);
        corners[axis] =
            fma((coord4)row[0], own[0], fma((coord4)row[1], own[1], fma((coord4)row[2], own[2], shift)));
    }
    found->near = least_of(corners[2]);
    found->far = most_of(corners[2]);
    if (!triangle_window(square, corners, found, window))
        return false;
    found->kind = TRIANGLE;
    UNROLL for (int axis = 0; axis < 3; axis++)
    {
        coord4 u = corners[(axis + 1) % 3], v = corners[(axis + 2) % 3];
        found->centre[axis] = (u.y - u.x) * (v.z - v.x) - (v.y - v.x) * (u.z - u.x);
        found->shape[0][axis] = corners[axis].x;
        found->shape[1][axis] = corners[axis].y;
        found->shape[2][axis] = corners[axis].z;
    }
    found->nudge = found->centre[0] * nudge_along(pose, 0) + found->centre[1] * nudge_along(pose, 1);
    return true;
}

INLINE void measure_grain(global const struct member *member, global const struct grain *grain,
                          struct candidate *found, coord *halves)
{
    coord axes[3][3], none[3] = {0, 0, 0};
    UNROLL for (int i = 0; i < 3; i++)
    {
        turn(&member->pose, grain->axes[i], none, axes[i]);
        coord inverse = 1 / (axes[i][0] * axes[i][0] + axes[i][1] * axes[i][1] + axes[i][2] * axes[i][2]);
        UNROLL for (int axis = 0; axis < 3; axis++) found->shape[i][axis] = axes[i][axis] * inverse;
    }
    UNROLL for (int axis = 0; axis < 3; axis++)
    {
        coord across = axes[0][axis] * axes[0][axis] + axes[2][axis] * axes[2][axis], along = axes[1][axis];
        halves[axis] = member->kind == FIBRES ? sqrt(across) + fabs(along) : sqrt(across + along * along);
    }
}

INLINE bool may_be_free(const struct cast *cast, global const struct member *member)
{
    return !FINDS_SPANS && !cast->has_spans && !member->is_background;
}

/* True where the ball keeps clear of every surface in the square, and no solid hides it. It then adds its
 * whole chord, and takes as much from the solid that it lies in. */
INLINE bool find_host(const struct scene *scene, SHARED const struct square *square, struct candidate *ball,
                      coord radius)
{
    ulong lowest = ULONG_MAX;
    ROLLED
    for (global const int *listed = scene->listed; HAS_OVERLAPS && listed < scene->listed_end; listed++) {
        global const struct member *other = scene->members + *listed;
        if (other == ball->member || !member_meets(other, square->low, square->high) ||
            other->far < ball->near || other->near > ball->far)
            continue;
        if (!HAS_CONVEX || other->kind != CONVEX)
            return false;
        coord3 centre = (coord3)(ball->centre[0], ball->centre[1], ball->centre[2]);
        coord distance = solid_distance(&other->solid, member_enter(other, centre));
        if (!(fabs(distance) > 1.00001f * radius))
            return false;
        if (distance < 0 && rank_of(other, 0, 0) < lowest) {
            lowest = rank_of(other, 0, 0);
            ball->host = other->target;
        }
    }
    return ball->rank < lowest;
}

INLINE bool find_ball(const struct cast *cast, const struct scene *scene, SHARED const struct square *square,
                      uint item, struct candidate *found, struct window *window)
{
    global const struct member *member = found->member;
    global const coord *numbers = scene->numbers + member->numbers;
    bool is_grain = HAS_GRAINS && member->kind != SPHERES;
    global const struct grain *grain = (global const struct grain *)numbers + (is_grain ? item : 0);
    global const struct ball *ball = is_grain ? &grain->ball : (global const struct ball *)numbers + item;
    coord shift[3] = {member->pose.position[0], member->pose.position[1], member->pose.position[2]};
    coord radius = ball->radius, halves[3] = {radius, radius, radius};
    turn(&member->pose, ball->centre, shift, found->centre);
    if (is_grain) {
        measure_grain(member, grain, found, halves);
        radius = sqrt(halves[0] * halves[0] + halves[1] * halves[1] + halves[2] * halves[2]);
    } else {
        found->shape[0][0] = radius * radius;
    }
    found->kind = member->kind;
    found->near = found->centre[2] - halves[2];
    found->far = found->centre[2] + halves[2];
    found->rank = rank_of(member, ball->radius, (uint)ball->number);
    found->density = ball->density;
    found->host = -1;
    if (!box_window(square, found, halves, window))
        return false;
    found->is_round = found->near >= cast->near & found->far <= cast->far;
    window->is_free =
        may_be_free(cast, member) && member->is_disjoint && find_host(scene, square, found, radius);
    return true;
}

/* False where it meets no sample. */
INLINE bool find_part(const struct cast *cast, const struct scene *scene, SHARED const struct square *square,
                      global const struct member *member, uint item, struct candidate *found,
                      struct window *window)
{
    found->member = member;
    window->is_free = false;
    if (HAS_MESHES && (member->kind == MESH || !HAS_BALLS))
        return find_triangle(scene, square, item, found, window);
    return HAS_BALLS && find_ball(cast, scene, square, item, found, window);
}

/* The part of a round solid within the square lies within a radius of a piece of its longest axis. */
INLINE void find_capsule(global const struct member *member, const struct pencil *pencil,
                         struct candidate *found)
{
    global const struct convex *hull = &member->solid.hull;
    global const coord *scale = hull->scale;
    int axis = scale[1] <= scale[0] && scale[1] <= scale[2] ? 1 : scale[0] <= scale[2] ? 0 : 2;
    coord radius = 1 / lesser(scale[(axis + 1) % 3], scale[(axis + 2) % 3]);
    coord most = radius < INFINITY ? 1 / scale[axis] - radius : 0;
    coord2 range =
        pencil_range(pencil, (coord3)(axis == 0, axis == 1, axis == 2), (coord2)(found->near, found->far));
    UNROLL for (int i = 0; i < 3; i++)
    {
        coord along = member->pose.rotation[i][axis], position = member->pose.position[i];
        found->shape[0][i] = position + along * lesser(greater(range.x, -most), most);
        found->shape[1][i] = position + along * lesser(greater(range.y, -most), most);
    }
    found->shape[2][0] = radius;
}

/* False where the square's rays all miss it. */
INLINE bool narrow_convex(const struct cast *cast, SHARED const struct square *square,
                          struct candidate *found)
{
    global const struct solid *solid = &found->member->solid;
    struct pencil pencil = pencil_of(square->frustum, found->member);
    coord2 span = (coord2)(cast->near, cast->far), own = (coord2)(found->near, found->far);
    found->is_round = true;
    found->has_hole = false;
    ROLLED
    for (int is_hole = solid->is_hollow != 0; is_hole >= 0; is_hole--) {
        bool is_round;
        coord2 depths = pencil_depths(&pencil, is_hole ? &solid->hole : &solid->hull, span, own, &is_round);
        bool is_met = depths.x <= depths.y;
        found->has_hole |= is_hole & is_met;
        found->is_round &= is_round | !is_met;
        found->near = depths.x;
        found->far = depths.y;
    }
    UNROLL for (int axis = 0; axis < 3; axis++) found->is_round &=
        !found->has_hole | solid->hole.scale[axis] >= solid->hull.scale[axis];
    if (HAS_OVERLAPS)
        find_capsule(found->member, &pencil, found);
    return found->near <= found->far;
}

INLINE bool find_whole(const struct cast *cast, SHARED const struct square *square,
                       global const struct member *member, struct candidate *found, struct window *window)
{
    *found = (struct candidate){member,
                                member->kind,
                                .host = -1,
                                .near = member->near,
                                .far = member->far,
                                .rank = rank_of(member, 0, 0),
                                .density = 1};
    window->is_free = false;
    return member_window(square, member, window) &&
           (!HAS_CONVEX || member->kind != CONVEX || narrow_convex(cast, square, found));
}
