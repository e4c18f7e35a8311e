/* Creates and configures a run. execute.c carries it out. */
#include "api/run.h"
#include "api/checks.h"
#include "api/flat.h"
#include "api/scene.h"
#include "base/memory.h"

#include <ctype.h>
#include <string.h>

/* More than a person reads. The last says that there were more. */
enum { MOST_WARNINGS = 20 };

#define KEY(member, form) SYRISC_KEY(struct syrisc_run_options, member, form)

static const struct syrisc_key option_keys[] = {
    {KEY(output, SYRISC_WORDS_LIST), .absent = "the scene's"},
    {KEY(write, SYRISC_SWITCH), .fallback = "on"},
    {KEY(resume, SYRISC_SWITCH), .fallback = "off"},
    {KEY(force, SYRISC_SWITCH), .fallback = "off"},
    {KEY(trust, SYRISC_SWITCH), .fallback = "off"},
    {KEY(verify, SYRISC_SWITCH), .fallback = "off"},
    {KEY(quantity, SYRISC_WORDS_LIST), .absent = "all"},
    {KEY(frames, SYRISC_WORDS), .absent = "all"},
    {KEY(profile, SYRISC_WORDS), .absent = "none"},
    {0},
};

bool syrisc_run_adopt_warnings(struct syrisc_run *self, struct syrisc_texts *fresh, struct syrisc_error *err)
{
    return syrisc_warnings_adopt(&self->warnings, fresh, err);
}

bool syrisc_warnings_adopt(struct syrisc_texts *warnings, struct syrisc_texts *fresh,
                           struct syrisc_error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < fresh->count && warnings->count <= MOST_WARNINGS; i++) {
        size_t known = 0;
        while (known < warnings->count && strcmp(warnings->items[known], fresh->items[i]) != 0)
            known++;
        if (known == warnings->count)
            ok = syrisc_texts_add(warnings, err, "%s",
                                  known < MOST_WARNINGS ? fresh->items[i] : "further warnings are left out");
    }
    syrisc_texts_clear(fresh);
    return ok;
}

static const char *read_index(const char *text, size_t *index)
{
    char *end = (char *)text;
    if (isdigit((unsigned char)*text))
        *index = strtoul(text, &end, 10);
    return end;
}

bool syrisc_frames_read(const char *text, struct syrisc_datasets_request *request, struct syrisc_error *err)
{
    request->end_frame = SIZE_MAX;
    if (!text)
        return true;
    const char *rest = read_index(text, &request->first_frame);
    request->frame_step = 1;
    if (*rest == ':')
        rest = read_index(rest + 1, &request->end_frame);
    else
        request->end_frame = request->first_frame + 1;
    if (*rest == ':')
        rest = read_index(rest + 1, &request->frame_step);
    return (!*rest && request->frame_step) ||
           syrisc_refuse(err,
                         "--frames %s: expected A:B, which runs from frame A up to but not including B, or "
                         "A:B:S, which takes steps of S",
                         text);
}

static bool check_profile(const struct syrisc_run *self, struct syrisc_error *err)
{
    const char *path = self->options.profile;
    if (path && syrisc_is_output_name(path))
        return syrisc_refuse(
            err, "--profile %s: the timeline is JSON, and this is the name of an image; use trace.json",
            path);
    return !path || syrisc_inputs_spare(&self->experiment->inputs, path, err);
}

static bool take_fingerprint(struct syrisc_run *self, struct syrisc_error *err)
{
    const struct syrisc_datasets *datasets = &self->datasets;
    bool has_files =
        datasets->dataset_count > 1 || datasets->items[0].file_count || datasets->items[0].overview;
    return !self->options.write || !has_files ||
           syrisc_datasets_fingerprint(datasets, &self->fingerprint, err);
}

bool syrisc_run_hands_out(const struct syrisc_run *self, const char *quantity)
{
    const struct syrisc_texts *wanted = &self->options.quantity;
    bool found = !wanted->count;
    for (size_t i = 0; i < wanted->count; i++)
        found |= !strcmp(wanted->items[i], quantity);
    return found;
}

static bool check_quantities(const struct syrisc_run *self, struct syrisc_error *err)
{
    for (size_t i = 0; i < self->options.quantity.count; i++) {
        const char *wanted = self->options.quantity.items[i];
        bool found = false;
        for (size_t j = 0; j < self->datasets.dataset_count; j++)
            found |= !strcmp(self->datasets.items[j].quantity, wanted);
        if (!found)
            return syrisc_refuse(err, "the scene gives no %s; name a file for it in [output]", wanted);
    }
    return true;
}

/* A plan must not rest on a program that the driver has miscompiled. */
static bool preview(void *run, const struct syrisc_plan *draft, const struct syrisc_frame *frame,
                    const long first[2], const long size[2], struct syrisc_preview result,
                    struct syrisc_error *err)
{
    const struct syrisc_run *self = run;
    struct syrisc_previewer previewer = syrisc_workers_previewer(self->workers);
    return syrisc_checks_pass(self->context, self->experiment->document, true, err) &&
           previewer.render(previewer.user, draft, frame, first, size, result, err);
}

