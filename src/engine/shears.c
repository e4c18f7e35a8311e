#include "engine/shears.h"
#include "base/lagrange.h"
#include "base/memory.h"
#include "materials/grains.h"
#include "plan/filtering.h"

/* One material of one slab. */
struct map {
    const struct syrisc_fine_grains *grains;
    struct syrisc_pose pose; /* of the body that holds them */
    double depth;            /* likewise */
    double path, scale;
    const struct syrisc_index *indices;
    size_t stride; /* from one energy's index to the next */
};

static struct map map_of(const struct syrisc_renderer *renderer, size_t number, size_t material)
{
    const struct syrisc_plan *plan = renderer->plan;
    const struct syrisc_slab *slab = &plan->slabs[number];
    const struct syrisc_material *own =
        material < slab->layer.material_count ? slab->layer.materials[material] : NULL;
    struct map map = {own ? syrisc_material_grains(own) : NULL,
                      syrisc_pose_identity(),
                      1,
                      syrisc_path_from(plan, slab->z),
                      syrisc_magnification(plan->experiment, slab->z),
                      plan->planes[number].indices + material,
                      plan->planes[number].material_count};
    for (size_t i = 0; syrisc_grains_are_fibres(map.grains) && i < plan->contents.body_count; i++) {
        const struct syrisc_body *body = plan->contents.bodies[i];
        for (size_t m = 0; m < body->material_count; m++)
            if (body->materials[m] == own) {
                struct syrisc_bounds bounds = syrisc_body_bounds(body);
                map.pose = renderer->geometry.poses[body->index];
                bounds = syrisc_pose_bounds(&map.pose, &bounds);
                map.depth = bounds.high[2] - bounds.low[2];
            }
    }
    return map;
}

/* The path for which a wave is sheared. */
static double middle_path(const struct syrisc_plan *plan)
{
    return plan->experiment->simulation.propagator == SYRISC_NO_PROPAGATION ? 0 : plan->gratings->path;
}

/* Half a shear in samples. An oblique wave's is wider, as its samples seem closer. */
static double half_of(const struct syrisc_renderer *renderer, int axis, double shear)
{
    double pitch = renderer->piece.lines[axis].pitch;
    return renderer->plan->refinement.same_along[axis]
               ? 0
               : shear / 2 * pitch / pow(renderer->piece.beamline.axes[axis].pitch, 2);
}

/* Fills a map's entries for one energy, which lie `stride` apart. A wave has crossed the maps already. */
static bool shear_map(const struct syrisc_renderer *renderer, const struct map *map, size_t term,
                      bool is_wave, struct syrisc_sheared_map *entry, size_t stride, long reach[2],
                      struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    const struct syrisc_gratings *gratings = plan->gratings;
    struct syrisc_index index = map->indices[term * map->stride];
    double energy = plan->terms.energies[term], wavelength = syrisc_wavelength(energy), contrast = 0;
    if (map->grains && !syrisc_grains_contrast(map->grains, energy, &contrast, err))
        return false;
    for (const struct syrisc_envelope *envelope = gratings->envelopes;
         envelope < gratings->envelopes + gratings->envelope_count; envelope++, entry += stride) {
        double shear[2], of_wave[2], at_grains[2];
        syrisc_harmonic_shear(gratings, envelope->orders, map->path, shear);
        syrisc_harmonic_shear(gratings, envelope->orders, is_wave ? middle_path(plan) : 0, of_wave);
        for (int axis = 0; axis < 2; axis++) {
            double half = half_of(renderer, axis, wavelength * (shear[axis] - of_wave[axis]));
            entry->whole[axis] = (int)floor(half);
            entry->part[axis] = (float)(half - floor(half));
            entry->bends[axis] =
                (float)(-index.delta * map->path / (4 * pow(renderer->piece.lines[axis].pitch, 2)));
            reach[axis] = SYRISC_MAX(reach[axis], abs(entry->whole[axis]) + 2);
            at_grains[axis] = wavelength * (shear[axis] + envelope->beat[axis] * map->path) * map->scale;
        }
        double extinction =
            map->grains ? contrast * syrisc_grains_variance(map->grains, at_grains, &map->pose, map->depth)
                        : 0;
        entry->gain =
            (float)(-((is_wave ? 0 : syrisc_attenuation(index, energy)) + extinction) / 2 * M_LOG2E);
        entry->turns = (float)(index.delta / wavelength);
    }
    return true;
}

static struct syrisc_buffer *upload_shifts(const struct syrisc_renderer *renderer, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    size_t envelopes = plan->gratings->envelope_count, count = plan->terms.count * envelopes;
    struct syrisc_shift *table = syrisc_calloc(count, sizeof *table, err);
    for (size_t i = 0; table && i < 2 * count; i++) {
        int axis = (int)(i % 2);
        struct syrisc_shift *shift = &table[i / 2];
        double shear[2], wavelength = syrisc_wavelength(plan->terms.energies[i / 2 / envelopes]);
        syrisc_harmonic_shear(plan->gratings, plan->gratings->envelopes[i / 2 % envelopes].orders,
                              middle_path(plan), shear);
        double half = half_of(renderer, axis, wavelength * shear[axis]);
        shift->whole[axis] = (int)floor(half) - SYRISC_SHIFT_NODES / 2 + 1;
        for (int node = 0; node < SYRISC_SHIFT_NODES; node++) {
            double weight = syrisc_lagrange(SYRISC_SHIFT_NODES, node, half - shift->whole[axis]);
            shift->weights[axis][node] = fabs(weight) > 1e-9 ? (float)weight : 0;
        }
    }
    struct syrisc_buffer *buffer =
        table ? syrisc_buffer_upload(renderer->queue, table, count * sizeof *table, err) : NULL;
    free(table);
    return buffer;
}

