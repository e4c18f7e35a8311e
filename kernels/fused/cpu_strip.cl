/* Convolves a strip of WIDTH lines, one in each lane, so that no shuffle enters the transforms. They work in
 * place: the forward one leaves the frequencies digit-reversed, and the inverse starts from that order.
 * The length is not compiled in, so one program serves every scene. */
#define MAX_RADIX (WIDTH == 16 ? 16 : 8) /* only AVX-512 has the registers for 16 */
#define MAX_PRIME 5
#define TWIDDLE_SPACE global
#include "fused/butterfly.cl"
#include "fused/cpu_errand.cl"

#if __has_attribute(min_vector_width) /* without which Clang splits vectors of 512 bits in two */
#define OUT_OF_LINE static __attribute__((noinline, min_vector_width(32 * WIDTH)))
#else
#define OUT_OF_LINE static __attribute__((noinline))
#endif

/* The twin of struct stage in cpu.c. Butterflies join samples that lie `span` apart. */
typedef struct {
    int radix, span;
    int forward_twiddles, inverse_twiddles;
} stage;

typedef struct {
    global wave *samples;
    global const float2 *twiddles;
    global const stage *stages; /* the last has the radix INNER and a span of 1 */
    int length, piece;          /* a piece goes through all its stages while it is in the first cache */
    errand upcoming;
} strip;

INLINE twiddle_list list_at(global const float2 *values)
{
    return (twiddle_list){(global const float *)values, true};
}

INLINE void sweep_radix(strip *s, global const wave *from, global wave *to, int count, int radix, long span,
                        global const float2 *twiddles, bool forward)
{
    int block_step = forward ? radix - 1 : 0, sample_step = radix - 1 - block_step;
    errand upcoming = s->upcoming;
    if (count > s->piece)
        upcoming.left = 0; /* such a sweep needs the caches' attention itself */
    for (long block = 0; block < count; block += radix * span, twiddles += block_step) {
        for (long j = 0; j < span; j++) {
            wave v[MAX_RADIX];
            fetch_some(&upcoming);
            FOR_EACH (k, radix, MAX_RADIX)
                v[k] = (from + block + j)[k * span];
            butterfly(v, radix, list_at(twiddles + j * sample_step));
            FOR_EACH (k, radix, MAX_RADIX)
                (to + block + j)[k * span] = v[k];
        }
    }
    if (count <= s->piece)
        s->upcoming = upcoming;
}

/* One stage over `count` samples. Twiddles change with the block going forward, and within it going back. */
OUT_OF_LINE void sweep(strip *s, global const wave *from, int first, int count, global const stage *at,
                       bool forward)
{
    int radix = at->radix, span = at->span;
    global const float2 *twiddles =
        s->twiddles +
        (forward ? at->forward_twiddles + first / (radix * span) * (radix - 1) : at->inverse_twiddles);
#define CASE(radix)                                                                                          \
    case radix:                                                                                              \
        sweep_radix(s, from + first, s->samples + first, count, radix, span, twiddles, forward);             \
        break
    switch (radix) {
        CASE(2);
        CASE(3);
        CASE(4);
        CASE(5);
        CASE(6);
        CASE(8);
#if MAX_RADIX == 16
        CASE(16);
#endif
    }
#undef CASE
}

/* The last forward stage, the factor and the first inverse stage, on a piece. */
OUT_OF_LINE void filter(strip *s, global const wave *from, int first, global const stage *at,
                        global const float2 *factor)
{
    global const float2 *twiddles = s->twiddles + at->forward_twiddles + first / INNER * (INNER - 1);
    global wave *to = s->samples;
    errand upcoming = s->upcoming;
    for (long i = first, end = first + s->piece; i < end; i += INNER, twiddles += INNER - 1) {
        wave v[INNER];
        fetch_some(&upcoming);
        UNROLL for (int k = 0; k < INNER; k++) v[k] = from[i + k];
        butterfly(v, INNER, list_at(twiddles));
        fetch_some(&upcoming);
        UNROLL for (int k = 0; k < INNER; k++) v[k] = swapped(times(v[k], listed(list_at(factor + i), k)));
        butterfly(v, INNER, NO_TWIDDLES);
        UNROLL for (int k = 0; k < INNER; k++) to[i + k] = v[k];
    }
    s->upcoming = upcoming;
}

/* From `source` into the strip, with real and imaginary parts swapped. The stages are walked depth first. */
OUT_OF_LINE void convolve(strip *s, global const wave *source, global const float2 *factor)
{
    for (int first = 0, end = s->piece; first < s->length; first = end, end += s->piece) {
        global const stage *at = s->stages;
        for (; at->span > 1; at++) {
            int size = at->radix * at->span;
            if (first % size == 0)
                sweep(s, source, first, max(size, s->piece), at, true);
            source = s->samples;
        }
        filter(s, source, first, at, factor);
        while (at != s->stages) {
            at--;
            int size = at->radix * at->span, count = max(size, s->piece);
            if (end % size == 0)
                sweep(s, source, end - count, count, at, false);
        }
    }
}
