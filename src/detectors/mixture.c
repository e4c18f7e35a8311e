#include "detectors/mixture.h"

#include "base/memory.h"
#include "base/physics.h"
#include "base/quadrature.h"

/* By so much a transfer function may be off, at any of so many frequencies in even ratios. */
static const double ALLOWED = 3e-4;
enum { FREQUENCIES = 32 };

static double transfer(const double *logarithms, const double *weights, size_t count, double logarithm)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += weights[i] * exp(-exp(logarithms[i] - logarithm));
    return sum;
}

/* Gauss rules in the logarithm of the whole variance, a pixel's included, in which a Gaussian's transfer is
 * equally smooth at every frequency. */
bool syrisc_mixture_add(struct syrisc_mixture *self, struct syrisc_continuum continuum, double share,
                        double shared, const double pitch[2], struct syrisc_error *err)
{
    double *logarithms = syrisc_calloc(continuum.count, sizeof *logarithms, err);
    if (!logarithms)
        return false;
    double least = pow(shared / SYRISC_FWHM_PER_SIGMA, 2) + pow(fmin(pitch[0], pitch[1]), 2) / 24;
    double total = 0, widest = 0, exact[FREQUENCIES], error = INFINITY;
    for (size_t i = 0; i < continuum.count; i++) {
        logarithms[i] = log1p(continuum.variances[i] / least);
        widest = fmax(widest, logarithms[i]);
        total += continuum.weights[i];
    }
    double step = (widest + 4) / FREQUENCIES;
    for (int k = 0; k < FREQUENCIES; k++)
        exact[k] = transfer(logarithms, continuum.weights, continuum.count, k * step - 2);
    struct syrisc_rule rule = {0};
    bool ok = true;
    for (size_t nodes = 1; ok && error > ALLOWED && self->count + nodes <= SYRISC_MOST_PARTS; nodes++) {
        ok = syrisc_gauss_rule(logarithms, continuum.weights, continuum.count, nodes, &rule, err);
        error = 0;
        for (int k = 0; ok && k < FREQUENCIES; k++)
            error =
                fmax(error, fabs(transfer(rule.nodes, rule.weights, rule.count, k * step - 2) - exact[k]) *
                                share / total);
    }
    for (size_t k = 0; ok && k < rule.count; k++) {
        double variance = least * expm1(rule.nodes[k]);
        self->parts[self->count++] = (struct syrisc_part){
            share * rule.weights[k] / total, {variance / pow(pitch[0], 2), variance / pow(pitch[1], 2)}};
    }
    free(logarithms);
    return ok;
}

double syrisc_mixture_widest(const struct syrisc_mixture *self, int axis)
{
    double widest = 0;
    for (size_t i = 0; i < self->count; i++)
        widest = fmax(widest, self->parts[i].variance[axis]);
    return widest;
}
