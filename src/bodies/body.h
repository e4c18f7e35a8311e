/* The bodies of a scene. They do not change once read, so any thread may use them. */
#pragma once
#include "bodies/features.h"
#include "materials/material.h"
#include "motion/trajectory.h"

#include <stdint.h>

struct syrisc_body_type;

/* Of two solids that share space, the smaller fills it, and then the one of lower order. A size is the bits
 * of a float, which sort like it: the radius of a ball of the same volume. Each sphere of a list has its own,
 * within these limits, and the order less its number. */
struct syrisc_rank {
    uint32_t least_size, most_size, order;
};

/* Places in the three arrays that hold the parts of all bodies on a device. */
struct syrisc_offsets {
    size_t nodes, numbers, indices;
};

struct syrisc_body {
    const struct syrisc_body_type *type;
    const struct syrisc_section *section;
    const char *name; /* the section's name, or else its type */
    size_t index;     /* among the scene's bodies */
    void *shape;      /* the type's own data */
    struct syrisc_features features;
    bool borrows_shape, borrows_features; /* from the body of the unswept scene */

    /* One for most bodies, none for a group, one per label for a segmented volume. */
    const struct syrisc_material **materials;
    size_t material_count;

    double distance;                            /* of its plane; a group's members share the group's */
    bool on_stage;                              /* likewise */
    struct syrisc_pose rest;                    /* within its group, or else within its plane */
    const struct syrisc_trajectory *trajectory; /* these three may be NULL */
    const struct syrisc_body *group, *host;     /* the host is the body that it is `inside` */
    bool is_first_guest;                        /* its footprint holds what all guests share */
    const struct syrisc_body *first_guest, *next_guest; /* its own guests, and the other guests of its host */

    bool adds;      /* it shares space with all but its hosts and guests */
    bool is_ranked; /* it is a solid, or a traced body within one, and displaces those of higher rank */
    struct syrisc_rank rank;
    /* For a ranked body on the stage, those of its plane that are off it. They act apart from a sample that
     * is cut into slices, and are no part of its ground truth, yet it displaces them. */
    const struct syrisc_body *first_off_stage, *next_off_stage;
    struct syrisc_offsets offsets;
};

struct syrisc_bodies {
    struct syrisc_body *items;
    size_t count;
    const struct syrisc_catalogue *materials; /* in which theirs were found */
};

/* Reads every section whose type is a body's, with its files. For a frame of a sweep, `unswept` are the
 * bodies of the scene as it was written, which say what is on the stage, lend their shapes and must outlive
 * these; else NULL. Clear the bodies after a failure too. */
bool syrisc_bodies_read(struct syrisc_bodies *self, const struct syrisc_document *document,
                        const struct syrisc_bodies *unswept, const struct syrisc_trajectories *trajectories,
                        const struct syrisc_loader *loader, struct syrisc_error *err);
void syrisc_bodies_clear(struct syrisc_bodies *self);
bool syrisc_is_body_type(const char *name);
bool syrisc_body_topic(size_t index, struct syrisc_topic *topic);

/* The pose in its plane's frame at `time`, through its groups and trajectories, on a stage at rest. */
struct syrisc_pose syrisc_body_pose(const struct syrisc_body *self, double time);
/* That of each body. `stage` then moves those on the stage. */
void syrisc_bodies_place(const struct syrisc_bodies *self, double time, const struct syrisc_pose *stage,
                         struct syrisc_pose *poses);

/* In the body's own frame. */
struct syrisc_bounds syrisc_body_bounds(const struct syrisc_body *self);

/* Whether a guest's bounds, seen from its host, lie clear of the host's. `poses` is indexed like the scene's
 * bodies. */
bool syrisc_body_is_apart(const struct syrisc_body *guest, const struct syrisc_body *host,
                          const struct syrisc_pose *poses);

/* The thickness along z of a body that is the same everywhere in its plane, such as a filter; else NAN. */
double syrisc_body_uniform_thickness(const struct syrisc_body *self, const struct syrisc_pose *pose);

/* What decides how finely a body must be sampled, as rays along z see it. 0 means "has none". */
struct syrisc_detail {
    double finest[2]; /* the narrowest feature along x and y, such as a grating's bar or an outer zone */
    double radius; /* the largest radius of curvature where a rounded surface meets the rays tangentially */
    double slope;  /* the steepest change of thickness with x or y that holds over an area, as in a wedge */
    double slope_width; /* across which that slope holds; 0 where it is unknown or endless */
    double step;        /* the highest jump in thickness */
    double layers;      /* the mean number of its rounded parts that a ray meets, where it has many */
    double end_depth;   /* of flat ends of its parts, which may lean from the rays by any angle */
    long elements;      /* thin ones, evenly spaced along z, of which it is a stack */
    bool same_along[2]; /* its thickness does not change along x, or y */
    bool leans;         /* its edges come nearer to the source along that axis */
    bool has_faces;     /* flat ones, of a convex solid */
    bool is_pattern;    /* its finest feature repeats and is meant to jump, as in a grating; else it is an
                           outline */
};
struct syrisc_detail syrisc_body_detail(const struct syrisc_body *self, const struct syrisc_pose *pose);

/* Lists the features of a body that has just been read, up to this width. */
bool syrisc_body_find_features(struct syrisc_body *self, double widest, struct syrisc_error *err);

/* Bytes that one queue needs to project it into a view of so many samples, and the largest single buffer. */
struct syrisc_footprint {
    size_t total, largest;
};
struct syrisc_footprint syrisc_body_footprint(const struct syrisc_body *self, size_t samples);
