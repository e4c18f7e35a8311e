/* Times a run, and checks its image. */
#include "api/scene.h"
#include "bench/bench.h"

#include <gsl/gsl_statistics_double.h>

struct syrisc_run *syrisc_bench_run(struct syrisc_context *context, const struct syrisc_scene *scene,
                                    struct syrisc_error *err)
{
    return syrisc_run_create(context, scene, (const char *[]){"write=off", NULL}, err);
}

bool syrisc_bench_time(struct syrisc_run *run, long runs, struct syrisc_timing *timing,
                       struct syrisc_error *err)
{
    size_t count = (size_t)runs;
    double *seconds = syrisc_calloc(count, sizeof *seconds, err);
    bool ok = seconds && syrisc_run_execute(run, err);
    for (size_t i = 0; ok && i < count; i++) {
        ok = syrisc_run_execute(run, err);
        seconds[i] = run->seconds;
    }
    if (ok) {
        timing->mean = gsl_stats_mean(seconds, 1, count);
        timing->deviation = count > 1 ? gsl_stats_sd(seconds, 1, count) : NAN;
        timing->median = gsl_stats_median(seconds, 1, count);
    }
    free(seconds);
    return ok;
}

static bool keep_first(void *user, const struct syrisc_image *image)
{
    struct syrisc_snapshot *self = user;
    if (self->values || image->kind != SYRISC_PROJECTION)
        return true;
    self->count = image->width * image->height * image->layers;
    double *next = self->values = calloc(self->count, sizeof *self->values);
    for (size_t layer = 0; next && layer < image->layers; layer++)
        for (size_t y = 0; y < image->height; y++)
            for (size_t x = 0, i = layer * image->layer_stride + y * image->row_stride; x < image->width;
                 x++, i++)
                *next++ = image->sample == SYRISC_FLOAT64 ? ((const double *)image->pixels)[i]
                                                          : ((const float *)image->pixels)[i];
    return true;
}

bool syrisc_snapshot_take(struct syrisc_snapshot *self, struct syrisc_context *context,
                          const struct syrisc_scene *scene, const char *precision, const char *fft,
                          struct syrisc_error *err)
{
    struct syrisc_scene quiet = {syrisc_document_copy(scene->document, err), scene->lent};
    struct syrisc_run *run = NULL;
    bool ok =
        quiet.document && syrisc_scene_set(&quiet, "simulation", "precision", precision, err) &&
        syrisc_scene_set(&quiet, "simulation", "fft", fft, err) &&
        syrisc_scene_set(&quiet, "detector", "noise", "off", err) &&
        (run = syrisc_run_create(context, &quiet,
                                 (const char *[]){"write=off", "frames=0:1", "output=none.npy", NULL}, err));
    if (ok) {
        syrisc_run_on_frame(run, keep_first, self);
        ok = syrisc_run_execute(run, err) &&
             (self->values || syrisc_fail(err, "out of host memory for the image"));
    }
    syrisc_run_destroy(run);
    syrisc_document_destroy(quiet.document);
    syrisc_context_release_idle(context);
    return ok;
}

double syrisc_snapshot_distance(const struct syrisc_snapshot *self, const struct syrisc_snapshot *reference)
{
    double difference = 0, norm = 0;
    for (size_t i = 0; i < self->count; i++) {
        difference += (self->values[i] - reference->values[i]) * (self->values[i] - reference->values[i]);
        norm += reference->values[i] * reference->values[i];
    }
    return difference == 0 ? 0 : sqrt(difference / norm);
}
