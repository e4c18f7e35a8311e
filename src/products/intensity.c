/* What the detector records. */
#include "base/clock.h"
#include "base/memory.h"
#include "detectors/panel.h"
#include "detectors/transpose.h"
#include "engine/field.h"
#include "engine/partial_sums.h"
#include "products/mean.h"

static bool complete(struct syrisc_plan *plan, struct syrisc_error *err)
{
    const struct syrisc_detector *detector = &plan->experiment->detector;
    struct syrisc_common_grid *grid = &plan->grid;
    plan->layers = detector->bins;
    plan->has_mean = plan->experiment->outputs.files[SYRISC_MEAN].count > 0;
    plan->scratch = plan->has_mean ? plan->layers : 0;
    plan->sample = detector->is_digital ? detector->sample : syrisc_real_sample(plan);
    syrisc_common_grid_make(grid, detector, plan->gratings ? (double[]){0, 0} : plan->source_blur,
                            syrisc_plan_refines(plan) || (plan->first.method->has_own_grid && plan->tolerance)
                                ? NULL
                                : SYRISC_WHOLE_SAMPLES(&plan->first));
    const struct syrisc_source *source = &plan->experiment->source;
    const struct syrisc_quanta quanta = {source->spectrum.count, source->spectrum.energies,
                                         source->spectrum.photons, plan->terms.filtering};
    if (plan->beamline.periodic && syrisc_panel_is_turned(detector))
        return syrisc_section_refuse(detector->section, "rotation", err,
                                     "the image of a turned panel does not repeat; use boundary = open");
    if (!syrisc_common_grid_light(grid, detector, quanta, source->distance + plan->distance, err))
        return false;
    /* The source blurs the envelopes and not the fringes, so the readout may take no part of that. */
    for (int axis = 0; axis < 2 && plan->gratings; axis++)
        grid->sensitivities[axis].sigma =
            hypot(grid->sensitivities[axis].sigma,
                  plan->source_blur[axis] / SYRISC_FWHM_PER_SIGMA / detector->pitch[axis]);
    if (SYRISC_MAX(grid->halo[0], grid->halo[1]) > SYRISC_MAX_BLUR_PIXELS && !plan->beamline.periodic)
        return syrisc_section_refuse(plan->experiment->source.section, "size", err,
                                     "the blur on the detector reaches over more than %d pixels",
                                     SYRISC_MAX_BLUR_PIXELS);
    for (int axis = 0; axis < 2 && plan->beamline.periodic; axis++)
        grid->halo[axis] = 0;
    /* Nothing lies between the samples along an axis without structure. */
    for (int axis = 0; axis < 2; axis++)
        grid->sensitivities[axis].is_literal |=
            plan->refinement.same_along[axis] && plan->refinement.coarsest[axis] == 1 &&
            grid->samples[axis] == 1 && grid->sensitivities[axis].box == 1;
    /* A turned pass takes cells that are alike along both axes, but for a little of the blur. */
    const struct syrisc_sensitivity *cells = grid->sensitivities;
    double narrow = fmax(fmin(cells[0].sigma, cells[1].sigma), cells[0].smooths / 2),
           wide = fmax(cells[0].sigma, cells[1].sigma);
    plan->refinement.may_turn &= grid->samples[0] == grid->samples[1] && cells[0].box == cells[1].box &&
                                 cells[0].smooths == cells[1].smooths && wide <= fmax(1.4 * narrow, 0.03);
    return true;
}

/* Adds the chunks in order, and keeps the sums now and then. */
static bool add_chunks(struct syrisc_renderer *self, size_t only, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_watcher *watcher = &self->watcher;
    size_t terms = syrisc_renderer_terms(self), chunks = syrisc_plan_chunks(plan, terms);
    size_t first = only == SYRISC_ALL_CHUNKS ? 0 : only,
           end = SYRISC_MIN(only == SYRISC_ALL_CHUNKS ? chunks : only + 1, chunks);
    size_t bytes = syrisc_sum_bytes(plan, self->tiling->tile), start = first;
    struct syrisc_saved_sums *saved = NULL;
    bool found = false, ok = syrisc_renderer_take_tile(self, self->task, err);
    if (ok && end - first > 1 && watcher->load)
        ok = (saved = syrisc_calloc(1, sizeof *saved + bytes, err)) &&
             watcher->load(watcher->user, saved, sizeof *saved + bytes, &found, err) &&
             (!found || syrisc_queue_write(self->queue, self->sums.buffer, 0, saved->sums, bytes, err));
    first = found ? saved->chunks : first;
    size_t before = terms * start / chunks, done = terms * first / chunks, all = terms * end / chunks;
    self->work = (struct syrisc_work){.done = (double)(done - before), (double)(all - before)};
    double saved_at = syrisc_now();
    for (size_t chunk = first; ok && chunk < end; chunk++) {
        const struct syrisc_addition addition = {&plan->first, terms * chunk / chunks,
                                                 terms * (chunk + 1) / chunks, 1,
                                                 .target = chunk > start ? &self->change : &self->sums};
        ok = (chunk == start || syrisc_renderer_zero(self, &self->change, err)) &&
             syrisc_renderer_add(self, &addition, err) &&
             (chunk == start ||
              syrisc_add_rasters(&self->resampler, &self->change, 1, &self->sums, false, err));
        if (!ok || !saved || chunk + 1 == end || syrisc_now() - saved_at < syrisc_checkpoint_seconds())
            continue;
        saved->chunks = chunk + 1;
        ok = syrisc_queue_read(self->queue, self->sums.buffer, 0, saved->sums, bytes, err) &&
             watcher->save(watcher->user, saved, sizeof *saved + bytes, err);
        saved_at = syrisc_now();
    }
    free(saved);
    return ok;
}

