/* Turns bodies into thickness maps on one queue. */
#pragma once
#include "bodies/body.h"
#include "compute/queue.h"

/* A window of rays in a plane's frame. The ray of sample (i, j) crosses z = 0 at origin + (first + (i, j)) *
 * pitch. It depends on `first + i` alone, so every tile sees exactly the same thickness there. */
struct syrisc_view {
    long first[2], count[2];
    double origin[2], pitch[2];
    bool diverges;    /* from `source`; otherwise rays run along +z */
    double source[3]; /* its z is negative */
    double near, far; /* only the slab between these z counts; infinite for the whole body */
    bool is_section;  /* one of many thin slabs, for which it pays to bound the bodies closely */
    /* The rims of convex solids and of lists of spheres are softened, so that the grid aliases them less. A
     * thickness may then be slightly negative. The layer must hold such solids even where they miss the view.
     */
    bool softens;
    long skipped[2][2]; /* samples at both ends of each axis that get no ray, and so no thickness */
};

/* Bodies that act together, and every material that they bring or displace, vacuum aside. */
struct syrisc_layer {
    const struct syrisc_body **bodies;
    size_t body_count;
    const struct syrisc_material **materials;
    size_t material_count;
    /* Optional, per material: a body whose part of it gets that map to itself, or NULL. Such maps come last.
     */
    const struct syrisc_body *const *owners;
};

struct syrisc_projector;
struct syrisc_variable;

struct syrisc_projector *syrisc_projector_create(struct syrisc_queue *queue, enum syrisc_precision precision,
                                                 const struct syrisc_bodies *bodies,
                                                 struct syrisc_error *err);
void syrisc_projector_destroy(struct syrisc_projector *self);
/* Turns to the bodies of another frame of a sweep, and keeps what the device holds of the shapes that both
 * share. The former bodies must still exist. After a failure, destroy it. */
bool syrisc_projector_switch(struct syrisc_projector *self, const struct syrisc_bodies *bodies,
                             struct syrisc_error *err);

/* False where the body's bounds miss the view, its slab included. Needs no device. */
bool syrisc_view_meets(const struct syrisc_view *view, const struct syrisc_body *body,
                       const struct syrisc_pose *pose);

/* Overwrites `maps`, reals ordered [material][y][x], with the path in metres of each ray in each of the
 * layer's materials. `poses` is indexed like the scene's bodies. */
bool syrisc_projector_project(struct syrisc_projector *self, const struct syrisc_layer *layer,
                              const struct syrisc_pose *poses, const struct syrisc_view *view,
                              struct syrisc_buffer *maps, struct syrisc_error *err);

/* From now on, the variable's values stand in for those of its body. */
void syrisc_projector_vary(struct syrisc_projector *self, const struct syrisc_variable *variable);
/* Marks those of the layer's materials whose thickness depends on a variable, and says whether any does. */
bool syrisc_projector_find_varying(const struct syrisc_projector *self, const struct syrisc_layer *layer,
                                   bool *varies);
/* The transpose of projecting: takes the gradient by the maps, and adds to the variables' own. */
bool syrisc_projector_reverse(struct syrisc_projector *self, const struct syrisc_layer *layer,
                              const struct syrisc_pose *poses, const struct syrisc_view *view,
                              struct syrisc_buffer *slopes, struct syrisc_error *err);
