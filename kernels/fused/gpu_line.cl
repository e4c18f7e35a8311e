/* Convolves lines of OUTER x MIDDLE x OUTER samples. A work-group holds LINES neighbouring lines in
 * registers: of each, work-item t has the samples t + k * ITEMS, and after a transform those frequencies.
 *
 * A transform is three butterflies along the three edges of a box in local memory. A work-item always writes
 * to the cells that it has read last, so one barrier serves each exchange. The inverse is the same transform
 * with the box turned round. */
#define MAX_RADIX (OUTER > MIDDLE ? OUTER : MIDDLE)
#define MAX_PRIME (OUTER * MIDDLE % 5 == 0 ? 5 : OUTER * MIDDLE % 3 == 0 ? 3 : 2)
#define TWIDDLE_SPACE private
#include "fused/butterfly.cl"

#define ITEMS (OUTER * MIDDLE)
#define LENGTH (OUTER * ITEMS)
#define CELLS (LINES * OUTER * SLAB_PITCH)

#if IN_HALVES /* real and imaginary parts take turns where local memory is short */
typedef float cell;
#else
typedef float2 cell;
#endif

/* A work-item's cells for one butterfly. */
typedef struct {
    local cell *first;
    int radix, step;
} cells;

INLINE void put(const wave *v, cells c, bool imaginary)
{
    FOR_EACH (k, c.radix, MAX_RADIX) {
#if IN_HALVES
        c.first[k * c.step] = imaginary ? v[k].y : v[k].x;
#else
        c.first[k * c.step] = v[k];
#endif
    }
}

INLINE void get(wave *v, cells c, bool imaginary)
{
    FOR_EACH (k, c.radix, MAX_RADIX) {
        cell value = c.first[k * c.step];
#if IN_HALVES
        if (imaginary)
            v[k].y = value;
        else
            v[k].x = value;
#else
        v[k] = value;
#endif
    }
}

/* What a work-item's middle and last butterflies multiply by, as pairs of floats. */
typedef struct {
    float middle[2 * MIDDLE], last[2 * OUTER];
} own_twiddles;

typedef struct {
    local cell *box;
    uint item;
    global const float2 *twiddles;
    own_twiddles *own;
} line;

INLINE void load_twiddles(float *own, int radix, global const float2 *column, int stride)
{
    FOR_EACH (k, radix - 1, MAX_RADIX) {
        float2 value = column[k * stride];
        own[2 * k] = value.x;
        own[2 * k + 1] = value.y;
    }
}

INLINE void load_middle_twiddles(line l)
{
    load_twiddles(l.own->middle, MIDDLE, l.twiddles + LENGTH + l.item % OUTER, OUTER);
}

INLINE void load_last_twiddles(line l)
{
    load_twiddles(l.own->last, OUTER, l.twiddles + l.item, ITEMS);
}

/* With registers to spare, a work-item loads its twiddles once, not for every transform. */
INLINE line own_line(local cell *boxes, global const float2 *twiddles, own_twiddles *own)
{
    line l = {boxes + get_local_id(0) % LINES, get_local_id(0) / LINES, twiddles, own};
    if (HOLDS_TWIDDLES) {
        load_middle_twiddles(l);
        load_last_twiddles(l);
    }
    return l;
}

/* The three edges of the box, in the order in which a transform runs along them. A work-item makes up to
 * ROUNDS of the middle butterflies, whose cells lie `round_step` apart. */
typedef struct {
    cells first, middle, last;
    int round_step;
} edges;

#define ROUNDS ((OUTER + MIDDLE - 1) / MIDDLE)
#define FOR_EACH_ROUND(r, l)                                                                                 \
    UNROLL for (int r = 0; r < ROUNDS; r++) if ((r + 1) * MIDDLE <= OUTER || l.item / OUTER < OUTER % MIDDLE)

INLINE cells middle_of(edges e, int round)
{
    return (cells){e.middle.first + round * e.round_step, MIDDLE, e.middle.step};
}

#if IN_HALVES
INLINE void pass_through_box(wave *v, line l, edges e)
{
    wave u[ROUNDS][MIDDLE];
    UNROLL for (int part = 0; part < 2; part++)
    {
        if (part)
            barrier(CLK_LOCAL_MEM_FENCE);
        put(v, e.first, part);
        barrier(CLK_LOCAL_MEM_FENCE);
        FOR_EACH_ROUND (r, l)
            get(u[r], middle_of(e, r), part);
    }
    FOR_EACH_ROUND (r, l)
        butterfly(u[r], MIDDLE, (twiddle_list){l.own->middle, true});
    UNROLL for (int part = 0; part < 2; part++)
    {
        if (part)
            barrier(CLK_LOCAL_MEM_FENCE);
        FOR_EACH_ROUND (r, l)
            put(u[r], middle_of(e, r), part);
        barrier(CLK_LOCAL_MEM_FENCE);
        get(v, e.last, part);
    }
    if (!HOLDS_TWIDDLES)
        load_last_twiddles(l);
}
#else
/* From the first edge to the last, through the middle butterflies. One round at a time saves registers. */
INLINE void pass_through_box(wave *v, line l, edges e)
{
    put(v, e.first, false);
    if (MIDDLE > 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        FOR_EACH_ROUND (r, l) {
            wave u[MIDDLE];
            get(u, middle_of(e, r), false);
            butterfly(u, MIDDLE, (twiddle_list){l.own->middle, true});
            put(u, middle_of(e, r), false);
        }
    }
    if (!HOLDS_TWIDDLES)
        load_last_twiddles(l);
    barrier(CLK_LOCAL_MEM_FENCE);
    get(v, e.last, false);
}
#endif

/* The first butterfly runs along the edge whose cells lie `first_step` apart, the last along `last_step`. */
INLINE void transform(wave *v, line l, int first_step, int last_step)
{
    uint low = l.item % OUTER, high = l.item / OUTER;
    local cell *row = l.box + high * (LINES * ROW_PITCH);
    edges e = {{row + low * last_step, OUTER, first_step},
               {l.box + low * first_step + high * last_step, MIDDLE, LINES * ROW_PITCH},
               {row + low * first_step, OUTER, last_step},
               MIDDLE * last_step};
    butterfly(v, OUTER, NO_TWIDDLES);
    if (!HOLDS_TWIDDLES)
        load_middle_twiddles(l);
    pass_through_box(v, l, e);
    butterfly(v, OUTER, (twiddle_list){l.own->last, true});
}

INLINE void convolve(wave *v, line l, global const float2 *factor)
{
    transform(v, l, LINES * SLAB_PITCH, LINES);
    UNROLL for (int k = 0; k < OUTER; k++) v[k] = swapped(times(v[k], (factor + l.item)[k * ITEMS]));
    transform(v, l, LINES, LINES * SLAB_PITCH);
    UNROLL for (int k = 0; k < OUTER; k++) v[k] = swapped(v[k]);
}
