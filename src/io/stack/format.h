/* What the formats of io/stack.h share. Their messages name no file: stack.c adds it. */
#pragma once
#include "base/limits.h"
#include "base/memory.h"
#include "io/stack.h"

/* Where a page goes. One of the two is NULL. */
struct syrisc_page {
    float *singles;
    double *doubles;
};

static inline void syrisc_page_put(struct syrisc_page to, size_t at, double value)
{
    if (to.singles)
        to.singles[at] = (float)value;
    else
        to.doubles[at] = value;
}

/* An open file, or bytes in memory. */
struct syrisc_bytes {
    int descriptor; /* -1 for memory */
    const unsigned char *memory;
    size_t size;                      /* of packed bytes, the most that they could unpack to */
    struct syrisc_inflater *inflater; /* NULL unless they are packed */
};

struct syrisc_stack {
    struct syrisc_stack_shape shape;
    struct syrisc_bytes bytes;
    char *path, *description;
    struct syrisc_texts other_files; /* that hold its values */
    void *owned;                     /* freed with the stack */
    size_t interleaved;    /* the channels that lie side by side in an array; each counts as a page */
    double calibration[5]; /* the polynomial that takes a stored value to the true one */
    /* Set by the format. `release` is optional; it also runs after a failed opening, before `state` is freed.
     */
    void *state;
    bool (*read)(struct syrisc_stack *self, size_t page, struct syrisc_page to, struct syrisc_error *err);
    void (*release)(void *state);
};

bool syrisc_bytes_read(const struct syrisc_bytes *self, size_t offset, void *data, size_t size,
                       struct syrisc_error *err);
/* Close them after a failure too. */
bool syrisc_bytes_open(struct syrisc_bytes *self, const char *path, struct syrisc_error *err);
void syrisc_bytes_close(struct syrisc_bytes *self);
/* From now on, the bytes are what those from `start` on unpack to. */
bool syrisc_bytes_inflate(struct syrisc_bytes *self, size_t start, struct syrisc_error *err);
bool syrisc_inflater_read(struct syrisc_inflater *self, size_t offset, void *data, size_t size,
                          struct syrisc_error *err);
/* Reads on to the checksum, if that is near. */
bool syrisc_inflater_verify(struct syrisc_inflater *self, struct syrisc_error *err);
void syrisc_inflater_destroy(struct syrisc_inflater *self);

/* Replaces the stack's bytes with those of a file that its header names. */
bool syrisc_stack_open_beside(struct syrisc_stack *self, const char *name, struct syrisc_error *err);
/* Notes the files of a stack that is no series. `inputs` may be NULL. */
bool syrisc_stack_note_files(const struct syrisc_stack *self, struct syrisc_inputs *inputs,
                             struct syrisc_error *err);
/* A single file, never a series. */
struct syrisc_stack *syrisc_stack_open_file(const char *path, struct syrisc_error *err);
bool syrisc_stack_read_page(struct syrisc_stack *self, size_t page, struct syrisc_page to,
                            struct syrisc_error *err);

/* Each fills the shape and the format's members of a stack whose bytes are open. */
bool syrisc_stack_start_by_content(struct syrisc_stack *self, struct syrisc_error *err);
bool syrisc_stack_start_tiff(struct syrisc_stack *self, struct syrisc_error *err);
bool syrisc_stack_start_png(struct syrisc_stack *self, struct syrisc_error *err);
bool syrisc_stack_start_edf(struct syrisc_stack *self, struct syrisc_error *err);
bool syrisc_stack_start_npy(struct syrisc_stack *self, struct syrisc_error *err);
bool syrisc_stack_start_series(struct syrisc_stack *self, const char *path, bool is_folder,
                               struct syrisc_inputs *inputs, struct syrisc_error *err);

bool syrisc_stack_start_nrrd(struct syrisc_stack *stack, struct syrisc_error *err);
bool syrisc_stack_start_metaimage(struct syrisc_stack *stack, struct syrisc_error *err);
bool syrisc_stack_start_nifti(struct syrisc_stack *stack, struct syrisc_error *err);
bool syrisc_stack_start_mrc(struct syrisc_stack *stack, struct syrisc_error *err);
bool syrisc_stack_start_hdf5(struct syrisc_stack *stack, struct syrisc_error *err);
bool syrisc_stack_start_hdf5_array(struct syrisc_stack *stack, const char *path, struct syrisc_error *err);
bool syrisc_stack_start_dicom(struct syrisc_stack *stack, struct syrisc_error *err);
/* Takes the paths over, after a failure too. */
bool syrisc_stack_start_dicom_series(struct syrisc_stack *stack, struct syrisc_texts *paths,
                                     struct syrisc_inputs *inputs, struct syrisc_error *err);
bool syrisc_is_dicom(const char *path);
enum { SYRISC_DICOM_MAGIC_AT = 128 };

/* In metres, or NAN. */
double syrisc_stack_unit(const char *name, size_t length);
/* Of columns, rows or slices. An absurd one counts as unknown. */
void syrisc_stack_set_pitch(struct syrisc_stack *self, int axis, double length);
/* Names the axes that count the pages, the slowest first: C or S for channels, T for times. Without letters,
 * none is known to be either. */
void syrisc_stack_name_axes(struct syrisc_stack *self, const char *letters, const size_t *lengths,
                            size_t count);
/* `steps`, which it overwrites, lead to the next column, row and slice. `space` has the initials of the sides
 * of a patient that its axes point to, or "LPS" where it knows none. Refuses a sheared grid. */
bool syrisc_stack_orient(struct syrisc_stack *self, double steps[3][3], const char *space,
                         struct syrisc_error *err);
/* Obeys the description of a TIFF whose pages are counted. `per_unit` is its resolution. */
bool syrisc_stack_describe(struct syrisc_stack *self, const double per_unit[2], enum syrisc_number_kind kind,
                           struct syrisc_error *err);
/* What follows "key=" in a description of ImageJ's; else "". */
const char *syrisc_imagej_value(const char *description, const char *key);

enum { SYRISC_MOST_AXES = 32 };

/* Where the first axis varies fastest: the lengths of the axes that together count the pages. */
struct syrisc_fortran_order {
    size_t lengths[SYRISC_MOST_AXES], count;
};

/* Uncompressed numbers. `order` is NULL for C order. */
bool syrisc_stack_start_array(struct syrisc_stack *self, const struct syrisc_raw_layout *layout,
                              const struct syrisc_fortran_order *order, struct syrisc_error *err);

#define SYRISC_HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* Stores `count` numbers that lie `stride` bytes apart as the pixels from `at` on. */
void syrisc_page_store(struct syrisc_page to, size_t at, size_t count, const unsigned char *from,
                       size_t stride, struct syrisc_encoding encoding);
/* The same for the luminance of colours, whose red, green and blue lie `gap` bytes apart. */
void syrisc_page_store_colours(struct syrisc_page to, size_t at, size_t count, const unsigned char *from,
                               size_t stride, size_t gap, struct syrisc_encoding encoding);

/* Programs write resolutions as coarse as this when they know of none. */
#define SYRISC_COARSEST_MEANT_PIXEL (0.0254 / 601)
