/* What the refinement of a block needs: a patch's share of the light, a survey of what a pass cannot follow,
 * and each cell's part in a correction. Places are in pixels from the block's corner. */
#include "lanes.cl"

/* The twin of struct lattice in src/engine/cells.c. */
typedef struct {
    int size_x, size_y, cell, cells_x, cells_y;
    int points_x, points_y, before_x, before_y, spacing_x, spacing_y; /* of the survey */
    float ring_x, ring_y;
} lattice;

INLINE int cell_at(const lattice *l, int column, int row)
{
    return clamp(row, 0, l->cells_y - 1) * l->cells_x + clamp(column, 0, l->cells_x - 1);
}

INLINE lanes rise(lanes along)
{
    lanes s = along < 0 ? (lanes)0 : along > 1 ? (lanes)1 : along;
    return s * s * s * (10 + s * (6 * s - 15));
}

INLINE lanes inwards(lanes at, int size, float ring, float ramp)
{
    return rise(((at < size - at ? at : size - at) + ring) / ramp + 1);
}

/* The share is 1 on the cells with this label, and on what lies outside the block beside them, as far as the
 * ring. It is written as a thickness, -ln share. Sample (i, j) lies at first + i step_u + j step_v. */
kernel void draw_share(global real *maps, long offset, int2 extent, lattice l, global const int *labels,
                       int label, coord first_x, coord first_y, coord step_ux, coord step_uy, coord step_vx,
                       coord step_vy)
{
    int i = get_global_id(0) * WIDTH, j = get_global_id(1);
    if (i >= extent.x || j >= extent.y)
        return;
    float ramp = l.cell;
    lanes x = (float)(first_x + i * step_ux + j * step_vx) + (float)step_ux * LANE_NUMBERS;
    lanes y = (float)(first_y + i * step_uy + j * step_vy) + (float)step_uy * LANE_NUMBERS;
    /* The corner of four cells that is nearest. Outside the block, all four are those of its border. */
    lanes across = x / l.cell + 1.5f, down = y / l.cell + 1.5f;
    int_lanes column = WIDE(convert_int)(across < 0 ? (lanes)0 : across) - 1,
              row = WIDE(convert_int)(down < 0 ? (lanes)0 : down) - 1;
    lanes is_own[4];
    int first_column = LANE(int, column, 0), first_row = LANE(int, row, 0);
    UNROLL for (int n = 0; n < 4; n++) is_own[n] =
        labels[cell_at(&l, first_column - 1 + (n & 1), first_row - 1 + (n >> 1))] == label;
    for (int k = ANY(column != first_column || row != first_row) ? 1 : WIDTH; k < WIDTH; k++)
        for (int n = 0; n < 4; n++)
            LANE(float, is_own[n], k) =
                labels[cell_at(&l, LANE(int, column, k) - 1 + (n & 1), LANE(int, row, k) - 1 + (n >> 1))] ==
                label;
    lanes right = rise((x - TO_FLOATS(column * l.cell)) / ramp + 0.5f),
          below = rise((y - TO_FLOATS(row * l.cell)) / ramp + 0.5f);
    lanes upper = is_own[0] + right * (is_own[1] - is_own[0]),
          lower = is_own[2] + right * (is_own[3] - is_own[2]);
    lanes share = (upper + below * (lower - upper)) * inwards(x, l.size_x, l.ring_x, ramp) *
                  inwards(y, l.size_y, l.ring_y, ramp);
    const float darkest = 60;
    lanes thickness = share > 0.5f ? (lanes)0 : (lanes)darkest;
    if (ANY(share > 0 && share < 1))
        thickness = share > 1e-12f ? -log(share > 1e-12f ? share : (lanes)1) : (lanes)darkest;
    real_lanes values = TO_REALS(thickness);
    maps += offset + (size_t)j * extent.x + i;
    if (i + WIDTH <= extent.x)
        STORE_LANES(values, maps);
    for (int k = 0; i + WIDTH > extent.x && k < extent.x - i; k++)
        maps[k] = LANE(real, values, k);
}

/* Sums the phase, and in a second plane the logarithm of the intensity. `rates` holds both for a metre of
 * each material. */
