/* The course of a fit. It first comes near at a loose tolerance, with the images smoothed while their edges
 * are far apart, and then settles at the scene's own. */
#include "base/memory.h"
#include "fit/descent.h"

#include <string.h>

static const double LOOSER = 10, LOOSEST = 0.01;
/* Slopes only guide the steps and size the errors, so they stay loose where that is so many times cheaper,
 * unless their roughness could make up this share of what they tell. */
static const double DEAR = 4, MOST_ROUGHNESS = 0.1;
/* It has converged when the next step is shorter than this share of the errors, or changes the image by less
 * than this share of the tolerance. */
static const double OF_ERROR = 0.1, OF_TOLERANCE = 0.01;
/* Smoothing helps where a step can then explain so much of the residuals. The sharpest level is taken that
 * explains nearly as much as the best. */
static const double WORTH_SMOOTHING = 0.1, NEARLY = 0.8;
/* A further round must leave less than this share of the RMS to be followed by another. */
static const double GAIN = 0.98;
/* A size that is lost is tried at so many rungs on each side of its first guess, this factor apart. */
static const double RUNG = 1.07;
enum { RUNGS = 7, RUNG_LEVEL = 2 };
enum { MOST_LEVEL = 7, MOST_SMOOTH_STEPS = 12, MOST_ROUNDS = 2, MOST_TRIES = 6, MOST_WEIGHINGS = 4 };

struct search {
    struct syrisc_fit *fit;
    struct syrisc_descent *descent;
    size_t steps; /* that have been taken */
};

static bool evaluate_anew(struct syrisc_fit *fit, struct syrisc_error *err)
{
    syrisc_held_plan_clear(&fit->held);
    struct syrisc_evaluation evaluation = {fit->values, &fit->held, .pixels = fit->image};
    bool ok = syrisc_fit_evaluate(fit, &evaluation, err);
    fit->dark = ok ? evaluation.dark : fit->dark;
    fit->samples = evaluation.samples;
    return ok;
}

/* Matches the means and nothing more, since the edges may not meet yet. */
static void guess_scale(struct syrisc_fit *fit)
{
    double model = 0, measured = 0;
    for (size_t i = 0; i < fit->data.count; i++)
        if (!isnan(fit->data.pixels[i])) {
            model += fit->image[i] / (double)fit->data.used;
            measured += fit->data.pixels[i] / (double)fit->data.used;
        }
    if (fit->unknowns.scale >= 0 && model > 0 && measured > 0)
        fit->values[fit->unknowns.scale] = measured / model;
    else if (fit->unknowns.offset >= 0)
        fit->values[fit->unknowns.offset] = measured - model;
}

static bool begin(struct syrisc_fit *fit, struct syrisc_error *err)
{
    for (size_t i = 0; i < fit->unknowns.count; i++)
        fit->values[i] = fit->unknowns.items[i].start;
    syrisc_fit_choose_steps(fit);
    if (!syrisc_fit_measure_noise(fit, err) || !evaluate_anew(fit, err))
        return false;
    guess_scale(fit);
    syrisc_fit_weigh(fit, true);
    return true;
}

/* Another value may wake one up, as a weight that leaves 0 does its energy. So `is_final` follows a step. */
static bool check_idle(const struct syrisc_fit *fit, bool is_final, struct syrisc_error *err)
{
    const struct syrisc_unknown *idle = NULL;
    bool has_others = false;
    for (size_t i = fit->unknowns.of_scene; i--;) {
        idle = fit->estimates[i].is_idle ? &fit->unknowns.items[i] : idle;
        has_others |= !fit->estimates[i].is_idle && !syrisc_unknown_is_held(&fit->unknowns.items[i]);
    }
    if (!idle || (has_others && !is_final))
        return true;
    return syrisc_refuse(
        err, "--vary %s changes nothing in the pixels that are compared; %s", idle->name,
        idle->owner->count > 1 ? "name the other components one by one"
        : fit->data.beam ? "leave it out, or check that it is in view and that the flats do not divide it out"
                         : "leave it out, or check that it is in view and takes effect");
}

/* The square of the change in the residuals where a window of the image is off by so much of its level. */
static double window_change(const struct syrisc_fit *fit, double share)
{
    double used = (double)fit->data.used, level = syrisc_fit_scale(fit, fit->values) * syrisc_fit_level(fit);
    return pow(share * level, 2) * syrisc_dot(fit->weights, fit->weights, fit->data.count) / used *
           fmin(used, SYRISC_WINDOW * SYRISC_WINDOW);
}

/* The same for a step of one standard deviation. */
static double error_change(const struct syrisc_fit *fit)
{
    return syrisc_fit_chi_squared(fit) * fit->inflation;
}

