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

/* An open file, or bytes in memory. */
struct syrisc_bytes {
    int descriptor; /* -1 for memory */
    const unsigned char *memory;
    size_t size;
};

struct syrisc_stack {
    struct syrisc_stack_shape shape;
    struct syrisc_bytes bytes;
    char *path, *description;
    /* Set by the format. `release` is optional; it also runs after a failed opening, before `state` is freed.
     */
    void *state;
    bool (*read)(struct syrisc_stack *self, size_t page, struct syrisc_page to, struct syrisc_error *err);
    void (*release)(void *state);
};

bool syrisc_bytes_read(const struct syrisc_bytes *self, size_t offset, void *data, size_t size,
                       struct syrisc_error *err);
/* A single file, never a series. */
struct syrisc_stack *syrisc_stack_open_file(const char *path, struct syrisc_error *err);
bool syrisc_stack_read_page(struct syrisc_stack *self, size_t page, struct syrisc_page to,
                            struct syrisc_error *err);

/* Each fills the shape and the format's members of a stack whose bytes are open. */
bool syrisc_stack_start_tiff(struct syrisc_stack *self, struct syrisc_error *err);
bool syrisc_stack_start_png(struct syrisc_stack *self, struct syrisc_error *err);
bool syrisc_stack_start_npy(struct syrisc_stack *self, struct syrisc_error *err);
bool syrisc_stack_start_series(struct syrisc_stack *self, const char *path, bool is_folder,
                               struct syrisc_inputs *inputs, struct syrisc_error *err);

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
