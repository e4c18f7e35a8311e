#include "engine/fringes.h"
#include "base/hash.h"
#include "base/memory.h"
#include "compute/kernel.h"
#include "engine/block.h"
#include "engine/shears.h"
#include "plan/filters.h"
#include "propagation/host_fft.h"

enum { MOST_ROWS = 64, ROW_BYTES = 32 << 20 };
enum { ACROSS, ALONG };
/* A ray that moves by less than this share of the blur's standard deviation acts by its first moment. */
static const double NEAR = 0.15;

/* The twins of those in the kernels. Pairs go across the bars, and along them. */
struct link {
    cl_int input;
    cl_uint turns, rate;
};

struct fringe_numbers {
    cl_int samples[2], cells[2], phases[2], first_cell[2], image_steps[2];
    cl_int row_length, wraps, first_plane, first_row, first_filter, end_filter;
    cl_int steps, is_by_step, first_image, image_count, image_size, channels;
    cl_float weights[2];
};

/* The filters and coefficients that are costly to make again. */
struct syrisc_fringes {
    struct syrisc_table_cache tables;
};

enum {
    LINKS,
    CELLS = LINKS + 2,
    PHASES = CELLS + 2,
    ENVELOPES,
    SHADES,
    WEIGHTS,
    ROWS = WEIGHTS + 2,
    SHEARS,
    SHIFTS,
    BUFFERS
};

/* The work on one piece. */
struct job {
    struct syrisc_renderer *renderer;
    const struct syrisc_addition *addition;
    struct syrisc_filtering filtering;
    struct fringe_numbers numbers;
    struct syrisc_envelope_batch batch;
    struct syrisc_buffer *buffers[BUFFERS];
    const struct syrisc_buffer *tables[2];
    struct link *links[2]; /* of the filters to their rows, and of the rows to their planes */
    size_t counts[2];      /* of those */
    size_t rows_at_once, strong_planes;
    double totals[2]; /* of the energies' weights in each channel */
    double complex *phases;
};

void syrisc_fringes_destroy(struct syrisc_fringes *self)
{
    if (self)
        syrisc_table_cache_clear(&self->tables);
    free(self);
}

static int axis_of(const struct job *self, int direction)
{
    return self->renderer->plan->gratings->axis ^ direction;
}

static bool upload(struct job *self, int buffer, const void *data, size_t bytes, struct syrisc_error *err)
{
    syrisc_buffer_release(self->buffers[buffer]);
    return (self->buffers[buffer] = syrisc_buffer_upload(self->renderer->queue, data, bytes, err));
}

/* The cells that the piece's samples reach. False where there are none. */
static bool find_cells(struct job *self)
{
    const struct syrisc_plan *plan = self->renderer->plan;
    const struct syrisc_piece *piece = &self->renderer->piece;
    const struct syrisc_raster *image = self->addition->target;
    for (int direction = 0; direction < 2; direction++) {
        int axis = axis_of(self, direction);
        double samples = self->addition->pass->samples[axis];
        long count = piece->beamline.axes[axis].keep_count;
        double reach =
            plan->beamline.periodic ? INFINITY : (double)syrisc_filter_reach(plan, axis, samples) + 1;
        double ratio = image->samples[axis] / samples;
        double low = fmax(floor(((double)piece->first[axis] - reach) * ratio), (double)image->first[axis]);
        double high = fmin(ceil(((double)(piece->first[axis] + count) + reach) * ratio),
                           (double)(image->first[axis] + image->size[axis]));
        self->filtering.first[axis] = (long)low;
        self->filtering.count[axis] = (long)(high - low);
        self->numbers.samples[direction] = (cl_int)count;
        self->numbers.cells[direction] = (cl_int)(high - low);
        self->numbers.phases[direction] = (cl_int)syrisc_filter_phases(&self->filtering, axis);
        self->numbers.first_cell[direction] = (cl_int)((long)low - image->first[axis]);
        self->numbers.image_steps[direction] = axis ? (cl_int)image->size[0] : 1;
    }
    return self->numbers.cells[0] > 0 && self->numbers.cells[1] > 0;
}

