/* Replaces the spectrum's bands by Gauss rules in 1 / E, one for each stretch without an absorption edge or a
 * threshold. A rule gets as many nodes as it needs to sum a set of test functions as the bands do. */
#include "base/quadrature.h"
#include "plan/gratings.h"
#include "plan/steps.h"
#include "plan/term_maps.h"

#include <string.h>

enum {
    THICKNESSES = 8, /* of each material, falling by factors of 2.5 */
    RIMS = 4,        /* a step, and round rims of falling size */
    PLACES = 4,      /* in the beam's profile along each axis */
    PHASES = 12,     /* that steps and optics give */
    FRINGES = RIMS * SYRISC_FREQUENCIES,
    BARE_NODES = 12,
    HARMONICS = 64, /* the strongest, each alone and then behind a sample in the image's corner */
};
/* A rise in attenuation by more than this, from one band to the next, is an absorption edge. */
static const double EDGE = 1.002;
/* A gentle rim deflects light by at most this share of what the strongest does. */
static const double GENTLE = 0.37;
/* Fitted to rods along sharp pixels: by how many times fine fringes may be further off than at random. */
static const double SHARP_ERROR = 7;

struct tests {
    const struct syrisc_plan *plan;
    size_t material_count, level_count, count; /* the first `level_count` functions are transmissions */
    double *thickest;                          /* per material */
    double spread, rims[RIMS];                 /* at the mean energy, in pixels */
    struct syrisc_power powers[RIMS];
    size_t strongest; /* the material with the largest delta, which is `delta` at the mean energy */
    double delta;
    double step_phase, step_contrast; /* of the highest step, at the mean energy */
    double optic_phase, optic_spread; /* likewise of patterns and lenses: in matter, and in free space */
    double zoom_phase;                /* by which the paths from a zoom's field to one pixel may differ */
    double complex *values, *sums;    /* of the functions at one energy, and what a rule leaves of them */
    const struct syrisc_harmonic *harmonics[HARMONICS];
    size_t harmonic_count;
    double *levels; /* of one bin, for each transmission */
};

/* A sample turns the fringes of softer photons further, here by a radian at the mean energy. */
static bool evaluate_harmonics(const struct tests *self, double energy, double complex *values,
                               struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    struct syrisc_passage light;
    if (!syrisc_passage_begin(&light, plan, energy, err))
        return false;
    const struct syrisc_passage oblique = syrisc_passage_through(&light, plan, plan->corner);
    double complex turn = plan->contents.body_count ? cexp(I * pow(plan->terms.mean_energy / energy, 2)) : 1;
    for (size_t i = 0; i < self->harmonic_count; i++) {
        const struct syrisc_harmonic *harmonic = self->harmonics[i];
        double complex factor = M_SQRT2 * syrisc_harmonic_weight(plan, harmonic) /
                                (plan->gratings->level * plan->gratings->darkest);
        values[i] = factor * syrisc_harmonic_diffraction(plan->gratings, harmonic->orders, &light);
        values[self->harmonic_count + i] =
            factor * (i ? turn : 1) * syrisc_harmonic_diffraction(plan->gratings, harmonic->orders, &oblique);
    }
    return true;
}

