#include "keys/reference.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE_WIDTH = 100, KEY_WIDTH = 22 };

static const struct {
    const char *name, *words, *plural;
    bool numeric;
} forms[] = {
    [SYRISC_SCALAR] = {"scalar", "", "", true},
    [SYRISC_PAIR] = {"pair", "one value or two: ", " pair", true},
    [SYRISC_TRIPLE] = {"triple", "x, y, z: ", " triple", true},
    [SYRISC_LIST] = {"list", "a list or range: ", " list", true},
    [SYRISC_WHOLE] = {"whole", "", "", true},
    [SYRISC_WHOLE_PAIR] = {"whole_pair", "one value or two: ", " pair", true},
    [SYRISC_WHOLE_TRIPLE] = {"whole_triple", "x, y, z: ", " triple", true},
    [SYRISC_SWITCH] = {"switch", "on or off", "", false},
    [SYRISC_CHOICE] = {"choice", "", "", false},
    [SYRISC_WORDS] = {"words", "text", "", false},
    [SYRISC_INPUT_PATH] = {"path", "a file", "", false},
    [SYRISC_WORDS_LIST] = {"words_list", "a list", "", false},
};

void syrisc_write_paragraph(struct syrisc_string *out, size_t indent, const char *text)
{
    size_t column = 0;
    while (column < out->length && out->data[out->length - column - 1] != '\n')
        column++;
    for (bool first = true; *text; first = false) {
        size_t length = strcspn(text, " ");
        if (first ? column && column >= indent : column + 1 + length > PAGE_WIDTH) {
            syrisc_string_printf(out, "\n");
            column = 0;
        }
        size_t gap = column > indent ? 1 : indent - column;
        syrisc_string_printf(out, "%*s%.*s", (int)gap, "", (int)length, text);
        column += gap + length;
        text += length + strspn(text + length, " ");
    }
    syrisc_string_printf(out, "\n");
}

static void write_number_kind(const struct syrisc_key *key, struct syrisc_string *out)
{
    syrisc_string_printf(out, "%s",
                         syrisc_form_is_whole(key->form)   ? "a whole number"
                         : key->dimension == SYRISC_NUMBER ? "a number"
                                                           : syrisc_dimension_words(key->dimension)->noun);
    if (key->least != 0)
        syrisc_string_printf(out, " from %s", syrisc_show_quantity(key->least, key->dimension).text);
    else if (key->sign != SYRISC_ANY_SIGN)
        syrisc_string_printf(out, key->sign == SYRISC_POSITIVE ? " above 0" : " from 0");
    if (key->most != 0)
        syrisc_string_printf(out, " up to %s", syrisc_show_quantity(key->most, key->dimension).text);
}

/* Such as "x, y, z: a length above 0". */
static void write_kind(const struct syrisc_key *key, struct syrisc_string *out)
{
    syrisc_string_printf(out, "%s", forms[key->form].words);
    if (forms[key->form].numeric)
        write_number_kind(key, out);
    for (const char *const *choice = key->choices; choice && *choice; choice++)
        syrisc_string_printf(out, "%s%s", choice == key->choices ? "" : choice[1] ? ", " : " or ", *choice);
    if (key->keyword)
        syrisc_string_printf(out, ", or %s", key->keyword);
}

static void write_text_key(const struct syrisc_key *key, struct syrisc_string *out)
{
    struct syrisc_string line = {0};
    syrisc_string_printf(&line, "Takes ");
    write_kind(key, &line);
    if (key->fallback || key->absent)
        syrisc_string_printf(&line, ". %s: %s.", key->fallback ? "Default" : "Left out",
                             key->fallback ? key->fallback : key->absent);
    else
        syrisc_string_printf(&line, ". Required.");
    syrisc_string_printf(out, "  %s", key->name);
    syrisc_write_paragraph(out, KEY_WIDTH, key->help);
    if (line.failed)
        out->failed = true;
    else
        syrisc_write_paragraph(out, KEY_WIDTH, line.data);
    free(line.data);
}

