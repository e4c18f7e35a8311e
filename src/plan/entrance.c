/* Decides what the light brings into the first plane: the beam's own amplitude, where a weight at the
 * detector would not do, and what oblique rays lose in filters and gain in the sensor. */
#include "plan/steps.h"
#include "plan/term_maps.h"

#include <string.h>

/* The parts of the tolerance that may be lost by leaving out obliquity, and by weighing the beam. */
static const double SLANT_SHARE = 0.05, WEIGHT_SHARE = 0.3;
/* A Gaussian beam counts out to so many standard deviations, where it is this dim. */
static const double BEAM_SIGMAS = 3, DIM = 0.01;
/* Light reaches the image from so many widths of a blurred pixel beyond where bodies may throw it. */
static const double RANGE_WIDTHS = 8;
/* Of a beam that falls off within a pixel. */
static const double BEAM_CONTRAST = 0.3;
/* An ideal detector can divide by a beam whose area grows by this share. */
static const double MOST_WIDENING = 0.02;
/* And only with so many samples to a standard deviation, or the beam's tails would ring below 0. */
static const double DIVIDING_SAMPLES = 3;

double syrisc_plan_widest_slope(const struct syrisc_plan *plan)
{
    return hypot(syrisc_farthest_from_axis(plan, 0), syrisc_farthest_from_axis(plan, 1)) /
           plan->experiment->source.distance;
}

double syrisc_plan_longest_excess(const struct syrisc_plan *plan)
{
    double slope = syrisc_plan_widest_slope(plan), excess = slope * slope / (hypot(1, slope) + 1);
    /* No attenuation that leaves any light makes less than this show. */
    return plan->product->is_detected && 20 * excess > SLANT_SHARE * syrisc_tolerance_of(plan) ? excess : 0;
}

/* The logarithm of a term's gain is a sum of the excess path e, which is exact for filters, and of ln(1 + e),
 * which is exact for a thin sensor. In a narrow cone, the first stands for both. */
static void count_slants(struct syrisc_plan *plan)
{
    const struct syrisc_terms *terms = &plan->terms;
    double most[2] = {0, 0};
    for (size_t first = 0, end; first < terms->count; first = end) {
        double total = 1e-300, sums[2] = {0, 0};
        for (end = first; end < terms->count && terms->bins[end] == terms->bins[first]; end++) {
            double weight = terms->weights[end * plan->beamline.channels];
            const double *gains = terms->slants + 2 * end;
            total += weight;
            sums[0] += weight * fabs(gains[1] - 1);
            sums[1] += weight * fabs(gains[0] - sqrt(gains[1]));
        }
        for (int i = 0; i < 2; i++)
            most[i] = fmax(most[i], sums[i] / total);
    }
    double allowed = SLANT_SHARE * syrisc_tolerance_of(plan);
    plan->entrance.slant_count = syrisc_plan_longest_excess(plan) == 0 ? 0
                                 : most[1] > allowed                   ? 2
                                                                       : most[0] > allowed;
}

void syrisc_entrance_attenuations(const struct syrisc_plan *plan, size_t term, double *attenuations)
{
    const struct syrisc_entrance *self = &plan->entrance;
    if (self->slant_count) {
        double excess = syrisc_plan_longest_excess(plan), half = log(plan->terms.slants[2 * term]),
               whole = log(plan->terms.slants[2 * term + 1]);
        double bend =
            self->slant_count > 1 ? (2 * half - whole) / (2 * log1p(excess / 2) - log1p(excess)) : 0;
        attenuations[0] = (bend * log1p(excess) - whole) / excess;
        attenuations[self->slant_count - 1] = self->slant_count > 1 ? -bend : attenuations[0];
    }
}

