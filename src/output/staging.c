#include "output/staging.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ATTEMPTS 16

struct syrisc_path syrisc_staging_folder(const struct syrisc_name *name)
{
    return syrisc_path("%s%s.partial", name->path, name->part);
}

static struct syrisc_path inside(const struct syrisc_name *name, const char *entry)
{
    return syrisc_path("%s%s.partial/%s", name->path, name->part, entry);
}

/* tomo/0001.tif lies there as tomo-0001.tif.part. */
struct syrisc_path syrisc_staging_file(const struct syrisc_name *name, const char *relative,
                                       const char *suffix)
{
    struct syrisc_path entry = syrisc_path("%s%s", relative, suffix);
    char *slash = strchr(entry.text, '/');
    if (slash)
        *slash = '-';
    return inside(name, entry.text);
}

bool syrisc_staging_holds(const struct syrisc_name *name, const struct syrisc_identity *identity)
{
    unsigned char header[SYRISC_IDENTITY_BYTES];
    struct syrisc_identity held;
    int state = open(inside(name, "state").text, O_RDONLY | O_CLOEXEC);
    return state >= 0 && syrisc_file_close(state, syrisc_file_read_at(state, header, sizeof header, 0)) &&
           syrisc_identity_decode(&held, header, sizeof header) == SYRISC_IDENTITY_VALID &&
           held.fingerprint == identity->fingerprint && held.layout == identity->layout;
}

static bool ends_with(const char *text, const char *end)
{
    size_t length = strlen(text);
    return length > strlen(end) && !strcmp(text + length - strlen(end), end);
}

/* False only where another run is in the way: a file system without locks must still work. */
static bool lock(int descriptor, short type)
{
    struct flock range = {.l_type = type, .l_whence = SEEK_SET};
    return fcntl(descriptor, F_OFD_SETLK, &range) == 0 || (errno != EAGAIN && errno != EACCES);
}

static bool is_still_named(int descriptor, const char *path)
{
    struct stat held, named;
    return fstat(descriptor, &held) == 0 && stat(path, &named) == 0 && held.st_ino == named.st_ino;
}

/* What will replace a private file is private meanwhile too. */
static mode_t folder_mode(const struct syrisc_name *name)
{
    struct stat status;
    mode_t earlier = stat(name->path, &status) == 0 ? status.st_mode : 0777;
    return S_IRWXU | (earlier & S_IRGRP ? S_IRWXG : 0) | (earlier & S_IROTH ? S_IRWXO : 0);
}

