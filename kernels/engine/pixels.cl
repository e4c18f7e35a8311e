/* Brings waves from the simulation's grid to the detector's. `size` counts pixels. */

/* The wave at each pixel's centre, or its phase, for each energy of a batch. */
kernel void pick_centres(global real *pixels, int first_layer, global const real2 *waves, int2 size,
                         int2 oversample, int as_phase)
{
    int x = get_global_id(0), y = get_global_id(1);
    long energy = get_global_id(2);
    if (x >= size.x || y >= size.y)
        return;
    long row = (energy * size.y + y) * oversample.y + oversample.y / 2;
    real2 wave = waves[(row * size.x + x) * oversample.x + oversample.x / 2];
    long index = ((first_layer + energy) * size.y + y) * size.x + x;
    if (as_phase)
        pixels[index] = atan2(wave.y, wave.x);
    else
        vstore2(wave, index, pixels);
}
