/* The steps of a two-dimensional transform that clFFT does not make. */
#include "general/layers.cl"

/* Four complex numbers. */
#if REAL_IS_DOUBLE
typedef double8 quad;
#else
typedef float8 quad;
#endif

INLINE quad quad_times_i(quad a)
{
    return a.s10325476 * (quad)(-1, 1, -1, 1, -1, 1, -1, 1);
}

INLINE quad quad_multiply(quad a, quad b)
{
    return a * b.s00224466 + quad_times_i(a) * b.s11335577;
}

/* One radix-4 step of decimation in frequency on each span of 4 x `quarter` samples, or its adjoint. */
kernel void split_lines(global quad *data, int2 size, global const quad *twiddles, int first_twiddle,
                        int quarter, int forward)
{
    int2 at = work_item();
    size.x /= 4;
    if (!is_within(at, (int2)(size.x / 4, size.y)))
        return;
    int step = quarter / 4, within = at.x % step;
    data += element((int2)(4 * (at.x - within) + within, at.y), size, get_global_id(2));
    quad a = data[0], b = data[step], c = data[2 * step], d = data[3 * step];
    quad once = twiddles[first_twiddle / 4 + within];
    if (!forward)
        once.odd = -once.odd;
    quad twice = quad_multiply(once, once), thrice = quad_multiply(twice, once);
    if (forward) {
        quad turned = quad_times_i(b - d);
        data[0] = a + c + (b + d);
        data[step] = quad_multiply(a - c - turned, once);
        data[2 * step] = quad_multiply(a + c - (b + d), twice);
        data[3 * step] = quad_multiply(a - c + turned, thrice);
    } else {
        b = quad_multiply(b, once), c = quad_multiply(c, twice), d = quad_multiply(d, thrice);
        quad turned = quad_times_i(b - d);
        data[0] = a + c + (b + d);
        data[step] = a - c + turned;
        data[2 * step] = a + c - (b + d);
        data[3 * step] = a - c - turned;
    }
}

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
