/* Follows rays through solids that may share space, and gives each point to the one of lowest rank. Every sum
 * is taken by one work-item in a fixed order.
 *
 * With FINDS_SPANS, it writes for each ray the next span in which a member with a target shows. */
#include "bodies/solids/metaballs.cl"
#include "bodies/solids/shapes.cl"

#define MOST_CANDIDATES (LANES == 1 ? 1 : 2048)

/* What the bundles of a square may meet. Where that is too much even for a small square, and on a GPU, each
 * bundle searches for itself. */
struct tile {
    bool is_listed;
    int count;
    ulong shadows[MOST_CANDIDATES];
    ushort places[MOST_CANDIDATES];
    struct candidate candidates[MOST_CANDIDATES];
};

/* Shell's sort by depth, which spares every bundle most of its own sorting. */
static void sort_candidates(struct tile *tile, int first, int end)
{
    ROLLED
    for (int gap = end - first; gap > 1;) {
        gap = gap < 16 ? 1 : gap / 3 | 1;
        ROLLED
        for (int i = first + gap; i < end; i++) {
            ulong shadow = tile->shadows[i];
            int place = tile->places[i], at = i;
            coord z = tile->candidates[place].centre[2];
            ROLLED
            for (; at - gap >= first && tile->candidates[tile->places[at - gap]].centre[2] > z; at -= gap) {
                tile->shadows[at] = tile->shadows[at - gap];
                tile->places[at] = tile->places[at - gap];
            }
            tile->shadows[at] = shadow;
            tile->places[at] = place;
        }
    }
}

/* Returns the bundles that meet something. */
INLINE ulong list_candidates(struct tile *tile, const struct cast *cast, const struct scene *scene, int2 low,
                             int2 high, bool sorts)
{
    struct search search;
    uint stack[STACK_SIZE];
    search_begin(&search, cast, scene, low, high, cast->near, cast->far, -INFINITY);
    tile->is_listed = false;
    ulong met = 0;
    int count = 0;
    for (ulong shadow; (shadow = search_next(&search, stack, cast, scene, &tile->candidates[count]));) {
        tile->shadows[count] = shadow;
        tile->places[count] = count;
        met |= shadow;
        if (++count == MOST_CANDIDATES)
            return ~0UL;
    }
    ROLLED
    for (int first = 0, end; sorts && first < count; first = end) {
        global const struct member *member = tile->candidates[first].member;
        for (end = first + 1; end < count && tile->candidates[end].member == member;)
            end++;
        if (member->kind != MESH)
            sort_candidates(tile, first, end);
    }
    tile->is_listed = true;
    tile->count = count;
    return met;
}

INLINE void take_candidate(struct stretch *stretch, struct store *store, const struct cast *cast,
                           const struct scene *scene, const struct rays *rays, int2 sample,
                           const struct candidate *candidate)
{
    enum kind kind = candidate->kind;
    if (candidate->near > stretch->far ||
        (candidate->far < stretch->counted && kind != TRIANGLE && kind != MESH))
        return;
    if (HAS_SPHERES && kind == SPHERES) {
        cut_sphere(stretch, store, rays, candidate);
    } else if (HAS_MESHES && kind == TRIANGLE) {
        cross_triangle(stretch, store, rays, candidate);
    } else if (kind == CONVEX) {
        cut_convex(stretch, store, rays, candidate);
    } else if (HAS_GRAINS && (kind == ELLIPSOIDS || kind == FIBRES)) {
        cut_grain(stretch, store, rays, candidate);
    } else if (HAS_MESHES || HAS_METABALLS) {
        if (HAS_METABALLS && kind == METABALLS)
            cross_metaballs(stretch, store, cast, scene, candidate->member, sample);
        cut_surface(stretch, store, candidate);
    }
}

