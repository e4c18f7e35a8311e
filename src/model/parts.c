/* Plans a model as a run would, and keeps its renderers while they fit. */
#include "api/checks.h"
#include "api/run.h"
#include "base/memory.h"
#include "model/model.h"

/* With more slabs that vary, the waves that arrive at the earlier ones are made again. */
enum { MOST_HELD_WAVES = 32 };

void syrisc_model_leave(struct syrisc_model_part *part)
{
    syrisc_renderer_destroy(part->renderer);
    part->renderer = NULL;
}

bool syrisc_model_enter(struct syrisc_model *self, struct syrisc_model_part *part, struct syrisc_error *err)
{
    if (!syrisc_projector_switch(self->projector, &part->plan.experiment->bodies, err))
        return false;
    if (part->renderer)
        return true;
    const struct syrisc_device_info *info = &self->device.info;
    size_t used = syrisc_device_count(self->context->devices->device, SYRISC_BYTES_IN_USE),
           needed = syrisc_tiling_bytes(&part->tiling, &part->plan, info);
    for (size_t i = 0; used + needed > info->memory / 2 && i < self->part_count; i++)
        syrisc_model_leave(&self->parts[i]);
    if ((part->renderer =
             syrisc_renderer_create(self->queue, self->projector, &part->plan, &part->tiling, err)))
        part->renderer->room = syrisc_tiling_room(&part->tiling, &part->plan, info);
    return part->renderer != NULL;
}

void syrisc_model_clear_parts(struct syrisc_model *self)
{
    struct syrisc_error ignored;
    if (self->projector && !syrisc_projector_switch(self->projector, &self->experiment->bodies, &ignored)) {
        syrisc_projector_destroy(self->projector);
        self->projector = NULL;
    }
    for (struct syrisc_model_part *part = self->parts; part && part < self->parts + self->part_count;
         part++) {
        syrisc_model_leave(part);
        syrisc_plan_destroy(part->planned);
        syrisc_experiment_destroy(part->swept);
    }
    free(self->parts);
    self->parts = NULL;
    self->part_count = 0;
    self->has_plan = false;
}

/* The slabs behind the first whose maps depend on a variable. */
static size_t count_varying(const struct syrisc_model *self, const struct syrisc_plan *plan)
{
    size_t count = 0;
    for (size_t slab = 1; slab < plan->slab_count; slab++) {
        bool materials[SYRISC_MAX_MATERIALS_PER_PLANE] = {false};
        count += syrisc_projector_find_varying(self->projector, &plan->slabs[slab].layer, materials);
    }
    return count;
}

static bool tile(const struct syrisc_model *self, struct syrisc_model_part *part, struct syrisc_error *err)
{
    return syrisc_tiling_choose(&part->tiling, &part->plan, part->plan.experiment->simulation.tile,
                                (struct syrisc_resources){&self->device, 1}, err);
}

bool syrisc_model_fix_pass(struct syrisc_model *self, struct syrisc_model_part *part, const double samples[2],
                           struct syrisc_error *err)
{
    struct syrisc_plan *plan = &part->plan;
    syrisc_model_leave(part);
    plan->first.method = &syrisc_wave_method;
    plan->first.samples[0] = samples[0];
    plan->first.samples[1] = samples[1];
    plan->gentle = NULL;
    plan->refinement.low_pass_from = INFINITY;
    plan->refinement.softens = false;
    /* Without propagation, the planes lie at no distance from each other. */
    if (plan->beamline.free_space == SYRISC_NO_PROPAGATION)
        plan->beamline.free_space = SYRISC_FRESNEL;
    plan->beamline.is_reversible = true;
    plan->beamline.holds_first = false;
    plan->beamline.held_waves = SYRISC_MIN(count_varying(self, plan), (size_t)MOST_HELD_WAVES);
    /* Holding fewer waves costs time, but may be all that fits. */
    for (; !tile(self, part, err); plan->beamline.held_waves /= 2)
        if (plan->beamline.held_waves <= 1)
            return false;
    return true;
}

