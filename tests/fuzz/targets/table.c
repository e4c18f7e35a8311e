/* Text encodings, columns of numbers, and material tables. */
#include "fuzz/material.h"

bool fuzz_parse(const uint8_t *data, size_t size)
{
    struct syrisc_error err = {0};
    char *text = fuzz_text(data, size);
    bool ok = text && fuzz_material(syrisc_tabulated_parse(text, "input", 0, &err), &err);
    free(text);
    return ok;
}