static void write_text(const struct syrisc_topic *topic, bool opens, struct syrisc_string *out)
{
    if (opens)
        syrisc_string_printf(out, "%s[%s]\n", out->length ? "\n" : "", topic->section);
    else
        syrisc_string_printf(out, "\n");
    if (topic->variant)
        syrisc_string_printf(out, "[%s] %s\n", topic->section, topic->variant);
    syrisc_write_paragraph(out, 0, topic->help);
    for (const struct syrisc_key *key = topic->keys; key && key->name; key++)
        write_text_key(key, out);
}

static void write_escaped(const char *before, const char *text, const char *after, struct syrisc_string *out)
{
    syrisc_string_printf(out, "%s", before);
    for (bool in_code = false; *text; text++) {
        in_code ^= *text == '`';
        syrisc_string_printf(out, "%s%c", strchr(in_code ? "|" : "|*<", *text) ? "\\" : "", *text);
    }
    syrisc_string_printf(out, "%s", after);
}

static bool is_same(const char *a, const char *b)
{
    return a && b ? !strcmp(a, b) : a == b;
}

static void write_value(const char *before, const char *value, const struct syrisc_key *key,
                        struct syrisc_string *out)
{
    const char *bold = is_same(value, key->fallback) ? "**" : "";
    syrisc_string_printf(out, "%s%s`%s`%s", before, bold, value, bold);
}

/* Such as "length pair, `auto`". The bounds are left to the text form. */
static void write_brief_number(const struct syrisc_key *key, struct syrisc_string *out)
{
    bool default_has_unit = key->fallback && isalpha((unsigned char)key->fallback[strlen(key->fallback) - 1]);
    if (default_has_unit && !key->keyword && (key->form == SYRISC_SCALAR || key->form == SYRISC_TRIPLE)) {
        write_value("", key->fallback, key, out); /* which shows the kind */
        return;
    }
    const char *noun = strchr(syrisc_dimension_words(key->dimension)->noun, ' ') + 1;
    syrisc_string_printf(out, "%s%s",
                         syrisc_form_is_whole(key->form)   ? "integer"
                         : key->dimension == SYRISC_NUMBER ? "number"
                                                           : noun,
                         forms[key->form].plural);
    if (key->keyword)
        write_value(", ", key->keyword, key, out);
    if (key->fallback && !is_same(key->fallback, key->keyword))
        write_value(", ", key->fallback, key, out);
}

/* What the key takes, with its default in bold. */
static void write_brief_kind(const struct syrisc_key *key, struct syrisc_string *out)
{
    const char *const *choices =
        key->form == SYRISC_SWITCH ? (const char *const[]){"on", "off", NULL} : key->choices;
    if (forms[key->form].numeric) {
        write_brief_number(key, out);
    } else if (choices) {
        for (const char *const *choice = choices; *choice; choice++)
            write_value(choice == choices ? "" : ", ", *choice, key, out);
    } else {
        const char *noun = strchr(forms[key->form].words, ' ');
        syrisc_string_printf(out, "%s", noun ? noun + 1 : forms[key->form].words);
        if (key->fallback)
            write_value(", ", key->fallback, key, out);
    }
    if (!key->fallback && !key->absent)
        syrisc_string_printf(out, "; required");
}

static void write_absence(const char *absent, struct syrisc_string *out)
{
    /* That a thing is missing without its key goes without saying. */
    if (is_same(absent, "none") || is_same(absent, "not written") || !strncmp(absent, "no ", 3))
        return;
    if (!strncmp(absent, "needed", 6))
        write_escaped(" N", absent + 1, ".", out);
    else
        write_escaped(" Unset: ", absent, ".", out);
}

/* Such as the key2 of a sweep. */
static bool is_numbered(const struct syrisc_key *key)
{
    return isdigit((unsigned char)key->name[strlen(key->name) - 1]);
}

static void write_numbered(const struct syrisc_topic *topic, struct syrisc_string *out)
{
    size_t count = 0;
    for (const struct syrisc_key *key = topic->keys; key && key->name; key++)
        if (is_numbered(key))
            syrisc_string_printf(out, "%s`%s`", count++ ? ", " : "\n", key->name);
    if (count)
        syrisc_string_printf(out, ": Each works like the key without its digit.\n");
}

