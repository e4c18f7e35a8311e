/* What a kind of body supplies. kinds/NAME.c defines `syrisc_NAME_body`, and the build lists them all. */
#pragma once
#include "bodies/projector.h"
#include "bodies/solid.h"
#include "bodies/tree.h"
#include "bodies/walls.h"
#include "compute/kernel.h"

/* One body to add to the maps. Pass it to a kernel with syrisc_cast_launch; kernels/bodies/rays.cl reads it.
 */
struct syrisc_cast {
    struct syrisc_queue *queue;
    enum syrisc_precision precision;
    const struct syrisc_body *body;
    const struct syrisc_view *view;
    const struct syrisc_pose *pose;
    long low[2], high[2]; /* the samples of the view that the body's bounds cover, from low to high - 1 */
    struct syrisc_buffer *maps;
    /* For each of the body's materials, the map that gains the thickness, or -1 for none. */
    const int *targets;
    double sign;   /* -1 where the thickness is taken from a host */
    bool clamps;   /* then no sample of the map falls below zero */
    bool as_shape; /* the body displaces a host: count its path alone, not weighted by any density */
    /* NULL, or a `coord2` per sample of the view: the part of its ray that counts, within the slab. */
    const struct syrisc_buffer *spans;
    void **state; /* the body's own on this queue, such as uploaded triangles; NULL at first */
    const struct syrisc_variable *variable; /* NULL, or the values that stand in for the shape's own */
    bool is_reversed;                       /* the maps are read, as the slopes by each thickness */
};

enum syrisc_parts_kind {
    SYRISC_CONVEX,
    SYRISC_SPHERES,
    SYRISC_ELLIPSOIDS,
    SYRISC_FIBRES,
    SYRISC_METABALLS,
    SYRISC_MESH
};

/* A solid of many parts, as kernels/bodies/solids reads it. */
struct syrisc_parts {
    enum syrisc_parts_kind kind;
    const struct syrisc_tree *tree;
    const double *numbers; /* balls, grains or vertices */
    const uint32_t *indices;
    size_t number_count, index_count;
    size_t solid_count;           /* 1, or the length of a list */
    double least_size, most_size; /* of those solids, as radii of balls of the same volume */
    bool is_disjoint;             /* they cannot overlap */
};

struct syrisc_body_type {
    const char *name, *help;
    const struct syrisc_key *keys; /* besides those of every body */
    size_t size;                   /* of the struct that they fill, which becomes the body's `shape` */
    bool is_optic;                 /* off the stage unless the scene says otherwise */
    bool is_filter;                /* a sample within it does not leave the stage with it */
    bool is_rod;                   /* its rim runs straight along its own y */
    bool own_materials;            /* `material` is optional, and `load` may fill the body's materials */

    /* Optional: checks the keys and reads files. A `material`, if given, is already the body's only one. */
    bool (*load)(struct syrisc_body *body, const struct syrisc_loader *loader, struct syrisc_error *err);
    void (*release)(void *shape); /* optional; also runs after a failed load */
    /* A body has one of `solid`, `parts` and `project`. With the first it needs nothing else, and with the
     * second only `detail`. */
    struct syrisc_solid (*solid)(const void *shape);
    struct syrisc_parts (*parts)(const void *shape);
    struct syrisc_bounds (*bounds)(const void *shape);
    /* Optional, for an endless sheet: beyond these it is as thick on all sides. */
    struct syrisc_bounds (*opening)(const void *shape);
    /* Optional, for an optic that focuses: how far from its axis it gathers light, along x or y. */
    double (*pupil)(const void *shape, int axis);
    struct syrisc_detail (*detail)(const void *shape, const struct syrisc_pose *pose);
    /* Optional, where it is no `solid`: as syrisc_body_walls. */
    bool (*walls)(const void *shape, int axis, struct syrisc_walls *walls);
    /* Optional: adds the parts that may be thinner than `detail` says. */
    bool (*find_features)(const void *shape, struct syrisc_features *features, struct syrisc_error *err);
    struct syrisc_footprint (*footprint)(const void *shape, size_t samples); /* optional */
    /* Adds the body's thickness along the view's rays to the maps. Knows nothing of energy. */
    bool (*project)(const void *shape, const struct syrisc_cast *cast, struct syrisc_error *err);
    void (*release_state)(void *state);          /* optional */
    const struct syrisc_variable_type *variable; /* optional */
};

