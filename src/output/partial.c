/* Partial sums of tiles that take long. Each is a file of the caller's bytes and then their checksum, which
 * makes a sync needless: one that a crash has damaged is only computed again. */
#include "base/hash.h"
#include "output/internal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHECKSUM_BYTES 8

static struct syrisc_path path_of(const struct syrisc_store *self, uint64_t key)
{
    return syrisc_path("%s/" SYRISC_PARTIAL_PREFIX "%016" PRIx64,
                       syrisc_staging_folder(&self->outputs[0].name).text, key);
}

static uint64_t checksum(const struct syrisc_store *self, uint64_t key, const void *data, size_t bytes)
{
    uint64_t hash = syrisc_hash(self->identity.run, &key, sizeof key);
    for (size_t i = 0; i < self->request.dataset_count; i++)
        hash = syrisc_hash(hash, &self->request.datasets[i].numerics, sizeof(uint64_t));
    return syrisc_hash(hash, data, bytes);
}

bool syrisc_store_save_partial(struct syrisc_store *self, uint64_t key, const void *data, size_t bytes,
                               struct syrisc_error *err)
{
    if (!self->checkpoint)
        return true;
    unsigned char tail[CHECKSUM_BYTES];
    syrisc_put_little(tail, checksum(self, key, data, bytes), sizeof tail);
    struct syrisc_path path = path_of(self, key);
    struct syrisc_path fresh = syrisc_path("%s.%d.%ld", path.text, self->request.team.rank, (long)gettid());
    int descriptor = open(fresh.text, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (descriptor >= 0 &&
        syrisc_file_close(descriptor, syrisc_file_write_at(descriptor, data, bytes, 0) &&
                                          syrisc_file_write_at(descriptor, tail, sizeof tail, bytes)) &&
        rename(fresh.text, path.text) == 0) {
        atomic_store(&self->has_partial_sums, true);
        return true;
    }
    /* The outputs have their room already, so the run can do without. */
    bool ok = errno == ENOSPC || errno == EDQUOT || syrisc_file_fail(err, "write", path.text);
    unlink(fresh.text);
    return ok;
}

bool syrisc_store_load_partial(const struct syrisc_store *self, uint64_t key, void *data, size_t bytes,
                               bool *found, struct syrisc_error *err)
{
    *found = false;
    if (!self->checkpoint)
        return true;
    struct syrisc_path path = path_of(self, key);
    int descriptor = open(path.text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return errno == ENOENT || syrisc_file_fail(err, "read", path.text);
    unsigned char tail[CHECKSUM_BYTES];
    struct stat status;
    *found = fstat(descriptor, &status) == 0 && (uint64_t)status.st_size == bytes + sizeof tail &&
             syrisc_file_read_at(descriptor, data, bytes, 0) &&
             syrisc_file_read_at(descriptor, tail, sizeof tail, bytes) &&
             syrisc_get_little(tail, sizeof tail) == checksum(self, key, data, bytes);
    close(descriptor);
    return true;
}

void syrisc_store_drop_partial(struct syrisc_store *self, uint64_t key)
{
    if (!self->checkpoint)
        return;
    struct syrisc_path path = path_of(self, key);
    struct syrisc_error ignored; /* the next write reports it */
    if (access(path.text, F_OK) == 0 && syrisc_checkpoint_take(self->checkpoint, &ignored))
        unlink(path.text);
}
