/* Electrons slow down by Bethe's law and radiate by the Bethe-Heitler cross-section with an Elwert factor.
 * Love and Scott give the loss to backscatter, and Ebel the depth of emission and the strength of the lines.
 */
#include "sources/anode.h"
#include "base/memory.h"
#include "materials/constants.h"

#include <xraylib.h>

enum { SLOWING_STEPS = 24, FLUORESCENCE_STEPS = 32 };
#define ELECTRONS_PER_MILLICOULOMB (1e-3 / SYRISC_ELECTRON_CHARGE)
#define HIGHEST_FITTED_OVERVOLTAGE 10.0

/* Per atom, in keV times squared electron radii. Joy and Luo's term keeps it sound for slow electrons. */
static double stopping_power(int element, double energy)
{
    double excitation = 1e-3 * (9.76 * element + 58.5 * pow(element, -0.19));
    double kinetic = energy / SYRISC_ELECTRON_ENERGY, total = 1 + kinetic,
           speed_squared = 1 - 1 / (total * total);
    double moller = 1 - speed_squared + (kinetic * kinetic / 8 - (2 * kinetic + 1) * M_LN2) / (total * total);
    return 2 * M_PI * SYRISC_ELECTRON_ENERGY * element / speed_squared *
           (2 * log(energy / excitation + 0.85) + log1p(kinetic / 2) + moller);
}

/* Per keV of the photon, in squared electron radii. Energies e and momenta p, before (0) and after (1), are
 * in units of the electron's mass. */
static double cross_section(int element, double electron_energy, double photon_energy)
{
    double k = photon_energy / SYRISC_ELECTRON_ENERGY, e0 = 1 + electron_energy / SYRISC_ELECTRON_ENERGY,
           e1 = e0 - k;
    double p0 = sqrt(e0 * e0 - 1), p1 = sqrt(e1 * e1 - 1), e = e0 * e1, p = p0 * p1;
    double a0 = 2 * log(e0 + p0) / (p0 * p0 * p0), a1 = 2 * log(e1 + p1) / (p1 * p1 * p1);
    double bracket = 8 * e / (3 * p) + k * k * (e * e + p * p) / (p * p * p) +
                     k / (2 * p) * ((e + p0 * p0) * a0 - (e + p1 * p1) * a1 + 2 * k * e / (p * p));
    double born = 4.0 / 3 - 2 * e * (p0 * p0 + p1 * p1) / (p * p) + a0 * e1 + a1 * e0 - a0 * a1 * p * p +
                  2 * log((e + p - 1) / k) * bracket;
    /* Elwert's factor, written with momenta, cancels the Born cross-section's p1 / p0. */
    double coulomb = 2 * M_PI * SYRISC_FINE_STRUCTURE * element;
    return SYRISC_FINE_STRUCTURE * element * element / photon_energy * born * expm1(-coulomb * e0 / p0) /
           expm1(-coulomb * e1 / p1);
}

static double backscattered_share(const struct syrisc_anode *self)
{
    double x = log(self->element);
    return (0.1904 + x * (-0.2236 + x * (0.1292 - 0.0149 * x))) *
           pow(self->electron_energy, 0.1382 - 0.9211 / sqrt(self->element));
}

/* What is left of a process with this threshold, since some electrons leave the target. */
static double backscatter_factor(const struct syrisc_anode *self, double threshold)
{
    double overvoltage = fmin(self->electron_energy / threshold, HIGHEST_FITTED_OVERVOLTAGE),
           x = log(overvoltage);
    double first = x * (0.33148 + x * (0.05596 + x * (-0.06339 + x * 0.00947)));
    double second = x * (2.87898 + x * (-1.51307 + x * (0.81312 - x * 0.08241))) / overvoltage;
    double share = backscattered_share(self);
    return 1 - share * pow(first + share * second, 1.67);
}

/* The share that gets out, of photons made evenly down to twice the mean depth of a process with this
 * threshold. */
static double escaping_share(const struct syrisc_anode *self, double threshold, double energy)
{
    double voltage = self->electron_energy, x = log(voltage / threshold), share = backscattered_share(self);
    double range = AtomicWeight(self->element, NULL) / self->element *
                   (0.787e-5 * sqrt(0.0135 * self->element) * pow(voltage, 1.5) +
                    0.735e-6 * voltage * voltage); /* g/cm2 */
    double depth = range * x * (0.49269 + share * (-1.0987 + 0.78557 * share)) /
                   (0.70256 + share * (-1.09865 + 1.0046 * share) + x);
    double incidence =
        fmax(cos(self->takeoff_angle), M_SQRT1_2); /* steeper anodes are not struck at grazing angles */
    double path = 2 * depth * CS_Photo(self->element, energy, NULL) * incidence / sin(self->takeoff_angle);
    return path > 0 ? -expm1(-path) / path : 1;
}

