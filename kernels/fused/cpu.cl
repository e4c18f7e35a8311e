/* The passes of a CPU over the field. Each work-item is a worker with scratch memory of its own, and takes
 * strips of WIDTH lines until none is left. The field lies in blocks of WIDTH x WIDTH samples, which every
 * pass transposes in place, so that the next finds its own lines in the lanes. */
#include "fused/cpu_strip.cl"
#include "fused/pass.cl"
#include "fused/transmission.cl"

INLINE void transpose(lanes *v)
{
    UNROLL for (int size = 1; size < WIDTH; size *= 2)
    {
        lanes mixed[WIDTH];
        UNROLL for (int k = 0; k < WIDTH / 2; k++)
        {
            mixed[k] = (lanes)(v[2 * k].even, v[2 * k + 1].even);
            mixed[k + WIDTH / 2] = (lanes)(v[2 * k].odd, v[2 * k + 1].odd);
        }
        UNROLL for (int k = 0; k < WIDTH; k++) v[k] = mixed[k];
    }
}

/* Rows of the caller's images begin anywhere. */
typedef lanes unaligned_lanes __attribute__((aligned(4)));

/* Where sample `first` of a strip lies in the field; a multiple of WIDTH. */
INLINE int block_index(const pass *p, int number, int first)
{
    return p->along_y ? first * p->blocks_across + number * WIDTH : number * WIDTH * p->blocks_along + first;
}

/* A chunk's blocks: each begins at `block` in the chunk, and at `at` in the line. */
#define FOR_EACH_BLOCK(block, at, s, first)                                                                  \
    for (int at = first, block = 0; at < (s)->length; at += (s)->stages->span, block += WIDTH)

INLINE void clear_padding(const pass *p, global wave *block, int at)
{
    for (int i = max(p->extent - at, 0); i < WIDTH; i++)
        block[i] = wave_of(0, 0);
}

INLINE errand strip_errand(const pass *p, global const wave *field, int number, int first, int count)
{
    int skipped = first / WIDTH * WIDTH;
    return errand_for(field + block_index(p, number, skipped), block_index(p, 0, WIDTH),
                      first + count - skipped);
}

OUT_OF_LINE void read_chunk(const pass *p, const strip *s, global const wave *field, int number, int first)
{
    FOR_EACH_BLOCK(block, at, s, first)
    {
        global wave *to = s->chunk + block;
        if (at < p->extent) {
            global const wave *from = field + block_index(p, number, at);
            UNROLL for (int k = 0; k < WIDTH; k++) to[k] = from[k];
        }
        clear_padding(p, to, at);
    }
}

/* Only a chunk with padding needs a copy. */
INLINE void enter_from_field(const pass *p, const strip *s, global const wave *field, int number, int first)
{
    int span = s->stages->span;
    if (s->length - span + first + WIDTH <= p->extent) {
        enter(s, first, field + block_index(p, number, first), block_index(p, 0, span));
    } else {
        read_chunk(p, s, field, number, first);
        enter(s, first, s->chunk, WIDTH);
    }
}

INLINE void stream(lanes value, global lanes *to)
{
#if IS_CPU && __has_builtin(__builtin_nontemporal_store)
    /* The empty statements keep the compiler from merging this with a plain store in another branch. */
    __asm__ volatile("");
    __builtin_nontemporal_store(value, to);
    __asm__ volatile("");
#else
    *to = value;
#endif
}

OUT_OF_LINE void write_chunk(const pass *p, const strip *s, global wave *field, int number, int first,
                             bool is_swapped)
{
    FOR_EACH_BLOCK(block, at, s, first)
    {
        if (at + WIDTH <= p->keep_first || at >= p->keep_first + p->keep_count)
            continue;
        for (int part = 0; part < 2; part++) {
            global const lanes *from = (global const lanes *)(s->chunk + block) + (part ^ is_swapped);
            global lanes *to = (global lanes *)(field + block_index(p, number, at)) + part;
            lanes v[WIDTH];
            UNROLL for (int k = 0; k < WIDTH; k++) v[k] = from[2 * k];
            transpose(v);
            if (p->streams) {
                UNROLL for (int k = 0; k < WIDTH; k++) stream(v[k], to + 2 * k);
            } else {
                UNROLL for (int k = 0; k < WIDTH; k++) to[2 * k] = v[k];
            }
        }
    }
}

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
    FOR_EACH_BLOCK(block, at, s, first)
    {
        for (int i = 0; i < WIDTH && at < p->extent; i += AT_ONCE)
            transmit_some(p, s->chunk + block + i, is_swapped, thickness + at + i, materials);
        clear_padding(p, s->chunk + block, at);
    }
}

/* The rows of the image that a strip holds: lanes from `first_lane` to before `end_lane`. */
typedef struct {
    int row_of_lane_0, first_lane, end_lane;
} rows;

INLINE rows rows_of(const pass *p, int number)
{
    int row = number * WIDTH - p->first_line;
    return (rows){row, max(-row, 0), min(p->line_count - row, WIDTH)};
}

