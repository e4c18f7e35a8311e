/* Transforms of lines of any length, for filtering: the bins come in an order and with phases of their own,
 * which the way back undoes. There and back multiplies by the number of bins. */
#pragma once
#include "compute/kernel.h"

struct syrisc_line_shape {
    long bins;   /* the period of the transform; 0 where the line is too long */
    long length; /* stored samples. Those past `bins` must be 0 before either direction. */
};

/* An open line is padded to a fast length; a periodic one keeps its period. */
struct syrisc_line_shape syrisc_line_shape(long extent, bool periodic, enum syrisc_precision precision,
                                           const struct syrisc_device_info *info);
/* The time per stored sample, relative to the best lengths. */
double syrisc_line_cost(long length, const struct syrisc_device_info *info);
/* No less than the device memory of its tables. */
static inline size_t syrisc_line_table_bytes(struct syrisc_line_shape shape, enum syrisc_precision precision)
{
    return 3 * ((size_t)shape.length * 2 * syrisc_real_size(precision) + 256);
}

struct syrisc_lines;

/* Compiles for up to `most` lines. */
struct syrisc_lines *syrisc_lines_create(struct syrisc_queue *queue, struct syrisc_line_shape shape,
                                         size_t most, enum syrisc_precision precision,
                                         struct syrisc_error *err);
void syrisc_lines_destroy(struct syrisc_lines *self);

/* The natural index, from 0 to bins - 1, of the bin at this position. */
long syrisc_lines_bin(const struct syrisc_lines *self, long position);

/* Complex numbers ordered [layer][row][length]. */
bool syrisc_lines_transform(struct syrisc_lines *self, struct syrisc_buffer *data, size_t rows, size_t layers,
                            bool forward, struct syrisc_error *err);

/* A kernel of general/general.cl. */
static inline struct syrisc_kernel *syrisc_general_kernel(struct syrisc_queue *queue,
                                                          enum syrisc_precision precision, const char *name,
                                                          struct syrisc_error *err)
{
    return syrisc_kernel_get(
        queue, &(struct syrisc_program){.file = "general/general.cl", .precision = precision}, name, err);
}
