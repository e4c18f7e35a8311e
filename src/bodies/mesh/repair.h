/* The steps of syrisc_surface_prepare. */
#pragma once
#include "base/memory.h"
#include "base/vector.h"
#include "bodies/mesh/surface.h"

#include <math.h>

/* Merges equal vertices; or, of the `loose` ones, those about `tolerance` apart. Drops collapsed triangles.
 */
bool syrisc_mesh_weld(struct syrisc_mesh *self, const bool *loose, double tolerance,
                      struct syrisc_error *err);
/* Keeps the vertices that are used, in the order of their first use. */
bool syrisc_mesh_compact(struct syrisc_mesh *self, struct syrisc_error *err);

/* The sides of all triangles. Those of one edge follow each other, in the order of their triangles. */
struct syrisc_side {
    uint32_t triangle : 29, corner : 2;
    uint32_t rises : 1;                  /* runs from the lower vertex to the higher */
    uint32_t higher : 31, continues : 1; /* the next side is of the same edge */
};
/* Three for each triangle. Free them. */
struct syrisc_side *syrisc_mesh_sides(const struct syrisc_mesh *self, struct syrisc_error *err);

/* How many sides its edge has from this one on. */
static inline size_t syrisc_sides_sharing(const struct syrisc_side *side)
{
    size_t count = 1;
    while (side[count - 1].continues)
        count++;
    return count;
}

/* Drops the copies of faces that only repeat others. The sides are then out of date. */
bool syrisc_mesh_drop_doubles(struct syrisc_mesh *self, const struct syrisc_side *sides,
                              struct syrisc_error *err);
/* Flips triangles to agree with most of their neighbours. */
bool syrisc_surface_orient(struct syrisc_surface *self, struct syrisc_side *sides, struct syrisc_error *err);
/* Adds triangles until each edge is run as often one way as the other. The sides are then out of date. */
bool syrisc_surface_close(struct syrisc_surface *self, const struct syrisc_side *sides,
                          struct syrisc_error *err);
/* For each triangle of a closed mesh, the number of its shell from 0. Free them. */
uint32_t *syrisc_mesh_shells(const struct syrisc_mesh *self, const struct syrisc_side *sides,
                             struct syrisc_error *err);
/* Turns each shell outwards, or inwards where it is a cavity. Needs the tree. */
bool syrisc_surface_nest(struct syrisc_surface *self, const uint32_t *shells, struct syrisc_error *err);

void syrisc_surface_measure_bends(struct syrisc_surface *self, const struct syrisc_side *sides);
void syrisc_surface_measure_faces(struct syrisc_surface *self);

/* Returns the area, which is also the length of `normal`. */
static inline double syrisc_triangle_normal(const struct syrisc_mesh *mesh, size_t triangle, double normal[3])
{
    const uint32_t *corners = mesh->triangles[triangle];
    const double *a = mesh->vertices[corners[0]], *b = mesh->vertices[corners[1]],
                 *c = mesh->vertices[corners[2]];
    for (int x = 0; x < 3; x++) {
        int y = (x + 1) % 3, z = (x + 2) % 3;
        normal[x] = ((b[y] - a[y]) * (c[z] - a[z]) - (b[z] - a[z]) * (c[y] - a[y])) / 2;
    }
    return sqrt(syrisc_dot(normal, normal));
}

/* The signed volume of the pyramid from `apex` to a triangle with this normal. */
static inline double syrisc_triangle_volume(const struct syrisc_mesh *mesh, size_t triangle,
                                            const double normal[3], const double apex[3])
{
    const double *a = mesh->vertices[mesh->triangles[triangle][0]];
    return syrisc_dot(normal, (double[]){a[0] - apex[0], a[1] - apex[1], a[2] - apex[2]}) / 3;
}

static inline void syrisc_triangle_flip(uint32_t corners[3])
{
    uint32_t second = corners[1];
    corners[1] = corners[2];
    corners[2] = second;
}

static inline double syrisc_bounds_longest(const struct syrisc_bounds *bounds)
{
    return fmax(fmax(bounds->high[0] - bounds->low[0], bounds->high[1] - bounds->low[1]),
                bounds->high[2] - bounds->low[2]);
}
