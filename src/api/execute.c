/* Carries out a run: gives each plan to the workers, and its tiles to the files and the caller. */
#include "api/checks.h"
#include "api/flat.h"
#include "api/run.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"
#include "engine/assembler.h"
#include "io/save.h"

#include <pthread.h>

static const double PROGRESS_INTERVAL = 0.05;

struct execution {
    struct syrisc_run *run;
    struct syrisc_store *store;
    size_t first_stored; /* the store's datasets begin with this one of the plan */
    struct syrisc_assembler assemblers[SYRISC_QUANTITIES]; /* for each dataset */
    struct syrisc_texts warnings;

    pthread_mutex_t calling;  /* held during the caller's callbacks */
    double done, step, total; /* work before this job, in it, and in all */
    double reported, reported_at;
};

static bool cancelled(struct syrisc_error *err)
{
    syrisc_error_set(err, SYRISC_CANCELLED, "the run was cancelled");
    return false;
}

static bool tell(const struct execution *self, struct syrisc_listener listener,
                 const struct syrisc_patch *patch, struct syrisc_image image, struct syrisc_error *err)
{
    const struct syrisc_dataset *dataset = &self->run->datasets.items[patch->dataset];
    const struct syrisc_frame *frame = &dataset->frames[patch->frame];
    const struct syrisc_image whole = {
        .quantity = dataset->quantity,
        .kind = frame->kind,
        .frame = frame->number,
        .distance_index = patch->distance,
        .angle = frame->angle,
        .time = frame->time,
        .position = {frame->position[0], frame->position[1], frame->position[2]},
        .value = frame->value,
        .sample = dataset->sample,
        .x = patch->x,
        .y = patch->y,
        .width = patch->width,
        .height = patch->height,
        .layers = dataset->layers,
        .row_stride = patch->row_stride,
        .layer_stride = patch->layer_stride,
        .pixels = patch->pixels,
        .buffer = image.buffer,
        .queue = image.queue,
    };
    if (!atomic_load(&self->run->cancelled) && listener.callback(listener.user, &whole))
        return true;
    syrisc_run_cancel(self->run);
    return cancelled(err);
}

static bool deliver_frame(void *user, const struct syrisc_patch *frame, struct syrisc_error *err)
{
    const struct execution *self = user;
    return tell(self, self->run->on_frame, frame, (struct syrisc_image){0}, err);
}

static struct syrisc_patch as_stored(const struct execution *self, const struct syrisc_patch *patch)
{
    struct syrisc_patch stored = *patch;
    stored.dataset -= self->first_stored;
    return stored;
}

static bool is_stored(const struct execution *self, size_t dataset)
{
    return self->store && dataset >= self->first_stored;
}

static bool is_wanted(const struct execution *self, size_t dataset)
{
    const struct syrisc_run *run = self->run;
    bool listened = run->on_frame.callback || run->on_device_tile.callback;
    return is_stored(self, dataset) ||
           ((listened || !self->store) && syrisc_run_hands_out(run, run->datasets.items[dataset].quantity));
}

/* The dataset that comes of the same tasks as this one, if it is wanted; else 0. */
static size_t by_product(const struct execution *self, size_t dataset)
{
    const struct syrisc_datasets *datasets = &self->run->datasets;
    size_t other = !dataset                                                  ? datasets->mean
                   : dataset == datasets->labels && is_wanted(self, dataset) ? datasets->mu
                                                                             : 0;
    return other && is_wanted(self, other) ? other : 0;
}

/* The dataset whose tasks give this one. */
static size_t origin(const struct execution *self, size_t dataset)
{
    const struct syrisc_datasets *datasets = &self->run->datasets;
    return dataset == datasets->mean                                  ? 0
           : dataset && dataset == by_product(self, datasets->labels) ? datasets->labels
                                                                      : dataset;
}

