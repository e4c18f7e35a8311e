/* Files that hold a single image. */
#include "io/stack/format.h"

#include <math.h>

static bool read_finite(struct syrisc_stack *stack, double *pixels, struct syrisc_error *err)
{
    const struct syrisc_stack_shape *shape = &stack->shape;
    if (!syrisc_stack_read_page(stack, 0, (struct syrisc_page){.doubles = pixels}, err))
        return false;
    for (size_t i = 0; i < shape->width * shape->height; i++)
        if (!isfinite(pixels[i]))
            return syrisc_refuse(err, "%s: the pixel in column %zu, row %zu is NaN or infinite", stack->path,
                                 i % shape->width, i / shape->width);
    return true;
}

double *syrisc_picture_read(struct syrisc_stack_shape *shape, const char *path, const size_t most[2],
                            struct syrisc_inputs *inputs, struct syrisc_error *err)
{
    struct syrisc_stack *stack = syrisc_stack_open(path, inputs, err);
    if (!stack)
        return NULL;
    *shape = stack->shape;
    shape->description = NULL;
    double *pixels = NULL;
    if (shape->pages != 1)
        syrisc_refuse(err, "%s holds %zu images where one is needed", path, shape->pages);
    else if (shape->width > most[0] || shape->height > most[1])
        syrisc_refuse(err, "%s has %zu columns and %zu rows, but the limits are %zu and %zu", path,
                      shape->width, shape->height, most[0], most[1]);
    else
        pixels = syrisc_calloc(shape->width * shape->height, sizeof *pixels, err);
    if (pixels && !read_finite(stack, pixels, err)) {
        free(pixels);
        pixels = NULL;
    }
    syrisc_stack_destroy(stack);
    return pixels;
}
