/* The numbers that a fit looks for, and where they stand in the scene. */
#pragma once
#include "keys/key.h"

/* One --vary: a key of one section, or of all that a pattern matches. */
struct syrisc_varied_key {
    char *name; /* as it was given, without the bounds */
    const struct syrisc_key *key;
    struct syrisc_texts sections; /* their addresses */
    bool is_of_body;
    size_t first, count; /* its unknowns */
};

struct syrisc_unknown {
    struct syrisc_varied_key *owner; /* NULL for the scale and the offset */
    char *name;
    long component; /* -1 for all of them alike */
    enum syrisc_dimension dimension;
    enum syrisc_sign sign;
    double start, low, high; /* the bounds are equal for one that is held */
};

/* Those of the scene come first. */
struct syrisc_unknowns {
    struct syrisc_varied_key *keys;
    struct syrisc_unknown items[SYRISC_MAX_UNKNOWNS];
    size_t key_count, count, of_scene;
    long scale, offset; /* their indices, or -1 */
};

/* Each of `wanted` is SECTION.KEY[.COMPONENT][=LOW:HIGH]. Clear the result after a failure too. */
bool syrisc_unknowns_read(struct syrisc_unknowns *self, const struct syrisc_document *document,
                          const struct syrisc_texts *wanted, bool has_scale, bool has_offset,
                          struct syrisc_error *err);
void syrisc_unknowns_clear(struct syrisc_unknowns *self);

/* Writes the values into the scene. */
bool syrisc_unknowns_apply(const struct syrisc_unknowns *self, const double *values,
                           struct syrisc_document *document, struct syrisc_error *err);

/* The row that describes a key of this section, or NULL. */
const struct syrisc_key *syrisc_key_of(const struct syrisc_section *section, const char *name);
/* A unit that suits a value of this size, and how much that is in the stored one. */
const char *syrisc_unit_for(double value, enum syrisc_dimension dimension, double *factor);
