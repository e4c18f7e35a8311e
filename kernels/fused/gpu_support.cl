/* What a GPU does before and after its passes. */

/* Turns maps of `size` into [material][line][sample] of `packed_size`, with zeros beyond them. Each work-item
 * moves four samples of one line, so that a transposing copy too uses most of every sector that it touches.
 */
kernel void fused_pack(global const float *maps, int2 size, int along_y, global float4 *packed,
                       int2 packed_size)
{
    int sample = 4 * get_global_id(along_y), line = get_global_id(!along_y);
    if (sample >= packed_size.x || line >= packed_size.y)
        return;
    maps += get_global_id(2) * size.x * size.y;
    float values[4];
    UNROLL for (int k = 0; k < 4; k++)
    {
        int x = along_y ? line : sample + k, y = along_y ? sample + k : line;
        values[k] = x < size.x && y < size.y ? maps[y * size.x + x] : 0;
    }
    packed[((get_global_id(2) * packed_size.y + line) * packed_size.x + sample) / 4] =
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