static bool upload_cells(struct job *self, int direction, struct syrisc_error *err)
{
    int axis = axis_of(self, direction);
    size_t count = (size_t)self->filtering.count[axis];
    struct syrisc_filtered_cell *cells = syrisc_calloc(count, sizeof *cells, err);
    if (cells)
        syrisc_filter_cells(&self->filtering, axis, self->renderer->piece.first[axis], cells);
    bool ok = cells && upload(self, CELLS + direction, cells, count * sizeof *cells, err);
    free(cells);
    return ok;
}

static cl_uint whole_turns(double turns)
{
    return (cl_uint)llround((turns - floor(turns)) * 0x1p32);
}

static struct link link_of(const struct job *self, int direction, size_t input, const double carrier[2])
{
    const struct syrisc_plan *plan = self->renderer->plan;
    int axis = axis_of(self, direction);
    return (struct link){
        (cl_int)input,
        whole_turns(carrier[axis] * syrisc_cell_centre(plan, axis, self->filtering.first[axis])),
        whole_turns(carrier[axis] * plan->pixel[axis] / (double)plan->grid.samples[axis])};
}

static bool link_up(struct job *self, struct syrisc_error *err)
{
    const struct syrisc_gratings *gratings = self->renderer->plan->gratings;
    enum syrisc_summing summing = self->filtering.summing;
    bool by_harmonic = summing == SYRISC_ENERGIES_FIRST;
    size_t steps = (size_t)self->numbers.steps, count = gratings->harmonic_count;
    self->counts[ALONG] = by_harmonic ? count : gratings->row_count;
    self->counts[ACROSS] = summing == SYRISC_HARMONICS_FIRST ? gratings->row_count * steps : count;
    self->batch.plane_count = by_harmonic ? count : gratings->envelope_count;
    if (!(self->links[ACROSS] = syrisc_calloc(self->counts[0] + self->counts[1], sizeof(struct link), err)))
        return false;
    self->links[ALONG] = self->links[ACROSS] + self->counts[ACROSS];
    for (size_t i = 0; i < count; i++) {
        const struct syrisc_harmonic *own = &gratings->harmonics[i];
        size_t row = by_harmonic ? i : own->row, plane = by_harmonic ? i : own->envelope;
        self->links[ALONG][row] = link_of(self, ALONG, plane, own->carrier);
        if (summing != SYRISC_HARMONICS_FIRST)
            self->links[ACROSS][i] = link_of(self, ACROSS, row, own->carrier);
        for (size_t step = 0; summing == SYRISC_HARMONICS_FIRST && step < steps; step++)
            self->links[ACROSS][row * steps + step].input = (cl_int)row;
        self->strong_planes = own->envelope < gratings->strong_count ? plane + 1 : self->strong_planes;
    }
    for (int direction = 0; direction < 2; direction++)
        if (!upload(self, LINKS + direction, self->links[direction],
                    self->counts[direction] * sizeof(struct link), err) ||
            !upload_cells(self, direction, err))
            return false;
    return true;
}

/* What planes need that sum the energies. */
static bool prepare_sums(struct job *self, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->renderer->plan;
    size_t channels = plan->beamline.channels, energies = plan->terms.count,
           count = plan->gratings->harmonic_count;
    cl_int *envelopes = syrisc_calloc(count, sizeof *envelopes, err);
    cl_float *weights = envelopes ? syrisc_calloc(energies, sizeof *weights, err) : NULL;
    for (size_t i = 0; weights && i < count; i++)
        envelopes[i] = (cl_int)plan->gratings->harmonics[i].envelope;
    bool ok = weights && upload(self, ENVELOPES, envelopes, count * sizeof *envelopes, err) &&
              (self->buffers[SHADES] = syrisc_shades_upload(self->renderer, err));
    for (size_t channel = 0; ok && channel < channels; channel++) {
        for (size_t i = 0; i < energies; i++)
            self->totals[channel] += plan->terms.weights[i * channels + channel];
        for (size_t i = 0; i < energies; i++)
            weights[i] =
                (cl_float)(plan->terms.weights[i * channels + channel] / fmax(self->totals[channel], 1e-300));
        ok = upload(self, WEIGHTS + (int)channel, weights, energies * sizeof *weights, err);
    }
    free(envelopes);
    free(weights);
    self->batch.envelopes = self->buffers[ENVELOPES];
    self->batch.shades = self->buffers[SHADES];
    return ok;
}

