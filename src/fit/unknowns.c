#include "fit/unknowns.h"
#include "base/memory.h"
#include "bodies/body.h"
#include "scene/topics.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <string.h>
#include <strings.h>

const struct syrisc_key *syrisc_key_of(const struct syrisc_section *section, const char *name)
{
    return syrisc_scene_key(section->type, section, name, NULL);
}

const char *syrisc_unit_for(double value, enum syrisc_dimension dimension, double *factor)
{
    const char *unit = syrisc_dimension_words(dimension)->usual;
    if (dimension == SYRISC_LENGTH)
        unit = fabs(value) >= 1                ? "m"
               : fabs(value) >= 1e-3           ? "mm"
               : fabs(value) >= 1e-7 || !value ? "um"
                                               : "nm";
    struct syrisc_error ignored;
    *factor = 1;
    if (*unit)
        syrisc_unit_convert(unit, dimension, factor, &ignored);
    return unit;
}

static const char *text_of(const struct syrisc_section *section, const struct syrisc_key *key)
{
    const struct syrisc_entry *entry = syrisc_section_find(section, key->name);
    return entry ? entry->value : key->fallback;
}

/* The list stays empty where the key has no number. Free it after a failure too. */
static bool read_values(const struct syrisc_section *section, const struct syrisc_key *key,
                        struct syrisc_list *list, struct syrisc_error *err)
{
    const char *text = text_of(section, key);
    struct syrisc_key alone = *key;
    alone.offset = 0;
    *list = (struct syrisc_list){0};
    if (!text || !*text)
        return true;
    if (key->form == SYRISC_LIST)
        return syrisc_key_parse(&alone, text, "", list, err);
    if (!(list->values = syrisc_calloc(3, sizeof *list->values, err)) ||
        !syrisc_key_parse(&alone, text, "", list->values, err))
        return false;
    list->count = isnan(*list->values)         ? 0
                  : key->form == SYRISC_TRIPLE ? 3
                  : key->form == SYRISC_PAIR   ? 2
                                               : 1;
    return true;
}

/* One --vary, cut into its parts. */
struct wish {
    char *section, *key, *bounds;
    long component;
};

static bool split(char *text, struct wish *wish, struct syrisc_error *err)
{
    char *equals = strchr(text, '=');
    *wish = (struct wish){.section = text, .bounds = equals ? equals + 1 : NULL, .component = -1};
    if (equals)
        *equals = '\0';
    for (size_t length = strlen(text); length && text[length - 1] == ' ';)
        text[--length] = '\0';
    char *dot = strrchr(text, '.');
    bool is_axis = dot && dot[1] && !dot[2] && strchr("xyzXYZ", dot[1]);
    bool is_number = dot && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")];
    if (is_axis || is_number) {
        wish->component = is_axis ? tolower((unsigned char)dot[1]) - 'x' : strtol(dot + 1, NULL, 10);
        *dot = '\0';
        dot = strrchr(text, '.');
    }
    if (!dot || dot == text || !dot[1])
        return syrisc_refuse(err, "write SECTION.KEY, as in bead.radius or bead.position.x");
    *dot = '\0';
    wish->key = dot + 1;
    return true;
}

static bool check_key(const struct syrisc_section *section, const struct syrisc_key *key,
                      struct syrisc_error *err)
{
    if (!strcmp(section->type, "simulation") || !strcmp(section->type, "output"))
        return syrisc_refuse(err, "[%s] describes the computation and not the experiment", section->type);
    if (syrisc_form_is_whole(key->form))
        return syrisc_refuse(err, "%s is a whole number, which cannot vary smoothly", key->name);
    return key->form <= SYRISC_LIST || syrisc_refuse(err, "%s is no number", key->name);
}

static bool add_section(struct syrisc_varied_key *self, const struct syrisc_section *section,
                        const struct syrisc_key *key, struct syrisc_error *err)
{
    if (self->key && (self->key->form != key->form || self->key->dimension != key->dimension))
        return syrisc_section_refuse(section, key->name, err, "here it is another kind of value than in [%s]",
                                     self->sections.items[0]);
    self->key = key;
    self->is_of_body = syrisc_is_body_type(section->type);
    return check_key(section, key, err) &&
           syrisc_texts_add(&self->sections, err, "%s%s%s", section->type, section->name ? " " : "",
                            section->name ? section->name : "");
}

