#include "io/save.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/string.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PNG_SOFTWARE "Software\0syrisc"
#define SCENE_MARK "; Written by syrisc, with the checksum "
#define SVG_COMMENT "<!-- syrisc -->\n"

enum { MOST_LINKS = 40, PNG_HEADER_BYTES = 33 };

char *syrisc_link_target(const char *path, struct syrisc_error *err)
{
    char *target = syrisc_strdup(path, err), next[PATH_MAX];
    ssize_t length;
    for (int links = 0; target && (length = readlink(target, next, sizeof next)) > 0; links++) {
        const char *slash = *next == '/' ? NULL : strrchr(target, '/');
        char *joined = NULL;
        if (links < MOST_LINKS)
            joined = syrisc_format(err, "%.*s%.*s", slash ? (int)(slash + 1 - target) : 0, target,
                                   (int)length, next);
        else
            syrisc_refuse(err, "%s is a link that leads in a circle", path);
        free(target);
        target = joined;
    }
    return target;
}

void syrisc_inherit_mode(const char *path, const char *earlier)
{
    struct stat status;
    if (stat(earlier, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    mode_t mode = status.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO);
    /* Another group gets no more than everyone has. */
    if (chown(path, status.st_uid, status.st_gid) != 0 && chown(path, (uid_t)-1, status.st_gid) != 0)
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
    chmod(path, mode);
}

bool syrisc_refuse_foreign(const char *path, struct syrisc_error *err)
{
    return syrisc_refuse(
        err, "it would replace %s, which syrisc did not write; choose another name, or add --force", path);
}

char *syrisc_marked_scene(const char *text, struct syrisc_error *err)
{
    return syrisc_format(err, SCENE_MARK "%016" PRIx64 "\n%s", syrisc_hash_text(0, text), text);
}

static bool is_unedited_scene(FILE *file)
{
    struct syrisc_error ignored;
    char *text = NULL, *marked = NULL;
    size_t capacity = 0;
    const char *rest =
        !fseek(file, 0, SEEK_SET) && getdelim(&text, &capacity, 0, file) > 0 ? strchr(text, '\n') : NULL;
    bool is_same = rest && (marked = syrisc_marked_scene(rest + 1, &ignored)) && !strcmp(marked, text);
    free(marked);
    free(text);
    return is_same;
}

static bool bears_mark(const char *path)
{
    char start[1024];
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    size_t bytes = fread(start, 1, sizeof start, file);
#define HOLDS(mark) memmem(start, bytes, mark, sizeof(mark) - 1)
    bool is_own_scene = HOLDS(SCENE_MARK) && is_unedited_scene(file);
    fclose(file);
    return HOLDS("\"" SYRISC_VERSION_FIELD "\":") || HOLDS("," SYRISC_VERSION_FIELD "\n") ||
           HOLDS(SVG_COMMENT "<svg ") || HOLDS(PNG_SOFTWARE) || is_own_scene;
}

static bool check_target(const char *path, char *target, bool force, struct syrisc_error *err)
{
    struct stat status;
    if (!stat(target, &status)) {
        if (!S_ISREG(status.st_mode))
            return syrisc_refuse(err, "it is not a plain file");
        if (status.st_size && !force && !bears_mark(target))
            return syrisc_refuse_foreign(path, err);
        if (access(target, W_OK))
            return syrisc_refuse(err, "it is write-protected");
    }
    return !access(dirname(target), W_OK | X_OK) || syrisc_refuse(err, "%s", strerror(errno));
}

bool syrisc_save_check(const char *path, bool force, struct syrisc_error *err)
{
    char *target = syrisc_link_target(path, err);
    bool ok = target && check_target(path, target, force, err);
    free(target);
    return ok || syrisc_error_prefix(err, "cannot write %s", path);
}

bool syrisc_save(const char *path, const void *data, size_t bytes, struct syrisc_error *err)
{
    char *target = syrisc_save_check(path, true, err) ? syrisc_link_target(path, err) : NULL;
    char *temporary = target ? syrisc_format(err, "%s.%ld.partial", target, (long)gettid()) : NULL;
    bool ok = false;
    if (temporary) {
        unlink(temporary);
        FILE *file = fopen(temporary, "wbxe");
        if (file)
            syrisc_inherit_mode(temporary, target);
        ok = file && fwrite(data, 1, bytes, file) == bytes;
        ok = file && !fclose(file) && ok && !rename(temporary, target);
        if (!ok) {
            syrisc_fail(err, "cannot write %s: %s", path, strerror(errno));
            unlink(temporary);
        }
    }
    free(temporary);
    free(target);
    return ok;
}

bool syrisc_save_text(const char *path, const char *text, struct syrisc_error *err)
{
    return syrisc_save(path, text, strlen(text), err);
}

bool syrisc_save_picture(const char *path, const char *data, size_t bytes, struct syrisc_error *err)
{
    static const char chunk[] = "\0\0\0\x0FtEXt" PNG_SOFTWARE "\xFE\xF1\x20\x25"; /* ends with its CRC */
    const char *svg = *data == '<' ? memmem(data, bytes, "<svg ", strlen("<svg ")) : NULL;
    size_t head = svg ? (size_t)(svg - data) : SYRISC_MIN(bytes, PNG_HEADER_BYTES);
    struct syrisc_string file = {0};
    syrisc_string_append(&file, data, head);
    syrisc_string_append(&file, svg ? SVG_COMMENT : chunk, svg ? strlen(SVG_COMMENT) : sizeof chunk - 1);
    syrisc_string_append(&file, data + head, bytes - head);
    bytes = file.length;
    char *marked = syrisc_string_finish(&file, err);
    bool ok = marked && syrisc_save(path, marked, bytes, err);
    free(marked);
    return ok;
}
