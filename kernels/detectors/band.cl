/* A banded matrix along one axis: output i weighs `taps` inputs from starts[i] on. Its weights begin at
 * i x pitch, and are padded with zeros to a multiple of four. */
#include "detectors/edges.cl"

kernel void band_rows(global const real *in, global real *out, int2 from, int2 to, int periodic,
                      global const int *starts, global const real4 *weights, int taps, int pitch)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= to.x || y >= to.y)
        return;
    size_t row = get_global_id(2) * to.y + y;
    out[row * to.x + x] = weigh_row(in + row * from.x, from.x, periodic, starts[x],
                                    weights + (size_t)x * (pitch / 4), (taps + 3) / 4);
}

/* A work-item takes `lanes` columns: 16 on a CPU, 1 on a GPU. */
kernel void band_columns(global const real *in, global real *out, int2 from, int2 to, int periodic,
                         global const int *starts, global const real *weights, int taps, int pitch, int lanes)
{
    int x = get_global_id(0) * lanes, y = get_global_id(1);
    if (x >= to.x || y >= to.y)
        return;
    in += get_global_id(2) * from.y * from.x;
    out += (get_global_id(2) * to.y + y) * to.x;
    weights += (size_t)y * pitch;
    int start = starts[y];
    if (lanes == 16 && x + 16 <= to.x) {
        real16 sum = 0;
        for (int t = 0; t < taps; t++)
            sum += weights[t] * vload16(0, in + (size_t)within(start + t, from.y, periodic) * from.x + x);
        vstore16(sum, 0, out + x);
        return;
    }
    for (int i = x; i < x + lanes && i < to.x; i++) {
        real sum = 0;
        for (int t = 0; t < taps; t++)
            sum += weights[t] * in[(size_t)within(start + t, from.y, periodic) * from.x + i];
        out[i] = sum;
    }
}
