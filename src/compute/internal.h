/* What the files of this folder share. */
#pragma once
#include "base/memory.h"
#include "compute/kernel.h"
#include "compute/verdict.h"

#include <pthread.h>
#include <stdatomic.h>

struct syrisc_pooled;
struct syrisc_built_program;
struct syrisc_verdict;

struct syrisc_device {
    cl_device_id id;
    cl_context context;
    struct syrisc_device_info info;

    pthread_mutex_t pool_lock;
    struct syrisc_pooled *idle;
    uint64_t counts[SYRISC_ALLOCATIONS + 1];

    pthread_mutex_t program_lock;
    struct syrisc_built_program *programs;

    pthread_mutex_t verdict_lock; /* held during a check */
    _Atomic(struct syrisc_verdict *) verdicts;
    uint64_t kernels_key;
    struct syrisc_string *report;
    /* Only on the handle that a check runs on: */
    struct syrisc_device *checked; /* which owns the programs */
    struct syrisc_verdict *open_verdict;
};

struct syrisc_traced {
    const char *name;
    cl_event after, event; /* a bracketed interval begins where `after` ends */
    bool transfer;
};

/* Lends pinned memory, which large transfers need not stage, for as long as the queue lasts. */
void *syrisc_queue_pin(struct syrisc_queue *self, size_t bytes, struct syrisc_error *err);

struct syrisc_queue {
    bool rounds_sizes;
    size_t slack, wasted; /* bytes that rounded buffers may be too large by, and are */
    struct syrisc_device *device;
    cl_command_queue handle;
    cl_event paced;
    struct syrisc_queue *next_gated;
    struct syrisc_kernel *kernels;

    struct syrisc_pinned staging;
    size_t staged;                /* bytes that enqueued writes may still read */
    struct syrisc_copier *copier; /* from the first large transfer on */
    struct syrisc_pinned *lent;   /* to the caller */
    size_t lent_count, lent_capacity;

    bool tracing, keeps_time;
    double clock_offset;
    cl_event span_start;
    struct syrisc_traced *pending;
    size_t pending_count, pending_capacity;
    struct syrisc_interval *intervals;
    size_t interval_count, span_capacity;
};

/* The device owns the program. */
cl_program syrisc_program_build(struct syrisc_device *device, const struct syrisc_program *program,
                                enum syrisc_variant variant, uint64_t key, struct syrisc_error *err);
/* As the verdicts have it. During a check, this also notes the program. */
enum syrisc_variant syrisc_program_variant(struct syrisc_device *device, uint64_t program);
void syrisc_verdicts_release(struct syrisc_device *device);
uint64_t syrisc_driver_key(const struct syrisc_device_info *info);
/* SIZE_MAX where there is no limit. `root` is "" but for tests. */
size_t syrisc_cgroup_memory(const char *root);
void syrisc_programs_release(struct syrisc_device *device);
void syrisc_kernels_release(struct syrisc_queue *queue);
void syrisc_gate_add(struct syrisc_queue *queue);
void syrisc_gate_remove(struct syrisc_queue *queue);
/* Another thread may be waiting on the queue's handle. Returns the old one. */
cl_command_queue syrisc_gate_replace(struct syrisc_queue *queue, cl_command_queue handle);

/* The disk cache. Failure is a miss, never an error. */
unsigned char *syrisc_cache_load(uint64_t key, size_t *bytes);
void syrisc_cache_store(uint64_t key, const unsigned char *binary, size_t bytes);

/* Outside the pool. A CPU's large buffers lie in huge pages, whatever the flags. */
cl_mem syrisc_pool_create_buffer(const struct syrisc_device *device, cl_mem_flags flags, size_t bytes,
                                 cl_int *status);
/* Frees the idle buffers of one queue, or of all for NULL. */
void syrisc_pool_trim(struct syrisc_device *device, const struct syrisc_queue *queue);
void syrisc_pool_count_allocation(struct syrisc_device *device);

/* Checks an enqueue call, and keeps its event, which is NULL unless the queue is tracing. */
bool syrisc_trace_command(struct syrisc_queue *queue, cl_int status, struct syrisc_traced command,
                          struct syrisc_error *err);
/* Turns the events of a finished queue into intervals. */
bool syrisc_trace_collect(struct syrisc_queue *queue, struct syrisc_error *err);
void syrisc_trace_release(struct syrisc_queue *queue);
