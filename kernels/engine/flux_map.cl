/* A picture of the beam's flux, between its pixels. */

/* The share of a sample's width that lies on a map, so that its rim is not rounded to whole samples. */
INLINE real covered(coord at, coord step, int size)
{
    coord inside = (at < size - 1 - at ? at : size - 1 - at) + (coord)0.5f;
    return clamp((real)(inside / step) + 0.5f, (real)0, (real)1);
}

/* Bilinear between the centres of the map's pixels, and level beyond. */
INLINE real map_at(global const float *map, int2 size, coord x, coord y)
{
    x = x < 0 ? 0 : x > size.x - 1 ? size.x - 1 : x;
    y = y < 0 ? 0 : y > size.y - 1 ? size.y - 1 : y;
    int left = (int)x, top = (int)y, right = min(left + 1, size.x - 1), bottom = min(top + 1, size.y - 1);
    real across = (real)(x - left), down = (real)(y - top);
    global const float *upper = map + (size_t)top * size.x, *lower = map + (size_t)bottom * size.x;
    return (1 - down) * ((1 - across) * upper[left] + across * upper[right]) +
           down * ((1 - across) * lower[left] + across * lower[right]);
}