INLINE void gather(struct stretch *stretch, struct store *store, const struct cast *cast,
                   const struct scene *scene, const struct tile *tile, int bundle, const struct rays *rays,
                   int2 sample)
{
    stretch->count = stretch->hit_count = 0;
    stretch->is_full = false;
    stretch->sum = stretch->winding = 0;
    for (int i = 0; HAS_MESHES && i < CARRIED_MESHES; i++)
        store->windings[1][i] = stretch->counted > -INFINITY ? store->windings[0][i] : (wide)0;
    bool is_listed = LANES > 1 && tile->is_listed;
    struct search search;
    uint stack[STACK_SIZE];
    struct candidate own;
    if (!is_listed)
        search_begin(&search, cast, scene, sample, sample + BUNDLE_SIZE, stretch->near, stretch->far,
                     stretch->counted);
    /* A crowded stretch goes on, to learn what fills it. */
    for (int next = 0; !stretch->is_full || stretch_is_crowded(stretch);) {
        const struct candidate *candidate = &own;
        if (is_listed) {
            while (next < tile->count && !(tile->shadows[next] >> bundle & 1))
                next++;
            if (next == tile->count)
                return;
            candidate = &tile->candidates[tile->places[next++]];
        } else if (!search_next(&search, stack, cast, scene, &own)) {
            return;
        }
        take_candidate(stretch, store, cast, scene, rays, sample, candidate);
    }
}

INLINE struct spans read_spans(const struct cast *cast, global const coord2 *spans, int2 sample)
{
    union lanes least, greatest;
    ROLLED
    for (int lane = 0; lane < LANES; lane++) {
        int2 at = lane_sample(sample, lane);
        coord2 span = spans[cast_index(cast, cast_covers(cast, at) ? at : sample)];
        least.each[lane] = span.x;
        greatest.each[lane] = span.y;
    }
    return (struct spans){least.all, greatest.all};
}

#if FINDS_SPANS

struct result {
    wide after;
    struct spans first;
};

INLINE void result_begin(struct result *result, const struct cast *cast, global const coord2 *spans,
                         int2 sample)
{
    result->after = cast->has_spans ? read_spans(cast, spans, sample).greatest : (wide)-INFINITY;
    result->first = (struct spans){(wide)INFINITY, (wide)INFINITY};
}

INLINE void result_add(struct result *result, const struct cast *cast, global real *maps, int2 sample,
                       const struct rays *rays, const struct stretch *stretch, struct store *store, int alone)
{
    for (int i = 0; i < stretch->count; i++) {
        int count = store->pieces[i].member->target < 0 ? -1 : find_cover(stretch, store, i, false);
        for (int j = 0; j <= count; j++) {
            struct spans gap = gap_in_cover(store, i, count, j);
            wide start = wide_greater(gap.least * rays->stretch, result->after),
                 end = gap.greatest * rays->stretch;
            start = start < end ? start : (wide)INFINITY;
            result->first.greatest = start < result->first.least ? end : result->first.greatest;
            result->first.least = wide_lesser(start, result->first.least);
        }
    }
}

/* A ray without another span gets an empty one where its last ended. */
INLINE void result_finish(const struct result *result, const struct cast *cast, global real *maps,
                          int2 sample, const struct rays *rays, global coord2 *found,
                          volatile global uint *any_found)
{
    union lanes least = {result->first.least}, greatest = {result->first.greatest}, after = {result->after};
    ROLLED
    for (int lane = 0; lane < LANES; lane++) {
        int2 at = lane_sample(sample, lane);
        if (!cast_covers(cast, at))
            continue;
        bool is_found = least.each[lane] < INFINITY;
        found[cast_index(cast, at)] = is_found ? (coord2)(least.each[lane], greatest.each[lane])
                                               : (coord2)(cast->has_spans ? after.each[lane] : 0);
    }
    if (WIDE_ANY(result->first.least < INFINITY))
        atomic_or(any_found, 1);
}

#else

/* The first materials are summed here and rounded once. */
struct result {
    wide sums[SUMS];
    uint used;
};

