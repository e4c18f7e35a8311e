#include "fuzz/fuzz.h"
#include "io/stack.h"

bool fuzz_parse(const uint8_t *data, size_t size)
{
    struct syrisc_error err = {0};
    struct syrisc_stack *stack = syrisc_stack_open_npy(data, size, &err);
    if (!stack)
        return fuzz_outcome(false, &err);
    const struct syrisc_stack_shape *shape = syrisc_stack_shape(stack);
    fuzz_require(shape->pages &&
                 (double)shape->width * (double)shape->height * (double)shape->pages <= (double)size);
    float *pixels = syrisc_calloc(shape->width * shape->height, sizeof *pixels, &err);
    bool ok = pixels;
    for (size_t page = 0; ok && page < shape->pages; page++)
        ok = syrisc_stack_read(stack, page, pixels, &err);
    free(pixels);
    syrisc_stack_destroy(stack);
    return fuzz_outcome(ok, &err);
}
