/* Moves the files of sealed staging folders into place. The earlier files all leave before the first new one
 * arrives, and wait in the staging folder, so that no kill leaves the two side by side or loses either. Each
 * step can be repeated by a later run. */
#include "base/memory.h"
#include "io/save.h"
#include "output/earlier.h"
#include "output/staging.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

bool syrisc_staging_mark_earlier(const struct syrisc_staging *self, const char *relative,
                                 struct syrisc_error *err)
{
    struct stat status;
    struct syrisc_path mark = syrisc_staging_file(self->name, relative, SYRISC_EARLIER_SUFFIX);
    return stat(syrisc_name_beside(self->name, relative).text, &status) != 0 || !status.st_size ||
           syrisc_file_create(mark.text, "", 0, false) || syrisc_file_fail(err, "write", mark.text);
}

/* The names, relative to the output's folder, that have an entry with this suffix. */
static bool list(const struct syrisc_name *name, const char *suffix, struct syrisc_texts *names,
                 struct syrisc_error *err)
{
    DIR *folder = opendir(syrisc_staging_folder(name).text);
    if (!folder)
        return syrisc_file_fail(err, "read", syrisc_staging_folder(name).text);
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(folder));) {
        const char *end = strrchr(entry->d_name, '.');
        if (!end || strcmp(end, suffix) != 0)
            continue;
        ok = syrisc_texts_add(names, err, "%.*s", (int)(end - entry->d_name), entry->d_name);
        char *dash = ok && name->counter ? strchr(names->items[names->count - 1], '-') : NULL;
        if (dash)
            *dash = '/';
    }
    closedir(folder);
    return ok;
}

static bool for_each(const struct syrisc_staging *self, const char *suffix,
                     bool (*act)(const struct syrisc_staging *, const char *, struct syrisc_error *),
                     struct syrisc_error *err)
{
    struct syrisc_texts names = {0};
    bool ok = list(self->name, suffix, &names, err);
    /* The file that was asked for leaves first and arrives last, so that it is there only with all the rest.
     */
    bool leaves = !strcmp(suffix, SYRISC_EARLIER_SUFFIX);
    for (int turn = 0; turn < 2; turn++)
        for (size_t i = 0; ok && i < names.count; i++)
            if (!strcmp(names.items[i], self->name->base) == (turn != leaves))
                ok = act(self, names.items[i], err);
    syrisc_texts_clear(&names);
    return ok;
}

static bool is_yet_to_leave(const struct syrisc_staging *self, const char *relative)
{
    struct stat status;
    return lstat(syrisc_staging_file(self->name, relative, SYRISC_EARLIER_SUFFIX).text, &status) == 0 &&
           !status.st_size;
}

static bool check_new(const struct syrisc_staging *self, const char *relative, struct syrisc_error *err)
{
    return syrisc_earlier_check_file(self->name, relative, false, err) ||
           syrisc_error_prefix(err, "cannot finish the earlier run in %s",
                               syrisc_staging_folder(self->name).text);
}

static bool check_leaving(const struct syrisc_staging *self, const char *relative, struct syrisc_error *err)
{
    return !is_yet_to_leave(self, relative) || check_new(self, relative, err);
}

bool syrisc_staging_check_names(const struct syrisc_staging *self, struct syrisc_error *err)
{
    return for_each(self, SYRISC_EARLIER_SUFFIX, check_leaving, err) &&
           for_each(self, SYRISC_NEW_SUFFIX, check_new, err);
}

/* A link stays for the new file to be written through; one that gets no new file goes itself. */
static bool withdraw(const struct syrisc_staging *self, const char *relative, struct syrisc_error *err)
{
    if (!is_yet_to_leave(self, relative))
        return true;
    struct syrisc_path path = syrisc_name_beside(self->name, relative);
    struct syrisc_path mark = syrisc_staging_file(self->name, relative, SYRISC_EARLIER_SUFFIX);
    bool returns = access(syrisc_staging_file(self->name, relative, SYRISC_NEW_SUFFIX).text, F_OK) == 0;
    char *target = returns ? syrisc_link_target(path.text, err) : syrisc_strdup(path.text, err);
    struct stat status;
    bool ok = target != NULL;
    if (ok && (lstat(target, &status) != 0 || !status.st_size || rename(target, mark.text) != 0))
        ok = ((unlink(target) == 0 || errno == ENOENT) && unlink(mark.text) == 0) ||
             syrisc_file_fail(err, "replace", path.text);
    free(target);
    return ok;
}

bool syrisc_staging_withdraw(const struct syrisc_staging *self, struct syrisc_error *err)
{
    return for_each(self, SYRISC_EARLIER_SUFFIX, withdraw, err);
}

static bool copy_contents(int from, int to)
{
    struct stat status;
    ssize_t count = fstat(from, &status) == 0 && fchmod(to, status.st_mode) == 0 ? 1 : -1;
    while (count > 0)
        count = sendfile(to, from, NULL, 1 << 30);
    return count == 0 && fsync(to) == 0;
}

/* For a link to another disk. */
static bool move_by_copy(const char *staged, const char *target)
{
    struct syrisc_path copy = syrisc_path("%s.%ld.partial", target, (long)getpid());
    int from = open(staged, O_RDONLY | O_CLOEXEC);
    if (from < 0)
        return false;
    int to = open(copy.text, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    bool ok = to >= 0 && syrisc_file_close(to, copy_contents(from, to)) && rename(copy.text, target) == 0;
    int reason = errno;
    unlink(ok ? staged : copy.text);
    errno = reason;
    return syrisc_file_close(from, ok);
}

static bool publish(const struct syrisc_staging *self, const char *relative, struct syrisc_error *err)
{
    const struct syrisc_name *name = self->name;
    struct syrisc_path folder =
        syrisc_path("%.*s%.*s", name->folder_length, name->path, (int)strcspn(relative, "/"), relative);
    if (name->counter && mkdir(folder.text, 0777) != 0 && errno != EEXIST)
        return syrisc_file_fail(err, "create", folder.text);
    struct syrisc_path staged = syrisc_staging_file(name, relative, SYRISC_NEW_SUFFIX);
    char *target = syrisc_link_target(syrisc_name_beside(name, relative).text, err);
    bool ok = target &&
              (rename(staged.text, target) == 0 || (errno == EXDEV && move_by_copy(staged.text, target)) ||
               syrisc_file_fail(err, "write", target));
    free(target);
    return ok;
}

bool syrisc_staging_publish(const struct syrisc_staging *self, struct syrisc_error *err)
{
    return for_each(self, SYRISC_NEW_SUFFIX, publish, err);
}