INLINE void add_to_map(const struct cast *cast, global real *maps, int2 sample, int target, wide thickness)
{
#if LANES > 1
    if (sample.x + BUNDLE_WIDTH <= cast->high[0] && sample.y + BUNDLE_WIDTH <= cast->high[1] &&
        !cast->clamps) {
        global real *row = maps + (size_t)target * cast->count[0] * cast->count[1] + cast_index(cast, sample);
        wide_real sums = TO_WIDE_REAL(cast->sign * thickness);
        size_t width = cast->count[0];
        vstore4(vload4(0, row) + sums.s0123, 0, row);
        vstore4(vload4(0, row + width) + sums.s4567, 0, row + width);
        vstore4(vload4(0, row + 2 * width) + sums.s89ab, 0, row + 2 * width);
        vstore4(vload4(0, row + 3 * width) + sums.scdef, 0, row + 3 * width);
        return;
    }
#endif
    union lanes lanes = {thickness};
    ROLLED
    for (int lane = 0; lane < LANES; lane++)
        if (cast_covers(cast, lane_sample(sample, lane)))
            cast_add(cast, maps, lane_sample(sample, lane), target, lanes.each[lane]);
}

INLINE void result_begin(struct result *result, const struct cast *cast, global const coord2 *spans,
                         int2 sample)
{
    result->used = 0;
}

/* `alone` is the target of a member that is. */
INLINE void result_add(struct result *result, const struct cast *cast, global real *maps, int2 sample,
                       const struct rays *rays, const struct stretch *stretch, struct store *store, int alone)
{
    for (int i = 0; i < (stretch->is_alone ? 1 : stretch->count); i++) {
        int target = stretch->is_alone ? alone : store->pieces[i].member->target;
        if (target < 0)
            continue;
        wide share = stretch->is_alone ? stretch->sum : piece_share(stretch, store, i);
        if (target >= SUMS) {
            add_to_map(cast, maps, sample, target, share * rays->stretch);
            continue;
        }
        result->sums[target] = result->used >> target & 1 ? result->sums[target] + share : share;
        result->used |= 1U << target;
    }
}

INLINE void result_finish(const struct result *result, const struct cast *cast, global real *maps,
                          int2 sample, const struct rays *rays, global coord2 *found,
                          volatile global uint *any_found)
{
    ROLLED
    for (int target = 0; result->used >> target; target++)
        if (result->used >> target & 1)
            add_to_map(cast, maps, sample, target, result->sums[target] * rays->stretch);
}

#endif

/* Ends a stretch that was full near the middle of what filled it. */
INLINE void shorten(struct stretch *stretch, struct store *store)
{
    coord thinnest =
        HAS_DOUBLE ? 1e-13f * fabs(stretch->near) + 1e-20f : 1e-6f * fabs(stretch->near) + 1e-16f;
    bool converges = stretch->crowd < stretch->far && stretch->tries < 12;
    coord end = converges ? stretch->crowd : (stretch->near + stretch->far) / 2;
    stretch->is_thin = !(end - stretch->near > thinnest);
    stretch->far = stretch->is_thin ? lesser(stretch->near + thinnest, stretch->far) : end;
    ROLLED
    for (int lane = 0; !stretch->tries && lane < LANES; lane++)
        store->fillers[0][lane] = store->fillers[1][lane] = ULONG_MAX;
    stretch->tries++;
}

INLINE void move_on(struct stretch *stretch, struct store *store, coord far)
{
    stretch->near = stretch->counted = stretch->far;
    stretch->far = far;
    stretch->tries = 0;
    stretch->is_thin = false;
    for (int i = 0; HAS_MESHES && i < CARRIED_MESHES; i++)
        store->windings[0][i] = store->windings[1][i];
}

