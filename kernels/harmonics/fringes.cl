/* Filters planes of envelopes onto the common grid, first along the bars and then across them. */
#include "fused/transmission.cl"

#define MOST_STEPS 32
/* A filter may have a million taps, whose plain sum would round by more than a dark step allows. */
#define TAPS_AT_ONCE 256

/* The twins of those in src/plan/filters.h and src/engine/fringes.c. */
typedef struct {
    int offset, first_tap, tap_count, is_real;
} filter;

typedef struct {
    int first_sample, phase;
    float shade;
} cell;

/* Its carrier's turns, in units of 2^-32, at the first cell and from each to the next. */
typedef struct {
    int input;
    uint turns, rate;
} link;

/* Pairs go across the bars, and along them. */
typedef struct {
    int samples[2], cells[2], phases[2], first_cell[2], image_steps[2];
    int row_length, wraps, first_plane, first_row, first_filter, end_filter;
    int steps, is_by_step, first_image, image_count, image_size, channels;
    float weights[2];
} numbers;

typedef struct {
    real_lanes re, im;
} complex_lanes;

INLINE complex_lanes turned(complex_lanes value, global const link *own, int at)
{
    if (!own->turns && !own->rate)
        return value;
    wave turn = transmission((exponent){(int)(own->turns + own->rate * at) * 0x1p-32f, 0});
    return (complex_lanes){value.re * TO_REALS(turn.x) - value.im * TO_REALS(turn.y),
                           value.re * TO_REALS(turn.y) + value.im * TO_REALS(turn.x)};
}

/* Real parts lie `step` apart, and imaginary ones `other` further. Sums are kept apart so that they overlap
 * in time. */
INLINE complex_lanes weigh(global const real *values, size_t step, size_t other, global const float *weights,
                           int count, bool is_real)
{
    real_lanes sums[8] = {0, 0, 0, 0, 0, 0, 0, 0};
    int t = 0;
    for (; is_real && t + 4 <= count; t += 4, values += 4 * step) {
        UNROLL for (int k = 0; k < 4; k++)
        {
            sums[2 * k] += weights[2 * (t + k)] * LOAD_LANES(values + k * step);
            sums[2 * k + 1] += weights[2 * (t + k)] * LOAD_LANES(values + k * step + other);
        }
    }
    for (; t + 2 <= count; t += 2, values += 2 * step) {
        UNROLL for (int k = 0; k < 2; k++)
        {
            real_lanes re = LOAD_LANES(values + k * step), im = LOAD_LANES(values + k * step + other);
            sums[4 * k] += weights[2 * (t + k)] * re;
            sums[4 * k + 1] += weights[2 * (t + k)] * im;
            sums[4 * k + 2] -= weights[2 * (t + k) + 1] * im;
            sums[4 * k + 3] += weights[2 * (t + k) + 1] * re;
        }
    }
    if (t < count) {
        sums[0] += weights[2 * t] * LOAD_LANES(values) - weights[2 * t + 1] * LOAD_LANES(values + other);
        sums[1] += weights[2 * t] * LOAD_LANES(values + other) + weights[2 * t + 1] * LOAD_LANES(values);
    }
    return (complex_lanes){(sums[0] + sums[2]) + (sums[4] + sums[6]),
                           (sums[1] + sums[3]) + (sums[5] + sums[7])};
}

/* Beyond the samples it is dark, unless they wrap around. */
INLINE complex_lanes apply(const numbers *p, int axis, const filter *own, global const float *table, int set,
                           int first, global const real *values, size_t step, size_t other)
{
    global const float *weights = table + own->offset + 2 * (size_t)set * own->tap_count;
    int length = p->samples[axis];
    complex_lanes sum = {0, 0}, lost = {0, 0};
    first += own->first_tap;
    for (int t = p->wraps ? 0 : max(-first, 0), count; t < own->tap_count; t += count) {
        int at = p->wraps ? ((first + t) % length + length) % length : first + t;
        if ((count = min(min(own->tap_count - t, length - at), TAPS_AT_ONCE)) <= 0)
            break;
        complex_lanes part = weigh(values + at * step, step, other, weights + 2 * t, count, own->is_real);
        /* As Kahan adds. */
        part = (complex_lanes){part.re + lost.re, part.im + lost.im};
        complex_lanes next = {sum.re + part.re, sum.im + part.im};
        lost = (complex_lanes){part.re - (next.re - sum.re), part.im - (next.im - sum.im)};
        sum = next;
    }
    return sum;
}

