#include "bodies/features.h"
#include "base/memory.h"
#include "base/vector.h"

#include <math.h>

/* Every block of every frame goes through the list. */
enum { MOST_FEATURES = 1 << 15 };

static void join(struct syrisc_feature *self, const struct syrisc_feature *other)
{
    bool is_parallel = fabs(syrisc_dot(self->normal, other->normal)) > 0.99;
    for (int axis = 0; axis < 3; axis++) {
        self->box.low[axis] = fmin(self->box.low[axis], other->box.low[axis]);
        self->box.high[axis] = fmax(self->box.high[axis], other->box.high[axis]);
        self->normal[axis] *= is_parallel;
    }
    self->width = fmin(self->width, other->width);
    self->is_bound = true;
    self->breadth = fmin(self->breadth, other->breadth);
}

bool syrisc_features_add(struct syrisc_features *self, const struct syrisc_feature *feature,
                         struct syrisc_error *err)
{
    if (self->added++ % ((size_t)1 << self->halvings)) {
        join(&self->items[self->count - 1], feature);
        return true;
    }
    if (self->count == MOST_FEATURES) {
        self->count /= 2;
        self->halvings++;
        for (size_t i = 0; i < self->count; i++) {
            self->items[i] = self->items[2 * i];
            join(&self->items[i], &self->items[2 * i + 1]);
        }
    }
    if (!syrisc_reserve(&self->items, &self->capacity, self->count + 1, sizeof *self->items, err))
        return false;
    self->items[self->count++] = *feature;
    return true;
}

/* Samples along the axis that crosses it more steeply meet it in every line. */
void syrisc_feature_widths(const struct syrisc_feature *self, const struct syrisc_pose *pose,
                           double widths[2])
{
    double normal[3];
    for (int axis = 0; axis < 3; axis++)
        normal[axis] = fabs(syrisc_dot(pose->rotation[axis], self->normal));
    double sideways = hypot(normal[0], normal[1]);
    int steeper = normal[1] > normal[0];
    widths[0] = widths[1] = sideways + normal[2] > 0 ? INFINITY : self->width;
    if (sideways > 0)
        widths[steeper] = fmax(self->width / sideways, self->width * sideways + self->breadth * normal[2]) *
                          sideways / normal[steeper];
}
