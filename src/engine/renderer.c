#include "engine/renderer.h"
#include "base/memory.h"
#include "engine/cells.h"
#include "engine/field.h"
#include "engine/fringes.h"
#include "products/dose/dosimeter.h"
#include "products/mean.h"

enum { PLANES_BETWEEN_REPORTS = 4 };
/* Samples times energies. Waiting for each small patch would leave a GPU idle. */
static const double PACED_ON_GPU = 1 << 26;

struct syrisc_renderer *syrisc_renderer_create(struct syrisc_queue *queue, struct syrisc_projector *projector,
                                               const struct syrisc_plan *plan,
                                               const struct syrisc_tiling *tiling, struct syrisc_error *err)
{
    struct syrisc_renderer *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    *self = (struct syrisc_renderer){.plan = plan,
                                     .tiling = tiling,
                                     .queue = queue,
                                     .room = syrisc_tiling_room(tiling, plan, syrisc_queue_info(queue)),
                                     .resampler = {queue, plan, &self->cache, 0}};
    for (int axis = 0; axis < 2; axis++) {
        self->sums.samples[axis] = (double)plan->grid.samples[axis];
        self->sums.size[axis] = (tiling->tile[axis] + 2 * plan->grid.halo[axis]) * plan->grid.samples[axis];
        self->sums.phase[axis] = 0.5;
    }
    self->change = self->sums;
    if (syrisc_geometry_init(&self->geometry, projector, plan, err) &&
        (!plan->product->is_detected || syrisc_beam_init(&self->beam, queue, plan, err)) &&
        (!plan->gentle || syrisc_beam_init(&self->other_beam, queue, plan->gentle, err)))
        return self;
    syrisc_renderer_destroy(self);
    return NULL;
}

static void drop_piece(struct syrisc_renderer *self)
{
    if (self->propagator)
        self->piece.back_end->destroy(self->propagator);
    syrisc_beam_rest(&self->beam);
    syrisc_buffer_release(self->geometry.maps);
    syrisc_buffer_release(self->recorded);
    syrisc_buffer_release(self->exponents);
    syrisc_queue_allow_slack(self->queue, 0);
    self->propagator = NULL;
    self->geometry.maps = self->recorded = self->exponents = NULL;
}

void syrisc_renderer_destroy(struct syrisc_renderer *self)
{
    if (!self)
        return;
    drop_piece(self);
    syrisc_cells_destroy(self->cells);
    syrisc_fringes_destroy(self->fringes);
    syrisc_mean_destroy(self->mean);
    syrisc_dosimeter_destroy(self->dosimeter);
    syrisc_readout_destroy(self->readout);
    syrisc_beam_clear(&self->beam);
    syrisc_beam_clear(&self->other_beam);
    syrisc_geometry_clear(&self->geometry);
    syrisc_table_cache_clear(&self->cache);
    syrisc_buffer_release(self->sums.buffer);
    syrisc_buffer_release(self->change.buffer);
    syrisc_buffer_release(self->pixels);
    syrisc_buffer_release(self->scratch);
    free(self->instants);
    free(self);
}

void syrisc_renderer_turn_to(struct syrisc_renderer *self, const struct syrisc_plan *plan)
{
    if (plan == self->plan)
        return;
    syrisc_beam_rest(&self->beam);
    const struct syrisc_beam beam = self->beam;
    self->beam = self->other_beam;
    self->other_beam = beam;
    self->plan = plan;
}

/* Whether one propagator serves both. */
static bool is_alike(const struct syrisc_piece *a, const struct syrisc_piece *b)
{
    bool alike = a->back_end == b->back_end && a->batch == b->batch &&
                 a->beamline.planes == b->beamline.planes && a->beamline.keeps_maps == b->beamline.keeps_maps;
    for (const struct syrisc_axis *x = a->beamline.axes, *y = b->beamline.axes; x < a->beamline.axes + 2;
         x++, y++)
        alike &= x->extent == y->extent && x->keep_first == y->keep_first && x->keep_count == y->keep_count &&
                 x->pitch == y->pitch && x->farthest == y->farthest;
    return alike;
}

