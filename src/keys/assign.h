/* Gives a key a number that the program has chosen. */
#pragma once
#include "base/suggestion.h"
#include "keys/key.h"

/* The row of a key in a section of this type, or NULL. The scene may lack the `section`. Its keys are offered
 * to `suggestion`, unless that is NULL. */
typedef const struct syrisc_key *syrisc_key_finder(const char *type, const struct syrisc_section *section,
                                                   const char *name, struct syrisc_suggestion *suggestion);

struct syrisc_assignment {
    const char *section, *key;
    int component; /* 0, 1 or 2 changes only that one of a pair or a triple, and -1 the whole value */
    double value;  /* in the stored unit */
    enum syrisc_dimension dimension;
    syrisc_key_finder *find_key; /* for the defaults of the other components */
};

bool syrisc_document_assign(struct syrisc_document *self, const struct syrisc_assignment *assignment,
                            struct syrisc_error *err);
