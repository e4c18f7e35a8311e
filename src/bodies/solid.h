/* Convex bodies, which may have a convex hole. A ray crosses one in at most two stretches that have a closed
 * form, so all of them share one kernel, and overlaps with them are exact. */
#pragma once
#include "bodies/body.h"

/* What lies within all of a box, an ellipsoid about the origin, and a half-space. */
struct syrisc_convex {
    struct syrisc_bounds box;
    double radii[3];         /* infinite along a cylinder's axis, and all of them where nothing is round */
    double normal[3], limit; /* normal . p < limit; the normal is a unit vector, or zero for no cut */
};

struct syrisc_solid {
    struct syrisc_convex hull, hole;
    bool is_hollow;
};

/* Both are centred on the origin, and any size may be infinite. */
struct syrisc_convex syrisc_convex_box(double x, double y, double z);
struct syrisc_convex syrisc_convex_round(double radius_x, double radius_y, double radius_z);

struct syrisc_bounds syrisc_convex_bounds(const struct syrisc_convex *self);
/* Narrows x and y of a box in the outer frame to what an ellipsoid has between two z. False for nothing. */
bool syrisc_convex_narrow(const struct syrisc_convex *self, const struct syrisc_pose *pose, double near,
                          double far, struct syrisc_bounds *box);
struct syrisc_detail syrisc_solid_detail(const struct syrisc_solid *self, const struct syrisc_pose *pose);
/* The radius of a ball of the same volume. An endless solid is larger than any other, and goes by its
 * cross-section. */
double syrisc_solid_size(const struct syrisc_solid *self);
/* True only where the ball lies wholly in the solid's material. */
bool syrisc_solid_holds(const struct syrisc_solid *self, const double centre[3], double radius);

/* The members of a kernel's `struct solid` and `struct pose`, in order. */
enum { SYRISC_SOLID_NUMBERS = 27, SYRISC_POSE_NUMBERS = 12 };
void syrisc_solid_flatten(const struct syrisc_solid *self, double numbers[SYRISC_SOLID_NUMBERS]);
void syrisc_pose_flatten(const struct syrisc_pose *pose, double numbers[SYRISC_POSE_NUMBERS]);
