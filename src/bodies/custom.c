#include "bodies/custom.h"

/* Code that does not state its finest feature is searched for any down to this share of its box. */
static const double UNSTATED_FINEST = 1.0 / 300;

struct syrisc_bounds syrisc_custom_bounds(const void *shape)
{
    const struct syrisc_custom *self = shape;
    return syrisc_convex_box(self->size[0], self->size[1], self->size[2]).box;
}

struct syrisc_detail syrisc_custom_detail(const void *shape, const struct syrisc_pose *pose)
{
    const struct syrisc_custom *self = shape;
    struct syrisc_solid ellipsoid = {
        .hull = syrisc_convex_round(self->size[0] / 2, self->size[1] / 2, self->size[2] / 2)};
    struct syrisc_detail detail = syrisc_solid_detail(&ellipsoid, pose);
    /* That of a long, thin box is large, and says little about what the box holds. */
    detail.radius = fmin(detail.radius, fmax(fmax(self->size[0], self->size[1]), self->size[2]) / 2);
    if (!isnan(self->finest[0])) {
        bool is_turned = fabs(pose->rotation[0][0]) != 1 || fabs(pose->rotation[1][1]) != 1;
        for (int axis = 0; axis < 2; axis++)
            detail.finest[axis] = is_turned ? fmin(self->finest[0], self->finest[1]) : self->finest[axis];
    }
    return detail;
}

bool syrisc_custom_find_features(const void *shape, struct syrisc_features *features,
                                 struct syrisc_error *err)
{
    const struct syrisc_custom *self = shape;
    const struct syrisc_bounds box = syrisc_custom_bounds(shape);
    double unstated = UNSTATED_FINEST * fmax(fmax(self->size[0], self->size[1]), self->size[2]);
    if (isnan(self->finest[0]))
        return syrisc_features_add(features, &(struct syrisc_feature){box, unstated, .is_bound = true}, err);
    return syrisc_features_add(
               features, &(struct syrisc_feature){box, self->finest[0], {1, 0, 0}, .is_bound = true}, err) &&
           syrisc_features_add(
               features, &(struct syrisc_feature){box, self->finest[1], {0, 1, 0}, .is_bound = true}, err);
}
