/* Splits polygons by clipping ears, in the coordinate plane that shows most of them. */
#include "io/mesh/format.h"

#include <math.h>
#include <string.h>

/* Bounds the search for ears. What is left then, or of a polygon that crosses itself, becomes a fan: its
 * triangles outside the polygon face both ways, and so cancel along every ray. */
enum { TESTS_PER_CORNER = 1024 };

struct polygon {
    const struct syrisc_mesh *mesh;
    uint32_t *corners;
    size_t count;
    int x, y; /* the axes in which it runs anticlockwise */
};

static double turn(const struct polygon *self, uint32_t a, uint32_t b, uint32_t c)
{
    const double *p = self->mesh->vertices[a], *q = self->mesh->vertices[b], *r = self->mesh->vertices[c];
    return (q[self->x] - p[self->x]) * (r[self->y] - p[self->y]) -
           (q[self->y] - p[self->y]) * (r[self->x] - p[self->x]);
}

static void choose_plane(struct polygon *self)
{
    struct polygon trial = *self;
    double largest = 0;
    for (trial.x = 0; trial.x < 3; trial.x++) {
        trial.y = (trial.x + 1) % 3;
        double area = 0;
        for (size_t i = 2; i < self->count; i++)
            area += turn(&trial, self->corners[0], self->corners[i - 1], self->corners[i]);
        if (fabs(area) > largest) {
            largest = fabs(area);
            self->x = area > 0 ? trial.x : trial.y;
            self->y = area > 0 ? trial.y : trial.x;
        }
    }
}

static uint32_t corner(const struct polygon *self, size_t index)
{
    return self->corners[index % self->count];
}

static bool is_convex(const struct polygon *self)
{
    for (size_t i = 0; i < self->count; i++)
        if (turn(self, corner(self, i), corner(self, i + 1), corner(self, i + 2)) < 0)
            return false;
    return true;
}

static bool is_ear(const struct polygon *self, uint32_t a, uint32_t b, uint32_t c)
{
    if (turn(self, a, b, c) <= 0)
        return false;
    for (size_t i = 0; i < self->count; i++) {
        uint32_t other = self->corners[i];
        if (other != a && other != b && other != c && turn(self, c, a, other) >= 0 &&
            turn(self, a, b, other) >= 0 && turn(self, b, c, other) >= 0)
            return false;
    }
    return true;
}

static bool clip_ears(struct polygon *self, struct syrisc_mesh *mesh, struct syrisc_error *err)
{
    size_t budget = TESTS_PER_CORNER * self->count;
    for (size_t at = 0, misses = 0; self->count > 3 && misses < self->count && budget >= self->count;
         at = (at + 1) % self->count) {
        uint32_t a = corner(self, at + self->count - 1), b = corner(self, at), c = corner(self, at + 1);
        budget -= self->count;
        misses++;
        if (!is_ear(self, a, b, c))
            continue;
        if (!syrisc_mesh_add_triangle(mesh, a, b, c, err))
            return false;
        memmove(self->corners + at, self->corners + at + 1, (--self->count - at) * sizeof *self->corners);
        misses = 0;
    }
    return true;
}

bool syrisc_mesh_add_polygon(struct syrisc_mesh *self, uint32_t *corners, size_t count,
                             struct syrisc_error *err)
{
    struct polygon polygon = {self, corners, count, 0, 1};
    if (count > 3) {
        choose_plane(&polygon);
        if (!is_convex(&polygon) && !clip_ears(&polygon, self, err))
            return false;
    }
    for (size_t i = 2; i < polygon.count; i++)
        if (!syrisc_mesh_add_triangle(self, corners[0], corners[i - 1], corners[i], err))
            return false;
    return true;
}
