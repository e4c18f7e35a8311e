/* A work-item clears `each` words in a row, or what is left of them. */
kernel void clear(global uint *buffer, long first, long count, int each)
{
    long start = get_global_id(0) * each, end = min(start + each, count);
    buffer += first;
    if (each == 4 && start + 4 == end && first % 4 == 0)
        *(global uint4 *)(buffer + start) = 0;
    else
        for (; start < end; start++)
            buffer[start] = 0;
}
