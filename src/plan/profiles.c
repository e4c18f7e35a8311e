/* The profiles with which a beam enters. Those of a magnet change with the energy, but their logarithms are
 * mostly mixtures of two or three. These then act as materials, and all energies go through in one batch. */
#include "plan/steps.h"

#include <gsl/gsl_linalg.h>
#include <string.h>

/* The part of the tolerance by which a mixture may be off. */
static const double MIXING_SHARE = 0.1;
/* An image that is not divided by the beam counts as at least this bright. */
static const double DIM = 0.01;
/* Greater weights would magnify the rounding of the maps. */
static const double MOST_WEIGHT = 20;
enum { COLUMNS = 3, ROWS = 33, PLACES = COLUMNS * ROWS };

/* In double, because far from the beam's centre a float would be 0. */
static void tabulate(const struct syrisc_plan *plan, size_t term, int axis, double first, double step,
                     size_t count, double *values)
{
    const struct syrisc_source *source = &plan->experiment->source;
    double range = plan->entrance.range[axis], last;
    syrisc_source_profile(source, plan->terms.energies[term], axis, first, step, count, values);
    if (!plan->entrance.mixed_count)
        return;
    /* Further out, no light matters and a mixture might grow without bound. */
    syrisc_source_profile(source, plan->terms.energies[term], axis, range, 0, 1, &last);
    for (size_t i = 0; i < count; i++)
        values[i] = fabs(first + (double)i * step) > range ? last : values[i];
}

double *syrisc_entrance_profiles(const struct syrisc_plan *plan, struct syrisc_batch terms, int axis,
                                 double first, double step, size_t count, struct syrisc_error *err)
{
    double *table = syrisc_calloc((terms.count + 1) * count, sizeof *table, err);
    if (!table)
        return NULL;
    double *beam = table + terms.count * count;
    for (size_t term = 0; plan->entrance.is_ratio && term < plan->terms.tabled; term++) {
        tabulate(plan, term, axis, first, step, count, table);
        for (size_t i = 0; i < count; i++)
            beam[i] += plan->terms.bare_weights[term] * table[i];
    }
    for (double *row = table; row < beam; row += count) {
        tabulate(plan, terms.first++, axis, first, step, count, row);
        for (size_t i = 0; plan->entrance.is_ratio && i < count; i++)
            row[i] = beam[i] > 0 ? row[i] / beam[i] : 1;
    }
    return table;
}

/* [term][place]: the beam as a thickness, over a quarter of the range. */
static double *sample_beam(const struct syrisc_plan *plan, struct syrisc_error *err)
{
    const struct syrisc_batch all = {0, plan->terms.count};
    const size_t counts[2] = {COLUMNS, ROWS};
    double *profiles[2] = {NULL, NULL}, *samples = syrisc_calloc(all.count * PLACES, sizeof *samples, err);
    bool ok = samples;
    for (int axis = 0; ok && axis < 2; axis++)
        ok = !plan->beamline.has_profile[axis] ||
             (profiles[axis] = syrisc_entrance_profiles(
                  plan, all, axis, 0, plan->entrance.range[axis] / (double)(counts[axis] - 1), counts[axis],
                  err));
    for (size_t i = 0; ok && i < all.count * PLACES; i++) {
        size_t term = i / PLACES, place = i % PLACES;
        double flux = (profiles[0] ? profiles[0][term * COLUMNS + place % COLUMNS] : 1) *
                      (profiles[1] ? profiles[1][term * ROWS + place / COLUMNS] : 1);
        samples[i] = -log(flux + syrisc_least_beam(plan));
    }
    free(profiles[0]);
    free(profiles[1]);
    if (!ok)
        free(samples);
    return ok ? samples : NULL;
}

/* Least squares, with each place weighted by what an error in the logarithm does there. */
static bool mix(const struct syrisc_plan *plan, const double *samples, size_t term, double *weights)
{
    const struct syrisc_entrance *self = &plan->entrance;
    size_t count = self->mixed_count;
    double maps[PLACES * SYRISC_MOST_MIXED], own[PLACES], misses[PLACES], factors[SYRISC_MOST_MIXED];
    for (size_t i = 0; i < PLACES; i++) {
        double thickness = samples[term * PLACES + i];
        double shows = self->divides || self->is_ratio ? 1 : fmin(exp(-thickness) / DIM, 1);
        if (shows < 1e-3)
            return false;
        own[i] = shows * thickness;
        for (size_t n = 0; n < count; n++)
            maps[i * count + n] = shows * samples[self->mixed[n] * PLACES + i];
    }
    gsl_matrix_view matrix = gsl_matrix_view_array(maps, PLACES, count);
    gsl_vector_view tau = gsl_vector_view_array(factors, count),
                    found = gsl_vector_view_array(weights, count),
                    wanted = gsl_vector_view_array(own, PLACES),
                    missed = gsl_vector_view_array(misses, PLACES);
    gsl_linalg_QR_decomp(&matrix.matrix, &tau.vector);
    gsl_linalg_QR_lssolve(&matrix.matrix, &tau.vector, &wanted.vector, &found.vector, &missed.vector);
    bool holds = true;
    for (size_t i = 0; i < PLACES; i++)
        holds &= fabs(misses[i]) <= MIXING_SHARE * syrisc_tolerance_of(plan);
    for (size_t n = 0; n < count; n++)
        holds &= fabs(weights[n]) <= MOST_WEIGHT;
    return holds;
}

bool syrisc_plan_mix_profiles(struct syrisc_plan *plan, double *weights, struct syrisc_error *err)
{
    struct syrisc_entrance *self = &plan->entrance;
    size_t terms = plan->terms.count;
    self->mixed_count = 0;
    if (!self->changes || plan->map_count || self->diffracts || plan->experiment->source.trajectory ||
        plan->gratings)
        return true;
    double *samples = sample_beam(plan, err);
    size_t softest = 0, hardest = 0;
    for (size_t term = 0; term < terms; term++) {
        softest = plan->terms.energies[term] < plan->terms.energies[softest] ? term : softest;
        hardest = plan->terms.energies[term] > plan->terms.energies[hardest] ? term : hardest;
    }
    bool holds = false;
    for (size_t count = 1; samples && !holds && count <= SYRISC_MIN(SYRISC_MOST_MIXED, terms - 1); count++) {
        const double *energies = plan->terms.energies;
        self->mixed_count = count;
        for (size_t n = 0; n < count; n++) {
            double along = count > 1 ? (double)n / (double)(count - 1) : 1;
            double energy = energies[softest] * pow(energies[hardest] / energies[softest], along);
            self->mixed[n] = 0;
            for (size_t term = 0; term < terms; term++)
                if (fabs(energies[term] - energy) < fabs(energies[self->mixed[n]] - energy))
                    self->mixed[n] = term;
        }
        holds = true;
        for (size_t term = 0; holds && term < terms; term++)
            holds = mix(plan, samples, term, weights + term * SYRISC_MOST_MIXED);
    }
    self->mixed_count *= holds;
    free(samples);
    return samples;
}
