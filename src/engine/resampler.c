#include "engine/resampler.h"
#include "base/hash.h"
#include "base/memory.h"
#include "compute/kernel.h"

/* Radians, below which a turned square's shadow is a box. */
static const double NO_SKEW = 1e-4;
enum { MOST_POINTS = 3 * 48 };
enum { ROWS_ON_CPU = 8 }; /* the twin of ROWS in kernels/engine/resample.cl */

/* The twin of `band` in kernels/engine/resample.cl. Output j takes `taps` inputs from
 * start + (j + turn) / period x stride + j x slope / 2^16 on, with the weights of row (j + turn) % period. */
struct band {
    cl_int start, turn, period, stride, slope, taps;
    cl_int inputs, first_output, outputs, wraps;
};

/* The twin of `outlet` there: the planes that a band's outputs go to, and where in them. */
struct outlet {
    cl_int size[2], first[2], adds;
};

static long floor_divide(long value, long step)
{
    return value / step - (value % step < 0);
}

static size_t plane_count(const struct syrisc_resampler *self)
{
    return self->planes ? self->planes : syrisc_plan_images(self->plan) * self->plan->beamline.channels;
}

/* The transpose of a band is one too, whose period is the stride. Frees the weights. */
static double *transpose(double *weights, size_t period, size_t stride, size_t *taps,
                         struct syrisc_error *err)
{
    size_t cycles = syrisc_divide_up(*taps, stride), row = syrisc_round_up(cycles * period, 4);
    double *turned = syrisc_calloc(row * stride + SYRISC_MOST_LANES, sizeof *turned, err);
    for (size_t j = 0; turned && j < period; j++)
        for (size_t tap = 0; tap < *taps; tap++)
            turned[tap % stride * row + (cycles - 1 - tap / stride) * period + j] =
                weights[j * syrisc_round_up(*taps, 4) + tap];
    *taps = cycles * period;
    free(weights);
    return turned;
}

/* With a `stride`, those of the transpose. */
static bool make_weights(const struct syrisc_resampler *self, struct syrisc_cached_table *table,
                         const struct syrisc_sensitivity *cell, double in, double out, double phase,
                         long period, long slope, long stride, struct syrisc_error *err)
{
    double reach = syrisc_sensitivity_reach(cell, in) * in, step = in / out;
    long first = (long)ceil(0.5 * step - reach - phase) - (slope > 0),
         last = (long)floor((slope ? 0.5 : (double)period - 0.5) * step + reach - phase) + (slope ? 3 : 0);
    size_t taps = (size_t)(last - first + 1), row = syrisc_round_up(taps, 4), count = row * (size_t)period;
    double *weights = syrisc_calloc(count + SYRISC_MOST_LANES, sizeof *weights, err);
    for (long j = 0; weights && j < period; j++)
        syrisc_sensitivity_weights(
            cell, in, ((double)(first + (j * slope >> 16)) + phase) / in - ((double)j + 0.5) / out, taps,
            weights + j * row);
    if (weights && stride) {
        weights = transpose(weights, (size_t)period, (size_t)stride, &taps, err);
        count = syrisc_round_up(taps, 4) * (size_t)stride;
    }
    table->numbers[0] = (int)first;
    table->numbers[1] = (int)taps;
    if (weights &&
        (table->buffer = syrisc_buffer_upload_reals(self->queue, weights, count + SYRISC_MOST_LANES,
                                                    self->plan->beamline.precision, err)))
        self->cache->bytes += table->buffer->bytes;
    free(weights);
    return table->buffer;
}

static struct syrisc_cached_table *find_weights(const struct syrisc_resampler *self,
                                                const struct syrisc_sensitivity *cell, double in, double out,
                                                double phase, long period, long slope, long stride,
                                                struct syrisc_error *err)
{
    const double key[] = {in,
                          out,
                          phase,
                          (double)period,
                          (double)stride,
                          cell->box,
                          cell->sigma,
                          cell->smooths,
                          cell->sharpens,
                          cell->skew,
                          cell->is_literal + 2 * cell->is_pointwise + 4 * cell->is_stepped};
    struct syrisc_cached_table *table =
        syrisc_table_cache_find(self->cache, syrisc_hash(2, key, sizeof key), err);
    return table && (table->buffer ||
                     make_weights(self, table, cell, in, out, phase, period, slope, stride, err))
               ? table
               : NULL;
}

