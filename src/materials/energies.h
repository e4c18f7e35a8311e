/* The energy column of a material's or a spectrum's table, and sorted lists of energies. */
#pragma once
#include "io/table.h"

struct syrisc_energy_column {
    size_t index;
    double unit; /* in keV, or in metres for wavelengths */
    bool is_wavelength;
};

/* The column titled as energy, or else the first. Its unit comes from the header, or else is `fallback` keV.
 */
struct syrisc_energy_column syrisc_energy_column_find(const struct syrisc_table *table, double fallback);
double syrisc_energy_column_at(const struct syrisc_energy_column *self, const struct syrisc_table *table,
                               size_t row);

/* Sorts in place, drops repeats and returns the new count. */
size_t syrisc_energies_sort(double *energies, size_t count);
/* How many of the ascending energies do not exceed `energy`. */
size_t syrisc_energies_rank(const double *energies, size_t count, double energy);
