/* Reads the [scan] section. */
#include "base/memory.h"
#include "scan/type.h"

#include <strings.h>

static const char *const type_names[] = {"tomography", "laminography", "time_series",
                                         "stepping",   "sweep",        NULL};
static const struct syrisc_scan_type *const types[] = {&syrisc_tomography_scan, &syrisc_laminography_scan,
                                                       &syrisc_time_series_scan, &syrisc_stepping_scan,
                                                       &syrisc_sweep_scan};
_Static_assert(SYRISC_COUNT_OF(type_names) == SYRISC_COUNT_OF(types) + 1, "each type needs a name");

#define KEY(member, form) SYRISC_KEY(struct syrisc_scan_details, member, form)

static const struct syrisc_key keys[] = {
    {KEY(type, SYRISC_CHOICE), .choices = type_names, .help = "What changes from frame to frame."},
    {KEY(flats, SYRISC_WHOLE), .sign = SYRISC_NOT_NEGATIVE, .most = SYRISC_MAX_FRAMES, .fallback = "0",
     .help = "How many frames are taken without the sample, for each grating position and swept value."},
    {KEY(flats_replay, SYRISC_SWITCH), .absent = "on where a body off the stage has a trajectory",
     .help = "Whether the flats are taken at the projections' times, as a moving diffuser needs."},
    {KEY(darks, SYRISC_WHOLE), .sign = SYRISC_NOT_NEGATIVE, .most = SYRISC_MAX_FRAMES, .fallback = "0",
     .help = "How many frames are taken without the beam, for each swept value."},
    {KEY(start, SYRISC_SCALAR), .dimension = SYRISC_TIME, .fallback = "0 s",
     .help = "Time at the middle of the first projection's exposure."},
    {KEY(interval, SYRISC_SCALAR), .dimension = SYRISC_TIME, .sign = SYRISC_POSITIVE,
     .absent = "the exposure; in a sweep, no time passes", .help = "Time from one frame to the next."},
    {KEY(substeps, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .most = SYRISC_MAX_INSTANTS, .keyword = "auto",
     .fallback = "auto",
     .help = "How many instants are summed in an exposure while something moves; 1 gives no blur."},
    {KEY(jitter, SYRISC_TRIPLE), .dimension = SYRISC_LENGTH, .sign = SYRISC_NOT_NEGATIVE,
     .fallback = "0, 0, 0", .help = "Standard deviation of a random shift of the stage in each projection."},
    {KEY(grating, SYRISC_WORDS), .absent = "no phase stepping",
     .help = "The body or group that is stepped along its own x at each angle, time or value."},
    {KEY(steps, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .most = SYRISC_MAX_FRAMES,
     .absent = "required with grating", .help = "The number of positions of the stepped grating."},
    {KEY(periods, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .most = SYRISC_MAX_FRAMES, .fallback = "1",
     .help = "How many periods the steps cover: step k lies at period x periods x k / steps."},
    {KEY(period, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .absent = "the grating's own", .help = "Period of a stepped body that has no such key, such as a map."},
    {0},
};

bool syrisc_scan_topic(size_t index, struct syrisc_topic *topic)
{
    if (index > SYRISC_COUNT_OF(types))
        return false;
    if (index)
        *topic = (struct syrisc_topic){"scan", type_names[index - 1], types[index - 1]->help,
                                       types[index - 1]->keys};
    else
        *topic = (struct syrisc_topic){"scan", NULL, "A series of frames in place of one image.", keys};
    return true;
}

static bool read_keys(struct syrisc_scan *self, struct syrisc_error *err)
{
    struct syrisc_scan_details *details = self->details;
    const struct syrisc_entry *entry = syrisc_section_find(self->section, "type");
    if (!entry)
        return syrisc_section_refuse(self->section, "type", err,
                                     "it is required, but missing; add a line such as type = tomography");
    if (!syrisc_key_parse(&keys[0], entry->value, "", details, err))
        return syrisc_section_locate(self->section, "type", err);
    self->type = types[details->type];
    if (!(details->own = syrisc_calloc(1, self->type->size, err)))
        return false;
    const struct syrisc_binding bindings[] = {
        {keys, details}, {self->type->keys, details->own}, {self->type->inherited_keys, details->own}, {0}};
    return syrisc_keys_check_type(self->section, bindings, type_names[details->type], syrisc_scan_topic,
                                  err) &&
           syrisc_keys_read(self->section, bindings, err);
}

static bool find_stepped(struct syrisc_scan_details *details, struct syrisc_error *err)
{
    struct syrisc_suggestion suggestion = {.word = details->grating};
    for (size_t i = 0; i < details->bodies->count; i++) {
        const struct syrisc_body *body = &details->bodies->items[i];
        syrisc_suggestion_offer(&suggestion, body->name);
        if (strcasecmp(body->name, details->grating) != 0)
            continue;
        if (details->stepped)
            return syrisc_refuse(err, "several bodies are called %s; give each its own name", body->name);
        details->stepped = body;
    }
    if (!details->stepped && suggestion.best)
        return syrisc_refuse(err, "no body is named %s; did you mean %s?", details->grating, suggestion.best);
    return details->stepped || syrisc_refuse(err, "no body is named %s", details->grating);
}

static bool find_period(struct syrisc_scan *self, struct syrisc_error *err)
{
    struct syrisc_scan_details *details = self->details;
    const struct syrisc_entry *entry = syrisc_section_find(details->stepped->section, "period");
    if (!entry)
        return syrisc_section_refuse(self->section, "grating", err, "%s has no period; give [scan] one",
                                     details->grating);
    const struct syrisc_key key = {.name = "period", .form = SYRISC_PAIR, .dimension = SYRISC_LENGTH};
    double periods[2];
    if (!syrisc_key_parse(&key, entry->value, "", periods, err))
        return syrisc_section_locate(details->stepped->section, "period", err);
    details->period = periods[0];
    return true;
}

static bool read_stepping(struct syrisc_scan *self, struct syrisc_error *err)
{
    static const char *const stepping_keys[] = {"steps", "periods", "period"};
    struct syrisc_scan_details *details = self->details;
    for (size_t i = 0; !details->grating && i < SYRISC_COUNT_OF(stepping_keys); i++)
        if (syrisc_section_find(self->section, stepping_keys[i]))
            return syrisc_section_refuse(self->section, stepping_keys[i], err,
                                         "phase stepping needs grating = NAME, the body that is moved");
    if (!details->grating)
        return true;
    if (details->steps < 0)
        return syrisc_section_refuse(self->section, "steps", err,
                                     "it is required with grating, as in steps = 8");
    if (!find_stepped(details, err))
        return syrisc_section_locate(self->section, "grating", err);
    self->steps = (size_t)details->steps;
    self->periods = details->periods;
    return !isnan(details->period) || find_period(self, err);
}

static bool read_interval(struct syrisc_scan *self, struct syrisc_error *err)
{
    struct syrisc_scan_details *details = self->details;
    if (isnan(details->interval))
        details->interval = self->exposure;
    if (details->interval < self->exposure * (1 - 1e-9))
        return syrisc_section_refuse(self->section, "interval", err,
                                     "frames cannot follow each other within their exposure of %s",
                                     syrisc_show_time(self->exposure).text);
    return true;
}

static bool count_frames(struct syrisc_scan *self, struct syrisc_error *err)
{
    const struct syrisc_scan_details *details = self->details;
    double steps = self->steps ? (double)self->steps : 1, scenes = self->sweeps ? details->views : 1;
    const double counts[] = {[SYRISC_PROJECTION] = details->views * steps,
                             [SYRISC_FLAT] = (double)details->flats * steps * scenes,
                             [SYRISC_DARK] = (double)details->darks * scenes};
    double total = counts[0] + counts[1] + counts[2];
    if (total > SYRISC_MAX_FRAMES)
        return syrisc_section_refuse(self->section, NULL, err,
                                     "the scan has %.0f frames, and can have at most %d", total,
                                     SYRISC_MAX_FRAMES);
    for (size_t kind = 0; kind < SYRISC_COUNT_OF(counts); kind++)
        self->counts[kind] = (size_t)counts[kind];
    return true;
}

static bool optics_move(const struct syrisc_bodies *bodies)
{
    for (size_t i = 0; i < bodies->count; i++)
        if (bodies->items[i].trajectory && !bodies->items[i].on_stage)
            return true;
    return false;
}

/* The trajectory that carries every body on the stage, by itself or through its outermost group. */
static const struct syrisc_trajectory *find_raster(const struct syrisc_bodies *bodies)
{
    const struct syrisc_trajectory *shared = NULL;
    for (size_t i = 0; i < bodies->count; i++) {
        const struct syrisc_body *body = &bodies->items[i];
        if (!body->on_stage || body->group)
            continue;
        if (!body->trajectory || (shared && shared != body->trajectory))
            return NULL;
        shared = body->trajectory;
    }
    return shared;
}

bool syrisc_scan_read(struct syrisc_scan *self, const struct syrisc_section *section,
                      const struct syrisc_bodies *bodies, double exposure, uint64_t seed,
                      const struct syrisc_loader *loader, struct syrisc_error *err)
{
    *self = (struct syrisc_scan){
        .section = section, .counts = {[SYRISC_PROJECTION] = 1}, .exposure = isnan(exposure) ? 0 : exposure};
    struct syrisc_scan_details *details = self->details = syrisc_calloc(1, sizeof *details, err);
    if (!details)
        return false;
    details->bodies = bodies;
    details->seed = seed;
    for (size_t i = 0; i < bodies->count; i++)
        details->bodies_move |= bodies->items[i].trajectory != NULL;
    if (!section)
        return true;
    if (!read_keys(self, err) || !read_stepping(self, err) || !read_interval(self, err) ||
        !self->type->load(self, loader, err) || !count_frames(self, err))
        return false;
    if (details->flats_replay < 0)
        details->flats_replay = optics_move(bodies);
    details->raster = self->rotates ? NULL : find_raster(bodies);
    if (details->bodies_move && details->interval == 0 && !self->sweeps)
        return syrisc_section_warn(
            section, NULL, loader->warnings, err,
            "no time passes between frames, so trajectories stand still; give the scan "
            "an interval, or the detector an exposure");
    return true;
}

void syrisc_scan_clear(struct syrisc_scan *self)
{
    if (self->details && self->details->own) {
        if (self->type->release)
            self->type->release(self->details->own);
        syrisc_keys_release(self->type->keys, self->details->own);
        syrisc_keys_release(self->type->inherited_keys, self->details->own);
        syrisc_keys_release(keys, self->details);
        free(self->details->own);
    }
    free(self->details);
    *self = (struct syrisc_scan){0};
}
