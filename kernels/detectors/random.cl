/* Random numbers that depend only on their counter. Every distribution is drawn by inverting its cumulative
 * function, so a mean that differs by rounding moves a count by one at most. */
#include "lanes.cl"

typedef struct {
    uint_lanes x, y, z, w;
} words;

/* Philox 4x32 with ten rounds (Salmon, Moraes, Dror and Shaw, 2011). */
INLINE words philox(words counter, ulong seed)
{
    uint low = (uint)seed, high = (uint)(seed >> 32);
    UNROLL for (int i = 0; i < 10; i++, low += 0x9E3779B9u, high += 0xBB67AE85u)
    {
        WIDE(ulong) a = 0xD2511F53ul * WIDE(convert_ulong)(counter.x);
        WIDE(ulong) b = 0xCD9E8D57ul * WIDE(convert_ulong)(counter.z);
        words next = {WIDE(convert_uint)(b >> 32) ^ counter.y ^ low, WIDE(convert_uint)(b),
                      WIDE(convert_uint)(a >> 32) ^ counter.w ^ high, WIDE(convert_uint)(a)};
        counter = next;
    }
    return counter;
}

enum stage { STAGE_XRAYS, STAGE_READOUT, STAGE_GAIN, STAGE_SPOTS, STAGE_CLUSTERS, STAGE_DEAD_TIME };

/* For the pixels from `place` on along x. `stream` is the frame's key and the distance's index. */
INLINE words draw(ulong seed, int2 stream, uint bin, enum stage stage, int2 place)
{
    uint layer = (uint)stream.y << 16 | bin << 4 | (uint)stage;
    uint_lanes columns;
    UNROLL for (int i = 0; i < WIDTH; i++) LANE(uint, columns, i) = (uint)(place.x + i);
    words counter = {columns, (uint_lanes)((uint)place.y), (uint_lanes)((uint)stream.x), (uint_lanes)(layer)};
    return philox(counter, seed);
}

/* Within (0, 1], and exact where it is small. */
INLINE lanes uniform(uint_lanes bits)
{
    return (TO_FLOATS(bits) + 0.5f) * 0x1p-32f;
}

/* For positive normal numbers. The built-in is a slow call on CPUs. */
INLINE lanes logarithm(lanes x)
{
    int_lanes exponent = (WIDE(as_int)(x) - 0x3F3504F3) >> 23;
    lanes mantissa = WIDE(as_float)(WIDE(as_int)(x) - exponent * (1 << 23));
    lanes s = (mantissa - 1) / (mantissa + 1), t = s * s;
    return TO_FLOATS(exponent) * M_LN2_F +
           2 * s * (1 + t * (1.0f / 3 + t * (1.0f / 5 + t * (1.0f / 7 + t / 9))));
}

/* The normal quantile of uniform(bits), out to 6.3. The polynomials are least-squares fits, good to 2e-6. */
INLINE lanes normal(uint_lanes bits)
{
    lanes tail = uniform(bits >> 31 != 0 ? ~bits : bits), w = -logarithm(4 * tail * (1 - tail));
    lanes v = w - 3,
          near = ((-7.680064325e-9f * v - 5.989035594e-9f) * v + 6.329555892e-7f) * v - 2.668810297e-6f;
    near = ((near * v - 1.796501777e-5f) * v + 2.764596028e-4f) * v - 1.182574412e-3f;
    near = ((near * v - 8.115604338e-3f) * v + 3.417170117e-1f) * v + 2.296035240f;
    v = sqrt(w < 6 ? (lanes)6 : w) - 3.6f;
    lanes far = ((-2.407279292e-4f * v + 6.172112076e-4f) * v - 6.685088610e-4f) * v + 9.981292987e-4f;
    far = (((far * v - 2.376445140e-3f) * v + 3.879888285e-3f) * v + 1.425478693f) * v + 4.859594693f;
    return (w < 6 ? near : far) * (bits >> 31 != 0 ? 1 - 2 * tail : 2 * tail - 1);
}

/* A float cannot sum up to the last thousandth of the distribution, so that is summed from its far end. */
INLINE float poisson_from_the_end(float mean, float chance_of_none, float tail)
{
    float k = 0, chance = chance_of_none;
    while (k < mean || chance > 1e-13f)
        chance *= mean / ++k;
    for (float sum = chance; sum < tail && k > 0; sum += chance)
        chance *= k-- / mean;
    return k;
}

INLINE lanes poisson_by_summing(lanes mean, uint_lanes bits)
{
    lanes chance_of_none = exp(-mean), chance = chance_of_none, sum = chance, count = 0;
    int_lanes is_last = ~bits >> 22 == 0 && mean > 0;
    lanes u = is_last ? (lanes)0 : uniform(bits), tail = uniform(~bits);
    for (float k = 1; ANY(sum < u); k++) {
        count = sum < u ? (lanes)k : count;
        chance = sum < u ? chance * (mean / k) : (lanes)0;
        sum += chance;
    }
    for (int i = 0; i < WIDTH; i++)
        if (LANE(int, is_last, i))
            LANE(float, count, i) = poisson_from_the_end(LANE(float, mean, i), LANE(float, chance_of_none, i),
                                                         LANE(float, tail, i));
    return count;
}

/* Large means use the asymptotic series of the quantile (Giles, 2016). Its probabilities are within 2e-6 at a
 * mean of 48, and the error falls as the mean squared. */
INLINE real_lanes poisson(real_lanes mean, uint_lanes bits)
{
    mean = mean > (real)1e-12f ? mean : (real_lanes)0;
    real_lanes whole = floor(mean), few = 0;
    if (ANY(mean < 48))
        few = TO_REALS(poisson_by_summing(TO_FLOATS(mean < 48 ? mean : (real_lanes)0), bits));
    lanes z = normal(bits), zz = z * z, root = sqrt(TO_FLOATS(mean)), inverse = 1 / root;
    lanes series = (-8.0f / 405 + zz * (7.0f / 810 + zz * (1.0f / 270))) * inverse;
    series = (series - z * (1.0f / 36 + zz * (1.0f / 72))) * inverse + (1.0f / 3 + zz * (1.0f / 6));
    return mean < 48 ? few : whole + TO_REALS(floor(TO_FLOATS(mean - whole) + root * z + series));
}

/* A sum over Poisson photons of unequal size, drawn as equal photons that give the same mean and variance. */
INLINE real_lanes compound_poisson(real_lanes mean, real_lanes variance, uint_lanes bits)
{
    real_lanes quantum = mean > 0 && variance > 0 ? variance / mean : (real_lanes)0;
    return quantum * poisson(quantum > 0 ? mean / quantum : (real_lanes)0, bits);
}
