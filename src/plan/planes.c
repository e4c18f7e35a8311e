/* Turns a plan's slabs and terms into the planes of its beamline. */
#include "plan/steps.h"

#include <string.h>

static bool refuse_material(const struct syrisc_layer *layer, const struct syrisc_material *material,
                            struct syrisc_error *err)
{
    for (size_t i = 0; i < layer->body_count; i++)
        for (size_t own = 0; own < layer->bodies[i]->material_count; own++)
            if (layer->bodies[i]->materials[own] == material)
                return syrisc_section_locate(layer->bodies[i]->section, "material", err);
    return false;
}

/* Slices of the same bodies follow each other, and have the same indices. */
static bool look_up_indices(struct syrisc_plan *plan, size_t number, const double *mixtures,
                            struct syrisc_error *err)
{
    struct syrisc_slab *slab = &plan->slabs[number];
    const struct syrisc_layer *layer = &slab->layer;
    size_t terms = plan->terms.count, materials = layer->material_count, count = terms * materials;
    size_t maps = syrisc_entrance_maps(plan), all = number ? count : 3 * count + terms * (2 * maps + 1);
    if (!(slab->indices = syrisc_calloc(all + materials, sizeof *slab->indices, err)))
        return false;
    slab->typical = slab->indices + all;
    for (size_t m = 0; plan->tolerance && m < materials; m++)
        if (!syrisc_material_index(layer->materials[m], plan->terms.mean_energy, &slab->typical[m], err))
            return refuse_material(layer, layer->materials[m], err);
    if (number && slab[-1].layer.bodies == layer->bodies) {
        memcpy(slab->indices, slab[-1].indices, count * sizeof *slab->indices);
        return true;
    }
    for (size_t i = 0; i < count; i++)
        if (!syrisc_material_index(layer->materials[i % materials], plan->terms.energies[i / materials],
                                   &slab->indices[i], err))
            return refuse_material(layer, layer->materials[i % materials], err);
    /* A share w acts as a thickness of -ln w of a material that only attenuates, by 1 a metre. */
    struct syrisc_index *row = slab->indices + count;
    for (size_t added = maps; !number && added <= maps + 1; added++)
        for (size_t term = 0; term < terms; term++, row += materials + added) {
            double attenuations[2 + SYRISC_MOST_MIXED + 1] = {1, 1, 1, 1, 1, 1, 1};
            syrisc_entrance_attenuations(plan, term, attenuations);
            memcpy(attenuations + plan->entrance.slant_count, mixtures + term * SYRISC_MOST_MIXED,
                   plan->entrance.mixed_count * sizeof *mixtures);
            memcpy(row, slab->indices + term * materials, materials * sizeof *row);
            for (size_t i = 0; i < added; i++)
                row[materials + i].beta =
                    attenuations[i] * syrisc_wavelength(plan->terms.energies[term]) / (4 * M_PI);
        }
    return true;
}

bool syrisc_plan_lay_planes(struct syrisc_plan *plan, struct syrisc_error *err)
{
    size_t count = plan->slab_count;
    double *mixtures = syrisc_calloc(plan->terms.count * SYRISC_MOST_MIXED, sizeof *mixtures, err);
    bool ok = mixtures && syrisc_plan_mix_profiles(plan, mixtures, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = look_up_indices(plan, i, mixtures, err);
    free(mixtures);
    if (!ok || !(plan->planes = syrisc_calloc(2 * count, sizeof *plan->planes, err)))
        return false;
    bool travels =
        plan->product->propagates && plan->experiment->simulation.propagator != SYRISC_NO_PROPAGATION;
    for (size_t i = 0; i < count; i++) {
        const struct syrisc_slab *slab = &plan->slabs[i];
        double next = i + 1 < count ? slab[1].z : plan->product->reaches_detector ? plan->distance : slab->z;
        double step =
            travels ? fmax(syrisc_reduced_distance(plan, next) - syrisc_reduced_distance(plan, slab->z), 0)
                    : 0;
        if (travels && !i && plan->entrance.has_beam && plan->entrance.z > slab->z)
            step = syrisc_reduced_distance(plan, slab->z) - syrisc_reduced_distance(plan, plan->entrance.z);
        /* Slabs lie equally far apart but for rounding; equal steps share their tables. */
        if (i && fabs(step - plan->planes[i - 1].distance) < 1e-10 * step)
            step = plan->planes[i - 1].distance;
        plan->planes[i] = plan->planes[count + i] =
            (struct syrisc_plane){slab->layer.material_count, slab->indices, step};
    }
    plan->planes->indices += plan->terms.count * plan->planes->material_count;
    plan->planes->material_count += syrisc_entrance_maps(plan);
    plan->planes[count] = plan->planes[0];
    plan->planes[count].indices += plan->terms.count * plan->planes[count].material_count++;
    struct syrisc_beamline *beamline = &plan->beamline;
    beamline->plane_count = count;
    beamline->planes = plan->planes;
    beamline->energy_count = plan->terms.count;
    beamline->energies = plan->terms.energies;
    beamline->weights = plan->terms.weights;
    return true;
}

bool syrisc_plan_make_gentle(struct syrisc_planner *planner, struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan, *gentle;
    /* Cells that are refined together would all go on to the thorough energies, at the cost of a round. */
    if (!planner->gentle_terms.count || !syrisc_plan_refines(plan) || plan->refinement.is_joint)
        return true;
    if (!(gentle = syrisc_calloc(1, sizeof *gentle, err)))
        return false;
    *gentle = *plan;
    plan->gentle = gentle;
    gentle->terms = planner->gentle_terms;
    gentle->terms.empty = plan->terms.empty;
    gentle->terms.mean_energy = plan->terms.mean_energy;
    planner->gentle_terms = (struct syrisc_terms){0};
    gentle->planes = NULL;
    if (!(gentle->slabs = syrisc_calloc(plan->slab_count, sizeof *gentle->slabs, err)))
        return false;
    for (size_t i = 0; i < plan->slab_count; i++) {
        gentle->slabs[i] = plan->slabs[i];
        gentle->slabs[i].indices = NULL;
    }
    return syrisc_plan_lay_planes(gentle, err);
}

void syrisc_plan_destroy_gentle(struct syrisc_plan *gentle)
{
    if (!gentle)
        return;
    for (size_t i = 0; gentle->slabs && i < gentle->slab_count; i++)
        free(gentle->slabs[i].indices);
    free(gentle->slabs);
    free(gentle->planes);
    syrisc_terms_clear(&gentle->terms);
    free(gentle);
}
