/* A curve in space through points. It does not change once made. */
#pragma once
#include "base/pose.h"
#include "motion/curve.h"

struct syrisc_path_request {
    const double *coordinates[3];
    const double *times; /* when each point is passed, or NULL to measure the path by its length */
    size_t count;
    enum syrisc_interpolation interpolation;
    bool closed;
    const double *heading; /* the direction that is turned along the path, or NULL for no turn */
};

struct syrisc_path;

struct syrisc_path *syrisc_path_create(const struct syrisc_path_request *request, struct syrisc_error *err);
void syrisc_path_destroy(struct syrisc_path *self);

/* `progress` is the time where the points have times, or else the distance along the path. An open path holds
 * still beyond its ends; a closed one repeats. */
struct syrisc_pose syrisc_path_at(const struct syrisc_path *self, double progress);
/* How many pieces between points are touched from one progress to another. */
double syrisc_path_pieces(const struct syrisc_path *self, double from, double to);
