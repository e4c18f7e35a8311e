/* Times the engine for each combination of size, device count, precision and FFT path. */
#include "api/report.h"
#include "bench/bench.h"
#include "propagation/general/zoom.h"

#include <stdio.h>
#include <string.h>

/* Relative L2 distance from double precision. A user's scene may be thicker, so that its phases round more.
 */
static const double WORKLOAD_TOLERANCE = 1e-5, SCENE_TOLERANCE = 1e-4;

struct trial {
    struct syrisc_bench *bench;
    struct syrisc_texts sizes, precisions, ffts;
    struct syrisc_scene *scene;
    struct syrisc_context *context;
    struct syrisc_snapshot reference;
};

/* No text gives one empty word. */
static bool split_words(const char *text, struct syrisc_texts *words, struct syrisc_error *err)
{
    for (; text && *(text += strspn(text, ", ")); text += strcspn(text, ", "))
        if (!syrisc_texts_add(words, err, "%.*s", (int)strcspn(text, ", "), text))
            return false;
    return words->count || syrisc_texts_add(words, err, "%s", "");
}

static const char *precision_of(const struct syrisc_plan *plan)
{
    return plan->beamline.precision == SYRISC_DOUBLE ? "double" : "single";
}

/* Compares with clFFT in double precision. That path itself is compared with the best in single precision. */
static bool check_image(struct trial *self, const char *precision, const char *fft, double *distance,
                        struct syrisc_error *err)
{
    bool has_double = true;
    for (size_t i = 0; i < self->context->device_count; i++)
        has_double &= syrisc_device_info(self->context->devices[i].device)->has_double;
    const char *best = has_double ? "double" : "single";
    bool is_reference = !strcmp(precision, best) && !strcmp(fft, "clfft");
    struct syrisc_snapshot image = {0};
    bool ok = (self->reference.values ||
               syrisc_snapshot_take(&self->reference, self->context, self->scene, best, "clfft", err)) &&
              syrisc_snapshot_take(&image, self->context, self->scene, is_reference ? "single" : precision,
                                   is_reference ? "auto" : fft, err);
    if (ok)
        *distance = syrisc_snapshot_distance(&image, &self->reference);
    free(image.values);
    double tolerance = self->bench->scene ? SCENE_TOLERANCE : WORKLOAD_TOLERANCE;
    return ok && (*distance <= tolerance || syrisc_fail(err,
                                                        "the image of %s in %s precision is wrong: it is "
                                                        "%.2g from the reference, where %.0g is allowed",
                                                        fft, precision, *distance, tolerance));
}

/* Over the time of the matrix products alone; NAN for other propagators. */
static bool zoom_rate(struct syrisc_run *run, double terms, double *gigaflops, struct syrisc_error *err)
{
    if (!run->datasets.plans[0].plan->first.method->has_own_grid)
        return true;
    size_t count;
    run->tracing = true;
    struct syrisc_stage *stages =
        syrisc_run_execute(run, err)
            ? syrisc_timeline_stages(syrisc_workers_timeline(run->workers), &count, err)
            : NULL;
    for (size_t i = 0; stages && i < count; i++)
        if (!strcmp(stages[i].name, "zoom"))
            *gigaflops = 1e-9 * terms *
                         syrisc_zoom_operations(&run->datasets.plans[0].tiling.piece.beamline) /
                         stages[i].seconds;
    free(stages);
    return stages != NULL;
}

