#include "base/pose.h"

#include <math.h>

struct syrisc_pose syrisc_pose_identity(void)
{
    return (struct syrisc_pose){.rotation = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
}

/* cos(90 deg) must be 0, or an endless body would reach to infinity along every axis. */
static double snapped(double value)
{
    return fabs(value) < 1e-15 ? 0 : value;
}

struct syrisc_pose syrisc_pose_make(const double position[3], const double angles[3])
{
    struct syrisc_pose pose = syrisc_pose_identity();
    for (int axis = 0; axis < 3; axis++) {
        int a = (axis + 1) % 3, b = (axis + 2) % 3;
        struct syrisc_pose turn = syrisc_pose_identity();
        turn.rotation[a][a] = turn.rotation[b][b] = snapped(cos(angles[axis]));
        turn.rotation[b][a] = snapped(sin(angles[axis]));
        turn.rotation[a][b] = -turn.rotation[b][a];
        pose = syrisc_pose_compose(&turn, &pose);
    }
    for (int axis = 0; axis < 3; axis++)
        pose.position[axis] = position[axis];
    return pose;
}

struct syrisc_pose syrisc_pose_compose(const struct syrisc_pose *outer, const struct syrisc_pose *inner)
{
    struct syrisc_pose pose = {0};
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++) {
            for (int k = 0; k < 3; k++)
                pose.rotation[i][j] += outer->rotation[i][k] * inner->rotation[k][j];
            pose.rotation[i][j] = snapped(pose.rotation[i][j]);
        }
    syrisc_pose_apply(outer, inner->position, pose.position);
    return pose;
}

struct syrisc_pose syrisc_pose_invert(const struct syrisc_pose *pose)
{
    struct syrisc_pose inverse = {0};
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++) {
            inverse.rotation[i][j] = pose->rotation[j][i];
            inverse.position[i] -= pose->rotation[j][i] * pose->position[j];
        }
    return inverse;
}

void syrisc_pose_apply(const struct syrisc_pose *pose, const double point[3], double result[3])
{
    const double x = point[0], y = point[1], z = point[2];
    for (int i = 0; i < 3; i++)
        result[i] = pose->rotation[i][0] * x + pose->rotation[i][1] * y + pose->rotation[i][2] * z +
                    pose->position[i];
}

struct syrisc_bounds syrisc_pose_bounds(const struct syrisc_pose *pose, const struct syrisc_bounds *bounds)
{
    struct syrisc_bounds result;
    for (int i = 0; i < 3; i++) {
        result.low[i] = result.high[i] = pose->position[i];
        for (int j = 0; j < 3; j++) {
            double weight = pose->rotation[i][j];
            if (weight == 0)
                continue;
            result.low[i] += fmin(weight * bounds->low[j], weight * bounds->high[j]);
            result.high[i] += fmax(weight * bounds->low[j], weight * bounds->high[j]);
        }
    }
    return result;
}

double syrisc_bounds_shadow(const struct syrisc_bounds *bounds, const double direction[3])
{
    double area = 0;
    for (int axis = 0; axis < 3; axis++) {
        int u = (axis + 1) % 3, v = (axis + 2) % 3;
        area +=
            fabs(direction[axis]) * (bounds->high[u] - bounds->low[u]) * (bounds->high[v] - bounds->low[v]);
    }
    return area;
}
