/* What libFuzzer calls. */
#include "fuzz/extremes.h"
#include "fuzz/fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    uint64_t random = seed;
    return seed % 3 ? LLVMFuzzerMutate(data, size, capacity)
                    : fuzz_make_extreme(data, size, capacity, &random);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_parse(data, size);
    return 0;
}
