/* A banded matrix along one axis: output i weighs `taps` inputs from starts[i] on. Its weights begin at
 * i x pitch, and are padded with zeros to a multiple of four. A work-item takes `lanes` columns: 16 on a CPU,
 * 1 on a GPU. */
#include "detectors/edges.cl"

kernel void band_rows(global const real *in, global real *out, int2 from, int2 to, int periodic,
                      global const int *starts, global const real4 *weights, int taps, int pitch, int lanes)
{
    int x = get_global_id(0) * lanes, y = get_global_id(1);
    if (x >= to.x || y >= to.y)
        return;
    size_t row = get_global_id(2) * to.y + y;
    in += row * from.x;
    out += row * to.x;
    int quads = (taps + 3) / 4, start = starts[x];
    if (lanes == 16 && !pitch && x + 16 <= to.x && starts[x + 15] == start + 15 && start >= 0 &&
        start + 15 + 4 * quads <= from.x) {
        real16 sums[4] = {0, 0, 0, 0}; /* in the order of weigh_row */
        for (int t = 0; t < 4 * quads; t += 4) {
            UNROLL for (int k = 0; k < 4; k++) sums[k] +=
                ((global const real *)weights)[t + k] * vload16(0, in + start + t + k);
        }
        vstore16((sums[0] + sums[1]) + (sums[2] + sums[3]), 0, out + x);
        return;
    }
    for (int i = x; i < x + lanes && i < to.x; i++)
        out[i] = weigh_row(in, from.x, periodic, starts[i], weights + (size_t)i * (pitch / 4), quads);
}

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