static bool evaluate(const struct tests *self, double energy, double complex *values,
                     struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    double softer = plan->terms.mean_energy / energy, delta = 1;
    for (size_t m = 0; m < self->material_count; m++) {
        struct syrisc_index index;
        if (!syrisc_material_index(plan->contents.materials[m], energy, &index, err))
            return false;
        if (m == self->strongest && self->delta != 0)
            delta = index.delta / self->delta;
        for (int i = 0; i < THICKNESSES; i++)
            *values++ = exp(-syrisc_attenuation(index, energy) * self->thickest[m] * pow(0.4, i));
    }
    for (int axis = 0; axis < 2; axis++) {
        double profile[PLACES] = {1, 1, 1, 1}, width = plan->beamline.smoothing.width[axis];
        if (plan->beamline.has_profile[axis])
            syrisc_source_profile(&plan->experiment->source, energy, axis,
                                  fmax(-plan->corner[axis], plan->corner[axis] + width),
                                  -fmin(width, fmax(-plan->corner[axis], plan->corner[axis] + width)) /
                                      PLACES,
                                  PLACES, profile);
        for (int i = 0; i < PLACES; i++)
            *values++ = profile[i];
    }
    for (int rim = 0; rim < RIMS; rim++)
        for (size_t i = 0; i < SYRISC_FREQUENCIES; i++)
            *values++ = rim && self->spread == 0
                            ? 0
                            : (rim ? delta : 1) * syrisc_edge_spectrum(
                                                      self->powers[rim].frequencies[i], self->spread * softer,
                                                      self->rims[rim] * pow(fabs(delta), 2.0 / 3));
    for (int i = 1; i <= PHASES / 2; i++) {
        double part = 2.0 * i / PHASES;
        *values++ = self->step_contrast * softer * cexp(I * part * self->step_phase * delta / softer);
        *values++ = self->optic_spread + self->zoom_phase > 0
                        ? 0.3 * cexp(I * part *
                                     (self->optic_phase * delta / softer + self->optic_spread * softer -
                                      self->zoom_phase / softer))
                        : 0;
    }
    return !plan->gratings || evaluate_harmonics(self, energy, values, err);
}

double syrisc_planner_thickest(const struct syrisc_planner *planner, const struct syrisc_body *body)
{
    const double *width = planner->plan->beamline.smoothing.width;
    struct syrisc_bounds own = syrisc_body_bounds(body);
    double thickest = 0;
    for (size_t i = 0; i < planner->snapshots.count; i++) {
        const double *beam = syrisc_snapshot_pose(&planner->snapshots, i, body)->rotation[2];
        double chord = INFINITY;
        for (int axis = 0; axis < 3; axis++)
            chord = fmin(chord, (own.high[axis] - own.low[axis]) / fabs(beam[axis]));
        thickest = fmax(thickest, isfinite(chord) ? 1.2 * chord : hypot(width[0], width[1]));
    }
    return thickest;
}

static void note_body(struct tests *self, const struct syrisc_planner *planner,
                      const struct syrisc_body *body)
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_detail *detail = &planner->details[body->index];
    double wavelength = syrisc_wavelength(plan->terms.mean_energy),
           delta = plan->strengths[body->index].delta;
    double scale = syrisc_magnification(plan->experiment, body->distance),
           path = syrisc_path_from(plan, body->distance);
    double pixel = fmin(plan->pixel[0], plan->pixel[1]), resolution = pixel * syrisc_plan_resolution(plan, 0);
    for (size_t own = 0; own < body->material_count; own++)
        for (size_t m = 0; m < self->material_count; m++)
            if (plan->contents.materials[m] == body->materials[own])
                self->thickest[m] += syrisc_planner_thickest(planner, body);
    if (path == 0)
        return;
    self->rims[1] = fmax(self->rims[1],
                         syrisc_rim_deflection(delta, detail->radius, path * scale * scale) / scale / pixel);
    double finest = fmin(detail->finest[0] > 0 ? detail->finest[0] : INFINITY,
                         detail->finest[1] > 0 ? detail->finest[1] : INFINITY);
    /* Light that a slope bends by a few pixels or more moves far with the energy. */
    double bent = path * scale * delta * detail->slope;
    bool is_optic = detail->is_pattern || (bent > resolution && detail->slope_width > 4 * resolution * scale);
    if (is_optic) {
        double frequency = detail->is_pattern ? 1.5 * scale / finest : 0;
        self->optic_phase =
            fmax(self->optic_phase, detail->is_pattern ? 2 * M_PI * delta * detail->step / wavelength : 0);
        double interfering = fmin(bent / resolution, bent * bent / (wavelength * path));
        self->optic_spread =
            fmax(self->optic_spread, M_PI * (wavelength * path * frequency * frequency + 2 * interfering));
    } else if (detail->step > 0 || detail->slope > 0) {
        /* A steep face is a step to the light that interferes across it. */
        double across = scale * wavelength * path / resolution;
        double rise = detail->slope * (detail->slope_width > 0 ? fmin(detail->slope_width, across) : across);
        self->step_phase = fmax(self->step_phase, 2 * M_PI * delta * fmax(detail->step, rise) / wavelength);
        self->step_contrast =
            fmin(planner->survey.contrast, 0.03 * wavelength * path / (resolution * resolution));
    }
}

