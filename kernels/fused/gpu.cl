/* One pass of a GPU over the field; the options say which. Dimension 0 of the range counts the work-items of
 * the lines, and dimension 1 shares of the batch's energies. */
#define WIDTH 1
#include "fused/gpu_line.cl"
#include "fused/pass.cl"
#include "fused/transmission.cl"

#if IS_NVIDIA /* whose compiler would forget its cap on registers */
#define GROUP_SIZE
#else
#define GROUP_SIZE __attribute__((reqd_work_group_size(LINES * ITEMS, 1, 1)))
#endif
#ifndef TW_RESTRICT
#define TW_RESTRICT
#endif
#ifndef MAP_RESTRICT
#define MAP_RESTRICT
#endif
#ifndef MATERIALS
#define MATERIALS material_count
#endif
#ifndef LAYOUT
#define LAYOUT 0
#endif

/* The field lies in blocks of 4 x 4, made of quads of 2 x 2: a cache line and a sector for either axis. */
INLINE uint field_index(const pass *p, uint x, uint y)
{
#if LAYOUT == 0
    return (y / 4 * p->blocks_per_row + x / 4) * 16 + (y & 2) * 4 + (x & 2) * 2 + (x & 1) * 2 + (y & 1);
#elif LAYOUT == 1
    return (y / 4 * p->blocks_per_row + x / 4) * 16 + (x & 3) * 4 + (y & 3);
#elif LAYOUT == 2
    return (y / 4 * p->blocks_per_row + x / 4) * 16 + (y & 3) * 4 + (x & 3);
#elif LAYOUT == 3
    return (x / 4 * (p->field_size / 16 / p->blocks_per_row) + y / 4) * 16 + (y & 2) * 4 + (x & 2) * 2 +
           (x & 1) * 2 + (y & 1);
#elif LAYOUT == 4
    return (x / 2 * (p->field_size / 8 / p->blocks_per_row) + y / 2) * 4 + (x & 1) * 2 + (y & 1);
#elif LAYOUT == 5
    return (y / 2 * p->blocks_per_row * 2 + x / 2) * 4 + (x & 1) * 2 + (y & 1);
#elif LAYOUT == 6
    return (x / 4 * (p->field_size / 16 / p->blocks_per_row) + y / 4) * 16 + (x & 3) * 4 + (y & 3);
#endif
}

INLINE uint sample_index(const pass *p, uint line_number, uint sample)
{
    return ALONG_Y ? field_index(p, line_number, sample) : field_index(p, sample, line_number);
}

INLINE bool is_inside(const pass *p, line l, int k)
{
    return k < SURELY_INSIDE || (int)l.item < p->extent - k * ITEMS;
}

INLINE bool is_kept(const pass *p, line l, int k)
{
    return KEEPS_ALL || l.item + k * ITEMS - p->keep_first < (uint)p->keep_count;
}

INLINE void read_line(wave *v, const pass *p, line l, global const float2 *samples)
{
    UNROLL for (int k = 0; k < OUTER; k++)
    {
        float2 value = is_inside(p, l, k) ? samples[k * sample_index(p, 0, ITEMS)] : (float2)0;
        v[k] = (wave){value.x, value.y};
    }
}

INLINE void transmit(wave *v, const pass *p, line l, global const float *thickness,
                     global const material *materials)
{
    int material_count = p->material_count;
    exponent sums[OUTER];
    UNROLL for (int k = 0; k < OUTER; k++) sums[k] =
        MATERIALS ? exponent_of(materials[0], thickness[k * ITEMS]) : (exponent){0, 0};
    for (int m = 1; m < MATERIALS; m++) {
        thickness += p->map_size;
        UNROLL for (int k = 0; k < OUTER; k++) sums[k] =
            exponent_plus(sums[k], materials[m], thickness[k * ITEMS]);
    }
    UNROLL for (int k = 0; k < OUTER; k++)
    {
        wave value = IS_FIRST ? transmission(sums[k]) : times_wave(v[k], transmission(sums[k]));
        v[k] = is_inside(p, l, k) ? value : (wave){0, 0};
    }
}