kernel void add_exponents(global float *exponents, int2 extent, global const real *maps, int materials,
                          global const float2 *rates, int is_first)
{
    int x = get_global_id(0) * WIDTH, y = get_global_id(1);
    if (x >= extent.x || y >= extent.y)
        return;
    size_t area = (size_t)extent.x * extent.y, index = (size_t)y * extent.x + x;
    if (x + WIDTH <= extent.x) {
        lanes phase = is_first ? (lanes)0 : LOAD_LANES(exponents + index),
              gain = is_first ? (lanes)0 : LOAD_LANES(exponents + area + index);
        for (int m = 0; m < materials; m++) {
            lanes thickness = TO_FLOATS(LOAD_LANES(maps + m * area + index));
            phase += rates[m].x * thickness;
            gain += rates[m].y * thickness;
        }
        STORE_LANES(phase, exponents + index);
        STORE_LANES(gain, exponents + area + index);
    }
    for (int k = 0; x + WIDTH > extent.x && k < extent.x - x; k++, index++) {
        float2 sum = is_first ? (float2)0 : (float2)(exponents[index], exponents[area + index]);
        for (int m = 0; m < materials; m++)
            sum += rates[m] * (float)maps[m * area + index];
        exponents[index] = sum.x;
        exponents[area + index] = sum.y;
    }
}

/* The twin of struct survey in src/engine/cells.c. Pairs go by the pass's axes. */
typedef struct {
    int first_point[2], extent[2], first[2], own_first[2], own_end[2], samples[2], walks[2];
    int label, difference, is_turned, is_empty;
    float throws[2]; /* pixels that light moves for a radian between neighbouring samples */
    float resolution[2], share;
} survey;

/* What is found about a point, in this order: for each axis the light that is misplaced, as a length in
 * pixels; the tensor of directions in which the thickness is rough; the light that leaves its cell; and the
 * light there. */
enum { MISPLACED_U, MISPLACED_V, TENSOR_UU, TENSOR_UV, TENSOR_VV, STRAYED, LIGHT, FINDINGS = 8 };

INLINE float thickness_at(global const float *phase, size_t area, int index)
{
    return phase[index] - phase[area + index];
}

INLINE void note_direction(float *found, global const float *phase, size_t area, int2 step, float weight)
{
    float t[3][3];
    UNROLL for (int i = 0; i < 9; i++) t[i / 3][i % 3] =
        thickness_at(phase, area, (i / 3 - 1) * step.y + (i % 3 - 1) * step.x);
    float u = 3 * (t[0][2] - t[0][0] + t[2][2] - t[2][0]) + 10 * (t[1][2] - t[1][0]);
    float v = 3 * (t[2][0] - t[0][0] + t[2][2] - t[0][2]) + 10 * (t[2][1] - t[0][1]);
    weight /= u * u + v * v + 1e-20f;
    found[TENSOR_UU] += weight * u * u;
    found[TENSOR_UV] += weight * u * v;
    found[TENSOR_VV] += weight * v * v;
}

/* A jump that runs along the grid is misplaced alike in every line, by up to half a sample: 0.29 as RMS. */
INLINE float straight_jump(global const float *gain, int along, int across)
{
    float jump = gain[along] - gain[0];
    if (fabs(jump) < 3 * fabs(gain[0] - gain[-along]) ||
        fabs(gain[along + across] - gain[across] - jump) > 0.1f * fabs(jump) ||
        fabs(gain[along - across] - gain[-across] - jump) > 0.1f * fabs(jump))
        return 0;
    return 0.29f * fabs(native_exp(gain[along]) - native_exp(gain[0]));
}

