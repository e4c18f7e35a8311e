/* Solves the transport equation in a slab, on a grid of layers and directions. The electrons lose energy
 * steadily by Bethe's law, and each step scatters them by the Goudsmit-Saunderson series of a screened
 * Rutherford cross-section. */
#include "sources/electrons.h"
#include "base/memory.h"
#include "materials/constants.h"

#include <gsl/gsl_integration.h>
#include <gsl/gsl_sf_legendre.h>
#include <math.h>
#include <string.h>
#include <xraylib.h>

enum { DIRECTIONS = 16, AZIMUTHS = 12, LAYERS = SYRISC_TARGET_LAYERS, RANGE_STEPS = 32 };
#define DEEPEST 0.7 /* of their range */
#define LOSS_PER_STEP 0.02
#define FEWEST_LEFT 1e-5

struct transport {
    const struct syrisc_target *target;
    double cosines[DIRECTIONS], weights[DIRECTIONS], legendre[DIRECTIONS][DIRECTIONS];
    double electrons[DIRECTIONS][LAYERS];
};

static double momentum_squared(double energy)
{
    double kinetic = energy / SYRISC_ELECTRON_ENERGY;
    return kinetic * (kinetic + 2);
}

static double speed_squared(double energy)
{
    return 1 - 1 / (1 + momentum_squared(energy));
}

/* Turns squared electron radii per atom into cm2/g. */
static double per_mass(int element)
{
    return 10 * SYRISC_ELECTRON_RADIUS * SYRISC_ELECTRON_RADIUS /
           (SYRISC_ATOMIC_MASS * AtomicWeight(element, NULL));
}

/* Joy and Luo's term keeps it sound for slow electrons. Radiation adds a few per cent for fast ones. */
static double stopping_power(int element, double energy)
{
    double excitation = 1e-3 * (9.76 * element + 58.5 * pow(element, -0.19));
    double kinetic = energy / SYRISC_ELECTRON_ENERGY, total = 1 + kinetic, speed = speed_squared(energy);
    double moller = 1 - speed + (kinetic * kinetic / 8 - (2 * kinetic + 1) * M_LN2) / (total * total);
    double radiated = element * (energy + 100) / 7.2e5;
    return per_mass(element) * 2 * M_PI * SYRISC_ELECTRON_ENERGY * element / speed *
           (2 * log(energy / excitation + 0.85) + log1p(kinetic / 2) + moller) * (1 + radiated);
}

static double range(int element, double energy)
{
    double sum = 0;
    for (int i = 0; i < RANGE_STEPS; i++)
        sum += 1 / stopping_power(element, energy * (i + 0.5) / RANGE_STEPS);
    return sum * energy / RANGE_STEPS;
}

/* How fast each Legendre moment of the directions decays along the path. The screening is Moliere's, as
 * Seltzer tempered it for slow electrons. */
static void find_decay_rates(int element, double energy, double rates[DIRECTIONS])
{
    double momentum = momentum_squared(energy), speed = speed_squared(energy),
           coupling = SYRISC_FINE_STRUCTURE * element;
    double screening =
        pow(SYRISC_FINE_STRUCTURE * cbrt(element) / 1.77, 2) / momentum *
        (1.13 + 3.76 * coupling * coupling / speed * sqrt(energy / (energy + SYRISC_ELECTRON_ENERGY)));
    screening = fmin(screening, 0.1);           /* beyond, the recurrence is unstable */
    double spin = 1.1 + coupling * sqrt(speed); /* roughly Mott's factor */
    double collisions = spin * per_mass(element) * M_PI * element * (element + 1) /
                        (speed * momentum * screening * (1 + screening));
    /* Legendre functions of the second kind. */
    double z = 1 + 2 * screening, before = log1p(1 / screening) / 2, now = z * before - 1;
    rates[0] = 0;
    for (int order = 1; order < DIRECTIONS; order++) {
        rates[order] = collisions * (1 - order * (before - z * now));
        double next = ((2 * order + 1) * z * now - order * before) / (order + 1);
        before = now;
        now = next;
    }
}

static void scatter(struct transport *self, const double rates[DIRECTIONS], double path)
{
    double kept[DIRECTIONS], turned[DIRECTIONS][LAYERS] = {{0}};
    for (int order = 0; order < DIRECTIONS; order++)
        kept[order] = (order + 0.5) * exp(-rates[order] * path);
    for (int to = 0; to < DIRECTIONS; to++)
        for (int from = 0; from < DIRECTIONS; from++) {
            double share = 0;
            for (int order = 0; order < DIRECTIONS; order++)
                share += kept[order] * self->legendre[to][order] * self->legendre[from][order];
            share *= self->weights[to];
            for (int layer = 0; layer < LAYERS; layer++)
                turned[to][layer] += share * self->electrons[from][layer];
        }
    memcpy(self->electrons, turned, sizeof turned);
}

