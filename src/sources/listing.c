#include "sources/listing.h"
#include "base/limits.h"
#include "base/memory.h"
#include "materials/constants.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum { LEAST_CONTINUOUS_ROWS = 8, LONGEST_UNIT = 200 };

static const struct syrisc_spectrum_format *const formats[] = {&syrisc_spekpy_format, &syrisc_spekcalc_format,
                                                               &syrisc_xop_format,    &syrisc_spectra_format,
                                                               &syrisc_mcgpu_format,  &syrisc_plain_format};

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
    self->is_power = HAS_ANY(simple, "/w/", "/watt");
    self->basis = self->is_power || HAS_ANY(simple, "/s/", "/sec/", "/s1/", "/second/") ? SYRISC_PER_SECOND
                                                                                        : SYRISC_RELATIVE;
    for (size_t i = 0; self->basis != SYRISC_RELATIVE && i < SYRISC_COUNT_OF(extents); i++)
        if (strstr(simple, extents[i].word)) { /* with two of them, it is a brilliance */
            self->basis = self->basis == SYRISC_PER_SECOND ? extents[i].basis : SYRISC_RELATIVE;
            self->scale *= extents[i].scale;
        }
}

bool syrisc_listing_read_titled(struct syrisc_listing *self, const char *text, const char *name,
                                double energy_unit, struct syrisc_error *err)
{
    static const char *const words[] = {"flux",   "fluence", "photons", "phot/", "ph/",
                                        "counts", "weight",  "intens",  "power", NULL};
    struct syrisc_table *table = &self->table;
    if (!syrisc_table_parse(table, text, name, 2, err))
        return false;
    self->energy = syrisc_energy_column_find(table, energy_unit);
    self->column = syrisc_table_column(table, words, self->energy.index);
    if (self->column == self->energy.index) {
        if (table->columns > (table->labels.count && !*table->labels.items[0] ? 3 : 2))
            return syrisc_refuse(err,
                                 "%s: cannot tell which of its %zu columns holds the photons; title one "
                                 "energy and one flux, or keep only those two",
                                 name, table->columns);
        self->column =
            self->energy.index + 1 < table->columns ? self->energy.index + 1 : self->energy.index - 1;
    }
    if (table->labels.count)
        syrisc_listing_read_unit(self, table->labels.items[self->column]);
    return true;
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

static bool is_evenly_spaced(const struct syrisc_listing *self)
{
    double step =
        (self->energies[self->count - 1] - self->energies[0]) / (double)SYRISC_MAX(self->count - 1, 1);
    for (size_t i = 1; i < self->count; i++)
        if (fabs(self->energies[i] - self->energies[i - 1] - step) > 0.1 * step)
            return false;
    return true;
}

static bool count_photons(struct syrisc_listing *self, const char *name, struct syrisc_error *err)
{
    bool is_density =
        (self->measure == SYRISC_PER_KEV || self->measure == SYRISC_PER_BANDWIDTH) && self->count > 1;
    bool is_long = self->count >= LEAST_CONTINUOUS_ROWS, is_even = self->count && is_evenly_spaced(self);
    self->is_continuous = is_density || self->lists_limits || (is_long && is_even);
    if (self->count == 1 && self->measure != SYRISC_PER_ROW && self->measure != SYRISC_UNSTATED)
        self->basis = SYRISC_RELATIVE; /* a density without a width */
    if (self->measure == SYRISC_UNSTATED && is_long && !is_even && !self->doubt)
        self->doubt = "its rows are unevenly spaced and name no unit, so each counts as the photons of a "
                      "line; if they are densities, say so with spectrum_values";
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
                          enum syrisc_measure measure, struct syrisc_error *err)
{
    *self = (struct syrisc_listing){.measure = SYRISC_UNSTATED, .scale = 1};
    syrisc_table_simplify(text);
    const struct syrisc_spectrum_format *const *format = formats;
    while ((*format)->recognise && !(*format)->recognise(text, name))
        format++;
    if (!(*format)->read(self, text, name, err) ||
        !(self->energies = syrisc_calloc(self->table.rows, sizeof(double), err)) ||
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
