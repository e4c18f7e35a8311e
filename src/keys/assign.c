#include "keys/assign.h"
#include "base/memory.h"

/* The key's present values: three, or else two. */
static bool read_components(const struct syrisc_document *self, const char *address, struct syrisc_key key,
                            int component, double values[3], size_t *count, struct syrisc_error *err)
{
    const struct syrisc_section *section;
    if (!syrisc_document_find(self, address, &section, err))
        return false;
    const struct syrisc_entry *entry = syrisc_section_find(section, key.name);
    *count = 3;
    if (!entry || syrisc_key_parse(&key, entry->value, "", values, err))
        return true;
    key.form = SYRISC_PAIR;
    *count = 2;
    if (component < 2 && syrisc_key_parse(&key, entry->value, "", values, err))
        return true;
    return syrisc_error_prefix(err, "%s.%s", address, key.name);
}

bool syrisc_document_set_number(struct syrisc_document *self, const char *section, const char *key,
                                int component, double value, enum syrisc_dimension dimension,
                                struct syrisc_error *err)
{
    const struct syrisc_key triple = {.name = key, .form = SYRISC_TRIPLE, .dimension = dimension};
    double values[3] = {0};
    size_t count = 1;
    if (component >= 0 && !read_components(self, section, triple, component, values, &count, err))
        return false;
    values[SYRISC_MAX(component, 0)] = value;
    struct syrisc_string string = {0};
    for (size_t i = 0; i < count; i++)
        syrisc_string_printf(&string, "%s%.17g", i ? ", " : "", values[i]);
    syrisc_string_printf(&string, " %s", syrisc_dimension_words(dimension)->stored);
    char *text = syrisc_string_finish(&string, err);
    bool ok = text && syrisc_document_set(self, section, key, text, err);
    free(text);
    return ok;
}
