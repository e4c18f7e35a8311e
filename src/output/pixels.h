/* Moves pixels to and from the staged files of a laid-out output. */
#pragma once
#include "output/output.h"

/* Creates the files, with room for their pixels. */
bool syrisc_pixels_lay_out(struct syrisc_output *output, struct syrisc_error *err);
/* Opens files that are laid out, and fails if one is missing or too short. */
bool syrisc_pixels_open(struct syrisc_output *output, struct syrisc_error *err);
/* These three are thread-safe. Flushing only collects the errors that a network file system defers. */
bool syrisc_pixels_write(const struct syrisc_output *output, const struct syrisc_patch *patch,
                         struct syrisc_error *err);
bool syrisc_pixels_sync(const struct syrisc_output *output, struct syrisc_error *err);
bool syrisc_pixels_flush(const struct syrisc_output *output, struct syrisc_error *err);

/* Reads `count` samples from a file. `imaginary` receives the other part of complex ones, and may be NULL for
 * their modulus. Returns false with errno set. */
bool syrisc_pixels_read(int descriptor, uint64_t offset, enum syrisc_sample sample, size_t count, float *real,
                        float *imaginary);
