#include "retrieve/filter.h"

#include "base/memory.h"

#define KERNELS "retrieve/filter.cl"

enum { LEAST_MARGIN = 16 };

bool syrisc_filter_init(struct syrisc_filter *self, struct syrisc_retrieval *retrieval, const double reach[2],
                        size_t spectra, struct syrisc_error *err)
{
    const struct syrisc_measured *measured = &retrieval->measured;
    const struct syrisc_device_info *info = syrisc_queue_info(retrieval->queue);
    *self = (struct syrisc_filter){
        .retrieval = retrieval,
        .zoom = {1, 1},
        .window.count = {(long)measured->dataset->width, (long)measured->dataset->height}};
    long extent[2];
    for (int axis = 0; axis < 2; axis++) {
        long count = self->window.count[axis];
        /* An image and its mirror image repeat for ever, which serves a kernel of any reach. */
        bool is_periodic = reach[axis] > 1.5 * (double)count;
        extent[axis] = is_periodic ? 2 * count
                                   : syrisc_line_shape(count + 2 * ((long)reach[axis] + LEAST_MARGIN), false,
                                                       SYRISC_SINGLE, info)
                                         .length;
        self->window.first[axis] = (extent[axis] - count) / 2;
    }
    struct syrisc_grid_shape shape = syrisc_grid_shape(extent, true, true, SYRISC_SINGLE, info);
    return syrisc_grid_check_room(&shape, measured->bytes + spectra * syrisc_grid_spectrum_bytes(&shape),
                                  info, err) &&
           (self->image = syrisc_buffer_acquire(retrieval->queue, measured->bytes, err)) &&
           (self->grid = syrisc_grid_create(retrieval->queue, &shape, 1, err));
}

void syrisc_filter_clear(struct syrisc_filter *self)
{
    syrisc_grid_destroy(self->grid);
    syrisc_buffer_release(self->image);
    *self = (struct syrisc_filter){0};
}

bool syrisc_filter_forward(struct syrisc_filter *self, const float *pixels, enum syrisc_edges edges,
                           struct syrisc_error *err)
{
    const struct syrisc_retrieval *retrieval = self->retrieval;
    const struct syrisc_grid_shape *shape = &self->grid->shape;
    const long *first = self->window.first, *count = self->window.count;
    cl_float2 zoom = {{(float)self->zoom[0], (float)self->zoom[1]}};
    long length = shape->lines[0].length;
    return syrisc_queue_write(retrieval->queue, self->image, 0, pixels, retrieval->measured.bytes, err) &&
           syrisc_retrieval_launch(
               retrieval, KERNELS, "mirror", length, shape->extent[1],
               SYRISC_ARGUMENTS(SYRISC_BUFFER(self->grid->image), SYRISC_INT2(length, shape->extent[1]),
                                SYRISC_INT(shape->extent[0]), SYRISC_INT2(first[0], first[1]),
                                SYRISC_INT2(count[0], count[1]), SYRISC_BUFFER(self->image),
                                SYRISC_VALUE(zoom), SYRISC_INT(edges == SYRISC_FADED),
                                SYRISC_REAL(1 / ((double)shape->extent[0] * (double)shape->extent[1]))),
               err) &&
           syrisc_grid_forward(self->grid, 1, err);
}

bool syrisc_filter_launch(const struct syrisc_filter *self, const char *name,
                          const struct syrisc_argument *arguments, struct syrisc_error *err)
{
    const struct syrisc_line_shape *lines = self->grid->shape.lines;
    return syrisc_retrieval_launch(self->retrieval, KERNELS, name, lines[1].length, lines[0].bins, arguments,
                                   err);
}

bool syrisc_filter_backward(struct syrisc_filter *self, double scale, bool takes_logarithm, float *pixels,
                            struct syrisc_error *err)
{
    const struct syrisc_retrieval *retrieval = self->retrieval;
    const struct syrisc_grid_shape *shape = &self->grid->shape;
    const long *first = self->window.first, *count = self->window.count;
    return syrisc_grid_backward(self->grid, 1, 0, shape->extent[1], err) &&
           syrisc_retrieval_launch(
               retrieval, KERNELS, "crop", count[0], count[1],
               SYRISC_ARGUMENTS(SYRISC_BUFFER(self->grid->image),
                                SYRISC_INT2(shape->lines[0].length, shape->extent[1]),
                                SYRISC_INT2(first[0], first[1]), SYRISC_INT2(count[0], count[1]),
                                SYRISC_BUFFER(self->image), SYRISC_REAL(scale), SYRISC_INT(takes_logarithm)),
               err) &&
           syrisc_queue_read(retrieval->queue, self->image, 0, pixels, retrieval->measured.bytes, err);
}
