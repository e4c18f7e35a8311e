/* A shot's bodies as one tile sees them at one instant from one point of the source, on one queue. */
#pragma once
#include "engine/item.h"
#include "plan/shot.h"

struct syrisc_scenery {
    const struct syrisc_shot *shot;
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
bool syrisc_scenery_init(struct syrisc_scenery *self, struct syrisc_queue *queue,
                         const struct syrisc_shot *shot, struct syrisc_error *err);
void syrisc_scenery_clear(struct syrisc_scenery *self);

void syrisc_scenery_arrange(struct syrisc_scenery *self, const struct syrisc_item *item, double time,
                            const double source[2]);
/* Looks down the rotation axis at the slice of the sample that the item's frame stands for: the view's x and
 * y are the stage's x and z. Returns the slice's thickness. */
double syrisc_scenery_arrange_slice(struct syrisc_scenery *self, const struct syrisc_item *item);

bool syrisc_scenery_is_empty(const struct syrisc_scenery *self);
bool syrisc_scenery_project(struct syrisc_scenery *self, size_t plane, struct syrisc_error *err);
