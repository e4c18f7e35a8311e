/* When each queue and each writer was busy, and with what. A zeroed struct is empty. */
#pragma once
#include "base/string.h"
#include "compute/queue.h"

struct syrisc_track {
    size_t device, queue;
    const char *device_name;
    bool is_writer; /* the host thread that stores the queue's results */
    struct syrisc_interval *intervals;
    size_t count, capacity;
};

struct syrisc_timeline {
    struct syrisc_track *tracks;
    size_t count;
};

bool syrisc_track_add(struct syrisc_track *self, const struct syrisc_interval *intervals, size_t count,
                      struct syrisc_error *err);
void syrisc_timeline_clear(struct syrisc_timeline *self);

struct syrisc_stage {
    const char *name;
    double seconds;
    size_t calls;
};
/* The time under each name, longest first. Free the result. */
struct syrisc_stage *syrisc_timeline_stages(const struct syrisc_timeline *self, size_t *count,
                                            struct syrisc_error *err);

/* Seconds during which at least one of the device's queues ran a kernel, or at least one of its writers
 * wrote. */
bool syrisc_timeline_busy(const struct syrisc_timeline *self, size_t device, bool writers, double *seconds,
                          struct syrisc_error *err);

/* In the Trace Event format that Perfetto opens, with time counted from `start`. */
char *syrisc_timeline_json(const struct syrisc_timeline *self, double start, struct syrisc_error *err);
