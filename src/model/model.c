/* The public model: its variables, and when it plans again. */
#include "model/model.h"
#include "api/run.h"
#include "api/scene.h"
#include "base/memory.h"

#include <string.h>

/* Values outgrow a plan where their greatest or their steepest step has grown by this factor, and by so many
 * radians more. */
static const double GROWTH = 1.5, FAINT = 0.05;

#define KEY(member, form) SYRISC_KEY(struct syrisc_model_options, member, form)

static const struct syrisc_key option_keys[] = {
    {KEY(variable, SYRISC_WORDS_LIST), .absent = "none"},
    {KEY(frames, SYRISC_WORDS), .absent = "all"},
    {KEY(trust, SYRISC_SWITCH), .fallback = "off"},
    {KEY(replan, SYRISC_SWITCH), .fallback = "on"},
    {0},
};

/* Flaws that are the same in every frame stay. */
static bool quieten(struct syrisc_document *document, struct syrisc_error *err)
{
    const struct syrisc_section *detector;
    return syrisc_document_single(document, "detector", &detector, err) &&
           (!detector || (syrisc_document_set(document, "detector", "noise", "off", err) &&
                          syrisc_document_set(document, "detector", "zingers", "", err)));
}

/* A stage must jitter as it does in a run, whose seed follows from the scene with its noise. */
static bool keep_jitter(struct syrisc_document *document, const struct syrisc_inputs *lent, bool *is_kept,
                        struct syrisc_error *err)
{
    const struct syrisc_section *scan, *simulation;
    if (!syrisc_document_single(document, "scan", &scan, err) ||
        !syrisc_document_single(document, "simulation", &simulation, err))
        return false;
    *is_kept = !syrisc_section_find(simulation, "seed") &&
               (syrisc_section_find(scan, "jitter") || syrisc_section_find(scan, "wobble"));
    if (!*is_kept)
        return true;
    struct syrisc_texts warnings = {0};
    struct syrisc_experiment *noisy = syrisc_experiment_create(document, lent, &warnings, err);
    char *seed = noisy ? syrisc_format(err, "%ld", noisy->simulation.seed) : NULL;
    bool ok = seed && syrisc_document_set(document, "simulation", "seed", seed, err);
    free(seed);
    syrisc_experiment_destroy(noisy);
    syrisc_texts_clear(&warnings);
    return ok;
}

static bool read_experiment(struct syrisc_model *self, const struct syrisc_scene *scene,
                            struct syrisc_texts *warnings, struct syrisc_error *err)
{
    struct syrisc_inputs lent = scene->lent;
    lent.is_trusted |= self->options.trust;
    struct syrisc_document *document = syrisc_document_copy(scene->document, err);
    bool is_seeded = false,
         ok = document && keep_jitter(document, &lent, &is_seeded, err) && quieten(document, err) &&
              (self->experiment = syrisc_experiment_create(document, &lent, warnings, err)) &&
              syrisc_experiment_check_trust(self->experiment, err);
    /* Only a seed of the user's moves the flaws. */
    if (ok && is_seeded)
        self->experiment->detector.flaw_seed = 0;
    syrisc_document_destroy(document);
    return ok;
}

static bool pick_frames(struct syrisc_model *self, struct syrisc_error *err)
{
    struct syrisc_datasets_request request = {0};
    size_t projections = self->experiment->scan.counts[SYRISC_PROJECTION];
    if (!syrisc_frames_read(self->options.frames, &request, err))
        return false;
    if (request.first_frame >= SYRISC_MIN(request.end_frame, projections))
        return syrisc_refuse(err, "frames picks nothing: %s has the frames 0:%zu",
                             self->experiment->document->file, projections);
    if (request.frame_step > 1)
        return syrisc_refuse(err,
                             "a model takes frames that follow each other; list others in [scan] angles");
    self->first_frame = request.first_frame;
    self->frame_count = SYRISC_MIN(request.end_frame, projections) - request.first_frame;
    return true;
}

static struct syrisc_body *find_body(const struct syrisc_model *self, const char *name,
                                     struct syrisc_error *err)
{
    const struct syrisc_bodies *bodies = &self->experiment->bodies;
    const struct syrisc_section *section;
    if (!syrisc_document_find(self->experiment->document, name, &section, err))
        return NULL;
    for (struct syrisc_body *body = bodies->items; body < bodies->items + bodies->count; body++)
        if (body->section == section)
            return body;
    struct syrisc_string names = {0};
    for (const struct syrisc_body *body = bodies->items; body < bodies->items + bodies->count; body++)
        if (body->type->variable)
            syrisc_string_printf(&names, "%s%s", names.length ? ", " : "", body->name);
    syrisc_refuse(err, "%s has no body named %s; %s%s", self->experiment->document->file, name,
                  names.length ? "its maps and volumes are " : "a variable is a [map] or a [volume]",
                  names.length ? names.data : "");
    free(names.data);
    return NULL;
}