/* The same for the step that remains. */
static bool remaining_change(const struct syrisc_fit *fit, double *change, struct syrisc_error *err)
{
    double step[SYRISC_MAX_UNKNOWNS];
    if (!syrisc_fit_solve(fit, step, err))
        return false;
    *change = syrisc_fit_change(fit, step);
    return true;
}

/* Fringes that lie a period apart say nothing of each other, but the smoothed images still do. */
static bool choose_level(struct syrisc_fit *fit, int most, int *level, struct syrisc_error *err)
{
    const struct syrisc_data *data = &fit->data;
    double explained[MOST_LEVEL + 1], best = 0, n = 0;
    int count = 0;
    syrisc_fit_linearise(fit, 0);
    for (size_t i = 0; i < fit->unknowns.count; i++)
        n += syrisc_fit_is_free(fit, i);
    for (; count <= most; count++) {
        double width = ldexp(1, count), pixels = (double)data->used / fmin(width, (double)data->size[0]) /
                                                 fmin(width, (double)data->size[1]);
        if (count && pixels < 4 * n)
            break;
        if (count)
            syrisc_fit_smooth(fit);
        if (!remaining_change(fit, &explained[count], err))
            return false;
        /* Less what so many values explain of mere noise. */
        explained[count] = explained[count] / fit->linear.cost - 2 * n / pixels;
        best = fmax(best, explained[count]);
    }
    for (*level = 0; best > WORTH_SMOOTHING && *level + 1 < count && explained[*level] < NEARLY * best;)
        ++*level;
    return true;
}

static bool take_step(struct search *self, double least, size_t tries, bool *has_moved,
                      struct syrisc_error *err)
{
    return syrisc_descent_step(self->descent, least, tries, has_moved, err) &&
           (!*has_moved || self->fit->is_aligning || self->steps++ || check_idle(self->fit, true, err));
}

/* The other unknowns wait, since edges that do not meet are best matched by no contrast at all. */
static bool bring_edges_together(struct search *self, struct syrisc_error *err)
{
    struct syrisc_fit *fit = self->fit;
    int level = MOST_LEVEL;
    fit->is_aligning = true;
    for (int i = 0; i < MOST_SMOOTH_STEPS; i++) {
        bool has_moved;
        syrisc_fit_weigh(fit, true);
        if (!choose_level(fit, level, &level, err))
            return false;
        if (!level)
            break;
        syrisc_descent_begin(self->descent, level, false);
        double before = fit->linear.cost;
        if (!take_step(self, before / 1000, MOST_TRIES / 2, &has_moved, err))
            return false;
        level -= !has_moved || fit->linear.cost > 0.95 * before;
    }
    fit->is_aligning = false;
    return true;
}

/* Steps until what remains is below `of_error` standard deviations, or `of_level` in a window. Sampling makes
 * the cost a little rough, so it also `*has_arrived` where a step fails that is within the errors or the
 * tolerance. */
static bool descend(struct search *self, double of_error, double of_level, bool *has_arrived,
                    struct syrisc_error *err)
{
    struct syrisc_fit *fit = self->fit;
    for (bool has_moved = true; has_moved;) {
        double change;
        if (!syrisc_fit_assess(fit, err) || !remaining_change(fit, &change, err))
            return false;
        double enough = fmax(of_error * of_error * error_change(fit), window_change(fit, of_level));
        *has_arrived = change <= fmax(enough, fmax((double)fit->unknowns.count * error_change(fit),
                                                   window_change(fit, syrisc_fit_tolerance(fit) / 2)));
        if (change <= enough)
            break;
        double before = fit->linear.cost;
        if (!take_step(self, enough / 4, *has_arrived ? 1 : MOST_TRIES, &has_moved, err))
            return false;
        has_moved &= !*has_arrived || before - fit->linear.cost > enough / 4;
    }
    return true;
}

static bool descend_roughly(struct search *self, struct syrisc_error *err)
{
    struct syrisc_fit *fit = self->fit;
    bool has_arrived;
    if (!syrisc_fit_differentiate(fit, false, err) || (!self->steps && !check_idle(fit, false, err)))
        return false;
    syrisc_fit_weigh(fit, true);
    syrisc_descent_begin(self->descent, 0, false);
    return descend(self, 3, fmax(fit->model.tolerance, syrisc_fit_tolerance(fit)) / 10, &has_arrived, err);
}

/* An edge that has caught on a wrong fringe stands out once all else matches. */
static bool try_again(struct search *self, bool *has_gained, struct syrisc_error *err)
{
    struct syrisc_fit *fit = self->fit;
    double values[SYRISC_MAX_UNKNOWNS], rms = syrisc_fit_rms(fit);
    memcpy(values, fit->values, sizeof values);
    if (!bring_edges_together(self, err))
        return false;
    if (!(*has_gained = !fit->has_slopes))
        return true;
    if (!descend_roughly(self, err))
        return false;
    *has_gained = syrisc_fit_rms(fit) < GAIN * rms;
    if (syrisc_fit_rms(fit) * GAIN < rms)
        return true;
    memcpy(fit->values, values, sizeof values);
    return evaluate_anew(fit, err) && syrisc_fit_differentiate(fit, false, err);
}

