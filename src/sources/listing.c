#include "sources/listing.h"
#include "base/limits.h"
#include "base/memory.h"
#include "base/physics.h"
#include "materials/constants.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum { LEAST_CONTINUOUS_ROWS = 8, LONGEST_UNIT = 200 };

/* In keV: the top of a spectrum whose file names no unit. Beyond these, it is more likely MeV or eV. */
static const double LOWEST_LIKELY_TOP = 1, HIGHEST_LIKELY_TOP = 1000;

static const struct syrisc_spectrum_format *const formats[] = {
    &syrisc_spekpy_format,  &syrisc_spekcalc_format, &syrisc_xop_format,
    &syrisc_spectra_format, &syrisc_mcgpu_format,    &syrisc_tasmip_format,
    &syrisc_xcist_format,   &syrisc_xpecgen_format,  &syrisc_plain_format};

enum role { ENERGY = SYRISC_ENERGY_ROLE, PHOTONS, ROLES };
enum variant { AS_TITLED, PER_ROW };

static const struct syrisc_title titles[] = {
    SYRISC_ENERGY_TITLES,
    {"flux fluence photons counts intensity", PHOTONS, AS_TITLED, SYRISC_WHOLE_TITLE},
    {"flux fluence", PHOTONS, AS_TITLED, SYRISC_ANY_WORD},
    {"weight probability prob fraction", PHOTONS, PER_ROW, SYRISC_ANY_WORD},
    {"phot ph count cps intens brilliance brightness", PHOTONS, AS_TITLED, SYRISC_ANY_WORD},
    {"power watt", PHOTONS, AS_TITLED, SYRISC_ANY_WORD},
    {"n i w p phi \xCE\xA6 \xCF\x86 dnde pdf spectrum spk number value rate yield fdensity", PHOTONS,
     AS_TITLED, SYRISC_WHOLE_TITLE},
    {0},
};

void syrisc_text_blank(char *text, const char *end)
{
    for (; text < end; text++)
        *text = *text == '\n' ? '\n' : ' ';
}

/* Lower case without spaces and powers' signs, with "per" and brackets as slashes, and a slash at either end.
 */
static void simplify_unit(const char *unit, char simple[LONGEST_UNIT + 3])
{
    size_t length = 0;
    simple[length++] = '/';
    for (; *unit && length < LONGEST_UNIT; unit++) {
        bool is_per = strncasecmp(unit, "per", 3) == 0 && simple[length - 1] == '/',
             is_square = strncmp(unit, "\xC2\xB2", 2) == 0;
        if (is_per || is_square)
            unit += is_per ? 2 : 1;
        if (is_per || strchr(" _/*()[],", *unit)) {
            if (simple[length - 1] != '/')
                simple[length++] = '/';
        } else if (*unit != '^' && *unit != '-') {
            simple[length++] = is_square ? '2' : (char)tolower((unsigned char)*unit);
        }
    }
    memcpy(simple + length, "/", 2);
}

static bool has_any(const char *text, const char *const *words)
{
    while (*words && !strstr(text, *words))
        words++;
    return *words;
}

#define HAS_ANY(text, ...) has_any(text, (const char *const[]){__VA_ARGS__, NULL})

