/* Derivatives by differences. A step must be long enough to stand out from the sampling, which moves an edge
 * in small jumps, and short enough for the image to follow it linearly. */
#include "base/memory.h"
#include "fit/fit.h"

#include <string.h>

/* First steps: a share of the value, of a blurred pixel, or of the usual unit. */
static const double OF_VALUE = 0.03, OF_PIXEL = 0.2, OF_UNIT = 0.01;
static const double MOST_OF_VALUE = 0.25, MOST_ANGLE = 0.3, GROWTH = 8;
/* The greatest change of a pixel: at most this share of the image's range, and at least so many tolerances.
 */
static const double MOST_CHANGE = 0.3, LEAST_CHANGE = 2, NO_CHANGE = 0.02, ROUNDING = 2e-6;
/* An edge that has stayed between two samples needs only a little more. */
enum { MOST_TRIES = 6, GENTLE_TRIES = 2, GENTLE_GROWTH = 2 };

bool syrisc_fit_evaluate(struct syrisc_fit *self, struct syrisc_evaluation *evaluation,
                         struct syrisc_error *err)
{
    if (self->evaluations >= self->most_evaluations) {
        self->failure =
            "it has used all the evaluations that it may; allow more, or begin with better guesses";
        return syrisc_fail(err, "%s", self->failure);
    }
    if (!syrisc_fit_model_evaluate(&self->model, evaluation, err))
        return false;
    self->evaluations += !evaluation->has_given_up;
    if (!self->on_progress || self->on_progress(self->user, self->evaluations, syrisc_fit_rms(self)))
        return true;
    syrisc_error_set(err, SYRISC_CANCELLED, "the fit was cancelled");
    return false;
}

double syrisc_fit_level(const struct syrisc_fit *self)
{
    double sum = 0;
    for (size_t i = 0; i < self->data.count; i++)
        sum += isnan(self->data.pixels[i]) ? 0 : fabs(self->image[i] - self->dark);
    return sum / (double)self->data.used;
}

double syrisc_fit_rms(const struct syrisc_fit *self)
{
    double sum = 0;
    for (size_t i = 0; i < self->data.count; i++)
        sum +=
            isnan(self->data.pixels[i]) ? 0 : pow(syrisc_fit_prediction(self, i) - self->data.pixels[i], 2);
    return sqrt(sum / (double)self->data.used);
}

static void choose_step(const struct syrisc_plan *plan, const struct syrisc_unknown *unknown,
                        struct syrisc_estimate *estimate)
{
    const struct syrisc_detector *detector = &plan->experiment->detector;
    const char *name = unknown->owner->key->name;
    double pixel = fmin(detector->pitch[0], detector->pitch[1]), unit;
    double shift = OF_PIXEL * hypot(pixel, syrisc_detector_blur(detector)) / syrisc_plan_enlargement(plan);
    double reach =
        pixel * (double)SYRISC_MAX(plan->pixels[0], plan->pixels[1]) / 2 / syrisc_plan_enlargement(plan);
    syrisc_unit_for(0, unknown->dimension, &unit);
    double step = unknown->start ? OF_VALUE * fabs(unknown->start) : OF_UNIT * unit, most = INFINITY;
    if (unknown->dimension == SYRISC_LENGTH && !strcmp(name, "distance")) {
        step = unknown->start ? step : shift;
    } else if (unknown->dimension == SYRISC_LENGTH && unknown->sign == SYRISC_ANY_SIGN) {
        step = shift;
        most = unknown->component == 2 ? INFINITY : GROWTH * shift;
    } else if (unknown->dimension == SYRISC_LENGTH && (unknown->owner->is_of_body || !unknown->start)) {
        step = unknown->start ? fmin(step, shift) : shift;
    } else if (unknown->dimension == SYRISC_ANGLE) {
        step = unknown->sign == SYRISC_POSITIVE ? fmin(step, shift / reach) : shift / reach;
        most = MOST_ANGLE;
    }
    estimate->step = step;
    estimate->longest_step = fmin(fmin(most, step * pow(GROWTH, 6)), (unknown->high - unknown->low) / 2);
}

