/* The examples that stand alone, as scenes to start from. */
#include "base/embedded.h"
#include "base/memory.h"
#include "keys/document.h"

#include <string.h>

#define FOLDER "examples/"
#define EXTENSION ".ini"

static bool names_a_file(const char *value)
{
    const char *dot = strrchr(value, '.');
    return dot && dot[1] && !dot[1 + strspn(dot + 1, "abcdefghijklmnopqrstuvwxyz")];
}

static bool stands_alone(const struct syrisc_embedded_file *file)
{
    struct syrisc_error ignored;
    struct syrisc_document *document = syrisc_document_parse(file->text, file->path, "", &ignored);
    bool alone = document != NULL;
    for (size_t i = 0; alone && i < document->count; i++) {
        const struct syrisc_section *section = &document->sections[i];
        bool reads_files = strcmp(section->type, "output") != 0 && strcmp(section->type, "scan") != 0;
        for (size_t j = 0; reads_files && j < section->count; j++)
            alone &= !strcmp(section->entries[j].key, "camera") || !names_a_file(section->entries[j].value);
    }
    syrisc_document_destroy(document);
    return alone;
}

/* The file's name, with its extension, or NULL if it is no template. */
static const char *template_file(const struct syrisc_embedded_file *file)
{
    if (strncmp(file->path, FOLDER, strlen(FOLDER)) != 0)
        return NULL;
    const char *name = file->path + strlen(FOLDER);
    return !strchr(name, '/') && stands_alone(file) ? name : NULL;
}

static char *list_templates(struct syrisc_error *err)
{
    struct syrisc_string text = {0};
    syrisc_string_printf(&text, "Templates for syrisc init:\n");
    for (const struct syrisc_embedded_file *file = syrisc_embedded_files; file->path; file++) {
        const char *name = template_file(file), *description = file->text + strspn(file->text, "; ");
        if (name)
            syrisc_string_printf(&text, "  %-18.*s %.*s\n", (int)(strlen(name) - strlen(EXTENSION)), name,
                                 (int)strcspn(description, "\n"), description);
    }
    return syrisc_string_finish(&text, err);
}

static char *find_template(const char *wanted, struct syrisc_error *err)
{
    struct syrisc_suggestion suggestion = {.word = wanted};
    for (const struct syrisc_embedded_file *file = syrisc_embedded_files; file->path; file++) {
        const char *name = template_file(file);
        if (name && !strcasecmp(name, wanted))
            return syrisc_strdup(file->text, err);
        if (name)
            syrisc_suggestion_offer(&suggestion, name);
    }
    int stem = (int)(strlen(wanted) - strlen(EXTENSION));
    if (suggestion.best)
        syrisc_refuse(err, "there is no template \"%.*s\"; did you mean %.*s?", stem, wanted,
                      (int)(strlen(suggestion.best) - strlen(EXTENSION)), suggestion.best);
    else
        syrisc_refuse(err, "there is no template \"%.*s\"; syrisc init --list names them", stem, wanted);
    return NULL;
}

char *syrisc_template(const char *name, struct syrisc_error *error)
{
    if (!name)
        return list_templates(error);
    const char *dot = strrchr(name, '.');
    char *wanted = syrisc_format(error, "%s%s", name, dot && !strcasecmp(dot, EXTENSION) ? "" : EXTENSION);
    char *text = wanted ? find_template(wanted, error) : NULL;
    free(wanted);
    return text;
}
