/* Closes each hole with a fan about the mean of its rim. Rays count how often the surface winds around them,
 * so that is exact for any flat hole, concave or with islands. */
#include "bodies/mesh/repair.h"

#include <string.h>

/* Of the edges that go on from a vertex, so many are compared. */
enum { MOST_CHOICES = 16 };
/* A hole with less than this share of the square on the mesh's size is a crack between neighbours. */
static const double CRACK = 1e-5;

/* As the triangle that closes it must run. */
struct edge {
    uint32_t from, to;
};

struct rims {
    struct syrisc_surface *surface;
    struct edge *edges; /* by `from` */
    size_t count, capacity;
    uint32_t *unused; /* for each vertex, the first of its edges that is not yet in a rim */
    uint32_t *places; /* for each vertex, its place in `path` plus one, or 0 */
    uint32_t *path;
};

static int by_start(const void *first, const void *second)
{
    const struct edge *a = first, *b = second;
    return a->from != b->from ? (a->from < b->from ? -1 : 1) : (a->to > b->to) - (a->to < b->to);
}

static bool list_open_edges(struct rims *self, const struct syrisc_side *sides, struct syrisc_error *err)
{
    const struct syrisc_mesh *mesh = &self->surface->mesh;
    const struct syrisc_side *end = sides + 3 * mesh->triangle_count;
    for (const struct syrisc_side *side = sides; side < end; side += syrisc_sides_sharing(side)) {
        long excess = 0;
        for (size_t i = syrisc_sides_sharing(side); i-- > 0;)
            excess += side[i].rises ? 1 : -1;
        uint32_t lower = mesh->triangles[side->triangle][(side->corner + !side->rises) % 3];
        if (!syrisc_reserve(&self->edges, &self->capacity, self->count + labs(excess), sizeof *self->edges,
                            err))
            return false;
        for (long i = 0; i < labs(excess); i++)
            self->edges[self->count++] =
                excess > 0 ? (struct edge){side->higher, lower} : (struct edge){lower, side->higher};
    }
    return true;
}

/* The cosine of the angle at `at`. */
static double sharpness(const struct syrisc_mesh *mesh, uint32_t before, uint32_t at, uint32_t after)
{
    double back[3], on[3];
    for (int axis = 0; axis < 3; axis++) {
        back[axis] = mesh->vertices[before][axis] - mesh->vertices[at][axis];
        on[axis] = mesh->vertices[after][axis] - mesh->vertices[at][axis];
    }
    return syrisc_dot(back, on) / sqrt(syrisc_dot(back, back) * syrisc_dot(on, on));
}

static bool has_edge(const struct rims *self, uint32_t from, size_t index)
{
    return index < self->count && self->edges[index].from == from;
}

/* Where rims meet, the sharpest turn follows a crack back along its other side. */
static uint32_t take_edge(struct rims *self, uint32_t before, uint32_t at)
{
    size_t first = self->unused[at]++;
    struct edge *edges = self->edges;
    for (size_t i = first + 1; before != at && i < first + MOST_CHOICES && has_edge(self, at, i); i++)
        if (sharpness(&self->surface->mesh, before, at, edges[i].to) >
            sharpness(&self->surface->mesh, before, at, edges[first].to)) {
            struct edge sharper = edges[i];
            edges[i] = edges[first];
            edges[first] = sharper;
        }
    return edges[first].to;
}

