/* The electrons radiate and ionise in each layer of the target, and the layers on the way out absorb. The
 * numbers marked as calibrated were adjusted once, so that whole spectra of W, Mo and Rh agree with SpekPy's.
 */
#include "sources/anode.h"
#include "base/memory.h"
#include "materials/constants.h"
#include "materials/elements.h"

#include <xraylib.h>

enum { NODES = 48, LAYERS = SYRISC_TARGET_LAYERS, SHELLS = L3_SHELL + 1 };
enum { EXCITING_ENERGIES = 12, EXCITING_LAYERS = 6, EXCITING_DIRECTIONS = 4 };
#define TIP 4e-3             /* the share of the voltage that the nodes resolve below it */
#define RYDBERG 13.605693e-3 /* keV */
#define FAINTEST_LINE 1e-3   /* of its shell's photons */

struct syrisc_anode {
    struct syrisc_target target;
    double layer, per_atom; /* the last turns m2 an atom into cm2/g */
    /* Photons per logarithm of the energy, made in each layer: in all directions, and 4 pi times those per
     * steradian along the beam. The nodes are even steps of `stretch`. */
    double first_stretch, stretch_step;
    double made[NODES][LAYERS], aimed[NODES][LAYERS];
};

/* Crowds the nodes at both ends of the spectrum. */
static double stretch(const struct syrisc_anode *self, double energy)
{
    return log(energy / ((1 + TIP) * self->target.electron_energy - energy));
}

static double node_energy(const struct syrisc_anode *self, int node)
{
    return (1 + TIP) * self->target.electron_energy /
           (1 + exp(-self->first_stretch - node * self->stretch_step));
}

/* Per atom and logarithm of the photon's energy: Bethe and Heitler's, for a screened nucleus and with
 * Elwert's factor. Energies e and momenta p, before (0) and after (1), are in units of the electron's mass.
 */
static double bremsstrahlung(int element, double electron_energy, double photon_energy)
{
    double k = photon_energy / SYRISC_ELECTRON_ENERGY, e0 = 1 + electron_energy / SYRISC_ELECTRON_ENERGY,
           e1 = e0 - k;
    double p0 = sqrt(e0 * e0 - 1), p1 = sqrt(e1 * e1 - 1), e = e0 * e1, p = p0 * p1;
    double a0 = 2 * log(e0 + p0) / (p0 * p0 * p0), a1 = 2 * log(e1 + p1) / (p1 * p1 * p1);
    double bracket = 8 * e / (3 * p) + k * k * (e * e + p * p) / (p * p * p) +
                     k / (2 * p) * ((e + p0 * p0) * a0 - (e + p1 * p1) * a1 + 2 * k * e / (p * p));
    double born = p1 / p0 *
                  (4.0 / 3 - 2 * e * (p0 * p0 + p1 * p1) / (p * p) + a0 * e1 + a1 * e0 - a0 * a1 * p * p +
                   2 * log((e + p - 1) / k) * bracket);
    double coupling = SYRISC_FINE_STRUCTURE * element, before = 2 * M_PI * coupling * e0 / p0,
           after = 2 * M_PI * coupling * e1 / p1;
    double elwert = after / before * expm1(-before) / expm1(-after);
    /* Squared momenta: that of the electron cloud (calibrated), and the least and the most that the atom
     * takes up. */
    double cloud = pow(1.25 * SYRISC_FINE_STRUCTURE * cbrt(element), 2), least = pow((p0 - p1) / e0, 2),
           most = pow((p0 + p1) / e0, 2);
    double screened =
        (log((most + cloud) / (least + cloud)) + cloud / (most + cloud) - cloud / (least + cloud)) /
        log(most / least);
    /* Calibrated. It tends to 1 for light atoms, where the Born approximation holds. */
    double speed = p0 / e0, tip = pow(photon_energy / electron_energy, 4);
    double beyond_born = exp(
        coupling * (-1.175 + speed * (3.09 - 1.36 * speed) + tip * (1.33 - 1.12 * coupling + 0.46 * speed)));
    return SYRISC_FINE_STRUCTURE * pow(element * SYRISC_ELECTRON_RADIUS, 2) * born * elwert * screened *
           beyond_born;
}

static void radiate(struct syrisc_anode *self, const struct syrisc_electrons *electrons)
{
    self->first_stretch = stretch(self, SYRISC_ANODE_LOWEST);
    self->stretch_step = (stretch(self, self->target.electron_energy) - self->first_stretch) / (NODES - 1);
    for (int node = 0; node < NODES - 1; node++) {
        double energy = node_energy(self, node);
        for (const struct syrisc_electron_step *step = electrons->steps;
             step < electrons->steps + electrons->count && step->from > energy * (1 + 1e-6); step++) {
            double end = fmax(step->to, energy);
            double chance = self->per_atom *
                            bremsstrahlung(self->target.element, (step->from + end) / 2, energy) *
                            (step->from - end) / (step->from - step->to);
            /* An electron that gives up all its energy radiates much like a dipole along its path. */
            double dipole = 0.2 - 0.9 * energy / ((step->from + end) / 2);
            for (int layer = 0; layer < LAYERS; layer++) {
                self->made[node][layer] += chance * step->paths[layer];
                self->aimed[node][layer] += chance * (step->aimed[0][layer] + dipole * step->aimed[1][layer]);
            }
        }
    }
}

