#include "motion/waypoints.h"
#include "base/memory.h"
#include "io/table.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum role { TIME, X, Y, Z, ROLE_COUNT };

struct column {
    enum role role;
    char unit[32]; /* empty where the title has none */
};

/* Reads titles such as "x", "y [mm]", "z_um" and "Time (ms)". */
static bool read_title(const char *title, struct column *column)
{
    static const char letters[] = "txyz";
    size_t length = strncasecmp(title, "time", 4) ? 1 : 4;
    const char *letter = *title ? strchr(letters, tolower((unsigned char)*title)) : NULL;
    if (!letter || isalpha((unsigned char)title[length]))
        return false;
    const char *unit = title + length + strspn(title + length, " _/[(");
    column->role = (enum role)(letter - letters);
    snprintf(column->unit, sizeof column->unit, "%.*s", (int)strcspn(unit, "])"), unit);
    return true;
}

static bool assign_columns(const struct syrisc_table *table, struct column *columns, struct syrisc_error *err)
{
    if (table->columns > ROLE_COUNT)
        return syrisc_refuse(err, "it has %zu columns; a path has x y, x y z, or t x y z", table->columns);
    if (table->rows > SYRISC_MAX_LIST_ITEMS)
        return syrisc_refuse(err, "a path can have at most %d points", SYRISC_MAX_LIST_ITEMS);
    size_t titled = 0;
    for (size_t i = 0; i < table->labels.count; i++)
        titled += read_title(table->labels.items[i], &columns[i]);
    if (titled && titled < table->columns)
        return syrisc_refuse(err, "each column's title must be t, x, y or z, with or without a unit");
    for (size_t i = 0; !titled && i < table->columns; i++)
        columns[i] = (struct column){.role = (enum role)(i + (table->columns < ROLE_COUNT))};
    return true;
}

static bool find_scale(const struct column *column, double unit, double *scale, struct syrisc_error *err)
{
    bool is_time = column->role == TIME;
    *scale = *column->unit || is_time ? 1 : unit;
    if (*column->unit &&
        !syrisc_unit_convert(column->unit, is_time ? SYRISC_TIME : SYRISC_LENGTH, scale, err))
        return false;
    if (isnan(*scale))
        return syrisc_refuse(err, "its lengths have no unit; add a key such as unit = 1 um");
    if (!is_time && fabs(*scale - unit) > 1e-9 * unit)
        return syrisc_refuse(err, "a title gives lengths in %s, but unit is %s; remove one of the two",
                             column->unit, syrisc_show_length(unit).text);
    return true;
}

static bool take_column(struct syrisc_list *list, const struct syrisc_table *table, size_t index,
                        double scale, double most, struct syrisc_error *err)
{
    if (list->values)
        return syrisc_refuse(err, "column %zu repeats the title of an earlier one", index + 1);
    if (!(list->values = syrisc_calloc(table->rows, sizeof(double), err)))
        return false;
    list->count = table->rows;
    for (size_t row = 0; row < table->rows; row++) {
        list->values[row] = table->values[row * table->columns + index] * scale;
        if (!(fabs(list->values[row]) <= most))
            return syrisc_refuse(err, "line %d: column %zu is absurdly large", table->lines[row], index + 1);
    }
    return true;
}

static bool take_columns(struct syrisc_waypoints *self, const struct syrisc_table *table, double unit,
                         struct syrisc_error *err)
{
    struct syrisc_list *lists[] = {&self->times, &self->x, &self->y, &self->z};
    struct column columns[ROLE_COUNT] = {0};
    if (!assign_columns(table, columns, err))
        return false;
    for (size_t i = 0; i < table->columns; i++) {
        double scale, most = columns[i].role == TIME ? 1e30 : SYRISC_MAX_LENGTH;
        if (!find_scale(&columns[i], unit, &scale, err) ||
            !take_column(lists[columns[i].role], table, i, scale, most, err))
            return false;
    }
    return true;
}

bool syrisc_waypoints_read(struct syrisc_waypoints *self, const char *path, double unit,
                           struct syrisc_error *err)
{
    struct syrisc_table table = {0};
    bool ok = syrisc_table_read(&table, path, 2, err) &&
              (take_columns(self, &table, unit, err) || syrisc_error_prefix(err, "%s", path));
    syrisc_table_clear(&table);
    return ok;
}
