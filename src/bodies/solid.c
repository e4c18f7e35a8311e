#include "bodies/solid.h"

#include <string.h>

enum { CONVEX_NUMBERS = SYRISC_SOLID_NUMBERS / 2 };

struct syrisc_convex syrisc_convex_box(double x, double y, double z)
{
    return (struct syrisc_convex){.box = {{-x / 2, -y / 2, -z / 2}, {x / 2, y / 2, z / 2}},
                                  .radii = {INFINITY, INFINITY, INFINITY},
                                  .limit = INFINITY};
}

struct syrisc_convex syrisc_convex_round(double radius_x, double radius_y, double radius_z)
{
    struct syrisc_convex convex = syrisc_convex_box(INFINITY, INFINITY, INFINITY);
    memcpy(convex.radii, (double[]){radius_x, radius_y, radius_z}, sizeof convex.radii);
    return convex;
}

struct syrisc_bounds syrisc_convex_bounds(const struct syrisc_convex *self)
{
    struct syrisc_bounds bounds;
    for (int axis = 0; axis < 3; axis++) {
        bounds.low[axis] = fmax(self->box.low[axis], -self->radii[axis]);
        bounds.high[axis] = fmin(self->box.high[axis], self->radii[axis]);
    }
    return bounds;
}

/* Counts the axes along which it is endless, and leaves them out. A cut is taken to halve it, as in a wedge.
 */
static double measure(const struct syrisc_convex *self, const struct syrisc_bounds *room, int *endless)
{
    static const double round_shares[] = {1, 1, M_PI / 4, M_PI / 6};
    struct syrisc_bounds own = syrisc_convex_bounds(self);
    double product = isfinite(self->limit) ? 0.5 : 1;
    int round = 0;
    *endless = 0;
    for (int axis = 0; axis < 3; axis++) {
        double length = fmin(own.high[axis], room->high[axis]) - fmax(own.low[axis], room->low[axis]);
        round += isfinite(self->radii[axis]) != 0;
        *endless += isinf(length) != 0;
        product *= isinf(length) ? 1 : length;
    }
    return product * round_shares[round];
}

double syrisc_solid_size(const struct syrisc_solid *self)
{
    int endless, endless_in_hole;
    double amount = measure(&self->hull, &self->hull.box, &endless);
    double hole = self->is_hollow ? measure(&self->hole, &self->hull.box, &endless_in_hole) : 0;
    if (self->is_hollow && endless_in_hole == endless)
        amount -= hole;
    if (!endless)
        return cbrt(3 * amount / (4 * M_PI));
    return endless == 1 ? sqrt(amount) * 100 * SYRISC_MAX_LENGTH / SYRISC_MIN_LENGTH : INFINITY;
}

bool syrisc_solid_holds(const struct syrisc_solid *self, const double centre[3], double radius)
{
    const struct syrisc_convex *hull = &self->hull;
    double scaled = 0, least_radius = INFINITY, height = 0;
    for (int axis = 0; axis < 3; axis++) {
        if (!(centre[axis] - radius >= hull->box.low[axis] && centre[axis] + radius <= hull->box.high[axis]))
            return false;
        scaled = hypot(scaled, centre[axis] / hull->radii[axis]);
        least_radius = fmin(least_radius, hull->radii[axis]);
        height += hull->normal[axis] * centre[axis];
    }
    return !self->is_hollow && scaled + radius / least_radius <= 1 && height + radius <= hull->limit;
}

static void flatten_convex(const struct syrisc_convex *self, double numbers[CONVEX_NUMBERS])
{
    for (int axis = 0; axis < 3; axis++) {
        numbers[axis] = self->box.low[axis];
        numbers[3 + axis] = self->box.high[axis];
        numbers[6 + axis] = self->normal[axis];
        numbers[10 + axis] = 1 / self->radii[axis];
    }
    numbers[9] = self->limit;
}

void syrisc_solid_flatten(const struct syrisc_solid *self, double numbers[SYRISC_SOLID_NUMBERS])
{
    flatten_convex(&self->hull, numbers);
    flatten_convex(self->is_hollow ? &self->hole : &self->hull, numbers + CONVEX_NUMBERS);
    numbers[SYRISC_SOLID_NUMBERS - 1] = self->is_hollow;
}

void syrisc_pose_flatten(const struct syrisc_pose *pose, double numbers[SYRISC_POSE_NUMBERS])
{
    memcpy(numbers, pose->rotation, sizeof pose->rotation);
    memcpy(numbers + 9, pose->position, sizeof pose->position);
}

/* A section at t times the ellipsoid's reach along z is centred on slant t, and has the half-width
 * across sqrt(1 - t^2). The margin is for kernels in single precision. */
bool syrisc_convex_narrow(const struct syrisc_convex *self, const struct syrisc_pose *pose, double near,
                          double far, struct syrisc_bounds *box)
{
    const double *radii = self->radii, sum = radii[0] + radii[1] + radii[2];
    if (!isfinite(sum))
        return true;
    double squares[3] = {0}, with_z[3] = {0};
    for (int axis = 0; axis < 3; axis++)
        for (int i = 0; i < 3; i++) {
            squares[axis] += pow(pose->rotation[axis][i] * radii[i], 2);
            with_z[axis] += pose->rotation[axis][i] * pose->rotation[2][i] * radii[i] * radii[i];
        }
    double reach = sqrt(squares[2]), margin = 1e-4 * sum;
    double least = fmax((near - margin - pose->position[2]) / reach, -1),
           most = fmin((far + margin - pose->position[2]) / reach, 1);
    for (int axis = 0; least <= most && axis < 2; axis++) {
        double slant = with_z[axis] / reach, across = sqrt(fmax(squares[axis] - slant * slant, 0));
        double widest = slant / sqrt(squares[axis]);
        double low = fmin(fmax(-widest, least), most), high = fmin(fmax(widest, least), most);
        box->low[axis] =
            fmax(box->low[axis], pose->position[axis] + slant * low - across * sqrt(1 - low * low) - margin);
        box->high[axis] = fmin(box->high[axis],
                               pose->position[axis] + slant * high + across * sqrt(1 - high * high) + margin);
    }
    return least <= most;
}