bool syrisc_renderer_take(struct syrisc_renderer *self, const struct syrisc_piece *piece,
                          struct syrisc_error *err)
{
    bool is_ready = self->geometry.maps && is_alike(&self->piece, piece), is_patch = piece->beamline.is_patch;
    if (!is_ready)
        drop_piece(self);
    self->piece = *piece;
    self->geometry.softens = piece->softens;
    self->piece.beamline.cache = &self->cache;
    self->is_loaded = self->has_first_waves = false;
    if (is_ready)
        return true;
    if (self->cache.bytes > syrisc_table_room(self->room))
        syrisc_table_cache_clear(&self->cache);
    struct syrisc_piece_sizes sizes = syrisc_piece_sizes(piece, self->plan);
    size_t recorded = sizes.recorded * (piece->beamline.wants_field ? piece->batch : 1);
    size_t room = self->room - syrisc_table_room(self->room);
    syrisc_queue_allow_slack(self->queue, room - SYRISC_MIN(piece->bytes, room));
    syrisc_queue_round_sizes(self->queue, is_patch);
    bool ok =
        (self->geometry.maps = syrisc_buffer_acquire(self->queue, sizes.maps, err)) &&
        (!recorded || (self->recorded = syrisc_buffer_acquire(self->queue, recorded, err))) &&
        (!sizes.exponents || (self->exponents = syrisc_buffer_acquire(self->queue, sizes.exponents, err))) &&
        (!piece->back_end ||
         (self->propagator = piece->back_end->create(self->queue, &self->piece.beamline, piece->batch, err)));
    syrisc_queue_round_sizes(self->queue, false);
    if (!ok)
        drop_piece(self);
    return ok;
}

bool syrisc_renderer_take_tile(struct syrisc_renderer *self, const struct syrisc_task *task,
                               struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_device_info *info = syrisc_queue_info(self->queue);
    struct syrisc_stretch stretches[2];
    struct syrisc_piece piece;
    syrisc_tile_stretches(plan, task->first, self->tiling->tile, stretches);
    if (!syrisc_piece_lay(&piece, plan, &plan->first, stretches, false, self->tiling->piece.back_end, info) ||
        !syrisc_piece_fit(&piece, plan, &plan->first, info, self->room))
        return syrisc_fail(err, "%s has no room for a tile", info->name);
    return syrisc_renderer_take(self, &piece, err);
}

/* Staying little ahead of the device keeps progress true and cancelling quick. */
static bool report(struct syrisc_renderer *self, double under_way, struct syrisc_error *err)
{
    struct syrisc_work *work = &self->work;
    double reached = work->done + under_way, done = reached / work->total;
    bool paces = work->is_estimate
                     ? syrisc_queue_info(self->queue)->is_cpu || reached - work->paced >= PACED_ON_GPU
                     : done < 1;
    work->paced = paces ? reached : work->paced;
    if (paces && !syrisc_queue_pace(self->queue, err))
        return false;
    if (!self->watcher.proceed ||
        self->watcher.proceed(self->watcher.user, work->is_estimate ? done / hypot(done, 1) : fmin(done, 1)))
        return true;
    syrisc_error_set(err, SYRISC_CANCELLED, "cancelled");
    return false;
}

bool syrisc_renderer_advance(struct syrisc_renderer *self, double work, struct syrisc_error *err)
{
    self->work.done += work;
    self->work.paced = work > 0 ? self->work.paced : -INFINITY;
    return report(self, 0, err);
}

static bool enter(struct syrisc_renderer *self, size_t term, struct syrisc_error *err)
{
    return !syrisc_entrance_maps(self->plan) ||
           syrisc_beam_enter(&self->beam, self->geometry.maps, self->geometry.source, term, err);
}

bool syrisc_renderer_load(struct syrisc_renderer *self, size_t slab, size_t term,
                          const struct syrisc_addition *addition, struct syrisc_error *err)
{
    return syrisc_renderer_project(self, slab, err) && (slab || enter(self, term, err)) &&
           (!addition || !(addition->surveys || addition->rises) || !self->exponents ||
            syrisc_renderer_add_exponents(self, slab, err)) &&
           (!addition || !addition->share || slab || syrisc_cells_draw_share(self, addition, err)) &&
           self->piece.back_end->load(self->propagator, slab, self->geometry.maps, err);
}

bool syrisc_renderer_propagate(struct syrisc_renderer *self, struct syrisc_batch batch,
                               const struct syrisc_recording *recording,
                               const struct syrisc_addition *addition, double work, struct syrisc_error *err)
{
    if (addition && addition->pass->field.shifts)
        return syrisc_field_propagate(self, addition->pass, batch, recording, err);
    const struct syrisc_propagator_type *back_end = self->piece.back_end;
    work *= (double)batch.count;
    /* The maps of a single plane are still there, and only the beam's changes. */
    self->is_loaded &= !syrisc_enters_by_energy(self->plan) || self->plan->slab_count == 1;
    if (self->is_loaded && syrisc_enters_by_energy(self->plan) &&
        (!enter(self, batch.first, err) || !back_end->load(self->propagator, 0, self->geometry.maps, err)))
        return false;
    for (size_t slab = self->has_first_waves, count = self->plan->slab_count; slab < count; slab++)
        if ((slab && slab % PLANES_BETWEEN_REPORTS == 0 &&
             !report(self, work * (double)slab / (double)count, err)) ||
            (!self->is_loaded && !syrisc_renderer_load(self, slab, batch.first, addition, err)) ||
            !back_end->cross(self->propagator, slab, batch, err))
            return false;
    self->is_loaded = self->piece.beamline.keeps_maps;
    self->has_first_waves = self->piece.beamline.holds_first && back_end->can_hold_first &&
                            batch.count == self->plan->terms.count;
    return back_end->record(self->propagator, batch, recording, err) &&
           syrisc_renderer_advance(self, work, err);
}

