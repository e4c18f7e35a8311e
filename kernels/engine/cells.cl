/* What the refinement of a block needs: a patch's share of the light, a survey of what a pass cannot follow,
 * and each cell's part in a correction. Places are in pixels from the block's corner. */
#include "engine/matter.cl"
#include "fused/transmission.cl"

/* The twin of struct lattice in src/engine/cells.c. */
typedef struct {
    int size_x, size_y, cell, cells_x, cells_y;
    int parts; /* work-items that take the rows of a cell in turns */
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

INLINE lanes fade(lanes at, float size, float ring)
{
    return rise((at < size - at ? at : size - at) + ring + 1);
}

/* Of a share, good to 1e-7. A library's takes longer than all else here. */
INLINE lanes logarithm(lanes x)
{
    int_lanes exponent = (WIDE(as_int)(x) - as_int(M_SQRT1_2_F)) >> 23;
    lanes rest = WIDE(as_float)(WIDE(as_int)(x) - exponent * (1 << 23)), s = (rest - 1) / (rest + 1),
          q = s * s;
    return TO_FLOATS(exponent) * M_LN2_F + s * (2 + q * (2 / 3.0f + q * (2 / 5.0f + q * (2 / 7.0f))));
}

/* The corner of four cells that is nearest, from a place in cells. Outside the block, all four cells are
 * those of its border. */
#define CORNER_AT(type, convert, at) (convert((at) < -1.5f ? (type)0 : (at) + 1.5f) - 1)

/* Whether each of the four cells about a corner has the label. The lanes' corners lie along a line. */
INLINE void find_owned(const lattice *l, global const int *labels, int label, int_lanes columns,
                       int_lanes rows, lanes *own)
{
    for (int k = 0; k < WIDTH; k++) {
        int column = LANE(int, columns, k), row = LANE(int, rows, k);
        if (k && column == LANE(int, columns, k - 1) && row == LANE(int, rows, k - 1))
            continue;
        UNROLL for (int n = 0; n < 4; n++) own[n] =
            LANE_NUMBERS < k
                ? own[n]
                : (lanes)(labels[cell_at(l, column - 1 + (n & 1), row - 1 + (n >> 1))] == label ? 1.0f
                                                                                                : 0.0f);
    }
}

/* The share is 1 on the cells with this label, and on what lies outside the block beside them, as far as the
 * ring. It is written as a thickness, -ln share. Sample (i, j) lies at first + i step_u + j step_v, in cells.
 * A work-item draws a square. */
kernel void draw_share(global real *maps, long offset, int2 extent, lattice l, global const int *labels,
                       int label, coord first_x, coord first_y, coord step_ux, coord step_uy, coord step_vx,
                       coord step_vy)
{
    const float darkest = 60;
    int i = get_global_id(0) * WIDTH, j = get_global_id(1) * WIDTH;
    if (i >= extent.x || j >= extent.y)
        return;
    float2 at =
        (float2)((float)(first_x + i * step_ux + j * step_vx), (float)(first_y + i * step_uy + j * step_vy));
    float2 u = (float2)((float)step_ux, (float)step_uy), v = (float2)((float)step_vx, (float)step_vy);
    float2 size = (float2)(l.size_x, l.size_y) / l.cell, ring = (float2)(l.ring_x, l.ring_y) / l.cell;
    float2 middle = at + (u + v) * ((WIDTH - 1) / 2.0f), reach = (fabs(u) + fabs(v)) * (WIDTH / 2);
    float2 within = fmin(middle, size - middle) + ring;
    int2 corner = CORNER_AT(float2, convert_int2, middle - reach),
         last = CORNER_AT(float2, convert_int2, middle + reach);
    bool is_inside = within.x >= reach.x && within.y >= reach.y;
    int owned = 0, cells = (last.x - corner.x + 2) * (last.y - corner.y + 2);
    for (int row = corner.y - 1; row <= last.y; row++)
        for (int column = corner.x - 1; column <= last.x; column++)
            owned += labels[cell_at(&l, column, row)] == label;
    bool is_dark = !owned || within.x + reach.x < -1 || within.y + reach.y < -1;
    bool is_even = is_dark || (is_inside && owned == cells);
    lanes own[4] = {0, 0, 0, 0};
    int_lanes column = INT_MIN, row = INT_MIN;
    maps += offset + (size_t)j * extent.x + i;
    for (int line = 0; line < min(WIDTH, extent.y - j); line++, maps += extent.x) {
        if (is_even) {
            store_lanes((real_lanes)(is_dark ? darkest : 0), maps, extent.x - i);
            continue;
        }
        lanes x = at.x + line * v.x + u.x * LANE_NUMBERS, y = at.y + line * v.y + u.y * LANE_NUMBERS;
        int_lanes next_column = CORNER_AT(lanes, WIDE(convert_int), x),
                  next_row = CORNER_AT(lanes, WIDE(convert_int), y);
        if (ANY(next_column != column || next_row != row)) {
            column = next_column;
            row = next_row;
            find_owned(&l, labels, label, column, row, own);
        }
        lanes right = rise(x - TO_FLOATS(column) + 0.5f), below = rise(y - TO_FLOATS(row) + 0.5f);
        lanes upper = own[0] + right * (own[1] - own[0]), lower = own[2] + right * (own[3] - own[2]);
        lanes share = upper + below * (lower - upper);
        if (!is_inside)
            share *= fade(x, size.x, ring.x) * fade(y, size.y, ring.y);
        store_lanes(TO_REALS(share > 1e-12f ? -logarithm(share) : (lanes)darkest), maps, extent.x - i);
    }
}

/* The twin of struct survey in src/engine/cells.c. Pairs go by the pass's axes. */
typedef struct {
    int first_point[2], extent[2], first[2], own_first[2], own_end[2], walks[2], fits_walls[2];
    int reaches[2]; /* samples to each side, between which the phase of crowded rims is compared */
    int label, difference, is_turned, is_empty, has_steps, has_only_rims;
    float samples[2];
    float throws[2];   /* pixels that light moves for a radian between neighbouring samples */
    float per_rim[2];  /* 1 / the most by which the phase of a gentle rim differs between them */
    float per_rise[2]; /* and the same between those; 0 where nothing is crowded */
    float shows[2];    /* the share by which that radian changes the image */
    float shears[2];   /* samples, between the places whose interference the detector sees */
    float resolution[2], share;
    float misplacing;  /* the part of a sample's light that goes astray where the method cannot follow the
                          phase */
    float diffraction; /* as in the plan; 0 for a wave */
} survey;

/* What is found about a point, in this order: for each axis the light that is misplaced, as a length in
 * pixels, and the same for edges along the grid and for diffraction; the tensor of directions in which the
 * thickness is rough; the light that leaves its cell; the light there; and, for a rim that is not gentle, the
 * cube of by how many times. A cell's sums end with the number of its points. */
enum {
    MISPLACED_U,
    MISPLACED_V,
    JUMPS,
    DIFFRACTED,
    TENSOR_UU,
    TENSOR_UV,
    TENSOR_VV,
    STRAYED,
    LIGHT,
    RIM,
    FINDINGS,
    SUMS
};

#define STRONGEST_RIM 100.0f

/* Steps between fitted samples are far rougher than their error. */
#define FITTED_WEIGHT 0.01f

/* Both, so many samples from where the matter's maps begin. */
INLINE float2 exponents_at(const matter *m, int offset)
{
    float2 sum = 0;
    global const real *map = m->maps + offset;
    _Pragma("nounroll") for (int i = 0; i < m->count; i++, map += m->area) sum += m->rates[i] * (float)*map;
    return sum;
}

/* A CPU's own takes longer than the rest of a walk. */
INLINE float exponential(float x)
{
    lanes power = power_of_two((lanes)(x * M_LOG2E_F));
    return LANE(float, power, 0);
}

INLINE void note_direction(float *found, const matter *m, int2 step, float weight)
{
    float u = 0, v = 0;
    _Pragma("nounroll") for (int k = 0; k < m->count; k++)
    {
        global const real *map = m->maps + k * m->area;
        float t[3][3], rate = m->rates[k].x - m->rates[k].y;
        UNROLL for (int i = 0; i < 9; i++) t[i / 3][i % 3] = map[(i / 3 - 1) * step.y + (i % 3 - 1) * step.x];
        u += rate * (3 * ((t[0][2] - t[0][0]) + (t[2][2] - t[2][0])) + 10 * (t[1][2] - t[1][0]));
        v += rate * (3 * ((t[2][0] - t[0][0]) + (t[2][2] - t[0][2])) + 10 * (t[2][1] - t[0][1]));
    }
    weight /= u * u + v * v + 1e-20f;
    found[TENSOR_UU] += weight * u * u;
    found[TENSOR_UV] += weight * u * v;
    found[TENSOR_VV] += weight * v * v;
}

/* A jump that runs along the grid is misplaced alike in every line, by up to half a sample: 0.29 as RMS. */
INLINE float straight_jump(const matter *m, const float *gain, int along, int across)
{
    float jump = gain[1] - gain[0];
    if (fabs(jump) < 3 * fabs(gain[0] - gain[-1]) ||
        fabs(exponents_at(m, along + across).y - exponents_at(m, across).y - jump) > 0.1f * fabs(jump) ||
        fabs(exponents_at(m, along - across).y - exponents_at(m, -across).y - jump) > 0.1f * fabs(jump))
        return 0;
    return 0.29f * fabs(exponential(gain[1]) - exponential(gain[0]));
}

/* By how much the slope after a sample lies beyond those one or two samples to each side. That is all of a
 * step and half of a rim's, but nothing where two flat faces meet. */
INLINE float peak_of(const float *phase)
{
    float own = phase[1] - phase[0], peak = 0;
    UNROLL for (int i = 1; i <= 2; i++)
    {
        float before = phase[1 - i] - phase[-i], after = phase[i + 1] - phase[i];
        peak = max(peak, max(own - max(before, after), min(before, after) - own));
    }
    return peak;
}

INLINE float dimming_of(const float *gain)
{
    float jump = exponential(gain[1] / 2) - exponential(gain[0] / 2);
    return jump * jump;
}

/* As a share of an opaque step's. Any step diffracts as the square of its jump in the wave. For a rim or an
 * edge between faces, `phase` is what it reaches within the shear, and the curve is fitted to waves in one
 * dimension. */
INLINE float diffraction_of(const survey *s, const float *gain, float jump, float phase, float light)
{
    float most = phase > 8 ? 1.1f : 1.6f, turning = s->has_steps ? min(jump * jump, 3.0f) : 0;
    return dimming_of(gain) + light * max(turning, min(0.45f * phase * min(phase, 1.0f), most));
}

/* Walks along an axis through the point's part of the block. `gap` is how far outside the block that lies,
 * and `inwards` the way to it, or 0 where light may take either. */
INLINE void walk(const survey *s, const lattice *l, matter m, int axis, const int *at, int length, float gap,
                 float inwards, float *found)
{
    enum { BEHIND = 2, AHEAD = 3 };
    int along = axis ? s->extent[0] : 1, across = axis ? 1 : s->extent[0], last = s->extent[axis] - 1;
    int first = max(at[axis] - length / 2, s->own_first[axis]),
        end = min(at[axis] - length / 2 + length, s->own_end[axis]);
    if (at[!axis] < s->own_first[!axis] || at[!axis] >= s->own_end[!axis] || first >= end)
        return;
    float shows = s->shows[axis], width = 1.0f / s->samples[axis];
    m.maps += (size_t)at[!axis] * across + (size_t)first * along;
    /* Around the sample at hand. Beyond the maps, their last sample goes on. */
    float phases[BEHIND + 1 + AHEAD], gains[BEHIND + 1 + AHEAD];
    const float *phase = phases + BEHIND, *gain = gains + BEHIND;
    UNROLL for (int k = -BEHIND; k < AHEAD; k++)
    {
        float2 next = exponents_at(&m, clamp(k, -first, last - first) * along);
        phases[BEHIND + k + 1] = next.x;
        gains[BEHIND + k + 1] = next.y;
    }
    for (int i = first; i < end; i++, m.maps += along) {
        float2 next = exponents_at(&m, min((int)AHEAD, last - i) * along);
        UNROLL for (int k = 0; k <= BEHIND + AHEAD; k++)
        {
            phases[k] = k < BEHIND + AHEAD ? phases[k + 1] : next.x;
            gains[k] = k < BEHIND + AHEAD ? gains[k + 1] : next.y;
        }
        float slope = fabs(phase[1] - phase[0]), bend = fabs(phase[1] - 2 * phase[0] + phase[-1]);
        float rough = bend * min(3 * shows, 1.0f) + fabs(gain[1] - 2 * gain[0] + gain[-1]) / 2;
        float limiting = s->difference == 1 ? slope : bend;
        bool strays = slope * s->throws[axis] > l->cell / 2;
        if (rough < 0.01f && limiting < 0.85f * M_PI_F && !strays)
            continue;
        float thrown = (inwards == 0 ? slope : inwards * (phase[0] - phase[1])) * s->throws[axis];
        /* What a wave aliases at a rim may go either way, and softer photons go further. Within a sample, a
         * rim is steeper still, and throws a part of its light beyond that. No grid would resolve a step. */
        bool is_steep = (s->has_only_rims != 0) & (limiting >= 0.85f * M_PI_F);
        thrown = is_steep & (s->difference == 1) ? max(thrown, 1.5f * M_PI_F * s->throws[axis]) : thrown;
        bool is_rim = is_steep & (thrown > 0) & (bend > 0.3f * slope);
        float arriving = gap == 0 || thrown >= gap ? 1 : is_rim ? thrown * thrown / (gap * gap) : 0;
        if (arriving == 0)
            continue;
        float light = arriving * exponential(max(gain[0], gain[1]));
        /* A step between fitted samples is in its place, and only some of a sample's light lies beyond the
         * band. */
        float beside = fabs(phase[0] - phase[-1]) + fabs(phase[2] - phase[1]);
        /* Not &&, whose branches make PoCL 6 abort in LLVM 18. */
        bool is_wall = (s->fits_walls[axis] != 0) & (i + 2 <= last) & (beside < 0.2f * slope);
        if (limiting >= 0.85f * M_PI_F)
            found[axis] += (is_wall ? 0.3f : s->misplacing) * light * width * min(limiting * shows, 1.0f);
        /* A step sends 0.1 of its square beyond a wave's band. Two samples share its bend. */
        if (s->has_steps && s->difference == 1)
            found[DIFFRACTED] +=
                0.1f * width * min(M_PI_F * shows, 1.0f) *
                (dimming_of(gain) + (limiting < 0.85f * M_PI_F ? light * min(bend * bend, 4.0f) / 2 : 0));
        found[JUMPS] += gap > 0 || s->fits_walls[axis]
                            ? 0
                            : width * straight_jump(&m, gain, along, s->walks[!axis] * across);
        /* An even curve, however strong, is no edge. */
        float kink = i < 2 ? 0 : min(bend, fabs(phase[1] - 3 * (phase[0] - phase[-1]) - phase[-2]));
        float rise = min(1.3f * slope, 3 * kink), rim = rise * s->per_rim[axis];
        if (s->diffraction > 0 && gap == 0) {
            float peak = i < 2 || i + 3 > last ? kink : peak_of(phase);
            float reached = max(min(rise, 3 * peak) * sqrt(2 * M_PI_F * shows),
                                max(kink - peak, 0.0f) * 2 * s->shears[axis]);
            found[DIFFRACTED] = max(
                found[DIFFRACTED], s->diffraction * diffraction_of(s, gain, min(kink, peak), reached, light));
        }
        found[RIM] = max(found[RIM], rim > 1 ? min(rim * rim * rim, STRONGEST_RIM) : 0);
        found[STRAYED] += strays ? light * width : 0;
        note_direction(found, &m, (int2)(s->walks[0], s->walks[1] * s->extent[0]),
                       light * min(rough * rough, 10.0f) * (s->fits_walls[axis] ? FITTED_WEIGHT : 1));
    }
}

/* Gentle rims that lie on one another bend light as a strong one does. Looks at each of `count` pixels. */
INLINE bool is_crowded(const survey *s, matter m, int axis, const int *at, int count)
{
    int along = axis ? s->extent[0] : 1, across = axis ? 1 : s->extent[0], reach = s->reaches[axis];
    float most = 0;
    if (at[!axis] < s->own_first[!axis] || at[!axis] >= s->own_end[!axis])
        return false;
    m.maps += (size_t)at[!axis] * across;
    _Pragma("nounroll") for (int k = 0; k < count; k++)
    {
        int i = at[axis] + (int)((k - count / 2) * s->samples[axis]);
        if (i >= s->own_first[axis] && i < s->own_end[axis])
            most = max(most, fabs(exponents_at(&m, min(i + reach, s->extent[axis] - 1) * along).x -
                                  exponents_at(&m, max(i - reach, 0) * along).x));
    }
    return most * s->per_rise[axis] > 1;
}

/* The block's corner lies at (corner_u, corner_v) among all the pass's samples. */
kernel void survey_points(global float *findings, lattice l, survey s, global const int *labels,
                          global const real *maps, global const float2 *rates, int map_count, coord corner_u,
                          coord corner_v, coord c, coord sine)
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
    const matter m = {maps, rates, (size_t)s.extent[0] * s.extent[1], map_count};
    float found[FINDINGS] = {0};
    UNROLL for (int axis = 0; axis < 2;
                axis++) if (s.walks[axis] && !s.is_empty && (s.is_turned || gaps[!axis] == 0))
        walk(&s, &l, m, axis, at,
             max((int)((s.is_turned ? max(l.spacing_x, l.spacing_y)
                        : axis      ? l.spacing_y
                                    : l.spacing_x) *
                       s.samples[axis]),
                 1),
             gaps[0] + gaps[1],
             s.is_turned || s.has_steps ? 0
             : (axis ? y : x) < 0       ? 1
                                        : -1,
             found);
    UNROLL for (int axis = 0; axis < 2;
                axis++) if (s.per_rise[axis] > 0 && s.walks[axis] && !s.is_empty && gaps[0] + gaps[1] == 0 &&
                            is_crowded(&s, m, axis, at, max(l.spacing_x, l.spacing_y))) found[RIM] =
        STRONGEST_RIM;
    if (at[0] >= s.own_first[0] && at[0] < s.own_end[0] && at[1] >= s.own_first[1] && at[1] < s.own_end[1])
        found[LIGHT] = s.is_empty ? 1 : exponential(exponents_at(&m, at[1] * s.extent[0] + at[0]).y);
    findings += FINDINGS * ((size_t)row * l.points_x + column);
    UNROLL for (int i = 0; i < RIM; i++) findings[i] += s.share * found[i];
    findings[RIM] = max(findings[RIM], found[RIM]);
}

