#include "io/copies.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

struct syrisc_copies {
    const struct syrisc_inputs *inputs;
    int pack;   /* the files one after another, or -1 */
    int reason; /* why there is none */
    char working_folder[PATH_MAX];
    pthread_mutex_t mutex; /* guards what follows */
    char *root, *scene;
};

static char *temporary_name(struct syrisc_error *err)
{
    const char *folder = getenv("TMPDIR");
    return syrisc_format(err, "%s/syrisc-XXXXXX", folder && *folder == '/' ? folder : "/tmp");
}

static bool send_bytes(int to, int from, off_t *offset, off_t bytes)
{
    for (off_t end = *offset + bytes; *offset < end;)
        if (sendfile(to, from, offset, (size_t)(end - *offset)) <= 0)
            return false;
    return true;
}

/* Leaves half of the free space to others. */
static bool fill_pack(const struct syrisc_copies *self)
{
    const struct syrisc_inputs *inputs = self->inputs;
    struct statvfs disk;
    double bytes = 0;
    for (size_t i = 0; i < inputs->files.count; i++)
        bytes += (double)inputs->stamps[i].bytes;
    errno = ENOSPC;
    if (fstatvfs(self->pack, &disk) == 0 && disk.f_blocks &&
        2 * bytes > (double)disk.f_bavail * (double)disk.f_frsize)
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < inputs->files.count; i++) {
        int file = open(inputs->files.items[i], O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (file < 0)
            return false;
        ok = send_bytes(self->pack, file, &(off_t){0}, inputs->stamps[i].bytes);
        close(file);
    }
    return ok;
}

struct syrisc_copies *syrisc_copies_create(const struct syrisc_inputs *inputs, struct syrisc_error *err)
{
    char *name = temporary_name(err);
    struct syrisc_copies *self = name ? syrisc_calloc(1, sizeof *self, err) : NULL;
    if (self) {
        *self = (struct syrisc_copies){
            .inputs = inputs, .pack = mkostemp(name, O_CLOEXEC), .mutex = PTHREAD_MUTEX_INITIALIZER};
        bool ok =
            self->pack >= 0 && unlink(name) == 0 && getcwd(self->working_folder, PATH_MAX) && fill_pack(self);
        self->reason = ok ? EBUSY : errno;
        if (self->pack >= 0 && (!ok || syrisc_inputs_find_changed(inputs))) {
            close(self->pack);
            self->pack = -1;
        }
    }
    free(name);
    return self;
}

static char *place_of(const struct syrisc_copies *self, const char *path, struct syrisc_error *err)
{
    return syrisc_format(err, "%s%s/%s", self->root, *path == '/' ? "" : self->working_folder, path);
}

/* Makes each folder on the way, so that the path works as it is written. It must not climb out. */
static bool make_folders(char *path, size_t root_length)
{
    long depth = 0;
    for (char *name = path + root_length + 1, *slash; (slash = strchr(name, '/')); name = slash + 1) {
        *slash = '\0';
        depth += !strcmp(name, "..") ? -1 : *name && strcmp(name, ".") != 0;
        errno = EINVAL;
        bool ok = depth >= 0 && (mkdir(path, 0700) == 0 || errno == EEXIST);
        *slash = '/';
        if (!ok)
            return false;
    }
    return true;
}

static bool unpack_file(const struct syrisc_copies *self, size_t index, off_t *offset,
                        struct syrisc_error *err)
{
    char *path = place_of(self, self->inputs->files.items[index], err);
    if (!path)
        return false;
    int file = make_folders(path, strlen(self->root))
                   ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)
                   : -1;
    bool ok = file >= 0 && send_bytes(file, self->pack, offset, self->inputs->stamps[index].bytes);
    ok = (file >= 0 && close(file) == 0 && ok) ||
         syrisc_fail(err, "cannot write %s: %s", path, strerror(errno));
    free(path);
    return ok;
}

static bool unpack(struct syrisc_copies *self, struct syrisc_error *err)
{
    if (self->pack < 0)
        return syrisc_fail(err, "no copy could be kept in TMPDIR: %s", strerror(self->reason));
    if (!self->root) {
        if (!(self->root = temporary_name(err)))
            return false;
        if (!mkdtemp(self->root)) {
            syrisc_fail(err, "cannot create %s: %s", self->root, strerror(errno));
            free(self->root);
            self->root = NULL;
            return false;
        }
    }
    off_t offset = 0;
    for (size_t i = 0; i < self->inputs->files.count; i++)
        if (!unpack_file(self, i, &offset, err))
            return false;
    return (self->scene = place_of(self, self->inputs->folder, err)) != NULL;
}

bool syrisc_copies_unpack(struct syrisc_copies *self, struct syrisc_copied_folders *folders,
                          struct syrisc_error *err)
{
    pthread_mutex_lock(&self->mutex);
    bool ok = self->scene || unpack(self, err);
    *folders = (struct syrisc_copied_folders){self->root, self->scene};
    pthread_mutex_unlock(&self->mutex);
    return ok;
}

/* Goes on from the last find, since both readings meet the files in the same order. */
static bool find_same(const struct syrisc_inputs *first, const struct syrisc_inputs *later, size_t index,
                      size_t *at)
{
    for (size_t tried = 0; tried < first->files.count; tried++, *at = (*at + 1) % first->files.count)
        if (!strcmp(first->files.items[*at], later->files.items[index]))
            return syrisc_stamps_agree(first->stamps[*at], later->stamps[index]);
    return false;
}

bool syrisc_copies_match(struct syrisc_copies *self, const struct syrisc_inputs *later)
{
    pthread_mutex_lock(&self->mutex);
    bool ok = !syrisc_inputs_find_changed(later);
    for (size_t i = 0, at = 0; ok && i < later->files.count; i++)
        ok = (self->root && !strncmp(later->files.items[i], self->root, strlen(self->root))) ||
             find_same(self->inputs, later, i, &at);
    pthread_mutex_unlock(&self->mutex);
    return ok;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

void syrisc_copies_destroy(struct syrisc_copies *self)
{
    if (!self)
        return;
    if (self->root)
        nftw(self->root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    if (self->pack >= 0)
        close(self->pack);
    free(self->root);
    free(self->scene);
    free(self);
}
