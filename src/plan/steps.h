/* The steps of planning a plan, in their order. Each fills its part of the plan. */
#pragma once
#include "base/memory.h"
#include "plan/plan.h"

/* Where the bodies are in a few frames spread over the scan. */
enum { SYRISC_SNAPSHOTS = 9 };
struct syrisc_snapshots {
    size_t count, body_count;
    struct syrisc_pose *poses; /* [snapshot][body] */
};

static inline const struct syrisc_pose *syrisc_snapshot_pose(const struct syrisc_snapshots *self,
                                                             size_t snapshot, const struct syrisc_body *body)
{
    return &self->poses[snapshot * self->body_count + body->index];
}

struct syrisc_planner {
    struct syrisc_plan *plan;
    struct syrisc_snapshots snapshots;
    double *folded; /* per body: the thickness of a filter that became a weight; NAN for the others */
    struct syrisc_detail *details; /* per body, over the scan */
    struct syrisc_texts *warnings;
};

bool syrisc_plan_contents(struct syrisc_planner *planner, struct syrisc_error *err);
bool syrisc_plan_terms(struct syrisc_planner *planner, struct syrisc_error *err);
bool syrisc_plan_planes(struct syrisc_planner *planner, struct syrisc_error *err);
bool syrisc_plan_placement(struct syrisc_planner *planner, struct syrisc_error *err);
bool syrisc_plan_coherence(struct syrisc_planner *planner, struct syrisc_error *err);
bool syrisc_plan_sampling(struct syrisc_planner *planner, struct syrisc_error *err);

/* Gives the layer the materials of its bodies, and of those that they may displace. */
bool syrisc_layer_collect(struct syrisc_layer *layer, struct syrisc_error *err);
/* Sets the pixels and the slices of a true volume. Needs the specimen and the magnification. */
void syrisc_plan_size_volume(struct syrisc_plan *plan);
/* Sets the oversampling, and with it the grid and the margins that the physics asks for. */
void syrisc_plan_sample(struct syrisc_plan *plan, const long oversample[2]);

void syrisc_terms_clear(struct syrisc_terms *terms);
