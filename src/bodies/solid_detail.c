/* How finely a solid must be sampled, from its outline and its faces. */
#include "bodies/solid.h"

#include "base/memory.h"

#include <string.h>

/* A rod so much longer along the beam than wide is seen end on. */
#define END_ON 10

static double lesser_feature(double a, double b)
{
    return a > 0 && isfinite(a) && (b == 0 || a < b) ? a : b;
}

/* The distance between the two planes with this unit normal that enclose the convex body. */
static double width_along(const struct syrisc_convex *convex, const double normal[3])
{
    double flat = 0, round = 0;
    for (int axis = 0; axis < 3; axis++) {
        if (fabs(normal[axis]) < 1e-12)
            continue;
        if (isfinite(convex->radii[axis]))
            round = hypot(round, 2 * convex->radii[axis] * normal[axis]);
        else
            flat += (convex->box.high[axis] - convex->box.low[axis]) * fabs(normal[axis]);
    }
    return flat + round;
}

/* The outline is narrowest across one of the body's axes or the view's, or nearly so. Returns that width. */
static double note_outline(struct syrisc_detail *detail, const struct syrisc_solid *solid,
                           const struct syrisc_pose *pose)
{
    const double(*turn)[3] = pose->rotation;
    double narrowest = INFINITY;
    const double axes[][2] = {
        {turn[0][0], turn[1][0]}, {turn[0][1], turn[1][1]}, {turn[0][2], turn[1][2]}, {1, 0}, {0, 1}};
    for (size_t axis = 0; axis < SYRISC_COUNT_OF(axes); axis++) {
        double length = hypot(axes[axis][0], axes[axis][1]);
        if (length < 1e-12)
            continue;
        double across[2] = {axes[axis][1] / length, -axes[axis][0] / length}, normal[3];
        for (int i = 0; i < 3; i++)
            normal[i] = across[0] * turn[0][i] + across[1] * turn[1][i];
        double width = width_along(&solid->hull, normal);
        narrowest = fmin(narrowest, width);
        if (solid->is_hollow) {
            double hole = width_along(&solid->hole, normal);
            width = lesser_feature(hole, lesser_feature((width - hole) / 2, 0));
        }
        for (int i = 0; i < 2; i++)
            if (fabs(across[i]) > 1e-12)
                detail->finest[i] = lesser_feature(width / fabs(across[i]), detail->finest[i]);
    }
    return narrowest;
}

struct face {
    double normal[3]; /* in the plane's frame */
};

static int list_faces(const struct syrisc_convex *convex, const struct syrisc_pose *pose, struct face *faces)
{
    int count = 0;
    for (int axis = 0; axis < 3; axis++)
        if (isfinite(convex->box.low[axis]) || isfinite(convex->box.high[axis]))
            faces[count++] = (struct face){
                .normal = {pose->rotation[0][axis], pose->rotation[1][axis], pose->rotation[2][axis]}};
    if (isfinite(convex->limit)) {
        struct syrisc_pose turn = *pose;
        memset(turn.position, 0, sizeof turn.position);
        syrisc_pose_apply(&turn, convex->normal, faces[count++].normal);
    }
    return count;
}

static bool is_sheer(const struct face *face)
{
    return fabs(face->normal[2]) * 1e12 < hypot(face->normal[0], face->normal[1]);
}

/* A ray enters by one face and leaves by another, so the thickness changes by the difference of two slopes.
 */
static void note_faces(struct syrisc_detail *detail, const struct face *faces, int count, double depth)
{
    detail->has_faces |= count > 0;
    for (int i = 0; i < count; i++) {
        const double *a = faces[i].normal;
        if (is_sheer(&faces[i]))
            detail->step = depth;
        for (int j = 0; j < i; j++) {
            const double *b = faces[j].normal;
            if (!is_sheer(&faces[i]) && !is_sheer(&faces[j]))
                detail->slope =
                    fmax(detail->slope, hypot(a[0] / a[2] - b[0] / b[2], a[1] / a[2] - b[1] / b[2]));
        }
    }
    if (detail->slope > 0)
        detail->slope_width = depth / detail->slope;
}

/* The path along the beam through the origin, within the round surface alone. */
static double round_depth(const struct syrisc_convex *convex, const double beam[3])
{
    const double *radii = convex->radii;
    return 2 / hypot(hypot(beam[0] / radii[0], beam[1] / radii[1]), beam[2] / radii[2]);
}

static bool is_endless_along(const struct syrisc_convex *convex, const double direction[3])
{
    struct syrisc_bounds bounds = syrisc_convex_bounds(convex);
    for (int axis = 0; axis < 3; axis++)
        if (direction[axis] != 0 && (isfinite(bounds.low[axis]) || isfinite(bounds.high[axis])))
            return false;
    return true;
}

/* The thickness is the same along x or y where the body is endless in that direction or, if it may lean, in
 * that plus any part of z. */
static bool is_same_along(const struct syrisc_solid *solid, const double along[3], const double beam[3],
                          bool may_lean)
{
    for (int axis = -1; axis < 3 * may_lean; axis++) {
        if (axis >= 0 && beam[axis] == 0)
            continue;
        double direction[3];
        for (int i = 0; i < 3; i++) {
            direction[i] = along[i] - (axis < 0 ? 0 : beam[i] * along[axis] / beam[axis]);
            direction[i] = fabs(direction[i]) < 1e-14 ? 0 : direction[i];
        }
        if (is_endless_along(&solid->hull, direction) &&
            (!solid->is_hollow || is_endless_along(&solid->hole, direction)))
            return true;
    }
    return false;
}

struct syrisc_detail syrisc_solid_detail(const struct syrisc_solid *self, const struct syrisc_pose *pose)
{
    const struct syrisc_convex *hull = &self->hull;
    const double *beam = pose->rotation[2];
    struct syrisc_detail detail = {0};
    for (int i = 0; i < 2; i++)
        detail.same_along[i] = is_same_along(self, pose->rotation[i], beam, true);
    detail.leans = detail.same_along[0] != detail.same_along[1] &&
                   !is_same_along(self, pose->rotation[detail.same_along[1]], beam, false);
    double narrowest = note_outline(&detail, self, pose);

    double flat = INFINITY, round = round_depth(hull, beam);
    for (int axis = 0; axis < 3; axis++)
        flat = fmin(flat, (hull->box.high[axis] - hull->box.low[axis]) / fabs(beam[axis]));
    double depth = fmin(flat, round);
    if (!isfinite(depth))
        return detail;
    struct face faces[4];
    note_faces(&detail, faces, list_faces(hull, pose, faces), depth);

    bool is_round = isfinite(fmin(hull->radii[0], hull->radii[1]));
    bool is_end_on = isfinite(flat) && round > END_ON * fmax(flat, narrowest);
    if (is_round && !is_end_on)
        detail.radius = depth * depth / (2 * narrowest);
    else if (is_round || self->is_hollow)
        detail.step = depth;
    return detail;
}
