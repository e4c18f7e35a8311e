#include "scene/experiment.h"
#include "base/memory.h"
#include "bodies/type.h"
#include "io/copies.h"
#include "io/paths.h"
#include "scene/seed.h"
#include "scene/topics.h"

#include <string.h>

static bool is_section_type(const char *type)
{
    static const char *const types[] = {"source", "material",   "detector",  "scan",
                                        "output", "trajectory", "simulation"};
    for (size_t i = 0; i < SYRISC_COUNT_OF(types); i++)
        if (!strcmp(type, types[i]))
            return true;
    return syrisc_is_body_type(type);
}

/* For a section that a setting made up, where a body's name was most likely meant. */
static bool refuse_address(const struct syrisc_document *document, const struct syrisc_section *section,
                           struct syrisc_error *err)
{
    enum { MOST_LISTED = 12 };
    struct syrisc_string list = {0};
    size_t count = 0;
    for (const struct syrisc_section *body = document->sections; body < document->sections + document->count;
         body++)
        if (syrisc_is_body_type(body->type) && count++ <= MOST_LISTED)
            syrisc_string_printf(&list, "%s%s", count > 1 ? ", " : "",
                                 count > MOST_LISTED ? "..."
                                 : body->name        ? body->name
                                                     : body->type);
    char *names = syrisc_string_finish(&list, err);
    if (names)
        syrisc_section_refuse(section, NULL, err,
                              "there is no such section, by name or by type; the scene's bodies are: %s",
                              count ? names : "none");
    free(names);
    return false;
}

static bool check_section_types(const struct syrisc_document *document, struct syrisc_error *err)
{
    for (size_t i = 0; i < document->count; i++) {
        const struct syrisc_section *section = &document->sections[i];
        if (is_section_type(section->type))
            continue;
        struct syrisc_suggestion suggestion = {.word = section->type};
        struct syrisc_topic topic;
        for (size_t j = 0; syrisc_scene_topic(j, &topic); j++)
            if (is_section_type(topic.section))
                syrisc_suggestion_offer(&suggestion, topic.section);
        /* --set names a section by its name too. */
        for (size_t j = 0; !section->line && j < document->count; j++)
            if (document->sections[j].name)
                syrisc_suggestion_offer(&suggestion, document->sections[j].name);
        if (suggestion.best)
            return syrisc_section_refuse(section, NULL, err, "there is no such section; did you mean %s?",
                                         suggestion.best);
        if (!section->line && !section->name)
            return refuse_address(document, section, err);
        return syrisc_section_refuse(section, NULL, err,
                                     "there is no such section type; `syrisc help` lists them");
    }
    return true;
}

static bool required_section(const struct syrisc_document *document, const char *type, const char *example,
                             const struct syrisc_section **section, struct syrisc_error *err)
{
    return syrisc_document_single(document, type, section, err) &&
           (*section || syrisc_refuse(err, "%s: the scene has no [%s] section; add one, with %s",
                                      document->file, type, example));
}

static bool check_order_along_beam(const struct syrisc_experiment *self, struct syrisc_error *err)
{
    const struct syrisc_list *distances = &self->detector.distances;
    double nearest = INFINITY, source = -self->source.distance;
    for (size_t i = 0; i < distances->count; i++)
        nearest = fmin(nearest, distances->values[i]);
    if (nearest <= source)
        return syrisc_section_refuse(self->detector.section, "distance", err,
                                     "the detector must lie after the source, which is at z = %s",
                                     syrisc_show_length(source).text);
    for (size_t i = 0; i < self->bodies.count; i++) {
        const struct syrisc_body *body = &self->bodies.items[i];
        if (body->distance > nearest + 1e-12 * fabs(nearest))
            return syrisc_section_refuse(
                body->section, "distance", err,
                "its plane at %s lies behind the detector at %s; both are measured from the "
                "sample stage",
                syrisc_show_length(body->distance).text, syrisc_show_length(nearest).text);
        if (body->distance <= source)
            return syrisc_section_refuse(
                body->section, "distance", err, "its plane at %s does not lie after the source at %s",
                syrisc_show_length(body->distance).text, syrisc_show_length(source).text);
    }
    return true;
}