void syrisc_listing_read_unit(struct syrisc_listing *self, const char *unit)
{
    static const struct {
        const char *word;
        enum syrisc_basis basis;
        double scale;
    } extents[] = {{"/m2/", SYRISC_PER_AREA, 1},
                   {"/cm2/", SYRISC_PER_AREA, 1e4},
                   {"/mm2/", SYRISC_PER_AREA, 1e6},
                   {"/um2/", SYRISC_PER_AREA, 1e12},
                   {"/mrad2/", SYRISC_PER_SOLID_ANGLE, 1e6},
                   {"/mr2/", SYRISC_PER_SOLID_ANGLE, 1e6},
                   {"/sr/", SYRISC_PER_SOLID_ANGLE, 1},
                   {"/mrad/", SYRISC_RELATIVE, 1}};
    char simple[LONGEST_UNIT + 3];
    simplify_unit(unit, simple);
    bool per_ev = HAS_ANY(simple, "/ev/", "/ev1/"), per_kev = HAS_ANY(simple, "/kev/", "/kev1/");
    self->measure = HAS_ANY(simple, "0.1%", "0.1/%") ? SYRISC_PER_BANDWIDTH
                    : per_ev || per_kev              ? SYRISC_PER_KEV
                                                     : SYRISC_UNSTATED;
    self->scale = per_ev && self->measure == SYRISC_PER_KEV ? 1000 : 1;
    bool in_watts = strcmp(simple, "/w/") != 0 && HAS_ANY(simple, "/w/", "/watt");
    self->is_power = in_watts || HAS_ANY(simple, "/power/", "/energy/flu", "/energyflu");
    bool per_second = !self->is_power && HAS_ANY(simple, "/s/", "/sec/", "/s1/", "/second/");
    self->basis = in_watts || per_second ? SYRISC_PER_SECOND : SYRISC_RELATIVE;
    for (size_t i = 0; self->basis != SYRISC_RELATIVE && i < SYRISC_COUNT_OF(extents); i++)
        if (strstr(simple, extents[i].word)) { /* with two of them, it is a brilliance */
            self->basis = self->basis == SYRISC_PER_SECOND ? extents[i].basis : SYRISC_RELATIVE;
            self->scale *= extents[i].scale;
        }
}

static bool find_columns(const struct syrisc_table *table, struct syrisc_column columns[ROLES],
                         struct syrisc_error *err)
{
    if (!table->labels.count) {
        bool has_wavelengths = syrisc_header_begins_with_wavelength(table);
        columns[ENERGY].title = &titles[has_wavelengths ? SYRISC_AS_WAVELENGTH : SYRISC_AS_ENERGY];
        columns[PHOTONS].index = 1;
        return table->columns == ROLES ||
               syrisc_refuse(err,
                             "cannot tell which of its %zu columns holds the photons; title one energy and "
                             "one flux, or keep only those two",
                             table->columns);
    }
    if (!syrisc_columns_find(table, titles, columns, err))
        return false;
    return (columns[ENERGY].title && columns[PHOTONS].title) ||
           syrisc_refuse(err, "%s",
                         columns[ENERGY].title ? "no column is titled as the photons"
                         : strcasestr(table->header, "chan")
                             ? "channel numbers are no energies, and no column is titled as those"
                             : "no column is titled as the energy") ||
           syrisc_columns_explain(
               table, "energy or wavelength; and flux, fluence, photons, counts, intensity, weight or power",
               err);
}

/* Turns photons per nanometre or angstrom into photons per keV. */
static void convert_per_wavelength(struct syrisc_listing *self, const char *unit)
{
    struct syrisc_table *table = &self->table;
    char simple[LONGEST_UNIT + 3];
    simplify_unit(unit, simple);
    double length = HAS_ANY(simple, "/nm/", "/nm1/") ? 1e-9 : 1e-10;
    if (self->measure != SYRISC_UNSTATED || !self->energy.is_wavelength ||
        !HAS_ANY(simple, "/nm/", "/nm1/", "s/a/", "/\xC3\x85", "/angstrom"))
        return;
    self->measure = SYRISC_PER_KEV;
    for (size_t row = 0; row < table->rows; row++)
        table->values[row * table->columns + self->column] *=
            SYRISC_HC / length / pow(syrisc_energy_column_at(&self->energy, table, row), 2);
}

bool syrisc_listing_read_titled(struct syrisc_listing *self, const char *text, const char *name,
                                double energy_unit, struct syrisc_error *err)
{
    struct syrisc_table *table = &self->table;
    struct syrisc_column columns[ROLES] = {0};
    if (!syrisc_columns_parse(table, text, name, 2, titles, err))
        return false;
    if (!find_columns(table, columns, err) ||
        !syrisc_energy_column_set(&self->energy, table, &columns[ENERGY], err))
        return syrisc_error_prefix(err, "%s", name);
    if (isnan(self->energy.unit))
        self->energy.unit = energy_unit;
    self->column = columns[PHOTONS].index;
    if (!columns[PHOTONS].title)
        return true;
    syrisc_listing_read_unit(self, table->labels.items[self->column]);
    convert_per_wavelength(self, table->labels.items[self->column]);
    if (self->measure == SYRISC_UNSTATED && columns[PHOTONS].title->variant == PER_ROW)
        self->measure = SYRISC_PER_ROW;
    return true;
}

