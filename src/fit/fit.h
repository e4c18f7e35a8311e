/* The state of one fit, which the files of this folder share. */
#pragma once
#include "fit/model.h"

enum syrisc_weighing { SYRISC_WEIGH_AS_KNOWN, SYRISC_WEIGH_EVENLY, SYRISC_WEIGH_BY_PHOTONS };

/* The variance of a pixel is `slope` times its signal, and `floor`. */
struct syrisc_noise {
    double slope, floor;
};

/* What a fit knows of one unknown besides its value. */
struct syrisc_estimate {
    double step, longest_step; /* of its differences */
    bool moves_edges;          /* rather than their contrast */
    bool is_idle;              /* it changes nothing at the present values */
    double error;              /* one standard deviation; INFINITY where the data leave it open */
    double drift;              /* by how much the tolerance may have moved it */
    size_t group;              /* shared with those that it cannot be told from; 0 for none */
};

/* The problem at the present values, as if it were linear: weighted, and smoothed `level` times. */
struct syrisc_linear {
    int level;
    float *columns, *residuals; /* [unknown][pixel] of the derivatives, and prediction less measurement */
    double *normal, gradient[SYRISC_MAX_UNKNOWNS], cost; /* J^T J, J^T r and r^T r */
};

struct syrisc_fit {
    struct syrisc_unknowns unknowns;
    struct syrisc_data data;
    struct syrisc_fit_model model;
    struct syrisc_texts warnings;
    syrisc_fit_callback *on_progress;
    void *user;
    size_t evaluations, most_evaluations;

    /* At the best values so far. The image is the scene's, without scale and offset. */
    double values[SYRISC_MAX_UNKNOWNS], dark, samples;
    float *image;
    struct syrisc_held_plan held;
    float *scratch; /* another image */

    float *slopes;                         /* [unknown of the scene][pixel] of that image */
    double sloped_at[SYRISC_MAX_UNKNOWNS]; /* the values that those belong to */
    double slope_tolerance;                /* a looser one than the model's, at which they are taken; or 0 */
    bool has_slopes;
    bool is_aligning; /* only the unknowns that move edges are free, and get slopes */
    struct syrisc_estimate estimates[SYRISC_MAX_UNKNOWNS];

    struct syrisc_noise *noise; /* [distance][bin]; NULL where all pixels weigh alike */
    bool knows_noise;           /* in size, and not only in shape */
    float *weights;             /* one over a pixel's standard deviation; 0 where it is left out */

    struct syrisc_linear linear;
    double inflation;    /* of the variances, by residuals that are correlated */
    double correlation;  /* of neighbouring residuals */
    const char *failure; /* why it has not converged, or NULL */
};

static inline double syrisc_fit_scale(const struct syrisc_fit *self, const double *values)
{
    return self->unknowns.scale < 0 ? 1 : values[self->unknowns.scale];
}

static inline double syrisc_fit_offset(const struct syrisc_fit *self, const double *values)
{
    return self->unknowns.offset < 0 ? 0 : values[self->unknowns.offset];
}

static inline double syrisc_fit_prediction(const struct syrisc_fit *self, size_t pixel)
{
    return syrisc_fit_scale(self, self->values) * self->image[pixel] + syrisc_fit_offset(self, self->values);
}

/* What the scene's image is held to. A literal one counts as having the usual tolerance. */
static inline double syrisc_fit_tolerance(const struct syrisc_fit *self)
{
    double own = self->model.run->experiment->simulation.tolerance;
    return own ? own : 1e-3;
}

static inline bool syrisc_unknown_is_held(const struct syrisc_unknown *self)
{
    return self->low == self->high;
}

static inline bool syrisc_fit_is_at_bound(const struct syrisc_fit *self, size_t index)
{
    const struct syrisc_unknown *unknown = &self->unknowns.items[index];
    return !syrisc_unknown_is_held(unknown) &&
           (self->values[index] <= unknown->low || self->values[index] >= unknown->high);
}

/* ---- slopes.c ---- */

/* Counts an evaluation and tells the caller of it. Past the last that is allowed, it sets `failure` and
 * returns false without an error of its own. */
