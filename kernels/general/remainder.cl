/* The part of free space that is no product of a factor for x and one for y. */
#include "general/layers.cl"

/* A factor that meets the highest frequency at a slope has a kink there, and so a kernel with a long tail.
 * This bends the last thirty-second of the frequencies until they arrive level. */
INLINE coord2 level_off(coord2 frequency)
{
    coord2 past = fmax(frequency - (coord)15 / 32, (coord2)(0));
    return frequency - 16 * past * past;
}

/* `sine_x` and `sine_y` turn a frequency in cycles per sample into the sine of its direction. `waves` is the
 * distance in wavelengths, or 0 to stay with the Fresnel factor. The Butterworth mollifier falls to a half at
 * 1 / `edges`. On an open grid a wave moves sideways by `walks` x frequency / cosine samples, and fades out
 * over `taper` samples beyond `reaches` before it can wrap around. */
kernel void apply_remainder(global real2 *spectrum, int2 size, int layer, global const coord *frequencies,
                            coord sine_x, coord sine_y, coord waves, float2 edges, int is_open, float2 walks,
                            float2 reaches, int taper)
{
    int2 at = work_item();
    if (!is_within(at, size))
        return;
    coord2 frequency = fabs((coord2)(frequencies[at.y], frequencies[size.y + at.x]));
    if (is_open)
        frequency = level_off(frequency);

    real2 scaled = (real2)((real)frequency.x * edges.x, (real)frequency.y * edges.y);
    real square = scaled.x * scaled.x + scaled.y * scaled.y;
    real amplitude = 1 / (1 + square * square * square * square * square);

    coord2 sines = frequency * (coord2)(sine_x, sine_y);
    coord sine_squared = sines.x * sines.x + sines.y * sines.y, root = sqrt(fabs(1 - sine_squared)), lag;
    if (sine_squared < 1) {
        /* 1 - root - sine^2 / 2, without the cancellation. */
        coord sag = sine_squared / (1 + root);
        lag = sag * sag / 2;
        float2 past = convert_float2(frequency / root) * walks - reaches;
        if (is_open && waves != 0 && fmax(past.x, past.y) > 0)
            amplitude *= fade((real)fmax(past.x, past.y) / taper);
    } else {
        lag = 1 - sine_squared / 2;
        amplitude *= exp((real)(-2 * COORD_PI * fabs(waves) * root));
    }
    long index = element(at, size, layer);
    spectrum[index] = complex_multiply(spectrum[index], amplitude * turn(-waves * lag));
}
