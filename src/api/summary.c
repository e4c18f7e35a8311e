/* Says what the last execution of a run did. */
#include "api/report.h"
#include "base/memory.h"

/* Longer lists of files are cut short in text. */
enum { FILES_SHOWN = 6 };

static const struct {
    enum syrisc_count count;
    const char *name;
} counts[] = {
    {SYRISC_BYTES_PEAK, "bytes_peak"},         {SYRISC_BYTES_ALLOCATED, "bytes_allocated"},
    {SYRISC_BYTES_IN_USE, "bytes_in_use"},     {SYRISC_BUFFERS_ALLOCATED, "buffers_allocated"},
    {SYRISC_BUFFERS_IN_USE, "buffers_in_use"}, {SYRISC_ALLOCATIONS, "allocations"},
};

struct busy_time {
    double kernels, writing; /* shares of the run's time; NAN without a timeline */
};

static bool busy_time_of(const struct syrisc_run *run, size_t device, struct busy_time *busy,
                         struct syrisc_error *err)
{
    const struct syrisc_timeline *timeline = syrisc_workers_timeline(run->workers);
    if (!syrisc_timeline_busy(timeline, device, false, &busy->kernels, err) ||
        !syrisc_timeline_busy(timeline, device, true, &busy->writing, err))
        return false;
    busy->kernels /= timeline->count ? run->seconds : NAN;
    busy->writing /= timeline->count ? run->seconds : NAN;
    return true;
}

/* Each detector distance has its own sampling and margins. */
static void farthest_grid(struct syrisc_string *text, const struct syrisc_run *run)
{
    const struct syrisc_dataset_plan *planned = run->datasets.plans;
    size_t count = run->datasets.items[0].distance_count;
    for (size_t i = 1; i < count; i++)
        if (run->datasets.plans[i].plan->distance > planned->plan->distance)
            planned = &run->datasets.plans[i];
    if (count > 1) {
        syrisc_report_heading(text, "detector");
        syrisc_string_printf(text, "at %zu distances; at the farthest, %s:\n", count,
                             syrisc_show_length(planned->plan->distance).text);
    }
    syrisc_report_grid(text, run, planned);
    struct syrisc_outcome outcome = syrisc_workers_outcome(run->workers);
    if (!syrisc_plan_keeps_tolerance(planned->plan) || !outcome.most_samples)
        return;
    syrisc_report_heading(text, "error");
    syrisc_string_printf(text, "about %.2g %% in the worst window, with up to %ld sample%s across a pixel",
                         100 * syrisc_plan_error(planned->plan, outcome.error), outcome.most_samples,
                         outcome.most_samples == 1 ? "" : "s");
    if (syrisc_plan_refines(planned->plan))
        syrisc_string_printf(text, " in %zu patches", outcome.patches);
    syrisc_string_printf(text, "\n");
    syrisc_report_walls(text, planned->plan);
}

static void verification(struct syrisc_string *text, const struct syrisc_run *run)
{
    const struct syrisc_verification *all = &run->verification;
    for (const struct syrisc_verified_window *window = all->windows; window < all->windows + all->count;
         window++) {
        syrisc_report_heading(text, window == all->windows ? "verified" : "");
        syrisc_string_printf(text, "%ld x %ld pixels from %ld, %ld", window->size[0], window->size[1],
                             window->first[0], window->first[1]);
        if (run->datasets.items[0].is_series)
            syrisc_string_printf(text, " of frame %zu", all->frame);
        if (run->datasets.items[0].distance_count > 1)
            syrisc_string_printf(
                text, " at %s",
                syrisc_show_length(run->datasets.plans[all->distance_index].plan->distance).text);
        if (!window->energies) {
            syrisc_string_printf(text, " hold what brute force cannot sample\n");
            continue;
        }
        if (isnan(window->difference) && !isnan(window->grid[0]))
            syrisc_string_printf(text, " gather light from %.0f x %.0f samples, too many for brute force",
                                 window->grid[0], window->grid[1]);
        else if (isnan(window->difference))
            syrisc_string_printf(text, " need too fine a grid for brute force");
        else
            syrisc_string_printf(text, " differ by %.2g %% RMS and %.2g %% at most from brute force",
                                 100 * window->difference, 100 * window->largest);
        syrisc_string_printf(text, " (%ld x %ld samples a pixel, %zu energ%s, %ld slice%s)",
                             window->oversample[0], window->oversample[1], window->energies,
                             window->energies == 1 ? "y" : "ies", window->slices,
                             window->slices == 1 ? "" : "s");
        if (!isnan(window->uncertainty))
            syrisc_string_printf(text,
                                 "; no finer grid fits, and a coarser one differs from it by %.2g %% RMS",
                                 100 * window->uncertainty);
        syrisc_string_printf(text, "\n");
    }
}

