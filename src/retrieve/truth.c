#include "retrieve/truth.h"

#include "api/run.h"
#include "base/memory.h"
#include "retrieve/scene.h"

#include <string.h>

/* Matter is even where the voxels up to so far away along x and z hold the same. */
enum { EVEN_REACH = 3 };

struct request {
    struct syrisc_truth *truth;
    const struct syrisc_retrieval *retrieval;
    float *next;
};

/* Both volumes have the axis in their middle. */
static bool keep_slice(void *user, const struct syrisc_image *image)
{
    struct request *self = user;
    long size = (long)self->truth->size, width = (long)image->width, height = (long)image->height;
    for (long z = (height - size) / 2; z < (height - size) / 2 + size; z++)
        for (long x = (width - size) / 2; x < (width - size) / 2 + size; x++) {
            long at = z * (long)image->row_stride + x;
            *self->next++ = x < 0 || z < 0 || x >= width || z >= height ? NAN
                            : image->sample == SYRISC_FLOAT64 ? (float)((const double *)image->pixels)[at]
                                                              : ((const float *)image->pixels)[at];
        }
    return true;
}

static bool run_slices(struct request *self, struct syrisc_run *run, struct syrisc_error *err)
{
    struct syrisc_truth *truth = self->truth;
    const struct syrisc_dataset *scan = self->retrieval->measured.dataset;
    const struct syrisc_experiment *experiment = run->experiment;
    if (!experiment->scan.rotates || (size_t)experiment->detector.pixels[0] != scan->width ||
        (size_t)experiment->detector.pixels[1] != scan->height)
        return syrisc_refuse(err, "%s is no rotation scan of %zu x %zu pixels", experiment->document->file,
                             scan->width, scan->height);
    if (experiment->detector.bins > 1)
        return syrisc_refuse(err, "the true volume is not that of one energy bin");
    struct syrisc_dataset *volume = run->datasets.items;
    while (strcmp(volume->quantity, "mu") != 0)
        volume++;
    struct syrisc_frame frames[SYRISC_MOST_COMPARED];
    for (size_t i = 0; i < truth->count; i++)
        frames[i] = volume->frames[truth->slices[i] + (volume->frame_count - scan->height) / 2];
    const struct syrisc_dataset whole = *volume;
    volume->frames = frames;
    volume->frame_count = truth->count;
    truth->energy = volume->optics.energy;
    self->next = truth->values;
    syrisc_run_on_frame(run, keep_slice, self);
    bool ok = syrisc_run_execute(run, err);
    *volume = whole;
    return ok;
}

static bool use_scene(void *user, struct syrisc_scene *scene, struct syrisc_error *err)
{
    struct request *request = user;
    struct syrisc_run *run = syrisc_scene_set(scene, "output", "mu", "mu.npy", err)
                                 ? syrisc_run_create(request->retrieval->context, scene,
                                                     (const char *[]){"write=off", "quantity=mu", NULL}, err)
                                 : NULL;
    bool ok = run && run_slices(request, run, err);
    syrisc_run_destroy(run);
    syrisc_context_release_idle(request->retrieval->context);
    return ok;
}

bool syrisc_truth_init(struct syrisc_truth *self, const struct syrisc_retrieval *retrieval, const char *path,
                       size_t size, size_t first, size_t count, struct syrisc_error *err)
{
    *self = (struct syrisc_truth){.size = size, .count = SYRISC_MIN(count, (size_t)SYRISC_MOST_COMPARED)};
    for (size_t i = 0; i < self->count; i++)
        self->slices[i] = first + (2 * i + 1) * count / (2 * self->count);
    if (!(self->values = syrisc_calloc(self->count * size * size, sizeof *self->values, err)))
        return false;
    struct request request = {.truth = self, .retrieval = retrieval};
    if (!path) {
        if (!syrisc_use_recorded_scene(retrieval, use_scene, &request, &self->obstacle))
            syrisc_truth_clear(self);
        return true;
    }
    struct syrisc_scene *scene = syrisc_scene_read(path, err);
    bool ok = scene && use_scene(&request, scene, err);
    syrisc_scene_destroy(scene);
    return ok || syrisc_error_prefix(err, "--truth");
}

void syrisc_truth_clear(struct syrisc_truth *self)
{
    free(self->values);
    self->values = NULL;
}

static void add_voxel(struct syrisc_truth_sums *sums, double truth, double found)
{
    sums->voxels++;
    sums->truth += truth;
    sums->true_squares += truth * truth;
    sums->error += found - truth;
    sums->squares += (found - truth) * (found - truth);
}

static bool is_even(const float *voxel, long size)
{
    for (long step = -EVEN_REACH; step <= EVEN_REACH; step++)
        if (!(fabsf(voxel[step] - *voxel) + fabsf(voxel[step * size] - *voxel) < 1e-3f * *voxel))
            return false;
    return true;
}

void syrisc_truth_compare(struct syrisc_truth *self, size_t slice, const float *voxels)
{
    long size = (long)self->size;
    double middle = ((double)size - 1) / 2;
    for (size_t i = 0; self->values && i < self->count; i++)
        for (long z = 0; self->slices[i] == slice && z < size; z++)
            for (long x = 0; x < size; x++) {
                const float *truth = self->values + ((long)i * size + z) * size + x;
                double radius = sqrt(pow((double)x - middle, 2) + pow((double)z - middle, 2));
                if (isnan(*truth) || radius > middle)
                    continue;
                add_voxel(&self->all, *truth, voxels[z * size + x]);
                if (radius <= middle - EVEN_REACH && is_even(truth, size))
                    add_voxel(&self->even, *truth, voxels[z * size + x]);
            }
}

void syrisc_truth_report(const struct syrisc_truth *self, struct syrisc_string *report)
{
    if (self->count && !self->values)
        syrisc_string_printf(report, "error      not known: %s\n", self->obstacle.message);
    if (!self->values)
        return;
    const struct syrisc_truth_sums *all = &self->all, *even = &self->even;
    syrisc_string_printf(report, "error      %.3g 1/m RMS", sqrt(all->squares / fmax(all->voxels, 1)));
    if (all->true_squares > 0)
        syrisc_string_printf(report, ", or %.3g %% of the true volume's",
                             100 * sqrt(all->squares / all->true_squares));
    syrisc_string_printf(report, ", in %zu slice%s at %.4g keV\n", self->count, self->count > 1 ? "s" : "",
                         self->energy);
    if (even->voxels > 0)
        syrisc_string_printf(
            report, "           away from edges, matter is off by %+.2f %% on average and %.2f %% RMS\n",
            100 * even->error / even->truth, 100 * sqrt(even->squares / even->true_squares));
}
