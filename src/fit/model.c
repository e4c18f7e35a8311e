#include "fit/model.h"
#include "base/hash.h"
#include "base/memory.h"
#include "engine/history.h"
#include "plan/gratings.h"

#include <string.h>

/* Frames of one kind that go into one array. */
struct series {
    struct syrisc_fit_model *model;
    struct syrisc_evaluation *evaluation; /* NULL where no plan is held */
    enum syrisc_frame_kind kind;
    size_t count;
    bool repeats; /* all stand for the first of the data, and differ in their noise alone */
    float *pixels;

    size_t plans;              /* so far, in this evaluation */
    size_t first;              /* of the job at hand */
    enum syrisc_sample sample; /* likewise */
    double dark;
};

void syrisc_held_plan_clear(struct syrisc_held_plan *self)
{
    syrisc_history_destroy(self->history);
    free(self->outlines);
    *self = (struct syrisc_held_plan){0};
}

/* All that a plan chooses in whole steps. Between two plans of one outline, the image changes smoothly. */
static uint64_t outline_of(const struct syrisc_plan *plan, const struct syrisc_tiling *tiling)
{
    const struct syrisc_refinement *refinement = &plan->refinement;
    const struct syrisc_gratings *gratings = plan->gratings;
    /* A literal plan takes all energies, so its terms change only as a weight leaves 0. */
    const double choices[] = {plan->tolerance ? (double)plan->terms.count : 0,
                              plan->gentle ? (double)plan->gentle->terms.count : 0,
                              (double)plan->slab_count,
                              (double)plan->point_count,
                              (double)syrisc_entrance_maps(plan),
                              plan->first.method->wraps,
                              plan->first.samples[0],
                              plan->first.samples[1],
                              (double)plan->field_pixels[0],
                              (double)plan->field_pixels[1],
                              (double)plan->grid.samples[0],
                              (double)plan->grid.samples[1],
                              (double)refinement->cell,
                              refinement->low_pass_from,
                              refinement->softens,
                              refinement->is_joint,
                              refinement->may_turn,
                              refinement->coarsest[0],
                              refinement->coarsest[1],
                              refinement->same_along[0],
                              refinement->same_along[1],
                              (double)tiling->tile[0],
                              (double)tiling->tile[1],
                              (double)plan->later_steps,
                              gratings ? (double)gratings->harmonic_count : -1,
                              gratings ? (double)gratings->envelope_count : -1};
    return syrisc_hash(0, choices, sizeof choices);
}

/* The history for the next plan; NULL where that must go its own way. */
static bool hold(struct series *self, uint64_t outline, struct syrisc_history **history,
                 struct syrisc_error *err)
{
    struct syrisc_held_plan *held = self->evaluation->held;
    size_t index = self->plans++;
    if (index == held->count) {
        if (!syrisc_reserve(&held->outlines, &held->capacity, index + 1, sizeof outline, err))
            return false;
        held->outlines[held->count++] = outline;
    }
    *history = held->outlines[index] == outline ? held->history : NULL;
    self->evaluation->has_given_up |= !*history && self->evaluation->must_hold;
    return true;
}

static bool lies_outside(void *user, const struct syrisc_patch *patch)
{
    const struct syrisc_data *data = ((const struct series *)user)->model->data;
    return patch->x >= data->first[0] + data->size[0] || patch->x + patch->width <= data->first[0] ||
           patch->y >= data->first[1] + data->size[1] || patch->y + patch->height <= data->first[1];
}

static float sample_at(const void *pixels, enum syrisc_sample sample, size_t index)
{
    switch (sample) {
    case SYRISC_FLOAT64:
        return (float)((const double *)pixels)[index];
    case SYRISC_UINT8:
        return ((const uint8_t *)pixels)[index];
    case SYRISC_UINT16:
        return ((const uint16_t *)pixels)[index];
    case SYRISC_UINT32:
        return (float)((const uint32_t *)pixels)[index];
    default:
        return ((const float *)pixels)[index];
    }
}

