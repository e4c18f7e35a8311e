/* Copies host memory on several threads, since one core moves a fraction of what the bus to a GPU does. */
#pragma once
#include "base/error.h"

enum { SYRISC_COPY_PART = 1 << 19, SYRISC_MOST_COPY_PARTS = 32 };

struct syrisc_copier;

struct syrisc_copier *syrisc_copier_create(struct syrisc_error *err);
void syrisc_copier_destroy(struct syrisc_copier *self);

/* Begins to copy at most SYRISC_MOST_COPY_PARTS parts. The last copy must have been awaited to its end. */
void syrisc_copier_begin(struct syrisc_copier *self, void *to, const void *from, size_t bytes);
/* Helps until so many of the first bytes are there. */
void syrisc_copier_await(struct syrisc_copier *self, size_t bytes);