static void interpolate(const struct syrisc_anode *self, const double table[NODES][LAYERS], double energy,
                        double photons[LAYERS])
{
    double steps = (stretch(self, energy) - self->first_stretch) / self->stretch_step, weights[4];
    int node = (int)fmin(fmax(steps, 1), NODES - 3);
    for (int i = 0; i < 4; i++)
        weights[i] = syrisc_cubic((const double[]){i == 0, i == 1, i == 2, i == 3}, steps - node);
    for (int layer = 0; layer < LAYERS; layer++)
        photons[layer] = weights[0] * table[node - 1][layer] + weights[1] * table[node][layer] +
                         weights[2] * table[node + 1][layer] + weights[3] * table[node + 2][layer];
}

/* Along the beam, per depth. */
static double attenuation(const struct syrisc_anode *self, double energy)
{
    return CS_Total(self->target.element, energy, NULL) / self->target.exit_sine;
}

/* What gets out, of photons that are made evenly within each layer. */
static double escaping(const struct syrisc_anode *self, const double photons[LAYERS], double energy)
{
    bool transmits = isfinite(self->target.thickness);
    double rate = attenuation(self, energy), passed = exp(-rate * self->layer), sum = 0;
    for (int i = 0; i < LAYERS; i++)
        sum = sum * passed + photons[transmits ? i : LAYERS - 1 - i];
    double beyond = transmits ? self->target.thickness - LAYERS * self->layer : 0;
    return fmax(sum, 0) * syrisc_mean_decay(rate * self->layer) * exp(-rate * beyond) / (4 * M_PI);
}

double syrisc_anode_continuum(const struct syrisc_anode *self, double energy)
{
    if (!(energy < self->target.electron_energy))
        return 0;
    double photons[LAYERS];
    interpolate(self, self->aimed, energy, photons);
    return escaping(self, photons, energy) / energy;
}

/* Casnati's, for each electron of a shell with this edge. */
static double ionisation(double edge, double energy)
{
    double u = energy / edge, i = edge / SYRISC_ELECTRON_ENERGY, t = energy / SYRISC_ELECTRON_ENERGY,
           bound = (1 + i) * (1 + i);
    double relativity = (2 + i) / (2 + t) * (1 + t) * (1 + t) / bound *
                        pow((i + t) * (2 + t) * bound / (t * (2 + t) * bound + i * (2 + i)), 1.5);
    double threshold = 1 + 0.3 * pow(u, -12); /* calibrated */
    double bohr_radius = SYRISC_ELECTRON_RADIUS / (SYRISC_FINE_STRUCTURE * SYRISC_FINE_STRUCTURE);
    return bohr_radius * bohr_radius * relativity * pow(edge / RYDBERG, -2.0318 + (0.316 - 0.1135 / u) / u) *
           10.57 * exp((0.317 / u - 1.736) / u) * log(u) / u * threshold;
}

/* The vacancies that electrons make in each layer, with those that move up from a deeper L shell. */
static void ionise(const struct syrisc_anode *self, const struct syrisc_electrons *electrons,
                   double vacancies[SHELLS][LAYERS])
{
    int element = self->target.element;
    for (int shell = K_SHELL; shell < SHELLS; shell++) {
        double edge = EdgeEnergy(element, shell, NULL);
        double occupants = (shell == L3_SHELL ? 4 : 2) * (shell == K_SHELL ? 0.88 : 1.12); /* calibrated */
        for (const struct syrisc_electron_step *step = electrons->steps;
             edge > SYRISC_ANODE_LOWEST && step < electrons->steps + electrons->count && step->from > edge;
             step++) {
            double end = fmax(step->to, edge);
            double chance = self->per_atom * occupants * ionisation(edge, (step->from + end) / 2) *
                            (step->from - end) / (step->from - step->to);
            for (int layer = 0; layer < LAYERS; layer++)
                vacancies[shell][layer] += chance * step->paths[layer];
        }
    }
    double l12 = CosKronTransProb(element, FL12_TRANS, NULL),
           l13 = CosKronTransProb(element, FL13_TRANS, NULL),
           l23 = CosKronTransProb(element, FL23_TRANS, NULL);
    for (int layer = 0; layer < LAYERS; layer++) {
        vacancies[L2_SHELL][layer] += l12 * vacancies[L1_SHELL][layer];
        vacancies[L3_SHELL][layer] += l13 * vacancies[L1_SHELL][layer] + l23 * vacancies[L2_SHELL][layer];
    }
}