/* Samples that fit walls have no period in common with the cells, so each output has weights of its own. */
static bool plan_uneven_band(const struct syrisc_resampler *self, const struct syrisc_raster *from,
                             const struct syrisc_sensitivity *cell, const struct syrisc_raster *to, int axis,
                             struct band *band, const struct syrisc_buffer **weights,
                             struct syrisc_error *err)
{
    double in = from->samples[axis], out = to->samples[axis], reach = syrisc_sensitivity_reach(cell, in);
    double low = ((double)from->first[axis] + from->phase[axis]) / in,
           high = low + (double)from->size[axis] / in;
    long first = SYRISC_MAX((long)floor((low - reach) * out), to->first[axis]);
    long count = SYRISC_MIN((long)ceil((high + reach) * out), to->first[axis] + to->size[axis]) - first;
    double border = ((double)first / out - low) * in, whole = floor(border);
    long slope = lround(ldexp(in / out, 16));
    *band = (struct band){0};
    if (count < 1)
        return true;
    const struct syrisc_cached_table *table =
        find_weights(self, cell, in, out, whole - border, count, slope, 0, err);
    if (!table)
        return false;
    *weights = table->buffer;
    *band = (struct band){.start = (cl_int)whole + table->numbers[0],
                          .period = (cl_int)count,
                          .slope = (cl_int)slope,
                          .taps = table->numbers[1],
                          .inputs = (cl_int)from->size[axis],
                          .first_output = (cl_int)(first - to->first[axis]),
                          .outputs = (cl_int)count};
    return true;
}

static bool plan_band(const struct syrisc_resampler *self, const struct syrisc_raster *from,
                      const struct syrisc_sensitivity *cell, const struct syrisc_raster *to, int axis,
                      bool back, struct band *band, const struct syrisc_buffer **weights,
                      struct syrisc_error *err)
{
    double in = from->samples[axis], out = to->samples[axis], common = in, other = out;
    if (in > 1 && in != floor(in))
        return plan_uneven_band(self, from, cell, to, axis, band, weights, err);
    while (other > 0) {
        double rest = fmod(common, other);
        common = other;
        other = rest;
    }
    long period = (long)fmax(out / common, 1), stride = (long)(in / common),
         whole = (long)floor(from->phase[axis]);
    double phase = cell->is_literal ? 0.5 : from->phase[axis] - (double)whole;
    const struct syrisc_cached_table *table =
        find_weights(self, cell, in, out, phase, period, 0, back ? stride : 0, err);
    if (!table)
        return false;
    *weights = table->buffer;
    long start = table->numbers[0] - whole - from->first[axis], taps = table->numbers[1];
    bool wraps = self->plan->beamline.periodic;
    if (back) {
        long cycle = floor_divide(-start, stride);
        *band = (struct band){.start = (cl_int)((cycle + 1) * period - taps - to->first[axis]),
                              .turn = (cl_int)(-start - cycle * stride),
                              .period = (cl_int)stride,
                              .stride = (cl_int)period,
                              .taps = (cl_int)taps,
                              .inputs = (cl_int)to->size[axis],
                              .outputs = (cl_int)from->size[axis],
                              .wraps = wraps};
        return true;
    }
    long first = to->first[axis], end = first + to->size[axis];
    if (!wraps) {
        first = SYRISC_MAX(first, floor_divide(-start - taps, stride) * period);
        end = SYRISC_MIN(end, (floor_divide(from->size[axis] - start, stride) + 1) * period);
    }
    long cycle = floor_divide(first, period);
    *band = (struct band){(cl_int)(start + cycle * stride),
                          (cl_int)(first - cycle * period),
                          (cl_int)period,
                          (cl_int)stride,
                          0,
                          (cl_int)taps,
                          (cl_int)from->size[axis],
                          (cl_int)(first - to->first[axis]),
                          (cl_int)SYRISC_MAX(end - first, 0),
                          wraps};
    return true;
}

