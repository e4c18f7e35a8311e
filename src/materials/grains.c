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

/* The same for a unit disc. */
static double lone_fibre_covariance(double apart)
{
    double reach = sqrt(fmax(4 - apart * apart, 0)), sum = 0;
    for (int i = 0; i < SIMPSON_STEPS; i++) {
        double half = fmin(hypot(apart, reach * i / SIMPSON_STEPS) / 2, 1);
        sum += (i ? 2 << i % 2 : 1) * (acos(half) - half * sqrt(1 - half * half));
    }
    return 4 / M_PI * reach * sum / (3 * SIMPSON_STEPS);
}

/* Of hard discs of unit radius, in Rosenfeld's approximation. */
static double fibre_structure_factor(double share, double wavenumber)
{
    double g = pow(1 - share, -1.5), stiffness = (1 + share) / pow(1 - share, 3);
    double a = 1 + (2 * share - 1) * stiffness + 2 * share * g,
           b = (1 - share) * stiffness - 1 - 3 * share * g;
    double form = gsl_sf_bessel_J1(wavenumber) / wavenumber;
    return 1 / (1 + 4 * (a * form * form + b * gsl_sf_bessel_J0(wavenumber) * form +
                         share * g * gsl_sf_bessel_J1(2 * wavenumber) / wavenumber));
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

/* What its neighbours add to a grain's spectrum, for each unit of the wavenumber. */
static double packing_at(const struct syrisc_fine_grains *self, double q)
{
    if (syrisc_grains_are_fibres(self))
        return pow(2 * gsl_sf_bessel_J1(q) / q, 2) * (fibre_structure_factor(self->share, q) - 1);
    return 2.0 / 3 * pow(3 * (sin(q) - q * cos(q)) / (q * q * q), 2) *
           (structure_factor(self->share, q) - 1) * q;
}

/* Of a unit grain among others of its size. */
static double packed_covariance(const double *packing, bool is_fibre, double apart)
{
    double sum = is_fibre ? lone_fibre_covariance(apart) : lone_covariance(apart);
    for (int i = 0; i < WAVENUMBERS && apart < PACKING_REACH; i++) {
        double angle = (i + 0.5) * HIGHEST_WAVENUMBER / WAVENUMBERS * apart;
        sum += packing[i] * (is_fibre ? cos(angle) : gsl_sf_bessel_J0(angle));
    }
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
    for (int i = 0; i < WAVENUMBERS; i++)
        packing[i] = packing_at(self, (i + 0.5) * step) * step;
    for (int i = 0; i <= SYRISC_CORRELATION_NODES; i++)
        unit[i] = packed_covariance(packing, syrisc_grains_are_fibres(self),
                                    PACKING_REACH * pow((double)i / SYRISC_CORRELATION_NODES, 2));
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

bool syrisc_grains_contrast(const struct syrisc_fine_grains *self, double energy, double *contrast,
                            struct syrisc_error *err)
{
    struct syrisc_index index, around;
    if (!syrisc_material_index(self->material, energy, &index, err) ||
        !syrisc_material_index(self->around, energy, &around, err))
        return false;
    *contrast = pow(2 * M_PI * (index.delta - around.delta) / syrisc_wavelength(energy), 2);
    return true;
}

/* Fibres scatter across their shadows only, and more as they lean towards the beam. Once a ray stays in one
 * through all of the depth, they scatter alike in all directions. */
double syrisc_grains_variance(const struct syrisc_fine_grains *self, const double shear[2],
                              const struct syrisc_pose *pose, double depth)
{
    if (!syrisc_grains_are_fibres(self))
        return self->covariances[0] - look_up(self->covariances, hypot(shear[0], shear[1]) / self->reach);
    double along[2] = {0, 0}, least = fmin(fmax(2 * self->radius / depth, 1e-6), 1);
    for (int i = 0; i < 6; i++)
        along[i / 3] += pose->rotation[i / 3][i % 3] * self->direction[i % 3];
    double sine = fmax(hypot(along[0], along[1]), least);
    double across = hypot(shear[0] * along[1] - shear[1] * along[0],
                          sqrt(fmax(least * least - along[0] * along[0] - along[1] * along[1], 0)) *
                              hypot(shear[0], shear[1]));
    return (self->covariances[0] - look_up(self->covariances, across / sine / self->reach)) / sine;
}