/* GGEMS lists MeV, and probabilities that add up to 1. In keV they would begin in the ultraviolet. */
static bool is_from_ggems(const struct syrisc_listing *self, double lowest, double highest)
{
    double sum = 0;
    for (size_t row = 0; row < self->table.rows; row++)
        sum += syrisc_table_at(&self->table, row, self->column);
    return !self->table.labels.count && self->table.rows >= LEAST_CONTINUOUS_ROWS && fabs(sum - 1) < 0.01 &&
           lowest < 0.03 && highest < LOWEST_LIKELY_TOP;
}

static bool settle_energy_unit(struct syrisc_listing *self, double given, const char *name,
                               struct syrisc_error *err)
{
    struct syrisc_energy_column *energy = &self->energy;
    if (!isnan(energy->unit))
        return isnan(given) || (given == energy->unit && !energy->is_wavelength) ||
               syrisc_refuse(err, "%s states another unit than spectrum_unit does; remove the key", name);
    double first = syrisc_table_at(&self->table, 0, energy->index),
           last = syrisc_table_at(&self->table, self->table.rows - 1, energy->index);
    double lowest = fmin(first, last), highest = fmax(first, last);
    energy->unit = !isnan(given) ? given : is_from_ggems(self, lowest, highest) ? 1e3 : 1;
    if (!isnan(given) || energy->unit != 1 || (highest >= LOWEST_LIKELY_TOP && highest <= HIGHEST_LIKELY_TOP))
        return true;
    const char *likely = highest < LOWEST_LIKELY_TOP ? "MeV" : "eV";
    return syrisc_refuse(err,
                         "%s: energies from %g to %g may be in %s or in keV; name its unit with "
                         "spectrum_unit = %s, or in a title such as energy_%s",
                         name, lowest, highest, likely, likely, likely);
}

static bool copy_rows(struct syrisc_listing *self, const char *name, struct syrisc_error *err)
{
    const struct syrisc_table *table = &self->table;
    size_t last = table->rows - 1;
    bool descends = last > 1 && !self->lists_limits &&
                    syrisc_energy_column_at(&self->energy, table, 0) >
                        syrisc_energy_column_at(&self->energy, table, last);
    for (size_t i = 0; i <= last; i++) {
        size_t row = descends ? last - i : i;
        double energy = syrisc_energy_column_at(&self->energy, table, row),
               value = syrisc_table_at(table, row, self->column);
        int line = table->lines[row];
        if (self->lists_limits && i == last)
            value = 0;
        if (value < 0)
            return syrisc_refuse(err, "%s:%d: the photon number %g is negative", name, line, value);
        if (!(energy >= (value > 0 && !self->lists_limits ? SYRISC_MIN_ENERGY : 0) &&
              energy <= SYRISC_MAX_ENERGY))
            return syrisc_refuse(err,
                                 "%s:%d: the energy of %g keV is outside %g to %g keV; name its unit in the "
                                 "header, as in \"# energy_eV photons\"",
                                 name, line, energy, SYRISC_MIN_ENERGY, SYRISC_MAX_ENERGY);
        if (i && energy == self->energies[i - 1])
            return syrisc_refuse(err, "%s:%d: %g keV is repeated; list each energy once", name, line, energy);
        if (i && energy < self->energies[i - 1])
            return syrisc_refuse(err, "%s:%d: the energies are unsorted at %g keV; sort the rows by energy",
                                 name, line, energy);
        self->energies[i] = energy;
        self->photons[i] = value;
    }
    self->count = table->rows;
    return true;
}

static void place_limits(struct syrisc_listing *self)
{
    double *energies = self->energies, *limits = self->limits;
    if (self->lists_limits) {
        memcpy(limits, energies, self->count-- * sizeof *limits);
        for (size_t i = 0; i < self->count; i++)
            energies[i] = (limits[i] + limits[i + 1]) / 2;
        return;
    }
    size_t last = self->count - 1;
    for (size_t i = 1; i <= last; i++)
        limits[i] = (energies[i - 1] + energies[i]) / 2;
    limits[0] = last ? fmax(2 * energies[0] - limits[1], energies[0] / 2) : energies[0];
    limits[last + 1] = last ? 2 * energies[last] - limits[last] : energies[0];
}

