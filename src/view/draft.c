#include "view/draft.h"

#include "api/scene.h"
#include "base/memory.h"
#include "bodies/body.h"
#include "io/text.h"
#include "keys/internal.h"
#include "keys/numbers.h"
#include "keys/reference.h"
#include "scene/topics.h"
#include "sources/internal.h"

#include <math.h>
#include <string.h>
#include <strings.h>

/* That the page offers. */
enum { MOST_BODIES = 500, MOST_NUMBERS = 64 };

static json_t *blank_numbers(const struct syrisc_key *key)
{
    bool is_triple = key->form == SYRISC_TRIPLE || key->form == SYRISC_WHOLE_TRIPLE;
    json_t *numbers = syrisc_numbers_split(key, is_triple ? "0, 0, 0" : "0", MOST_NUMBERS);
    for (size_t i = 0; i < json_array_size(numbers); i++)
        json_object_set_new(json_array_get(numbers, i), "value", json_null());
    return numbers;
}

/* NULL for a key that holds no numbers. `described` is its part of the reference. */
static json_t *offer_key(const struct syrisc_section *section, const struct syrisc_key *key,
                         json_t *described)
{
    const struct syrisc_entry *entry = syrisc_section_find(section, key->name);
    const char *text = entry ? entry->value : key->fallback;
    if (!json_object_get(described, "unit"))
        return NULL;
    json_t *numbers = text ? syrisc_numbers_split(key, text, MOST_NUMBERS) : NULL;
    if (!numbers && entry && text && !(key->keyword && !strcasecmp(text, key->keyword)))
        return NULL;
    json_t *offered = json_copy(described);
    syrisc_json_add(&offered, SYRISC_JSON_OBJECT({"is_set", json_boolean(entry && numbers)},
                                                 {"numbers", numbers ? numbers : blank_numbers(key)}));
    return offered;
}

static bool applies(const struct syrisc_topic *topic, const struct syrisc_section *section)
{
    const struct syrisc_entry *entry = syrisc_section_find(section, "type");
    const char *type = entry ? entry->value : "ideal";
    if (!strcmp(topic->section, "body"))
        return syrisc_is_body_type(section->type);
    return !strcmp(topic->section, section->type) &&
           (!topic->variant || !strcasecmp(topic->variant, type) ||
            (!strcmp(topic->variant, "tomography") && !strcasecmp(type, "laminography")));
}

static json_t *offer_keys(const struct syrisc_section *section)
{
    json_t *keys = json_array();
    struct syrisc_topic topic;
    for (size_t t = 0; syrisc_scene_topic(t, &topic); t++) {
        json_t *described = applies(&topic, section) ? syrisc_topic_json(&topic) : NULL;
        for (size_t k = 0; described && topic.keys && topic.keys[k].name; k++) {
            json_t *offered =
                offer_key(section, &topic.keys[k], json_array_get(json_object_get(described, "keys"), k));
            if (offered)
                syrisc_json_add(&keys, offered);
        }
        json_decref(described);
    }
    return keys;
}

/* A beamline's preset supplies the type and the values to start from. */
static json_t *offer_with_preset(const struct syrisc_section *section)
{
    const struct syrisc_entry *entry = syrisc_section_find(section, "preset");
    struct syrisc_section merged = {0};
    struct syrisc_error ignored;
    int preset = 0;
    while (entry && syrisc_source_preset_names[preset] &&
           strcasecmp(syrisc_source_preset_names[preset], entry->value) != 0)
        preset++;
    bool is_merged = entry && syrisc_source_preset_names[preset] &&
                     syrisc_source_apply_preset(section, preset, &merged, &ignored);
    json_t *keys = offer_keys(is_merged ? &merged : section);
    free(merged.entries);
    return keys;
}

static json_t *offer_sections(const struct syrisc_document *document)
{
    json_t *sections = json_array();
    for (size_t i = 0, bodies = 0; i < document->count; i++) {
        const struct syrisc_section *section = &document->sections[i];
        if (syrisc_is_body_type(section->type) && bodies++ >= MOST_BODIES)
            continue;
        syrisc_json_add(&sections, SYRISC_JSON_OBJECT({"index", syrisc_json_number((double)i)},
                                                      {"type", syrisc_json_text(section->type)},
                                                      {"name", syrisc_json_text(section->name)},
                                                      {"keys", offer_with_preset(section)}));
    }
    return sections;
}

