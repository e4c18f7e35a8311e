#include "base/memory.h"
#include "io/paths.h"
#include "io/save.h"
#include "output/destination.h"
#include "output/internal.h"
#include "output/pixels.h"

#include <unistd.h>

#define LARGE_DATASET_BYTES ((uint64_t)2 << 30)
#define DIGEST_MODULUS 999999999999999U /* a record's whole numbers have 15 digits */

/* Takes the text over. */
static const char *keep(struct syrisc_store *self, char *text, struct syrisc_error *err)
{
    bool ok = text && syrisc_texts_add(&self->texts, err, "%s", text);
    free(text);
    return ok ? self->texts.items[self->texts.count - 1] : NULL;
}

static bool adopt_datasets(struct syrisc_store *self, bool will_write, struct syrisc_error *err)
{
    if (!(self->datasets = syrisc_calloc(self->request.dataset_count, sizeof *self->datasets, err)))
        return false;
    uint64_t hash = 0;
    for (size_t i = 0; i < self->request.dataset_count; i++) {
        struct syrisc_dataset *dataset = &self->datasets[i];
        *dataset = self->request.datasets[i];
        const char *folder = dataset->inputs ? dataset->inputs->folder : NULL;
        const char **texts[] = {&dataset->scene, &dataset->material};
        for (size_t j = 0; j < SYRISC_COUNT_OF(texts); j++)
            if (*texts[j] && !(*texts[j] = keep(self, syrisc_scene_for_record(*texts[j], folder, err), err)))
                return false;
        if (!will_write || !dataset->inputs || !syrisc_dataset_has_series(dataset))
            continue;
        if (!hash && !syrisc_inputs_hash(dataset->inputs, &hash, err))
            return false;
        dataset->input_digest = hash % DIGEST_MODULUS;
    }
    self->request.datasets = self->datasets;
    return true;
}

/* An output that is a link stands for the one that it leads to, with that one's flats and darks. Unfinished
 * work beside the link itself keeps it there. */
static const char *find_target(struct syrisc_store *self, const char *path, struct syrisc_error *err)
{
    struct syrisc_name name = syrisc_name_parse(path);
    return name.counter || access(syrisc_staging_folder(&name).text, F_OK) == 0
               ? path
               : keep(self, syrisc_link_target(path, err), err);
}

static bool add_output(struct syrisc_store *self, const struct syrisc_dataset *dataset, const char *path,
                       enum syrisc_output_role role, struct syrisc_texts *warnings, struct syrisc_error *err)
{
    struct syrisc_output *output = &self->outputs[self->output_count++];
    const char *target = role == SYRISC_OUTPUT_SCRATCH ? path : find_target(self, path, err);
    if (!target || !syrisc_output_plan(output, dataset, path, target, role, warnings, err))
        return false;
    if (role == SYRISC_OUTPUT_SCRATCH)
        return true;
    for (const struct syrisc_output *other = self->outputs; other < output; other++)
        if (!syrisc_destination_check_pair(other, output, err))
            return false;
    self->named_count++;
    return syrisc_destination_check(output, err);
}

static bool add_scratch(struct syrisc_store *self, const struct syrisc_dataset *dataset,
                        struct syrisc_error *err)
{
    const char *picture = NULL;
    for (const struct syrisc_output *output = self->outputs; output < self->outputs + self->named_count;
         output++) {
        if (output->dataset == dataset && output->format->create)
            return true;
        if (output->dataset == dataset && !picture)
            picture = output->name.path;
    }
    return !picture || add_output(self, dataset, picture, SYRISC_OUTPUT_SCRATCH, NULL, err);
}

bool syrisc_store_plan(struct syrisc_store *self, bool will_write, struct syrisc_texts *warnings,
                       struct syrisc_error *err)
{
    if (!adopt_datasets(self, will_write, err))
        return false;
    const struct syrisc_dataset *first = self->request.datasets;
    size_t count = self->request.dataset_count, most = 0;
    for (size_t i = 0; i < count; i++)
        most += first[i].file_count + 2;
    if (!(self->outputs = syrisc_calloc(most, sizeof *self->outputs, err)) ||
        !(self->stagings = syrisc_calloc(most, sizeof *self->stagings, err)))
        return false;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < first[i].file_count; j++)
            if (!add_output(self, &first[i], first[i].files[j], SYRISC_OUTPUT_FILE, warnings, err))
                return false;
        if (first[i].overview &&
            !add_output(self, &first[i], first[i].overview, SYRISC_OUTPUT_OVERVIEW, warnings, err))
            return false;
    }
    for (size_t i = 0; i < count; i++)
        if (!add_scratch(self, &first[i], err))
            return false;
    return true;
}

bool syrisc_dataset_check(const struct syrisc_dataset *dataset, struct syrisc_texts *warnings,
                          struct syrisc_error *err)
{
    struct syrisc_store *store = syrisc_calloc(1, sizeof *store, err);
    if (!store)
        return false;
    store->request = (struct syrisc_store_request){.datasets = dataset, .dataset_count = 1};
    bool ok = syrisc_store_plan(store, false, warnings, err);
    syrisc_store_destroy(store);
    return ok;
}

