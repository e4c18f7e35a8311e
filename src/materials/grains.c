#include "materials/grains.h"
#include "materials/internal.h"

#include <gsl/gsl_sf_bessel.h>

/* In radii: of the correlations that packing causes, and of the wavenumbers that it changes. */
static const double PACKING_REACH = 12, HIGHEST_WAVENUMBER = 30;
enum { SIZES = 25, WAVENUMBERS = 900, SIMPSON_STEPS = 128 };

const struct syrisc_fine_grains *syrisc_material_grains(const struct syrisc_material *self)
{
    return self->grains;
}

/* The overlap of a unit ball with its shifted copy, as a share of it, summed along the beam. */
static double lone_covariance(double apart)
{
    double half = apart / 2, square = half * half;
    if (half <= 0 || half >= 1)
        return half <= 0 ? 1.5 : 0;
    double root = sqrt(1 - square);
    return 1.5 * (root * (1 + square / 2) + 2 * square * (1 - square / 4) * log(half / (1 + root)));
}

/* Of hard spheres of unit radius, from the direct correlation function of Percus and Yevick. */
static double structure_factor(double share, double wavenumber)
{
    double rest = pow(1 - share, 4), a = pow(1 + 2 * share, 2) / rest,
           b = -6 * share * pow(1 + share / 2, 2) / rest, sum = 0;
    for (int i = 1; i <= SIMPSON_STEPS; i++) {
        double x = (double)i / SIMPSON_STEPS;
        sum += (i == SIMPSON_STEPS ? 1 : 2 << i % 2) * (a + b * x + share * a / 2 * x * x * x) * x *
               sin(2 * wavenumber * x) / (2 * wavenumber);
    }
    return 1 / (1 + 24 * share * sum / (3 * SIMPSON_STEPS));
}

/* The same as lone_covariance, among others of its size. `packing` is what those add to its spectrum. */
static double packed_covariance(const double *packing, double apart)
{
    double sum = lone_covariance(apart);
    for (int i = 0; i < WAVENUMBERS && apart < PACKING_REACH; i++)
        sum += packing[i] * gsl_sf_bessel_J0((i + 0.5) * HIGHEST_WAVENUMBER / WAVENUMBERS * apart);
    return sum;
}

static double look_up(const double *nodes, double part)
{
    double at = sqrt(part) * SYRISC_CORRELATION_NODES;
    if (!(at < SYRISC_CORRELATION_NODES))
        return 0;
    int node = (int)at;
    /* Linear in the distance, and in its square near 0, where the covariance is a parabola. */
    double share = node < 32 ? (pow(at, 4) - pow(node, 4)) / (pow(node + 1, 4) - pow(node, 4))
                             : (at * at - node * node) / (2 * node + 1);
    return nodes[node] + share * (nodes[node + 1] - nodes[node]);
}

/* Each size is taken to lie among its like. The radius is the median of the grains' volume. */
void syrisc_grains_correlate(struct syrisc_fine_grains *self)
{
    double packing[WAVENUMBERS], unit[SYRISC_CORRELATION_NODES + 1], step = HIGHEST_WAVENUMBER / WAVENUMBERS;
    for (int i = 0; i < WAVENUMBERS; i++) {
        double q = (i + 0.5) * step, form = 3 * (sin(q) - q * cos(q)) / (q * q * q);
        packing[i] = 2.0 / 3 * form * form * (structure_factor(self->share, q) - 1) * q * step;
    }
    for (int i = 0; i <= SYRISC_CORRELATION_NODES; i++)
        unit[i] = packed_covariance(packing, PACKING_REACH * pow((double)i / SYRISC_CORRELATION_NODES, 2));
    self->reach = PACKING_REACH * self->radius * exp(2 * self->spread);
    for (int i = 0; i <= SYRISC_CORRELATION_NODES; i++) {
        double apart = self->reach * pow((double)i / SYRISC_CORRELATION_NODES, 2), sum = 0, total = 0;
        for (int k = 0; k < SIZES; k++) {
            double deviate = 10.0 * k / (SIZES - 1) - 5, radius = self->radius * exp(self->spread * deviate);
            total += exp(-deviate * deviate / 2);
            sum += exp(-deviate * deviate / 2) * radius * look_up(unit, apart / radius / PACKING_REACH);
        }
        self->covariances[i] = self->share * sum / total;
    }
}

bool syrisc_grains_extinction(const struct syrisc_fine_grains *self, double energy, double shear,
                              double *extinction, struct syrisc_error *err)
{
    struct syrisc_index index, around;
    if (!syrisc_material_index(self->material, energy, &index, err) ||
        !syrisc_material_index(self->around, energy, &around, err))
        return false;
    *extinction = pow(2 * M_PI * (index.delta - around.delta) / syrisc_wavelength(energy), 2) *
                  (self->covariances[0] - look_up(self->covariances, shear / self->reach));
    return true;
}
