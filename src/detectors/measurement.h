/* A measured quantity against wavelength or energy. It is linear between its rows and ends with them. */
#pragma once
#include "io/inputs.h"

enum syrisc_abscissa { SYRISC_BY_WAVELENGTH, SYRISC_BY_ENERGY };

struct syrisc_measurement {
    double *x, *y; /* x ascends, in metres or keV; y is not negative */
    size_t count;
    double peak;
};

/* Reads the first two columns, in either order of rows. Clear it after a failure too. */
bool syrisc_measurement_read(struct syrisc_measurement *self, const char *path, enum syrisc_abscissa abscissa,
                             struct syrisc_inputs *inputs, struct syrisc_error *err);
/* NAN outside the table. */
double syrisc_measurement_at(const struct syrisc_measurement *self, double x);
void syrisc_measurement_clear(struct syrisc_measurement *self);
