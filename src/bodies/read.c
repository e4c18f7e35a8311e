/* Reads body sections, and ties each body to its group and its host. */
#include "base/memory.h"
#include "bodies/tracer.h"
#include "materials/grains.h"

#include <string.h>
#include <strings.h>

struct common {
    char *material, *inside, *group, *trajectory;
    double distance, position[3], rotation[3];
    int stage, adds;
};

static const struct syrisc_key matter_keys[] = {
    {SYRISC_KEY(struct common, material, SYRISC_WORDS), .absent = "needed, unless the type says otherwise",
     .help = "What it is made of: a material's name, or the path of a material file."},
    {SYRISC_KEY(struct common, inside, SYRISC_WORDS),
     .absent = "the smaller of two solids fills what they share",
     .help = "The body whose material it displaces where the two overlap, whichever is larger."},
    {SYRISC_KEY(struct common, adds, SYRISC_SWITCH),
     .absent = "off for solids; on for maps, volumes, filters, optics and your own code",
     .help = "Whether it adds to the bodies that it overlaps, unless `inside` joins them. The spheres of a "
             "list then add to each other too."},
    {0},
};

static const struct syrisc_key place_keys[] = {
    {SYRISC_KEY(struct common, distance, SYRISC_SCALAR), .dimension = SYRISC_LENGTH,
     .absent = "0, or that of its group or host", .help = "The z of the plane in which it acts."},
    {SYRISC_KEY(struct common, position, SYRISC_TRIPLE), .dimension = SYRISC_LENGTH, .fallback = "0, 0, 0 um",
     .help = "The x, y and z of its centre, within its group or else its plane."},
    {SYRISC_KEY(struct common, rotation, SYRISC_TRIPLE), .dimension = SYRISC_ANGLE, .fallback = "0, 0, 0 deg",
     .help = "Right-handed turns about its centre: about x, then y, then z, with the axes fixed."},
    {SYRISC_KEY(struct common, stage, SYRISC_SWITCH),
     .absent = "as its group, or a host other than a filter; else on at distance 0, but off for optics",
     .help = "Whether it is part of the sample, which scans move, slices cut and flats leave out."},
    {SYRISC_KEY(struct common, group, SYRISC_WORDS), .absent = "none",
     .help = "The [group] with which it moves, and within which its position and rotation count."},
    {SYRISC_KEY(struct common, trajectory, SYRISC_WORDS), .absent = "at rest",
     .help = "The [trajectory] that it follows."},
    {0},
};

enum progress { UNSETTLED, SETTLING, SETTLED };

/* What is known of a body only while the scene is read. */
struct draft {
    struct common common;
    enum progress progress;
    size_t depth;
    bool has_sample; /* a group that holds more than optics */
    bool has_members;
};

struct reader {
    struct syrisc_bodies *bodies;
    struct draft *drafts;
    const struct syrisc_body **by_name;
};

static const struct syrisc_body_type *find_type(const char *name)
{
    const struct syrisc_body_type *const *type = syrisc_body_types;
    while (*type && strcasecmp((*type)->name, name) != 0)
        type++;
    return *type;
}

static bool is_group(const struct syrisc_body *body)
{
    return !syrisc_body_is_traced(body) && !body->type->project;
}

bool syrisc_is_body_type(const char *name)
{
    return find_type(name) != NULL;
}

bool syrisc_body_topic(size_t index, struct syrisc_topic *topic)
{
    static const struct syrisc_topic common[] = {
        {"body", NULL, "Keys that place any body or group.", place_keys},
        {"body", "matter", "Keys of every body but a group.", matter_keys},
    };
    if (index < SYRISC_COUNT_OF(common)) {
        *topic = common[index];
        return true;
    }
    const struct syrisc_body_type *const *type = syrisc_body_types;
    for (size_t i = SYRISC_COUNT_OF(common); *type && i < index; i++)
        type++;
    if (*type)
        *topic = (struct syrisc_topic){(*type)->name, NULL, (*type)->help, (*type)->keys};
    return *type != NULL;
}

bool syrisc_body_set_material(struct syrisc_body *body, const char *name, const struct syrisc_loader *loader,
                              struct syrisc_error *err)
{
    if (!(body->materials = syrisc_calloc(1, sizeof *body->materials, err)))
        return false;
    if (!(body->materials[0] = syrisc_catalogue_find(loader->materials, name, err)))
        return syrisc_section_locate(body->section, "material", err);
    body->material_count = 1;
    return true;
}

