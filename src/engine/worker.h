/* One queue's thread at work on a job. Private to the workers. */
#pragma once
#include "engine/partial_sums.h"
#include "engine/renderer.h"
#include "engine/scheduler.h"
#include "engine/writer.h"

/* A job as its workers share it. Ticket t is part t % parts of tile t / parts. With several parts, ticket
 * tile_count * parts + i then finishes tile i from its partial. */
struct syrisc_shift {
    const struct syrisc_job *job;
    size_t *tiles; /* those left to do, each numbered through the job's frames, rows and columns */
    size_t tile_count, parts;
    struct syrisc_partial_sums *partial_sums;
    struct syrisc_scheduler *scheduler;

    pthread_mutex_t lock;
    struct syrisc_error error; /* the first that ended the job */
};

struct syrisc_worker {
    struct syrisc_queue *queue;
    const struct syrisc_resource *device;
    size_t device_index, queue_index;
    struct syrisc_renderer *renderer; /* kept while the plan stays the same */
    struct syrisc_writer writer;
    struct syrisc_track *writing;
    struct syrisc_error failure; /* of its device */
    size_t items;

    struct syrisc_shift *shift;
    size_t seat; /* with the scheduler */
    pthread_t thread;
};

/* The place of a numbered tile in its dataset. */
struct syrisc_patch syrisc_job_patch(const struct syrisc_job *job, size_t tile);
void syrisc_shift_abort(struct syrisc_shift *self, const struct syrisc_error *error);
/* A thread's function. Works until the scheduler has no more. */
void *syrisc_worker_work(void *worker);
