/* Lists of balls: a table whose titles name the columns and their units, an array, or bare numbers. */
#include "bodies/balls.h"

#include "base/memory.h"
#include "io/stack.h"
#include "io/table.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

const char *const syrisc_balls_raw_choices[] = {"none", "float32", "float64", NULL};

enum role { X, Y, Z, RADIUS, DENSITY, ROLES };
static const char *const role_names[] = {"x", "y", "z", "radius", "density"};

struct column {
    bool found;
    size_t index;
    double unit, factor; /* the unit is NAN where the title has none */
};

static const struct {
    const char *word;
    enum role role;
    double factor;
} titles[] = {{"x", X, 1},
              {"y", Y, 1},
              {"z", Z, 1},
              {"cx", X, 1},
              {"cy", Y, 1},
              {"cz", Z, 1},
              {"r", RADIUS, 1},
              {"radius", RADIUS, 1},
              {"d", RADIUS, 0.5},
              {"diameter", RADIUS, 0.5},
              {"density", DENSITY, 1},
              {"rho", DENSITY, 1}};

/* NAN unless the word is a unit of length. */
static double unit_of(const char *word)
{
    double unit = 1;
    struct syrisc_error ignored;
    return syrisc_unit_convert(word, SYRISC_LENGTH, &unit, &ignored) ? unit : NAN;
}

static bool is_filler(const char *word)
{
    static const char *const fillers[] = {"centre", "center", "centroid", "position",
                                          "pos",    "in",     "relative", "rel"};
    for (size_t i = 0; i < SYRISC_COUNT_OF(fillers); i++)
        if (!strcasecmp(word, fillers[i]))
            return true;
    return false;
}

/* Takes titles such as "x", "X [mm]", "centre_x_um" and "diameter/nm". Other columns are passed over. */
static bool read_title(const char *title, size_t index, struct column columns[ROLES],
                       struct syrisc_error *err)
{
    static const char breaks[] = " \t_()[]{}/.,:-";
    char words[128], *rest = NULL;
    snprintf(words, sizeof words, "%s", title);
    struct column column = {.index = index, .unit = NAN};
    enum role role = X;
    for (const char *word = strtok_r(words, breaks, &rest); word; word = strtok_r(NULL, breaks, &rest)) {
        size_t i = 0;
        while (i < SYRISC_COUNT_OF(titles) && strcasecmp(word, titles[i].word) != 0)
            i++;
        if (is_filler(word))
            continue;
        if (!column.found && i == SYRISC_COUNT_OF(titles))
            return true;
        if (!column.found) {
            role = titles[i].role;
            column.factor = titles[i].factor;
            column.found = true;
        } else if (role == DENSITY && !strcmp(word, "%")) {
            column.factor = 0.01;
        } else if (role == DENSITY) {
            return syrisc_refuse(
                err, "the column \"%s\" must give density relative to the material's, without a unit", title);
        } else if (isnan(column.unit = unit_of(word))) {
            /* In brackets it can only be meant as a unit; otherwise this is some column such as x_error. */
            return !strpbrk(title, "([") ||
                   syrisc_refuse(err,
                                 "the column \"%s\" has no known unit of length; write one such as um, or "
                                 "leave it out and set unit",
                                 title);
        }
    }
    if (column.found && columns[role].found)
        return syrisc_refuse(err, "two columns give the %s; remove or rename \"%s\"", role_names[role],
                             title);
    if (column.found)
        columns[role] = column;
    return true;
}

static bool find_columns(const struct syrisc_table *table, struct column columns[ROLES],
                         struct syrisc_error *err)
{
    bool titled = false;
    for (size_t i = 0; i < table->labels.count; i++)
        if (!read_title(table->labels.items[i], i, columns, err))
            return false;
    for (int role = 0; role < ROLES; role++)
        titled = titled || columns[role].found;
    if (!titled && (table->columns < DENSITY || table->columns > ROLES))
        return syrisc_refuse(
            err, "it has %zu columns without titles; expected x, y, z, radius and perhaps density",
            table->columns);
    if (!titled && table->header && strcasestr(table->header, "diameter"))
        return syrisc_refuse(err, "its header speaks of a diameter, but has no title for each column; put x, "
                                  "y, z, diameter on the line above the numbers");
    for (size_t role = 0; !titled && role < table->columns; role++)
        columns[role] = (struct column){true, role, NAN, 1};
    for (int role = 0; role < DENSITY; role++)
        if (!columns[role].found)
            return syrisc_refuse(
                err, "no column has the title %s; expected x, y, z, radius or diameter, and perhaps density",
                role_names[role]);
    return true;
}

static bool apply_units(struct column columns[ROLES], double unit, struct syrisc_error *err)
{
    for (int role = 0; role < DENSITY; role++) {
        struct column *column = &columns[role];
        if (isnan(column->unit) && isnan(unit))
            return syrisc_refuse(
                err,
                "the column %s has no unit; add a key such as unit = 1 um, or a title such as \"%s [um]\"",
                role_names[role], role_names[role]);
        if (fabs(column->unit / unit - 1) > 1e-9)
            return syrisc_refuse(
                err, "the title of the column %s makes its unit %s, but the key unit says %s; remove the key",
                role_names[role], syrisc_show_length(column->unit).text, syrisc_show_length(unit).text);
        column->factor *= isnan(column->unit) ? unit : column->unit;
    }
    return true;
}

