/* Computes what a scene predicts for the pixels of a measurement. */
#pragma once
#include "api/run.h"
#include "fit/data.h"
#include "fit/unknowns.h"

/* The choices that were made for one evaluation: the outline of each plan, and the passes of each block. */
struct syrisc_held_plan {
    struct syrisc_history *history;
    uint64_t *outlines;
    size_t count, capacity;
    double values[SYRISC_MAX_UNKNOWNS]; /* for which they were made */
};
/* Leaves it empty, so that the next evaluation fills it. */
void syrisc_held_plan_clear(struct syrisc_held_plan *self);

struct syrisc_fit_model {
    struct syrisc_run *run; /* of the scene as it was given; it lends its workers, meshes and materials */
    const struct syrisc_unknowns *unknowns;
    const struct syrisc_data *data;
    double tolerance;             /* in place of the scene's, unless it is 0 */
    struct syrisc_texts warnings; /* of the last evaluation */
};

struct syrisc_evaluation {
    const double *values;
    struct syrisc_held_plan *held; /* is followed, or filled if it is empty */
    bool must_hold;                /* gives up as soon as a plan has another outline */
    float *pixels;

    bool has_given_up;
    double dark;    /* what those pixels hold without light */
    double samples; /* that refinement took for them */
};

/* Noiseless, and corrected by darks and flats as the data are. */
bool syrisc_fit_model_evaluate(struct syrisc_fit_model *self, struct syrisc_evaluation *evaluation,
                               struct syrisc_error *err);
/* So many flats with their noise, [flat][distance][bin][y][x], as the detector reads them. */
bool syrisc_fit_model_noisy_flats(struct syrisc_fit_model *self, const double *values, size_t count,
                                  float *pixels, struct syrisc_error *err);
/* The scene at these values. The caller destroys it. */
struct syrisc_experiment *syrisc_fit_model_experiment(struct syrisc_fit_model *self, const double *values,
                                                      struct syrisc_error *err);
