/* The points of a path, from a table of numbers. */
#pragma once
#include "keys/key.h"

/* Lists that a file lacks stay empty. */
struct syrisc_waypoints {
    struct syrisc_list times, x, y, z;
};

/* Columns are x y, x y z or t x y z, unless their titles say otherwise. `unit` is the length of one file
 * unit, or NAN where the titles must give it. Free the lists after a failure too. */
bool syrisc_waypoints_read(struct syrisc_waypoints *self, const char *path, double unit,
                           struct syrisc_error *err);