static bool take_row(const double *row, const struct column columns[ROLES], struct syrisc_ball *ball,
                     struct syrisc_error *err)
{
    double values[ROLES];
    for (int role = 0; role < ROLES; role++) {
        values[role] = columns[role].found ? row[columns[role].index] * columns[role].factor : 1;
        if (!(fabs(values[role]) <= SYRISC_MAX_LENGTH))
            return syrisc_refuse(err, "the %s is out of range", role_names[role]);
    }
    if (values[RADIUS] < SYRISC_MIN_LENGTH)
        return syrisc_refuse(err, "the radius must be positive, and at least %s",
                             syrisc_show_length(SYRISC_MIN_LENGTH).text);
    if (values[DENSITY] < 0)
        return syrisc_refuse(err, "the density must not be negative");
    *ball = (struct syrisc_ball){{values[X], values[Y], values[Z]}, values[RADIUS], values[DENSITY]};
    return true;
}

static bool take_table(struct syrisc_balls *self, const struct syrisc_table *table,
                       const struct syrisc_balls_rules *rules, struct syrisc_error *err)
{
    struct column columns[ROLES] = {0};
    if (!find_columns(table, columns, err) || !apply_units(columns, self->unit, err))
        return syrisc_error_prefix(err, "%s", self->file);
    if (rules->blend && columns[DENSITY].found)
        return syrisc_refuse(
            err, "%s: metaballs blend into one body, so they cannot have a column of densities", self->file);
    if (table->rows > rules->limit)
        return syrisc_refuse(err, "%s has %zu rows; the limit is %zu", self->file, table->rows, rules->limit);
    if (!(self->items = syrisc_calloc(table->rows, sizeof *self->items, err)))
        return false;
    self->item_count = table->rows;
    for (size_t i = 0; i < table->rows; i++)
        if (!take_row(table->values + i * table->columns, columns, &self->items[i], err))
            return table->lines ? syrisc_error_prefix(err, "%s:%d", self->file, table->lines[i])
                                : syrisc_error_prefix(err, "%s, row %zu", self->file, i + 1);
    return true;
}

static bool read_table(struct syrisc_table *table, const char *path, size_t limit,
                       struct syrisc_inputs *inputs, struct syrisc_error *err)
{
    const char *extension = strrchr(path, '.');
    if (strncmp(path, SYRISC_MEMORY_PREFIX, strlen(SYRISC_MEMORY_PREFIX)) != 0 &&
        (!extension || strcasecmp(extension, ".npy") != 0))
        return syrisc_table_read(table, path, DENSITY, err) && syrisc_inputs_note(inputs, path, err);
    struct syrisc_stack_shape shape = {0};
    const size_t most[2] = {SYRISC_MAX_TABLE_COLUMNS, limit};
    table->values = syrisc_picture_read(&shape, path, most, inputs, err);
    table->rows = shape.height;
    table->columns = shape.width;
    return table->values != NULL;
}

static bool read_raw(struct syrisc_table *table, const struct syrisc_balls *self, size_t limit,
                     struct syrisc_inputs *inputs, struct syrisc_error *err)
{
    struct stat status;
    if (stat(self->file, &status) != 0)
        return syrisc_refuse(err, "%s: cannot open it: %s", self->file, strerror(errno));
    size_t size = self->raw_type == SYRISC_RAW_FLOAT32 ? sizeof(float) : sizeof(double);
    size_t bytes = S_ISREG(status.st_mode) ? (size_t)status.st_size : 0, row_bytes = DENSITY * size;
    table->columns = DENSITY;
    table->rows = bytes / row_bytes;
    if (!table->rows || bytes % row_bytes || table->rows > limit)
        return syrisc_refuse(err, "%s holds %zu bytes; expected 1 to %zu balls of %zu bytes each", self->file,
                             bytes, limit, row_bytes);
    struct syrisc_raw_layout layout = {.encoding = {.kind = SYRISC_FLOATING, .size = size},
                                       .width = table->columns,
                                       .height = table->rows,
                                       .pages = 1};
    struct syrisc_stack *stack = syrisc_stack_open_raw(self->file, &layout, inputs, err);
    bool ok = stack && (table->values = syrisc_calloc(table->rows * table->columns, sizeof(double), err)) &&
              syrisc_stack_read_doubles(stack, 0, table->values, err);
    syrisc_stack_destroy(stack);
    return ok;
}

bool syrisc_balls_read(struct syrisc_balls *self, const struct syrisc_section *section,
                       const struct syrisc_balls_rules *rules, const struct syrisc_loader *loader,
                       struct syrisc_error *err)
{
    struct syrisc_table table = {0};
    bool ok = self->raw_type == SYRISC_NOT_RAW
                  ? read_table(&table, self->file, rules->limit, loader->inputs, err)
                  : read_raw(&table, self, rules->limit, loader->inputs, err);
    ok = ok && take_table(self, &table, rules, err);
    syrisc_table_clear(&table);
    return ok || syrisc_section_locate(section, "file", err);
}