bool syrisc_shears_upload(const struct syrisc_renderer *renderer, const struct syrisc_pass *pass,
                          struct syrisc_buffer **buffer, struct syrisc_buffer **shifts, long reach[2],
                          struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    size_t maps = 0, made = 0, envelopes = plan->gratings->envelope_count;
    bool is_wave = pass->method->wraps, acts = !is_wave;
    for (size_t i = 0; i < plan->slab_count; i++)
        maps += plan->planes[i].material_count;
    size_t count = plan->terms.count * envelopes * maps + 1;
    struct syrisc_sheared_map *table = syrisc_calloc(count, sizeof *table, err);
    bool ok = table != NULL;
    for (size_t slab = 0; slab < plan->slab_count; slab++)
        for (size_t m = 0; m < plan->planes[slab].material_count; m++, made++) {
            const struct map map = map_of(renderer, slab, m);
            acts |= map.grains || fabs(map.path - middle_path(plan)) > 1e-3 * plan->tolerance * map.path;
            for (size_t term = 0; ok && term < plan->terms.count; term++)
                ok = shear_map(renderer, &map, term, is_wave, table + term * envelopes * maps + made, maps,
                               reach, err);
        }
    ok = ok &&
         (!acts || (*buffer = syrisc_buffer_upload(renderer->queue, table, count * sizeof *table, err))) &&
         (!is_wave || (*shifts = upload_shifts(renderer, err)));
    free(table);
    return ok;
}

/* A change is that up to the sample's visible detail. */
static cl_float2 coefficient_of(const struct syrisc_gratings *gratings,
                                const struct syrisc_harmonic *harmonic, const struct syrisc_passage *passage)
{
    int axis = harmonic->changes[1];
    double detail = syrisc_harmonic_is_change(harmonic) ? syrisc_gratings_detail(gratings, axis) : 0;
    double beat[2] = {0, 0}, step[2] = {0, 0};
    double complex values[2];
    beat[axis] = detail;
    step[axis] = -2 * detail;
    syrisc_harmonic_spectrum(gratings, harmonic->orders, passage, beat, step, detail > 0 ? 2 : 1, values);
    double complex value = detail > 0 ? (values[0] - values[1]) / 2 : values[0];
    return (cl_float2){{(float)creal(value), (float)cimag(value)}};
}

struct syrisc_buffer *syrisc_coefficients_upload(const struct syrisc_renderer *renderer, double along,
                                                 struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    const struct syrisc_gratings *gratings = plan->gratings;
    size_t harmonics = gratings->harmonic_count, energies = plan->terms.count,
           shade_size = energies * harmonics;
    size_t count = (gratings->shade_count + 1) * shade_size;
    cl_float2 *table = syrisc_calloc(count, sizeof *table, err);
    double to_source = plan->experiment->source.distance, place[2];
    /* Shade that is taken at the sample gets the source's blur, which does some of what oblique rays do. */
    double blurred =
        isfinite(to_source) ? gratings->path * (to_source + plan->distance) / pow(to_source, 2) : 0;
    place[!gratings->axis] = along;
    bool ok = table != NULL;
    for (size_t term = 0; ok && term < energies; term++) {
        struct syrisc_passage light;
        ok = syrisc_passage_begin(&light, plan, plan->terms.energies[term], err);
        light.spot = sqrt(fmax(1 - blurred * blurred, 0));
        for (size_t shade = 0; ok && shade < gratings->shade_count; shade++) {
            place[gratings->axis] = gratings->shades[shade];
            const struct syrisc_passage passage = syrisc_passage_through(&light, plan, place);
            cl_float2 *row = table + shade * shade_size + term * harmonics;
            for (size_t i = 0; i < harmonics; i++)
                row[i] = row[shade_size + i] = coefficient_of(gratings, &gratings->harmonics[i], &passage);
        }
    }
    struct syrisc_buffer *buffer =
        ok ? syrisc_buffer_upload(renderer->queue, table, count * sizeof *table, err) : NULL;
    free(table);
    return buffer;
}

struct syrisc_buffer *syrisc_shades_upload(const struct syrisc_renderer *renderer, struct syrisc_error *err)
{
    const struct syrisc_gratings *gratings = renderer->plan->gratings;
    const struct syrisc_line *line = &renderer->piece.lines[gratings->axis];
    size_t count = (size_t)renderer->piece.beamline.axes[gratings->axis].extent + SYRISC_MOST_LANES;
    float *table = syrisc_calloc(count, sizeof *table, err);
    for (size_t i = 0; table && i < count; i++)
        table[i] =
            (float)syrisc_shade_at(gratings, line->origin + (double)(line->first + (long)i) * line->pitch);
    struct syrisc_buffer *buffer =
        table ? syrisc_buffer_upload(renderer->queue, table, count * sizeof *table, err) : NULL;
    free(table);
    return buffer;
}
