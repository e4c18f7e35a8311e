/* For the planner's preview: how steeply the phase rises in each window, over baselines of 1, 2, 4 and more
 * pixels. */
#include "engine/matter.cl"
#include "lanes.cl"

/* The twin of RISE_ROWS in src/engine/maps.c: a work-item takes so many rows, which saves atomic updates. */
#define RISE_ROWS 8

/* The most by which the phase differs over a baseline, in each lane of some rows. `along` is the step from a
 * sample to the next in the baseline's direction. */
INLINE lanes largest_rise(lanes most, const matter *m, int width, int rows, int used, int baseline, int along)
{
    _Pragma("nounroll") for (int y = 0; y < rows; y++)
    {
        global const real *from = m->maps + y * width - baseline / 2 * along;
        lanes rise = 0;
        _Pragma("nounroll") for (int i = 0; i < m->count; i++, from += m->area) rise +=
            m->rates[i].x * TO_FLOATS(load_lanes(from + baseline * along, used) - load_lanes(from, used));
        rise = rise < 0 ? -rise : rise;
        most = rise > most ? rise : most;
    }
    return most;
}

/* Positive floats are in the same order as their bits. */
INLINE void raise_to_lanes(volatile global int *rise, lanes values, int first, int end)
{
    float most = 0;
    for (int k = first; k < end; k++)
        most = LANE(float, values, k) > most ? LANE(float, values, k) : most;
    if (most > 0)
        atomic_max(rise, as_int(most));
}

/* Raises `rises`, which are the bits of a preview's floats, for the samples from `first` on. That one lies at
 * `corner` in a tile of `size`. No baseline reaches beyond the margin. */
kernel void find_rises(volatile global int *rises, int baselines, int window, int2 size, int2 corner,
                       global const real *maps, global const float2 *rates, int map_count, int2 extent,
                       int2 first, int2 count, int2 margin)
{
    int x = get_global_id(0) * WIDTH, y = get_global_id(1) * RISE_ROWS, bottom = min(y + RISE_ROWS, count.y);
    if (x >= count.x)
        return;
    int used = min(count.x - x, WIDTH), left = clamp(corner.x + x, 0, size.x - 1) / window,
        right = clamp(corner.x + x + used - 1, 0, size.x - 1) / window;
    int split = left < right ? right * window - corner.x - x : used;
    while (y < bottom) {
        int row = clamp(corner.y + y, 0, size.y - 1) / window, next = (row + 1) * window;
        int rows = (next < size.y ? min(next - corner.y, bottom) : bottom) - y;
        const matter m = {maps + (size_t)(first.y + y) * extent.x + first.x + x, rates,
                          (size_t)extent.x * extent.y, map_count};
        volatile global int *own = rises + (row * ((size.x + window - 1) / window) + left) * baselines;
        _Pragma("nounroll") for (int i = 0; i < baselines; i++)
        {
            int baseline = 1 << i, reach = baseline - baseline / 2;
            lanes most = largest_rise(0, &m, extent.x, reach > margin.x ? 0 : rows, used, baseline, 1);
            most = largest_rise(most, &m, extent.x, reach > margin.y ? 0 : rows, used, baseline, extent.x);
            raise_to_lanes(own + i, most, 0, split);
            raise_to_lanes(own + baselines + i, most, split, used);
        }
        y += rows;
    }
}
