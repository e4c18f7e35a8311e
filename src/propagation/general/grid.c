#include "propagation/general/grid.h"

#include "base/memory.h"
#include "base/string.h"

struct syrisc_grid_shape syrisc_grid_shape(const long extent[2], bool periodic, bool transforms,
                                           enum syrisc_precision precision,
                                           const struct syrisc_device_info *info)
{
    struct syrisc_grid_shape shape = {
        {extent[0], extent[1]}, .precision = precision, .transforms = transforms};
    for (int axis = 0; axis < 2; axis++) {
        shape.lines[axis] = syrisc_line_shape(extent[axis], periodic, precision, info);
        if (!transforms && shape.lines[axis].bins)
            shape.lines[axis] = (struct syrisc_line_shape){extent[axis], extent[axis]};
    }
    return shape;
}

size_t syrisc_grid_image_bytes(const struct syrisc_grid_shape *shape)
{
    return shape->lines[0].length * shape->extent[1] * 2 * syrisc_real_size(shape->precision);
}

size_t syrisc_grid_spectrum_bytes(const struct syrisc_grid_shape *shape)
{
    size_t count = shape->transforms ? shape->lines[0].bins * shape->lines[1].length : 0;
    return count * 2 * syrisc_real_size(shape->precision);
}

size_t syrisc_grid_table_bytes(const struct syrisc_grid_shape *shape)
{
    return syrisc_line_table_bytes(shape->lines[0], shape->precision) +
           syrisc_line_table_bytes(shape->lines[1], shape->precision) +
           syrisc_grid_table_count(shape) * sizeof(double);
}

bool syrisc_grid_check_room(const struct syrisc_grid_shape *shape, size_t other,
                            const struct syrisc_device_info *info, struct syrisc_error *err)
{
    if (!shape->lines[0].bins || !shape->lines[1].bins)
        return syrisc_refuse(err, "with its margins, the grid is too long to transform");
    size_t image = syrisc_grid_image_bytes(shape), spectrum = syrisc_grid_spectrum_bytes(shape);
    size_t total = image + spectrum + syrisc_grid_table_bytes(shape) + other;
    if (total <= info->memory && SYRISC_MAX(image, spectrum) <= info->max_allocation)
        return true;
    return syrisc_refuse(err,
                         "a grid of %ld x %ld samples, margins included, needs %s, but %s has %s and one "
                         "buffer holds at most %s",
                         shape->extent[0], shape->extent[1], syrisc_show_bytes((double)total).text,
                         info->name, syrisc_show_bytes((double)info->memory).text,
                         syrisc_show_bytes((double)info->max_allocation).text);
}

static bool make_frequencies(struct syrisc_grid *self, struct syrisc_error *err)
{
    size_t count = syrisc_grid_table_count(&self->shape);
    double *table = syrisc_calloc(count, sizeof *table, err), *next = table;
    for (int axis = 0; table && axis < 2; axis++) {
        long bins = self->shape.lines[axis].bins;
        for (long i = 0; i < bins; i++) {
            long bin = syrisc_lines_bin(self->lines[axis], i);
            *next++ = (double)(2 * bin <= bins ? bin : bin - bins) / (double)bins;
        }
    }
    bool ok = table && (self->frequencies = syrisc_buffer_acquire(self->queue, count * sizeof *table, err)) &&
              syrisc_queue_write_reals(self->queue, self->frequencies, 0, table, count,
                                       syrisc_coord_precision(self->queue), err);
    free(table);
    return ok;
}

static bool prepare_transforms(struct syrisc_grid *self, size_t layers, struct syrisc_error *err)
{
    const struct syrisc_grid_shape *shape = &self->shape;
    return (self->spectrum =
                syrisc_buffer_acquire(self->queue, layers * syrisc_grid_spectrum_bytes(shape), err)) &&
           (self->lines[1] = syrisc_lines_create(self->queue, shape->lines[1], layers * shape->lines[0].bins,
                                                 shape->precision, err)) &&
           (self->lines[0] = syrisc_lines_create(self->queue, shape->lines[0], layers * shape->extent[1],
                                                 shape->precision, err)) &&
           make_frequencies(self, err);
}

struct syrisc_grid *syrisc_grid_create(struct syrisc_queue *queue, const struct syrisc_grid_shape *shape,
                                       size_t layers, struct syrisc_error *err)
{
    struct syrisc_grid *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    *self = (struct syrisc_grid){.queue = queue, .shape = *shape, .rows = shape->extent[1]};
    self->image = syrisc_buffer_acquire(queue, layers * syrisc_grid_image_bytes(shape), err);
    if (self->image && (!shape->transforms || prepare_transforms(self, layers, err)))
        return self;
    syrisc_grid_destroy(self);
    return NULL;
}

