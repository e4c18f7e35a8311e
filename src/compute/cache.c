/* Compiled programs on disk. A file is a checksum and the driver's binary. It appears by rename, so runs side
 * by side never see half of one, and a damaged one is a miss. */
#include "base/hash.h"
#include "compute/internal.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_BINARY = 1 << 28 };

static bool cache_path(uint64_t key, char path[PATH_MAX])
{
    static const char *const places[][2] = {
        {"SYRISC_CACHE", ""}, {"XDG_CACHE_HOME", "/syrisc"}, {"HOME", "/.cache/syrisc"}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(places); i++) {
        const char *folder = getenv(places[i][0]);
        if (folder && *folder)
            return strcmp(folder, "off") != 0 &&
                   snprintf(path, PATH_MAX, "%s%s/%016" PRIx64 ".bin", folder, places[i][1], key) < PATH_MAX;
    }
    return false;
}

/* Whoever can write here could have us run their code. */
static bool is_private(const struct stat *status)
{
    return (status->st_uid == geteuid() || status->st_uid == 0) && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

static bool lies_in_private_folder(const char *path)
{
    char folder[PATH_MAX];
    struct stat status;
    snprintf(folder, sizeof folder, "%.*s", (int)(strrchr(path, '/') + 1 - path), path);
    return !stat(folder, &status) && is_private(&status);
}

unsigned char *syrisc_cache_load(uint64_t key, size_t *bytes)
{
    char path[PATH_MAX];
    FILE *file = cache_path(key, path) && lies_in_private_folder(path) ? fopen(path, "rbe") : NULL;
    if (!file)
        return NULL;
    struct stat status;
    uint64_t checksum;
    unsigned char *binary = NULL;
    if (!fstat(fileno(file), &status) && is_private(&status) && status.st_size > (off_t)sizeof checksum &&
        status.st_size < LARGEST_BINARY) {
        *bytes = (size_t)status.st_size - sizeof checksum;
        binary = malloc(*bytes);
    }
    if (binary && !(fread(&checksum, sizeof checksum, 1, file) && fread(binary, *bytes, 1, file) &&
                    checksum == syrisc_hash(key, binary, *bytes))) {
        free(binary);
        binary = NULL;
    }
    fclose(file);
    return binary;
}

static void make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

void syrisc_cache_store(uint64_t key, const unsigned char *binary, size_t bytes)
{
    char path[PATH_MAX], temporary[PATH_MAX + 8];
    if (!cache_path(key, path))
        return;
    make_folders(path);
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    int descriptor = lies_in_private_folder(path) ? mkstemp(temporary) : -1;
    if (descriptor < 0)
        return;
    uint64_t checksum = syrisc_hash(key, binary, bytes);
    bool whole = write(descriptor, &checksum, sizeof checksum) == (ssize_t)sizeof checksum &&
                 write(descriptor, binary, bytes) == (ssize_t)bytes;
    if (close(descriptor) || !whole || rename(temporary, path))
        unlink(temporary);
}
