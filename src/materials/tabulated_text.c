#include "base/limits.h"
#include "base/memory.h"
#include "io/row.h"
#include "materials/elements.h"
#include "materials/energies.h"
#include "materials/henke.h"
#include "materials/tabulated.h"

#include <string.h>

enum role { ENERGY = SYRISC_ENERGY_ROLE, REAL, IMAGINARY, ROLES };
enum variant { DELTA, N, F1, BETA, MU, MASS_MU, LENGTH, F2 };

static const struct syrisc_title titles[] = {
    {.spellings = "delta \xCE\xB4 \xCE\x94 decrement 1n", .role = REAL, .variant = DELTA},
    {.spellings = "beta \xCE\xB2 \xCE\x92", .role = IMAGINARY, .variant = BETA},
    {.spellings = "f1", .role = REAL, .variant = F1},
    {.spellings = "f2", .role = IMAGINARY, .variant = F2},
    SYRISC_ENERGY_TITLES,
    {.spellings = "n ren nre nreal", .role = REAL, .variant = N},
    {.spellings = "k kappa \xCE\xBA imn nim nimag extinction", .role = IMAGINARY, .variant = BETA},
    {.spellings = "mu \xC2\xB5 \xCE\xBC mutotal mutot attenuation linearattenuation lac",
     .role = IMAGINARY,
     .variant = MU},
    {.spellings = "murho muoverrho \xC2\xB5\xCF\x81 \xCE\xBC\xCF\x81 \xC2\xB5rho \xCE\xBCrho "
                  "massattenuation mac",
     .role = IMAGINARY,
     .variant = MASS_MU},
    {.spellings = "attenuationlength attenlength absorptionlength", .role = IMAGINARY, .variant = LENGTH},
    {0},
};
static const struct syrisc_title *const delta_title = titles, *const beta_title = titles + 1,
                                        *const f1_title = titles + 2, *const f2_title = titles + 3,
                                        *const energy_title = titles + 4,
                                        *const wavelength_title = titles + 5;

#define UNDERSTOOD "energy or wavelength; delta, n or f1; and beta, k, mu, mu/rho, attenuation length or f2"
#define WITHOUT_DELTA "attenuation alone gives no delta, so define the material by its formula and density"

/* Delta x keV^2 is at most 0.004 for any matter. */
static const double LARGEST_REFRACTION = 0.05, LARGEST_DECREMENT = 0.9;
static const double HENKE_LAST_EV = 30000, LEAST_EDGE_JUMP = 1.02;

/* "Density=10.22" is in g/cm3 unless kg follows. */
static double stated_density(const char *header)
{
    for (const char *at = header; (at = strcasestr(at, "density"));) {
        at += strlen("density");
        size_t gap = strspn(at, " =:");
        struct syrisc_span field = {at + gap, at + gap + strspn(at + gap, "0123456789.,eE+-")};
        while (field.end > field.start && strchr(".,", field.end[-1]))
            field.end--;
        double value;
        if (syrisc_field_number(field, &value) != SYRISC_NO_NUMBER && value > 0 && value < 1e6)
            return strncasecmp(field.end + strspn(field.end, " "), "kg/m", 4) == 0 ? value : 1000 * value;
    }
    return NAN;
}

struct layout {
    const struct syrisc_table *table;
    struct syrisc_energy_column energy;
    struct syrisc_column columns[ROLES];
    double scale; /* of an attenuation, or an attenuation length, to SI units */
};

static double value_at(const struct layout *self, size_t row, enum role role)
{
    return role == ENERGY ? syrisc_energy_column_at(&self->energy, self->table, row)
                          : syrisc_table_at(self->table, row, self->columns[role].index);
}

static bool is_henke(const struct layout *self)
{
    return self->columns[REAL].title->variant == F1;
}

/* Some of Henke's files have a remark in place of the titles. */
static bool looks_like_henke(const struct syrisc_table *table)
{
    size_t last = table->rows - 1;
    return table->columns == ROLES && syrisc_table_at(table, last, 0) == HENKE_LAST_EV &&
           syrisc_table_at(table, last, 1) > 0.9;
}

