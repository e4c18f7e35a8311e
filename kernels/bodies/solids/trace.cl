/* Follows rays through solids that may share space, and gives each point to the one of lowest rank. Every sum
 * is taken by one work-item in a fixed order. */
#include "bodies/solids/free.cl"
#include "bodies/solids/layers.cl"
#include "bodies/solids/metaballs.cl"

INLINE void take_candidate(const struct job *job, int x, struct stretch *stretch, struct store *store,
                           const struct rays *rays, SHARED const struct candidate *candidate)
{
    enum kind kind = candidate->kind;
    if (HAS_MESHES && kind == TRIANGLE) {
        cross_triangle(stretch, store, rays, job->line + (int2)(x, 0), candidate);
    } else if (kind != MESH && (candidate->near > stretch->far || candidate->far < stretch->counted)) {
        return;
    } else if (HAS_CONVEX && kind == CONVEX) {
        cut_convex(stretch, store, rays, candidate);
    } else if (HAS_BALLS && kind != MESH && kind != METABALLS) {
        cut_ball(stretch, store, rays, candidate);
    } else if (HAS_MESHES || HAS_METABALLS) {
        if (HAS_METABALLS && kind == METABALLS)
            cross_metaballs(stretch, store, job->cast, &job->scene, candidate->member, row_sample(job, x));
        cut_surface(stretch, store, candidate);
    }
}

/* A stretch is full for all of a team if it is for one. */
INLINE void agree(const struct job *job, struct stretch *stretch)
{
#if TEAM > 1
    ulong full = vote(job->list, stretch->is_full, false).x;
    if (stretch->is_full && !votes_before(full))
        job->list->note = stretch->crowd;
    MEET();
    stretch->is_full = full;
    if (full)
        stretch->crowd = job->list->note;
#endif
}

/* A crowded stretch goes on, to learn what fills it. */
INLINE bool stretch_goes_on(const struct stretch *stretch)
{
    return !stretch->is_full || stretch_is_crowded(stretch);
}

INLINE void gather(struct job *job, int x, struct stretch *stretch, struct store *store,
                   const struct rays *rays, bool is_first)
{
    stretch->count = stretch->hit_count = 0;
    stretch->is_full = false;
    stretch->sum = stretch->winding = 0;
    for (int i = 0; HAS_MESHES && !is_first && i < CARRIED_MESHES; i++)
        store->windings[1][i] = stretch->counted > -INFINITY ? store->windings[0][i] : (wide)0;
    SHARED struct list *list = job->list;
    struct search search = {stretch->near, stretch->far, stretch->counted, job->scene.listed};
    do {
        if (!job->is_listed) {
            job->count = search_next(list, &search, job->cast, &job->scene);
            index_list(list, job->count, job->is_alone);
        }
        for (int word = 0; 32 * word < job->count; word++)
            for (uint bits = bits_met(job, x, word) & ~list->free[word]; bits && stretch_goes_on(stretch);)
                take_candidate(job, x, stretch, store, rays, &list->candidates[take_next(list, word, &bits)]);
        agree(job, stretch);
    } while (!job->is_listed && !search_is_done(&search, &job->scene) && stretch_goes_on(stretch));
}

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

/* A team's list is not in order of depth, so its next stretch follows from the last one's length. A crowded
 * one is halved twice before anything is left out, and must not dwindle by that. */
INLINE void move_on(struct stretch *stretch, struct store *store, coord far)
{
    coord length = (stretch->far - stretch->near) * (stretch_is_crowded(stretch) ? 8
                                                     : stretch->tries            ? 1
                                                                                 : 3);
    stretch->near = stretch->counted = stretch->far;
    stretch->far = TEAM > 1 && !stretch->is_thin ? lesser(stretch->near + length, far) : far;
    stretch->tries = 0;
    stretch->is_thin = false;
    for (int i = 0; HAS_MESHES && i < CARRIED_MESHES; i++)
        store->windings[0][i] = store->windings[1][i];
}

INLINE void trace_bundle(struct row *row, struct job *job, int x, const struct rays *rays)
{
    const struct cast *cast = job->cast;
    struct spans within = {(wide)-INFINITY, (wide)INFINITY};
    if (cast->has_spans && !FINDS_SPANS) {
        within = read_spans(cast, job->spans, row_sample(job, x));
        within = (struct spans){within.least / rays->stretch, within.greatest / rays->stretch};
    }
    struct store store;
    struct stretch stretch = {
        .near = cast->near, .far = cast->far, .counted = -INFINITY, .is_alone = job->is_alone};
    for (bool is_first = true;; is_first = false) {
        stretch.spans = spans_meet(within, (wide)stretch.near, (wide)stretch.far);
        gather(job, x, &stretch, &store, rays, is_first);
        if (stretch.is_full) {
            shorten(&stretch, &store);
            continue;
        }
        row_add_pieces(row, job, x, rays, &stretch, &store);
        if (stretch.far >= cast->far)
            break;
        move_on(&stretch, &store, cast->far);
    }
}

/* Whether the bundle meets something that is not free. A team goes through its bundles together. */
INLINE bool needs_tracing(const struct job *job, int x)
{
    uint met = TEAM > 1 || !job->is_listed;
    for (int word = 0; !met && 32 * word < job->count; word++)
        met = bits_met(job, x, word) & ~job->list->free[word];
    return met;
}

