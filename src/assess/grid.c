#include "assess/grid.h"
#include "base/memory.h"
#include "keys/assign.h"
#include "scene/topics.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define EXAMPLE "--over \"source.energy=15 keV to 40 keV step 5 keV\""

static bool read_address(struct syrisc_grid_axis *self, struct syrisc_error *err)
{
    if (!(self->section = syrisc_strdup(self->address, err)))
        return false;
    char *dot = strrchr(self->section, '.');
    self->component = -1;
    if (dot && dot[1] && !dot[2] && strchr("xyz", tolower((unsigned char)dot[1])) &&
        dot != strchr(self->section, '.')) {
        self->component = tolower((unsigned char)dot[1]) - 'x';
        *dot = '\0';
        dot = strrchr(self->section, '.');
    }
    if (!dot || dot == self->section || !dot[1])
        return syrisc_refuse(err, "write SECTION.KEY=VALUES, as in " EXAMPLE);
    *dot = '\0';
    self->key = dot + 1;
    return strcasecmp(self->key, "stage") != 0 ||
           syrisc_refuse(err,
                         "a grid cannot move a body on or off the stage; assess the scene once for each");
}

/* A command line invites 15,20keV. That comma is no decimal one, since one value makes no grid. */
static char *space_commas(const char *values, struct syrisc_error *err)
{
    struct syrisc_string spaced = {0};
    bool separates = !strstr(values, ", ");
    for (; *values; values++)
        syrisc_string_append(&spaced, separates && *values == ',' ? ", " : values,
                             1 + (separates && *values == ','));
    return syrisc_string_finish(&spaced, err);
}

static bool read_values(struct syrisc_grid_axis *self, const char *values, struct syrisc_error *err)
{
    values += strspn(values, " \t");
    if (!*values)
        return syrisc_refuse(err, "it has no values; add a list or a range, as in " EXAMPLE);
    bool are_numbers =
        strchr("+-.0123456789", *values) && !(values[0] == '.' && !isdigit((unsigned char)values[1]));
    struct syrisc_key key = {.name = self->key, .form = are_numbers ? SYRISC_LIST : SYRISC_WORDS_LIST};
    char *text = space_commas(values, err);
    bool ok = text && (!are_numbers || syrisc_values_dimension(text, &key.dimension, err)) &&
              syrisc_key_parse(&key, text, "", are_numbers ? (void *)&self->numbers : &self->words, err);
    free(text);
    self->dimension = key.dimension;
    self->count = self->numbers.count + self->words.count;
    return ok &&
           (are_numbers || self->component < 0 || syrisc_refuse(err, "one of x, y and z takes numbers"));
}

static bool read_axis(struct syrisc_grid *self, struct syrisc_grid_axis *axis, const char *text,
                      struct syrisc_error *err)
{
    size_t length = strcspn(text, "=");
    const char *values = text + length + (text[length] == '=');
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    if (!(axis->address = syrisc_format(err, "%.*s", (int)length, text)) || !read_address(axis, err) ||
        !read_values(axis, values, err))
        return false;
    for (const struct syrisc_grid_axis *other = self->axes; other < axis; other++)
        if (!strcasecmp(other->address, axis->address))
            return syrisc_refuse(err, "the key is given twice; list all its values in one --over");
    if ((double)self->count * (double)axis->count > SYRISC_MAX_ASSESSED_POINTS)
        return syrisc_refuse(err, "the grid would have more than %d points", SYRISC_MAX_ASSESSED_POINTS);
    self->count *= axis->count;
    return true;
}

bool syrisc_grid_read(struct syrisc_grid *self, const struct syrisc_texts *texts, struct syrisc_error *err)
{
    *self = (struct syrisc_grid){.axes = syrisc_calloc(texts->count, sizeof *self->axes, err), .count = 1};
    if (!self->axes)
        return false;
    for (size_t i = 0; i < texts->count; i++)
        if (!read_axis(self, &self->axes[self->axis_count++], texts->items[i], err))
            return syrisc_error_prefix(err, "--over %.200s", texts->items[i]);
    for (size_t i = self->axis_count, stride = 1; i--; stride *= self->axes[i].count)
        self->axes[i].stride = stride;
    return true;
}

void syrisc_grid_clear(struct syrisc_grid *self)
{
    for (size_t i = 0; i < self->axis_count; i++) {
        free(self->axes[i].address);
        free(self->axes[i].section);
        free(self->axes[i].numbers.values);
        syrisc_texts_clear(&self->axes[i].words);
    }
    free(self->axes);
}

bool syrisc_grid_apply(const struct syrisc_grid *self, size_t point, struct syrisc_document *document,
                       struct syrisc_error *err)
{
    for (const struct syrisc_grid_axis *axis = self->axes; axis < self->axes + self->axis_count; axis++) {
        size_t place = syrisc_grid_place(axis, point);
        const struct syrisc_assignment number = {.section = axis->section,
                                                 .key = axis->key,
                                                 .component = axis->component,
                                                 .value = axis->words.count ? 0 : axis->numbers.values[place],
                                                 .dimension = axis->dimension,
                                                 .find_key = syrisc_scene_key};
        if (axis->words.count
                ? !syrisc_document_set(document, axis->section, axis->key, axis->words.items[place], err)
                : !syrisc_document_assign(document, &number, err))
            return syrisc_error_prefix(err, "--over %s", axis->address);
    }
    return true;
}

void syrisc_grid_show_value(struct syrisc_string *text, const struct syrisc_grid_axis *axis, size_t point)
{
    size_t place = syrisc_grid_place(axis, point);
    if (axis->words.count)
        syrisc_string_printf(text, "%s", axis->words.items[place]);
    else if (axis->dimension == SYRISC_TIME)
        syrisc_string_printf(text, "%s", syrisc_show_time(axis->numbers.values[place]).text);
    else
        syrisc_string_printf(text, "%s",
                             syrisc_show_quantity(axis->numbers.values[place], axis->dimension).text);
}

void syrisc_grid_show(struct syrisc_string *text, const struct syrisc_grid *self, size_t first, size_t point)
{
    for (size_t i = first; i < self->axis_count; i++) {
        syrisc_string_printf(text, "%s%s = ", i > first ? ", " : "", self->axes[i].address);
        syrisc_grid_show_value(text, &self->axes[i], point);
    }
}
