/* What a kind of body supplies. kinds/NAME.c defines `syrisc_NAME_body`, and the build lists them all. */
#pragma once
#include "bodies/projector.h"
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
    double sign; /* -1 where the thickness is taken from a host */
    /* NULL, or a `coord2` per sample of the view: the part of its ray that counts, within the slab. */
    const struct syrisc_buffer *spans;
    void **state; /* the body's own on this queue, such as uploaded triangles; NULL at first */
};

struct syrisc_body_type {
    const char *name, *help;
    const struct syrisc_key *keys; /* besides those of every body */
    size_t size;                   /* of the struct that they fill, which becomes the body's `shape` */
    bool is_optic;                 /* off the stage unless the scene says otherwise */
    bool own_materials;            /* `material` is optional, and `load` may fill the body's materials */

    /* Optional: checks the keys and reads files. */
    bool (*load)(struct syrisc_body *body, const struct syrisc_loader *loader, struct syrisc_error *err);
    void (*release)(void *shape); /* optional; also runs after a failed load */
    struct syrisc_bounds (*bounds)(const void *shape);
    struct syrisc_detail (*detail)(const void *shape, const struct syrisc_pose *pose);
    struct syrisc_footprint (*footprint)(const void *shape, size_t samples); /* optional */
    /* Adds the body's thickness along the view's rays to the maps. Knows nothing of energy. */
    bool (*project)(const void *shape, const struct syrisc_cast *cast, struct syrisc_error *err);
    void (*release_state)(void *state); /* optional */
};

extern const struct syrisc_body_type *const syrisc_body_types[]; /* ends with NULL */

/* Launches a kernel whose parameters are CAST_PARAMETERS and then `arguments`, which may be NULL. An empty
 * range means one work-item for each covered sample. */
bool syrisc_cast_launch(const struct syrisc_cast *cast, const struct syrisc_program *program,
                        const char *kernel, struct syrisc_range range,
                        const struct syrisc_argument *arguments, struct syrisc_error *err);