static bool come_near(struct search *self, struct syrisc_error *err)
{
    struct syrisc_fit *fit = self->fit;
    fit->is_aligning = true;
    bool has_gained = true, ok = syrisc_fit_differentiate(fit, false, err) &&
                                 bring_edges_together(self, err) && descend_roughly(self, err) &&
                                 (self->steps || check_idle(fit, true, err));
    for (int i = 0; ok && has_gained && i < MOST_ROUNDS; i++)
        ok = try_again(self, &has_gained, err);
    syrisc_fit_linearise(fit, 0);
    return ok;
}

static bool is_size(const struct syrisc_fit *fit, size_t index)
{
    const struct syrisc_unknown *unknown = &fit->unknowns.items[index];
    return fit->estimates[index].moves_edges && unknown->dimension == SYRISC_LENGTH &&
           unknown->sign == SYRISC_POSITIVE && !syrisc_unknown_is_held(unknown);
}

static double smooth_cost(struct syrisc_fit *fit, const float *image, const double *values)
{
    fit->linear.level = RUNG_LEVEL;
    syrisc_fit_residuals(fit, image, values, fit->linear.residuals);
    return syrisc_dot(fit->linear.residuals, fit->linear.residuals, fit->data.count);
}

/* Moves a size to its best rung. The image is then out of date. */
static bool climb(struct syrisc_fit *fit, size_t index, double *least, struct syrisc_error *err)
{
    const struct syrisc_unknown *unknown = &fit->unknowns.items[index];
    double values[SYRISC_MAX_UNKNOWNS];
    memcpy(values, fit->values, sizeof values);
    for (int rung = -RUNGS; rung <= RUNGS; rung++) {
        values[index] = unknown->start * pow(RUNG, rung);
        if (!rung || values[index] < unknown->low || values[index] > unknown->high)
            continue;
        struct syrisc_held_plan held = {0};
        bool ok =
            syrisc_fit_evaluate(fit, &(struct syrisc_evaluation){values, &held, .pixels = fit->scratch}, err);
        syrisc_held_plan_clear(&held);
        if (!ok && err->status != SYRISC_BAD_INPUT)
            return false;
        double cost = ok ? smooth_cost(fit, fit->scratch, values) : INFINITY;
        fit->values[index] = cost < *least ? values[index] : fit->values[index];
        *least = fmin(*least, cost);
    }
    return true;
}

/* Edges that lie far apart give no slope towards each other, and the search ends with no contrast at all.
 * It then begins anew from the best of many sizes, if the evaluations suffice. */
static bool try_other_sizes(struct search *self, struct syrisc_error *err)
{
    struct syrisc_fit *fit = self->fit;
    size_t sizes = 0;
    for (size_t i = 0; i < fit->unknowns.of_scene; i++)
        sizes += is_size(fit, i);
    if (!sizes || 2 * (fit->evaluations + sizes * 2 * RUNGS) > fit->most_evaluations ||
        !syrisc_fit_is_lost(fit))
        return true;
    double values[SYRISC_MAX_UNKNOWNS], rms = syrisc_fit_rms(fit);
    memcpy(values, fit->values, sizeof values);
    if (!begin(fit, err))
        return false;
    double least = smooth_cost(fit, fit->image, fit->values);
    for (size_t i = 0; i < fit->unknowns.of_scene; i++)
        if (is_size(fit, i) && !climb(fit, i, &least, err))
            return false;
    self->steps++; /* what is idle has been refused */
    if (!evaluate_anew(fit, err) || !come_near(self, err))
        return false;
    if (syrisc_fit_rms(fit) < rms)
        return true;
    memcpy(fit->values, values, sizeof values);
    if (!evaluate_anew(fit, err) || !syrisc_fit_differentiate(fit, false, err))
        return false;
    syrisc_fit_linearise(fit, 0);
    return true;
}

/* Values that act nearly alike are told apart by a small difference of their slopes. An error of the images
 * passes for such a difference, and then shortens both the steps and the errors. This is its share, for
 * images that are as far apart as the fit's and its scratch. */
static bool find_roughness(const struct syrisc_fit *fit, double *share, struct syrisc_error *err)
{
    struct syrisc_directions directions;
    bool ok = syrisc_fit_directions(fit, false, &directions, err);
    double square = 0, scale = syrisc_fit_scale(fit, fit->values);
    for (size_t i = 0; i < fit->data.count; i++)
        square += fit->weights[i] ? pow(scale * fit->weights[i] * (fit->image[i] - fit->scratch[i]), 2) : 0;
    *share = 0;
    for (size_t i = 0; ok && i < fit->unknowns.of_scene; i++)
        *share +=
            square / 2 * directions.inverse[i * fit->unknowns.count + i] / pow(fit->estimates[i].step, 2);
    free(directions.vectors);
    return ok;
}

