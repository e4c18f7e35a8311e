#include "engine/workers.h"
#include "base/memory.h"
#include "engine/worker.h"

#include <string.h>

/* With fewer tiles than this for each worker, workers share the chunks of each tile. */
enum { TILES_TO_BALANCE = 4 };
/* Of an ordered job, for each worker: tasks that may be handed out while an earlier frame is unfinished. */
enum { TASKS_AHEAD = 4 };

struct syrisc_workers {
    struct syrisc_context *context;
    struct syrisc_resource *devices;
    bool *lost; /* per device */
    size_t device_count;
    bool uses_all_queues;
    struct syrisc_worker *workers; /* every device's first queue, then every second one, and so on */
    size_t worker_count;
    const struct syrisc_plan *plan; /* that the renderers were made for */
    struct syrisc_timeline timeline;
    struct syrisc_outcome outcome;
};

struct syrisc_workers *syrisc_workers_create(struct syrisc_context *context, struct syrisc_error *err)
{
    struct syrisc_workers *self = syrisc_calloc(1, sizeof *self, err);
    size_t count = context->device_count;
    if (!self || !(self->devices = syrisc_calloc(count, sizeof *self->devices, err)) ||
        !(self->lost = syrisc_calloc(count, sizeof *self->lost, err)) ||
        !(self->workers = syrisc_calloc(count * SYRISC_MAX_QUEUES, sizeof *self->workers, err))) {
        syrisc_workers_destroy(self);
        return NULL;
    }
    self->context = context;
    self->device_count = count;
    self->uses_all_queues = context->queues_given;
    for (size_t d = 0; d < count; d++)
        self->devices[d] = (struct syrisc_resource){*syrisc_device_info(context->devices[d].device),
                                                    context->devices[d].queue_count};
    for (size_t q = 0; q < SYRISC_MAX_QUEUES; q++)
        for (size_t d = 0; d < count; d++)
            if (q < context->devices[d].queue_count)
                self->workers[self->worker_count++] =
                    (struct syrisc_worker){.queue = context->devices[d].queues[q],
                                           .device = &self->devices[d],
                                           .device_index = d,
                                           .queue_index = q};
    return self;
}

static void drop_renderers(struct syrisc_workers *self)
{
    for (size_t i = 0; i < self->worker_count; i++) {
        syrisc_renderer_destroy(self->workers[i].renderer);
        self->workers[i].renderer = NULL;
    }
    self->plan = NULL;
}

void syrisc_workers_forget(struct syrisc_workers *self)
{
    drop_renderers(self);
    for (size_t i = 0; i < self->worker_count; i++) {
        syrisc_projector_destroy(self->workers[i].projector);
        self->workers[i].projector = NULL;
    }
}

void syrisc_workers_return(struct syrisc_workers *self, const struct syrisc_bodies *bodies)
{
    drop_renderers(self);
    for (size_t i = 0; i < self->worker_count; i++)
        syrisc_worker_switch(&self->workers[i], bodies);
}

/* On the first queue that works, outside any job. */
static struct syrisc_renderer *lone_renderer(struct syrisc_workers *self, const struct syrisc_plan *plan,
                                             const struct syrisc_tiling *tiling, struct syrisc_error *err)
{
    struct syrisc_worker *worker = self->workers;
    while (self->lost[worker->device_index] && worker + 1 < self->workers + self->worker_count)
        worker++;
    syrisc_context_evict(self->context, self);
    syrisc_workers_rest(self);
    drop_renderers(self);
    return syrisc_worker_renderer(worker, plan, tiling, err);
}

bool syrisc_workers_brightest(struct syrisc_workers *self, const struct syrisc_plan *plan,
                              const struct syrisc_tiling *tiling, const struct syrisc_task *task,
                              double *signal, struct syrisc_error *err)
{
    struct syrisc_renderer *renderer = lone_renderer(self, plan, tiling, err);
    bool ok = renderer && syrisc_renderer_render(renderer, task, (struct syrisc_watcher){0}, err) &&
              syrisc_intensity_brightest(renderer, signal, err);
    syrisc_renderer_destroy(renderer);
    return ok;
}

