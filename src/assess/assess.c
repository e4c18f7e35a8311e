/* Takes a scene through the points of a grid. */
#include "api/checks.h"
#include "api/report.h"
#include "api/scene.h"
#include "assess/assessor.h"
#include "base/clock.h"
#include "base/memory.h"
#include "bodies/type.h"
#include "detectors/flaws.h"
#include "io/canvas.h"
#include "io/save.h"

#include <string.h>
#include <strings.h>

static const double PROGRESS_INTERVAL = 0.05;
/* Of a point's work, for the progress. */
static const double DOSE_SHARE = 0.2;
/* Stands in until --dose has set the exposure. It is short, so that it fits any scan's interval, and goes
 * without the dead time. */
static const double TRIAL_EXPOSURE = 1e-6;
enum { MOST_WARNINGS = 20, MOST_LISTED = 12, MOST_FITS = 4 };

struct options {
    char *feature, *plot;
    struct syrisc_texts over;
    double dose;
    int force, trust;
};

#define KEY(member, form) SYRISC_KEY(struct options, member, form)
static const struct syrisc_key option_keys[] = {
    {KEY(feature, SYRISC_WORDS), .absent = "refused with the bodies' names"},
    {KEY(over, SYRISC_WORDS_LIST), .absent = "the scene as it is"},
    {KEY(dose, SYRISC_SCALAR), .dimension = SYRISC_ABSORBED_DOSE, .sign = SYRISC_POSITIVE,
     .absent = "the scene's exposure"},
    {KEY(plot, SYRISC_WORDS), .absent = "none"},
    {KEY(force, SYRISC_SWITCH), .fallback = "off"},
    {KEY(trust, SYRISC_SWITCH), .fallback = "off"},
    {0},
};

bool syrisc_assessor_advance(struct syrisc_assessor *self, double fraction, struct syrisc_error *err)
{
    if (self->on_progress && !pthread_mutex_trylock(&self->calling)) {
        double now = syrisc_now();
        if (now - self->reported_at >= PROGRESS_INTERVAL || fraction == 1) {
            self->reported_at = now;
            self->reported = fmin(fmax(self->reported, fraction), 1);
            if (!self->on_progress(self->user, self->reported))
                atomic_store(&self->cancelled, true);
        }
        pthread_mutex_unlock(&self->calling);
    }
    if (!atomic_load(&self->cancelled))
        return true;
    syrisc_error_set(err, SYRISC_CANCELLED, "the assessment was cancelled");
    return false;
}

/* Of the only section of a type. Where the scene has none, reading it says so. */
static bool set_key(struct syrisc_document *document, const char *type, const char *key, const char *value,
                    struct syrisc_error *err)
{
    const struct syrisc_section *section;
    return syrisc_document_single(document, type, &section, err) &&
           (!section || syrisc_document_set(document, section->name ? section->name : type, key, value, err));
}

/* The images must be expected values, and an ideal detector counts every photon. */
static bool quieten(struct syrisc_document *document, struct syrisc_error *err)
{
    const struct syrisc_section *detector;
    if (!syrisc_document_single(document, "detector", &detector, err))
        return false;
    const struct syrisc_entry *type = syrisc_section_find(detector, "type");
    bool ok = ((type && strcasecmp(type->value, "ideal") != 0) ||
               set_key(document, "detector", "type", "counting", err)) &&
              set_key(document, "detector", "noise", "off", err);
    for (const struct syrisc_key *key = syrisc_flaw_keys; ok && key->name; key++)
        ok = set_key(document, "detector", key->name, "", err);
    for (const struct syrisc_key *key = syrisc_output_keys; ok && key->name; key++)
        ok = set_key(document, "output", key->name, "", err);
    return ok;
}

/* With the scene's own exposure for NAN. */
static struct syrisc_document *document_at(const struct syrisc_assessor *self,
                                           const struct syrisc_document *scene, size_t point, double exposure,
                                           struct syrisc_error *err)
{
    struct syrisc_document *document = syrisc_document_copy(scene, err);
    char *time = document && !isnan(exposure) ? syrisc_format(err, "%.17g s", exposure) : NULL;
    bool ok = document && syrisc_grid_apply(&self->grid, point, document, err) && quieten(document, err) &&
              (isnan(exposure) || (time && set_key(document, "detector", "exposure", time, err))) &&
              (exposure != TRIAL_EXPOSURE || set_key(document, "detector", "dead_time", "", err));
    free(time);
    if (ok)
        return document;
    syrisc_document_destroy(document);
    return NULL;
}

