/* The twin of src/bodies/balls.h. */
#include "bodies/rays.cl"

struct ball {
    coord centre[3], radius, density;
};

INLINE coord3 ball_centre(struct ball ball)
{
    return (coord3)(ball.centre[0], ball.centre[1], ball.centre[2]);
}

/* The first ball of a leaf, of which there are 1 << depth. */
INLINE int leaf_start(int leaf, int ball_count, int depth)
{
    return (int)((long)leaf * ball_count >> depth);
}