bool syrisc_workers_render(struct syrisc_workers *self, const struct syrisc_plan *plan,
                           const struct syrisc_tiling *tiling, const struct syrisc_task *task,
                           struct syrisc_watcher watcher, void *pixels, struct syrisc_outcome *outcome,
                           struct syrisc_error *err)
{
    struct syrisc_renderer *renderer = lone_renderer(self, plan, tiling, err);
    bool ok = renderer && syrisc_renderer_render(renderer, task, watcher, err) &&
              syrisc_renderer_read_out(renderer, task, err) &&
              syrisc_queue_read(renderer->queue, renderer->pixels, 0, pixels,
                                syrisc_pixel_bytes(plan, tiling->tile), err);
    if (ok)
        *outcome = renderer->outcome;
    syrisc_renderer_destroy(renderer);
    return ok;
}

bool syrisc_workers_hardest(const struct syrisc_workers *self, struct syrisc_patch *tile)
{
    double most = 0;
    for (const struct syrisc_worker *worker = self->workers; worker < self->workers + self->worker_count;
         worker++)
        if (worker->most_samples > most) {
            most = worker->most_samples;
            *tile = worker->hardest;
        }
    return most > 0;
}

static bool preview(void *workers, const struct syrisc_plan *draft, const struct syrisc_frame *frame,
                    const long first[2], const long size[2], struct syrisc_preview result,
                    struct syrisc_error *err)
{
    struct syrisc_tiling tiling = {.tile = {size[0], size[1]}, .takes_all_memory = true};
    struct syrisc_renderer *renderer = lone_renderer(workers, draft, &tiling, err);
    bool ok = renderer && syrisc_renderer_preview(
                              renderer, &(struct syrisc_task){frame, {first[0], first[1]}, 0}, result, err);
    syrisc_renderer_destroy(renderer);
    /* Where memory is the cause, choosing tiles tells it in the scene's terms. */
    if (!ok)
        (void)syrisc_tiling_choose(&tiling, draft, (long[]){0, 0}, syrisc_workers_resources(workers), err);
    return ok;
}

struct syrisc_previewer syrisc_workers_previewer(struct syrisc_workers *self)
{
    return (struct syrisc_previewer){preview, self};
}

struct syrisc_outcome syrisc_workers_outcome(const struct syrisc_workers *self)
{
    return self->outcome;
}

static void evict(void *workers)
{
    syrisc_workers_forget(workers);
}

void syrisc_workers_rest(struct syrisc_workers *self)
{
    self->context->tenant = self;
    self->context->evict = evict;
}

void syrisc_workers_destroy(struct syrisc_workers *self)
{
    if (!self)
        return;
    if (self->context && self->context->tenant == self)
        self->context->tenant = NULL;
    syrisc_workers_forget(self);
    for (size_t i = 0; i < self->worker_count; i++)
        syrisc_writer_clear(&self->workers[i].writer, self->workers[i].queue);
    syrisc_timeline_clear(&self->timeline);
    free(self->workers);
    free(self->lost);
    free(self->devices);
    free(self);
}

struct syrisc_resources syrisc_workers_resources(const struct syrisc_workers *self)
{
    return (struct syrisc_resources){self->devices, self->device_count};
}

bool syrisc_workers_begin(struct syrisc_workers *self, bool tracing, struct syrisc_error *err)
{
    struct syrisc_timeline *timeline = &self->timeline;
    syrisc_timeline_clear(timeline);
    self->outcome = (struct syrisc_outcome){0};
    if (tracing && !(timeline->tracks = syrisc_calloc(2 * self->worker_count, sizeof *timeline->tracks, err)))
        return false;
    for (struct syrisc_worker *worker = self->workers; worker < self->workers + self->worker_count;
         worker++) {
        for (int writer = 0; tracing && writer < 2; writer++)
            timeline->tracks[timeline->count++] =
                (struct syrisc_track){.device = worker->device_index,
                                      .queue = worker->queue_index,
                                      .device_name = worker->device->info.name,
                                      .is_writer = writer};
        worker->writing = tracing ? &timeline->tracks[timeline->count - 1] : NULL;
        worker->tasks = 0;
        worker->most_samples = 0;
        if (!self->lost[worker->device_index] && !syrisc_queue_trace(worker->queue, tracing, err))
            return false;
    }
    return true;
}

