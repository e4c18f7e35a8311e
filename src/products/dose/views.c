#include "products/dose/views.h"
#include "base/memory.h"

enum { MOST_FILTERED = 4096 };

/* One of `count` places among `total`. Even steps could meet a scan of many turns at one angle each time. */
static size_t spread(size_t index, size_t count, size_t total, bool is_even)
{
    double within = is_even ? 0.5 : fmod(0.5 + 0.6180339887 * (double)index, 1);
    return count == total ? index : (size_t)(((double)index + within) * (double)total / (double)count);
}

static bool stand_alike(const struct syrisc_pose *a, const struct syrisc_pose *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (int k = 0; k < 9; k++)
            if (a[i].rotation[k / 3][k % 3] != b[i].rotation[k / 3][k % 3] ||
                a[i].position[k % 3] != b[i].position[k % 3])
                return false;
    return true;
}

static struct syrisc_frame place(const struct syrisc_scan *scan, size_t run, struct syrisc_pose *poses)
{
    struct syrisc_frame frame = syrisc_scan_frame(scan, SYRISC_PROJECTION, run * SYRISC_MAX(scan->steps, 1));
    syrisc_scan_place(scan, &frame, frame.time, poses);
    return frame;
}

bool syrisc_views_pick(struct syrisc_views *self, const struct syrisc_experiment *experiment, size_t most,
                       struct syrisc_view_filter filter, struct syrisc_error *err)
{
    const struct syrisc_scan *scan = &experiment->scan;
    size_t projections = scan->counts[SYRISC_PROJECTION], bodies = experiment->bodies.count;
    size_t runs = projections / SYRISC_MAX(scan->steps, 1), kept = 0;
    size_t tried = SYRISC_MIN(runs, filter.counts ? (size_t)MOST_FILTERED : most);
    double turned = syrisc_scan_frame(scan, SYRISC_PROJECTION, projections - 1).angle -
                    syrisc_scan_frame(scan, SYRISC_PROJECTION, 0).angle;
    bool is_even = scan->rotates && fabs(turned) < 2.02 * M_PI;
    struct syrisc_pose *poses = syrisc_calloc(2 * bodies, sizeof *poses, err);
    size_t *numbers = poses ? syrisc_calloc(tried, sizeof *numbers, err) : NULL;
    *self = (struct syrisc_views){numbers ? syrisc_calloc(most, sizeof *self->items, err) : NULL, 0};
    for (size_t i = 0; numbers && self->items && i < tried; i++) {
        numbers[kept] = spread(i, tried, runs, is_even);
        if (filter.counts)
            place(scan, numbers[kept], poses);
        kept += !filter.counts || filter.counts(filter.user, poses);
    }
    size_t count = SYRISC_MIN(kept, most);
    for (size_t i = 0; i < count; i++) {
        struct syrisc_frame frame =
            place(scan, numbers[spread(i, count, kept, is_even)], poses + i % 2 * bodies);
        if (!i || scan->sweeps || experiment->source.trajectory ||
            !stand_alike(poses, poses + bodies, bodies))
            self->items[self->count++].frame = frame;
        self->items[self->count - 1].weight +=
            (double)projections * (double)kept / (double)tried / (double)count;
    }
    free(numbers);
    free(poses);
    return self->items != NULL;
}
