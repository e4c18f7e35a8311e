#include "engine/timeline.h"
#include "base/json.h"
#include "base/memory.h"
#include "io/save.h"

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

/* Events become text one by one: as a tree, a long trace would take ten times the memory. */
char *syrisc_timeline_json(const struct syrisc_timeline *self, double start, struct syrisc_error *err)
{
    struct syrisc_string text = {0};
    syrisc_string_printf(
        &text, "{\"" SYRISC_VERSION_FIELD "\": \"%s\", \"displayTimeUnit\": \"ms\", \"traceEvents\": [",
        syrisc_version());
    for (size_t t = 0; t < self->count; t++) {
        const struct syrisc_track *track = &self->tracks[t];
        int process = (int)track->device + 1, thread = (int)(self->count + t + 1);
        syrisc_string_printf(&text, "%s\n", t ? "," : "");
        syrisc_string_json(&text, json_pack("{ss ss si s{so}}", "ph", "M", "name", "process_name", "pid",
                                            process, "args", "name", syrisc_json_text(track->device_name)));
        syrisc_string_printf(&text, ",\n");
        syrisc_string_json(
            &text, json_pack("{ss ss si si s{so}}", "ph", "M", "name", "thread_name", "pid", process, "tid",
                             thread, "args", "name",
                             json_sprintf("%s %zu", track->is_writer ? "writer" : "queue", track->queue)));
        for (size_t i = 0; i < track->count; i++) {
            const struct syrisc_interval *interval = &track->intervals[i];
            syrisc_string_printf(&text, ",\n");
            syrisc_string_json(&text,
                               json_pack("{ss si si sf sf ss}", "ph", "X", "pid", process, "tid", thread,
                                         "ts", 1e6 * (interval->start - start), "dur",
                                         1e6 * (interval->end - interval->start), "name", interval->name));
        }
    }
    syrisc_string_printf(&text, "\n]}\n");
    return syrisc_string_finish(&text, err);
}
