/* Reads images page by page: TIFF (one file, or a series as a folder or a pattern), PNG, .npy, and arrays
 * attached as memory:NAME. Formats are told apart by content. One thread at a time may use a stack. */
#pragma once
#include "io/inputs.h"

struct syrisc_stack_shape {
    size_t width, height, pages;
    bool is_integer;
    double pixel_size[2];    /* NAN where the file does not say */
    const char *description; /* the text that the file carries, or NULL */
};

struct syrisc_stack;

/* Notes the files in `inputs`, which may be NULL. */
struct syrisc_stack *syrisc_stack_open(const char *path, struct syrisc_inputs *inputs,
                                       struct syrisc_error *err);
const struct syrisc_stack_shape *syrisc_stack_shape(const struct syrisc_stack *self);
bool syrisc_stack_read(struct syrisc_stack *self, size_t page, float *pixels, struct syrisc_error *err);
void syrisc_stack_destroy(struct syrisc_stack *self);

struct syrisc_picture {
    size_t width, height;
    double pixel_size[2];
    float *pixels; /* all finite; the caller frees them */
};

/* Reads a file that must hold a single image. */
bool syrisc_picture_read(struct syrisc_picture *self, const char *path, struct syrisc_inputs *inputs,
                         struct syrisc_error *err);
