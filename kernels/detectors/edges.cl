/* Reading rows whose ends wrap around or are held. */
#if REAL_IS_DOUBLE
typedef double4 real4;
typedef double16 real16;
#else
typedef float4 real4;
typedef float16 real16;
#endif

INLINE int within(int index, int length, int periodic)
{
    if (index >= 0 && index < length)
        return index;
    if (!periodic)
        return index < 0 ? 0 : length - 1;
    index %= length;
    return index < 0 ? index + length : index;
}

/* Both paths add in the same order, so that a sample does not depend on where its tile ends. */
INLINE real weigh_row(global const real *row, int length, int periodic, int start,
                      global const real4 *weights, int quads)
{
    real4 sum = 0;
    if (start >= 0 && start + 4 * quads <= length) {
        for (int q = 0; q < quads; q++)
            sum += weights[q] * vload4(q, row + start);
    } else {
        for (int q = 0, i = start; q < quads; q++, i += 4)
            sum += weights[q] *
                   (real4)(row[within(i, length, periodic)], row[within(i + 1, length, periodic)],
                           row[within(i + 2, length, periodic)], row[within(i + 3, length, periodic)]);
    }
    return (sum.x + sum.y) + (sum.z + sum.w);
}
