#include "retrieve/hologram.h"
#include "api/scene.h"
#include "base/memory.h"
#include "model/model.h"

#include <string.h>

#define MAP "retrieved_thickness"

/* What the flats divide out, and what places the parts along the beam. */
static const struct {
    const char *type, *dropped[8];
} kept[] = {
    {"source", {"distance", "trajectory", "beam_size", "flux_map", "flux_map_pixel_size", "flux_map_scale"}},
    {"detector", {"distance", "centre"}},
    {"filter", {"distance", "trajectory", "inside", "group", "stage"}},
    {"material", {NULL}},
};

static void copy_section(struct syrisc_string *text, const struct syrisc_section *section,
                         const char *const *dropped)
{
    syrisc_string_printf(text, "[%s %s]\n", section->type, section->name ? section->name : "");
    for (const struct syrisc_entry *entry = section->entries; entry < section->entries + section->count;
         entry++) {
        const char *const *key = dropped;
        while (*key && strcmp(*key, entry->key) != 0)
            key++;
        if (!*key)
            syrisc_string_printf(text, "%s = %s\n", entry->key, entry->value);
    }
}

static void place(struct syrisc_string *text, const char *type, const struct syrisc_setup *setup)
{
    double distance = !strcmp(type, "source")     ? setup->source_distance
                      : !strcmp(type, "detector") ? setup->distance
                                                  : NAN;
    if (isfinite(distance))
        syrisc_string_printf(text, "distance = %.17g m\n", distance);
}

static char *write_scene(const struct syrisc_hologram_request *request, const struct syrisc_dataset *dataset,
                         struct syrisc_error *err)
{
    const struct syrisc_document *beamline = request->beamline;
    const struct syrisc_setup *setup = &request->setup;
    struct syrisc_string text = {0};
    for (size_t i = 0; beamline && i < beamline->count; i++)
        for (size_t k = 0; k < SYRISC_COUNT_OF(kept); k++)
            if (!strcmp(beamline->sections[i].type, kept[k].type)) {
                copy_section(&text, &beamline->sections[i], kept[k].dropped);
                place(&text, kept[k].type, setup);
            }
    if (!beamline) {
        syrisc_string_printf(&text, "[source]\nenergy = %.17g keV\n", setup->energy);
        place(&text, "source", setup);
        syrisc_string_printf(&text, "[detector]\npixels = %zu, %zu\npixel_size = %.17g, %.17g m\n",
                             dataset->width, dataset->height, setup->pixel_size[0], setup->pixel_size[1]);
        place(&text, "detector", setup);
    }
    if (!request->material)
        syrisc_string_printf(&text, "[material retrieved_material]\ndelta = %.17g\nbeta = %.17g\n",
                             setup->delta, setup->beta);
    syrisc_string_printf(&text,
                         "[map " MAP "]\nfile = memory:" MAP "\nunit = %.17g m\npixel_size = %.17g, %.17g m\n"
                         "position = %.17g, %.17g, 0 m\ninterpolation = linear\n"
                         "[simulation]\noversample = %ld\ntolerance = 0.1 %%\nslices = 1\n",
                         request->unit, request->pitch[0], request->pitch[1], request->position[0],
                         request->position[1], request->samples);
    return syrisc_string_finish(&text, err);
}

static bool make_model(struct syrisc_hologram *self, const struct syrisc_retrieval *retrieval,
                       const float *values, struct syrisc_error *err)
{
    const struct syrisc_hologram_request *request = &self->request;
    char *text = write_scene(request, retrieval->measured.dataset, err);
    char *blur = text ? syrisc_format(err, "%.17g m", request->blur) : NULL;
    struct syrisc_scene scene = {
        .document = blur ? syrisc_document_parse(text, "the model's scene",
                                                 request->beamline ? request->beamline->folder : "", err)
                         : NULL};
    bool ok = scene.document &&
              syrisc_scene_set(&scene, MAP, "material",
                               request->material ? request->material : "retrieved_material", err) &&
              (isnan(request->blur) || syrisc_scene_set(&scene, "detector", "blur", blur, err)) &&
              syrisc_scene_attach_array(&scene, MAP, values, SYRISC_FLOAT32, request->size[0],
                                        request->size[1], 1, err) &&
              (self->model = syrisc_model_create(retrieval->context, &scene,
                                                 (const char *[]){"variable=" MAP, "replan=off", NULL}, err));
    syrisc_document_destroy(scene.document);
    syrisc_inputs_clear(&scene.lent);
    free(blur);
    free(text);
    return ok;
}