/* The first of the earlier topics that has the very same key, or `count`. */
static size_t find_twin(const struct syrisc_key *key, const struct syrisc_topic *earlier, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (const struct syrisc_key *other = earlier[i].keys; other && other->name; other++)
            if (is_same(key->name, other->name) && is_same(key->help, other->help) &&
                is_same(key->fallback, other->fallback) && is_same(key->absent, other->absent))
                return i;
    return count;
}

static void write_twins(const struct syrisc_topic *topic, const struct syrisc_topic *earlier, size_t count,
                        struct syrisc_string *out)
{
    for (const struct syrisc_topic *first = earlier; first < earlier + count; first++) {
        size_t twins = 0;
        for (const struct syrisc_key *key = topic->keys; key && key->name; key++)
            if (earlier + find_twin(key, earlier, count) == first)
                syrisc_string_printf(out, "%s`%s`", twins++ ? ", " : "\n", key->name);
        if (twins)
            syrisc_string_printf(out, ": As for [%s](#%s%s%s).\n",
                                 first->variant ? first->variant : first->section, first->section,
                                 first->variant ? "-" : "", first->variant ? first->variant : "");
    }
}

static void write_markdown(const struct syrisc_topic *topic, const struct syrisc_topic *earlier, size_t count,
                           bool opens, struct syrisc_string *out)
{
    if (opens)
        syrisc_string_printf(out, "%s## %s\n", out->length ? "\n" : "", topic->section);
    if (topic->variant)
        syrisc_string_printf(out, "\n### %s: %s\n", topic->section, topic->variant);
    write_escaped("\n", topic->help, "\n", out);
    for (const struct syrisc_key *key = topic->keys; key && key->name; key++) {
        if (find_twin(key, earlier, count) < count || is_numbered(key))
            continue;
        syrisc_string_printf(out, "\n`%s` (", key->name);
        write_brief_kind(key, out);
        write_escaped("): ", key->help, "", out);
        if (!key->fallback && key->absent)
            write_absence(key->absent, out);
        syrisc_string_printf(out, "\n");
    }
    write_numbered(topic, out);
    write_twins(topic, earlier, count, out);
}

static json_t *key_as_json(const struct syrisc_key *key)
{
    static const char *const signs[] = {"any", "not_negative", "positive"};
    bool numeric = forms[key->form].numeric;
    struct syrisc_texts choices = {.items = (char **)key->choices};
    while (key->choices && key->choices[choices.count])
        choices.count++;
    /* A member with a star is left out where it is NULL. */
    return json_pack("{ss ss? ss sb ss? ss? ss? ss* ss* so* so* so*}", "name", key->name, "help", key->help,
                     "form", forms[key->form].name, "required", !key->fallback && !key->absent, "default",
                     key->fallback, "left_out", key->absent, "keyword", key->keyword, "unit",
                     numeric ? syrisc_dimension_words(key->dimension)->stored : NULL, "sign",
                     numeric ? signs[key->sign] : NULL, "least",
                     key->least != 0 ? syrisc_json_number(key->least) : NULL, "most",
                     key->most != 0 ? syrisc_json_number(key->most) : NULL, "choices",
                     choices.count ? syrisc_json_texts(&choices) : NULL);
}

json_t *syrisc_topic_json(const struct syrisc_topic *topic)
{
    json_t *keys = json_array();
    for (const struct syrisc_key *key = topic->keys; key && key->name; key++)
        syrisc_json_add(&keys, key_as_json(key));
    return json_pack("{ss ss? ss? so}", "section", topic->section, "variant", topic->variant, "help",
                     topic->help, "keys", keys);
}

void syrisc_topic_write(const struct syrisc_topic *topic, enum syrisc_format format,
                        const struct syrisc_topic *earlier, size_t count, bool opens,
                        struct syrisc_string *out)
{
    if (format == SYRISC_AS_MARKDOWN)
        write_markdown(topic, earlier, count, opens, out);
    else
        write_text(topic, opens, out);
}
