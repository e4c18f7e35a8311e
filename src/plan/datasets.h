/* What a whole run yields: a dataset for each product, and a plan and a tiling for each of its distances. */
#pragma once
#include "plan/metadata.h"
#include "plan/tiling.h"
#include "products/product.h"

struct syrisc_datasets_request {
    bool writes, force, hands_out_intensity;
    struct syrisc_previewer previewer;
    size_t first_frame, end_frame; /* of the projections; the end is cut to their number */
    size_t frame_step;             /* 0 for 1 */
};

struct syrisc_dataset_plan {
    size_t dataset;
    struct syrisc_plan *plan;
    struct syrisc_tiling tiling;
};

struct syrisc_datasets {
    const struct syrisc_experiment *experiment;
    char *scene_text;
    struct syrisc_frame *frames, *slices;
    struct syrisc_dataset items[SYRISC_QUANTITIES]; /* the first is the intensity, written or not */
    struct syrisc_metadata metadata[SYRISC_QUANTITIES];
    size_t dataset_count;
    bool has_image;    /* the intensity or its mean is asked for, callbacks of a run that writes aside */
    size_t mean;       /* the dataset of the intensity's noiseless mean, which shares its plans; or 0 */
    size_t mu, labels; /* their datasets, or 0; the plan of the labels gives both */
    struct syrisc_dataset_plan *plans;
    size_t plan_count;
};

/* Clear it after a failure too. */
bool syrisc_datasets_init(struct syrisc_datasets *self, const struct syrisc_experiment *experiment,
                          const struct syrisc_datasets_request *request, struct syrisc_resources resources,
                          struct syrisc_texts *warnings, struct syrisc_error *err);
void syrisc_datasets_clear(struct syrisc_datasets *self);

/* Tells this run from any that would write other numbers. Reads every input file. */
bool syrisc_datasets_fingerprint(const struct syrisc_datasets *self, uint64_t *fingerprint,
                                 struct syrisc_error *err);

/* A plan as it is in one frame of a sweep. */
struct syrisc_swept {
    struct syrisc_experiment *experiment;
    struct syrisc_plan *plan;
    struct syrisc_tiling tiling;
};
/* Clear it after a failure too. */
bool syrisc_swept_init(struct syrisc_swept *self, const struct syrisc_plan *planned,
                       const struct syrisc_frame *frame, struct syrisc_resources resources,
                       struct syrisc_previewer previewer, struct syrisc_texts *warnings,
                       struct syrisc_error *err);
void syrisc_swept_clear(struct syrisc_swept *self);

static inline bool syrisc_plan_sweeps(const struct syrisc_plan *plan)
{
    return plan->experiment->scan.sweeps && !plan->product->is_volume;
}
