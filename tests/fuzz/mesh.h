/* The target for every format of mesh, which are told apart by content. */
#pragma once
#include "bodies/mesh/surface.h"
#include "fuzz/fuzz.h"

static inline bool fuzz_mesh(const char *name, const uint8_t *data, size_t size)
{
    struct syrisc_error err = {0};
    struct syrisc_surface surface = {0};
    const struct syrisc_mesh *mesh = &surface.mesh;
    bool ok = fuzz_outcome(syrisc_mesh_parse(&surface.mesh, name, data, size, &err), &err);
    for (size_t i = 0; ok && i < 3 * mesh->triangle_count; i++) {
        uint32_t vertex = mesh->triangles[i / 3][i % 3];
        fuzz_require(vertex < mesh->vertex_count);
        for (int axis = 0; axis < 3; axis++)
            fuzz_require(isfinite(mesh->vertices[vertex][axis]));
    }
    ok = ok && fuzz_outcome(syrisc_surface_prepare(&surface, &err), &err);
    syrisc_mesh_clear(&surface.mesh);
    free(surface.tree.nodes);
    return ok;
}
