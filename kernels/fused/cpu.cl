/* The passes of a CPU over the field. Each work-item is a worker with scratch memory of its own, and takes
 * strips of WIDTH lines until none is left. */
#include "fused/cpu_record.cl"
#include "fused/transmission.cl"

#define AT_ONCE 4 /* independent polynomials, which hide each other's latency */

INLINE void transmit_some(const pass *p, global wave *samples, bool is_swapped, global const lanes *thickness,
                          global const material *materials)
{
    exponent sums[AT_ONCE] = {{0, 0}};
    if (p->material_count) {
        UNROLL for (int k = 0; k < AT_ONCE; k++) sums[k] = exponent_of(materials[0], thickness[k]);
    }
    for (int m = 1; m < p->material_count; m++) {
        thickness += p->map_size / WIDTH;
        UNROLL for (int k = 0; k < AT_ONCE; k++) sums[k] = exponent_plus(sums[k], materials[m], thickness[k]);
    }
    wave v[AT_ONCE];
    UNROLL for (int k = 0; k < AT_ONCE; k++) v[k] = transmission(sums[k]);
    if (!p->is_first) {
        UNROLL for (int k = 0; k < AT_ONCE; k++) v[k] =
            times_wave(v[k], is_swapped ? swapped(samples[k]) : samples[k]);
    }
    UNROLL for (int k = 0; k < AT_ONCE; k++) samples[k] = v[k];
}

OUT_OF_LINE void transmit(const pass *p, const strip *s, int first, bool is_swapped,
                          global const lanes *thickness, global const material *materials)
{
    FOR_EACH_BLOCK (block, at, s, first) {
        for (int i = 0; i < WIDTH && at < p->extent; i += AT_ONCE)
            transmit_some(p, s->chunk + block + i, is_swapped, thickness + at + i, materials);
        clear_padding(p, s->chunk + block, at);
    }
}

/* Copies a strip of columns from maps that lie row by row, [material][sample][lane]. False where a patch's
 * share, which is the last material, leaves it dark. */
OUT_OF_LINE bool gather_maps(const pass *p, global const float *rows, int number, global lanes *to)
{
    enum { AHEAD = 24 };
    int width = p->line_count, count = width - number * WIDTH;
    for (int m = p->material_count - 1; m >= 0; m--) {
        global const float *from = rows + (size_t)m * width * p->extent + number * WIDTH;
        global lanes *own = to + m * p->length;
        lanes least = INFINITY;
        for (int i = 0; i < p->extent; i++, from += width) {
            lanes thickness = 0;
            fetch_line(from + AHEAD * width);
            if (count >= WIDTH)
                thickness = *(global const unaligned_lanes *)from;
            for (int k = 0; count < WIDTH && k < count; k++)
                LANE(float, thickness, k) = from[k];
            least = thickness < least ? thickness : least;
            own[i] = thickness;
        }
        if (p->has_share && m == p->material_count - 1 && !ANY(least < DARK_SHARE))
            return false;
    }
    return true;
}

OUT_OF_LINE void write_darkness(const pass *p, global wave *field, int number)
{
    for (int at = p->keep_first / WIDTH * WIDTH; at < p->keep_first + p->keep_count; at += WIDTH) {
        global lanes *to = (global lanes *)(field + block_index(p, number, at));
        if (p->streams) {
            UNROLL for (int k = 0; k < 2 * WIDTH; k++) stream(0, to + k);
        } else {
            UNROLL for (int k = 0; k < 2 * WIDTH; k++) to[k] = 0;
        }
    }
}

enum { NONE_LEFT = -1, NOT_TAKEN = -2 };

INLINE int end_of_strips(const pass *p)
{
    return (p->first_line + p->line_count + WIDTH - 1) / WIDTH;
}

/* The number of a strip that nobody has taken. The last worker to leave resets the counter. */
INLINE int take_strip(const pass *p, volatile global int *counter)
{
    int number = p->first_line / WIDTH + atomic_inc(counter);
    if (number == end_of_strips(p) + (int)get_global_size(0) - 1)
        atomic_xchg(counter, 0);
    return number < end_of_strips(p) ? number : NONE_LEFT;
}

/* Knowing its next strip lets a worker fetch it early; towards the end that would leave others idle. */
INLINE int take_ahead(const pass *p, volatile global int *counter, int number)
{
    return number + 2 * (int)get_global_size(0) < end_of_strips(p) ? take_strip(p, counter) : NOT_TAKEN;
}

/* What energy `e` of a strip will write, or else what the worker reads after it. */
INLINE prefetch_range upcoming_blocks(const pass *p, global const wave *field, int number, int next, int e)
{
    size_t step = p->field_size / WIDTH;
    if (p->is_first)
        return strip_prefetch(p, field + e * step, number, p->keep_first, p->streams ? 0 : p->keep_count);
    if (e + 1 < p->energy_count)
        return strip_prefetch(p, field + (e + 1) * step, number, 0, p->extent);
    return strip_prefetch(p, field, max(next, 0), 0, next < 0 ? 0 : p->extent);
}

/* Ends a step but for its outer stage. A factor is NULL where its step has no length. */
INLINE void arrive(const pass *p, strip *s, global const wave *field, int number, global const float2 *factor)
{
    for (int first = 0; factor && first < s->stages->span; first += WIDTH)
        enter_from_field(p, s, field, number, first);
    if (factor)
        convolve(s, factor);
}