/* Walks along an axis through the point's part of the block. `gap` is how far outside the block that lies. */
INLINE void walk(const survey *s, const lattice *l, global const float *exponents, int axis, const int *at,
                 int length, float gap, float *found)
{
    size_t area = (size_t)s->extent[0] * s->extent[1];
    int along = axis ? s->extent[0] : 1, across = axis ? 1 : s->extent[0];
    int first = max(at[axis] - length / 2, s->own_first[axis]),
        end = min(at[axis] - length / 2 + length, s->own_end[axis]);
    if (at[!axis] < s->own_first[!axis] || at[!axis] >= s->own_end[!axis])
        return;
    float shows = s->throws[axis] / s->resolution[axis], width = 1.0f / s->samples[axis];
    global const float *phase = exponents + (size_t)at[!axis] * across + (size_t)first * along;
    for (int i = first; i < end; i++, phase += along) {
        global const float *gain = phase + area;
        float slope = fabs(phase[along] - phase[0]), bend = fabs(phase[along] - 2 * phase[0] + phase[-along]);
        float rough = bend * min(3 * shows, 1.0f) + fabs(gain[along] - 2 * gain[0] + gain[-along]) / 2;
        float limiting = s->difference == 1 ? slope : bend;
        bool strays = slope * s->throws[axis] > l->cell / 2;
        if ((rough < 0.01f && limiting < 0.85f * M_PI_F && !strays) ||
            (gap > 0 && slope * s->throws[axis] < gap))
            continue;
        float light = native_exp(max(gain[0], gain[along]));
        if (limiting >= 0.85f * M_PI_F)
            found[axis] += (s->difference == 1 ? 1 : 0.45f) * light * width * min(limiting * shows, 1.0f);
        found[axis] += gap > 0 ? 0 : width * straight_jump(gain, along, s->walks[!axis] * across);
        found[STRAYED] += strays ? light * width : 0;
        note_direction(found, phase, area, (int2)(s->walks[0], s->walks[1] * s->extent[0]),
                       light * min(rough * rough, 10.0f));
    }
}

/* The block's corner lies at (corner_u, corner_v) among all the pass's samples. */
kernel void survey_points(global float *findings, lattice l, survey s, global const int *labels,
                          global const float *exponents, coord corner_u, coord corner_v, coord c, coord sine)
{
    int column = s.first_point[0] + get_global_id(0), row = s.first_point[1] + get_global_id(1);
    if (column >= l.points_x || row >= l.points_y)
        return;
    float x = (column - l.before_x + 0.5f) * l.spacing_x, y = (row - l.before_y + 0.5f) * l.spacing_y;
    if (s.label >= 0 && labels[cell_at(&l, (int)x / l.cell, (int)y / l.cell)] != s.label)
        return;
    coord u = corner_u + (c * x + sine * y) * s.samples[0], v = corner_v + (c * y - sine * x) * s.samples[1];
    const int at[2] = {(int)floor(u + (coord)0.25f) - s.first[0], (int)floor(v + (coord)0.25f) - s.first[1]};
    const float gaps[2] = {max(max(-x, x - l.size_x) - l.spacing_x / 2.0f - s.resolution[0], 0.0f),
                           max(max(-y, y - l.size_y) - l.spacing_y / 2.0f - s.resolution[1], 0.0f)};
    float found[FINDINGS] = {0};
    UNROLL for (int axis = 0; axis < 2;
                axis++) if (s.walks[axis] && !s.is_empty && (s.is_turned || gaps[!axis] == 0))
        walk(&s, &l, exponents, axis, at,
             (s.is_turned ? max(l.spacing_x, l.spacing_y)
              : axis      ? l.spacing_y
                          : l.spacing_x) *
                 s.samples[axis],
             gaps[0] + gaps[1], found);
    if (at[0] >= s.own_first[0] && at[0] < s.own_end[0] && at[1] >= s.own_first[1] && at[1] < s.own_end[1])
        found[LIGHT] =
            s.is_empty ? 1 : native_exp(exponents[((size_t)s.extent[1] + at[1]) * s.extent[0] + at[0]]);
    findings += FINDINGS * ((size_t)row * l.points_x + column);
    UNROLL for (int i = 0; i < FINDINGS; i++) findings[i] += s.share * found[i];
}

/* A cell's part of a pixel, which is its share of the light. */
INLINE lanes part_at(lanes at, int index, int count, int cell)
{
    float ramp = cell;
    return (index ? rise((at - index * cell) / ramp + 0.5f) : (lanes)1) -
           (index + 1 < count ? rise((at - (index + 1) * cell) / ramp + 0.5f) : (lanes)0);
}

/* Sums each cell's findings: its part of the misplaced light by the square, and the light over the points in
 * the block, whose number comes last. */
