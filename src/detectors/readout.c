#include "base/memory.h"
#include "compute/kernel.h"
#include "detectors/clusters.h"
#include "detectors/panel.h"
#include "detectors/readout_state.h"

/* One step on one tile. */
struct pass {
    const struct syrisc_step *step;
    const struct syrisc_step_tables *tables;
    const struct syrisc_buffer *in, *out;
    const long *first;
    cl_int2 stream; /* of random numbers */
    double empty;
};

#define PAIR(values) SYRISC_INT2((values)[0], (values)[1])
#define FLOAT(value)                                                                                         \
    {                                                                                                        \
        SYRISC_ARGUMENT_VALUE, &(cl_float){(cl_float)(value)}, sizeof(cl_float), 0                           \
    }

static size_t pattern_bytes(const struct syrisc_pattern *pattern)
{
    return pattern->width * pattern->height * pattern->pages * sizeof(float);
}

/* The step that takes the pixels' means, and with them their sensitivities. The chain must end in a readout.
 */
static const struct syrisc_step *first_of_pixels(const struct syrisc_chain *chain)
{
    const struct syrisc_step *last = &chain->steps[chain->count - 1];
    return chain->count > 1 && last[-1].kind == SYRISC_STEP_COUNT ? last - 1 : last;
}

static size_t flat_bytes(const struct syrisc_readout_setup *finish, const struct syrisc_chain *chain)
{
    if (!syrisc_flaws_change_gain(&finish->detector->details->flaws))
        return 0;
    const long *size = first_of_pixels(chain)->from;
    return size[0] * size[1] * sizeof(float);
}

static bool has_band(const struct syrisc_step *step)
{
    return step->kind == SYRISC_STEP_ROWS || step->kind == SYRISC_STEP_COLUMNS;
}

size_t syrisc_readout_memory(const struct syrisc_readout_setup *finish)
{
    const struct syrisc_detector_details *details = finish->detector->details;
    struct syrisc_chain chain;
    syrisc_chain_plan(&chain, finish);
    size_t reals = 0, bytes = flat_bytes(finish, &chain) + pattern_bytes(&details->flaws.map);
    for (int slot = 0; slot < SYRISC_SUMS; slot++)
        reals += chain.reals[slot];
    for (const struct syrisc_step *step = chain.steps; step < chain.steps + chain.count; step++) {
        if (has_band(step)) {
            reals += syrisc_band_weight_count(&step->band);
            bytes += step->band.outputs * sizeof(int32_t);
        } else if (step->kind == SYRISC_STEP_MEASURED) {
            long reach[2];
            syrisc_blur_psf_reach(&details->blur, step->samples, reach);
            reals += (2 * reach[0] + 4) * (2 * reach[1] + 1);
        } else if (step->kind == SYRISC_STEP_APERTURE) {
            reals += step->planes * syrisc_aperture_size(&details->sharing, step->samples);
            bytes += sizeof(struct syrisc_clusters);
        } else if (step->kind == SYRISC_STEP_VARYING) {
            bytes += pattern_bytes(&details->blur.pattern);
        }
    }
    return bytes + reals * syrisc_real_size(finish->precision);
}

static bool upload_weights(struct syrisc_readout *self, struct syrisc_step_tables *tables,
                           const double *weights, size_t count, struct syrisc_error *err)
{
    enum syrisc_precision precision = self->finish.precision;
    tables->weights = syrisc_buffer_acquire(self->queue, count * syrisc_real_size(precision), err);
    return tables->weights &&
           syrisc_queue_write_reals(self->queue, tables->weights, 0, weights, count, precision, err);
}