/* Sizes, places and turns do. A blur does not, and a distance only in a cone beam. */
static bool moves_edges(const struct syrisc_plan *plan, const struct syrisc_unknown *unknown)
{
    const char *name = unknown->owner->key->name;
    bool is_cone = syrisc_plan_enlargement(plan) > 1.1;
    if (!strcmp(name, "distance"))
        return is_cone;
    if (unknown->dimension == SYRISC_LENGTH && unknown->component == 2)
        return (is_cone && unknown->sign == SYRISC_ANY_SIGN) || plan->experiment->scan.rotates;
    if (unknown->dimension == SYRISC_LENGTH)
        return unknown->owner->is_of_body || unknown->sign == SYRISC_ANY_SIGN || !strcmp(name, "pixel_size");
    return unknown->dimension == SYRISC_ANGLE || unknown->dimension == SYRISC_SPEED ||
           unknown->dimension == SYRISC_ANGULAR_SPEED;
}

void syrisc_fit_choose_steps(struct syrisc_fit *self)
{
    for (size_t i = 0; i < self->unknowns.count; i++) {
        self->estimates[i] = (struct syrisc_estimate){.step = INFINITY, .error = NAN};
        if (i >= self->unknowns.of_scene)
            continue;
        const struct syrisc_plan *plan = self->model.run->datasets.plans->plan;
        choose_step(plan, &self->unknowns.items[i], &self->estimates[i]);
        self->estimates[i].moves_edges = moves_edges(plan, &self->unknowns.items[i]);
    }
}

/* The image after a step, unless that leaves the bounds or the plan, or the scene refuses it. */
static bool try_step(struct syrisc_fit *self, size_t index, double step, bool must_hold, float *pixels,
                     bool *is_taken, struct syrisc_error *err)
{
    const struct syrisc_unknown *unknown = &self->unknowns.items[index];
    double values[SYRISC_MAX_UNKNOWNS];
    memcpy(values, self->values, sizeof values);
    values[index] += step;
    *is_taken = false;
    if (values[index] < unknown->low || values[index] > unknown->high)
        return true;
    struct syrisc_evaluation evaluation = {values, &self->held, must_hold, .pixels = pixels};
    if (!syrisc_fit_evaluate(self, &evaluation, err))
        return err->status == SYRISC_BAD_INPUT;
    *is_taken = !evaluation.has_given_up;
    return true;
}

/* Takes the side on which the plan holds. `*step` gets its sign, and is 0 where there is no side to take. */
static bool step_aside(struct syrisc_fit *self, size_t index, double *step, float *pixels,
                       struct syrisc_error *err)
{
    for (int i = 0; i < 4; i++, *step = -*step) {
        bool is_taken;
        if (!try_step(self, index, *step, i < 2, pixels, &is_taken, err))
            return false;
        if (is_taken)
            return true;
    }
    *step = 0;
    return true;
}

static double greatest_change(const struct syrisc_fit *self, const float *other)
{
    double most = 0;
    for (size_t i = 0; i < self->data.count; i++)
        most = isnan(self->data.pixels[i]) ? most : fmax(most, fabs((double)other[i] - self->image[i]));
    return most;
}

/* For the greatest change that a step makes. */
struct thresholds {
    double none, least, most;
};

static struct thresholds thresholds_of(const struct syrisc_fit *self)
{
    double low = INFINITY, high = -INFINITY, level = syrisc_fit_level(self),
           tolerance = syrisc_fit_tolerance(self);
    for (size_t i = 0; i < self->data.count; i++)
        if (!isnan(self->data.pixels[i])) {
            low = fmin(low, self->image[i]);
            high = fmax(high, self->image[i]);
        }
    double most = MOST_CHANGE * fmax(high - low, level / 5);
    return (struct thresholds){fmax(NO_CHANGE * fmin(tolerance, 1e-3), ROUNDING) * level,
                               fmin(LEAST_CHANGE * tolerance * level, most / GROWTH), most};
}

