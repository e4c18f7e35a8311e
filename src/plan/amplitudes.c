#include "plan/amplitudes.h"

/* The RMS of the finest structure that a sample's envelopes are taken to have, and the edges in a window. */
static const double CONTRAST = 0.03, EDGES = 4, ROUND = 0.15;
/* To either side of a far beat, so many more are tried, so many frequencies of the visible detail apart. */
enum { BEATS_ASIDE = 3, APART = 6 };
static const double NO_BEAT[2] = {0, 0};

/* Each energy stands for an equal share of the signal. */
static bool choose_passages(struct syrisc_trial *self, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_terms *terms = &plan->terms;
    size_t channels = plan->beamline.channels;
    double total = 0, sum = 0;
    for (size_t i = 0; i < terms->count; i++)
        total += terms->weights[i * channels];
    self->place_count = isfinite(plan->experiment->source.distance) ? 3 : 1;
    for (size_t i = 0, taken = 0; i < terms->count && taken < SYRISC_TRIED_ENERGIES; i++) {
        sum += total > 0 ? terms->weights[i * channels] / total : 1;
        size_t shares = (size_t)(sum * SYRISC_TRIED_ENERGIES + 0.5) - taken;
        if (!shares)
            continue;
        struct syrisc_passage passage;
        if (!syrisc_passage_begin(&passage, plan, terms->energies[i], err))
            return false;
        for (int k = 0; k < 3; k++) {
            double part = (double[]){0.5, 0.15, 1}[k];
            self->passages[self->energy_count][k] = syrisc_passage_through(
                &passage, plan,
                (double[]){plan->corner[0] + part * plan->beamline.smoothing.width[0],
                           plan->corner[1] + part * plan->beamline.smoothing.width[1]});
        }
        self->weights[self->energy_count++] = (double)shares / SYRISC_TRIED_ENERGIES;
        taken += shares;
    }
    return true;
}

double syrisc_gratings_contrast(const struct syrisc_plan *plan, int axis, double beat)
{
    double resolution = plan->gratings->resolution[axis];
    double window =
        fmax(fmin((double)plan->pixels[axis], SYRISC_WINDOW) * plan->pixel[axis], EDGES * resolution);
    /* A round edge runs along the bars for a short way only. */
    double cycles = fabs(beat) * resolution,
           along = plan->gratings->is_straight ? 1 : fmin(fmax(1 / cycles, ROUND), 1);
    return fmin(along * sqrt(EDGES * resolution / window) / (2 * M_PI * cycles), CONTRAST);
}

/* A cell's response counts by its RMS. */
double syrisc_beat_size(const struct syrisc_plan *plan, const struct syrisc_harmonic *harmonic, int axis,
                        double beat)
{
    const struct syrisc_gratings *self = plan->gratings;
    double frequency = harmonic->carrier[axis] + beat, box = self->cells[axis].box * self->pixel[axis];
    double response = syrisc_cell_response(self, axis, frequency);
    if (fabs(frequency) * box > 0.5)
        response = hypot(response, syrisc_cell_response(self, axis, fabs(frequency) + 0.5 / box)) / M_SQRT2;
    return fabs(response) > 1e-7 ? fabs(response) * syrisc_gratings_contrast(plan, axis, beat) *
                                       cabs(syrisc_harmonic_coherence(plan, harmonic->orders, axis, beat))
                                 : 0;
}

bool syrisc_outer_is_far(const struct syrisc_gratings *self, const struct syrisc_outer *outer, int axis)
{
    return fabs(outer->beats[axis]) > 3 * syrisc_gratings_detail(self, axis);
}

/* A harmonic that cells or source average away shows again where an edge beats with it. That is strongest
 * somewhere between the beat that cancels its carrier and the one that the source leaves sharp. */
struct syrisc_outer syrisc_outer_sizes(const struct syrisc_plan *plan, const struct syrisc_harmonic *harmonic)
{
    enum { PARTS = 4 };
    const struct syrisc_gratings *self = plan->gratings;
    const struct syrisc_source *source = &plan->experiment->source;
    struct syrisc_outer outer = {0};
    double lever[2];
    syrisc_harmonic_shear(self, harmonic->orders, INFINITY, lever);
    for (int axis = 0; axis < 2; axis++) {
        double detail = syrisc_gratings_detail(self, axis), still = -harmonic->carrier[axis];
        double response = fabs(syrisc_cell_response(self, axis, harmonic->carrier[axis]));
        outer.plain[axis] =
            response > 0 ? response * cabs(syrisc_harmonic_coherence(plan, harmonic->orders, axis, 0)) : 0;
        /* Right at that beat, a phase grating has no shear and so no harmonics. */
        still -= copysign(fmin(detail / 2, fabs(still)), still);
        double sharp = self->path > 0 && source->size[axis] > 0 ? -lever[axis] / self->path : still;
        for (int i = -2; i <= (sharp != still ? PARTS : 0) && detail > 0; i++) {
            double beat = i < 0 ? (2 * i + 3) * detail : still + (sharp - still) * i / PARTS;
            double size = fabs(beat) >= detail ? syrisc_beat_size(plan, harmonic, axis, beat) : 0;
            outer.beats[axis] = size > outer.beating[axis] ? beat : outer.beats[axis];
            outer.beating[axis] = fmax(outer.beating[axis], size);
        }
    }
    bool takes[2] = {false, false};
    for (size_t i = 0; i < self->ruling_count; i++)
        takes[self->rulings[i].own_axis] |= harmonic->orders[i] != 0;
    if (syrisc_outer_is_far(self, &outer, 0) && syrisc_outer_is_far(self, &outer, 1) &&
        !(takes[0] && takes[1]))
        outer.slanted = outer.beating[0] * outer.beating[1] /
                        fmax(syrisc_gratings_contrast(plan, 0, outer.beats[0]),
                             syrisc_gratings_contrast(plan, 1, outer.beats[1]));
    return outer;
}

