/* Joins the tiles of one plan into whole frames, and hands those on in order. One thread at a time. */
#pragma once
#include "output/store.h"

struct syrisc_assembler {
    const struct syrisc_dataset *dataset;
    bool (*deliver)(void *user, const struct syrisc_patch *frame, struct syrisc_error *err);
    void *user;
    size_t next; /* the frame that is due */
    struct syrisc_pending_frame *pending;
};

bool syrisc_assembler_add(struct syrisc_assembler *self, const struct syrisc_patch *patch,
                          struct syrisc_error *err);
void syrisc_assembler_clear(struct syrisc_assembler *self);
