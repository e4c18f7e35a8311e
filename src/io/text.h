/* Reads whole files, and text in whatever encoding people saved it. Failures are bad input and name the file.
 */
#pragma once
#include "base/error.h"

/* The file's bytes and a final NUL. Refuses a file of more than `limit` bytes. Free the result. */
char *syrisc_file_read(const char *path, size_t limit, size_t *bytes, struct syrisc_error *err);
/* UTF-8 with "\n" line ends and no byte order mark, from UTF-8, UTF-16 or Latin-1. Refuses binary data. */
char *syrisc_text_decode(const char *data, size_t bytes, struct syrisc_error *err);
char *syrisc_text_read(const char *path, size_t limit, struct syrisc_error *err);
/* `path` as seen from `folder`, which is empty for the working folder. Absolute and memory: paths stay. */
char *syrisc_path_join(const char *folder, const char *path, struct syrisc_error *err);
