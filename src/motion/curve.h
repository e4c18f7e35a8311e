/* A function of one variable through given points, on GSL. GSL aborts on bad arguments, so they stop here. */
#pragma once
#include "base/error.h"

#include <gsl/gsl_spline.h>

enum syrisc_interpolation { SYRISC_SPLINE, SYRISC_MONOTONE, SYRISC_LINEAR };

/* `knots` must rise. A closed curve ends on its first value. Free it with gsl_spline_free. */
gsl_spline *syrisc_curve_create(const double *knots, const double *values, size_t count,
                                enum syrisc_interpolation interpolation, bool closed,
                                struct syrisc_error *err);
/* Beyond an end, these answer for that end. Thread-safe. */
double syrisc_curve_value(const gsl_spline *self, double at);
double syrisc_curve_slope(const gsl_spline *self, double at);
/* The piece between two knots that holds `at`, or the nearest one. */
size_t syrisc_curve_piece(const gsl_spline *self, double at);
