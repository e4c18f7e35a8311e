/* Kernels. Programs are compiled once per device and cached on disk; each queue has its own kernel objects.
 */
#pragma once
#include "compute/queue.h"

struct syrisc_program {
    /* Below kernels/. It follows common.cl, and its #include "FILE" lines name other files there, each once.
     */
    const char *file;
    enum syrisc_precision precision;
    const char *options; /* for the compiler, such as -DLENGTH=1024; may be NULL */
    const char *text;    /* source that follows the file; may be NULL */
};

struct syrisc_kernel;

/* The queue owns the kernel. Asking again is a cheap look-up. */
struct syrisc_kernel *syrisc_kernel_get(struct syrisc_queue *queue, const struct syrisc_program *program,
                                        const char *name, struct syrisc_error *err);
/* The largest work-group that this kernel can run with on its device. */
size_t syrisc_kernel_max_work_group(const struct syrisc_kernel *kernel);

/* Unused dimensions are 0. Without `local`, one that suits the device is chosen and `global` is rounded up
 * to it, so the kernel must check its bounds. */
struct syrisc_range {
    size_t global[3], local[3];
};

struct syrisc_argument {
    enum {
        SYRISC_ARGUMENT_END,
        SYRISC_ARGUMENT_VALUE,
        SYRISC_ARGUMENT_BUFFER,
        SYRISC_ARGUMENT_REAL,
        SYRISC_ARGUMENT_COORD
    } kind;
    const void *data;
    size_t size;
    double number;
};

/* clang-format off */
#define SYRISC_BUFFER(buffer) {SYRISC_ARGUMENT_BUFFER, (buffer), 0, 0} /* may be NULL */
#define SYRISC_VALUE(variable) {SYRISC_ARGUMENT_VALUE, &(variable), sizeof(variable), 0}
#define SYRISC_INT(value) {SYRISC_ARGUMENT_VALUE, &(cl_int){(cl_int)(value)}, sizeof(cl_int), 0}
#define SYRISC_LONG(value) {SYRISC_ARGUMENT_VALUE, &(cl_long){(cl_long)(value)}, sizeof(cl_long), 0}
#define SYRISC_INT2(x, y) {SYRISC_ARGUMENT_VALUE, &(cl_int2){{(cl_int)(x), (cl_int)(y)}}, sizeof(cl_int2), 0}
#define SYRISC_REAL(value) {SYRISC_ARGUMENT_REAL, NULL, 0, (value)}   /* the kernel's `real` */
#define SYRISC_COORD(value) {SYRISC_ARGUMENT_COORD, NULL, 0, (value)} /* the kernel's `coord` */
#define SYRISC_ARGUMENTS(...) ((const struct syrisc_argument[]){__VA_ARGS__, {SYRISC_ARGUMENT_END, NULL, 0, 0}})
/* clang-format on */

/* A NULL kernel fails and leaves `err` alone, so that the result of syrisc_kernel_get can be passed as it is.
 * An empty range does nothing. */
bool syrisc_kernel_launch(struct syrisc_kernel *kernel, struct syrisc_range range,
                          const struct syrisc_argument *arguments, struct syrisc_error *err);

/* The precision of the kernels' `coord` on this queue's device. */
static inline enum syrisc_precision syrisc_coord_precision(const struct syrisc_queue *queue)
{
    return syrisc_queue_info(queue)->has_double ? SYRISC_DOUBLE : SYRISC_SINGLE;
}

/* For kernels written with kernels/lanes.cl: a work-item takes as many neighbours in a row as the device's
 * vectors hold, or one on a GPU. */
size_t syrisc_queue_lanes(const struct syrisc_queue *queue);
/* On any device, for padding that must not depend on it. */
enum { SYRISC_MOST_LANES = 16 };
struct syrisc_kernel *syrisc_kernel_in_lanes(struct syrisc_queue *queue, const char *file,
                                             enum syrisc_precision precision, const char *name,
                                             struct syrisc_error *err);
struct syrisc_range syrisc_range_in_lanes(const struct syrisc_queue *queue, size_t width, size_t height,
                                          size_t depth);
