/* syrisc_fit: reads the options and the measurement, and writes the results. */
#include "fit/fit.h"
#include "api/checks.h"
#include "api/report.h"
#include "api/scene.h"
#include "base/memory.h"
#include "io/canvas.h"
#include "io/save.h"

#include <string.h>
#include <strings.h>

enum { LEAST_EVALUATIONS = 200, EVALUATIONS_PER_UNKNOWN = 40 };

struct options {
    struct syrisc_texts vary;
    struct syrisc_data_request data;
    int scale, offset, noise, force, trust;
    long evaluations;
    char *output, *picture;
};

#define KEY(member, form) SYRISC_KEY(struct options, member, form)
#define DATA(key, member, key_form)                                                                          \
    .name = (key), .form = (key_form), .offset = offsetof(struct options, data.member)

static const struct syrisc_key option_keys[] = {
    {KEY(vary, SYRISC_WORDS_LIST), .absent = "none"},
    {DATA("flats", paths[SYRISC_FLAT], SYRISC_WORDS), .absent = "the measurement's"},
    {DATA("darks", paths[SYRISC_DARK], SYRISC_WORDS), .absent = "the measurement's"},
    {DATA("monitor", heeds_monitor, SYRISC_SWITCH), .fallback = "on"},
    {DATA("frames", frames, SYRISC_WORDS), .absent = "all"},
    {DATA("crop", crop, SYRISC_WORDS), .absent = "none"},
    {DATA("mask", mask, SYRISC_WORDS), .absent = "none"},
    {KEY(scale, SYRISC_SWITCH), .fallback = "off"},
    {KEY(offset, SYRISC_SWITCH), .fallback = "off"},
    {KEY(noise, SYRISC_CHOICE), .choices = (const char *const[]){"scene", "even", "photons", NULL},
     .fallback = "scene"},
    {KEY(evaluations, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .absent = "by the number of unknowns"},
    {KEY(output, SYRISC_WORDS), .absent = "none"},
    {KEY(picture, SYRISC_WORDS), .absent = "none"},
    {KEY(force, SYRISC_SWITCH), .fallback = "off"},
    {KEY(trust, SYRISC_SWITCH), .fallback = "off"},
    {0},
};

static bool check_file(const struct syrisc_inputs *inputs, const char *path, bool force,
                       struct syrisc_error *err)
{
    return !path || (syrisc_inputs_spare(inputs, path, err) && syrisc_save_check(path, force, err));
}

static bool check_files(struct syrisc_inputs *inputs, const struct options *options, struct syrisc_error *err)
{
    const struct syrisc_data_request *data = &options->data;
    const char *const read[] = {data->paths[0], data->paths[1], data->paths[2], data->mask};
    for (size_t i = 0; i < SYRISC_COUNT_OF(read); i++)
        if (read[i] && !syrisc_inputs_protect(inputs, read[i], err))
            return false;
    const char *dot = options->output ? strrchr(options->output, '.') : NULL;
    if (options->output && (!dot || strcasecmp(dot, ".ini") != 0))
        return syrisc_refuse(err, "%s: the name of the fitted scene must end in .ini", options->output);
    double scale;
    return check_file(inputs, options->output, options->force, err) &&
           (!options->picture || syrisc_canvas_scale_for(options->picture, &scale, err)) &&
           check_file(inputs, options->picture, options->force, err);
}

static bool allocate(struct syrisc_fit *self, struct syrisc_error *err)
{
    size_t count = self->data.count, n = self->unknowns.count;
    if (self->data.used <= n)
        return syrisc_refuse(err, "%zu pixels are left to compare, too few to find %zu numbers",
                             self->data.used, n);
    if (count * n > SYRISC_MAX_FITTED_SLOPES)
        return syrisc_refuse(
            err,
            "%zu pixels times %zu numbers are more than the limit of %ld; choose --frames or a "
            "--crop",
            count, n, SYRISC_MAX_FITTED_SLOPES);
    return (self->image = syrisc_calloc(count, sizeof(float), err)) &&
           (self->scratch = syrisc_calloc(count, sizeof(float), err)) &&
           (self->weights = syrisc_calloc(count, sizeof(float), err)) &&
           (self->slopes = syrisc_calloc(count * self->unknowns.of_scene, sizeof(float), err)) &&
           (self->linear.columns = syrisc_calloc(count * n, sizeof(float), err)) &&
           (self->linear.residuals = syrisc_calloc(count, sizeof(float), err)) &&
           (self->linear.normal = syrisc_calloc(n * n, sizeof(double), err));
}

static bool prepare(struct syrisc_fit *self, struct syrisc_context *context, const struct syrisc_scene *scene,
                    const struct options *options, struct syrisc_error *err)
{
    struct syrisc_run *run = syrisc_run_create(
        context, scene, (const char *const[]){"write=off", options->trust ? "trust=on" : NULL, NULL}, err);
    self->model = (struct syrisc_fit_model){.run = run, .unknowns = &self->unknowns, .data = &self->data};
    if (!run || !syrisc_experiment_check_trust(run->experiment, err) ||
        !syrisc_unknowns_read(&self->unknowns, run->experiment->document, &options->vary, options->scale,
                              options->offset, err) ||
        !check_files(&run->experiment->inputs, options, err) ||
        !syrisc_data_read(&self->data, &options->data, run->experiment, &self->warnings, err) ||
        !allocate(self, err))
        return false;
    self->most_evaluations =
        options->evaluations > 0
            ? (size_t)options->evaluations
            : SYRISC_MAX((size_t)LEAST_EVALUATIONS, EVALUATIONS_PER_UNKNOWN * self->unknowns.of_scene);
    syrisc_context_evict(context, run->workers);
    return syrisc_checks_pass(context, run->experiment->document,
                              syrisc_plan_refines(run->datasets.plans->plan), err) &&
           syrisc_workers_begin(run->workers, false, err);
}

static bool judge(struct syrisc_fit *self, struct syrisc_error *err)
{
    struct syrisc_run *run = self->model.run;
    if (!self->failure && syrisc_fit_is_lost(self))
        self->failure =
            "the scene matches no better than a blank image; begin with guesses that put its edges "
            "nearer to the measured ones, and add --scale if the units differ";
    bool is_within_tolerance = syrisc_fit_rms(self) < run->experiment->simulation.tolerance *
                                                          syrisc_fit_level(self) *
                                                          fabs(syrisc_fit_scale(self, self->values));
    bool ok = self->failure || !syrisc_fit_is_poor(self) ||
              syrisc_texts_add(&self->warnings, err,
                               "the residual is more than noise, so the values may be further off than their "
                               "errors say; %s",
                               is_within_tolerance
                                   ? "it is within the scene's tolerance, so try a tighter one"
                                   : "the scene may lack something, or the first guesses were too far off");
    /* Those of the first guess no longer hold. */
    syrisc_texts_clear(&run->warnings);
    ok = ok && syrisc_run_adopt_warnings(run, &self->model.warnings, err);
    for (size_t i = 0; ok && i < run->warnings.count; i++)
        ok = syrisc_texts_add(&self->warnings, err, "%s", run->warnings.items[i]);
    return ok;
}

static bool write_files(const struct syrisc_fit *self, const struct options *options,
                        struct syrisc_texts *files, struct syrisc_error *err)
{
    char *scene = options->output ? syrisc_fit_scene(self, options->output, err) : NULL;
    bool ok = !options->output || (scene && syrisc_save_text(options->output, scene, err) &&
                                   syrisc_texts_add(files, err, "%s", options->output));
    free(scene);
    return ok && (!options->picture || (syrisc_fit_draw(self, options->picture, err) &&
                                        syrisc_texts_add(files, err, "%s", options->picture)));
}

static void destroy(struct syrisc_fit *self)
{
    if (!self)
        return;
    syrisc_run_destroy(self->model.run);
    syrisc_texts_clear(&self->model.warnings);
    syrisc_texts_clear(&self->warnings);
    syrisc_unknowns_clear(&self->unknowns);
    syrisc_data_clear(&self->data);
    syrisc_held_plan_clear(&self->held);
    void *arrays[] = {self->image, self->scratch,        self->weights,          self->slopes,
                      self->noise, self->linear.columns, self->linear.residuals, self->linear.normal};
    for (size_t i = 0; i < SYRISC_COUNT_OF(arrays); i++)
        free(arrays[i]);
    free(self);
}

char *syrisc_fit(struct syrisc_context *context, const struct syrisc_scene *scene, const char *measured,
                 const char *const *options, syrisc_fit_callback *on_progress, void *user, bool *converged,
                 enum syrisc_format format, struct syrisc_error *error)
{
    struct options chosen = {.data.paths[SYRISC_PROJECTION] = (char *)measured};
    struct syrisc_texts files = {0};
    struct syrisc_fit *self = syrisc_calloc(1, sizeof *self, error);
    if (self)
        *self = (struct syrisc_fit){.on_progress = on_progress, .user = user, .inflation = 1};
    bool ok = self && syrisc_report_check_format(format, SYRISC_AS_TEXT, error) &&
              syrisc_options_read(options, option_keys, &chosen, error) &&
              prepare(self, context, scene, &chosen, error) && syrisc_fit_search(self, chosen.noise, error) &&
              judge(self, error) && write_files(self, &chosen, &files, error);
    char *report = ok ? syrisc_fit_report(self, &files, format, error) : NULL;
    if (converged)
        *converged = report && !self->failure;
    destroy(self);
    syrisc_texts_clear(&files);
    syrisc_keys_release(option_keys, &chosen);
    return report;
}