/* Bremsstrahlung within the target, before any is absorbed. */
static double generated(const struct syrisc_anode *self, double energy)
{
    double span = self->electron_energy - energy, sum = 0;
    if (span < 1e-6 * energy)
        return 0;
    for (int i = 0; i < SLOWING_STEPS; i++) {
        double electron = energy + span * (i + 0.5) / SLOWING_STEPS;
        sum += cross_section(self->element, electron, energy) / stopping_power(self->element, electron);
    }
    return sum * span / SLOWING_STEPS * backscatter_factor(self, energy) / (4 * M_PI);
}

double syrisc_anode_continuum(const struct syrisc_anode *self, double energy)
{
    return energy < self->electron_energy ? generated(self, energy) * escaping_share(self, energy, energy)
                                          : 0;
}

/* Ebel's constants, in photons per steradian and millicoulomb, include the shell's electrons. */
static const struct shell {
    int shell, first_line, last_line, yield_shell;
    double strength;
} shells[] = {
    {K_SHELL, KL1_LINE, KP5_LINE, K_SHELL, 5e13 * 2 * 0.35},
    {L1_SHELL, L1L2_LINE, L1P5_LINE, L3_SHELL, 0.71e13 * 8 * 0.25},
    {L2_SHELL, L2L3_LINE, L2Q1_LINE, L3_SHELL, 2.70e13 * 8 * 0.25},
    {L3_SHELL, L3M1_LINE, L3Q1_LINE, L3_SHELL, 4.94e13 * 8 * 0.25},
};

/* Photons of a whole shell from the electrons' own impacts. */
static double impact_photons(const struct syrisc_anode *self, const struct shell *shell, double edge)
{
    int element = self->element;
    double u = self->electron_energy / edge;
    double ionisations =
        u * log(u) + 1 - u + 16.05 * sqrt(0.0135 * element / edge) * (sqrt(u) * log(u) + 2 * (1 - sqrt(u)));
    bool loses_vacancies = (shell->shell == L1_SHELL || shell->shell == L2_SHELL) && element < 80;
    double coster_kronig = loses_vacancies ? fmax(0, -0.4814 + element * (0.03781 - 2.413e-4 * element)) : 1;
    return shell->strength / ELECTRONS_PER_MILLICOULOMB / element * ionisations * coster_kronig *
           backscatter_factor(self, edge) * FluorYield(element, shell->yield_shell, NULL);
}

/* Half of the bremsstrahlung goes into the target, and excites the line on its way. */
static double fluorescent_photons(const struct syrisc_anode *self, int line, double edge, double line_energy)
{
    double step = log(self->electron_energy / edge) / FLUORESCENCE_STEPS, sum = 0;
    double way_out = CS_Total(self->element, line_energy, NULL) / sin(self->takeoff_angle);
    for (int i = 0; i < FLUORESCENCE_STEPS; i++) {
        double energy = edge * exp((i + 0.5) * step), way_in = CS_Total(self->element, energy, NULL);
        sum += generated(self, energy) * energy * step * CS_FluorLine(self->element, line, energy, NULL) *
               log1p(way_out / way_in) / (2 * way_out);
    }
    return sum;
}

bool syrisc_anode_lines(const struct syrisc_anode *self, struct syrisc_packets *lines,
                        struct syrisc_error *err)
{
    for (const struct shell *shell = shells; shell < shells + SYRISC_COUNT_OF(shells); shell++) {
        double edge = EdgeEnergy(self->element, shell->shell, NULL);
        if (edge < SYRISC_ANODE_LOWEST || edge >= self->electron_energy)
            continue;
        for (int line = shell->first_line; line >= shell->last_line; line--) {
            double energy = LineEnergy(self->element, line, NULL), rate = RadRate(self->element, line, NULL);
            if (energy < SYRISC_ANODE_LOWEST || rate <= 0)
                continue;
            double photons =
                rate * impact_photons(self, shell, edge) + fluorescent_photons(self, line, edge, energy);
            if (!syrisc_packets_add(
                    lines,
                    (struct syrisc_packet){.energy = energy,
                                           .photons = photons * escaping_share(self, edge, energy)},
                    err))
                return false;
        }
    }
    return true;
}