static bool prepare_band(struct syrisc_readout *self, const struct syrisc_band *band,
                         struct syrisc_step_tables *tables, struct syrisc_error *err)
{
    size_t count = syrisc_band_weight_count(band);
    int32_t *starts = syrisc_calloc(band->outputs, sizeof *starts, err);
    double *weights = starts ? syrisc_calloc(count, sizeof *weights, err) : NULL;
    if (weights) {
        syrisc_band_fill(band, starts, weights);
        tables->starts = syrisc_buffer_upload(self->queue, starts, band->outputs * sizeof *starts, err);
    }
    bool ok = weights && tables->starts && upload_weights(self, tables, weights, count, err);
    free(starts);
    free(weights);
    return ok;
}

static bool upload_pattern(struct syrisc_readout *self, const struct syrisc_pattern *pattern,
                           struct syrisc_buffer **buffer, struct syrisc_error *err)
{
    if (pattern->values)
        *buffer = syrisc_buffer_upload(self->queue, pattern->values, pattern_bytes(pattern), err);
    return !pattern->values || *buffer;
}

static bool prepare_sharing(struct syrisc_readout *self, const struct syrisc_step *step,
                            struct syrisc_step_tables *tables, struct syrisc_error *err)
{
    const struct syrisc_sharing *sharing = &self->details->sharing;
    struct syrisc_clusters *clusters =
        syrisc_clusters_create(sharing, &self->finish.incidence.quanta, step->samples, err);
    bool ok =
        clusters &&
        upload_weights(self, tables, clusters->apertures,
                       step->planes * syrisc_aperture_size(sharing, step->samples), err) &&
        (self->clusters = syrisc_buffer_upload(self->queue, clusters->items, sizeof clusters->items, err));
    self->cluster_count = ok ? clusters->count : 0;
    free(clusters);
    return ok;
}

static bool prepare_step(struct syrisc_readout *self, const struct syrisc_step *step,
                         struct syrisc_step_tables *tables, struct syrisc_error *err)
{
    if (has_band(step))
        return prepare_band(self, &step->band, tables, err);
    if (step->kind == SYRISC_STEP_VARYING)
        return upload_pattern(self, &self->details->blur.pattern, &self->blur_map, err);
    if (step->kind == SYRISC_STEP_APERTURE)
        return prepare_sharing(self, step, tables, err);
    if (step->kind != SYRISC_STEP_MEASURED)
        return true;
    size_t count;
    double *weights = syrisc_blur_psf_weights(&self->details->blur, step->samples, &count, err);
    bool ok = weights && upload_weights(self, tables, weights, count, err);
    free(weights);
    return ok;
}

struct syrisc_readout *syrisc_readout_create(struct syrisc_queue *queue,
                                             const struct syrisc_readout_setup *finish,
                                             struct syrisc_error *err)
{
    struct syrisc_readout *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    *self = (struct syrisc_readout){
        .queue = queue, .finish = *finish, .details = finish->detector->details, .flat_first = {-1, -1}};
    syrisc_chain_plan(&self->chain, finish);
    for (int slot = 0; slot < SYRISC_SUMS; slot++) {
        size_t bytes = self->chain.reals[slot] * syrisc_real_size(finish->precision);
        if (bytes && !(self->scratch[slot] = syrisc_buffer_acquire(queue, bytes, err)))
            goto fail;
    }
    size_t flat = flat_bytes(finish, &self->chain);
    if (flat && !(self->flat = syrisc_buffer_acquire(queue, flat, err)))
        goto fail;
    if (!upload_pattern(self, &self->details->flaws.map, &self->gain_map, err))
        goto fail;
    for (size_t i = 0; i < self->chain.count; i++)
        if (!prepare_step(self, &self->chain.steps[i], &self->tables[i], err))
            goto fail;
    return self;
fail:
    syrisc_readout_destroy(self);
    return NULL;
}

void syrisc_readout_destroy(struct syrisc_readout *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->chain.count; i++) {
        syrisc_buffer_release(self->tables[i].starts);
        syrisc_buffer_release(self->tables[i].weights);
    }
    for (int slot = 0; slot < SYRISC_SUMS; slot++)
        syrisc_buffer_release(self->scratch[slot]);
    syrisc_buffer_release(self->blur_map);
    syrisc_buffer_release(self->gain_map);
    syrisc_buffer_release(self->clusters);
    syrisc_buffer_release(self->flat);
    free(self);
}