bool syrisc_body_check_below(const struct syrisc_body *body, const char *key, double value,
                             const char *limit_key, double limit, struct syrisc_error *err)
{
    if (value >= limit)
        return syrisc_section_refuse(body->section, key, err, "%s must be less than the %s of %s",
                                     syrisc_show_length(value).text, limit_key,
                                     syrisc_show_length(limit).text);
    return true;
}

/* Whether a sweep changes no more than a body's pose. A shape that names its own materials needs the same
 * catalogue too. */
static bool can_lend(const struct syrisc_bodies *unswept, const struct syrisc_body *body,
                     const struct syrisc_loader *loader)
{
    const struct syrisc_body *lender = &unswept->items[body->index];
    return lender->type == body->type &&
           syrisc_sections_agree(lender->section, body->section,
                                 (const char *const[]){"distance", "position", "rotation", NULL}) &&
           (unswept->materials == loader->materials || syrisc_section_find(body->section, "material"));
}

static bool borrow_shape(struct syrisc_body *body, const struct syrisc_body *lender, struct syrisc_error *err)
{
    syrisc_keys_release(body->type->keys, body->shape);
    free(body->shape);
    body->shape = lender->shape;
    body->features = lender->features;
    body->borrows_shape = body->borrows_features = true;
    if (body->material_count || !lender->material_count)
        return true;
    if (!(body->materials = syrisc_calloc(lender->material_count, sizeof *body->materials, err)))
        return false;
    body->material_count = lender->material_count;
    memcpy(body->materials, lender->materials, body->material_count * sizeof *body->materials);
    return true;
}

/* Fibres turn with their body, so no other may share its map. */
static bool own_fibres(struct syrisc_body *body, const struct syrisc_loader *loader, struct syrisc_error *err)
{
    for (size_t i = 0; i < body->material_count; i++)
        if (syrisc_grains_are_fibres(syrisc_material_grains(body->materials[i])) &&
            !(body->materials[i] = syrisc_catalogue_twin(loader->materials, body->materials[i], err)))
            return false;
    return true;
}

static bool read_body(struct syrisc_body *body, struct common *common, const struct syrisc_body *lender,
                      const struct syrisc_trajectories *trajectories, const struct syrisc_loader *loader,
                      struct syrisc_error *err)
{
    const struct syrisc_body_type *type = body->type;
    if (!(body->shape = syrisc_calloc(1, type->size, err)))
        return false;
    struct syrisc_binding bindings[] = {
        {type->keys, body->shape}, {place_keys, common}, {is_group(body) ? NULL : matter_keys, common}, {0}};
    if (!syrisc_keys_read(body->section, bindings, err))
        return false;
    body->rest = syrisc_pose_make(common->position, common->rotation);
    if (common->trajectory &&
        !(body->trajectory = syrisc_trajectories_find(trajectories, common->trajectory, err)))
        return syrisc_section_locate(body->section, "trajectory", err);
    if (common->material && !syrisc_body_set_material(body, common->material, loader, err))
        return false;
    if (!common->material && !type->own_materials && !is_group(body))
        return syrisc_section_refuse(body->section, NULL, err, "needs a material, such as material = pmma");
    bool is_solid = syrisc_body_is_traced(body) && !type->is_optic;
    body->adds = !is_solid || common->adds > 0;
    if (!is_solid && !is_group(body) && common->adds == 0)
        return syrisc_section_refuse(body->section, "adds", err,
                                     "a %s always adds; name the body that it displaces with inside",
                                     type->name);
    return (lender ? borrow_shape(body, lender, err) : !type->load || type->load(body, loader, err)) &&
           own_fibres(body, loader, err);
}

static int compare_names(const void *a, const void *b)
{
    return strcasecmp((*(const struct syrisc_body *const *)a)->name,
                      (*(const struct syrisc_body *const *)b)->name);
}

