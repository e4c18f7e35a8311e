/* Lays an image of `count` samples into a larger one, from `first` on, and zeros around it. */
kernel void surround(global const float *in, long offset, int2 first, int2 count, global float *out,
                     int2 size)
{
    int x = get_global_id(0), y = get_global_id(1), column = x - first.x, row = y - first.y;
    if (x < size.x && y < size.y)
        out[(long)y * size.x + x] = column >= 0 && column < count.x && row >= 0 && row < count.y
                                        ? in[offset + (long)row * count.x + column]
                                        : 0;
}
