/* Finds a mesh's thin parts and narrow gaps: places where a face has another close before or behind it. */
#include "bodies/mesh/repair.h"

/* Of the angle between the normals of faces that are opposite, as in a tetrahedron, and that are alike. */
static const double OPPOSITE_COSINE = -0.25, ALIKE_COSINE = 0.8;
/* One probe stands for like triangles within so many of their lengths. */
static const double NEAR = 6;
/* So many triangles in the tree's order are looked at together. A long one is probed in strips, of which the
 * mesh is at most STRIPS long, and has at most about MOST_STRIPS more than triangles. */
enum { RUN = 64, STRIPS = 32, MOST_STRIPS = 1 << 14 };

struct face {
    const double *corners[3]; /* its longest side runs from the first to the second */
    double centre[3], length;
    struct syrisc_feature feature;
};

struct probe {
    const struct syrisc_mesh *mesh;
    const double *from, *normal;
    double width;
};

static double square_distance(const double a[3], const double b[3])
{
    const double between[3] = {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
    return syrisc_dot(between, between);
}

static void include(struct syrisc_bounds *box, const double point[3])
{
    for (int axis = 0; axis < 3; axis++) {
        box->low[axis] = SYRISC_MIN(box->low[axis], point[axis]);
        box->high[axis] = SYRISC_MAX(box->high[axis], point[axis]);
    }
}

static struct syrisc_bounds box_at(const double point[3])
{
    return (struct syrisc_bounds){{point[0], point[1], point[2]}, {point[0], point[1], point[2]}};
}

/* False for a triangle without area. */
static bool measure_face(const struct syrisc_mesh *mesh, size_t triangle, struct face *face)
{
    const uint32_t *corners = mesh->triangles[triangle];
    *face = (struct face){0};
    double area = syrisc_triangle_normal(mesh, triangle, face->feature.normal), longest = 0;
    int first = 0;
    for (int i = 0; i < 3; i++) {
        double square = square_distance(mesh->vertices[corners[i]], mesh->vertices[corners[(i + 1) % 3]]);
        first = square > longest ? i : first;
        longest = SYRISC_MAX(longest, square);
    }
    if (!(area > 0))
        return false;
    for (int i = 0; i < 3; i++)
        face->corners[i] = mesh->vertices[corners[(first + i) % 3]];
    for (int axis = 0; axis < 3; axis++) {
        face->centre[axis] = (face->corners[0][axis] + face->corners[1][axis] + face->corners[2][axis]) / 3;
        face->feature.normal[axis] /= area;
    }
    face->length = sqrt(longest);
    face->feature.breadth = 2 * area / face->length;
    return true;
}

static void meet(void *data, size_t triangle)
{
    struct probe *self = data;
    double normal[3], area = syrisc_triangle_normal(self->mesh, triangle, normal), to[3][3];
    double facing = syrisc_dot(normal, self->normal);
    if (!(facing < OPPOSITE_COSINE * area))
        return;
    for (int i = 0; i < 3; i++)
        for (int axis = 0; axis < 3; axis++)
            to[i][axis] = self->mesh->vertices[self->mesh->triangles[triangle][i]][axis] - self->from[axis];
    for (int i = 0; i < 3; i++) {
        const double *a = to[i], *b = to[(i + 1) % 3];
        const double cross[3] = {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2],
                                 a[0] * b[1] - a[1] * b[0]};
        if (syrisc_dot(cross, self->normal) > -1e-6 * facing)
            return;
    }
    /* Parts that touch leave no gap. */
    double distance = fabs(syrisc_dot(normal, to[0]) / facing);
    if (distance > 1e-4 * self->width)
        self->width = fmin(self->width, distance);
}

/* The search widens step by step, since a box that is larger than it need be holds many small triangles. */
static bool probe(const struct syrisc_surface *self, const double from[3], struct syrisc_feature feature,
                  struct syrisc_features *features, struct syrisc_error *err)
{
    enum { MOST_STEPS = 8 };
    struct probe probe = {&self->mesh, from, feature.normal, features->widest};
    int steps = (int)fmin(ceil(features->widest / syrisc_bounds_longest(&feature.box)), MOST_STEPS);
    double step = features->widest / steps;
    for (int i = 0; i < steps && i * step < probe.width; i++)
        for (int side = i ? -1 : 0; side <= (i > 0); side += 2) {
            double ends[2][3];
            for (int axis = 0; axis < 3; axis++) {
                ends[0][axis] = from[axis] + feature.normal[axis] * step * (i ? side * i : -1);
                ends[1][axis] = from[axis] + feature.normal[axis] * step * (i ? side * (i + 1) : 1);
            }
            struct syrisc_bounds box = box_at(ends[0]);
            include(&box, ends[1]);
            syrisc_tree_visit(&self->tree, &box, NULL, meet, &probe);
        }
    feature.width = probe.width;
    return probe.width >= features->widest || syrisc_features_add(features, &feature, err);
}

