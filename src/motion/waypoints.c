#include "motion/waypoints.h"
#include "base/memory.h"
#include "io/columns.h"

#include <math.h>

enum role { TIME, X, Y, Z, TRACK, ROLES };
static const char *const role_names[] = {"t", "x", "y", "z"};

static const struct syrisc_title titles[] = {
    {.spellings = "t time times timestamp", .role = TIME},
    {.spellings = "x xpos posx", .role = X},
    {.spellings = "y ypos posy", .role = Y},
    {.spellings = "z zpos posz", .role = Z},
    {.spellings = "trackid track particle trajectory", .role = TRACK},
    {0},
};

static const struct syrisc_title counters[] = {{.spellings = "index id n no point frame unnamed0"}, {0}};

/* Every column is optional, so an unknown one may be the time or an axis, unless a tracker wrote the file. */
static bool check_titles(const struct syrisc_table *table, const struct syrisc_column columns[ROLES],
                         struct syrisc_error *err)
{
    bool has_plane = columns[X].title && columns[Y].title;
    if (has_plane && (columns[TRACK].title || (columns[Z].title && columns[TIME].title)))
        return true;
    for (size_t i = 0; i < table->labels.count; i++) {
        const char *title = table->labels.items[i];
        char unit[SYRISC_UNIT_BYTES];
        if (*title && !syrisc_title_find(titles, title, unit) && !syrisc_title_find(counters, title, unit))
            return syrisc_refuse(err, "the title \"%.40s\" is unknown", title);
    }
    if (table->has_text_columns)
        return syrisc_refuse(err, "it also has columns with unknown titles");
    return columns[X].title || columns[Y].title || columns[Z].title ||
           syrisc_refuse(err, "no column is titled as x, y or z");
}

static bool find_columns(const struct syrisc_table *table, struct syrisc_column columns[ROLES],
                         struct syrisc_error *err)
{
    if (table->labels.count)
        return syrisc_columns_find(table, titles, columns, err) &&
               (check_titles(table, columns, err) ||
                syrisc_columns_explain(table, "t, x, y and z, with or without a unit", err));
    const struct syrisc_title *const order[] = {titles, titles + 1, titles + 2, titles + 3};
    if (table->columns > SYRISC_COUNT_OF(order))
        return syrisc_refuse(err, "it has %zu columns; a path has x y, x y z, or t x y z", table->columns);
    return syrisc_columns_check_first_row(table, err) &&
           syrisc_columns_assume(table, titles, order + (table->columns < SYRISC_COUNT_OF(order)),
                                 table->columns, columns, err);
}

struct ranked_row {
    double time;
    size_t row;
};

static int compare_rows(const void *first, const void *second)
{
    const struct ranked_row *a = first, *b = second;
    return a->time != b->time ? (a->time > b->time) - (a->time < b->time)
                              : (a->row > b->row) - (a->row < b->row);
}

/* Trackers list the spots of a track in any order. */
static bool order_rows(const struct syrisc_table *table, const struct syrisc_column columns[ROLES],
                       struct ranked_row *rows, struct syrisc_error *err)
{
    const struct syrisc_column *track = &columns[TRACK], *time = &columns[TIME];
    for (size_t row = 0; row < table->rows; row++) {
        rows[row] = (struct ranked_row){syrisc_table_at(table, row, time->index), row};
        if (track->title &&
            syrisc_table_at(table, row, track->index) != syrisc_table_at(table, 0, track->index))
            return syrisc_refuse(err, "line %d belongs to another track than line %d; keep the rows of one",
                                 table->lines[row], table->lines[0]);
    }
    if (track->title && time->title)
        qsort(rows, table->rows, sizeof *rows, compare_rows);
    return true;
}

static bool take_column(struct syrisc_list *list, const struct syrisc_table *table,
                        const struct syrisc_column *column, const struct ranked_row *rows, double unit,
                        struct syrisc_error *err)
{
    bool is_time = column->title->role == TIME;
    double scale = *column->unit ? syrisc_time_unit(column->unit) : 1;
    if (is_time && isnan(scale))
        return syrisc_refuse(err, "the times are in \"%s\"; give them in a unit such as s or ms",
                             column->unit);
    if ((!is_time && !syrisc_column_length(column, role_names[column->title->role], unit, &scale, err)) ||
        !(list->values = syrisc_calloc(table->rows, sizeof(double), err)))
        return false;
    list->count = table->rows;
    for (size_t i = 0; i < table->rows; i++) {
        list->values[i] = syrisc_table_at(table, rows[i].row, column->index) * scale;
        if (!(fabs(list->values[i]) <= (is_time ? 1e30 : SYRISC_MAX_LENGTH)))
            return syrisc_refuse(err, "line %d: column %zu is absurdly large", table->lines[rows[i].row],
                                 column->index + 1);
    }
    return true;
}

static bool take_columns(struct syrisc_waypoints *self, const struct syrisc_table *table, double unit,
                         struct syrisc_error *err)
{
    if (table->rows > SYRISC_MAX_LIST_ITEMS)
        return syrisc_refuse(err, "a path can have at most %d points", SYRISC_MAX_LIST_ITEMS);
    struct syrisc_list *lists[] = {&self->times, &self->x, &self->y, &self->z};
    struct syrisc_column columns[ROLES] = {0};
    struct ranked_row *rows = syrisc_calloc(table->rows, sizeof *rows, err);
    bool ok = rows && find_columns(table, columns, err) && order_rows(table, columns, rows, err);
    for (int role = 0; ok && role < TRACK; role++)
        ok = !columns[role].title || take_column(lists[role], table, &columns[role], rows, unit, err);
    free(rows);
    return ok;
}

bool syrisc_waypoints_read(struct syrisc_waypoints *self, const char *path, double unit,
                           struct syrisc_error *err)
{
    struct syrisc_table table;
    bool ok = syrisc_columns_read(&table, path, 2, titles, err) &&
              (take_columns(self, &table, unit, err) || syrisc_error_prefix(err, "%s", path));
    syrisc_table_clear(&table);
    return ok;
}
