/* From thickness to the wave's transmission. */
#include "fused/wave.cl"

/* Adding this leaves a whole number, which also shows in the last bits. */
#define ROUNDER 12582912.0f

/* A patch's share, as a thickness, beyond which no light enters. */
#define DARK_SHARE 30

/* The phase in turns, and the binary logarithm of the amplitude. */
typedef struct {
    lanes turns, gain;
} exponent;

/* Both per metre; the turns are the sum of two floats. */
typedef struct {
    float turns, turns_rest, gain, unused;
} material;

/* Whole turns are dropped before the product is rounded, so a thick sample keeps its phase. */
INLINE exponent exponent_of(material m, lanes thickness)
{
    lanes whole = ROUNDER - (m.turns * thickness + ROUNDER);
    return (exponent){fma((lanes)m.turns, thickness, whole) + m.turns_rest * thickness, m.gain * thickness};
}

INLINE exponent exponent_plus(exponent sum, material m, lanes thickness)
{
    return (exponent){sum.turns + exponent_of(m, thickness).turns, sum.gain + m.gain * thickness};
}

/* The gradient by the material's thickness is the real part of this times the wave and the one that
 * returns. */
INLINE float2 slope_of(material m)
{
    return (float2)(2 * M_LN2_F * m.gain, 4 * M_PI_F * m.turns);
}

#if IS_NVIDIA
/* The native functions are as exact as a device cares to make them. These are good to 5e-7. */
INLINE wave transmission(exponent e)
{
    float amplitude = native_exp2(e.gain), phase = 2 * M_PI_F * e.turns;
    return wave_of(amplitude * native_cos(phase), amplitude * native_sin(phase));
}
#else
/* Polynomials, since a library's exp2 and sincos would cost more than the FFT. */
INLINE lanes power_of_two(lanes x)
{
    x = x < -127.0f ? (lanes)-127.0f : x;
    lanes rounded = x + (ROUNDER + 127), f = x - (rounded - (ROUNDER + 127));
    lanes power =
        1 + f * (0.693146978f +
                 f * (0.24022242f + f * (0.0555073377f + f * (0.0096715204f + f * 0.00132647461f))));
    return power * WIDE(as_float)(WIDE(as_int)(rounded) << 23);
}

INLINE wave transmission(exponent e)
{
    lanes t = e.turns - ((e.turns + ROUNDER) - ROUNDER), q = t * t, amplitude = power_of_two(e.gain);
    lanes c = 1 + q * (-19.7392058f +
                       q * (64.9391622f +
                            q * (-85.450769f + q * (60.1719016f + q * (-25.9814414f + q * 6.54586315f)))));
    lanes s = 6.28318282f +
              q * (-41.3414214f + q * (81.596183f + q * (-76.580091f + q * (41.205352f + q * -12.2711931f))));
    return wave_of(amplitude * c, amplitude * t * s);
}
#endif
