/* Orders triangles by halving space again and again. The order alone then gives the tree. */
#include "base/hash.h"
#include "bodies/mesh/repair.h"

#include <string.h>

struct item {
    float centre[3];
    uint32_t triangle;
};

struct syrisc_tree_level syrisc_tree_leaves(size_t triangles)
{
    struct syrisc_tree_level leaves = {0, syrisc_divide_up(triangles, 4)};
    for (size_t room = 1; room < leaves.count; room *= 4)
        leaves.first += room;
    return leaves;
}

static int longest_axis(const struct item *items, size_t count)
{
    float low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY};
    for (size_t i = 0; i < count; i += 1 + count / 1024)
        for (int axis = 0; axis < 3; axis++) {
            low[axis] = SYRISC_MIN(low[axis], items[i].centre[axis]);
            high[axis] = SYRISC_MAX(high[axis], items[i].centre[axis]);
        }
    int longest = high[1] - low[1] > high[0] - low[0];
    return high[2] - low[2] > high[longest] - low[longest] ? 2 : longest;
}

/* Moves the items below `limit` to the front and counts them, without a branch to mispredict. */
static size_t partition(struct item *items, size_t count, int axis, float limit)
{
    size_t below = 0;
    for (size_t i = 0; i < count; i++) {
        struct item item = items[i];
        bool is_below = items[i].centre[axis] < limit;
        items[i] = items[below];
        items[below] = item;
        below += is_below;
    }
    return below;
}

/* Quickselect: brings the `wanted` least items to the front. */
static void select_least(struct item *items, size_t count, size_t wanted, int axis, uint64_t *random)
{
    while (wanted > 0 && wanted < count) {
        float pivot = items[(syrisc_random_next(random) >> 32) * count >> 32].centre[axis];
        size_t below = partition(items, count, axis, pivot);
        if (below > wanted) {
            count = below;
            continue;
        }
        if (!below && (below = partition(items, count, axis, nextafterf(pivot, INFINITY))) > wanted)
            return;
        items += below;
        count -= below;
        wanted -= below;
    }
}

static void split(struct item *items, size_t count, uint64_t *random)
{
    if (count <= 4)
        return;
    size_t half = 4;
    while (2 * half < count)
        half *= 2;
    select_least(items, count, half, longest_axis(items, count), random);
    split(items, half, random);
    split(items + half, count - half, random);
}

bool syrisc_mesh_order(struct syrisc_mesh *self, uint32_t *tags, struct syrisc_error *err)
{
    size_t count = self->triangle_count;
    struct item *items = syrisc_calloc(count, sizeof *items, err);
    uint32_t(*copies)[4] = items ? syrisc_calloc(count, sizeof *copies, err) : NULL;
    if (!copies) {
        free(items);
        return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t *corners = memcpy(copies[i], self->triangles[i], sizeof *self->triangles);
        copies[i][3] = tags[i];
        items[i].triangle = i;
        for (int axis = 0; axis < 3; axis++)
            items[i].centre[axis] =
                (float)(self->vertices[corners[0]][axis] + self->vertices[corners[1]][axis] +
                        self->vertices[corners[2]][axis]);
    }
    split(items, count, &(uint64_t){1});
    for (size_t i = 0; i < count; i++) {
        memcpy(self->triangles[i], copies[items[i].triangle], sizeof *self->triangles);
        tags[i] = copies[items[i].triangle][3];
    }
    free(copies);
    free(items);
    return syrisc_mesh_compact(self, err);
}
