#include "scene/seed.h"
#include "base/hash.h"
#include "base/memory.h"
#include "bodies/body.h"
#include "io/text.h"
#include "scene/topics.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* Without `noise`, an image and its noiseless twin have the same zingers and jitter. */
static bool is_physics(const char *section, const char *key)
{
    static const char *const others[][2] = {
        {"source", "energy_resolution"}, {"source", "points"}, {"detector", "noise"}, {"scan", "substeps"}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(others); i++)
        if (!strcmp(section, others[i][0]) && !strcmp(key, others[i][1]))
            return false;
    return strcmp(section, "simulation") != 0 && strcmp(section, "output") != 0;
}

/* Rounded, since 100 um and 0.1 mm may differ in their last bit. */
static uint64_t hash_numbers(const double *values, size_t count)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++) {
        char digits[32];
        snprintf(digits, sizeof digits, "%.11e", values[i] + 0.0);
        for (const char *digit = digits; *digit; digit++)
            if (isalnum((unsigned char)*digit) || *digit == '-') /* the locale decides the point */
                hash = syrisc_hash(hash, digit, 1);
    }
    return hash;
}

/* A file counts by its contents, which are hashed apart. */
static bool is_input_file(const char *words, const char *folder, const struct syrisc_inputs *inputs)
{
    struct syrisc_error refusal;
    char *path = syrisc_path_join(folder, words, &refusal);
    bool is_input = path && !syrisc_inputs_spare(inputs, path, &refusal);
    free(path);
    return is_input;
}

static uint64_t hash_words(uint64_t hash, const char *words, const char *folder,
                           const struct syrisc_inputs *inputs)
{
    if (is_input_file(words, folder, inputs))
        return hash;
    for (; *words; words++)
        if (!isspace((unsigned char)*words))
            hash = syrisc_hash(hash, &(char){(char)tolower((unsigned char)*words)}, 1);
    return hash;
}

/* What follows a colon picks a dataset within the file. */
static uint64_t hash_path(const char *path)
{
    struct stat status;
    const char *colon = strrchr(path, ':');
    return colon && !strstr(path, SYRISC_MEMORY_PREFIX) && stat(path, &status) != 0
               ? syrisc_hash_text(0, colon)
               : 0;
}

/* False where the text is no value of this key. */
static bool hash_value(const struct syrisc_key *key, const char *text, const char *folder,
                       const struct syrisc_inputs *inputs, uint64_t *hash)
{
    union {
        double reals[3];
        long wholes[3];
        int choice;
        char *words;
        struct syrisc_list list;
        struct syrisc_texts texts;
    } value;
    memset(&value, 0, sizeof value);
    struct syrisc_key table[2] = {*key};
    struct syrisc_error ignored;
    table->offset = 0;
    bool ok = syrisc_key_parse(table, text, folder, &value, &ignored);
    *hash = 0;
    if (key->form == SYRISC_LIST)
        *hash = hash_numbers(value.list.values, value.list.count);
    else if (key->form == SYRISC_SCALAR || key->form == SYRISC_PAIR || key->form == SYRISC_TRIPLE)
        *hash = hash_numbers(value.reals, 3);
    else if (syrisc_form_is_whole(key->form))
        *hash = syrisc_hash(0, value.wholes, sizeof value.wholes);
    else if (key->form == SYRISC_SWITCH || key->form == SYRISC_CHOICE)
        *hash = (uint64_t)value.choice;
    else if (key->form == SYRISC_WORDS_LIST)
        for (size_t i = 0; i < value.texts.count; i++)
            *hash = hash_words(*hash + 1, value.texts.items[i], folder, inputs);
    else if (value.words)
        *hash =
            key->form == SYRISC_WORDS ? hash_words(0, value.words, folder, inputs) : hash_path(value.words);
    syrisc_keys_release(table, &value);
    return ok;
}

struct topics {
    struct syrisc_topic *items;
    size_t count, capacity;
};

/* 0 for a key that states its default. */
static uint64_t hash_entry(const struct syrisc_section *section, const struct syrisc_entry *entry,
                           const struct topics *topics, const struct syrisc_inputs *inputs)
{
    uint64_t value, usual;
    for (const struct syrisc_topic *topic = topics->items; topic < topics->items + topics->count; topic++) {
        if (strcmp(topic->section, section->type) != 0 &&
            !(strcmp(topic->section, "body") == 0 && syrisc_is_body_type(section->type)))
            continue;
        for (const struct syrisc_key *key = topic->keys; key->name; key++) {
            if (strcmp(key->name, entry->key) != 0 ||
                !hash_value(key, entry->value, section->folder, inputs, &value))
                continue;
            const char *fallback = key->fallback ? key->fallback : key->keyword;
            bool is_default = fallback && hash_value(key, fallback, "", inputs, &usual) && value == usual;
            return is_default ? 0 : syrisc_hash_text(value, entry->key);
        }
    }
    return syrisc_hash_text(hash_words(0, entry->value, section->folder, inputs), entry->key);
}

bool syrisc_scene_seed(const struct syrisc_document *document, const struct syrisc_inputs *inputs, long *seed,
                       struct syrisc_error *err)
{
    struct topics topics = {0};
    for (struct syrisc_topic topic; syrisc_scene_topic(topics.count, &topic);) {
        if (!syrisc_reserve(&topics.items, &topics.capacity, topics.count + 1, sizeof topic, err)) {
            free(topics.items);
            return false;
        }
        topics.items[topics.count++] = topic;
    }
    uint64_t hash = 0; /* sums, so that order does not count */
    for (const struct syrisc_section *section = document->sections;
         section < document->sections + document->count; section++) {
        uint64_t sum = 0;
        for (size_t i = 0; i < section->count; i++)
            if (is_physics(section->type, section->entries[i].key))
                sum += hash_entry(section, &section->entries[i], &topics, inputs);
        if (sum && section->name && !syrisc_is_body_type(section->type))
            sum = hash_words(sum, section->name, section->folder, inputs);
        hash += sum ? syrisc_hash_text(sum, section->type) : 0;
    }
    free(topics.items);
    bool ok = syrisc_inputs_hash(inputs, &hash, err);
    *seed = (long)(hash & LONG_MAX);
    return ok;
}
