/* Flat walls that run along the beam make steps in the thickness. Samples place such a step exactly if it
 * lies midway between two of them. */
#pragma once
#include "bodies/body.h"

/* Along one of a body's own axes. With a period, the places repeat. */
struct syrisc_walls {
    double places[4], period;
    size_t count;
};

/* False where the body may have walls that it cannot name. */
bool syrisc_body_walls(const struct syrisc_body *self, const struct syrisc_pose *pose, int axis,
                       struct syrisc_walls *walls);
