/* Convolves a strip of WIDTH lines, one in each lane, so that no shuffle enters the transforms. They work in
 * place: the forward one leaves the frequencies digit-reversed, and the inverse starts from that order.
 * The length is not compiled in, so one program serves every scene. */
#define MAX_RADIX INNER
#define MAX_PRIME 5
#define TWIDDLE_SPACE global
#include "fused/butterfly.cl"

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
} strip;

INLINE void sweep_radix(global wave *samples, int count, int radix, int span, global const float2 *twiddles,
                        bool forward)
{
    int block_step = forward ? radix - 1 : 0, sample_step = radix - 1 - block_step;
    for (global wave *block = samples; block < samples + count; block += radix * span) {
        for (int j = 0; j < span; j++) {
            wave v[MAX_RADIX];
            FOR_EACH (k, radix, MAX_RADIX)
                v[k] = block[j + (long)k * span];
            butterfly(v, radix, (twiddle_list){(global const float *)(twiddles + j * sample_step), true});
            FOR_EACH (k, radix, MAX_RADIX)
                block[j + (long)k * span] = v[k];
        }
        twiddles += block_step;
    }
}

/* One stage over `count` samples. Twiddles change with the block going forward, and within it going back. */
OUT_OF_LINE void sweep(global wave *samples, int count, int radix, int span, global const float2 *twiddles,
                       bool forward)
{
    switch (radix) {
    case 2:
        sweep_radix(samples, count, 2, span, twiddles, forward);
        break;
    case 3:
        sweep_radix(samples, count, 3, span, twiddles, forward);
        break;
    case 4:
        sweep_radix(samples, count, 4, span, twiddles, forward);
        break;
    case 5:
        sweep_radix(samples, count, 5, span, twiddles, forward);
        break;
    case 6:
        sweep_radix(samples, count, 6, span, twiddles, forward);
        break;
    default:
        sweep_radix(samples, count, 8, span, twiddles, forward);
    }
}

/* The last forward stage, the factor and the first inverse stage. */
OUT_OF_LINE void filter(global wave *samples, int count, global const float2 *twiddles,
                        global const float2 *factor)
{
    for (int i = 0; i < count; i += INNER, twiddles += INNER - 1) {
        wave v[INNER];
        UNROLL for (int k = 0; k < INNER; k++) v[k] = samples[i + k];
        butterfly(v, INNER, (twiddle_list){(global const float *)twiddles, true});
        UNROLL for (int k = 0; k < INNER; k++) v[k] =
            swapped(times(v[k], listed((twiddle_list){(global const float *)(factor + i), true}, k)));
        butterfly(v, INNER, NO_TWIDDLES);
        UNROLL for (int k = 0; k < INNER; k++) samples[i + k] = v[k];
    }
}

/* Leaves real and imaginary parts swapped. The stages are walked depth first. */
OUT_OF_LINE void convolve(const strip *s, global const float2 *factor)
{
    for (int first = 0, end = s->piece; first < s->length; first = end, end += s->piece) {
        global const stage *at = s->stages;
        for (; at->span > 1; at++) {
            int size = at->radix * at->span;
            if (first % size == 0)
                sweep(s->samples + first, max(size, s->piece), at->radix, at->span,
                      s->twiddles + at->forward_twiddles + first / size * (at->radix - 1), true);
        }
        filter(s->samples + first, s->piece, s->twiddles + at->forward_twiddles + first / INNER * (INNER - 1),
               factor + first);
        while (at != s->stages) {
            at--;
            int size = at->radix * at->span, count = max(size, s->piece);
            if (end % size == 0)
                sweep(s->samples + end - count, count, at->radix, at->span,
                      s->twiddles + at->inverse_twiddles, false);
        }
    }
}
