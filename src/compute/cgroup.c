/* The memory that a container or a batch job allows, which CPU drivers do not heed. */
#include "compute/internal.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

/* The least limit of a group and those above it. A missing file and "max" set none. */
static size_t least_limit(const char *root, const char *mount, char *group, const char *name)
{
    size_t least = SIZE_MAX;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        char path[2 * PATH_MAX], text[32];
        *end = '\0';
        snprintf(path, sizeof path, "%s/sys/fs/cgroup%s%s/%s", root, mount, group, name);
        FILE *file = fopen(path, "re");
        size_t limit = file && fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
        least = limit ? SYRISC_MIN(least, limit) : least;
        if (file)
            fclose(file);
    }
    return least;
}

size_t syrisc_cgroup_memory(const char *root)
{
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *file = fopen(line, "re");
    size_t least = SIZE_MAX;
    while (file && fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        char *version_1 = strstr(line, ":memory:");
        size_t limit =
            version_1 ? least_limit(root, "/memory", version_1 + strlen(":memory:"), "memory.limit_in_bytes")
            : !strncmp(line, "0::", 3) ? least_limit(root, "", line + 3, "memory.max")
                                       : SIZE_MAX;
        least = SYRISC_MIN(least, limit);
    }
    if (file)
        fclose(file);
    return least;
}
