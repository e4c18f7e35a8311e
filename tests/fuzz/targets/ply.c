#include "fuzz/mesh.h"

bool fuzz_parse(const uint8_t *data, size_t size)
{
    return fuzz_mesh("input.ply", data, size);
}