static bool check_counting(const struct syrisc_experiment *self, struct syrisc_error *err)
{
    const struct syrisc_detector *detector = &self->detector;
    if (!detector->needs_flux)
        return true;
    if (!self->source.spectrum.is_absolute)
        return syrisc_section_refuse(
            self->source.section, NULL, err,
            "the detector counts photons, but the source has no flux; add one, as in "
            "flux = 1e10 ph/s/mm2");
    if (isnan(detector->exposure))
        return syrisc_section_refuse(
            detector->section, NULL, err,
            "it counts photons, but has no exposure; add one, as in exposure = 100 ms");
    return true;
}

/* The frames of a sweep keep its seed. Hashing reads every input again, so it is left out where nothing is
 * random. */
static bool settle_seed(struct syrisc_experiment *self, const struct syrisc_experiment *sweep,
                        const struct syrisc_section *scan, struct syrisc_error *err)
{
    long *seed = &self->simulation.seed;
    self->detector.flaw_seed = (uint64_t)SYRISC_MAX(*seed, 0);
    if (*seed >= 0)
        return true;
    *seed = sweep ? sweep->simulation.seed : 0;
    bool is_random = self->detector.is_random || syrisc_section_find(scan, "jitter") ||
                     syrisc_section_find(scan, "wobble");
    return sweep || !is_random || syrisc_scene_seed(self->document, &self->inputs, seed, err);
}

/* How far from the axis at z = 0 lenses and zone plates gather light. */
static double gathering_reach(const struct syrisc_experiment *self, int axis)
{
    double most = 0;
    for (const struct syrisc_body *body = self->bodies.items; body < self->bodies.items + self->bodies.count;
         body++) {
        double radius = body->type->pupil ? body->type->pupil(body->shape, axis) : 0;
        most = fmax(most, isfinite(radius) ? radius / syrisc_magnification(self, body->distance) : 0);
    }
    return most;
}

/* The part of the plane z = 0 whose light the detector sees. */
static bool set_source_window(struct syrisc_experiment *self)
{
    const struct syrisc_detector *detector = &self->detector;
    for (int axis = 0; axis < 2; axis++) {
        double half =
                   fabs(detector->centre[axis]) + (double)detector->pixels[axis] * detector->pitch[axis] / 2,
               widest = gathering_reach(self, axis);
        for (size_t i = 0; i < detector->distances.count; i++)
            widest = fmax(widest, half / syrisc_magnification(self, detector->distances.values[i]));
        double field = self->simulation.field_size[axis];
        self->source.window[axis] = isnan(field) ? widest : field / 2;
    }
    return true;
}

/* A field has a layer for each band, so it keeps the bands few. */
static bool is_fine(const struct syrisc_experiment *self)
{
    const struct syrisc_texts *files = self->outputs.files;
    return self->simulation.tolerance > 0 && !files[SYRISC_FIELD].count && !files[SYRISC_PHASE].count &&
           !files[SYRISC_EXIT_WAVE].count;
}

/* A frame of a sweep keeps the materials that are loaded, unless it changes one or reads copies of the files.
 */
static bool open_catalogue(struct syrisc_experiment *self, const struct syrisc_experiment *sweep,
                           struct syrisc_error *err)
{
    const struct syrisc_document *document = self->document;
    bool is_same = sweep && !strcmp(document->folder, sweep->document->folder);
    for (size_t i = 0; is_same && i < document->count; i++)
        is_same = strcmp(document->sections[i].type, "material") != 0 ||
                  (i < sweep->document->count &&
                   syrisc_sections_agree(&document->sections[i], &sweep->document->sections[i],
                                         (const char *const[]){NULL}));
    self->borrows_materials = is_same;
    self->materials = is_same ? sweep->materials : syrisc_catalogue_create(document, &self->inputs, err);
    return self->materials != NULL;
}