static double first_exposure(const struct syrisc_assessor *self)
{
    return isnan(self->dose) ? NAN : TRIAL_EXPOSURE;
}

static struct syrisc_experiment *read_base(struct syrisc_assessor *self, const struct syrisc_scene *scene,
                                           bool trusts, struct syrisc_error *err)
{
    struct syrisc_inputs lent = scene->lent;
    lent.is_trusted |= trusts;
    struct syrisc_document *document = document_at(self, scene->document, 0, first_exposure(self), err);
    struct syrisc_experiment *base =
        document ? syrisc_experiment_create(document, &lent, &self->warnings, err) : NULL;
    syrisc_document_destroy(document);
    if (document && !base && strstr(err->message, "has no exposure"))
        syrisc_refuse(
            err, "%s, or give --dose 10mGy to have it set", (struct syrisc_error[]) { *err } -> message);
    return base;
}

static bool refuse_feature(const struct syrisc_bodies *bodies, const char *name, struct syrisc_error *err)
{
    struct syrisc_string list = {0};
    struct syrisc_suggestion suggestion = {.word = name ? name : ""};
    for (size_t i = 0; i < bodies->count; i++) {
        syrisc_suggestion_offer(&suggestion, bodies->items[i].name);
        if (i <= MOST_LISTED)
            syrisc_string_printf(&list, "%s%s", i ? ", " : "",
                                 i < MOST_LISTED ? bodies->items[i].name : "...");
    }
    char *names = syrisc_string_finish(&list, err);
    if (!bodies->count)
        syrisc_refuse(
            err, "the scene has no body to look for; add one, as in [sphere bead], and give --feature bead");
    else if (names && !name)
        syrisc_refuse(err,
                      "add --feature BODY, to name the body that is to be seen; the scene's bodies are: %s",
                      names);
    else if (names && suggestion.best)
        syrisc_refuse(err, "--feature %.200s: the scene has no such body; did you mean %s?", name,
                      suggestion.best);
    else if (names)
        syrisc_refuse(err, "--feature %.200s: the scene has no such body; add it, or name one of: %s", name,
                      names);
    free(names);
    return false;
}

static bool belongs_to(const struct syrisc_body *body, const struct syrisc_body *feature, const bool *known)
{
    return body == feature || (body->host && known[body->host->index]) ||
           (body->group && known[body->group->index]);
}

/* The feature takes its guests and its members with it. */
static bool find_feature(struct syrisc_assessor *self, const char *name, struct syrisc_error *err)
{
    const struct syrisc_bodies *bodies = &self->base->bodies;
    const struct syrisc_section *section = NULL;
    if (name && !syrisc_document_find(self->base->document, name, &section, err) &&
        !strstr(err->message, "two sections"))
        return false;
    for (const struct syrisc_body *body = bodies->items; name && body < bodies->items + bodies->count; body++)
        if (body->section == section || (!self->feature && !strcasecmp(body->name, name)))
            self->feature = body;
    if (!self->feature)
        return refuse_feature(bodies, name, err);
    if (!(self->left_out = syrisc_calloc(bodies->count, sizeof *self->left_out, err)))
        return false;
    for (int depth = 0; depth <= SYRISC_MAX_NESTING; depth++)
        for (size_t i = 0; i < bodies->count; i++)
            self->left_out[i] |= belongs_to(&bodies->items[i], self->feature, self->left_out);
    bool has_matter = false;
    self->has_stage = syrisc_bodies_use_stage(bodies);
    for (const struct syrisc_body *body = bodies->items; body < bodies->items + bodies->count; body++) {
        if (!self->left_out[body->index] || !body->material_count)
            continue;
        has_matter = true;
        if (!syrisc_body_is_sample(body, self->has_stage))
            return syrisc_section_refuse(body->section, NULL, err,
                                         "a feature must be part of the sample; add stage = on");
    }
    return has_matter || syrisc_section_refuse(self->feature->section, NULL, err,
                                               "the feature is an empty group; add group = %s to its bodies",
                                               self->feature->name);
}

/* What the doses leave out, or why there are none. */
static bool explain_doses(struct syrisc_assessor *self, struct syrisc_error *err)
{
    const struct syrisc_bodies *bodies = &self->base->bodies;
    struct syrisc_error unknown;
    if (!syrisc_irradiation_check_sample(self->base, &unknown)) {
        *err = unknown;
        return isnan(self->dose) && syrisc_texts_add(&self->warnings, err, "%s", unknown.message);
    }
    for (const struct syrisc_body *body = bodies->items; body < bodies->items + bodies->count; body++)
        for (size_t m = 0; syrisc_body_is_sample(body, self->has_stage) && m < body->material_count; m++)
            if (syrisc_material_is_listed(body->materials[m]))
                return syrisc_section_warn(body->section, "material", &self->warnings, err,
                                           "%s comes from a table, so all that it attenuates counts as "
                                           "absorbed; a formula tells how much is scattered",
                                           syrisc_material_name(body->materials[m]));
    return true;
}