/* The standard deviation of a Gaussian that falls to a half where the profile does. */
static double profile_width(const struct syrisc_source *source, double energy, int axis)
{
    double low = 1e-12, high = 1e3, value;
    for (int i = 0; i < 40; i++) {
        double middle = sqrt(low * high);
        syrisc_source_profile(source, energy, axis, middle, 0, 1, &value);
        *(value > 0.5 ? &low : &high) = middle;
    }
    return 2 * low / SYRISC_FWHM_PER_SIGMA;
}

/* The largest first and second derivatives of the flux, as shares of it. */
struct variation {
    double slope, curvature;
};

static double map_value(const struct syrisc_picture *map, long x, long y)
{
    return x < 0 || y < 0 || x >= (long)map->width || y >= (long)map->height
               ? 0
               : map->pixels[(size_t)y * map->width + (size_t)x];
}

/* A map's dark surroundings count where they may show. Returns its peak. */
static double vary_map(const struct syrisc_plan *plan, const struct syrisc_picture *map, double reach,
                       struct variation *found)
{
    const long size[2] = {(long)map->width, (long)map->height};
    double peak = 0;
    bool has_edge[2];
    for (size_t i = 0; i < map->width * map->height; i++)
        peak = fmax(peak, map->pixels[i]);
    for (int axis = 0; axis < 2; axis++)
        has_edge[axis] =
            (double)size[axis] * map->pixel_size[axis] / 2 < syrisc_farthest_from_axis(plan, axis) + reach;
    *found = (struct variation){0, 0};
    for (long i = 0; peak > 0 && i < size[0] * size[1]; i++)
        for (int axis = 0; axis < 2; axis++) {
            const long at[2] = {i % size[0], i / size[0]};
            bool is_outer = at[axis] == 0 || at[axis] + 1 == size[axis];
            double own = map->pixels[i], before = map_value(map, at[0] - !axis, at[1] - axis),
                   after = map_value(map, at[0] + !axis, at[1] + axis), level = fmax(own, DIM * peak);
            double pitch = is_outer ? fmin(map->pixel_size[axis], plan->pixel[axis]) : map->pixel_size[axis];
            if (at[axis] + 1 < size[axis])
                found->slope = fmax(found->slope, fabs(after - own) / level / map->pixel_size[axis]);
            if (is_outer && has_edge[axis])
                found->slope = fmax(found->slope, own / level / pitch);
            if (!is_outer || has_edge[axis])
                found->curvature =
                    fmax(found->curvature, fabs(before - 2 * own + after) / level / (pitch * pitch));
        }
    return peak;
}

static struct variation beam_variation(const struct syrisc_plan *plan, double reach)
{
    const struct syrisc_source *source = &plan->experiment->source;
    struct variation all = {0, 0}, found;
    double total = 0;
    for (size_t i = 0; i < plan->map_count; i++) {
        double weight = vary_map(plan, &source->maps[i], reach, &found);
        if (plan->map_count > 1)
            weight *= source->spectrum.photons[i] * plan->terms.filtering[i] * plan->terms.detecting[i];
        total += weight;
        all = (struct variation){all.slope + weight * found.slope, all.curvature + weight * found.curvature};
    }
    if (total > 0)
        all = (struct variation){all.slope / total, all.curvature / total};
    for (int axis = 0; axis < 2; axis++) {
        if (!plan->beamline.has_profile[axis])
            continue;
        double width = profile_width(source, plan->terms.mean_energy, axis);
        double sigmas = source->trajectory
                            ? BEAM_SIGMAS
                            : fmin((syrisc_farthest_from_axis(plan, axis) + reach) / width, BEAM_SIGMAS);
        all.slope = hypot(all.slope, sigmas / width);
        all.curvature += fmax(sigmas * sigmas - 1, 1) / (width * width);
    }
    return all;
}

static bool has_structure(const struct syrisc_planner *planner)
{
    const struct syrisc_layer *contents = &planner->plan->contents;
    bool found = false;
    for (size_t i = 0; i < contents->body_count; i++) {
        const struct syrisc_detail *detail = &planner->details[contents->bodies[i]->index];
        found |= !detail->same_along[0] || !detail->same_along[1];
    }
    return found;
}

