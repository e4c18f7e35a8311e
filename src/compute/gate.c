/* PoCL loads a kernel anew for a range wider than any before it. If another queue is running that kernel
 * then, it loses count of the copies and aborts the process. So such a launch runs while all other queues are
 * idle. */
#include "compute/internal.h"

enum { REMEMBERED_KERNELS = 4096 };

static struct {
    pthread_mutex_t lock; /* held from entering to leaving */
    struct syrisc_queue *queues;
    bool runs_alone;
    struct syrisc_queue *alone; /* whose last such launch may still be running */
    /* A kernel that is pushed out merely runs alone once more. */
    struct widest {
        uint64_t kernel;
        size_t width;
    } widest[REMEMBERED_KERNELS];
} gate = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool is_gated(const struct syrisc_queue *queue)
{
    return queue->device->info.is_pocl;
}

void syrisc_gate_add(struct syrisc_queue *queue)
{
    if (!is_gated(queue))
        return;
    pthread_mutex_lock(&gate.lock);
    queue->next_gated = gate.queues;
    gate.queues = queue;
    pthread_mutex_unlock(&gate.lock);
}

void syrisc_gate_remove(struct syrisc_queue *queue)
{
    if (!is_gated(queue))
        return;
    pthread_mutex_lock(&gate.lock);
    struct syrisc_queue **link = &gate.queues;
    while (*link != queue)
        link = &(*link)->next_gated;
    *link = queue->next_gated;
    gate.alone = gate.alone == queue ? NULL : gate.alone;
    pthread_mutex_unlock(&gate.lock);
}

cl_command_queue syrisc_gate_replace(struct syrisc_queue *queue, cl_command_queue handle)
{
    pthread_mutex_lock(&gate.lock);
    cl_command_queue old = queue->handle;
    queue->handle = handle;
    pthread_mutex_unlock(&gate.lock);
    return old;
}

void syrisc_gate_enter(struct syrisc_queue *queue, uint64_t kernel, size_t width)
{
    if (!is_gated(queue))
        return;
    pthread_mutex_lock(&gate.lock);
    /* A queue that has failed runs nothing, and its own thread reports that. */
    if (gate.alone && gate.alone != queue) {
        (void)clFinish(gate.alone->handle);
        gate.alone = NULL;
    }
    struct widest *widest = &gate.widest[kernel % REMEMBERED_KERNELS];
    gate.runs_alone = width == SYRISC_ANY_WIDTH || widest->kernel != kernel || width > widest->width;
    if (!gate.runs_alone)
        return;
    *widest = (struct widest){kernel, width};
    for (const struct syrisc_queue *other = gate.queues; other; other = other->next_gated)
        if (other != queue)
            (void)clFinish(other->handle);
}

cl_int syrisc_gate_leave(struct syrisc_queue *queue, cl_int status)
{
    if (!is_gated(queue))
        return status;
    if (gate.runs_alone)
        gate.alone = queue;
    pthread_mutex_unlock(&gate.lock);
    return status;
}
