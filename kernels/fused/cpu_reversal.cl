/* The passes that only the way back has, on a CPU. */
#include "fused/cpu.cl"

/* Rows that are not recorded hold anything, but have no weight. */
OUT_OF_LINE void reflect_chunk(const pass *p, const strip *s, int first, bool is_swapped,
                               global const lanes *image_weights, const weighing *how)
{
    weighing w = *how;
    FOR_EACH_BLOCK (block, at, s, first) {
        for (int i = 0; i < WIDTH; i++) {
            uint column = at + i - p->keep_first;
            lanes weight = column < (uint)p->keep_count ? w.first_weight * image_weights[at + i] : (lanes)0;
            if (w.column_profile && column < (uint)p->keep_count)
                weight *= w.column_profile[column];
            wave v = is_swapped ? swapped(s->chunk[block + i]) : s->chunk[block + i];
            s->chunk[block + i] =
                wave_of(weight == 0 ? (lanes)0 : weight * v.x, weight == 0 ? (lanes)0 : -weight * v.y);
        }
    }
}

INLINE void reflect_strip(const pass *p, const pass *whole, strip *s, global const wave *field,
                          global wave *returning, int number, global const float2 *factor,
                          global const lanes *image_weights, const weighing *how)
{
    int span = s->stages->span;
    arrive(p, s, field, number, factor);
    for (int first = 0; first < span; first += WIDTH) {
        get_chunk(p, s, field, number, first, factor != 0);
        reflect_chunk(p, s, first, factor != 0, image_weights, how);
        if (factor)
            enter(s, first, s->chunk, WIDTH);
        else
            write_chunk(whole, s, returning, number, first, false);
    }
    if (factor)
        convolve(s, factor);
    for (int first = 0; factor && first < span; first += WIDTH) {
        leave(s, first);
        write_chunk(whole, s, returning, number, first, true);
    }
}

OUT_OF_LINE void keep_arrival(const pass *p, strip *s, global const wave *held, int number,
                              global const float2 *factor, global wave *arrived)
{
    arrive(p, s, held, number, factor);
    for (int first = 0; first < s->stages->span; first += WIDTH) {
        get_chunk(p, s, held, number, first, factor != 0);
        FOR_EACH_BLOCK (block, at, s, first)
            for (int i = 0; i < WIDTH; i++)
                arrived[at + i] = factor ? swapped(s->chunk[block + i]) : s->chunk[block + i];
    }
}

OUT_OF_LINE void gather_chunk(const strip *s, int first, float2 slope, global const wave *arrived,
                              bool begins, global lanes *sums)
{
    FOR_EACH_BLOCK (block, at, s, first) {
        UNROLL for (int i = 0; i < WIDTH; i++)
        {
            wave v = s->chunk[block + i];
            lanes value = times(arrived ? times_wave(v, arrived[at + i]) : v, slope).x;
            sums[at + i] = begins ? value : sums[at + i] + value;
        }
    }
}

OUT_OF_LINE void add_to_columns(const pass *p, global const lanes *sums, int number, global float *image)
{
    int count = p->line_count - number * WIDTH;
    image += number * WIDTH;
    for (int y = 0; y < p->extent; y++, image += p->line_count) {
        if (count >= WIDTH)
            *(global unaligned_lanes *)image += sums[y];
        for (int lane = 0; count < WIDTH && lane < count; lane++)
            image[lane] += ((global const float *)(sums + y))[lane];
    }
}

/* Reflects `field` into `other`, on all `height` rows. With a target it gathers, and `other` is the held
 * field or NULL. */
kernel void fused_reverse(pass p, int height, global const wave *field, global wave *other,
                          global const float2 *twiddles, global const stage *stages, int piece,
                          global wave *scratch, volatile global int *counter, global const float2 *arrival,
                          global const float2 *departure, global const lanes *maps,
                          global const material *materials, int wanted, global const float *weights,
                          global const float *column_profile, global const float *row_profile,
                          global float *target, long offset)
{
    scratch += get_global_id(0) * (3 * p.length + MAX_RADIX * (WIDTH + GAP));
    global wave *arrived = scratch + MAX_RADIX * WIDTH;
    global lanes *sums = (global lanes *)(arrived + p.length);
    strip s = {arrived + 2 * p.length, scratch, twiddles, stages, p.length, piece};
    pass whole = p;
    whole.keep_first = whole.first_line = 0;
    whole.keep_count = p.extent;
    whole.line_count = target ? p.line_count : height;
    for (int number = take_strip(&whole, counter), next; number != NONE_LEFT;
         number = next == NOT_TAKEN ? take_strip(&whole, counter) : next) {
        next = take_ahead(&whole, counter, number);
        rows r = rows_of(&p, number);
        global const lanes *own_maps = maps + number * p.length;
        for (int e = 0; e < p.energy_count; e++) {
            size_t energy = p.first_energy + e, start = (size_t)e * (p.field_size / WIDTH);
            global const float2 *factor = arrival ? arrival + energy * p.length : 0;
            s.upcoming = upcoming_blocks(&whole, field, number, next, e);
            if (!target) {
                weighing how = {.column_profile =
                                    column_profile ? column_profile + energy * p.keep_count : 0};
                how.first_weight =
                    p.weight * weights[energy * p.channels] *
                    (row_profile ? row_weights(row_profile + energy * p.line_count, r) : (lanes)1);
                reflect_strip(&p, &whole, &s, field + start, other + start, number, factor, own_maps, &how);
                continue;
            }
            global const material *own = materials + p.first_material + energy * p.material_count;
            if (other)
                keep_arrival(&p, &s, other + start, number, departure ? departure + energy * p.length : 0,
                             arrived);
            arrive(&p, &s, field + start, number, factor);
            for (int first = 0; first < stages->span; first += WIDTH) {
                get_chunk(&p, &s, field + start, number, first, factor != 0);
                transmit(&p, &s, first, factor != 0, own_maps, own);
                gather_chunk(&s, first, slope_of(own[wanted]), other ? arrived : 0, e == 0, sums);
            }
        }
        if (target && p.along_y)
            add_to_columns(&p, sums, number, target + offset);
        else if (target)
            add_to_image(&p, sums, r, target + offset);
    }
}
