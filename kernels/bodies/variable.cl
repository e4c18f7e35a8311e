/* Between a caller's values and the matter of a map or a volume. The third dimension counts pages. */

#define ROWS_AT_ONCE 16

INLINE real matter_of(real value, coord unit, coord offset)
{
    real matter = (real)(value * unit + offset);
    return matter < 0 ? -(real)0 : matter + 0;
}

INLINE real larger(real a, real b)
{
    return a > b ? a : b;
}

/* The findings are the greatest matter and step, and whether any value was clipped or is no number. */
INLINE float4 take_column(global const real *values, int2 size, int x, int top, coord unit, coord offset,
                          global real *matter)
{
    size_t page = get_global_id(2) ? (size_t)size.x * size.y : 0,
           index = (get_global_id(2) * size.y + top) * size.x + x;
    real greatest = 0, step = 0, above = matter_of(values[index - (top ? size.x : 0)], unit, offset);
    bool is_clipped = false, is_invalid = false;
    for (int y = top; y < top + ROWS_AT_ONCE && y < size.y; y++, index += size.x) {
        real own = matter[index] = matter_of(values[index], unit, offset);
        real across = own - matter_of(values[index - (x > 0)], unit, offset),
             back = own - matter_of(values[index - page], unit, offset);
        greatest = larger(own, greatest);
        step = larger(larger(larger(across, -across), larger(back, -back)),
                      larger(larger(own - above, above - own), step));
        is_clipped |= as_int((float)own) < 0;
        is_invalid |= !(values[index] - values[index] == 0);
        above = own;
    }
    return (float4)((float)greatest, (float)step, (float)is_clipped, (float)is_invalid);
}

/* Floats that are not negative sort like their bits. */
kernel void take_values(global const real *values, int2 size, coord unit, coord offset, global real *matter,
                        global int *findings)
{
    local int of_group[4];
    bool leads = get_local_id(0) + get_local_id(1) + get_local_id(2) == 0;
    int x = get_global_id(0), top = get_global_id(1) * ROWS_AT_ONCE;
    for (int i = 0; leads && i < 4; i++)
        of_group[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (x < size.x && top < size.y) {
        int4 found = as_int4(take_column(values, size, x, top, unit, offset, matter));
        const int own[4] = {found.x, found.y, found.z, found.w};
        UNROLL for (int i = 0; i < 4; i++) if (own[i] > 0) atomic_max(of_group + i, own[i]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; leads && i < 4; i++)
        if (of_group[i] > 0)
            atomic_max(findings + i, of_group[i]);
}

kernel void hand_out(global const real *from, int2 size, real shift, real factor, global const real *matter,
                     global real *to)
{
    if (get_global_id(0) >= size.x || get_global_id(1) >= size.y)
        return;
    size_t index = (get_global_id(2) * size.y + get_global_id(1)) * size.x + get_global_id(0);
    to[index] = matter && as_int((float)matter[index]) < 0 ? 0 : (from[index] + shift) * factor;
}