static struct syrisc_kernel *kernel_of(struct syrisc_readout *self, const char *file, const char *name,
                                       struct syrisc_error *err)
{
    struct syrisc_program program = {.file = file, .precision = self->finish.precision};
    return syrisc_kernel_get(self->queue, &program, name, err);
}

static struct syrisc_range range_of(const struct syrisc_step *step)
{
    return (struct syrisc_range){.global = {step->to[0], step->to[1], step->planes}};
}

/* The neighbouring samples of a row that one work-item takes, in the kernels that take several. */
static size_t lanes_of(const struct syrisc_readout *self)
{
    return syrisc_queue_info(self->queue)->is_gpu ? 1 : 16;
}

static struct syrisc_range range_in_lanes(const struct syrisc_readout *self, const struct syrisc_step *step)
{
    struct syrisc_range range = range_of(step);
    range.global[0] = syrisc_divide_up(range.global[0], lanes_of(self));
    return range;
}

static struct syrisc_kernel *noise_kernel(struct syrisc_readout *self, const char *file, const char *name,
                                          struct syrisc_error *err)
{
    struct syrisc_program program = {.file = file,
                                     .precision = self->finish.precision,
                                     .options = lanes_of(self) == 1 ? "-DWIDTH=1" : "-DWIDTH=16"};
    return syrisc_kernel_get(self->queue, &program, name, err);
}

/* The parameters with which every blur begins. */
#define IMAGES(pass)                                                                                         \
    SYRISC_BUFFER((pass)->in), SYRISC_BUFFER((pass)->out), PAIR((pass)->step->from), PAIR((pass)->step->to)
#define BAND(pass)                                                                                           \
    SYRISC_BUFFER((pass)->tables->starts), SYRISC_BUFFER((pass)->tables->weights),                           \
        SYRISC_INT((pass)->step->band.taps), SYRISC_INT((pass)->step->band.pitch)

static bool bin(struct syrisc_readout *self, const struct pass *pass, struct syrisc_error *err)
{
    return syrisc_kernel_launch(
        kernel_of(self, "detectors/bin.cl", "bin", err), range_of(pass->step),
        SYRISC_ARGUMENTS(IMAGES(pass), PAIR(pass->step->first), PAIR(pass->step->samples)), err);
}

static bool band(struct syrisc_readout *self, const struct pass *pass, struct syrisc_error *err)
{
    const char *name = pass->step->kind == SYRISC_STEP_ROWS ? "band_rows" : "band_columns";
    return syrisc_kernel_launch(kernel_of(self, "detectors/band.cl", name, err),
                                range_in_lanes(self, pass->step),
                                SYRISC_ARGUMENTS(IMAGES(pass), SYRISC_INT(self->finish.periodic), BAND(pass),
                                                 SYRISC_INT(lanes_of(self))),
                                err);
}

static bool mix(struct syrisc_readout *self, const struct pass *pass, struct syrisc_error *err)
{
    return syrisc_kernel_launch(kernel_of(self, "detectors/mix.cl", "mix_in", err), range_of(pass->step),
                                SYRISC_ARGUMENTS(SYRISC_BUFFER(pass->in), SYRISC_BUFFER(pass->out),
                                                 PAIR(pass->step->to), SYRISC_REAL(pass->step->share),
                                                 SYRISC_INT(pass->step->part > 0)),
                                err);
}

