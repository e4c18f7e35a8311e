/* What a GPU does before and after its passes. */

/* Turns maps of `size` into [material][line][sample] of `packed_size`, with zeros beyond them. Within a line,
 * four samples that lie `stride` apart come side by side, so that a pass can load them at once. */
kernel void fused_pack(global const float *maps, int2 size, int along_y, global float4 *packed,
                       int2 packed_size, int stride)
{
    int four = get_global_id(along_y), line = get_global_id(!along_y);
    int sample = four / stride * 4 * stride + four % stride;
    if (4 * four >= packed_size.x || line >= packed_size.y)
        return;
    maps += get_global_id(2) * size.x * size.y;
    float values[4];
    UNROLL for (int k = 0; k < 4; k++)
    {
        int x = along_y ? line : sample + k * stride, y = along_y ? sample + k * stride : line;
        values[k] = x < size.x && y < size.y ? maps[y * size.x + x] : 0;
    }
    packed[((get_global_id(2) * packed_size.y + line) * packed_size.x) / 4 + four] =
        (float4)(values[0], values[1], values[2], values[3]);
}

kernel void fused_add_shares(global const float *shares, int count, int2 size, global float *target,
                             long offset)
{
    if (get_global_id(0) >= size.x || get_global_id(1) >= size.y)
        return;
    size_t pixel = get_global_id(1) * size.x + get_global_id(0);
    float sum = 0;
    for (int i = 0; i < count; i++)
        sum += shares[(size_t)i * size.x * size.y + pixel];
    target[offset + pixel] += sum;
}
