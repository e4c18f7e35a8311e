/* What ImageJ, OME and tifffile write into a TIFF, here one of twelve pages. */
#include "fuzz/stack.h"
#include "io/stack/format.h"

bool fuzz_parse(const uint8_t *data, size_t size)
{
    struct syrisc_error err = {0};
    struct syrisc_stack stack = {.shape = {.width = 1,
                                           .height = 1,
                                           .pages = 12,
                                           .pixel_size = {1, 1},
                                           .page_spacing = 1,
                                           .channels = {1, 1},
                                           .times = {1, 1},
                                           .axes = {0, 1, 2}},
                                 .description = strndup((const char *)data, size)};
    bool ok =
        fuzz_outcome(syrisc_stack_describe(&stack, (const double[]){1, 2}, SYRISC_UNSIGNED, &err), &err);
    fuzz_shape(&stack.shape);
    free(stack.description);
    return ok;
}
