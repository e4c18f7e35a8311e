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

INLINE void clear_padding(const pass *p, global wave *samples)
{
    for (int i = p->extent; i < p->length; i++)
        samples[i] = wave_of(0, 0);
}

INLINE errand strip_errand(const pass *p, global const wave *field, int number, int first, int count)
{
    int skipped = first / WIDTH * WIDTH;
    return errand_for(field + block_index(p, number, skipped), block_index(p, 0, WIDTH),
                      first + count - skipped);
}

/* Strips along x lie in one piece, with room for the padding, and need no copy. */
OUT_OF_LINE global const wave *read_strip(const pass *p, global wave *field, int number, global wave *samples)
{
    if (!p->along_y)
        samples = field + block_index(p, number, 0);
    for (int first = 0; p->along_y && first < p->extent; first += WIDTH) {
        global const wave *block = field + block_index(p, number, first);
        UNROLL for (int k = 0; k < WIDTH; k++) samples[first + k] = block[k];
    }
    clear_padding(p, samples);
    return samples;
}

OUT_OF_LINE void write_strip(const pass *p, global wave *field, int number, global const wave *samples,
                             bool is_swapped)
{
    for (int first = p->keep_first / WIDTH * WIDTH; first < p->keep_first + p->keep_count; first += WIDTH) {
        for (int part = 0; part < 2; part++) {
            global const lanes *from = (global const lanes *)(samples + first) + (part ^ is_swapped);
            global lanes *to = (global lanes *)(field + block_index(p, number, first)) + part;
            lanes v[WIDTH];
            UNROLL for (int k = 0; k < WIDTH; k++) v[k] = from[2 * k];
            transpose(v);
            UNROLL for (int k = 0; k < WIDTH; k++) to[2 * k] = v[k];
        }
    }
}

#define AT_ONCE 4 /* independent polynomials, which hide each other's latency */

OUT_OF_LINE void transmit(const pass *p, global const wave *from, global wave *samples, bool is_swapped,
                          global const lanes *thickness, global const material *materials)
{
    for (int first = 0; first < p->extent; first += AT_ONCE) {
        exponent sums[AT_ONCE] = {{0, 0}};
        if (p->material_count) {
            UNROLL for (int k = 0; k < AT_ONCE; k++) sums[k] =
                exponent_of(materials[0], thickness[first + k]);
        }
        for (int m = 1; m < p->material_count; m++) {
            global const lanes *map = thickness + (size_t)m * (p->map_size / WIDTH) + first;
            UNROLL for (int k = 0; k < AT_ONCE; k++) sums[k] = exponent_plus(sums[k], materials[m], map[k]);
        }
        wave v[AT_ONCE];
        UNROLL for (int k = 0; k < AT_ONCE; k++) v[k] = transmission(sums[k]);
        if (!p->is_first) {
            UNROLL for (int k = 0; k < AT_ONCE; k++) v[k] =
                times_wave(v[k], is_swapped ? swapped(from[first + k]) : from[first + k]);
        }
        UNROLL for (int k = 0; k < AT_ONCE; k++) samples[first + k] = v[k];
    }
    clear_padding(p, samples);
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

OUT_OF_LINE void add_intensity(const pass *p, global const wave *kept, global const float *weights, rows r,
                               global const float *column_profile, global const float *row_profile,
                               global lanes *sums, bool begins)
{
    lanes row_weight = row_profile ? row_weights(row_profile, r) : (lanes)1;
    lanes first_weight = row_weight * weights[0], last_weight = row_weight * weights[p->channels - 1];
    global lanes *last_sums = p->channels == 2 ? sums + p->length : 0;
    for (int i = 0, count = p->keep_count; i < count; i++) {
        lanes value = intensity(kept[i]);
        if (column_profile)
            value *= column_profile[i];
        sums[i] = begins ? first_weight * value : sums[i] + first_weight * value;
        if (last_sums)
            last_sums[i] = begins ? last_weight * value : last_sums[i] + last_weight * value;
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

OUT_OF_LINE void write_field(const pass *p, global const wave *kept, bool is_swapped, rows r,
                             global float *image)
{
    for (int i = 0; i < p->keep_count; i++)
        for (int lane = r.first_lane; lane < r.end_lane; lane++)
            for (int part = 0; part < 2; part++)
                image[2 * ((r.row_of_lane_0 + lane) * p->keep_count + i) + part] =
                    ((global const float *)(kept + i))[(part ^ is_swapped) * WIDTH + lane];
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
        return strip_errand(p, field + e * step, number, p->keep_first, p->keep_count);
    if (e + 1 < p->energy_count)
        return strip_errand(p, field + (e + 1) * step, number, 0, p->extent);
    return strip_errand(p, field, max(next, 0), 0, next < 0 ? 0 : p->extent);
}

/* Crosses a plane, or with a target records. A factor is NULL where its hop has no length. */
kernel void fused_pass(pass p, global wave *field, global const float2 *twiddles, global const stage *stages,
                       int piece, global wave *scratch, volatile global int *counter,
                       global const float2 *arrival, global const float2 *departure, global const lanes *maps,
                       global const material *materials, global const float *weights,
                       global const float *column_profile, global const float *row_profile,
                       global float *target, long offset)
{
    strip s = {scratch + get_global_id(0) * 2 * p.length, twiddles, stages, p.length, piece};
    global lanes *sums = (global lanes *)(s.samples + p.length);
    size_t pixels = (size_t)p.line_count * p.keep_count;
    for (int number = take_strip(&p, counter), next; number != NONE_LEFT;
         number = next == NOT_TAKEN ? take_strip(&p, counter) : next) {
        next = take_ahead(&p, counter, number);
        rows r = rows_of(&p, number);
        for (int e = 0; e < p.energy_count; e++) {
            size_t energy = p.first_energy + e;
            global wave *own_field = field + (size_t)e * (p.field_size / WIDTH);
            global const wave *line = p.is_first ? s.samples : read_strip(&p, own_field, number, s.samples);
            s.upcoming = upcoming_blocks(&p, field, number, next, e);
            if (arrival) {
                convolve(&s, line, arrival + energy * p.length);
                line = s.samples;
            }
            if (!target) {
                transmit(&p, line, s.samples, arrival != 0, maps + number * p.length,
                         materials + p.first_material + energy * p.material_count);
                if (departure)
                    convolve(&s, s.samples, departure + energy * p.length);
                write_strip(&p, own_field, number, s.samples, departure != 0);
            } else if (p.wants_field) {
                write_field(&p, line + p.keep_first, arrival != 0, r, target + offset + 2 * e * pixels);
            } else {
                add_intensity(&p, line + p.keep_first, weights + energy * p.channels, r,
                              column_profile ? column_profile + energy * p.keep_count : 0,
                              row_profile ? row_profile + energy * p.line_count : 0, sums, e == 0);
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
