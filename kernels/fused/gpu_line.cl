/* Convolves lines of OUTER x MIDDLE x OUTER samples. A work-group holds LINES neighbouring lines in
 * registers: of each, work-item t has the samples t + k * ITEMS, and after a transform those frequencies.
 *
 * A transform is three butterflies along the three edges of a box in local memory. A work-item always writes
 * to the cells that it has read last, so one barrier serves each exchange. The inverse is the same transform
 * with the box turned round. */
#define MAX_RADIX (OUTER > MIDDLE ? OUTER : MIDDLE)
#define TWIDDLE_SPACE private
#include "fused/butterfly.cl"

#define ITEMS (OUTER * MIDDLE)
#define LENGTH (OUTER * ITEMS)
#define ROUNDS ((OUTER + MIDDLE - 1) / MIDDLE) /* middle butterflies of a work-item */
#define CELLS (LINES * OUTER * SLAB_PITCH)

#if IN_HALVES /* real and imaginary parts take turns where local memory is short */
typedef float cell;
#else
typedef float2 cell;
#endif

#define MOST_VALUES (ROUNDS * MIDDLE) /* of a work-item */

/* A work-item's cells: value k of round r lies at first + k * step + r * round_step. */
typedef struct {
    local cell *first;
    int radix, step, round_step, count;
} cells;

INLINE local cell *cell_of(cells c, int value)
{
    return c.first + value % c.radix * c.step + value / c.radix * c.round_step;
}

INLINE void put(const wave *v, cells c, bool imaginary)
{
    FOR_EACH (k, c.count, MOST_VALUES) {
#if IN_HALVES
        *cell_of(c, k) = imaginary ? v[k].y : v[k].x;
#else
        *cell_of(c, k) = v[k];
#endif
    }
}

INLINE void get(wave *v, cells c, bool imaginary)
{
    FOR_EACH (k, c.count, MOST_VALUES) {
        cell value = *cell_of(c, k);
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

INLINE void exchange(const wave *from, cells from_cells, wave *to, cells to_cells)
{
    put(from, from_cells, false);
    barrier(CLK_LOCAL_MEM_FENCE);
    get(to, to_cells, false);
#if IN_HALVES
    barrier(CLK_LOCAL_MEM_FENCE);
    put(from, from_cells, true);
    barrier(CLK_LOCAL_MEM_FENCE);
    get(to, to_cells, true);
#endif
}

typedef struct {
    local cell *box;
    global const float2 *twiddles;
    uint item;
    const float *held;
} line;
#ifndef FACTOR_MASK
#define FACTOR_MASK 255
#endif
#ifndef HOLD
#define HOLD 3
#endif
INLINE void load_last(float *w, line l)
{
    UNROLL for (int k = 0; k < OUTER - 1; k++)
    {
        float2 t = (l.twiddles + l.item)[k * ITEMS];
        w[2 * k] = t.x;
        w[2 * k + 1] = t.y;
    }
}
INLINE void load_middle(float *w, line l)
{
    UNROLL for (int k = 0; k < MIDDLE - 1; k++)
    {
        float2 t = (l.twiddles + LENGTH + l.item % OUTER)[k * OUTER];
        w[2 * k] = t.x;
        w[2 * k + 1] = t.y;
    }
}
#define HOLD_ALL                                                                                             \
    float held[2 * (OUTER + MIDDLE)];                                                                        \
    load_last(held, l);                                                                                      \
    load_middle(held + 2 * OUTER, l);                                                                        \
    l.held = held;

/* The first butterfly runs along the edge whose cells lie `first_step` apart, the last along `last_step`. */
INLINE void transform(wave *v, line l, int first_step, int last_step)
{
    uint low = l.item % OUTER, high = l.item / OUTER;
    local cell *row = l.box + high * (LINES * ROW_PITCH);
    cells first = {row + low * last_step, OUTER, first_step, 0, OUTER};
    cells last = {row + low * first_step, OUTER, last_step, 0, OUTER};
    butterfly(v, OUTER, NO_TWIDDLES);
    float wl[2 * OUTER], wm[2 * MIDDLE];
    load_middle(wm, l);
#if MIDDLE == 1
    load_last(wl, l);
    exchange(v, first, v, last);
#else
    bool has_every_round = OUTER % MIDDLE == 0 || high < OUTER % MIDDLE;
    cells middle = {l.box + low * first_step + high * last_step, MIDDLE, LINES * ROW_PITCH,
                    MIDDLE * last_step, has_every_round ? MOST_VALUES : MOST_VALUES - MIDDLE};
    wave u[MOST_VALUES];
    exchange(v, first, u, middle);
    UNROLL for (int r = 0; r < ROUNDS; r++) if (r * MIDDLE < middle.count)
        butterfly(u + r * MIDDLE, MIDDLE, (twiddle_list){HOLD & 2 ? l.held + 2 * OUTER : wm, true});
    load_last(wl, l);
    exchange(u, middle, v, last);
#endif
    butterfly(v, OUTER, (twiddle_list){HOLD & 1 ? l.held : wl, true});
}

INLINE void convolve(wave *v, line l, global const float2 *factor)
{
    transform(v, l, LINES * SLAB_PITCH, LINES);
    UNROLL for (int k = 0; k < OUTER; k++) v[k] =
        swapped(times(v[k], (factor + l.item)[(k & FACTOR_MASK) * ITEMS]));
    transform(v, l, LINES, LINES * SLAB_PITCH);
    UNROLL for (int k = 0; k < OUTER; k++) v[k] = swapped(v[k]);
}