static bool refuse_section(const struct syrisc_document *document, const struct wish *wish,
                           struct syrisc_error *err)
{
    struct syrisc_suggestion suggestion = {.word = wish->section};
    for (const struct syrisc_section *section = document->sections;
         section < document->sections + document->count; section++)
        syrisc_suggestion_offer(&suggestion, section->name ? section->name : section->type);
    if (!strcasecmp(wish->key, "density"))
        return syrisc_refuse(err,
                             "%s has no such section; a stock material gets one with its first guess, as in "
                             "--set 'material %s.density=1.2g/cm3'",
                             document->file, wish->section);
    if (suggestion.best)
        return syrisc_refuse(err, "%s has no such section; did you mean %s?", document->file,
                             suggestion.best);
    return syrisc_refuse(err, "%s has no such section with that key", document->file);
}

static bool find_sections(struct syrisc_varied_key *self, const struct syrisc_document *document,
                          const struct wish *wish, struct syrisc_error *err)
{
    const struct syrisc_section *section = NULL;
    const struct syrisc_key *key;
    if (strpbrk(wish->section, "*?[")) {
        for (section = document->sections; section < document->sections + document->count; section++)
            if (!fnmatch(wish->section, section->name ? section->name : section->type, FNM_CASEFOLD) &&
                (key = syrisc_key_of(section, wish->key)) && !add_section(self, section, key, err))
                return false;
        return self->key || refuse_section(document, wish, err);
    }
    if (!syrisc_document_find(document, wish->section, &section, err))
        return false;
    if (!section)
        return refuse_section(document, wish, err);
    struct syrisc_suggestion suggestion = {.word = wish->key};
    if ((key = syrisc_scene_key(section->type, section, wish->key, &suggestion)))
        return add_section(self, section, key, err);
    if (suggestion.best)
        return syrisc_refuse(err, "[%s] has no such key; did you mean %s?", section->type, suggestion.best);
    return syrisc_refuse(err, "[%s] has no such key; `syrisc help %s` lists them", section->type,
                         section->type);
}

/* The mean over the sections. `is_one` tells a pair that is written as one size. */
static bool read_start(const struct syrisc_varied_key *self, const struct syrisc_document *document,
                       struct syrisc_list *mean, bool *is_one, struct syrisc_error *err)
{
    bool ok = true;
    *is_one = self->key->form == SYRISC_PAIR && self->key->sign != SYRISC_ANY_SIGN;
    for (size_t i = 0; ok && i < self->sections.count; i++) {
        const struct syrisc_section *section;
        struct syrisc_list own = {0};
        ok = syrisc_document_find(document, self->sections.items[i], &section, err) &&
             read_values(section, self->key, &own, err);
        if (ok && !own.count)
            ok = syrisc_refuse(err,
                               "the scene gives no number to start from; add one, or give --set '%s.%s=...'",
                               section->name ? section->name : section->type, self->key->name);
        if (ok && !i)
            ok = (mean->values = syrisc_calloc(mean->count = own.count, sizeof *mean->values, err)) != NULL;
        if (ok && own.count != mean->count)
            ok = syrisc_section_refuse(section, self->key->name, err, "it has %zu values, but in [%s] %zu",
                                       own.count, self->sections.items[0], mean->count);
        for (size_t j = 0; ok && j < own.count; j++)
            mean->values[j] += (own.values[j] - mean->values[j]) / (double)(i + 1);
        *is_one =
            ok && *is_one && own.values[0] == own.values[1] && !strchr(text_of(section, self->key), ',');
        free(own.values);
    }
    return ok;
}

/* LOW:HIGH, of which either may be missing. A low bound without a unit takes that of the high one. */
static bool read_bounds(const struct syrisc_key *key, char *text, double bounds[2], struct syrisc_error *err)
{
    bounds[0] = key->least != 0 ? key->least : key->sign == SYRISC_ANY_SIGN ? -INFINITY : 0;
    bounds[1] = key->most != 0 ? key->most : INFINITY;
    if (!text)
        return true;
    char *colon = strchr(text, ':'), *joint = colon ? colon : strstr(text, " to ");
    if (!joint)
        return syrisc_refuse(err, "bounds are written LOW:HIGH, as in bead.radius=20:40um; a first guess is "
                                  "given with --set");
    *joint = '\0';
    const char *high = joint + (colon ? 1 : strlen(" to "));
    bool has_low = text[strspn(text, " ")], has_high = high[strspn(high, " ")];
    char *pair = syrisc_format(err, "%s, %s", has_low ? text : high, has_high ? high : text);
    double given[2];
    bool ok =
        pair && syrisc_key_parse(&(struct syrisc_key){key->name, SYRISC_PAIR, .dimension = key->dimension},
                                 pair, "", given, err);
    free(pair);
    if (!ok)
        return false;
    bounds[0] = has_low ? fmax(bounds[0], given[0]) : bounds[0];
    bounds[1] = has_high ? fmin(bounds[1], given[1]) : bounds[1];
    return bounds[0] < bounds[1] || syrisc_refuse(err, "these bounds leave it no room");
}