bool syrisc_fit_evaluate(struct syrisc_fit *self, struct syrisc_evaluation *evaluation,
                         struct syrisc_error *err);
/* The mean signal of the image, and the RMS of prediction less measurement. */
double syrisc_fit_level(const struct syrisc_fit *self);
double syrisc_fit_rms(const struct syrisc_fit *self);
void syrisc_fit_choose_steps(struct syrisc_fit *self);
/* Fills the slopes by differences under the held plan, to one side or to both. */
bool syrisc_fit_differentiate(struct syrisc_fit *self, bool is_central, struct syrisc_error *err);

/* ---- noise.c ---- */

bool syrisc_fit_find_noise(struct syrisc_fit *self, enum syrisc_weighing weighing, struct syrisc_error *err);
/* At the present values, where the scene knows it. */
bool syrisc_fit_measure_noise(struct syrisc_fit *self, struct syrisc_error *err);
/* From the prediction. While that `is_rough`, no pixel counts as darker than it was measured. */
void syrisc_fit_weigh(struct syrisc_fit *self, bool is_rough);

/* ---- linear.c ---- */

/* The weighted differences of a prediction from the measurement, at the linear problem's level. */
void syrisc_fit_residuals(const struct syrisc_fit *self, const float *image, const double *values,
                          float *residuals);
void syrisc_fit_linearise(struct syrisc_fit *self, int level);
/* The same as linearising at the next level. */
void syrisc_fit_smooth(struct syrisc_fit *self);
/* Whether an unknown is free to move, and does not press against a bound. */
bool syrisc_fit_is_free(const struct syrisc_fit *self, size_t index);
/* The square of the change that a step makes in the residuals. */
double syrisc_fit_change(const struct syrisc_fit *self, const double *step);
/* The step to the least squares of the linear problem, within the bounds that are reached. */
bool syrisc_fit_solve(const struct syrisc_fit *self, double *step, struct syrisc_error *err);

/* The eigenvectors of the normal matrix, with each unknown scaled to a column of length 1. */
struct syrisc_directions {
    double scales[SYRISC_MAX_UNKNOWNS]; /* 0 for an unknown that is left out */
    double strengths[SYRISC_MAX_UNKNOWNS];
    double *vectors; /* [unknown][direction] */
    double *inverse; /* of the normal matrix, without the directions that are too weak */
};
/* Weaker than this, a direction is lost in the errors of the differences. */
#define SYRISC_WEAKEST_DIRECTION 1e-5
/* Free `vectors`, which holds `inverse` too. */
bool syrisc_fit_directions(const struct syrisc_fit *self, bool only_free,
                           struct syrisc_directions *directions, struct syrisc_error *err);
double syrisc_dot(const float *a, const float *b, size_t count);

/* ---- The others ---- */

/* uncertainty.c: sets the errors, the groups and the inflation from the linear problem of level 0. */
bool syrisc_fit_assess(struct syrisc_fit *self, struct syrisc_error *err);
static inline double syrisc_fit_chi_squared(const struct syrisc_fit *self)
{
    return self->linear.cost / (double)(self->data.used - self->unknowns.count);
}
/* verdict.c, after that: whether the residuals are more than noise, and whether the scene then matches no
 * better than a blank image. */
bool syrisc_fit_is_poor(const struct syrisc_fit *self);
bool syrisc_fit_is_lost(const struct syrisc_fit *self);
/* search.c. A fit that does not converge sets `failure`, and still returns true. */
bool syrisc_fit_search(struct syrisc_fit *self, enum syrisc_weighing weighing, struct syrisc_error *err);
/* fitted.c: the scene with the values, for a file at `path`, or for NULL in the scene's own folder. */
char *syrisc_fit_scene(const struct syrisc_fit *self, const char *path, struct syrisc_error *err);
/* picture.c */
bool syrisc_fit_draw(const struct syrisc_fit *self, const char *path, struct syrisc_error *err);
/* report.c */
char *syrisc_fit_report(const struct syrisc_fit *self, const struct syrisc_texts *files,
                        enum syrisc_format format, struct syrisc_error *err);