static json_t *verification_json(const struct syrisc_verification *all)
{
    json_t *list = json_array();
    for (const struct syrisc_verified_window *window = all->windows; window < all->windows + all->count;
         window++)
        syrisc_json_add(&list,
                        SYRISC_JSON_OBJECT(
                            {"frame", syrisc_json_number((double)all->frame)},
                            {"distance_index", syrisc_json_number((double)all->distance_index)},
                            {"first", syrisc_json_pair((double)window->first[0], (double)window->first[1])},
                            {"size", syrisc_json_pair((double)window->size[0], (double)window->size[1])},
                            {"oversample",
                             syrisc_json_pair((double)window->oversample[0], (double)window->oversample[1])},
                            {"energies", syrisc_json_number((double)window->energies)},
                            {"slices", syrisc_json_number((double)window->slices)},
                            {"difference", syrisc_json_number(window->difference)},
                            {"largest", syrisc_json_number(window->largest)},
                            {"uncertainty", syrisc_json_number(window->uncertainty)}));
    return list;
}

static bool as_text(struct syrisc_string *text, const struct syrisc_run *run,
                    const struct syrisc_stage *stages, size_t stage_count, struct syrisc_error *err)
{
    syrisc_report_materials(text, run);
    farthest_grid(text, run);
    verification(text, run);
    for (size_t i = 0; i < run->context->device_count; i++) {
        struct syrisc_device *device = run->context->devices[i].device;
        struct busy_time busy;
        if (!busy_time_of(run, i, &busy, err))
            return false;
        size_t items = syrisc_workers_tasks(run->workers, i);
        syrisc_report_heading(text, "device");
        syrisc_string_printf(text, "%s: %zu work item%s, %s at most in %zu buffers",
                             syrisc_device_info(device)->name, items, items == 1 ? "" : "s",
                             syrisc_show_bytes((double)syrisc_device_count(device, SYRISC_BYTES_PEAK)).text,
                             (size_t)syrisc_device_count(device, SYRISC_BUFFERS_ALLOCATED));
        if (!isnan(busy.kernels))
            syrisc_string_printf(text, "; kernels ran %.0f %% of the time, writing %.0f %%",
                                 100 * busy.kernels, 100 * busy.writing);
        syrisc_string_printf(text, "\n");
    }
    for (size_t i = 0; i < stage_count; i++) {
        syrisc_report_heading(text, i ? "" : "stages");
        syrisc_string_printf(text, "%-24s %10s in %zu calls\n", stages[i].name,
                             syrisc_show_time(stages[i].seconds).text, stages[i].calls);
    }
    syrisc_report_heading(text, "time");
    syrisc_string_printf(text, "%s", syrisc_show_time(run->seconds).text);
    if (run->seconds > 1 && run->computing < 0.9 * run->seconds)
        syrisc_string_printf(text, ", of which %s to finish the files",
                             syrisc_show_time(run->seconds - run->computing).text);
    if (run->resumed_tiles)
        syrisc_string_printf(text, "; resumed with %zu tiles done", run->resumed_tiles);
    if (run->resumed_parts)
        syrisc_string_printf(text, "; took up %zu begun tiles", (size_t)run->resumed_parts);
    if (run->team.size > 1)
        syrisc_string_printf(text, "; as rank %d of %d", run->team.rank, run->team.size);
    syrisc_string_printf(text, "\n");
    for (size_t i = 0; i < run->written.count && i <= FILES_SHOWN; i++) {
        syrisc_report_heading(text, "wrote");
        if (i == FILES_SHOWN && i + 1 < run->written.count)
            syrisc_string_printf(text, "%zu more files\n", run->written.count - i);
        else
            syrisc_string_printf(text, "%s\n", run->written.items[i]);
    }
    return true;
}

