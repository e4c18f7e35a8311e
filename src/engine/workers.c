#include "engine/workers.h"
#include "base/memory.h"
#include "engine/worker.h"

#include <string.h>

/* With fewer tiles than this for each worker, tiles are also split by their terms. */
enum { TILES_TO_BALANCE = 4 };
/* Of an ordered job, for each worker: tasks that may be dealt while an earlier frame is unfinished. */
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

void syrisc_workers_forget(struct syrisc_workers *self)
{
    for (size_t i = 0; i < self->worker_count; i++) {
        syrisc_renderer_destroy(self->workers[i].renderer);
        self->workers[i].renderer = NULL;
    }
    self->plan = NULL;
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
        worker->items = 0;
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

size_t syrisc_workers_items(const struct syrisc_workers *self, size_t device)
{
    size_t items = 0;
    for (size_t i = 0; i < self->worker_count; i++)
        items += self->workers[i].device_index == device ? self->workers[i].items : 0;
    return items;
}

static bool list_tiles(struct syrisc_shift *shift, struct syrisc_error *err)
{
    const struct syrisc_job *job = shift->job;
    size_t total = job->frame_count * (size_t)job->plan->tiles[0] * (size_t)job->plan->tiles[1];
    if (!(shift->tiles = syrisc_calloc(syrisc_divide_up(total, job->ranks), sizeof *shift->tiles, err)))
        return false;
    for (size_t tile = job->rank; tile < total; tile += job->ranks) {
        struct syrisc_patch patch = syrisc_job_patch(job, tile);
        if (!job->sink.has || !job->sink.has(job->sink.user, &patch))
            shift->tiles[shift->tile_count++] = tile;
    }
    return true;
}

static bool can_work(const struct syrisc_workers *self, const struct syrisc_worker *worker)
{
    return !self->lost[worker->device_index] && !(self->plan->single_queue && worker->queue_index);
}

/* Parts change the order of summing, and so the last digit. They follow from the whole job, not from what is
 * left of it, so that a resumed run and every rank sum as an unbroken single run does. */
static bool split_tiles(const struct syrisc_workers *self, struct syrisc_shift *shift,
                        struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    size_t tiles = shift->job->frame_count * (size_t)plan->tiles[0] * (size_t)plan->tiles[1], helpers = 0;
    for (size_t i = 0; i < self->worker_count; i++)
        helpers +=
            can_work(self, &self->workers[i]) && (self->uses_all_queues || !self->workers[i].queue_index);
    shift->parts = 1;
    if (plan->quantity != SYRISC_INTENSITY || helpers < 2 || tiles >= TILES_TO_BALANCE * helpers ||
        tiles % helpers == 0)
        return true;
    shift->parts = SYRISC_MIN(helpers, plan->terms.count * plan->point_count);
    if (!(shift->partial_sums = syrisc_calloc(shift->tile_count, sizeof *shift->partial_sums, err)))
        return false;
    for (size_t i = 0; i < shift->tile_count; i++)
        if (!syrisc_partial_sums_init(&shift->partial_sums[i], shift->parts, syrisc_plan_sizes(plan).sums,
                                      plan->beamline.precision, err))
            return false;
    return true;
}

/* Every device gets a seat, to stand in for one that fails; further queues only while there is work for them.
 */
static bool seat_workers(struct syrisc_workers *self, struct syrisc_shift *shift, struct syrisc_error *err)
{
    size_t *teams = syrisc_calloc(self->worker_count, sizeof *teams, err);
    size_t seats = 0, tasks = shift->tile_count * shift->parts;
    for (size_t i = 0; teams && i < self->worker_count; i++) {
        struct syrisc_worker *worker = &self->workers[i];
        bool seated = can_work(self, worker) && (!worker->queue_index || seats < tasks);
        worker->shift = seated ? shift : NULL;
        worker->seat = seats;
        if (seated)
            teams[seats++] = worker->device_index;
    }
    size_t frame = (size_t)self->plan->tiles[0] * (size_t)self->plan->tiles[1] * shift->parts;
    size_t lead = shift->job->is_ordered ? frame + TASKS_AHEAD * seats : SIZE_MAX;
    if (teams && !seats)
        syrisc_fail(err, "every device has failed");
    else if (teams)
        shift->scheduler = syrisc_scheduler_create(tasks, lead, teams, seats, err);
    free(teams);
    return shift->scheduler != NULL;
}

static void run_workers(struct syrisc_workers *self, struct syrisc_shift *shift)
{
    struct syrisc_worker *own = NULL, *end = self->workers + self->worker_count;
    for (struct syrisc_worker *worker = self->workers; worker < end; worker++) {
        if (worker->shift && !own)
            own = worker;
        int status = worker->shift && worker != own
                         ? pthread_create(&worker->thread, NULL, syrisc_worker_work, worker)
                         : 0;
        if (status) {
            struct syrisc_error error;
            syrisc_fail(&error, "cannot start a thread: %s", strerror(status));
            syrisc_shift_abort(shift, &error);
            worker->shift = NULL;
        }
    }
    syrisc_worker_work(own);
    for (struct syrisc_worker *worker = self->workers; worker < end; worker++) {
        if (worker->shift && worker != own)
            pthread_join(worker->thread, NULL);
        worker->shift = NULL;
    }
}

static bool report(struct syrisc_workers *self, const struct syrisc_shift *shift,
                   struct syrisc_texts *warnings, struct syrisc_error *err)
{
    bool ok = shift->error.status == SYRISC_OK;
    if (!ok)
        *err = shift->error;
    for (struct syrisc_worker *worker = self->workers; worker < self->workers + self->worker_count;
         worker++) {
        if (ok && worker->failure.status != SYRISC_OK && !self->lost[worker->device_index]) {
            self->lost[worker->device_index] = true;
            ok = syrisc_texts_add(warnings, err, "%s; the other devices took over its work",
                                  worker->failure.message);
        }
        worker->failure.status = SYRISC_OK;
    }
    return ok;
}

bool syrisc_workers_work(struct syrisc_workers *self, const struct syrisc_job *job,
                         struct syrisc_texts *warnings, struct syrisc_error *err)
{
    if (self->plan != job->plan)
        syrisc_workers_forget(self);
    self->plan = job->plan;
    struct syrisc_shift shift = {.job = job, .lock = PTHREAD_MUTEX_INITIALIZER};
    bool ok = list_tiles(&shift, err) && split_tiles(self, &shift, err) && seat_workers(self, &shift, err);
    if (ok) {
        run_workers(self, &shift);
        ok = report(self, &shift, warnings, err);
    }
    for (size_t i = 0; shift.partial_sums && i < shift.tile_count; i++)
        syrisc_partial_sums_clear(&shift.partial_sums[i]);
    syrisc_scheduler_destroy(shift.scheduler);
    free(shift.partial_sums);
    free(shift.tiles);
    return ok;
}
