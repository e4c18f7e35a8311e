/* Says what a run would do, without computing an image. */
#include "api/flat.h"
#include "api/report.h"
#include "base/memory.h"
#include "output/axes.h"

/* Of one effective pixel: below 1 the fringes are wider than a pixel. */
static double fresnel_number(const struct syrisc_plan *plan)
{
    double pixel = plan->experiment->detector.pitch[0] / plan->magnification;
    return pixel * pixel /
           (syrisc_wavelength(plan->terms.mean_energy) * fabs(plan->distance) / plan->magnification);
}

static size_t device_bytes(const struct syrisc_run *run, const struct syrisc_resource *device)
{
    size_t most = 0;
    for (size_t i = 0; i < run->datasets.plan_count; i++) {
        const struct syrisc_dataset_plan *planned = &run->datasets.plans[i];
        size_t bytes = syrisc_tiling_bytes(&planned->tiling, planned->plan, &device->info) *
                       syrisc_tiling_queues(&planned->tiling, planned->plan, device);
        most = SYRISC_MAX(most, bytes);
    }
    return most;
}

static size_t frames_of_kind(const struct syrisc_dataset *dataset, enum syrisc_frame_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < dataset->frame_count; i++)
        count += dataset->frames[i].kind == kind;
    return count;
}

static const char *sample_name(enum syrisc_sample sample)
{
    return (const char *[]){
        "float32", "float64", "uint8", "uint16", "uint32", "complex64", "complex128"}[sample];
}

static const struct syrisc_layer *thickness_layers(const struct syrisc_run *run,
                                                   const struct syrisc_dataset *dataset)
{
    for (size_t i = 0; i < run->datasets.plan_count; i++)
        if (run->datasets.plans[i].plan->product->lists_materials &&
            &run->datasets.items[run->datasets.plans[i].dataset] == dataset)
            return &run->datasets.plans[i].plan->contents;
    return NULL;
}

static void photons_as_text(struct syrisc_string *text, const struct syrisc_plan *plan,
                            const struct syrisc_flat *flat)
{
    const struct syrisc_detector *detector = &plan->experiment->detector;
    if (!plan->experiment->source.spectrum.is_absolute)
        return;
    syrisc_report_heading(text, "photons");
    syrisc_string_printf(text, "%.4g reach %s %s, and %.4g are detected\n", flat->incident,
                         detector->is_relative ? "a pixel at the beam's centre" : "the brightest pixel",
                         isnan(detector->exposure) ? "each second" : "in one exposure", flat->detected);
    if (detector->is_relative)
        return;
    struct syrisc_reading reading = flat->reading;
    syrisc_report_heading(text, "reading");
    syrisc_string_printf(text, "%.4g %s without the sample", reading.value, reading.unit);
    if (!isnan(reading.saturation))
        syrisc_string_printf(text, ", %.3g %% of saturation", 100 * reading.saturation);
    if (flat->least_reading < reading.value)
        syrisc_string_printf(text, ", in frame %zu of the sweep; down to %.4g in others", flat->frame,
                             flat->least_reading);
    syrisc_string_printf(text, "\n");
}

static void stage_as_text(struct syrisc_string *text, const struct syrisc_bodies *bodies)
{
    enum { NAMES_SHOWN = 12 };
    size_t count = 0;
    syrisc_report_heading(text, "stage");
    for (const struct syrisc_body *body = bodies->items; body < bodies->items + bodies->count; body++)
        if (body->on_stage && body->material_count && count++ < NAMES_SHOWN)
            syrisc_string_printf(text, "%s%s", count > 1 ? ", " : "holds ", body->name);
    if (count > NAMES_SHOWN)
        syrisc_string_printf(text, " and %zu more", count - NAMES_SHOWN);
    syrisc_string_printf(text, "%s\n", count ? "" : "is empty");
}

static json_t *stage_as_json(const struct syrisc_bodies *bodies)
{
    json_t *names = json_array();
    for (const struct syrisc_body *body = bodies->items; body < bodies->items + bodies->count; body++)
        if (body->on_stage && body->material_count)
            syrisc_json_add(&names, syrisc_json_text(body->name));
    return names;
}

