/* Lists the harmonics that show, and decides how their beats are treated. */
#include "plan/amplitudes.h"
#include "plan/steps.h"
#include "propagation/host_fft.h"

#include <string.h>

/* The part of the tolerance that the harmonics which are left out may use. Those of a sample cost more. */
static const double LEFT_OUT = 0.1, LEFT_OUT_WITHOUT_SAMPLE = 0.015;
/* The parts that a simpler treatment of the beats may use, and one plane for all of the sample. */
static const double LINEAR_SHARE = 0.25, PLANE_SHARE = 0.5;
/* A change in a harmonic with the beat is left out below so many tolerances. */
static const double CHANGE = 0.04;
/* An envelope's own refraction is left out where its beats stay below so many tolerances. */
static const double STRONG = 0.15;
enum { TRIED_STEPS = 64, MOST_CANDIDATES = 1 << 17 };
/* Weaker harmonics do not tell how dark a step is. */
static const double FAINT = 0.002;
/* At a rim, steps below this share of the mean show harmonics that are as many times weaker, down to the
 * second share of the usual. */
static const double DARK_STEP = 0.25, WEAKEST = 0.08;
/* By the number of rulings. */
static const int HIGHEST_ORDER[] = {0, 4000, 400, 64, 24};

struct search {
    struct syrisc_plan *plan;
    double tolerance; /* as a share of the mean, for the darkest step */
    double least;
    size_t capacity;
    struct syrisc_trial trial;
};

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
        harmonic.amplitude =
            is_zero ? INFINITY : syrisc_trial_amplitude(&self->trial, &harmonic, bound, self->least);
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

/* What a line through the diffraction at the sample's visible detail misses of any beat. */
static double curvature(const struct search *self, const struct syrisc_harmonic *harmonic, int axis)
{
    double detail = syrisc_gratings_detail(self->plan->gratings, axis), worst = 0;
    double complex slope = 0, at[3];
    for (int times = 1; times <= 3; times++) {
        const double beats[] = {0, times * detail, -times * detail};
        syrisc_trial_spectrum(&self->trial, harmonic, axis, beats, at);
        slope = times == 1 ? (at[1] - at[2]) / (2 * detail) : slope;
        for (int i = 1; i < 3; i++)
            worst = fmax(worst, syrisc_beat_size(self->plan, harmonic, axis, beats[i]) *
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
    const struct syrisc_outer outer = syrisc_outer_sizes(plan, &harmonic);
    for (int axis = 0; axis < 2; axis++) {
        double beat = outer.beats[axis], size = sqrt(harmonic.copies) * syrisc_outer_beating(&outer, axis);
        if (size == 0)
            continue;
        double complex at[3];
        syrisc_trial_spectrum(&self->trial, &harmonic, axis,
                              (double[]){0, beat,
                                         syrisc_outer_is_far(gratings, &outer, axis)
                                             ? beat + 2 * syrisc_gratings_detail(gratings, axis)
                                             : -beat},
                              at);
        double fastest = 0, part = size * cabs(at[1]);
        for (size_t i = 0; i < gratings->ruling_count; i++)
            if (gratings->rulings[i].path > gratings->path - gratings->depth / 2)
                fastest += fabs(harmonic.orders[i] * gratings->rulings[i].frequency[axis]);
        if (syrisc_outer_is_far(gratings, &outer, axis))
            misses->linear += part * part;
        else if (harmonic.copies == 2 || axis != gratings->axis)
            misses->linear += pow(size / outer.beating[axis] * curvature(self, &harmonic, axis), 2);
        /* An edge that lies elsewhere along the beam is smeared by the source, and meets other fringes. */
        double rate = M_PI * fabs(beat) * gratings->depth / 2;
        double smear = fmin(rate * source->size[axis] / SYRISC_FWHM_PER_SIGMA / source->distance, 1);
        double other = fmin(rate * self->trial.passages[0]->wavelength * fastest / 2, 1);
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
        syrisc_trial_spectrum(&self->trial, own, 0, (double[]){0, 0, 0}, at);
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
        qsort(gratings->harmonics, gratings->harmonic_count, sizeof *gratings->harmonics,
              syrisc_by_amplitude);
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
    if (!syrisc_trial_begin(&search.trial, plan, err) ||
        !(self->envelopes = syrisc_calloc(SYRISC_MOST_ENVELOPES, sizeof *self->envelopes, err)))
        return false;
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
    qsort(self->harmonics, self->harmonic_count, sizeof *self->harmonics, syrisc_by_amplitude);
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
               syrisc_gratings_share_envelopes(self, search.tolerance);
    if (*suffice)
        syrisc_gratings_number_rows(self);
    return true;
}
