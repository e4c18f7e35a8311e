/* Replaces the spectrum's bands by Gauss rules in 1 / E, one for each stretch without an absorption edge or a
 * threshold. A rule gets as many nodes as it needs to sum a set of test functions as the bands do. */
#include "base/quadrature.h"
#include "plan/energy_tests.h"
#include "plan/gratings.h"
#include "plan/term_maps.h"

#include <string.h>

enum { BARE_NODES = 12, HALVINGS = 4 };
/* A rise in attenuation by more than this, from one band to the next, is an absorption edge. */
static const double EDGE = 1.002;
/* A gentle rim deflects light by at most this share of what the strongest does. */
static const double GENTLE = 0.37;
/* Or so many times as much as the middling window of a crowd, so that few of its cells need more. */
static const double ABOVE_USUAL = 1.1;
/* The steepest place may be so many times as steep as the lines through it that a survey takes. */
static const double BETWEEN_LINES = 1.1;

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
static bool compress(struct syrisc_energy_tests *self, struct stretch *stretch, double *room,
                     struct syrisc_terms *fewer, struct syrisc_error *err)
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
    if (total > 0 && !syrisc_energy_tests_sum(self, terms->energies + stretch->first, room + count, 1, count,
                                              1, exact, err))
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
        if (!syrisc_energy_tests_sum(self, energies, rule.weights, 1, rule.count, -1, self->sums, err))
            return false;
        stretch->error = syrisc_energy_tests_error(self, self->sums, total / share);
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
static size_t miss_between(struct syrisc_energy_tests *self, const struct stretch *stretch,
                           const double complex *table, const double *weights, const bool *is_chosen,
                           double level)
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
        double error = syrisc_energy_tests_error(self, self->values, level);
        worst = error > most ? i : worst;
        most = fmax(most, error);
    }
    return worst;
}

/* With a flux map for each band, the spectrum differs from place to place, and no Gauss rule serves all. */
static bool compress_maps(struct syrisc_energy_tests *self, struct stretch *stretch, const double *weights,
                          double level, struct syrisc_terms *fewer, struct syrisc_error *err)
{
    size_t count = stretch->end - stretch->first;
    double complex *table = syrisc_calloc(count * self->count, sizeof *table, err);
    bool *is_chosen = table ? syrisc_calloc(stretch->end, sizeof *is_chosen, err) : NULL,
         ok = is_chosen != NULL;
    for (size_t i = 0; ok && i < count; i++)
        ok = syrisc_energy_tests_evaluate(self, self->plan->terms.energies[stretch->first + i],
                                          table + i * self->count, err);
    for (size_t next = stretch->end - 1; ok;) {
        is_chosen[stretch->first] = is_chosen[next] = true;
        next = miss_between(self, stretch, table, weights, is_chosen, level);
        if (!((stretch->error = syrisc_energy_tests_error(self, self->sums, level)) > stretch->allowed))
            break;
    }
    ok = ok && syrisc_maps_mix(self->plan, stretch->first, stretch->end, is_chosen, fewer, err);
    free(is_chosen);
    free(table);
    return ok;
}

/* Marks the terms before which an edge lies, and sums what a bin sees behind each thickness. */
static bool survey_bin(struct syrisc_energy_tests *self, const struct syrisc_planner *planner, size_t first,
                       size_t end, bool *breaks, size_t *stretches, struct syrisc_error *err)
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
    if (!syrisc_energy_tests_sum(self, terms->energies + first, terms->weights + first * channels, channels,
                                 end - first, 1, self->sums, err))
        return false;
    for (size_t t = 0; t < self->level_count; t++)
        self->levels[t] = fmax(creal(self->sums[t]), fmax(0.01 * planner->survey.brightest * total, 1e-300));
    return true;
}

static bool compress_all(struct syrisc_energy_tests *tests, struct syrisc_planner *planner,
                         struct syrisc_terms *fewer, struct syrisc_error *err)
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

/* For rims up to that deflection. */
static bool compress_for(struct syrisc_energy_tests *tests, struct syrisc_planner *planner, double rim,
                         struct syrisc_terms *fewer, struct syrisc_error *err)
{
    syrisc_energy_tests_set_rims(tests, planner, rim);
    syrisc_terms_clear(fewer);
    *fewer = (struct syrisc_terms){0};
    return syrisc_terms_allocate(fewer, planner->plan->terms.count + BARE_NODES, err) &&
           compress_all(tests, planner, fewer, err);
}

/* A rule mostly holds for stronger rims than it was chosen for. Crowded places go by how far. */
static bool find_gentle_rise(struct syrisc_energy_tests *tests, struct syrisc_planner *planner, double low,
                             double high, struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    struct syrisc_terms tried = {0};
    double error = plan->errors.energies;
    bool ok = true;
    for (int step = 0; ok && step < HALVINGS; step++) {
        double middle = sqrt(low * high);
        ok = compress_for(tests, planner, middle, &tried, err);
        *(tried.count > planner->gentle_terms.count ? &high : &low) = middle;
    }
    syrisc_terms_clear(&tried);
    plan->errors.energies = error;
    low /= SYRISC_FOCUSING * BETWEEN_LINES;
    plan->refinement.gentle_baseline = syrisc_crowding_baseline(plan, tests->spread, low);
    plan->refinement.gentle_rise =
        4 * M_PI * pow(low, 1.5) * sqrt(plan->refinement.gentle_baseline) / tests->spread;
    return ok;
}

/* Only the rims of the largest bodies, and the steepest places of a crowd, need all of the rule. */
static bool compress_gently(struct syrisc_energy_tests *tests, struct syrisc_planner *planner,
                            size_t thorough, struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    struct syrisc_terms *gentle = &planner->gentle_terms;
    double error = plan->errors.energies, strongest = tests->rims[1];
    double rim = fmax(GENTLE * strongest, ABOVE_USUAL * planner->survey.usual_rim);
    if (plan->gratings || plan->map_count > 1 || rim >= strongest || thorough < 3)
        return true;
    plan->refinement.gentle_rim = 4 * M_PI * pow(rim, 1.5) / tests->spread;
    if (!compress_for(tests, planner, rim, gentle, err))
        return false;
    if (gentle->count < thorough)
        return planner->survey.crowded_rim == 0 || find_gentle_rise(tests, planner, rim, strongest, err);
    gentle->count = 0;
    plan->errors.energies = error;
    return true;
}

bool syrisc_plan_energies(struct syrisc_planner *planner, struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    struct syrisc_terms *terms = &plan->terms, fewer = {0};
    if (!plan->tolerance || plan->experiment->simulation.takes_all_energies || terms->count == 1 ||
        (plan->map_count > 1 && (plan->gratings || !syrisc_maps_can_mix(plan))))
        return true;
    struct syrisc_energy_tests tests = {0};
    bool ok = syrisc_terms_allocate(&fewer, terms->count + BARE_NODES, err) &&
              syrisc_energy_tests_init(&tests, planner, err);
    ok = ok && compress_all(&tests, planner, &fewer, err) &&
         compress_gently(&tests, planner, fewer.count, err);
    syrisc_energy_tests_clear(&tests);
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
