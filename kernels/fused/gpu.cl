/* One pass of a GPU over the field; the options say which. Dimension 0 of the range counts a work-group's
 * items, dimension 1 the groups of lines, and dimension 2 shares of the batch's energies. */
#define WIDTH 1
#if MATERIALS == 1
#define HAS_ONE_MAP true
#else
#define HAS_ONE_MAP false
#endif
#ifndef MATERIALS
#define MATERIALS material_count
#endif
#ifndef BLOCKS_ALONG
#define BLOCKS_ALONG (LENGTH / 4 | 1)
#define BLOCKS_ACROSS blocks_across
#endif
#if CAUTIOUS
#define HOLDS_TWIDDLES false
#elif REFLECTS
#define HOLDS_TWIDDLES HAS_SPARE_REGISTERS
#elif RECORDS
#define HOLDS_TWIDDLES (HAS_SPARE_REGISTERS && CHANNELS == 1)
#else
#define HOLDS_TWIDDLES (HAS_SPARE_REGISTERS && HAS_ONE_MAP && IS_FIRST)
#endif
#include "fused/gpu_line.cl"
#include "fused/pass.cl"
#include "fused/transmission.cl"

#if IS_NVIDIA /* whose compiler would forget its cap on registers */
#define GROUP_SIZE
#else
#define GROUP_SIZE __attribute__((reqd_work_group_size(LINES * ITEMS, 1, 1)))
#endif

/* A field lies in blocks of 4 x 4 samples, a cache line each. The pass that writes it fills whole sectors,
 * since a partial write costs far more than a partial read. */
INLINE uint field_index(uint line_number, uint sample, uint blocks_along)
{
    return (line_number / 4 * blocks_along + sample / 4) * 16 + line_number % 4 * 4 + sample % 4;
}
#define WRITTEN(line_number, sample) field_index(line_number, sample, BLOCKS_ALONG)
#define READ(line_number, sample) field_index(sample, line_number, BLOCKS_ACROSS)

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
    uint blocks_across = p->blocks_across;
    UNROLL for (int k = 0; k < OUTER; k++)
    {
        float2 value = is_inside(p, l, k) ? samples[k * READ(0, ITEMS)] : (float2)0;
        v[k] = wave_of(value.x, value.y);
    }
}

/* Of several maps, each holds four of a work-item's samples side by side. A lone one is faster in its own
 * order. */
INLINE void read_thickness(float *thickness, line l, global const float *map)
{
    if (HAS_ONE_MAP) {
        UNROLL for (int k = 0; k < OUTER; k++) thickness[k] = (map + l.item)[k * ITEMS];
        return;
    }
    UNROLL for (int k = 0; k < OUTER; k += 4)
    {
        float4 four = ((global const float4 *)map + l.item)[k / 4 * ITEMS];
        thickness[k] = four.x;
        thickness[k + 1] = four.y;
        thickness[k + 2] = four.z;
        thickness[k + 3] = four.w;
    }
}

INLINE void transmit(wave *v, const pass *p, line l, global const float *maps,
                     global const material *materials)
{
    int material_count = p->material_count;
    float thickness[OUTER];
    exponent sums[OUTER];
    if (MATERIALS)
        read_thickness(thickness, l, maps);
    UNROLL for (int k = 0; k < OUTER; k++) sums[k] =
        MATERIALS ? exponent_of(materials[0], thickness[k]) : (exponent){0, 0};
    for (int m = 1; m < MATERIALS; m++) {
        maps += p->map_size;
        read_thickness(thickness, l, maps);
        UNROLL for (int k = 0; k < OUTER; k++) sums[k] = exponent_plus(sums[k], materials[m], thickness[k]);
    }
    UNROLL for (int k = 0; k < OUTER; k++)
    {
        wave value = IS_FIRST ? transmission(sums[k]) : times_wave(v[k], transmission(sums[k]));
        v[k] = is_inside(p, l, k) ? value : wave_of(0, 0);
    }
}

#if !RECORDS && !REFLECTS && !GATHERS
kernel GROUP_SIZE void fused_cross(pass p, global const float2 *restrict field,
                                   global float2 *restrict next_field, global const float2 *twiddles,
                                   global const float2 *restrict arrival,
                                   global const float2 *restrict departure, global const float *maps,
                                   global const material *restrict materials)
{
    local cell boxes[CELLS];
    own_twiddles own;
    line l = own_line(boxes, twiddles, &own);
    uint number = get_group_id(1) * LINES + get_local_id(0) % LINES, blocks_across = p.blocks_across;
    int first = get_group_id(2) * p.share, end = min(first + p.share, p.energy_count);
    for (int e = first; e < end; e++) {
        global float2 *samples = next_field + (size_t)e * p.field_size + WRITTEN(number, l.item);
        size_t energy = p.first_energy + e;
        wave v[OUTER];
        if (!IS_FIRST)
            read_line(v, &p, l, field + (size_t)e * p.field_size + READ(number, l.item));
        if (ARRIVES)
            convolve(v, l, arrival + energy * LENGTH);
        transmit(v, &p, l, maps + number * LENGTH, materials + p.first_material + energy * p.material_count);
        if (DEPARTS)
            convolve(v, l, departure + energy * LENGTH);
        UNROLL for (int k = 0; k < OUTER; k++) if (is_kept(&p, l, k)) samples[k * WRITTEN(0, ITEMS)] = v[k];
    }
}
#elif RECORDS
/* With several shares, each overwrites an image of its own in `target`. */
kernel GROUP_SIZE void fused_record(pass p, global const float2 *restrict field,
                                    global const float2 *twiddles, global const float2 *restrict arrival,
                                    global const float *restrict weights,
                                    global const float *restrict column_profile,
                                    global const float *restrict row_profile, global float *target,
                                    long offset)
{
    local cell boxes[CELLS];
    own_twiddles own;
    line l = own_line(boxes, twiddles, &own);
    uint number = (p.first_line / LINES + get_group_id(1)) * LINES + get_local_id(0) % LINES;
    uint row = number - p.first_line, blocks_across = p.blocks_across;
    bool is_wanted = row < (uint)p.line_count;
    int column = l.item - p.keep_first;
    long pixels = (long)p.line_count * p.keep_count, pixel = (long)row * p.keep_count + column;
    float sums[CHANNELS][OUTER] = {{0}};
    int first = get_group_id(2) * p.share, end = min(first + p.share, p.energy_count);
    for (int e = first; e < end; e++) {
        size_t energy = p.first_energy + e;
        wave v[OUTER];
        global const float2 *samples = field + (size_t)e * p.field_size + READ(number, l.item);
        read_line(v, &p, l, samples);
        if (ARRIVES)
            convolve(v, l, arrival + energy * LENGTH);
        float row_weight =
            p.weight * (row_profile && is_wanted ? row_profile[energy * p.line_count + row] : 1);
        UNROLL for (int k = 0; k < OUTER; k++)
        {
            if (WANTS_FIELD) {
                if (is_wanted && is_kept(&p, l, k))
                    vstore2(v[k], e * pixels + pixel + k * ITEMS, target + offset);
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