#if !RECORDS
kernel GROUP_SIZE void fused_cross(pass p, global float2 *field, global const float2 *TW_RESTRICT twiddles,
                                   global const float2 *restrict arrival,
                                   global const float2 *restrict departure,
                                   global const float *MAP_RESTRICT maps,
                                   global const material *restrict materials)
{
    local cell boxes[CELLS];
    line l = {boxes + get_local_id(0) % LINES, twiddles, get_local_id(0) / LINES};
    uint number = get_group_id(1) * LINES + get_local_id(0) % LINES;
    int first = get_group_id(2) * p.share, end = min(first + p.share, p.energy_count);
    for (int e = first; e < end; e++) {
        global float2 *samples = field + (size_t)e * p.field_size + sample_index(&p, number, l.item);
        size_t energy = p.first_energy + e;
        wave v[OUTER];
        if (!IS_FIRST)
            read_line(v, &p, l, samples);
        if (ARRIVES)
            convolve(v, l, arrival + energy * LENGTH);
        transmit(v, &p, l, maps + number * LENGTH + l.item,
                 materials + p.first_material + energy * p.material_count);
        if (DEPARTS)
            convolve(v, l, departure + energy * LENGTH);
        UNROLL for (int k = 0; k < OUTER; k++) if (is_kept(&p, l, k))
#ifdef NO_TRAFFIC
            if (v[k].re == 123.f)
#endif
                samples[k * sample_index(&p, 0, ITEMS)] = (float2)(v[k].re, v[k].im);
    }
}
#else
/* With several shares, each overwrites an image of its own in `target`. */
kernel GROUP_SIZE void
fused_record(pass p, global const float2 *restrict field, global const float2 *TW_RESTRICT twiddles,
             global const float2 *restrict arrival, global const float *restrict weights,
             global const float *restrict column_profile, global const float *restrict row_profile,
             global float *target, long offset)
{
    local cell boxes[CELLS];
    line l = {boxes + get_local_id(0) % LINES, twiddles, get_local_id(0) / LINES};
    uint number = (p.first_line / LINES + get_group_id(1)) * LINES + get_local_id(0) % LINES;
    uint row = number - p.first_line;
    bool is_wanted = row < (uint)p.line_count;
    int column = l.item - p.keep_first;
    long pixels = (long)p.line_count * p.keep_count, pixel = (long)row * p.keep_count + column;
    float sums[CHANNELS][OUTER] = {{0}};
    int first = get_group_id(2) * p.share, end = min(first + p.share, p.energy_count);
    for (int e = first; e < end; e++) {
        size_t energy = p.first_energy + e;
        wave v[OUTER];
        global const float2 *samples = field + (size_t)e * p.field_size + sample_index(&p, number, l.item);
#ifdef NO_TRAFFIC
        samples = field + (e & 1) * 16 + sample_index(&p, number % LINES, l.item);
#endif
        read_line(v, &p, l, samples);
#if PREFETCH
        if (e + 1 < end) {
            UNROLL for (int k = 0; k < OUTER / 4; k++) asm volatile("prefetch.global.L2 [%0];" ::"l"(
                field + (size_t)(e + 1) * p.field_size +
                sample_index(&p, number, min(4 * (l.item + k * ITEMS), (uint)p.extent - 1))));
        }
#endif
        if (ARRIVES)
            convolve(v, l, arrival + energy * LENGTH);
        float row_weight = row_profile && is_wanted ? row_profile[energy * p.line_count + row] : 1;
        UNROLL for (int k = 0; k < OUTER; k++)
        {
            if (WANTS_FIELD) {
                if (is_wanted && is_kept(&p, l, k))
                    vstore2((float2)(v[k].re, v[k].im), e * pixels + pixel + k * ITEMS, target + offset);
                continue;
            }
            float value = intensity(v[k]);
            if (HAS_COLUMN_PROFILE && is_kept(&p, l, k))
                value *= column_profile[(long)energy * p.keep_count + column + k * ITEMS];
            UNROLL for (int c = 0; c < CHANNELS; c++) sums[c][k] +=
                row_weight * weights[energy * CHANNELS + c] * value;
        }
    }
    if (WANTS_FIELD || !is_wanted)
        return;
    UNROLL for (int c = 0; c < CHANNELS; c++)
    {
        global float *image = target + offset + (get_group_id(2) * CHANNELS + c) * pixels;
        UNROLL for (int k = 0; k < OUTER; k++) if (get_num_groups(2) == 1 && is_kept(&p, l, k)) sums[c][k] +=
            image[pixel + k * ITEMS];
        UNROLL for (int k = 0; k < OUTER; k++) if (is_kept(&p, l, k)) image[pixel + k * ITEMS] = sums[c][k];
    }
}
#endif
