/* Kernels, stock materials and scene templates, compiled into the library. */
#pragma once
#include <stddef.h>

struct syrisc_embedded_file {
    const char *path; /* from the top of the source tree, such as "kernels/common.cl" */
    const char *text;
};

/* Sorted by path, and ended by a NULL path. */
extern const struct syrisc_embedded_file syrisc_embedded_files[];

/* NULL where there is no such file. */
const char *syrisc_embedded_text(const char *path);
