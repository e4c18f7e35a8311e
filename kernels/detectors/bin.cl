/* Averages blocks of samples. The third dimension counts planes. */
kernel void bin(global const real *in, global real *out, int2 from, int2 to, int2 first, int2 block)
{
    int x = get_global_id(0), y = get_global_id(1);
    size_t plane = get_global_id(2);
    if (x >= to.x || y >= to.y)
        return;
    in += (plane * from.y + first.y + y * block.y) * from.x + first.x + x * block.x;
    real sum = 0;
    for (int j = 0; j < block.y; j++, in += from.x) {
        real row = 0;
        for (int i = 0; i < block.x; i++)
            row += in[i];
        sum += row;
    }
    out[(plane * to.y + y) * to.x + x] = sum / (real)(block.x * block.y);
}
