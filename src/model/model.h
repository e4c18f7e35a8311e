/* The inside of the public model. A run refines each image as it needs, which is no smooth function of the
 * sample. A model therefore holds one even pass, which was chosen to give the run's image. */
#pragma once
#include "bodies/variable.h"
#include "engine/workers.h"

/* The frames at one distance that share a plan: all of them, or one of a sweep. */
struct syrisc_model_part {
    size_t first_frame, frame_count; /* among the model's */
    struct syrisc_experiment *swept; /* NULL without a sweep */
    struct syrisc_plan *planned;     /* as a run has it */
    struct syrisc_plan plan;         /* the same with the model's pass. It owns nothing */
    struct syrisc_tiling tiling;
    struct syrisc_renderer *renderer; /* NULL until it is needed, and where others needed the memory */
};

struct syrisc_model_options {
    struct syrisc_texts variable;
    char *frames;
    int trust, replan;
};

struct syrisc_model {
    struct syrisc_context *context;
    struct syrisc_queue *queue;
    struct syrisc_resource device; /* with the memory that the variables leave */
    struct syrisc_model_options options;
    struct syrisc_experiment *experiment;
    struct syrisc_texts warnings;
    syrisc_progress_callback *on_progress;
    void *progress_user;
    double progress[2]; /* the shares of the call at which the task at hand begins and ends */

    struct syrisc_model_variable {
        struct syrisc_variable state;
        struct syrisc_extremes planned;
        bool is_refused; /* its last values were */
    } * variables;
    size_t variable_count;

    size_t first_frame, frame_count;
    struct syrisc_model_part *parts;
    size_t part_count;
    size_t plans; /* that have been made */
    bool has_plan;

    struct syrisc_projector *projector;
    struct syrisc_buffer *weights; /* of a tile */
};

/* The bytes of one frame at one distance. */
static inline size_t syrisc_model_frame_bytes(const struct syrisc_plan *plan)
{
    return syrisc_pixel_bytes(plan, plan->pixels);
}

/* ---- parts.c ---- */

/* Plans for the values that the bodies' shapes hold. */
bool syrisc_model_make_parts(struct syrisc_model *self, struct syrisc_error *err);
void syrisc_model_clear_parts(struct syrisc_model *self);
/* Gives the part a renderer for its plan and tiling. */
bool syrisc_model_enter(struct syrisc_model *self, struct syrisc_model_part *part, struct syrisc_error *err);
void syrisc_model_leave(struct syrisc_model_part *part);
/* Gives the part's plan a wave with so many samples to a pixel, and tiles it. */
bool syrisc_model_fix_pass(struct syrisc_model *self, struct syrisc_model_part *part, const double samples[2],
                           struct syrisc_error *err);

/* ---- sampling.c ---- */

/* Finds the fewest samples with which the part gives the image of a run within its tolerance. */
bool syrisc_model_choose_samples(struct syrisc_model *self, struct syrisc_model_part *part,
                                 struct syrisc_texts *warnings, struct syrisc_error *err);

/* ---- frames.c: `frame` counts among the model's ---- */

bool syrisc_model_render(struct syrisc_model *self, struct syrisc_model_part *part, size_t frame,
                         void *pixels, struct syrisc_error *err);
/* Adds to the variables' gradients. */
bool syrisc_model_reverse(struct syrisc_model *self, struct syrisc_model_part *part, size_t frame,
                          const void *weights, struct syrisc_error *err);
