/* One queue's thread at work on a job. Private to workers.c. */
#pragma once
#include "engine/partial_sums.h"
#include "engine/renderer.h"
#include "engine/scheduler.h"
#include "engine/writer.h"

/* A job as its workers share it. Task t is tile t or, where tiles are split, chunk t % chunks of tile
 * t / chunks. Task tile_count x chunks + i then reads tile i out of its partial sums. */
struct syrisc_shared_job {
    const struct syrisc_job *job;
    size_t *tiles; /* those left to do, each numbered through the job's frames, rows and columns */
    size_t tile_count, chunks;
    struct syrisc_partial_sums *partial_sums; /* NULL unless tiles are split */
    struct syrisc_scheduler *scheduler;

    pthread_mutex_t lock;
    struct syrisc_error error; /* the first that ended the job */
};

struct syrisc_worker {
    struct syrisc_queue *queue;
    const struct syrisc_resource *device;
    size_t device_index, queue_index;
    struct syrisc_projector *projector; /* kept while the bodies stay the same */
    struct syrisc_renderer *renderer;   /* and this while the plan does */
    struct syrisc_writer writer;
    struct syrisc_track *writing;
    struct syrisc_error failure; /* of its device */
    size_t tasks;
    struct syrisc_patch hardest; /* of its refined tiles, the one that took the most samples */
    double most_samples;

    struct syrisc_shared_job *shared;
    size_t number;             /* with the scheduler */
    struct syrisc_patch patch; /* of the task at hand */
    pthread_t thread;
};

/* The place of a numbered tile in its dataset. */
struct syrisc_patch syrisc_job_patch(const struct syrisc_job *job, size_t tile);
/* Whether a tile is computed with the same one of the frame before, as a later step of a grating. */
bool syrisc_job_follows(const struct syrisc_job *job, size_t tile);
/* The first of a tile and those that follow it which the sink lacks; SIZE_MAX for none. */
size_t syrisc_job_missing(const struct syrisc_job *job, size_t tile);
void syrisc_job_abort(struct syrisc_shared_job *self, const struct syrisc_error *error);
/* Follows the worker's task at hand. */
struct syrisc_watcher syrisc_worker_watcher(struct syrisc_worker *self);
/* Its projector, if it has one, goes on with these bodies. */
void syrisc_worker_switch(struct syrisc_worker *self, const struct syrisc_bodies *bodies);
struct syrisc_renderer *syrisc_worker_renderer(struct syrisc_worker *self, const struct syrisc_plan *plan,
                                               const struct syrisc_tiling *tiling, struct syrisc_error *err);
/* A thread's function. Works until the scheduler has no more. */
void *syrisc_worker_work(void *worker);
