/* Lists the harmonics that show, and gathers them by their shears. */
#include "plan/gratings.h"
#include "plan/steps.h"

#include <string.h>

/* The part of the tolerance that the harmonics which are left out may use. Those of a sample cost more. */
static const double LEFT_OUT = 0.1, LEFT_OUT_WITHOUT_SAMPLE = 0.015;
/* The RMS of the finest structure that a sample's envelopes are taken to have. */
static const double CONTRAST = 0.03;
/* An envelope's own refraction is a few percent, and no longer shows in a harmonic of so many tolerances. */
static const double STRONG = 10;
enum { TRIED_ENERGIES = 5, MOST_CANDIDATES = 1 << 17, MOST_ENVELOPES = 512 };
/* By the number of rulings. */
static const int HIGHEST_ORDER[] = {0, 4000, 400, 64, 24};
static const double NO_BEAT[2] = {0, 0};

struct search {
    struct syrisc_plan *plan;
    double least;
    size_t capacity;
    /* At the middle of the image and at its two ends. */
    struct syrisc_passage passages[TRIED_ENERGIES][3];
    double weights[TRIED_ENERGIES];
    size_t energy_count, place_count;
};

/* Each energy stands for an equal share of the signal. */
static bool choose_passages(struct search *self, const struct syrisc_pose *poses, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_terms *terms = &plan->terms;
    size_t channels = plan->beamline.channels;
    double total = 0, sum = 0;
    for (size_t i = 0; i < terms->count; i++)
        total += terms->weights[i * channels];
    self->place_count = isfinite(plan->experiment->source.distance) ? 3 : 1;
    for (size_t i = 0, taken = 0; i < terms->count && taken < TRIED_ENERGIES; i++) {
        sum += total > 0 ? terms->weights[i * channels] / total : 1;
        size_t shares = (size_t)(sum * TRIED_ENERGIES + 0.5) - taken;
        if (!shares)
            continue;
        struct syrisc_passage passage;
        if (!syrisc_passage_begin(&passage, plan, terms->energies[i], err))
            return false;
        for (int k = 0; k < 3; k++) {
            double part = (double[]){0.5, 0.15, 1}[k];
            self->passages[self->energy_count][k] = syrisc_passage_through(
                &passage, plan, poses,
                (double[]){plan->corner[0] + part * plan->beamline.smoothing.width[0],
                           plan->corner[1] + part * plan->beamline.smoothing.width[1]});
        }
        self->weights[self->energy_count++] = (double)shares / TRIED_ENERGIES;
        taken += shares;
    }
    return true;
}

static double complex outer_factors(const struct syrisc_plan *plan, const struct syrisc_harmonic *harmonic,
                                    const double beat[2])
{
    double response = syrisc_harmonic_response(plan->gratings, harmonic->carrier, beat);
    return fabs(response) > 1e-12 ? response * syrisc_harmonic_coherence(plan, harmonic->orders, beat) : 0;
}

/* A harmonic that a pixel averages away may still show where the sample changes within that pixel. */
static double outer_size(const struct syrisc_plan *plan, const struct syrisc_harmonic *harmonic)
{
    double size = cabs(outer_factors(plan, harmonic, NO_BEAT));
    for (int i = 0; i < 4; i++) {
        double beat[2] = {0, 0};
        if ((beat[i / 2] = plan->gratings->detail[i / 2] * (i % 2 ? 1 : -1)) != 0)
            size = fmax(size, CONTRAST * cabs(outer_factors(plan, harmonic, beat)));
    }
    return size;
}

static double inner_size(const struct search *self, const int *orders, size_t places)
{
    double largest = 0;
    for (size_t k = 0; k < places; k++) {
        double square = 0;
        for (size_t i = 0; i < self->energy_count; i++)
            square +=
                self->weights[i] * pow(cabs(syrisc_harmonic_diffraction(self->plan->gratings, orders,
                                                                        &self->passages[i][k], NO_BEAT)),
                                       2);
        largest = fmax(largest, square);
    }
    return sqrt(largest);
}

