/* How deep the things of a packing reach into each other. */
#include "base/vector.h"
#include "bodies/packing.h"

#include <string.h>

enum { ELLIPSOID_ROUNDS = 4, WALL_ROUNDS = 8 };

double syrisc_packing_reach(const struct syrisc_packing *self, size_t index, const double direction[3],
                            double arm[3])
{
    if (!self->forms) {
        for (int axis = 0; axis < 3; axis++)
            arm[axis] = self->balls[index].radius * direction[axis];
        return self->balls[index].radius;
    }
    const struct syrisc_axes *form = &self->forms[index];
    double along[3], round = 0;
    bool is_fibre = self->kind == SYRISC_FIBRES;
    for (int i = 0; i < 3; i++) {
        along[i] = syrisc_dot(form->axes[i], direction);
        round += is_fibre && i == 1 ? 0 : along[i] * along[i];
    }
    round = sqrt(round);
    memset(arm, 0, 3 * sizeof *arm);
    for (int i = 0; i < 3; i++) {
        double share = is_fibre && i == 1 ? copysign(1, along[i]) : round > 0 ? along[i] / round : 0;
        for (int axis = 0; axis < 3; axis++)
            arm[axis] += share * form->axes[i][axis];
    }
    return syrisc_dot(arm, direction);
}

/* Returns the length that it had. Nothing points along x. */
static double normalise(double vector[3])
{
    double length = sqrt(syrisc_dot(vector, vector));
    for (int axis = 0; axis < 3; axis++)
        vector[axis] = length > 0 ? vector[axis] / length : axis == 0;
    return length;
}

static double within_one(double value)
{
    return value < -1 ? -1 : value > 1 ? 1 : value;
}

/* By the nearest points of their axes, as if their ends were round. */
static struct syrisc_contact between_fibres(const struct syrisc_axes *a, const struct syrisc_axes *b,
                                            const double offset[3])
{
    const double *u = a->axes[1], *v = b->axes[1];
    double uu = syrisc_dot(u, u), uv = syrisc_dot(u, v), vv = syrisc_dot(v, v), uo = syrisc_dot(u, offset),
           vo = syrisc_dot(v, offset);
    double skew = uu * vv - uv * uv;
    double s = within_one(skew > 1e-14 * uu * vv ? (uo * vv - vo * uv) / skew : uo / uu / 2);
    double t = within_one((s * uv - vo) / vv);
    s = within_one((t * uv + uo) / uu);
    struct syrisc_contact contact;
    for (int axis = 0; axis < 3; axis++) {
        contact.arms[0][axis] = s * u[axis];
        contact.arms[1][axis] = t * v[axis];
        contact.normal[axis] = offset[axis] + t * v[axis] - s * u[axis];
    }
    contact.depth = sqrt(syrisc_dot(a->axes[0], a->axes[0])) + sqrt(syrisc_dot(b->axes[0], b->axes[0])) -
                    normalise(contact.normal);
    return contact;
}

/* Solves (1 - mix) A x + mix B x = offset but for a positive factor, where A and B sum the squares of the
 * axes. */
static void common_normal(const struct syrisc_axes *a, const struct syrisc_axes *b, double mix,
                          const double offset[3], double normal[3])
{
    double rows[3][3] = {0};
    for (int i = 0; i < 3; i++)
        for (int row = 0; row < 3; row++)
            for (int column = 0; column < 3; column++)
                rows[row][column] += (1 - mix) * a->axes[i][row] * a->axes[i][column] +
                                     mix * b->axes[i][row] * b->axes[i][column];
    for (int row = 0; row < 3; row++) {
        double cofactors[3];
        syrisc_cross(rows[(row + 1) % 3], rows[(row + 2) % 3], cofactors);
        normal[row] = syrisc_dot(cofactors, offset);
    }
    normalise(normal);
}

/* Along the normal that two ellipsoids share once they are scaled to touch, as Perram and Wertheim find it.
 */
static struct syrisc_contact between_ellipsoids(const struct syrisc_packing *self, size_t a, size_t b,
                                                const double offset[3], double margin)
{
    struct syrisc_contact contact;
    memcpy(contact.normal, offset, sizeof contact.normal);
    normalise(contact.normal);
    for (int round = 0;; round++) {
        const double *normal = contact.normal;
        double first = syrisc_packing_reach(self, a, normal, contact.arms[0]);
        double second =
            syrisc_packing_reach(self, b, (double[]){-normal[0], -normal[1], -normal[2]}, contact.arms[1]);
        contact.depth = first + second - syrisc_dot(normal, offset);
        if (round == ELLIPSOID_ROUNDS || contact.depth < -margin)
            return contact;
        common_normal(&self->forms[a], &self->forms[b], first / (first + second), offset, contact.normal);
    }
}

struct syrisc_contact syrisc_packing_contact(const struct syrisc_packing *self, size_t a, size_t b,
                                             double margin)
{
    const double *from = self->balls[a].centre, *to = self->balls[b].centre;
    const double offset[3] = {to[0] - from[0], to[1] - from[1], to[2] - from[2]};
    if (self->kind == SYRISC_FIBRES)
        return between_fibres(&self->forms[a], &self->forms[b], offset);
    if (self->kind == SYRISC_ELLIPSOIDS)
        return between_ellipsoids(self, a, b, offset, margin);
    struct syrisc_contact contact = {.normal = {offset[0], offset[1], offset[2]}};
    contact.depth = self->balls[a].radius + self->balls[b].radius - normalise(contact.normal);
    return contact;
}

/* From the end of each axis, it climbs to the point that lies farthest from the capillary's axis. */
struct syrisc_contact syrisc_packing_round_wall(const struct syrisc_packing *self, size_t index)
{
    const double *centre = self->balls[index].centre;
    struct syrisc_contact deepest = {.depth = -INFINITY};
    for (int start = 0; start < (self->forms ? 6 : 1); start++) {
        struct syrisc_contact contact = {0};
        double *arm = contact.arms[0];
        for (int axis = 0; self->forms && axis < 3; axis++)
            arm[axis] = self->forms[index].axes[start / 2][axis] * (start % 2 ? 1 : -1);
        for (int round = 0; round < (self->forms ? WALL_ROUNDS : 1); round++) {
            contact.normal[0] = centre[0] + arm[0];
            contact.normal[2] = centre[2] + arm[2];
            normalise(contact.normal);
            contact.depth = syrisc_packing_reach(self, index, contact.normal, arm) +
                            syrisc_dot(centre, contact.normal) - self->keys->size[0] / 2;
        }
        deepest = contact.depth > deepest.depth ? contact : deepest;
    }
    return deepest;
}
