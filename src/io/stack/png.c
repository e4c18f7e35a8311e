/* PNG, through libpng, which reports failure by longjmp. */
#include "io/stack/format.h"

#include <png.h>
#include <string.h>

enum { DEFLATE_RATIO = 1032 };

struct decoder {
    struct syrisc_stack *stack;
    struct syrisc_error *err;
    png_structp png;
    png_infop info;
    size_t position;
    unsigned char *rows;
};

static void on_error(png_structp png, const char *message)
{
    const struct decoder *self = png_get_error_ptr(png);
    syrisc_refuse(self->err, "the PNG is damaged: %s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, const char *message)
{
    (void)png, (void)message;
}

static void on_read(png_structp png, png_bytep data, size_t size)
{
    struct decoder *self = png_get_io_ptr(png);
    if (!syrisc_bytes_read(&self->stack->bytes, self->position, data, size, self->err))
        png_longjmp(png, 1);
    self->position += size;
}

static bool describe(struct decoder *self)
{
    struct syrisc_stack *stack = self->stack;
    struct syrisc_stack_shape *shape = &stack->shape;
    shape->width = png_get_image_width(self->png, self->info);
    shape->height = png_get_image_height(self->png, self->info);
    shape->pages = 1;
    shape->is_integer = true;
    if (png_get_rowbytes(self->png, self->info) * shape->height / DEFLATE_RATIO > stack->bytes.size)
        return syrisc_refuse(self->err, "the file is cut off: it is too short for %zu x %zu pixels",
                             shape->width, shape->height);
    png_uint_32 per_metre[2] = {png_get_x_pixels_per_meter(self->png, self->info),
                                png_get_y_pixels_per_meter(self->png, self->info)};
    for (int axis = 0; axis < 2; axis++)
        if (per_metre[axis] * SYRISC_COARSEST_MEANT_PIXEL > 1)
            shape->pixel_size[axis] = 1.0 / per_metre[axis];
    png_textp texts = NULL;
    for (int i = 0, count = png_get_text(self->png, self->info, &texts, NULL); i < count; i++)
        if (strcmp(texts[i].key, "Description") == 0 || strcmp(texts[i].key, "Comment") == 0)
            return (stack->description = syrisc_strdup(texts[i].text, self->err));
    return true;
}

/* A palette of greys is only a way to store them; the indices of any other are labels. */
static bool has_grey_palette(const struct decoder *self)
{
    png_colorp colours = NULL;
    int count = 0;
    if (png_get_color_type(self->png, self->info) != PNG_COLOR_TYPE_PALETTE ||
        !png_get_PLTE(self->png, self->info, &colours, &count))
        return false;
    for (int i = 0; i < count; i++)
        if (colours[i].red != colours[i].green || colours[i].red != colours[i].blue)
            return false;
    return true;
}

static bool decode(struct decoder *self, struct syrisc_page to)
{
    const struct syrisc_stack_shape *shape = &self->stack->shape;
    if (has_grey_palette(self))
        png_set_palette_to_rgb(self->png);
    png_set_packing(self->png);
    int passes = png_set_interlace_handling(self->png);
    png_read_update_info(self->png, self->info);
    if (png_get_image_width(self->png, self->info) != shape->width ||
        png_get_image_height(self->png, self->info) != shape->height)
        return syrisc_refuse(self->err, "the file changed while it was read");
    size_t row_bytes = png_get_rowbytes(self->png, self->info),
           channels = png_get_channels(self->png, self->info);
    struct syrisc_encoding encoding = {png_get_bit_depth(self->png, self->info) / 8U, SYRISC_UNSIGNED, true};
    if (!(self->rows = syrisc_calloc(passes > 1 ? shape->height : 1, row_bytes, self->err)))
        return false;
    for (int pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < shape->height; y++) {
            unsigned char *row = self->rows + (passes > 1 ? y * row_bytes : 0);
            png_read_row(self->png, row, NULL);
            if (pass < passes - 1)
                continue;
            if (channels < 3)
                syrisc_page_store(to, y * shape->width, shape->width, row, channels * encoding.size,
                                  encoding);
            else
                syrisc_page_store_colours(to, y * shape->width, shape->width, row, channels * encoding.size,
                                          encoding.size, encoding);
        }
    return true;
}

static bool guarded(struct decoder *self, const struct syrisc_page *to)
{
    if (setjmp(png_jmpbuf(self->png)))
        return false;
    png_set_read_fn(self->png, self, on_read);
    png_set_user_limits(self->png, SYRISC_MAX_PIXELS_PER_AXIS, SYRISC_MAX_PIXELS_PER_AXIS);
    png_read_info(self->png, self->info);
    return to ? decode(self, *to) : describe(self);
}

/* Reads the pixels, or without `to` only the header. */
static bool run(struct syrisc_stack *stack, const struct syrisc_page *to, struct syrisc_error *err)
{
    struct decoder self = {.stack = stack, .err = err};
    self.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &self, on_error, on_warning);
    self.info = png_create_info_struct(self.png);
    bool ok = self.info ? guarded(&self, to) : syrisc_fail(err, "libpng could not start");
    png_destroy_read_struct(&self.png, &self.info, NULL);
    free(self.rows);
    return ok;
}

static bool read_page(struct syrisc_stack *stack, size_t page, struct syrisc_page to,
                      struct syrisc_error *err)
{
    (void)page;
    return run(stack, &to, err);
}

bool syrisc_stack_start_png(struct syrisc_stack *self, struct syrisc_error *err)
{
    self->read = read_page;
    return run(self, NULL, err);
}
