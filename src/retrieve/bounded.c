#include "retrieve/bounded.h"
#include "base/memory.h"

#include <math.h>
#include <string.h>

enum { MEMORY = 8, MOST_TRIALS = 10, WATCHED = 20 };
static const double SHORTENING = 0.3;
/* It has settled once so many watched iterations together gain less than this share. */
static const double LEAST_GAIN = 1e-4;

struct search {
    struct syrisc_bounded *problem;
    float *image, *gradient, *direction, *trial, *trial_gradient;
    double value;
    struct pair {
        float *step, *change; /* of the image, and of the gradient */
        double product, part;
    } pairs[MEMORY]; /* the latest comes first */
    size_t known;
    double scale; /* on the preconditioner */
};

static double inner(const struct search *self, const float *a, const float *b)
{
    double sums[4] = {0};
    for (size_t i = 0; i < self->problem->count; i++)
        sums[i % 4] += (double)a[i] * b[i];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

static void add_to_direction(struct search *self, double factor, const float *image)
{
    for (size_t i = 0; i < self->problem->count; i++)
        self->direction[i] += (float)factor * image[i];
}

/* A pixel that lies on the bound and is pressed against it stays. */
static void hold_pixels(struct search *self)
{
    const struct syrisc_bounded *problem = self->problem;
    for (size_t i = 0; i < problem->count; i++)
        if (!problem->is_free[i] || (self->image[i] <= problem->least && self->gradient[i] >= 0))
            self->direction[i] = 0;
}

/* Uphill. Returns the factor for the first trial. */
static double find_direction(struct search *self)
{
    const struct syrisc_bounded *problem = self->problem;
    memcpy(self->direction, self->gradient, problem->count * sizeof(float));
    hold_pixels(self);
    for (struct pair *pair = self->pairs; pair < self->pairs + self->known; pair++) {
        pair->part = inner(self, pair->step, self->direction) / pair->product;
        add_to_direction(self, -pair->part, pair->change);
    }
    hold_pixels(self);
    problem->precondition(problem->user, self->direction);
    hold_pixels(self);
    double largest = 0;
    for (size_t i = 0; i < problem->count; i++) {
        self->direction[i] *= self->known ? (float)self->scale : 1;
        largest = SYRISC_MAX(largest, fabsf(self->direction[i]));
    }
    for (size_t i = self->known; i--;) {
        const struct pair *pair = &self->pairs[i];
        add_to_direction(self, pair->part - inner(self, pair->change, self->direction) / pair->product,
                         pair->step);
    }
    hold_pixels(self);
    return self->known || largest == 0 ? 1 : problem->first_step / largest;
}

/* Moves to the trial, and learns the curvature on the way. */
static void accept_trial(struct search *self)
{
    const struct syrisc_bounded *problem = self->problem;
    struct pair pair = self->pairs[MEMORY - 1];
    for (size_t i = 0; i < problem->count; i++) {
        bool has_stayed =
            !problem->is_free[i] || (self->image[i] <= problem->least && self->trial[i] <= problem->least);
        pair.step[i] = self->trial[i] - self->image[i];
        self->direction[i] = pair.change[i] = has_stayed ? 0 : self->trial_gradient[i] - self->gradient[i];
        self->image[i] = self->trial[i];
        self->gradient[i] = self->trial_gradient[i];
    }
    self->known = SYRISC_MIN(self->known, (size_t)MEMORY - 1);
    if (!((pair.product = inner(self, pair.step, pair.change)) > 0))
        return;
    problem->precondition(problem->user, self->direction);
    self->scale = pair.product / inner(self, pair.change, self->direction);
    memmove(self->pairs + 1, self->pairs, (MEMORY - 1) * sizeof pair);
    self->pairs[0] = pair;
    self->known++;
}

static bool step(struct search *self, bool *has_gained, struct syrisc_error *err)
{
    const struct syrisc_bounded *problem = self->problem;
    double length = find_direction(self), value = INFINITY;
    for (int trial = 0; trial < MOST_TRIALS && !(value < self->value); trial++, length *= SHORTENING) {
        for (size_t i = 0; i < problem->count; i++)
            self->trial[i] = SYRISC_MAX(self->image[i] - (float)length * self->direction[i], problem->least);
        if (!problem->evaluate(problem->user, self->trial, &value, self->trial_gradient, err))
            return false;
    }
    if ((*has_gained = value < self->value)) {
        self->value = value;
        accept_trial(self);
    }
    return true;
}

bool syrisc_bounded_minimise(struct syrisc_bounded *problem, float *image, struct syrisc_error *err)
{
    size_t count = problem->count;
    float *room = syrisc_calloc((4 + 2 * MEMORY) * count, sizeof *room, err);
    if (!room)
        return false;
    struct search self = {problem,          image, room, room + count, room + 2 * count, room + 3 * count,
                          .value = INFINITY};
    for (size_t i = 0; i < MEMORY; i++)
        self.pairs[i] =
            (struct pair){.step = room + (4 + 2 * i) * count, .change = room + (5 + 2 * i) * count};
    bool ok = problem->evaluate(problem->user, image, &self.value, self.gradient, err);
    double earlier = self.value;
    problem->has_settled = false;
    for (problem->iterations = 0;
         ok && !problem->has_settled && problem->iterations < problem->most_iterations;) {
        bool has_gained = false;
        ok = step(&self, &has_gained, err);
        problem->has_settled = !has_gained && !self.known;
        self.known *= has_gained;
        if (++problem->iterations % WATCHED == 0) {
            problem->has_settled |= earlier - self.value < LEAST_GAIN * earlier;
            earlier = self.value;
        }
    }
    free(room);
    return ok;
}
