#include "base/memory.h"
#include "compute/context.h"
#include "retrieve/retrieval.h"

#include <math.h>
#include <strings.h>
#include <sys/stat.h>

static const struct syrisc_retrieval_method *const methods[] = {&syrisc_paganin_method,
                                                                &syrisc_stepping_method};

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
    for (size_t kind = 0; kind < SYRISC_COUNT_OF(measured->supplies) && !stat(path, &output); kind++)
        if (!stat(measured->supplies[kind].path, &input) && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino)
            return syrisc_refuse(err, "%s is an input; give the result another name", path);
    return true;
}

bool syrisc_retrieval_open(struct syrisc_retrieval *self, size_t run, struct syrisc_error *err)
{
    if (!self->result_count)
        return syrisc_refuse(err, "no file is named for the result; add -o FILE");
    const struct syrisc_supply *projections = &self->measured.supplies[SYRISC_PROJECTION];
    size_t count = projections->count / run;
    if (!(self->frames = syrisc_calloc(count, sizeof *self->frames, err)))
        return false;
    for (size_t i = 0; i < count; i++) {
        self->frames[i] = *syrisc_reader_frame(projections->reader, SYRISC_PROJECTION, i * run);
        self->frames[i].number /= run;
    }
    for (struct syrisc_dataset *result = self->results; result < self->results + self->result_count;
         result++) {
        result->frames = self->frames;
        result->frame_count = count;
        result->is_series = count > 1 || (run == 1 && result->is_series);
        for (size_t i = 0; i < result->file_count; i++)
            if (!spares_inputs(&self->measured, result->files[i], err))
                return false;
    }
    struct syrisc_store_request request = {
        .datasets = self->results, .dataset_count = self->result_count, .team.size = 1};
    self->store = syrisc_store_open(&request, err);
    return self->store != NULL;
}

bool syrisc_retrieval_write(struct syrisc_retrieval *self, size_t result, size_t frame, size_t distance,
                            const float *pixels, struct syrisc_error *err)
{
    size_t width = self->model.width, height = self->model.height;
    struct syrisc_patch patch = {result, frame, distance, 0, 0, width, height, pixels, width, width * height};
    return result >= self->result_count || syrisc_store_write(self->store, &patch, err);
}

static bool finish(struct syrisc_retrieval *self, struct syrisc_error *err)
{
    const struct syrisc_supply *supplies = self->measured.supplies;
    struct syrisc_texts written = {0};
    bool ok = syrisc_store_commit(self->store, &written, err);
    syrisc_string_printf(
        &self->report, "frames     %zu of %zu x %zu pixels; flats: %zu, darks: %zu\ndevice     %s\n",
        supplies[SYRISC_PROJECTION].count, self->model.width, self->model.height, supplies[SYRISC_FLAT].count,
        supplies[SYRISC_DARK].count, syrisc_queue_info(self->measured.queue)->name);
    for (size_t i = 0; i < written.count; i++)
        syrisc_string_printf(&self->report, "wrote      %s\n", written.items[i]);
    syrisc_texts_clear(&written);
    return ok;
}

static char *retrieve(struct syrisc_queue *queue, const struct syrisc_retrieval_method *method,
                      const struct syrisc_retrieval_options *options, struct syrisc_error *err)
{
    struct syrisc_retrieval self = {0};
    const char *paths[] = {
        [SYRISC_PROJECTION] = options->input, [SYRISC_FLAT] = options->flats, [SYRISC_DARK] = options->darks};
    char *report = NULL;
    if (syrisc_measured_open(&self.measured, queue, paths, options->layer, err)) {
        self.model = *self.measured.dataset;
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
    free(self.frames);
    free(self.report.data);
    return report;
}

static const struct syrisc_retrieval_method *find_method(const char *name, struct syrisc_error *err)
{
    for (size_t i = 0; name && i < SYRISC_COUNT_OF(methods); i++)
        if (!strcasecmp(name, methods[i]->name))
            return methods[i];
    syrisc_refuse(err, "\"%s\" is no method of retrieval; use paganin or stepping", name ? name : "");
    return NULL;
}

char *syrisc_retrieve(struct syrisc_context *context, const char *method, const char *const *options,
                      struct syrisc_error *error)
{
    syrisc_context_evict(context, NULL);
    const struct syrisc_retrieval_method *found = find_method(method, error);
    void *values = found ? syrisc_calloc(1, found->options_size, error) : NULL;
    if (!values)
        return NULL;
    char *report = syrisc_options_read(options, found->keys, values, error)
                       ? retrieve(syrisc_context_queue(context), found, values, error)
                       : NULL;
    syrisc_keys_release(found->keys, values);
    free(values);
    return report;
}
