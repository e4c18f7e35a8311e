/* A plan's bodies as one tile sees them at one instant from one point of the source, on one queue. */
#pragma once
#include "engine/task.h"
#include "plan/plan.h"

struct syrisc_geometry {
    const struct syrisc_plan *plan;
    struct syrisc_buffer *maps; /* of the plane that was projected last */

    struct syrisc_projector *projector;
    struct syrisc_pose *poses;
    const struct syrisc_body **visible;
    long first[2];
    double source[2];
    double near, far; /* a slab that narrows every plane's */
    bool parallel, without_sample;
};

/* Clear it after a failure too. */
bool syrisc_geometry_init(struct syrisc_geometry *self, struct syrisc_queue *queue,
                          const struct syrisc_plan *plan, struct syrisc_error *err);
void syrisc_geometry_clear(struct syrisc_geometry *self);

void syrisc_geometry_arrange(struct syrisc_geometry *self, const struct syrisc_task *item, double time,
                             const double source[2]);
/* Looks down the rotation axis at the slice of the sample that the item's frame stands for: the view's x and
 * y are the stage's x and z. Returns the slice's thickness. */
double syrisc_geometry_arrange_slice(struct syrisc_geometry *self, const struct syrisc_task *item);

bool syrisc_geometry_is_empty(const struct syrisc_geometry *self);
bool syrisc_geometry_project(struct syrisc_geometry *self, size_t plane, struct syrisc_error *err);