/* Starting from nothing is no mistake for a variable. */
static void forget_emptiness(const struct syrisc_variable *variable, struct syrisc_texts *warnings)
{
    struct syrisc_error place = {0};
    syrisc_section_locate(variable->body->section, "file", &place);
    for (size_t i = warnings->count; variable->extremes.greatest == 0 && i--;)
        if (!strncmp(warnings->items[i], place.message, strlen(place.message))) {
            free(warnings->items[i]);
            memmove(warnings->items + i, warnings->items + i + 1,
                    (--warnings->count - i) * sizeof *warnings->items);
        }
}

static bool add_variables(struct syrisc_model *self, struct syrisc_texts *warnings, struct syrisc_error *err)
{
    const struct syrisc_texts *names = &self->options.variable;
    const struct syrisc_simulation *simulation = &self->experiment->simulation;
    self->device = (struct syrisc_resource){*syrisc_queue_info(self->queue), 1};
    if (!names->count)
        return syrisc_refuse(err, "a model needs a variable: the name of a [map] or a [volume]");
    if (simulation->precision == SYRISC_DOUBLE && !self->device.info.has_double)
        return syrisc_section_refuse(simulation->section, "precision", err, "%s has no double precision",
                                     self->device.info.name);
    if (!(self->variables = syrisc_calloc(names->count, sizeof *self->variables, err)))
        return false;
    for (size_t i = 0; i < names->count; i++) {
        struct syrisc_body *body = find_body(self, names->items[i], err);
        for (size_t earlier = 0; body && earlier < i; earlier++)
            if (self->variables[earlier].state.body == body)
                return syrisc_refuse(err, "the variable %s is named twice", body->name);
        struct syrisc_variable *variable = &self->variables[self->variable_count++].state;
        if (!body || !syrisc_variable_init(variable, body, self->queue, simulation->precision, err))
            return false;
        self->device.info.memory -=
            SYRISC_MIN(variable->matter->bytes + variable->gradient->bytes, self->device.info.memory);
        forget_emptiness(variable, warnings);
    }
    return true;
}

static void evict(void *model)
{
    struct syrisc_model *self = model;
    for (size_t i = 0; i < self->part_count; i++)
        syrisc_model_leave(&self->parts[i]);
}

/* After a failure, a renderer may hold half a piece. */
static bool rest(struct syrisc_model *self, bool ok)
{
    if (!ok)
        evict(self);
    self->context->tenant = self;
    self->context->evict = evict;
    return ok;
}

struct syrisc_model *syrisc_model_create(struct syrisc_context *context, const struct syrisc_scene *scene,
                                         const char *const *options, struct syrisc_error *error)
{
    struct syrisc_model *self = syrisc_calloc(1, sizeof *self, error);
    if (!self)
        return NULL;
    self->context = context;
    self->queue = syrisc_context_queue(context);
    syrisc_context_evict(context, self);
    struct syrisc_texts warnings = {0};
    bool ok = syrisc_options_read(options, option_keys, &self->options, error) &&
              read_experiment(self, scene, &warnings, error) && pick_frames(self, error) &&
              add_variables(self, &warnings, error) &&
              syrisc_warnings_adopt(&self->warnings, &warnings, error) &&
              rest(self, syrisc_model_make_parts(self, error));
    syrisc_texts_clear(&warnings);
    if (ok)
        return self;
    syrisc_model_destroy(self);
    return NULL;
}

void syrisc_model_destroy(struct syrisc_model *model)
{
    if (!model)
        return;
    if (model->context->tenant == model)
        model->context->tenant = NULL;
    syrisc_model_clear_parts(model);
    syrisc_projector_destroy(model->projector);
    syrisc_buffer_release(model->weights);
    for (size_t i = 0; i < model->variable_count; i++)
        syrisc_variable_clear(&model->variables[i].state);
    free(model->variables);
    syrisc_experiment_destroy(model->experiment);
    syrisc_keys_release(option_keys, &model->options);
    syrisc_texts_clear(&model->warnings);
    free(model);
}

static bool check_index(const struct syrisc_model *self, size_t variable, struct syrisc_error *err)
{
    return variable < self->variable_count ||
           syrisc_refuse(err, "the model has the variables 0 to %zu, not %zu", self->variable_count - 1,
                         variable);
}