static bool set_tests(struct tests *self, const struct syrisc_planner *planner, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan = planner->plan;
    self->material_count = plan->contents.material_count;
    self->level_count = self->material_count * THICKNESSES + 2 * PLACES;
    if (plan->gratings)
        self->harmonic_count = syrisc_strongest_harmonics(plan->gratings, false, HARMONICS, self->harmonics);
    self->count = self->level_count + FRINGES + PHASES + 2 * self->harmonic_count;
    if (!(self->thickest = syrisc_calloc(self->material_count, sizeof *self->thickest, err)) ||
        !(self->levels = syrisc_calloc(self->level_count, sizeof *self->levels, err)) ||
        !(self->values = syrisc_calloc(3 * self->count, sizeof *self->values, err)))
        return false;
    self->sums = self->values + self->count;
    for (size_t m = 0; m < self->material_count; m++) {
        struct syrisc_index index;
        if (!syrisc_material_index(plan->contents.materials[m], plan->terms.mean_energy, &index, err))
            return false;
        if (fabs(index.delta) > fabs(self->delta)) {
            self->delta = index.delta;
            self->strongest = m;
        }
    }
    for (size_t i = 0; i < plan->contents.body_count; i++)
        note_body(self, planner, plan->contents.bodies[i]);
    double spread = syrisc_wavelength(plan->terms.mean_energy) * syrisc_path_from(plan, plan->slabs[0].z);
    for (int axis = 0; plan->first.method->has_own_grid && spread > 0 && axis < 2; axis++) {
        double half = plan->experiment->simulation.field_size[axis] / 2,
               pixel = syrisc_farthest_from_axis(plan, axis);
        self->zoom_phase += M_PI * (pow(pixel + half, 2) - pow(fmax(pixel - half, 0), 2)) / spread;
    }
    return true;
}

static void set_rims(struct tests *self, const struct syrisc_planner *planner, double strongest)
{
    const struct syrisc_plan *plan = self->plan;
    self->rims[0] = -1;
    self->rims[1] = strongest;
    self->rims[2] = strongest / 3;
    int axis =
        plan->pixel[1] * syrisc_plan_resolution(plan, 1) < plan->pixel[0] * syrisc_plan_resolution(plan, 0);
    self->spread = syrisc_wavelength(plan->terms.mean_energy) * syrisc_path_from(plan, plan->slabs[0].z) /
                   pow(plan->pixel[axis], 2);
    /* The border of a sharp pixel may cut through the finest fringes of an edge along it, whose errors then
     * add up alike. */
    double resolution = syrisc_plan_resolution(plan, axis);
    double sharpness =
        1 + SHARP_ERROR * exp(-4 * (resolution * resolution - 1)) / (1 + pow(2 * self->spread, 2));
    for (int rim = 0; rim < (self->spread > 0 ? RIMS : 1); rim++) {
        syrisc_edge_power(planner, axis, self->spread, self->rims[rim], true, &self->powers[rim]);
        for (size_t i = 0; self->spread > SYRISC_WIDE_FRINGES && i < SYRISC_FREQUENCIES; i++)
            self->powers[rim].values[i] *= pow(self->powers[rim].frequencies[i] > 0.5 ? sharpness : 1, 2);
    }
}

