/* The inside of the public context. */
#pragma once
#include "base/limits.h"
#include "compute/queue.h"

struct syrisc_context_device {
    struct syrisc_device *device;
    struct syrisc_queue *queues[SYRISC_MAX_QUEUES];
    size_t queue_count;
};

struct syrisc_context {
    struct syrisc_context_device *devices; /* at least one, GPUs first */
    size_t device_count;
    bool queues_given;        /* by the user, who then wants all of them used */
    void (*on_destroy)(void); /* lets a library drop what it has built for these devices; may be NULL */
    /* Who keeps buffers for its next execution, if anyone, and how to make it give them up. */
    void *tenant;
    void (*evict)(void *tenant);
    syrisc_progress_callback *on_progress; /* of tools; may be NULL */
    void *progress_user;
};

/* What a user asks of a context. */
struct syrisc_selection {
    char *devices; /* NULL for every GPU, or else the CPU */
    long queues, split;
    double memory; /* -1 and NAN leave these three alone */
    size_t most;   /* devices to open; 0 for all that are chosen */
    long share[2]; /* this process's rank on its node, and the ranks there */
};

struct syrisc_context *syrisc_context_open(const struct syrisc_selection *selection,
                                           struct syrisc_error *err);

/* Every plan counts on the whole memory, so any tenant but the `newcomer` must leave first. */
void syrisc_context_evict(struct syrisc_context *self, const void *newcomer);

/* For tools that work on one queue. */
static inline struct syrisc_queue *syrisc_context_queue(const struct syrisc_context *self)
{
    return self->devices[0].queues[0];
}