static char *as_json(const struct syrisc_run *run, const struct syrisc_stage *stages, size_t stage_count,
                     struct syrisc_error *err)
{
    json_t *devices = json_array();
    for (size_t i = 0; i < run->context->device_count; i++) {
        struct syrisc_device *device = run->context->devices[i].device;
        struct busy_time busy;
        if (!busy_time_of(run, i, &busy, err)) {
            json_decref(devices);
            return NULL;
        }
        json_t *entry =
            SYRISC_JSON_OBJECT({"name", syrisc_json_text(syrisc_device_info(device)->name)},
                               {"items", syrisc_json_number((double)syrisc_workers_tasks(run->workers, i))},
                               {"kernels_busy", syrisc_json_number(busy.kernels)},
                               {"writing_busy", syrisc_json_number(busy.writing)});
        for (size_t j = 0; j < SYRISC_COUNT_OF(counts); j++)
            syrisc_json_add(
                &entry, SYRISC_JSON_OBJECT({counts[j].name, syrisc_json_number((double)syrisc_device_count(
                                                                device, counts[j].count))}));
        syrisc_json_add(&devices, entry);
    }
    struct syrisc_outcome outcome = syrisc_workers_outcome(run->workers);
    json_t *times = json_object();
    for (size_t i = 0; i < stage_count; i++)
        syrisc_json_add(&times, SYRISC_JSON_OBJECT({stages[i].name, syrisc_json_number(stages[i].seconds)}));
    json_t *json = SYRISC_JSON_OBJECT({"seconds", syrisc_json_number(run->seconds)},
                                      {"computing_seconds", syrisc_json_number(run->computing)},
                                      {"resumed_tiles", syrisc_json_number((double)run->resumed_tiles)},
                                      {"resumed_parts", syrisc_json_number((double)run->resumed_parts)},
                                      {"samples", syrisc_json_number(outcome.samples)},
                                      {"patches", syrisc_json_number((double)outcome.patches)},
                                      {"most_samples", syrisc_json_number((double)outcome.most_samples)},
                                      {"materials", syrisc_report_materials_json(run)}, {"devices", devices},
                                      {"stages", times}, {"verified", verification_json(&run->verification)},
                                      {"files", syrisc_json_texts(&run->written)},
                                      {"warnings", syrisc_json_texts(&run->warnings)});
    syrisc_json_add(&json, syrisc_report_grid_json(run, &run->datasets.plans[0], outcome.error));
    return syrisc_json_finish(json, err);
}

char *syrisc_run_summarize(const struct syrisc_run *run, enum syrisc_format format,
                           struct syrisc_error *error)
{
    if (!syrisc_report_check_format(format, SYRISC_AS_JSON, error))
        return NULL;
    size_t count;
    struct syrisc_stage *stages =
        syrisc_timeline_stages(syrisc_workers_timeline(run->workers), &count, error);
    struct syrisc_string text = {0};
    char *summary = NULL;
    if (stages && format == SYRISC_AS_JSON)
        summary = as_json(run, stages, count, error);
    else if (stages && as_text(&text, run, stages, count, error))
        summary = syrisc_string_finish(&text, error);
    free(stages);
    free(text.data);
    return summary;
}