bool syrisc_workers_end(struct syrisc_workers *self, struct syrisc_error *err)
{
    for (size_t i = 0; self->timeline.count && i < self->worker_count; i++) {
        const struct syrisc_interval *intervals;
        size_t count;
        struct syrisc_queue *queue = self->workers[i].queue;
        if (!self->lost[self->workers[i].device_index] &&
            !(syrisc_queue_intervals(queue, &intervals, &count, err) &&
              syrisc_track_add(&self->timeline.tracks[2 * i], intervals, count, err) &&
              syrisc_queue_trace(queue, false, err)))
            return false;
    }
    return true;
}

const struct syrisc_timeline *syrisc_workers_timeline(const struct syrisc_workers *self)
{
    return &self->timeline;
}

size_t syrisc_workers_tasks(const struct syrisc_workers *self, size_t device)
{
    size_t tasks = 0;
    for (size_t i = 0; i < self->worker_count; i++)
        tasks += self->workers[i].device_index == device ? self->workers[i].tasks : 0;
    return tasks;
}

static bool list_tiles(struct syrisc_shared_job *shared, struct syrisc_error *err)
{
    const struct syrisc_job *job = shared->job;
    size_t total = job->frame_count * (size_t)job->tiling->tiles[0] * (size_t)job->tiling->tiles[1];
    if (!(shared->tiles = syrisc_calloc(syrisc_divide_up(total, job->ranks), sizeof *shared->tiles, err)))
        return false;
    for (size_t tile = 0, runs = 0; tile < total; tile++) {
        if (syrisc_job_follows(job, tile) || runs++ % job->ranks != job->rank)
            continue;
        size_t missing = syrisc_job_missing(job, tile);
        if (missing != SIZE_MAX)
            shared->tiles[shared->tile_count++] = missing;
    }
    return true;
}

static bool can_work(const struct syrisc_workers *self, const struct syrisc_job *job,
                     const struct syrisc_worker *worker)
{
    return !self->lost[worker->device_index] &&
           worker->queue_index < syrisc_tiling_queues(job->tiling, job->plan, worker->device);
}

static bool count_chunks(const struct syrisc_job *job, const struct syrisc_frame *frame, size_t *chunks,
                         struct syrisc_error *err)
{
    size_t count;
    struct syrisc_instant *instants = syrisc_plan_instants(job->plan, frame, &count, err);
    *chunks = instants && frame->kind != SYRISC_DARK
                  ? syrisc_plan_chunks(job->plan, count * job->plan->point_count * job->plan->terms.count)
                  : 1;
    free(instants);
    return instants != NULL;
}

/* A worker that takes a whole tile adds its chunks in the same order, so splitting changes no bit. */
static bool split_tiles(const struct syrisc_workers *self, struct syrisc_shared_job *shared,
                        struct syrisc_error *err)
{
    const struct syrisc_job *job = shared->job;
    size_t helpers = 0;
    for (size_t i = 0; i < self->worker_count; i++)
        helpers += can_work(self, job, &self->workers[i]) &&
                   (self->uses_all_queues || !self->workers[i].queue_index);
    shared->chunks = 1;
    if (syrisc_plan_chunks(job->plan, SIZE_MAX / 2) == 1 || helpers < 2 ||
        shared->tile_count >= TILES_TO_BALANCE * helpers || shared->tile_count % helpers == 0)
        return true;
    size_t *counts = syrisc_calloc(shared->tile_count, sizeof *counts, err);
    if (!counts)
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < shared->tile_count; i++) {
        ok = count_chunks(job, &job->frames[syrisc_job_patch(job, shared->tiles[i]).frame], &counts[i], err);
        shared->chunks = SYRISC_MAX(shared->chunks, counts[i]);
    }
    if (ok && shared->chunks > 1)
        ok = (shared->partial_sums = syrisc_calloc(shared->tile_count, sizeof *shared->partial_sums, err)) !=
             NULL;
    for (size_t i = 0; ok && shared->partial_sums && i < shared->tile_count; i++) {
        struct syrisc_worker loader = {.shared = shared, .patch = syrisc_job_patch(job, shared->tiles[i])};
        const struct syrisc_watcher watcher = syrisc_worker_watcher(&loader);
        ok = syrisc_partial_sums_init(&shared->partial_sums[i], counts[i],
                                      syrisc_sum_bytes(job->plan, job->tiling->tile),
                                      job->plan->beamline.precision, &watcher, err);
    }
    free(counts);
    return ok;
}

