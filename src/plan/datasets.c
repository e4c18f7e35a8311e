#include "plan/datasets.h"
#include "base/hash.h"
#include "base/memory.h"

#include <string.h>
#include <strings.h>

/* Up to so many frames of a sweep are checked before any is computed. */
enum { SWEPT_FRAMES_CHECKED = 8 };
/* Raise this with any change that gives other pixels, so that no resumed run mixes them. */
enum { NUMERICS = 1 };

static bool list_frames(struct syrisc_datasets *self, const struct syrisc_datasets_request *request,
                        struct syrisc_error *err)
{
    const struct syrisc_scan *scan = &self->experiment->scan;
    size_t projections = scan->counts[SYRISC_PROJECTION], end = SYRISC_MIN(request->end_frame, projections);
    if (request->first_frame >= end)
        return syrisc_refuse(err, "--frames picks nothing: %s has the frames 0:%zu",
                             self->experiment->document->file, projections);
    size_t count = 0, step = request->frame_step < 1 ? 1 : request->frame_step,
           total = scan->counts[SYRISC_DARK] + scan->counts[SYRISC_FLAT] +
                   (end - request->first_frame - 1) / step + 1;
    if (!(self->frames = syrisc_calloc(total, sizeof *self->frames, err)))
        return false;
    for (int kind = SYRISC_DARK; kind > SYRISC_PROJECTION; kind--)
        for (size_t i = 0; i < scan->counts[kind]; i++)
            self->frames[count++] = syrisc_scan_frame(scan, kind, i);
    for (size_t i = request->first_frame; i < end; i += SYRISC_MIN(step, end))
        self->frames[count++] = syrisc_scan_frame(scan, SYRISC_PROJECTION, i);
    self->items[0].frame_count = count;
    return true;
}

static bool list_slices(struct syrisc_datasets *self, const struct syrisc_plan *plan,
                        struct syrisc_error *err)
{
    if (self->slices)
        return true;
    if (!(self->slices = syrisc_calloc((size_t)plan->slice_count, sizeof *self->slices, err)))
        return false;
    for (size_t i = 0; i < (size_t)plan->slice_count; i++)
        self->slices[i] = (struct syrisc_frame){.kind = SYRISC_PROJECTION, .number = i, .value = NAN};
    return true;
}

/* The first release gave the same numbers for a literal grid behind a plain source, as long as no noise is
 * drawn and no bodies can overlap. Its finished tiles are kept then. */
static uint64_t numerics_of(const struct syrisc_plan *plan)
{
    const struct syrisc_experiment *experiment = plan->experiment;
    const struct syrisc_entry *type = syrisc_section_find(experiment->source.section, "type");
    bool is_same = experiment->simulation.tolerance == 0 && !experiment->detector.is_random &&
                   experiment->detector.is_relative && (!type || !strcasecmp(type->value, "ideal")) &&
                   !plan->beamline.has_profile[0] && !plan->beamline.has_profile[1] &&
                   !syrisc_entrance_maps(plan) && plan->point_count == 1 &&
                   !syrisc_scan_blurs(&experiment->scan, NULL) && !plan->product->is_volume &&
                   !plan->may_overlap;
    return is_same ? 0 : NUMERICS;
}