/* `bound` is the most that the orders so far can pass on. The first order that is not 0 is positive. */
static bool search_from(struct search *self, struct syrisc_harmonic harmonic, size_t ruling, double bound,
                        bool is_zero, struct syrisc_error *err)
{
    struct syrisc_gratings *gratings = self->plan->gratings;
    if (ruling == gratings->ruling_count || ruling == SYRISC_MOST_RULINGS) {
        double outer = outer_size(self->plan, &harmonic) / gratings->level;
        if (bound * outer < self->least || gratings->harmonic_count == MOST_CANDIDATES)
            return true;
        harmonic.amplitude =
            is_zero ? INFINITY : M_SQRT2 * outer * inner_size(self, harmonic.orders, self->place_count);
        if (!syrisc_reserve(&gratings->harmonics, &self->capacity, gratings->harmonic_count + 1,
                            sizeof harmonic, err))
            return false;
        gratings->harmonics[gratings->harmonic_count++] = harmonic;
        return true;
    }
    const struct syrisc_ruling *own = &gratings->rulings[ruling];
    for (int i = 0; i <= 2 * HIGHEST_ORDER[gratings->ruling_count]; i++) {
        struct syrisc_harmonic next = harmonic;
        int order = next.orders[ruling] = i % 2 ? (i + 1) / 2 : -i / 2;
        double most = order ? bound * (own->path > 0 ? 2 : 1) / (M_PI * abs(order)) : bound;
        if (most < self->least * gratings->level)
            break;
        for (int axis = 0; axis < 2; axis++)
            next.carrier[axis] += order * own->frequency[axis];
        if ((order >= 0 || !is_zero) && !search_from(self, next, ruling + 1, most, is_zero && !order, err))
            return false;
    }
    return true;
}

static int by_amplitude(const void *a, const void *b)
{
    const struct syrisc_harmonic *x = a, *y = b;
    return x->amplitude != y->amplitude ? (x->amplitude < y->amplitude ? 1 : -1)
                                        : memcmp(x->orders, y->orders, sizeof x->orders);
}

/* False where the series had not died away by the highest order. */
static bool drop_weakest(struct syrisc_gratings *self, double allowed, double tolerance)
{
    qsort(self->harmonics, self->harmonic_count, sizeof *self->harmonics, by_amplitude);
    for (double lost = 0;
         (lost = hypot(lost, self->harmonics[self->harmonic_count - 1].amplitude)) < allowed * tolerance;)
        self->harmonic_count--;
    for (size_t i = 0; i < self->harmonic_count; i++)
        for (size_t k = 0; k < self->ruling_count; k++)
            if (abs(self->harmonics[i].orders[k]) > HIGHEST_ORDER[self->ruling_count] - 4 &&
                self->harmonics[i].amplitude > tolerance / 3)
                return false;
    return true;
}

/* The engine weighs an envelope and its slope. This is the RMS of what that misses of the sample's detail. */
static double curvature_error(const struct search *self)
{
    const struct syrisc_gratings *gratings = self->plan->gratings;
    const struct syrisc_passage *passage = self->passages[self->energy_count / 2];
    double square = 0;
    for (size_t i = 0; i < gratings->harmonic_count; i++)
        for (int axis = 0; axis < 2; axis++) {
            const struct syrisc_harmonic *harmonic = &gratings->harmonics[i];
            double complex bend = 0;
            for (int side = -1; side <= 1 && gratings->detail[axis] > 0; side++) {
                double beat[2] = {0, 0};
                beat[axis] = side * gratings->detail[axis];
                bend += (side ? 0.5 : -1) * outer_factors(self->plan, harmonic, beat) *
                        syrisc_harmonic_diffraction(gratings, harmonic->orders, passage, beat);
            }
            square += (i ? 2 : 1) * pow(cabs(bend), 2);
        }
    return CONTRAST * sqrt(square) / gratings->level;
}

static double shear_between(const struct syrisc_gratings *self, const int *a, const int *b)
{
    double first[2], second[2];
    syrisc_harmonic_shear(self, a, self->path, first);
    syrisc_harmonic_shear(self, b, self->path, second);
    return hypot(first[0] - second[0], first[1] - second[1]);
}

