/* What the spacing of a spectrum's rows says about their meaning. */
#include "base/memory.h"
#include "sources/listing.h"

enum { FEWEST_SAMPLES = 16, FEWEST_CHANGES = 3 };

static bool is_multiple(double step, double least)
{
    return fabs(step / least - round(step / least)) < 1e-3;
}

bool syrisc_listing_is_even(const struct syrisc_listing *self)
{
    double step =
        (self->energies[self->count - 1] - self->energies[0]) / (double)SYRISC_MAX(self->count - 1, 1);
    for (size_t i = 1; i < self->count; i++)
        if (fabs(self->energies[i] - self->energies[i - 1] - step) > 0.1 * step)
            return false;
    return true;
}

/* Where the width of the bands changes abruptly, photons per row change with it, but a density goes on
 * smoothly. Lines of equal weight, and an even grid with rows left out, would look the same. */
bool syrisc_listing_is_density(const struct syrisc_listing *self)
{
    const double *energies = self->energies, *limits = self->limits, *values = self->photons;
    double least = INFINITY, in_widths = 0, in_values = 0;
    size_t changes = 0;
    for (size_t i = 1; i < self->count; i++) {
        least = fmin(least, energies[i] - energies[i - 1]);
        double widening = fabs(log((limits[i + 1] - limits[i]) / (limits[i] - limits[i - 1])));
        if (widening > log(1.5) && values[i] > 0 && values[i - 1] > 0) {
            in_widths += widening;
            in_values += fabs(log(values[i] / values[i - 1]));
            changes++;
        }
    }
    bool is_on_grid = true;
    for (size_t i = 1; i < self->count; i++)
        is_on_grid &= is_multiple(energies[i] - energies[i - 1], least);
    return self->count >= FEWEST_SAMPLES && changes >= FEWEST_CHANGES && !is_on_grid && in_values > 0 &&
           in_values < 0.25 * in_widths;
}

void syrisc_listing_merge_steps(struct syrisc_listing *self)
{
    struct syrisc_table *table = &self->table;
    size_t bands = table->rows / 2, columns = table->columns;
    if (self->lists_limits || self->energy.is_wavelength || table->rows % 2 || bands < 2)
        return;
    for (size_t row = 0; row < table->rows; row += 2) {
        double start = syrisc_table_at(table, row, self->energy.index);
        if (syrisc_table_at(table, row, self->column) != syrisc_table_at(table, row + 1, self->column) ||
            (row && fabs(start - syrisc_table_at(table, row - 1, self->energy.index)) > 1e-9 * start))
            return;
    }
    for (size_t band = 1; band <= bands; band++) {
        size_t row = SYRISC_MIN(2 * band, table->rows - 1);
        for (size_t column = 0; column < columns; column++)
            table->values[band * columns + column] = table->values[row * columns + column];
        table->lines[band] = table->lines[row];
    }
    table->rows = bands + 1;
    self->lists_limits = true;
}
