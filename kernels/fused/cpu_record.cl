/* Takes a CPU's chunks to the caller's image. */
#include "fused/cpu_field.cl"

/* Rows of the caller's images begin anywhere. */
typedef lanes unaligned_lanes __attribute__((aligned(4)));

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
    FOR_EACH_BLOCK (block, at, s, first) {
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
    FOR_EACH_BLOCK (block, at, s, first) {
        int start = at - p->keep_first;
        for (int i = max(start, 0); i < min(start + WIDTH, p->keep_count); i++)
            for (int lane = r.first_lane; lane < r.end_lane; lane++)
                for (int part = 0; part < 2; part++)
                    image[2 * ((r.row_of_lane_0 + lane) * p->keep_count + i) + part] =
                        ((global const float *)(s->chunk + block + i -
                                                start))[(part ^ is_swapped) * WIDTH + lane];
    }
}