static bool find_columns(struct layout *self, struct syrisc_error *err)
{
    const struct syrisc_table *table = self->table;
    struct syrisc_column *columns = self->columns;
    if (!syrisc_columns_find(table, titles, columns, err))
        return false;
    if (columns[ENERGY].title && columns[REAL].title && columns[IMAGINARY].title)
        return true;
    if (looks_like_henke(table)) {
        columns[ENERGY] = (struct syrisc_column){energy_title, 0, "eV"};
        columns[REAL] = (struct syrisc_column){f1_title, 1, ""};
        columns[IMAGINARY] = (struct syrisc_column){f2_title, 2, ""};
        return true;
    }
    if (table->labels.count)
        return syrisc_refuse(err, "%s",
                             !columns[ENERGY].title                      ? "no column is titled as the energy"
                             : !columns[IMAGINARY].title                 ? "no column is titled as beta"
                             : columns[IMAGINARY].title->variant == BETA ? "no column is titled as delta"
                                                                         : WITHOUT_DELTA) ||
               syrisc_columns_explain(table, UNDERSTOOD, err);
    if (table->columns != ROLES)
        return syrisc_refuse(err,
                             "it has %zu columns without titles; a material needs energy, delta and beta",
                             table->columns);
    bool has_factors = strstr(table->header, "f1") && strstr(table->header, "f2");
    const struct syrisc_title *const order[] = {
        syrisc_header_begins_with_wavelength(table) ? wavelength_title : energy_title,
        has_factors ? f1_title : delta_title, has_factors ? f2_title : beta_title};
    return syrisc_columns_assume(table, titles, order, ROLES, columns, err);
}

static bool find_scale(struct layout *self, double density, struct syrisc_error *err)
{
    const struct syrisc_column *imaginary = &self->columns[IMAGINARY];
    int variant = imaginary->title->variant;
    if (is_henke(self) != (variant == F2))
        return syrisc_refuse(err, "f1 goes with f2, and delta with beta or mu");
    for (enum role role = REAL; role <= (variant == BETA || variant == F2 ? IMAGINARY : REAL); role++)
        if (*self->columns[role].unit && !is_henke(self))
            return syrisc_refuse(err,
                                 "the column \"%.60s\" must hold plain numbers, without a unit or factor",
                                 self->table->labels.items[self->columns[role].index]);
    if (variant == BETA || variant == F2)
        return true;
    double per_mass = syrisc_area_per_mass_unit(imaginary->unit),
           length = syrisc_length_unit(imaginary->unit);
    if (variant != LENGTH && !isnan(per_mass) && isnan(density))
        return syrisc_refuse(err, "mu/rho needs the density; add a line such as \"# density 1.19 g/cm3\"");
    self->scale = variant == LENGTH    ? length
                  : !isnan(per_mass)   ? per_mass * density
                  : variant == MASS_MU ? NAN
                  : !isnan(length)     ? 1 / length /* as in mu/cm */
                                       : syrisc_per_length_unit(imaginary->unit);
    return !isnan(self->scale) ||
           syrisc_refuse(err,
                         "the column \"%.60s\" has no known unit; title it as in \"mu [1/cm]\", \"mu/rho "
                         "[cm2/g]\" or \"attenuation length [um]\"",
                         self->table->labels.items[imaginary->index]);
}

static struct syrisc_index index_at(const struct layout *self, size_t row)
{
    double real = value_at(self, row, REAL), imaginary = value_at(self, row, IMAGINARY);
    int variant = self->columns[IMAGINARY].title->variant;
    double per_attenuation = syrisc_wavelength(value_at(self, row, ENERGY)) / (4 * M_PI);
    return (struct syrisc_index){self->columns[REAL].title->variant == N ? 1 - real : real,
                                 variant == BETA     ? imaginary
                                 : variant == LENGTH ? per_attenuation / (imaginary * self->scale)
                                                     : per_attenuation * imaginary * self->scale};
}

/* What the file leaves unsaid is taken as keV, delta and beta only where the numbers bear that out. */
static bool check_assumptions(const struct layout *self, bool lacks_unit, struct syrisc_error *err)
{
    size_t last = self->table->rows - 1,
           lowest = value_at(self, 0, ENERGY) < value_at(self, last, ENERGY) ? 0 : last;
    double energy = value_at(self, lowest, ENERGY), highest = value_at(self, last - lowest, ENERGY);
    struct syrisc_index index = index_at(self, lowest), top = index_at(self, last - lowest);
    double largest = fmax(fabs(index.delta), index.beta);
    bool lacks_titles = !self->table->labels.count;
    if (lacks_titles && largest > LARGEST_DECREMENT)
        return syrisc_refuse(err,
                             "%g and %g are no delta and beta; title the columns, as " UNDERSTOOD
                             "; if they are mu/rho: " WITHOUT_DELTA,
                             index.delta, index.beta);
    if (lacks_unit && (highest < 1 || largest * energy * energy > LARGEST_REFRACTION))
        return syrisc_refuse(err,
                             "%g to %g is unlikely to be in keV for a delta of %g; name its unit in the "
                             "header, as in \"# energy_eV delta beta\" or \"# energy_MeV delta beta\"",
                             energy, highest, index.delta);
    if (lacks_titles && highest > 1 && top.delta > 0 && top.beta > top.delta && index.beta > index.delta)
        return syrisc_refuse(err, "its third column exceeds the second, as beta does not exceed delta; title "
                                  "the columns, as " UNDERSTOOD);
    return self->columns[REAL].title->variant != N || top.delta != 0 ||
           syrisc_refuse(err, "n is rounded to 1, which leaves no delta; list delta or more digits");
}

