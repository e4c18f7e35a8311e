/* One value into the member that its key describes. */
#include "base/memory.h"
#include "io/text.h"
#include "keys/internal.h"

#include <errno.h>
#include <math.h>
#include <string.h>

/* Of a form with a fixed number of values; else 0. */
static size_t value_count(enum syrisc_form form)
{
    switch (form) {
    case SYRISC_SCALAR:
    case SYRISC_WHOLE:
        return 1;
    case SYRISC_PAIR:
    case SYRISC_WHOLE_PAIR:
        return 2;
    case SYRISC_TRIPLE:
    case SYRISC_WHOLE_TRIPLE:
        return 3;
    default:
        return 0;
    }
}

static void *member_of(const struct syrisc_key *key, void *target)
{
    return (char *)target + key->offset;
}

static void release_member(const struct syrisc_key *key, void *target)
{
    void *member = member_of(key, target);
    if (key->form == SYRISC_LIST) {
        free(((struct syrisc_list *)member)->values);
        *(struct syrisc_list *)member = (struct syrisc_list){0};
    } else if (key->form == SYRISC_WORDS || key->form == SYRISC_INPUT_PATH) {
        free(*(char **)member);
        *(char **)member = NULL;
    } else if (key->form == SYRISC_WORDS_LIST) {
        syrisc_texts_clear(member);
    }
}

void syrisc_keys_release(const struct syrisc_key *keys, void *target)
{
    for (const struct syrisc_key *key = keys; target && key && key->name; key++)
        release_member(key, target);
}

void syrisc_key_blank(const struct syrisc_key *key, void *target)
{
    void *member = member_of(key, target);
    for (size_t i = 0; i < value_count(key->form); i++) {
        if (syrisc_form_is_whole(key->form))
            ((long *)member)[i] = -1;
        else
            ((double *)member)[i] = NAN;
    }
    if (key->form == SYRISC_SWITCH || key->form == SYRISC_CHOICE)
        *(int *)member = -1;
}

static bool check_number(const struct syrisc_key *key, double value, struct syrisc_error *err)
{
    double least = key->least != 0 ? key->least : -INFINITY, most = key->most != 0 ? key->most : INFINITY;
    if (key->dimension == SYRISC_LENGTH) {
        least = fmax(least, key->sign == SYRISC_POSITIVE ? SYRISC_MIN_LENGTH : -SYRISC_MAX_LENGTH);
        most = fmin(most, SYRISC_MAX_LENGTH);
    }
    bool whole = syrisc_form_is_whole(key->form);
    if (whole) {
        least = fmax(least, -0x1p53);
        most = fmin(most, 0x1p53);
    }
    const char *fault = whole && value != floor(value)                  ? "must be a whole number"
                        : key->sign == SYRISC_POSITIVE && value <= 0    ? "must be greater than 0"
                        : key->sign == SYRISC_NOT_NEGATIVE && value < 0 ? "cannot be negative"
                                                                        : NULL;
    if (fault)
        return syrisc_refuse(err, "it %s, but is %s", fault,
                             syrisc_show_quantity(value, key->dimension).text);
    /* A bound must be reachable through any unit. */
    bool small = value < least - 1e-14 * fabs(least);
    if (small || value > most + 1e-14 * fabs(most))
        return syrisc_refuse(err, "%s is too %s; it must be at %s %s",
                             syrisc_show_quantity(value, key->dimension).text, small ? "small" : "large",
                             small ? "least" : "most",
                             syrisc_show_quantity(small ? least : most, key->dimension).text);
    return true;
}

static bool store_numbers(const struct syrisc_key *key, const struct syrisc_list *list, void *member,
                          struct syrisc_error *err)
{
    static const char *const shapes[] = {"", "one value", "one value, or two (x, y)",
                                         "three values (x, y, z)"};
    size_t count = value_count(key->form);
    if (list->count != count && !(count == 2 && list->count == 1))
        return syrisc_refuse(err, "it takes %s, but has %zu", shapes[count], list->count);
    for (size_t i = 0; i < count; i++) {
        double value = list->values[i % list->count];
        if (syrisc_form_is_whole(key->form))
            ((long *)member)[i] = (long)value;
        else
            ((double *)member)[i] = value;
    }
    return true;
}

/* A seed may have more digits than a double holds. */
static bool parse_long_whole(const struct syrisc_key *key, const char *text, long *member)
{
    if (key->form != SYRISC_WHOLE || key->most != 0 || text[strspn(text, "0123456789")])
        return false;
    errno = 0;
    *member = strtol(text, NULL, 10);
    return !errno && *member >= 1L << 53;
}