/* The models of one view take turns, and need not evict each other while there is room. */
static void share_device(const struct syrisc_hologram *self)
{
    struct syrisc_context *context = self->model->context;
    if (syrisc_context_count(context, SYRISC_BYTES_IN_USE) < self->model->device.info.memory / 2)
        context->tenant = NULL;
}

static bool take_flat(struct syrisc_hologram *self, struct syrisc_error *err)
{
    size_t count = self->request.size[0] * self->request.size[1];
    float *empty = syrisc_calloc(count, sizeof *empty, err);
    for (size_t i = 0; empty && i < count; i++)
        empty[i] = (float)self->request.base;
    bool ok = empty && syrisc_model_set(self->model, 0, empty, err) &&
              syrisc_model_image(self->model, self->flat, err);
    free(empty);
    return ok;
}

bool syrisc_hologram_init(struct syrisc_hologram *self, const struct syrisc_retrieval *retrieval,
                          const struct syrisc_hologram_request *request, const float *values,
                          struct syrisc_error *err)
{
    const struct syrisc_measured *measured = &retrieval->measured;
    *self = (struct syrisc_hologram){*request, .count = measured->count, .layer = measured->layer};
    if (!make_model(self, retrieval, values, err))
        return false;
    const struct syrisc_detector *detector = &self->model->experiment->detector;
    if ((size_t)detector->pixels[0] != measured->dataset->width ||
        (size_t)detector->pixels[1] != measured->dataset->height ||
        (detector->bins > 1 && detector->bins != measured->dataset->layers))
        return syrisc_refuse(
            err, "the scene's detector has %ld x %ld pixels and %zu bins, but %s has %zu x %zu and %zu",
            detector->pixels[0], detector->pixels[1], detector->bins, retrieval->options->input,
            measured->dataset->width, measured->dataset->height, measured->dataset->layers);
    self->layers = detector->bins;
    self->layer *= self->layers > 1;
    self->dark = syrisc_detector_reading(detector, 0).value;
    self->energies = self->model->parts->plan.terms.count;
    return (self->image = syrisc_calloc(self->layers, measured->bytes, err)) &&
           (self->flat = syrisc_calloc(self->layers, measured->bytes, err)) && take_flat(self, err);
}

void syrisc_hologram_clear(struct syrisc_hologram *self)
{
    syrisc_model_destroy(self->model);
    free(self->image);
    free(self->flat);
    *self = (struct syrisc_hologram){0};
}

bool syrisc_hologram_compare(struct syrisc_hologram *self, const float *values, const float *measured,
                             double *squares, float *gradient, struct syrisc_error *err)
{
    share_device(self);
    if (!syrisc_model_set(self->model, 0, values, err) || !syrisc_model_image(self->model, self->image, err))
        return false;
    *squares = 0;
    for (size_t layer = 0, i = 0; layer < self->layers; layer++)
        for (size_t pixel = 0; pixel < self->count; pixel++, i++) {
            double beam = self->flat[i] - self->dark;
            bool counts = layer == self->layer && beam > 0;
            double off = counts ? (self->image[i] - self->dark) / beam - measured[pixel] : 0;
            *squares += off * off;
            self->image[i] = counts ? (float)(off / beam) : 0;
        }
    return syrisc_model_gradient(self->model, self->image, (void *[]){gradient}, err);
}
