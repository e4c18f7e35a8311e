/* Carries one queue's finished tiles to the sink on a thread of its own, while the queue computes the next.
 */
#pragma once
#include "engine/job.h"
#include "engine/timeline.h"

#include <pthread.h>

/* A zeroed struct is ready to start. */
struct syrisc_writer {
    struct syrisc_pinned slots[2];
    struct syrisc_patch patches[2];
    size_t posted, delivered;
    const struct syrisc_sink *sink;
    struct syrisc_track *track;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool running, closing;
    struct syrisc_error error;
};

/* `track` may be NULL. */
bool syrisc_writer_start(struct syrisc_writer *self, const struct syrisc_sink *sink,
                         struct syrisc_track *track, struct syrisc_error *err);
/* Waits for a free slot and reads the pixels into it. A failure is the device's. */
bool syrisc_writer_fetch(struct syrisc_writer *self, struct syrisc_queue *queue,
                         const struct syrisc_buffer *pixels, size_t bytes, struct syrisc_error *err);
/* Sends what was fetched last. A failure is the sink's, on an earlier tile. */
bool syrisc_writer_post(struct syrisc_writer *self, struct syrisc_patch patch, struct syrisc_error *err);
/* Waits until everything posted has been delivered. Accepts a writer that was not started. */
bool syrisc_writer_stop(struct syrisc_writer *self, struct syrisc_error *err);
void syrisc_writer_clear(struct syrisc_writer *self, struct syrisc_queue *queue);