static bool check_values(const struct syrisc_model_variable *variable, struct syrisc_error *err)
{
    return !variable->is_refused || syrisc_refuse(err, "the last values of %s were refused; give it others",
                                                  variable->state.body->name);
}

bool syrisc_model_set(struct syrisc_model *model, size_t variable, const void *values,
                      struct syrisc_error *error)
{
    if (!check_index(model, variable, error))
        return false;
    struct syrisc_variable *state = &model->variables[variable].state;
    if ((model->variables[variable].is_refused = !syrisc_variable_set(state, values, error)))
        return false;
    state->body->type->variable->widen(state->body->shape, state->extremes.greatest);
    struct syrisc_texts fresh = {0};
    return !state->extremes.is_clipped ||
           (syrisc_texts_add(&fresh, error,
                             "some values of %s stand for less than no matter; they count as none, and their "
                             "gradient is 0",
                             state->body->name) &&
            syrisc_warnings_adopt(&model->warnings, &fresh, error));
}

bool syrisc_model_get(struct syrisc_model *model, size_t variable, void *values, struct syrisc_error *error)
{
    return check_index(model, variable, error) && check_values(&model->variables[variable], error) &&
           syrisc_variable_get(&model->variables[variable].state, values, error);
}

bool syrisc_model_plan(struct syrisc_model *model, struct syrisc_error *error)
{
    syrisc_context_evict(model->context, model);
    syrisc_model_clear_parts(model);
    model->progress[0] = model->progress[1] = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < model->variable_count; i++)
        ok = check_values(&model->variables[i], error) &&
             syrisc_variable_settle(&model->variables[i].state, error);
    return rest(model, ok && syrisc_model_make_parts(model, error));
}

static bool has_outgrown(const struct syrisc_model_variable *variable, const struct syrisc_plan *plan)
{
    const struct syrisc_variable *state = &variable->state;
    struct syrisc_index index = plan->strengths[state->body->index];
    double radians = 2 * M_PI * hypot(index.delta, index.beta) / syrisc_wavelength(plan->terms.mean_energy) *
                     state->values.path;
    return plan->tolerance > 0 &&
           radians * fmax(state->extremes.greatest - GROWTH * variable->planned.greatest,
                          state->extremes.step - GROWTH * variable->planned.step) >
               FAINT;
}

static bool prepare(struct syrisc_model *self, struct syrisc_error *err)
{
    bool needs_plan = !self->has_plan;
    for (size_t i = 0; i < self->variable_count; i++) {
        if (!check_values(&self->variables[i], err))
            return false;
        needs_plan =
            needs_plan || (self->options.replan && has_outgrown(&self->variables[i], self->parts->planned));
    }
    if (needs_plan && !syrisc_model_plan(self, err))
        return false;
    syrisc_context_evict(self->context, self);
    return true;
}

/* Fills the image, or else adds the gradient for the weights. */
static bool take_frames(struct syrisc_model *self, char *image, const char *weights, struct syrisc_error *err)
{
    size_t distances = self->experiment->detector.distances.count, done = 0;
    for (struct syrisc_model_part *part = self->parts; part < self->parts + self->part_count; part++)
        for (size_t frame = part->first_frame; frame < part->first_frame + part->frame_count;
             frame++, done++) {
            size_t place =
                (frame * distances + part->plan.distance_index) * syrisc_model_frame_bytes(&part->plan);
            for (size_t end = 0; end < 2; end++)
                self->progress[end] = (double)(done + end) / (double)(self->frame_count * distances);
            if (!(image ? syrisc_model_render(self, part, frame, image + place, err)
                        : syrisc_model_reverse(self, part, frame, weights + place, err)))
                return false;
        }
    return true;
}

bool syrisc_model_image(struct syrisc_model *model, void *image, struct syrisc_error *error)
{
    return prepare(model, error) && rest(model, take_frames(model, image, NULL, error));
}

bool syrisc_model_gradient(struct syrisc_model *model, const void *weights, void *const *gradients,
                           struct syrisc_error *error)
{
    if (!prepare(model, error))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < model->variable_count; i++)
        ok = syrisc_variable_begin_gradient(&model->variables[i].state, error);
    ok = ok && take_frames(model, NULL, weights, error);
    for (size_t i = 0; ok && i < model->variable_count; i++)
        ok = syrisc_variable_end_gradient(&model->variables[i].state, gradients[i], error);
    return rest(model, ok);
}

void syrisc_model_on_progress(struct syrisc_model *model, syrisc_progress_callback *callback, void *user)
{
    model->on_progress = callback;
    model->progress_user = user;
}

const char *syrisc_model_warning(const struct syrisc_model *model, size_t index)
{
    return index < model->warnings.count ? model->warnings.items[index] : NULL;
}