/* Leaves the geometry at the last step. */
static bool set_phases(struct job *self, struct syrisc_error *err)
{
    struct syrisc_renderer *renderer = self->renderer;
    const struct syrisc_plan *plan = renderer->plan;
    size_t steps = (size_t)self->numbers.steps, count = plan->gratings->harmonic_count * steps;
    cl_float2 *table = syrisc_calloc(count, sizeof *table, err);
    if (!table ||
        !(self->filtering.phases = self->phases = syrisc_calloc(count, sizeof *self->phases, err))) {
        free(table);
        return false;
    }
    struct syrisc_frame frame = *renderer->task->frame;
    frame.number -= syrisc_plan_step(plan, &frame);
    for (size_t step = 0; step < steps; step++, frame.number++) {
        syrisc_geometry_arrange(&renderer->geometry, &frame, frame.time, (double[]){0, 0}, 0);
        for (size_t i = step; i < count; i += steps) {
            const struct syrisc_harmonic *own = &plan->gratings->harmonics[i / steps];
            self->phases[i] = own->copies * syrisc_turn(syrisc_harmonic_phase(plan->gratings, own->orders,
                                                                              renderer->geometry.poses));
            table[i] = (cl_float2){{(float)creal(self->phases[i]), (float)cimag(self->phases[i])}};
        }
    }
    bool ok = upload(self, PHASES, table, count * sizeof *table, err);
    free(table);
    return ok;
}

static uint64_t key_of(const struct job *self, int direction)
{
    const struct syrisc_filtering *own = &self->filtering;
    int axis = axis_of(self, direction);
    size_t shades[2] = {0, 0};
    if (direction == ACROSS)
        syrisc_filter_shades(own, shades);
    const double words[] = {direction,
                            own->summing,
                            (double)own->energy,
                            own->along,
                            direction == ACROSS ? own->point : 0,
                            (double)shades[0],
                            (double)shades[1],
                            own->pass->samples[axis],
                            own->pass->phase[axis]};
    uint64_t key = syrisc_hash(1, words, sizeof words);
    if (direction == ALONG || own->summing != SYRISC_HARMONICS_FIRST)
        return key;
    key = syrisc_hash(key, (long[]){own->first[axis], own->count[axis]}, 2 * sizeof(long));
    return syrisc_hash(key, own->phases,
                       own->plan->gratings->harmonic_count * (size_t)self->numbers.steps *
                           sizeof *own->phases);
}

static bool find_tables(struct job *self, size_t energy, struct syrisc_error *err)
{
    struct syrisc_renderer *renderer = self->renderer;
    struct syrisc_table_cache *cache = &renderer->fringes->tables;
    bool is_summed = self->filtering.summing == SYRISC_ENERGIES_FIRST;
    struct syrisc_cached_table *table;
    if (cache->bytes > renderer->room / 4) {
        if (!syrisc_queue_finish(renderer->queue, err))
            return false;
        syrisc_table_cache_clear(cache);
    }
    /* A table cannot be cut as a piece can, so it may take more than this queue's room. */
    const struct syrisc_device_info *info = syrisc_queue_info(renderer->queue);
    size_t most = SYRISC_MIN(info->memory / 2, info->max_allocation);
    self->filtering.energy = is_summed ? 0 : energy;
    for (int direction = 0; direction < 2; direction++) {
        if (!(table = syrisc_table_cache_find(cache, key_of(self, direction), err)))
            return false;
        size_t bytes = 0;
        void *data = NULL;
        if (!table->buffer &&
            !(data = syrisc_filter_table(&self->filtering, axis_of(self, direction), most, &bytes, err)))
            renderer->lacks_room = err->status == SYRISC_BAD_INPUT;
        bool ok = table->buffer ||
                  (data && syrisc_table_cache_fill(cache, table, renderer->queue, data, bytes, err));
        free(data);
        if (!ok)
            return false;
        self->tables[direction] = table->buffer;
    }
    if (!is_summed)
        return true;
    if (!(table =
              syrisc_table_cache_find(cache, syrisc_hash(2, &self->filtering.along, sizeof(double)), err)))
        return false;
    if (!table->buffer && (table->buffer = syrisc_coefficients_upload(renderer, self->filtering.along, err)))
        cache->bytes += table->buffer->bytes;
    return (self->batch.coefficients = table->buffer);
}