/* How far, at z = 0, bodies move the light of a window sideways: the RMS, and the most. */
static double light_moved(const struct syrisc_planner *planner, double *most)
{
    const struct syrisc_plan *plan = planner->plan;
    double wavelength = syrisc_wavelength(plan->terms.mean_energy), moved = 0;
    *most = 0;
    for (size_t i = 0; i < plan->contents.body_count; i++) {
        const struct syrisc_body *body = plan->contents.bodies[i];
        const struct syrisc_detail *detail = &planner->details[body->index];
        if (detail->same_along[0] && detail->same_along[1])
            continue;
        double delta = plan->strengths[body->index].delta, path = syrisc_path_from(plan, body->distance);
        double scale = syrisc_magnification(plan->experiment, body->distance);
        double bent = path * scale * delta * fmax(detail->slope, 2);
        for (int axis = 0; axis < 2 && detail->is_pattern; axis++)
            if (detail->finest[axis] > 0)
                bent = fmax(bent, wavelength * path * scale / detail->finest[axis] / 2);
        double fringes = fmax(sqrt(wavelength * path),
                              syrisc_rim_deflection(delta, detail->radius, path * scale * scale) / scale);
        moved = fmax(moved, hypot(bent, planner->survey.contrast * fringes));
        *most = fmax(*most, bent + 10 * fringes);
    }
    return moved;
}

static bool add_plane_for_beam(struct syrisc_plan *plan, struct syrisc_error *err)
{
    size_t capacity = plan->slab_count;
    double z = fmin(plan->slabs[0].z, 0);
    if (!plan->contents.body_count)
        free(plan->slabs[--plan->slab_count].layer.materials);
    if (!syrisc_reserve(&plan->slabs, &capacity, plan->slab_count + 1, sizeof *plan->slabs, err))
        return false;
    memmove(plan->slabs + 1, plan->slabs, plan->slab_count++ * sizeof *plan->slabs);
    plan->slabs[0] = (struct syrisc_slab){.near = -INFINITY, .far = INFINITY, .z = z};
    plan->entrance.z = fmin(plan->distance, 0);
    return true;
}

/* The share by which the beam's own diffraction and the source's blur change it, over a reduced distance. */
static double spreading_error(const struct syrisc_plan *plan, struct variation beam, double path, double blur)
{
    double pixel = fmin(plan->pixel[0], plan->pixel[1]);
    double turns = syrisc_wavelength(plan->terms.mean_energy) * path * beam.curvature / (4 * M_PI);
    /* Detail within a pixel shows only once it spreads beyond that. */
    double seen = 1 / (1 + beam.curvature * pixel * pixel / 12);
    return seen *
           (turns * turns + beam.curvature * pow(blur / SYRISC_FWHM_PER_SIGMA / plan->magnification, 2)) / 2;
}

/* Fringes far finer than a pixel take many samples across an outline. A pass that turns to follow it saves
 * most of them, but takes no weights. */
static bool gains_by_turning(const struct syrisc_planner *planner)
{
    const struct syrisc_plan *plan = planner->plan;
    double spread = syrisc_wavelength(plan->terms.mean_energy) * syrisc_path_from(plan, plan->slabs[0].z);
    bool gains = plan->tolerance && plan->experiment->simulation.oversample[0] < 0 && spread > 0 &&
                 plan->pixel[0] == plan->pixel[1] && plan->pixel[0] * plan->pixel[0] > spread;
    for (size_t i = 0; i < plan->contents.body_count; i++)
        gains &= !planner->details[plan->contents.bodies[i]->index].is_pattern;
    return gains && plan->contents.body_count;
}

/* What the choices below go by. Errors are shares of the image. */
struct beam {
    struct variation variation;
    double path;     /* reduced, from z = 0 or from a body before it */
    double moved;    /* by the bodies */
    double blurs[2]; /* by the source, of the beam at z = 0 and of the first plane */
    bool changes[2]; /* its profile, with the energy */
};