static bool check_plan(const struct syrisc_model *self, const struct syrisc_model_part *part,
                       struct syrisc_error *err)
{
    const struct syrisc_plan *plan = part->planned, *first = self->parts->planned;
    const struct syrisc_experiment *experiment = plan->experiment;
    if (plan->first.method->has_own_grid)
        return syrisc_section_refuse(
            experiment->simulation.section, "propagator", err,
            "the zoom has no gradient; a model takes fresnel, angular_spectrum or none");
    if (plan->gratings)
        return syrisc_refuse(
            err,
            "%s: its gratings or grains are computed by their harmonics, which have no gradient; "
            "set an oversample in [simulation] that resolves the bars",
            experiment->document->file);
    bool is_alike = plan->pixels[0] == first->pixels[0] && plan->pixels[1] == first->pixels[1] &&
                    plan->layers == first->layers &&
                    plan->beamline.precision == self->variables->state.precision;
    for (size_t i = 0; i < self->variable_count; i++) {
        const struct syrisc_body *body = self->variables[i].state.body;
        is_alike &= experiment->bodies.items[body->index].shape == body->shape;
    }
    return is_alike ||
           syrisc_section_refuse(experiment->scan.section, "key", err,
                                 "a model's sweep can change neither the shape of the images nor the keys "
                                 "of a variable, but for its place");
}

static bool plan_part(struct syrisc_model *self, size_t number, struct syrisc_workers *workers,
                      struct syrisc_texts *warnings, struct syrisc_error *err)
{
    const struct syrisc_experiment *experiment = self->experiment;
    struct syrisc_model_part *part = &self->parts[number];
    size_t distances = experiment->detector.distances.count;
    part->first_frame = number / distances;
    part->frame_count = experiment->scan.sweeps ? 1 : self->frame_count;
    const struct syrisc_frame frame =
        syrisc_scan_frame(&experiment->scan, SYRISC_PROJECTION, self->first_frame + part->first_frame);
    if (experiment->scan.sweeps &&
        !(experiment = part->swept = syrisc_experiment_varied(experiment, &frame, NULL, warnings, err)))
        return syrisc_error_prefix(err, "in frame %zu of the sweep", frame.number);
    if (experiment->detector.distances.count != distances)
        return syrisc_section_refuse(experiment->scan.section, "key", err,
                                     "the sweep changes the number of distances");
    part->planned = syrisc_plan_create(experiment, &syrisc_intensity_product, number % distances,
                                       syrisc_workers_previewer(workers), warnings, err);
    syrisc_workers_forget(workers);
    if (!part->planned)
        return false;
    part->plan = *part->planned;
    part->plan.has_mean = false;
    return check_plan(self, part, err);
}

/* An empty body would be planned as if it could never show anything. */
static void widen(struct syrisc_model *self, bool only_empty)
{
    for (size_t i = 0; i < self->variable_count; i++) {
        const struct syrisc_variable *variable = &self->variables[i].state;
        self->variables[i].planned = variable->extremes;
        if (!only_empty || variable->extremes.greatest == 0)
            variable->body->type->variable->widen(variable->body->shape, variable->extremes.greatest);
    }
}

static bool make_projector(struct syrisc_model *self, struct syrisc_error *err)
{
    if (!self->projector)
        self->projector = syrisc_projector_create(self->queue, self->variables->state.precision,
                                                  &self->experiment->bodies, err);
    for (size_t i = 0; self->projector && i < self->variable_count; i++)
        syrisc_projector_vary(self->projector, &self->variables[i].state);
    return self->projector != NULL;
}

bool syrisc_model_make_parts(struct syrisc_model *self, struct syrisc_error *err)
{
    const struct syrisc_experiment *experiment = self->experiment;
    size_t count = experiment->detector.distances.count * (experiment->scan.sweeps ? self->frame_count : 1);
    struct syrisc_texts warnings = {0};
    struct syrisc_workers *workers = syrisc_workers_create(self->context, err);
    bool ok =
        workers && (self->parts = syrisc_calloc(count, sizeof *self->parts, err)) &&
        syrisc_checks_pass(self->context, experiment->document, experiment->simulation.tolerance > 0, err);
    self->part_count = ok ? count : 0;
    widen(self, true);
    for (size_t i = 0; ok && i < count; i++)
        ok = plan_part(self, i, workers, &warnings, err);
    syrisc_workers_destroy(workers);
    widen(self, false);
    ok = ok && make_projector(self, err);
    for (struct syrisc_model_part *part = self->parts; ok && part < self->parts + count; part++)
        ok = syrisc_plan_refines(part->planned)
                 ? tile(self, part, err) && syrisc_model_choose_samples(self, part, &warnings, err)
                 : syrisc_model_fix_pass(self, part, part->planned->first.samples, err);
    self->plans += self->has_plan = ok && syrisc_warnings_adopt(&self->warnings, &warnings, err);
    syrisc_texts_clear(&warnings);
    return self->has_plan;
}
