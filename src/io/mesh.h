/* Reads triangle meshes: STL, OBJ, PLY, .npy and arrays attached as memory:NAME, told apart by content. */
#pragma once
#include "io/inputs.h"

/* A solid of an STL file, or an object or group of an OBJ file. It lasts until the next of its kind, and a
 * group also ends with its object. */
struct syrisc_mesh_part {
    char *name;
    size_t first; /* triangle */
    bool is_group;
};

/* As in the file: coordinates are finite and indices in range, but nothing is welded or oriented.
 * A zeroed struct is empty. Clear it after a failure too. */
struct syrisc_mesh {
    double (*vertices)[3];
    uint32_t (*triangles)[3];
    struct syrisc_mesh_part *parts;
    size_t vertex_count, triangle_count, part_count;
    size_t vertex_capacity, triangle_capacity, part_capacity;
};

/* Notes the file in `inputs`, which may be NULL. */
bool syrisc_mesh_read(struct syrisc_mesh *self, const char *path, struct syrisc_inputs *inputs,
                      struct syrisc_error *err);
/* The contents of a file in any of the formats. `name` stands for it in messages. */
bool syrisc_mesh_parse(struct syrisc_mesh *self, const char *name, const void *data, size_t bytes,
                       struct syrisc_error *err);
/* Keeps the triangles of these parts, given by name or by number from 1, and forgets all parts. */
bool syrisc_mesh_select(struct syrisc_mesh *self, const struct syrisc_texts *wanted,
                        struct syrisc_error *err);
void syrisc_mesh_clear(struct syrisc_mesh *self);
