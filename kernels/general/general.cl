/* The passes around the transforms. A layer of a wave is one energy; its rows are padded past `extent`. */
#include "general/lines.cl"

/* A CPU's sines and exponentials are fast only on vectors, so there a work-item takes a run of samples. */
#if IS_CPU
#define RUN 8
typedef real8 run;
#define LOAD_RUN(from) vload8(0, from)
#else
#define RUN 1
typedef real run;
#define LOAD_RUN(from) (*(from))
#endif

INLINE run load_run(global const real *from, int count)
{
    if (count >= RUN)
        return LOAD_RUN(from);
    real part[RUN];
    for (int i = 0; i < RUN; i++)
        part[i] = i < count ? from[i] : 0;
    return LOAD_RUN(part);
}

kernel void transmit(global real2 *wave, int2 size, int extent, global const real *maps, long first_real,
                     int materials, global const real2 *optics, long first_optic, int is_first_plane)
{
    int2 at = work_item() * (int2)(RUN, 1);
    if (!is_within(at, size))
        return;
    optics += first_optic + get_global_id(2) * materials;
    run turns = 0, logarithm = 0;
    for (int m = 0; m < materials && at.x < extent; m++) {
        run thickness = load_run(maps + first_real + element(at, (int2)(extent, size.y), m), extent - at.x);
        turns += thickness * optics[m].x;
        logarithm += thickness * optics[m].y;
    }
    run cosine, sine = sincos(2 * REAL_PI * (turns - rint(turns)), &cosine), amplitude = exp(logarithm);
    union {
        run whole;
        real lanes[RUN];
    } re = {amplitude * cosine}, im = {amplitude * sine};
    wave += element(at, size, get_global_id(2));
    for (int i = 0; i < RUN && at.x + i < size.x; i++) {
        real2 value = (real2)(re.lanes[i], im.lanes[i]);
        if (!is_first_plane)
            value = complex_multiply(value, wave[i]);
        wave[i] = at.x + i < extent ? value : (real2)(0);
    }
}

/* A row of `table` has a factor for each line of the spectrum, and then one for each position on a line. */
kernel void apply_factors(global real2 *spectrum, int2 size, global const real2 *table, int first_row)
{
    int2 at = work_item();
    if (!is_within(at, size))
        return;
    table += (first_row + get_global_id(2)) * (size.x + size.y);
    long index = element(at, size, get_global_id(2));
    spectrum[index] = complex_multiply(spectrum[index], complex_multiply(table[at.y], table[size.y + at.x]));
}

/* `batch` is the first energy and their number. Either profile may be null. */
kernel void record(global const real2 *wave, int2 size, int2 first, int2 kept, int2 batch,
                   global const real *weights, int channels, global const real *column_profile,
                   global const real *row_profile, global real *target, long offset, real share)
{
    int2 at = work_item();
    if (!is_within(at, kept))
        return;
    real2 sum = 0;
    for (int layer = 0; layer < batch.y; layer++) {
        long energy = batch.x + layer;
        real2 value = wave[element(first + at, size, layer)];
        real intensity = value.x * value.x + value.y * value.y;
        if (column_profile)
            intensity *= column_profile[energy * kept.x + at.x];
        if (row_profile)
            intensity *= row_profile[energy * kept.y + at.y];
        sum += intensity * (real2)(weights[energy * channels], weights[energy * channels + channels - 1]);
    }
    target[offset + element(at, kept, 0)] += share * sum.x;
    if (channels > 1)
        target[offset + element(at, kept, 1)] += share * sum.y;
}

kernel void crop(global const real2 *wave, int2 size, int2 first, int2 kept, global real *target, long offset)
{
    int2 at = work_item();
    if (is_within(at, kept))
        vstore2(wave[element(first + at, size, get_global_id(2))], element(at, kept, get_global_id(2)),
                target + offset);
}

kernel void pad(global real2 *wave, int2 size, int extent, global const real2 *source, int2 first, int2 count)
{
    int2 at = work_item();
    if (!is_within(at, size))
        return;
    real2 value = source[element(clamp(at - first, (int2)(0), count - 1), count, 0)];
    wave[element(at, size, 0)] = at.x < extent ? value : (real2)(0);
}
