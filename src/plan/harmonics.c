/* Lists the harmonics that show, and gathers them by their shears. */
#include "plan/gratings.h"
#include "plan/steps.h"
#include "propagation/host_fft.h"

#include <string.h>

/* The part of the tolerance that the harmonics which are left out may use. Those of a sample cost more. */
static const double LEFT_OUT = 0.1, LEFT_OUT_WITHOUT_SAMPLE = 0.015;
/* The parts that a simpler treatment of the beats may use, one plane for all of the sample, and shared
 * envelopes. */
static const double LINEAR_SHARE = 0.25, PLANE_SHARE = 0.5, SHARED = 0.15;
/* A change in a harmonic with the beat is left out below so many tolerances. */
static const double CHANGE = 0.04;
/* The RMS of the finest structure that a sample's envelopes are taken to have, and the edges in a window. */
static const double CONTRAST = 0.03, EDGES = 4, ROUND = 0.15;
/* An envelope's own refraction is left out where its beats stay below so many tolerances. */
static const double STRONG = 0.15;
enum { TRIED_ENERGIES = 5, TRIED_STEPS = 64, MOST_CANDIDATES = 1 << 17, MOST_ENVELOPES = 8192 };
/* Weaker harmonics do not tell how dark a step is. */
static const double FAINT = 0.002;
/* At a rim, steps below this share of the mean show harmonics that are as many times weaker, down to the
 * second share of the usual. */
static const double DARK_STEP = 0.25, WEAKEST = 0.08;
/* By the number of rulings. */
static const int HIGHEST_ORDER[] = {0, 4000, 400, 64, 24};
static const double NO_BEAT[2] = {0, 0};

struct search {
    struct syrisc_plan *plan;
    double tolerance; /* as a share of the mean, for the darkest step */
    double least;
    size_t capacity;
    /* At the middle of the image and at its two ends. */
    struct syrisc_passage passages[TRIED_ENERGIES][3];
    double weights[TRIED_ENERGIES];
    size_t energy_count, place_count;
};

/* Each energy stands for an equal share of the signal. */
static bool choose_passages(struct search *self, struct syrisc_error *err)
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
                &passage, plan,
                (double[]){plan->corner[0] + part * plan->beamline.smoothing.width[0],
                           plan->corner[1] + part * plan->beamline.smoothing.width[1]});
        }
        self->weights[self->energy_count++] = (double)shares / TRIED_ENERGIES;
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

/* What source and cells leave of the sample's detail about a beat. A cell's response counts by its RMS. */
static double beat_size(const struct syrisc_plan *plan, const struct syrisc_harmonic *harmonic, int axis,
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

/* What source and cells leave of a harmonic along each axis: without a beat, and at the beat that shows most.
 */
struct outer {
    double plain[2], beating[2], beats[2];
    double slanted; /* at both beats, for an edge along slanted bars */
};

static bool is_far(const struct syrisc_gratings *self, const struct outer *outer, int axis)
{
    return fabs(outer->beats[axis]) > 3 * syrisc_gratings_detail(self, axis);
}

/* A harmonic that cells or source average away shows again where an edge beats with it. That is strongest
 * somewhere between the beat that cancels its carrier and the one that the source leaves sharp. */
static struct outer outer_sizes(const struct syrisc_plan *plan, const struct syrisc_harmonic *harmonic)
{
    enum { PARTS = 4 };
    const struct syrisc_gratings *self = plan->gratings;
    const struct syrisc_source *source = &plan->experiment->source;
    struct outer outer = {0};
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
            double size = fabs(beat) >= detail ? beat_size(plan, harmonic, axis, beat) : 0;
            outer.beats[axis] = size > outer.beating[axis] ? beat : outer.beats[axis];
            outer.beating[axis] = fmax(outer.beating[axis], size);
        }
    }
    bool takes[2] = {false, false};
    for (size_t i = 0; i < self->ruling_count; i++)
        takes[self->rulings[i].own_axis] |= harmonic->orders[i] != 0;
    if (is_far(self, &outer, 0) && is_far(self, &outer, 1) && !(takes[0] && takes[1]))
        outer.slanted = outer.beating[0] * outer.beating[1] /
                        fmax(syrisc_gratings_contrast(plan, 0, outer.beats[0]),
                             syrisc_gratings_contrast(plan, 1, outer.beats[1]));
    return outer;
}

