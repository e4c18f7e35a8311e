/* Triangles as an array of shape (N, 3, 3) or (3N, 3), or (3, 3N) as syris keeps them. */
#include "io/mesh/format.h"

static bool add_page(struct syrisc_mesh *self, const double *values, size_t count, bool by_column,
                     struct syrisc_error *err)
{
    for (size_t i = 0; i < count; i++) {
        double point[3];
        for (size_t axis = 0; axis < 3; axis++)
            point[axis] = values[by_column ? axis * count + i : 3 * i + axis];
        size_t last = self->vertex_count;
        if (!syrisc_mesh_add_vertex(self, point, err) ||
            (i % 3 == 2 && !syrisc_mesh_add_triangle(self, last - 2, last - 1, last, err)))
            return syrisc_error_prefix(err, "triangle %zu", self->triangle_count + 1);
    }
    return true;
}

bool syrisc_mesh_parse_array(struct syrisc_mesh *self, struct syrisc_stack *array, struct syrisc_error *err)
{
    const struct syrisc_stack_shape *shape = syrisc_stack_shape(array);
    bool by_column = shape->width != 3;
    size_t count = by_column ? shape->width : shape->height;
    if (count % 3 || (by_column && (shape->height != 3 || shape->pages != 1)))
        return syrisc_refuse(
            err, "triangles need an array of shape (N, 3, 3), (3N, 3) or (3, 3N), not (%zu, %zu, %zu)",
            shape->pages, shape->height, shape->width);
    if (count / 3 * shape->pages > SYRISC_MAX_TRIANGLES)
        return syrisc_refuse(err, "a mesh may have at most %d triangles", SYRISC_MAX_TRIANGLES);
    double *values = syrisc_calloc(3 * count, sizeof *values, err);
    bool ok = values;
    for (size_t page = 0; ok && page < shape->pages; page++)
        ok = syrisc_stack_read_doubles(array, page, values, err) &&
             add_page(self, values, count, by_column, err);
    free(values);
    return ok;
}
