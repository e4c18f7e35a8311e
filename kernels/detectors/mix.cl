/* Writes a share of each sample, or adds it to what is there. */
kernel void mix_in(global const real *in, global real *out, int2 size, real share, int adds)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= size.x || y >= size.y)
        return;
    size_t i = (get_global_id(2) * size.y + y) * size.x + x;
    out[i] = share * in[i] + (adds ? out[i] : 0);
}
