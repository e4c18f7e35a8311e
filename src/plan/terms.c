/* Folds spectrum, filters and detector response into one weight per energy and channel. */
#include "detectors/panel.h"
#include "plan/steps.h"

/* The softest energies set the margins. They are left out while they add less than this to their bin. */
static const double NEGLIGIBLE = 1e-7;

void syrisc_terms_clear(struct syrisc_terms *terms)
{
    free(terms->energies);
    free(terms->bin_energies);
    free(terms->bins);
    free(terms->weights);
    free(terms->bare_weights);
    free(terms->slants);
    free(terms->filtering);
    free(terms->detecting);
    for (struct syrisc_picture *map = terms->maps; map && map->pixels; map++)
        free(map->pixels);
    free(terms->maps);
}

bool syrisc_terms_allocate(struct syrisc_terms *terms, size_t count, struct syrisc_error *err)
{
    return (terms->energies = syrisc_calloc(count, sizeof(double), err)) &&
           (terms->slants = syrisc_calloc(2 * count, sizeof(double), err)) &&
           (terms->bins = syrisc_calloc(count, sizeof(size_t), err)) &&
           (terms->weights = syrisc_calloc(2 * count, sizeof(double), err)) &&
           (terms->bare_weights = syrisc_calloc(count, sizeof(double), err));
}

/* What the photons of one band add to one bin. */
struct share {
    size_t band;
    struct syrisc_response response;
    double slants[2]; /* the sensor's part of the term's */
};
struct shares {
    struct share *items;
    size_t count, capacity;
};

static int compare_shares(const void *first, const void *second)
{
    const struct share *a = first, *b = second;
    return a->response.bin != b->response.bin ? (int)(a->response.bin - b->response.bin)
                                              : (a->band > b->band) - (a->band < b->band);
}

/* Ordered by bin and then by band. A field has each band once. */
static bool list_shares(const struct syrisc_plan *plan, struct shares *shares, struct syrisc_error *err)
{
    const struct syrisc_detector *detector = &plan->experiment->detector;
    const struct syrisc_spectrum *spectrum = &plan->experiment->source.spectrum;
    bool every_band = plan->beamline.wants_field;
    struct syrisc_response responses[SYRISC_MAX_ENERGY_BINS], slanted[2][SYRISC_MAX_ENERGY_BINS] = {0};
    double excess = syrisc_plan_longest_excess(plan);
    for (size_t band = 0; band < spectrum->count; band++) {
        if (!(every_band ? syrisc_detector_respond : syrisc_detector_respond_by_bin)(
                detector, spectrum->energies[band], 1, responses, err) ||
            !syrisc_reserve(&shares->items, &shares->capacity, shares->count + detector->bins,
                            sizeof *shares->items, err))
            return false;
        responses[0].bin = 0;
        for (int i = 0; i < 2 && excess > 0; i++)
            if (!syrisc_detector_respond_by_bin(detector, spectrum->energies[band], 1 + excess * (i + 1) / 2,
                                                slanted[i], err))
                return false;
        for (size_t bin = 0; bin < (every_band ? 1 : detector->bins); bin++) {
            struct share share = {band, responses[bin], {1, 1}};
            for (int i = 0; i < 2 && excess > 0 && responses[bin].moments[0] > 0; i++)
                share.slants[i] = slanted[i][bin].moments[0] / responses[bin].moments[0];
            if (every_band || responses[bin].detected > 0)
                shares->items[shares->count++] = share;
        }
    }
    if (shares->count)
        qsort(shares->items, shares->count, sizeof *shares->items, compare_shares);
    return true;
}

/* The share of each band that passes bodies of these thicknesses. */
static bool pass_sheets(const struct syrisc_plan *plan, const double *thicknesses, double *filtering,
                        struct syrisc_error *err)
{
    const struct syrisc_experiment *experiment = plan->experiment;
    const struct syrisc_spectrum *spectrum = &experiment->source.spectrum;
    for (size_t band = 0; band < spectrum->count; band++)
        filtering[band] = 1;
    for (size_t i = 0; i < experiment->bodies.count; i++) {
        const struct syrisc_body *body = &experiment->bodies.items[i];
        for (size_t band = 0; !isnan(thicknesses[i]) && band < spectrum->count; band++) {
            struct syrisc_index index;
            if (!syrisc_material_index(body->materials[0], spectrum->energies[band], &index, err))
                return syrisc_section_locate(body->section, "material", err);
            filtering[band] *= exp(-syrisc_attenuation(index, spectrum->energies[band]) * thicknesses[i]);
        }
    }
    return true;
}

