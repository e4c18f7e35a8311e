/* Rigid motions. */
#pragma once
#include <stdbool.h>

/* Takes a point p of the inner frame to rotation * p + position in the outer one. */
struct syrisc_pose {
    double rotation[3][3];
    double position[3];
};

/* Aligned with its frame's axes. Ends may be infinite. */
struct syrisc_bounds {
    double low[3], high[3];
};

struct syrisc_pose syrisc_pose_identity(void);
/* Turns about x, then y, then z (fixed axes, right-handed), then moves. Right angles come out exact. */
struct syrisc_pose syrisc_pose_make(const double position[3], const double angles[3]);
/* First `inner`, then `outer`. */
struct syrisc_pose syrisc_pose_compose(const struct syrisc_pose *outer, const struct syrisc_pose *inner);
struct syrisc_pose syrisc_pose_invert(const struct syrisc_pose *pose);
void syrisc_pose_apply(const struct syrisc_pose *pose, const double point[3], double result[3]);
/* The box in the outer frame that holds a box of the inner one. */
struct syrisc_bounds syrisc_pose_bounds(const struct syrisc_pose *pose, const struct syrisc_bounds *bounds);
/* The area that a finite box shows along a unit vector. */
double syrisc_bounds_shadow(const struct syrisc_bounds *bounds, const double direction[3]);
