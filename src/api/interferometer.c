/* Reports what gratings make of the empty beam, in the middle of the image. */
#include "api/report.h"
#include "base/memory.h"
#include "plan/gratings.h"

enum { ENERGIES_SHOWN = 6 };

struct fringes {
    const struct syrisc_plan *plan;
    const struct syrisc_harmonic *strongest; /* NULL where no fringes show */
    double visibility;
    double sensitivity; /* the fringes' phase for each radian by which the sample deflects the beam */
};

/* The mean intensity at one energy, and the amplitude of the strongest harmonic. */
static double intensity_at(const struct fringes *self, double energy, double complex *amplitude)
{
    const struct syrisc_plan *plan = self->plan;
    const double *width = plan->beamline.smoothing.width;
    struct syrisc_passage light;
    struct syrisc_error ignored;
    *amplitude = 0;
    if (!syrisc_passage_begin(&light, plan, energy, &ignored))
        return NAN;
    light = syrisc_passage_through(
        &light, plan, (double[]){plan->corner[0] + width[0] / 2, plan->corner[1] + width[1] / 2});
    if (self->strongest)
        *amplitude = 2 * syrisc_harmonic_diffraction(plan->gratings, self->strongest->orders, &light) *
                     syrisc_harmonic_weight(plan, self->strongest);
    return creal(syrisc_harmonic_diffraction(plan->gratings, plan->gratings->harmonics->orders, &light));
}

static double visibility_at(const struct fringes *self, double energy)
{
    double complex amplitude;
    double mean = intensity_at(self, energy, &amplitude);
    return cabs(amplitude) / mean;
}

/* Of several gratings, one alone only makes a ripple that stepping another does not move. */
static const struct syrisc_harmonic *strongest_of(const struct syrisc_gratings *gratings)
{
    const struct syrisc_ruling *rulings = gratings->rulings;
    const struct syrisc_harmonic *strongest = NULL;
    for (size_t i = 1; i < gratings->harmonic_count; i++) {
        const struct syrisc_harmonic *own = &gratings->harmonics[i];
        const struct syrisc_body *first = NULL;
        bool takes_two = false;
        for (size_t k = 0; k < gratings->ruling_count; k++) {
            takes_two |= own->orders[k] && first && rulings[k].body != first;
            first = own->orders[k] && !first ? rulings[k].body : first;
        }
        if (own->copies == 2 && own->amplitude > 0 && !syrisc_harmonic_is_change(own) &&
            (takes_two || rulings->body == rulings[gratings->ruling_count - 1].body) &&
            (!strongest || own->amplitude > strongest->amplitude))
            strongest = own;
    }
    return strongest;
}

static bool measure(struct fringes *self, const struct syrisc_plan *plan)
{
    const struct syrisc_experiment *experiment = plan->experiment;
    *self = (struct fringes){.plan = plan};
    if (!plan->gratings || !plan->gratings->ruling_count)
        return false;
    self->strongest = strongest_of(plan->gratings);
    double complex sum = 0, amplitude;
    double mean = 0, shear[2] = {0, 0}, z = plan->specimen.distance;
    for (size_t i = 0; i < plan->terms.count; i++) {
        double weight = plan->terms.weights[i * plan->beamline.channels];
        mean += weight * intensity_at(self, plan->terms.energies[i], &amplitude);
        sum += weight * amplitude;
    }
    if (self->strongest)
        syrisc_harmonic_shear(plan->gratings, self->strongest->orders, syrisc_path_from(plan, z), shear);
    self->visibility = cabs(sum) / mean;
    self->sensitivity = 2 * M_PI * hypot(shear[0], shear[1]) * syrisc_magnification(experiment, z);
    return true;
}

void syrisc_report_fringes(struct syrisc_string *text, const struct syrisc_plan *plan)
{
    const struct syrisc_spectrum *spectrum = &plan->experiment->source.spectrum;
    struct fringes fringes;
    if (!measure(&fringes, plan))
        return;
    syrisc_report_heading(text, "fringes");
    syrisc_string_printf(text, "visibility %.1f %%", 100 * fringes.visibility);
    if (fringes.strongest)
        syrisc_string_printf(text, "; a deflection of 1 urad at the sample shifts their phase by %.3g rad",
                             1e-6 * fringes.sensitivity);
    size_t count =
        spectrum->count > 1 && fringes.strongest ? SYRISC_MIN(spectrum->count, (size_t)ENERGIES_SHOWN) : 0;
    for (size_t i = 0; i < count; i++) {
        double energy = spectrum->energies[(2 * i + 1) * spectrum->count / (2 * count)];
        syrisc_string_printf(text, i ? ", " : "\n");
        if (!i)
            syrisc_report_heading(text, "");
        syrisc_string_printf(text, "%.0f %% at %.3g keV", 100 * visibility_at(&fringes, energy), energy);
    }
    syrisc_string_printf(text, "\n");
}

json_t *syrisc_report_fringes_json(const struct syrisc_plan *plan)
{
    const struct syrisc_spectrum *spectrum = &plan->experiment->source.spectrum;
    struct fringes fringes;
    if (!measure(&fringes, plan))
        return json_null();
    json_t *by_energy = json_array();
    for (size_t i = 0; i < spectrum->count; i++)
        syrisc_json_add(&by_energy, syrisc_json_pair(spectrum->energies[i],
                                                     visibility_at(&fringes, spectrum->energies[i])));
    return SYRISC_JSON_OBJECT({"visibility", syrisc_json_number(fringes.visibility)},
                              {"visibility_by_energy", by_energy},
                              {"angular_sensitivity", syrisc_json_number(fringes.sensitivity)});
}