static struct syrisc_dataset dataset_of(const struct syrisc_datasets *self, const struct syrisc_plan *plan,
                                        size_t distances)
{
    const struct syrisc_experiment *experiment = self->experiment;
    const struct syrisc_scan *scan = &experiment->scan;
    size_t references = scan->counts[SYRISC_DARK] + scan->counts[SYRISC_FLAT];
    size_t skipped = plan->product->is_detected ? 0 : references;
    struct syrisc_dataset dataset = {
        .quantity = plan->product->name,
        .unit = plan->product->unit ? plan->product->unit
                                    : syrisc_detector_reading(&experiment->detector, 1).unit,
        .numerics = numerics_of(plan),
        .tolerance = syrisc_plan_keeps_tolerance(plan) ? plan->tolerance : NAN,
        .sample = plan->sample,
        .width = (size_t)plan->pixels[0],
        .height = (size_t)plan->pixels[1],
        .layers = plan->layers,
        .is_series = scan->section != NULL,
        .frames = self->frames + skipped,
        .frame_count = self->items[0].frame_count - skipped,
        .is_part = self->items[0].frame_count - references < scan->counts[SYRISC_PROJECTION],
        .sweep = syrisc_plan_sweeps(plan) ? syrisc_scan_swept_keys(scan) : NULL,
        .distance_count = distances,
        .tilt = scan->tilt,
        .steps = scan->steps,
        .periods = scan->periods,
        .scene = self->scene_text,
        .inputs = &experiment->inputs,
    };
    if (plan->product->is_volume) {
        dataset.is_series = true;
        dataset.frames = self->slices;
        dataset.frame_count = (size_t)plan->slice_count;
        dataset.is_part = false;
        dataset.steps = 0;
    }
    return dataset;
}

/* No frame need have the scene's own value, so only what the extremes share is recorded. */
static bool record_sweep(struct syrisc_metadata *metadata, const struct syrisc_plan *plan,
                         struct syrisc_dataset *dataset, struct syrisc_resources resources,
                         struct syrisc_error *err)
{
    struct syrisc_frame extremes[2 * SYRISC_MOST_SWEPT_KEYS];
    size_t count = syrisc_scan_extremes(&plan->experiment->scan, extremes);
    struct syrisc_texts warnings = {0}; /* each frame gives its own when it is run */
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        struct syrisc_dataset other = *dataset;
        struct syrisc_metadata others = {0};
        struct syrisc_swept swept = {0};
        ok = syrisc_swept_init(&swept, plan, &extremes[i], resources, (struct syrisc_previewer){0}, &warnings,
                               err) &&
             syrisc_metadata_record(i ? &others : metadata, swept.plan, i ? &other : dataset, err);
        if (ok && i)
            syrisc_metadata_narrow(metadata, dataset, &other);
        syrisc_metadata_clear(&others);
        syrisc_swept_clear(&swept);
    }
    syrisc_texts_clear(&warnings);
    return ok;
}

static bool check_sweep(const struct syrisc_plan *plan, const struct syrisc_dataset *dataset,
                        struct syrisc_resources resources, struct syrisc_texts *warnings,
                        struct syrisc_error *err)
{
    size_t checked = SYRISC_MIN(dataset->frame_count, (size_t)SWEPT_FRAMES_CHECKED);
    for (size_t i = 0; i < checked; i++) {
        struct syrisc_swept swept = {0};
        size_t frame = i ? i * (dataset->frame_count - 1) / (checked - 1) : 0;
        bool ok = syrisc_swept_init(&swept, plan, &dataset->frames[frame], resources,
                                    (struct syrisc_previewer){0}, warnings, err);
        syrisc_swept_clear(&swept);
        if (!ok)
            return false;
    }
    return true;
}

static bool add_dataset(struct syrisc_datasets *self, const struct syrisc_plan *plan, size_t distances,
                        struct syrisc_resources resources, struct syrisc_texts *warnings,
                        struct syrisc_error *err)
{
    struct syrisc_dataset *dataset = &self->items[self->dataset_count];
    struct syrisc_metadata *metadata = &self->metadata[self->dataset_count];
    if (plan->product->is_volume && !list_slices(self, plan, err))
        return false;
    *dataset = dataset_of(self, plan, distances);
    if (!syrisc_plan_sweeps(plan))
        return syrisc_metadata_record(metadata, plan, dataset, err);
    return check_sweep(plan, dataset, resources, warnings, err) &&
           record_sweep(metadata, plan, dataset, resources, err);
}