/* Puts the wave that has arrived into the chunk. */
INLINE void get_chunk(const pass *p, const strip *s, global const wave *field, int number, int first,
                      bool has_travelled)
{
    if (has_travelled)
        leave(s, first);
    else if (!p->is_first)
        read_chunk(p, s, field, number, first);
}

INLINE void cross_plane(const pass *p, strip *s, global const wave *from, global wave *field, int number,
                        bool has_travelled, global const float2 *departure, global const lanes *thickness,
                        global const material *materials)
{
    int span = s->stages->span;
    for (int first = 0; first < span; first += WIDTH) {
        get_chunk(p, s, from, number, first, has_travelled);
        transmit(p, s, first, has_travelled, thickness, materials);
        if (departure)
            enter(s, first, s->chunk, WIDTH);
        else
            write_chunk(p, s, field, number, first, false);
    }
    if (!departure)
        return;
    convolve(s, departure);
    for (int first = 0; first < span; first += WIDTH) {
        leave(s, first);
        write_chunk(p, s, field, number, first, true);
    }
}

/* Crosses a plane, or with a target records. The two fields may be the same. Where the maps are `unpacked`,
 * `maps` has room for a strip of them for each worker. */
kernel void fused_pass(pass p, global const wave *from, global wave *field, global const float2 *twiddles,
                       global const stage *stages, int piece, global wave *scratch,
                       volatile global int *counter, global const float2 *arrival,
                       global const float2 *departure, global lanes *maps, global const float *unpacked,
                       global const material *materials, global const float *weights,
                       global const float *column_profile, global const float *row_profile,
                       global float *target, long offset)
{
    scratch += get_global_id(0) * (2 * p.length + MAX_RADIX * (WIDTH + GAP));
    global lanes *sums = (global lanes *)(scratch + MAX_RADIX * WIDTH);
    strip s = {scratch + MAX_RADIX * WIDTH + p.length, scratch, twiddles, stages, p.length, piece};
    size_t pixels = (size_t)p.line_count * p.keep_count;
    for (int number = take_strip(&p, counter), next; number != NONE_LEFT;
         number = next == NOT_TAKEN ? take_strip(&p, counter) : next) {
        next = take_ahead(&p, counter, number);
        rows r = rows_of(&p, number);
        global lanes *thickness =
            maps + (unpacked ? (int)get_global_id(0) * p.material_count : number) * p.length;
        if (unpacked && !gather_maps(&p, unpacked, number, thickness)) {
            for (int e = 0; e < p.energy_count; e++)
                write_darkness(&p, field + (size_t)e * (p.field_size / WIDTH), number);
            continue;
        }
        for (int e = 0; e < p.energy_count; e++) {
            size_t energy = p.first_energy + e;
            size_t start = (size_t)e * (p.field_size / WIDTH);
            s.upcoming = upcoming_blocks(&p, p.is_first ? field : from, number, next, e);
            arrive(&p, &s, from + start, number, arrival ? arrival + energy * p.length : 0);
            if (!target) {
                cross_plane(&p, &s, from + start, field + start, number, arrival != 0,
                            departure ? departure + energy * p.length : 0, thickness,
                            materials + p.first_material + energy * p.material_count);
                continue;
            }
            weighing how = {.column_profile = column_profile ? column_profile + energy * p.keep_count : 0,
                            .begins = e == 0};
            if (!p.wants_field) {
                lanes row_weight =
                    p.weight * (row_profile ? row_weights(row_profile + energy * p.line_count, r) : (lanes)1);
                how.first_weight = row_weight * weights[energy * p.channels];
                how.last_weight = row_weight * weights[(energy + 1) * p.channels - 1];
            }
            for (int first = 0; first < stages->span; first += WIDTH) {
                get_chunk(&p, &s, from + start, number, first, arrival != 0);
                if (p.wants_field)
                    write_field(&p, &s, first, arrival != 0, r, target + offset + 2 * e * pixels);
                else
                    add_intensity(&p, &s, first, &how, sums);
            }
        }
        for (int c = 0; target && !p.wants_field && c < p.channels; c++)
            add_to_image(&p, sums + c * p.length, r, target + offset + c * pixels);
    }
}

/* Turns maps of `size` into [material][strip][sample][lane] of `packed_size`, with zeros beyond them. A
 * work-item moves WIDTH rows of one material. */
kernel void fused_pack(global const float *maps, int2 size, int along_y, global lanes *packed,
                       int2 packed_size)
{
    int top = get_global_id(0) * WIDTH;
    maps += get_global_id(1) * size.x * size.y;
    packed += get_global_id(1) * packed_size.x * (packed_size.y / WIDTH);
    for (int left = 0; left < size.x; left += WIDTH) {
        lanes v[WIDTH];
        if (left + WIDTH <= size.x && top + WIDTH <= size.y) {
            UNROLL for (int k = 0; k < WIDTH; k++) v[k] =
                *(global const unaligned_lanes *)(maps + (top + k) * size.x + left);
        } else {
            for (int i = 0; i < WIDTH * WIDTH; i++) {
                int x = left + i % WIDTH, y = top + i / WIDTH;
                ((float *)v)[i] = x < size.x && y < size.y ? maps[y * size.x + x] : 0;
            }
        }
        if (!along_y)
            transpose(v);
        global lanes *to = along_y ? packed + left / WIDTH * packed_size.x + top
                                   : packed + top / WIDTH * packed_size.x + left;
        UNROLL for (int k = 0; k < WIDTH; k++) to[k] = v[k];
    }
}