static void plan_as_text(struct syrisc_string *text, const struct syrisc_run *run,
                         const struct syrisc_dataset_plan *planned, const struct syrisc_flat *flat)
{
    const struct syrisc_plan *plan = planned->plan;
    const struct syrisc_spectrum *spectrum = &plan->experiment->source.spectrum;
    const struct syrisc_terms *terms = &plan->terms;
    const double *blur = plan->source_blur;
    syrisc_report_heading(text, "detector");
    syrisc_string_printf(text,
                         "at %s: magnification %.4g, effective pixel %s, Fresnel number of a pixel %.3g\n",
                         syrisc_show_length(plan->distance).text, plan->magnification,
                         syrisc_show_length(plan->experiment->detector.pitch[0] / plan->magnification).text,
                         fresnel_number(plan));
    syrisc_report_heading(text, "energies");
    if (plan->tolerance && terms->count < spectrum->count)
        syrisc_string_printf(text, "%zu that stand%s for ", terms->count, terms->count > 1 ? "" : "s");
    if (spectrum->count > 1)
        syrisc_string_printf(text, "%zu from %.4g to %.4g keV, mean detected ", spectrum->count,
                             spectrum->energies[0], spectrum->energies[spectrum->count - 1]);
    syrisc_string_printf(text, "%.4g keV", terms->mean_energy);
    if (plan->gentle)
        syrisc_string_printf(text, "; %zu away from the strongest rims", plan->gentle->terms.count);
    syrisc_string_printf(text, "\n");
    photons_as_text(text, plan, flat);
    if (plan->point_count > 1 || blur[0] > 0 || blur[1] > 0) {
        syrisc_report_heading(text, "source");
        syrisc_string_printf(text, "%zu point%s, blurred by %s x %s FWHM on the detector\n",
                             plan->point_count, plan->point_count > 1 ? "s" : "",
                             syrisc_show_length(blur[0]).text, syrisc_show_length(blur[1]).text);
    }
    syrisc_report_fringes(text, plan);
    syrisc_report_heading(text, "planes");
    syrisc_string_printf(text, "%zu, with %zu bod%s\n", plan->slab_count, plan->contents.body_count,
                         plan->contents.body_count == 1 ? "y" : "ies");
    size_t instants = syrisc_report_instants(plan);
    if (instants > 1) {
        syrisc_report_heading(text, "exposure");
        syrisc_string_printf(text, "%zu sub-steps, for the motion during it\n", instants);
    }
    syrisc_report_grid(text, run, planned);
    syrisc_report_passes(text, plan);
}

static void dataset_as_text(struct syrisc_string *text, const struct syrisc_run *run,
                            const struct syrisc_dataset *dataset)
{
    uint64_t shape[5];
    size_t projections = frames_of_kind(dataset, SYRISC_PROJECTION);
    size_t axes = syrisc_dataset_shape(dataset, projections, shape);
    syrisc_report_heading(text, dataset->quantity);
    for (size_t i = 0; i < axes; i++)
        syrisc_string_printf(text, "[%zu]", (size_t)shape[i]);
    syrisc_string_printf(text, " %s", sample_name(dataset->sample));
    if (projections < dataset->frame_count)
        syrisc_string_printf(text, ", %zu flats, %zu darks", frames_of_kind(dataset, SYRISC_FLAT),
                             frames_of_kind(dataset, SYRISC_DARK));
    const struct syrisc_layer *layers = thickness_layers(run, dataset);
    for (size_t i = 0; layers && i < layers->material_count; i++)
        syrisc_string_printf(text, "%s%s", i ? ", " : " of ", syrisc_material_name(layers->materials[i]));
    double images = (double)dataset->frame_count * (double)dataset->distance_count * (double)dataset->layers;
    syrisc_string_printf(text, ", %s",
                         syrisc_show_bytes(images * (double)(dataset->width * dataset->height *
                                                             syrisc_sample_size(dataset->sample)))
                             .text);
    for (size_t i = 0; i < dataset->file_count; i++)
        syrisc_string_printf(text, "%s%s", i ? ", " : ", to ", dataset->files[i]);
    syrisc_string_printf(text, "\n");
}

