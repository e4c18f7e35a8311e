#include "output/destination.h"

#include "io/save.h"
#include "output/earlier.h"
#include "output/staging.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Generous room for what is not pixels. */
#define BYTES_PER_FILE 16384
#define BYTES_PER_PAGE 640

static struct syrisc_path final_path(const struct syrisc_output *output, size_t index)
{
    return syrisc_name_beside(&output->name, syrisc_output_file(output, index).name.text);
}

static bool check_folder(const char *folder, struct syrisc_error *err)
{
    struct stat status;
    if (stat(folder, &status) != 0 && (errno == ENOENT || errno == ENOTDIR))
        return syrisc_refuse(err, "there is no folder %s; create it first", folder);
    return access(folder, W_OK | X_OK) == 0 || syrisc_refuse(err, "the folder %s is not writable", folder);
}

/* A series makes its own folder, and the three within. */
static bool check_series_folders(const struct syrisc_output *output, struct syrisc_path folder,
                                 struct syrisc_error *err)
{
    if (access(folder.text, F_OK) != 0 && errno == ENOENT) {
        for (size_t end = strlen(folder.text); end > 1 && folder.text[end - 1] == '/'; end--)
            folder.text[end - 1] = '\0';
        struct syrisc_name parent = syrisc_name_parse(folder.text);
        return check_folder(syrisc_name_beside(&parent, parent.folder_length ? "" : "./").text, err);
    }
    for (size_t kind = 0; kind < 3; kind++) {
        struct syrisc_path inner = syrisc_name_beside(&output->name, syrisc_series_folders[kind]);
        if (output->counts[kind] && access(inner.text, F_OK) == 0 &&
            !check_folder(syrisc_path("%s/", inner.text).text, err))
            return false;
    }
    return check_folder(folder.text, err);
}

static bool check_link(const char *path, struct syrisc_error *err)
{
    char *target = syrisc_link_target(path, err);
    if (!target)
        return false;
    struct syrisc_name name = syrisc_name_parse(target);
    bool ok = check_folder(syrisc_name_beside(&name, name.folder_length ? "" : "./").text, err);
    free(target);
    return ok;
}

static bool check_file(const struct syrisc_output *output, size_t index, struct syrisc_error *err)
{
    struct syrisc_path path = final_path(output, index), staged = syrisc_output_staged(output, index);
    if (!staged.text[0] || strlen(syrisc_name_parse(staged.text).base) > NAME_MAX ||
        strlen(output->name.base) + strlen(output->name.part) + strlen(".partial") > NAME_MAX)
        return syrisc_refuse(err, "the name is too long");
    struct stat status;
    if (lstat(path.text, &status) == 0 && S_ISLNK(status.st_mode) && !check_link(path.text, err))
        return false;
    if (stat(path.text, &status) != 0)
        return true;
    if (!S_ISREG(status.st_mode))
        return syrisc_refuse(err, "%s is %s", path.text,
                             S_ISDIR(status.st_mode) ? "a folder" : "no plain file");
    if (output->dataset->inputs && !syrisc_inputs_spare(output->dataset->inputs, path.text, err))
        return false;
    if (!syrisc_earlier_check_file(&output->name, syrisc_output_file(output, index).name.text,
                                   output->dataset->force, err))
        return false;
    return access(path.text, W_OK) == 0 || syrisc_refuse(err, "%s is write-protected", path.text);
}

bool syrisc_destination_check(const struct syrisc_output *output, struct syrisc_error *err)
{
    const struct syrisc_name *name = &output->name;
    struct syrisc_path folder = syrisc_name_beside(name, name->folder_length ? "" : "./");
    bool ok = name->counter ? check_series_folders(output, folder, err) : check_folder(folder.text, err);
    for (size_t i = 0; ok && i < output->file_count; i++)
        ok = check_file(output, i, err);
    if (ok && output->dataset->is_part)
        ok = syrisc_earlier_check_part(output, err);
    struct stat status;
    if (ok && lstat(syrisc_staging_folder(name).text, &status) == 0 && !S_ISDIR(status.st_mode))
        ok = syrisc_refuse(err, "%s is in the way; remove it", syrisc_staging_folder(name).text);
    return ok || syrisc_error_prefix(err, "cannot write %s", name->path);
}

