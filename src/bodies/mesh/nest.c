/* Tells cavities from solids. A shell is a cavity where it lies within a solid shell that faces the other
 * way. So a file that is inside out as a whole, or in one of its solids, reads like a right one.
 */
#include "bodies/mesh/repair.h"

struct shell {
    const double *extremes[6]; /* the vertices with the least and greatest x, y and z */
    double centre[3], volume;
    uint32_t first;      /* of its triangles, plus one */
    int given, repaired; /* 1 for outwards, -1 for inwards; `repaired` is 0 until it is decided */
};

struct nest {
    const struct syrisc_mesh *mesh;
    const uint32_t *numbers; /* of each triangle's shell */
    struct shell *shells, **by_size;
    size_t count;
    const struct syrisc_tree *tree;
    bool *holds_solid; /* for each node; probes pass over the others, and so over any number of cavities */
    uint32_t *next;    /* for each triangle, another of its shell plus one, or 0 */
};

static void measure_shells(struct nest *self)
{
    const struct syrisc_mesh *mesh = self->mesh;
    for (size_t i = 0; i < 3 * mesh->triangle_count; i++) {
        const double **extremes = self->shells[self->numbers[i / 3]].extremes,
                     *point = mesh->vertices[mesh->triangles[i / 3][i % 3]];
        for (int end = 0; end < 6; end++)
            if (!extremes[end] ||
                (end < 3 ? point[end] < extremes[end][end] : point[end - 3] > extremes[end][end - 3]))
                extremes[end] = point;
    }
    for (size_t i = 0; i < mesh->triangle_count; i++) {
        struct shell *shell = &self->shells[self->numbers[i]];
        for (int axis = 0; axis < 3; axis++)
            shell->centre[axis] = (shell->extremes[axis][axis] + shell->extremes[axis + 3][axis]) / 2;
        double normal[3];
        syrisc_triangle_normal(mesh, i, normal);
        shell->volume += syrisc_triangle_volume(mesh, i, normal, shell->centre);
        shell->given = shell->volume < 0 ? -1 : 1;
        self->next[i] = shell->first;
        shell->first = (uint32_t)i + 1;
    }
}

static void mark_solid(struct nest *self, const struct shell *shell)
{
    for (uint32_t link = shell->first; link; link = self->next[link - 1])
        for (size_t node = self->tree->first_item + link - 1; node && !self->holds_solid[(node - 1) / 4];) {
            node = (node - 1) / 4;
            self->holds_solid[node] = true;
        }
}

/* How often the shells known to be solid wind around a point, by the crossings below it and above it. The two
 * differ only where the line leaves through a hole. */
struct probe {
    const struct nest *nest;
    double point[3];
    int given[2], repaired[2];
};

static void cross_triangle(void *data, size_t triangle)
{
    struct probe *probe = data;
    const struct nest *self = probe->nest;
    const struct shell *shell = &self->shells[self->numbers[triangle]];
    if (shell->repaired <= 0)
        return;
    const double *point = probe->point;
    double height = 0;
    int turns = 0;
    for (int i = 0; i < 3; i++) {
        const uint32_t *corners = self->mesh->triangles[triangle];
        const double *a = self->mesh->vertices[corners[(i + 1) % 3]],
                     *b = self->mesh->vertices[corners[(i + 2) % 3]];
        double weight = (a[0] - point[0]) * (b[1] - point[1]) - (a[1] - point[1]) * (b[0] - point[0]);
        turns += (weight > 0) - (weight < 0);
        height += fabs(weight) * (self->mesh->vertices[corners[i]][2] - point[2]);
    }
    bool above = height > 0;
    int winding = above ? turns / 3 : -turns / 3;
    probe->given[above] += winding;
    probe->repaired[above] += winding * shell->given;
}

static bool is_cavity(const struct nest *self, const struct shell *shell)
{
    /* Probes lie a little inwards, off walls that the shell touches, and askew, off the lines of a grid. */
    static const double inwards = 1e-5, askew[3] = {M_SQRT2 * 1e-8, M_PI * 1e-8, M_E * 1e-8};
    for (int end = 0; end < 6; end++) {
        struct probe probe = {.nest = self};
        for (int axis = 0; axis < 3; axis++) {
            double at = shell->extremes[end][axis];
            probe.point[axis] = at + inwards * (shell->centre[axis] - at) +
                                askew[axis] * (shell->centre[axis] - shell->extremes[axis][axis]);
        }
        struct syrisc_bounds line = {{probe.point[0], probe.point[1], -INFINITY},
                                     {probe.point[0], probe.point[1], INFINITY}};
        syrisc_tree_visit(self->tree, &line, self->holds_solid, cross_triangle, &probe);
        int side = probe.repaired[1] > 0;
        if (probe.repaired[side] <= 0 || probe.given[side] * shell->given > 0)
            return false;
    }
    return true;
}

static int compare_sizes(const void *first, const void *second)
{
    const struct shell *a = *(struct shell *const *)first, *b = *(struct shell *const *)second;
    if (fabs(a->volume) != fabs(b->volume))
        return fabs(a->volume) > fabs(b->volume) ? -1 : 1;
    return (a > b) - (a < b);
}

static void decide(struct nest *self)
{
    for (size_t i = 0; i < self->count; i++)
        self->by_size[i] = &self->shells[i];
    qsort(self->by_size, self->count, sizeof *self->by_size, compare_sizes);
    /* Until a shell faces the other way than the largest, none can be a cavity. */
    bool mixed = false;
    for (size_t i = 0; i < self->count; i++) {
        struct shell *shell = self->by_size[i];
        mixed |= shell->given != self->by_size[0]->given;
        shell->repaired = mixed && is_cavity(self, shell) ? -1 : 1;
        if (shell->repaired > 0)
            mark_solid(self, shell);
    }
}

bool syrisc_surface_nest(struct syrisc_surface *self, const uint32_t *shells, struct syrisc_error *err)
{
    struct nest nest = {.mesh = &self->mesh, .numbers = shells, .tree = &self->tree};
    for (size_t i = 0; i < self->mesh.triangle_count; i++)
        nest.count = SYRISC_MAX(nest.count, shells[i] + 1);
    bool ok = (nest.shells = syrisc_calloc(nest.count, sizeof *nest.shells, err)) &&
              (nest.by_size = syrisc_calloc(nest.count, sizeof *nest.by_size, err)) &&
              (nest.holds_solid = syrisc_calloc(self->tree.node_count, sizeof *nest.holds_solid, err)) &&
              (nest.next = syrisc_calloc(self->mesh.triangle_count, sizeof *nest.next, err));
    if (ok) {
        measure_shells(&nest);
        decide(&nest);
    }
    for (size_t i = 0; ok && i < self->mesh.triangle_count; i++)
        if (nest.shells[shells[i]].given != nest.shells[shells[i]].repaired)
            syrisc_triangle_flip(self->mesh.triangles[i]);
    free(nest.next);
    free(nest.holds_solid);
    free(nest.by_size);
    free(nest.shells);
    return ok;
}
