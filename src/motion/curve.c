#include "motion/curve.h"

#include <math.h>

static bool check_knots(const double *knots, size_t count, struct syrisc_error *err)
{
    if (count < 2)
        return syrisc_refuse(err, "a path needs at least two different points");
    for (size_t i = 1; i < count; i++)
        if (!(knots[i] - knots[i - 1] > 1e-18))
            return syrisc_refuse(err,
                                 "the values must rise, but number %zu (%g) does not exceed the one before",
                                 i + 1, knots[i]);
    return true;
}

gsl_spline *syrisc_curve_create(const double *knots, const double *values, size_t count,
                                enum syrisc_interpolation interpolation, bool closed,
                                struct syrisc_error *err)
{
    if (!check_knots(knots, count, err))
        return NULL;
    const gsl_interp_type *type = count == 2 || interpolation == SYRISC_LINEAR ? gsl_interp_linear
                                  : interpolation == SYRISC_MONOTONE           ? gsl_interp_steffen
                                  : closed                                     ? gsl_interp_cspline_periodic
                                                                               : gsl_interp_cspline;
    gsl_spline *self = gsl_spline_alloc(type, count);
    if (self && !gsl_spline_init(self, knots, values, count))
        return self;
    gsl_spline_free(self);
    syrisc_fail(err, "cannot fit a spline to %zu points", count);
    return NULL;
}

static double within(const gsl_spline *self, double at)
{
    return fmin(fmax(at, self->x[0]), self->x[self->size - 1]);
}

double syrisc_curve_value(const gsl_spline *self, double at)
{
    return gsl_spline_eval(self, within(self, at), NULL);
}

double syrisc_curve_slope(const gsl_spline *self, double at)
{
    return gsl_spline_eval_deriv(self, within(self, at), NULL);
}

size_t syrisc_curve_piece(const gsl_spline *self, double at)
{
    return gsl_interp_bsearch(self->x, at, 0, self->size - 1);
}
