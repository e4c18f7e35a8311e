#include "general/layers.cl"

/* The Fresnel kernel from map sample x to window sample y, with lengths in map samples and
 * spread = lambda z / pitch^2. Directions past the maps' highest frequency fade out: they would show the
 * higher orders of the sampling itself. */
kernel void zoom_matrix(global real2 *matrix, int2 size, int layer, coord first, coord step, coord spread)
{
    int2 at = work_item();
    if (!is_within(at, size))
        return;
    coord offset = first + at.y * step - at.x, frequency = offset / spread;
    real amplitude = fade((real)(4 * fabs(frequency) - 2)) / (real)sqrt(spread);
    matrix[element(at, size, layer)] = amplitude * turn(offset * frequency / 2 - (coord)1 / 8);
}
