/* The building block of every transform: a DFT in registers, of any size up to 32 with factors 2, 3 and 5.
 * Sizes and indices are all known when it is compiled, so that nothing but the arithmetic remains. The
 * includer bounds the radices by MAX_RADIX and their factors by MAX_PRIME, which saves the compiler seconds.
 */
#include "fused/wave.cl"

/* Compilers keep an array in registers only if they unroll its loops before inlining, when no more than a
 * literal bound is known. */
#define FOR_EACH(i, count, bound) UNROLL for (int i = 0; i < (bound); i++) if (i < (count))

/* exp(-2 pi i step / steps), for the compiler to evaluate. */
INLINE float2 unit_root(int step, int steps)
{
    int quarters = (8 * step + steps) / (2 * steps);
    coord angle = COORD_PI * (4 * step - quarters * steps) / (2 * steps), c = 1, s = 1;
    UNROLL for (int n = 10; n > 0; n -= 2)
    {
        c = 1 - c * angle * angle / (n * (n - 1));
        s = 1 - s * angle * angle / (n * (n + 1));
    }
    float2 root = (float2)((float)c, (float)(-s * angle));
    root = quarters & 1 ? (float2)(root.y, -root.x) : root;
    return quarters & 2 ? -root : root;
}

/* What a value is multiplied by on its way into a butterfly. Quarter turns cost nothing. */
typedef struct {
    float2 factor;
    bool has_factor;
    int quarters;
} twiddle;

/* A butterfly's twiddles, as syrisc_fused_twiddles makes them. Pairs of floats rather than vectors, since a
 * CPU then broadcasts them straight from memory. */
typedef struct {
    TWIDDLE_SPACE const float *values;
    bool present;
} twiddle_list;

#define NO_TWIDDLES ((twiddle_list){0, false})

INLINE float2 listed(twiddle_list list, int index)
{
    return (float2)(list.values[2 * index], list.values[2 * index + 1]);
}

/* For input j of the k-th of the DFTs that join `prime` transforms of size `done`. */
INLINE twiddle twiddle_for(twiddle_list list, int done, int prime, int k, int j)
{
    int size = done * prime;
    if (!list.present) {
        bool is_free = 4 * k * j % size == 0;
        return (twiddle){unit_root(k * j, size), !is_free, is_free ? 4 * k * j / size : 0};
    }
    int quarters = size % 4 == 0 && 4 * k >= size;
    k -= quarters * size / 4;
    return (twiddle){listed(list, done - 1 + k * (prime - 1) + j - 1), true, quarters};
}

INLINE wave quarter_turned(wave a, int quarters)
{
    a = quarters & 1 ? times_minus_i(a) : a;
    return quarters & 2 ? times_minus_i(times_minus_i(a)) : a;
}

INLINE wave twiddled(wave a, twiddle w)
{
    a = quarter_turned(a, w.quarters);
    return w.has_factor ? times(a, w.factor) : a;
}

/* a + w b and a - w b, in six multiply-adds. */
INLINE void sum_and_difference(wave a, wave b, twiddle w, wave *sum, wave *difference)
{
    b = quarter_turned(b, w.quarters);
    if (w.has_factor) {
        *sum = wave_of(a.x + w.factor.x * b.x - w.factor.y * b.y, a.y + w.factor.x * b.y + w.factor.y * b.x);
        *difference = wave_of(2 * a.x - sum->x, 2 * a.y - sum->y);
    } else {
        *sum = plus(a, b);
        *difference = minus(a, b);
    }
}

/* Frequencies f and -f, from their cosine and sine parts. */
INLINE void mirror(wave cosines, float scale, wave sines, wave *positive, wave *negative)
{
    *positive = plus_scaled(cosines, scale, times_minus_i(sines));
    *negative = plus_scaled(cosines, -scale, times_minus_i(sines));
}

/* Results go through variables: NVIDIA's compiler may not copy a struct that is passed by value. */
INLINE void dft2(wave *v, const twiddle *w)
{
    wave sum, difference;
    sum_and_difference(v[0], v[1], w[1], &sum, &difference);
    v[0] = sum;
    v[1] = difference;
}

INLINE void dft3(wave *v, const twiddle *w)
{
    wave sum, difference;
    sum_and_difference(twiddled(v[1], w[1]), v[2], w[2], &sum, &difference);
    mirror(plus_scaled(v[0], -0.5f, sum), 0.8660254038f, difference, v + 1, v + 2);
    v[0] = plus(v[0], sum);
}

INLINE void dft5(wave *v, const twiddle *w)
{
    const float cos1 = 0.3090169944f, cos2 = -0.8090169944f, sin1 = 0.9510565163f, ratio = 0.6180339887f;
    wave sum1, sum2, difference1, difference2;
    sum_and_difference(twiddled(v[1], w[1]), v[4], w[4], &sum1, &difference1);
    sum_and_difference(twiddled(v[2], w[2]), v[3], w[3], &sum2, &difference2);
    mirror(plus_scaled(plus_scaled(v[0], cos1, sum1), cos2, sum2), sin1,
           plus_scaled(difference1, ratio, difference2), v + 1, v + 4);
    mirror(plus_scaled(plus_scaled(v[0], cos2, sum1), cos1, sum2), -sin1,
           plus_scaled(difference2, -ratio, difference1), v + 2, v + 3);
    v[0] = plus(v[0], plus(sum1, sum2));
}

/* Joins interleaved transforms of size `done` by the next prime factor, and returns their new size. */
INLINE int join_transforms(wave *v, int radix, int done, twiddle_list list)
{
    if (done == radix)
        return done;
    int left = radix / done, prime = left % 5 == 0 ? 5 : left % 3 == 0 ? 3 : 2, rest = left / prime;
    wave joined[MAX_RADIX];
    FOR_EACH (i, radix / prime, MAX_RADIX / 2) {
        int k = i / rest;
        wave u[MAX_PRIME];
        twiddle w[MAX_PRIME];
        UNROLL for (int j = 0; j < MAX_PRIME; j++)
        {
            if (j < prime)
                u[j] = v[k * left + j * rest + i % rest];
            if (j && j < prime)
                w[j] = twiddle_for(list, done, prime, k, j);
        }
        if (MAX_PRIME >= 5 && prime == 5)
            dft5(u, w);
        else if (MAX_PRIME >= 3 && prime == 3)
            dft3(u, w);
        else
            dft2(u, w);
        UNROLL for (int j = 0; j < MAX_PRIME; j++) if (j < prime) joined[i + j * (radix / prime)] = u[j];
    }
    FOR_EACH (i, radix, MAX_RADIX)
        v[i] = joined[i];
    return done * prime;
}

/* v[k] becomes the sum over j of v[j] exp(-2 pi i j (k + shift) / radix), for the shift of the list. */
INLINE void butterfly(wave *v, int radix, twiddle_list list)
{
    int done = join_transforms(v, radix, 1, list);
    done = join_transforms(v, radix, done, list);
    done = join_transforms(v, radix, done, list);
    if (MAX_RADIX >= 16)
        done = join_transforms(v, radix, done, list);
    if (MAX_RADIX >= 32)
        join_transforms(v, radix, done, list);
}
