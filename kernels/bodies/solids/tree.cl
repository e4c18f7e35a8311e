/* Finds the parts of a body that a rectangle of rays may meet, the nearer ones first. The tree lies in the
 * body's own frame, so a new pose or view costs nothing for the parts that it does not show. */
#include "bodies/solids/pencil.cl"

/* Three entries for each level of the deepest tree. */
#define STACK_SIZE 48
#define MOST_BATCH 16

/* A CPU has one instruction for the first, and Oclgrind gets comparisons of vectors wrong. */
#if LANES > 1
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#else
#define LARGER(a, b) fmax(a, b)
#endif

/* Takes a point of a body to its distance from the central ray along x and y, and to its depth. */
struct sight {
    float rows[3][3], least[3], most[3];
};

INLINE void sight_limit(struct sight *sight, global const struct member *member, coord near, coord far)
{
    sight->least[2] = (float)(near - member->pose.position[2]);
    sight->most[2] = (float)(far - member->pose.position[2]);
}

INLINE struct sight sight_of(global const struct member *member, struct frustum frustum, coord near,
                             coord far)
{
    struct sight sight;
    global const struct pose *pose = &member->pose;
    near = greater(near, member->near);
    far = lesser(far, member->far);
    coord growth = growth_over(frustum.spread, (coord2)(near, far));
    UNROLL for (int axis = 0; axis < 2; axis++)
    {
        coord slope = frustum.slope[axis], reach = frustum.reach[axis] * growth;
        coord offset = frustum.centre[axis] + slope * pose->position[2] - pose->position[axis];
        sight.least[axis] = (float)(offset - reach);
        sight.most[axis] = (float)(offset + reach);
        UNROLL for (int i = 0; i < 3; i++) sight.rows[axis][i] =
            (float)(pose->rotation[axis][i] - slope * pose->rotation[2][i]);
    }
    UNROLL for (int i = 0; i < 3; i++) sight.rows[2][i] = (float)pose->rotation[2][i];
    sight_limit(&sight, member, near, far);
    return sight;
}

/* How far boxes lie out of sight along an axis. They are larger than their contents by more than floats
 * round. */
#define BOX_PLACE(row, centres) (row[0] * centres[0] + row[1] * centres[1] + row[2] * centres[2])
#define BOX_MISS(sight, axis, at, halves)                                                                    \
    (LARGER((sight)->least[axis] - at, at - (sight)->most[axis]) -                                           \
     (fabs((sight)->rows[axis][0]) * halves[0] + fabs((sight)->rows[axis][1]) * halves[1] +                  \
      fabs((sight)->rows[axis][2]) * halves[2]))

INLINE bool sight_meets(SHARED const struct sight *sight, global const struct node *node, int child)
{
    global const float *numbers = (global const float *)node + child;
    float centre[3] = {numbers[0], numbers[4], numbers[8]},
          halves[3] = {numbers[12], numbers[16], numbers[20]};
    bool meets = true;
    UNROLL for (int axis = 0; axis < 3; axis++)
    {
        float at = BOX_PLACE(sight->rows[axis], centre);
        meets &= BOX_MISS(sight, axis, at, halves) <= 0;
    }
    return meets;
}

/* One work-item's way through a tree. */
struct descent {
    struct sight sight;
    global const struct node *nodes;
    uint first_item;
    int top;
};

INLINE struct descent descent_begin(const struct scene *scene, global const struct member *member,
                                    struct frustum frustum, coord near, coord far)
{
    return (struct descent){sight_of(member, frustum, near, far), scene->nodes + member->nodes,
                            member->first_item, 1};
}

/* Pushes the children that are in sight, the nearest last. */
INLINE void descent_open(struct descent *descent, uint *stack, uint index)
{
    global const struct node *node = descent->nodes + index;
    float4 at, outside = -1;
    UNROLL for (int axis = 0; axis < 3; axis++)
    {
        at = BOX_PLACE(descent->sight.rows[axis], node->centres);
        float4 miss = BOX_MISS(&descent->sight, axis, at, node->halves);
        outside = LARGER(outside, miss);
    }
    /* The farthest child goes to the bottom, and those that are missed beyond the top. */
    float depths[4] = {at.x, at.y, at.z, at.w}, misses[4] = {outside.x, outside.y, outside.z, outside.w};
    int places[4] = {0, 0, 0, 0}, met = 0;
    UNROLL for (int i = 0; i < 4; i++)
    {
        met += misses[i] <= 0;
        depths[i] = misses[i] <= 0 ? depths[i] : -INFINITY;
        UNROLL for (int j = 0; j < i; j++)
        {
            int is_farther = depths[i] > depths[j];
            places[j] += is_farther;
            places[i] += 1 - is_farther;
        }
    }
    UNROLL for (int i = 0; i < 4; i++) stack[descent->top + places[i]] = 4 * index + 1 + i;
    descent->top += met;
}

/* The stack begins with the root, 0, and holds `batch` times STACK_SIZE. So many nodes are opened at once,
 * which lets a CPU overlap their work. */
INLINE bool descent_next(struct descent *descent, uint *stack, int batch, uint *item)
{
    while (descent->top && stack[descent->top - 1] < descent->first_item) {
        uint taken[MOST_BATCH];
        int count = descent->top < batch ? descent->top : batch;
        descent->top -= count;
        UNROLL for (int i = 0; i < batch; i++) taken[i] = stack[descent->top + i];
        ROLLED
        for (int i = 0; i < count; i++)
            descent_open(descent, stack, taken[i]);
    }
    if (!descent->top)
        return false;
    *item = stack[--descent->top] - descent->first_item;
    return true;
}
