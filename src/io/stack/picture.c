/* Files that hold a single image. */
#include "base/limits.h"
#include "io/stack/format.h"

#include <math.h>

static bool read_finite(struct syrisc_stack *stack, struct syrisc_page to, struct syrisc_error *err)
{
    const struct syrisc_stack_shape *shape = &stack->shape;
    if (!syrisc_stack_read_page(stack, 0, to, err))
        return false;
    for (size_t i = 0; i < shape->width * shape->height; i++)
        if (!isfinite(to.singles ? to.singles[i] : to.doubles[i]))
            return syrisc_refuse(err, "%s: the pixel in column %zu, row %zu is NaN or infinite", stack->path,
                                 i % shape->width, i / shape->width);
    return true;
}

static void *read_single(struct syrisc_stack_shape *shape, const char *path, const size_t most[2],
                         bool as_doubles, struct syrisc_inputs *inputs, struct syrisc_error *err)
{
    struct syrisc_stack *stack = syrisc_stack_open(path, inputs, err);
    if (!stack)
        return NULL;
    *shape = stack->shape;
    shape->description = NULL;
    void *pixels = NULL;
    if (shape->pages != 1)
        syrisc_refuse(err, "%s holds %zu images where one is needed", path, shape->pages);
    else if (shape->width > most[0] || shape->height > most[1])
        syrisc_refuse(err, "%s has %zu columns and %zu rows, but the limits are %zu and %zu", path,
                      shape->width, shape->height, most[0], most[1]);
    else
        pixels =
            syrisc_calloc(shape->width * shape->height, as_doubles ? sizeof(double) : sizeof(float), err);
    struct syrisc_page to = {as_doubles ? NULL : pixels, as_doubles ? pixels : NULL};
    if (pixels && !read_finite(stack, to, err)) {
        free(pixels);
        pixels = NULL;
    }
    syrisc_stack_destroy(stack);
    return pixels;
}

bool syrisc_picture_read(struct syrisc_picture *self, const char *path, struct syrisc_inputs *inputs,
                         struct syrisc_error *err)
{
    struct syrisc_stack_shape shape = {0};
    const size_t most[2] = {SYRISC_MAX_PIXELS_PER_AXIS, SYRISC_MAX_PIXELS_PER_AXIS};
    float *pixels = read_single(&shape, path, most, false, inputs, err);
    *self = (struct syrisc_picture){
        shape.width, shape.height, {shape.pixel_size[0], shape.pixel_size[1]}, pixels};
    return pixels;
}

double *syrisc_picture_read_doubles(struct syrisc_stack_shape *shape, const char *path, const size_t most[2],
                                    struct syrisc_inputs *inputs, struct syrisc_error *err)
{
    return read_single(shape, path, most, true, inputs, err);
}
