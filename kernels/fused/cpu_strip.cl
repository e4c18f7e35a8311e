/* Convolves a strip of WIDTH lines, one in each lane, so that no shuffle enters the transforms. They work in
 * place: the forward one leaves the frequencies digit-reversed, and the inverse starts from that order.
 * The length is not compiled in, so one program serves every scene.
 *
 * The outer stage spans the whole strip, and goes chunk by chunk: a chunk is the blocks of WIDTH samples that
 * WIDTH neighbouring butterflies join. What comes before or after it thus stays in the first cache. */
#define MAX_PRIME 5
#define TWIDDLE_SPACE global
#include "fused/butterfly.cl"
#include "fused/cpu_prefetch.cl"

#if __has_attribute(min_vector_width) /* without which Clang splits vectors of 512 bits in two */
#define OUT_OF_LINE static __attribute__((noinline, min_vector_width(32 * WIDTH)))
#else
#define OUT_OF_LINE static __attribute__((noinline))
#endif

/* Makes a copy of the statement for each radix, in which RADIX is a constant. */
/* clang-format off */
#define RADIX_CASE(value, statement) case value: { enum { RADIX = value }; statement; } break;
#define WITH_CONSTANT(radix, statement) \
    switch (radix) { \
        RADIX_CASE(2, statement) RADIX_CASE(3, statement) RADIX_CASE(4, statement) \
        RADIX_CASE(5, statement) RADIX_CASE(6, statement) RADIX_CASE(8, statement) \
    }
/* clang-format on */

/* The twin of struct stage in cpu.c. Butterflies join samples that lie `span` apart. */
typedef struct {
    int radix, span;
    int forward_twiddles, inverse_twiddles;
} stage;

typedef struct {
    global wave *samples;
    global wave *chunk; /* [block][sample] */
    global const float2 *twiddles;
    global const stage *stages; /* from the outer one to the last, of the radix INNER and a span of 1 */
    int length, piece;          /* a piece goes through its stages while it is in the first cache */
    prefetch_range upcoming;
} strip;

/* The spans of the outer stage lie a GAP apart, lest they compete for the same sets of the cache. */
INLINE global wave *sample_at(const strip *s, int index)
{
    return s->samples + index + index / s->stages->span * GAP;
}

INLINE twiddle_list list_at(global const float2 *values)
{
    return (twiddle_list){(global const float *)values, true};
}

INLINE void join(global const wave *from, long from_step, global wave *to, long to_step, int radix,
                 twiddle_list twiddles)
{
    wave v[MAX_RADIX];
    FOR_EACH (k, radix, MAX_RADIX)
        v[k] = from[k * from_step];
    butterfly(v, radix, twiddles);
    FOR_EACH (k, radix, MAX_RADIX)
        to[k * to_step] = v[k];
}

/* The outer forward stage for the chunk that begins at sample `first`, from blocks that lie `step` apart. */
OUT_OF_LINE void enter(const strip *s, int first, global const wave *blocks, long step)
{
    int radix = s->stages->radix, span = s->stages->span;
    global wave *to = s->samples + first;
    WITH_CONSTANT(radix, for (int j = 0; j < WIDTH; j++)
                             join(blocks + j, step, to + j, span + GAP, RADIX, NO_TWIDDLES))
}

/* The outer inverse stage, into the chunk. Real and imaginary parts come out swapped. */
OUT_OF_LINE void leave(const strip *s, int first)
{
    int radix = s->stages->radix, span = s->stages->span;
    global const float2 *twiddles = s->twiddles + s->stages->inverse_twiddles + first * (radix - 1);
    global wave *from = s->samples + first, *to = s->chunk;
    WITH_CONSTANT(radix, for (int j = 0; j < WIDTH; j++) join(from + j, span + GAP, to + j, WIDTH, RADIX,
                                                              list_at(twiddles + j * (RADIX - 1))))
}

INLINE void sweep_radix(strip *s, global wave *samples, int count, int radix, long span,
                        global const float2 *twiddles, bool forward)
{
    int block_step = forward ? radix - 1 : 0, sample_step = radix - 1 - block_step;
    prefetch_range upcoming = s->upcoming;
    if (count > s->piece)
        upcoming.left = 0; /* such a sweep needs the caches' attention itself */
    for (global wave *block = samples; block < samples + count;
         block += radix * span, twiddles += block_step) {
        for (long j = 0; j < span; j++) {
            fetch_some(&upcoming);
            join(block + j, span, block + j, span, radix, list_at(twiddles + j * sample_step));
        }
    }
    if (count <= s->piece)
        s->upcoming = upcoming;
}

/* One stage over `count` samples. Twiddles change with the block going forward, and within it going back. */
OUT_OF_LINE void sweep(strip *s, int first, int count, global const stage *at, bool forward)
{
    int radix = at->radix, span = at->span;
    global const float2 *twiddles =
        s->twiddles +
        (forward ? at->forward_twiddles + first / (radix * span) * (radix - 1) : at->inverse_twiddles);
    WITH_CONSTANT(radix, sweep_radix(s, sample_at(s, first), count, RADIX, span, twiddles, forward))
}

/* The last forward stage, the factor and the first inverse stage, on a piece. */
OUT_OF_LINE void filter(strip *s, int first, global const stage *at, global const float2 *factor)
{
    global const float2 *twiddles = s->twiddles + at->forward_twiddles + first / INNER * (INNER - 1);
    global wave *samples = sample_at(s, first) - first;
    prefetch_range upcoming = s->upcoming;
    for (long i = first, end = first + s->piece; i < end; i += INNER, twiddles += INNER - 1) {
        wave v[INNER];
        fetch_some(&upcoming);
        UNROLL for (int k = 0; k < INNER; k++) v[k] = samples[i + k];
        butterfly(v, INNER, list_at(twiddles));
        fetch_some(&upcoming);
        UNROLL for (int k = 0; k < INNER; k++) v[k] = swapped(times(v[k], listed(list_at(factor + i), k)));
        butterfly(v, INNER, NO_TWIDDLES);
        UNROLL for (int k = 0; k < INNER; k++) samples[i + k] = v[k];
    }
    s->upcoming = upcoming;
}

/* All that lies between entering and leaving. The stages are walked depth first. */
OUT_OF_LINE void convolve(strip *s, global const float2 *factor)
{
    for (int first = 0, end = s->piece; first < s->length; first = end, end += s->piece) {
        global const stage *at = s->stages + 1;
        for (; at->span > 1; at++) {
            int size = at->radix * at->span;
            if (first % size == 0)
                sweep(s, first, max(size, s->piece), at, true);
        }
        filter(s, first, at, factor);
        while (--at != s->stages) {
            int size = at->radix * at->span, count = max(size, s->piece);
            if (end % size == 0)
                sweep(s, end - count, count, at, false);
        }
    }
}
