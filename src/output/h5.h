/* A few verbs over HDF5, which never print. Like a string, a file remembers a failure and reports it once, on
 * closing. Paths are absolute within the file, and missing groups are made. Use from several threads needs a
 * thread-safe HDF5, as Debian's is. */
#pragma once
#include "output/output.h"

#include <hdf5.h>

#define SYRISC_H5_MOST_AXES 5

struct syrisc_h5 {
    hid_t file;
    bool failed;
};

/* HDF5's error printer is the program's own: it is switched off only between these two calls. They also keep
 * other threads out, so every call of HDF5 lies between them. */
struct syrisc_h5_printer {
    H5E_auto2_t function;
    void *data;
};
struct syrisc_h5_printer syrisc_h5_silence(void);
void syrisc_h5_restore(struct syrisc_h5_printer printer);

struct syrisc_h5 syrisc_h5_open(const char *path, bool create);
bool syrisc_h5_close(struct syrisc_h5 *self);

/* Creates the file, lets `fill` write it, and adds the version, the scene and the record below `group`. */
bool syrisc_h5_create(const struct syrisc_output *output, const char *path, const char *group,
                      void (*fill)(struct syrisc_h5 *file, const struct syrisc_output *output),
                      struct syrisc_error *err);
/* Fills the output's offsets with those of `count` arrays. `name` gives an empty path for an absent one. */
bool syrisc_h5_survey(struct syrisc_output *output, const char *path, size_t count,
                      struct syrisc_path (*name)(const struct syrisc_output *output, size_t index),
                      struct syrisc_error *err);

/* `nexus_class` may be NULL. */
void syrisc_h5_put_group(struct syrisc_h5 *self, const char *path, const char *nexus_class);
void syrisc_h5_put_attribute(struct syrisc_h5 *self, const char *path, const char *name, const char *text);
void syrisc_h5_put_number_attribute(struct syrisc_h5 *self, const char *path, const char *name, double value);
void syrisc_h5_put_text(struct syrisc_h5 *self, const char *path, const char *text);
/* Leaves out a value that is not finite. `units` may be NULL. */
void syrisc_h5_put_number(struct syrisc_h5 *self, const char *path, double value, const char *units);
/* `type` is the one in the file. */
void syrisc_h5_put_numbers(struct syrisc_h5 *self, const char *path, const double *values, size_t count,
                           hid_t type, const char *units);
/* The double that lies `member` bytes into each frame, times `scale`. */
void syrisc_h5_put_column(struct syrisc_h5 *self, const char *path, const struct syrisc_frame *frames,
                          size_t count, size_t member, double scale, const char *units);
/* Room for pixels: contiguous, placed at once and not filled. */
void syrisc_h5_put_array(struct syrisc_h5 *self, const char *path, const struct syrisc_output *output,
                         size_t axes, const uint64_t *shape);
void syrisc_h5_put_link(struct syrisc_h5 *self, const char *path, const char *target);
