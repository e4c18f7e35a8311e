/* How finely a mesh must be sampled, from sums that are taken once and serve every pose. */
#include "bodies/mesh/repair.h"

/* Edges that bend less than the first angle lie within a face, and those beyond the second are creases. */
static const double FLAT_ANGLE = 1e-4, CREASE_ANGLE = 0.7;
/* A flat face with this share of the surface refracts as a wedge. A steeper one than this acts as a step. */
static const double LARGE_FACE = 0.1, STEP_SLOPE = 10;

/* On a sphere of radius R, the edges' lengths times their angles add up to 2 / R for each unit of area. */
void syrisc_surface_measure_bends(struct syrisc_surface *self, const struct syrisc_side *sides)
{
    const struct syrisc_mesh *mesh = &self->mesh;
    const struct syrisc_side *end = sides + 3 * mesh->triangle_count;
    double area = 0, bend = 0;
    for (const struct syrisc_side *side = sides; side < end; side += syrisc_sides_sharing(side)) {
        if (syrisc_sides_sharing(side) != 2)
            continue;
        double a[3], b[3], edge[3];
        double a_area = syrisc_triangle_normal(mesh, side[0].triangle, a),
               b_area = syrisc_triangle_normal(mesh, side[1].triangle, b);
        if (!(a_area * b_area > 0))
            continue;
        double angle = sqrt(fabs(2 - 2 * syrisc_dot(a, b) / (a_area * b_area))); /* its chord */
        self->has_creases |= angle > CREASE_ANGLE;
        area += angle > CREASE_ANGLE ? 0 : (a_area + b_area) / 3;
        if (angle > CREASE_ANGLE || angle < FLAT_ANGLE)
            continue;
        const uint32_t *corners = mesh->triangles[side->triangle];
        for (int axis = 0; axis < 3; axis++)
            edge[axis] = mesh->vertices[corners[side->corner]][axis] -
                         mesh->vertices[corners[(side->corner + 1) % 3]][axis];
        bend += angle * sqrt(syrisc_dot(edge, edge));
    }
    self->radius = bend > 0 ? fmin(2 * area / bend, syrisc_bounds_longest(&self->bounds) / 2) : 0;
}

static void add_facing(struct syrisc_surface *self, const double normal[3], double area)
{
    int axis = fabs(normal[1]) > fabs(normal[0]);
    axis = fabs(normal[2]) > fabs(normal[axis]) ? 2 : axis;
    int index = axis;
    for (int other = 1; other < 3; other++)
        index = index * SYRISC_FACING_STEPS +
                (int)((normal[(axis + other) % 3] / normal[axis] + 1) * (SYRISC_FACING_STEPS - 1) / 2 + 0.5);
    struct syrisc_facing *facing = &self->facings[index];
    facing->area += area;
    for (int i = 0; i < 3; i++)
        facing->normal[i] += normal[axis] < 0 ? -normal[i] : normal[i];
}

void syrisc_surface_measure_faces(struct syrisc_surface *self)
{
    double centre[3], normal[3];
    for (int axis = 0; axis < 3; axis++)
        centre[axis] = (self->bounds.low[axis] + self->bounds.high[axis]) / 2;
    for (size_t i = 0; i < self->mesh.triangle_count; i++) {
        double area = syrisc_triangle_normal(&self->mesh, i, normal);
        self->volume += syrisc_triangle_volume(&self->mesh, i, normal, centre);
        if (area > 0)
            add_facing(self, normal, area);
    }
}

/* The area that the front faces show. */
static double shown_area(const struct syrisc_surface *self, const double direction[3])
{
    double shown = 0;
    for (size_t i = 0; i < SYRISC_FACINGS; i++)
        shown += fabs(syrisc_dot(self->facings[i].normal, direction)) / 2;
    return shown;
}

/* Cauchy's formula. */
static double mean_chord(const struct syrisc_surface *self, const double direction[3])
{
    double chord = self->volume / shown_area(self, direction), size = syrisc_bounds_longest(&self->bounds);
    return chord > 1e-9 * size ? fmin(chord, 2 * size) : 0;
}

struct syrisc_detail syrisc_surface_detail(const struct syrisc_surface *self, const struct syrisc_pose *pose)
{
    const double(*axes)[3] = pose->rotation;
    struct syrisc_detail detail = {.finest = {mean_chord(self, axes[0]), mean_chord(self, axes[1])},
                                   .radius = self->radius};
    if (self->radius > 0)
        detail.layers = shown_area(self, axes[2]) / syrisc_bounds_shadow(&self->bounds, axes[2]);
    double depth = mean_chord(self, axes[2]), area = 0, slopes[SYRISC_FACINGS][2];
    for (size_t i = 0; i < SYRISC_FACINGS; i++)
        area += self->facings[i].area;
    for (size_t i = 0, count = 0; i < SYRISC_FACINGS; i++) {
        const struct syrisc_facing *facing = &self->facings[i];
        double x = syrisc_dot(facing->normal, axes[0]), y = syrisc_dot(facing->normal, axes[1]),
               z = syrisc_dot(facing->normal, axes[2]);
        bool is_flat = sqrt(x * x + y * y + z * z) > (1 - 1e-5) * facing->area;
        if (STEP_SLOPE * fabs(z) < hypot(x, y)) {
            detail.step = self->has_creases ? depth : 0;
        } else if (is_flat && facing->area > LARGE_FACE * area) {
            slopes[count][0] = x / z;
            slopes[count][1] = y / z;
            for (size_t j = 0; j < count; j++)
                detail.slope = fmax(detail.slope, hypot(x / z - slopes[j][0], y / z - slopes[j][1]));
            count++;
        }
    }
    if (detail.slope > 0)
        detail.slope_width = depth / detail.slope;
    return detail;
}