static bool has_tasks(const struct execution *self, size_t dataset)
{
    return by_product(self, dataset) || (is_wanted(self, dataset) && origin(self, dataset) == dataset);
}

static bool has(void *user, const struct syrisc_patch *patch)
{
    struct execution *self = user;
    struct syrisc_patch stored = as_stored(self, patch);
    bool found = !is_stored(self, patch->dataset) || syrisc_store_has(self->store, &stored);
    if (by_product(self, patch->dataset)) {
        stored.dataset = by_product(self, patch->dataset) - self->first_stored;
        found &= syrisc_store_has(self->store, &stored);
    }
    self->run->resumed_tiles += found;
    return found;
}

static uint64_t state_key(const struct execution *self, const struct syrisc_patch *patch)
{
    const uint64_t place[] = {patch->dataset - self->first_stored,
                              patch->frame,
                              patch->distance,
                              patch->x,
                              patch->y,
                              patch->row_stride,
                              patch->layer_stride};
    return syrisc_hash(0, place, sizeof place);
}

static bool save(void *user, const struct syrisc_patch *patch, const void *state, size_t bytes,
                 struct syrisc_error *err)
{
    const struct execution *self = user;
    return syrisc_store_save_partial(self->store, state_key(self, patch), state, bytes, err);
}

static bool load(void *user, const struct syrisc_patch *patch, void *state, size_t bytes, bool *found,
                 struct syrisc_error *err)
{
    struct execution *self = user;
    bool ok = syrisc_store_load_partial(self->store, state_key(self, patch), state, bytes, found, err);
    self->run->resumed_parts += ok && *found;
    return ok;
}

static bool take(void *user, const struct syrisc_patch *patch, struct syrisc_error *err)
{
    struct execution *self = user;
    struct syrisc_patch stored = as_stored(self, patch);
    if (is_stored(self, patch->dataset) && !syrisc_store_write(self->store, &stored, err))
        return false;
    /* A task's state is kept until the last of its datasets has the tile. */
    struct syrisc_patch task = *patch;
    task.dataset = origin(self, patch->dataset);
    if (is_stored(self, patch->dataset) && !by_product(self, patch->dataset))
        syrisc_store_drop_partial(self->store, state_key(self, &task));
    if (!self->run->on_frame.callback || !is_wanted(self, patch->dataset))
        return true;
    pthread_mutex_lock(&self->calling);
    bool ok = syrisc_assembler_add(&self->assemblers[patch->dataset], patch, err);
    pthread_mutex_unlock(&self->calling);
    return ok;
}

static bool take_on_device(void *user, const struct syrisc_patch *patch, struct syrisc_queue *queue,
                           const struct syrisc_buffer *pixels, struct syrisc_error *err)
{
    struct execution *self = user;
    if (!is_wanted(self, patch->dataset))
        return true;
    pthread_mutex_lock(&self->calling);
    bool ok = tell(self, self->run->on_device_tile, patch,
                   (struct syrisc_image){.buffer = pixels->handle, .queue = syrisc_queue_handle(queue)}, err);
    pthread_mutex_unlock(&self->calling);
    return ok;
}

static void progress(void *user, double fraction)
{
    struct execution *self = user;
    struct syrisc_run *run = self->run;
    if (!run->on_progress || pthread_mutex_trylock(&self->calling))
        return;
    double now = syrisc_now(), whole = fmin((self->done + fraction * self->step) / self->total, 1);
    if (now - self->reported_at >= PROGRESS_INTERVAL || (whole == 1 && self->reported < 1)) {
        self->reported_at = now;
        self->reported = fmax(self->reported, whole);
        if (!run->on_progress(run->progress_user, self->reported))
            syrisc_run_cancel(run);
    }
    pthread_mutex_unlock(&self->calling);
}

static bool is_cancelled(void *user)
{
    return atomic_load(&((struct syrisc_run *)user)->cancelled);
}