/* The first of the links from `first` on whose input is not below `end`. */
static size_t links_until(const struct job *self, int direction, size_t first, size_t end)
{
    while (first < self->counts[direction] && (size_t)self->links[direction][first].input < end)
        first++;
    return first;
}

static struct syrisc_kernel *kernel_of(const struct job *self, const char *name, struct syrisc_error *err)
{
    return syrisc_kernel_in_lanes(self->renderer->queue, "harmonics/fringes.cl",
                                  self->renderer->plan->beamline.precision, name, err);
}

/* Adds the rows that wait, up to `end`. */
static bool add_rows(struct job *self, size_t end, struct syrisc_error *err)
{
    struct fringe_numbers *numbers = &self->numbers;
    numbers->first_filter = numbers->end_filter;
    numbers->end_filter = (cl_int)links_until(self, ACROSS, (size_t)numbers->first_filter, end);
    bool ok = syrisc_kernel_launch(
        kernel_of(self, "add_fringes", err),
        syrisc_range_in_lanes(self->renderer->queue, (size_t)numbers->cells[ALONG],
                              (size_t)numbers->cells[ACROSS], 1),
        SYRISC_ARGUMENTS(SYRISC_VALUE(*numbers), SYRISC_BUFFER(self->buffers[ROWS]),
                         SYRISC_BUFFER(self->buffers[LINKS + ACROSS]), SYRISC_BUFFER(self->tables[ACROSS]),
                         SYRISC_BUFFER(self->buffers[CELLS + ACROSS]), SYRISC_BUFFER(self->buffers[PHASES]),
                         SYRISC_BUFFER(self->addition->target->buffer)),
        err);
    numbers->first_row = (cl_int)end;
    return ok && syrisc_renderer_advance(self->renderer, 0, err);
}

static bool filter_rows(struct job *self, const struct syrisc_buffer *planes, size_t first, size_t end,
                        struct syrisc_error *err)
{
    const struct fringe_numbers *numbers = &self->numbers;
    return syrisc_kernel_launch(
        kernel_of(self, "filter_rows", err),
        syrisc_range_in_lanes(self->renderer->queue, (size_t)numbers->samples[ACROSS],
                              (size_t)numbers->cells[ALONG], end - first),
        SYRISC_ARGUMENTS(SYRISC_VALUE(*numbers), SYRISC_BUFFER(planes),
                         SYRISC_BUFFER(self->buffers[LINKS + ALONG]), SYRISC_BUFFER(self->tables[ALONG]),
                         SYRISC_BUFFER(self->buffers[CELLS + ALONG]), SYRISC_BUFFER(self->buffers[ROWS]),
                         SYRISC_INT(first - (size_t)numbers->first_row)),
        err);
}