/* A layer stops its share of the X-rays. They are drawn that much larger, since mixing scales them. */
static bool draw_xrays(struct syrisc_readout *self, const struct pass *pass, struct syrisc_error *err)
{
    const struct syrisc_step *step = pass->step;
    uint64_t seed = self->finish.seed + step->part * UINT64_C(0x9E3779B97F4A7C15);
    long origin[2];
    for (int axis = 0; axis < 2; axis++)
        origin[axis] = pass->first[axis] * step->samples[axis] - step->first[axis];
    return syrisc_kernel_launch(
        noise_kernel(self, "detectors/noise.cl", "draw_xrays", err), range_in_lanes(self, step),
        SYRISC_ARGUMENTS(SYRISC_BUFFER(pass->in), SYRISC_BUFFER(pass->out), PAIR(step->to),
                         SYRISC_REAL((double)(step->samples[0] * step->samples[1]) / step->share),
                         SYRISC_VALUE(seed), SYRISC_VALUE(pass->stream), PAIR(origin)),
        err);
}

void syrisc_readout_window_reach(const struct syrisc_readout *self, const struct syrisc_step *step,
                                 long reach[2])
{
    for (int axis = 0; axis < 2; axis++)
        reach[axis] = syrisc_aperture_reach(&self->details->sharing, step->samples, axis);
    if (step->kind != SYRISC_STEP_APERTURE)
        syrisc_blur_psf_reach(&self->details->blur, step->samples, reach);
}

static bool blur_measured(struct syrisc_readout *self, const struct pass *pass, struct syrisc_error *err)
{
    const struct syrisc_step *step = pass->step;
    bool is_aperture = step->kind == SYRISC_STEP_APERTURE;
    long reach[2];
    syrisc_readout_window_reach(self, step, reach);
    return syrisc_kernel_launch(kernel_of(self, "detectors/window.cl", "blur_measured", err), range_of(step),
                                SYRISC_ARGUMENTS(IMAGES(pass), SYRISC_INT(self->finish.periodic),
                                                 PAIR(step->first), PAIR(step->samples),
                                                 SYRISC_BUFFER(pass->tables->weights), PAIR(reach),
                                                 SYRISC_INT(is_aperture)),
                                err);
}

static bool blur_varying(struct syrisc_readout *self, const struct pass *pass, struct syrisc_error *err)
{
    const struct syrisc_step *step = pass->step;
    const struct syrisc_blur *blur = &self->details->blur;
    return syrisc_kernel_launch(
        kernel_of(self, "detectors/window.cl", "blur_varying", err), range_of(step),
        SYRISC_ARGUMENTS(
            IMAGES(pass), SYRISC_INT(self->finish.periodic), PAIR(step->first), PAIR(step->samples),
            SYRISC_INT(blur->is_disk), SYRISC_REAL(blur->width[0] * (double)step->samples[0]),
            SYRISC_REAL(blur->width[1] * (double)step->samples[1]), SYRISC_REAL(SYRISC_BLUR_SIGMAS),
            SYRISC_BUFFER(self->blur_map), SYRISC_INT2(blur->pattern.width, blur->pattern.height),
            SYRISC_INT(blur->pattern.pages), PAIR(pass->first), PAIR(self->finish.detector->pixels)),
        err);
}

bool syrisc_readout_warp(struct syrisc_readout *self, const struct syrisc_step *step, const long first[2],
                         const struct syrisc_buffer *in, const struct syrisc_buffer *out, bool back,
                         struct syrisc_error *err)
{
    const struct syrisc_readout_setup *finish = &self->finish;
    const struct syrisc_panel_gain gain = syrisc_panel_gain(finish->detector, &finish->incidence);
    struct syrisc_warp map = syrisc_panel_warp(finish->detector, finish->incidence.source);
    double(*rows)[3] = map.rows;
    for (int axis = 0; axis < 2; axis++) {
        double samples = (double)step->samples[axis],
               input = (double)(first[axis] * step->samples[axis] - step->first[axis]) + 0.5,
               output = input + (double)finish->stray[axis] * samples;
        for (int k = 0; k < 3; k++)
            rows[axis][k] = rows[axis][k] * samples - input * rows[2][k];
        for (int k = 0; k < 3; k++) {
            rows[k][axis] /= samples;
            rows[k][2] += rows[k][axis] * output;
        }
    }
#define ROW(k) SYRISC_COORD(rows[k][0]), SYRISC_COORD(rows[k][1]), SYRISC_COORD(rows[k][2])
    return syrisc_kernel_launch(
        kernel_of(self, "detectors/warp.cl", "warp", err), range_of(step),
        SYRISC_ARGUMENTS(SYRISC_BUFFER(in), SYRISC_BUFFER(out), PAIR(step->from), PAIR(step->to), ROW(0),
                         ROW(1), ROW(2), SYRISC_REAL(gain.factor), SYRISC_REAL(gain.power), SYRISC_INT(back)),
        err);
}

