/* Tells cavities from solids. A shell is a cavity where it lies within a solid shell that faces the other
 * way. So a file that is inside out as a whole, or in one of its solids, reads like a right one.
 */
#include "bodies/mesh/repair.h"

struct shell {
    const double *extremes[6]; /* the vertices with the least and greatest x, y and z */
    double centre[3], volume;
    int given, repaired; /* 1 for outwards, -1 for inwards; `repaired` is 0 until it is decided */
};

struct rectangle {
    double low[2], high[2];
};

struct nest {
    const struct syrisc_mesh *mesh;
    const uint32_t *numbers; /* of each triangle's shell */
    struct shell *shells, **by_size;
    size_t count;
    struct syrisc_tree_level leaves;
    struct rectangle *nodes;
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
    }
}

static void enclose(struct rectangle *self, const double low[2], const double high[2])
{
    for (int axis = 0; axis < 2; axis++) {
        self->low[axis] = SYRISC_MIN(self->low[axis], low[axis]);
        self->high[axis] = SYRISC_MAX(self->high[axis], high[axis]);
    }
}

static bool build_tree(struct nest *self, struct syrisc_error *err)
{
    const struct syrisc_mesh *mesh = self->mesh;
    self->leaves = syrisc_tree_leaves(mesh->triangle_count);
    size_t count = self->leaves.first + self->leaves.count;
    if (!(self->nodes = syrisc_calloc(count, sizeof *self->nodes, err)))
        return false;
    for (size_t i = 0; i < count; i++)
        self->nodes[i] = (struct rectangle){{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};
    for (size_t i = 0; i < 3 * mesh->triangle_count; i++) {
        const double *point = mesh->vertices[mesh->triangles[i / 3][i % 3]];
        enclose(&self->nodes[self->leaves.first + i / 12], point, point);
    }
    for (size_t i = count - 1; i > 0; i--)
        enclose(&self->nodes[(i - 1) / 4], self->nodes[i].low, self->nodes[i].high);
    return true;
}

/* How often the shells known to be solid wind around a point, by the crossings below it and above it. The two
 * differ only where the line leaves through a hole. */
struct probe {
    double point[3];
    int given[2], repaired[2];
};

static void cross_triangle(const struct nest *self, size_t triangle, struct probe *probe)
{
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

static void cross_node(const struct nest *self, size_t node, struct probe *probe)
{
    if (node >= self->leaves.first + self->leaves.count)
        return;
    for (int axis = 0; axis < 2; axis++)
        if (probe->point[axis] < self->nodes[node].low[axis] ||
            probe->point[axis] > self->nodes[node].high[axis])
            return;
    for (size_t i = 0; i < 4; i++)
        if (node < self->leaves.first)
            cross_node(self, 4 * node + 1 + i, probe);
        else if (4 * (node - self->leaves.first) + i < self->mesh->triangle_count)
            cross_triangle(self, 4 * (node - self->leaves.first) + i, probe);
}

static bool is_cavity(const struct nest *self, const struct shell *shell)
{
    /* Probes lie a little inwards, off walls that the shell touches, and askew, off the lines of a grid. */
    static const double inwards = 1e-5, askew[3] = {M_SQRT2 * 1e-8, M_PI * 1e-8, M_E * 1e-8};
    for (int end = 0; end < 6; end++) {
        struct probe probe = {0};
        for (int axis = 0; axis < 3; axis++) {
            double at = shell->extremes[end][axis];
            probe.point[axis] = at + inwards * (shell->centre[axis] - at) +
                                askew[axis] * (shell->centre[axis] - shell->extremes[axis][axis]);
        }
        cross_node(self, 0, &probe);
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

static bool decide(struct nest *self, struct syrisc_error *err)
{
    bool mixed = false;
    for (size_t i = 0; i < self->count; i++) {
        self->by_size[i] = &self->shells[i];
        mixed |= self->shells[i].given != self->shells[0].given;
    }
    if (mixed && !build_tree(self, err))
        return false;
    qsort(self->by_size, self->count, sizeof *self->by_size, compare_sizes);
    /* Until a shell faces the other way than the largest, none can be a cavity. */
    mixed = false;
    for (size_t i = 0; i < self->count; i++) {
        struct shell *shell = self->by_size[i];
        mixed |= shell->given != self->by_size[0]->given;
        shell->repaired = mixed && is_cavity(self, shell) ? -1 : 1;
    }
    return true;
}

bool syrisc_surface_nest(struct syrisc_surface *self, const uint32_t *shells, struct syrisc_error *err)
{
    struct nest nest = {.mesh = &self->mesh, .numbers = shells};
    for (size_t i = 0; i < self->mesh.triangle_count; i++)
        nest.count = SYRISC_MAX(nest.count, shells[i] + 1);
    bool ok = (nest.shells = syrisc_calloc(nest.count, sizeof *nest.shells, err)) &&
              (nest.by_size = syrisc_calloc(nest.count, sizeof *nest.by_size, err));
    if (ok)
        measure_shells(&nest);
    ok = ok && decide(&nest, err);
    for (size_t i = 0; ok && i < self->mesh.triangle_count; i++)
        if (nest.shells[shells[i]].given != nest.shells[shells[i]].repaired)
            syrisc_triangle_flip(self->mesh.triangles[i]);
    free(nest.nodes);
    free(nest.by_size);
    free(nest.shells);
    return ok;
}
