/* Runs kernels/bodies/solids/trace.cl, which follows rays through any number of solids at once. The parts of
 * a body are sent to the device when a view first meets it, and no later pose or view changes them. */
#pragma once
#include "bodies/type.h"

/* A traced body in one launch. */
struct syrisc_member {
    const struct syrisc_body *body;
    const struct syrisc_pose *pose;
    long low[2], high[2]; /* the samples that it covers */
    struct syrisc_rank rank;
    int target;         /* the map of its material; -1 where it only displaces others */
    bool is_background; /* it is counted elsewhere, and here only loses what the others take from it */
    bool sums;          /* the solids of its list take nothing from each other */
};

struct syrisc_tracer;

struct syrisc_tracer *syrisc_tracer_create(const struct syrisc_bodies *bodies, struct syrisc_error *err);
void syrisc_tracer_destroy(struct syrisc_tracer *self);

/* Gives each body its `offsets`. */
void syrisc_tracer_lay_out(struct syrisc_bodies *bodies);
struct syrisc_footprint syrisc_tracer_footprint(const struct syrisc_body *body);

/* Adds each member's path, where none of lower rank is, to its map. Of the cast, only the view, the samples,
 * the maps, the spans, the sign and the clamping matter. */
bool syrisc_tracer_add(struct syrisc_tracer *self, const struct syrisc_cast *cast,
                       const struct syrisc_member *members, size_t count, struct syrisc_error *err);

/* Adds what softens the rims of those members that are convex or lists of spheres: see rims.cl. */
bool syrisc_tracer_soften(struct syrisc_tracer *self, const struct syrisc_cast *cast,
                          const struct syrisc_member *members, size_t count, struct syrisc_error *err);

/* Writes to `spans` the first stretch of each ray in which a member with a target shows. Where the cast has
 * spans, they must be the same buffer, and it writes the stretch after them. If `found` is given, it waits
 * for the device, and says whether any ray had one. */
bool syrisc_tracer_find(struct syrisc_tracer *self, const struct syrisc_cast *cast,
                        const struct syrisc_member *members, size_t count, struct syrisc_buffer *spans,
                        bool *found, struct syrisc_error *err);
