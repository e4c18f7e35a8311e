#include "bench/results.h"
#include "base/json.h"
#include "base/memory.h"
#include "io/plot.h"
#include "io/save.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static void add(struct syrisc_results *self, const char *name, const char *text, double number)
{
    struct syrisc_error ignored;
    self->failed |=
        !syrisc_reserve(&self->cells, &self->capacity, self->count + 1, sizeof *self->cells, &ignored);
    if (self->failed)
        return;
    struct syrisc_cell *cell = &self->cells[self->count++];
    *cell = (struct syrisc_cell){.name = name, .number = number};
    snprintf(cell->text, sizeof cell->text, "%s", text);
}

void syrisc_results_text(struct syrisc_results *self, const char *name, const char *text)
{
    add(self, name, text, NAN);
}

void syrisc_results_number(struct syrisc_results *self, const char *name, double number)
{
    add(self, name, "", number);
}

bool syrisc_results_end_row(struct syrisc_results *self, struct syrisc_error *err)
{
    if (!self->columns)
        self->columns = self->count;
    return !self->failed || syrisc_fail(err, "out of host memory for the results");
}

static struct syrisc_cell shown(struct syrisc_cell cell)
{
    if (!*cell.text && isnan(cell.number))
        snprintf(cell.text, sizeof cell.text, "-");
    else if (!*cell.text)
        snprintf(cell.text, sizeof cell.text, cell.number == rint(cell.number) ? "%.0f" : "%.4g",
                 cell.number);
    return cell;
}

/* 0 for a column that holds nothing. */
static int column_width(const struct syrisc_results *self, size_t column)
{
    size_t width = strlen(self->cells[column].name);
    bool filled = false;
    for (size_t i = column; i < self->count; i += self->columns) {
        filled |= *self->cells[i].text || !isnan(self->cells[i].number);
        width = SYRISC_MAX(width, strlen(shown(self->cells[i]).text));
    }
    return filled ? (int)width : 0;
}

static char *as_text(const struct syrisc_results *self, struct syrisc_error *err)
{
    struct syrisc_string text = {0};
    for (size_t row = 0; row <= self->count / self->columns; row++) {
        for (size_t column = 0; column < self->columns; column++) {
            struct syrisc_cell cell = shown(self->cells[(row ? row - 1 : 0) * self->columns + column]);
            int width = column_width(self, column);
            if (width)
                syrisc_string_printf(&text, "%s%*s", column ? "  " : "", width, row ? cell.text : cell.name);
        }
        syrisc_string_printf(&text, "\n");
    }
    return syrisc_string_finish(&text, err);
}

static char *as_csv(const struct syrisc_results *self, struct syrisc_error *err)
{
    struct syrisc_string text = {0};
    for (size_t i = 0; i < self->columns; i++)
        syrisc_string_printf(&text, "%s,", self->cells[i].name);
    syrisc_string_printf(&text, SYRISC_VERSION_FIELD "\n");
    for (size_t i = 0; i < self->count; i++) {
        if (*self->cells[i].text)
            syrisc_string_csv(&text, self->cells[i].text);
        else if (!isnan(self->cells[i].number))
            syrisc_string_printf(&text, "%.10g", self->cells[i].number);
        syrisc_string_printf(&text, ",");
        if ((i + 1) % self->columns == 0)
            syrisc_string_printf(&text, "%s\n", syrisc_version());
    }
    return syrisc_string_finish(&text, err);
}

static char *as_json(const struct syrisc_results *self, struct syrisc_error *err)
{
    json_t *rows = json_array();
    for (size_t first = 0; first < self->count; first += self->columns) {
        json_t *row = SYRISC_JSON_OBJECT({SYRISC_VERSION_FIELD, syrisc_json_text(syrisc_version())});
        for (const struct syrisc_cell *cell = self->cells + first; cell < self->cells + first + self->columns;
             cell++)
            syrisc_json_add(&row,
                            SYRISC_JSON_OBJECT({cell->name, *cell->text ? syrisc_json_text(cell->text)
                                                                        : syrisc_json_number(cell->number)}));
        syrisc_json_add(&rows, row);
    }
    return syrisc_json_finish(rows, err);
}

