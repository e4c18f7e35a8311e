/* The target for every format of images that can be read from memory, which are told apart by content. */
#pragma once
#include "fuzz/fuzz.h"
#include "io/stack.h"

enum { FUZZ_BEST_RATIO = 1 << 16, FUZZ_MOST_PIXELS = 1 << 20, FUZZ_MOST_PAGES = 64 };

static inline void fuzz_shape(const struct syrisc_stack_shape *shape)
{
    fuzz_require(shape->width && shape->height && shape->pages);
    fuzz_require(shape->no_volume || shape->pages % (shape->channels.count * shape->times.count) == 0);
    fuzz_require((1 << shape->axes[0] | 1 << shape->axes[1] | 1 << shape->axes[2]) == 7);
    fuzz_require(!(shape->pixel_size[0] <= 0) && !(shape->pixel_size[1] <= 0) && !(shape->page_spacing <= 0));
}

static inline bool fuzz_stack(const uint8_t *data, size_t size)
{
    struct syrisc_error err = {0};
    /* These are left to their libraries. */
    if (size && strchr("IM\x89", *data) && *data)
        return false;
    struct syrisc_stack *stack = syrisc_stack_open_memory(data, size, &err);
    if (!stack)
        return fuzz_outcome(false, &err);
    const struct syrisc_stack_shape *shape = syrisc_stack_shape(stack);
    fuzz_shape(shape);
    fuzz_require((double)shape->width * (double)shape->height * (double)shape->pages <=
                 (double)size * FUZZ_BEST_RATIO);
    size_t count = shape->width * shape->height;
    float *pixels = syrisc_calloc(SYRISC_MIN(count, FUZZ_MOST_PIXELS), sizeof *pixels, &err);
    bool ok = pixels;
    for (size_t page = 0; ok && count <= FUZZ_MOST_PIXELS && page < SYRISC_MIN(shape->pages, FUZZ_MOST_PAGES);
         page++)
        ok = syrisc_stack_read(stack, page, pixels, &err);
    free(pixels);
    syrisc_stack_destroy(stack);
    return fuzz_outcome(ok, &err);
}
