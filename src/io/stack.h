/* Reads images page by page: a file in any format of stack/, a series of them as a folder or a pattern, or an
 * array attached as memory:NAME. Formats are told apart by content. One thread at a time may use a stack. */
#pragma once
#include "io/inputs.h"

/* Page p has the index p / stride % count along it. */
struct syrisc_page_axis {
    size_t count, stride;
};

struct syrisc_stack_shape {
    size_t width, height, pages;
    bool is_integer;
    double pixel_size[2];                    /* NAN where the file does not say */
    const char *description;                 /* the text that the file carries, or NULL */
    double page_spacing;                     /* NAN where the file does not say */
    struct syrisc_page_axis channels, times; /* the pages of one channel and time are slices */
    int axes[3]; /* the axis of the file's space that columns, rows and slices run along */
    bool is_reversed[3], is_hounsfield;
    const char *no_volume; /* why the pages cannot be taken as slices, or NULL */
};

/* How numbers are stored. */
struct syrisc_encoding {
    size_t size; /* 1, 2, 4 or 8 bytes */
    enum syrisc_number_kind { SYRISC_UNSIGNED, SYRISC_SIGNED, SYRISC_FLOATING } kind;
    bool big_endian;
};

double syrisc_decode(const unsigned char *from, struct syrisc_encoding encoding);

/* Pages of rows of numbers, back to back from `offset` on. */
struct syrisc_raw_layout {
    struct syrisc_encoding encoding;
    size_t width, height, pages, offset;
};

#define SYRISC_UNKNOWN_STACK                                                                                 \
    "this is no TIFF, PNG, .npy, EDF, NRRD, MetaImage, NIfTI, MRC, HDF5 or DICOM file"

struct syrisc_stack;

/* Notes the files in `inputs`, which may be NULL. */
struct syrisc_stack *syrisc_stack_open(const char *path, struct syrisc_inputs *inputs,
                                       struct syrisc_error *err);
/* A file without a header. Its size must be that of the layout. */
struct syrisc_stack *syrisc_stack_open_raw(const char *path, const struct syrisc_raw_layout *layout,
                                           struct syrisc_inputs *inputs, struct syrisc_error *err);
/* The contents of a file other than TIFF or HDF5, which must outlive the stack. Messages name no file. */
struct syrisc_stack *syrisc_stack_open_memory(const void *data, size_t bytes, struct syrisc_error *err);
/* As syrisc_numbering_check, for a stack that is a series. Any other passes. */
bool syrisc_stack_check_series(const struct syrisc_stack *self, bool must_be_whole, struct syrisc_error *err);
const struct syrisc_stack_shape *syrisc_stack_shape(const struct syrisc_stack *self);
/* Values come as the file calibrates them, or else as stored; colours become their luminance. */
bool syrisc_stack_read(struct syrisc_stack *self, size_t page, float *pixels, struct syrisc_error *err);
bool syrisc_stack_read_doubles(struct syrisc_stack *self, size_t page, double *pixels,
                               struct syrisc_error *err);
void syrisc_stack_destroy(struct syrisc_stack *self);

struct syrisc_picture {
    size_t width, height;
    double pixel_size[2];
    float *pixels; /* all finite; the caller frees them */
};

/* Reads a file that must hold a single finite image, and gives its shape less the description. `most` bounds
 * the width and the height. Free the result. */
double *syrisc_picture_read(struct syrisc_stack_shape *shape, const char *path, const size_t most[2],
                            struct syrisc_inputs *inputs, struct syrisc_error *err);