static const struct syrisc_cell *cell_at(const struct syrisc_results *self, size_t row, const char *name)
{
    const struct syrisc_cell *cell = self->cells + row * self->columns;
    while (strcmp(cell->name, name) != 0)
        cell++;
    return cell;
}

static bool label_row(const struct syrisc_results *self, size_t row, const char *const *by,
                      struct syrisc_texts *labels, struct syrisc_error *err)
{
    struct syrisc_string label = {0};
    for (const char *const *name = by; *name; name++) {
        const struct syrisc_cell *cell = cell_at(self, row, *name);
        syrisc_string_printf(&label, "%s%s%s%s", name == by ? "" : ", ", *cell->text ? "" : *name,
                             *cell->text ? "" : " = ", shown(*cell).text);
    }
    char *text = syrisc_string_finish(&label, err);
    bool ok = text && syrisc_texts_add(labels, err, "%s", text);
    free(text);
    return ok;
}

static bool plot(const struct syrisc_results *self, const struct syrisc_chart *chart, const char *path,
                 struct syrisc_error *err)
{
    size_t rows = self->count / self->columns, placed = 0;
    struct syrisc_texts labels = {0};
    double *points = syrisc_calloc(2 * rows, sizeof *points, err);
    struct syrisc_curve *curves = syrisc_calloc(rows, sizeof *curves, err);
    struct syrisc_plot figure = {chart->title, chart->x_label, chart->y_label, true, chart->log_y, curves, 0};
    bool ok = points && curves;
    for (size_t row = 0; ok && row < rows; row++)
        ok = label_row(self, row, chart->by, &labels, err);
    for (size_t first = 0; ok && first < rows; first++) {
        size_t known = 0, start = placed;
        while (known < figure.curve_count && strcmp(curves[known].label, labels.items[first]) != 0)
            known++;
        for (size_t row = first; known == figure.curve_count && row < rows; row++)
            if (!strcmp(labels.items[row], labels.items[first])) {
                points[placed] = cell_at(self, row, chart->x)->number;
                points[rows + placed++] = cell_at(self, row, chart->y)->number;
            }
        if (placed > start)
            curves[figure.curve_count++] = (struct syrisc_curve){labels.items[first], points + start,
                                                                 points + rows + start, placed - start, true};
    }
    ok = ok && syrisc_plot_write(&figure, path, err);
    syrisc_texts_clear(&labels);
    free(curves);
    free(points);
    return ok;
}

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && !strcasecmp(dot + 1, extension);
}

static bool is_picture(const char *path)
{
    return has_extension(path, "png") || has_extension(path, "svg");
}

bool syrisc_results_check(const struct syrisc_texts *files, bool force, struct syrisc_error *err)
{
    for (size_t i = 0; i < files->count; i++) {
        const char *path = files->items[i];
        if (!is_picture(path) && !has_extension(path, "csv") && !has_extension(path, "json"))
            return syrisc_refuse(err, "%s: a benchmark writes .csv, .json, .png or .svg", path);
        if (!syrisc_save_check(path, force, err))
            return false;
    }
    return true;
}

static bool write_table(const struct syrisc_results *self, const char *path, struct syrisc_error *err)
{
    char *text = has_extension(path, "csv") ? as_csv(self, err) : as_json(self, err);
    bool ok = text && syrisc_save_text(path, text, err);
    free(text);
    return ok;
}

char *syrisc_results_publish(const struct syrisc_results *self, const struct syrisc_chart *chart,
                             const struct syrisc_texts *files, struct syrisc_error *err)
{
    if (!self->columns) {
        syrisc_refuse(err,
                      "none of these combinations can run: the fused kernels have single precision only");
        return NULL;
    }
    for (size_t i = 0; i < files->count; i++)
        if (is_picture(files->items[i]) ? !plot(self, chart, files->items[i], err)
                                        : !write_table(self, files->items[i], err))
            return NULL;
    return as_text(self, err);
}