/* Adds weight x every test function at each of some energies. */
static bool sum_tests(struct tests *self, const double *energies, const double *weights, size_t stride,
                      size_t count, double sign, double complex *sums, struct syrisc_error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (!evaluate(self, energies[i], self->values, err))
            return false;
        for (size_t t = 0; t < self->count; t++)
            sums[t] += sign * weights[i * stride] * self->values[t];
    }
    return true;
}

/* The largest error that differences in the test functions stand for. `level` is what fringes are a share of.
 */
static double error_of(const struct tests *self, const double complex *differences, double level)
{
    double error = 0;
    for (size_t t = 0; t < self->level_count; t++)
        error = fmax(error, cabs(*differences++) / self->levels[t]);
    for (int rim = 0; rim < RIMS; rim++) {
        double square = 0;
        for (size_t i = 0; i < SYRISC_FREQUENCIES; i++)
            square += self->powers[rim].values[i] * pow(cabs(*differences++), 2);
        error = fmax(error, sqrt(square) / level);
    }
    for (int i = 0; i < PHASES; i++)
        error = fmax(error, cabs(*differences++) / level);
    for (int place = 0; place < 2; place++) {
        double square = 0;
        for (size_t i = 0; i < self->harmonic_count; i++)
            square += pow(cabs(*differences++), 2);
        error = fmax(error, sqrt(square) / level);
    }
    return error;
}

/* By the polynomial through the nodes, so that the edges of filters and sensor need no nodes of their own. */
static double slant_at(const struct syrisc_plan *plan, const struct syrisc_rule *rule, size_t node, int slant,
                       size_t first, size_t end)
{
    const struct syrisc_terms *terms = &plan->terms;
    double sum = 0, least = INFINITY;
    for (size_t i = first; plan->entrance.slant_count && i < end; i++) {
        sum += terms->weights[i * plan->beamline.channels] * terms->slants[2 * i + slant] *
               syrisc_rule_cardinal(rule, node, 1 / terms->energies[i]);
        least = fmin(least, terms->slants[2 * i + slant]);
    }
    return plan->entrance.slant_count ? fmax(sum / fmax(rule->weights[node], 1e-300), least / 2) : 1;
}

/* The second moment goes by the polynomials through the nodes, or else by its mean ratio to the signal. */
static void add_rule(struct syrisc_terms *fewer, const struct syrisc_plan *plan,
                     const struct syrisc_rule *rule, size_t first, size_t end)
{
    const struct syrisc_terms *terms = &plan->terms;
    size_t channels = plan->beamline.channels;
    double moments[SYRISC_MOST_NODES] = {0}, totals[2] = {0, 0};
    bool is_positive = true;
    for (size_t i = first; channels == 2 && i < end; i++) {
        totals[0] += terms->weights[2 * i];
        totals[1] += terms->weights[2 * i + 1];
        for (size_t k = 0; k < rule->count; k++)
            moments[k] += terms->weights[2 * i + 1] * syrisc_rule_cardinal(rule, k, 1 / terms->energies[i]);
    }
    for (size_t k = 0; k < rule->count; k++)
        is_positive &= moments[k] > 0;
    double scale = 0;
    for (size_t k = 0; k < rule->count; k++)
        scale += rule->weights[k] / rule->nodes[k];
    for (size_t k = rule->count; k--; fewer->count++) {
        double energy = fmin(fmax(1 / rule->nodes[k], terms->energies[first]), terms->energies[end - 1]);
        fewer->energies[fewer->count] = energy;
        fewer->bins[fewer->count] = terms->bins[first];
        for (int i = 0; i < 2; i++)
            fewer->slants[2 * fewer->count + i] = slant_at(plan, rule, k, i, first, end);
        fewer->weights[fewer->count * channels] = rule->weights[k];
        if (channels == 2)
            fewer->weights[2 * fewer->count + 1] =
                is_positive ? moments[k] : totals[1] * rule->weights[k] * energy / scale;
    }
}

