/* Random bytes mostly break the syntax. This mutation keeps it, and so reaches the code behind the parser. */
#pragma once
#include "base/hash.h"
#include "base/memory.h"

#include <string.h>

/* Replaces one number in the text by an extreme one, and returns the new size. */
static inline size_t fuzz_make_extreme(uint8_t *data, size_t size, size_t capacity, uint64_t *random)
{
    static const char *const numbers[] = {"0",        "-1",  "1",   "1e-300",     "1e-12", "1e-6", "0.001",
                                          "0.999999", "255", "1e4", "4294967296", "1e19",  "1e300"};
    const char *number = numbers[syrisc_random_next(random) % SYRISC_COUNT_OF(numbers)];
    size_t start = syrisc_random_next(random) % (size + 1), length = strlen(number);
    while (start < size && (data[start] < '0' || data[start] > '9'))
        start++;
    size_t end = start;
    while (end < size && data[end] && strchr("0123456789.", data[end]))
        end++;
    if (start == end || size - (end - start) + length > capacity)
        return size;
    memmove(data + start + length, data + end, size - end);
    for (size_t i = 0; i < length; i++)
        data[start + i] = (uint8_t)number[i];
    return size - (end - start) + length;
}