/* Takes photons per second and square metre at z = 0 to photons per pixel and exposure. */
static double pixel_exposure(const struct syrisc_plan *plan)
{
    const struct syrisc_detector *detector = &plan->experiment->detector;
    if (!plan->experiment->source.spectrum.is_absolute)
        return 1;
    return detector->pitch[0] * detector->pitch[1] / (plan->magnification * plan->magnification) *
           syrisc_panel_facing(detector, plan->experiment->source.distance + plan->distance) *
           (isnan(detector->exposure) ? 1 : detector->exposure);
}

static bool weigh(struct syrisc_plan *plan, const struct shares *shares, const double *screening,
                  struct syrisc_error *err)
{
    const struct syrisc_detector *detector = &plan->experiment->detector;
    const struct syrisc_spectrum *spectrum = &plan->experiment->source.spectrum;
    struct syrisc_terms *terms = &plan->terms;
    double excess = syrisc_plan_longest_excess(plan);
    double detected = 0, bin_signals[SYRISC_MAX_ENERGY_BINS] = {0};
    double energy_sum = 0, bare_energy_sum = 0, bin_photons[SYRISC_MAX_ENERGY_BINS] = {0};
    for (size_t band = 0; band < spectrum->count; band++)
        terms->incident +=
            spectrum->photons[band] * pixel_exposure(plan) * terms->filtering[band] * screening[band];
    for (size_t i = 0; i < shares->count; i++) {
        size_t band = shares->items[i].band;
        struct syrisc_response response = shares->items[i].response;
        double energy = spectrum->energies[band], bare = spectrum->photons[band] * pixel_exposure(plan);
        double photons = bare * terms->filtering[band];
        terms->detecting[band] += response.detected;
        detected += photons * response.detected;
        terms->detected += photons * screening[band] * response.detected;
        terms->signal += photons * screening[band] * response.moments[0];
        bin_signals[response.bin] += photons * screening[band] * response.moments[0];
        terms->empty += bare * response.moments[0];
        energy_sum += photons * response.detected * energy;
        bare_energy_sum += bare * response.moments[0] * energy;

        size_t term = terms->count++, channels = plan->beamline.channels;
        terms->energies[term] = energy;
        terms->bin_energies[response.bin] += photons * response.detected * energy;
        bin_photons[response.bin] += photons * response.detected;
        terms->bins[term] = (size_t)response.bin;
        terms->bare_weights[term] = bare * response.moments[0];
        for (int k = 0; k < 2; k++)
            terms->slants[2 * term + k] = fmax(
                shares->items[i].slants[k] * pow(fmax(terms->filtering[band], 1e-30), excess * (k + 1) / 2),
                1e-30);
        for (size_t channel = 0; channel < channels; channel++)
            terms->weights[term * channels + channel] = photons * response.moments[channel];
    }
    for (size_t bin = 0; bin < detector->bins; bin++)
        terms->bin_energies[bin] = bin_photons[bin] > 0 ? terms->bin_energies[bin] / bin_photons[bin] : NAN;
    for (size_t bin = 0; bin < detector->bins && terms->signal > 0; bin++)
        terms->fullest = fmax(terms->fullest, bin_signals[bin] / terms->signal);
    if (!(terms->empty > 0))
        return syrisc_section_refuse(detector->section, NULL, err,
                                     "it detects none of the source's energies");
    terms->mean_energy = detected > 0 ? energy_sum / detected : bare_energy_sum / terms->empty;
    return true;
}