/* How far the tighter tolerance moves the best values tells how far a yet tighter one would. */
static bool tighten(struct syrisc_fit *fit, struct syrisc_error *err)
{
    double loose[SYRISC_MAX_UNKNOWNS], tight[SYRISC_MAX_UNKNOWNS];
    double tolerance = fit->model.tolerance, samples = fit->samples, roughness;
    fit->model.tolerance = 0;
    memcpy(fit->scratch, fit->image, fit->data.count * sizeof *fit->image);
    if (!syrisc_fit_solve(fit, loose, err) || !evaluate_anew(fit, err))
        return false;
    syrisc_fit_linearise(fit, 0);
    if (!syrisc_fit_solve(fit, tight, err) || !find_roughness(fit, &roughness, err))
        return false;
    for (size_t i = 0; i < fit->unknowns.count; i++)
        fit->estimates[i].drift = syrisc_fit_tolerance(fit) / tolerance * fabs(tight[i] - loose[i]);
    fit->slope_tolerance = fit->samples > DEAR * samples && roughness < MOST_ROUGHNESS ? tolerance : 0;
    return true;
}

/* The last, short step is taken on trust: the slopes know better than a rough cost where the least lies. */
static bool take_last_step(struct syrisc_fit *fit, struct syrisc_error *err)
{
    double values[SYRISC_MAX_UNKNOWNS] = {0};
    if (!syrisc_fit_solve(fit, values, err))
        return false;
    bool is_inside = fit->evaluations < fit->most_evaluations;
    for (size_t i = 0; i < fit->unknowns.count; i++) {
        values[i] += fit->values[i];
        is_inside &= values[i] >= fit->unknowns.items[i].low && values[i] <= fit->unknowns.items[i].high;
    }
    if (!is_inside || !syrisc_fit_is_near(fit, values, fit->values, 1))
        return true;
    struct syrisc_evaluation evaluation = {values, &fit->held, .pixels = fit->scratch};
    if (!syrisc_fit_evaluate(fit, &evaluation, err))
        return err->status == SYRISC_BAD_INPUT;
    memcpy(fit->values, values, sizeof values);
    memcpy(fit->image, fit->scratch, fit->data.count * sizeof *fit->image);
    return true;
}

static bool settle(struct search *self, struct syrisc_error *err)
{
    struct syrisc_fit *fit = self->fit;
    if ((fit->model.tolerance && !tighten(fit, err)) || !syrisc_fit_differentiate(fit, true, err))
        return false;
    bool has_arrived = false, is_weighed = false;
    for (int i = 0; i < MOST_WEIGHINGS && !is_weighed; i++) {
        double weighed_at[SYRISC_MAX_UNKNOWNS];
        memcpy(weighed_at, fit->values, sizeof weighed_at);
        /* The first guess of a spectrum or a gain had other noise. */
        if (!syrisc_fit_measure_noise(fit, err))
            return false;
        syrisc_fit_weigh(fit, false);
        syrisc_descent_begin(self->descent, 0, true);
        if (!descend(self, OF_ERROR, OF_TOLERANCE * syrisc_fit_tolerance(fit), &has_arrived, err))
            return false;
        is_weighed = !fit->noise || syrisc_fit_is_near(fit, fit->values, weighed_at, 1);
    }
    if (!has_arrived)
        fit->failure = "no step lowers the differences, although the slopes say that one should; begin with "
                       "better guesses, or vary fewer keys";
    return !has_arrived || take_last_step(fit, err);
}

bool syrisc_fit_search(struct syrisc_fit *fit, enum syrisc_weighing weighing, struct syrisc_error *err)
{
    double own = fit->model.run->experiment->simulation.tolerance;
    fit->model.tolerance = own && own < LOOSEST / 2 ? fmin(LOOSER * own, LOOSEST) : 0;
    if (!syrisc_fit_find_noise(fit, weighing, err) || !begin(fit, err))
        return false;
    struct search self = {fit, syrisc_descent_create(fit, err), 0};
    bool ok = self.descent && come_near(&self, err) && try_other_sizes(&self, err) && settle(&self, err);
    syrisc_descent_destroy(self.descent);
    if (!ok && !fit->failure)
        return false;
    syrisc_fit_linearise(fit, 0);
    for (size_t i = 0; !fit->has_slopes && i < fit->unknowns.count; i++)
        fit->estimates[i] = (struct syrisc_estimate){.error = NAN};
    return !fit->has_slopes || syrisc_fit_assess(fit, err);
}