/* A cell's part of a pixel, which is its share of the light. */
INLINE lanes part_at(lanes at, int index, int count, int cell)
{
    lanes place = at * (1.0f / cell) - index;
    lanes rising = index ? place + 0.5f : (lanes)1, falling = index + 1 < count ? 1.5f - place : (lanes)1;
    return rise(rising < falling ? rising : falling);
}

/* Sums each cell's findings: its part of the misplaced light by the square, and the light over the points in
 * the block. */
kernel void sum_findings(global const float *findings, lattice l, global float *sums)
{
    int column = get_global_id(0), row = get_global_id(1) / l.parts, turn = get_global_id(1) % l.parts;
    if (column >= l.cells_x || row >= l.cells_y)
        return;
    int2 before = (int2)(l.before_x, l.before_y), spacing = (int2)(l.spacing_x, l.spacing_y);
    int2 points = (int2)(l.points_x, l.points_y), pad = max(l.cell * 3 / 8 / spacing, 1);
    int2 first = before + (int2)(column, row) * l.cell / spacing, end = first + l.cell / spacing;
    first = (int2)(column ? first.x : 0, row ? first.y : 0);
    end = (int2)(column + 1 < l.cells_x ? end.x : points.x, row + 1 < l.cells_y ? end.y : points.y);
    float sum[SUMS] = {0};
    for (int y = max(first.y - pad.y, 0) + turn; y < min(end.y + pad.y, points.y); y += l.parts)
        for (int x = max(first.x - pad.x, 0); x < min(end.x + pad.x, points.x); x++) {
            global const float *found = findings + FINDINGS * ((size_t)y * points.x + x);
            if (found[MISPLACED_U] + found[MISPLACED_V] + found[JUMPS] + found[DIFFRACTED] > 0) {
                lanes part = part_at((lanes)((x - before.x + 0.5f) * spacing.x), column, l.cells_x, l.cell) *
                             part_at((lanes)((y - before.y + 0.5f) * spacing.y), row, l.cells_y, l.cell);
                UNROLL for (int i = 0; i < TENSOR_UU; i++) sum[i] +=
                    LANE(float, part, 0) * found[i] * found[i];
            }
            sum[RIM] += found[RIM];
            if (x < first.x || y < first.y || x >= end.x || y >= end.y)
                continue;
            bool is_within =
                x >= before.x && y >= before.y && x < points.x - before.x && y < points.y - before.y;
            UNROLL for (int i = TENSOR_UU; i < LIGHT; i++) sum[i] += found[i];
            sum[LIGHT] += is_within ? found[LIGHT] : 0;
            sum[FINDINGS] += is_within;
        }
    UNROLL for (int i = 0; i < SUMS; i++) sums[SUMS * ((row * l.cells_x + column) * l.parts + turn) + i] =
        sum[i];
}

