/* The pieces that solids cut from a bundle of rays, and what remains of each beside those of lower rank.
 *
 * The rays are taken in stretches along z. A stretch with more pieces than there is room for is tried again,
 * shorter. That alone would not help where very many solids share a point, so from the third try on, pieces
 * are left out where one of lower rank fills the whole stretch. */
#include "bodies/solids/search.cl"

/* Pieces come roughly in order of depth, so most blocks of them are passed over at once. */
#define BLOCK 8

struct piece {
    ulong rank;
    coord density, near, far;
    global const struct member *member;
};

/* The arrays, apart from the rest so that this may stay in registers. */
struct store {
    wide starts[MOST_PIECES], ends[MOST_PIECES];
    struct piece pieces[MOST_PIECES];
    coord block_nears[MOST_PIECES / BLOCK], block_fars[MOST_PIECES / BLOCK];
    ulong fillers[2][LANES]; /* the lowest rank that fills the stretch: of all, and of the background */
    /* The crossings of one surface while pieces are gathered, and then the cover of one piece. */
    wide sorted[(MOST_HITS > 2 * MOST_PIECES ? MOST_HITS : 2 * MOST_PIECES) + 1];
    wide windings[2][CARRIED_MESHES]; /* at the start of the stretch, and at its end */
};

struct stretch {
    coord near, far, counted;
    struct spans spans; /* of each ray */
    int tries, count;
    bool is_thin; /* so that what it loses does not matter */
    bool is_full;
    coord crowd;   /* if so, the mean z of what filled it */
    bool is_alone; /* one member has the rays to itself, and its pieces are only summed */
    wide sum;
    int hit_count;
    wide winding;
};

INLINE bool stretch_is_crowded(const struct stretch *stretch)
{
    return stretch->tries >= 2;
}

/* The least and the greatest value of the lanes. */
INLINE coord2 lane_range(wide lows, wide highs)
{
#if LANES == 1
    return (coord2)(lows, highs);
#else
    lows.lo = lows.lo < lows.hi ? lows.lo : lows.hi;
    highs.lo = highs.lo > highs.hi ? highs.lo : highs.hi;
    coord4 low = lows.s0123 < lows.s4567 ? lows.s0123 : lows.s4567;
    coord4 high = highs.s0123 > highs.s4567 ? highs.s0123 : highs.s4567;
    coord2 least = low.lo < low.hi ? low.lo : low.hi, most = high.lo > high.hi ? high.lo : high.hi;
    return (coord2)(lesser(least.x, least.y), greater(most.x, most.y));
#endif
}

/* Returns the piece's ends, which fall on its starts where it is hidden. */
static wide drop_hidden(struct store *store, struct spans piece, struct spans whole, ulong rank,
                        int is_background)
{
    union lanes starts = {piece.least}, ends = {piece.greatest}, least = {whole.least},
                most = {whole.greatest};
    ROLLED
    for (int lane = 0; lane < LANES; lane++) {
        bool fills = starts.each[lane] <= least.each[lane] && ends.each[lane] >= most.each[lane];
        ROLLED
        for (int i = 0; fills && i <= is_background; i++)
            store->fillers[i][lane] = min(store->fillers[i][lane], rank);
        if (rank > store->fillers[is_background][lane])
            ends.each[lane] = starts.each[lane];
    }
    return ends.all;
}

static coord middle_of_pieces(const struct store *store, coord near, coord far)
{
    coord sum = 0;
    ROLLED
    for (int i = 0; i < MOST_PIECES; i++)
        sum += greater(store->pieces[i].near, near) + lesser(store->pieces[i].far, far);
    return sum / (2 * MOST_PIECES);
}

