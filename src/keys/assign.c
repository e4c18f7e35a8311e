#include "keys/assign.h"
#include "base/memory.h"

#include <math.h>
#include <string.h>

/* The key's present values, or else its default. An unknown key is left for its section to refuse. */
static bool read_components(const struct syrisc_document *document, const struct syrisc_assignment *self,
                            double values[3], size_t *count, struct syrisc_error *err)
{
    const struct syrisc_section *section;
    if (!syrisc_document_find(document, self->section, &section, err))
        return false;
    const struct syrisc_key *key =
        self->find_key(section ? section->type : self->section, section, self->key, NULL);
    *count = key && (key->form == SYRISC_PAIR || key->form == SYRISC_WHOLE_PAIR) ? 2 : 3;
    if (!key)
        return true;
    if (*count == 3 && key->form != SYRISC_TRIPLE && key->form != SYRISC_WHOLE_TRIPLE)
        return syrisc_refuse(err, "%s has no x, y and z; change its whole value", key->name);
    if ((size_t)self->component >= *count)
        return syrisc_refuse(err, "%s has only x and y", key->name);
    const struct syrisc_entry *entry = syrisc_section_find(section, key->name);
    const char *text = entry ? entry->value : key->fallback;
    /* A width that may be 0, such as a blur, is so where it is left out. */
    if (!text && !key->keyword && key->sign == SYRISC_NOT_NEGATIVE)
        return true;
    const struct syrisc_key plain = {.name = key->name,
                                     .form = *count == 2 ? SYRISC_PAIR : SYRISC_TRIPLE,
                                     .dimension = key->dimension,
                                     .keyword = key->keyword};
    if (text && !syrisc_key_parse(&plain, text, "", values, err))
        return syrisc_error_prefix(err, "%s.%s", self->section, key->name);
    return (text && !isnan(*values)) ||
           syrisc_refuse(err, "the other values of %s are not known; give %s.%s in the scene", key->name,
                         self->section, key->name);
}

/* With no more digits than it takes, since messages and records quote it. */
static bool append_number(struct syrisc_string *string, double value, struct syrisc_error *err)
{
    char *brief = syrisc_format(err, "%.15g", value);
    if (!brief)
        return false;
    syrisc_string_printf(string, "%s%.*g", string->length ? ", " : "",
                         syrisc_strtod(brief, NULL) == value ? 15 : 17, value);
    free(brief);
    return true;
}

bool syrisc_document_assign(struct syrisc_document *self, const struct syrisc_assignment *assignment,
                            struct syrisc_error *err)
{
    double values[3] = {0};
    size_t count = 1;
    if (assignment->component >= 0 && !read_components(self, assignment, values, &count, err))
        return false;
    values[SYRISC_MAX(assignment->component, 0)] = assignment->value;
    struct syrisc_string string = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = append_number(&string, values[i], err);
    syrisc_string_printf(&string, " %s", syrisc_dimension_words(assignment->dimension)->stored);
    char *text = syrisc_string_finish(&string, err);
    ok = ok && text && syrisc_document_set(self, assignment->section, assignment->key, text, err);
    free(text);
    return ok;
}