/* The sample is taken to turn the most telling harmonic by about a radian. */
static bool share_envelopes(struct syrisc_gratings *self, double tolerance)
{
    double unit = 0, most = 0;
    for (size_t i = 1; i < self->harmonic_count; i++) {
        double shear = shear_between(self, self->harmonics[i].orders, self->harmonics[0].orders);
        if (shear * self->harmonics[i].amplitude > most)
            most = (unit = shear) * self->harmonics[i].amplitude;
    }
    for (struct syrisc_harmonic *own = self->harmonics; own < self->harmonics + self->harmonic_count; own++) {
        double nearest = INFINITY;
        for (size_t i = 0; i < self->envelope_count; i++) {
            double apart = shear_between(self, own->orders, self->envelopes[i].orders);
            own->envelope = apart < nearest ? i : own->envelope;
            nearest = fmin(nearest, apart);
        }
        if (nearest * own->amplitude <= LEFT_OUT * tolerance * unit)
            continue;
        if (self->envelope_count == MOST_ENVELOPES)
            return false;
        memcpy(self->envelopes[own->envelope = self->envelope_count++].orders, own->orders,
               sizeof own->orders);
        if (fmax(fabs(own->carrier[0]) * self->pixel[0], fabs(own->carrier[1]) * self->pixel[1]) < 0.5)
            memcpy(self->envelopes[own->envelope].carrier, own->carrier, sizeof own->carrier);
        self->strong_count += own->amplitude > STRONG * tolerance;
    }
    return true;
}

static int by_row(const void *a, const void *b)
{
    const struct syrisc_harmonic *x = a, *y = b;
    return x->row != y->row ? (x->row < y->row ? -1 : 1) : by_amplitude(a, b);
}

static void number_rows(struct syrisc_gratings *self)
{
    struct syrisc_harmonic *end = self->harmonics + self->harmonic_count;
    for (struct syrisc_harmonic *own = self->harmonics; own < end; own++)
        own->row = SIZE_MAX;
    for (size_t envelope = 0; envelope < self->envelope_count; envelope++) {
        for (struct syrisc_harmonic *lead = self->harmonics; lead < end; lead++) {
            if (lead->envelope != envelope || lead->row != SIZE_MAX)
                continue;
            for (struct syrisc_harmonic *own = lead; own < end; own++)
                if (own->envelope == envelope &&
                    fabs(own->carrier[!self->axis] - lead->carrier[!self->axis]) * self->pixel[!self->axis] <
                        1e-10)
                    own->row = self->row_count;
            self->row_count++;
        }
        self->envelopes[envelope + 1].first_row = self->row_count;
    }
    qsort(self->harmonics, self->harmonic_count, sizeof *self->harmonics, by_row);
}

bool syrisc_plan_harmonics(struct syrisc_planner *planner, bool has_sample, bool *suffice,
                           struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    struct syrisc_gratings *self = plan->gratings;
    double allowed = has_sample ? LEFT_OUT : LEFT_OUT_WITHOUT_SAMPLE;
    struct search search = {plan, .least = allowed * plan->tolerance / (has_sample ? 20 : 10)};
    if (!choose_passages(&search, planner->snapshots.poses, err) ||
        !(self->envelopes = syrisc_calloc(MOST_ENVELOPES + 1, sizeof *self->envelopes, err)))
        return false;
    self->level = fmax(inner_size(&search, (int[SYRISC_MOST_RULINGS]){0}, 1), 1e-6);
    if (!search_from(&search, (struct syrisc_harmonic){0}, 0, 1, true, err))
        return false;
    *suffice = self->harmonic_count && self->harmonic_count < MOST_CANDIDATES &&
               drop_weakest(self, allowed, plan->tolerance) && curvature_error(&search) <= plan->tolerance &&
               share_envelopes(self, plan->tolerance);
    if (*suffice)
        number_rows(self);
    return true;
}