static bool share_folder(const struct syrisc_name *a, const struct syrisc_name *b)
{
    struct syrisc_path first = syrisc_name_beside(a, "."), second = syrisc_name_beside(b, ".");
    struct stat one, other;
    return !strcmp(first.text, second.text) ||
           (stat(first.text, &one) == 0 && stat(second.text, &other) == 0 && one.st_dev == other.st_dev &&
            one.st_ino == other.st_ino);
}

static bool writes_name(const struct syrisc_output *output, const char *name)
{
    for (size_t i = 0; i < output->file_count; i++)
        if (!strcmp(syrisc_output_file(output, i).name.text, name))
            return true;
    return false;
}

bool syrisc_destination_check_pair(const struct syrisc_output *a, const struct syrisc_output *b,
                                   struct syrisc_error *err)
{
    if (share_folder(&a->name, &b->name) && (writes_name(a, syrisc_output_file(b, 0).name.text) ||
                                             writes_name(b, syrisc_output_file(a, 0).name.text)))
        return syrisc_refuse(err, "the outputs %s and %s would write the same file; rename one", a->name.path,
                             b->name.path);
    return true;
}

static double estimate(const struct syrisc_output *output, double pages, double files)
{
    const char *scene = output->dataset->scene;
    return pages * ((double)syrisc_output_page_bytes(output) + BYTES_PER_PAGE) +
           files * (double)(BYTES_PER_FILE + (scene ? strlen(scene) : 0));
}

/* Pictures are left out: their size is unknown, and a run that fails to draw one resumes at that point. */
static double bytes_on_device(const struct syrisc_output *outputs, size_t count, dev_t device)
{
    double bytes = 0;
    struct stat status;
    for (const struct syrisc_output *output = outputs; output < outputs + count; output++)
        if (output->format->create && stat(syrisc_staging_folder(&output->name).text, &status) == 0 &&
            status.st_dev == device)
            bytes += estimate(output, (double)(output->dataset->frame_count * output->planes),
                              (double)output->file_count);
    return bytes;
}

static bool check_size_limit(const struct syrisc_output *output, struct syrisc_error *err)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return true;
    for (size_t i = 0; i < output->file_count; i++) {
        double bytes = estimate(output, (double)syrisc_output_file(output, i).pages, 1);
        if (bytes > (double)limit.rlim_cur)
            return syrisc_fail(
                err, "cannot write %s: it needs %s, but the limit on a file's size is %s (ulimit -f)",
                output->name.path, syrisc_show_bytes(bytes).text,
                syrisc_show_bytes((double)limit.rlim_cur).text);
    }
    return true;
}

bool syrisc_destination_check_space(const struct syrisc_output *outputs, size_t count,
                                    struct syrisc_error *err)
{
    for (const struct syrisc_output *output = outputs; output < outputs + count; output++) {
        if (!output->format->create)
            continue;
        if (!check_size_limit(output, err))
            return false;
        struct syrisc_path folder = syrisc_staging_folder(&output->name);
        struct stat status;
        struct statvfs system;
        if (stat(folder.text, &status) != 0 || statvfs(folder.text, &system) != 0 || !system.f_blocks)
            continue;
        double needed = bytes_on_device(outputs, count, status.st_dev);
        double available = (double)system.f_bavail * (double)system.f_frsize;
        if (needed > available)
            return syrisc_fail(
                err, "cannot write %s: the run needs %s of space on that disk, which has %s free",
                output->name.path, syrisc_show_bytes(needed).text, syrisc_show_bytes(available).text);
    }
    return true;
}

bool syrisc_destination_exists(const struct syrisc_output *output)
{
    return access(final_path(output, 0).text, F_OK) == 0;
}

bool syrisc_destination_is_whole(const struct syrisc_output *output, bool may_wait)
{
    for (size_t i = 0; i < output->file_count; i++)
        if (access(syrisc_output_staged(output, i).text, F_OK) == 0
                ? !may_wait
                : access(final_path(output, i).text, F_OK) != 0)
            return false;
    return true;
}
