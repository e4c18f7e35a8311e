#include "detectors/picture.cl"
#include "detectors/random.cl"

/* Each square cell holds one spot at a random place, so a pixel need only look at nine cells. */
INLINE float spots_at(float2 place, float cell, float2 radius, float spot_gain, ulong seed)
{
    int2 home = convert_int2(place / cell);
    float gain = 1;
    for (int n = 0; n < 9; n++) {
        int2 neighbour = home + (int2)(n % 3 - 1, n / 3 - 1);
        words bits = draw(seed, (int2)(0), 0, STAGE_SPOTS, neighbour);
        float2 centre = (convert_float2(neighbour) + (float2)(uniform(bits.x), uniform(bits.y))) * cell;
        float2 away = (place - centre) / (radius * (0.5f + uniform(bits.z)));
        float depth = clamp(2.5f - 2 * sqrt(away.x * away.x + away.y * away.y), 0.0f, 1.0f);
        gain *= 1 + (spot_gain - 1) * depth;
    }
    return gain;
}

/* The sensitivity of each pixel of a tile, which is the same in every frame. */
kernel void make_flat(global float *flat, int2 size, int2 origin, int2 pixels, ulong seed, float spread,
                      float cell, float radius_x, float radius_y, float spot_gain, global const float *map,
                      int2 map_size)
{
    int2 at = (int2)((int)get_global_id(0), (int)get_global_id(1)), pixel = origin + at;
    if (at.x >= size.x || at.y >= size.y)
        return;
    float gain = fmax(1 + spread * normal(draw(seed, (int2)(0), 0, STAGE_GAIN, pixel).x), 0.0f);
    if (cell > 0)
        gain *= spots_at(convert_float2(pixel) + 0.5f, cell, (float2)(radius_x, radius_y), spot_gain, seed);
    if (map)
        gain *= picture_at(map, map_size, pixel, pixels);
    flat[(size_t)at.y * size.x + at.x] = gain;
}
