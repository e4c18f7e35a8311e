#include "retrieve/scene.h"

#include <math.h>
#include <stdlib.h>

double syrisc_scene_value(const struct syrisc_section *section, const char *name, enum syrisc_form form,
                          enum syrisc_dimension dimension, int component)
{
    const struct syrisc_entry *entry = syrisc_section_find(section, name);
    const struct syrisc_key key = {.name = name, .form = form, .dimension = dimension};
    struct syrisc_error ignored;
    union {
        double values[3];
        struct syrisc_list list;
    } parsed = {0};
    bool ok = entry && syrisc_key_parse(&key, entry->value, "", &parsed, &ignored);
    double value = !ok ? NAN : form == SYRISC_LIST ? parsed.list.values[0] : parsed.values[component];
    if (form == SYRISC_LIST)
        free(parsed.list.values);
    return value;
}
