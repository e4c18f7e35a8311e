/* Finds the parts of a body that a rectangle of rays may meet, the nearer ones first. The tree lies in the
 * body's own frame, so a new pose or view costs nothing for the parts that it does not show. */
#include "bodies/solids/members.cl"

/* The rays about a central one. */
struct frustum {
    coord centre[2], slope[2];
    coord reach[2]; /* half its width at z = 0 */
    coord spread;   /* widths grow as 1 + spread * z */
};

INLINE struct frustum frustum_of(const struct cast *cast, int2 low, int2 high)
{
    struct frustum frustum = {.spread = cast->diverges ? -1 / cast->source[2] : 0};
    int first[2] = {low.x, low.y}, last[2] = {high.x - 1, high.y - 1};
    UNROLL for (int axis = 0; axis < 2; axis++)
    {
        coord half_count = (coord)(last[axis] - first[axis]) / 2;
        frustum.centre[axis] =
            cast->origin[axis] + ((coord)(cast->first[axis] + first[axis]) + half_count) * cast->pitch[axis];
        frustum.slope[axis] = (frustum.centre[axis] - cast->source[axis]) * frustum.spread;
        frustum.reach[axis] = half_count * cast->pitch[axis] + 4 * EDGE_NUDGE;
    }
    return frustum;
}

/* Three entries for each level of the deepest tree. */
#define STACK_SIZE 48

/* A CPU has one instruction for the first, and Oclgrind gets comparisons of vectors wrong. */
#if LANES > 1
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#else
#define LARGER(a, b) fmax(a, b)
#endif

struct descent {
    global const struct node *nodes;
    uint first_item;
    int top;
    /* They take a point of the body to its distance from the central ray along x and y, and to its depth. */
    float rows[3][3], least[3], most[3];
};

INLINE void descent_limit(struct descent *descent, global const struct member *member, coord near, coord far)
{
    descent->least[2] = (float)(near - member->pose.position[2]);
    descent->most[2] = (float)(far - member->pose.position[2]);
}

INLINE void descent_begin(struct descent *descent, uint *stack, const struct scene *scene,
                          global const struct member *member, const struct frustum *frustum, coord near,
                          coord far)
{
    global const struct pose *pose = &member->pose;
    near = greater(near, member->near);
    far = lesser(far, member->far);
    coord growth = greater(fabs(1 + frustum->spread * near), fabs(1 + frustum->spread * far));
    UNROLL for (int axis = 0; axis < 2; axis++)
    {
        coord slope = frustum->slope[axis], reach = frustum->reach[axis] * growth;
        coord offset = frustum->centre[axis] + slope * pose->position[2] - pose->position[axis];
        descent->least[axis] = (float)(offset - reach);
        descent->most[axis] = (float)(offset + reach);
        UNROLL for (int i = 0; i < 3; i++) descent->rows[axis][i] =
            (float)(pose->rotation[axis][i] - slope * pose->rotation[2][i]);
    }
    UNROLL for (int i = 0; i < 3; i++) descent->rows[2][i] = (float)pose->rotation[2][i];
    descent_limit(descent, member, near, far);
    descent->nodes = scene->nodes + member->nodes;
    descent->first_item = member->first_item;
    descent->top = 1;
    stack[0] = 0;
}

/* The boxes are larger than their contents by more than these floats round. */
INLINE bool descent_next(struct descent *descent, uint *stack, uint *item)
{
    while (descent->top) {
        uint index = stack[--descent->top];
        if (index >= descent->first_item) {
            *item = index - descent->first_item;
            return true;
        }
        global const struct node *node = descent->nodes + index;
        float4 at, outside = -1;
        UNROLL for (int axis = 0; axis < 3; axis++)
        {
            const float *row = descent->rows[axis];
            at = row[0] * node->centres[0] + row[1] * node->centres[1] + row[2] * node->centres[2];
            float4 reach = fabs(row[0]) * node->halves[0] + fabs(row[1]) * node->halves[1] +
                           fabs(row[2]) * node->halves[2];
            outside = LARGER(outside, LARGER(descent->least[axis] - at, at - descent->most[axis]) - reach);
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
    return false;
}
