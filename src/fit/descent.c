#include "fit/descent.h"
#include "base/memory.h"

#include <gsl/gsl_multilarge_nlinear.h>
#include <string.h>

/* In steps of the differences: how far a plan is held, and how far central slopes serve. */
static const double HELD_OVER = 2, SLOPES_SERVE = 0.5;
/* A size changes by at most this factor at once, since a far smaller or larger one could show nothing, or
 * take long. One that may be 0 can also move by so many steps. */
static const double MOST_FACTOR = 3, MOST_STEPS = 100;
/* A step is not tried if it differs from one that has failed by less than this share. */
static const double OTHER_STEP = 0.4;

/* GSL's variables are the distances from `origin`, in units that change the sharp residuals by 1. */
enum { GSL_VECTORS = 8 };

struct syrisc_descent {
    struct syrisc_fit *fit;
    gsl_multilarge_nlinear_workspace *space;
    gsl_multilarge_nlinear_fdf problem;
    double origin[SYRISC_MAX_UNKNOWNS], units[SYRISC_MAX_UNKNOWNS];
    bool is_central, has_begun;

    /* Of the step at hand. */
    double least;
    size_t tries, tried;
    struct syrisc_error *err;
    bool has_failed;

    /* Of the last values that were tried. Their image is the fit's scratch. */
    double values[SYRISC_MAX_UNKNOWNS], dark, samples;
    struct syrisc_held_plan held; /* empty where they took the fit's */
    float *residuals;
};

bool syrisc_fit_is_near(const struct syrisc_fit *fit, const double *values, const double *others,
                        double steps)
{
    for (size_t i = 0; i < fit->unknowns.of_scene; i++)
        if (fabs(values[i] - others[i]) > steps * fit->estimates[i].step)
            return false;
    return true;
}

static double confine(const struct syrisc_fit *fit, size_t index, double wanted)
{
    const struct syrisc_unknown *unknown = &fit->unknowns.items[index];
    double now = fit->values[index], step = fit->estimates[index].step;
    if (!syrisc_fit_is_free(fit, index))
        return now;
    if (unknown->sign == SYRISC_POSITIVE)
        wanted = fmin(fmax(wanted, now / MOST_FACTOR), now * MOST_FACTOR);
    else if (unknown->sign == SYRISC_NOT_NEGATIVE)
        wanted = fmin(fmax(wanted, now / MOST_FACTOR - step), now * MOST_FACTOR + MOST_STEPS * step);
    return fmin(fmax(wanted, unknown->low), unknown->high);
}

static int hand_over(const float *residuals, double factor, gsl_vector *f)
{
    for (size_t i = 0; i < f->size; i++)
        f->data[i * f->stride] = factor * residuals[i];
    return GSL_SUCCESS;
}

/* Values that the scene refuses count as worse than the present ones. */
static int try_values(struct syrisc_descent *self, gsl_vector *f)
{
    struct syrisc_fit *fit = self->fit;
    syrisc_held_plan_clear(&self->held);
    bool holds = syrisc_fit_is_near(fit, self->values, fit->held.values, HELD_OVER);
    struct syrisc_evaluation evaluation = {self->values, holds ? &fit->held : &self->held, holds,
                                           .pixels = fit->scratch};
    bool ok = syrisc_fit_evaluate(fit, &evaluation, self->err);
    if (ok && evaluation.has_given_up) {
        evaluation = (struct syrisc_evaluation){self->values, &self->held, .pixels = fit->scratch};
        ok = syrisc_fit_evaluate(fit, &evaluation, self->err);
    }
    if ((self->has_failed = !ok && self->err->status != SYRISC_BAD_INPUT))
        return GSL_FAILURE;
    if (ok)
        syrisc_fit_residuals(fit, fit->scratch, self->values, self->residuals);
    self->dark = evaluation.dark;
    self->samples = evaluation.samples;
    return ok && isfinite(syrisc_dot(self->residuals, self->residuals, f->size))
               ? hand_over(self->residuals, 1, f)
               : hand_over(fit->linear.residuals, 2, f);
}

static int find_residuals(const gsl_vector *x, void *user, gsl_vector *f)
{
    struct syrisc_descent *self = user;
    const struct syrisc_fit *fit = self->fit;
    if (!self->has_begun)
        return hand_over(fit->linear.residuals, 1, f);
    double values[SYRISC_MAX_UNKNOWNS] = {0}, step[SYRISC_MAX_UNKNOWNS], turn[SYRISC_MAX_UNKNOWNS];
    for (size_t i = 0; i < x->size; i++) {
        values[i] = confine(fit, i, self->origin[i] + self->units[i] * gsl_vector_get(x, i));
        step[i] = values[i] - fit->values[i];
        turn[i] = values[i] - self->values[i];
    }
    if (self->tried && (self->tried == self->tries || syrisc_fit_change(fit, step) < self->least))
        return GSL_ENOPROG;
    double length = 0, turned = 0;
    for (size_t i = 0; i < x->size; i++) {
        length = hypot(length, step[i] / self->units[i]);
        turned = hypot(turned, turn[i] / self->units[i]);
    }
    if (self->tried && turned < OTHER_STEP * length)
        return hand_over(fit->linear.residuals, 2, f);
    self->tried++;
    memcpy(self->values, values, sizeof values);
    return try_values(self, f);
}