bool syrisc_store_agree(const struct syrisc_store *self, bool ok, struct syrisc_error *err)
{
    const struct syrisc_team *team = &self->request.team;
    if (team->size <= 1)
        return ok;
    uint64_t none = UINT32_MAX, failure = ok ? none : (uint64_t)team->rank * 4 + err->status;
    bool heard = team->minimum(team->user, &failure);
    if (ok && !heard)
        return syrisc_fail(err, "lost contact with the other ranks");
    if (ok && failure != none)
        syrisc_error_set(err, (enum syrisc_status)(failure % 4), "stopped, since rank %d failed",
                         (int)(failure / 4));
    return ok && failure == none;
}

bool syrisc_store_sync(void *store, struct syrisc_error *err)
{
    struct syrisc_store *self = store;
    for (size_t i = 0; i < self->output_count; i++)
        if (self->outputs[i].format->create && !syrisc_pixels_sync(&self->outputs[i], err))
            return false;
    for (size_t i = 0; i < self->named_count && syrisc_store_leads(self) && !self->has_synced_folders; i++)
        if (!syrisc_staging_sync(&self->stagings[i], err))
            return false;
    self->has_synced_folders = true;
    return true;
}

static struct syrisc_rectangle rectangle_of(const struct syrisc_patch *patch)
{
    return (struct syrisc_rectangle){.dataset = (uint32_t)patch->dataset,
                                     .frame = (uint32_t)patch->frame,
                                     .distance = (uint32_t)patch->distance,
                                     .x = (uint32_t)patch->x,
                                     .y = (uint32_t)patch->y,
                                     .width = (uint32_t)patch->width,
                                     .height = (uint32_t)patch->height};
}

bool syrisc_store_has(const struct syrisc_store *self, const struct syrisc_patch *patch)
{
    struct syrisc_rectangle rectangle = rectangle_of(patch);
    return self->is_sealed || syrisc_coverage_contains(&self->finished, &rectangle);
}

static bool is_within(const struct syrisc_store *self, const struct syrisc_patch *patch)
{
    if (patch->dataset >= self->request.dataset_count)
        return false;
    const struct syrisc_dataset *dataset = &self->request.datasets[patch->dataset];
    return patch->frame < dataset->frame_count && patch->distance < SYRISC_MAX(dataset->distance_count, 1) &&
           patch->width && patch->x + patch->width <= dataset->width && patch->height &&
           patch->y + patch->height <= dataset->height;
}

/* A run with so much to write will wait for the disk in the end, which had better start early. */
static uint64_t pressing_bytes(const struct syrisc_store *self, const struct syrisc_patch *patch)
{
    const struct syrisc_dataset *dataset = &self->request.datasets[patch->dataset];
    uint64_t pixel = dataset->layers * syrisc_sample_size(dataset->sample);
    bool is_large = pixel * dataset->width * dataset->height * dataset->frame_count >= LARGE_DATASET_BYTES;
    return is_large ? pixel * patch->width * patch->height : 0;
}

bool syrisc_store_write(struct syrisc_store *self, const struct syrisc_patch *patch, struct syrisc_error *err)
{
    if (!is_within(self, patch))
        return syrisc_fail(err, "a tile lies outside its image");
    if (!self->checkpoint)
        return true;
    for (const struct syrisc_output *output = self->outputs; output < self->outputs + self->output_count;
         output++)
        if (output->dataset == &self->request.datasets[patch->dataset] && output->format->create &&
            !syrisc_pixels_write(output, patch, err))
            return false;
    struct syrisc_rectangle rectangle = rectangle_of(patch);
    return syrisc_checkpoint_note(self->checkpoint, &rectangle, pressing_bytes(self, patch), err);
}

/* Saves what has been written, and says whether a later run could use any of this run's files. */
static bool save_for_later(struct syrisc_store *self)
{
    struct syrisc_error ignored;
    if (self->checkpoint && syrisc_checkpoint_stop(self->checkpoint, &ignored))
        syrisc_checkpoint_take(self->checkpoint, &ignored);
    return self->is_sealed || (self->is_open && self->request.team.size > 1) ||
           atomic_load(&self->has_partial_sums) ||
           (self->checkpoint && !self->request.is_disposable &&
            syrisc_checkpoint_has_saved(self->checkpoint));
}

void syrisc_store_destroy(struct syrisc_store *self)
{
    if (!self)
        return;
    bool is_useful = save_for_later(self);
    syrisc_checkpoint_destroy(self->checkpoint);
    for (size_t i = 0; i < self->output_count; i++)
        syrisc_output_clear(&self->outputs[i]);
    for (size_t i = self->named_count; i-- > 0;) {
        struct syrisc_staging *staging = &self->stagings[i];
        if (!staging->name)
            continue;
        bool is_earlier =
            !self->is_fresh && (staging->status != SYRISC_IDENTITY_NONE || syrisc_staging_is_sealed(staging));
        syrisc_staging_release(staging, syrisc_store_leads(self) && !is_useful && !is_earlier);
    }
    syrisc_coverage_clear(&self->finished);
    syrisc_texts_clear(&self->texts);
    free(self->datasets);
    free(self->stagings);
    free(self->outputs);
    free(self);
}