/* With `is_small`, the candidate's own depths are close enough to the piece's. */
INLINE void add_piece(struct stretch *stretch, struct store *store, SHARED const struct candidate *candidate,
                      wide start, wide end, bool is_small)
{
    struct spans piece = spans_meet(stretch->spans, start, end);
    if (!HAS_OVERLAPS || stretch->is_alone) {
        stretch->sum += candidate->density * spans_length(piece);
        return;
    }
    if (stretch_is_crowded(stretch))
        piece.greatest =
            drop_hidden(store, piece, stretch->spans, candidate->rank, candidate->member->is_background);
    if (!WIDE_ANY(piece.least < piece.greatest))
        return;
    int at = stretch->count;
    if (at == MOST_PIECES) {
        if (!stretch->is_full)
            stretch->crowd = middle_of_pieces(store, stretch->near, stretch->far);
        stretch->is_full = !stretch->is_thin;
        return;
    }
    coord2 range = is_small ? (coord2)(candidate->near, candidate->far)
                            : lane_range(piece.least < piece.greatest ? piece.least : (wide)INFINITY,
                                         piece.least < piece.greatest ? piece.greatest : (wide)-INFINITY);
    store->starts[at] = piece.least;
    store->ends[at] = wide_greater(piece.least, piece.greatest);
    store->pieces[at] =
        (struct piece){candidate->rank, candidate->density, range.x, range.y, candidate->member};
    store->block_nears[at / BLOCK] = at % BLOCK ? lesser(store->block_nears[at / BLOCK], range.x) : range.x;
    store->block_fars[at / BLOCK] = at % BLOCK ? greater(store->block_fars[at / BLOCK], range.y) : range.y;
    stretch->count++;
}

/* Sorts a value into each lane of `count` rows, which makes one more. */
INLINE void insert_sorted(wide *rows, int count, wide value)
{
    ROLLED
    for (; count > 0 && WIDE_ANY(rows[count - 1] > value); count--) {
        wide earlier = rows[count - 1];
        rows[count] = wide_greater(earlier, value);
        value = wide_lesser(earlier, value);
    }
    rows[count] = value;
}

/* Sorts the starts of what covers a piece, and apart from them the ends. The piece then shows from each end
 * to the next start, wherever that is later. Returns their number. */
INLINE int find_cover(const struct stretch *stretch, struct store *store, int index, bool background_only)
{
    struct piece own = store->pieces[index];
    global const struct member *kin = own.member->is_disjoint ? own.member : 0;
    wide least = store->starts[index], most = store->ends[index];
    int count = 0;
    ROLLED
    for (int first = 0; first < stretch->count; first += BLOCK) {
        int end = first + BLOCK < stretch->count ? first + BLOCK : stretch->count;
        if (store->block_nears[first / BLOCK] >= own.far || store->block_fars[first / BLOCK] <= own.near ||
            (store->pieces[first].member == kin && store->pieces[end - 1].member == kin))
            continue;
        ROLLED
        for (int i = first; i < end; i++) {
            const struct piece *other = &store->pieces[i];
            if (!(other->rank < own.rank & other->near<own.far & other->far> own.near &
                  other->member != kin) ||
                (background_only && !other->member->is_background))
                continue;
            wide start = wide_lesser(wide_greater(store->starts[i], least), most);
            wide stop = wide_lesser(wide_greater(store->ends[i], least), most);
            if (!WIDE_ANY(start < stop))
                continue;
            insert_sorted(store->sorted, count, start);
            insert_sorted(store->sorted + MOST_PIECES, count++, stop);
        }
    }
    return count;
}

/* One of the count + 1 places where a piece may show. */
INLINE struct spans gap_in_cover(const struct store *store, int index, int count, int gap)
{
    return (struct spans){gap ? store->sorted[MOST_PIECES + gap - 1] : store->starts[index],
                          gap < count ? store->sorted[gap] : store->ends[index]};
}

/* What the piece adds to its material, along z. */
INLINE wide piece_share(const struct stretch *stretch, struct store *store, int index)
{
    wide share = 0;
    ROLLED
    for (int pass = store->pieces[index].member->is_background; pass >= 0; pass--) {
        int count = find_cover(stretch, store, index, pass);
        wide length = 0;
        ROLLED
        for (int gap = 0; gap <= count; gap++)
            length += spans_length(gap_in_cover(store, index, count, gap));
        share = pass ? length : length - share;
    }
    return store->pieces[index].density * share;
}