static bool add_product(struct syrisc_datasets *self, const struct syrisc_product *product,
                        struct syrisc_resources resources, struct syrisc_previewer previewer,
                        struct syrisc_texts *warnings, struct syrisc_error *err)
{
    const struct syrisc_experiment *experiment = self->experiment;
    size_t distances = product->reaches_detector ? experiment->detector.distances.count : 1;
    const struct syrisc_dataset *dataset = &self->items[self->dataset_count];
    for (size_t i = 0; i < distances; i++) {
        struct syrisc_dataset_plan *added = &self->plans[self->plan_count++];
        added->dataset = self->dataset_count;
        if (!(added->plan = syrisc_plan_create(experiment, product, i, previewer, warnings, err)) ||
            !syrisc_tiling_choose(&added->tiling, added->plan, experiment->simulation.tile, resources, err) ||
            (!i && !add_dataset(self, added->plan, distances, resources, warnings, err)))
            return false;
        if ((double)added->tiling.tiles[0] * (double)added->tiling.tiles[1] * (double)dataset->frame_count >
            SYRISC_MAX_TILES)
            return syrisc_refuse(
                err, "%s: the run has more than %d tiles; allow larger ones, or pick fewer --frames",
                experiment->document->file, SYRISC_MAX_TILES);
    }
    self->dataset_count++;
    return true;
}

static void add_by_product(struct syrisc_datasets *self, const struct syrisc_product *product)
{
    struct syrisc_dataset *dataset = &self->items[self->dataset_count];
    self->mean = self->dataset_count++;
    *dataset = self->items[0];
    dataset->quantity = product->name;
    dataset->sample = syrisc_real_sample(self->plans->plan);
}

static bool has_image(const struct syrisc_outputs *outputs, const struct syrisc_datasets_request *request)
{
    bool has_others = false;
    for (int quantity = 1; quantity < SYRISC_QUANTITIES; quantity++)
        has_others |= outputs->files[quantity].count > 0;
    return request->writes ? !has_others || outputs->files[0].count || outputs->files[SYRISC_MEAN].count ||
                                 outputs->overview
                           : request->hands_out_intensity;
}

static bool check_files(const struct syrisc_datasets *self, const struct syrisc_dataset *dataset,
                        struct syrisc_texts *warnings, struct syrisc_error *err)
{
    if (dataset->file_count > SYRISC_MAX_OUTPUTS)
        return syrisc_refuse(err, "at most %d files can be written", SYRISC_MAX_OUTPUTS);
    for (size_t i = 0; i < dataset->file_count; i++) {
        for (const struct syrisc_dataset *other = self->items; other <= dataset; other++)
            for (size_t j = 0; j < (other == dataset ? i : other->file_count); j++)
                if (!strcmp(other->files[j], dataset->files[i]))
                    return syrisc_refuse(err, "%s is named twice as an output", dataset->files[i]);
    }
    return (!dataset->file_count && !dataset->overview) || syrisc_dataset_check(dataset, warnings, err);
}

bool syrisc_datasets_init(struct syrisc_datasets *self, const struct syrisc_experiment *experiment,
                          const struct syrisc_datasets_request *request, struct syrisc_resources resources,
                          struct syrisc_texts *warnings, struct syrisc_error *err)
{
    self->experiment = experiment;
    const struct syrisc_outputs *outputs = &experiment->outputs;
    self->has_image = has_image(outputs, request);
    /* Only an image that will be computed is worth a preview, and each frame of a sweep gets its own. */
    const struct syrisc_previewer previewer =
        self->has_image && !experiment->scan.sweeps ? request->previewer : (struct syrisc_previewer){0};
    if (!(self->scene_text = syrisc_document_text(experiment->document, err)) ||
        !list_frames(self, request, err) ||
        !(self->plans = syrisc_calloc(SYRISC_QUANTITIES * experiment->detector.distances.count,
                                      sizeof *self->plans, err)))
        return false;
    for (int quantity = 0; quantity < SYRISC_QUANTITIES; quantity++) {
        const struct syrisc_texts *files = &outputs->files[quantity];
        const struct syrisc_product *product = syrisc_product_for(quantity);
        if (!product->is_detected && !files->count)
            continue;
        if (product->is_by_product)
            add_by_product(self, product);
        else if (!add_product(self, product, resources, previewer, warnings, err))
            return false;
        struct syrisc_dataset *dataset = &self->items[self->dataset_count - 1];
        if (quantity == SYRISC_MU || quantity == SYRISC_LABELS)
            *(quantity == SYRISC_MU ? &self->mu : &self->labels) = self->dataset_count - 1;
        if (!request->writes)
            continue;
        dataset->files = (const char *const *)files->items;
        dataset->file_count = files->count;
        dataset->has_scale_bar = outputs->scale_bar;
        dataset->force = request->force;
        dataset->overview = product->is_detected ? outputs->overview : NULL;
        if (!check_files(self, dataset, warnings, err))
            return outputs->section &&
                   syrisc_section_locate(outputs->section, syrisc_output_keys[quantity].name, err);
    }
    return true;
}

