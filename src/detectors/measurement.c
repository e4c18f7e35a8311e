#include "detectors/measurement.h"

#include "base/memory.h"
#include "io/table.h"

#include <math.h>
#include <string.h>

/* The first column, unless the second is titled as the abscissa. */
static size_t abscissa_column(const struct syrisc_table *table, enum syrisc_abscissa abscissa)
{
    const char *title = abscissa == SYRISC_BY_ENERGY ? "energ" : "wavelength";
    return table->labels.count && strncasecmp(table->labels.items[1], title, strlen(title)) == 0;
}

/* Light lies within a decade, so a wavelength's size tells its unit: m, um, nm or angstrom. */
static double unit_of(const struct syrisc_table *table, enum syrisc_abscissa abscissa)
{
    size_t column = abscissa_column(table, abscissa);
    if (abscissa == SYRISC_BY_ENERGY) {
        const char *title = table->labels.count ? table->labels.items[column] : table->header;
        return strstr(title, "MeV") ? 1e3 : strstr(title, "eV") && !strcasestr(title, "keV") ? 1e-3 : 1;
    }
    double middle = syrisc_table_at(table, table->rows / 2, column);
    return middle < 1e-4 ? 1 : middle < 10 ? 1e-6 : middle < 2000 ? 1e-9 : 1e-10;
}

static bool take_rows(struct syrisc_measurement *self, const struct syrisc_table *table, const char *path,
                      enum syrisc_abscissa abscissa, struct syrisc_error *err)
{
    if (table->rows < 2)
        return syrisc_refuse(err, "%s: the table needs two rows or more", path);
    if (!(self->x = syrisc_calloc(table->rows, sizeof(double), err)) ||
        !(self->y = syrisc_calloc(table->rows, sizeof(double), err)))
        return false;
    size_t column = abscissa_column(table, abscissa);
    double unit = unit_of(table, abscissa);
    bool descends = syrisc_table_at(table, table->rows - 1, column) < syrisc_table_at(table, 0, column);
    for (size_t i = 0; i < table->rows; i++) {
        size_t row = descends ? table->rows - 1 - i : i;
        double x = syrisc_table_at(table, row, column), y = syrisc_table_at(table, row, !column);
        if (x <= 0 || y < 0)
            return syrisc_refuse(err, "%s:%d: the %s must be positive and its value not negative", path,
                                 table->lines[row], abscissa == SYRISC_BY_ENERGY ? "energy" : "wavelength");
        self->x[i] = x * unit;
        self->y[i] = y;
        self->peak = fmax(self->peak, y);
        if (i && self->x[i] <= self->x[i - 1])
            return syrisc_refuse(err, "%s:%d: %g is repeated or out of order; sort the rows", path,
                                 table->lines[row], x);
    }
    self->count = table->rows;
    return self->peak > 0 || syrisc_refuse(err, "%s: every value is zero", path);
}

bool syrisc_measurement_read(struct syrisc_measurement *self, const char *path, enum syrisc_abscissa abscissa,
                             struct syrisc_inputs *inputs, struct syrisc_error *err)
{
    struct syrisc_table table = {0};
    bool ok = syrisc_table_read(&table, path, 2, err) && syrisc_inputs_note(inputs, path, err) &&
              take_rows(self, &table, path, abscissa, err);
    syrisc_table_clear(&table);
    return ok;
}

double syrisc_measurement_at(const struct syrisc_measurement *self, double x)
{
    size_t low = 0, high = self->count - 1;
    if (x < self->x[low] * (1 - 1e-6) || x > self->x[high] * (1 + 1e-6))
        return NAN;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(self->x[middle] <= x ? &low : &high) = middle;
    }
    double part = fmin(fmax((x - self->x[low]) / (self->x[high] - self->x[low]), 0), 1);
    return self->y[low] + part * (self->y[high] - self->y[low]);
}

void syrisc_measurement_clear(struct syrisc_measurement *self)
{
    free(self->x);
    free(self->y);
    *self = (struct syrisc_measurement){0};
}
