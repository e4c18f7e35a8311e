#include "io/inputs.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

bool syrisc_inputs_protect(struct syrisc_inputs *self, const char *path, struct syrisc_error *err)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return true;
    if (!syrisc_reserve(&self->guarded, &self->guarded_capacity, self->guarded_count + 1,
                        sizeof *self->guarded, err))
        return false;
    self->guarded[self->guarded_count++] = (struct syrisc_file_identity){status.st_dev, status.st_ino};
    return true;
}

bool syrisc_inputs_spare(const struct syrisc_inputs *self, const char *output, struct syrisc_error *err)
{
    struct stat status;
    if (stat(output, &status) != 0)
        return true;
    for (size_t i = 0; i < self->guarded_count; i++)
        if (self->guarded[i].device == status.st_dev && self->guarded[i].inode == status.st_ino)
            return syrisc_refuse(err, "%s is also an input of the scene; write to another file", output);
    return true;
}

/* A pipe's times change as it is read. */
static struct syrisc_stamp stamp_of(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return (struct syrisc_stamp){0};
    const int64_t parts[] = {(int64_t)status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                             status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
    return (struct syrisc_stamp){status.st_size, syrisc_hash(0, parts, sizeof parts)};
}

bool syrisc_inputs_note(struct syrisc_inputs *self, const char *path, struct syrisc_error *err)
{
    if (!syrisc_reserve(&self->stamps, &self->stamp_capacity, self->files.count + 1, sizeof *self->stamps,
                        err))
        return false;
    self->stamps[self->files.count] = stamp_of(path);
    return syrisc_texts_add(&self->files, err, "%s", path) && syrisc_inputs_protect(self, path, err);
}

const char *syrisc_inputs_find_changed(const struct syrisc_inputs *self)
{
    for (size_t i = 0; i < self->files.count; i++)
        if (!syrisc_stamps_agree(self->stamps[i], stamp_of(self->files.items[i])))
            return self->files.items[i];
    return NULL;
}

static size_t attachment_index(const struct syrisc_inputs *self, const char *name)
{
    size_t i = 0;
    while (i < self->attachment_count && strcasecmp(self->attachments[i].name, name) != 0)
        i++;
    return i;
}

bool syrisc_inputs_attach(struct syrisc_inputs *self, const struct syrisc_attachment *attachment,
                          struct syrisc_error *err)
{
    size_t i = attachment_index(self, attachment->name);
    if (!syrisc_reserve(&self->attachments, &self->attachment_capacity, i + 1, sizeof *attachment, err))
        return false;
    char *name = syrisc_strdup(attachment->name, err);
    if (!name)
        return false;
    free(self->attachments[i].name);
    self->attachments[i] = *attachment;
    self->attachments[i].name = name;
    self->attachment_count = SYRISC_MAX(self->attachment_count, i + 1);
    return true;
}

const struct syrisc_attachment *syrisc_inputs_find(const struct syrisc_inputs *self, const char *name)
{
    size_t i = attachment_index(self, name);
    return i < self->attachment_count ? &self->attachments[i] : NULL;
}

bool syrisc_inputs_have_callback(const struct syrisc_inputs *self)
{
    for (size_t i = 0; i < self->attachment_count; i++)
        if (self->attachments[i].callback)
            return true;
    return false;
}

static bool hash_file(const char *path, uint64_t *hash, struct syrisc_error *err)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return syrisc_refuse(err, "%s: %s", path, strerror(errno));
    char block[1 << 16];
    for (size_t bytes; (bytes = fread(block, 1, sizeof block, file));)
        *hash = syrisc_hash(*hash, block, bytes);
    bool ok = !ferror(file);
    fclose(file);
    return ok || syrisc_refuse(err, "%s could not be read", path);
}

bool syrisc_inputs_hash(const struct syrisc_inputs *self, uint64_t *hash, struct syrisc_error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < self->files.count; i++)
        ok = hash_file(self->files.items[i], hash, err);
    if (syrisc_inputs_find_changed(self))
        *hash = syrisc_hash(*hash, &(double){syrisc_now()}, sizeof(double));
    else if (!ok)
        return false;
    for (size_t i = 0; i < self->attachment_count; i++) {
        const struct syrisc_attachment *array = &self->attachments[i];
        if (array->data)
            *hash =
                syrisc_hash(*hash, array->data,
                            array->width * array->height * array->depth * syrisc_sample_size(array->sample));
    }
    return true;
}

void syrisc_inputs_clear(struct syrisc_inputs *self)
{
    syrisc_texts_clear(&self->files);
    syrisc_texts_clear(&self->code);
    for (size_t i = 0; i < self->attachment_count; i++)
        free(self->attachments[i].name);
    free(self->attachments);
    free(self->stamps);
    free(self->guarded);
    *self = (struct syrisc_inputs){0};
}
