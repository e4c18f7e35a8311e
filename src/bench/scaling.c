/* Runs the same frames on 1 to N devices, with more and more energies in each. */
#include "bench/bench.h"

enum { FRAMES_PER_DEVICE = 8, MOST_CPU_PARTS = 4 };

struct ladder {
    struct syrisc_bench *bench;
    size_t devices;
    const char *size;
    double alone; /* seconds on one device */
    struct syrisc_snapshot reference;
};

/* A lone CPU is cut into equal devices. */
static bool survey(struct ladder *self, struct syrisc_error *err)
{
    struct syrisc_context *context = syrisc_bench_context(self->bench, 0, err);
    if (!context)
        return false;
    const struct syrisc_device_info *info = syrisc_queue_info(syrisc_context_queue(context));
    self->devices = context->device_count;
    self->size = self->bench->sizes ? self->bench->sizes : info->is_gpu ? "2048" : "512";
    if (self->devices == 1 && info->is_cpu && self->bench->selection.split < 0) {
        self->devices = SYRISC_MIN(info->compute_units, (size_t)MOST_CPU_PARTS);
        self->bench->selection.split = (long)self->devices;
    }
    syrisc_context_destroy(context);
    return true;
}

/* The time for which the devices' kernels ran, by OpenCL's events, over the time on the wall. */
static bool overlap(struct syrisc_run *run, double *parallelism, struct syrisc_error *err)
{
    *parallelism = 0;
    for (size_t device = 0; device < run->context->device_count; device++) {
        double busy;
        if (!syrisc_timeline_busy(syrisc_workers_timeline(run->workers), device, false, &busy, err))
            return false;
        *parallelism += busy / run->seconds;
    }
    return true;
}

static bool same_image(struct ladder *self, struct syrisc_context *context, const struct syrisc_scene *scene,
                       struct syrisc_error *err)
{
    struct syrisc_snapshot image = {0}, *taken = context->device_count == 1 ? &self->reference : &image;
    bool ok = syrisc_snapshot_take(taken, context, scene, "single", "auto", err) &&
              (syrisc_snapshot_distance(taken, &self->reference) <= 1e-5 ||
               syrisc_fail(err, "%zu devices give another image than one does", context->device_count));
    free(image.values);
    return ok;
}

static bool measure(struct ladder *self, const struct syrisc_scene *scene, size_t devices,
                    struct syrisc_error *err)
{
    struct syrisc_results *results = &self->bench->results;
    struct syrisc_context *context = syrisc_bench_context(self->bench, devices, err);
    struct syrisc_run *run = context ? syrisc_bench_run(context, scene, err) : NULL;
    struct syrisc_timing timing;
    double parallelism;
    if (run)
        run->tracing = true;
    bool ok =
        run && syrisc_bench_time(run, self->bench->runs, &timing, err) && overlap(run, &parallelism, err);
    if (ok) {
        if (devices == 1)
            self->alone = timing.median;
        syrisc_results_text(results, "device",
                            syrisc_device_info(context->devices[devices - 1].device)->name);
        syrisc_results_number(results, "devices", (double)devices);
        syrisc_results_number(results, "frames", (double)run->datasets.items[0].frame_count);
        syrisc_results_number(results, "energies", (double)run->datasets.plans[0].plan->terms.count);
        syrisc_results_number(results, "wall_s", timing.median);
        syrisc_results_number(results, "speed_up", self->alone / timing.median);
        syrisc_results_number(results, "efficiency", self->alone / timing.median / (double)devices);
        syrisc_results_number(results, "event_speed_up", parallelism);
        syrisc_results_number(results, "event_efficiency", parallelism / (double)devices);
    }
    syrisc_run_destroy(run);
    ok = ok && syrisc_results_end_row(results, err) &&
         (!self->bench->check || same_image(self, context, scene, err));
    syrisc_context_destroy(context);
    return ok;
}

static bool climb(struct ladder *self, long energies, struct syrisc_error *err)
{
    const struct syrisc_bench *bench = self->bench;
    struct syrisc_scene *scene = syrisc_bench_scene(bench, self->size, energies, err);
    char *frames = syrisc_format(err, "%ld",
                                 bench->frames > 0 ? bench->frames : FRAMES_PER_DEVICE * (long)self->devices);
    bool ok = scene && frames &&
              (bench->scene || (syrisc_scene_set(scene, "scan", "type", "tomography", err) &&
                                syrisc_scene_set(scene, "scan", "frames", frames, err)));
    for (size_t devices = 1; ok && devices <= self->devices; devices++)
        ok = measure(self, scene, devices, err);
    free(frames);
    free(self->reference.values);
    self->reference = (struct syrisc_snapshot){0};
    syrisc_scene_destroy(scene);
    return ok;
}

char *syrisc_bench_scaling(struct syrisc_bench *self, struct syrisc_error *err)
{
    struct syrisc_list energies =
        self->energies.count ? self->energies : (struct syrisc_list){(double[]){1, 3, 10, 30, 100}, 5};
    struct ladder ladder = {.bench = self};
    bool ok = (!self->counts.count && !self->precisions && !self->ffts) ||
              syrisc_refuse(
                  err, "--counts, --precisions and --ffts belong to `bench speed`; use --set for one value");
    ok = ok && survey(&ladder, err);
    for (size_t i = 0; ok && i < (self->scene ? 1 : energies.count); i++)
        ok = climb(&ladder, (long)energies.values[i], err);
    const struct syrisc_chart chart = {.title = "Scaling",
                                       .x = "energies",
                                       .x_label = "Energies in each work item",
                                       .y = "speed_up",
                                       .y_label = "Speed-up over one device",
                                       .by = (const char *const[]){"devices", NULL}};
    return ok ? syrisc_results_publish(&self->results, &chart, &self->output, err) : NULL;
}
