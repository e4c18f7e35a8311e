/* Whole reads and writes on descriptors. They return false with errno set. */
#pragma once
#include "base/error.h"

#include <errno.h>
#include <linux/limits.h>

/* A path by value, for use as `syrisc_path(...).text`. It is empty, which no call accepts, if too long. */
struct syrisc_path {
    char text[PATH_MAX];
};
struct syrisc_path syrisc_path(const char *format, ...) SYRISC_PRINTF(1, 2);

bool syrisc_file_write_at(int descriptor, const void *data, size_t bytes, uint64_t offset);
/* Sets errno to ENODATA where the file ends too soon. */
bool syrisc_file_read_at(int descriptor, void *data, size_t bytes, uint64_t offset);
/* Creates or empties the file, and fills it. */
bool syrisc_file_create(const char *path, const void *data, size_t bytes, bool is_durable);
/* Makes a file or a folder durable. */
bool syrisc_file_sync(const char *path);
/* Closes the descriptor. False, with the first errno, unless `ok` is true and closing succeeds. */
bool syrisc_file_close(int descriptor, bool ok);

/* Fails with "cannot VERB PATH" and errno's reason. */
#define syrisc_file_fail(err, verb, path) (syrisc_file_explain(err, verb, path), syrisc_failed())
void syrisc_file_explain(struct syrisc_error *err, const char *verb, const char *path);

static inline void syrisc_put_little(unsigned char *bytes, uint64_t value, size_t count)
{
    for (size_t i = 0; i < count; i++)
        bytes[i] = (unsigned char)(value >> 8 * i);
}

static inline uint64_t syrisc_get_little(const unsigned char *bytes, size_t count)
{
    uint64_t value = 0;
    for (size_t i = 0; i < count; i++)
        value |= (uint64_t)bytes[i] << 8 * i;
    return value;
}
