/* A benchmark's table: rows of named cells, the same in every row. A zeroed struct is empty. */
#pragma once
#include "base/string.h"

struct syrisc_cell {
    const char *name;
    char text[128]; /* empty for a number */
    double number;  /* NAN for none */
};

struct syrisc_results {
    struct syrisc_cell *cells;
    size_t count, capacity, columns;
    bool failed;
};

/* Adding never reports failure: ending the row does. */
void syrisc_results_text(struct syrisc_results *self, const char *name, const char *text);
void syrisc_results_number(struct syrisc_results *self, const char *name, double number);
bool syrisc_results_end_row(struct syrisc_results *self, struct syrisc_error *err);

/* One curve of y over x for each combination of the `by` columns, which end with NULL. */
struct syrisc_chart {
    const char *title, *x, *x_label, *y, *y_label;
    const char *const *by;
    bool log_y;
};

/* Refuses, before the measuring, files that cannot be written. */
bool syrisc_results_check(const struct syrisc_texts *files, bool force, struct syrisc_error *err);
/* Writes each .csv, .json, .png or .svg file, and returns the table as text. */
char *syrisc_results_publish(const struct syrisc_results *self, const struct syrisc_chart *chart,
                             const struct syrisc_texts *files, struct syrisc_error *err);
