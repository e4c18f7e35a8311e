/* The passes that refinement chose for each block. A scene that differs a little can take the same ones, so
 * that the two images differ by the scenes alone and not by their sampling. Thread-safe. */
#pragma once
#include "engine/block.h"

struct syrisc_round {
    struct syrisc_regions added, removed;
    bool watches; /* whether a pass over the whole block looked beyond it */
    struct syrisc_round *next;
};

struct syrisc_history *syrisc_history_create(struct syrisc_error *err);
void syrisc_history_destroy(struct syrisc_history *self);

/* Whether it knows the block at hand. `*rounds` lasts as long as the history. */
bool syrisc_history_find(struct syrisc_history *self, const struct syrisc_block *block,
                         const struct syrisc_round **rounds);
/* Takes over the rounds of a finished block, even where it fails. */
bool syrisc_history_keep(struct syrisc_history *self, const struct syrisc_block *block,
                         struct syrisc_round *rounds, struct syrisc_error *err);

/* Appends a copy of the block's present regions to a list, which begins as NULL. */
bool syrisc_rounds_add(struct syrisc_round **rounds, const struct syrisc_block *block, bool watches,
                       struct syrisc_error *err);
void syrisc_rounds_destroy(struct syrisc_round *rounds);
