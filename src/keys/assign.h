/* Gives a key a number that the program has chosen. */
#pragma once
#include "keys/key.h"

struct syrisc_assignment {
    const char *section, *key;
    int component; /* 0, 1 or 2 changes only that one of a pair or a triple, and -1 the whole value */
    double value;  /* in the stored unit */
    enum syrisc_dimension dimension;
    bool (*topic_at)(size_t index, struct syrisc_topic *topic); /* has the defaults of the other components */
};

bool syrisc_document_assign(struct syrisc_document *self, const struct syrisc_assignment *assignment,
                            struct syrisc_error *err);