INLINE lanes row_weights(global const float *profile, rows r)
{
    lanes weights = 1;
    for (int lane = r.first_lane; lane < r.end_lane; lane++)
        ((float *)&weights)[lane] = profile[r.row_of_lane_0 + lane];
    return weights;
}

/* How one energy's intensity goes into the sums, which are ordered [channel][kept sample]. */
typedef struct {
    lanes first_weight, last_weight; /* of one or two channels */
    global const float *column_profile;
    bool begins;
} weighing;

OUT_OF_LINE void add_intensity(const pass *p, const strip *s, int first, const weighing *how,
                               global lanes *sums)
{
    weighing w = *how;
    global lanes *last_sums = p->channels == 2 ? sums + p->length : 0;
    FOR_EACH_BLOCK(block, at, s, first)
    {
        int start = at - p->keep_first;
        global const wave *samples = s->chunk + block;
        for (int i = max(start, 0), end = min(start + WIDTH, p->keep_count); i < end; i++) {
            lanes value = intensity(samples[i - start]);
            if (w.column_profile)
                value *= w.column_profile[i];
            sums[i] = w.begins ? w.first_weight * value : sums[i] + w.first_weight * value;
            if (last_sums)
                last_sums[i] = w.begins ? w.last_weight * value : last_sums[i] + w.last_weight * value;
        }
    }
}

OUT_OF_LINE void add_to_image(const pass *p, global const lanes *sums, rows r, global float *image)
{
    int first = 0, width = p->keep_count;
    for (; first + WIDTH <= width; first += WIDTH) {
        lanes v[WIDTH];
        UNROLL for (int k = 0; k < WIDTH; k++) v[k] = sums[first + k];
        transpose(v);
        UNROLL for (int lane = 0; lane < WIDTH; lane++) if (lane >= r.first_lane && lane < r.end_lane) *
            (global unaligned_lanes *)(image + (r.row_of_lane_0 + lane) * width + first) += v[lane];
    }
    for (; first < width; first++)
        for (int lane = r.first_lane; lane < r.end_lane; lane++)
            image[(r.row_of_lane_0 + lane) * width + first] += ((global const float *)(sums + first))[lane];
}

OUT_OF_LINE void write_field(const pass *p, const strip *s, int first, bool is_swapped, rows r,
                             global float *image)
{
    FOR_EACH_BLOCK(block, at, s, first)
    {
        int start = at - p->keep_first;
        for (int i = max(start, 0); i < min(start + WIDTH, p->keep_count); i++)
            for (int lane = r.first_lane; lane < r.end_lane; lane++)
                for (int part = 0; part < 2; part++)
                    image[2 * ((r.row_of_lane_0 + lane) * p->keep_count + i) + part] =
                        ((global const float *)(s->chunk + block + i -
                                                start))[(part ^ is_swapped) * WIDTH + lane];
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
INLINE errand upcoming_blocks(const pass *p, global const wave *field, int number, int next, int e)
{
    size_t step = p->field_size / WIDTH;
    if (p->is_first)
        return strip_errand(p, field + e * step, number, p->keep_first, p->streams ? 0 : p->keep_count);
    if (e + 1 < p->energy_count)
        return strip_errand(p, field + (e + 1) * step, number, 0, p->extent);
    return strip_errand(p, field, max(next, 0), 0, next < 0 ? 0 : p->extent);
}

/* Ends a hop but for its outer stage. A factor is NULL where its hop has no length. */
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

INLINE void cross_plane(const pass *p, strip *s, global wave *field, int number, bool has_travelled,
                        global const float2 *departure, global const lanes *thickness,
                        global const material *materials)
{
    int span = s->stages->span;
    for (int first = 0; first < span; first += WIDTH) {
        get_chunk(p, s, field, number, first, has_travelled);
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

/* Crosses a plane, or with a target records. */
kernel void fused_pass(pass p, global wave *field, global const float2 *twiddles, global const stage *stages,
                       int piece, global wave *scratch, volatile global int *counter,
                       global const float2 *arrival, global const float2 *departure, global const lanes *maps,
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
        for (int e = 0; e < p.energy_count; e++) {
            size_t energy = p.first_energy + e;
            global wave *own_field = field + (size_t)e * (p.field_size / WIDTH);
            s.upcoming = upcoming_blocks(&p, field, number, next, e);
            arrive(&p, &s, own_field, number, arrival ? arrival + energy * p.length : 0);
            if (!target) {
                cross_plane(&p, &s, own_field, number, arrival != 0,
                            departure ? departure + energy * p.length : 0, maps + number * p.length,
                            materials + p.first_material + energy * p.material_count);
                continue;
            }
            weighing how = {.column_profile = column_profile ? column_profile + energy * p.keep_count : 0,
                            .begins = e == 0};
            if (!p.wants_field) {
                lanes row_weight =
                    row_profile ? row_weights(row_profile + energy * p.line_count, r) : (lanes)1;
                how.first_weight = row_weight * weights[energy * p.channels];
                how.last_weight = row_weight * weights[(energy + 1) * p.channels - 1];
            }
            for (int first = 0; first < stages->span; first += WIDTH) {
                get_chunk(&p, &s, own_field, number, first, arrival != 0);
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