void syrisc_grid_destroy(struct syrisc_grid *self)
{
    if (!self)
        return;
    syrisc_lines_destroy(self->lines[0]);
    syrisc_lines_destroy(self->lines[1]);
    syrisc_buffer_release(self->image);
    syrisc_buffer_release(self->spectrum);
    syrisc_buffer_release(self->frequencies);
    free(self);
}

struct matrix {
    struct syrisc_buffer *data;
    long width, height;
};

/* Columns of `from`, beginning at `first`, become the rows of `to`, which are filled up with zeros. */
static bool transpose(const struct syrisc_grid *self, struct matrix from, long first, struct matrix to,
                      size_t layers, struct syrisc_error *err)
{
    struct syrisc_kernel *kernel =
        syrisc_general_kernel(self->queue, self->shape.precision, "transpose", err);
    if (!kernel)
        return false;
    /* Neighbouring work-items cover a patch, so that both sides move whole cache lines. */
    size_t items = SYRISC_MIN(syrisc_kernel_max_work_group(kernel), 256), across = SYRISC_MIN(items, 8);
    struct syrisc_range range = {
        {syrisc_round_up(to.width, across), syrisc_round_up(to.height, items / across), layers},
        {across, items / across, 1}};
    return syrisc_kernel_launch(kernel, range,
                                SYRISC_ARGUMENTS(SYRISC_BUFFER(from.data),
                                                 SYRISC_INT2(from.width, from.height), SYRISC_INT(first),
                                                 SYRISC_BUFFER(to.data), SYRISC_INT2(to.width, to.height)),
                                err);
}

static struct matrix image_of(const struct syrisc_grid *self)
{
    return (struct matrix){self->image, self->shape.lines[0].length, self->rows};
}

static struct matrix spectrum_of(const struct syrisc_grid *self)
{
    return (struct matrix){self->spectrum, self->shape.lines[1].length, self->shape.lines[0].bins};
}

bool syrisc_grid_forward(struct syrisc_grid *self, size_t layers, struct syrisc_error *err)
{
    return syrisc_lines_transform(self->lines[0], self->image, self->rows, layers, true, err) &&
           transpose(self, image_of(self), 0, spectrum_of(self), layers, err) &&
           syrisc_lines_transform(self->lines[1], self->spectrum, self->shape.lines[0].bins, layers, true,
                                  err);
}

bool syrisc_grid_backward(struct syrisc_grid *self, size_t layers, long first_row, long rows,
                          struct syrisc_error *err)
{
    self->first_row = first_row;
    self->rows = rows;
    return syrisc_lines_transform(self->lines[1], self->spectrum, self->shape.lines[0].bins, layers, false,
                                  err) &&
           transpose(self, spectrum_of(self), first_row, image_of(self), layers, err) &&
           syrisc_lines_transform(self->lines[0], self->image, rows, layers, false, err);
}

bool syrisc_grid_pad(struct syrisc_grid *self, const struct syrisc_buffer *source,
                     struct syrisc_window window, struct syrisc_error *err)
{
    long length = self->shape.lines[0].length;
    self->first_row = 0;
    self->rows = self->shape.extent[1];
    return syrisc_kernel_launch(syrisc_general_kernel(self->queue, self->shape.precision, "pad", err),
                                (struct syrisc_range){.global = {length, self->rows}},
                                SYRISC_ARGUMENTS(SYRISC_BUFFER(self->image), SYRISC_INT2(length, self->rows),
                                                 SYRISC_INT(self->shape.extent[0]), SYRISC_BUFFER(source),
                                                 SYRISC_INT2(window.first[0], window.first[1]),
                                                 SYRISC_INT2(window.count[0], window.count[1])),
                                err);
}

bool syrisc_grid_crop(const struct syrisc_grid *self, size_t layers, struct syrisc_window window,
                      struct syrisc_buffer *target, size_t offset, struct syrisc_error *err)
{
    return syrisc_kernel_launch(
        syrisc_general_kernel(self->queue, self->shape.precision, "crop", err),
        (struct syrisc_range){.global = {window.count[0], window.count[1], layers}},
        SYRISC_ARGUMENTS(SYRISC_BUFFER(self->image), SYRISC_INT2(self->shape.lines[0].length, self->rows),
                         SYRISC_INT2(window.first[0], window.first[1] - self->first_row),
                         SYRISC_INT2(window.count[0], window.count[1]), SYRISC_BUFFER(target),
                         SYRISC_LONG(offset)),
        err);
}
