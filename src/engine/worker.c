#include "engine/worker.h"
#include "base/memory.h"

#include <string.h>

struct syrisc_patch syrisc_job_patch(const struct syrisc_job *job, size_t tile)
{
    const struct syrisc_plan *plan = job->plan;
    size_t columns = (size_t)plan->tiles[0], rows = (size_t)plan->tiles[1];
    size_t width = (size_t)plan->finish.tile[0], height = (size_t)plan->finish.tile[1];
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

void syrisc_shift_abort(struct syrisc_shift *self, const struct syrisc_error *error)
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
    struct syrisc_shift *shift = self->shift;
    bool wanted = syrisc_scheduler_advance(shift->scheduler, self->seat, fraction);
    shift->job->sink.progress(shift->job->sink.user, syrisc_scheduler_progress(shift->scheduler));
    if (!atomic_load(shift->job->cancelled))
        return wanted;
    syrisc_shift_abort(shift, &(struct syrisc_error){SYRISC_CANCELLED, "the run was cancelled"});
    return false;
}

static bool prepare(struct syrisc_worker *self, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->shift->job->plan;
    if (self->renderer)
        return true;
    self->renderer =
        syrisc_renderer_create(self->queue, plan, syrisc_plan_allot(plan, self->device).batch, err);
    syrisc_scheduler_restart(self->shift->scheduler, self->seat);
    return self->renderer != NULL;
}

/* The two ways to do a ticket return false only for what went wrong on the device. */
static bool add_part(struct syrisc_worker *self, const struct syrisc_task *item, size_t tile,
                     struct syrisc_error *err)
{
    struct syrisc_shift *shift = self->shift;
    struct syrisc_partial_sums *partial = &shift->partial_sums[tile];
    void *sums = syrisc_calloc(partial->bytes, 1, err);
    bool ok = sums &&
              syrisc_renderer_render(self->renderer, item, (struct syrisc_watcher){proceed, self}, err) &&
              syrisc_queue_read(self->queue, self->renderer->sums, 0, sums, partial->bytes, err);
    if (!ok || !syrisc_scheduler_claim(shift->scheduler, self->seat)) {
        free(sums);
        return ok;
    }
    size_t sequel = shift->tile_count * shift->parts + tile;
    self->items++;
    syrisc_scheduler_settle(shift->scheduler, self->seat,
                            syrisc_partial_sums_add(partial, item->part, sums) ? &sequel : NULL);
    return true;
}

static bool make_tile(struct syrisc_worker *self, const struct syrisc_task *item,
                      const struct syrisc_partial_sums *partial, const struct syrisc_patch *patch,
                      struct syrisc_error *err)
{
    struct syrisc_renderer *renderer = self->renderer;
    const struct syrisc_sink *sink = &self->shift->job->sink;
    bool ok =
        (partial ? syrisc_queue_write(self->queue, renderer->sums, 0, syrisc_partial_sums_total(partial),
                                      partial->bytes, err)
                 : syrisc_renderer_render(renderer, item, (struct syrisc_watcher){proceed, self}, err)) &&
        syrisc_renderer_finish(renderer, item, err) &&
        (sink->take ? syrisc_writer_fetch(&self->writer, self->queue, renderer->pixels,
                                          syrisc_plan_sizes(renderer->plan).pixels, err)
                    : syrisc_queue_finish(self->queue, err));
    if (!ok || !syrisc_scheduler_claim(self->shift->scheduler, self->seat))
        return ok;
    self->items += !partial;
    if ((sink->take_on_device &&
         !sink->take_on_device(sink->user, patch, self->queue, renderer->pixels, err)) ||
        (sink->take && !syrisc_writer_post(&self->writer, *patch, err)))
        syrisc_shift_abort(self->shift, err);
    syrisc_scheduler_settle(self->shift->scheduler, self->seat, NULL);
    return true;
}

static bool do_ticket(struct syrisc_worker *self, size_t ticket, struct syrisc_error *err)
{
    const struct syrisc_shift *shift = self->shift;
    size_t part_tasks = shift->tile_count * shift->parts;
    bool from_partial = ticket >= part_tasks;
    size_t tile = from_partial ? ticket - part_tasks : ticket / shift->parts;
    struct syrisc_patch patch = syrisc_job_patch(shift->job, shift->tiles[tile]);
    struct syrisc_task item = {&shift->job->frames[patch.frame],
                               {(long)patch.x, (long)patch.y},
                               ticket % shift->parts,
                               shift->parts};
    if (!proceed(self, 0))
        return true;
    if (!prepare(self, err))
        return false;
    if (shift->parts > 1 && !from_partial)
        return add_part(self, &item, tile, err);
    return make_tile(self, &item, from_partial ? &shift->partial_sums[tile] : NULL, &patch, err);
}

static void give_up(struct syrisc_worker *self, struct syrisc_error *error)
{
    /* Another worker has finished the ticket, or the job has ended already. */
    if (error->status == SYRISC_CANCELLED && !syrisc_scheduler_advance(self->shift->scheduler, self->seat, 0))
        return;
    if (error->status == SYRISC_FAILED) {
        if (!strstr(error->message, self->device->info.name))
            syrisc_error_prefix(error, "%s", self->device->info.name);
        self->failure = *error;
        if (syrisc_scheduler_retire(self->shift->scheduler, self->seat))
            return;
    }
    syrisc_shift_abort(self->shift, error);
}

void *syrisc_worker_work(void *worker)
{
    struct syrisc_worker *self = worker;
    struct syrisc_shift *shift = self->shift;
    struct syrisc_error error;
    if (shift->job->sink.take &&
        !syrisc_writer_start(&self->writer, &shift->job->sink, self->writing, &error))
        syrisc_shift_abort(shift, &error);
    for (size_t ticket; syrisc_scheduler_take(shift->scheduler, self->seat, &ticket);)
        if (!do_ticket(self, ticket, &error))
            give_up(self, &error);
    if (!syrisc_writer_stop(&self->writer, &error))
        syrisc_shift_abort(shift, &error);
    return NULL;
}
