/* From a pass's samples to the common grid. The third dimension of each range counts planes. */
#include "lanes.cl"

#if REAL_IS_DOUBLE
typedef double4 real4;
typedef double8 real8;
#else
typedef float4 real4;
typedef float8 real8;
#endif

/* The twin of ROWS_ON_CPU in src/engine/resampler.c. */
#define ROWS (WIDTH > 1 ? 8 : 1)

/* The twin of struct band in src/engine/resampler.c. Rows of weights are padded to a multiple of four,
 * and a whole vector may be read after the last. */
typedef struct {
    int start, turn, period, stride, slope, taps;
    int inputs, first_output, outputs, wraps;
} band;

INLINE int start_of(const band *b, int output)
{
    return b->start + (b->period == 1 ? output : (output + b->turn) / b->period) * b->stride +
           (int)((long)output * b->slope >> 16);
}

INLINE int weights_of(const band *b, int output)
{
    return b->period == 1 ? 0 : (output + b->turn) % b->period * ((b->taps + 3) & ~3);
}

INLINE int wrapped(int index, int length)
{
    index %= length;
    return index < 0 ? index + length : index;
}

INLINE real weigh(const band *b, int output, global const real *weights, global const real *line, int step)
{
    int start = start_of(b, output);
    weights += weights_of(b, output);
    real sum = 0;
    for (int t = b->wraps ? 0 : max(-start, 0); t < (b->wraps ? b->taps : min(b->taps, b->inputs - start));
         t++)
        sum += weights[t] * line[(size_t)(b->wraps ? wrapped(start + t, b->inputs) : start + t) * step];
    return sum;
}

/* The twin of struct outlet in src/engine/resampler.c. */
typedef struct {
    int size_x, size_y, first_x, first_y, adds;
} outlet;

INLINE global real *row_of(const outlet *o, global real *out, int y)
{
    return out + (get_global_id(2) * o->size_y + o->first_y + y) * o->size_x + o->first_x;
}

INLINE void put(const outlet *o, real value, global real *out)
{
    *out = o->adds ? *out + value : value;
}

INLINE void put_lanes(const outlet *o, real_lanes values, global real *out)
{
    STORE_LANES(o->adds ? LOAD_LANES(out) + values : values, out);
}

/* WIDTH outputs of a row, or those that are left of it. */
INLINE void weigh_columns(global const real *in, int width, band b, global const real *weights, real factor,
                          global real *out, outlet o, int x, int y)
{
    int start = start_of(&b, y);
    if (width < WIDTH || (b.wraps && (start < 0 || start + b.taps > b.inputs))) {
        for (int i = x; i < min(x + WIDTH, width); i++)
            put(&o, factor * weigh(&b, y, weights, in + i, width), out + i);
        return;
    }
    /* The last vector of a row overlaps the one before. */
    int from = min(x, width - WIDTH);
    weights += weights_of(&b, y);
    real_lanes sums[4] = {0, 0, 0, 0};
    int t = max(-start, 0), end = min(b.taps, b.inputs - start);
    for (in += (long)(start + t) * width + from; t + 4 <= end; t += 4) {
        UNROLL for (int k = 0; k < 4; k++, in += width) sums[k] += weights[t + k] * LOAD_LANES(in);
    }
    for (; t < end; t++, in += width)
        sums[0] += weights[t] * LOAD_LANES(in);
    real_lanes sum = factor * ((sums[0] + sums[1]) + (sums[2] + sums[3]));
    if (from == x)
        put_lanes(&o, sum, out + x);
    for (int i = x; from < x && i < width; i++)
        put(&o, LANE(real, sum, i - from), out + i);
}

/* A work-item takes ROWS outputs down its columns, whose inputs a CPU then finds in its first cache. */
kernel void resample_columns(global const real *in, int width, band b, global const real *weights,
                             real factor, global real *out, outlet o)
{
    int x = get_global_id(0) * WIDTH, first = get_global_id(1) * ROWS;
    in += get_global_id(2) * b.inputs * width;
    _Pragma("nounroll") for (int y = first; x < width && y < min(first + ROWS, b.outputs); y++)
        weigh_columns(in, width, b, weights, factor, row_of(&o, out, y), o, x, y);
}

INLINE real dot_product(global const real *a, global const real *b, int count)
{
    real4 sum = 0;
    int t = 0;
#if WIDTH > 1
    real8 sums[2] = {0, 0};
    for (; t + 16 <= count; t += 16) {
        UNROLL for (int k = 0; k < 2; k++) sums[k] += vload8(k, a + t) * vload8(k, b + t);
    }
    sum = (sums[0].lo + sums[0].hi) + (sums[1].lo + sums[1].hi);
#endif
    for (; t + 4 <= count; t += 4)
        sum += vload4(0, a + t) * vload4(0, b + t);
    for (; t < count; t++)
        sum.x += a[t] * b[t];
    return (sum.x + sum.y) + (sum.z + sum.w);
}