static struct syrisc_kernel *kernel_of(const struct syrisc_resampler *self, const char *name,
                                       struct syrisc_error *err)
{
    return syrisc_kernel_in_lanes(self->queue, "engine/resample.cl", self->plan->beamline.precision, name,
                                  err);
}

/* Along one axis, of so many lines. */
static bool apply_band(const struct syrisc_resampler *self, int axis, const struct band *band,
                       const struct syrisc_buffer *weights, const struct syrisc_buffer *in, size_t lines,
                       double factor, struct syrisc_buffer *out, struct outlet outlet,
                       struct syrisc_error *err)
{
    size_t size[2] = {lines, lines};
    size[axis] = (size_t)band->outputs;
    if (axis && syrisc_queue_lanes(self->queue) > 1)
        size[1] = syrisc_divide_up(size[1], ROWS_ON_CPU);
    return syrisc_kernel_launch(kernel_of(self, axis ? "resample_columns" : "resample_rows", err),
                                syrisc_range_in_lanes(self->queue, size[0], size[1], plane_count(self)),
                                SYRISC_ARGUMENTS(SYRISC_BUFFER(in), SYRISC_INT(lines), SYRISC_VALUE(*band),
                                                 SYRISC_BUFFER(weights), SYRISC_REAL(factor),
                                                 SYRISC_BUFFER(out), SYRISC_VALUE(outlet)),
                                err);
}

/* Columns come first, since devices read them faster than rows, unless they would grow. */
static bool resample(const struct syrisc_resampler *self, const struct syrisc_raster *from,
                     const struct syrisc_sensitivity cells[2], double factor, const struct syrisc_raster *to,
                     bool back, struct syrisc_error *err)
{
    struct band bands[2];
    const struct syrisc_buffer *weights[2];
    for (int axis = 0; axis < 2; axis++)
        if (!plan_band(self, from, &cells[axis], to, axis, back, &bands[axis], &weights[axis], err))
            return false;
    if (back) {
        const struct syrisc_raster *samples = from;
        from = to;
        to = samples;
    }
    if (!bands[0].outputs || !bands[1].outputs)
        return true;
    int axis = back || from->samples[1] >= to->samples[1];
    struct outlet halfway = {{(cl_int)from->size[0], (cl_int)from->size[1]}, {0, 0}, false};
    halfway.size[axis] = bands[axis].outputs;
    const struct outlet end = {
        {(cl_int)to->size[0], (cl_int)to->size[1]}, {bands[0].first_output, bands[1].first_output}, true};
    const struct band *first = &bands[axis];
    bool only_copies = cells[axis].is_literal && first->taps == 1 && first->period == 1 &&
                       first->stride == 1 && !first->start && first->outputs == first->inputs;
    if (only_copies)
        return apply_band(self, !axis, &bands[!axis], weights[!axis], from->buffer, (size_t)first->outputs,
                          factor, to->buffer, end, err);
    size_t reals = (size_t)halfway.size[0] * (size_t)halfway.size[1] * plane_count(self);
    struct syrisc_buffer *between =
        syrisc_buffer_acquire_roughly(self->queue, reals * syrisc_real_size(self->plan->beamline.precision),
                                      self->plan->beamline.is_patch, err);
    bool ok = between &&
              apply_band(self, axis, first, weights[axis], from->buffer, (size_t)from->size[!axis], 1,
                         between, halfway, err) &&
              apply_band(self, !axis, &bands[!axis], weights[!axis], between, (size_t)first->outputs, factor,
                         to->buffer, end, err);
    syrisc_buffer_release(between);
    return ok;
}

bool syrisc_resample(const struct syrisc_resampler *self, const struct syrisc_raster *from,
                     const struct syrisc_sensitivity cells[2], double factor, const struct syrisc_raster *to,
                     struct syrisc_error *err)
{
    return resample(self, from, cells, factor, to, false, err);
}

