/* Lists what a square of samples may meet. The parts of one member follow each other, and a mesh itself
 * follows its triangles. A list that is too long comes in instalments. All of a team call these functions
 * together. */
#include "bodies/solids/candidates.cl"

/* So many meshes of a launch remember their winding from one stretch of the rays to the next. */
#define CARRIED_MESHES 4

#define WORDS (MOST_CANDIDATES / 32)
#define LINES (MOST_TILE_WIDTH / LANE_WIDTH)

/* A team's common values are kept here too, which spares a GPU as many registers in each work-item. */
struct list {
    struct square square;
    struct sight sight; /* of the member whose parts are being found */
    struct candidate candidates[MOST_CANDIDATES];
    struct window windows[MOST_CANDIDATES];
    /* A bit for each place in the list: what each column and each row of work-items may meet, and what is
     * free. */
    uint columns[WORDS][LINES] __attribute__((aligned(64))), rows[WORDS][LINES] __attribute__((aligned(64)));
    uint free[WORDS];
#if LANES > 1
    ushort places[MOST_CANDIDATES];
#endif
    uint stack[(STACK_SIZE + 4) * MOST_BATCH];
#if TEAM > 1
    union {
        uchar each[TEAM];
        ulong words[TEAM_WIDTH];
    } votes;
    coord note;
#endif
};

#if LANES > 1
#define PLACE(list, at) (list)->places[at]
#else
#define PLACE(list, at) (at)
#endif

struct search {
    coord near, far;
    coord counted; /* the carried windings hold the triangles before this z */
    global const int *next;
    global const struct member *member; /* whose parts are being found */
    int top;                            /* of the stack */
};

/* From which z on a member's parts matter. Whether a ray is in a mesh follows from all that it has crossed.
 */
INLINE coord first_needed(global const struct member *member, coord near, coord counted)
{
    return member->kind != MESH ? near : member->mesh_number < CARRIED_MESHES ? counted : -INFINITY;
}

#if TEAM > 1

/* Returns two words with a bit for each work-item. The team must meet before it votes again. */
INLINE ulong2 vote(local struct list *list, bool first, bool second)
{
    list->votes.each[get_local_id(0) * TEAM_WIDTH + get_local_id(1)] = first | second << 1;
    MEET();
    ulong2 votes = 0;
    UNROLL for (int i = 0; i < TEAM_WIDTH; i++)
    {
        ulong word = list->votes.words[i];
        votes.x |= (word & 0x0101010101010101UL) << i;
        votes.y |= (word >> 1 & 0x0101010101010101UL) << i;
    }
    return votes;
}

INLINE int votes_before(ulong votes)
{
    return (int)popcount(votes & ((1UL << WORKER) - 1));
}

/* Takes nodes from the stack, and gives each work-item one child. The order of the list depends on the tree
 * and the square alone. Returns the new length of the list. */
INLINE int find_parts(local struct list *list, int count, struct search *search, const struct cast *cast,
                      const struct scene *scene)
{
    while (search->top && count <= MOST_CANDIDATES - TEAM / 4) {
        int taken = min(search->top, min(TEAM, MOST_CANDIDATES - count) / 4);
        search->top -= taken;
        bool is_node = false, is_part = false;
        uint child = 0;
        struct candidate found;
        struct window window;
        if (WORKER < 4 * taken) {
            global const struct member *member = search->member;
            uint index = list->stack[search->top + WORKER / 4];
            child = 4 * index + 1 + WORKER % 4;
            bool meets = sight_meets(&list->sight, scene->nodes + member->nodes + index, WORKER % 4);
            is_node = meets && child < member->first_item;
            is_part =
                meets && !is_node &&
                find_part(cast, scene, &list->square, member, child - member->first_item, &found, &window);
        }
        ulong2 votes = vote(list, is_node, is_part);
        if (is_node)
            list->stack[search->top + votes_before(votes.x)] = child;
        if (is_part) {
            int at = count + votes_before(votes.y);
            list->candidates[at] = found;
            list->windows[at] = window;
        }
        search->top += (int)popcount(votes.x);
        count += (int)popcount(votes.y);
        MEET();
    }
    return count;
}

#else

INLINE int find_parts(struct list *list, int count, struct search *search, const struct cast *cast,
                      const struct scene *scene)
{
    struct descent descent = {list->sight, scene->nodes + search->member->nodes, search->member->first_item,
                              search->top};
    for (uint item;
         count < MOST_CANDIDATES && descent_next(&descent, list->stack, LANES > 1 ? MOST_BATCH : 1, &item);)
        count += find_part(cast, scene, &list->square, search->member, item, &list->candidates[count],
                           &list->windows[count]);
    search->top = descent.top;
    return count;
}

#endif

INLINE bool team_any(SHARED struct list *list, bool condition)
{
#if TEAM > 1
    condition = vote(list, condition, false).x;
    MEET();
#endif
    return condition;
}

INLINE bool search_is_done(const struct search *search, const struct scene *scene)
{
    return !search->member && search->next == scene->listed_end;
}