static bool work(struct execution *self, const struct syrisc_job *job, double step, struct syrisc_error *err)
{
    self->step = step;
    bool ok = syrisc_workers_work(self->run->workers, job, &self->warnings, err);
    self->done += step;
    return ok;
}

/* Each frame of a sweep has its own scene and plan, so ranks take whole frames. */
static bool sweep(struct execution *self, struct syrisc_job job, struct syrisc_error *err)
{
    const struct syrisc_plan *planned = job.plan;
    struct syrisc_workers *workers = self->run->workers;
    size_t frames = job.frame_count, first = job.rank, ranks = job.ranks;
    job.frame_count = job.ranks = 1;
    job.rank = 0;
    bool ok = true;
    for (job.first_frame = first; ok && job.first_frame < frames; job.first_frame += ranks) {
        struct syrisc_swept swept = {0};
        ok = syrisc_swept_init(&swept, planned, &job.frames[job.first_frame],
                               syrisc_workers_resources(workers), syrisc_run_previewer(self->run),
                               &self->warnings, err);
        job.plan = swept.plan;
        job.tiling = &swept.tiling;
        ok = ok &&
             syrisc_frame_warn_of_saturation(self->run, swept.plan, job.frames[job.first_frame].number,
                                             &self->warnings, err) &&
             work(self, &job, syrisc_plan_work(planned) * (double)ranks, err) &&
             syrisc_run_adopt_warnings(self->run, &self->warnings, err);
        syrisc_workers_return(workers, &planned->experiment->bodies);
        syrisc_swept_clear(&swept);
    }
    return ok;
}

static bool take_plan(struct execution *self, const struct syrisc_dataset_plan *planned,
                      struct syrisc_error *err)
{
    struct syrisc_run *run = self->run;
    const struct syrisc_dataset *dataset = &run->datasets.items[planned->dataset];
    size_t other = by_product(self, planned->dataset);
    bool stored = is_stored(self, other ? other : planned->dataset);
    bool listened = run->on_frame.callback || run->on_device_tile.callback;
    const struct syrisc_job job = {
        .plan = planned->plan,
        .tiling = &planned->tiling,
        .dataset = planned->dataset,
        .by_product = other,
        .frames = dataset->frames,
        .frame_count = dataset->frame_count,
        .rank = (size_t)run->team.rank,
        .ranks = (size_t)run->team.size,
        .is_ordered = run->on_frame.callback != NULL,
        .sink = {.has = stored && !listened ? has : NULL,
                 .take = stored || run->on_frame.callback ? take : NULL,
                 .take_on_device = run->on_device_tile.callback ? take_on_device : NULL,
                 .save = stored ? save : NULL,
                 .load = stored ? load : NULL,
                 .progress = progress,
                 .user = self},
        .cancelled = &run->cancelled,
    };
    for (size_t i = 0; i < run->datasets.dataset_count; i++)
        self->assemblers[i] = (struct syrisc_assembler){
            .dataset = &run->datasets.items[i], .deliver = deliver_frame, .user = self};
    bool ok = syrisc_plan_sweeps(job.plan)
                  ? sweep(self, job, err)
                  : work(self, &job, syrisc_plan_work(job.plan) * (double)job.frame_count, err);
    for (size_t i = 0; i < run->datasets.dataset_count; i++)
        syrisc_assembler_clear(&self->assemblers[i]);
    return ok;
}

static bool take_plans(struct execution *self, struct syrisc_error *err)
{
    const struct syrisc_run *run = self->run;
    const struct syrisc_dataset_plan *first = run->datasets.plans, *end = first + run->datasets.plan_count;
    for (const struct syrisc_dataset_plan *planned = first; planned < end; planned++)
        if (has_tasks(self, planned->dataset))
            self->total +=
                syrisc_plan_work(planned->plan) * (double)run->datasets.items[planned->dataset].frame_count;
    for (const struct syrisc_dataset_plan *planned = first; planned < end; planned++)
        if (has_tasks(self, planned->dataset) && !take_plan(self, planned, err))
            return false;
    self->done = self->total;
    progress(self, 1);
    return true;
}