static bool check(struct syrisc_assessor *self, const struct options *options, struct syrisc_error *err)
{
    const struct syrisc_experiment *base = self->base;
    if (base->bodies.count > SYRISC_MAX_ASSESSED_BODIES)
        return syrisc_refuse(
            err,
            "%s has %zu bodies, and assess takes %d; put the many small ones into a list, such as [spheres]",
            base->document->file, base->bodies.count, SYRISC_MAX_ASSESSED_BODIES);
    for (size_t i = 0; !isnan(self->dose) && i < self->grid.axis_count; i++)
        if (!strcasecmp(self->grid.axes[i].key, "exposure"))
            return syrisc_refuse(
                err, "--dose sets the exposure, so --over cannot vary it; leave one of the two out");
    return find_feature(self, options->feature, err) && explain_doses(self, err) &&
           syrisc_experiment_check_trust(base, err) &&
           (!options->plot || (syrisc_canvas_scale_for(options->plot, &(double){0}, err) &&
                               syrisc_inputs_spare(&base->inputs, options->plot, err) &&
                               syrisc_save_check(options->plot, options->force, err)));
}

static bool read_point(struct syrisc_assessor *self, const struct syrisc_document *scene, size_t index,
                       double exposure, struct syrisc_experiment **experiment, struct syrisc_error *err)
{
    struct syrisc_document *document = document_at(self, scene, index, exposure, err);
    syrisc_experiment_destroy(*experiment);
    *experiment = document ? syrisc_experiment_changed(self->base, document, &self->warnings, err) : NULL;
    syrisc_document_destroy(document);
    return *experiment != NULL;
}

/* Whether the exposure changes where bodies are in a frame, or differs from frame to frame. */
static bool depends_on_time(const struct syrisc_experiment *experiment)
{
    bool moves = experiment->source.trajectory || experiment->scan.sweeps;
    for (size_t i = 0; i < experiment->bodies.count; i++)
        moves |= experiment->bodies.items[i].trajectory != NULL;
    return moves;
}

/* Leaves the experiment with the exposure that gives the wanted dose. */
static bool fit_exposure(struct syrisc_assessor *self, const struct syrisc_document *scene, size_t index,
                         struct syrisc_station *station, struct syrisc_experiment **experiment,
                         struct syrisc_portion portion, struct syrisc_error *err)
{
    struct syrisc_point *point = &self->points[index];
    for (int fit = 0; fit < MOST_FITS; fit++) {
        double factor = self->dose / point->sample_dose;
        if (!isfinite(factor))
            return syrisc_refuse(
                err, "--dose: the sample absorbs nothing of the beam, so no exposure gives it that dose");
        bool is_last = !depends_on_time(*experiment) || fabs(factor - 1) < 1e-3 || fit + 1 == MOST_FITS;
        double exposure = point->exposure * factor;
        syrisc_station_close(station, self);
        if (!read_point(self, scene, index, exposure, experiment, err))
            return syrisc_error_prefix(err, "--dose takes an exposure of %s",
                                       syrisc_show_time(exposure).text);
        if (!is_last && !syrisc_assess_doses(self, station, *experiment, portion, point, err))
            return false;
        if (!is_last)
            continue;
        point->exposure = exposure;
        point->air_kerma *= factor;
        point->sample_dose *= factor;
        for (size_t i = 0; i < self->base->bodies.count; i++)
            point->doses[i] *= factor;
        break;
    }
    return true;
}

/* Keeps one of each, and no more than a person reads. */
static void thin_warnings(struct syrisc_texts *warnings)
{
    size_t kept = 0;
    for (size_t i = 0; i < warnings->count; i++) {
        size_t known = 0;
        while (known < kept && strcmp(warnings->items[known], warnings->items[i]) != 0)
            known++;
        if (known == kept && kept < MOST_WARNINGS)
            warnings->items[kept++] = warnings->items[i];
        else
            free(warnings->items[i]);
    }
    warnings->count = kept;
}

