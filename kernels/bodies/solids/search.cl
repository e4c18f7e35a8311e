/* Goes through the members and their parts that a rectangle of samples may meet, and brings each into the
 * plane's frame. The parts of one member follow each other, and a mesh itself follows its triangles. */
#include "bodies/solids/tree.cl"

/* So many meshes of a launch remember their winding from one stretch of the rays to the next. */
#define CARRIED_MESHES 4

struct candidate {
    global const struct member *member;
    enum kind kind;
    coord near, far;
    ulong rank;
    coord density;
    coord centre[3]; /* of a triangle, its normal */
    union {
        coord square;        /* of a sphere's radius */
        coord rows[3][3];    /* take an offset from a grain's centre to the unit ball or cylinder */
        coord corners[3][3]; /* moved by the nudge */
    } shape;
};

struct search {
    struct frustum frustum;
    int2 low, high;
    coord near, far;
    coord counted; /* the carried windings hold the triangles before this z */
    global const int *next;
    global const struct member *member; /* whose parts are being found */
    struct descent descent;
};

INLINE void search_begin(struct search *search, const struct cast *cast, const struct scene *scene, int2 low,
                         int2 high, coord near, coord far, coord counted)
{
    search->frustum = frustum_of(cast, low, high);
    search->low = low;
    search->high = high;
    search->near = near;
    search->far = far;
    search->counted = counted;
    search->next = scene->listed;
    search->member = 0;
}

INLINE bool member_meets(global const struct member *member, int2 low, int2 high)
{
    return member->low[0] < high.x && member->low[1] < high.y && member->high[0] > low.x &&
           member->high[1] > low.y;
}

/* A bit for each bundle of a tile that holds a sample from `first` to `last`, counted from its corner. */
INLINE ulong bundles_between(int2 first, int2 last)
{
    if (first.x > last.x || first.y > last.y)
        return 0;
    first /= BUNDLE_SIZE;
    last /= BUNDLE_SIZE;
    ulong columns = (2UL << last.x) - (1UL << first.x),
          rows = (~0UL << 8 * first.y) & (~0UL >> 8 * (7 - last.y));
    return columns * 0x0101010101010101UL & rows;
}

INLINE ulong member_shadow(const struct search *search, global const struct member *member)
{
    int2 low = (int2)(member->low[0], member->low[1]), high = (int2)(member->high[0], member->high[1]);
    low = low > search->low ? low : search->low;
    high = high < search->high ? high : search->high;
    return LANES == 1 ? 1 : bundles_between(low - search->low, high - 1 - search->low);
}

/* The bundles whose rays cross z = 0 within these distances from the central ray. */
INLINE ulong shadow_between(const struct cast *cast, const struct search *search, const coord *least,
                            const coord *most)
{
    int counts[2] = {search->high.x - search->low.x, search->high.y - search->low.y}, first[2], last[2];
    UNROLL for (int axis = 0; axis < 2; axis++)
    {
        coord middle = (coord)(counts[axis] - 1) / 2, scale = 1 / cast->pitch[axis];
        coord slack = HAS_DOUBLE ? 1e-3f : 0.5f;
        first[axis] = (int)lesser(greater(middle + least[axis] * scale + 1 - slack, 0), counts[axis]);
        last[axis] = (int)lesser(greater(middle + most[axis] * scale + 1 + slack, 0), counts[axis]) - 1;
    }
    return bundles_between((int2)(first[0], first[1]), (int2)(last[0], last[1]));
}

INLINE ulong box_shadow(const struct cast *cast, const struct search *search, const coord *centre,
                        const coord *halves)
{
    const struct frustum *frustum = &search->frustum;
    coord growth = 1 + frustum->spread * (centre[2] - halves[2]), least[2], most[2];
    if (LANES == 1 || growth <= 0)
        return member_shadow(search, search->member);
    coord widest = 1 / growth, narrowest = 1 / (1 + frustum->spread * (centre[2] + halves[2]));
    UNROLL for (int axis = 0; axis < 2; axis++)
    {
        coord at = centre[axis] - frustum->centre[axis] - frustum->slope[axis] * centre[2];
        coord reach = halves[axis] + fabs(frustum->slope[axis]) * halves[2];
        least[axis] = lesser((at - reach) * widest, (at - reach) * narrowest);
        most[axis] = greater((at + reach) * widest, (at + reach) * narrowest);
    }
    return shadow_between(cast, search, least, most);
}

INLINE ulong triangle_shadow(const struct cast *cast, const struct search *search,
                             const struct candidate *triangle)
{
    const struct frustum *frustum = &search->frustum;
    if (LANES == 1 || 1 + frustum->spread * triangle->near <= 0)
        return member_shadow(search, search->member);
    coord at[3][2], least[2], most[2];
    UNROLL for (int i = 0; i < 3; i++)
    {
        const coord *corner = triangle->shape.corners[i];
        coord scale = 1 / (1 + frustum->spread * corner[2]);
        UNROLL for (int axis = 0; axis < 2; axis++) at[i][axis] =
            (corner[axis] - frustum->centre[axis] - frustum->slope[axis] * corner[2]) * scale;
    }
    /* A sliver passes by most of the tiles in its rectangle. */
    bool left = false, right = false;
    UNROLL for (int i = 0; i < 3; i++)
    {
        const coord *from = at[i], *to = at[(i + 1) % 3];
        coord area = from[0] * to[1] - from[1] * to[0];
        coord change = (frustum->reach[1] + cast->pitch[1]) * fabs(to[0] - from[0]) +
                       (frustum->reach[0] + cast->pitch[0]) * fabs(to[1] - from[1]);
        left |= area > change;
        right |= area < -change;
    }
    UNROLL for (int axis = 0; axis < 2; axis++)
    {
        least[axis] = lesser(at[0][axis], lesser(at[1][axis], at[2][axis]));
        most[axis] = greater(at[0][axis], greater(at[1][axis], at[2][axis]));
    }
    return left && right ? 0 : shadow_between(cast, search, least, most);
}