static bool take(void *user, const struct syrisc_patch *patch, struct syrisc_error *err)
{
    (void)err;
    const struct series *self = user;
    const struct syrisc_data *data = self->model->data;
    size_t image = ((self->first + patch->frame) * data->distances + patch->distance) * data->bins;
    size_t right = SYRISC_MIN(patch->x + patch->width, data->first[0] + data->size[0]),
           bottom = SYRISC_MIN(patch->y + patch->height, data->first[1] + data->size[1]);
    for (size_t bin = 0; bin < data->bins; bin++)
        for (size_t y = SYRISC_MAX(patch->y, data->first[1]); y < bottom; y++) {
            float *row = self->pixels + (image + bin) * data->area + (y - data->first[1]) * data->size[0];
            size_t from = bin * patch->layer_stride + (y - patch->y) * patch->row_stride;
            for (size_t x = SYRISC_MAX(patch->x, data->first[0]); x < right; x++)
                row[x - data->first[0]] = sample_at(patch->pixels, self->sample, from + x - patch->x);
        }
    return true;
}

static void ignore_progress(void *user, double fraction)
{
    (void)user;
    (void)fraction;
}

static bool has_given_up(const struct series *self)
{
    return self->evaluation && self->evaluation->has_given_up;
}

static bool compute_distance(struct series *self, const struct syrisc_experiment *experiment, size_t distance,
                             const struct syrisc_frame *frames, size_t count, struct syrisc_error *err)
{
    struct syrisc_run *run = self->model->run;
    struct syrisc_texts *warnings = &self->model->warnings;
    struct syrisc_plan *plan = syrisc_plan_create(experiment, &syrisc_intensity_product, distance,
                                                  syrisc_run_previewer(run), warnings, err);
    struct syrisc_tiling tiling;
    struct syrisc_job job = {
        .plan = plan,
        .tiling = &tiling,
        .frames = frames,
        .frame_count = count,
        .ranks = 1,
        .sink = {.has = lies_outside, .take = take, .progress = ignore_progress, .user = self},
        .cancelled = &run->cancelled};
    bool ok = plan &&
              syrisc_tiling_choose(&tiling, plan, experiment->simulation.tile,
                                   syrisc_workers_resources(run->workers), err) &&
              (!self->evaluation || hold(self, outline_of(plan, &tiling), &job.history, err));
    if (ok && !has_given_up(self)) {
        self->sample = plan->sample;
        ok = syrisc_workers_work(run->workers, &job, warnings, err);
    }
    syrisc_workers_return(run->workers, &run->experiment->bodies);
    syrisc_plan_destroy(plan);
    return ok;
}

static struct syrisc_frame frame_of(const struct series *self, const struct syrisc_scan *scan, size_t index)
{
    size_t number = syrisc_data_frame(self->model->data, self->repeats ? 0 : index);
    struct syrisc_frame frame = syrisc_scan_frame(scan, SYRISC_PROJECTION, number);
    frame.kind = self->kind;
    frame.number += self->repeats ? index * SYRISC_MAX(scan->steps, 1) : 0;
    return frame;
}

/* So many frames from `first` on, which share their scene. */
static bool compute_frames(struct series *self, const struct syrisc_document *document, size_t count,
                           struct syrisc_error *err)
{
    const struct syrisc_data *data = self->model->data;
    struct syrisc_experiment *experiment =
        syrisc_experiment_changed(self->model->run->experiment, document, &self->model->warnings, err);
    struct syrisc_frame *frames = experiment ? syrisc_calloc(count, sizeof *frames, err) : NULL;
    bool ok = frames != NULL;
    if (ok &&
        (experiment->detector.distances.count != data->distances || experiment->detector.bins != data->bins ||
         experiment->scan.counts[SYRISC_PROJECTION] <= syrisc_data_frame(data, data->frame_count - 1)))
        ok = syrisc_refuse(err, "these values change the number of frames, distances or bins");
    for (size_t i = 0; ok && i < count; i++)
        frames[i] = frame_of(self, &experiment->scan, self->first + i);
    for (size_t distance = 0; ok && distance < data->distances && !has_given_up(self); distance++)
        ok = compute_distance(self, experiment, distance, frames, count, err);
    if (ok)
        self->dark = syrisc_detector_reading(&experiment->detector, 0).value;
    free(frames);
    syrisc_experiment_destroy(experiment);
    return ok;
}

static bool compute(struct series *self, struct syrisc_document *document, struct syrisc_error *err)
{
    const struct syrisc_scan *scan = &self->model->run->experiment->scan;
    size_t together = scan->sweeps && !self->repeats ? 1 : self->count;
    bool ok = true;
    for (self->first = 0; ok && self->first < self->count && !has_given_up(self); self->first += together) {
        const struct syrisc_frame frame = frame_of(self, scan, self->first);
        ok = syrisc_scan_apply_sweep(scan, &frame, document, err) &&
             compute_frames(self, document, together, err);
    }
    return ok;
}