/* Leaves the image after `*step` in `pixels`. */
static bool find_step(struct syrisc_fit *self, size_t index, struct thresholds limits, double *step,
                      float *pixels, struct syrisc_error *err)
{
    struct syrisc_estimate *estimate = &self->estimates[index];
    const struct syrisc_unknown *unknown = &self->unknowns.items[index];
    double longest = fmin(estimate->longest_step,
                          unknown->sign == SYRISC_POSITIVE ? MOST_OF_VALUE * self->values[index] : INFINITY);
    double length = fmin(estimate->step, longest);
    bool has_grown = false;
    for (int tries = 1;; tries++) {
        estimate->step = *step = length;
        if (!step_aside(self, index, step, pixels, err))
            return false;
        if (!*step && tries == MOST_TRIES)
            return syrisc_error_prefix(err, "%s cannot vary", unknown->name);
        double change = *step ? greatest_change(self, pixels) : 0;
        estimate->is_idle = change <= limits.none;
        if (!*step)
            length = longest = estimate->longest_step = length / GROWTH;
        else if (change < limits.least && (has_grown |= length < longest))
            length = fmin(length * (estimate->moves_edges && tries <= GENTLE_TRIES ? GENTLE_GROWTH
                                    : estimate->is_idle                            ? GROWTH * GROWTH
                                                                                   : GROWTH),
                          longest);
        else if (change > limits.most && (!has_grown || change > 2 * limits.most))
            length *= fmax(limits.most / 2 / change, 1 / GROWTH);
        if (length == estimate->step || tries == MOST_TRIES)
            return true;
    }
}

static bool differentiate(struct syrisc_fit *self, size_t index, struct thresholds limits, bool is_central,
                          struct syrisc_error *err)
{
    float *slopes = self->slopes + index * self->data.count;
    double step;
    bool has_both = false;
    if (!find_step(self, index, limits, &step, slopes, err))
        return false;
    bool is_idle = self->estimates[index].is_idle;
    if (is_central && !is_idle && !try_step(self, index, -step, true, self->scratch, &has_both, err))
        return false;
    const float *other = has_both ? self->scratch : self->image;
    for (size_t i = 0; i < self->data.count; i++)
        slopes[i] = is_idle ? 0 : (float)((slopes[i] - other[i]) / step / (1 + has_both));
    return true;
}

static bool differentiate_all(struct syrisc_fit *self, bool is_central, struct syrisc_error *err)
{
    const struct thresholds limits = thresholds_of(self);
    bool was_aligning = !self->has_slopes; /* so that some slopes are known already */
    self->has_slopes = false;
    for (size_t i = 0; i < self->unknowns.of_scene; i++) {
        bool moves_edges = self->estimates[i].moves_edges;
        if (!syrisc_unknown_is_held(&self->unknowns.items[i]) &&
            (self->is_aligning ? moves_edges : !(was_aligning && moves_edges)) &&
            !differentiate(self, i, limits, is_central, err))
            return false;
    }
    memcpy(self->sloped_at, self->values, sizeof self->values);
    self->has_slopes = !self->is_aligning;
    return true;
}

/* Slopes at another tolerance have an image and a plan of their own. */
bool syrisc_fit_differentiate(struct syrisc_fit *self, bool is_central, struct syrisc_error *err)
{
    if (!self->slope_tolerance)
        return differentiate_all(self, is_central, err);
    const struct syrisc_held_plan held = self->held;
    double tolerance = self->model.tolerance;
    float *image = self->image, *loose = syrisc_calloc(self->data.count, sizeof *loose, err);
    self->held = (struct syrisc_held_plan){0};
    self->model.tolerance = self->slope_tolerance;
    bool ok =
        loose && syrisc_fit_evaluate(
                     self, &(struct syrisc_evaluation){self->values, &self->held, .pixels = loose}, err);
    self->image = loose;
    ok = ok && differentiate_all(self, is_central, err);
    syrisc_held_plan_clear(&self->held);
    free(loose);
    self->held = held;
    self->image = image;
    self->model.tolerance = tolerance;
    return ok;
}
