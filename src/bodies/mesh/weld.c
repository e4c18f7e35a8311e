/* Finds what triangles share: vertices and edges. */
#include "bodies/mesh/repair.h"

#include <string.h>

/* A hash table that holds one vertex for each cell of space. A cell of size 0 is a point. */
struct cells {
    const struct syrisc_mesh *mesh;
    double size;
    uint32_t *slots; /* vertex + 1 */
    size_t mask;
};

static void locate(const struct cells *self, const double point[3], double cell[3])
{
    for (int axis = 0; axis < 3; axis++) /* adding 0 makes -0 into 0 */
        cell[axis] = (self->size > 0 ? floor(point[axis] / self->size) : point[axis]) + 0.0;
}

static uint32_t *find_slot(const struct cells *self, const double cell[3])
{
    uint64_t hash = 0;
    for (int axis = 0; axis < 3; axis++) {
        uint64_t bits;
        memcpy(&bits, &cell[axis], sizeof bits);
        hash = (hash ^ bits ^ bits >> 32) * 0x9E3779B97F4A7C15U;
        hash ^= hash >> 32;
    }
    for (;; hash++) {
        uint32_t *slot = &self->slots[hash & self->mask];
        if (!*slot)
            return slot;
        double other[3];
        locate(self, self->mesh->vertices[*slot - 1], other);
        if (other[0] == cell[0] && other[1] == cell[1] && other[2] == cell[2])
            return slot;
    }
}

static uint32_t representative(const struct cells *self, uint32_t vertex)
{
    const double *point = self->mesh->vertices[vertex];
    double cell[3];
    locate(self, point, cell);
    uint32_t *own = find_slot(self, cell);
    for (int neighbour = 1; !*own && self->size > 0 && neighbour < 8; neighbour++) {
        double beside[3];
        for (int axis = 0; axis < 3; axis++)
            beside[axis] =
                cell[axis] + (neighbour >> axis & 1) * (point[axis] / self->size - cell[axis] < 0.5 ? -1 : 1);
        uint32_t other = *find_slot(self, beside);
        if (other)
            return other - 1;
    }
    if (!*own)
        *own = vertex + 1;
    return *own - 1;
}

static void renumber(struct syrisc_mesh *self, const uint32_t *numbers)
{
    size_t kept = 0;
    for (size_t i = 0; i < self->triangle_count; i++) {
        const uint32_t *old = self->triangles[i];
        uint32_t corners[3] = {numbers[old[0]], numbers[old[1]], numbers[old[2]]};
        if (corners[0] != corners[1] && corners[1] != corners[2] && corners[2] != corners[0])
            memcpy(self->triangles[kept++], corners, sizeof corners);
    }
    self->triangle_count = kept;
}

bool syrisc_mesh_weld(struct syrisc_mesh *self, const bool *loose, double tolerance, struct syrisc_error *err)
{
    struct cells cells = {self, tolerance, NULL, 1};
    while (cells.mask < self->vertex_count + self->vertex_count / 4)
        cells.mask = 2 * cells.mask + 1;
    uint32_t *numbers = syrisc_calloc(self->vertex_count, sizeof *numbers, err);
    bool ok = numbers && (cells.slots = syrisc_calloc(cells.mask + 1, sizeof *cells.slots, err));
    if (ok) {
        for (uint32_t i = 0; i < self->vertex_count; i++)
            numbers[i] = !loose || loose[i] ? representative(&cells, i) : i;
        renumber(self, numbers);
    }
    free(cells.slots);
    free(numbers);
    return ok && syrisc_mesh_compact(self, err);
}

bool syrisc_mesh_compact(struct syrisc_mesh *self, struct syrisc_error *err)
{
    uint32_t *numbers = syrisc_calloc(self->vertex_count, sizeof *numbers, err), count = 0; /* from 1 */
    if (!numbers)
        return false;
    for (size_t i = 0; i < self->triangle_count; i++)
        for (int corner = 0; corner < 3; corner++)
            if (!numbers[self->triangles[i][corner]])
                numbers[self->triangles[i][corner]] = ++count;
    double(*vertices)[3] = syrisc_calloc(count, sizeof *vertices, err);
    if (vertices) {
        for (size_t i = 0; i < self->vertex_count; i++)
            if (numbers[i])
                memcpy(vertices[--numbers[i]], self->vertices[i], sizeof *vertices);
        renumber(self, numbers);
        free(self->vertices);
        self->vertices = vertices;
        self->vertex_count = self->vertex_capacity = count;
    }
    free(numbers);
    return vertices;
}

static int compare_sides(const void *first, const void *second)
{
    const struct syrisc_side *a = first, *b = second;
    return a->higher != b->higher ? (int)a->higher - (int)b->higher : (int)a->triangle - (int)b->triangle;
}

/* The sides that begin at one vertex are few, except at the hub of a fan. */
static void sort_sides(struct syrisc_side *sides, size_t count)
{
    if (count > 32)
        qsort(sides, count, sizeof *sides, compare_sides);
    for (size_t i = 1; i < count; i++) {
        struct syrisc_side side = sides[i];
        size_t at = i;
        for (; at && sides[at - 1].higher > side.higher; at--)
            sides[at] = sides[at - 1];
        sides[at] = side;
    }
    for (size_t i = 1; i < count; i++)
        sides[i - 1].continues = sides[i - 1].higher == sides[i].higher;
}

struct syrisc_side *syrisc_mesh_sides(const struct syrisc_mesh *self, struct syrisc_error *err)
{
    uint32_t *next = syrisc_calloc(self->vertex_count + 1, sizeof *next, err);
    struct syrisc_side *sides = next ? syrisc_calloc(3 * self->triangle_count, sizeof *sides, err) : NULL;
    if (!sides) {
        free(next);
        return NULL;
    }
    for (size_t i = 0; i < self->triangle_count; i++)
        for (int corner = 0; corner < 3; corner++)
            next[SYRISC_MIN(self->triangles[i][corner], self->triangles[i][(corner + 1) % 3]) + 1]++;
    for (size_t i = 0; i < self->vertex_count; i++)
        next[i + 1] += next[i];
    for (size_t i = 0; i < self->triangle_count; i++)
        for (int corner = 0; corner < 3; corner++) {
            uint32_t from = self->triangles[i][corner], to = self->triangles[i][(corner + 1) % 3];
            sides[next[SYRISC_MIN(from, to)]++] =
                (struct syrisc_side){i, corner, from < to, SYRISC_MAX(from, to), false};
        }
    for (size_t i = 0, first = 0; i < self->vertex_count; first = next[i++])
        sort_sides(sides + first, next[i] - first);
    free(next);
    return sides;
}