static void add_bands(struct syrisc_terms *fewer, const struct syrisc_plan *plan, size_t first, size_t end)
{
    size_t channels = plan->beamline.channels;
    for (size_t i = first; i < end; i++) {
        if (plan->terms.weights[i * channels] == 0)
            continue;
        fewer->energies[fewer->count] = plan->terms.energies[i];
        fewer->bins[fewer->count] = plan->terms.bins[i];
        memcpy(fewer->slants + 2 * fewer->count, plan->terms.slants + 2 * i, 2 * sizeof(double));
        memcpy(fewer->weights + fewer->count++ * channels, plan->terms.weights + i * channels,
               channels * sizeof(double));
    }
}

struct stretch {
    size_t first, end;
    double allowed, error;
};

/* `room` holds two numbers for each band. */
static bool compress(struct tests *self, struct stretch *stretch, double *room, struct syrisc_terms *fewer,
                     struct syrisc_error *err)
{
    const struct syrisc_terms *terms = &self->plan->terms;
    size_t count = stretch->end - stretch->first, channels = self->plan->beamline.channels;
    double complex *exact = self->sums + self->count;
    double total = 0, share = 0;
    for (size_t i = 0; i < count; i++) {
        room[i] = 1 / terms->energies[stretch->first + i];
        total += room[count + i] = terms->weights[(stretch->first + i) * channels];
    }
    memset(exact, 0, self->count * sizeof *exact);
    if (total > 0 &&
        !sum_tests(self, terms->energies + stretch->first, room + count, 1, count, 1, exact, err))
        return false;
    /* Behind thick matter, a faint stretch may be all that is left. */
    for (size_t t = 0; t < self->level_count; t++)
        share = fmax(share, creal(exact[t]) / self->levels[t]);
    if (share < stretch->allowed / 100)
        count = SYRISC_MIN(count, 2);
    /* One node cannot follow how the noise changes as the beam hardens. */
    for (size_t nodes = channels;
         total > 0 && nodes < SYRISC_MAX(count, channels + 1) && nodes <= SYRISC_MOST_NODES;
         nodes = syrisc_more_nodes(nodes)) {
        struct syrisc_rule rule;
        double energies[SYRISC_MOST_NODES];
        if (!syrisc_gauss_rule(room, room + (stretch->end - stretch->first), stretch->end - stretch->first,
                               nodes, &rule, err))
            return false;
        for (size_t k = 0; k < rule.count; k++)
            energies[k] = fmin(fmax(1 / rule.nodes[k], terms->energies[stretch->first]),
                               terms->energies[stretch->end - 1]);
        memcpy(self->sums, exact, self->count * sizeof *exact);
        if (!sum_tests(self, energies, rule.weights, 1, rule.count, -1, self->sums, err))
            return false;
        stretch->error = error_of(self, self->sums, total / share);
        if (stretch->error <= stretch->allowed) {
            add_rule(fewer, self->plan, &rule, stretch->first, stretch->end);
            return true;
        }
    }
    stretch->error = 0;
    add_bands(fewer, self->plan, stretch->first, stretch->end);
    return true;
}

/* What a straight line between the chosen terms misses of each test function, without regard to sign. Returns
 * the term that it misses most. `table` is [term][function]. */
static size_t miss_between(struct tests *self, const struct stretch *stretch, const double complex *table,
                           const double *weights, const bool *is_chosen, double level)
{
    const double *energies = self->plan->terms.energies;
    size_t worst = stretch->first;
    double most = 0;
    memset(self->sums, 0, self->count * sizeof *self->sums);
    for (size_t i = stretch->first, low = i, high = i; i < stretch->end; i++) {
        if (is_chosen[i]) {
            low = i;
            for (high = i + 1; high < stretch->end && !is_chosen[high];)
                high++;
            continue;
        }
        double part = (energies[i] - energies[low]) / (energies[high] - energies[low]);
        const double complex *row = table + (i - stretch->first) * self->count,
                             *before = row - (i - low) * self->count, *after = row + (high - i) * self->count;
        for (size_t t = 0; t < self->count; t++)
            self->sums[t] += self->values[t] =
                weights[i] * cabs(before[t] + part * (after[t] - before[t]) - row[t]);
        double error = error_of(self, self->values, level);
        worst = error > most ? i : worst;
        most = fmax(most, error);
    }
    return worst;
}

