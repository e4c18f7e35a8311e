#include "scan/angles.h"

#include "base/memory.h"
#include "io/columns.h"
#include "io/stack.h"
#include "io/text.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

/* The variant is 1 where the title is itself the unit. */
static const struct syrisc_title titles[] = {
    {.spellings = "angle angles theta omega phi rotation rotationangle rot tilt"},
    {.spellings = "deg degree degrees rad radian radians", .variant = 1},
    {0}};

static bool find_column(const struct syrisc_table *table, struct syrisc_column *column,
                        struct syrisc_error *err)
{
    if (!table->labels.count)
        return table->columns == 1 || table->rows == 1 ||
               syrisc_refuse(err, "it has %zu columns; keep one, or title that of the angles as angle",
                             table->columns);
    if (!syrisc_columns_find(table, titles, column, err))
        return false;
    return column->title || syrisc_refuse(err, "no column is titled as the angle") ||
           syrisc_columns_explain(table, "angle, theta, omega and phi, with or without a unit", err);
}

static bool settle_unit(const struct syrisc_table *table, const struct syrisc_column *column, double *unit,
                        struct syrisc_error *err)
{
    const char *name =
        column->title && column->title->variant ? table->labels.items[column->index] : column->unit;
    double own = 1;
    if (!*name)
        return !isnan(*unit) || syrisc_refuse(err, "it does not say its unit; add angle_unit = deg, or rad");
    if (!syrisc_unit_convert(name, SYRISC_ANGLE, &own, err))
        return false;
    if (fabs(*unit / own - 1) > 1e-9)
        return syrisc_refuse(err, "its angles are in %s, and angle_unit says otherwise; leave that out",
                             name);
    *unit = own;
    return true;
}

/* They stand in a column, or all in one row. */
static bool take_angles(struct syrisc_list *angles, const struct syrisc_table *table, double unit,
                        struct syrisc_error *err)
{
    struct syrisc_column column = {0};
    if (!find_column(table, &column, err) || !settle_unit(table, &column, &unit, err))
        return false;
    bool is_row = !column.title && table->rows == 1;
    size_t count = is_row ? table->columns : table->rows;
    if (!(angles->values = syrisc_calloc(count, sizeof *angles->values, err)))
        return false;
    for (; angles->count < count; angles->count++)
        angles->values[angles->count] = unit * (is_row ? table->values[angles->count]
                                                       : syrisc_table_at(table, angles->count, column.index));
    return true;
}

static bool read_array(struct syrisc_list *angles, const char *path, double unit,
                       struct syrisc_inputs *inputs, struct syrisc_error *err)
{
    struct syrisc_stack_shape shape;
    const size_t most[2] = {SYRISC_MAX_FRAMES, SYRISC_MAX_FRAMES};
    double *values = syrisc_picture_read(&shape, path, most, inputs, err);
    if (!values)
        return false;
    const struct syrisc_table table = {.values = values, .rows = shape.height, .columns = shape.width};
    bool ok = take_angles(angles, &table, unit, err) || syrisc_error_prefix(err, "%s", path);
    free(values);
    return ok;
}

static bool read_file(struct syrisc_list *angles, const char *path, double unit, struct syrisc_inputs *inputs,
                      struct syrisc_error *err)
{
    const char *extension = strrchr(path, '.');
    if ((extension && !strcmp(extension, ".npy")) || strstr(path, SYRISC_MEMORY_PREFIX))
        return read_array(angles, path, unit, inputs, err);
    struct syrisc_table table = {0};
    bool ok = syrisc_columns_read(&table, path, 1, titles, err) && syrisc_inputs_note(inputs, path, err) &&
              (take_angles(angles, &table, unit, err) || syrisc_error_prefix(err, "%s", path));
    syrisc_table_clear(&table);
    return ok;
}

static bool read_list(struct syrisc_list *angles, const char *text, double unit, struct syrisc_error *err)
{
    struct syrisc_key key = {.name = "angles", .form = SYRISC_LIST, .dimension = SYRISC_ANGLE};
    if (isnan(unit))
        return syrisc_key_parse(&key, text, "", angles, err);
    if (!syrisc_values_dimension(text, &key.dimension, err))
        return false;
    if (key.dimension != SYRISC_NUMBER)
        return syrisc_refuse(err, "the list carries its own unit; leave angle_unit out");
    if (!syrisc_key_parse(&key, text, "", angles, err))
        return false;
    for (size_t i = 0; i < angles->count; i++)
        angles->values[i] *= unit;
    return true;
}

bool syrisc_angles_read(struct syrisc_list *angles, const char *text, double unit,
                        const struct syrisc_section *section, struct syrisc_inputs *inputs,
                        struct syrisc_error *err)
{
    char *path = syrisc_path_join(section->folder, text, err);
    if (!path)
        return false;
    /* A file's name may begin like a number. */
    const char *digit = text + strspn(text, "+-.");
    bool is_list = *digit >= '0' && *digit <= '9' && access(path, F_OK) != 0;
    bool ok = is_list ? read_list(angles, text, unit, err) : read_file(angles, path, unit, inputs, err);
    free(path);
    for (size_t i = 0; ok && i < angles->count; i++)
        ok = fabs(angles->values[i]) <= 1e9 || syrisc_refuse(err, "angle %zu is absurdly large", i + 1);
    return ok || syrisc_section_locate(section, "angles", err);
}
