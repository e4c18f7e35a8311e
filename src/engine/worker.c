#include "engine/worker.h"
#include "base/memory.h"
#include "products/mean.h"

#include <string.h>

struct syrisc_patch syrisc_job_patch(const struct syrisc_job *job, size_t tile)
{
    const struct syrisc_plan *plan = job->plan;
    size_t columns = (size_t)job->tiling->tiles[0], rows = (size_t)job->tiling->tiles[1];
    size_t width = (size_t)job->tiling->tile[0], height = (size_t)job->tiling->tile[1];
    size_t x = tile % columns * width, y = tile / columns % rows * height;
    return (struct syrisc_patch){.dataset = job->dataset,
                                 .frame = job->first_frame + tile / columns / rows,
                                 .distance = plan->distance_index,
                                 .x = x,
                                 .y = y,
                                 .width = SYRISC_MIN(width, (size_t)plan->pixels[0] - x),
                                 .height = SYRISC_MIN(height, (size_t)plan->pixels[1] - y),
                                 .row_stride = width,
                                 .layer_stride = width * height};
}

static size_t frame_tiles(const struct syrisc_job *job)
{
    return (size_t)job->tiling->tiles[0] * (size_t)job->tiling->tiles[1];
}

bool syrisc_job_follows(const struct syrisc_job *job, size_t tile)
{
    size_t number = tile / frame_tiles(job);
    if (!number || number >= job->frame_count)
        return false;
    const struct syrisc_frame *frame = &job->frames[job->first_frame + number], *before = frame - 1;
    return before->kind == frame->kind && before->number < frame->number &&
           frame->number - before->number <= syrisc_plan_step(job->plan, frame);
}

size_t syrisc_job_missing(const struct syrisc_job *job, size_t tile)
{
    do {
        struct syrisc_patch patch = syrisc_job_patch(job, tile);
        if (!job->sink.has || !job->sink.has(job->sink.user, &patch))
            return tile;
    } while (syrisc_job_follows(job, tile += frame_tiles(job)));
    return SIZE_MAX;
}

void syrisc_job_abort(struct syrisc_shared_job *self, const struct syrisc_error *error)
{
    pthread_mutex_lock(&self->lock);
    if (self->error.status == SYRISC_OK)
        self->error = *error;
    pthread_mutex_unlock(&self->lock);
    syrisc_scheduler_stop(self->scheduler);
}

static bool proceed(void *user, double fraction)
{
    struct syrisc_worker *self = user;
    struct syrisc_shared_job *shared = self->shared;
    bool wanted = syrisc_scheduler_advance(shared->scheduler, self->number, fraction);
    shared->job->sink.progress(shared->job->sink.user, syrisc_scheduler_progress(shared->scheduler));
    if (!atomic_load(shared->job->cancelled))
        return wanted;
    syrisc_job_abort(shared, &(struct syrisc_error){SYRISC_CANCELLED, "the run was cancelled"});
    return false;
}

static bool save(void *user, const void *state, size_t bytes, struct syrisc_error *err)
{
    const struct syrisc_worker *self = user;
    const struct syrisc_sink *sink = &self->shared->job->sink;
    return sink->save(sink->user, &self->patch, state, bytes, err);
}

static bool load(void *user, void *state, size_t bytes, bool *found, struct syrisc_error *err)
{
    const struct syrisc_worker *self = user;
    const struct syrisc_sink *sink = &self->shared->job->sink;
    return sink->load(sink->user, &self->patch, state, bytes, found, err);
}

struct syrisc_watcher syrisc_worker_watcher(struct syrisc_worker *self)
{
    const struct syrisc_sink *sink = &self->shared->job->sink;
    return (struct syrisc_watcher){proceed, sink->save ? save : NULL, sink->load ? load : NULL, self,
                                   self->shared->job->history};
}

void syrisc_worker_switch(struct syrisc_worker *self, const struct syrisc_bodies *bodies)
{
    struct syrisc_error ignored; /* a new projector takes its place */
    if (!self->projector || syrisc_projector_switch(self->projector, bodies, &ignored))
        return;
    syrisc_projector_destroy(self->projector);
    self->projector = NULL;
}

