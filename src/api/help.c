/* The key reference, written from the tables that also drive the parser. */
#include "api/report.h"
#include "bodies/body.h"
#include "keys/reference.h"
#include "scene/topics.h"

#include <string.h>

enum { MOST_TOPICS = 128 }; /* that later ones refer to */

/* Whether the topic is the first of its section. */
static bool opens_section(size_t index, const struct syrisc_topic *topic)
{
    struct syrisc_topic before;
    return !index || !syrisc_scene_topic(index - 1, &before) || strcmp(before.section, topic->section) != 0;
}

static void list_sections(struct syrisc_string *out)
{
    struct syrisc_topic topic;
    syrisc_string_printf(out, "Sections of a scene (syrisc help SECTION gives the keys):\n");
    for (size_t i = 0; syrisc_scene_topic(i, &topic); i++)
        if (opens_section(i, &topic)) {
            syrisc_string_printf(out, "  %s", topic.section);
            syrisc_write_paragraph(out, 16, topic.help);
        }
}

static void write_preface(struct syrisc_string *out)
{
    syrisc_string_printf(out, "# Keys\n\nThis page is the output of `syrisc help --markdown`. "
                              "[The scene file](scene.md) explains the syntax, and\n`syrisc help SECTION` "
                              "adds the bounds of each number. A **bold** value is the default, and "
                              "\"Unset\" says what holds\nwithout the key.\n\nSections:");
    struct syrisc_topic topic;
    for (size_t i = 0; syrisc_scene_topic(i, &topic); i++)
        if (opens_section(i, &topic))
            syrisc_string_printf(out, "%s\n[%s](#%s)", i ? "," : "", topic.section, topic.section);
    syrisc_string_printf(out, ".\n\nThese are the common units:\n\n");
    const struct syrisc_dimension_words *words;
    for (int i = 0; (words = syrisc_dimension_words((enum syrisc_dimension)i)); i++)
        syrisc_string_printf(out, "- %s: %s\n", strchr(words->noun, ' ') + 1, words->units);
}

/* "tube" gives the keys of every source and those of a tube. */
static bool find_subject(const char *word, struct syrisc_topic *subject, struct syrisc_error *err)
{
    struct syrisc_suggestion suggestion = {.word = word};
    struct syrisc_topic topic;
    *subject = (struct syrisc_topic){0};
    for (size_t i = 0; syrisc_scene_topic(i, &topic); i++) {
        if (!strcasecmp(word, topic.section)) {
            *subject = (struct syrisc_topic){.section = topic.section};
            return true;
        }
        if (topic.variant && !subject->section && !strcasecmp(word, topic.variant))
            *subject = topic;
        syrisc_suggestion_offer(&suggestion, topic.section);
        if (topic.variant)
            syrisc_suggestion_offer(&suggestion, topic.variant);
    }
    if (!subject->section && suggestion.best)
        return syrisc_refuse(err, "there is no section \"%s\"; did you mean %s?", word, suggestion.best);
    return subject->section || syrisc_refuse(err, "there is no section \"%s\"; syrisc help lists them", word);
}

static bool concerns(const struct syrisc_topic *topic, const struct syrisc_topic *subject)
{
    return !subject->section ||
           (!strcmp(topic->section, subject->section) &&
            (!subject->variant || !topic->variant || !strcmp(topic->variant, subject->variant)));
}

static void write_topics(const struct syrisc_topic *subject, enum syrisc_format format, json_t **list,
                         struct syrisc_string *out)
{
    struct syrisc_topic topic, written[MOST_TOPICS];
    for (size_t i = 0, count = 0; syrisc_scene_topic(i, &topic); i++) {
        if (!concerns(&topic, subject))
            continue;
        if (format == SYRISC_AS_JSON)
            syrisc_json_add(list, syrisc_topic_json(&topic));
        else
            syrisc_topic_write(&topic, format, written, count, opens_section(i, &topic), out);
        if (count < MOST_TOPICS)
            written[count++] = topic;
    }
}

char *syrisc_help(const char *section, enum syrisc_format format, struct syrisc_error *error)
{
    struct syrisc_topic subject = {0};
    if (!syrisc_report_check_format(format, SYRISC_AS_MARKDOWN, error))
        return NULL;
    if (section && !find_subject(section, &subject, error))
        return NULL;
    struct syrisc_string out = {0};
    if (!section && format == SYRISC_AS_TEXT) {
        list_sections(&out);
        return syrisc_string_finish(&out, error);
    }
    if (!section && format == SYRISC_AS_MARKDOWN)
        write_preface(&out);
    json_t *list = format == SYRISC_AS_JSON ? json_array() : NULL;
    write_topics(&subject, format, &list, &out);
    if (subject.section && syrisc_is_body_type(subject.section))
        write_topics(&(struct syrisc_topic){.section = "body"}, format, &list, &out);
    return format == SYRISC_AS_JSON ? syrisc_json_finish(list, error) : syrisc_string_finish(&out, error);
}
