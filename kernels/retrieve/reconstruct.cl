/* Filtered back-projection. Lengths are in voxels. A `beam` holds 1 / the source's distance, the axis's
 * offset from the central ray, and the column and the row of that ray. */
#include "general/layers.cl"
#include "lanes.cl"

#define PACK 8
#define LEAST_TRANSMISSION 1e-6f

/* Rows go on past the image and fade, so that a sample wider than the beam leaves no bright rim. */
kernel void weigh_rows(global float2 *lines, int2 size, int margin, global const float *rows, int2 image,
                       int views, global const float *weights, float4 beam, float aspect, int takes_logarithm)
{
    int2 at = work_item();
    if (!is_within(at, size))
        return;
    int2 pixel = (int2)(clamp(at.x - margin, 0, image.x - 1), at.y % image.y);
    float2 slope = (convert_float2(pixel) - beam.zw) * (float2)(1, aspect) * beam.x;
    float scale = (1 + slope.x * beam.y * beam.x) * rsqrt(1 + dot(slope, slope)), values[2] = {0};
    if (at.x - margin != pixel.x)
        scale *= fade(abs(at.x - margin - pixel.x) / (0.25f * image.x));
    for (int part = 0, view = at.y / image.y * 2; part < 2 && view < views && scale != 0; part++, view++) {
        float value = rows[element(pixel, image, view)];
        values[part] = weights[view * image.x + pixel.x] *
                       (takes_logarithm ? -log(fmax(value, LEAST_TRANSMISSION)) : value);
    }
    lines[element(at, size, 0)] = scale * (float2)(values[0], values[1]);
}

kernel void apply_ramp(global float2 *lines, int2 size, global const float *ramp)
{
    int2 at = work_item();
    if (is_within(at, size))
        lines[element(at, size, 0)] *= ramp[at.x];
}

/* To [view][column][row], with the last row repeated up to whole packs: a pack of slices then reads
 * neighbours. */
kernel void gather_columns(global const float2 *lines, int2 size, int pairs, global float *columns)
{
    int2 at = work_item(), turned = (int2)((size.y + PACK - 1) / PACK * PACK, size.x);
    if (at.x >= turned.x || at.y >= pairs * size.x)
        return;
    int pair = at.y / size.x;
    at.y %= size.x;
    float2 values = lines[element((int2)(at.y, min(at.x, size.y - 1)), size, pair)];
    columns[element(at, turned, 2 * pair)] = values.x;
    columns[element(at, turned, 2 * pair + 1)] = values.y;
}

/* To [view][row][column], with rows of `pitch`. */
kernel void gather_rows(global const float2 *lines, int2 size, int pairs, global float *rows, int pitch)
{
    int2 at = work_item();
    if (at.x >= size.x || at.y >= pairs * size.y)
        return;
    int pair = at.y / size.y;
    at.y %= size.y;
    float2 values = lines[element(at, size, pair)];
    rows[element(at, (int2)(pitch, size.y), 2 * pair)] = values.x;
    rows[element(at, (int2)(pitch, size.y), 2 * pair + 1)] = values.y;
}

/* Adds some views of a parallel beam to slices ordered [y][z][x]. A pack of them is one vector. */
kernel void project_columns_back(global float *volume, int side, int slices, global const float *columns,
                                 int2 size, global const float2 *turns, int views, float4 beam)
{
    int2 at = work_item();
    int slice = PACK * (int)get_global_id(2), stride = (size.y + PACK - 1) / PACK * PACK;
    float2 place = convert_float2(at) - (side - 1) / 2.0f;
    if (at.x >= side || at.y >= side || slice >= slices || dot(place, place) > 0.25f * side * side)
        return;
    float8 sums = 0;
    float axis = beam.z + beam.y, last = size.x - 1.5f;
    for (int view = 0; view < views; view++, columns += (long)size.x * stride) {
        float column = axis + place.x * turns[view].x + place.y * turns[view].y;
        column = column > 0 ? (column < last ? column : last) : 0;
        int whole = (int)column;
        global const float *left = columns + (long)whole * stride + slice;
        float8 near = vload8(0, left);
        sums += near + (column - whole) * (vload8(0, left + stride) - near);
    }
    float each[PACK];
    vstore8(sums, 0, each);
    for (int i = 0; i < PACK && slice + i < slices; i++)
        volume[element(at, (int2)(side), slice + i)] += each[i];
}

/* Between each value and the next. */
INLINE lanes between(global const float *values, int_lanes at, lanes part)
{
#if WIDTH == 1
    lanes left = values[at], right = values[at + 1];
#else
#define PAIR(lane) vload2(0, values + (uint)at.lane)
    float16 pairs = (float16)(PAIR(s0), PAIR(s1), PAIR(s2), PAIR(s3), PAIR(s4), PAIR(s5), PAIR(s6), PAIR(s7));
    lanes left = pairs.even, right = pairs.odd;
#endif
    return left + part * (right - left);
}

INLINE lanes up_to(lanes value, float last)
{
    value = value > 0 ? value : (lanes)0;
    return value < last ? value : (lanes)last;
}

/* The same for any beam, with WIDTH voxels of a line in a vector. `first` is the first slice's height above
 * the central ray. */
kernel void project_rows_back(global float *volume, int side, int slices, global const float *rows, int2 size,
                              global const float2 *turns, int views, float4 beam, float first, int pitch)
{
    int2 at = work_item() * (int2)(WIDTH, 1);
    int slice = PACK * (int)get_global_id(2);
    lanes x = at.x - (side - 1) / 2.0f + LANE_NUMBERS, sums[PACK] = {0};
    float z = at.y - (side - 1) / 2.0f;
    int_lanes is_inside = x * x + z * z <= 0.25f * side * side;
    if (at.x >= side || at.y >= side || slice >= slices || !ANY(is_inside))
        return;
    for (int view = 0; view < views; view++, rows += (long)pitch * size.y) {
        float2 turn = turns[view];
        lanes scale = beam.x == 0 ? (lanes)1 : 1 / (1 + (z * turn.x - x * turn.y) * beam.x);
        lanes column = up_to(beam.z + (x * turn.x + z * turn.y + beam.y) * scale, size.x - 1.5f);
        int_lanes whole = WIDE(convert_int)(column);
        lanes across = column - TO_FLOATS(whole);
        UNROLL for (int i = 0; i < PACK; i++)
        {
            if (slice + i >= slices)
                continue;
            if (beam.x == 0) {
                sums[i] += between(rows + (slice + i) * pitch, whole, across);
                continue;
            }
            lanes row = up_to(beam.w + (first + slice + i) * scale, size.y - 1);
            int_lanes above = WIDE(convert_int)(row), upper = above * pitch + whole;
            lanes near = between(rows, upper, across),
                  far = between(rows, above + 1 < size.y ? upper + pitch : upper, across);
            sums[i] += scale * scale * (near + (row - TO_FLOATS(above)) * (far - near));
        }
    }
    UNROLL for (int i = 0; i < PACK; i++)
    {
        lanes sum = is_inside ? sums[i] : (lanes)0;
        for (int k = 0; slice + i < slices && k < WIDTH && at.x + k < side; k++)
            volume[element(at, (int2)(side), slice + i) + k] += LANE(float, sum, k);
    }
}