/* `path` is in layers. Those that pass either face are gone. */
static void advance(struct transport *self, double path)
{
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        double shift = fmin(fmax(path * self->cosines[direction], -LAYERS), LAYERS),
               padded[3 * LAYERS + 1] = {0};
        int whole = (int)floor(shift);
        double part = shift - whole, *electrons = self->electrons[direction];
        memcpy(padded + LAYERS + 1, electrons, LAYERS * sizeof *electrons);
        for (int layer = 0; layer < LAYERS; layer++)
            electrons[layer] =
                (1 - part) * padded[LAYERS + 1 + layer - whole] + part * padded[LAYERS + layer - whole];
    }
}

/* The weights of `aimed`, averaged over the azimuths of a direction. */
static void find_gains(const struct syrisc_target *target, double energy, double cosine, double gains[2])
{
    double speed = sqrt(speed_squared(energy)), sine = target->exit_sine;
    double along = cosine * (isinf(target->thickness) ? -sine : sine),
           across = sqrt((1 - cosine * cosine) * (1 - sine * sine));
    gains[0] = gains[1] = 0;
    for (int i = 0; i < AZIMUTHS; i++) {
        double seen = along + across * cos(M_PI * (i + 0.5) / AZIMUTHS), doppler = 1 - speed * seen,
               own = (seen - speed) / doppler;
        double gain = (1 - speed * speed) / (doppler * doppler) / AZIMUTHS;
        gains[0] += gain;
        gains[1] += gain * (1.5 * own * own - 0.5);
    }
}

/* Returns how many electrons are left. */
static double tally(const struct transport *self, double path, struct syrisc_electron_step *step)
{
    double left = 0;
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        double gains[2];
        find_gains(self->target, (step->from + step->to) / 2, self->cosines[direction], gains);
        for (int layer = 0; layer < LAYERS; layer++) {
            double electrons = self->electrons[direction][layer];
            left += electrons;
            step->paths[layer] += (float)(path * electrons);
            step->aimed[0][layer] += (float)(path * electrons * gains[0]);
            step->aimed[1][layer] += (float)(path * electrons * gains[1]);
        }
    }
    return left;
}

static void follow(struct transport *self, double lowest, struct syrisc_electrons *result)
{
    const struct syrisc_target *target = self->target;
    double energy = target->electron_energy, travelled = 0, left = 1;
    double whole_range = range(target->element, energy),
           depth = fmin(target->thickness, DEEPEST * whole_range);
    result->layer = depth / LAYERS;
    self->electrons[DIRECTIONS - 1][0] = 1;
    while (result->count < SYRISC_ELECTRON_STEPS && energy > lowest && left > FEWEST_LEFT) {
        /* Short steps at first resolve a thin target, and long ones at last move little. */
        double stopping = stopping_power(target->element, energy), rates[DIRECTIONS];
        double loss =
            fmin(fmax(LOSS_PER_STEP * energy, LOSS_PER_STEP / 4 * target->electron_energy), energy / 8);
        loss = fmin(loss, stopping * fmax(result->layer, travelled / 16));
        struct syrisc_electron_step *step = &result->steps[result->count++];
        step->from = energy;
        step->to = energy -= loss;
        double path = loss / stopping_power(target->element, energy + loss / 2);
        find_decay_rates(target->element, energy + loss / 2, rates);
        tally(self, path / 2, step);
        advance(self, path / 2 / result->layer);
        scatter(self, rates, path);
        advance(self, path / 2 / result->layer);
        left = tally(self, path / 2, step);
        travelled += path;
    }
}

struct syrisc_electrons *syrisc_electrons_follow(const struct syrisc_target *target, double lowest,
                                                 struct syrisc_error *err)
{
    struct transport transport = {.target = target};
    gsl_integration_glfixed_table *rule = gsl_integration_glfixed_table_alloc(DIRECTIONS); /* a static one */
    for (size_t i = 0; i < DIRECTIONS; i++) {
        gsl_integration_glfixed_point(-1, 1, i, &transport.cosines[i], &transport.weights[i], rule);
        gsl_sf_legendre_Pl_array(DIRECTIONS - 1, transport.cosines[i], transport.legendre[i]);
    }
    gsl_integration_glfixed_table_free(rule);
    struct syrisc_electrons *result = syrisc_calloc(1, sizeof *result, err);
    if (result)
        follow(&transport, lowest, result);
    return result;
}
