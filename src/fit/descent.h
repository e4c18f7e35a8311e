/* Levenberg-Marquardt steps by GSL, within the bounds. */
#pragma once
#include "fit/fit.h"

struct syrisc_descent;

struct syrisc_descent *syrisc_descent_create(struct syrisc_fit *fit, struct syrisc_error *err);
void syrisc_descent_destroy(struct syrisc_descent *self);

/* Begins anew, as it must when the weights, the smoothing or the tolerance have changed. */
void syrisc_descent_begin(struct syrisc_descent *self, int level, bool is_central);
/* Moves the fit to better values, with their slopes and linear problem. It gives up, with `*has_moved` false,
 * where a step would change the residuals by less than the square `least`, or after so many `tries`. */
bool syrisc_descent_step(struct syrisc_descent *self, double least, size_t tries, bool *has_moved,
                         struct syrisc_error *err);

/* Whether values lie within so many steps of the differences from others. */
bool syrisc_fit_is_near(const struct syrisc_fit *fit, const double *values, const double *others,
                        double steps);
