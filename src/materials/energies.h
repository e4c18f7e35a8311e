/* The energy column of a material's or a spectrum's table, and sorted lists of energies. */
#pragma once
#include "io/columns.h"

enum { SYRISC_ENERGY_ROLE };
enum { SYRISC_AS_ENERGY, SYRISC_AS_WAVELENGTH };

/* The first rows of a list of titles. */
/* clang-format off */
#define SYRISC_ENERGY_TITLES \
    {"energy energies e hv hnu h\xCE\xBD en eph ephoton xrayenergy beamenergy energie", SYRISC_ENERGY_ROLE, \
     SYRISC_AS_ENERGY, SYRISC_WHOLE_TITLE}, \
    {"wavelength wavelengths lambda \xCE\xBB wl", SYRISC_ENERGY_ROLE, SYRISC_AS_WAVELENGTH, \
     SYRISC_WHOLE_TITLE}, \
    {"ev kev mev", SYRISC_ENERGY_ROLE, SYRISC_AS_ENERGY, SYRISC_UNIT_ALONE}
/* clang-format on */

struct syrisc_energy_column {
    size_t index;
    double unit; /* in keV, or in metres for wavelengths; NAN where the file does not say */
    bool is_wavelength;
};

/* Takes the unit from the column's title, or else from the rest of the header. Messages name no file. */
bool syrisc_energy_column_set(struct syrisc_energy_column *self, const struct syrisc_table *table,
                              const struct syrisc_column *column, struct syrisc_error *err);
/* Whether the header's last word on the matter is that the first column holds wavelengths. */
bool syrisc_header_begins_with_wavelength(const struct syrisc_table *table);
double syrisc_energy_column_at(const struct syrisc_energy_column *self, const struct syrisc_table *table,
                               size_t row);

/* Sorts in place, drops repeats and returns the new count. */
size_t syrisc_energies_sort(double *energies, size_t count);
/* How many of the ascending energies do not exceed `energy`. */
size_t syrisc_energies_rank(const double *energies, size_t count, double energy);
