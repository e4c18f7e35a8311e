#include "base/memory.h"
#include "compute/context.h"
#include "output/file.h"
#include "retrieve/retrieval.h"

#include <math.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

static const struct syrisc_retrieval_method *const methods[] = {
    &syrisc_paganin_method,           &syrisc_ctf_method,
    &syrisc_iterative_method,         &syrisc_stepping_method,
    &syrisc_edge_illumination_method, &syrisc_speckle_method};

size_t syrisc_retrieval_add(struct syrisc_retrieval *self, const char *quantity, const char *unit,
                            size_t layers, const struct syrisc_texts *files)
{
    if (!files->count)
        return SYRISC_MOST_RESULTS;
    struct syrisc_dataset *result = &self->results[self->result_count];
    *result = self->model;
    result->quantity = quantity;
    result->unit = unit;
    result->layers = layers;
    result->files = (const char *const *)files->items;
    result->file_count = files->count;
    return self->result_count++;
}

static bool spares_inputs(const struct syrisc_measured *measured, const char *path, struct syrisc_error *err)
{
    struct stat output, input;
    for (size_t kind = 0; kind < SYRISC_COUNT_OF(measured->supplies) && !stat(path, &output); kind++) {
        const char *name = measured->supplies[kind].path, *part = strstr(name, "::");
        if ((!stat(name, &input) ||
             (part && !stat(syrisc_path("%.*s", (int)(part - name), name).text, &input))) &&
            input.st_dev == output.st_dev && input.st_ino == output.st_ino)
            return syrisc_refuse(err, "%s is an input; give the result another name", path);
    }
    return true;
}

static bool open_results(struct syrisc_retrieval *self, size_t count, bool is_series,
                         struct syrisc_error *err)
{
    if (!self->result_count)
        return syrisc_refuse(err, "no file is named for the result; add -o FILE");
    for (struct syrisc_dataset *result = self->results; result < self->results + self->result_count;
         result++) {
        result->frames = self->frames;
        result->frame_count = count;
        result->is_series = is_series;
        for (size_t i = 0; i < result->file_count; i++)
            if (!spares_inputs(&self->measured, result->files[i], err))
                return false;
    }
    struct syrisc_store_request request = {.datasets = self->results,
                                           .dataset_count = self->result_count,
                                           .is_disposable = true,
                                           .team.size = 1};
    self->store = syrisc_store_open(&request, err);
    return self->store != NULL;
}

bool syrisc_retrieval_open(struct syrisc_retrieval *self, size_t run, struct syrisc_error *err)
{
    size_t count = self->measured.supplies[SYRISC_PROJECTION].count / run;
    if (!(self->frames = syrisc_calloc(count, sizeof *self->frames, err)))
        return false;
    for (size_t i = 0; i < count; i++) {
        self->frames[i] = *syrisc_measured_frame(&self->measured, SYRISC_PROJECTION, i * run);
        self->frames[i].number /= run;
    }
    return open_results(self, count, count > 1 || (run == 1 && self->model.is_series), err);
}

bool syrisc_retrieval_open_slices(struct syrisc_retrieval *self, size_t first, size_t count,
                                  struct syrisc_error *err)
{
    if (!(self->frames = syrisc_calloc(count, sizeof *self->frames, err)))
        return false;
    for (size_t i = 0; i < count; i++)
        self->frames[i] = (struct syrisc_frame){.kind = SYRISC_PROJECTION, .number = first + i, .value = NAN};
    return open_results(self, count, true, err);
}

bool syrisc_retrieval_write(struct syrisc_retrieval *self, size_t result, size_t frame, size_t distance,
                            const float *pixels, struct syrisc_error *err)
{
    size_t width = self->model.width, height = self->model.height;
    struct syrisc_patch patch = {result, frame, distance, 0, 0, width, height, pixels, width, width * height};
    return result >= self->result_count || syrisc_store_write(self->store, &patch, err);
}

void syrisc_context_on_progress(struct syrisc_context *context, syrisc_progress_callback *callback,
                                void *user)
{
    context->on_progress = callback;
    context->progress_user = user;
}

bool syrisc_retrieval_progress(const struct syrisc_retrieval *self, double fraction, struct syrisc_error *err)
{
    const struct syrisc_context *context = self->context;
    if (!context->on_progress || context->on_progress(context->progress_user, fraction))
        return true;
    syrisc_error_set(err, SYRISC_CANCELLED, "the work was cancelled");
    return false;
}

bool syrisc_retrieval_check_room(const struct syrisc_retrieval *self, size_t images, size_t together,
                                 struct syrisc_error *err)
{
    const struct syrisc_device_info *info = syrisc_queue_info(self->queue);
    double bytes = (double)self->measured.bytes;
    return ((double)images * bytes <= (double)info->memory &&
            (double)together * bytes <= (double)info->max_allocation) ||
           syrisc_refuse(err, "images of %zu x %zu pixels need %s, which is too much for the %s of %s",
                         self->measured.dataset->width, self->measured.dataset->height,
                         syrisc_show_bytes((double)images * bytes).text,
                         syrisc_show_bytes((double)info->memory).text, info->name);
}

bool syrisc_retrieval_launch(const struct syrisc_retrieval *self, const char *file, const char *name,
                             size_t width, size_t height, const struct syrisc_argument *arguments,
                             struct syrisc_error *err)
{
    return syrisc_kernel_launch(
        syrisc_kernel_get(self->queue, &(struct syrisc_program){.file = file}, name, err),
        (struct syrisc_range){.global = {width, height}}, arguments, err);
}