bool syrisc_renderer_expose(struct syrisc_renderer *self, struct syrisc_error *err)
{
    const struct syrisc_frame *frame = self->task->frame;
    free(self->instants);
    if (!(self->instants = syrisc_plan_instants(self->plan, frame, &self->instant_count, err)))
        return false;
    syrisc_geometry_arrange(&self->geometry, frame, frame->time, (double[]){0, 0}, 0);
    self->deflection =
        self->plan->beamline.is_patch ? syrisc_plan_deflection(self->plan, self->geometry.poses) : 0;
    return true;
}

bool syrisc_renderer_zero(struct syrisc_renderer *self, struct syrisc_raster *raster,
                          struct syrisc_error *err)
{
    size_t bytes = syrisc_sum_bytes(self->plan, self->tiling->tile);
    return syrisc_buffer_reserve(self->queue, &raster->buffer, bytes, err) &&
           syrisc_queue_zero(self->queue, raster->buffer, 0, bytes, err);
}

bool syrisc_renderer_clip(struct syrisc_renderer *self, struct syrisc_error *err)
{
    /* Between the pixels, a finer common grid needs its negative lobes. */
    const struct syrisc_sensitivity *cells = self->plan->grid.sensitivities;
    return cells[0].smooths > 0 || cells[1].smooths > 0 ||
           syrisc_add_rasters(&self->resampler, &self->sums, 0, &self->sums, true, err);
}

bool syrisc_renderer_begin(struct syrisc_renderer *self, const struct syrisc_task *task,
                           struct syrisc_error *err)
{
    const struct syrisc_common_grid *grid = &self->plan->grid;
    self->task = task;
    for (int axis = 0; axis < 2; axis++)
        self->sums.first[axis] = self->change.first[axis] =
            (task->first[axis] - grid->halo[axis]) * grid->samples[axis];
    return syrisc_buffer_reserve(self->queue, &self->pixels,
                                 syrisc_pixel_bytes(self->plan, self->tiling->tile), err);
}

bool syrisc_renderer_render(struct syrisc_renderer *self, const struct syrisc_task *task,
                            struct syrisc_watcher watcher, struct syrisc_error *err)
{
    self->watcher = watcher;
    return syrisc_renderer_begin(self, task, err) && self->plan->product->render(self, task, err);
}

bool syrisc_renderer_read_out(struct syrisc_renderer *self, const struct syrisc_task *task,
                              struct syrisc_error *err)
{
    const struct syrisc_product *product = self->plan->product;
    return !product->read_out ||
           (syrisc_renderer_begin(self, task, err) && product->read_out(self, task, err));
}

bool syrisc_renderer_preview(struct syrisc_renderer *self, const struct syrisc_task *task,
                             struct syrisc_preview preview, struct syrisc_error *err)
{
    struct syrisc_addition addition = {
        &self->plan->first, 0, 1, 1, &self->sums, .lit = {{-INFINITY, -INFINITY}, {INFINITY, INFINITY}}};
    size_t count = (size_t)(self->sums.size[0] * self->sums.size[1]),
           rises = syrisc_rise_count(self->tiling->tile) * sizeof *preview.rises;
    bool is_double = self->plan->beamline.precision == SYRISC_DOUBLE;
    double *doubles = is_double ? syrisc_calloc(count, sizeof *doubles, err) : NULL;
    self->work.total = 1;
    bool ok =
        (doubles || !is_double) && syrisc_renderer_begin(self, task, err) &&
        (!preview.rises || ((addition.rises = syrisc_buffer_acquire(self->queue, rises, err)) &&
                            syrisc_queue_zero(self->queue, addition.rises, 0, rises, err))) &&
        syrisc_renderer_zero(self, &self->sums, err) && syrisc_renderer_expose(self, err) &&
        syrisc_renderer_add(self, &addition, err) &&
        syrisc_queue_read(self->queue, self->sums.buffer, 0, is_double ? (void *)doubles : preview.pixels,
                          syrisc_sum_bytes(self->plan, self->tiling->tile), err) &&
        (!preview.rises || syrisc_queue_read(self->queue, addition.rises, 0, preview.rises, rises, err));
    for (size_t i = 0; ok && doubles && i < count; i++)
        preview.pixels[i] = (float)doubles[i];
    syrisc_buffer_release(addition.rises);
    free(doubles);
    return ok;
}