struct syrisc_renderer *syrisc_worker_renderer(struct syrisc_worker *self, const struct syrisc_plan *plan,
                                               const struct syrisc_tiling *tiling, struct syrisc_error *err)
{
    syrisc_worker_switch(self, &plan->experiment->bodies);
    if (!self->projector)
        self->projector =
            syrisc_projector_create(self->queue, plan->beamline.precision, &plan->experiment->bodies, err);
    return self->projector ? syrisc_renderer_create(self->queue, self->projector, plan, tiling, err) : NULL;
}

static bool prepare(struct syrisc_worker *self, struct syrisc_error *err)
{
    const struct syrisc_job *job = self->shared->job;
    if (self->renderer)
        return true;
    self->renderer = syrisc_worker_renderer(self, job->plan, job->tiling, err);
    syrisc_scheduler_restart(self->shared->scheduler, self->number);
    return self->renderer != NULL;
}

/* The two ways to do a task return false only for what went wrong on the device. */
static bool add_chunk(struct syrisc_worker *self, const struct syrisc_task *task, size_t tile,
                      struct syrisc_error *err)
{
    struct syrisc_shared_job *shared = self->shared;
    struct syrisc_partial_sums *partial = &shared->partial_sums[tile];
    const struct syrisc_watcher watcher = syrisc_worker_watcher(self);
    bool is_due = task->chunk >= partial->resumed && task->chunk < partial->count, is_whole = false;
    void *sums = is_due ? syrisc_calloc(partial->bytes, 1, err) : NULL;
    bool ok = !is_due ||
              (sums && syrisc_renderer_render(self->renderer, task, watcher, err) &&
               syrisc_queue_read(self->queue, self->renderer->sums.buffer, 0, sums, partial->bytes, err));
    if (!ok || !syrisc_scheduler_claim(shared->scheduler, self->number)) {
        free(sums);
        return ok;
    }
    size_t sequel = shared->tile_count * shared->chunks + tile;
    self->tasks += is_due;
    if (is_due && !syrisc_partial_sums_add(partial, task->chunk, sums, &watcher, &is_whole, err))
        syrisc_job_abort(shared, err);
    syrisc_scheduler_settle(shared->scheduler, self->number, is_whole ? &sequel : NULL);
    return true;
}

static bool read_out(struct syrisc_worker *self, const struct syrisc_task *task, struct syrisc_error *err)
{
    struct syrisc_renderer *renderer = self->renderer;
    return syrisc_renderer_read_out(renderer, task, err) &&
           (self->shared->job->sink.take
                ? syrisc_writer_fetch(&self->writer, self->queue, renderer->pixels,
                                      syrisc_pixel_bytes(renderer->plan, renderer->tiling->tile), err)
                : syrisc_queue_finish(self->queue, err));
}

static bool deliver_by_product(struct syrisc_worker *self, struct syrisc_error *err)
{
    const struct syrisc_job *job = self->shared->job;
    const struct syrisc_sink *sink = &job->sink;
    const struct syrisc_buffer *reals = self->renderer->scratch;
    struct syrisc_patch patch = self->patch;
    patch.dataset = job->by_product;
    return (!sink->take_on_device || sink->take_on_device(sink->user, &patch, self->queue, reals, err)) &&
           (!sink->take || (syrisc_writer_fetch(&self->writer, self->queue, reals,
                                                syrisc_mean_bytes(job->plan, job->tiling->tile), err) &&
                            syrisc_writer_post(&self->writer, patch, err)));
}