void syrisc_datasets_clear(struct syrisc_datasets *self)
{
    for (size_t i = 0; i < self->plan_count; i++)
        syrisc_plan_destroy(self->plans[i].plan);
    for (int i = 0; i < SYRISC_QUANTITIES; i++)
        syrisc_metadata_clear(&self->metadata[i]);
    free(self->plans);
    free(self->slices);
    free(self->frames);
    free(self->scene_text);
}

/* Resume state holds this value, so how it is made must never change. */
bool syrisc_datasets_fingerprint(const struct syrisc_datasets *self, uint64_t *fingerprint,
                                 struct syrisc_error *err)
{
    const struct syrisc_document *document = self->experiment->document;
    const struct syrisc_dataset *intensity = &self->items[0];
    const uint64_t part[] = {intensity->frame_count, intensity->frames[intensity->frame_count - 1].number};
    *fingerprint = syrisc_hash(0, part, sizeof part);
    const uint64_t step = syrisc_dataset_frame_step(intensity);
    if (step > 1)
        *fingerprint = syrisc_hash(*fingerprint, &step, sizeof step);
    for (const struct syrisc_section *section = document->sections;
         section < document->sections + document->count; section++) {
        *fingerprint = syrisc_hash_text(syrisc_hash_text(*fingerprint, section->type),
                                        section->name ? section->name : "");
        for (size_t i = 0; i < section->count; i++)
            *fingerprint = syrisc_hash_text(syrisc_hash_text(*fingerprint, section->entries[i].key),
                                            section->entries[i].value);
    }
    return syrisc_inputs_hash(&self->experiment->inputs, fingerprint, err);
}

bool syrisc_swept_init(struct syrisc_swept *self, const struct syrisc_plan *planned,
                       const struct syrisc_frame *frame, struct syrisc_resources resources,
                       struct syrisc_previewer previewer, struct syrisc_texts *warnings,
                       struct syrisc_error *err)
{
    const struct syrisc_experiment *base = planned->experiment;
    if (!(self->experiment = syrisc_experiment_varied(base, frame, NULL, warnings, err)))
        return syrisc_error_prefix(err, "in frame %zu of the sweep", frame->number);
    bool same = self->experiment->detector.distances.count == base->detector.distances.count;
    if (same && !(self->plan = syrisc_plan_create(self->experiment, planned->product, planned->distance_index,
                                                  previewer, warnings, err)))
        return syrisc_error_prefix(err, "in frame %zu of the sweep", frame->number);
    const struct syrisc_plan *plan = self->plan;
    if (!same || plan->pixels[0] != planned->pixels[0] || plan->pixels[1] != planned->pixels[1] ||
        plan->layers != planned->layers || plan->sample != planned->sample)
        return syrisc_section_refuse(
            base->scan.section, NULL, err,
            "the sweep changes the shape or type of the images, which share one array");
    return syrisc_tiling_choose(&self->tiling, plan, self->experiment->simulation.tile, resources, err) ||
           syrisc_error_prefix(err, "in frame %zu of the sweep", frame->number);
}

void syrisc_swept_clear(struct syrisc_swept *self)
{
    syrisc_plan_destroy(self->plan);
    syrisc_experiment_destroy(self->experiment);
}
