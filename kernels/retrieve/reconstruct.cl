/* Filtered back-projection. Lengths are in voxels. A `beam` holds 1 / the source's distance, the axis's
 * offset from the central ray, and the column and the row of that ray. */
#include "general/layers.cl"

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

INLINE float8 gather(global const float *values, int8 at)
{
    return (float8)(values[at.s0], values[at.s1], values[at.s2], values[at.s3], values[at.s4], values[at.s5],
                    values[at.s6], values[at.s7]);
}

/* Adds some views to slices ordered [y][z][x]. `first` is the first one's height above the central ray. */
kernel void project_back(global float *volume, int side, int slices, float first, global const float *columns,
                         int2 size, global const float2 *turns, int views, float4 beam)
{
    int2 at = work_item();
    int slice = PACK * (int)get_global_id(2), stride = (size.y + PACK - 1) / PACK * PACK;
    float2 place = convert_float2(at) - (side - 1) / 2.0f;
    if (at.x >= side || at.y >= side || slice >= slices || dot(place, place) > 0.25f * side * side)
        return;
    float8 sums = 0, heights = first + slice + (float8)(0, 1, 2, 3, 4, 5, 6, 7);
    for (int view = 0; view < views; view++, columns += (long)size.x * stride) {
        float2 turn = turns[view];
        float scale = beam.x == 0 ? 1 : 1 / (1 + (place.y * turn.x - place.x * turn.y) * beam.x);
        float column = fmin(fmax(beam.z + (dot(place, turn) + beam.y) * scale, 0.0f), size.x - 1.5f);
        int whole = (int)column;
        global const float *left = columns + (long)whole * stride, *right = left + stride;
        float across = column - whole;
        if (beam.x == 0) {
            float8 near = vload8(0, left + slice);
            sums += near + across * (vload8(0, right + slice) - near);
            continue;
        }
        float8 rows = clamp(beam.w + heights * scale, (float8)(0), (float8)(size.y - 1));
        int8 above = convert_int8(rows), below = min(above + 1, (int8)(size.y - 1));
        float8 upper = gather(left, above), lower = gather(left, below);
        upper += across * (gather(right, above) - upper);
        lower += across * (gather(right, below) - lower);
        sums += scale * scale * (upper + (rows - convert_float8(above)) * (lower - upper));
    }
    float each[PACK];
    vstore8(sums, 0, each);
    for (int i = 0; i < PACK && slice + i < slices; i++)
        volume[element(at, (int2)(side), slice + i)] += each[i];
}
