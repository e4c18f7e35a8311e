/* The plan of a whole run: a dataset for each quantity, and a shot for each of its distances. */
#pragma once
#include "plan/metadata.h"

struct syrisc_plan_request {
    bool writes, force;
    size_t first_frame, end_frame; /* of the projections; the end is cut to their number */
};

struct syrisc_planned_shot {
    size_t dataset;
    struct syrisc_shot *shot;
};

struct syrisc_plan {
    const struct syrisc_experiment *experiment;
    char *scene_text;
    struct syrisc_frame *frames, *slices;
    struct syrisc_dataset datasets[SYRISC_QUANTITIES]; /* the first is the intensity, written or not */
    struct syrisc_metadata metadata[SYRISC_QUANTITIES];
    size_t dataset_count;
    struct syrisc_planned_shot *shots;
    size_t shot_count;
};

/* Clear it after a failure too. */
bool syrisc_plan_init(struct syrisc_plan *self, const struct syrisc_experiment *experiment,
                      const struct syrisc_plan_request *request, struct syrisc_resources resources,
                      struct syrisc_texts *warnings, struct syrisc_error *err);
void syrisc_plan_clear(struct syrisc_plan *self);

/* Tells this run from any that would write other numbers. Reads every input file. */
bool syrisc_plan_fingerprint(const struct syrisc_plan *self, uint64_t *fingerprint, struct syrisc_error *err);

/* A planned shot as it is in one frame of a sweep. */
struct syrisc_swept {
    struct syrisc_experiment *experiment;
    struct syrisc_shot *shot;
};
/* Clear it after a failure too. */
bool syrisc_swept_init(struct syrisc_swept *self, const struct syrisc_shot *planned,
                       const struct syrisc_frame *frame, struct syrisc_resources resources,
                       struct syrisc_texts *warnings, struct syrisc_error *err);
void syrisc_swept_clear(struct syrisc_swept *self);

static inline bool syrisc_shot_sweeps(const struct syrisc_shot *shot)
{
    return shot->experiment->scan.sweeps && !syrisc_shot_is_volume(shot);
}
