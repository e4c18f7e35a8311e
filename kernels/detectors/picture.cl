/* A picture stretched over the whole image, read bilinearly at a pixel's centre. */
INLINE float picture_at(global const float *picture, int2 size, int2 pixel, int2 pixels)
{
    float2 scale = convert_float2(size) / convert_float2(pixels);
    float2 place = (convert_float2(pixel) + 0.5f) * scale - 0.5f;
    place = clamp(place, (float2)(0.0f), convert_float2(size - 1));
    int2 low = convert_int2(place), high = min(low + 1, size - 1);
    float2 part = place - convert_float2(low);
    global const float *upper = picture + (size_t)low.y * size.x, *lower = picture + (size_t)high.y * size.x;
    return mix(mix(upper[low.x], upper[high.x], part.x), mix(lower[low.x], lower[high.x], part.x), part.y);
}
