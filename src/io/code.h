/* A user's OpenCL source. */
#pragma once
#include "io/inputs.h"

/* The file's text with what it includes, so that the compiler reads no file itself: the kernel cache and a
 * resumed run then see every edit. Notes each file as an input and as code. Free the result. */
char *syrisc_code_read(const char *path, struct syrisc_inputs *inputs, struct syrisc_error *err);