bool syrisc_resample_pass_back(const struct syrisc_resampler *self, const struct syrisc_pass *pass,
                               const struct syrisc_raster *from, double factor,
                               const struct syrisc_raster *to, struct syrisc_error *err)
{
    struct syrisc_sensitivity cells[2];
    syrisc_pass_sensitivities(self->plan, pass, cells);
    return resample(self, from, cells, factor, to, true, err);
}

/* The points over which a cell is averaged along one axis, as offsets and weights. Three of Gauss's stand for
 * the blur that only this axis has. */
static size_t list_points(const struct syrisc_sensitivity *cell, long parts, double extra, cl_float2 *points)
{
    size_t count = 0;
    for (long i = 0; i < parts; i++)
        for (int side = extra > 0 ? -1 : 0; side <= (extra > 0); side++) {
            double offset = cell->box * (((double)i + 0.5) / (double)parts - 0.5) + side * sqrt(3) * extra;
            points[count++] =
                (cl_float2){{(float)offset, (float)((extra > 0 ? (side ? 1 : 4) / 6.0 : 1) / (double)parts)}};
        }
    return count;
}

static bool gather_turned(const struct syrisc_resampler *self, const struct syrisc_pass *pass,
                          const struct syrisc_raster *turned, long parts, double factor,
                          const struct syrisc_raster *to, struct syrisc_error *err)
{
    const struct syrisc_sensitivity *cells = self->plan->grid.sensitivities;
    cl_float2 points[2 * MOST_POINTS];
    size_t counts[2], used = 0;
    struct syrisc_box box;
    for (int axis = 0; axis < 2; axis++) {
        double extra = sqrt(fmax(pow(cells[axis].sigma, 2) - pow(cells[!axis].sigma, 2), 0));
        used += counts[axis] = list_points(&cells[axis], parts, extra, points + used);
        box.low[axis] = (double)turned->first[axis] / turned->samples[axis];
        box.high[axis] = box.low[axis] + (double)turned->size[axis] / turned->samples[axis];
    }
    box = syrisc_box_turn(box, -pass->angle);
    long first[2], size[2];
    for (int axis = 0; axis < 2; axis++) {
        first[axis] = SYRISC_MAX((long)floor(box.low[axis] * to->samples[axis]) - to->first[axis], 0);
        size[axis] =
            SYRISC_MIN((long)ceil(box.high[axis] * to->samples[axis]) - to->first[axis], to->size[axis]) -
            first[axis];
    }
    double centre[2] = {((double)to->first[0] + 0.5) / to->samples[0],
                        ((double)to->first[1] + 0.5) / to->samples[1]};
    syrisc_turn_axes(pass->angle, centre, centre);
    const struct syrisc_buffer *table =
        syrisc_table_cache_upload(self->cache, self->queue, points, used * sizeof *points, err);
    return table &&
           syrisc_kernel_launch(
               kernel_of(self, "gather_turned", err),
               (struct syrisc_range){.global = {(size_t)SYRISC_MAX(size[0], 0),
                                                (size_t)SYRISC_MAX(size[1], 0), plane_count(self)}},
               SYRISC_ARGUMENTS(SYRISC_BUFFER(turned->buffer), SYRISC_INT2(turned->size[0], turned->size[1]),
                                SYRISC_INT2(turned->samples[0], turned->samples[1]),
                                SYRISC_COORD(centre[0] * turned->samples[0] - 0.5 - (double)turned->first[0]),
                                SYRISC_COORD(centre[1] * turned->samples[1] - 0.5 - (double)turned->first[1]),
                                SYRISC_COORD(cos(pass->angle)), SYRISC_COORD(sin(pass->angle)),
                                SYRISC_BUFFER(table), SYRISC_INT2(counts[0], counts[1]), SYRISC_REAL(factor),
                                SYRISC_BUFFER(to->buffer), SYRISC_INT2(to->size[0], to->size[1]),
                                SYRISC_INT2(to->samples[0], to->samples[1]), SYRISC_INT2(first[0], first[1])),
               err);
}

/* The blur that both axes share is the same at any angle, so it is applied along the pass's own. Each of the
 * points in a cell also gets the square that lies around it. Across an edge, only that square's true shadow
 * lets a few points add up to a sharp cell. */
