#include "fuzz/stack.h"

bool fuzz_parse(const uint8_t *data, size_t size)
{
    return fuzz_stack(data, size);
}
