/* A volume that is a variable, whose voxels lie page by page: its projection, and the transpose of the
 * projection's derivative. */
#include "bodies/volume.cl"
#include "scatter.cl"

/* By a voxel's density, for each metre of path, from the slopes by water and by bone. */
INLINE coord density_slope(const struct grid *grid, coord density, coord water, coord bone)
{
    return !HAS_BONE || density <= grid->soft ? water
           : density < grid->bone             ? (bone - grid->soft * water) / (grid->bone - grid->soft)
                                              : bone / grid->bone;
}

/* With a gradient, the maps are the slopes by the thickness. */
kernel void cast_variable(CAST_PARAMETERS, const struct grid grid, global const real *voxels,
                          global real *gradient, int bone_target)
{
    int2 sample = cast_sample(&cast);
    if (!cast_covers(&cast, sample))
        return;
    struct line line;
    int first[3], last[3];
    coord2 span = enter_grid(&grid, cast_ray(&cast, spans, sample), &line, first, last);
    coord water = gradient ? cast_slope(&cast, maps, sample, cast.target) : 1,
          bone = gradient ? cast_slope(&cast, maps, sample, bone_target) : 1;
    if (!(span.x < span.y) || (water == 0 && bone == 0))
        return;
    UNROLL for (int i = 0; i < 3; i++) last[i] = (int)grid.size[i] - 1;
    struct tally tally = {0, 0, 0, 0};
    struct walk walk = walk_begin(&line, span.x, 1, first, last);
    for (coord t = span.x;;) {
        coord exit = walk_exit(&walk), end = lesser(greater(exit, t), span.y);
        size_t index = ((size_t)walk.cell[2] * (last[1] + 1) + walk.cell[1]) * (last[0] + 1) + walk.cell[0];
        if (gradient)
            scatter(gradient + index, (real)((end - t) * grid.scale *
                                             density_slope(&grid, grid.scale * voxels[index], water, bone)));
        else
            tally_change(&tally, &cast, maps, 0, &grid, t, voxels[index]);
        if (!(exit < span.y))
            break;
        t = end;
        walk_step(&walk, &line, exit, 1, first, last);
    }
    if (gradient)
        return;
    tally_change(&tally, &cast, maps, 0, &grid, span.y, 0);
    cast_add(&cast, maps, sample, cast.target, tally.sum);
    cast_add(&cast, maps, sample, bone_target, tally.bone);
}
