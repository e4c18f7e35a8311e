#include "io/save.h"
#include "base/memory.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool syrisc_save_check(const char *path, struct syrisc_error *err)
{
    struct stat status;
    if (!stat(path, &status) && !S_ISREG(status.st_mode))
        return syrisc_refuse(err, "cannot write %s: it is not a plain file", path);
    char *copy = syrisc_strdup(path, err);
    bool ok = copy && (!access(dirname(copy), W_OK | X_OK) ||
                       syrisc_refuse(err, "cannot write %s: %s", path, strerror(errno)));
    free(copy);
    return ok;
}

bool syrisc_save(const char *path, const void *data, size_t bytes, struct syrisc_error *err)
{
    char *temporary =
        syrisc_save_check(path, err) ? syrisc_format(err, "%s.%ld.partial", path, (long)gettid()) : NULL;
    if (!temporary)
        return false;
    FILE *file = fopen(temporary, "wbe");
    bool ok = file && fwrite(data, 1, bytes, file) == bytes;
    ok = file && !fclose(file) && ok && !rename(temporary, path);
    if (!ok) {
        syrisc_fail(err, "cannot write %s: %s", path, strerror(errno));
        unlink(temporary);
    }
    free(temporary);
    return ok;
}

bool syrisc_save_text(const char *path, const char *text, struct syrisc_error *err)
{
    return syrisc_save(path, text, strlen(text), err);
}
