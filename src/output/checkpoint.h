/* Makes written patches durable from a thread of its own: it syncs the pixels, and only then appends their
 * rectangles to a journal. A small run that ends within the first interval touches no journal and syncs
 * nothing. */
#pragma once
#include "output/journal.h"

typedef bool syrisc_sync_callback(void *user, struct syrisc_error *err);

struct syrisc_checkpoint;

struct syrisc_checkpoint *syrisc_checkpoint_create(const char *folder, const struct syrisc_identity *identity,
                                                   int rank, syrisc_sync_callback *sync, void *user,
                                                   struct syrisc_error *err);
/* Thread-safe, and never waits for the disk. Fails once a checkpoint has. Many `bytes` bring the next
 * checkpoint forward. */
bool syrisc_checkpoint_note(struct syrisc_checkpoint *self, const struct syrisc_rectangle *rectangle,
                            uint64_t bytes, struct syrisc_error *err);
/* Makes all that was noted durable. Thread-safe. */
bool syrisc_checkpoint_take(struct syrisc_checkpoint *self, struct syrisc_error *err);
/* Ends the thread. */
bool syrisc_checkpoint_stop(struct syrisc_checkpoint *self, struct syrisc_error *err);
/* Whether the journal holds any rectangle. Needs the thread ended. */
bool syrisc_checkpoint_has_saved(const struct syrisc_checkpoint *self);
void syrisc_checkpoint_destroy(struct syrisc_checkpoint *self);
