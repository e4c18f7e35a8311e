/* A sweep's record holds only the numbers that all its frames share. The others follow from its scene. */
#include "api/run.h"
#include "retrieve/scene.h"

#include <string.h>

struct request {
    struct syrisc_retrieval *retrieval;
    struct syrisc_setup *setups;
};

static bool plan_value(const struct syrisc_run *run, const struct syrisc_measured *measured, double value,
                       struct syrisc_setup *setups, struct syrisc_error *err)
{
    const struct syrisc_frame frame = {.value = value};
    struct syrisc_dataset dataset = run->datasets.items[0];
    struct syrisc_metadata metadata = {0};
    struct syrisc_swept swept = {0};
    struct syrisc_texts warnings = {0};
    bool ok =
        syrisc_swept_init(&swept, run->datasets.plans[0].plan, &frame, syrisc_workers_resources(run->workers),
                          (struct syrisc_previewer){0}, &warnings, err) &&
        syrisc_metadata_record(&metadata, swept.plan, &dataset, err);
    for (size_t distance = 0; ok && distance < measured->distance_count; distance++)
        setups[distance] = syrisc_setup_of(&dataset, measured->layer, distance);
    syrisc_texts_clear(&warnings);
    syrisc_metadata_clear(&metadata);
    syrisc_swept_clear(&swept);
    return ok;
}

static bool plan_values(void *user, struct syrisc_scene *scene, struct syrisc_error *err)
{
    const struct request *request = user;
    const struct syrisc_measured *measured = &request->retrieval->measured;
    struct syrisc_setup *setups = request->setups;
    size_t distances = measured->distance_count;
    struct syrisc_run *run =
        syrisc_run_create(request->retrieval->context, scene, (const char *[]){"write=off", NULL}, err);
    bool ok = run && ((run->experiment->scan.sweeps && run->datasets.items[0].distance_count == distances &&
                       run->datasets.items[0].layers == measured->dataset->layers) ||
                      syrisc_refuse(err, "its scene does not fit its images"));
    for (size_t i = 0; ok && i < measured->supplies[SYRISC_PROJECTION].count; i++) {
        double value = syrisc_measured_frame(measured, SYRISC_PROJECTION, i)->value;
        if (!i || value != syrisc_measured_frame(measured, SYRISC_PROJECTION, i - 1)->value)
            ok = plan_value(run, measured, value, setups + i * distances, err);
        else
            memcpy(setups + i * distances, setups + (i - 1) * distances, distances * sizeof *setups);
    }
    syrisc_run_destroy(run);
    return ok;
}

bool syrisc_retrieval_replan(struct syrisc_retrieval *self, struct syrisc_setup *setups,
                             struct syrisc_error *err)
{
    return syrisc_use_recorded_scene(self, plan_values, &(struct request){self, setups}, err) ||
           syrisc_error_prefix(
               err,
               "%s is a sweep of %s, whose frames need the values of its scene; run the command "
               "in the scene's folder",
               self->options->input, self->measured.dataset->sweep);
}
