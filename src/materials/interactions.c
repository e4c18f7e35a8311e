/* xraylib's own CS_Energy is a third too low for light elements. */
#include "materials/interactions.h"
#include "base/memory.h"
#include "materials/constants.h"
#include "materials/internal.h"

#include <xraylib.h>

#define PER_METRE 0.1 /* for 1 cm2/g at 1 kg/m3 */

static double kept_share(double energy, double cosine)
{
    return 1 / (1 + energy / SYRISC_ELECTRON_ENERGY * (1 - cosine));
}

/* The bands are even steps in the cosine of the scattering angle. Binding changes the cross-section fastest
 * in the first, which therefore takes what the others leave of the total. */
static void add_compton(int element, double energy, double amount, double compton[SYRISC_RECOIL_BANDS])
{
    double step = 2.0 / SYRISC_RECOIL_BANDS, left = CS_Compt(element, energy, NULL);
    for (int band = 1; band < SYRISC_RECOIL_BANDS; band++) {
        double part = 2 * M_PI * step * DCS_Compt(element, energy, acos(1 - (band + 0.5) * step), NULL);
        compton[band] += amount * part;
        left -= part;
    }
    compton[0] += amount * fmax(left, 0);
}

struct syrisc_interactions syrisc_material_interactions(const struct syrisc_material *self, double energy)
{
    struct syrisc_interactions result = {.photo = syrisc_attenuation(self->constant, energy)};
    double inside = syrisc_element_clamp(energy);
    for (int i = 0; i <= SYRISC_RECOIL_BANDS; i++)
        result.recoils[i] = energy * (1 - kept_share(energy, 1 - 2.0 * i / SYRISC_RECOIL_BANDS));
    for (size_t i = 0; i < self->term_count; i++) {
        const struct syrisc_term *term = &self->terms[i];
        if (term->beta == SYRISC_BETA_NONE)
            continue;
        result.photo +=
            term->amount * (term->table ? syrisc_attenuation(syrisc_tabulated_at(term->table, energy), energy)
                                        : PER_METRE * CS_Photo(term->element, inside, NULL));
        if (!term->table && term->beta == SYRISC_BETA_TOTAL)
            add_compton(term->element, inside, PER_METRE * term->amount, result.compton);
    }
    return result;
}

size_t syrisc_material_fluorescence(const struct syrisc_material *self, double energy,
                                    struct syrisc_fluorescence lines[SYRISC_FLUORESCENCE_LINES])
{
    static const int names[] = {KA_LINE, KB_LINE, LA_LINE, LB_LINE};
    size_t count = 0;
    for (size_t i = 0; i < self->term_count; i++) {
        const struct syrisc_term *term = &self->terms[i];
        for (size_t j = 0; !term->table && term->beta != SYRISC_BETA_NONE && j < SYRISC_COUNT_OF(names);
             j++) {
            struct syrisc_fluorescence line = {
                LineEnergy(term->element, names[j], NULL),
                PER_METRE * term->amount *
                    CS_FluorLine(term->element, names[j], syrisc_element_clamp(energy), NULL)};
            if (line.chance > 0 && line.energy > SYRISC_ELEMENT_LOWEST && line.energy < energy)
                lines[count++] = line;
        }
    }
    return count;
}

double syrisc_material_energy_absorption(const struct syrisc_material *self, double energy)
{
    struct syrisc_interactions interactions = syrisc_material_interactions(self, energy);
    struct syrisc_fluorescence lines[SYRISC_FLUORESCENCE_LINES];
    double sum = interactions.photo * energy;
    for (size_t left = syrisc_material_fluorescence(self, energy, lines); left-- > 0;)
        sum -= lines[left].chance * lines[left].energy;
    for (int band = 0; band < SYRISC_RECOIL_BANDS; band++)
        sum += interactions.compton[band] * (interactions.recoils[band] + interactions.recoils[band + 1]) / 2;
    return sum / energy;
}