static bool assess_point(struct syrisc_assessor *self, const struct syrisc_document *scene, size_t index,
                         struct syrisc_error *err)
{
    struct syrisc_point *point = &self->points[index];
    const struct syrisc_portion portion = {(double)index / (double)self->grid.count,
                                           1 / (double)self->grid.count},
                                doses = syrisc_portion_part(portion, 0, DOSE_SHARE);
    struct syrisc_experiment *own = NULL;
    struct syrisc_station station = {0};
    bool holds_dose = !isnan(self->dose);
    bool ok = (point->doses = syrisc_calloc(self->base->bodies.count, sizeof *point->doses, err)) &&
              ((!index && !holds_dose) || read_point(self, scene, index, first_exposure(self), &own, err)) &&
              syrisc_checks_pass(self->context, (own ? own : self->base)->document,
                                 self->base->simulation.tolerance > 0, err) &&
              syrisc_assess_doses(self, &station, own ? own : self->base, doses, point, err) &&
              (!holds_dose || fit_exposure(self, scene, index, &station, &own, doses, err));
    const struct syrisc_experiment *experiment = own ? own : self->base;
    if (ok) {
        const struct syrisc_frame first = syrisc_scan_frame(&experiment->scan, SYRISC_PROJECTION, 0);
        ok = syrisc_station_turn(&station, self, experiment, &first, err) &&
             syrisc_assess_quality(self, &station, point, err) &&
             syrisc_assess_visibility(self, &station, experiment,
                                      syrisc_portion_part(portion, DOSE_SHARE, 1 - DOSE_SHARE), point, err);
    }
    syrisc_station_close(&station, self);
    syrisc_experiment_destroy(own);
    thin_warnings(&self->warnings);
    return ok;
}

static bool locate_point(const struct syrisc_assessor *self, size_t index, struct syrisc_error *err)
{
    struct syrisc_string place = {0};
    syrisc_grid_show(&place, &self->grid, 0, index);
    if (place.data && err->status != SYRISC_CANCELLED &&
        strncmp(err->message, "--over", strlen("--over")) != 0)
        syrisc_error_prepend(err, "with %s", place.data);
    free(place.data);
    return false;
}

static bool assess_grid(struct syrisc_assessor *self, const struct syrisc_document *scene,
                        struct syrisc_error *err)
{
    size_t saturated = 0;
    if (!(self->workers = syrisc_workers_create(self->context, err)) ||
        !(self->points = syrisc_calloc(self->grid.count, sizeof *self->points, err)))
        return false;
    syrisc_context_evict(self->context, self->workers);
    for (size_t i = 0; i < self->grid.count; i++) {
        if (!assess_point(self, scene, i, err))
            return locate_point(self, i, err);
        self->best = self->points[i].snr > self->points[self->best].snr ? i : self->best;
        saturated += syrisc_point_saturates(&self->points[i], 1);
    }
    return (!saturated || syrisc_texts_add(&self->warnings, err,
                                           "the detector saturates where the feature shows%s; spread the "
                                           "exposure over more frames, as with "
                                           "type = time_series and frames = 10 in [scan]",
                                           self->grid.count > 1 ? ", at the points that are marked" : "")) &&
           syrisc_assessor_advance(self, 1, err);
}

char *syrisc_assess(struct syrisc_context *context, const struct syrisc_scene *scene,
                    const char *const *options, syrisc_progress_callback *progress, void *user,
                    enum syrisc_format format, struct syrisc_error *error)
{
    struct options own = {0};
    struct syrisc_assessor self = {
        .context = context, .on_progress = progress, .user = user, .calling = PTHREAD_MUTEX_INITIALIZER};
    struct syrisc_experiment *base = NULL;
    atomic_init(&self.cancelled, false);
    bool ok = syrisc_report_check_format(format, SYRISC_AS_TEXT, error) &&
              syrisc_options_read(options, option_keys, &own, error) &&
              syrisc_grid_read(&self.grid, &own.over, error);
    self.dose = own.dose;
    ok = ok &&
         ((self.base = base = read_base(&self, scene, own.trust, error)) || locate_point(&self, 0, error)) &&
         syrisc_inputs_protect(&base->inputs, scene->document->file, error) && check(&self, &own, error) &&
         assess_grid(&self, scene->document, error) &&
         (!own.plot || syrisc_assessor_plot(&self, own.plot, error));
    char *report = ok ? syrisc_assessor_report(&self, format, error) : NULL;
    syrisc_workers_destroy(self.workers);
    syrisc_projector_destroy(self.projector);
    for (size_t i = 0; self.points && i < self.grid.count; i++)
        free(self.points[i].doses);
    free(self.points);
    free(self.left_out);
    syrisc_texts_clear(&self.warnings);
    syrisc_grid_clear(&self.grid);
    syrisc_experiment_destroy(base);
    syrisc_keys_release(option_keys, &own);
    return report;
}