#if WIDTH > 1
/* WIDTH outputs from `first` on, whose inputs all lie at least a vector before the end of the row. */
INLINE real_lanes weigh_lanes(const band *b, int first, global const real *weights, global const real *row)
{
    real_lanes sums[WIDTH];
    int whole = b->taps / WIDTH * WIDTH;
    real_lanes in_rest = TO_REALS(LANE_NUMBERS < b->taps - whole ? (lanes)1 : (lanes)0);
    int turn = b->period == 1 ? 0 : (first + b->turn) % b->period;
    row += start_of(b, first) - (int)((long)first * b->slope >> 16);
    UNROLL for (int k = 0; k < WIDTH; k++)
    {
        global const real *own = weights + turn * ((b->taps + 3) & ~3),
                          *in = row + ((long)(first + k) * b->slope >> 16);
        turn = turn + 1 < b->period ? turn + 1 : 0;
        row += turn ? 0 : b->stride;
        sums[k] = in_rest > 0 ? LOAD_LANES(own + whole) * LOAD_LANES(in + whole) : (real_lanes)0;
        for (int t = 0; t < whole; t += WIDTH)
            sums[k] += LOAD_LANES(own + t) * LOAD_LANES(in + t);
    }
    UNROLL for (int count = WIDTH / 2; count; count /= 2)
    {
        UNROLL for (int k = 0; k < count; k++) sums[k] =
            (real_lanes)(sums[2 * k].even, sums[2 * k + 1].even) +
            (real_lanes)(sums[2 * k].odd, sums[2 * k + 1].odd);
    }
    return sums[0];
}
#endif

kernel void resample_rows(global const real *in, int height, band b, global const real *weights, real factor,
                          global real *out, outlet o)
{
    int x = get_global_id(0) * WIDTH, y = get_global_id(1);
    if (x >= b.outputs || y >= height)
        return;
    in += (get_global_id(2) * height + y) * b.inputs;
    out = row_of(&o, out, y);
    int start = start_of(&b, x);
#if WIDTH > 1
    if (x + WIDTH <= b.outputs && start >= 0 && start_of(&b, x + WIDTH - 1) + b.taps + WIDTH <= b.inputs) {
        bool is_dense = b.period == 1 && b.stride <= 2 && !b.slope;
        real_lanes sums[2] = {0, 0};
        for (int t = 0; is_dense && t < b.taps; t++) {
            sums[0] += weights[t] * LOAD_LANES(in + start + t);
            sums[1] += weights[t] * LOAD_LANES(in + start + t + WIDTH);
        }
        put_lanes(&o,
                  factor * (!is_dense       ? weigh_lanes(&b, x, weights, in)
                            : b.stride == 1 ? sums[0]
                                            : (real_lanes)(sums[0].even, sums[1].even)),
                  out + x);
        return;
    }
#endif
    for (int i = x; i < min(x + WIDTH, b.outputs); i++) {
        start = start_of(&b, i);
        int first = max(-start, 0), end = min(b.taps, b.inputs - start);
        put(&o,
            factor * (b.wraps && end - first < b.taps ? weigh(&b, i, weights, in, 1)
                                                      : dot_product(weights + weights_of(&b, i) + first,
                                                                    in + start + first, end - first)),
            out + i);
    }
}

/* Each cell of `out` takes a weighted mean of `in` at points about its centre, whose offsets along x and then
 * y are in `points`. Cell 0 lies at `origin` among the samples of `in`, of which `rates` make a pixel. */
kernel void gather_turned(global const real *in, int2 from, int2 rates, coord origin_u, coord origin_v,
                          coord c, coord s, global const float2 *points, int2 counts, real factor,
                          global real *out, int2 size, int2 samples, int2 first)
{
    int2 at = first + (int2)(get_global_id(0), get_global_id(1));
    if (at.x >= size.x || at.y >= size.y)
        return;
    coord x = (coord)at.x / samples.x, y = (coord)at.y / samples.y;
    coord u = origin_u + (c * x + s * y) * rates.x, v = origin_v + (c * y - s * x) * rates.y;
    float reach = fabs(points[0].x) + fabs(points[counts.x].x);
    if (u < reach * rates.x || v < reach * rates.y || u >= from.x - 2 - reach * rates.x ||
        v >= from.y - 2 - reach * rates.y)
        return;
    /* Counted from a corner of the cell's reach, places are positive and small. */
    int2 corner = (int2)((int)(u - reach * rates.x), (int)(v - reach * rates.y));
    in += (get_global_id(2) * from.y + corner.y) * from.x + corner.x;
    float2 centre = (float2)((float)(u - corner.x), (float)(v - corner.y));
    float2 along_x = (float2)((float)c * rates.x, (float)-s * rates.y),
           along_y = (float2)((float)s * rates.x, (float)c * rates.y);
    real sum = 0;
    for (int j = counts.x; j < counts.x + counts.y; j++) {
        real row = 0;
        for (int i = 0; i < counts.x; i++) {
            float2 place = centre + points[j].x * along_y + points[i].x * along_x;
            int left = (int)place.x, top = (int)place.y;
            global const real *near = in + (size_t)top * from.x + left;
            real upper = near[0] + (place.x - left) * (near[1] - near[0]);
            real lower = near[from.x] + (place.x - left) * (near[from.x + 1] - near[from.x]);
            row += points[i].y * (upper + (place.y - top) * (lower - upper));
        }
        sum += points[j].y * row;
    }
    out[(get_global_id(2) * size.y + at.y) * size.x + at.x] += factor * sum;
}

kernel void add_rasters(global const real *in, real factor, global real *out, int2 size, real least)
{
    int x = get_global_id(0) * WIDTH, y = get_global_id(1);
    if (x >= size.x || y >= size.y)
        return;
    size_t index = (size_t)y * size.x + x;
    if (x + WIDTH <= size.x) {
        real_lanes sum = LOAD_LANES(out + index) + factor * LOAD_LANES(in + index);
        STORE_LANES(sum < least ? (real_lanes)least : sum, out + index);
    }
    for (int k = 0; x + WIDTH > size.x && k < size.x - x; k++)
        out[index + k] = fmax(out[index + k] + factor * in[index + k], least);
}