kernel void sum_findings(global const float *findings, lattice l, global float *sums)
{
    int column = get_global_id(0), row = get_global_id(1);
    if (column >= l.cells_x || row >= l.cells_y)
        return;
    int2 before = (int2)(l.before_x, l.before_y), spacing = (int2)(l.spacing_x, l.spacing_y);
    int2 points = (int2)(l.points_x, l.points_y), pad = max(l.cell / 4 / spacing, 1);
    int2 first = before + (int2)(column, row) * l.cell / spacing, end = first + l.cell / spacing;
    first = (int2)(column ? first.x : 0, row ? first.y : 0);
    end = (int2)(column + 1 < l.cells_x ? end.x : points.x, row + 1 < l.cells_y ? end.y : points.y);
    float sum[FINDINGS] = {0};
    for (int y = max(first.y - pad.y, 0); y < min(end.y + pad.y, points.y); y++)
        for (int x = max(first.x - pad.x, 0); x < min(end.x + pad.x, points.x); x++) {
            global const float *found = findings + FINDINGS * ((size_t)y * points.x + x);
            if (found[MISPLACED_U] + found[MISPLACED_V] > 0) {
                lanes part = part_at((lanes)((x - before.x + 0.5f) * spacing.x), column, l.cells_x, l.cell) *
                             part_at((lanes)((y - before.y + 0.5f) * spacing.y), row, l.cells_y, l.cell);
                UNROLL for (int i = 0; i < TENSOR_UU; i++) sum[i] +=
                    LANE(float, part, 0) * found[i] * found[i];
            }
            if (x < first.x || y < first.y || x >= end.x || y >= end.y)
                continue;
            bool is_within =
                x >= before.x && y >= before.y && x < points.x - before.x && y < points.y - before.y;
            UNROLL for (int i = TENSOR_UU; i < LIGHT; i++) sum[i] += found[i];
            sum[LIGHT] += is_within ? found[LIGHT] : 0;
            sum[LIGHT + 1] += is_within;
        }
    UNROLL for (int i = 0; i < FINDINGS; i++) sums[FINDINGS * (row * l.cells_x + column) + i] = sum[i];
}

/* The sum of squares, the largest size and the sum of each cell's part of the pixels in each bin, after the
 * findings' sums. Of the planes of `size`, every `channels`-th is a bin's signal. */
kernel void measure_cells(global const real *image, int2 size, int channels, real scale, lattice l,
                          global float *sums)
{
    int column = get_global_id(0), row = get_global_id(1), bin = get_global_id(2), pad = l.cell / 2;
    if (column >= l.cells_x || row >= l.cells_y)
        return;
    image += (size_t)bin * channels * size.y * size.x;
    int right = min((column + 1) * l.cell + pad, l.size_x), bottom = min((row + 1) * l.cell + pad, l.size_y);
    lanes square = 0, largest = 0, sum = 0;
    for (int x = max(column * l.cell - pad, 0); x < right; x += WIDTH) {
        lanes across = part_at(x + 0.5f + LANE_NUMBERS, column, l.cells_x, l.cell);
        for (int y = max(row * l.cell - pad, 0); y < bottom; y++) {
            real_lanes pixels = 0;
            if (x + WIDTH <= l.size_x)
                pixels = LOAD_LANES(image + (size_t)y * size.x + x);
            for (int k = 0; x + WIDTH > l.size_x && k < l.size_x - x; k++)
                LANE(real, pixels, k) = image[(size_t)y * size.x + x + k];
            lanes value = TO_FLOATS(pixels * scale),
                  part = across * part_at((lanes)(y + 0.5f), row, l.cells_y, l.cell);
            square += part * value * value;
            largest = part * value * value > largest ? part * value * value : largest;
            sum += part * value;
        }
    }
    float3 all = 0;
    for (int k = 0; k < WIDTH; k++)
        all = (float3)(all.x + LANE(float, square, k), max(all.y, LANE(float, largest, k)),
                       all.z + LANE(float, sum, k));
    vstore3((float3)(all.x, sqrt(all.y), all.z), (bin * l.cells_y + row) * l.cells_x + column,
            sums + FINDINGS * l.cells_x * l.cells_y);
}
