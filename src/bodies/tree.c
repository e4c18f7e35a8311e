#include "bodies/tree.h"

#include "base/hash.h"
#include "base/memory.h"

#include <float.h>
#include <math.h>
#include <string.h>

struct item {
    float centre[3];
    uint32_t part;
};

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

static void select_least(struct item *items, size_t count, size_t wanted, int axis, uint64_t *random);

/* As Floyd and Rivest do, it aims by a sample just beyond the wanted item, on the side that leaves fewer. */
static float choose_pivot(const struct item *items, size_t count, size_t wanted, int axis, uint64_t *random)
{
    enum { MOST_SAMPLED = 128, SAMPLED_SHARE = 16 };
    struct item sample[MOST_SAMPLED];
    size_t size = count < 8 * SAMPLED_SHARE ? 1 : SYRISC_MIN(count / SAMPLED_SHARE, MOST_SAMPLED);
    for (size_t i = 0; i < size; i++)
        sample[i] = items[(syrisc_random_next(random) >> 32) * count >> 32];
    size_t rank = wanted * size / count;
    rank = size == 1 ? 0 : 2 * wanted < count ? rank + 1 + size / 64 : rank - 1 - size / 64;
    select_least(sample, size, rank, axis, random);
    float pivot = INFINITY;
    for (size_t i = rank; i < size; i++)
        pivot = SYRISC_MIN(pivot, sample[i].centre[axis]);
    return pivot;
}

/* Quickselect: brings the `wanted` least items to the front. */
static void select_least(struct item *items, size_t count, size_t wanted, int axis, uint64_t *random)
{
    while (wanted > 0 && wanted < count) {
        float pivot = choose_pivot(items, count, wanted, axis, random);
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

/* Halves space again and again. */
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

uint32_t *syrisc_tree_order(size_t count, syrisc_part_bounds *bounds_of, const void *data,
                            struct syrisc_error *err)
{
    struct item *items = syrisc_calloc(count, sizeof *items, err);
    uint32_t *order = items ? syrisc_calloc(count, sizeof *order, err) : NULL;
    if (order) {
        for (uint32_t i = 0; i < count; i++) {
            struct syrisc_bounds box = bounds_of(data, i);
            items[i].part = i;
            for (int axis = 0; axis < 3; axis++)
                items[i].centre[axis] = (float)(box.low[axis] + box.high[axis]);
        }
        split(items, count, &(uint64_t){1});
        for (size_t i = 0; i < count; i++)
            order[i] = items[i].part;
    }
    free(items);
    return order;
}

bool syrisc_reorder(void *items, size_t size, const uint32_t *order, size_t count, struct syrisc_error *err)
{
    char *copy = syrisc_calloc(count, size, err);
    if (!copy)
        return false;
    memcpy(copy, items, count * size);
    for (size_t i = 0; i < count; i++)
        memcpy((char *)items + i * size, copy + order[i] * size, size);
    free(copy);
    return true;
}

struct builder {
    struct syrisc_tree *tree;
    size_t count;
    syrisc_part_bounds *bounds_of;
    const void *data;
};

/* The box grows by more than single precision rounds, here and where a kernel turns it. */
static void set_child(struct syrisc_node *node, size_t child, const struct syrisc_bounds *box)
{
    bool is_empty = box->low[0] > box->high[0];
    for (int axis = 0; axis < 3; axis++) {
        double centre = (box->low[axis] + box->high[axis]) / 2, half = (box->high[axis] - box->low[axis]) / 2;
        node->centres[axis][child] = is_empty ? 0 : (float)centre;
        node->halves[axis][child] =
            is_empty ? -1e30F : (float)(half + 8 * FLT_EPSILON * (fabs(centre) + half));
    }
}

static struct syrisc_bounds build_node(const struct builder *builder, size_t index)
{
    struct syrisc_tree *tree = builder->tree;
    struct syrisc_bounds whole = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    if (index >= tree->first_item && index - tree->first_item < builder->count)
        return builder->bounds_of(builder->data, index - tree->first_item);
    for (size_t child = 0; index < tree->node_count && child < 4; child++) {
        struct syrisc_bounds box = build_node(builder, 4 * index + 1 + child);
        set_child(&tree->nodes[index], child, &box);
        for (int axis = 0; axis < 3; axis++) {
            whole.low[axis] = SYRISC_MIN(whole.low[axis], box.low[axis]);
            whole.high[axis] = SYRISC_MAX(whole.high[axis], box.high[axis]);
        }
    }
    return whole;
}

bool syrisc_tree_build(struct syrisc_tree *self, size_t count, syrisc_part_bounds *bounds_of,
                       const void *data, struct syrisc_error *err)
{
    size_t leaves = syrisc_divide_up(count, 4), first_leaf = 0;
    for (size_t room = 1; room < leaves; room *= 4)
        first_leaf += room;
    self->node_count = first_leaf + leaves;
    self->first_item = 4 * first_leaf + 1;
    if (!(self->nodes = syrisc_calloc(self->node_count, sizeof *self->nodes, err)))
        return false;
    self->bounds = build_node(&(struct builder){self, count, bounds_of, data}, 0);
    return true;
}

void syrisc_tree_visit(const struct syrisc_tree *self, const struct syrisc_bounds *box, const bool *wanted,
                       void (*visit)(void *data, size_t part), void *data)
{
    size_t stack[64] = {0};
    for (size_t top = 1; top;) {
        size_t index = stack[--top];
        if (index >= self->first_item) {
            visit(data, index - self->first_item);
            continue;
        }
        const struct syrisc_node *node = &self->nodes[index];
        for (size_t child = 0; (!wanted || wanted[index]) && child < 4; child++) {
            bool meets = node->halves[0][child] >= 0;
            for (int axis = 0; axis < 3; axis++) {
                double centre = node->centres[axis][child], half = node->halves[axis][child];
                meets &= centre + half >= box->low[axis] && centre - half <= box->high[axis];
            }
            stack[top] = 4 * index + 1 + child;
            top += meets;
        }
    }
}
