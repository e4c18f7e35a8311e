/* Copies of a scene's input files, for a sweep, which reads some again in each frame. They wait in one file
 * without a name, which no kill leaves behind, and are unpacked only once an original has changed. */
#pragma once
#include "io/inputs.h"

struct syrisc_copies;

/* Succeeds without room for the copies too; they then cannot be unpacked. `inputs` must outlive them. */
struct syrisc_copies *syrisc_copies_create(const struct syrisc_inputs *inputs, struct syrisc_error *err);

struct syrisc_copied_folders {
    const char *root, *scene; /* what stands for / and for the scene's folder */
};
/* Thread-safe. The folders last as long as the copies. */
bool syrisc_copies_unpack(struct syrisc_copies *self, struct syrisc_copied_folders *folders,
                          struct syrisc_error *err);
/* Whether a later reading got only what the first did: from the same files, unchanged, or from the copies. */
bool syrisc_copies_match(struct syrisc_copies *self, const struct syrisc_inputs *later);
void syrisc_copies_destroy(struct syrisc_copies *self);