static double beating_size(const struct outer *outer, int axis)
{
    return fmax(outer->beating[axis] * fmax(outer->plain[!axis], outer->beating[!axis]), outer->slanted);
}

static double inner_size(const struct search *self, const int *orders, size_t places, const double beat[2])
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

/* `bound` is the most that the gratings can pass on. */
static double amplitude_of(const struct search *self, struct syrisc_harmonic *harmonic, double bound)
{
    const struct outer outer = outer_sizes(self->plan, harmonic);
    double least = self->least * self->plan->gratings->level / bound, plain = outer.plain[0] * outer.plain[1];
    int axis = beating_size(&outer, 1) > beating_size(&outer, 0);
    double size = plain > least ? plain * inner_size(self, harmonic->orders, self->place_count, NO_BEAT) : 0;
    double beat[2];
    for (int i = 0; i < 2; i++) {
        beat[i] = i == axis || outer.slanted >= beating_size(&outer, axis) ? outer.beats[i] : 0;
        harmonic->anchor[i] =
            outer.slanted > plain && size < self->plan->tolerance * self->plan->gratings->level / 10
                ? outer.beats[i]
                : 0;
    }
    if (beating_size(&outer, axis) > fmax(least, size / bound))
        size = hypot(size, beating_size(&outer, axis) * inner_size(self, harmonic->orders, 1, beat));
    return M_SQRT2 * size / self->plan->gratings->level;
}

static bool add_harmonic(struct search *self, struct syrisc_harmonic harmonic, struct syrisc_error *err)
{
    struct syrisc_gratings *gratings = self->plan->gratings;
    if (!syrisc_reserve(&gratings->harmonics, &self->capacity, gratings->harmonic_count + 1, sizeof harmonic,
                        err))
        return false;
    gratings->harmonics[gratings->harmonic_count++] = harmonic;
    return true;
}