/* With a flux map for each band, the spectrum differs from place to place, and no Gauss rule serves all. */
static bool compress_maps(struct tests *self, struct stretch *stretch, const double *weights, double level,
                          struct syrisc_terms *fewer, struct syrisc_error *err)
{
    size_t count = stretch->end - stretch->first;
    double complex *table = syrisc_calloc(count * self->count, sizeof *table, err);
    bool *is_chosen = table ? syrisc_calloc(stretch->end, sizeof *is_chosen, err) : NULL,
         ok = is_chosen != NULL;
    for (size_t i = 0; ok && i < count; i++)
        ok = evaluate(self, self->plan->terms.energies[stretch->first + i], table + i * self->count, err);
    for (size_t next = stretch->end - 1; ok;) {
        is_chosen[stretch->first] = is_chosen[next] = true;
        next = miss_between(self, stretch, table, weights, is_chosen, level);
        if (!((stretch->error = error_of(self, self->sums, level)) > stretch->allowed))
            break;
    }
    ok = ok && syrisc_maps_mix(self->plan, stretch->first, stretch->end, is_chosen, fewer, err);
    free(is_chosen);
    free(table);
    return ok;
}

/* Marks the terms before which an edge lies, and sums what a bin sees behind each thickness. */
static bool survey_bin(struct tests *self, const struct syrisc_planner *planner, size_t first, size_t end,
                       bool *breaks, size_t *stretches, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_terms *terms = &plan->terms;
    double before[SYRISC_MAX_MATERIALS_PER_PLANE + SYRISC_MOST_RULINGS] = {0}, total = 0;
    size_t own = self->material_count, rulings = plan->gratings ? plan->gratings->ruling_count : 0;
    *stretches = 1;
    memset(self->sums, 0, self->count * sizeof *self->sums);
    for (size_t i = first; i < end; i++) {
        for (size_t m = 0; m < own + rulings; m++) {
            struct syrisc_index index;
            if (!syrisc_material_index(m < own ? plan->contents.materials[m]
                                               : plan->gratings->rulings[m - own].body->materials[0],
                                       terms->energies[i], &index, err))
                return false;
            breaks[i] |= i > first && index.beta > EDGE * before[m];
            before[m] = index.beta;
        }
        *stretches += breaks[i];
        total += terms->weights[i * plan->beamline.channels];
    }
    size_t channels = plan->beamline.channels;
    if (!sum_tests(self, terms->energies + first, terms->weights + first * channels, channels, end - first, 1,
                   self->sums, err))
        return false;
    for (size_t t = 0; t < self->level_count; t++)
        self->levels[t] = fmax(creal(self->sums[t]), fmax(0.01 * planner->survey.brightest * total, 1e-300));
    return true;
}

