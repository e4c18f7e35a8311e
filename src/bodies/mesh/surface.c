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

static struct syrisc_bounds triangle_bounds(const void *data, size_t triangle)
{
    const struct syrisc_mesh *mesh = data;
    const uint32_t *corners = mesh->triangles[triangle];
    const double *a = mesh->vertices[corners[0]], *b = mesh->vertices[corners[1]],
                 *c = mesh->vertices[corners[2]];
    struct syrisc_bounds box;
    for (int axis = 0; axis < 3; axis++) {
        box.low[axis] = SYRISC_MIN(a[axis], SYRISC_MIN(b[axis], c[axis]));
        box.high[axis] = SYRISC_MAX(a[axis], SYRISC_MAX(b[axis], c[axis]));
    }
    return box;
}

/* Puts the triangles, and the number of each one's shell, in the tree's order. */
static bool build_tree(struct syrisc_surface *self, uint32_t *shells, struct syrisc_error *err)
{
    struct syrisc_mesh *mesh = &self->mesh;
    size_t count = mesh->triangle_count;
    uint32_t *order = syrisc_tree_order(count, triangle_bounds, mesh, err);
    bool ok = order && syrisc_reorder(mesh->triangles, sizeof *mesh->triangles, order, count, err) &&
              syrisc_reorder(shells, sizeof *shells, order, count, err);
    free(order);
    return ok && syrisc_mesh_compact(mesh, err) &&
           syrisc_tree_build(&self->tree, count, triangle_bounds, mesh, err);
}

/* Makes them anew if the number of triangles is no longer `before`. */
static bool update_sides(const struct syrisc_mesh *mesh, size_t before, struct syrisc_side **sides,
                         struct syrisc_error *err)
{
    if (mesh->triangle_count != before) {
        free(*sides);
        *sides = syrisc_mesh_sides(mesh, err);
    }
    return *sides;
}

static bool mend(struct syrisc_surface *self, struct syrisc_side **sides, struct syrisc_error *err)
{
    struct syrisc_mesh *mesh = &self->mesh;
    /* Doubled faces hide open seams, and seams hide doubled faces. */
    for (int round = 0; round < 2; round++) {
        size_t before = mesh->triangle_count;
        if (!syrisc_mesh_drop_doubles(mesh, *sides, err) || !update_sides(mesh, before, sides, err) ||
            (!round && !close_seams(self, sides, err)))
            return false;
    }
    size_t before = mesh->triangle_count;
    if (!before)
        return syrisc_refuse(err, "every triangle has collapsed into a line or a point");
    return syrisc_surface_orient(self, *sides, err) && syrisc_surface_close(self, *sides, err) &&
           update_sides(mesh, before, sides, err);
}

bool syrisc_surface_prepare(struct syrisc_surface *self, struct syrisc_error *err)
{
    struct syrisc_mesh *mesh = &self->mesh;
    if (!syrisc_mesh_weld(mesh, NULL, 0, err))
        return false;
    self->bounds = syrisc_mesh_bounds(mesh);
    struct syrisc_side *sides = syrisc_mesh_sides(mesh, err);
    uint32_t *shells = sides && mend(self, &sides, err) ? syrisc_mesh_shells(mesh, sides, err) : NULL;
    if (shells)
        syrisc_surface_measure_bends(self, sides);
    free(sides);
    bool ok = shells && build_tree(self, shells, err) && syrisc_surface_nest(self, shells, err);
    free(shells);
    if (ok)
        syrisc_surface_measure_faces(self);
    return ok;
}