struct syrisc_previewer syrisc_run_previewer(const struct syrisc_run *self)
{
    const struct syrisc_inputs *inputs = &self->experiment->inputs;
    return inputs->code.count && !inputs->is_trusted ? (struct syrisc_previewer){0}
                                                     : (struct syrisc_previewer){preview, (void *)self};
}

static bool prepare(struct syrisc_run *self, const struct syrisc_scene *scene, const char *const *options,
                    struct syrisc_texts *warnings, struct syrisc_error *err)
{
    struct syrisc_datasets_request request = {0};
    if (!syrisc_options_read(options, option_keys, &self->options, err) ||
        !syrisc_frames_read(self->options.frames, &request, err))
        return false;
    request.writes = self->options.write;
    request.hands_out_intensity =
        syrisc_run_hands_out(self, "intensity") || syrisc_run_hands_out(self, "mean");
    request.force = self->options.force;
    struct syrisc_inputs lent = scene->lent;
    lent.is_trusted |= self->options.trust;
    self->tracing = self->options.profile != NULL;
    bool ok = (self->experiment = syrisc_experiment_create(scene->document, &lent, warnings, err)) &&
              syrisc_outputs_replace(&self->experiment->outputs, &self->options.output, err) &&
              syrisc_inputs_protect(&self->experiment->inputs, scene->document->file, err) &&
              check_profile(self, err) && (self->workers = syrisc_workers_create(self->context, err));
    if (ok)
        request.previewer = syrisc_run_previewer(self);
    return ok &&
           syrisc_datasets_init(&self->datasets, self->experiment, &request,
                                syrisc_workers_resources(self->workers), warnings, err) &&
           check_quantities(self, err) && (!self->options.verify || syrisc_run_can_verify(self, err)) &&
           take_fingerprint(self, err) &&
           (!self->datasets.has_image || syrisc_run_warn_of_saturation(self, warnings, err)) &&
           syrisc_run_adopt_warnings(self, warnings, err);
}

struct syrisc_run *syrisc_run_create(struct syrisc_context *context, const struct syrisc_scene *scene,
                                     const char *const *options, struct syrisc_error *error)
{
    struct syrisc_run *self = syrisc_calloc(1, sizeof *self, error);
    if (!self)
        return NULL;
    self->context = context;
    self->team.size = 1;
    atomic_init(&self->cancelled, false);
    struct syrisc_texts warnings = {0};
    if (prepare(self, scene, options, &warnings, error))
        return self;
    syrisc_texts_clear(&warnings);
    syrisc_run_destroy(self);
    return NULL;
}

void syrisc_run_destroy(struct syrisc_run *run)
{
    if (!run)
        return;
    syrisc_workers_destroy(run->workers);
    syrisc_datasets_clear(&run->datasets);
    syrisc_experiment_destroy(run->experiment);
    syrisc_keys_release(option_keys, &run->options);
    syrisc_texts_clear(&run->warnings);
    syrisc_texts_clear(&run->written);
    free(run);
}

void syrisc_run_on_frame(struct syrisc_run *run, syrisc_image_callback *callback, void *user)
{
    run->on_frame = (struct syrisc_listener){callback, user};
}

void syrisc_run_on_device_tile(struct syrisc_run *run, syrisc_image_callback *callback, void *user)
{
    run->on_device_tile = (struct syrisc_listener){callback, user};
}

void syrisc_run_on_progress(struct syrisc_run *run, syrisc_progress_callback *callback, void *user)
{
    run->on_progress = callback;
    run->progress_user = user;
}

/* Ranks with unlike devices plan unlike tiles. All take the smallest, so that they number the same tiles. */
static bool agree_on_tile(struct syrisc_run *self, struct syrisc_dataset_plan *planned,
                          struct syrisc_error *err)
{
    const long *own = planned->tiling.tile;
    long tile[2];
    for (int axis = 0; axis < 2; axis++) {
        uint64_t size = (uint64_t)own[axis];
        if (!self->team.minimum(self->team.user, &size))
            return syrisc_fail(err, "the ranks lost touch with each other");
        tile[axis] = (long)size;
    }
    return (tile[0] == own[0] && tile[1] == own[1]) ||
           syrisc_tiling_choose(&planned->tiling, planned->plan, tile,
                                syrisc_workers_resources(self->workers), err);
}

bool syrisc_run_join(struct syrisc_run *run, int rank, int size, syrisc_minimum_callback *minimum, void *user,
                     struct syrisc_error *error)
{
    if (rank < 0 || rank >= size || (size > 1 && !minimum))
        return syrisc_refuse(error, "rank %d of %d cannot join a run", rank, size);
    run->team = (struct syrisc_team){rank, size, minimum, user};
    syrisc_workers_forget(run->workers);
    for (size_t i = 0; size > 1 && i < run->datasets.plan_count; i++)
        if (!agree_on_tile(run, &run->datasets.plans[i], error))
            return false;
    return true;
}

const char *syrisc_run_warning(const struct syrisc_run *run, size_t index)
{
    return index < run->warnings.count ? run->warnings.items[index] : NULL;
}

void syrisc_run_cancel(struct syrisc_run *run)
{
    atomic_store(&run->cancelled, true);
}