static bool measure(struct trial *self, struct syrisc_error *err)
{
    struct syrisc_results *results = &self->bench->results;
    struct syrisc_run *run = syrisc_bench_run(self->context, self->scene, err);
    if (!run)
        return false;
    const struct syrisc_plan *plan = run->datasets.plans[0].plan;
    const struct syrisc_dataset *dataset = &run->datasets.items[0];
    const char *precision = precision_of(plan), *fft = syrisc_report_fft(run, run->datasets.plans);
    double pixels = (double)dataset->width * (double)dataset->height, energies = (double)plan->terms.count;
    double terms = energies * (double)(dataset->frame_count * dataset->distance_count), gigaflops = NAN,
           distance = NAN;
    char size[48];
    snprintf(size, sizeof size, "%zux%zu", dataset->width, dataset->height);
    struct syrisc_timing timing;
    bool ok =
        syrisc_bench_time(run, self->bench->runs, &timing, err) && zoom_rate(run, terms, &gigaflops, err);
    syrisc_run_destroy(run);
    syrisc_context_release_idle(self->context);
    if (!ok || (self->bench->check && !check_image(self, precision, fft, &distance, err)))
        return false;
    syrisc_results_text(results, "device", syrisc_queue_info(syrisc_context_queue(self->context))->name);
    syrisc_results_number(results, "devices", (double)self->context->device_count);
    syrisc_results_text(results, "size", size);
    syrisc_results_number(results, "pixels", pixels);
    syrisc_results_number(results, "energies", energies);
    syrisc_results_text(results, "precision", precision);
    syrisc_results_text(results, "fft", fft);
    syrisc_results_number(results, "median_s", timing.median);
    syrisc_results_number(results, "mean_s", timing.mean);
    syrisc_results_number(results, "deviation_s", timing.deviation);
    syrisc_results_number(results, "ns_per_pixel_energy", 1e9 * timing.median / pixels / terms);
    syrisc_results_number(results, "gflop_per_s", gigaflops);
    syrisc_results_number(results, "error", distance);
    return syrisc_results_end_row(results, err);
}

static bool measure_paths(struct trial *self, struct syrisc_error *err)
{
    for (size_t i = 0; i < self->precisions.count * self->ffts.count; i++) {
        const char *precision = self->precisions.items[i / self->ffts.count],
                   *fft = self->ffts.items[i % self->ffts.count];
        if (!strcasecmp(precision, "double") && !strcasecmp(fft, "fused"))
            continue;
        if ((*precision && !syrisc_scene_set(self->scene, "simulation", "precision", precision, err)) ||
            (*fft && !syrisc_scene_set(self->scene, "simulation", "fft", fft, err)) || !measure(self, err))
            return false;
    }
    return true;
}

static bool measure_size(struct trial *self, const char *size, long energies, struct syrisc_error *err)
{
    const struct syrisc_list *counts = &self->bench->counts;
    bool ok = (self->scene = syrisc_bench_scene(self->bench, size, energies, err)) != NULL;
    for (size_t i = 0; ok && i < SYRISC_MAX(counts->count, 1); i++) {
        self->context = syrisc_bench_context(self->bench, counts->count ? (size_t)counts->values[i] : 0, err);
        ok = self->context && measure_paths(self, err);
        syrisc_context_destroy(self->context);
    }
    syrisc_scene_destroy(self->scene);
    free(self->reference.values);
    self->reference = (struct syrisc_snapshot){0};
    return ok;
}

static bool list_sizes(const struct syrisc_bench *bench, struct syrisc_texts *sizes, struct syrisc_error *err)
{
    if (bench->scene && (bench->sizes || bench->energies.count))
        return syrisc_refuse(
            err, "--sizes and --energies shape the built-in workloads; change a scene with --set");
    if (bench->scene || bench->sizes)
        return split_words(bench->sizes, sizes, err);
    struct syrisc_context *context = syrisc_bench_context(bench, 1, err);
    bool ok =
        context && split_words(syrisc_queue_info(syrisc_context_queue(context))->is_gpu ? "1024,2048,4096"
                                                                                        : "256,512,1024",
                               sizes, err);
    syrisc_context_destroy(context);
    return ok;
}

char *syrisc_bench_speed(struct syrisc_bench *self, struct syrisc_error *err)
{
    struct trial trial = {.bench = self};
    bool ok = list_sizes(self, &trial.sizes, err) && split_words(self->precisions, &trial.precisions, err) &&
              split_words(self->ffts, &trial.ffts, err);
    for (size_t e = 0; e < SYRISC_MAX(self->energies.count, 1); e++)
        for (size_t i = 0; ok && i < trial.sizes.count; i++)
            ok = measure_size(&trial, trial.sizes.items[i],
                              self->energies.count ? (long)self->energies.values[e] : 100, err);
    syrisc_texts_clear(&trial.sizes);
    syrisc_texts_clear(&trial.precisions);
    syrisc_texts_clear(&trial.ffts);
    const struct syrisc_chart chart = {
        .title = "Speed",
        .x = "pixels",
        .x_label = "Pixels",
        .y = "ns_per_pixel_energy",
        .y_label = "Nanoseconds per pixel and energy",
        .by = (const char *const[]){"fft", "precision", "devices", "energies", NULL},
        .log_y = true};
    return ok ? syrisc_results_publish(&self->results, &chart, &self->output, err) : NULL;
}