static bool warp(struct syrisc_readout *self, const struct pass *pass, struct syrisc_error *err)
{
    return syrisc_readout_warp(self, pass->step, pass->first, pass->in, pass->out, false, err);
}

/* Of the pixels around a tile that a step reads. */
#define RIM(step) SYRISC_INT2(((step)->from[0] - (step)->to[0]) / 2, ((step)->from[1] - (step)->to[1]) / 2)

bool syrisc_readout_update_flat(struct syrisc_readout *self, const long first[2], struct syrisc_error *err)
{
    if (!self->flat || (first[0] == self->flat_first[0] && first[1] == self->flat_first[1]))
        return true;
    const struct syrisc_readout_setup *finish = &self->finish;
    const struct syrisc_flaws *flaws = &self->details->flaws;
    const long *size = first_of_pixels(&self->chain)->from;
    const long corner[2] = {first[0] - (size[0] - finish->tile[0]) / 2,
                            first[1] - (size[1] - finish->tile[1]) / 2};
    if (!syrisc_kernel_launch(
            kernel_of(self, "detectors/flaws.cl", "make_flat", err),
            (struct syrisc_range){.global = {size[0], size[1]}},
            SYRISC_ARGUMENTS(SYRISC_BUFFER(self->flat), PAIR(size), PAIR(corner),
                             PAIR(finish->detector->pixels), SYRISC_VALUE(finish->detector->flaw_seed),
                             FLOAT(flaws->gain_spread), FLOAT(flaws->spot_cell), FLOAT(flaws->spot_radius[0]),
                             FLOAT(flaws->spot_radius[1]), FLOAT(flaws->spot_gain),
                             SYRISC_BUFFER(self->gain_map), SYRISC_INT2(flaws->map.width, flaws->map.height)),
            err))
        return false;
    self->flat_first[0] = first[0];
    self->flat_first[1] = first[1];
    return true;
}

static bool count_photons(struct syrisc_readout *self, const struct pass *pass, struct syrisc_error *err)
{
    const struct syrisc_dead_time *dead_time = &self->details->dead_time;
    struct syrisc_range range = range_in_lanes(self, pass->step);
    range.global[2] = 1;
    return syrisc_readout_update_flat(self, pass->first, err) &&
           syrisc_kernel_launch(
               noise_kernel(self, "detectors/counts.cl", "count_photons", err), range,
               SYRISC_ARGUMENTS(IMAGES(pass), SYRISC_INT(self->finish.periodic), RIM(pass->step),
                                SYRISC_INT(pass->step->planes), SYRISC_BUFFER(self->flat),
                                SYRISC_BUFFER(self->clusters), SYRISC_INT(self->cluster_count),
                                SYRISC_REAL(dead_time->share), SYRISC_INT(dead_time->is_paralysable),
                                SYRISC_INT(self->details->noise), SYRISC_VALUE(self->finish.seed),
                                SYRISC_VALUE(pass->stream), PAIR(pass->first)),
               err);
}

