/* Finds the columns of a table by their titles. Only a table without titles is read by position. */
#pragma once
#include "io/table.h"
#include "io/title.h"

struct syrisc_column {
    const struct syrisc_title *title; /* NULL where the table has no such column */
    size_t index;
    char unit[SYRISC_UNIT_BYTES]; /* empty where the title has none */
};

/* Like syrisc_table_parse, but columns whose titles are not on the list may hold text or gaps. */
bool syrisc_columns_parse(struct syrisc_table *table, const char *text, const char *name,
                          size_t least_columns, const struct syrisc_title *titles, struct syrisc_error *err);
bool syrisc_columns_read(struct syrisc_table *table, const char *path, size_t least_columns,
                         const struct syrisc_title *titles, struct syrisc_error *err);

/* The messages of those below name no file. */

/* Fills the zeroed column of each role that a title has. Refuses two titles that fit a role equally well. */
bool syrisc_columns_find(const struct syrisc_table *table, const struct syrisc_title *titles,
                         struct syrisc_column *columns, struct syrisc_error *err);
/* For a table without titles: gives its columns these meanings in turn, unless its header names others. */
bool syrisc_columns_assume(const struct syrisc_table *table, const struct syrisc_title *titles,
                           const struct syrisc_title *const *order, size_t count,
                           struct syrisc_column *columns, struct syrisc_error *err);
/* Adds the titles that were found, and those that are understood, to the message. Returns false. */
bool syrisc_columns_explain(const struct syrisc_table *table, const char *understood,
                            struct syrisc_error *err);
/* For tables whose first row may well be 0, 1, 2: refuses it where it could as well be a header. */
bool syrisc_columns_check_first_row(const struct syrisc_table *table, struct syrisc_error *err);
/* The metres in one unit of a column, from its title or from the scene's `unit`, which may be NAN. */
bool syrisc_column_length(const struct syrisc_column *self, const char *name, double unit, double *metres,
                          struct syrisc_error *err);
