/* [trajectory NAME] sections: motions that bodies, groups and the beam's centre follow. */
#pragma once
#include "base/pose.h"
#include "io/inputs.h"
#include "keys/key.h"

struct syrisc_trajectory;
struct syrisc_trajectories;

/* The document must outlive them. */
struct syrisc_trajectories *syrisc_trajectories_create(const struct syrisc_document *document,
                                                       struct syrisc_inputs *inputs,
                                                       struct syrisc_error *err);
const struct syrisc_trajectory *syrisc_trajectories_find(const struct syrisc_trajectories *self,
                                                         const char *name, struct syrisc_error *err);
void syrisc_trajectories_destroy(struct syrisc_trajectories *self);

/* The follower's turn about its own centre, and its shift from where it would rest. Thread-safe. */
struct syrisc_pose syrisc_trajectory_at(const struct syrisc_trajectory *self, double time);

/* How many cycles, turns and pieces of its path lie between two times: a guide to how often to look at it. */
double syrisc_trajectory_cycles(const struct syrisc_trajectory *self, double from, double to);

bool syrisc_trajectory_topic(size_t index, struct syrisc_topic *topic);