static bool accept(struct syrisc_descent *self)
{
    struct syrisc_fit *fit = self->fit;
    float *image = fit->scratch;
    fit->scratch = fit->image;
    fit->image = image;
    fit->dark = self->dark;
    fit->samples = self->samples;
    memcpy(fit->values, self->values, sizeof fit->values);
    if (self->held.history) {
        syrisc_held_plan_clear(&fit->held);
        fit->held = self->held;
        self->held = (struct syrisc_held_plan){0};
    }
    self->tried = 0;
    if (!(self->is_central && syrisc_fit_is_near(fit, fit->values, fit->sloped_at, SLOPES_SERVE)) &&
        !syrisc_fit_differentiate(fit, self->is_central, self->err))
        return false;
    syrisc_fit_linearise(fit, fit->linear.level);
    return true;
}

/* GSL asks for derivatives only where it has accepted a step. An unknown that is not free has none. */
static int find_products(CBLAS_TRANSPOSE_t transposes, const gsl_vector *x, const gsl_vector *u, void *user,
                         gsl_vector *v, gsl_matrix *normal)
{
    struct syrisc_descent *self = user;
    const struct syrisc_fit *fit = self->fit;
    if (self->tried && (self->has_failed = !accept(self)))
        return GSL_FAILURE;
    size_t n = x->size, count = fit->data.count;
    double units[SYRISC_MAX_UNKNOWNS];
    for (size_t i = 0; i < n; i++)
        units[i] = syrisc_fit_is_free(fit, i) ? self->units[i] : 0;
    for (size_t i = 0; normal && i < n * n; i++)
        gsl_matrix_set(normal, i / n, i % n, fit->linear.normal[i] * units[i / n] * units[i % n]);
    if (v)
        gsl_vector_set_zero(v);
    for (size_t i = 0; v && i < n; i++)
        for (size_t j = 0; j < count; j++)
            v->data[(transposes == CblasTrans ? i : j) * v->stride] +=
                units[i] * fit->linear.columns[i * count + j] *
                u->data[(transposes == CblasTrans ? j : i) * u->stride];
    return GSL_SUCCESS;
}

struct syrisc_descent *syrisc_descent_create(struct syrisc_fit *fit, struct syrisc_error *err)
{
    struct syrisc_descent *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    self->fit = fit;
    self->problem = (gsl_multilarge_nlinear_fdf){.f = find_residuals,
                                                 .df = find_products,
                                                 .n = fit->data.count,
                                                 .p = fit->unknowns.count,
                                                 .params = self};
    gsl_multilarge_nlinear_parameters settings = gsl_multilarge_nlinear_default_parameters();
    /* Scaled by the smoothed columns, a value that only sharp detail shows would take wild steps. The plain
     * Cholesky solver would end the process at a singular matrix. */
    settings.scale = gsl_multilarge_nlinear_scale_levenberg;
    settings.solver = gsl_multilarge_nlinear_solver_mcholesky;
    /* GSL aborts without memory, so the room for its vectors is tried here first. */
    void *room = syrisc_calloc(fit->data.count, GSL_VECTORS * sizeof(double), err);
    bool has_room = room != NULL;
    free(room);
    if (has_room && (self->residuals = syrisc_calloc(fit->data.count, sizeof *self->residuals, err)) &&
        ((self->space = gsl_multilarge_nlinear_alloc(gsl_multilarge_nlinear_trust, &settings, self->problem.n,
                                                     self->problem.p)) ||
         syrisc_fail(err, "out of memory")))
        return self;
    syrisc_descent_destroy(self);
    return NULL;
}

void syrisc_descent_destroy(struct syrisc_descent *self)
{
    if (!self)
        return;
    if (self->space)
        gsl_multilarge_nlinear_free(self->space);
    syrisc_held_plan_clear(&self->held);
    free(self->residuals);
    free(self);
}

void syrisc_descent_begin(struct syrisc_descent *self, int level, bool is_central)
{
    struct syrisc_fit *fit = self->fit;
    size_t n = fit->unknowns.count;
    double zeros[SYRISC_MAX_UNKNOWNS] = {0};
    syrisc_fit_linearise(fit, 0);
    for (size_t i = 0; i < n; i++) {
        double square = fit->linear.normal[i * n + i];
        self->origin[i] = fit->values[i];
        self->units[i] = square > 0 ? 1 / sqrt(square) : 1;
    }
    if (level)
        syrisc_fit_linearise(fit, level);
    self->is_central = is_central;
    self->has_begun = false;
    self->tried = 0;
    gsl_vector_view start = gsl_vector_view_array(zeros, n);
    gsl_multilarge_nlinear_init(&start.vector, &self->problem, self->space);
    self->has_begun = true;
}

bool syrisc_descent_step(struct syrisc_descent *self, double least, size_t tries, bool *has_moved,
                         struct syrisc_error *err)
{
    self->least = least;
    self->tries = tries;
    self->tried = 0;
    self->err = err;
    *has_moved = gsl_multilarge_nlinear_iterate(self->space) == GSL_SUCCESS;
    /* GSL knows nothing of the bounds. */
    gsl_vector *x = gsl_multilarge_nlinear_position(self->space);
    for (size_t i = 0; i < x->size; i++)
        gsl_vector_set(x, i, (self->fit->values[i] - self->origin[i]) / self->units[i]);
    return !self->has_failed;
}