static void drop_negligible(struct syrisc_terms *terms, size_t channels)
{
    double first_bin = 0;
    for (size_t i = 0; i < terms->count && terms->bins[i] == terms->bins[0]; i++)
        first_bin += terms->weights[i * channels];
    size_t dropped = 0;
    for (double lost = 0; dropped + 1 < terms->count; dropped++)
        if ((lost += terms->weights[dropped * channels]) > NEGLIGIBLE * first_bin)
            break;
    terms->count -= dropped;
    for (size_t i = 0; i < terms->count; i++) {
        terms->energies[i] = terms->energies[i + dropped];
        terms->bins[i] = terms->bins[i + dropped];
        terms->bare_weights[i] = terms->bare_weights[i + dropped];
        for (int k = 0; k < 2; k++)
            terms->slants[2 * i + k] = terms->slants[2 * (i + dropped) + k];
        for (size_t channel = 0; channel < channels; channel++)
            terms->weights[i * channels + channel] = terms->weights[(i + dropped) * channels + channel];
    }
}

static bool find_strengths(struct syrisc_plan *plan, struct syrisc_error *err)
{
    if (!(plan->strengths = syrisc_calloc(plan->experiment->bodies.count, sizeof *plan->strengths, err)))
        return false;
    struct syrisc_index strongest = {0, 0};
    for (size_t i = 0; plan->product->is_detected && i < plan->contents.body_count; i++) {
        const struct syrisc_body *body = plan->contents.bodies[i];
        for (const struct syrisc_body *owner = body; owner; owner = owner == body ? body->host : NULL)
            for (size_t m = 0; m < owner->material_count; m++) {
                struct syrisc_index index;
                if (!syrisc_material_index(owner->materials[m], plan->terms.mean_energy, &index, err))
                    return syrisc_section_locate(owner->section, "material", err);
                struct syrisc_index *own = &plan->strengths[body->index];
                *own =
                    (struct syrisc_index){fmax(own->delta, fabs(index.delta)), fmax(own->beta, index.beta)};
                strongest =
                    (struct syrisc_index){fmax(own->delta, strongest.delta), fmax(own->beta, strongest.beta)};
            }
    }
    /* A hollow that names no host lies in any of the others. */
    for (size_t i = 0; i < plan->experiment->bodies.count; i++)
        if (plan->strengths[i].delta == 0 && plan->strengths[i].beta == 0)
            plan->strengths[i] = strongest;
    return true;
}

bool syrisc_plan_terms(struct syrisc_planner *planner, struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    const struct syrisc_experiment *experiment = plan->experiment;
    struct syrisc_terms *terms = &plan->terms;
    struct syrisc_beamline *beamline = &plan->beamline;
    size_t bands = experiment->source.spectrum.count;
    struct shares shares = {0};
    double *screening = syrisc_calloc(bands, sizeof *screening, err);
    bool ok = screening && (terms->filtering = syrisc_calloc(bands, sizeof(double), err)) &&
              (terms->detecting = syrisc_calloc(bands, sizeof(double), err)) &&
              (terms->bin_energies = syrisc_calloc(experiment->detector.bins, sizeof(double), err)) &&
              pass_sheets(plan, planner->folded, terms->filtering, err) &&
              pass_sheets(plan, plan->screens, screening, err) && list_shares(plan, &shares, err) &&
              syrisc_terms_allocate(terms, shares.count, err) && weigh(plan, &shares, screening, err);
    free(screening);
    free(shares.items);
    if (!ok)
        return false;
    /* Where a relative detector divides by a beam that varies, each energy's share of it is needed. */
    bool divides = experiment->detector.is_relative && (beamline->has_profile[0] || beamline->has_profile[1]);
    if (!beamline->wants_field && !divides && !plan->tolerance)
        drop_negligible(terms, beamline->channels);
    double unit = terms->empty;
    for (size_t i = 0; i < terms->count; i++)
        terms->bare_weights[i] /= unit;
    if (!experiment->detector.needs_flux) {
        for (size_t i = 0; i < terms->count * beamline->channels; i++)
            terms->weights[i] /= unit;
        terms->empty = 1;
    }
    terms->tabled = terms->count;
    return find_strengths(plan, err);
}