/* Returns the length of the next instalment. */
APART int search_next(SHARED struct list *list, struct search *search, const struct cast *cast,
                      const struct scene *scene)
{
    int count = 0;
    MEET();
    while (count < MOST_CANDIDATES && !search_is_done(search, scene)) {
        global const struct member *member = search->member;
        if ((HAS_BALLS || HAS_MESHES) && member) {
            count = find_parts(list, count, search, cast, scene);
            if (search->top || count == MOST_CANDIDATES)
                break;
            search->member = 0;
            if (member->kind != MESH)
                continue;
        } else {
            member = scene->members + *search->next++;
            if (!member_meets(member, list->square.low, list->square.high) || member->far < search->near ||
                member->near > search->far)
                continue;
            if (member->kind != CONVEX && member->kind != METABALLS) {
                search->member = member;
                search->top = 1;
                if (!WORKER) {
                    list->sight = sight_of(member, list->square.frustum,
                                           first_needed(member, search->near, search->counted), search->far);
                    list->stack[0] = 0;
                }
                MEET();
                continue;
            }
        }
        struct candidate found;
        struct window window;
        if (!find_whole(cast, &list->square, member, &found, &window))
            continue;
        if (!WORKER) {
            list->candidates[count] = found;
            list->windows[count] = window;
        }
        count++;
    }
    MEET();
    return count;
}

#if LANES > 1

/* Shell's sort by depth, which spares every bundle most of its own sorting. */
static void sort_candidates(struct list *list, int first, int end)
{
    ROLLED
    for (int gap = end - first; gap > 1;) {
        gap = gap < 16 ? 1 : gap / 3 | 1;
        ROLLED
        for (int i = first + gap; i < end; i++) {
            int place = list->places[i], at = i;
            coord z = list->candidates[place].centre[2];
            ROLLED
            for (; at - gap >= first && list->candidates[list->places[at - gap]].centre[2] > z; at -= gap)
                list->places[at] = list->places[at - gap];
            list->places[at] = place;
        }
    }
}

APART void index_list(struct list *list, int count, bool is_alone)
{
    ROLLED
    for (int first = 0, end; first < count; first = end) {
        global const struct member *member = list->candidates[first].member;
        bool are_free = true;
        ROLLED
        for (end = first; end < count && list->candidates[end].member == member; end++) {
            list->places[end] = end;
            are_free &= list->windows[end].is_free;
        }
        if (HAS_BALLS && !is_alone && !are_free && member->kind != MESH)
            sort_candidates(list, first, end);
    }
    const int16 lines = (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    ROLLED
    for (int word = 0; 32 * word < count; word++) {
        int16 columns = 0, rows = 0;
        uint free = 0, bit = 1;
        ROLLED
        for (int at = 32 * word; bit && at < count; at++, bit <<= 1) {
            const struct window *window = &list->windows[list->places[at]];
            columns |= lines >= (int)window->first[0] & lines <= (int)window->last[0] & (int)bit;
            rows |= lines >= (int)window->first[1] & lines <= (int)window->last[1] & (int)bit;
            free |= window->is_free ? bit : 0;
        }
        *(int16 *)list->columns[word] = columns;
        *(int16 *)list->rows[word] = rows;
        list->free[word] = free;
    }
}

#else

INLINE void index_list(SHARED struct list *list, int count, bool is_alone)
{
    int2 size = list->square.high - list->square.low;
    int lines = (max(size.x, size.y) + TEAM_WIDTH - 1) / TEAM_WIDTH * TEAM_WIDTH;
    ROLLED
    for (int line = WORKER; line < lines; line += TEAM)
        for (int word = 0; 32 * word < count; word++) {
            uint column = 0, row = 0, free = 0, bit = 1;
            for (int at = 32 * word; bit && at < count; at++, bit <<= 1) {
                struct window window = list->windows[at];
                column |= line >= window.first[0] & line <= window.last[0] ? bit : 0;
                row |= line >= window.first[1] & line <= window.last[1] ? bit : 0;
                free |= window.is_free ? bit : 0;
            }
            list->columns[word][line] = column;
            list->rows[word][line] = row;
            if (!line)
                list->free[word] = free;
        }
    MEET();
}

#endif

/* Takes the lowest of the bits away, and returns the index of its candidate. */
INLINE int take_next(SHARED const struct list *list, int word, uint *bits)
{
    uint rest = *bits & (*bits - 1);
    int at = 32 * word + 31 - (int)clz(*bits ^ rest);
    *bits = rest;
    return PLACE(list, at);
}

/* What all steps of a work-item need. */
struct job {
    const struct cast *cast;
    global real *maps;
    global const coord2 *spans;
    global coord2 *found;
    volatile global uint *any_found;
    struct scene scene;
    SHARED struct list *list;
    int count;      /* of the list */
    bool is_listed; /* it is whole; otherwise each stretch of the rays searches for itself */
    bool is_alone;  /* one member has the tile to itself */
    int target;     /* of that member */
    int2 low, high; /* of the square */
    int2 line;      /* the column and row of the work-item's rays in the square */
    int2 sample;    /* the first of them */
};

/* To a bundle of the square. */
INLINE void job_move(struct job *job, int x, int y)
{
    job->line = TEAM_WIDTH * (int2)(x, y) + (int2)(WORKER % TEAM_WIDTH, WORKER / TEAM_WIDTH);
    job->sample = job->low + LANE_WIDTH * job->line;
}

/* Of the bundle so far along the row. */
INLINE uint bits_met(const struct job *job, int x, int word)
{
    return job->list->columns[word][job->line.x + x] & job->list->rows[word][job->line.y];
}
