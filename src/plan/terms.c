/* Folds spectrum, filters and detector response into one weight per energy and channel. */
#include "plan/steps.h"

/* The softest energies set the margins. They are left out while they add less than this to their bin. */
static const double NEGLIGIBLE = 1e-7;

void syrisc_terms_clear(struct syrisc_terms *terms)
{
    free(terms->energies);
    free(terms->bands);
    free(terms->bins);
    free(terms->weights);
    free(terms->bare_weights);
    free(terms->filtering);
    free(terms->detecting);
}

static bool allocate(struct syrisc_terms *terms, size_t bands, struct syrisc_error *err)
{
    return (terms->energies = syrisc_calloc(bands, sizeof(double), err)) &&
           (terms->bands = syrisc_calloc(bands, sizeof(size_t), err)) &&
           (terms->bins = syrisc_calloc(bands, sizeof(size_t), err)) &&
           (terms->weights = syrisc_calloc(2 * bands, sizeof(double), err)) &&
           (terms->bare_weights = syrisc_calloc(bands, sizeof(double), err)) &&
           (terms->filtering = syrisc_calloc(bands, sizeof(double), err)) &&
           (terms->detecting = syrisc_calloc(bands, sizeof(double), err));
}

static bool pass_filters(const struct syrisc_planner *planner, struct syrisc_error *err)
{
    const struct syrisc_experiment *experiment = planner->plan->experiment;
    const struct syrisc_spectrum *spectrum = &experiment->source.spectrum;
    double *filtering = planner->plan->terms.filtering;
    for (size_t band = 0; band < spectrum->count; band++)
        filtering[band] = 1;
    for (size_t i = 0; i < experiment->bodies.count; i++) {
        const struct syrisc_body *body = &experiment->bodies.items[i];
        for (size_t band = 0; !isnan(planner->folded[i]) && band < spectrum->count; band++) {
            struct syrisc_index index;
            if (!syrisc_material_index(body->materials[0], spectrum->energies[band], &index, err))
                return syrisc_section_locate(body->section, "material", err);
            filtering[band] *= exp(-syrisc_attenuation(index, spectrum->energies[band]) * planner->folded[i]);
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
           (isnan(detector->exposure) ? 1 : detector->exposure);
}

static bool weigh(struct syrisc_plan *plan, struct syrisc_error *err)
{
    const struct syrisc_detector *detector = &plan->experiment->detector;
    const struct syrisc_spectrum *spectrum = &plan->experiment->source.spectrum;
    struct syrisc_terms *terms = &plan->terms;
    bool every_band = plan->beamline.wants_field;
    double energy_sum = 0, bare_energy_sum = 0;
    for (size_t band = 0; band < spectrum->count; band++) {
        double energy = spectrum->energies[band], bare = spectrum->photons[band] * pixel_exposure(plan);
        double photons = bare * terms->filtering[band];
        struct syrisc_response response;
        if (!syrisc_detector_respond(detector, energy, 1, &response, err))
            return false;
        terms->incident += photons;
        if (response.bin < 0 && !every_band)
            continue;
        terms->detecting[band] = response.detected;
        terms->detected += photons * response.detected;
        terms->signal += photons * response.moments[0];
        terms->empty += bare * response.moments[0];
        energy_sum += photons * response.detected * energy;
        bare_energy_sum += bare * response.moments[0] * energy;

        size_t term = terms->count++, channels = plan->beamline.channels;
        terms->energies[term] = energy;
        terms->bands[term] = band;
        terms->bins[term] = every_band ? 0 : (size_t)response.bin;
        terms->bare_weights[term] = bare * response.moments[0];
        for (size_t channel = 0; channel < channels; channel++)
            terms->weights[term * channels + channel] = photons * response.moments[channel];
    }
    if (!(terms->empty > 0))
        return syrisc_section_refuse(detector->section, NULL, err,
                                     "it detects none of the source's energies");
    terms->mean_energy = terms->detected > 0 ? energy_sum / terms->detected : bare_energy_sum / terms->empty;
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
        terms->bands[i] = terms->bands[i + dropped];
        terms->bins[i] = terms->bins[i + dropped];
        terms->bare_weights[i] = terms->bare_weights[i + dropped];
        for (size_t channel = 0; channel < channels; channel++)
            terms->weights[i * channels + channel] = terms->weights[(i + dropped) * channels + channel];
    }
}

bool syrisc_plan_terms(struct syrisc_planner *planner, struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    const struct syrisc_experiment *experiment = plan->experiment;
    struct syrisc_terms *terms = &plan->terms;
    struct syrisc_beamline *beamline = &plan->beamline;
    if (!allocate(terms, experiment->source.spectrum.count, err) || !pass_filters(planner, err) ||
        !weigh(plan, err))
        return false;
    /* Where a relative detector divides by a beam that varies, each energy's share of it is needed. */
    bool divides = experiment->detector.is_relative && (beamline->has_profile[0] || beamline->has_profile[1]);
    if (!beamline->wants_field && !divides)
        drop_negligible(terms, beamline->channels);
    double unit = terms->empty;
    for (size_t i = 0; i < terms->count; i++)
        terms->bare_weights[i] /= unit;
    if (!experiment->detector.needs_flux) {
        for (size_t i = 0; i < terms->count * beamline->channels; i++)
            terms->weights[i] /= unit;
        terms->empty = 1;
    }
    beamline->energy_count = terms->count;
    beamline->energies = terms->energies;
    beamline->weights = terms->weights;
    return true;
}
