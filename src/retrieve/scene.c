#include "retrieve/scene.h"

#include "api/scene.h"
#include "output/name.h"

#include <math.h>
#include <stdlib.h>

bool syrisc_use_recorded_scene(const struct syrisc_retrieval *retrieval,
                               bool (*use)(void *user, struct syrisc_scene *scene, struct syrisc_error *err),
                               void *user, struct syrisc_error *err)
{
    const char *input = retrieval->options->input;
    struct syrisc_path beside = syrisc_path("%.*s", syrisc_name_parse(input).folder_length, input);
    bool ok = false;
    for (int i = !beside.text[0]; !ok && i < 2; i++) {
        struct syrisc_scene scene = {.document = syrisc_document_parse(retrieval->measured.dataset->scene,
                                                                       "scene", i ? "" : beside.text, err)};
        ok = scene.document && use(user, &scene, err);
        syrisc_document_destroy(scene.document);
    }
    return ok;
}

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