/* Leaves `state` at -1 where a run that was just ending removed the folder meanwhile. */
static bool try_to_lead(struct syrisc_staging *self, struct syrisc_error *err)
{
    const struct syrisc_name *name = self->name;
    if (name->counter && name->folder_length && mkdir(syrisc_name_beside(name, "").text, 0777) == 0)
        self->made_parent = true;
    if (mkdir(syrisc_staging_folder(name).text, folder_mode(name)) != 0 && errno != EEXIST)
        return (errno == ENOENT && name->counter) ||
               syrisc_file_fail(err, "create", syrisc_staging_folder(name).text);
    struct syrisc_path path = inside(name, "state");
    int state = open(path.text, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (state < 0)
        return errno == ENOENT || syrisc_file_fail(err, "create", path.text);
    /* The step down to a shared lock leaves no gap, and lets the other ranks hold it too. */
    bool is_free = lock(state, F_WRLCK) && lock(state, F_RDLCK);
    if (is_free && is_still_named(state, path.text))
        self->state = state;
    else
        close(state);
    return is_free ||
           syrisc_refuse(err, "another run is writing %s; wait for it, or choose another name", name->path);
}

bool syrisc_staging_acquire(struct syrisc_staging *self, const struct syrisc_name *name, bool is_leader,
                            struct syrisc_error *err)
{
    *self = (struct syrisc_staging){.name = name, .state = -1};
    for (int attempt = 0; is_leader && self->state < 0 && attempt < ATTEMPTS; attempt++)
        if (!try_to_lead(self, err))
            return false;
    if (is_leader && self->state < 0)
        return syrisc_fail(err, "cannot create %s", inside(name, "state").text);
    if (!is_leader && ((self->state = open(inside(name, "state").text, O_RDONLY | O_CLOEXEC)) < 0 ||
                       !lock(self->state, F_RDLCK)))
        return syrisc_fail(err, "cannot open %s, which rank 0 made; all ranks must share the output's folder",
                           inside(name, "state").text);
    unsigned char header[SYRISC_IDENTITY_BYTES];
    if (syrisc_file_read_at(self->state, header, sizeof header, 0))
        self->status = syrisc_identity_decode(&self->identity, header, sizeof header);
    else if (errno != ENODATA)
        return syrisc_file_fail(err, "read", inside(name, "state").text);
    return true;
}

static bool is_earlier(const char *entry)
{
    return ends_with(entry, SYRISC_EARLIER_SUFFIX);
}

static bool is_made_by_a_run(const char *entry)
{
    return is_earlier(entry) || ends_with(entry, SYRISC_NEW_SUFFIX) ||
           ends_with(entry, SYRISC_SCRATCH_SUFFIX) ||
           !strncmp(entry, SYRISC_PARTIAL_PREFIX, strlen(SYRISC_PARTIAL_PREFIX)) ||
           !strncmp(entry, SYRISC_JOURNAL_PREFIX, strlen(SYRISC_JOURNAL_PREFIX));
}

static bool remove_those(const struct syrisc_staging *self, bool (*goes)(const char *entry))
{
    DIR *folder = opendir(syrisc_staging_folder(self->name).text);
    if (!folder)
        return false;
    int reason = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (goes(entry->d_name) && unlinkat(dirfd(folder), entry->d_name, 0) != 0 && errno != ENOENT)
            reason = errno;
    closedir(folder);
    errno = reason;
    return !reason;
}

/* Leaves whatever someone else has put there. */
static bool remove_entries(const struct syrisc_staging *self)
{
    return remove_those(self, is_made_by_a_run) &&
           (unlink(inside(self->name, "sealed").text) == 0 || errno == ENOENT);
}

bool syrisc_staging_unmark(const struct syrisc_staging *self, struct syrisc_error *err)
{
    return remove_those(self, is_earlier) ||
           syrisc_file_fail(err, "write", syrisc_staging_folder(self->name).text);
}

bool syrisc_staging_empty(struct syrisc_staging *self, struct syrisc_error *err)
{
    self->status = SYRISC_IDENTITY_NONE;
    return (ftruncate(self->state, 0) == 0 && remove_entries(self)) ||
           syrisc_file_fail(err, "empty", syrisc_staging_folder(self->name).text);
}

bool syrisc_staging_identify(struct syrisc_staging *self, const struct syrisc_identity *identity,
                             struct syrisc_error *err)
{
    unsigned char header[SYRISC_IDENTITY_BYTES];
    syrisc_identity_encode(identity, header);
    self->identity = *identity;
    self->status = SYRISC_IDENTITY_VALID;
    return syrisc_file_write_at(self->state, header, sizeof header, 0) ||
           syrisc_file_fail(err, "write", self->name->path);
}

uint64_t syrisc_staging_numerics(const struct syrisc_staging *self, size_t dataset)
{
    unsigned char stamp[8];
    return syrisc_file_read_at(self->state, stamp, sizeof stamp,
                               SYRISC_IDENTITY_BYTES + dataset * sizeof stamp)
               ? syrisc_get_little(stamp, sizeof stamp)
               : 0;
}

bool syrisc_staging_stamp(const struct syrisc_staging *self, size_t dataset, uint64_t numerics,
                          struct syrisc_error *err)
{
    unsigned char stamp[8];
    syrisc_put_little(stamp, numerics, sizeof stamp);
    return syrisc_file_write_at(self->state, stamp, sizeof stamp,
                                SYRISC_IDENTITY_BYTES + dataset * sizeof stamp) ||
           syrisc_file_fail(err, "write", self->name->path);
}

bool syrisc_staging_sync(const struct syrisc_staging *self, struct syrisc_error *err)
{
    return (fsync(self->state) == 0 && syrisc_file_sync(syrisc_staging_folder(self->name).text)) ||
           syrisc_file_fail(err, "write", self->name->path);
}

bool syrisc_staging_seal(const struct syrisc_staging *self, struct syrisc_error *err)
{
    int descriptor =
        open(inside(self->name, "sealed").text, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    return (descriptor >= 0 && syrisc_file_close(descriptor, true)) ||
           syrisc_file_fail(err, "write", self->name->path);
}

bool syrisc_staging_is_sealed(const struct syrisc_staging *self)
{
    return access(inside(self->name, "sealed").text, F_OK) == 0;
}

void syrisc_staging_release(struct syrisc_staging *self, bool remove)
{
    if (!self->name || self->state < 0)
        return;
    if (remove && remove_entries(self))
        unlink(inside(self->name, "state").text);
    close(self->state);
    self->state = -1;
    if (remove && rmdir(syrisc_staging_folder(self->name).text) == 0 && self->made_parent)
        rmdir(syrisc_name_beside(self->name, "").text);
}
