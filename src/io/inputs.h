/* What a scene draws on besides its text: the files that were read, and what the caller lent it. */
#pragma once
#include "base/string.h"

#include <sys/types.h>

#define SYRISC_MEMORY_PREFIX "memory:"

struct syrisc_attachment {
    char *name;
    const void *data; /* an array, or NULL for a callback */
    enum syrisc_sample sample;
    size_t width, height, depth;
    syrisc_thickness_callback *callback;
    void *user;
};

struct syrisc_file_identity {
    dev_t device;
    ino_t inode;
};

/* Changes whenever a file is saved. */
struct syrisc_stamp {
    off_t bytes;
    uint64_t hash; /* of its inode and times */
};

static inline bool syrisc_stamps_agree(struct syrisc_stamp a, struct syrisc_stamp b)
{
    return a.bytes == b.bytes && a.hash == b.hash;
}

/* A zeroed struct is empty. */
struct syrisc_inputs {
    const char *folder; /* the scene's, borrowed */
    struct syrisc_texts files;
    struct syrisc_stamp *stamps; /* of those, when they were read */
    size_t stamp_capacity;
    struct syrisc_file_identity *guarded; /* files that no output may replace */
    size_t guarded_count, guarded_capacity;
    struct syrisc_attachment *attachments;
    size_t attachment_count, attachment_capacity;
    struct syrisc_texts code; /* the files among them that run as code */
    bool is_trusted;          /* the user allows that; no scene can set it */
};

/* Whoever reads a file for a scene notes it here, so that a resumed run can tell that it has changed. */
bool syrisc_inputs_note(struct syrisc_inputs *self, const char *path, struct syrisc_error *err);
/* A noted file is protected already. A path that names no file is passed over. */
bool syrisc_inputs_protect(struct syrisc_inputs *self, const char *path, struct syrisc_error *err);
/* Refuses to write to a protected file, under any of its names. */
bool syrisc_inputs_spare(const struct syrisc_inputs *self, const char *output, struct syrisc_error *err);
/* Copies the description, not the data. Replaces one of the same name. */
bool syrisc_inputs_attach(struct syrisc_inputs *self, const struct syrisc_attachment *attachment,
                          struct syrisc_error *err);
/* NULL where there is none. */
const struct syrisc_attachment *syrisc_inputs_find(const struct syrisc_inputs *self, const char *name);
bool syrisc_inputs_have_callback(const struct syrisc_inputs *self);
/* A noted file that has been saved again or removed since, or NULL. */
const char *syrisc_inputs_find_changed(const struct syrisc_inputs *self);
/* Folds the contents of every noted file and attached array into `hash`. Where a file is no longer the one
 * that was read, the hash equals no other. */
bool syrisc_inputs_hash(const struct syrisc_inputs *self, uint64_t *hash, struct syrisc_error *err);
void syrisc_inputs_clear(struct syrisc_inputs *self);