static void report_frames(struct syrisc_retrieval *self)
{
    const struct syrisc_measured *measured = &self->measured;
    const struct syrisc_supply *supplies = measured->supplies;
    struct syrisc_string *text = &self->report;
    const char *part = syrisc_reader_acquisition(supplies[SYRISC_PROJECTION].reader)->part;
    if (*part)
        syrisc_string_printf(text, "entry      %s\n", part);
    syrisc_string_printf(text, "frames     %zu of %zu x %zu pixels; flats: %zu, darks: %zu\n",
                         supplies[SYRISC_PROJECTION].count, measured->dataset->width,
                         measured->dataset->height, supplies[SYRISC_FLAT].count, supplies[SYRISC_DARK].count);
    if (self->flat_level)
        syrisc_string_printf(text, "empty beam taken as %.6g\n", self->flat_level);
    if (measured->dark_level)
        syrisc_string_printf(text, "dark       taken as %.6g\n", measured->dark_level);
    if (measured->scales_by_time || measured->scales_by_monitor)
        syrisc_string_printf(text, "scaled     by %s%s%s\n",
                             measured->scales_by_time ? "the exposure times" : "",
                             measured->scales_by_time && measured->scales_by_monitor ? " and " : "",
                             measured->scales_by_monitor ? "the monitor" : "");
    if (measured->most_bad)
        syrisc_string_printf(text, "bad pixels %s%zu in %s%zu image%s, filled from their neighbours\n",
                             measured->frames_with_bad > 1 ? "up to " : "", measured->most_bad,
                             measured->frames_with_bad > 1 ? "each of " : "", measured->frames_with_bad,
                             measured->frames_with_bad > 1 ? "s" : "");
}

static bool finish(struct syrisc_retrieval *self, struct syrisc_error *err)
{
    struct syrisc_texts written = {0};
    bool ok = syrisc_store_commit(self->store, &written, err);
    report_frames(self);
    syrisc_string_printf(&self->report, "device     %s\n", syrisc_queue_info(self->queue)->name);
    for (size_t i = 0; i < written.count; i++)
        syrisc_string_printf(&self->report, "wrote      %s\n", written.items[i]);
    syrisc_texts_clear(&written);
    return ok;
}

static char *retrieve(struct syrisc_context *context, const struct syrisc_retrieval_method *method,
                      const struct syrisc_retrieval_options *options, struct syrisc_error *err)
{
    struct syrisc_retrieval self = {
        .context = context, .queue = syrisc_context_queue(context), .options = options};
    self.listed_distances =
        SYRISC_MAX(SYRISC_MAX(options->distance.count, options->source_distance.count), 1);
    const struct syrisc_measured_request request = {{[SYRISC_PROJECTION] = options->input,
                                                     [SYRISC_FLAT] = options->flats,
                                                     [SYRISC_DARK] = options->darks},
                                                    options->layer,
                                                    options->monitor};
    char *report = NULL;
    if (syrisc_measured_open(&self.measured, &request, err) &&
        syrisc_retrieval_check_room(&self, 1, 1, err) &&
        (self.pixels = syrisc_calloc(self.measured.bytes, 1, err))) {
        self.model = *self.measured.dataset;
        self.model.has_scale_bar = options->scale_bar;
        self.model.force = options->force;
        self.model.sample = SYRISC_FLOAT32;
        self.model.optics = syrisc_dataset_optics(self.measured.dataset, self.measured.layer);
        self.model.layer_optics = NULL;
        self.model.empty_beam = NAN;
        if (method->run(&self, options, err) && finish(&self, err))
            report = syrisc_string_finish(&self.report, err);
    }
    syrisc_store_destroy(self.store);
    syrisc_measured_clear(&self.measured);
    free(self.pixels);
    free(self.setups);
    free(self.frames);
    free(self.report.data);
    return report;
}

static const struct syrisc_retrieval_method *find_method(const char *name, struct syrisc_error *err)
{
    for (size_t i = 0; name && i < SYRISC_COUNT_OF(methods); i++)
        if (!strcasecmp(name, methods[i]->name))
            return methods[i];
    syrisc_refuse(err,
                  "\"%s\" is no method of retrieval; use paganin, ctf, iterative, stepping, "
                  "edge-illumination or speckle",
                  name ? name : "");
    return NULL;
}

static char *run_method(struct syrisc_context *context, const struct syrisc_retrieval_method *method,
                        const char *const *options, struct syrisc_error *err)
{
    syrisc_context_evict(context, NULL);
    void *values = method ? syrisc_calloc(1, method->options_size, err) : NULL;
    if (!values)
        return NULL;
    char *report = syrisc_options_read(options, method->keys, values, err)
                       ? retrieve(context, method, values, err)
                       : NULL;
    syrisc_keys_release(method->keys, values);
    free(values);
    return report;
}

char *syrisc_retrieve(struct syrisc_context *context, const char *method, const char *const *options,
                      struct syrisc_error *error)
{
    return run_method(context, find_method(method, error), options, error);
}

char *syrisc_reconstruct(struct syrisc_context *context, const char *const *options,
                         struct syrisc_error *error)
{
    return run_method(context, &syrisc_reconstruction, options, error);
}
