/* Uncompressed numbers in a file or in memory: raw files, .npy data, ImageJ's large stacks, lent arrays. */
#include "io/stack/format.h"

#include <string.h>

enum { CHUNK_BYTES = 1 << 20, GATHERED_BYTES = 256 << 20, MOST_GATHERED_PAGES = 1024 };

struct array {
    struct syrisc_raw_layout layout;
    unsigned char *chunk;
    /* In Fortran order every page is spread over the whole file, so one pass gathers many. */
    struct syrisc_fortran_order order;
    unsigned char *gathered; /* [column][row][page] */
    size_t first, count, capacity;
};

static void array_release(void *state)
{
    struct array *self = state;
    free(self->chunk);
    free(self->gathered);
}

static bool read_c_order(struct syrisc_stack *stack, size_t page, struct syrisc_page to,
                         struct syrisc_error *err)
{
    const struct array *self = stack->state;
    const struct syrisc_raw_layout *layout = &self->layout;
    size_t size = layout->encoding.size, pixels = layout->width * layout->height;
    size_t stride = size * stack->interleaved, step = syrisc_divide_up(CHUNK_BYTES, stride);
    size_t start = layout->offset + page / stack->interleaved * pixels * stride;
    for (size_t at = 0; at < pixels; at += step) {
        size_t count = SYRISC_MIN(pixels - at, step);
        if (!syrisc_bytes_read(&stack->bytes, start + at * stride, self->chunk, count * stride, err))
            return false;
        syrisc_page_store(to, at, count, self->chunk + page % stack->interleaved * size, stride,
                          layout->encoding);
    }
    return page + stack->interleaved < layout->pages || !stack->bytes.inflater ||
           syrisc_inflater_verify(stack->bytes.inflater, err);
}

/* Where a page, counted in C order, lies among the stored values of one pixel. */
static size_t fortran_place(const struct syrisc_fortran_order *order, size_t page)
{
    size_t place = 0;
    for (size_t axis = order->count; axis--; page /= order->lengths[axis])
        place = place * order->lengths[axis] + page % order->lengths[axis];
    return place;
}

static size_t pixels_per_chunk(const struct syrisc_raw_layout *layout)
{
    return syrisc_divide_up(CHUNK_BYTES, layout->pages * layout->encoding.size);
}

static bool gather(struct syrisc_stack *stack, size_t first, struct syrisc_error *err)
{
    struct array *self = stack->state;
    const struct syrisc_raw_layout *layout = &self->layout;
    size_t size = layout->encoding.size, pixels = layout->width * layout->height, run = layout->pages * size;
    size_t count = SYRISC_MIN(self->capacity, layout->pages - first), places[MOST_GATHERED_PAGES];
    for (size_t i = 0; i < count; i++)
        places[i] = fortran_place(&self->order, first + i) * size;
    self->count = 0;
    unsigned char *to = self->gathered;
    for (size_t at = 0, step = pixels_per_chunk(layout); at < pixels; at += step) {
        size_t held = SYRISC_MIN(step, pixels - at);
        if (!syrisc_bytes_read(&stack->bytes, layout->offset + at * run, self->chunk, held * run, err))
            return false;
        size_t together = self->order.count > 1 ? 1 : count;
        for (size_t pixel = 0; pixel < held; pixel++)
            for (size_t i = 0; i < count; i += together, to += together * size)
                memcpy(to, self->chunk + pixel * run + places[i], together * size);
    }
    self->first = first;
    self->count = count;
    return true;
}

static bool read_fortran_order(struct syrisc_stack *stack, size_t page, struct syrisc_page to,
                               struct syrisc_error *err)
{
    const struct array *self = stack->state;
    const struct syrisc_raw_layout *layout = &self->layout;
    if ((page < self->first || page >= self->first + self->count) && !gather(stack, page, err))
        return false;
    size_t size = layout->encoding.size;
    for (size_t row = 0; row < layout->height; row++)
        syrisc_page_store(to, row * layout->width, layout->width,
                          self->gathered + (row * self->count + page - self->first) * size,
                          layout->height * self->count * size, layout->encoding);
    return true;
}

bool syrisc_stack_start_array(struct syrisc_stack *stack, const struct syrisc_raw_layout *layout,
                              const struct syrisc_fortran_order *order, struct syrisc_error *err)
{
    if (!layout->width || !layout->height || !layout->pages)
        return syrisc_refuse(err, "the array is empty");
    double needed = (double)layout->offset + (double)layout->width * (double)layout->height *
                                                 (double)layout->pages * (double)layout->encoding.size;
    if (needed > (double)stack->bytes.size && stack->bytes.inflater)
        return syrisc_refuse(err, "the file is cut off: it cannot unpack to %.15g bytes", needed);
    if (needed > (double)stack->bytes.size)
        return syrisc_refuse(err,
                             "the file is cut off: %zu x %zu x %zu values need %.15g bytes, but it has %zu",
                             layout->width, layout->height, layout->pages, needed, stack->bytes.size);
    struct array *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return false;
    stack->state = self;
    stack->release = array_release;
    stack->read = order ? read_fortran_order : read_c_order;
    stack->shape.width = layout->width;
    stack->shape.height = layout->height;
    stack->shape.pages = layout->pages;
    stack->shape.is_integer = layout->encoding.kind != SYRISC_FLOATING;
    self->layout = *layout;
    size_t page_bytes = layout->width * layout->height * layout->encoding.size;
    if (!order)
        return (self->chunk = syrisc_calloc(SYRISC_MIN(page_bytes, CHUNK_BYTES / stack->interleaved + 8),
                                            stack->interleaved, err));
    self->order = *order;
    self->capacity = SYRISC_MIN(syrisc_divide_up(GATHERED_BYTES, page_bytes),
                                SYRISC_MIN(layout->pages, MOST_GATHERED_PAGES));
    return (self->chunk =
                syrisc_calloc(pixels_per_chunk(layout) * layout->pages, layout->encoding.size, err)) &&
           (self->gathered = syrisc_calloc(self->capacity, page_bytes, err));
}