static bool render(struct syrisc_renderer *self, const struct syrisc_task *task, struct syrisc_error *err)
{
    if (!syrisc_renderer_zero(self, &self->sums, err))
        return false;
    if (task->frame->kind == SYRISC_DARK)
        return true;
    return syrisc_renderer_expose(self, err) &&
           (syrisc_plan_refines(self->plan)   ? syrisc_renderer_refine(self, err)
            : syrisc_plan_settles(self->plan) ? syrisc_field_settle(self, err)
                                              : add_chunks(self, task->chunk, err));
}

/* The sums of the task's frame, dimmed off the axis. A plan that is not refined has done that for each piece.
 */
static const struct syrisc_raster *frame_sums(struct syrisc_renderer *self, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_raster *sums = plan->later_steps ? &self->change : &self->sums;
    size_t all = syrisc_sum_bytes(plan, self->tiling->tile), bytes = all / syrisc_plan_steps(plan);
    if (plan->later_steps &&
        !(syrisc_buffer_reserve(self->queue, &self->change.buffer, all, err) &&
          syrisc_queue_copy(self->queue, self->sums.buffer, syrisc_plan_step(plan, self->task->frame) * bytes,
                            self->change.buffer, 0, bytes, err)))
        return NULL;
    double first[2], pitch[2];
    for (int axis = 0; axis < 2; axis++) {
        pitch[axis] = plan->pixel[axis] / (double)plan->grid.samples[axis];
        first[axis] = plan->corner[axis] + ((double)self->sums.first[axis] + 0.5) * pitch[axis];
    }
    return !syrisc_plan_refines(plan) ||
                   syrisc_beam_fall_off(&self->beam, sums->buffer, sums->size, first, pitch, err)
               ? sums
               : NULL;
}

bool syrisc_intensity_brightest(struct syrisc_renderer *self, double *signal, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    const long *tile = self->tiling->tile;
    struct syrisc_raster pixels = {.first = {self->task->first[0], self->task->first[1]},
                                   .size = {tile[0], tile[1]},
                                   .samples = {1, 1},
                                   .phase = {0.5, 0.5}};
    size_t area = (size_t)(tile[0] * tile[1]), count = plan->layers * plan->beamline.channels * area;
    size_t bytes = count * syrisc_real_size(plan->beamline.precision);
    void *values = syrisc_calloc(bytes, 1, err);
    const struct syrisc_raster *sums = values ? frame_sums(self, err) : NULL;
    bool ok = sums && syrisc_resample_to_pixels(&self->resampler, sums, &pixels, err) &&
              syrisc_queue_read(self->queue, pixels.buffer, 0, values, bytes, err);
    *signal = 0;
    for (size_t i = 0; ok && i < count; i++)
        if (i / area % plan->beamline.channels == 0)
            *signal = fmax(*signal, plan->beamline.precision == SYRISC_DOUBLE ? ((double *)values)[i]
                                                                              : ((float *)values)[i]);
    syrisc_buffer_release(pixels.buffer);
    free(values);
    return ok;
}

static bool prepare_readout(struct syrisc_renderer *self, struct syrisc_error *err)
{
    const struct syrisc_readout_setup setup = syrisc_readout_for(self->plan, self->tiling->tile);
    return self->readout || (self->readout = syrisc_readout_create(self->queue, &setup, err));
}

bool syrisc_intensity_weigh(struct syrisc_renderer *self, struct syrisc_buffer *weights, bool is_linear,
                            struct syrisc_error *err)
{
    return prepare_readout(self, err) &&
           syrisc_buffer_reserve(self->queue, &self->sums.buffer,
                                 syrisc_sum_bytes(self->plan, self->tiling->tile), err) &&
           syrisc_readout_transpose(self->readout, weights, is_linear ? NULL : self->pixels,
                                    self->task->first, self->sums.buffer, err) &&
           frame_sums(self, err);
}

static bool read_out(struct syrisc_renderer *self, const struct syrisc_task *task, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_raster *sums = frame_sums(self, err);
    return sums && (!plan->has_mean || syrisc_mean_read_out(self, sums->buffer, err)) &&
           prepare_readout(self, err) &&
           syrisc_readout_run(self->readout, sums->buffer, plan->terms.empty, task->frame,
                              plan->distance_index, task->first, self->pixels, err);
}

const struct syrisc_product syrisc_intensity_product = {.name = "intensity",
                                                        .propagates = true,
                                                        .reaches_detector = true,
                                                        .is_detected = true,
                                                        .complete = complete,
                                                        .render = render,
                                                        .read_out = read_out};