/* From [plane][part][sample along][sample across] to [row][part][sample across][cell along]. */
kernel void filter_rows(numbers p, global const real *planes, global const link *links,
                        global const float *table, global const cell *cells, global real *rows,
                        int first_slot)
{
    int across = get_global_id(0) * WIDTH, along = get_global_id(1),
        row = p.first_row + first_slot + get_global_id(2);
    if (across >= p.samples[0] || along >= p.cells[1])
        return;
    size_t area = (size_t)p.samples[0] * p.samples[1], size = (size_t)p.samples[0] * p.row_length;
    const filter own = ((global const filter *)table)[row];
    complex_lanes sum =
        turned(apply(&p, 1, &own, table, cells[along].phase, cells[along].first_sample,
                     planes + 2 * (links[row].input - p.first_plane) * area + across, p.samples[0], area),
               links + row, along);
    real_lanes re = sum.re, im = sum.im;
    rows += 2 * (first_slot + get_global_id(2)) * size + (size_t)across * p.row_length + along;
    for (int k = 0; k < min(p.samples[0] - across, WIDTH); k++, rows += p.row_length) {
        rows[0] = LANE(real, re, k);
        rows[size] = LANE(real, im, k);
    }
}

INLINE complex_lanes filter_across(const numbers *p, const filter *own, global const float *table, cell at,
                                   global const real *row)
{
    int shade = (int)at.shade;
    size_t size = (size_t)p->samples[0] * p->row_length;
    complex_lanes sum = {0, 0};
    for (int i = 0; i <= (at.shade > shade); i++) {
        complex_lanes value = apply(p, 0, own, table, (shade + i) * p->phases[0] + at.phase, at.first_sample,
                                    row, p->row_length, size);
        real part = i ? at.shade - shade : 1 - (at.shade - shade);
        sum = (complex_lanes){sum.re + part * value.re, sum.im + part * value.im};
    }
    return sum;
}

/* Each filter adds to every step with a phase of its own, unless there is one for each step. */
kernel void add_fringes(numbers p, global const real *rows, global const link *links,
                        global const float *table, global const cell *cells, global const float2 *phases,
                        global real *image)
{
    int along = get_global_id(0) * WIDTH, across = get_global_id(1);
    if (along >= p.cells[1] || across >= p.cells[0])
        return;
    real_lanes sums[MOST_STEPS];
    for (int step = 0; step < p.steps; step++)
        sums[step] = 0;
    for (int i = p.first_filter; i < p.end_filter; i++) {
        const filter own = ((global const filter *)table)[i];
        if (!own.tap_count)
            continue;
        size_t slot = links[i].input - p.first_row;
        complex_lanes value = turned(filter_across(&p, &own, table, cells[across],
                                                   rows + 2 * slot * p.samples[0] * p.row_length + along),
                                     links + i, across);
        if (p.is_by_step)
            sums[i % p.steps] += value.re;
        for (int step = 0; step < p.steps && !p.is_by_step; step++)
            sums[step] += phases[i * p.steps + step].x * value.re - phases[i * p.steps + step].y * value.im;
    }
    image += (size_t)(p.first_cell[0] + across) * p.image_steps[0] +
             (size_t)(p.first_cell[1] + along) * p.image_steps[1];
    for (int i = 0; i < p.steps * p.channels; i++) {
        int step = i / p.channels, channel = i % p.channels;
        global real *own = image + (size_t)(p.first_image + step * p.image_count + channel) * p.image_size;
        real_lanes light = sums[step] * p.weights[channel];
        for (int k = 0; k < min(p.cells[1] - along, WIDTH); k++)
            own[(size_t)k * p.image_steps[1]] += LANE(real, light, k);
    }
}
