#include "plan/term_maps.h"
#include "base/memory.h"

enum { PLACES = 7 };
/* A place darker than this share of the centre counts as that bright. */
static const double DIM = 0.01;

bool syrisc_maps_can_mix(const struct syrisc_plan *plan)
{
    const struct syrisc_picture *maps = plan->experiment->source.maps;
    bool can = !plan->beamline.has_profile[0] && !plan->beamline.has_profile[1];
    for (const struct syrisc_picture *map = maps; map < maps + plan->map_count; map++)
        can &= map->width == maps->width && map->height == maps->height &&
               map->pixel_size[0] == maps->pixel_size[0] && map->pixel_size[1] == maps->pixel_size[1];
    return can;
}

double syrisc_term_flux(const struct syrisc_plan *plan, size_t term, const double along[2])
{
    const struct syrisc_picture *map = syrisc_term_map(plan, term);
    const size_t size[2] = {map->width, map->height};
    long at[2];
    for (int axis = 0; axis < 2; axis++) {
        double place = plan->corner[axis] + plan->beamline.smoothing.width[axis] * along[axis];
        at[axis] = lround(place / map->pixel_size[axis] + ((double)size[axis] - 1) / 2);
        if (at[axis] < 0 || at[axis] >= (long)size[axis])
            return 0;
    }
    return plan->terms.weights[term * plan->beamline.channels] *
           map->pixels[(size_t)at[1] * size[0] + (size_t)at[0]];
}

void syrisc_maps_weigh(const struct syrisc_plan *plan, size_t first, size_t end, double *weights)
{
    double centre = 0;
    for (size_t term = first; term < end; term++)
        centre += weights[term] = plan->terms.weights[term * plan->beamline.channels];
    for (int row = 0; row < PLACES; row++)
        for (int column = 0; column < PLACES; column++) {
            const double along[2] = {column / (PLACES - 1.0), row / (PLACES - 1.0)};
            double all = 0;
            for (size_t term = first; term < end; term++)
                all += syrisc_term_flux(plan, term, along);
            /* An ideal detector makes any place as bright as the centre. */
            all = plan->experiment->detector.is_relative ? all : fmax(all, DIM * centre);
            for (size_t term = first; term < end && all > 0; term++)
                weights[term] = fmax(weights[term], syrisc_term_flux(plan, term, along) * centre / all);
        }
}

static struct syrisc_picture *begin_map(const struct syrisc_plan *plan, struct syrisc_terms *fewer,
                                        size_t term, struct syrisc_error *err)
{
    if (!fewer->maps && !(fewer->maps = syrisc_calloc(plan->terms.count + 2, sizeof *fewer->maps, err)))
        return NULL;
    struct syrisc_picture *map = &fewer->maps[term];
    *map = plan->experiment->source.maps[0];
    map->pixels = syrisc_calloc(map->width * map->height, sizeof *map->pixels, err);
    return map->pixels ? map : NULL;
}

static void add_map(struct syrisc_picture *sum, const struct syrisc_picture *map, double share)
{
    for (size_t i = 0; share > 0 && i < sum->width * sum->height; i++)
        sum->pixels[i] += (float)share * map->pixels[i];
}

/* The part of a term that goes to the chosen one, whose chosen neighbours are `before` and `after`. */
static double part_of(const double *energies, size_t term, size_t before, size_t chosen, size_t after)
{
    double other = energies[term < chosen ? before : after];
    return term == chosen ? 1 : (energies[term] - other) / (energies[chosen] - other);
}

bool syrisc_maps_mix(const struct syrisc_plan *plan, size_t first, size_t end, const bool *is_chosen,
                     struct syrisc_terms *fewer, struct syrisc_error *err)
{
    const struct syrisc_terms *terms = &plan->terms;
    size_t channels = plan->beamline.channels;
    for (size_t before = first, chosen = first, after = first; chosen < end;
         before = chosen, chosen = after) {
        for (after = chosen + 1; after < end && !is_chosen[after];)
            after++;
        size_t own = fewer->count, low = before + (before < chosen);
        double *weights = fewer->weights + own * channels;
        for (size_t i = low; i < after; i++)
            for (size_t c = 0; c < channels; c++)
                weights[c] +=
                    part_of(terms->energies, i, before, chosen, after) * terms->weights[i * channels + c];
        if (weights[0] == 0)
            continue;
        struct syrisc_picture *map = begin_map(plan, fewer, own, err);
        if (!map)
            return false;
        for (size_t i = low; i < after; i++) {
            double share = part_of(terms->energies, i, before, chosen, after) * terms->weights[i * channels] /
                           weights[0];
            add_map(map, syrisc_term_map(plan, i), share);
            for (int k = 0; k < 2; k++)
                fewer->slants[2 * own + k] += share * terms->slants[2 * i + k];
        }
        fewer->energies[own] = terms->energies[chosen];
        fewer->bins[fewer->count++] = terms->bins[chosen];
    }
    return true;
}

bool syrisc_maps_mix_bare(const struct syrisc_plan *plan, struct syrisc_terms *fewer,
                          struct syrisc_error *err)
{
    const struct syrisc_terms *terms = &plan->terms;
    size_t own = fewer->count;
    struct syrisc_picture *map = begin_map(plan, fewer, own, err);
    fewer->tabled = own + 1;
    fewer->energies[own] = terms->mean_energy;
    for (size_t i = 0; i < terms->count; i++)
        fewer->bare_weights[own] += terms->bare_weights[i];
    for (size_t i = 0; map && i < terms->count; i++)
        add_map(map, syrisc_term_map(plan, i), terms->bare_weights[i] / fewer->bare_weights[own]);
    return map != NULL;
}
