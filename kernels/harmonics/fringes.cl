/* Multiplies envelopes on the common grid by their harmonics, and adds them to the image. */
#include "lanes.cl"

/* The twin of struct fringe_numbers in src/engine/fringes.c. The envelopes cover a part of the image, and one
 * more cell to each side. */
typedef struct {
    int size_x, size_y, first_x, first_y, image_x, image_y;
    int axis, first_envelope, envelope_count, is_empty, first_plane, channels, has_slopes;
    float weights[2];
} numbers;

typedef struct {
    real_lanes re, im;
} complex_lanes;

/* A line's real parts are followed by its imaginary ones. */
INLINE complex_lanes line_at(global const real *line, int axis, int2 at, int length)
{
    if (axis)
        return (complex_lanes){line[at.y], line[length + at.y]};
    return (complex_lanes){LOAD_LANES(line + at.x), LOAD_LANES(line + length + at.x)};
}

/* A row of `table` has three lines across the bars, which weigh the envelope and its differences along x and
 * y, and then its carrier along the bars. */
kernel void add_fringes(numbers p, global const real *envelopes, global const int *first_rows,
                        global const real *table, global real *image)
{
    int2 own = (int2)(get_global_id(0) * WIDTH, get_global_id(1)), at = own + (int2)(p.first_x, p.first_y);
    if (own.x >= p.size_x || own.y >= p.size_y)
        return;
    int width = p.size_x + 2, count = min(p.size_x - own.x, WIDTH);
    int across = p.axis ? p.image_y : p.image_x, along = p.axis ? p.image_x : p.image_y;
    size_t area = (size_t)width * (p.size_y + 2);
    envelopes += (size_t)(own.y + 1) * width + own.x + 1;
    real_lanes sum = 0;
    for (int e = 0; e < p.envelope_count; e++, envelopes += p.is_empty ? 0 : 2 * area) {
        complex_lanes values[3] = {{LOAD_LANES(envelopes), LOAD_LANES(envelopes + area)}};
        UNROLL for (int i = 1; i < 3; i++)
        {
            int step = i == 1 ? 1 : width;
            values[i] =
                (complex_lanes){LOAD_LANES(envelopes + step) - LOAD_LANES(envelopes - step),
                                LOAD_LANES(envelopes + area + step) - LOAD_LANES(envelopes + area - step)};
        }
        for (int row = first_rows[p.first_envelope + e]; row < first_rows[p.first_envelope + e + 1]; row++) {
            global const real *lines = table + (size_t)row * (6 * across + 2 * along);
            complex_lanes all = {0, 0}, carrier = line_at(lines + 6 * across, !p.axis, at, along);
            UNROLL for (int i = 0; i < 3; i++)
            {
                if (i && !(p.has_slopes & i))
                    continue;
                complex_lanes weight = line_at(lines + 2 * i * across, p.axis, at, across);
                all.re += weight.re * values[i].re - weight.im * values[i].im;
                all.im += weight.re * values[i].im + weight.im * values[i].re;
            }
            sum += all.re * carrier.re - all.im * carrier.im;
        }
    }
    for (int c = 0; c < p.channels; c++) {
        global real *cells = image + ((size_t)(p.first_plane + c) * p.image_y + at.y) * p.image_x + at.x;
        real_lanes light = sum * p.weights[c];
        if (count == WIDTH)
            STORE_LANES(LOAD_LANES(cells) + light, cells);
        for (int k = 0; count < WIDTH && k < count; k++)
            cells[k] += LANE(real, light, k);
    }
}