/* The body that a key names. Letter case decides only between names that differ in nothing else. */
static bool find_body(const struct reader *reader, const struct syrisc_body *asker, const char *key,
                      const char *name, const struct syrisc_body **found, struct syrisc_error *err)
{
    size_t count = reader->bodies->count, low = 0, alike = 0, exact = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (strcasecmp(reader->by_name[middle]->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t i = low; i < count && !strcasecmp(reader->by_name[i]->name, name); i++, alike++) {
        bool same = !strcmp(reader->by_name[i]->name, name);
        exact += same;
        if (same || !alike)
            *found = reader->by_name[i];
    }
    if (alike == 1 || exact == 1)
        return true;
    if (alike)
        return syrisc_section_refuse(asker->section, key, err,
                                     "%zu bodies are called \"%s\"; give each a name of its own", alike,
                                     name);
    struct syrisc_suggestion suggestion = {.word = name};
    for (size_t i = 0; i < count; i++)
        syrisc_suggestion_offer(&suggestion, reader->by_name[i]->name);
    if (suggestion.best)
        return syrisc_section_refuse(asker->section, key, err, "no body is called \"%s\"; did you mean %s?",
                                     name, suggestion.best);
    return syrisc_section_refuse(asker->section, key, err, "no body is called \"%s\"", name);
}

static bool link_body(const struct reader *reader, struct syrisc_body *body, struct syrisc_error *err)
{
    const struct common *common = &reader->drafts[body->index].common;
    if ((common->group && !find_body(reader, body, "group", common->group, &body->group, err)) ||
        (common->inside && !find_body(reader, body, "inside", common->inside, &body->host, err)))
        return false;
    if (body->group && !is_group(body->group))
        return syrisc_section_refuse(body->section, "group", err, "%s is a %s, not a group",
                                     body->group->name, body->group->type->name);
    if (body->host && is_group(body->host))
        return syrisc_section_refuse(body->section, "inside", err,
                                     "%s is a group, which has no material to displace; name one of its "
                                     "members, or write group = %s to join it",
                                     body->host->name, body->host->name);
    return true;
}

static void note_member(const struct reader *reader, const struct syrisc_body *body)
{
    const struct syrisc_body *group = body->group;
    for (int depth = 0; group && depth < SYRISC_MAX_NESTING; depth++, group = group->group) {
        reader->drafts[group->index].has_members = true;
        reader->drafts[group->index].has_sample |= !is_group(body) && !body->type->is_optic;
    }
}

static bool take_plane_and_stage(struct syrisc_body *body, const struct draft *draft,
                                 struct syrisc_error *err)
{
    const struct common *common = &draft->common;
    const struct syrisc_body *leader = body->group ? body->group : body->host;
    body->distance = !isnan(common->distance) ? common->distance : leader ? leader->distance : 0;
    bool is_sample = is_group(body) ? draft->has_sample : !body->type->is_optic;
    /* A filter that holds a sample is a tank, and stays behind. */
    if (!body->group && leader && !leader->on_stage && leader->type->is_filter)
        leader = NULL;
    body->on_stage = common->stage >= 0 ? common->stage
                     : leader           ? leader->on_stage
                                        : is_sample && body->distance == 0;

    const struct syrisc_body *ties[] = {body->group, body->host};
    for (int i = 0; i < 2; i++) {
        if (!ties[i])
            continue;
        if (fabs(ties[i]->distance - body->distance) > 1e-12 * fabs(body->distance))
            return syrisc_section_refuse(body->section, isnan(common->distance) ? "inside" : "distance", err,
                                         "it acts at %s, but must share the plane of %s at %s",
                                         syrisc_show_length(body->distance).text, ties[i]->name,
                                         syrisc_show_length(ties[i]->distance).text);
        body->distance = ties[i]->distance;
    }
    if (body->group && body->group->on_stage != body->on_stage)
        return syrisc_section_refuse(body->section, "stage", err,
                                     "a group moves as one; set stage in [group %s]", body->group->name);
    if (body->host && body->host->on_stage && !body->on_stage)
        return syrisc_section_refuse(body->section, "stage", err,
                                     "it lies inside %s, which is on the stage, so it must be on it too",
                                     body->host->name);
    return true;
}

/* Settles a body's group and host before the body itself. */
static bool settle(const struct reader *reader, size_t index, size_t waiting, struct syrisc_error *err)
{
    struct syrisc_body *body = &reader->bodies->items[index];
    struct draft *draft = &reader->drafts[index];
    if (draft->progress == SETTLED)
        return true;
    draft->progress = SETTLING;
    const struct syrisc_body *ties[] = {body->group, body->host};
    for (int i = 0; i < 2; i++) {
        const char *key = i ? "inside" : "group";
        if (!ties[i])
            continue;
        const struct draft *tied = &reader->drafts[ties[i]->index];
        if (tied->progress == SETTLING)
            return syrisc_section_refuse(body->section, key, err,
                                         "%s would lie within itself: this is a cycle", ties[i]->name);
        if (waiting < SYRISC_MAX_NESTING && !settle(reader, ties[i]->index, waiting + 1, err))
            return false;
        draft->depth = SYRISC_MAX(draft->depth, tied->depth + 1);
        if (waiting >= SYRISC_MAX_NESTING || draft->depth > SYRISC_MAX_NESTING)
            return syrisc_section_refuse(body->section, key, err,
                                         "bodies nest more than %d deep, or in a cycle", SYRISC_MAX_NESTING);
    }
    draft->progress = SETTLED;
    return take_plane_and_stage(body, draft, err);
}

static bool check_not_endless(const struct syrisc_body *body, struct syrisc_error *err)
{
    struct syrisc_pose pose = body->rest;
    for (const struct syrisc_body *group = body->group; group; group = group->group)
        pose = syrisc_pose_compose(&group->rest, &pose);
    struct syrisc_bounds bounds = syrisc_body_bounds(body);
    for (int axis = 0; axis < 3; axis++)
        if (pose.rotation[2][axis] != 0 && isfinite(bounds.high[axis] - bounds.low[axis]))
            return true;
    return syrisc_section_refuse(body->section, "rotation", err,
                                 "turned like this it is endless along the beam; give it a length or size, "
                                 "or turn it less");
}

static bool tie_bodies(const struct reader *reader, const struct syrisc_loader *loader,
                       struct syrisc_error *err)
{
    struct syrisc_bodies *bodies = reader->bodies;
    for (size_t i = 0; i < bodies->count; i++)
        reader->by_name[i] = &bodies->items[i];
    qsort(reader->by_name, bodies->count, sizeof *reader->by_name, compare_names);
    for (size_t i = 0; i < bodies->count; i++)
        if (!link_body(reader, &bodies->items[i], err))
            return false;
    for (size_t i = 0; i < bodies->count; i++)
        note_member(reader, &bodies->items[i]);
    bool has_guest = false;
    for (size_t i = 0; i < bodies->count; i++) {
        struct syrisc_body *body = &bodies->items[i];
        if (!settle(reader, i, 0, err) || !check_not_endless(body, err))
            return false;
        if (is_group(body) && !reader->drafts[i].has_members &&
            !syrisc_section_warn(body->section, NULL, loader->warnings, err,
                                 "has no members; a body joins it with group = %s", body->name))
            return false;
        body->is_first_guest = body->host && !has_guest;
        has_guest = has_guest || body->host;
    }
    syrisc_tracer_lay_out(bodies);
    return syrisc_bodies_rank(bodies, err);
}

bool syrisc_bodies_read(struct syrisc_bodies *self, const struct syrisc_document *document,
                        const struct syrisc_bodies *unswept, const struct syrisc_trajectories *trajectories,
                        const struct syrisc_loader *loader, struct syrisc_error *err)
{
    *self = (struct syrisc_bodies){.materials = loader->materials};
    struct reader reader = {.bodies = self};
    bool ok = (self->items = syrisc_calloc(document->count, sizeof *self->items, err)) &&
              (reader.drafts = syrisc_calloc(document->count, sizeof *reader.drafts, err)) &&
              (reader.by_name = syrisc_calloc(document->count, sizeof *reader.by_name, err));
    for (size_t i = 0; ok && i < document->count; i++) {
        const struct syrisc_section *section = &document->sections[i];
        const struct syrisc_body_type *type = find_type(section->type);
        if (!type)
            continue;
        size_t index = self->count++;
        self->items[index] = (struct syrisc_body){.type = type,
                                                  .section = section,
                                                  .name = section->name ? section->name : type->name,
                                                  .index = index};
        bool is_swept = unswept && index < unswept->count;
        const struct syrisc_body *lender =
            is_swept && can_lend(unswept, &self->items[index], loader) ? &unswept->items[index] : NULL;
        ok = read_body(&self->items[index], &reader.drafts[index].common, lender, trajectories, loader, err);
        if (is_swept)
            reader.drafts[index].common.stage = unswept->items[index].on_stage;
    }
    ok = ok && tie_bodies(&reader, loader, err);
    for (size_t i = 0; i < self->count; i++) {
        syrisc_keys_release(matter_keys, &reader.drafts[i].common);
        syrisc_keys_release(place_keys, &reader.drafts[i].common);
    }
    free(reader.drafts);
    free(reader.by_name);
    return ok;
}

void syrisc_bodies_clear(struct syrisc_bodies *self)
{
    for (size_t i = 0; i < self->count; i++) {
        struct syrisc_body *body = &self->items[i];
        if (!body->borrows_features)
            free(body->features.items);
        if (body->borrows_shape)
            body->shape = NULL;
        if (body->shape && body->type->release)
            body->type->release(body->shape);
        if (body->shape)
            syrisc_keys_release(body->type->keys, body->shape);
        free(body->shape);
        free(body->materials);
    }
    free(self->items);
    *self = (struct syrisc_bodies){0};
}