/* Every device takes part, to stand in for one that fails; further queues only while there is work for them.
 */
static bool enlist_workers(struct syrisc_workers *self, struct syrisc_shared_job *shared,
                           struct syrisc_error *err)
{
    size_t *devices = syrisc_calloc(self->worker_count, sizeof *devices, err);
    size_t count = 0, tasks = shared->tile_count * shared->chunks;
    for (size_t i = 0; devices && i < self->worker_count; i++) {
        struct syrisc_worker *worker = &self->workers[i];
        bool joins = can_work(self, shared->job, worker) && (!worker->queue_index || count < tasks);
        worker->shared = joins ? shared : NULL;
        worker->number = count;
        if (joins)
            devices[count++] = worker->device_index;
    }
    size_t frame =
        (size_t)shared->job->tiling->tiles[0] * (size_t)shared->job->tiling->tiles[1] * shared->chunks;
    size_t lead = shared->job->is_ordered ? frame + TASKS_AHEAD * count : SIZE_MAX;
    if (devices && !count)
        syrisc_fail(err, "every device has failed");
    else if (devices)
        shared->scheduler = syrisc_scheduler_create(tasks, lead, devices, count, err);
    free(devices);
    return shared->scheduler != NULL;
}

static void run_workers(struct syrisc_workers *self, struct syrisc_shared_job *shared)
{
    struct syrisc_worker *own = NULL, *end = self->workers + self->worker_count;
    for (struct syrisc_worker *worker = self->workers; worker < end; worker++) {
        if (worker->shared && !own)
            own = worker;
        int status = worker->shared && worker != own
                         ? pthread_create(&worker->thread, NULL, syrisc_worker_work, worker)
                         : 0;
        if (status) {
            struct syrisc_error error;
            syrisc_fail(&error, "cannot start a thread: %s", strerror(status));
            syrisc_job_abort(shared, &error);
            worker->shared = NULL;
        }
    }
    syrisc_worker_work(own);
    for (struct syrisc_worker *worker = self->workers; worker < end; worker++) {
        if (worker->shared && worker != own)
            pthread_join(worker->thread, NULL);
        worker->shared = NULL;
    }
}

static bool report(struct syrisc_workers *self, const struct syrisc_shared_job *shared,
                   struct syrisc_texts *warnings, struct syrisc_error *err)
{
    bool ok = shared->error.status == SYRISC_OK;
    if (!ok)
        *err = shared->error;
    for (struct syrisc_worker *worker = self->workers; worker < self->workers + self->worker_count;
         worker++) {
        if (ok && worker->failure.status != SYRISC_OK && !self->lost[worker->device_index]) {
            self->lost[worker->device_index] = true;
            ok = syrisc_texts_add(warnings, err, "%s; the other devices took over its work",
                                  worker->failure.message);
        }
        worker->failure.status = SYRISC_OK;
        if (!worker->renderer)
            continue;
        struct syrisc_outcome *own = &worker->renderer->outcome, *all = &self->outcome;
        *all = (struct syrisc_outcome){fmax(all->error, own->error), all->samples + own->samples,
                                       all->patches + own->patches,
                                       SYRISC_MAX(all->most_samples, own->most_samples)};
        *own = (struct syrisc_outcome){0};
    }
    return ok;
}

bool syrisc_workers_work(struct syrisc_workers *self, const struct syrisc_job *job,
                         struct syrisc_texts *warnings, struct syrisc_error *err)
{
    if (self->plan != job->plan)
        drop_renderers(self);
    self->plan = job->plan;
    struct syrisc_shared_job shared = {.job = job, .lock = PTHREAD_MUTEX_INITIALIZER};
    bool ok =
        list_tiles(&shared, err) && split_tiles(self, &shared, err) && enlist_workers(self, &shared, err);
    if (ok) {
        run_workers(self, &shared);
        ok = report(self, &shared, warnings, err);
    }
    for (size_t i = 0; shared.partial_sums && i < shared.tile_count; i++)
        syrisc_partial_sums_clear(&shared.partial_sums[i]);
    syrisc_scheduler_destroy(shared.scheduler);
    free(shared.partial_sums);
    free(shared.tiles);
    return ok;
}
