/* What becomes of the pieces: thickness in the maps or, with FINDS_SPANS, the next span of each ray in which
 * a member with a target shows. */
#include "bodies/solids/pieces.cl"

/* A CPU takes a row of bundles at once, and so meets a free solid only once for all of them. */
#define ROW (LANES > 1 ? LINES : 1)

INLINE struct spans read_spans(const struct cast *cast, global const coord2 *spans, int2 sample)
{
    union lanes least, greatest;
    ROLLED
    for (int lane = 0; lane < LANES; lane++) {
        int2 at = lane_sample(sample, lane);
        coord2 span = cast_covers(cast, at) ? spans[cast_index(cast, at)] : (coord2)0;
        least.each[lane] = span.x;
        greatest.each[lane] = span.y;
    }
    return (struct spans){least.all, greatest.all};
}

INLINE int2 row_sample(const struct job *job, int x)
{
    return job->sample + (int2)(x * LANE_WIDTH, 0);
}

INLINE int row_width(const struct job *job)
{
    return ROW > 1 ? (job->high.x - job->low.x + LANE_WIDTH - 1) / LANE_WIDTH : 1;
}

INLINE uint row_bits(const struct job *job, int word)
{
    return ROW > 1 ? job->list->rows[word][job->line.y] : bits_met(job, 0, word);
}

#if FINDS_SPANS

struct row {
    wide after[ROW];
    struct spans first[ROW];
};

INLINE void row_begin(struct row *row, const struct job *job)
{
    ROLLED
    for (int x = 0; x < row_width(job); x++) {
        row->after[x] = job->cast->has_spans ? read_spans(job->cast, job->spans, row_sample(job, x)).greatest
                                             : (wide)-INFINITY;
        row->first[x] = (struct spans){(wide)INFINITY, (wide)INFINITY};
    }
}

INLINE void row_add_pieces(struct row *row, const struct job *job, int x, const struct rays *rays,
                           const struct stretch *stretch, struct store *store)
{
    struct spans *first = &row->first[x];
    for (int i = 0; i < stretch->count; i++) {
        int count = store->pieces[i].member->target < 0 ? -1 : find_cover(stretch, store, i, false);
        for (int j = 0; j <= count; j++) {
            struct spans gap = gap_in_cover(store, i, count, j);
            wide start = wide_greater(gap.least * rays->stretch, row->after[x]),
                 end = gap.greatest * rays->stretch;
            start = start < end ? start : (wide)INFINITY;
            first->greatest = start < first->least ? end : first->greatest;
            first->least = wide_lesser(start, first->least);
        }
    }
}

/* A ray without another span gets an empty one where its last ended. */
INLINE void row_finish(const struct row *row, const struct job *job, bool are_all_free)
{
    const struct cast *cast = job->cast;
    bool has_found = false;
    ROLLED
    for (int x = 0; x < row_width(job); x++) {
        union lanes least = {row->first[x].least}, greatest = {row->first[x].greatest},
                    after = {row->after[x]};
        ROLLED
        for (int lane = 0; lane < LANES; lane++) {
            int2 at = lane_sample(row_sample(job, x), lane);
            if (!cast_covers(cast, at))
                continue;
            bool is_found = least.each[lane] < INFINITY;
            job->found[cast_index(cast, at)] = is_found ? (coord2)(least.each[lane], greatest.each[lane])
                                                        : (coord2)(cast->has_spans ? after.each[lane] : 0);
            has_found |= is_found;
        }
    }
    if (has_found)
        atomic_or(job->any_found, 1);
}

#else

/* The first materials are summed here and rounded once, so a sample's thickness does not depend on its tile.
 */
struct row {
    wide sums[SUMS][ROW];
    uint used;
};

