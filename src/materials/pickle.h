/* Python pickles as inert data: a call is recorded, never made. Values may form cycles. */
#pragma once
#include "base/error.h"

enum syrisc_pickled_kind {
    SYRISC_PICKLED_ATOM,
    SYRISC_PICKLED_BYTES,
    SYRISC_PICKLED_ITEMS,
    SYRISC_PICKLED_CALL
};

struct syrisc_pickled {
    enum syrisc_pickled_kind kind;
    const unsigned char *bytes; /* of a string, a buffer or a global's name, within the caller's data */
    size_t length;
    struct syrisc_pickled **items; /* keys and values alternate in a dictionary */
    size_t count, capacity;
    const struct syrisc_pickled *callable, *arguments, *state;
    struct syrisc_pickled *made_before;
};

struct syrisc_pickle {
    const struct syrisc_pickled *root;
    struct syrisc_pickled *newest;
};

bool syrisc_pickle_recognise(const void *data, size_t bytes);
/* Clear it after a failure too. */
bool syrisc_pickle_parse(struct syrisc_pickle *self, const void *data, size_t bytes,
                         struct syrisc_error *err);
void syrisc_pickle_clear(struct syrisc_pickle *self);

/* These never return NULL: what is absent reads as Python's None. */
const struct syrisc_pickled *syrisc_pickled_item(const struct syrisc_pickled *self, size_t index);
const struct syrisc_pickled *syrisc_pickled_find(const struct syrisc_pickled *self, const char *key);
bool syrisc_pickled_is(const struct syrisc_pickled *self, const char *text);
