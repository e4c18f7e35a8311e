/* Records when each command of a queue ran. */
#include "base/clock.h"
#include "compute/internal.h"

static void forget(struct syrisc_traced command)
{
    if (command.after)
        clReleaseEvent(command.after);
    if (command.event)
        clReleaseEvent(command.event);
}

static bool event_time(cl_event event, cl_profiling_info moment, double *seconds, struct syrisc_error *err)
{
    cl_ulong nanoseconds = 0;
    cl_int status = clGetEventProfilingInfo(event, moment, sizeof nanoseconds, &nanoseconds, NULL);
    /* Some drivers count from 1970; without the high bits a double keeps the nanoseconds. */
    *seconds = 1e-9 * (double)(nanoseconds & (((cl_ulong)1 << 52) - 1));
    return syrisc_cl_check(status, "clGetEventProfilingInfo", err);
}

bool syrisc_trace_command(struct syrisc_queue *queue, cl_int status, struct syrisc_traced command,
                          struct syrisc_error *err)
{
    bool ok = syrisc_cl_check(status, command.name, err);
    if (ok && command.event) {
        ok = syrisc_reserve(&queue->pending, &queue->pending_capacity, queue->pending_count + 1,
                            sizeof *queue->pending, err);
        if (ok) {
            queue->pending[queue->pending_count++] = command;
            return true;
        }
    }
    forget(command);
    return ok;
}

bool syrisc_trace_collect(struct syrisc_queue *queue, struct syrisc_error *err)
{
    bool ok = syrisc_reserve(&queue->intervals, &queue->span_capacity,
                             queue->interval_count + queue->pending_count, sizeof *queue->intervals, err);
    for (size_t i = 0; i < queue->pending_count; i++) {
        struct syrisc_traced command = queue->pending[i];
        double start, end;
        /* A driver may finish a queue before it has marked every event. */
        ok = ok && syrisc_cl_check(clWaitForEvents(1, &command.event), "clWaitForEvents", err) &&
             event_time(command.event, CL_PROFILING_COMMAND_END, &end, err) &&
             (command.after ? event_time(command.after, CL_PROFILING_COMMAND_END, &start, err)
                            : event_time(command.event, CL_PROFILING_COMMAND_START, &start, err));
        if (ok)
            queue->intervals[queue->interval_count++] = (struct syrisc_interval){
                command.name, start + queue->clock_offset, end + queue->clock_offset, command.transfer};
        forget(command);
    }
    queue->pending_count = 0;
    return ok;
}

void syrisc_trace_release(struct syrisc_queue *queue)
{
    for (size_t i = 0; i < queue->pending_count; i++)
        forget(queue->pending[i]);
    forget((struct syrisc_traced){.event = queue->span_start});
    free(queue->pending);
    free(queue->intervals);
}

static bool mark(struct syrisc_queue *self, cl_event *event, struct syrisc_error *err)
{
    return syrisc_cl_check(clEnqueueMarkerWithWaitList(self->handle, 0, NULL, event), "a marker", err);
}

/* Timed commands take longer to start, so a queue is replaced by one that times them only when asked. */
static bool keep_time(struct syrisc_queue *self, struct syrisc_error *err)
{
    if (self->keeps_time)
        return true;
    if (!syrisc_queue_finish(self, err))
        return false;
    cl_int status;
    cl_command_queue timed =
        clCreateCommandQueue(self->device->context, self->device->id, CL_QUEUE_PROFILING_ENABLE, &status);
    if (!syrisc_cl_check(status, "clCreateCommandQueue", err))
        return false;
    cl_command_queue untimed = syrisc_gate_replace(self, timed);
    self->keeps_time = true;
    return syrisc_cl_check(clReleaseCommandQueue(untimed), "clReleaseCommandQueue", err);
}

bool syrisc_queue_trace(struct syrisc_queue *self, bool on, struct syrisc_error *err)
{
    if (!on && !self->tracing)
        return true;
    if (!keep_time(self, err))
        return false;
    cl_event event = NULL;
    double device_time = 0;
    bool ok = mark(self, &event, err) && syrisc_queue_finish(self, err) &&
              event_time(event, CL_PROFILING_COMMAND_END, &device_time, err);
    self->clock_offset = syrisc_now() - device_time;
    forget((struct syrisc_traced){.event = event});
    self->interval_count = 0;
    self->tracing = ok && on;
    return ok;
}

bool syrisc_queue_intervals(struct syrisc_queue *self, const struct syrisc_interval **intervals,
                            size_t *count, struct syrisc_error *err)
{
    bool ok = syrisc_queue_finish(self, err);
    *intervals = self->intervals;
    *count = self->interval_count;
    return ok;
}

bool syrisc_queue_span_begin(struct syrisc_queue *self, struct syrisc_error *err)
{
    forget((struct syrisc_traced){.event = self->span_start});
    self->span_start = NULL;
    return !self->tracing || mark(self, &self->span_start, err);
}

bool syrisc_queue_span_end(struct syrisc_queue *self, const char *name, struct syrisc_error *err)
{
    if (!self->span_start)
        return true;
    struct syrisc_traced command = {.name = name, .after = self->span_start};
    self->span_start = NULL;
    cl_int status = clEnqueueMarkerWithWaitList(self->handle, 0, NULL, &command.event);
    return syrisc_trace_command(self, status, command, err);
}