static bool parse_numbers(const struct syrisc_key *key, const char *text, void *member,
                          struct syrisc_error *err)
{
    if (parse_long_whole(key, text, member))
        return true;
    struct syrisc_list list = {0};
    bool ok = syrisc_numbers_parse(key, text, &list, err);
    for (size_t i = 0; ok && i < list.count; i++)
        ok = check_number(key, list.values[i], err);
    if (ok && key->form == SYRISC_LIST) {
        *(struct syrisc_list *)member = list;
        return true;
    }
    ok = ok && store_numbers(key, &list, member, err);
    free(list.values);
    return ok;
}

static bool parse_switch(struct syrisc_substring text, int *member, struct syrisc_error *err)
{
    static const char *const words[] = {"off", "on", "no", "yes", "false", "true", "0", "1"};
    for (size_t i = 0; i < SYRISC_COUNT_OF(words); i++)
        if (syrisc_substring_is(text, words[i])) {
            *member = (int)(i % 2);
            return true;
        }
    return syrisc_refuse(err, "\"%.*s\" is neither on nor off", SYRISC_SUBSTRING_SHOWN(text));
}

static bool parse_choice(const struct syrisc_key *key, const char *text, int *member,
                         struct syrisc_error *err)
{
    struct syrisc_suggestion suggestion = {.word = text};
    struct syrisc_substring part = syrisc_substring_of(text);
    for (int i = 0; key->choices[i]; i++) {
        if (syrisc_substring_is(part, key->choices[i])) {
            *member = i;
            return true;
        }
        syrisc_suggestion_offer(&suggestion, key->choices[i]);
    }
    struct syrisc_string all = {0};
    for (int i = 0; key->choices[i]; i++)
        syrisc_string_printf(&all, "%s%s", i ? ", " : "", key->choices[i]);
    char *choices = syrisc_string_finish(&all, err);
    if (choices && suggestion.best)
        syrisc_refuse(err, "\"%.*s\" is not one of %s; did you mean %s?", SYRISC_SUBSTRING_SHOWN(part),
                      choices, suggestion.best);
    else if (choices)
        syrisc_refuse(err, "\"%.*s\" is not one of %s", SYRISC_SUBSTRING_SHOWN(part), choices);
    free(choices);
    return false;
}

static bool is_quote(char character)
{
    return character == '"' || character == '\'';
}

static struct syrisc_substring unquote(struct syrisc_substring text)
{
    if (text.length < 2 || !is_quote(*text.text) ||
        memchr(text.text + 1, *text.text, text.length - 1) != text.text + text.length - 1)
        return text;
    return (struct syrisc_substring){text.text + 1, text.length - 2};
}

static bool parse_words_list(const char *text, struct syrisc_texts *member, struct syrisc_error *err)
{
    for (bool more = true; more; text++) {
        text += strspn(text, " \t");
        const char *closing = is_quote(*text) ? strchr(text + 1, *text) : text;
        if (!closing)
            return syrisc_refuse(err, "a quote (%c) is opened but never closed", *text);
        const char *end = closing + strcspn(closing, ",");
        struct syrisc_substring item =
            unquote(syrisc_substring_trim((struct syrisc_substring){text, (size_t)(end - text)}));
        if (!item.length)
            return syrisc_refuse(err, "an item of the list is empty; remove the stray comma");
        if (!syrisc_texts_add(member, err, "%.*s", (int)item.length, item.text))
            return false;
        more = *end != '\0';
        text = end;
    }
    return true;
}

static bool parse_bare(const struct syrisc_key *key, const char *text, const char *folder, void *member,
                       struct syrisc_error *err)
{
    switch (key->form) {
    case SYRISC_SWITCH:
        return parse_switch(syrisc_substring_of(text), member, err);
    case SYRISC_CHOICE:
        return parse_choice(key, text, member, err);
    case SYRISC_WORDS:
        return (*(char **)member = syrisc_strdup(text, err)) != NULL;
    case SYRISC_INPUT_PATH:
        return (*(char **)member = syrisc_path_join(folder ? folder : "", text, err)) != NULL;
    case SYRISC_WORDS_LIST:
        return parse_words_list(text, member, err);
    default:
        return parse_numbers(key, text, member, err);
    }
}

bool syrisc_key_parse(const struct syrisc_key *key, const char *text, const char *folder, void *target,
                      struct syrisc_error *err)
{
    struct syrisc_substring part = syrisc_substring_trim(syrisc_substring_of(text));
    if (key->keyword && syrisc_substring_is(unquote(part), key->keyword)) {
        syrisc_key_blank(key, target);
        return true;
    }
    if (key->form != SYRISC_WORDS_LIST)
        part = unquote(part);
    if (!part.length)
        return syrisc_refuse(err, "the value is missing");
    char *bare = syrisc_substring_copy(part, err);
    bool ok = bare && parse_bare(key, bare, folder, member_of(key, target), err);
    if (!ok && bare && key->keyword && err->status == SYRISC_BAD_INPUT) {
        struct syrisc_error cause = *err;
        syrisc_refuse(err, "%s (\"%s\" is also allowed)", cause.message, key->keyword);
    }
    free(bare);
    return ok;
}
