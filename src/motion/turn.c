#include "motion/turn.h"

#include <math.h>

double syrisc_vector_length(const double vector[3])
{
    return sqrt(vector[0] * vector[0] + vector[1] * vector[1] + vector[2] * vector[2]);
}

struct syrisc_pose syrisc_turn_about(const double axis[3], double scale)
{
    double length = syrisc_vector_length(axis), angle = scale * length;
    struct syrisc_pose pose = syrisc_pose_identity();
    if (angle == 0)
        return pose;
    double cosine = cos(angle), sine = sin(angle);
    double unit[3] = {axis[0] / length, axis[1] / length, axis[2] / length};
    for (int i = 0; i < 3; i++) {
        int a = (i + 1) % 3, b = (i + 2) % 3;
        pose.rotation[i][i] = unit[i] * unit[i] + cosine * (1 - unit[i] * unit[i]);
        pose.rotation[a][b] = unit[a] * unit[b] * (1 - cosine) - unit[i] * sine;
        pose.rotation[b][a] = unit[a] * unit[b] * (1 - cosine) + unit[i] * sine;
    }
    return pose;
}

struct syrisc_pose syrisc_turn_between(const double from[3], const double to[3])
{
    double axis[3], dot = 0;
    for (int i = 0; i < 3; i++) {
        axis[i] = from[(i + 1) % 3] * to[(i + 2) % 3] - from[(i + 2) % 3] * to[(i + 1) % 3];
        dot += from[i] * to[i];
    }
    double cross = syrisc_vector_length(axis);
    if (cross > 1e-12 * fabs(dot))
        return syrisc_turn_about(axis, atan2(cross, dot) / cross);
    if (dot >= 0)
        return syrisc_pose_identity();
    /* Any half turn reverses a direction. The one nearest to the beam's axis keeps the same face in view. */
    double across = from[0] * from[0] + from[1] * from[1];
    double pivot[3] = {-from[0] * from[2], -from[1] * from[2], across};
    if (across == 0)
        pivot[1] = 1;
    return syrisc_turn_about(pivot, M_PI / syrisc_vector_length(pivot));
}
