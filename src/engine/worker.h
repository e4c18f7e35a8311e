/* One queue's thread at work on a job. Private to the crew. */
#pragma once
#include "engine/courier.h"
#include "engine/dealer.h"
#include "engine/pile.h"
#include "engine/renderer.h"

/* A job as its workers share it. Ticket t is part t % parts of tile t / parts. With several parts, ticket
 * tile_count * parts + i then finishes tile i from its pile. */
struct syrisc_shift {
    const struct syrisc_job *job;
    size_t *tiles; /* those left to do, each numbered through the job's frames, rows and columns */
    size_t tile_count, parts;
    struct syrisc_pile *piles;
    struct syrisc_dealer *dealer;

    pthread_mutex_t lock;
    struct syrisc_error error; /* the first that ended the job */
};

struct syrisc_worker {
    struct syrisc_queue *queue;
    const struct syrisc_resource *device;
    size_t device_index, queue_index;
    struct syrisc_renderer *renderer; /* kept while the shot stays the same */
    struct syrisc_courier courier;
    struct syrisc_track *writing;
    struct syrisc_error failure; /* of its device */
    size_t items;

    struct syrisc_shift *shift;
    size_t seat; /* with the dealer */
    pthread_t thread;
};

/* The place of a numbered tile in its dataset. */
struct syrisc_patch syrisc_job_patch(const struct syrisc_job *job, size_t tile);
void syrisc_shift_abort(struct syrisc_shift *self, const struct syrisc_error *error);
/* A thread's function. Works until the dealer has no more. */
void *syrisc_worker_work(void *worker);