/* Hands over a tile that has been read out, and then the later steps that were computed with it. */
static bool deliver(struct syrisc_worker *self, struct syrisc_task task, size_t tile,
                    struct syrisc_error *err)
{
    const struct syrisc_job *job = self->shared->job;
    const struct syrisc_sink *sink = &job->sink;
    for (;;) {
        if ((sink->take_on_device &&
             !sink->take_on_device(sink->user, &self->patch, self->queue, self->renderer->pixels, err)) ||
            (sink->take && !syrisc_writer_post(&self->writer, self->patch, err)) ||
            (job->by_product && !deliver_by_product(self, err)))
            return false;
        tile += frame_tiles(job);
        if (!syrisc_job_follows(job, tile) || (tile = syrisc_job_missing(job, tile)) == SIZE_MAX)
            return true;
        self->patch = syrisc_job_patch(job, tile);
        task.frame = &job->frames[self->patch.frame];
        if (!read_out(self, &task, err))
            return false;
    }
}

static bool make_tile(struct syrisc_worker *self, const struct syrisc_task *task, size_t tile,
                      const struct syrisc_partial_sums *partial, struct syrisc_error *err)
{
    struct syrisc_renderer *renderer = self->renderer;
    double before = renderer->outcome.samples;
    bool ok = (partial ? syrisc_buffer_reserve(self->queue, &renderer->sums.buffer, partial->bytes, err) &&
                             syrisc_queue_write(self->queue, renderer->sums.buffer, 0, partial->total->sums,
                                                partial->bytes, err)
                       : syrisc_renderer_render(renderer, task, syrisc_worker_watcher(self), err)) &&
              read_out(self, task, err);
    if (!ok || !syrisc_scheduler_claim(self->shared->scheduler, self->number))
        return ok;
    self->tasks += !partial;
    if (syrisc_plan_refines(renderer->plan) && task->frame->kind == SYRISC_PROJECTION &&
        renderer->outcome.samples - before > self->most_samples) {
        self->most_samples = renderer->outcome.samples - before;
        self->hardest = self->patch;
    }
    if (!deliver(self, *task, tile, err))
        syrisc_job_abort(self->shared, err);
    syrisc_scheduler_settle(self->shared->scheduler, self->number, NULL);
    return true;
}

static bool do_task(struct syrisc_worker *self, size_t number, struct syrisc_error *err)
{
    const struct syrisc_shared_job *shared = self->shared;
    size_t first_sequel = shared->tile_count * shared->chunks;
    bool is_sequel = number >= first_sequel;
    size_t tile = is_sequel ? number - first_sequel : number / shared->chunks;
    self->patch = syrisc_job_patch(shared->job, shared->tiles[tile]);
    const struct syrisc_task task = {&shared->job->frames[self->patch.frame],
                                     {(long)self->patch.x, (long)self->patch.y},
                                     shared->partial_sums ? number % shared->chunks : SYRISC_ALL_CHUNKS};
    if (!proceed(self, 0))
        return true;
    if (!prepare(self, err))
        return false;
    if (shared->partial_sums && !is_sequel)
        return add_chunk(self, &task, tile, err);
    return make_tile(self, &task, shared->tiles[tile], is_sequel ? &shared->partial_sums[tile] : NULL, err);
}

static void give_up(struct syrisc_worker *self, struct syrisc_error *error)
{
    /* Another worker has finished the task, or the job has ended already. */
    if (error->status == SYRISC_CANCELLED &&
        !syrisc_scheduler_advance(self->shared->scheduler, self->number, 0))
        return;
    if (error->status == SYRISC_FAILED) {
        if (!strstr(error->message, self->device->info.name))
            syrisc_error_prefix(error, "%s", self->device->info.name);
        self->failure = *error;
        if (syrisc_scheduler_retire(self->shared->scheduler, self->number))
            return;
    }
    syrisc_job_abort(self->shared, error);
}

void *syrisc_worker_work(void *worker)
{
    struct syrisc_worker *self = worker;
    struct syrisc_shared_job *shared = self->shared;
    struct syrisc_error error;
    if (shared->job->sink.take &&
        !syrisc_writer_start(&self->writer, &shared->job->sink, self->writing, &error))
        syrisc_job_abort(shared, &error);
    for (size_t task; syrisc_scheduler_take(shared->scheduler, self->number, &task);)
        if (!do_task(self, task, &error))
            give_up(self, &error);
    if (!syrisc_writer_stop(&self->writer, &error))
        syrisc_job_abort(shared, &error);
    return NULL;
}
