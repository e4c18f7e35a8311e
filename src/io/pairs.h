/* A table of x and y, from a file or from an array. */
#pragma once
#include "io/inputs.h"

/* The text of a file, which is noted as an input. An attached array of two columns, or else of two rows,
 * comes as the text of two columns. Free the result. */
char *syrisc_pairs_read(const char *path, struct syrisc_inputs *inputs, struct syrisc_error *err);
