/* A few projections that stand for a whole scan. */
#pragma once
#include "scene/experiment.h"

struct syrisc_sampled_view {
    struct syrisc_frame frame; /* the first of its run, where a grating is stepped */
    double weight;             /* the projections that it stands for, with all their steps */
};

struct syrisc_views {
    struct syrisc_sampled_view *items;
    size_t count;
};

/* Says whether a frame with the bodies in these poses counts at all. */
struct syrisc_view_filter {
    bool (*counts)(const void *user, const struct syrisc_pose *poses);
    const void *user;
};

/* Spreads at most so many over the frames that count, and joins those in which nothing has moved. Without a
 * function, all count. Free the items after a failure too. */
bool syrisc_views_pick(struct syrisc_views *self, const struct syrisc_experiment *experiment, size_t most,
                       struct syrisc_view_filter filter, struct syrisc_error *err);
