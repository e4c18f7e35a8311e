#include "fuzz/material.h"

bool fuzz_parse(const uint8_t *data, size_t size)
{
    struct syrisc_error err = {0};
    return fuzz_material(syrisc_tabulated_unpickle(data, size, &err), &err);
}
