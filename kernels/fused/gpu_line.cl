/* Convolves lines of OUTER x MIDDLE x OUTER samples. A work-group holds LINES neighbouring lines in
 * registers: of each, work-item t has the samples t + k * ITEMS, and after a transform those frequencies.
 *
 * A transform is three butterflies along the three edges of a box in local memory. A work-item always writes
 * to the cells that it has read last, so one barrier serves each exchange. The inverse is the same transform
 * with the box turned round. */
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

/* A work-item's cells: value k of round r lies at first + k * step + r * round_step. */
typedef struct {
    local cell *first;
    int radix, step, rounds, round_step;
    bool has_last_round;
} cells;

INLINE bool has_round(cells c, int round)
{
    return round < c.rounds - 1 || c.has_last_round;
}

INLINE void put(const wave *v, cells c, bool imaginary)
{
    UNROLL for (int r = 0; r < c.rounds; r++)
    {
        if (!has_round(c, r))
            continue;
        UNROLL for (int k = 0; k < c.radix; k++)
        {
            wave value = v[r * c.radix + k];
#if IN_HALVES
            c.first[k * c.step + r * c.round_step] = imaginary ? value.im : value.re;
#else
            c.first[k * c.step + r * c.round_step] = (float2)(value.re, value.im);
#endif
        }
    }
}

INLINE void get(wave *v, cells c, bool imaginary)
{
    UNROLL for (int r = 0; r < c.rounds; r++)
    {
        if (!has_round(c, r))
            continue;
        UNROLL for (int k = 0; k < c.radix; k++)
        {
            cell value = c.first[k * c.step + r * c.round_step];
            wave *to = v + r * c.radix + k;
#if IN_HALVES
            *(imaginary ? &to->im : &to->re) = value;
#else
            *to = (wave){value.x, value.y};
#endif
        }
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
} line;

/* The first butterfly runs along the edge whose cells lie `first_step` apart, the last along `last_step`. */
INLINE void transform(wave *v, line l, int first_step, int last_step)
{
    uint low = l.item % OUTER, high = l.item / OUTER;
    local cell *row = l.box + high * (LINES * ROW_PITCH);
    cells first = {row + low * last_step, OUTER, first_step, 1, 0, true};
    cells last = {row + low * first_step, OUTER, last_step, 1, 0, true};
    butterfly(v, OUTER, NO_TWIDDLES);
#if MIDDLE == 1
    exchange(v, first, v, last);
#else
    cells middle = {
        l.box + low * first_step + high * last_step, MIDDLE, LINES * ROW_PITCH, ROUNDS, MIDDLE * last_step,
        OUTER % MIDDLE == 0 || high < OUTER % MIDDLE};
    wave u[ROUNDS * MIDDLE];
    exchange(v, first, u, middle);
    UNROLL for (int r = 0; r < ROUNDS; r++) if (has_round(middle, r))
        butterfly(u + r * MIDDLE, MIDDLE, (twiddle_column){l.twiddles + LENGTH + low, OUTER, true});
    exchange(u, middle, v, last);
#endif
    butterfly(v, OUTER, (twiddle_column){l.twiddles + l.item, ITEMS, true});
}

INLINE void convolve(wave *v, line l, global const float2 *factor)
{
    transform(v, l, LINES * SLAB_PITCH, LINES);
    UNROLL for (int k = 0; k < OUTER; k++) v[k] = swapped(times(v[k], (factor + l.item)[k * ITEMS]));
    transform(v, l, LINES, LINES * SLAB_PITCH);
    UNROLL for (int k = 0; k < OUTER; k++) v[k] = swapped(v[k]);
}
