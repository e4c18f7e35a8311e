#include "retrieve/analyser.h"

#include "base/memory.h"
#include "bodies/body.h"
#include "retrieve/scene.h"

#include <string.h>
#include <strings.h>

static double plane_of(const struct syrisc_document *document, const struct syrisc_section *body)
{
    struct syrisc_error ignored;
    for (int depth = 0; body && depth < SYRISC_MAX_NESTING; depth++) {
        const struct syrisc_entry *outer = syrisc_section_find(body, "group");
        outer = outer ? outer : syrisc_section_find(body, "inside");
        if (syrisc_section_find(body, "distance"))
            return syrisc_scene_value(body, "distance", SYRISC_SCALAR, SYRISC_LENGTH, 0);
        if (!outer || !syrisc_document_find(document, outer->value, &body, &ignored))
            break;
    }
    return 0;
}

static bool makes_pattern(const struct syrisc_section *body, double behind_sample)
{
    static const char *const even[] = {"filter", "aperture", "lens", "zone_plate", "group"};
    const struct syrisc_entry *stage = syrisc_section_find(body, "stage");
    const struct syrisc_key key = {.name = "stage", .form = SYRISC_SWITCH};
    struct syrisc_error ignored;
    int is_sample = false;
    if (!syrisc_is_body_type(body->type) ||
        (stage && syrisc_key_parse(&key, stage->value, "", &is_sample, &ignored) && is_sample))
        return false;
    for (size_t i = 0; i < SYRISC_COUNT_OF(even); i++)
        if (!strcmp(body->type, even[i]))
            return false;
    return !strcmp(body->type, "grating") || fabs(behind_sample) > SYRISC_MIN_LENGTH;
}

/* False where the scene has more planes with a pattern than the method uses. */
static bool read_planes(struct syrisc_analyser *self, const struct syrisc_document *document,
                        const struct syrisc_section *stepped, double sample)
{
    double nearest = INFINITY, farthest = -INFINITY;
    bool has_third = false;
    for (const struct syrisc_section *body = document->sections; body < document->sections + document->count;
         body++) {
        double plane = plane_of(document, body) - sample;
        if (body != stepped && !makes_pattern(body, plane))
            continue;
        has_third |= nearest < farthest && plane != nearest && plane != farthest;
        nearest = fmin(nearest, plane);
        farthest = fmax(farthest, plane);
    }
    if (self->stepped == SYRISC_NOTHING_MOVES) {
        self->first = isinf(farthest) ? 0 : farthest;
        return true;
    }
    self->first = isinf(nearest) ? 0 : nearest;
    self->second = nearest < farthest ? farthest : NAN;
    if (stepped)
        self->stepped =
            plane_of(document, stepped) - sample == nearest ? SYRISC_FIRST_MOVES : SYRISC_SECOND_MOVES;
    return !has_third;
}

static bool read_scene(struct syrisc_analyser *self, const struct syrisc_dataset *dataset, bool *is_known,
                       struct syrisc_error *err)
{
    struct syrisc_document *document = syrisc_document_parse(dataset->scene, "scene", "", err);
    const struct syrisc_section *scan, *detector, *stepped = NULL;
    bool ok = document && syrisc_document_single(document, "scan", &scan, err) &&
              syrisc_document_single(document, "detector", &detector, err);
    const struct syrisc_entry *name = ok ? syrisc_section_find(scan, "grating") : NULL;
    if (ok && (ok = !name || syrisc_document_find(document, name->value, &stepped, err))) {
        const char *swept = syrisc_dataset_sweeps(dataset) ? dataset->sweep : "";
        double sample = syrisc_scene_value(detector, "distance", SYRISC_LIST, SYRISC_LENGTH, 0) -
                        (dataset->distance_count ? dataset->distances[0] : NAN);
        double turn = syrisc_scene_value(stepped, "rotation", SYRISC_TRIPLE, SYRISC_ANGLE, 2);
        self->direction = isnan(turn) ? 0 : turn;
        if (!strcasestr(swept, ".period"))
            self->period = syrisc_scene_value(syrisc_section_find(scan, "period") ? scan : stepped, "period",
                                              SYRISC_PAIR, SYRISC_LENGTH, 0);
        *is_known =
            !isnan(sample) && !strcasestr(swept, ".distance") && read_planes(self, document, stepped, sample);
    }
    syrisc_document_destroy(document);
    return ok;
}

bool syrisc_analyser_find(struct syrisc_analyser *self, const struct syrisc_retrieval *retrieval,
                          const struct syrisc_analyser_options *options, enum syrisc_stepped usual,
                          struct syrisc_error *err)
{
    const struct syrisc_dataset *dataset = retrieval->measured.dataset;
    *self = (struct syrisc_analyser){0, NAN, usual, NAN, 0};
    bool is_known = true;
    if (dataset->scene && !read_scene(self, dataset, &is_known, err))
        return syrisc_error_prefix(err, "%s", retrieval->options->input);
    if (!is_known && isnan(options->mask_distance))
        return syrisc_retrieval_refuse_missing(retrieval,
                                               "one place for the grating or diffuser that makes the pattern",
                                               NULL, "--mask-distance", err);
    self->first = isnan(options->mask_distance) ? self->first : options->mask_distance;
    self->second = retrieval->options->distance.count ? NAN : self->second;
    self->period = isnan(options->period) ? self->period : options->period;
    self->direction = isnan(options->direction) ? self->direction : options->direction;
    self->stepped = options->stepped < 0 ? self->stepped : (enum syrisc_stepped)options->stepped;
    for (size_t i = 0; i < retrieval->setup_count; i++) {
        const struct syrisc_setup *setup = &retrieval->setups[i];
        if (!(self->first > -setup->source_distance &&
              fmax(self->first, 0) < (isnan(self->second) ? setup->distance : self->second)))
            return syrisc_refuse(
                err,
                "%s: refraction shows only where the pattern is read at some distance behind both the "
                "sample and its mask; check --distance and --mask-distance",
                retrieval->options->input);
    }
    return true;
}

double syrisc_analyser_lever(const struct syrisc_analyser *self, const struct syrisc_setup *setup)
{
    double second = isnan(self->second) ? setup->distance : self->second;
    double at_first = 1 + self->first / setup->source_distance,
           at_second = 1 + second / setup->source_distance;
    double lever = self->first > 0 ? (second - self->first) / at_first : second;
    return self->stepped == SYRISC_FIRST_MOVES ? -lever * at_first / at_second : lever;
}
