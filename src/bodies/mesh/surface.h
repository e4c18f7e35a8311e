/* A mesh made fit for rays: welded, closed, facing outwards, and ordered so that neighbours lie together. */
#pragma once
#include "bodies/type.h"
#include "io/mesh.h"

enum { SYRISC_FACING_STEPS = 9, SYRISC_FACINGS = 3 * SYRISC_FACING_STEPS * SYRISC_FACING_STEPS };

/* A zeroed struct is empty. Its owner clears the mesh and frees the tree's nodes. */
struct syrisc_surface {
    struct syrisc_mesh mesh;
    struct syrisc_bounds bounds;
    struct syrisc_tree tree;
    struct syrisc_holes {
        size_t count;                    /* that were closed, cracks aside */
        double doubt;                    /* the volume by which other caps might differ */
        double worst_doubt, worst_width; /* of one hole */
    } holes;
    double volume;
    double radius; /* the mean radius of its rounded parts, or 0 */
    bool has_creases;
    /* The triangles whose normals point about the same way, or the opposite one. */
    struct syrisc_facing {
        double area, normal[3]; /* the normal is the sum of theirs, each as long as its area */
    } facings[SYRISC_FACINGS];
};

/* Repairs the mesh and fills the other members. */
bool syrisc_surface_prepare(struct syrisc_surface *self, struct syrisc_error *err);
struct syrisc_detail syrisc_surface_detail(const struct syrisc_surface *self, const struct syrisc_pose *pose);
bool syrisc_surface_find_features(const struct syrisc_surface *self, struct syrisc_features *features,
                                  struct syrisc_error *err);

/* Of the vertices that triangles use. */
struct syrisc_bounds syrisc_mesh_bounds(const struct syrisc_mesh *self);