APART void add_lanes(const struct cast *cast, global real *maps, int2 sample, int target, wide thickness)
{
    union lanes lanes = {thickness};
    ROLLED
    for (int lane = 0; lane < LANES; lane++)
        if (cast_covers(cast, lane_sample(sample, lane)))
            cast_add(cast, maps, lane_sample(sample, lane), target, lanes.each[lane]);
}

INLINE void row_begin(struct row *row, const struct job *job)
{
    row->used = 0;
    UNROLL for (int i = 0; LANES == 1 && i < SUMS; i++) row->sums[i][0] = 0;
}

INLINE global real *row_in_map(const struct job *job, int target)
{
    const struct cast *cast = job->cast;
    return job->maps + (size_t)target * cast->count[0] * cast->count[1] + cast_index(cast, job->sample);
}

/* Before a material gets its first path. */
INLINE void row_open(struct row *row, const struct job *job, int target)
{
    if ((uint)target >= SUMS || row->used >> target & 1)
        return;
    row->used |= 1U << target;
    ROLLED
    for (int x = 0; LANES > 1 && x < row_width(job); x++) {
        row->sums[target][x] = 0;
#if HAS_CPU_BUILTINS && LANES > 1
        __builtin_prefetch((void *)(size_t)(row_in_map(job, target) + (x & 3) * job->cast->count[0] + 4 * x),
                           1);
#endif
    }
}

INLINE void row_add(struct row *row, const struct job *job, int x, int target, wide path)
{
    if (target >= SUMS) {
        add_lanes(job->cast, job->maps, row_sample(job, x), target, path);
    } else if (LANES > 1) {
        if (target >= 0)
            row->sums[target][x] += path;
    } else {
        /* Constant indices keep the sums in a GPU's registers. */
        UNROLL for (int i = 0; i < SUMS; i++) row->sums[i][0] += i == target ? path : 0;
    }
}

INLINE void row_add_pieces(struct row *row, const struct job *job, int x, const struct rays *rays,
                           const struct stretch *stretch, struct store *store)
{
    bool is_alone = !HAS_OVERLAPS || stretch->is_alone;
    for (int i = 0; i < (is_alone ? 1 : stretch->count); i++) {
        int target = is_alone ? job->target : store->pieces[i].member->target;
        if (target < 0)
            continue;
        row_open(row, job, target);
        row_add(row, job, x, target,
                (is_alone ? stretch->sum : piece_share(stretch, store, i)) * rays->stretch);
    }
}

INLINE void add_sums(const struct job *job, int target, const wide *sums, coord least)
{
    const struct cast *cast = job->cast;
    int x = 0;
#if LANES > 1
    global real *at = row_in_map(job, target);
    size_t width = cast->count[0];
    int whole = job->sample.y + 4 > cast->high[1] || cast->clamps ? 0 : (job->high.x - job->sample.x) / 4;
    ROLLED
    for (real sign = (real)cast->sign; x < whole; x++, at += 4) {
        wide_real paths = sign * TO_WIDE_REAL(wide_greater(sums[x], (wide)least));
        vstore4(vload4(0, at) + paths.s0123, 0, at);
        vstore4(vload4(0, at + width) + paths.s4567, 0, at + width);
        vstore4(vload4(0, at + 2 * width) + paths.s89ab, 0, at + 2 * width);
        vstore4(vload4(0, at + 3 * width) + paths.scdef, 0, at + 3 * width);
    }
#endif
    ROLLED
    for (; x < row_width(job); x++)
        add_lanes(cast, job->maps, row_sample(job, x), target, wide_greater(sums[x], (wide)least));
}

/* What free solids leave of their host is not negative, however it was rounded. */
INLINE void row_finish(const struct row *row, const struct job *job, bool are_all_free)
{
#if LANES == 1
    UNROLL
#endif
    for (int target = 0; LANES > 1 ? row->used >> target : target < SUMS; target++)
        if (row->used >> target & 1)
            add_sums(job, target, row->sums[target], are_all_free ? 0 : -INFINITY);
}

#endif
