#include "materials/energies.h"
#include "base/memory.h"
#include "base/physics.h"

#include <ctype.h>
#include <string.h>

static const struct unit {
    const char *name;
    double size;
    bool is_wavelength;
} units[] = {
    {"keV", 1, false},         {"eV", 1e-3, false},        {"MeV", 1e3, false}, {"nm", 1e-9, true},
    {"Angstrom", 1e-10, true}, {"Angstroms", 1e-10, true}, {"A", 1e-10, true},  {"\xC3\x85", 1e-10, true},
};

/* With the two bytes of the angstrom's letter. */
static bool is_letter(char c)
{
    return isalpha((unsigned char)c) || c == '\xC3' || c == '\x85';
}

/* "30 keV" states a value and "photons/keV" a density; neither is the unit of the energies. */
static bool names_column_unit(const char *start, const char *word)
{
    while (word > start && word[-1] == ' ')
        word--;
    if (word - start >= 3 && strncasecmp(word - 3, "per", 3) == 0)
        return false;
    return word == start || !strchr("0123456789/*", word[-1]);
}

static const struct unit *first_unit(const char *start, const char *end, bool is_wavelength)
{
    for (const char *word = start, *after; word < end; word = after + 1) {
        for (after = word; after < end && is_letter(*after);)
            after++;
        size_t length = (size_t)(after - word);
        for (size_t i = 0; length && i < SYRISC_COUNT_OF(units); i++)
            if (units[i].is_wavelength == is_wavelength && strlen(units[i].name) == length &&
                strncasecmp(word, units[i].name, length) == 0 && names_column_unit(start, word))
                return &units[i];
    }
    return NULL;
}

/* For titles that do not match the columns one to one: the last line that begins "Wavelength (nm)". */
static const struct unit *leading_wavelength_unit(const char *header)
{
    const struct unit *unit = NULL;
    for (const char *line = header, *end; *line; line = end + (*end != '\0')) {
        end = strchrnul(line, '\n');
        line += strspn(line, "#%!/; \t\"");
        if (strncasecmp(line, "wavelength", 10) == 0)
            unit = first_unit(line, line + strcspn(line, ",;:=\n"), true);
        else if (first_unit(line, end, false))
            unit = NULL;
    }
    return unit;
}

bool syrisc_header_begins_with_wavelength(const struct syrisc_table *table)
{
    return leading_wavelength_unit(table->header);
}

static double header_unit(const char *header, bool is_wavelength)
{
    const struct unit *unit = is_wavelength ? leading_wavelength_unit(header) : NULL;
    for (const char *end = header + strlen(header), *line; !unit && end > header; end = line) {
        line = memrchr(header, '\n', (size_t)(end - header));
        line = line ? line : header;
        unit = first_unit(line, end, is_wavelength);
    }
    return unit ? unit->size : NAN;
}

bool syrisc_energy_column_set(struct syrisc_energy_column *self, const struct syrisc_table *table,
                              const struct syrisc_column *column, struct syrisc_error *err)
{
    bool is_wavelength = column->title->variant == SYRISC_AS_WAVELENGTH;
    double unit = !*column->unit  ? header_unit(table->header, is_wavelength)
                  : is_wavelength ? syrisc_length_unit(column->unit)
                                  : syrisc_energy_unit(column->unit);
    *self = (struct syrisc_energy_column){column->index, unit, is_wavelength};
    if (isnan(unit) && is_wavelength)
        return syrisc_refuse(err, "the wavelengths have no known unit; title them as in \"wavelength [nm]\"");
    return !isnan(unit) || !*column->unit ||
           syrisc_refuse(err, "the energies are in \"%s\"; understood are eV, keV and MeV", column->unit);
}

double syrisc_energy_column_at(const struct syrisc_energy_column *self, const struct syrisc_table *table,
                               size_t row)
{
    double value = syrisc_table_at(table, row, self->index) * self->unit;
    return self->is_wavelength ? SYRISC_HC / value : value;
}

static int compare_energies(const void *first, const void *second)
{
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

size_t syrisc_energies_sort(double *energies, size_t count)
{
    if (!count)
        return 0;
    qsort(energies, count, sizeof *energies, compare_energies);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++)
        if (energies[i] > energies[kept - 1])
            energies[kept++] = energies[i];
    return kept;
}

size_t syrisc_energies_rank(const double *energies, size_t count, double energy)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (energies[middle] <= energy)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}