/* Zingers cannot be foretold, and the other flaws are the same in every frame. */
static struct syrisc_document *document_for(struct syrisc_fit_model *self, const double *values,
                                            bool is_noisy, struct syrisc_error *err)
{
    const struct syrisc_experiment *experiment = self->run->experiment;
    const struct syrisc_section *detector = experiment->detector.section,
                                *simulation = experiment->simulation.section;
    const char *of_detector = detector->name ? detector->name : "detector",
               *of_simulation = simulation && simulation->name ? simulation->name : "simulation";
    struct syrisc_document *document = syrisc_document_copy(experiment->document, err);
    struct syrisc_string text = {0};
    syrisc_string_printf(&text, "%.12g", self->tolerance);
    char *tolerance = syrisc_string_finish(&text, err);
    bool ok = document && tolerance && syrisc_unknowns_apply(self->unknowns, values, document, err) &&
              syrisc_document_set(document, of_detector, "zingers", "", err) &&
              (is_noisy || syrisc_document_set(document, of_detector, "noise", "off", err)) &&
              (!self->tolerance || syrisc_document_set(document, of_simulation, "tolerance", tolerance, err));
    free(tolerance);
    syrisc_texts_clear(&self->warnings);
    if (ok)
        return document;
    syrisc_document_destroy(document);
    return NULL;
}

static bool divide_by_flats(struct series *projections, struct syrisc_document *document,
                            struct syrisc_error *err)
{
    const struct syrisc_data *data = projections->model->data;
    struct series flats = *projections;
    flats.kind = SYRISC_FLAT;
    flats.count = data->flats_differ ? data->frame_count : 1;
    size_t count = flats.count * syrisc_data_planes(data) * data->area;
    bool ok = (flats.pixels = syrisc_calloc(count, sizeof(float), err)) && compute(&flats, document, err);
    float dark = data->lacks_dark ? (float)flats.dark : 0;
    for (size_t i = 0; ok && i < data->count; i++) {
        float beam = flats.pixels[i % count] - dark;
        projections->pixels[i] = beam > 0 ? projections->pixels[i] / beam : 0;
    }
    free(flats.pixels);
    return ok;
}

bool syrisc_fit_model_evaluate(struct syrisc_fit_model *self, struct syrisc_evaluation *evaluation,
                               struct syrisc_error *err)
{
    const struct syrisc_data *data = self->data;
    struct syrisc_held_plan *held = evaluation->held;
    if (!held->history) {
        if (!(held->history = syrisc_history_create(err)))
            return false;
        memcpy(held->values, evaluation->values, self->unknowns->count * sizeof(double));
    }
    struct series series = {self, evaluation, SYRISC_PROJECTION, data->frame_count,
                            .pixels = evaluation->pixels};
    struct syrisc_document *document = document_for(self, evaluation->values, false, err);
    double before = syrisc_workers_outcome(self->run->workers).samples;
    bool ok = document && compute(&series, document, err);
    evaluation->samples = syrisc_workers_outcome(self->run->workers).samples - before;
    for (size_t i = 0; ok && data->lacks_dark && i < data->count; i++)
        series.pixels[i] -= (float)series.dark;
    evaluation->dark = data->lacks_dark || data->beam ? 0 : series.dark;
    ok = ok && (!data->beam || divide_by_flats(&series, document, err));
    syrisc_document_destroy(document);
    return ok;
}

bool syrisc_fit_model_noisy_flats(struct syrisc_fit_model *self, const double *values, size_t count,
                                  float *pixels, struct syrisc_error *err)
{
    struct series series = {self, NULL, SYRISC_FLAT, count, true, .pixels = pixels};
    struct syrisc_document *document = document_for(self, values, true, err);
    bool ok = document && compute(&series, document, err);
    syrisc_document_destroy(document);
    return ok;
}

struct syrisc_experiment *syrisc_fit_model_experiment(struct syrisc_fit_model *self, const double *values,
                                                      struct syrisc_error *err)
{
    struct syrisc_document *document = document_for(self, values, true, err);
    struct syrisc_experiment *experiment =
        document ? syrisc_experiment_changed(self->run->experiment, document, &self->warnings, err) : NULL;
    syrisc_document_destroy(document);
    return experiment;
}