/* Takes an instalment of the list. What is not free waits for the last. */
INLINE void trace_row(struct row *row, struct job *job, bool is_last, bool are_all_free)
{
    uint met = TEAM > 1 || !job->is_listed;
    for (int word = 0; !met && 32 * word < job->count; word++)
        met = row_bits(job, word);
    if (!met)
        return;
    struct rays rays[ROW];
    struct cast cast = *job->cast;
    coord spread = job->list->square.frustum.spread;
    bool is_gentle = job->list->square.is_gentle;
    int2 sample = job->sample;
    ROLLED
    for (int x = 0, width = row_width(job); x < width; x++, sample.x += LANE_WIDTH)
        rays[x] = rays_from(&cast, sample, spread, is_gentle);
#if !FINDS_SPANS
    if (HAS_BALLS || HAS_CONVEX)
        add_free_solids(row, job, rays);
#endif
    uint left = is_last && !are_all_free ? ~0U : 0;
#if HAS_SKETCHES && !FINDS_SPANS
    if (job->is_alone && job->is_listed && !job->cast->has_spans &&
        job->list->candidates->member->kind == MESH)
        left = add_mesh_layers(row, job, rays);
#endif
    ROLLED
    for (int x = 0; left >> x && x < row_width(job); x++)
        if (left >> x & 1 && needs_tracing(job, x))
            trace_bundle(row, job, x, &rays[x]);
}

/* False, with nothing done, where the square holds more than a list and is not a single bundle. */
INLINE bool trace_square(struct job *job, bool is_bundle)
{
    const struct cast *cast = job->cast;
    MEET();
    if (!WORKER)
        job->list->square = square_of(cast, job->low, job->high);
    MEET();
    struct search search = {cast->near, cast->far, -INFINITY, job->scene.listed};
    bool lists_first = !is_bundle || (!FINDS_SPANS && (HAS_BALLS || HAS_CONVEX));
    bool has_only_balls = !HAS_OVERLAPS && HAS_BALLS && may_be_free(cast, job->scene.members);
    struct row row;
    for (bool is_first = true, is_last = false; !is_last; is_first = false) {
        job->count = lists_first ? search_next(job->list, &search, cast, &job->scene) : 0;
        is_last = !lists_first || search_is_done(&search, &job->scene);
        job->is_listed = lists_first && is_first && is_last;
        if (!job->is_listed && !is_bundle)
            return false;
        if (job->is_listed && !job->count && !FINDS_SPANS)
            break;
        bool are_all_free = has_only_balls || (job->is_listed && !FINDS_SPANS && (HAS_BALLS || HAS_CONVEX) &&
                                               free_solids(job->list, job->count, cast));
        index_list(job->list, job->count, job->is_alone);
        int2 size = job->high - job->low;
        for (int y = 0; y * BUNDLE_WIDTH < size.y; y++)
            for (int x = 0; x * BUNDLE_WIDTH < size.x; x += ROW) {
                job_move(job, x, y);
                if (is_first)
                    row_begin(&row, job);
                trace_row(&row, job, is_last, are_all_free);
                if (is_last)
                    row_finish(&row, job, are_all_free);
            }
    }
    return true;
}

INLINE int even_bits(int number)
{
    return (number & 1) | (number >> 1 & 2) | (number >> 2 & 4) | (number >> 3 & 8);
}

/* A tile has `tile_bundles` a side. `lists` has, for each cell of 1 << cell_bits samples a side from `corner`
 * on and for one more, the place in it where the cell's members begin. */
kernel __attribute__((reqd_work_group_size(TEAM_WIDTH, TEAM_WIDTH, 1))) void
trace_solids(CAST_PARAMETERS, global const struct member *members, int member_count, int tile_bundles,
             int2 corner, int cell_bits, int cell_columns, global const struct node *nodes,
             global const coord *numbers, global const uint *indices, global coord2 *found,
             volatile global uint *any_found)
{
    SHARED struct list list;
    int size = tile_bundles * BUNDLE_WIDTH;
    int2 low = (int2)(cast.low[0], cast.low[1]) + size * (int2)((int)get_group_id(0), (int)get_group_id(1));
    int2 high = min(low + size, (int2)(cast.high[0], cast.high[1])), cell = (low - corner) >> cell_bits;
    global const int *lists = (global const int *)(members + member_count);
    global const int *limits = lists + cell.y * cell_columns + cell.x;
    struct job job = {&cast,       maps,
                      spans,       found,
                      any_found,   {members, lists + limits[0], lists + limits[1], nodes, numbers, indices},
                      &list,       .is_alone = !FINDS_SPANS,
                      .target = -1};

    int met = 0;
    for (global const int *listed = job.scene.listed; listed < job.scene.listed_end; listed++) {
        global const struct member *member = members + *listed;
        if (!member_meets(member, low, high))
            continue;
        job.is_alone &= !met++ && member->is_disjoint && !member->is_background;
        job.target = max(job.target, member->target);
    }

    /* The tile is one square of bundles, or else smaller ones in Morton's order. */
    for (int side = tile_bundles, done = 0;
         done < tile_bundles * tile_bundles && (job.target >= 0 || FINDS_SPANS);) {
        job.low = low + BUNDLE_WIDTH * (int2)(even_bits(done), even_bits(done >> 1));
        job.high = min(job.low + side * BUNDLE_WIDTH, high);
        if (job.low.x >= high.x || job.low.y >= high.y || trace_square(&job, side == 1))
            done += side * side;
        else
            side /= 2;
    }
}
