/* Most solids cross no other within a square: they lie apart, or one within another. Such a free solid needs
 * no sorting. It adds its whole chord to its own map, and takes as much from its host's. */
#include "bodies/solids/results.cl"
#include "bodies/solids/shapes.cl"

/* More convex solids than this in one square are not compared in pairs. */
#define MOST_FREE_SOLIDS 32

INLINE bool capsule_is_within(global const struct member *member, global const struct convex *convex,
                              coord3 start, coord3 end, coord radius)
{
    /* Surfaces may touch, as where a liquid fills its vessel. */
    coord limit = -radius * (1 - (HAS_DOUBLE ? (coord)1e-14f : 0));
    return radius < INFINITY && convex_distance(convex, member_enter(member, start)) <= limit &&
           convex_distance(convex, member_enter(member, end)) <= limit;
}

/* Whether what the square holds of a solid lies within a member's hull or hole. */
INLINE bool lies_within(struct frustum frustum, SHARED const struct candidate *solid,
                        global const struct member *member, global const struct convex *convex)
{
    SHARED const coord(*capsule)[3] = solid->shape;
    coord reach = sqrt(frustum.reach[0] * frustum.reach[0] + frustum.reach[1] * frustum.reach[1]) *
                  growth_over(frustum.spread, (coord2)(solid->near, solid->far));
    return capsule_is_within(member, convex, (coord3)(capsule[0][0], capsule[0][1], capsule[0][2]),
                             (coord3)(capsule[1][0], capsule[1][1], capsule[1][2]), capsule[2][0]) ||
           capsule_is_within(member, convex, frustum_point(frustum, solid->near),
                             frustum_point(frustum, solid->far), reach);
}

INLINE bool windows_meet(struct window a, struct window b)
{
    return a.first[0] <= b.last[0] & b.first[0] <= a.last[0] & a.first[1] <= b.last[1] &
           b.first[1] <= a.last[1];
}

/* Finds the host of a convex solid. False where it may cross another. */
INLINE bool place_solid(SHARED struct list *list, int count, int index)
{
    SHARED struct candidate *own = &list->candidates[index];
    ulong lowest = ULONG_MAX;
    ROLLED
    for (int i = 0; HAS_OVERLAPS && i < count; i++) {
        SHARED const struct candidate *other = &list->candidates[i];
        if (other->kind != CONVEX || i == index || other->near > own->far || other->far < own->near ||
            !windows_meet(list->windows[i], list->windows[index]))
            continue;
        /* They are simply related if the inner lies in a hole of the outer, or wholly in its matter. */
        bool is_simple = false;
        ROLLED
        for (int turn = 0; turn < 2 && !is_simple; turn++) {
            SHARED const struct candidate *inner = turn ? other : own, *outer = turn ? own : other;
            global const struct solid *solid = &outer->member->solid;
            is_simple = (outer->has_hole || inner->rank < outer->rank) &&
                        lies_within(list->square.frustum, inner, outer->member,
                                    outer->has_hole ? &solid->hole : &solid->hull);
            if (is_simple && !turn && !outer->has_hole && outer->rank < lowest) {
                lowest = outer->rank;
                own->host = outer->member->target;
            }
        }
        if (!is_simple)
            return false;
    }
    return true;
}

/* Frees the convex solids of a whole list if nothing in it then needs sorting, and says whether that is so.
 */
INLINE bool free_solids(SHARED struct list *list, int count, const struct cast *cast)
{
    int solids = 0;
    bool is_simple = true;
    ROLLED
    for (int i = WORKER; i < count && is_simple; i += TEAM)
        if (!list->windows[i].is_free)
            is_simple = HAS_CONVEX && list->candidates[i].kind == CONVEX && ++solids <= MOST_FREE_SOLIDS &&
                        may_be_free(cast, list->candidates[i].member) && place_solid(list, count, i);
    if (team_any(list, !is_simple))
        return false;
    ROLLED
    for (int i = WORKER; HAS_CONVEX && i < count; i += TEAM)
        list->windows[i].is_free = true;
    MEET();
    return true;
}

#if !FINDS_SPANS

INLINE void add_chord(struct row *row, const struct job *job, int x, int target, int host, coord density,
                      wide chord)
{
    row_add(row, job, x, target, density * chord);
    if (HAS_OVERLAPS)
        row_add(row, job, x, host, -chord);
}

/* Where a round surface is the unit sphere, a ray's direction and its moment about the centre are both linear
 * in the ray's offset from the central one. */
struct moments {
    coord3 direction[3], moment[3]; /* of the central ray, and for each metre along x and y */
};