/* Records and filters the first `count` planes of the batch's energies. */
static bool add_planes(struct job *self, size_t count, bool refracts, struct syrisc_error *err)
{
    struct syrisc_envelope_batch *batch = &self->batch;
    size_t step = syrisc_envelopes_at_once(self->renderer->propagator), row = 0;
    size_t strong = refracts ? self->strong_planes : 0;
    self->numbers.first_row = self->numbers.end_filter = 0;
    for (size_t first = 0; first < count; first += step) {
        batch->planes = (struct syrisc_batch){first, SYRISC_MIN(step, count - first)};
        batch->refracted = first < strong ? SYRISC_MIN(batch->planes.count, strong - first) : 0;
        const struct syrisc_buffer *planes = syrisc_envelopes_record(self->renderer->propagator, batch, err);
        if (!planes)
            return false;
        self->numbers.first_plane = (cl_int)first;
        for (size_t end = links_until(self, ALONG, row, first + batch->planes.count); row < end;) {
            size_t full = (size_t)self->numbers.first_row + self->rows_at_once, last = SYRISC_MIN(end, full);
            if (!filter_rows(self, planes, row, last, err) || (last == full && !add_rows(self, last, err)))
                return false;
            row = last;
        }
    }
    return row == (size_t)self->numbers.first_row || add_rows(self, row, err);
}

/* Where energies are summed first, the variance needs planes of its own, but only the strong ones. */
static bool add_energies(struct job *self, struct syrisc_batch energies, bool refracts, double share,
                         struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->renderer->plan;
    const struct syrisc_terms *terms = &plan->terms;
    bool is_summed = self->filtering.summing == SYRISC_ENERGIES_FIRST;
    size_t channels = plan->beamline.channels;
    for (size_t first = energies.first, end; first < energies.first + energies.count; first = end) {
        for (end = first + 1;
             is_summed && end < energies.first + energies.count && terms->bins[end] == terms->bins[first];)
            end++;
        self->batch.energies = (struct syrisc_batch){first, end - first};
        if (!find_tables(self, first, err))
            return false;
        for (size_t channel = 0; channel < (is_summed ? channels : 1); channel++) {
            self->batch.weights = self->buffers[WEIGHTS + channel];
            self->numbers.first_image = (cl_int)(terms->bins[first] * channels + channel);
            self->numbers.channels = is_summed ? 1 : (cl_int)channels;
            for (size_t i = 0; i < (size_t)self->numbers.channels; i++)
                self->numbers.weights[i] =
                    (cl_float)(self->addition->factor * share *
                               (is_summed ? self->totals[channel] : terms->weights[first * channels + i]));
            if (!add_planes(self, channel ? self->strong_planes : self->batch.plane_count, refracts, err))
                return false;
        }
    }
    return true;
}

static bool add_arrangement(struct job *self, double share, struct syrisc_error *err)
{
    struct syrisc_renderer *renderer = self->renderer;
    const struct syrisc_plan *plan = renderer->plan;
    const struct syrisc_axis *axes = renderer->piece.beamline.axes;
    struct syrisc_addition later = *self->addition;
    bool is_empty = !later.share && !syrisc_entrance_maps(plan) &&
                    syrisc_geometry_is_empty(&renderer->geometry, &renderer->piece);
    for (int i = SHEARS; i <= SHIFTS; i++) {
        syrisc_buffer_release(self->buffers[i]);
        self->buffers[i] = NULL;
    }
    if (!is_empty && !syrisc_shears_upload(renderer, later.pass, &self->buffers[SHEARS],
                                           &self->buffers[SHIFTS], self->batch.reach, err))
        return false;
    self->batch.table = self->buffers[SHEARS];
    self->batch.shifts = self->buffers[SHIFTS];
    for (int axis = 0; axis < 2 && !plan->entrance.has_beam; axis++)
        self->batch.profiles[axis] = renderer->beam.profiles[axis];
    renderer->is_loaded = false;
    for (size_t first = 0; first < plan->terms.count; first += renderer->piece.batch, later.surveys = false) {
        struct syrisc_batch energies = {first, SYRISC_MIN(renderer->piece.batch, plan->terms.count - first)};
        if ((!is_empty && !syrisc_renderer_propagate(renderer, energies, NULL, &later, 0, err)) ||
            !add_energies(self, energies, !is_empty && !later.pass->method->wraps, share, err) ||
            !syrisc_renderer_advance(
                renderer, (double)axes[0].extent * (double)axes[1].extent * (double)energies.count, err))
            return false;
    }
    return !self->addition->surveys || syrisc_cells_survey(renderer, self->addition, is_empty, share, err);
}