static bool compress_all(struct tests *tests, struct syrisc_planner *planner, struct syrisc_terms *fewer,
                         struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    const struct syrisc_terms *terms = &plan->terms;
    double *room = syrisc_calloc(2 * terms->count, sizeof *room, err);
    bool *breaks = room ? syrisc_calloc(terms->count, sizeof *breaks, err) : NULL, ok = breaks != NULL;
    for (size_t first = 0, end = 0, stretches = 1; ok && first < terms->count; first = end) {
        while (end < terms->count && terms->bins[end] == terms->bins[first])
            end++;
        ok = survey_bin(tests, planner, first, end, breaks, &stretches, err);
        struct stretch stretch = {.end = first,
                                  .allowed = SYRISC_ENERGY_SHARE * plan->tolerance / sqrt((double)stretches)};
        double error = 0, level = 0;
        for (size_t i = first; i < end; i++)
            level += terms->weights[i * plan->beamline.channels];
        if (plan->map_count > 1)
            syrisc_maps_weigh(plan, first, end, room);
        while (ok && stretch.end < end) {
            for (stretch.first = stretch.end++; stretch.end < end && !breaks[stretch.end];)
                stretch.end++;
            ok = plan->map_count > 1 ? compress_maps(tests, &stretch, room, level, fewer, err)
                                     : compress(tests, &stretch, room, fewer, err);
            error = hypot(error, stretch.error);
        }
        plan->errors.energies = fmax(plan->errors.energies, error);
    }
    /* An ideal detector divides by the empty beam's profile, whose spectrum is wider. */
    fewer->tabled = fewer->count;
    struct syrisc_rule rule;
    for (size_t i = 0; ok && i < terms->count; i++)
        room[i] = 1 / terms->energies[i];
    if (plan->map_count > 1)
        ok = ok && syrisc_maps_mix_bare(plan, fewer, err);
    else if (ok && (ok = syrisc_gauss_rule(room, terms->bare_weights, terms->count, BARE_NODES, &rule, err)))
        for (size_t k = 0; k < rule.count; k++) {
            fewer->energies[fewer->tabled] = 1 / rule.nodes[k];
            fewer->bare_weights[fewer->tabled++] = rule.weights[k];
        }
    free(breaks);
    free(room);
    return ok;
}

/* Only the rims of the largest bodies need all of the rule. */
static bool compress_gently(struct tests *tests, struct syrisc_planner *planner, size_t thorough,
                            struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    struct syrisc_terms *gentle = &planner->gentle_terms;
    double error = plan->errors.energies;
    if (plan->gratings || plan->map_count > 1 || tests->rims[1] == 0 || thorough < 3)
        return true;
    set_rims(tests, planner, GENTLE * tests->rims[1]);
    plan->refinement.gentle_rim = 4 * M_PI * pow(tests->rims[1], 1.5) / tests->spread;
    if (!syrisc_terms_allocate(gentle, plan->terms.count + BARE_NODES, err) ||
        !compress_all(tests, planner, gentle, err))
        return false;
    if (gentle->count >= thorough) {
        gentle->count = 0;
        plan->errors.energies = error;
    }
    return true;
}

bool syrisc_plan_energies(struct syrisc_planner *planner, struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    struct syrisc_terms *terms = &plan->terms, fewer = {0};
    if (!plan->tolerance || plan->experiment->simulation.takes_all_energies || terms->count == 1 ||
        (plan->map_count > 1 && (plan->gratings || !syrisc_maps_can_mix(plan))))
        return true;
    struct tests tests = {0};
    bool ok =
        syrisc_terms_allocate(&fewer, terms->count + BARE_NODES, err) && set_tests(&tests, planner, err);
    if (ok)
        set_rims(&tests, planner, tests.rims[1]);
    ok = ok && compress_all(&tests, planner, &fewer, err) &&
         compress_gently(&tests, planner, fewer.count, err);
    free(tests.thickest);
    free(tests.levels);
    free(tests.values);
    if (ok && fewer.count) {
        const struct syrisc_terms bands = *terms;
        terms->count = fewer.count;
        terms->tabled = fewer.tabled;
        terms->energies = fewer.energies;
        terms->bins = fewer.bins;
        terms->slants = fewer.slants;
        terms->weights = fewer.weights;
        terms->bare_weights = fewer.bare_weights;
        terms->maps = fewer.maps;
        fewer = (struct syrisc_terms){.energies = bands.energies,
                                      .bins = bands.bins,
                                      .slants = bands.slants,
                                      .weights = bands.weights,
                                      .bare_weights = bands.bare_weights};
    }
    syrisc_terms_clear(&fewer);
    return ok;
}