static bool read_out(struct syrisc_readout *self, const struct pass *pass, struct syrisc_error *err)
{
    const struct syrisc_detector *detector = self->finish.detector;
    const struct syrisc_electronics *electronics = &self->details->electronics;
    const struct syrisc_flaws *flaws = &self->details->flaws;
    bool is_noisy = self->details->noise, takes_means = pass->step == first_of_pixels(&self->chain);
    double gain = detector->is_relative && is_noisy && pass->empty > 0 ? 1 / pass->empty : electronics->gain;
    return syrisc_readout_update_flat(self, pass->first, err) &&
           syrisc_kernel_launch(
               noise_kernel(self, "detectors/noise.cl", "read_out", err), range_in_lanes(self, pass->step),
               SYRISC_ARGUMENTS(SYRISC_BUFFER(pass->in), SYRISC_BUFFER(pass->out), PAIR(pass->step->to),
                                SYRISC_INT(pass->step->channels),
                                SYRISC_INT(detector->is_digital ? syrisc_sample_size(detector->sample) : 0),
                                SYRISC_BUFFER(takes_means ? self->flat : NULL),
                                SYRISC_INT(takes_means && is_noisy && electronics->is_counted),
                                SYRISC_REAL(electronics->dark), SYRISC_REAL(electronics->well),
                                SYRISC_REAL(is_noisy ? electronics->read_noise : 0), SYRISC_REAL(gain),
                                SYRISC_REAL(electronics->offset),
                                SYRISC_REAL(electronics->bits ? 0 : -INFINITY),
                                SYRISC_REAL(syrisc_electronics_top(electronics)), FLOAT(flaws->zingers),
                                SYRISC_REAL(flaws->zinger_height), SYRISC_VALUE(self->finish.seed),
                                SYRISC_VALUE(pass->stream), PAIR(pass->first)),
               err);
}

bool syrisc_readout_run(struct syrisc_readout *self, struct syrisc_buffer *sums, double empty,
                        const struct syrisc_frame *frame, size_t distance, const long first[2],
                        struct syrisc_buffer *pixels, struct syrisc_error *err)
{
    static bool (*const launchers[])(struct syrisc_readout *, const struct pass *,
                                     struct syrisc_error *) = {[SYRISC_STEP_BIN] = bin,
                                                               [SYRISC_STEP_ROWS] = band,
                                                               [SYRISC_STEP_COLUMNS] = band,
                                                               [SYRISC_STEP_XRAYS] = draw_xrays,
                                                               [SYRISC_STEP_MEASURED] = blur_measured,
                                                               [SYRISC_STEP_VARYING] = blur_varying,
                                                               [SYRISC_STEP_MIX] = mix,
                                                               [SYRISC_STEP_WARP] = warp,
                                                               [SYRISC_STEP_APERTURE] = blur_measured,
                                                               [SYRISC_STEP_COUNT] = count_photons,
                                                               [SYRISC_STEP_READOUT] = read_out};
    const struct syrisc_readout_setup *finish = &self->finish;
    if (!self->chain.count)
        return syrisc_queue_copy(self->queue, sums, 0, pixels, 0,
                                 finish->tile[0] * finish->tile[1] * syrisc_real_size(finish->precision),
                                 err);
    const struct syrisc_buffer *slots[] = {[SYRISC_SUMS] = sums, [SYRISC_PIXELS] = pixels};
    for (int slot = 0; slot < SYRISC_SUMS; slot++)
        slots[slot] = self->scratch[slot];
    struct pass pass = {
        .first = first, .stream = {{(cl_int)syrisc_frame_key(frame), (cl_int)distance}}, .empty = empty};
    for (size_t i = 0; i < self->chain.count; i++) {
        pass.step = &self->chain.steps[i];
        pass.tables = &self->tables[i];
        pass.in = slots[pass.step->in];
        pass.out = slots[pass.step->out];
        if (!launchers[pass.step->kind](self, &pass, err))
            return false;
    }
    return true;
}
