#include "output/file.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct syrisc_path syrisc_path(const char *format, ...)
{
    struct syrisc_path path;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    if (length < 0 || (size_t)length >= sizeof path.text)
        path.text[0] = '\0';
    return path;
}

bool syrisc_file_write_at(int descriptor, const void *data, size_t bytes, uint64_t offset)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t count = pwrite(descriptor, (const char *)data + done, bytes - done, (off_t)(offset + done));
        if (count == 0)
            errno = ENOSPC;
        if (count > 0)
            done += (size_t)count;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool syrisc_file_read_at(int descriptor, void *data, size_t bytes, uint64_t offset)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t count = pread(descriptor, (char *)data + done, bytes - done, (off_t)(offset + done));
        if (count == 0)
            errno = ENODATA;
        if (count > 0)
            done += (size_t)count;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool syrisc_file_close(int descriptor, bool ok)
{
    int reason = errno;
    bool closed = close(descriptor) == 0 || errno == EINTR;
    if (!ok)
        errno = reason;
    return ok && closed;
}

bool syrisc_file_create(const char *path, const void *data, size_t bytes, bool is_durable)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
    return descriptor >= 0 &&
           syrisc_file_close(descriptor, syrisc_file_write_at(descriptor, data, bytes, 0) &&
                                             (!is_durable || fsync(descriptor) == 0));
}

bool syrisc_file_sync(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    /* Some file systems have no way to sync a folder. */
    return descriptor >= 0 && syrisc_file_close(descriptor, fsync(descriptor) == 0 || errno == EINVAL);
}

void syrisc_file_explain(struct syrisc_error *err, const char *verb, const char *path)
{
    int reason = errno;
    char buffer[128];
    bool is_full = reason == ENOSPC || reason == EDQUOT;
    syrisc_error_set(err, SYRISC_FAILED, "cannot %s %s: %s%s", verb, path,
                     reason == ENODATA ? "the file is cut off" : strerror_r(reason, buffer, sizeof buffer),
                     is_full ? "; make room and run the command again" : "");
}