static bool open_store(struct execution *self, struct syrisc_error *err)
{
    struct syrisc_run *run = self->run;
    const struct syrisc_datasets *datasets = &run->datasets;
    if (run->on_frame.callback && run->team.size > 1)
        return syrisc_refuse(err, "a rank holds only some tiles, so it cannot hand out whole frames");
    if (!run->options.write)
        return true;
    self->first_stored = !datasets->items[0].file_count && !datasets->items[0].overview;
    struct syrisc_store_request request = {.datasets = datasets->items + self->first_stored,
                                           .dataset_count = datasets->dataset_count - self->first_stored,
                                           .fingerprint = run->fingerprint,
                                           .can_resume =
                                               !syrisc_inputs_have_callback(&run->experiment->inputs),
                                           .resume = run->options.resume,
                                           .team = run->team,
                                           .is_cancelled = is_cancelled,
                                           .user = run};
    if (request.dataset_count)
        return (self->store = syrisc_store_open(&request, err)) != NULL;
    return run->on_frame.callback || run->on_device_tile.callback ||
           syrisc_refuse(err, "%s names no output; give -o image.tif, or add [output] with file = image.tif",
                         run->experiment->document->file);
}

static char *profile_path(const struct syrisc_run *self, struct syrisc_error *err)
{
    return self->team.rank ? syrisc_format(err, "%s.%d", self->options.profile, self->team.rank)
                           : syrisc_strdup(self->options.profile, err);
}

static bool write_profile(struct syrisc_run *self, struct syrisc_error *err)
{
    char *path = profile_path(self, err);
    char *json =
        path ? syrisc_timeline_json(syrisc_workers_timeline(self->workers), self->started, err) : NULL;
    bool ok = json && syrisc_save_check(path, self->options.force, err) &&
              syrisc_save_text(path, json, err) && syrisc_texts_add(&self->written, err, "%s", path);
    free(json);
    free(path);
    return ok;
}

bool syrisc_run_execute(struct syrisc_run *run, struct syrisc_error *error)
{
    struct execution self = {.run = run, .calling = PTHREAD_MUTEX_INITIALIZER};
    bool refines = syrisc_plan_refines(run->datasets.plans->plan);
    bool hands_out_image =
        (run->on_frame.callback || run->on_device_tile.callback) && syrisc_run_hands_out(run, "intensity");
    syrisc_texts_clear(&run->written);
    run->resumed_tiles = 0;
    run->resumed_parts = 0;
    syrisc_context_evict(run->context, run->workers);
    bool ok = syrisc_experiment_check_trust(run->experiment, error) &&
              (!run->options.profile || syrisc_save_check(run->options.profile, run->options.force, error)) &&
              syrisc_checks_pass(run->context, run->experiment->document, refines, error) &&
              (run->datasets.has_image || !hands_out_image ||
               syrisc_run_warn_of_saturation(run, &self.warnings, error)) &&
              syrisc_workers_begin(run->workers, run->tracing, error);
    run->started = syrisc_now();
    ok = ok && open_store(&self, error) && take_plans(&self, error);
    run->computing = syrisc_now() - run->started;
    ok = ok && (!is_cancelled(run) || cancelled(error)) &&
         (!self.store || syrisc_store_commit(self.store, &run->written, error));
    syrisc_store_destroy(self.store);
    run->seconds = syrisc_now() - run->started;
    ok = ok && syrisc_workers_end(run->workers, error) &&
         (!run->options.profile || write_profile(run, error)) &&
         (!run->options.verify || run->team.rank || syrisc_run_verify(run, error)) &&
         syrisc_run_adopt_warnings(run, &self.warnings, error);
    syrisc_workers_rest(run->workers);
    syrisc_texts_clear(&self.warnings);
    atomic_store(&run->cancelled, false);
    return ok;
}