static void run_as_text(struct syrisc_string *text, const struct syrisc_run *run,
                        const struct syrisc_flat *flats)
{
    const struct syrisc_texts *code = &run->experiment->inputs.code;
    for (size_t i = 0; i < code->count; i++) {
        syrisc_report_heading(text, "code");
        syrisc_string_printf(text, "the scene holds code, which runs only with --trust: %s\n",
                             code->items[i]);
    }
    syrisc_report_materials(text, run);
    stage_as_text(text, &run->experiment->bodies);
    for (size_t i = 0; i < run->datasets.items[0].distance_count; i++)
        plan_as_text(text, run, &run->datasets.plans[i], &flats[i]);
    struct syrisc_resources resources = syrisc_workers_resources(run->workers);
    for (const struct syrisc_resource *device = resources.devices;
         device < resources.devices + resources.count; device++) {
        syrisc_report_heading(text, "device");
        syrisc_string_printf(text, "%s, %zu queue%s: up to %s of %s\n", device->info.name, device->queues,
                             device->queues > 1 ? "s" : "",
                             syrisc_show_bytes((double)device_bytes(run, device)).text,
                             syrisc_show_bytes((double)device->info.memory).text);
    }
    for (size_t i = 0; i < run->datasets.dataset_count; i++)
        dataset_as_text(text, run, &run->datasets.items[i]);
    syrisc_report_heading(text, "time");
    syrisc_string_printf(text, "roughly %s\n", syrisc_report_wait(syrisc_report_seconds(run)).text);
}

static json_t *plan_as_json(const struct syrisc_run *run, const struct syrisc_dataset_plan *planned,
                            const struct syrisc_flat *flat)
{
    const struct syrisc_plan *plan = planned->plan;
    const struct syrisc_detector *detector = &plan->experiment->detector;
    const struct syrisc_terms *terms = &plan->terms;
    double known = plan->experiment->source.spectrum.is_absolute && !isnan(detector->exposure) ? 1 : NAN;
    struct syrisc_reading reading = flat->reading;
    json_t *json = SYRISC_JSON_OBJECT(
        {"distance", syrisc_json_number(plan->distance)},
        {"magnification", syrisc_json_number(plan->magnification)},
        {"effective_pixel", syrisc_json_pair(detector->pitch[0] / plan->magnification,
                                             detector->pitch[1] / plan->magnification)},
        {"fresnel_number", syrisc_json_number(fresnel_number(plan))},
        {"energies", syrisc_json_number((double)terms->count)},
        {"mean_energy", syrisc_json_number(terms->mean_energy)},
        {"photons_per_pixel", syrisc_json_number(known * flat->incident)},
        {"detected_per_pixel", syrisc_json_number(known * flat->detected)},
        {"reading", syrisc_json_number(detector->is_relative ? NAN : reading.value)},
        {"least_reading", syrisc_json_number(detector->is_relative ? NAN : flat->least_reading)},
        {"reading_unit", syrisc_json_text(reading.unit)},
        {"saturation", syrisc_json_number(detector->is_relative ? NAN : reading.saturation)},
        {"source_points", syrisc_json_number((double)plan->point_count)},
        {"source_blur", syrisc_json_pair(plan->source_blur[0], plan->source_blur[1])},
        {"fringes", syrisc_report_fringes_json(plan)},
        {"planes", syrisc_json_number((double)plan->slab_count)},
        {"substeps", syrisc_json_number((double)syrisc_report_instants(plan))},
        {"passes", syrisc_report_passes_json(plan)});
    syrisc_json_add(&json, syrisc_report_grid_json(run, planned, syrisc_plan_allowed(plan)));
    return json;
}

