/* Drives kernels/bodies/runs.cl. */
#include "bodies/runs.h"
#include "base/memory.h"

enum { SEARCHES, PROBES, RUNS, PATHS, FLAGS, BUFFERS };
enum { UNFINISHED, IMPOSSIBLE };

static bool search(struct syrisc_cast host, struct syrisc_cast guest, struct syrisc_buffer *const *buffers,
                   struct syrisc_error *err)
{
    static const int first_map[SYRISC_MAX_MATERIALS_PER_PLANE];
    guest.maps = buffers[PATHS];
    guest.targets = first_map;
    guest.as_shape = true;
    const struct syrisc_bounds box = syrisc_body_bounds(guest.body);
    double bounds[] = {box.low[0], box.low[1], box.low[2], box.high[0], box.high[1], box.high[2]};
    bool ok =
        syrisc_cast_run(&guest, "bodies/runs.cl", "begin_runs",
                        SYRISC_ARGUMENTS(SYRISC_COORDS(guest.queue, bounds), SYRISC_BUFFER(buffers[SEARCHES]),
                                         SYRISC_BUFFER(buffers[PROBES])),
                        err);
    guest.spans = buffers[PROBES];
    host.spans = buffers[RUNS];
    cl_uint flags[2] = {[UNFINISHED] = 1};
    while (ok && flags[UNFINISHED] && !flags[IMPOSSIBLE])
        ok =
            syrisc_queue_zero(guest.queue, buffers[FLAGS], 0, sizeof flags, err) &&
            guest.body->type->project(guest.body->shape, &guest, err) &&
            syrisc_cast_run(&guest, "bodies/runs.cl", "judge_probes",
                            SYRISC_ARGUMENTS(SYRISC_BUFFER(buffers[SEARCHES]), SYRISC_BUFFER(buffers[PROBES]),
                                             SYRISC_BUFFER(buffers[RUNS]), SYRISC_BUFFER(buffers[FLAGS])),
                            err) &&
            host.body->type->project(host.body->shape, &host, err) &&
            syrisc_queue_read(guest.queue, buffers[FLAGS], 0, flags, sizeof flags, err);
    return ok &&
           (!flags[IMPOSSIBLE] ||
            syrisc_section_refuse(guest.body->section, "inside", err,
                                  "what it shares with %s cannot be found, since its thickness is not the "
                                  "path between a ray's least and greatest",
                                  host.body->name));
}

bool syrisc_cast_within_runs(const struct syrisc_cast *host, const struct syrisc_cast *guest,
                             struct syrisc_error *err)
{
    size_t samples = (size_t)guest->view->count[0] * (size_t)guest->view->count[1],
           span = 2 * syrisc_real_size(syrisc_coord_precision(guest->queue));
    const size_t bytes[BUFFERS] = {samples * SYRISC_SEARCH_BYTES, samples * span, samples * span,
                                   samples * syrisc_real_size(guest->precision), 2 * sizeof(cl_uint)};
    struct syrisc_buffer *buffers[BUFFERS] = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < BUFFERS; i++)
        ok = (buffers[i] = syrisc_buffer_acquire(guest->queue, bytes[i], err)) != NULL;
    ok = ok && search(*host, *guest, buffers, err);
    for (size_t i = 0; i < BUFFERS; i++)
        syrisc_buffer_release(buffers[i]);
    return ok;
}