/* Whether the tracer knows where rays enter and leave it. Of other bodies only the thickness is known. */
static inline bool syrisc_body_is_traced(const struct syrisc_body *body)
{
    return body->type->solid || body->type->parts;
}

/* Whether it is a flat sheet with a sharp outline: an aperture or a beam stop, but no lens. */
static inline bool syrisc_body_is_screen(const struct syrisc_body *body)
{
    return body->type->opening && body->type->solid;
}

/* Of a traced body; a convex one has no tree. */
struct syrisc_parts syrisc_body_parts(const struct syrisc_body *body);

/* Once hosts, planes and the stage are settled: links guests and bodies off the stage, and sets the ranks. */
bool syrisc_bodies_rank(struct syrisc_bodies *bodies, struct syrisc_error *err);

extern const struct syrisc_body_type *const syrisc_body_types[]; /* ends with NULL */

/* For `load`, where the body has no material yet. Whoever fills `materials` allocates it; the body frees it.
 */
bool syrisc_body_set_material(struct syrisc_body *body, const char *name, const struct syrisc_loader *loader,
                              struct syrisc_error *err);

/* For `load`: refuses a length that is not below another key's. */
bool syrisc_body_check_below(const struct syrisc_body *body, const char *key, double value,
                             const char *limit_key, double limit, struct syrisc_error *err);

/* Launches a kernel whose parameters are CAST_PARAMETERS and then `arguments`, which may be NULL. An empty
 * range means one work-item for each covered sample. */
bool syrisc_cast_launch(const struct syrisc_cast *cast, const struct syrisc_program *program,
                        const char *kernel, struct syrisc_range range,
                        const struct syrisc_argument *arguments, struct syrisc_error *err);

/* The same with one work-item for each covered sample, for the program in `file` without options. */
bool syrisc_cast_run(const struct syrisc_cast *cast, const char *file, const char *kernel,
                     const struct syrisc_argument *arguments, struct syrisc_error *err);

/* For a kernel whose work-items each take a bundle of rays, as in kernels/bodies/bundles.cl. */
bool syrisc_cast_launch_wide(const struct syrisc_cast *cast, const struct syrisc_program *program,
                             const char *kernel, const struct syrisc_argument *arguments,
                             struct syrisc_error *err);

/* For a kernel whose work-items each take so many samples along x and y, in square groups of this side. */
bool syrisc_cast_launch_tiles(const struct syrisc_cast *cast, struct syrisc_kernel *kernel,
                              const size_t tile[2], size_t group, const struct syrisc_argument *arguments,
                              struct syrisc_error *err);

/* Copies numbers to `packed` as the queue's `coord`s, and returns their size. It may be `values` itself. */
size_t syrisc_coords_pack(const struct syrisc_queue *queue, const double *values, size_t count, void *packed);
/* Passes an array of doubles, which it overwrites, to a kernel that takes a struct of so many `coord`s. */
/* clang-format off */
#define SYRISC_COORDS(queue, array) \
    {SYRISC_ARGUMENT_VALUE, (array), syrisc_coords_pack(queue, array, sizeof(array) / sizeof(double), array), 0}
/* clang-format on */

/* A new buffer that holds the doubles in so many bytes as `coord`s. */
struct syrisc_buffer *syrisc_coords_upload(struct syrisc_queue *queue, const void *doubles, size_t bytes,
                                           struct syrisc_error *err);

/* Sets the cast's low and high to the samples of its view whose rays may meet these bounds of the body's
 * frame. False where there are none. */
bool syrisc_cast_cover(struct syrisc_cast *cast, const struct syrisc_bounds *bounds);
