kernel void clear(global uint4 *buffer, long first, long count)
{
    if (get_global_id(0) < count)
        buffer[first + get_global_id(0)] = 0;
}
