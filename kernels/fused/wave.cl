/* The values that both kernel families compute with: one line of the image in each of WIDTH lanes. */
#define JOINED(a, b) a##b
#define JOIN(a, b) JOINED(a, b)
#if WIDTH == 1
#define WIDE(name) name
#else
#define WIDE(name) JOIN(name, WIDTH)
#endif

typedef WIDE(float) lanes;
typedef struct {
    lanes re, im;
} wave;

INLINE wave plus(wave a, wave b)
{
    return (wave){a.re + b.re, a.im + b.im};
}

INLINE wave minus(wave a, wave b)
{
    return (wave){a.re - b.re, a.im - b.im};
}

INLINE wave plus_scaled(wave a, float scale, wave b)
{
    return (wave){a.re + scale * b.re, a.im + scale * b.im};
}

INLINE wave times(wave a, float2 b)
{
    return (wave){a.re * b.x - a.im * b.y, a.re * b.y + a.im * b.x};
}

INLINE wave times_wave(wave a, wave b)
{
    return (wave){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

INLINE wave times_minus_i(wave a)
{
    return (wave){a.im, -a.re};
}

/* A forward transform between two of these is an inverse one. */
INLINE wave swapped(wave a)
{
    return (wave){a.im, a.re};
}

INLINE lanes intensity(wave a)
{
    return a.re * a.re + a.im * a.im;
}
