/* A tree of boxes over the parts of a body, such as triangles or spheres. The order of the parts alone gives
 * its shape: node n has the children 4n + 1 to 4n + 4, which from `first_item` on are the parts. */
#pragma once
#include "base/error.h"
#include "base/pose.h"

#include <stdint.h>

/* The boxes of four children, as in kernels/bodies/solids/members.cl. */
struct syrisc_node {
    float centres[3][4], halves[3][4];
};

/* A zeroed struct is empty. Free its nodes. */
struct syrisc_tree {
    struct syrisc_node *nodes;
    size_t node_count, first_item;
    struct syrisc_bounds bounds;
};

typedef struct syrisc_bounds syrisc_part_bounds(const void *data, size_t part);

/* The numbers of the parts in an order that keeps every aligned run of 2^n together in space. Free them. */
uint32_t *syrisc_tree_order(size_t count, syrisc_part_bounds *bounds_of, const void *data,
                            struct syrisc_error *err);
/* Puts items of so many bytes in such an order. */
bool syrisc_reorder(void *items, size_t size, const uint32_t *order, size_t count, struct syrisc_error *err);
/* Over parts that stand in that order. */
bool syrisc_tree_build(struct syrisc_tree *self, size_t count, syrisc_part_bounds *bounds_of,
                       const void *data, struct syrisc_error *err);

/* Calls `visit` for the parts whose boxes meet this one, and perhaps some more. `wanted` may be NULL, or has
 * a flag for each node; those without are passed over. */
void syrisc_tree_visit(const struct syrisc_tree *self, const struct syrisc_bounds *box, const bool *wanted,
                       void (*visit)(void *data, size_t part), void *data);