static json_t *dataset_as_json(const struct syrisc_run *run, const struct syrisc_dataset *dataset)
{
    uint64_t lengths[5];
    size_t axes = syrisc_dataset_shape(dataset, frames_of_kind(dataset, SYRISC_PROJECTION), lengths);
    json_t *shape = json_array();
    for (size_t i = 0; i < axes; i++)
        syrisc_json_add(&shape, syrisc_json_number((double)lengths[i]));
    const struct syrisc_texts files = {.items = (char **)dataset->files, .count = dataset->file_count};
    json_t *json =
        SYRISC_JSON_OBJECT({"quantity", syrisc_json_text(dataset->quantity)},
                           {"type", syrisc_json_text(sample_name(dataset->sample))}, {"shape", shape},
                           {"flats", syrisc_json_number((double)frames_of_kind(dataset, SYRISC_FLAT))},
                           {"darks", syrisc_json_number((double)frames_of_kind(dataset, SYRISC_DARK))},
                           {"files", syrisc_json_texts(&files)});
    syrisc_json_add(&json, syrisc_dataset_axes_json(dataset));
    const struct syrisc_layer *layers = thickness_layers(run, dataset);
    if (layers) {
        json_t *materials = json_array();
        for (size_t i = 0; i < layers->material_count; i++)
            syrisc_json_add(&materials, syrisc_json_text(syrisc_material_name(layers->materials[i])));
        syrisc_json_add(&json, SYRISC_JSON_OBJECT({"materials", materials}));
    }
    return json;
}

static json_t *run_as_json(const struct syrisc_run *run, const struct syrisc_flat *flats)
{
    json_t *further = json_array(), *devices = json_array(), *datasets = json_array();
    for (size_t i = 1; i < run->datasets.items[0].distance_count; i++)
        syrisc_json_add(&further, plan_as_json(run, &run->datasets.plans[i], &flats[i]));
    struct syrisc_resources resources = syrisc_workers_resources(run->workers);
    for (const struct syrisc_resource *device = resources.devices;
         device < resources.devices + resources.count; device++)
        syrisc_json_add(
            &devices,
            SYRISC_JSON_OBJECT({"name", syrisc_json_text(device->info.name)},
                               {"queues", syrisc_json_number((double)device->queues)},
                               {"memory_needed", syrisc_json_number((double)device_bytes(run, device))},
                               {"memory_available", syrisc_json_number((double)device->info.memory)}));
    for (size_t i = 0; i < run->datasets.dataset_count; i++)
        syrisc_json_add(&datasets, dataset_as_json(run, &run->datasets.items[i]));
    json_t *json = plan_as_json(run, &run->datasets.plans[0], flats);
    syrisc_json_add(
        &json,
        SYRISC_JSON_OBJECT({"further_distances", further}, {"stage", stage_as_json(&run->experiment->bodies)},
                           {"seconds_estimate", syrisc_json_number(syrisc_report_seconds(run))},
                           {"materials", syrisc_report_materials_json(run)}, {"devices", devices},
                           {"datasets", datasets}, {"code", syrisc_json_texts(&run->experiment->inputs.code)},
                           {"warnings", syrisc_json_texts(&run->warnings)}));
    return json;
}

char *syrisc_run_describe(const struct syrisc_run *run, enum syrisc_format format, struct syrisc_error *error)
{
    if (!syrisc_report_check_format(format, SYRISC_AS_JSON, error))
        return NULL;
    size_t count = run->datasets.items[0].distance_count;
    struct syrisc_flat *flats = syrisc_calloc(count, sizeof *flats, error);
    struct syrisc_string text = {0};
    bool ok = flats != NULL;
    for (size_t i = 0; ok && i < count; i++)
        ok = syrisc_run_flat(run, run->datasets.plans[i].plan, &flats[i], error);
    if (ok && format != SYRISC_AS_JSON)
        run_as_text(&text, run, flats);
    char *description = !ok                        ? NULL
                        : format == SYRISC_AS_JSON ? syrisc_json_finish(run_as_json(run, flats), error)
                                                   : syrisc_string_finish(&text, error);
    free(flats);
    return description;
}
