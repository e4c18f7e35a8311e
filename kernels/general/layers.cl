/* Arrays ordered [layer][y][x], with a work-item for each element. */

INLINE int2 work_item(void)
{
    return (int2)((int)get_global_id(0), (int)get_global_id(1));
}

INLINE bool is_within(int2 at, int2 size)
{
    return at.x < size.x && at.y < size.y;
}

INLINE long element(int2 at, int2 size, long layer)
{
    return (layer * size.y + at.y) * size.x + at.x;
}

/* exp(2 pi i turns), reduced before it is rounded. */
INLINE real2 turn(coord turns)
{
    real cosine, sine, angle = 2 * REAL_PI * (real)(turns - rint(turns));
    /* Most remainders of the exact propagator are this small, and a CPU's sine is slow. */
    if (fabs(angle) < (REAL_IS_DOUBLE ? 1e-4f : 3e-2f))
        return (real2)(1 - angle * angle / 2, angle - angle * angle * angle / 6);
    sine = sincos(angle, &cosine);
    return (real2)(cosine, sine);
}

/* Falls smoothly from 1 at 0 to 0 at 1. */
INLINE real fade(real at)
{
    return (1 + cospi(clamp(at, (real)0, (real)1))) / 2;
}
