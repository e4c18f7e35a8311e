#include "base/embedded.h"

#include <string.h>

const char *syrisc_embedded_text(const char *path)
{
    for (const struct syrisc_embedded_file *file = syrisc_embedded_files; file->path; file++)
        if (!strcmp(file->path, path))
            return file->text;
    return NULL;
}