/* Wavelengths in even steps are bands too, although their energies are uneven. */
static bool has_even_wavelengths(const struct syrisc_listing *self)
{
    const double *energies = self->energies;
    double step = (1 / energies[0] - 1 / energies[self->count - 1]) / (double)SYRISC_MAX(self->count - 1, 1);
    for (size_t i = 1; i < self->count; i++)
        if (fabs(1 / energies[i - 1] - 1 / energies[i] - step) > 0.1 * step)
            return false;
    return self->energy.is_wavelength;
}

static bool count_photons(struct syrisc_listing *self, const char *name, struct syrisc_error *err)
{
    bool is_long = self->count >= LEAST_CONTINUOUS_ROWS,
         is_even = self->count && (syrisc_listing_is_even(self) || has_even_wavelengths(self));
    if (self->measure == SYRISC_UNSTATED && (is_long || self->lists_limits) && !is_even) {
        if (self->lists_limits || self->energy.is_wavelength || !syrisc_listing_is_density(self))
            return syrisc_refuse(
                err,
                "%s: its rows are unevenly spaced and name no unit; add spectrum_values = "
                "per_kev if they sample a density, or per_row if each counts its own photons",
                name);
        self->measure = SYRISC_PER_KEV;
        self->basis = SYRISC_RELATIVE;
    }
    bool is_density =
        (self->measure == SYRISC_PER_KEV || self->measure == SYRISC_PER_BANDWIDTH) && self->count > 1;
    if (is_density && !is_even && !self->lists_limits) { /* samples of a curve, not the centres of bins */
        self->limits[0] = self->energies[0];
        self->limits[self->count] = self->energies[self->count - 1];
    }
    self->is_continuous = is_density || self->lists_limits || (is_long && is_even);
    if (self->count == 1 && self->measure != SYRISC_PER_ROW && self->measure != SYRISC_UNSTATED)
        self->basis = SYRISC_RELATIVE; /* a density without a width */
    double total = 0;
    for (size_t i = 0; i < self->count; i++) {
        double energy = self->energies[i], *photons = &self->photons[i];
        if (*photons == 0)
            continue;
        *photons *= self->scale * (is_density ? self->limits[i + 1] - self->limits[i] : 1);
        *photons /= self->measure == SYRISC_PER_BANDWIDTH ? 1e-3 * energy : 1;
        *photons /= self->is_power ? 1000 * SYRISC_ELECTRON_CHARGE * energy : 1;
        total += *photons;
    }
    if (!(total < 1e200))
        return syrisc_refuse(err, "%s: the photon numbers are too large to add up", name);
    return total > 0 || syrisc_refuse(err, "%s: the spectrum holds no photons", name);
}

bool syrisc_listing_parse(struct syrisc_listing *self, char *text, const char *name,
                          enum syrisc_measure measure, double unit, struct syrisc_error *err)
{
    *self = (struct syrisc_listing){.measure = SYRISC_UNSTATED, .scale = 1};
    syrisc_table_simplify(text);
    const struct syrisc_spectrum_format *const *format = formats;
    while ((*format)->recognise && !(*format)->recognise(text, name))
        format++;
    if (!(*format)->read(self, text, name, err) || !settle_energy_unit(self, unit, name, err))
        return false;
    syrisc_listing_merge_steps(self);
    if (!(self->energies = syrisc_calloc(self->table.rows, sizeof(double), err)) ||
        !(self->photons = syrisc_calloc(self->table.rows, sizeof(double), err)) ||
        !(self->limits = syrisc_calloc(self->table.rows + 1, sizeof(double), err)) ||
        !copy_rows(self, name, err))
        return false;
    if (measure != SYRISC_UNSTATED)
        self->measure = measure;
    place_limits(self);
    syrisc_table_clear(&self->table);
    return count_photons(self, name, err);
}

void syrisc_listing_clear(struct syrisc_listing *self)
{
    syrisc_table_clear(&self->table);
    free(self->energies);
    free(self->limits);
    free(self->photons);
    *self = (struct syrisc_listing){0};
}
