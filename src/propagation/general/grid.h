/* Layers of complex images on a device, and the way to their spectra and back. */
#pragma once
#include "propagation/general/lines.h"

struct syrisc_grid_shape {
    long extent[2];
    struct syrisc_line_shape lines[2];
    enum syrisc_precision precision;
    bool transforms; /* without that it only holds images, unpadded */
};

struct syrisc_grid {
    struct syrisc_queue *queue;
    struct syrisc_grid_shape shape;
    struct syrisc_lines *lines[2];
    /* [layer][row][x length]. Rows must be 0 past the extent on the way to the spectrum. */
    struct syrisc_buffer *image;
    long first_row, rows; /* that the image holds at present */
    /* [layer][x bin][y length], with bins in the order of syrisc_lines_bin. */
    struct syrisc_buffer *spectrum;
    /* Coords in cycles per sample: one for each x bin, then one for each y position. */
    struct syrisc_buffer *frequencies;
};

struct syrisc_grid_shape syrisc_grid_shape(const long extent[2], bool periodic, bool transforms,
                                           enum syrisc_precision precision,
                                           const struct syrisc_device_info *info);
/* Of one layer. */
size_t syrisc_grid_image_bytes(const struct syrisc_grid_shape *shape);
size_t syrisc_grid_spectrum_bytes(const struct syrisc_grid_shape *shape);
/* Whatever the number of layers. */
size_t syrisc_grid_table_bytes(const struct syrisc_grid_shape *shape);

/* Entries in a table that is laid out like the frequencies. */
static inline size_t syrisc_grid_table_count(const struct syrisc_grid_shape *shape)
{
    return shape->lines[0].bins + shape->lines[1].length;
}

/* Refuses, as bad input, one layer that the device has no room for beside `other` bytes. */
bool syrisc_grid_check_room(const struct syrisc_grid_shape *shape, size_t other,
                            const struct syrisc_device_info *info, struct syrisc_error *err);

struct syrisc_grid *syrisc_grid_create(struct syrisc_queue *queue, const struct syrisc_grid_shape *shape,
                                       size_t layers, struct syrisc_error *err);
void syrisc_grid_destroy(struct syrisc_grid *self);

/* From an image with all its rows. */
bool syrisc_grid_forward(struct syrisc_grid *self, size_t layers, struct syrisc_error *err);
/* Computes only the rows asked for. There and back multiplies by the bins of both axes. */
bool syrisc_grid_backward(struct syrisc_grid *self, size_t layers, long first_row, long rows,
                          struct syrisc_error *err);

/* A rectangle within the extents. */
struct syrisc_window {
    long first[2], count[2];
};

/* Fills the first layer from the window's complex numbers, and continues their edges to the extents. */
bool syrisc_grid_pad(struct syrisc_grid *self, const struct syrisc_buffer *source,
                     struct syrisc_window window, struct syrisc_error *err);
/* Copies the window to complex numbers ordered [layer][y][x]. The offset counts reals. */
bool syrisc_grid_crop(const struct syrisc_grid *self, size_t layers, struct syrisc_window window,
                      struct syrisc_buffer *target, size_t offset, struct syrisc_error *err);
