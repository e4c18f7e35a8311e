#include "bodies/mesh/repair.h"

/* Of the mesh's size: a few roundings of single precision, or of six printed digits. */
static const double SEAM_TOLERANCE = 1e-6;

struct syrisc_bounds syrisc_mesh_bounds(const struct syrisc_mesh *self)
{
    struct syrisc_bounds bounds = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    for (size_t i = 0; i < self->triangle_count; i++)
        for (int corner = 0; corner < 3; corner++)
            for (int axis = 0; axis < 3; axis++) {
                double at = self->vertices[self->triangles[i][corner]][axis];
                bounds.low[axis] = SYRISC_MIN(bounds.low[axis], at);
                bounds.high[axis] = SYRISC_MAX(bounds.high[axis], at);
            }
    return bounds;
}

/* Exporters compute the two sides of a seam apart, and they differ in the last digit. Replaces the sides. */
static bool close_seams(struct syrisc_surface *self, struct syrisc_side **sides, struct syrisc_error *err)
{
    struct syrisc_mesh *mesh = &self->mesh;
    bool *loose = syrisc_calloc(mesh->vertex_count, sizeof *loose, err), any = false;
    if (!loose)
        return false;
    const struct syrisc_side *end = *sides + 3 * mesh->triangle_count;
    for (const struct syrisc_side *side = *sides; side < end; side += syrisc_sides_sharing(side))
        if (syrisc_sides_sharing(side) % 2) {
            const uint32_t *corners = mesh->triangles[side->triangle];
            any = loose[corners[side->corner]] = loose[corners[(side->corner + 1) % 3]] = true;
        }
    if (any) {
        free(*sides);
        bool welded =
            syrisc_mesh_weld(mesh, loose, SEAM_TOLERANCE * syrisc_bounds_longest(&self->bounds), err);
        *sides = welded ? syrisc_mesh_sides(mesh, err) : NULL;
    }
    free(loose);
    return *sides;
}

bool syrisc_surface_prepare(struct syrisc_surface *self, struct syrisc_error *err)
{
    struct syrisc_mesh *mesh = &self->mesh;
    if (!syrisc_mesh_weld(mesh, NULL, 0, err))
        return false;
    self->bounds = syrisc_mesh_bounds(mesh);
    struct syrisc_side *sides = syrisc_mesh_sides(mesh, err);
    uint32_t *shells = NULL;
    bool ok =
        sides && close_seams(self, &sides, err) &&
        (mesh->triangle_count || syrisc_refuse(err, "every triangle has collapsed into a line or a point")) &&
        (shells = syrisc_calloc(mesh->triangle_count, sizeof *shells, err)) &&
        syrisc_surface_orient(self, sides, shells, err);
    if (ok)
        syrisc_surface_measure_bends(self, sides);
    free(sides);
    ok = ok && syrisc_mesh_order(mesh, shells, err) && syrisc_surface_nest(self, shells, err);
    free(shells);
    if (ok)
        syrisc_surface_measure_faces(self);
    return ok;
}