static bool find_element(struct syrisc_tabulated *self, const struct layout *layout, struct syrisc_error *err)
{
    size_t count = layout->table->rows;
    struct syrisc_factors *rows = syrisc_calloc(count, sizeof *rows, err);
    if (!rows)
        return false;
    for (size_t i = 0; i < count; i++)
        rows[i] = (struct syrisc_factors){value_at(layout, i, ENERGY), value_at(layout, i, REAL),
                                          value_at(layout, i, IMAGINARY)};
    self->element = syrisc_henke_element(rows, count);
    free(rows);
    return self->element || syrisc_refuse(err, "these f1 and f2 match no element; name it with formula");
}

static bool interpret(struct syrisc_tabulated *self, struct layout *layout, struct syrisc_error *err)
{
    self->density = stated_density(layout->table->header);
    if (!find_columns(layout, err) ||
        !syrisc_energy_column_set(&layout->energy, layout->table, &layout->columns[ENERGY], err) ||
        !find_scale(layout, self->density, err))
        return false;
    bool lacks_unit = isnan(layout->energy.unit);
    if (lacks_unit)
        layout->energy.unit = is_henke(layout) && looks_like_henke(layout->table) ? 1e-3 : 1;
    if (!is_henke(layout))
        return self->element ? syrisc_refuse(err, "formula goes only with a table of f1 and f2; remove it")
                             : check_assumptions(layout, lacks_unit, err);
    if (!self->element && !find_element(self, layout, err))
        return false;
    self->format = "a Henke table, whose beta is photo-absorption";
    self->density = syrisc_element_density(self->element);
    return true;
}

/* Henke's files splice measurements together: where two overlap, the later one holds. */
static bool is_superseded(const struct layout *self, size_t row)
{
    if (row + 1 == self->table->rows ||
        value_at(self, 0, ENERGY) > value_at(self, self->table->rows - 1, ENERGY))
        return false;
    double step = value_at(self, row + 1, ENERGY) / value_at(self, row, ENERGY) - 1;
    return step == 0 ? value_at(self, row + 1, IMAGINARY) < LEAST_EDGE_JUMP * value_at(self, row, IMAGINARY)
                     : step < 0 && step > -1e-3;
}

static bool add_row(struct syrisc_tabulated *self, const struct layout *layout, size_t row,
                    struct syrisc_error *err)
{
    double energy = value_at(layout, row, ENERGY), f1 = value_at(layout, row, REAL);
    if (!self->element)
        return syrisc_tabulated_add(self, energy, index_at(layout, row), err);
    double unit = self->density * syrisc_element_scattering(self->element, energy);
    struct syrisc_index index = {f1 * unit, value_at(layout, row, IMAGINARY) * unit};
    /* Some reach into the infrared, where the index is far from 1. */
    bool is_optical =
        energy < 0.01 && (energy < SYRISC_MIN_ENERGY || fmax(fabs(index.delta), index.beta) > 1);
    return f1 == SYRISC_UNKNOWN_F1 || is_optical || is_superseded(layout, row) ||
           syrisc_tabulated_add(self, energy, index, err);
}

static bool fill(struct syrisc_tabulated *self, const struct syrisc_table *table, const char *name,
                 int element, struct syrisc_error *err)
{
    struct layout layout = {.table = table};
    self->element = element;
    if (!interpret(self, &layout, err))
        return syrisc_error_prefix(err, "%s", name);
    for (size_t row = 0; row < table->rows; row++)
        if (!add_row(self, &layout, row, err))
            return syrisc_error_prefix(err, "%s:%d", name, table->lines[row]);
    return syrisc_tabulated_finish(self, err) || syrisc_error_prefix(err, "%s", name);
}

struct syrisc_tabulated *syrisc_tabulated_parse(const char *text, const char *name, int element,
                                                struct syrisc_error *err)
{
    if (strstr(text, "Angle=") && strstr(text, "Atten Length")) {
        syrisc_refuse(
            err,
            "%s: this CXRO download holds attenuation lengths, without delta; download the index of "
            "refraction instead",
            name);
        return NULL;
    }
    struct syrisc_table table;
    struct syrisc_tabulated *self = NULL;
    if (syrisc_columns_parse(&table, text, name, 2, titles, err) &&
        (self = syrisc_tabulated_create(table.rows, "a table, with beta as listed", err)) &&
        !fill(self, &table, name, element, err)) {
        syrisc_tabulated_destroy(self);
        self = NULL;
    }
    syrisc_table_clear(&table);
    return self;
}
