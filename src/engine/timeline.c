#include "engine/timeline.h"
#include "base/memory.h"

#include <math.h>
#include <string.h>

bool syrisc_track_add(struct syrisc_track *self, const struct syrisc_interval *intervals, size_t count,
                      struct syrisc_error *err)
{
    if (!syrisc_reserve(&self->intervals, &self->capacity, self->count + count, sizeof *intervals, err))
        return false;
    for (size_t i = 0; i < count; i++)
        self->intervals[self->count++] = intervals[i];
    return true;
}

void syrisc_timeline_clear(struct syrisc_timeline *self)
{
    for (size_t i = 0; i < self->count; i++)
        free(self->tracks[i].intervals);
    free(self->tracks);
    *self = (struct syrisc_timeline){0};
}

static int longest_first(const void *a, const void *b)
{
    const struct syrisc_stage *x = a, *y = b;
    return (x->seconds < y->seconds) - (x->seconds > y->seconds);
}

struct syrisc_stage *syrisc_timeline_stages(const struct syrisc_timeline *self, size_t *count,
                                            struct syrisc_error *err)
{
    size_t capacity = 1;
    struct syrisc_stage *stages = syrisc_calloc(capacity, sizeof *stages, err);
    *count = 0;
    for (size_t t = 0; stages && t < self->count; t++)
        for (size_t i = 0; i < self->tracks[t].count; i++) {
            const struct syrisc_interval *interval = &self->tracks[t].intervals[i];
            size_t stage = 0;
            while (stage < *count && strcmp(stages[stage].name, interval->name) != 0)
                stage++;
            if (!syrisc_reserve(&stages, &capacity, stage + 1, sizeof *stages, err)) {
                free(stages);
                return NULL;
            }
            *count = SYRISC_MAX(*count, stage + 1);
            stages[stage].name = interval->name;
            stages[stage].seconds += interval->end - interval->start;
            stages[stage].calls++;
        }
    if (stages)
        qsort(stages, *count, sizeof *stages, longest_first);
    return stages;
}

static int by_start(const void *a, const void *b)
{
    const struct syrisc_interval *x = a, *y = b;
    return (x->start > y->start) - (x->start < y->start);
}

bool syrisc_timeline_busy(const struct syrisc_timeline *self, size_t device, bool writers, double *seconds,
                          struct syrisc_error *err)
{
    struct syrisc_track all = {0};
    bool ok = true;
    for (const struct syrisc_track *track = self->tracks; ok && track < self->tracks + self->count; track++)
        if (track->device == device && track->is_writer == writers)
            ok = syrisc_track_add(&all, track->intervals, track->count, err);
    if (all.count)
        qsort(all.intervals, all.count, sizeof *all.intervals, by_start);
    double covered = -INFINITY;
    *seconds = 0;
    for (size_t i = 0; i < all.count; i++)
        if (!all.intervals[i].transfer && all.intervals[i].end > covered) {
            *seconds += all.intervals[i].end - fmax(all.intervals[i].start, covered);
            covered = all.intervals[i].end;
        }
    free(all.intervals);
    return ok;
}

char *syrisc_timeline_json(const struct syrisc_timeline *self, double start, struct syrisc_error *err)
{
    struct syrisc_string json = {0};
    syrisc_string_printf(&json, "{\"displayTimeUnit\": \"ms\", \"traceEvents\": [");
    for (size_t t = 0; t < self->count; t++) {
        const struct syrisc_track *track = &self->tracks[t];
        size_t process = track->device + 1, thread = self->count + t + 1;
        syrisc_string_printf(
            &json, "%s\n{\"ph\": \"M\", \"name\": \"process_name\", \"pid\": %zu, \"args\": {\"name\": ",
            t ? "," : "", process);
        syrisc_string_json(&json, track->device_name);
        syrisc_string_printf(&json,
                             "}},\n{\"ph\": \"M\", \"name\": \"thread_name\", \"pid\": %zu, \"tid\": %zu, "
                             "\"args\": {\"name\": \"%s %zu\"}}",
                             process, thread, track->is_writer ? "writer" : "queue", track->queue);
        for (const struct syrisc_interval *interval = track->intervals;
             track->count && interval < track->intervals + track->count; interval++) {
            syrisc_string_printf(
                &json,
                ",\n{\"ph\": \"X\", \"pid\": %zu, \"tid\": %zu, \"ts\": %.3f, \"dur\": %.3f, \"name\": ",
                process, thread, 1e6 * (interval->start - start), 1e6 * (interval->end - interval->start));
            syrisc_string_json(&json, interval->name);
            syrisc_string_append(&json, "}", 1);
        }
    }
    syrisc_string_printf(&json, "\n]}\n");
    return syrisc_string_finish(&json, err);
}
