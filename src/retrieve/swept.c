/* A sweep's record holds only the numbers that all its frames share. The others follow from its scene. */
#include "api/run.h"
#include "api/scene.h"
#include "output/name.h"
#include "retrieve/retrieval.h"

#include <stdlib.h>
#include <string.h>

static bool plan_value(struct syrisc_retrieval *self, struct syrisc_scene *scene, const char *unit,
                       double value, struct syrisc_setup *setups, struct syrisc_error *err)
{
    const struct syrisc_measured *measured = &self->measured;
    struct syrisc_string text = {0};
    syrisc_string_printf(&text, "%.17g %s", value, unit);
    char *values = syrisc_string_finish(&text, err);
    struct syrisc_run *run =
        values && syrisc_scene_set(scene, "scan", "values", values, err)
            ? syrisc_run_create(self->context, scene, (const char *[]){"write=off", NULL}, err)
            : NULL;
    const struct syrisc_dataset *planned = run ? &run->datasets.items[0] : NULL;
    bool ok = run && ((planned->distance_count == measured->distance_count &&
                       planned->layers == measured->dataset->layers) ||
                      syrisc_refuse(err, "its scene does not fit its images"));
    for (size_t distance = 0; ok && distance < measured->distance_count; distance++)
        setups[distance] = syrisc_setup_of(planned, measured->layer, distance);
    syrisc_run_destroy(run);
    free(values);
    return ok;
}

static bool find_unit(const struct syrisc_document *document, const char **unit, struct syrisc_error *err)
{
    const struct syrisc_section *scan;
    enum syrisc_dimension dimension;
    if (!syrisc_document_single(document, "scan", &scan, err))
        return false;
    const struct syrisc_entry *values = syrisc_section_find(scan, "values");
    if (!values)
        return syrisc_refuse(err, "its scene has no sweep");
    if (!syrisc_values_dimension(values->value, &dimension, err))
        return false;
    *unit = syrisc_dimension_words(dimension)->stored;
    return true;
}

static bool plan_values(struct syrisc_retrieval *self, const char *folder, struct syrisc_setup *setups,
                        struct syrisc_error *err)
{
    const struct syrisc_measured *measured = &self->measured;
    size_t distances = measured->distance_count;
    struct syrisc_scene scene = {.document =
                                     syrisc_document_parse(measured->dataset->scene, "scene", folder, err)};
    const char *unit = "";
    bool ok = scene.document && find_unit(scene.document, &unit, err);
    for (size_t i = 0; ok && i < measured->supplies[SYRISC_PROJECTION].count; i++) {
        double value = syrisc_measured_frame(measured, SYRISC_PROJECTION, i)->value;
        if (!i || value != syrisc_measured_frame(measured, SYRISC_PROJECTION, i - 1)->value)
            ok = plan_value(self, &scene, unit, value, setups + i * distances, err);
        else
            memcpy(setups + i * distances, setups + (i - 1) * distances, distances * sizeof *setups);
    }
    syrisc_document_destroy(scene.document);
    return ok;
}

bool syrisc_retrieval_replan(struct syrisc_retrieval *self, struct syrisc_setup *setups,
                             struct syrisc_error *err)
{
    const char *input = self->options->input;
    struct syrisc_path beside = syrisc_path("%.*s", syrisc_name_parse(input).folder_length, input);
    return plan_values(self, beside.text, setups, err) ||
           (beside.text[0] && plan_values(self, "", setups, err)) ||
           syrisc_error_prefix(
               err,
               "%s is a sweep of %s, whose frames need the values of its scene; run the command "
               "in the scene's folder",
               input, self->measured.dataset->sweep);
}
