#include "detectors/measurement.h"

#include "base/memory.h"
#include "materials/energies.h"

#include <math.h>

/* A curve has two columns, so the one that is not titled as the abscissa holds its values. */
static bool find_abscissa(struct syrisc_column *column, const struct syrisc_table *table,
                          enum syrisc_abscissa abscissa, struct syrisc_error *err)
{
    static const struct syrisc_title titles[] = {
        SYRISC_ENERGY_TITLES, {"nm um", SYRISC_ENERGY_ROLE, SYRISC_AS_WAVELENGTH, SYRISC_UNIT_ALONE}, {0}};
    int variant = abscissa == SYRISC_BY_ENERGY ? SYRISC_AS_ENERGY : SYRISC_AS_WAVELENGTH;
    const char *name = abscissa == SYRISC_BY_ENERGY ? "energy" : "wavelength";
    bool has_index = table->labels.count && !*table->labels.items[0];
    if (table->columns != 2U + has_index)
        return syrisc_refuse(err, "it has %zu columns; keep only the %s and the value", table->columns, name);
    if (!table->labels.count)
        column->title = &titles[variant];
    if (!syrisc_columns_find(table, titles, column, err))
        return false;
    return (column->title && column->title->variant == variant) ||
           syrisc_refuse(err, "no column is titled as the %s", name) ||
           syrisc_columns_explain(table, name, err);
}

static bool find_unit(double *unit, const struct syrisc_table *table, const struct syrisc_column *column,
                      struct syrisc_error *err)
{
    if (column->title->variant == SYRISC_AS_WAVELENGTH) {
        /* Light lies within a decade, so a wavelength's size tells its unit: m, um, nm or angstrom. */
        double middle = syrisc_table_at(table, table->rows / 2, column->index);
        *unit = middle < 1e-4 ? 1 : middle < 10 ? 1e-6 : middle < 2000 ? 1e-9 : 1e-10;
        return true;
    }
    struct syrisc_energy_column energy;
    if (!syrisc_energy_column_set(&energy, table, column, err))
        return false;
    *unit = isnan(energy.unit) ? 1 : energy.unit;
    return true;
}

static bool take_rows(struct syrisc_measurement *self, const struct syrisc_table *table, const char *path,
                      enum syrisc_abscissa abscissa, struct syrisc_error *err)
{
    if (table->rows < 2)
        return syrisc_refuse(err, "%s: the table needs two rows or more", path);
    if (!(self->x = syrisc_calloc(table->rows, sizeof(double), err)) ||
        !(self->y = syrisc_calloc(table->rows, sizeof(double), err)))
        return false;
    struct syrisc_column found = {0};
    double unit;
    if (!find_abscissa(&found, table, abscissa, err) || !find_unit(&unit, table, &found, err))
        return syrisc_error_prefix(err, "%s", path);
    size_t column = found.index, other = column + 1 < table->columns ? column + 1 : column - 1;
    bool descends = syrisc_table_at(table, table->rows - 1, column) < syrisc_table_at(table, 0, column);
    for (size_t i = 0; i < table->rows; i++) {
        size_t row = descends ? table->rows - 1 - i : i;
        double x = syrisc_table_at(table, row, column), y = syrisc_table_at(table, row, other);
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