static bool begin(struct job *self, struct syrisc_error *err)
{
    struct syrisc_renderer *renderer = self->renderer;
    const struct syrisc_plan *plan = renderer->plan;
    const struct syrisc_raster *image = self->addition->target;
    struct fringe_numbers *numbers = &self->numbers;
    double middle[2], tilt[2], to_source = plan->experiment->source.distance;
    for (int axis = 0; axis < 2; axis++)
        middle[axis] = (double)renderer->task->first[axis] + (double)renderer->tiling->tile[axis] / 2;
    syrisc_tilt_at(plan, middle, tilt);
    self->filtering.along = isfinite(to_source) ? tilt[axis_of(self, ALONG)] * to_source : 0;
    for (int axis = 0; axis < 2 && plan->gratings->is_linear; axis++)
        self->batch.near[axis] =
            NEAR * plan->grid.sensitivities[axis].sigma * self->addition->pass->samples[axis];
    self->batch.axis = plan->gratings->axis;
    self->batch.envelope_count = plan->gratings->envelope_count;
    numbers->row_length =
        (cl_int)syrisc_round_up((size_t)numbers->cells[ALONG], syrisc_queue_lanes(renderer->queue));
    numbers->wraps = plan->beamline.periodic;
    numbers->steps = (cl_int)syrisc_plan_steps(plan);
    numbers->is_by_step = self->filtering.summing == SYRISC_HARMONICS_FIRST;
    numbers->image_count = (cl_int)(plan->layers * plan->beamline.channels);
    numbers->image_size = (cl_int)(image->size[0] * image->size[1]);
    size_t row = 2 * (size_t)numbers->samples[ACROSS] * (size_t)numbers->row_length *
                 syrisc_real_size(plan->beamline.precision);
    self->rows_at_once =
        SYRISC_MAX(SYRISC_MIN(SYRISC_MIN(ROW_BYTES, renderer->room / 16) / row, MOST_ROWS), 1);
    return (renderer->fringes || (renderer->fringes = syrisc_calloc(1, sizeof *renderer->fringes, err))) &&
           (self->buffers[ROWS] =
                syrisc_buffer_acquire_roughly(renderer->queue, self->rows_at_once * row, true, err)) &&
           link_up(self, err) && set_phases(self, err) &&
           (self->filtering.summing != SYRISC_ENERGIES_FIRST || prepare_sums(self, err));
}

bool syrisc_fringes_add_piece(struct syrisc_renderer *renderer, const struct syrisc_addition *addition,
                              struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    const struct syrisc_axis *axes = renderer->piece.beamline.axes;
    struct job job = {
        renderer, addition,
        .filtering = {plan, addition->pass, .summing = syrisc_filter_summing(plan, addition->pass)}};
    if (!find_cells(&job))
        return true;
    bool ok = begin(&job, err);
    for (size_t i = 0; ok && i < renderer->instant_count * plan->point_count; i++) {
        const struct syrisc_source_point *point = &plan->points[i % plan->point_count];
        const struct syrisc_instant *instant = &renderer->instants[i / plan->point_count];
        syrisc_geometry_arrange(&renderer->geometry, renderer->task->frame, instant->time, point->position,
                                0);
        job.filtering.point = plan->gratings->splits_source ? point->position[plan->gratings->axis] : 0;
        ok = syrisc_beam_aim(&renderer->beam, &renderer->piece, addition->pass, instant->time, err) &&
             add_arrangement(&job, point->weight * instant->weight, err);
    }
    renderer->outcome.samples += (double)axes[0].extent * (double)axes[1].extent;
    for (size_t i = 0; i < BUFFERS; i++)
        syrisc_buffer_release(job.buffers[i]);
    free(job.links[ACROSS]);
    free(job.phases);
    return ok;
}