INLINE struct moments moments_of(struct frustum frustum, global const struct member *member,
                                 global const struct convex *convex)
{
    global const coord(*rotation)[3] = member->pose.rotation;
    coord3 scale = convex_scale(convex), axes[3];
    UNROLL for (int i = 0; i < 3; i++) axes[i] =
        scale * (coord3)(rotation[i][0], rotation[i][1], rotation[i][2]);
    coord3 origin = scale * member_enter(member, frustum_point(frustum, member->pose.position[2]));
    coord3 direction = frustum.slope[0] * axes[0] + frustum.slope[1] * axes[1] + axes[2];
    coord3 lever = (1 + frustum.spread * member->pose.position[2]) * direction - frustum.spread * origin;
    return (struct moments){
        {direction, frustum.spread * axes[0], frustum.spread * axes[1]},
        {outer_product(origin, direction), outer_product(axes[0], lever), outer_product(axes[1], lever)}};
}

INLINE wide linear_square(const coord3 *terms, strip x, strip y)
{
    strip across[3] = {terms[1].x * x, terms[1].y * x, terms[1].z * x};
    strip down[3] = {terms[0].x + terms[2].x * y, terms[0].y + terms[2].y * y, terms[0].z + terms[2].z * y};
    struct vectors v = {IN_COLUMNS(across[0]) + IN_ROWS(down[0]), IN_COLUMNS(across[1]) + IN_ROWS(down[1]),
                        IN_COLUMNS(across[2]) + IN_ROWS(down[2])};
    return vectors_inner(v, v);
}

INLINE void add_round_solid(struct row *row, const struct job *job, const struct rays *rays, int first,
                            int end, SHARED const struct candidate *solid)
{
    global const struct member *member = solid->member;
    struct frustum frustum = job->list->square.frustum;
    wide holes[ROW];
    ROLLED
    for (int is_hole = solid->has_hole; is_hole >= 0; is_hole--) {
        struct moments moments =
            moments_of(frustum, member, is_hole ? &member->solid.hole : &member->solid.hull);
        strip down = rays[0].y - frustum.centre[1];
        ROLLED
        for (int x = first; x < end; x++) {
            strip across = rays[x].x - frustum.centre[0];
            wide square = linear_square(moments.direction, across, down);
            wide length =
                sqrt(wide_greater(square - linear_square(moments.moment, across, down), (wide)0)) / square;
            if (is_hole)
                holes[x] = length;
            else
                add_chord(row, job, x, member->target, solid->host, 1,
                          2 * (solid->has_hole ? length - holes[x] : length) * rays[x].stretch);
        }
    }
}

INLINE void add_free(struct row *row, const struct job *job, const struct rays *rays, int first, int end,
                     SHARED const struct candidate *found)
{
    int target = found->member->target, host = found->host;
    coord density = found->density;
    bool is_convex = HAS_CONVEX && (!HAS_BALLS || found->kind == CONVEX);
    if (HAS_SPHERES && found->kind == SPHERES && found->is_round) {
        /* Copies tell the compiler that they are the same along the row. */
        struct rays own = *rays;
        struct sphere sphere = sphere_of(found);
        ROLLED
        for (int x = first; x < end; x++) {
            own.x = rays[x].x;
            own.slope_x = rays[x].slope_x;
            own.shrink = rays[x].shrink;
            wide back;
            add_chord(row, job, x, target, host, density, sphere_chord(&own, sphere, &back));
        }
    } else if (LANES > 1 && is_convex && found->is_round) {
        add_round_solid(row, job, rays, first, end, found);
    } else {
        ROLLED
        for (int x = first; x < end; x++) {
            struct spans spans = {(wide)job->cast->near, (wide)job->cast->far}, hole = {0, 0};
            if (is_convex) {
                spans = spans_in_solid(&rays[x], found, spans, &hole);
            } else {
                struct spans ball = spans_in_ball(&rays[x], found);
                spans = spans_meet(spans, ball.least, ball.greatest);
            }
            wide length = spans_length(spans) - (hole.greatest - hole.least);
            add_chord(row, job, x, target, host, density, length * rays[x].stretch);
        }
    }
}

INLINE void add_free_solids(struct row *row, const struct job *job, const struct rays *rays)
{
    SHARED const struct list *list = job->list;
    for (int word = 0; 32 * word < job->count; word++)
        for (uint bits = list->free[word] & row_bits(job, word); bits;) {
            int place = take_next(list, word, &bits);
            SHARED const struct candidate *found = &list->candidates[place];
            SHARED const struct window *window = &list->windows[place];
            row_open(row, job, found->member->target);
            row_open(row, job, found->host);
            add_free(row, job, rays, ROW > 1 ? window->first[0] : 0, ROW > 1 ? window->last[0] + 1 : 1,
                     found);
        }
}

#endif
