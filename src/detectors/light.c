#include "detectors/light.h"

#include "detectors/measurement.h"

double syrisc_light_aperture(const struct syrisc_light *self)
{
    return isnan(self->aperture) ? sin(atan(1 / (2 * self->f_number * (1 + 1 / self->magnification))))
                                 : self->aperture;
}

static bool collected_share(const struct syrisc_light *self, const struct syrisc_section *section,
                            double *share, struct syrisc_error *err)
{
    if (!isnan(self->aperture) + !isnan(self->f_number) + !isnan(self->collection) != 1)
        return syrisc_section_refuse(
            section, NULL, err, "give one of aperture, f_number and collection, such as aperture = 0.28");
    *share = self->collection;
    if (!isnan(*share))
        return true;
    if (isnan(self->refractive_index))
        return syrisc_section_refuse(
            section, "scintillator", err,
            "its optical index is not known; add one, such as refractive_index = 1.84");
    double sine = syrisc_light_aperture(self) / self->refractive_index;
    if (sine > 1)
        return syrisc_section_refuse(section, "aperture", err, "it cannot exceed the refractive_index, %g",
                                     self->refractive_index);
    *share = (1 - sqrt(1 - sine * sine)) / 2;
    return true;
}

/* Sums over the emitted light: all of it, the part that the efficiency's table covers, and the electrons. */
struct tally {
    double light, covered, electrons;
};

static void tally_add(struct tally *self, const struct syrisc_measurement *efficiency, double wavelength,
                      double light)
{
    double chance = syrisc_measurement_at(efficiency, wavelength);
    self->light += light;
    if (!isnan(chance)) {
        self->covered += light;
        self->electrons += light * chance;
    }
}

static struct tally tally_emission(const struct syrisc_light *self, const struct syrisc_measurement *emission,
                                   const struct syrisc_measurement *efficiency)
{
    enum { STEPS = 4096 };
    struct tally tally = {0};
    for (int i = 0; !emission->count && i < STEPS; i++) {
        double sigmas = 12 * ((i + 0.5) / STEPS - 0.5);
        tally_add(&tally, efficiency, self->emission + sigmas * self->emission_width / SYRISC_FWHM_PER_SIGMA,
                  exp(-sigmas * sigmas / 2));
    }
    for (size_t row = 1; row < emission->count; row++) {
        size_t steps = STEPS / emission->count + 1;
        double step = (emission->x[row] - emission->x[row - 1]) / (double)steps;
        for (size_t i = 0; i < steps; i++) {
            double wavelength = emission->x[row - 1] + ((double)i + 0.5) * step;
            tally_add(&tally, efficiency, wavelength, step * syrisc_measurement_at(emission, wavelength));
        }
    }
    return tally;
}

static bool weigh_tables(const struct syrisc_light *self, const struct syrisc_measurement *emission,
                         const struct syrisc_measurement *efficiency, const struct syrisc_section *section,
                         struct syrisc_texts *warnings, double *mean, struct syrisc_error *err)
{
    const char *key = "quantum_efficiency_table";
    if (!emission->count && isnan(self->emission))
        return syrisc_section_refuse(
            section, key, err, "the colour of the light is not known; add one, such as emission = 535 nm");
    if (efficiency->peak > 100)
        return syrisc_section_refuse(section, key, err, "an efficiency of %g is neither a share nor per cent",
                                     efficiency->peak);
    struct tally tally = tally_emission(self, emission, efficiency);
    *mean = tally.electrons / tally.light / (efficiency->peak > 1 ? 100 : 1);
    double lost = 1 - tally.covered / tally.light;
    double from = efficiency->x[0] * 1e9, to = efficiency->x[efficiency->count - 1] * 1e9;
    if (lost > 0.99)
        return syrisc_section_refuse(section, key, err, "it covers %g to %g nm, and the light lies elsewhere",
                                     from, to);
    if (lost > 0.01 && !syrisc_section_warn(section, key, warnings, err,
                                            "%.0f %% of the light lies outside its %g to %g nm and counts as "
                                            "lost; extend the table",
                                            100 * lost, from, to))
        return false;
    if (emission->count && fmax(emission->y[0], emission->y[emission->count - 1]) > 0.2 * emission->peak)
        return syrisc_section_warn(
            section, "emission_table", warnings, err,
            "it ends before the emission does, and all light is taken to lie within it");
    return true;
}

static bool mean_efficiency(const struct syrisc_light *self, const struct syrisc_section *section,
                            const struct syrisc_loader *loader, double *mean, struct syrisc_error *err)
{
    struct syrisc_measurement emission = {0}, efficiency = {0};
    bool ok =
        !self->emission_table ||
        syrisc_measurement_read(&emission, self->emission_table, SYRISC_BY_WAVELENGTH, loader->inputs, err) ||
        syrisc_section_locate(section, "emission_table", err);
    *mean = self->quantum_efficiency;
    if (ok && self->quantum_efficiency_table)
        ok = syrisc_measurement_read(&efficiency, self->quantum_efficiency_table, SYRISC_BY_WAVELENGTH,
                                     loader->inputs, err)
                 ? weigh_tables(self, &emission, &efficiency, section, loader->warnings, mean, err)
                 : syrisc_section_locate(section, "quantum_efficiency_table", err);
    syrisc_measurement_clear(&emission);
    syrisc_measurement_clear(&efficiency);
    return ok;
}

bool syrisc_light_efficiency(const struct syrisc_light *self, const struct syrisc_section *section,
                             const struct syrisc_loader *loader, double *efficiency, struct syrisc_error *err)
{
    double collected = 0, converted = 0;
    if (!collected_share(self, section, &collected, err) ||
        !mean_efficiency(self, section, loader, &converted, err))
        return false;
    *efficiency = collected * self->transmission * converted;
    return true;
}