bool syrisc_draft_read(struct syrisc_draft *self, const char *path, const struct syrisc_texts *settings,
                       struct syrisc_error *err)
{
    const char *slash = strrchr(path, '/');
    char *folder = syrisc_format(err, "%.*s", slash ? (int)SYRISC_MAX(slash - path, 1) : 0, path);
    bool ok = folder && (self->text = syrisc_text_read(path, SYRISC_MAX_SCENE_BYTES, err)) &&
              (self->written = syrisc_document_parse(self->text, path, folder, err)) &&
              (self->document = syrisc_document_copy(self->written, err));
    free(folder);
    for (size_t i = 0; ok && i < settings->count; i++)
        ok = syrisc_scene_apply(&(struct syrisc_scene){.document = self->document}, settings->items[i], err);
    const struct syrisc_section *simulation;
    return ok && syrisc_document_single(self->document, "simulation", &simulation, err) &&
           (simulation || syrisc_document_add(self->document, syrisc_substring_of("simulation"), 0, err)) &&
           ((self->sections = offer_sections(self->document)) || syrisc_fail(err, "out of host memory"));
}

void syrisc_draft_clear(struct syrisc_draft *self)
{
    free(self->text);
    syrisc_document_destroy(self->written);
    syrisc_document_destroy(self->document);
    json_decref(self->sections);
    *self = (struct syrisc_draft){0};
}

/* An entry keeps its line, for messages. */
static bool set_entry(struct syrisc_section *section, const char *key, char *value, struct syrisc_error *err)
{
    const struct syrisc_entry *entry = syrisc_section_find(section, key);
    if (entry) {
        free(entry->value);
        section->entries[entry - section->entries].value = value;
        return true;
    }
    bool ok =
        syrisc_section_add(section, syrisc_substring_of(key), syrisc_substring_of(value), section->line, err);
    free(value);
    return ok;
}

bool syrisc_draft_set(struct syrisc_draft *self, const size_t place[3], double value,
                      struct syrisc_error *err)
{
    json_t *section = json_array_get(self->sections, place[0]),
           *key = json_array_get(json_object_get(section, "keys"), place[1]);
    json_t *numbers = json_object_get(key, "numbers");
    if (place[2] >= json_array_size(numbers))
        return syrisc_refuse(err, "the scene has no such number");
    for (size_t i = 0; i < json_array_size(numbers); i++) {
        json_t *number = json_array_get(numbers, i);
        if ((i == place[2] || json_is_null(json_object_get(number, "value"))) &&
            json_object_set_new(number, "value", syrisc_json_number(value)))
            return syrisc_fail(err, "out of host memory");
    }
    json_object_set_new(key, "is_set", json_true());
    char *text = syrisc_numbers_join(numbers, err);
    return text &&
           set_entry(&self->document->sections[(size_t)json_number_value(json_object_get(section, "index"))],
                     json_string_value(json_object_get(key, "name")), text, err);
}

/* Walks the file's text. */
struct copier {
    struct syrisc_string out;
    const char *rest;
    int line; /* that `rest` begins */
};

static void copy_lines_before(struct copier *self, int line)
{
    for (; self->line < line && *self->rest; self->line++) {
        size_t length = strcspn(self->rest, "\n");
        syrisc_string_printf(&self->out, "%.*s\n", (int)length, self->rest);
        self->rest += length + (self->rest[length] != '\0');
    }
}

/* Drops the line for a NULL `value`. */
static void change_line(struct copier *self, const struct syrisc_entry *written, const char *value)
{
    copy_lines_before(self, written->line);
    const char *end = self->rest + strcspn(self->rest, "\n");
    const char *old = strstr(self->rest + strcspn(self->rest, "=:") + 1, written->value),
               *after = old + strlen(written->value);
    if (value)
        syrisc_string_printf(&self->out, "%.*s%s%.*s\n", (int)(old - self->rest), self->rest, value,
                             (int)(end - after), after);
    self->rest = end + (*end != '\0');
    self->line++;
}

char *syrisc_draft_text(const struct syrisc_draft *self, struct syrisc_error *err)
{
    struct copier copier = {.rest = self->text, .line = 1};
    for (size_t s = 0; s < self->document->count; s++) {
        const struct syrisc_section *section = &self->document->sections[s],
                                    *written = s < self->written->count ? &self->written->sections[s] : NULL;
        for (size_t i = 0; written && i < written->count; i++) {
            const struct syrisc_entry *entry = syrisc_section_find(section, written->entries[i].key);
            change_line(&copier, &written->entries[i], entry ? entry->value : NULL);
        }
        copy_lines_before(&copier, written ? written->line + 1 : INT32_MAX);
        if (!written && (section->count || strcmp(section->type, "simulation") != 0))
            syrisc_string_printf(&copier.out, "\n[%s%s%s]\n", section->type, section->name ? " " : "",
                                 section->name ? section->name : "");
        for (size_t i = 0; i < section->count; i++)
            if (!syrisc_section_find(written, section->entries[i].key))
                syrisc_string_printf(&copier.out, "%s = %s\n", section->entries[i].key,
                                     section->entries[i].value);
    }
    copy_lines_before(&copier, INT32_MAX);
    return syrisc_string_finish(&copier.out, err);
}
