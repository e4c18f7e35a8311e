/* The values that both kernel families compute with: one line of the image in each of WIDTH lanes. */
#include "lanes.cl"

#if WIDTH == 1
typedef float2 wave;
#else
typedef struct {
    lanes x, y;
} wave;
#endif

INLINE wave wave_of(lanes real_part, lanes imaginary_part)
{
    wave result = {real_part, imaginary_part};
    return result;
}

INLINE wave plus(wave a, wave b)
{
    return wave_of(a.x + b.x, a.y + b.y);
}

INLINE wave minus(wave a, wave b)
{
    return wave_of(a.x - b.x, a.y - b.y);
}

INLINE wave plus_scaled(wave a, float scale, wave b)
{
    return wave_of(a.x + scale * b.x, a.y + scale * b.y);
}

INLINE wave times(wave a, float2 b)
{
    return wave_of(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

INLINE wave times_wave(wave a, wave b)
{
    return wave_of(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

INLINE wave times_minus_i(wave a)
{
    return wave_of(a.y, -a.x);
}

/* A forward transform between two of these is an inverse one. */
INLINE wave swapped(wave a)
{
    return wave_of(a.y, a.x);
}

INLINE lanes intensity(wave a)
{
    return a.x * a.x + a.y * a.y;
}