/* Always by the same operations, so that triangles agree on the corners that they share. */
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

INLINE ulong find_triangle(const struct cast *cast, const struct scene *scene, const struct search *search,
                           uint item, struct candidate *found)
{
    global const struct member *member = search->member;
    global const struct pose *pose = &member->pose;
    coord shift[3] = {pose->position[0] - nudge_along(pose, 0), pose->position[1] - nudge_along(pose, 1),
                      pose->position[2]};
    coord(*corners)[3] = found->shape.corners;
    UNROLL for (int i = 0; i < 3; i++)
        turn(pose, scene->numbers + member->numbers + 3 * scene->indices[member->indices + 3 * item + i],
             shift, corners[i]);
    found->kind = TRIANGLE;
    found->near = lesser(corners[0][2], lesser(corners[1][2], corners[2][2]));
    found->far = greater(corners[0][2], greater(corners[1][2], corners[2][2]));
    UNROLL for (int axis = 0; axis < 3; axis++)
    {
        int u = (axis + 1) % 3, v = (axis + 2) % 3;
        found->centre[axis] = (corners[1][u] - corners[0][u]) * (corners[2][v] - corners[0][v]) -
                              (corners[1][v] - corners[0][v]) * (corners[2][u] - corners[0][u]);
    }
    return triangle_shadow(cast, search, found);
}

INLINE void measure_grain(global const struct member *member, global const struct grain *grain,
                          struct candidate *found, coord *halves)
{
    coord axes[3][3], none[3] = {0, 0, 0};
    UNROLL for (int i = 0; i < 3; i++)
    {
        turn(&member->pose, grain->axes[i], none, axes[i]);
        coord inverse = 1 / (axes[i][0] * axes[i][0] + axes[i][1] * axes[i][1] + axes[i][2] * axes[i][2]);
        UNROLL for (int axis = 0; axis < 3; axis++) found->shape.rows[i][axis] = axes[i][axis] * inverse;
    }
    UNROLL for (int axis = 0; axis < 3; axis++)
    {
        coord across = axes[0][axis] * axes[0][axis] + axes[2][axis] * axes[2][axis], along = axes[1][axis];
        halves[axis] = member->kind == FIBRES ? sqrt(across) + fabs(along) : sqrt(across + along * along);
    }
}

INLINE ulong find_ball(const struct cast *cast, const struct scene *scene, const struct search *search,
                       uint item, struct candidate *found)
{
    global const struct member *member = search->member;
    global const coord *numbers = scene->numbers + member->numbers;
    bool is_grain = HAS_GRAINS && member->kind != SPHERES;
    global const struct grain *grain = (global const struct grain *)numbers + (is_grain ? item : 0);
    global const struct ball *ball = is_grain ? &grain->ball : (global const struct ball *)numbers + item;
    coord shift[3] = {member->pose.position[0], member->pose.position[1], member->pose.position[2]};
    coord halves[3] = {ball->radius, ball->radius, ball->radius};
    turn(&member->pose, ball->centre, shift, found->centre);
    if (is_grain)
        measure_grain(member, grain, found, halves);
    else
        found->shape.square = ball->radius * ball->radius;
    found->kind = member->kind;
    found->near = found->centre[2] - halves[2];
    found->far = found->centre[2] + halves[2];
    found->rank = rank_of(member, ball->radius, (uint)ball->number);
    found->density = ball->density;
    return box_shadow(cast, search, found->centre, halves);
}

INLINE ulong find_whole(const struct search *search, global const struct member *member,
                        struct candidate *found)
{
    found->member = member;
    found->kind = member->kind;
    found->near = member->near;
    found->far = member->far;
    found->rank = rank_of(member, 0, 0);
    found->density = 1;
    return member_shadow(search, member);
}

/* From which z on a member's parts matter. Whether a ray is in a mesh follows from all that it has crossed.
 */
INLINE coord first_needed(global const struct member *member, coord near, coord counted)
{
    return member->kind != MESH ? near : member->mesh_number < CARRIED_MESHES ? counted : -INFINITY;
}

/* Returns the bundles that the next candidate may meet, or 0 at the end. */
INLINE ulong search_next(struct search *search, uint *stack, const struct cast *cast,
                         const struct scene *scene, struct candidate *found)
{
    for (;;) {
        global const struct member *member = search->member;
        if ((HAS_SPHERES || HAS_GRAINS || HAS_MESHES) && member) {
            bool is_mesh = HAS_MESHES && member->kind == MESH;
            for (uint item; descent_next(&search->descent, stack, &item);) {
                found->member = member;
                ulong shadow = is_mesh                     ? find_triangle(cast, scene, search, item, found)
                               : HAS_SPHERES || HAS_GRAINS ? find_ball(cast, scene, search, item, found)
                                                           : 0;
                if (shadow)
                    return shadow;
            }
            search->member = 0;
            if (is_mesh)
                return find_whole(search, member, found);
        }
        if (search->next == scene->listed_end)
            return 0;
        member = scene->members + *search->next++;
        if (!member_meets(member, search->low, search->high) || member->far < search->near ||
            member->near > search->far)
            continue;
        if (member->kind == CONVEX || member->kind == METABALLS)
            return find_whole(search, member, found);
        search->member = member;
        descent_begin(&search->descent, stack, scene, member, &search->frustum,
                      first_needed(member, search->near, search->counted), search->far);
    }
}
