/* Lists of balls: a table whose titles name the columns and their units, an array, or bare numbers. */
#include "bodies/balls.h"

#include "base/memory.h"
#include "io/columns.h"
#include "io/stack.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

const char *const syrisc_balls_raw_choices[] = {"none", "float32", "float64", NULL};

enum role { X, Y, Z, RADIUS, DENSITY, ROLES };
static const char *const role_names[] = {"x", "y", "z", "radius", "density"};

enum { PLAIN, DIAMETER };

static const struct syrisc_title titles[] = {
    {.spellings = "x cx xc xpos posx", .role = X},
    {.spellings = "y cy yc ypos posy", .role = Y},
    {.spellings = "z cz zc zpos posz", .role = Z},
    {.spellings = "r radius radii rad eqradius equivalentradius", .role = RADIUS},
    {.spellings = "density dens rho \xCF\x81 densityfactor", .role = DENSITY},
    {.spellings = "d diameter diam dia eqdiameter equivalentdiameter", .role = RADIUS, .variant = DIAMETER},
    {0},
};

struct column {
    bool found;
    size_t index;
    double factor;
};

static bool assume_columns(const struct syrisc_table *table, struct syrisc_column columns[ROLES],
                           struct syrisc_error *err)
{
    const struct syrisc_title *const order[] = {titles, titles + 1, titles + 2, titles + 3, titles + 4};
    if (table->columns < DENSITY || table->columns > ROLES)
        return syrisc_refuse(
            err, "it has %zu columns without titles; expected x, y, z, radius and perhaps density",
            table->columns);
    if (table->header && strcasestr(table->header, "diameter"))
        return syrisc_refuse(err, "its header speaks of a diameter, but has no title for each column; put x, "
                                  "y, z, diameter on the line above the numbers");
    return syrisc_columns_check_first_row(table, err) &&
           syrisc_columns_assume(table, titles, order, table->columns, columns, err);
}

static bool find_columns(const struct syrisc_table *table, double unit, struct column columns[ROLES],
                         struct syrisc_error *err)
{
    struct syrisc_column found[ROLES] = {0};
    if (!(table->labels.count ? syrisc_columns_find(table, titles, found, err)
                              : assume_columns(table, found, err)))
        return false;
    for (int role = 0; role < DENSITY; role++)
        if (!found[role].title)
            return syrisc_refuse(err, "no column has the title %s", role_names[role]) ||
                   syrisc_columns_explain(table, "x, y, z, radius or diameter, and density", err);
    for (int role = 0; role < ROLES; role++)
        columns[role] = (struct column){found[role].title, found[role].index, 1};
    for (int role = 0; role < DENSITY; role++)
        if (!syrisc_column_length(&found[role], role_names[role], unit, &columns[role].factor, err))
            return false;
    columns[RADIUS].factor /= found[RADIUS].title->variant == DIAMETER ? 2 : 1;
    columns[DENSITY].factor = *found[DENSITY].unit ? 0.01 : 1;
    return !*found[DENSITY].unit || strcmp(found[DENSITY].unit, "%") == 0 ||
           syrisc_refuse(err,
                         "the column \"%s\" must give density relative to the material's, without a unit",
                         table->labels.items[found[DENSITY].index]);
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
    *ball = (struct syrisc_ball){
        .centre = {values[X], values[Y], values[Z]}, .radius = values[RADIUS], .density = values[DENSITY]};
    return true;
}

static bool take_table(struct syrisc_balls *self, const struct syrisc_table *table,
                       const struct syrisc_balls_rules *rules, struct syrisc_error *err)
{
    struct column columns[ROLES] = {0};
    if (!find_columns(table, self->unit, columns, err))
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
        return syrisc_columns_read(table, path, DENSITY, titles, err) &&
               syrisc_inputs_note(inputs, path, err);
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