static bool read_sections(struct syrisc_experiment *self, const struct syrisc_experiment *sweep,
                          struct syrisc_texts *warnings, struct syrisc_error *err)
{
    const struct syrisc_document *document = self->document;
    const struct syrisc_section *source, *detector, *scan, *simulation;
    if (!check_section_types(document, err) ||
        !required_section(document, "source", "energy = 20 keV", &source, err) ||
        !required_section(document, "detector", "pixels, pixel_size and distance", &detector, err) ||
        !syrisc_document_single(document, "scan", &scan, err) ||
        !syrisc_document_single(document, "simulation", &simulation, err) ||
        !syrisc_document_single(document, "output", &self->outputs.section, err) ||
        !syrisc_simulation_read(&self->simulation, simulation, err) ||
        !syrisc_keys_read(self->outputs.section,
                          (struct syrisc_binding[]){{syrisc_output_keys, &self->outputs}, {0}}, err) ||
        !open_catalogue(self, sweep, err) ||
        !(self->trajectories = syrisc_trajectories_create(document, &self->inputs, err)))
        return false;
    const struct syrisc_loader loader = {self->materials, &self->inputs, warnings};
    if (self->outputs.grid && isnan(self->simulation.field_size[0]))
        return syrisc_section_refuse(self->outputs.section, "grid", err,
                                     "only propagator = zoom has a field");
    bool ok = syrisc_source_read(&self->source, source, self->trajectories, &loader, err) &&
              syrisc_detector_read(&self->detector, detector, &loader, err) &&
              syrisc_bodies_read(&self->bodies, document, sweep ? &sweep->bodies : NULL, self->trajectories,
                                 &loader, err) &&
              settle_seed(self, sweep, scan, err) &&
              syrisc_scan_read(&self->scan, scan, &self->bodies, self->detector.exposure,
                               (uint64_t)self->simulation.seed, &loader, err);
    self->scan.find_key = syrisc_scene_key;
    return ok && set_source_window(self) &&
           syrisc_source_resolve(&self->source, &loader, self->detector.thresholds.values,
                                 self->detector.thresholds.count, is_fine(self), err);
}

/* Every refinement takes two samples a pixel, which miss nothing wider than this share of one. */
static const double WIDEST_FEATURE = 0.75;

static bool find_features(struct syrisc_experiment *self, struct syrisc_error *err)
{
    const struct syrisc_detector *detector = &self->detector;
    double pixel = 0;
    for (size_t i = 0; self->simulation.oversample[0] < 0 && i < detector->distances.count; i++)
        pixel = fmax(pixel, fmax(detector->pitch[0], detector->pitch[1]) /
                                syrisc_magnification(self, detector->distances.values[i]));
    for (struct syrisc_body *body = self->bodies.items; body < self->bodies.items + self->bodies.count;
         body++)
        if (!syrisc_body_find_features(
                body, WIDEST_FEATURE * pixel * syrisc_magnification(self, body->distance), err))
            return false;
    return true;
}

static struct syrisc_experiment *create(const struct syrisc_document *document,
                                        const struct syrisc_inputs *lent,
                                        const struct syrisc_experiment *sweep, struct syrisc_texts *warnings,
                                        struct syrisc_error *err)
{
    struct syrisc_experiment *self = syrisc_calloc(1, sizeof *self, err);
    bool ok = self && (self->document = syrisc_document_copy(document, err));
    if (ok)
        self->inputs =
            (struct syrisc_inputs){.folder = self->document->folder, .is_trusted = lent->is_trusted};
    for (size_t i = 0; ok && i < lent->attachment_count; i++)
        ok = syrisc_inputs_attach(&self->inputs, &lent->attachments[i], err);
    if (ok && read_sections(self, sweep, warnings, err) && check_order_along_beam(self, err) &&
        check_counting(self, err) && find_features(self, err))
        return self;
    syrisc_experiment_destroy(self);
    return NULL;
}

struct syrisc_experiment *syrisc_experiment_create(const struct syrisc_document *document,
                                                   const struct syrisc_inputs *lent,
                                                   struct syrisc_texts *warnings, struct syrisc_error *err)
{
    struct syrisc_experiment *self = create(document, lent, NULL, warnings, err);
    const char *changed = self ? syrisc_inputs_find_changed(&self->inputs) : NULL;
    if (changed)
        syrisc_fail(err, "%s was saved while it was being read; run the command again", changed);
    else if (!self || !self->scan.sweeps || !self->inputs.files.count ||
             (self->copies = syrisc_copies_create(&self->inputs, err)))
        return self;
    syrisc_experiment_destroy(self);
    return NULL;
}

struct syrisc_experiment *syrisc_experiment_changed(const struct syrisc_experiment *self,
                                                    const struct syrisc_document *document,
                                                    struct syrisc_texts *warnings, struct syrisc_error *err)
{
    const char *changed = syrisc_inputs_find_changed(&self->inputs);
    if (!changed)
        return create(document, &self->inputs, self, warnings, err);
    syrisc_fail(err, "%s was saved while it was in use; run the command again", changed);
    return NULL;
}