static struct syrisc_sensitivity around_point(const struct syrisc_sensitivity cells[2],
                                              const struct syrisc_pass *pass,
                                              const struct syrisc_turned_grid *grid, int axis)
{
    double side = cells[0].box / (double)grid->points, pitch = 1 / (double)grid->samples[axis];
    double c = fabs(cos(pass->angle)), s = fabs(sin(pass->angle));
    struct syrisc_sensitivity around = {side, fmin(cells[0].sigma, cells[1].sigma), cells[0].smooths,
                                        .sharpens = pitch};
    if (grid->is_sharp && pass->samples[axis] * pitch > 1)
        around.sigma = fmax(around.sigma, 0.4 * pitch);
    if (grid->is_sharp && !axis && fmin(c, s) > NO_SKEW) {
        around.box = side * fmax(c, s);
        around.skew = side * fmin(c, s);
    }
    return around;
}

bool syrisc_resample_pass(const struct syrisc_resampler *self, const struct syrisc_pass *pass,
                          const struct syrisc_raster *from, double factor, const struct syrisc_raster *to,
                          struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    struct syrisc_sensitivity cells[2];
    syrisc_pass_sensitivities(plan, pass, cells);
    if (pass->angle == 0)
        return syrisc_resample(self, from, cells, factor, to, err);
    const struct syrisc_turned_grid grid = syrisc_turned_grid(plan, pass);
    struct syrisc_sensitivity along[2];
    struct syrisc_raster turned = {.phase = {0.5, 0.5}};
    size_t bytes = plane_count(self) * syrisc_real_size(plan->beamline.precision);
    for (int axis = 0; axis < 2; axis++) {
        double samples = turned.samples[axis] = (double)grid.samples[axis];
        double border = (double)(syrisc_pass_border(plan, pass, axis) - plan->grid.halo[axis]);
        along[axis] = around_point(cells, pass, &grid, axis);
        turned.first[axis] = (long)floor(
            (((double)from->first[axis] + from->phase[axis]) / from->samples[axis] - border) * samples);
        turned.size[axis] =
            (long)ceil(((double)from->size[axis] / from->samples[axis] + 2 * border) * samples);
        bytes *= (size_t)turned.size[axis];
    }
    bool ok = (turned.buffer = syrisc_buffer_acquire_roughly(self->queue, bytes, true, err)) &&
              syrisc_queue_zero(self->queue, turned.buffer, 0, bytes, err) &&
              syrisc_resample(self, from, along, 1, &turned, err) &&
              gather_turned(self, pass, &turned, grid.points, factor, to, err);
    syrisc_buffer_release(turned.buffer);
    return ok;
}

bool syrisc_add_rasters(const struct syrisc_resampler *self, const struct syrisc_raster *from, double factor,
                        const struct syrisc_raster *to, bool clips, struct syrisc_error *err)
{
    size_t width = (size_t)to->size[0], rows = (size_t)to->size[1] * plane_count(self);
    return syrisc_kernel_launch(
        kernel_of(self, "add_rasters", err), syrisc_range_in_lanes(self->queue, width, rows, 1),
        SYRISC_ARGUMENTS(SYRISC_BUFFER(from->buffer), SYRISC_REAL(factor), SYRISC_BUFFER(to->buffer),
                         SYRISC_INT2(width, rows), SYRISC_REAL(clips ? 0 : -INFINITY)),
        err);
}

bool syrisc_resample_to_pixels(const struct syrisc_resampler *self, const struct syrisc_raster *from,
                               struct syrisc_raster *to, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_sensitivity pixels[2] = {
        {1, fmin(plan->grid.left[0], (double)plan->grid.halo[0] / 4.5), .is_literal = true},
        {1, fmin(plan->grid.left[1], (double)plan->grid.halo[1] / 4.5), .is_literal = true}};
    size_t bytes =
        plane_count(self) * (size_t)(to->size[0] * to->size[1]) * syrisc_real_size(plan->beamline.precision);
    return syrisc_buffer_reserve(self->queue, &to->buffer, bytes, err) &&
           syrisc_queue_zero(self->queue, to->buffer, 0, bytes, err) &&
           syrisc_resample(self, from, pixels, 1, to, err);
}
