/* Sections and options into the structs that their key tables describe. */
#include "base/memory.h"
#include "keys/internal.h"

#include <stdio.h>
#include <string.h>

static const struct syrisc_key *find_key(const struct syrisc_key *keys, struct syrisc_substring name)
{
    for (const struct syrisc_key *key = keys; key && key->name; key++)
        if (syrisc_substring_is(name, key->name))
            return key;
    return NULL;
}

static bool is_bound(const struct syrisc_binding *bindings, const char *name)
{
    for (const struct syrisc_binding *binding = bindings; binding->keys; binding++)
        if (find_key(binding->keys, syrisc_substring_of(name)))
            return true;
    return false;
}

static bool refuse_unknown(const struct syrisc_binding *bindings, const char *name, const char *noun,
                           struct syrisc_error *err)
{
    struct syrisc_suggestion suggestion = {.word = name};
    struct syrisc_string all = {0};
    for (const struct syrisc_binding *binding = bindings; binding->keys; binding++)
        for (const struct syrisc_key *key = binding->keys; key->name; key++) {
            syrisc_suggestion_offer(&suggestion, key->name);
            syrisc_string_printf(&all, "%s%s", all.length ? ", " : "", key->name);
        }
    char *names = syrisc_string_finish(&all, err);
    if (suggestion.best)
        syrisc_refuse(err, "unknown %s; did you mean %s?", noun, suggestion.best);
    else if (names)
        syrisc_refuse(err, "unknown %s; here there are: %s", noun, *names ? names : "none");
    free(names);
    return false;
}

bool syrisc_keys_check_type(const struct syrisc_section *section, const struct syrisc_binding *bindings,
                            const char *type, bool (*topic_at)(size_t index, struct syrisc_topic *topic),
                            struct syrisc_error *err)
{
    for (size_t i = 0; section && i < section->count; i++) {
        const char *name = section->entries[i].key;
        if (is_bound(bindings, name))
            continue;
        char owners[128] = "";
        struct syrisc_topic topic;
        for (size_t j = 0; topic_at(j, &topic); j++) {
            size_t length = strlen(owners);
            if (topic.variant && find_key(topic.keys, syrisc_substring_of(name)))
                snprintf(owners + length, sizeof owners - length, "%s%s", length ? " or " : "",
                         topic.variant);
        }
        if (*owners)
            return syrisc_section_refuse(section, name, err, "this key goes with type = %s, not with %s",
                                         owners, type);
    }
    return true;
}

static bool fill_default(const struct syrisc_key *key, void *target, struct syrisc_error *err)
{
    if (key->fallback && *key->fallback)
        return syrisc_key_parse(key, key->fallback, "", target, err);
    syrisc_key_blank(key, target);
    if (key->fallback || key->absent)
        return true;
    return syrisc_refuse(err, "it is required, but missing. %s", key->help ? key->help : "");
}

bool syrisc_keys_read(const struct syrisc_section *section, const struct syrisc_binding *bindings,
                      struct syrisc_error *err)
{
    /* A misspelt key comes first: it is the likely cause of a missing one. */
    for (size_t i = 0; section && i < section->count; i++) {
        const char *name = section->entries[i].key;
        if (!is_bound(bindings, name))
            return refuse_unknown(bindings, name, "key", err) || syrisc_section_locate(section, name, err);
    }
    for (const struct syrisc_binding *binding = bindings; binding->keys; binding++)
        for (const struct syrisc_key *key = binding->keys; key->name; key++) {
            const struct syrisc_entry *entry = syrisc_section_find(section, key->name);
            if (section && entry ? !syrisc_key_parse(key, entry->value, section->folder, binding->target, err)
                                 : !fill_default(key, binding->target, err))
                return syrisc_section_locate(section, key->name, err);
        }
    return true;
}

static struct syrisc_substring option_name(const char *option)
{
    return syrisc_substring_trim((struct syrisc_substring){option, strcspn(option, "=")});
}

static bool locate_option(struct syrisc_substring name, struct syrisc_error *err)
{
    char flag[64];
    snprintf(flag, sizeof flag, "%.*s", SYRISC_SUBSTRING_SHOWN(name));
    for (char *at = flag; (at = strchr(at, '_'));)
        *at = '-';
    return syrisc_error_prefix(err, "--%s", flag);
}

static bool check_option(const char *option, const struct syrisc_key *keys, struct syrisc_error *err)
{
    struct syrisc_substring name = option_name(option);
    if (find_key(keys, name))
        return strchr(option, '=') || syrisc_refuse(err, "an option is written key=value");
    char word[64];
    snprintf(word, sizeof word, "%.*s", SYRISC_SUBSTRING_SHOWN(name));
    return refuse_unknown((const struct syrisc_binding[]){{keys, NULL}, {0}}, word, "option", err);
}

static bool read_option(const char *const *options, const struct syrisc_key *key, void *target,
                        struct syrisc_error *err)
{
    bool given = false;
    for (const char *const *option = options; option && *option; option++) {
        if (!syrisc_substring_is(option_name(*option), key->name))
            continue;
        const char *value = *option + strcspn(*option, "=") + 1;
        bool ok =
            !*value ? syrisc_refuse(err, "the value is missing")
            : key->form == SYRISC_WORDS_LIST
                ? syrisc_texts_add((struct syrisc_texts *)((char *)target + key->offset), err, "%s", value)
            : given ? syrisc_refuse(err, "it is given twice")
                    : syrisc_key_parse(key, value, "", target, err);
        if (!ok)
            return false;
        given = true;
    }
    return given || fill_default(key, target, err);
}

bool syrisc_options_read(const char *const *options, const struct syrisc_key *keys, void *target,
                         struct syrisc_error *err)
{
    for (const char *const *option = options; option && *option; option++)
        if (!check_option(*option, keys, err))
            return locate_option(option_name(*option), err);
    for (const struct syrisc_key *key = keys; key && key->name; key++)
        if (!read_option(options, key, target, err))
            return locate_option(syrisc_substring_of(key->name), err);
    return true;
}