/* False where the beam is even. */
static bool measure_beam(struct syrisc_planner *planner, struct beam *beam)
{
    struct syrisc_plan *plan = planner->plan;
    struct syrisc_entrance *self = &plan->entrance;
    const struct syrisc_source *source = &plan->experiment->source;
    self->z = plan->slabs[0].z;
    self->width = INFINITY;
    if (!plan->map_count && !plan->beamline.has_profile[0] && !plan->beamline.has_profile[1])
        return false;
    double most;
    *beam =
        (struct beam){.path = syrisc_path_from(plan, fmin(self->z, 0)), .moved = light_moved(planner, &most)};
    double reach = most + 10 * sqrt(syrisc_wavelength(plan->terms.mean_energy) * beam->path);
    beam->variation = beam_variation(plan, reach);
    for (int axis = 0; axis < 2; axis++) {
        self->range[axis] = syrisc_farthest_from_axis(plan, axis) + reach +
                            RANGE_WIDTHS * plan->pixel[axis] * syrisc_plan_resolution(plan, axis);
        bool varies = plan->map_count || plan->beamline.has_profile[axis];
        for (int i = 0; i < 2 && varies && !plan->experiment->detector.is_relative; i++)
            beam->blurs[i] = fmax(beam->blurs[i], syrisc_source_blur_at(plan, axis, i ? self->z : 0));
        if (!plan->beamline.has_profile[axis])
            continue;
        const double *energies = source->spectrum.energies;
        beam->changes[axis] = profile_width(source, energies[0], axis) !=
                              profile_width(source, energies[source->spectrum.count - 1], axis);
        self->widths[axis] = profile_width(source, plan->terms.mean_energy, axis);
    }
    return true;
}

static bool is_by_energy(const struct syrisc_plan *plan, const struct beam *beam)
{
    return plan->map_count > 1 || beam->changes[0] || beam->changes[1];
}

/* The beam shares the first plane with its bodies, unless it would change on the way between there and z = 0.
 */
static bool enter_as_amplitude(struct syrisc_planner *planner, const struct beam *beam, bool divides,
                               struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    struct syrisc_entrance *self = &plan->entrance;
    const struct syrisc_source *source = &plan->experiment->source;
    double allowed = WEIGHT_SHARE * syrisc_tolerance_of(plan),
           wavelength = syrisc_wavelength(plan->terms.mean_energy);
    for (int axis = 0; axis < 2; axis++)
        if (plan->beamline.has_profile[axis])
            self->width = fmin(self->width, self->widths[axis]);
    self->has_beam = true;
    self->divides = divides;
    self->changes = is_by_energy(plan, beam);
    self->diffracts = spreading_error(plan, beam->variation, beam->path, 0) > allowed;
    self->spread = 5 * wavelength * beam->path / (4 * M_PI * self->width);
    double own = syrisc_path_from(plan, 0), first = syrisc_path_from(plan, self->z);
    if (divides && pow(wavelength * own / (4 * M_PI * self->width * self->width), 2) > MOST_WIDENING)
        return syrisc_section_refuse(
            plan->experiment->detector.section, "type", err,
            "so narrow a beam spreads on its way, and an ideal detector cannot divide by "
            "it; set type = counting and noise = off, and give a flux");
    self->width /= divides ? DIVIDING_SAMPLES : 1;
    for (size_t i = 0; i < plan->map_count; i++)
        self->width = fmin(self->width, fmin(source->maps[i].pixel_size[0], source->maps[i].pixel_size[1]));
    double error = spreading_error(plan, beam->variation, sqrt(fabs(own * own - first * first)),
                                   sqrt(fabs(pow(beam->blurs[0], 2) - pow(beam->blurs[1], 2))));
    /* The preview shows only the bodies, but the quadratures must also serve a beam that spreads. */
    if (!divides && error > allowed)
        planner->survey.contrast =
            fmax(planner->survey.contrast, BEAM_CONTRAST * fmin(beam->variation.slope * plan->pixel[0], 1));
    /* The orders of gratings are followed forwards only. */
    bool is_apart = (!plan->contents.body_count || error > allowed) && !(plan->gratings && self->z < 0);
    return self->z == 0 || !is_apart || add_plane_for_beam(plan, err);
}

