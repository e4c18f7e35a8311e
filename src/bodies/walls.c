#include "bodies/walls.h"
#include "bodies/type.h"

static void add_faces(struct syrisc_walls *walls, const struct syrisc_convex *convex, int axis)
{
    for (int end = 0; end < 2; end++) {
        double place = (end ? convex->box.high : convex->box.low)[axis];
        if (isfinite(place))
            walls->places[walls->count++] = place;
    }
}

bool syrisc_body_walls(const struct syrisc_body *self, const struct syrisc_pose *pose, int axis,
                       struct syrisc_walls *walls)
{
    *walls = (struct syrisc_walls){0};
    if (self->type->walls)
        return self->type->walls(self->shape, axis, walls);
    if (!self->type->solid)
        return syrisc_body_is_traced(self) && syrisc_body_detail(self, pose).step == 0;
    struct syrisc_solid solid = self->type->solid(self->shape);
    add_faces(walls, &solid.hull, axis);
    if (solid.is_hollow)
        add_faces(walls, &solid.hole, axis);
    return true;
}
