#include "detectors/edges.cl"
#include "scatter.cl"

/* Of the four samples around a place that lies `part` beyond the second. */
INLINE real4 cubic_weights(real part)
{
    real before = part + 1, after = part - 1, last = part - 2;
    return (real4)(-part * after * last, 3 * before * after * last, -3 * before * part * last,
                   before * part * after) /
           6;
}

/* Output (x, y) takes the input at (across . (x, y, 1), down . (x, y, 1)) / w, times factor x w^power, where
 * w = depth . (x, y, 1). With `back` it is the transpose, which adds to the input. */
kernel void warp(global real *in, global real *out, int2 from, int2 to, coord across_x, coord across_y,
                 coord across, coord down_x, coord down_y, coord down, coord depth_x, coord depth_y,
                 coord depth, real factor, real power, int back)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= to.x || y >= to.y)
        return;
    coord w = depth_x * x + depth_y * y + depth;
    coord u = (across_x * x + across_y * y + across) / w, v = (down_x * x + down_y * y + down) / w;
    /* A tile may reach past the image, to where no ray lands. */
    u = u > 1 ? (u < from.x - 3 ? u : from.x - 3) : 1;
    v = v > 1 ? (v < from.y - 3 ? v : from.y - 3) : 1;
    int left = (int)u, top = (int)v;
    real4 along = cubic_weights((real)(u - left)), up = cubic_weights((real)(v - top));
    in += (get_global_id(2) * from.y + top - 1) * from.x + left - 1;
    out += (get_global_id(2) * to.y + y) * to.x + x;
    real gain = power == 0 || w <= 0 ? factor : factor * exp(power * log((real)w));
    if (back) {
        for (int i = 0; i < 16; i++)
            scatter(in + i / 4 * from.x + i % 4,
                    gain * ((real *)&up)[i / 4] * ((real *)&along)[i % 4] * *out);
        return;
    }
    real4 sum = along * (up.x * vload4(0, in) + up.y * vload4(0, in + from.x) +
                         up.z * vload4(0, in + 2 * from.x) + up.w * vload4(0, in + 3 * from.x));
    *out = gain * ((sum.x + sum.y) + (sum.z + sum.w));
}
