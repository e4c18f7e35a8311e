/* Columns of numbers in text, as programs and spreadsheets write them: any separator, decimal commas, quotes,
 * comments and title rows. */
#pragma once
#include "base/string.h"

struct syrisc_table {
    size_t rows, columns;
    double *values;             /* row after row, all finite */
    int *lines;                 /* where each row stands in the file */
    char *header;               /* all text before the first row, comments included; never NULL */
    struct syrisc_texts labels; /* the columns' titles where the header has one for each, or else none */
    bool has_text_columns;      /* which were left out */
    int doubtful_line;          /* of a row 0, 1, 2 that was left out as a header, but may be none */
};

/* Turns wide characters and typographic spaces into ASCII, so that the words of a header can be searched for.
 * A space between digits may group thousands, and stays. Parsing does this by itself. */
void syrisc_table_simplify(char *text);
/* `name` stands in messages. Clear the table after a failure too. */
bool syrisc_table_parse(struct syrisc_table *self, const char *text, const char *name, size_t least_columns,
                        struct syrisc_error *err);
bool syrisc_table_read(struct syrisc_table *self, const char *path, size_t least_columns,
                       struct syrisc_error *err);
void syrisc_table_clear(struct syrisc_table *self);

static inline double syrisc_table_at(const struct syrisc_table *self, size_t row, size_t column)
{
    return self->values[row * self->columns + column];
}
