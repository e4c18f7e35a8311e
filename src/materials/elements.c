#include "materials/elements.h"
#include "base/memory.h"
#include "materials/constants.h"

#include <strings.h>
#include <xraylib.h>

static const struct {
    const char *symbol, *name;
} elements[SYRISC_ELEMENTS] = {
    {"H", "hydrogen"},    {"He", "helium"},      {"Li", "lithium"},      {"Be", "beryllium"},
    {"B", "boron"},       {"C", "carbon"},       {"N", "nitrogen"},      {"O", "oxygen"},
    {"F", "fluorine"},    {"Ne", "neon"},        {"Na", "sodium"},       {"Mg", "magnesium"},
    {"Al", "aluminium"},  {"Si", "silicon"},     {"P", "phosphorus"},    {"S", "sulfur"},
    {"Cl", "chlorine"},   {"Ar", "argon"},       {"K", "potassium"},     {"Ca", "calcium"},
    {"Sc", "scandium"},   {"Ti", "titanium"},    {"V", "vanadium"},      {"Cr", "chromium"},
    {"Mn", "manganese"},  {"Fe", "iron"},        {"Co", "cobalt"},       {"Ni", "nickel"},
    {"Cu", "copper"},     {"Zn", "zinc"},        {"Ga", "gallium"},      {"Ge", "germanium"},
    {"As", "arsenic"},    {"Se", "selenium"},    {"Br", "bromine"},      {"Kr", "krypton"},
    {"Rb", "rubidium"},   {"Sr", "strontium"},   {"Y", "yttrium"},       {"Zr", "zirconium"},
    {"Nb", "niobium"},    {"Mo", "molybdenum"},  {"Tc", "technetium"},   {"Ru", "ruthenium"},
    {"Rh", "rhodium"},    {"Pd", "palladium"},   {"Ag", "silver"},       {"Cd", "cadmium"},
    {"In", "indium"},     {"Sn", "tin"},         {"Sb", "antimony"},     {"Te", "tellurium"},
    {"I", "iodine"},      {"Xe", "xenon"},       {"Cs", "caesium"},      {"Ba", "barium"},
    {"La", "lanthanum"},  {"Ce", "cerium"},      {"Pr", "praseodymium"}, {"Nd", "neodymium"},
    {"Pm", "promethium"}, {"Sm", "samarium"},    {"Eu", "europium"},     {"Gd", "gadolinium"},
    {"Tb", "terbium"},    {"Dy", "dysprosium"},  {"Ho", "holmium"},      {"Er", "erbium"},
    {"Tm", "thulium"},    {"Yb", "ytterbium"},   {"Lu", "lutetium"},     {"Hf", "hafnium"},
    {"Ta", "tantalum"},   {"W", "tungsten"},     {"Re", "rhenium"},      {"Os", "osmium"},
    {"Ir", "iridium"},    {"Pt", "platinum"},    {"Au", "gold"},         {"Hg", "mercury"},
    {"Tl", "thallium"},   {"Pb", "lead"},        {"Bi", "bismuth"},      {"Po", "polonium"},
    {"At", "astatine"},   {"Rn", "radon"},       {"Fr", "francium"},     {"Ra", "radium"},
    {"Ac", "actinium"},   {"Th", "thorium"},     {"Pa", "protactinium"}, {"U", "uranium"},
    {"Np", "neptunium"},  {"Pu", "plutonium"},   {"Am", "americium"},    {"Cm", "curium"},
    {"Bk", "berkelium"},  {"Cf", "californium"},
};

const char *syrisc_element_symbol(int element)
{
    return elements[element - 1].symbol;
}

const char *syrisc_element_name(int element)
{
    return elements[element - 1].name;
}

int syrisc_element_find(const char *name)
{
    static const char *const spellings[][2] = {
        {"aluminum", "Al"}, {"sulphur", "S"}, {"cesium", "Cs"}, {"wolfram", "W"}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(spellings); i++)
        if (strcasecmp(name, spellings[i][0]) == 0)
            name = spellings[i][1];
    for (int i = 0; i < SYRISC_ELEMENTS; i++)
        if (strcasecmp(name, elements[i].symbol) == 0 || strcasecmp(name, elements[i].name) == 0)
            return i + 1;
    return 0;
}

double syrisc_element_density(int element)
{
    /* xraylib has those of bromine's vapour, of rarer forms, or of early measurements. */
    static const double usual[SYRISC_ELEMENTS + 1] = {
        [6] = 2260,  [15] = 1820, [16] = 2070, [34] = 4790, [35] = 3103,  [38] = 2640,
        [58] = 6770, [60] = 7010, [70] = 6900, [88] = 5500, [97] = 14780, [98] = 15100};
    return usual[element] > 0 ? usual[element] : 1000 * ElementDensity(element, NULL);
}

size_t syrisc_element_edges(int element, double edges[SYRISC_ELEMENT_EDGES])
{
    size_t count = 0;
    for (int shell = K_SHELL; shell <= M5_SHELL; shell++) {
        edges[count] = EdgeEnergy(element, shell, NULL);
        count += edges[count] > SYRISC_ELEMENT_LOWEST;
    }
    return count;
}

double syrisc_element_scattering(int element, double energy)
{
    double wavelength = syrisc_wavelength(energy);
    return SYRISC_ELECTRON_RADIUS * wavelength * wavelength /
           (2 * M_PI * SYRISC_ATOMIC_MASS * AtomicWeight(element, NULL));
}

double syrisc_element_clamp(double energy)
{
    return fmin(fmax(energy, SYRISC_ELEMENT_LOWEST * (1 + 1e-4)), SYRISC_ELEMENT_HIGHEST * (1 - 1e-4));
}

bool syrisc_element_index(int element, double energy, struct syrisc_index *index, double *photo_beta,
                          struct syrisc_error *err)
{
    double inside = syrisc_element_clamp(energy);
    xrl_error *failure = NULL;
    double dispersion = Fi(element, inside, &failure);
    double total = failure ? 0 : CS_Total(element, inside, &failure);
    double photo = failure ? 0 : CS_Photo(element, inside, &failure);
    if (failure) {
        syrisc_refuse(err, "xraylib has no data for %s at %g keV: %s", syrisc_element_symbol(element), energy,
                      failure->message);
        xrl_error_free(failure);
        return false;
    }
    double beta_per_cross_section = 0.1 * syrisc_wavelength(energy) / (4 * M_PI); /* 1 cm2/g is 0.1 m2/kg */
    index->delta = (element + dispersion) * syrisc_element_scattering(element, energy);
    index->beta = total * beta_per_cross_section;
    *photo_beta = photo * beta_per_cross_section;
    return true;
}
