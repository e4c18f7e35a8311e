/* The settings that --over asks for: every combination of each key's values, the last key changing fastest.
 */
#pragma once
#include "keys/key.h"

struct syrisc_grid_axis {
    char *address; /* as it was given */
    char *section, *key;
    int component; /* of a pair or a triple, or -1 for the whole value */
    enum syrisc_dimension dimension;
    struct syrisc_list numbers;
    struct syrisc_texts words; /* in place of numbers, such as materials */
    size_t count, stride;
};

struct syrisc_grid {
    struct syrisc_grid_axis *axes;
    size_t axis_count, count; /* without axes there is one point */
};

/* Each text is SECTION.KEY=VALUES. Clear the grid after a failure too. */
bool syrisc_grid_read(struct syrisc_grid *self, const struct syrisc_texts *texts, struct syrisc_error *err);
void syrisc_grid_clear(struct syrisc_grid *self);
bool syrisc_grid_apply(const struct syrisc_grid *self, size_t point, struct syrisc_document *document,
                       struct syrisc_error *err);

static inline size_t syrisc_grid_place(const struct syrisc_grid_axis *axis, size_t point)
{
    return point / axis->stride % axis->count;
}

/* Append a point's value on one axis, and "KEY = VALUE" for all axes from `first` on. */
void syrisc_grid_show_value(struct syrisc_string *text, const struct syrisc_grid_axis *axis, size_t point);
void syrisc_grid_show(struct syrisc_string *text, const struct syrisc_grid *self, size_t first, size_t point);