static bool add_unknown(struct syrisc_unknowns *self, struct syrisc_unknown unknown, struct syrisc_error *err)
{
    if (unknown.name && self->count < SYRISC_MAX_UNKNOWNS) {
        self->items[self->count++] = unknown;
        return true;
    }
    if (unknown.name)
        syrisc_refuse(err, "a fit can find at most %d numbers", SYRISC_MAX_UNKNOWNS);
    free(unknown.name);
    return false;
}

/* Only the ratios of weights count, so the greatest is held. */
static long held_component(const struct syrisc_key *key, const struct syrisc_list *start)
{
    size_t greatest = 0;
    for (size_t i = 1; i < start->count; i++)
        greatest = start->values[i] > start->values[greatest] ? i : greatest;
    return strcmp(key->name, "weights") != 0 ? -1 : (long)greatest;
}

static bool add_components(struct syrisc_unknowns *self, struct syrisc_varied_key *owner,
                           const struct wish *wish, const struct syrisc_list *start, bool is_one,
                           struct syrisc_error *err)
{
    const struct syrisc_key *key = owner->key;
    double bounds[2];
    if (!read_bounds(key, wish->bounds, bounds, err))
        return false;
    if (!start->values || wish->component >= (long)start->count)
        return syrisc_refuse(err, "%s has %zu value%s, counted from 0", key->name, start->count,
                             start->count > 1 ? "s" : "");
    owner->first = self->count;
    owner->count = wish->component >= 0 || is_one ? 1 : start->count;
    for (size_t i = 0; i < owner->count; i++) {
        long component = owner->count > 1 ? (long)i : wish->component;
        double value = start->values[SYRISC_MAX(component, 0)];
        bool is_held = owner->count > 1 && component == held_component(key, start);
        if (!is_held && (value < bounds[0] - 1e-12 * fabs(value) || value > bounds[1] + 1e-12 * fabs(value)))
            return syrisc_refuse(err,
                                 "the scene's %s lies outside the bounds; --set gives another first guess",
                                 syrisc_show_quantity(value, key->dimension).text);
        char *name = owner->count == 1          ? syrisc_strdup(owner->name, err)
                     : key->form == SYRISC_LIST ? syrisc_format(err, "%s.%zu", owner->name, i)
                                                : syrisc_format(err, "%s.%c", owner->name, (int)('x' + i));
        double low = is_held ? value : bounds[0], high = is_held ? value : bounds[1];
        if (!add_unknown(self,
                         (struct syrisc_unknown){owner, name, component, key->dimension, key->sign,
                                                 fmin(fmax(value, low), high), low, high},
                         err))
            return false;
    }
    return true;
}

static bool share_a_section(const struct syrisc_varied_key *a, const struct syrisc_varied_key *b)
{
    for (size_t i = 0; i < a->sections.count; i++)
        for (size_t j = 0; j < b->sections.count; j++)
            if (!strcmp(a->sections.items[i], b->sections.items[j]))
                return true;
    return false;
}

static bool check_new(const struct syrisc_unknowns *self, const struct syrisc_varied_key *added,
                      struct syrisc_error *err)
{
    for (const struct syrisc_varied_key *other = self->keys; other < added; other++) {
        long a = self->items[other->first].component, b = self->items[added->first].component;
        bool are_apart = other->count == 1 && added->count == 1 && a >= 0 && b >= 0 && a != b;
        if (!are_apart && !strcmp(other->key->name, added->key->name) && share_a_section(other, added))
            return syrisc_refuse(err, "%s varies it already", other->name);
    }
    return true;
}