/* For a photon that starts at `depth` from the exit face, in any direction: its path in the target, weighted
 * by what gets out from each point of it. The rates are per depth. */
static double exciting_path(double depth, double thickness, double own_rate, double exit_rate)
{
    double sum = 0;
    for (int i = 0; i < EXCITING_DIRECTIONS; i++) {
        double root = (i + 0.5) / EXCITING_DIRECTIONS,
               rate = own_rate / (root * root); /* root of the cosine */
        double inwards =
            exp(-exit_rate * depth) * -expm1(-(rate + exit_rate) * (thickness - depth)) / (rate + exit_rate);
        double outwards =
            depth * exp(-fmin(rate, exit_rate) * depth) * syrisc_mean_decay(fabs(rate - exit_rate) * depth);
        sum += (inwards + outwards) / root;
    }
    return sum / EXCITING_DIRECTIONS;
}

/* What the bremsstrahlung excites on its way through the target. */
static double fluorescence(const struct syrisc_anode *self, int line, double edge, double line_energy)
{
    const struct syrisc_target *target = &self->target;
    double step = log(target->electron_energy / edge) / EXCITING_ENERGIES,
           exit_rate = attenuation(self, line_energy), sum = 0;
    for (int i = 0; i < EXCITING_ENERGIES; i++) {
        double energy = edge * exp((i + 0.5) * step), photons[LAYERS];
        double chance = step * CS_FluorLine(target->element, line, energy, NULL),
               own_rate = CS_Total(target->element, energy, NULL);
        interpolate(self, self->made, energy, photons);
        for (int first = 0; first < LAYERS; first += EXCITING_LAYERS) {
            double depth = (first + EXCITING_LAYERS / 2.0) * self->layer, made = 0;
            for (int layer = first; layer < first + EXCITING_LAYERS; layer++)
                made += photons[layer];
            sum += chance * made *
                   exciting_path(isinf(target->thickness) ? depth : target->thickness - depth,
                                 target->thickness, own_rate, exit_rate);
        }
    }
    return fmax(sum, 0) / (4 * M_PI);
}

static bool add_lines(const struct syrisc_anode *self, const struct syrisc_electrons *electrons,
                      struct syrisc_packets *lines, struct syrisc_error *err)
{
    static const int names[SHELLS][2] = {
        {KL1_LINE, KP5_LINE}, {L1L2_LINE, L1P5_LINE}, {L2L3_LINE, L2Q1_LINE}, {L3M1_LINE, L3Q1_LINE}};
    int element = self->target.element;
    double vacancies[SHELLS][LAYERS] = {{0}};
    ionise(self, electrons, vacancies);
    for (int shell = K_SHELL; shell < SHELLS; shell++) {
        double edge = EdgeEnergy(element, shell, NULL), yield = FluorYield(element, shell, NULL);
        for (int line = names[shell][0]; edge < self->target.electron_energy && line >= names[shell][1];
             line--) {
            double energy = LineEnergy(element, line, NULL), rate = RadRate(element, line, NULL);
            if (energy < SYRISC_ANODE_LOWEST || rate < FAINTEST_LINE)
                continue;
            double photons = yield * rate * escaping(self, vacancies[shell], energy) +
                             fluorescence(self, line, edge, energy);
            if (!syrisc_packets_add(lines, (struct syrisc_packet){.energy = energy, .photons = photons}, err))
                return false;
        }
    }
    return true;
}

static bool add_knots(const struct syrisc_anode *self, struct syrisc_knots *knots, struct syrisc_error *err)
{
    double edges[SYRISC_ELEMENT_EDGES], highest = self->target.electron_energy;
    bool ok = syrisc_knots_fill(knots, SYRISC_ANODE_LOWEST, highest, 0.02, err);
    for (int node = NODES / 2; ok && node < NODES - 1; node++)
        ok = syrisc_knots_add(knots, node_energy(self, node), err);
    for (size_t left = syrisc_element_edges(self->target.element, edges); ok && left-- > 0;)
        ok = edges[left] <= SYRISC_ANODE_LOWEST || edges[left] >= highest ||
             syrisc_knots_add(knots, edges[left], err);
    return ok;
}

struct syrisc_anode *syrisc_anode_create(const struct syrisc_target *target, struct syrisc_emission *emission,
                                         struct syrisc_error *err)
{
    struct syrisc_electrons *electrons = syrisc_electrons_follow(target, SYRISC_ANODE_LOWEST, err);
    struct syrisc_anode *self = electrons ? syrisc_calloc(1, sizeof *self, err) : NULL;
    if (self) {
        self->target = *target;
        self->layer = electrons->layer;
        self->per_atom = 10 / (SYRISC_ATOMIC_MASS * AtomicWeight(target->element, NULL));
        radiate(self, electrons);
    }
    bool ok =
        self && add_lines(self, electrons, &emission->lines, err) && add_knots(self, &emission->knots, err);
    free(electrons);
    if (ok)
        return self;
    free(self);
    return NULL;
}