/* The sum of squares, the largest size and the sum of each cell's part of the pixels in each bin, after the
 * findings' sums. Of the planes of `size`, every `channels`-th is a bin's signal. */
kernel void measure_cells(global const real *image, int2 size, int channels, real scale, lattice l,
                          global float *sums)
{
    int column = get_global_id(0), row = get_global_id(1) / l.parts, turn = get_global_id(1) % l.parts;
    int bin = get_global_id(2), pad = l.cell / 2;
    if (column >= l.cells_x || row >= l.cells_y)
        return;
    image += (size_t)bin * channels * size.y * size.x;
    int right = min((column + 1) * l.cell + pad, l.size_x), bottom = min((row + 1) * l.cell + pad, l.size_y);
    lanes square = 0, largest = 0, sum = 0;
    for (int x = max(column * l.cell - pad, 0); x < right; x += WIDTH) {
        lanes across = part_at(x + 0.5f + LANE_NUMBERS, column, l.cells_x, l.cell);
        for (int y = max(row * l.cell - pad, 0) + turn; y < bottom; y += l.parts) {
            real_lanes pixels = load_lanes(image + (size_t)y * size.x + x, l.size_x - x);
            lanes value = TO_FLOATS(pixels * scale),
                  part = across * part_at((lanes)(y + 0.5f), row, l.cells_y, l.cell);
            square += part * value * value;
            largest = part * value * value > largest ? part * value * value : largest;
            sum += part * value;
        }
    }
#if WIDTH > 1
    UNROLL for (int count = WIDTH; count > 1; count /= 2)
    {
        lanes even = (lanes)(largest.even, largest.even), odd = (lanes)(largest.odd, largest.odd);
        largest = even > odd ? even : odd;
        square = (lanes)(square.even + square.odd, square.even + square.odd);
        sum = (lanes)(sum.even + sum.odd, sum.even + sum.odd);
    }
#endif
    vstore3((float3)(LANE(float, square, 0), sqrt(LANE(float, largest, 0)), LANE(float, sum, 0)),
            ((bin * l.cells_y + row) * l.cells_x + column) * l.parts + turn,
            sums + SUMS * l.cells_x * l.cells_y * l.parts);
}
