#include "api/scene.h"
#include "base/limits.h"
#include "base/memory.h"

#include <string.h>
#include <strings.h>

static struct syrisc_scene *scene_of(struct syrisc_document *document, struct syrisc_error *error)
{
    struct syrisc_scene *self = document ? syrisc_calloc(1, sizeof *self, error) : NULL;
    if (self)
        self->document = document;
    else
        syrisc_document_destroy(document);
    return self;
}

struct syrisc_scene *syrisc_scene_read(const char *path, struct syrisc_error *error)
{
    return scene_of(syrisc_document_read(path, error), error);
}

struct syrisc_scene *syrisc_scene_parse(const char *text, struct syrisc_error *error)
{
    return scene_of(syrisc_document_parse(text, "scene", "", error), error);
}

/* Nothing need be removed from a section that a scene may lack. Any other that is absent is a slip. */
static bool lacks_optional(const struct syrisc_document *document, const char *type)
{
    bool lacks = !strcasecmp(type, "scan") || !strcasecmp(type, "simulation") || !strcasecmp(type, "output");
    for (const struct syrisc_section *section = document->sections;
         section < document->sections + document->count; section++)
        lacks &=
            strcasecmp(section->type, type) != 0 && (!section->name || strcasecmp(section->name, type) != 0);
    return lacks;
}

bool syrisc_scene_set(struct syrisc_scene *scene, const char *section, const char *key, const char *value,
                      struct syrisc_error *error)
{
    if ((!key || !*value) && lacks_optional(scene->document, section))
        return true;
    return key ? syrisc_document_set(scene->document, section, key, value, error)
               : syrisc_document_remove(scene->document, section, error);
}

bool syrisc_scene_attach_array(struct syrisc_scene *scene, const char *name, const void *data,
                               enum syrisc_sample sample, size_t width, size_t height, size_t depth,
                               struct syrisc_error *error)
{
    double values = (double)width * (double)height * (double)depth;
    if (!data || !syrisc_sample_size(sample) || values == 0 || values > (double)SYRISC_MAX_VOXELS)
        return syrisc_refuse(error, "the array %s must hold from 1 to %ld values of a known type", name,
                             SYRISC_MAX_VOXELS);
    const struct syrisc_attachment array = {.name = (char *)name,
                                            .data = data,
                                            .sample = sample,
                                            .width = width,
                                            .height = height,
                                            .depth = depth};
    return syrisc_inputs_attach(&scene->lent, &array, error);
}

bool syrisc_scene_attach_callback(struct syrisc_scene *scene, const char *name,
                                  syrisc_thickness_callback *callback, void *user, struct syrisc_error *error)
{
    if (!callback)
        return syrisc_refuse(error, "the callback %s is NULL", name);
    const struct syrisc_attachment shape = {.name = (char *)name, .callback = callback, .user = user};
    return syrisc_inputs_attach(&scene->lent, &shape, error);
}

void syrisc_scene_destroy(struct syrisc_scene *scene)
{
    if (!scene)
        return;
    syrisc_document_destroy(scene->document);
    syrisc_inputs_clear(&scene->lent);
    free(scene);
}

bool syrisc_scene_apply(struct syrisc_scene *scene, const char *setting, struct syrisc_error *error)
{
    char *section = syrisc_strdup(setting, error);
    if (!section)
        return false;
    char *equals = strchr(section, '='),
         *dot = equals ? memrchr(section, '.', (size_t)(equals - section)) : NULL;
    bool removes = equals && !dot && !equals[1];
    if (dot)
        *dot = '\0';
    if (equals)
        *equals = '\0';
    bool ok = dot || removes ? syrisc_scene_set(scene, section, dot ? dot + 1 : NULL, equals + 1, error)
                             : syrisc_refuse(error, "write SECTION.KEY=VALUE, as in bead.radius=80um");
    free(section);
    return ok || syrisc_error_prefix(error, "--set %s", setting);
}