/* `bound` is the most that the orders so far can pass on. The first order that is not 0 is positive. */
static bool search_from(struct search *self, struct syrisc_harmonic harmonic, size_t ruling, double bound,
                        bool is_zero, struct syrisc_error *err)
{
    struct syrisc_gratings *gratings = self->plan->gratings;
    if (ruling == gratings->ruling_count || ruling == SYRISC_MOST_RULINGS) {
        if (gratings->harmonic_count == MOST_CANDIDATES)
            return true;
        harmonic.copies = is_zero ? 1 : 2;
        harmonic.amplitude = is_zero ? INFINITY : amplitude_of(self, &harmonic, bound);
        return harmonic.amplitude == 0 || add_harmonic(self, harmonic, err);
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
           : memcmp(x->changes, y->changes, sizeof x->changes) != 0
               ? memcmp(x->changes, y->changes, sizeof x->changes)
               : memcmp(x->orders, y->orders, sizeof x->orders);
}

/* False where the series had not died away by the highest order. */
static bool drop_weakest(struct syrisc_gratings *self, double allowed, double tolerance)
{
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

/* Over the spectrum: a harmonic's diffraction at three beats. */
static void mean_spectrum(const struct search *self, const struct syrisc_harmonic *harmonic, int axis,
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

/* What a line through the diffraction at the sample's visible detail misses of any beat. */
static double curvature(const struct search *self, const struct syrisc_harmonic *harmonic, int axis)
{
    double detail = syrisc_gratings_detail(self->plan->gratings, axis), worst = 0;
    double complex slope = 0, at[3];
    for (int times = 1; times <= 3; times++) {
        const double beats[] = {0, times * detail, -times * detail};
        mean_spectrum(self, harmonic, axis, beats, at);
        slope = times == 1 ? (at[1] - at[2]) / (2 * detail) : slope;
        for (int i = 1; i < 3; i++)
            worst = fmax(worst, beat_size(self->plan, harmonic, axis, beats[i]) *
                                    cabs(at[i] - at[0] - slope * beats[i]));
    }
    return worst;
}

/* The sums of squares that simpler treatments would miss. */
struct misses {
    double linear; /* diffraction that is linear in the beat, but for the mean's across the bars */
    double plane;  /* one plane for all of the sample */
    double split;  /* the same from two halves of the source */
};

/* Also adds a harmonic for each change that shows. */
static bool study_beats(struct search *self, size_t number, struct misses *misses, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    struct syrisc_gratings *gratings = plan->gratings;
    const struct syrisc_source *source = &plan->experiment->source;
    const struct syrisc_harmonic harmonic = gratings->harmonics[number];
    const struct outer outer = outer_sizes(plan, &harmonic);
    for (int axis = 0; axis < 2; axis++) {
        double beat = outer.beats[axis], size = sqrt(harmonic.copies) * beating_size(&outer, axis);
        if (size == 0)
            continue;
        double complex at[3];
        mean_spectrum(self, &harmonic, axis,
                      (double[]){0, beat,
                                 is_far(gratings, &outer, axis)
                                     ? beat + 2 * syrisc_gratings_detail(gratings, axis)
                                     : -beat},
                      at);
        double fastest = 0, part = size * cabs(at[1]);
        for (size_t i = 0; i < gratings->ruling_count; i++)
            if (gratings->rulings[i].path > gratings->path - gratings->depth / 2)
                fastest += fabs(harmonic.orders[i] * gratings->rulings[i].frequency[axis]);
        if (is_far(gratings, &outer, axis))
            misses->linear += part * part;
        else if (harmonic.copies == 2 || axis != gratings->axis)
            misses->linear += pow(size / outer.beating[axis] * curvature(self, &harmonic, axis), 2);
        /* An edge that lies elsewhere along the beam is smeared by the source, and meets other fringes. */
        double rate = M_PI * fabs(beat) * gratings->depth / 2;
        double smear = fmin(rate * source->size[axis] / SYRISC_FWHM_PER_SIGMA / source->distance, 1);
        double other = fmin(rate * self->passages[0]->wavelength * fastest / 2, 1);
        misses->plane += pow(part * hypot(smear, other), 2);
        misses->split += pow(part * hypot(axis == gratings->axis ? smear * smear : smear, other), 2);
        gratings->harmonics[number].refracts |= fmax(part, size * cabs(at[2])) > STRONG * self->tolerance;
        if (part > self->tolerance / 3)
            gratings->highest[axis] = fmax(gratings->highest[axis], fabs(beat));
        struct syrisc_harmonic change = harmonic;
        change.changes[axis] = true;
        change.amplitude =
            size * (axis == gratings->axis       ? cabs(at[1] - at[2]) / 2
                    : harmonic.anchor[axis] != 0 ? cabs(at[2] - at[1])
                                                 : fmax(cabs(at[1] - at[0]), cabs(at[2] - at[0])));
        change.refracts = change.amplitude > STRONG * self->tolerance;
        if (change.amplitude > CHANGE * self->tolerance && !add_harmonic(self, change, err))
            return false;
    }
    return true;
}

/* A harmonic takes the nearest envelope where its amplitude times the difference in shear stays below `most`.
 * Returns the root of the sum of their squares, which is infinite where there would be too many envelopes. */
static double assign_envelopes(struct syrisc_gratings *self, double most)
{
    double shears[MOST_ENVELOPES][2], square = 0;
    self->envelope_count = 0;
    for (struct syrisc_harmonic *own = self->harmonics; own < self->harmonics + self->harmonic_count; own++) {
        double nearest = INFINITY, shear[2];
        syrisc_harmonic_shear(self, own->orders, self->path, shear);
        for (size_t i = 0; i < self->envelope_count; i++) {
            double x = shear[0] - shears[i][0], y = shear[1] - shears[i][1];
            own->envelope = x * x + y * y < nearest ? i : own->envelope;
            nearest = SYRISC_MIN(nearest, x * x + y * y);
        }
        if (nearest == 0 || sqrt(nearest) * own->amplitude <= most) {
            square += nearest > 0 ? nearest * own->amplitude * own->amplitude : 0;
            continue;
        }
        if (self->envelope_count == MOST_ENVELOPES)
            return INFINITY;
        own->envelope = self->envelope_count++;
        memcpy(shears[own->envelope], shear, sizeof shear);
        memcpy(self->envelopes[own->envelope].orders, own->orders, sizeof own->orders);
    }
    return sqrt(square);
}

/* The sample is taken to turn the most telling harmonic by about a radian. */
static bool share_envelopes(struct syrisc_gratings *self, double tolerance)
{
    double unit = 0, most = 0, error = 0;
    for (size_t i = 1; i < self->harmonic_count; i++) {
        double shear[2];
        syrisc_harmonic_shear(self, self->harmonics[i].orders, self->path, shear);
        if (hypot(shear[0], shear[1]) * self->harmonics[i].amplitude <= most)
            continue;
        most = (unit = hypot(shear[0], shear[1])) * self->harmonics[i].amplitude;
        memcpy(self->shear, shear, sizeof shear);
    }
    for (int halvings = 0; !halvings || (error > SHARED * tolerance * unit && isfinite(error)); halvings++)
        error = assign_envelopes(self, ldexp(LEFT_OUT * tolerance * unit, -halvings));
    for (const struct syrisc_harmonic *own = self->harmonics; own < self->harmonics + self->harmonic_count;
         own++)
        if (own->refracts || own == self->harmonics)
            self->strong_count = SYRISC_MAX(self->strong_count, own->envelope + 1);
    return isfinite(error);
}

static int by_row(const void *a, const void *b)
{
    const struct syrisc_harmonic *x = a, *y = b;
    return x->row != y->row ? (x->row < y->row ? -1 : 1) : by_amplitude(a, b);
}

/* The mean has a row to itself, which a halo may cut into bands. */
static bool are_alike_along(const struct syrisc_gratings *self, const struct syrisc_harmonic *a,
                            const struct syrisc_harmonic *b)
{
    int along = !self->axis;
    double levers[2][2];
    if (a->envelope != b->envelope || a->changes[along] || b->changes[along] || a->copies != b->copies ||
        fabs(a->carrier[along] - b->carrier[along]) * self->pixel[along] > 1e-10)
        return false;
    syrisc_harmonic_shear(self, a->orders, INFINITY, levers[0]);
    syrisc_harmonic_shear(self, b->orders, INFINITY, levers[1]);
    return fabs(levers[0][along] - levers[1][along]) < 1e-6;
}

static void number_rows(struct syrisc_gratings *self)
{
    struct syrisc_harmonic *end = self->harmonics + self->harmonic_count;
    for (struct syrisc_harmonic *own = self->harmonics; own < end; own++)
        own->row = SIZE_MAX;
    for (size_t envelope = 0; envelope < self->envelope_count; envelope++)
        for (struct syrisc_harmonic *lead = self->harmonics; lead < end; lead++) {
            if (lead->envelope != envelope || lead->row != SIZE_MAX)
                continue;
            for (struct syrisc_harmonic *own = lead; own < end; own++)
                if (own == lead || are_alike_along(self, lead, own))
                    own->row = self->row_count;
            self->row_count++;
        }
    qsort(self->harmonics, self->harmonic_count, sizeof *self->harmonics, by_row);
}

/* The empty beam's mean over a window, as a share of that over all steps. */
static double brightness(const struct search *self, const struct syrisc_pose *poses)
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_gratings *gratings = plan->gratings;
    double sum = 0;
    for (const struct syrisc_harmonic *own = gratings->harmonics;
         own < gratings->harmonics + gratings->harmonic_count && own->amplitude > FAINT; own++) {
        double complex at[3], weight = own->copies * syrisc_harmonic_weight(plan, own);
        for (int axis = 0; axis < 2; axis++) {
            double angle = M_PI * own->carrier[axis] * plan->pixel[axis] *
                           fmin((double)plan->pixels[axis], SYRISC_WINDOW);
            weight *= angle != 0 ? sin(angle) / angle : 1;
        }
        if (cabs(weight) < FAINT)
            continue;
        mean_spectrum(self, own, 0, (double[]){0, 0, 0}, at);
        sum += creal(weight * at[0] * syrisc_turn(syrisc_harmonic_phase(gratings, own->orders, poses)));
    }
    return sum;
}

/* Tries the snapshots, and the steps of the first run. The strongest harmonics must come first. */
static bool find_darkest(const struct search *self, const struct syrisc_snapshots *snapshots,
                         struct syrisc_error *err)
{
    const struct syrisc_scan *scan = &self->plan->experiment->scan;
    struct syrisc_pose *poses = syrisc_calloc(snapshots->body_count, sizeof *poses, err);
    double darkest = 1;
    for (size_t i = 0; i < snapshots->count; i++)
        darkest = fmin(darkest, brightness(self, snapshots->poses + i * snapshots->body_count));
    for (size_t step = 0; poses && step < scan->steps; step += 1 + scan->steps / TRIED_STEPS) {
        const struct syrisc_frame frame = syrisc_scan_frame(scan, SYRISC_PROJECTION, step);
        syrisc_scan_place(scan, &frame, frame.time, poses);
        darkest = fmin(darkest, brightness(self, poses));
    }
    free(poses);
    self->plan->gratings->darkest = fmax(darkest, SYRISC_DARK_SHARE);
    return poses != NULL;
}

/* Lists the harmonics down to the search's least, the strongest first. */
static bool search_all(struct search *self, struct syrisc_error *err)
{
    struct syrisc_gratings *gratings = self->plan->gratings;
    gratings->harmonic_count = 0;
    if (!search_from(self, (struct syrisc_harmonic){0}, 0, 1, true, err))
        return false;
    if (gratings->harmonic_count)
        qsort(gratings->harmonics, gratings->harmonic_count, sizeof *gratings->harmonics, by_amplitude);
    return true;
}

/* Once the darkest step is known. It goes as deep as the limit on the candidates allows. */
static bool search_deeper(struct search *self, struct syrisc_error *err)
{
    const struct syrisc_gratings *gratings = self->plan->gratings;
    const double usual = self->least;
    self->least *= fmax(gratings->darkest / DARK_STEP, WEAKEST);
    while (self->least < usual) {
        if (!search_all(self, err))
            return false;
        if (gratings->harmonic_count < MOST_CANDIDATES)
            return true;
        self->least *= 2;
    }
    self->least = usual;
    return gratings->harmonic_count < MOST_CANDIDATES || search_all(self, err);
}

bool syrisc_plan_harmonics(struct syrisc_planner *planner, bool has_sample, bool *suffice,
                           struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    struct syrisc_gratings *self = plan->gratings;
    double allowed = has_sample ? LEFT_OUT : LEFT_OUT_WITHOUT_SAMPLE;
    struct search search = {plan, .least = allowed * plan->tolerance / (has_sample ? 20 : 10)};
    if (!choose_passages(&search, err) ||
        !(self->envelopes = syrisc_calloc(MOST_ENVELOPES, sizeof *self->envelopes, err)))
        return false;
    self->level = fmax(inner_size(&search, (int[SYRISC_MOST_RULINGS]){0}, 1, NO_BEAT), 1e-6);
    if (!search_all(&search, err))
        return false;
    if (!self->harmonic_count || self->harmonic_count == MOST_CANDIDATES)
        return true;
    if (!find_darkest(&search, &planner->snapshots, err) || (has_sample && !search_deeper(&search, err)))
        return false;
    search.tolerance = plan->tolerance * self->darkest;
    if (!drop_weakest(self, allowed * self->darkest, plan->tolerance))
        return true;
    struct misses misses = {0};
    for (size_t i = 0, count = self->harmonic_count; i < count; i++)
        if (!study_beats(&search, i, &misses, err))
            return false;
    qsort(self->harmonics, self->harmonic_count, sizeof *self->harmonics, by_amplitude);
    self->is_linear = sqrt(misses.linear) <= LINEAR_SHARE * search.tolerance;
    size_t kept = 0;
    for (size_t i = 0; i < self->harmonic_count; i++)
        if (self->is_linear || !self->harmonics[i].changes[self->axis])
            self->harmonics[kept++] = self->harmonics[i];
    self->harmonic_count = kept;
    self->splits_source = !self->is_linear && sqrt(misses.plane) > PLANE_SHARE / 3 * plan->tolerance &&
                          misses.split < misses.plane;
    *suffice = (self->is_linear ||
                sqrt(self->splits_source ? misses.split : misses.plane) <= PLANE_SHARE * plan->tolerance) &&
               share_envelopes(self, search.tolerance);
    if (*suffice)
        number_rows(self);
    return true;
}