bool syrisc_plan_amplitude(struct syrisc_planner *planner, struct syrisc_error *err)
{
    struct beam beam;
    return !measure_beam(planner, &beam) || enter_as_amplitude(planner, &beam, false, err);
}

/* An image over its flat favours the brighter side of each pixel and its blur. */
static double leaning_error(const struct syrisc_planner *planner, const struct beam *beam)
{
    const struct syrisc_plan *plan = planner->plan;
    double sigma = 0;
    for (int axis = 0; axis < 2; axis++) {
        double blur = hypot(syrisc_source_blur_at(plan, axis, plan->slabs[0].z),
                            syrisc_detector_blur(&plan->experiment->detector));
        sigma = fmax(sigma,
                     hypot(plan->pixel[axis] / sqrt(12), blur / SYRISC_FWHM_PER_SIGMA / plan->magnification));
    }
    /* Only the pixels on edges lean, so a third of the contrast stands for their RMS. */
    return beam->variation.slope * sigma * planner->survey.contrast / 3;
}

/* The share by which the mean energy of an undulator's beam changes over the image. An image changes by at
 * most about as much. */
static double softening(const struct syrisc_plan *plan)
{
    enum { PLACES = 5 };
    const struct syrisc_terms *terms = &plan->terms;
    double least = INFINITY, most = 0;
    for (int place = 0; plan->map_count > 1 && place < PLACES * PLACES; place++) {
        const int at[2] = {place % PLACES, place / PLACES};
        double photons = 0, energy = 0;
        for (size_t term = 0; term < terms->count; term++) {
            double weight =
                syrisc_term_flux(plan, term, (double[]){at[0] / (PLACES - 1.0), at[1] / (PLACES - 1.0)});
            photons += weight;
            energy += weight * terms->energies[term];
        }
        least = photons > 0 ? fmin(least, energy / photons) : least;
        most = photons > 0 ? fmax(most, energy / photons) : most;
    }
    return most > 0 ? most / least - 1 : 0;
}

bool syrisc_plan_entrance(struct syrisc_planner *planner, struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    struct syrisc_entrance *self = &plan->entrance;
    const struct syrisc_source *source = &plan->experiment->source;
    bool divides = plan->product->is_detected && plan->experiment->detector.is_relative;
    count_slants(plan);
    /* An undulator's maps are smooth enough to divide by. A user's need not be. */
    if (divides && !plan->gratings && !syrisc_section_find(source->section, "flux_map"))
        plan->map_count = source->map_count;
    struct beam beam;
    if (!measure_beam(planner, &beam))
        return true;
    double error =
        beam.variation.slope * beam.moved + spreading_error(plan, beam.variation, beam.path, beam.blurs[0]);
    if (divides)
        error = has_structure(planner) && !plan->gratings ? error + leaning_error(planner, &beam) : 0;
    if (error + (divides ? softening(plan) / 2 : 0) > WEIGHT_SHARE * syrisc_tolerance_of(plan))
        return enter_as_amplitude(planner, &beam, divides, err);
    /* What all energies share divides out. */
    bool *has_profile = plan->beamline.has_profile;
    for (int axis = 0; axis < 2 && divides; axis++)
        has_profile[axis] = beam.changes[axis];
    plan->map_count = divides ? 0 : plan->map_count;
    self->has_beam = gains_by_turning(planner) && (!divides || has_profile[0] != has_profile[1]);
    self->is_ratio = self->has_beam && divides;
    self->changes = self->has_beam && is_by_energy(plan, &beam);
    return true;
}
