/* Vectors, and rotations about an arbitrary axis. */
#pragma once
#include "base/pose.h"

double syrisc_vector_length(const double vector[3]);
/* About the vector, right-handed, by `scale` times its length. */
struct syrisc_pose syrisc_turn_about(const double axis[3], double scale);
/* The least turn that takes one direction to another; none if either is zero. */
struct syrisc_pose syrisc_turn_between(const double from[3], const double to[3]);
