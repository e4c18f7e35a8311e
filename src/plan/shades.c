/* Finds the places across the bars between which the harmonics' weights are linear. In a cone they change
 * with the shade of tall bars, most sharply where the rays run along them. */
#include "plan/gratings.h"
#include "plan/steps.h"

#include <string.h>

/* The part of the tolerance that interpolation may use, and the pixels beyond the image that it covers. */
static const double SHARE = 0.15, SPARE_PIXELS = 16;
enum { TRIED = 12 };

struct trial {
    const struct syrisc_plan *plan;
    struct syrisc_passage light;
    const struct syrisc_harmonic *harmonics[TRIED];
    size_t count;
};

/* What a straight line between two places misses at their thirds, as a share of the light there. */
static double error_between(const struct trial *self, double low, double high)
{
    const struct syrisc_plan *plan = self->plan;
    int axis = plan->gratings->axis;
    double place[2], squares[2] = {0, 0}, level = plan->gratings->level;
    struct syrisc_passage passages[4];
    place[!axis] = plan->corner[!axis] + plan->beamline.smoothing.width[!axis] / 2;
    for (int k = 0; k < 4; k++) {
        place[axis] = low + (high - low) * k / 3;
        passages[k] = syrisc_passage_through(&self->light, plan, place);
    }
    for (size_t i = 0; i < self->count; i++) {
        const struct syrisc_harmonic *harmonic = self->harmonics[i];
        double complex at[4], weight = syrisc_harmonic_weight(plan, harmonic);
        for (int k = 0; k < 4; k++)
            at[k] = weight * syrisc_harmonic_diffraction(plan->gratings, harmonic->orders, &passages[k]);
        for (int k = 1; k < 3; k++)
            squares[k - 1] += harmonic->copies * pow(cabs(at[0] + (at[3] - at[0]) * k / 3 - at[k]), 2);
        if (harmonic == plan->gratings->harmonics)
            level = fmax(cabs(at[1]), level / 100);
    }
    return sqrt(fmax(squares[0], squares[1])) / level;
}

bool syrisc_plan_shades(struct syrisc_plan *plan, struct syrisc_error *err)
{
    struct syrisc_gratings *self = plan->gratings;
    struct trial trial = {.plan = plan};
    int axis = self->axis;
    double *places = self->shades, errors[SYRISC_MOST_SHADES];
    double spare = SPARE_PIXELS * fmax(plan->pixel[axis], self->resolution[axis] / 4);
    places[0] = plan->corner[axis] - spare;
    places[1] = plan->corner[axis] + plan->beamline.smoothing.width[axis] + spare;
    self->shade_count = 1;
    if (isinf(plan->experiment->source.distance) || !self->ruling_count)
        return true;
    if (!syrisc_passage_begin(&trial.light, plan, plan->terms.mean_energy, err))
        return false;
    trial.count = syrisc_strongest_harmonics(plan->gratings, true, TRIED, trial.harmonics);
    errors[0] = error_between(&trial, places[0], places[1]);
    for (self->shade_count = 2; self->shade_count < SYRISC_MOST_SHADES; self->shade_count++) {
        size_t worst = 0, count = self->shade_count;
        for (size_t i = 1; i + 1 < count; i++)
            worst = errors[i] > errors[worst] ? i : worst;
        if (errors[worst] <= SHARE * plan->tolerance)
            break;
        double low = places[worst], high = places[worst + 1];
        memmove(places + worst + 1, places + worst, (count - worst) * sizeof *places);
        memmove(errors + worst + 1, errors + worst, (count - worst - 1) * sizeof *errors);
        /* Upright bars cast no shade on the axis. */
        places[worst + 1] = low < 0 && high > 0 ? 0 : (low + high) / 2;
        for (size_t i = worst; i < worst + 2; i++)
            errors[i] = places[i + 1] - places[i] > plan->pixel[axis] / 4
                            ? error_between(&trial, places[i], places[i + 1])
                            : 0;
    }
    return true;
}
