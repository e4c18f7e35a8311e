/* An HDF5 array as a stack of images, through the library, so that chunked, packed and virtual ones work too.
 * Call these while HDF5 is silenced. */
#pragma once
#include "output/h5.h"

struct syrisc_h5_array {
    hid_t handle; /* 0 while there is none */
    char *path;
    struct syrisc_texts other_files;   /* that hold it, or parts of it */
    int axes, row_axis, column_axis;   /* the other axes count the pages */
    char letters[SYRISC_H5_MOST_AXES]; /* of the axes: C for channels and T for times, where the file says so
                                        */
    hsize_t lengths[SYRISC_H5_MOST_AXES];
    size_t width, height, pages;
    /* Where chunks span several pages, these are read together, so that each chunk is unpacked once. */
    float *block;
    size_t block_pages, first_held, held;
};

/* Succeeds without a handle where the file has no such array. An array without `axes` of its own takes those
 * of `model`, which may be NULL, if that gives it the same images. Clear it after a failure too. */
bool syrisc_h5_array_open(struct syrisc_h5_array *self, const struct syrisc_h5 *file, const char *path,
                          const struct syrisc_h5_array *model, struct syrisc_error *err);
/* `member` names the part of a complex number, or is NULL. */
bool syrisc_h5_array_read(struct syrisc_h5_array *self, size_t page, const char *member, float *pixels,
                          struct syrisc_error *err);
void syrisc_h5_array_clear(struct syrisc_h5_array *self);

/* Refuses a dataset that HDF5 would fill up in silence or fail on: one that is stored in a file that is
 * missing or too short, or packed with a filter that is not installed. Lists those files, but for `file`. */
bool syrisc_h5_check_storage(const struct syrisc_h5 *file, hid_t dataset, struct syrisc_texts *other_files,
                             struct syrisc_error *err);
bool syrisc_h5_refuse_unreadable(const char *what, struct syrisc_error *err);
/* Refuses a path that leads through a link to nothing, or to an object that cannot be opened. */
bool syrisc_h5_check_links(const struct syrisc_h5 *file, const char *path, struct syrisc_error *err);
/* Refuses the first filter of these creation properties that HDF5 cannot load. */
bool syrisc_h5_check_filters(hid_t properties, struct syrisc_error *err);
