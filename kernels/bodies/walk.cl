/* Steps along a ray through a grid of cells. Every crossing is computed afresh from the cell's index, so no
 * error builds up along the way. */
#include "bodies/rays.cl"

/* A ray in units of the grid. Its t is still in metres. */
struct line {
    coord origin[3], direction[3], inverse[3];
};

INLINE struct line line_make(coord3 origin, coord3 direction)
{
    struct line line = {{origin.x, origin.y, origin.z}, {direction.x, direction.y, direction.z}, {0, 0, 0}};
    UNROLL for (int axis = 0; axis < 3; axis++) if (line.direction[axis] != 0) line.inverse[axis] =
        1 / line.direction[axis];
    return line;
}

struct walk {
    int cell[3];
    coord exits[3]; /* where the line leaves the cell along each axis; FLT_MAX where it never does */
};

/* The last cell has no exit: the caller ends the walk. */
INLINE coord cell_exit(const struct line *line, int axis, int cell, int size, int first, int last)
{
    bool rises = line->direction[axis] > 0;
    if (line->direction[axis] == 0 || cell == (rises ? last : first))
        return FLT_MAX;
    return ((coord)((cell + rises) * size) - line->origin[axis]) * line->inverse[axis];
}

/* Begins at t, among the cells from `first` to `last`, which are `size` wide. */
INLINE struct walk walk_begin(const struct line *line, coord t, int size, const int *first, const int *last)
{
    struct walk walk;
    UNROLL for (int axis = 0; axis < 3; axis++)
    {
        coord at = (line->origin[axis] + t * line->direction[axis]) / size;
        walk.cell[axis] = (int)lesser(greater(at, first[axis]), last[axis]);
        walk.exits[axis] = cell_exit(line, axis, walk.cell[axis], size, first[axis], last[axis]);
    }
    return walk;
}

INLINE coord walk_exit(const struct walk *walk)
{
    return lesser(walk->exits[0], lesser(walk->exits[1], walk->exits[2]));
}

/* Moves on to the cell that holds the line after `exit`, which walk_exit gave. */
INLINE void walk_step(struct walk *walk, const struct line *line, coord exit, int size, const int *first,
                      const int *last)
{
    UNROLL for (int axis = 0; axis < 3; axis++) if (walk->exits[axis] <= exit)
    {
        walk->cell[axis] += line->direction[axis] > 0 ? 1 : -1;
        walk->exits[axis] = cell_exit(line, axis, walk->cell[axis], size, first[axis], last[axis]);
    }
}
