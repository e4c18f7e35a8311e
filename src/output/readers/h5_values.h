/* Optional values in an HDF5 file: what is absent or unreadable is NULL or NAN. Free the results. */
#pragma once
#include "output/h5.h"

/* The text at `path`, or that of its attribute. */
char *syrisc_h5_get_text(const struct syrisc_h5 *self, const char *path, const char *attribute);
/* Exactly `count` numbers in metres, keV or radians by their `units`; without any, times `scale`. */
double *syrisc_h5_get_numbers(const struct syrisc_h5 *self, const char *path, size_t count, double scale);
double syrisc_h5_get_number(const struct syrisc_h5 *self, const char *path, double scale);