static bool read_key(struct syrisc_unknowns *self, const struct syrisc_document *document, const char *wanted,
                     struct syrisc_error *err)
{
    struct syrisc_varied_key *added = &self->keys[self->key_count++];
    size_t length = strcspn(wanted, "=");
    while (length && wanted[length - 1] == ' ')
        length--;
    char *text = syrisc_strdup(wanted, err);
    struct syrisc_list start = {0};
    struct wish wish;
    bool is_one, ok = text && (added->name = syrisc_format(err, "%.*s", (int)length, wanted)) &&
                      split(text, &wish, err) && find_sections(added, document, &wish, err) &&
                      read_start(added, document, &start, &is_one, err) &&
                      add_components(self, added, &wish, &start, is_one, err) && check_new(self, added, err);
    free(start.values);
    free(text);
    return ok || syrisc_error_prefix(err, "--vary %s", wanted);
}

static bool add_linear(struct syrisc_unknowns *self, const char *name, double start, long *index,
                       struct syrisc_error *err)
{
    *index = (long)self->count;
    return add_unknown(
        self, (struct syrisc_unknown){.name = syrisc_strdup(name, err), .start = start, -INFINITY, INFINITY},
        err);
}

bool syrisc_unknowns_read(struct syrisc_unknowns *self, const struct syrisc_document *document,
                          const struct syrisc_texts *wanted, bool has_scale, bool has_offset,
                          struct syrisc_error *err)
{
    *self = (struct syrisc_unknowns){.scale = -1, .offset = -1};
    if (!wanted->count && !has_scale && !has_offset)
        return syrisc_refuse(err, "say what to find, as in --vary bead.radius");
    if (!(self->keys = syrisc_calloc(wanted->count, sizeof *self->keys, err)))
        return false;
    for (size_t i = 0; i < wanted->count; i++)
        if (!read_key(self, document, wanted->items[i], err))
            return false;
    self->of_scene = self->count;
    return (!has_scale || add_linear(self, "scale", 1, &self->scale, err)) &&
           (!has_offset || add_linear(self, "offset", 0, &self->offset, err));
}

void syrisc_unknowns_clear(struct syrisc_unknowns *self)
{
    for (size_t i = 0; i < self->key_count; i++) {
        free(self->keys[i].name);
        syrisc_texts_clear(&self->keys[i].sections);
    }
    for (size_t i = 0; i < self->count; i++)
        free(self->items[i].name);
    free(self->keys);
}

static char *spell(const struct syrisc_list *list, enum syrisc_dimension dimension, struct syrisc_error *err)
{
    double greatest = 0, factor;
    for (size_t i = 0; i < list->count; i++)
        greatest = fmax(greatest, fabs(list->values[i]));
    const char *unit = syrisc_unit_for(greatest, dimension, &factor);
    struct syrisc_string text = {0};
    for (size_t i = 0; i < list->count; i++)
        syrisc_string_printf(&text, "%s%.12g", i ? ", " : "", list->values[i] / factor);
    syrisc_string_printf(&text, " %s", unit);
    return syrisc_string_finish(&text, err);
}

static bool apply_to(const struct syrisc_unknowns *self, const struct syrisc_varied_key *varied,
                     const char *address, const double *values, struct syrisc_document *document,
                     struct syrisc_error *err)
{
    const struct syrisc_section *section;
    struct syrisc_list list = {0};
    bool ok = syrisc_document_find(document, address, &section, err) &&
              read_values(section, varied->key, &list, err);
    if (ok && !list.values) {
        syrisc_section_refuse(section, varied->key->name, err, "there is no number to vary");
        return false;
    }
    for (size_t i = varied->first; ok && i < varied->first + varied->count; i++) {
        list.values[SYRISC_MAX(self->items[i].component, 0)] = values[i];
        list.count = self->items[i].component < 0 ? 1 : list.count;
    }
    char *text = ok ? spell(&list, varied->key->dimension, err) : NULL;
    ok = text && syrisc_document_set(document, address, varied->key->name, text, err);
    free(text);
    free(list.values);
    return ok;
}

bool syrisc_unknowns_apply(const struct syrisc_unknowns *self, const double *values,
                           struct syrisc_document *document, struct syrisc_error *err)
{
    for (const struct syrisc_varied_key *varied = self->keys; varied < self->keys + self->key_count; varied++)
        for (size_t i = 0; i < varied->sections.count; i++)
            if (!apply_to(self, varied, varied->sections.items[i], values, document, err))
                return false;
    return true;
}
