/* Optical constants listed against energy. */
#pragma once
#include "base/physics.h"
#include "base/string.h"

struct syrisc_tabulated {
    size_t count;
    double *energies; /* ascending; an edge may be two rows of one energy */
    struct syrisc_index *indices;
    const char *format; /* what to call the file, and what its beta includes */
    double density;     /* NAN where the file does not say */
    int element;        /* of a Henke table, or else 0 */
};

/* Room for `count` rows. */
struct syrisc_tabulated *syrisc_tabulated_create(size_t count, const char *format, struct syrisc_error *err);
/* Checks a row and appends it. Rows may ascend or descend. */
bool syrisc_tabulated_add(struct syrisc_tabulated *self, double energy, struct syrisc_index index,
                          struct syrisc_error *err);
/* Call after the last row. */
bool syrisc_tabulated_finish(struct syrisc_tabulated *self, struct syrisc_error *err);
void syrisc_tabulated_destroy(struct syrisc_tabulated *self);

/* An energy beyond an end counts as that end. */
struct syrisc_index syrisc_tabulated_at(const struct syrisc_tabulated *self, double energy);
/* Finds the first edge from `*row` on, and moves `*row` past it. */
bool syrisc_tabulated_next_edge(const struct syrisc_tabulated *self, size_t *row, double *edge);

/* Plain tables, CXRO downloads and Henke tables. The last do not name their element: 0 has it recognised. */
struct syrisc_tabulated *syrisc_tabulated_parse(const char *text, const char *name, int element,
                                                struct syrisc_error *err);
/* A Material that syris pickled. */
struct syrisc_tabulated *syrisc_tabulated_unpickle(const void *data, size_t bytes, struct syrisc_error *err);
