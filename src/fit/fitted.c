/* The scene with the fitted values. */
#include "base/memory.h"
#include "fit/fit.h"
#include "io/save.h"
#include "io/text.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>

static char *real_folder(const char *folder, struct syrisc_error *err)
{
    char *real = realpath(*folder ? folder : ".", NULL);
    if (!real)
        syrisc_fail(err, "%s: %s", folder, strerror(errno));
    char *closed = real ? syrisc_format(err, "%s%s", real, real[1] ? "/" : "") : NULL;
    free(real);
    return closed;
}

/* What leads from the folder of `path` to the other folder: nothing, or names that end with a slash. */
static char *way_between(const char *path, const char *folder, struct syrisc_error *err)
{
    char *copy = syrisc_strdup(path, err), *from = copy ? real_folder(dirname(copy), err) : NULL;
    char *to = from ? real_folder(folder, err) : NULL;
    struct syrisc_string way = {0};
    size_t shared = 0;
    for (size_t i = 0; to && from[i] && from[i] == to[i]; i++)
        shared = from[i] == '/' ? i + 1 : shared;
    for (size_t i = shared; to && from[i]; i++)
        syrisc_string_printf(&way, "%s", from[i] == '/' ? "../" : "");
    if (to)
        syrisc_string_printf(&way, "%s", to + shared);
    char *text = to ? syrisc_string_finish(&way, err) : NULL;
    free(copy);
    free(from);
    free(to);
    return text;
}

/* A word such as a material's name is a path if the scene has read that file. */
static bool was_read(const struct syrisc_experiment *experiment, const char *word, bool *answer,
                     struct syrisc_error *err)
{
    char *path = syrisc_path_join(experiment->document->folder, word, err);
    char *real = path ? realpath(path, NULL) : NULL;
    const struct syrisc_texts *files = &experiment->inputs.files;
    for (size_t i = 0; real && i < files->count; i++)
        *answer |= !strcmp(files->items[i], path) || !strcmp(files->items[i], real);
    free(real);
    free(path);
    return path != NULL;
}

static bool move_entry(const struct syrisc_experiment *experiment, const struct syrisc_key *key,
                       const char *way, struct syrisc_entry *entry, struct syrisc_error *err)
{
    bool is_list = key->form == SYRISC_WORDS_LIST, has_moved = false;
    const struct syrisc_key words = {key->name, is_list ? SYRISC_WORDS_LIST : SYRISC_WORDS, .offset = 0};
    struct syrisc_texts items = {0};
    char *only = NULL;
    bool ok = syrisc_key_parse(&words, entry->value, "", is_list ? (void *)&items : &only, err) &&
              (is_list || syrisc_texts_add(&items, err, "%s", only));
    struct syrisc_string value = {0};
    for (size_t i = 0; ok && i < items.count; i++) {
        const char *item = items.items[i], *colon = is_list ? strchr(item, ':') : NULL;
        const char *name = colon ? colon + 1 + strspn(colon + 1, " ") : item; /* after a label */
        bool is_path = key->form == SYRISC_INPUT_PATH;
        ok = was_read(experiment, name, &is_path, err);
        is_path &= *name != '/' && strncmp(name, SYRISC_MEMORY_PREFIX, strlen(SYRISC_MEMORY_PREFIX)) != 0;
        const char *quote = !strpbrk(item, ",;#") && !strpbrk(way, ",;#") ? ""
                            : strchr(item, '"') || strchr(way, '"')       ? "'"
                                                                          : "\"";
        syrisc_string_printf(&value, "%s%s%.*s%s%s%s", i ? ", " : "", quote, (int)(name - item), item,
                             is_path ? way : "", name, quote);
        has_moved |= is_path;
    }
    char *text = syrisc_string_finish(&value, err);
    ok = ok && text;
    if (ok && has_moved) {
        free(entry->value);
        entry->value = text;
    } else {
        free(text);
    }
    free(only);
    syrisc_texts_clear(&items);
    return ok;
}

/* Input paths start at the scene's folder, so a scene that is saved elsewhere needs others. */
static bool move_paths(const struct syrisc_experiment *experiment, struct syrisc_document *document,
                       const char *path, struct syrisc_error *err)
{
    char *way = way_between(path, document->folder, err);
    bool ok = way != NULL;
    for (size_t i = 0; ok && *way && i < document->count; i++) {
        struct syrisc_section *section = &document->sections[i];
        for (size_t j = 0; ok && j < section->count && strcmp(section->type, "output") != 0; j++) {
            const struct syrisc_key *key = syrisc_key_of(section, section->entries[j].key);
            ok = !key || key->form < SYRISC_WORDS ||
                 move_entry(experiment, key, way, &section->entries[j], err);
        }
    }
    free(way);
    return ok;
}

char *syrisc_fit_scene(const struct syrisc_fit *self, const char *path, struct syrisc_error *err)
{
    const struct syrisc_experiment *experiment = self->model.run->experiment;
    struct syrisc_document *document = syrisc_document_copy(experiment->document, err);
    char *sections = document && syrisc_unknowns_apply(&self->unknowns, self->values, document, err) &&
                             (!path || move_paths(experiment, document, path, err))
                         ? syrisc_document_text(document, err)
                         : NULL;
    syrisc_document_destroy(document);
    if (!sections)
        return NULL;
    struct syrisc_string text = {0};
    syrisc_string_printf(&text, "; Fitted by syrisc.%s The RMS difference from the measurement is %.4g.\n",
                         self->failure ? " It has not converged." : "", syrisc_fit_rms(self));
    if (self->unknowns.count > self->unknowns.of_scene)
        syrisc_string_printf(&text, "; The measurement is %.8g times this scene's image, plus %.8g.\n",
                             syrisc_fit_scale(self, self->values), syrisc_fit_offset(self, self->values));
    syrisc_string_printf(&text, "\n%s", sections);
    free(sections);
    char *whole = syrisc_string_finish(&text, err), *marked = whole ? syrisc_marked_scene(whole, err) : NULL;
    free(whole);
    return marked;
}
