#include "plan/metadata.h"
#include "base/memory.h"
#include "products/product.h"

#include <string.h>

static struct syrisc_optics optics_at(const struct syrisc_specimen *specimen, double energy)
{
    struct syrisc_index own, around = {0};
    struct syrisc_error ignored;
    if (!specimen->body || isnan(energy) ||
        !syrisc_material_index(specimen->material, energy, &own, &ignored) ||
        (specimen->surroundings && !syrisc_material_index(specimen->surroundings, energy, &around, &ignored)))
        return (struct syrisc_optics){energy, NAN, NAN};
    return (struct syrisc_optics){energy, own.delta - around.delta, own.beta - around.beta};
}

static bool record_optics(struct syrisc_metadata *self, const struct syrisc_plan *plan,
                          struct syrisc_dataset *dataset, struct syrisc_error *err)
{
    const struct syrisc_specimen *specimen = &plan->specimen;
    const struct syrisc_material *around = specimen->surroundings;
    dataset->optics = optics_at(specimen, plan->terms.mean_energy);
    dataset->material = self->material =
        syrisc_format(err, "%s%s%s", specimen->body ? syrisc_material_name(specimen->material) : "",
                      around ? " against " : "", around ? syrisc_material_name(around) : "");
    dataset->layer_optics = NULL;
    if (!self->material)
        return false;
    if (plan->layers == 1 || !plan->product->propagates)
        return true;
    if (!(dataset->layer_optics = self->layer_optics =
              syrisc_calloc(plan->layers, sizeof *self->layer_optics, err)))
        return false;
    for (size_t i = 0; i < plan->layers; i++)
        self->layer_optics[i] = optics_at(specimen, plan->beamline.wants_field ? plan->terms.energies[i]
                                                                               : plan->terms.bin_energies[i]);
    return true;
}

/* Known for an ideal detector where only even filters share the beam with the sample. */
static double empty_beam(const struct syrisc_plan *plan)
{
    const struct syrisc_detector *detector = &plan->experiment->detector;
    const struct syrisc_body *sample = plan->specimen.body;
    bool spreads =
        detector->needs_flux && detector->distances.count > 1 && isfinite(plan->experiment->source.distance);
    if (!plan->product->is_detected || !detector->is_relative || spreads)
        return NAN;
    for (size_t i = 0; sample && sample->on_stage && i < plan->contents.body_count; i++)
        if (!plan->contents.bodies[i]->on_stage)
            return NAN;
    double level = 0;
    for (size_t i = 0; i < plan->terms.count; i++)
        level += plan->terms.weights[i * plan->beamline.channels];
    /* The readout divides the photons that it has drawn by those of the empty beam. */
    return detector->needs_flux && plan->terms.empty > 0 ? level / plan->terms.empty : level;
}

bool syrisc_metadata_record(struct syrisc_metadata *self, const struct syrisc_plan *plan,
                            struct syrisc_dataset *dataset, struct syrisc_error *err)
{
    const struct syrisc_experiment *experiment = plan->experiment;
    const struct syrisc_detector *detector = &experiment->detector;
    const struct syrisc_scan *scan = &experiment->scan;
    if (!(dataset->distances = self->distances =
              syrisc_calloc(dataset->distance_count, sizeof *self->distances, err)))
        return false;
    for (size_t i = 0; i < dataset->distance_count; i++)
        self->distances[i] = detector->distances.values[i] - plan->specimen.distance;
    dataset->source_distance = experiment->source.distance + plan->specimen.distance;
    bool volume = plan->product->is_volume;
    double enlargement = syrisc_plan_enlargement(plan);
    for (int axis = 0; axis < 2; axis++)
        dataset->pixel_size[axis] = volume              ? detector->pitch[0] / enlargement
                                    : plan->is_on_field ? plan->pixel[axis] * plan->magnification
                                                        : detector->pitch[axis];
    double offset = (scan->axis_offset * enlargement - detector->centre[0]) / detector->pitch[0];
    dataset->axis =
        scan->rotates && !volume && !plan->is_on_field ? offset + (double)(detector->pixels[0] - 1) / 2 : NAN;
    dataset->exposure = detector->exposure;
    dataset->empty_beam = empty_beam(plan);
    return record_optics(self, plan, dataset, err);
}

static void narrow(double *value, double other)
{
    if (*value != other && !(fabs(*value - other) <= 1e-9 * fmin(fabs(*value), fabs(other))))
        *value = NAN;
}

static void narrow_optics(struct syrisc_optics *optics, struct syrisc_optics other)
{
    narrow(&optics->energy, other.energy);
    narrow(&optics->delta, other.delta);
    narrow(&optics->beta, other.beta);
}

void syrisc_metadata_narrow(struct syrisc_metadata *self, struct syrisc_dataset *dataset,
                            const struct syrisc_dataset *other)
{
    for (size_t i = 0; i < dataset->distance_count; i++)
        narrow(&self->distances[i], other->distances[i]);
    for (size_t i = 0; self->layer_optics && i < dataset->layers; i++)
        narrow_optics(&self->layer_optics[i], other->layer_optics[i]);
    narrow_optics(&dataset->optics, other->optics);
    narrow(&dataset->source_distance, other->source_distance);
    narrow(&dataset->pixel_size[0], other->pixel_size[0]);
    narrow(&dataset->pixel_size[1], other->pixel_size[1]);
    narrow(&dataset->exposure, other->exposure);
    narrow(&dataset->empty_beam, other->empty_beam);
    if (strcmp(self->material, other->material) != 0)
        self->material[0] = '\0';
}

void syrisc_metadata_clear(struct syrisc_metadata *self)
{
    free(self->distances);
    free(self->layer_optics);
    free(self->material);
}
