/* Random numbers that depend only on their counter. Every distribution is drawn by inverting its cumulative
 * function, so a mean that differs by rounding moves a count by one at most. */

/* Philox 4x32 with ten rounds (Salmon, Moraes, Dror and Shaw, 2011). */
INLINE uint4 philox(uint4 counter, ulong seed)
{
    uint low = (uint)seed, high = (uint)(seed >> 32);
    UNROLL for (int i = 0; i < 10; i++, low += 0x9E3779B9u, high += 0xBB67AE85u)
    {
        ulong a = 0xD2511F53ul * counter.x, b = 0xCD9E8D57ul * counter.z;
        counter =
            (uint4)((uint)(b >> 32) ^ counter.y ^ low, (uint)b, (uint)(a >> 32) ^ counter.w ^ high, (uint)a);
    }
    return counter;
}

enum stage { STAGE_XRAYS, STAGE_READOUT, STAGE_GAIN, STAGE_SPOTS };

/* `stream` is the frame's key and the distance's index. */
INLINE uint4 draw(ulong seed, int2 stream, uint bin, enum stage stage, int2 place)
{
    uint layer = (uint)stream.y << 16 | bin << 4 | (uint)stage;
    return philox((uint4)((uint)place.x, (uint)place.y, (uint)stream.x, layer), seed);
}

/* Within (0, 1], and exact where it is small. */
INLINE float uniform(uint bits)
{
    return ((float)bits + 0.5f) * 0x1p-32f;
}

/* For positive normal numbers. The built-in is a slow call on CPUs. */
INLINE float logarithm(float x)
{
    int exponent = (as_int(x) - 0x3F3504F3) >> 23;
    float mantissa = as_float(as_int(x) - exponent * (1 << 23));
    float s = (mantissa - 1) / (mantissa + 1), t = s * s;
    return (float)exponent * M_LN2_F + 2 * s * (1 + t * (1.0f / 3 + t * (1.0f / 5 + t * (1.0f / 7 + t / 9))));
}

/* The normal quantile of uniform(bits), out to 6.3. The polynomials are least-squares fits, good to 2e-6. */
INLINE float normal(uint bits)
{
    float tail = uniform(bits >> 31 ? ~bits : bits), w = -logarithm(4 * tail * (1 - tail)), p;
    if (w < 6) {
        w -= 3;
        p = ((-7.680064325e-9f * w - 5.989035594e-9f) * w + 6.329555892e-7f) * w - 2.668810297e-6f;
        p = ((p * w - 1.796501777e-5f) * w + 2.764596028e-4f) * w - 1.182574412e-3f;
        p = ((p * w - 8.115604338e-3f) * w + 3.417170117e-1f) * w + 2.296035240f;
    } else {
        w = sqrt(w) - 3.6f;
        p = ((-2.407279292e-4f * w + 6.172112076e-4f) * w - 6.685088610e-4f) * w + 9.981292987e-4f;
        p = (((p * w - 2.376445140e-3f) * w + 3.879888285e-3f) * w + 1.425478693f) * w + 4.859594693f;
    }
    return p * (bits >> 31 ? 1 - 2 * tail : 2 * tail - 1);
}

INLINE float poisson_by_summing(float mean, uint bits)
{
    float k = 0, chance = exp(-mean), sum = chance;
    if (~bits >> 22) {
        for (float u = uniform(bits); sum < u; sum += chance)
            chance *= mean / ++k;
        return k;
    }
    /* A float cannot sum up to the last thousandth, so that is summed from its far end. */
    while (k < mean || chance > 1e-13f)
        chance *= mean / ++k;
    float tail = uniform(~bits);
    for (sum = chance; sum < tail && k > 0; sum += chance)
        chance *= k-- / mean;
    return k;
}

/* Large means use the asymptotic series of the quantile (Giles, 2016). Its probabilities are within 2e-6 at a
 * mean of 48, and the error falls as the mean squared. */
INLINE real poisson(real mean, uint bits)
{
    if (!(mean > (real)1e-12f))
        return 0;
    if (mean < 48)
        return (real)poisson_by_summing((float)mean, bits);
    real whole = floor(mean);
    float z = normal(bits), zz = z * z, root = sqrt((float)mean), inverse = 1 / root;
    float series = (-8.0f / 405 + zz * (7.0f / 810 + zz * (1.0f / 270))) * inverse;
    series = (series - z * (1.0f / 36 + zz * (1.0f / 72))) * inverse + (1.0f / 3 + zz * (1.0f / 6));
    return whole + (real)floor((float)(mean - whole) + root * z + series);
}

/* A sum over Poisson photons of unequal size, drawn as equal photons that give the same mean and variance. */
INLINE real compound_poisson(real mean, real variance, uint bits)
{
    if (!(mean > 0 && variance > 0))
        return 0;
    real quantum = variance / mean;
    return quantum * poisson(mean / quantum, bits);
}
