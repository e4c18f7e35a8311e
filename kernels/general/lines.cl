/* The steps of a two-dimensional transform that clFFT does not make. */
#include "general/layers.cl"

#if REAL_IS_DOUBLE
typedef double8 real8;
#else
typedef float8 real8;
#endif

/* A pack is the neighbouring complex numbers that one work-item handles as a vector. */
#if IS_CPU
#define PACK 4
typedef real8 pack;
#define TIMES_I(a) ((a).s10325476 * (pack)(-1, 1, -1, 1, -1, 1, -1, 1))
#define TIMES(a, b) ((a) * (b).s00224466 + TIMES_I(a) * (b).s11335577)
#else
#define PACK 1
typedef real2 pack;
#define TIMES_I(a) ((pack)(-(a).y, (a).x))
#define TIMES complex_multiply
#endif

/* A radix-4 step of decimation in frequency on four packs `gap` apart, or its adjoint. */
INLINE void butterfly(pack *v, int gap, pack once, bool forward)
{
    if (!forward)
        once.odd = -once.odd;
    pack twice = TIMES(once, once), thrice = TIMES(twice, once);
    pack a = v[0], b = v[gap], c = v[2 * gap], d = v[3 * gap];
    if (!forward)
        b = TIMES(b, once), c = TIMES(c, twice), d = TIMES(d, thrice);
    pack turned = TIMES_I(forward ? d - b : b - d);
    pack first = a - c + turned, second = a + c - (b + d), third = a - c - turned;
    v[0] = a + c + (b + d);
    v[gap] = forward ? TIMES(first, once) : first;
    v[2 * gap] = forward ? TIMES(second, twice) : second;
    v[3 * gap] = forward ? TIMES(third, thrice) : third;
}

/* Splits each span of samples into 4 or 16 `parts`, or joins them. A span's twiddles begin at span / 4. */
INLINE void split(global pack *data, int2 size, global const pack *twiddles, int span, int parts,
                  bool forward)
{
    int2 at = work_item();
    size.x /= PACK;
    if (!is_within(at, (int2)(size.x / parts, size.y)))
        return;
    int step = span / (PACK * parts), within = at.x % step, gap = parts / 4;
    data += element((int2)(parts * (at.x - within) + within, at.y), size, get_global_id(2));
    pack v[16];
    /* Constant bounds let every compiler unroll these loops and keep `v` in registers. */
    /* clang-format off */
    UNROLL for (int i = 0; i < 16; i++)
        if (i < parts)
            v[i] = data[i * step];
    UNROLL for (int i = 0; i < 4; i++)
        if (parts == 16 && !forward)
            butterfly(v + 4 * i, 1, twiddles[step + within], false);
    UNROLL for (int i = 0; i < 4; i++)
        if (i < gap)
            butterfly(v + i, gap, twiddles[(gap + i) * step + within], forward);
    UNROLL for (int i = 0; i < 4; i++)
        if (parts == 16 && forward)
            butterfly(v + 4 * i, 1, twiddles[step + within], true);
    UNROLL for (int i = 0; i < 16; i++)
        if (i < parts)
            data[i * step] = v[i];
    /* clang-format on */
}

#define SPLIT_KERNEL(name, parts, forward)                                                                   \
    kernel void name(global pack *data, int2 size, global const pack *twiddles, int span)                    \
    {                                                                                                        \
        split(data, size, twiddles, span, parts, forward);                                                   \
    }
SPLIT_KERNEL(split_4, 4, true)
SPLIT_KERNEL(split_16, 16, true)
SPLIT_KERNEL(join_4, 4, false)
SPLIT_KERNEL(join_16, 16, false)

/* A `sign` of -1 conjugates the table. */
kernel void multiply_lines(global real2 *data, int2 size, global const real2 *table, real sign)
{
    int2 at = work_item();
    if (!is_within(at, size))
        return;
    long index = element(at, size, get_global_id(2));
    data[index] = complex_multiply(data[index], table[at.x] * (real2)(1, sign));
}

kernel void transpose(global const real2 *from, int2 from_size, int first_column, global real2 *to,
                      int2 to_size)
{
    int2 at = work_item();
    if (!is_within(at, to_size))
        return;
    real2 value = 0;
    if (at.x < from_size.y)
        value = from[element((int2)(first_column + at.y, at.x), from_size, get_global_id(2))];
    to[element(at, to_size, get_global_id(2))] = value;
}