/* The ends of the cut across a face, at a share of its longest side. Its third corner is at the share `apex`.
 */
static void cut(const struct face *face, double apex, double share, double ends[2][3])
{
    const double *const *corners = face->corners;
    bool is_beyond = share > apex || apex <= 0;
    double rise = is_beyond ? (1 - share) / (1 - apex) : share / apex;
    for (int axis = 0; axis < 3; axis++) {
        ends[0][axis] = corners[0][axis] + share * (corners[1][axis] - corners[0][axis]);
        ends[1][axis] = corners[is_beyond][axis] + rise * (corners[2][axis] - corners[is_beyond][axis]);
    }
}

static bool probe_strips(const struct syrisc_surface *self, const struct face *face, int count,
                         struct syrisc_features *features, struct syrisc_error *err)
{
    double square = face->length * face->length;
    double apex = (square + square_distance(face->corners[0], face->corners[2]) -
                   square_distance(face->corners[1], face->corners[2])) /
                  (2 * square);
    for (int i = 0; i < count; i++) {
        struct syrisc_feature feature = face->feature;
        double ends[2][3], middle[3];
        cut(face, apex, (i + 0.5) / count, ends);
        for (int axis = 0; axis < 3; axis++)
            middle[axis] = (ends[0][axis] + ends[1][axis]) / 2;
        feature.box = box_at((int)(apex * count) == i ? face->corners[2] : middle);
        for (int end = 0; end < 2; end++) {
            cut(face, apex, (double)(i + end) / count, ends);
            include(&feature.box, ends[0]);
            include(&feature.box, ends[1]);
        }
        if (!probe(self, middle, feature, features, err))
            return false;
    }
    return true;
}

static bool stands_for(const struct face *self, const struct face *other)
{
    double near = NEAR * SYRISC_MIN(self->length, other->length);
    return syrisc_dot(self->feature.normal, other->feature.normal) > ALIKE_COSINE &&
           square_distance(self->centre, other->centre) < near * near;
}

static bool probe_run(const struct syrisc_surface *self, size_t first, double strip,
                      struct syrisc_features *features, struct syrisc_error *err)
{
    struct face faces[RUN], *end = faces;
    for (size_t i = first; i < SYRISC_MIN(first + RUN, self->mesh.triangle_count); i++) {
        if (!measure_face(&self->mesh, i, end))
            continue;
        if (end->length > strip) {
            if (!probe_strips(self, end, (int)ceil(end->length / strip), features, err))
                return false;
            continue;
        }
        struct face *like = faces;
        while (like < end && !stands_for(like, end))
            like++;
        if (like == end)
            like->feature.box = box_at(like->centre);
        for (int corner = 0; corner < 3; corner++)
            include(&like->feature.box, end->corners[corner]);
        end += like == end;
    }
    for (const struct face *face = faces; face < end; face++)
        if (!probe(self, face->centre, face->feature, features, err))
            return false;
    return true;
}

bool syrisc_surface_find_features(const struct syrisc_surface *self, struct syrisc_features *features,
                                  struct syrisc_error *err)
{
    enum { MOST_MEASURED = 4096 };
    size_t count = self->mesh.triangle_count, stride = syrisc_divide_up(count, MOST_MEASURED);
    double lengths = 0;
    struct face face;
    for (size_t i = 0; i < count; i += stride)
        lengths += measure_face(&self->mesh, i, &face) ? face.length * (double)stride : 0;
    double strip = fmax(syrisc_bounds_longest(&self->bounds) / STRIPS, lengths / MOST_STRIPS);
    for (size_t first = 0; first < count; first += RUN)
        if (!probe_run(self, first, strip, features, err))
            return false;
    return true;
}