/* The volume in doubt is the cap's area times the rim's distance from a plane. */
static void note_hole(struct syrisc_surface *surface, size_t first_triangle)
{
    const struct syrisc_mesh *mesh = &surface->mesh;
    const double *centre = mesh->vertices[mesh->vertex_count - 1];
    double facing[3] = {0}, area = 0, warp = 0, reach = 0, size = syrisc_bounds_longest(&surface->bounds);
    for (size_t i = first_triangle; i < mesh->triangle_count; i++) {
        double normal[3];
        area += syrisc_triangle_normal(mesh, i, normal);
        for (int axis = 0; axis < 3; axis++)
            facing[axis] += normal[axis];
    }
    double length = sqrt(syrisc_dot(facing, facing));
    for (size_t i = first_triangle; i < mesh->triangle_count; i++) {
        const double *point = mesh->vertices[mesh->triangles[i][0]];
        double offset[3] = {point[0] - centre[0], point[1] - centre[1], point[2] - centre[2]};
        warp = fmax(warp, fabs(syrisc_dot(facing, offset)));
        reach = fmax(reach, sqrt(syrisc_dot(offset, offset)));
    }
    struct syrisc_holes *holes = &surface->holes;
    double doubt = area * (length > 1e-9 * area ? warp / length : reach);
    holes->count += area > CRACK * size * size;
    holes->doubt += doubt;
    if (doubt > holes->worst_doubt) {
        holes->worst_doubt = doubt;
        holes->worst_width = 2 * reach;
    }
}

static bool cap(struct syrisc_surface *surface, const uint32_t *rim, size_t count, struct syrisc_error *err)
{
    struct syrisc_mesh *mesh = &surface->mesh;
    size_t first = mesh->triangle_count;
    if (!syrisc_reserve(&mesh->vertices, &mesh->vertex_capacity, mesh->vertex_count + 1,
                        sizeof *mesh->vertices, err) ||
        !syrisc_reserve(&mesh->triangles, &mesh->triangle_capacity, first + count, sizeof *mesh->triangles,
                        err))
        return false;
    uint32_t hub = (uint32_t)mesh->vertex_count++;
    for (int axis = 0; axis < 3; axis++) {
        double start = mesh->vertices[rim[0]][axis], sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += mesh->vertices[rim[i]][axis] - start;
        mesh->vertices[hub][axis] = start + sum / (double)count;
    }
    for (size_t i = 0; i < count; i++)
        memcpy(mesh->triangles[mesh->triangle_count++], (uint32_t[]){rim[i], rim[(i + 1) % count], hub},
               sizeof *mesh->triangles);
    note_hole(surface, first);
    return true;
}

/* As many open edges leave each vertex as reach it, so a walk can only end where it began. */
static bool walk_from(struct rims *self, uint32_t start, struct syrisc_error *err)
{
    size_t length = 0;
    for (uint32_t at = start, before = start; has_edge(self, at, self->unused[at]);) {
        self->path[length++] = at;
        self->places[at] = (uint32_t)length;
        at = take_edge(self, before, at);
        before = self->path[length - 1];
        if (!self->places[at])
            continue;
        size_t first = self->places[at] - 1;
        if (!cap(self->surface, self->path + first, length - first, err))
            return false;
        while (length > first)
            self->places[self->path[--length]] = 0;
        before = length ? self->path[length - 1] : at;
    }
    return true;
}

bool syrisc_surface_close(struct syrisc_surface *self, const struct syrisc_side *sides,
                          struct syrisc_error *err)
{
    size_t vertices = self->mesh.vertex_count;
    struct rims rims = {.surface = self};
    bool ok = list_open_edges(&rims, sides, err);
    if (ok && rims.count) {
        qsort(rims.edges, rims.count, sizeof *rims.edges, by_start);
        ok = (rims.unused = syrisc_calloc(vertices, sizeof *rims.unused, err)) &&
             (rims.places = syrisc_calloc(vertices, sizeof *rims.places, err)) &&
             (rims.path = syrisc_calloc(rims.count, sizeof *rims.path, err));
    }
    for (size_t i = rims.count; ok && i-- > 0;)
        rims.unused[rims.edges[i].from] = (uint32_t)i;
    for (size_t i = 0; ok && i < rims.count; i++)
        ok = walk_from(&rims, rims.edges[i].from, err);
    free(rims.edges);
    free(rims.unused);
    free(rims.places);
    free(rims.path);
    return ok;
}