double syrisc_outer_beating(const struct syrisc_outer *outer, int axis)
{
    return fmax(outer->beating[axis] * fmax(outer->plain[!axis], outer->beating[!axis]), outer->slanted);
}

static double inner_size(const struct syrisc_trial *self, const int *orders, size_t places,
                         const double beat[2])
{
    double largest = 0;
    for (size_t k = 0; k < places; k++) {
        double square = 0;
        for (size_t i = 0; i < self->energy_count; i++) {
            double complex value =
                syrisc_harmonic_at_beat(self->plan->gratings, orders, &self->passages[i][k], beat);
            square += self->weights[i] * creal(value * conj(value));
        }
        largest = fmax(largest, square);
    }
    return sqrt(largest);
}

/* What shows about the beat that shows most. The gratings' part has zeros, and a far beat may hit one, while
 * source and cells let a wide band through. So more beats in that band are tried. */
static double size_about(const struct syrisc_trial *self, const struct syrisc_harmonic *harmonic,
                         const struct syrisc_outer *outer, int axis, const double beat[2])
{
    const struct syrisc_gratings *gratings = self->plan->gratings;
    double size = inner_size(self, harmonic->orders, 1, beat), other[2] = {beat[0], beat[1]};
    double step = APART * syrisc_gratings_detail(gratings, axis);
    for (int i = -BEATS_ASIDE; i <= BEATS_ASIDE && syrisc_outer_is_far(gratings, outer, axis); i++) {
        other[axis] = beat[axis] + i * step;
        double share =
            i ? fmin(syrisc_beat_size(self->plan, harmonic, axis, other[axis]) / outer->beating[axis], 1) : 0;
        if (share > 0)
            size = fmax(size, share * inner_size(self, harmonic->orders, 1, other));
    }
    return size * syrisc_outer_beating(outer, axis);
}

double syrisc_trial_amplitude(const struct syrisc_trial *self, struct syrisc_harmonic *harmonic, double bound,
                              double least)
{
    const struct syrisc_outer outer = syrisc_outer_sizes(self->plan, harmonic);
    double plain = outer.plain[0] * outer.plain[1];
    least *= self->plan->gratings->level / bound;
    int axis = syrisc_outer_beating(&outer, 1) > syrisc_outer_beating(&outer, 0);
    double size = plain > least ? plain * inner_size(self, harmonic->orders, self->place_count, NO_BEAT) : 0;
    double beat[2];
    for (int i = 0; i < 2; i++) {
        beat[i] = i == axis || outer.slanted >= syrisc_outer_beating(&outer, axis) ? outer.beats[i] : 0;
        harmonic->anchor[i] =
            outer.slanted > plain && size < self->plan->tolerance * self->plan->gratings->level / 10
                ? outer.beats[i]
                : 0;
    }
    if (syrisc_outer_beating(&outer, axis) > fmax(least, size / bound))
        size = hypot(size, size_about(self, harmonic, &outer, axis, beat));
    return M_SQRT2 * size / self->plan->gratings->level;
}

void syrisc_trial_spectrum(const struct syrisc_trial *self, const struct syrisc_harmonic *harmonic, int axis,
                           const double beats[3], double complex sums[3])
{
    const struct syrisc_gratings *gratings = self->plan->gratings;
    double beat[2] = {harmonic->anchor[0], harmonic->anchor[1]};
    for (int k = 0; k < 3; k++) {
        beat[axis] = beats[k];
        sums[k] = 0;
        for (size_t i = 0; i < self->energy_count; i++)
            sums[k] += self->weights[i] / gratings->level *
                       syrisc_harmonic_at_beat(gratings, harmonic->orders, self->passages[i], beat);
    }
}

bool syrisc_trial_begin(struct syrisc_trial *self, struct syrisc_plan *plan, struct syrisc_error *err)
{
    *self = (struct syrisc_trial){.plan = plan};
    if (!choose_passages(self, err))
        return false;
    plan->gratings->level = fmax(inner_size(self, (int[SYRISC_MOST_RULINGS]){0}, 1, NO_BEAT), 1e-6);
    return true;
}