static bool move_paths(struct syrisc_entry *entry, const char *root, struct syrisc_error *err)
{
    struct syrisc_string value = {0};
    const char *rest = entry->value;
    size_t length;
    for (const char *path; (path = syrisc_path_find_absolute(rest, false, &length)); rest = path + length)
        syrisc_string_printf(&value, "%.*s%s%.*s", (int)(path - rest), rest, root, (int)length, path);
    syrisc_string_printf(&value, "%s", rest);
    free(entry->value);
    return (entry->value = syrisc_string_finish(&value, err)) != NULL;
}

static bool turn_to_copies(struct syrisc_document *document, struct syrisc_copies *copies,
                           struct syrisc_error *err)
{
    struct syrisc_copied_folders folders;
    char *folder = syrisc_copies_unpack(copies, &folders, err) ? syrisc_strdup(folders.scene, err) : NULL;
    if (!folder)
        return false;
    free(document->folder);
    document->folder = folder;
    for (struct syrisc_section *section = document->sections; section < document->sections + document->count;
         section++) {
        section->folder = folder;
        for (size_t i = 0; i < section->count; i++)
            if (!move_paths(&section->entries[i], folders.root, err))
                return false;
    }
    return true;
}

/* Leaves no warning of a reading that is thrown away. */
static struct syrisc_experiment *read_again(const struct syrisc_experiment *self,
                                            const struct syrisc_document *document,
                                            struct syrisc_texts *warnings, struct syrisc_error *err)
{
    size_t warned = warnings->count;
    struct syrisc_experiment *swept = create(document, &self->inputs, self, warnings, err);
    if (swept && (!self->copies || syrisc_copies_match(self->copies, &swept->inputs)))
        return swept;
    if (swept)
        syrisc_fail(err, "an input file has changed during the sweep; run it again");
    syrisc_experiment_destroy(swept);
    while (warnings->count > warned)
        free(warnings->items[--warnings->count]);
    return NULL;
}

struct syrisc_experiment *syrisc_experiment_varied(const struct syrisc_experiment *self,
                                                   const struct syrisc_frame *frame,
                                                   syrisc_document_edit *edit, struct syrisc_texts *warnings,
                                                   struct syrisc_error *err)
{
    struct syrisc_document *document = syrisc_document_copy(self->document, err);
    struct syrisc_experiment *swept = NULL;
    if (document && syrisc_scan_apply_sweep(&self->scan, frame, document, err) &&
        (!edit || edit(document, err))) {
        if (!self->scan.sweeps || !syrisc_inputs_find_changed(&self->inputs))
            swept = read_again(self, document, warnings, err);
        /* Also where no file has changed, since a folder may have gained one. */
        struct syrisc_error second = {0};
        if (!swept && self->copies && turn_to_copies(document, self->copies, &second))
            swept = read_again(self, document, warnings, &second);
        const char *changed = swept || !self->scan.sweeps ? NULL : syrisc_inputs_find_changed(&self->inputs);
        if (changed)
            syrisc_error_set(err, second.status, "%s has changed during the sweep: %s", changed,
                             second.message);
    }
    syrisc_document_destroy(document);
    return swept;
}

bool syrisc_experiment_check_trust(const struct syrisc_experiment *self, struct syrisc_error *err)
{
    return self->inputs.is_trusted || !self->inputs.code.count ||
           syrisc_refuse(err,
                         "%s: its [kernel] would run %s as a program, with all your rights; read that file, "
                         "and if you trust it add --trust (in Python, trust=True)",
                         self->document->file, self->inputs.code.items[0]);
}

void syrisc_experiment_destroy(struct syrisc_experiment *self)
{
    if (!self)
        return;
    syrisc_scan_clear(&self->scan);
    syrisc_bodies_clear(&self->bodies);
    syrisc_detector_clear(&self->detector);
    syrisc_source_clear(&self->source);
    syrisc_trajectories_destroy(self->trajectories);
    if (!self->borrows_materials)
        syrisc_catalogue_destroy(self->materials);
    syrisc_keys_release(syrisc_output_keys, &self->outputs);
    syrisc_copies_destroy(self->copies);
    syrisc_inputs_clear(&self->inputs);
    syrisc_document_destroy(self->document);
    free(self);
}