INLINE void trace_bundle(const struct cast *cast, global real *maps, global const coord2 *spans,
                         const struct scene *scene, const struct tile *tile, int bundle, int2 sample,
                         bool is_alone, int target, global coord2 *found, volatile global uint *any_found)
{
    struct rays rays = rays_from(cast, sample);
    struct spans within = {(wide)-INFINITY, (wide)INFINITY};
    if (cast->has_spans && !FINDS_SPANS) {
        within = read_spans(cast, spans, sample);
        within = (struct spans){within.least / rays.stretch, within.greatest / rays.stretch};
    }
    struct result result;
    result_begin(&result, cast, spans, sample);
    struct store store;
    struct stretch stretch = {
        .near = cast->near, .far = cast->far, .counted = -INFINITY, .is_alone = is_alone};
    for (;;) {
        stretch.spans = spans_meet(within, (wide)stretch.near, (wide)stretch.far);
        gather(&stretch, &store, cast, scene, tile, bundle, &rays, sample);
        if (stretch.is_full) {
            shorten(&stretch, &store);
            continue;
        }
        result_add(&result, cast, maps, sample, &rays, &stretch, &store, target);
        if (stretch.far >= cast->far)
            break;
        move_on(&stretch, &store, cast->far);
    }
    result_finish(&result, cast, maps, sample, &rays, found, any_found);
}

INLINE int even_bits(int number)
{
    return (number & 1) | (number >> 1 & 2) | (number >> 2 & 4);
}

/* `lists` has, for each cell of 1 << cell_bits samples a side from `corner` on and for one more, the place in
 * it where the cell's members begin. */
kernel void trace_solids(CAST_PARAMETERS, global const struct member *members, int member_count, int2 corner,
                         int cell_bits, int cell_columns, global const struct node *nodes,
                         global const coord *numbers, global const uint *indices, global coord2 *found,
                         volatile global uint *any_found)
{
    int2 size = TILE_BUNDLES * BUNDLE_SIZE;
    int2 low = (int2)(cast.low[0], cast.low[1]) + size * (int2)((int)get_global_id(0), (int)get_global_id(1));
    if (!cast_covers(&cast, low))
        return;
    int2 high = min(low + size, (int2)(cast.high[0], cast.high[1])), cell = (low - corner) >> cell_bits;
    global const int *lists = (global const int *)(members + member_count);
    global const int *limits = lists + cell.y * cell_columns + cell.x;
    struct scene scene = {members, lists + limits[0], lists + limits[1], nodes, numbers, indices};

    int met = 0, target = -1;
    bool is_alone = !FINDS_SPANS;
    for (global const int *listed = scene.listed; listed < scene.listed_end; listed++) {
        global const struct member *member = members + *listed;
        if (!member_meets(member, low, high))
            continue;
        is_alone &= !met++ && member->is_disjoint && !member->is_background;
        target = max(target, member->target);
    }
    if (target < 0 && !FINDS_SPANS)
        return;

    /* The tile is one square of bundles, or else smaller ones in Morton's order. */
    for (int side = TILE_BUNDLES, done = 0; done < TILE_BUNDLES * TILE_BUNDLES;) {
        int2 first = low + BUNDLE_SIZE * (int2)(even_bits(done), even_bits(done >> 1));
        int2 end = min(first + side * BUNDLE_SIZE, high);
        struct tile tile;
        ulong bundles = 1;
        if (LANES > 1 && first.x < end.x && first.y < end.y) {
            bundles = list_candidates(&tile, &cast, &scene, first, end, !is_alone);
            if (!tile.is_listed && side > 2) {
                side /= 2;
                continue;
            }
        }
        for (int bundle = 0; bundle < side * TILE_BUNDLES; bundle++) {
            int2 sample = first + BUNDLE_SIZE * (int2)(bundle % TILE_BUNDLES, bundle / TILE_BUNDLES);
            if ((bundles >> bundle & 1 || FINDS_SPANS) && sample.x < end.x && sample.y < end.y)
                trace_bundle(&cast, maps, spans, &scene, &tile, bundle, sample, is_alone, target, found,
                             any_found);
        }
        done += side * side;
    }
}
