/* Units as people write them. A unit is a product of powers of atoms, so mm/min and ph s^-1 mm^-2 need no
 * rows of their own. */
#include "base/memory.h"
#include "keys/internal.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum base { LENGTH, TIME, ANGLE, ENERGY, MASS, CURRENT, VOLTAGE, FIELD, BYTES, DOSE, PHOTONS, BASE_COUNT };

/* clang-format off */
static const struct atom {
    const char *spellings; /* separated by spaces */
    enum base base;
    int power;
    struct syrisc_unit unit;
} atoms[] = {
    {"pm", LENGTH, 1, {1, -12}},
    {"AA angstrom angstroms angstroem", LENGTH, 1, {1, -10}},
    {"nm nanometre nanometres nanometer nanometers", LENGTH, 1, {1, -9}},
    {"um micron microns micrometre micrometres micrometer micrometers", LENGTH, 1, {1, -6}},
    {"mm millimetre millimetres millimeter millimeters", LENGTH, 1, {1, -3}},
    {"cm centimetre centimetres centimeter centimeters", LENGTH, 1, {1, -2}},
    {"dm", LENGTH, 1, {1, -1}},
    {"m metre metres meter meters", LENGTH, 1, {1, 0}},
    {"km", LENGTH, 1, {1, 3}},
    {"inch inches in", LENGTH, 1, {254, -4}},
    {"mil", LENGTH, 1, {254, -7}},
    {"cc ccm ml", LENGTH, 3, {1, -6}},
    {"l litre liter", LENGTH, 3, {1, -3}},
    {"fs", TIME, 1, {1, -15}},
    {"ps", TIME, 1, {1, -12}},
    {"ns nanosecond nanoseconds", TIME, 1, {1, -9}},
    {"us usec microsecond microseconds", TIME, 1, {1, -6}},
    {"ms msec millisecond milliseconds", TIME, 1, {1, -3}},
    {"s sec secs second seconds", TIME, 1, {1, 0}},
    {"min mins minute minutes", TIME, 1, {60, 0}},
    {"h hr hour hours", TIME, 1, {3600, 0}},
    {"mHz", TIME, -1, {1, -3}},
    {"Hz hertz fps", TIME, -1, {1, 0}},
    {"kHz", TIME, -1, {1, 3}},
    {"MHz", TIME, -1, {1, 6}},
    {"GHz", TIME, -1, {1, 9}},
    {"deg degree degrees", ANGLE, 1, {M_PI / 180, 0}},
    {"mdeg", ANGLE, 1, {M_PI / 180, -3}},
    {"arcmin", ANGLE, 1, {M_PI / 10800, 0}},
    {"arcsec", ANGLE, 1, {M_PI / 648000, 0}},
    {"rad radian radians", ANGLE, 1, {1, 0}},
    {"mrad", ANGLE, 1, {1, -3}},
    {"urad microrad", ANGLE, 1, {1, -6}},
    {"nrad", ANGLE, 1, {1, -9}},
    {"turn turns rev revs revolution revolutions", ANGLE, 1, {2 * M_PI, 0}},
    {"meV", ENERGY, 1, {1, -6}},
    {"eV", ENERGY, 1, {1, -3}},
    {"keV", ENERGY, 1, {1, 0}},
    {"MeV", ENERGY, 1, {1, 3}},
    {"GeV", ENERGY, 1, {1, 6}},
    {"mg", MASS, 1, {1, -6}},
    {"g", MASS, 1, {1, -3}},
    {"kg", MASS, 1, {1, 0}},
    {"nA", CURRENT, 1, {1, -9}},
    {"uA", CURRENT, 1, {1, -6}},
    {"mA", CURRENT, 1, {1, -3}},
    {"A amp amps ampere amperes", CURRENT, 1, {1, 0}},
    {"V volt volts", VOLTAGE, 1, {1, 0}},
    {"kV kVp", VOLTAGE, 1, {1, 3}},
    {"MV", VOLTAGE, 1, {1, 6}},
    {"mV", VOLTAGE, 1, {1, -3}},
    {"T tesla", FIELD, 1, {1, 0}},
    {"mT", FIELD, 1, {1, -3}},
    {"gauss", FIELD, 1, {1, -4}},
    {"kG kgauss", FIELD, 1, {1, -1}},
    {"B byte bytes", BYTES, 1, {1, 0}},
    {"kB", BYTES, 1, {1, 3}},
    {"MB", BYTES, 1, {1, 6}},
    {"GB", BYTES, 1, {1, 9}},
    {"TB", BYTES, 1, {1, 12}},
    {"KiB K", BYTES, 1, {0x1p10, 0}},
    {"MiB M", BYTES, 1, {0x1p20, 0}},
    {"GiB G", BYTES, 1, {0x1p30, 0}},
    {"TiB", BYTES, 1, {0x1p40, 0}},
    {"nGy", DOSE, 1, {1, -9}},
    {"uGy", DOSE, 1, {1, -6}},
    {"mGy", DOSE, 1, {1, -3}},
    {"cGy", DOSE, 1, {1, -2}},
    {"Gy gray", DOSE, 1, {1, 0}},
    {"kGy", DOSE, 1, {1, 3}},
    {"MGy", DOSE, 1, {1, 6}},
    {"ph phot photon photons", PHOTONS, 0, {1, 0}},
};

static const struct dimension {
    struct syrisc_dimension_words words;
    int powers[BASE_COUNT]; /* photons count for nothing, and 1 only allows them */
} dimensions[] = {
    [SYRISC_NUMBER] = {{"a plain number", "", "", "none, or %"}, {0}},
    [SYRISC_LENGTH] = {{"a length", "m", "um", "nm, um, mm, cm, m"}, {[LENGTH] = 1}},
    [SYRISC_ENERGY] = {{"an energy", "keV", "keV", "eV, keV, MeV, GeV"}, {[ENERGY] = 1}},
    [SYRISC_PER_ENERGY] = {{"a yield", "ph/keV", "ph/keV", "ph/keV, ph/MeV"}, {[ENERGY] = -1, [PHOTONS] = 1}},
    [SYRISC_ANGLE] = {{"an angle", "rad", "deg", "deg, rad, mrad, urad, turns"}, {[ANGLE] = 1}},
    [SYRISC_TIME] = {{"a time", "s", "ms", "ns, us, ms, s, min, h"}, {[TIME] = 1}},
    [SYRISC_FREQUENCY] = {{"a frequency", "Hz", "Hz", "Hz, kHz, 1/s"}, {[TIME] = -1}},
    [SYRISC_SPEED] = {{"a speed", "m/s", "mm/s", "um/s, mm/s, m/s"}, {[LENGTH] = 1, [TIME] = -1}},
    [SYRISC_ANGULAR_SPEED] = {{"an angular speed", "rad/s", "deg/s", "deg/s, rad/s, rpm"}, {[ANGLE] = 1, [TIME] = -1}},
    [SYRISC_DENSITY] = {{"a density", "kg/m3", "g/cm3", "g/cm3, mg/ml, kg/m3"}, {[MASS] = 1, [LENGTH] = -3}},
    [SYRISC_FLUX] = {{"a flux density", "ph/s/m2", "ph/s/mm2", "ph/s/mm2, ph/s/um2"}, {[TIME] = -1, [LENGTH] = -2, [PHOTONS] = 1}},
    [SYRISC_CURRENT] = {{"a current", "A", "mA", "uA, mA, A"}, {[CURRENT] = 1}},
    [SYRISC_VOLTAGE] = {{"a voltage", "V", "kV", "V, kV"}, {[VOLTAGE] = 1}},
    [SYRISC_MAGNETIC_FIELD] = {{"a magnetic field", "T", "T", "mT, T"}, {[FIELD] = 1}},
    [SYRISC_BYTES] = {{"a size in bytes", "B", "GiB", "MiB, GiB, MB, GB"}, {[BYTES] = 1}},
    [SYRISC_ABSORBED_DOSE] = {{"a dose", "Gy", "mGy", "uGy, mGy, Gy, kGy, MGy"}, {[DOSE] = 1}},
};

static const char *const typography[][2] = {
    {"\xC2\xB5", "u"}, {"\xCE\xBC", "u"}, {"\xCE\x9C", "u"}, /* micro sign, mu and capital mu */
    {"\xC2\xB0", "deg"}, {"\xC2\xBA", "deg"},
    {"\xC3\x85", "AA"}, {"\xC3\xA5", "AA"}, {"\xE2\x84\xAB", "AA"},
    {"\xC2\xB9", "1"}, {"\xC2\xB2", "2"}, {"\xC2\xB3", "3"}, {"\xE2\x81\xBB", "-"}, /* superscripts */
    {"\xE2\x88\x92", "-"}, {"\xE2\x80\x93", "-"}, /* minus sign and en dash */
    {"\xC2\xB7", "*"}, {"\xC3\x97", " x "},
};
/* clang-format on */

const struct syrisc_dimension_words *syrisc_dimension_words(enum syrisc_dimension dimension)
{
    return (size_t)dimension < SYRISC_COUNT_OF(dimensions) ? &dimensions[dimension].words : NULL;
}

struct syrisc_label syrisc_show_quantity(double value, enum syrisc_dimension dimension)
{
    if (dimension == SYRISC_LENGTH)
        return syrisc_show_length(value);
    if (dimension == SYRISC_BYTES)
        return syrisc_show_bytes(value);
    const struct syrisc_dimension_words *words = &dimensions[dimension].words;
    const char *name = dimension == SYRISC_TIME ? words->stored : words->usual;
    struct syrisc_error ignored;
    struct syrisc_unit unit = {1, 0};
    if (*name)
        syrisc_unit_parse(syrisc_substring_of(name), dimension, &unit, &ignored);
    struct syrisc_label label;
    snprintf(label.text, sizeof label.text, "%.10g%s%s", value / (unit.factor * pow(10, unit.exponent)),
             *name ? " " : "", name);
    return label;
}

char *syrisc_units_plain(const char *text, struct syrisc_error *err)
{
    struct syrisc_string plain = {0};
    for (const char *end = text + strlen(text); text < end;) {
        size_t length = syrisc_blank_length(text, (size_t)(end - text));
        struct syrisc_substring piece = {length ? " " : text, 1};
        for (size_t i = 0; (unsigned char)*text >= 0x80 && i < SYRISC_COUNT_OF(typography); i++)
            if (!strncmp(text, typography[i][0], strlen(typography[i][0]))) {
                length = strlen(typography[i][0]);
                piece = syrisc_substring_of(typography[i][1]);
            }
        syrisc_string_append(&plain, piece.text, piece.length);
        text += length ? length : 1;
    }
    return syrisc_string_finish(&plain, err);
}

enum match { UNKNOWN, AMBIGUOUS, OTHER_CASE, KNOWN };

/* The exact spelling wins; otherwise letter case is free where only one atom of the dimension fits. */
static enum match find_atom(struct syrisc_substring word, const struct dimension *dimension,
                            const struct atom **found)
{
    size_t loose = 0;
    for (const struct atom *atom = atoms; atom < atoms + SYRISC_COUNT_OF(atoms); atom++)
        for (const char *at = atom->spellings; dimension->powers[atom->base] && *at; at += *at == ' ') {
            size_t length = strcspn(at, " ");
            if (length == word.length && !strncasecmp(at, word.text, length)) {
                *found = atom;
                if (!memcmp(at, word.text, length))
                    return KNOWN;
                loose++;
            }
            at += length;
        }
    return loose == 1 ? OTHER_CASE : loose ? AMBIGUOUS : UNKNOWN;
}

/* Whether the word is a unit in its own right, which differs from `atom` by the case of its prefix: Mm is a
 * megametre, and no way to write mm. */
static bool has_other_prefix(struct syrisc_substring word, const struct dimension *dimension,
                             const struct atom *atom)
{
    struct syrisc_substring rest = {word.text + 1, word.length - 1};
    const struct atom *unprefixed;
    return strchr("mMpP", *word.text) && find_atom(rest, dimension, &unprefixed) == KNOWN &&
           unprefixed->base == atom->base;
}

/* Reads 2, ^2, **2, -1 or ^-1 after an atom. */
static int read_power(const char **text, const char *end)
{
    const char *at = *text;
    at += at < end && *at == '^' ? 1 : end - at > 2 && !strncmp(at, "**", 2) ? 2 : 0;
    bool negative = at < end && *at == '-';
    at += negative;
    if (at == end || *at < '1' || *at > '3')
        return 1;
    *text = at + 1;
    return negative ? '0' - *at : *at - '0';
}

/* Everything after the first / or "per" divides, as in ph/s/mm2 and ph/(s mm2). */
static enum match read_product(struct syrisc_substring text, const struct dimension *dimension,
                               struct syrisc_unit *unit)
{
    int powers[BASE_COUNT] = {[PHOTONS] = dimension->powers[PHOTONS]}, sign = 1, count = 0;
    const char *at = text.text, *end = at + text.length;
    at += text.length > 2 && !strncmp(at, "1/", 2);
    bool dangling = false;
    *unit = (struct syrisc_unit){1, 0};
    while (at < end) {
        struct syrisc_substring word = {at, 0};
        while (at < end && isalpha((unsigned char)*at))
            at++, word.length++;
        if (!word.length && !strchr("/ *()", *at++))
            return UNKNOWN;
        if (*word.text == '/' || syrisc_substring_is(word, "per")) {
            sign = -1;
            dangling = true;
        } else if (word.length) {
            const struct atom *atom;
            enum match match = ++count > 4 ? UNKNOWN : find_atom(word, dimension, &atom);
            if (match == OTHER_CASE)
                match = has_other_prefix(word, dimension, atom) ? AMBIGUOUS : KNOWN;
            if (match != KNOWN)
                return match;
            int power = sign * read_power(&at, end);
            powers[atom->base] += power * atom->power;
            unit->factor *= pow(atom->unit.factor, power);
            unit->exponent += power * atom->unit.exponent;
            dangling = false;
        }
    }
    return count && !dangling && !memcmp(powers, dimension->powers, sizeof powers) ? KNOWN : UNKNOWN;
}

static enum match read_unit(struct syrisc_substring text, enum syrisc_dimension dimension,
                            struct syrisc_unit *unit)
{
    if (dimension == SYRISC_NUMBER) {
        *unit = (struct syrisc_unit){1, -2};
        return syrisc_substring_is(text, "%") || syrisc_substring_is(text, "percent") ? KNOWN : UNKNOWN;
    }
    if (dimension == SYRISC_ANGULAR_SPEED && syrisc_substring_is(text, "rpm"))
        text = syrisc_substring_of("rev/min");
    if (dimension == SYRISC_ANGULAR_SPEED &&
        (syrisc_substring_is(text, "rps") || syrisc_substring_is(text, "Hz")))
        text = syrisc_substring_of("rev/s");
    return read_product(text, &dimensions[dimension], unit);
}

bool syrisc_unit_dimension(struct syrisc_substring text, enum syrisc_dimension *dimension)
{
    struct syrisc_unit unit;
    for (size_t i = 0; i < SYRISC_COUNT_OF(dimensions); i++) {
        *dimension = (enum syrisc_dimension)i;
        if (read_unit(text, *dimension, &unit) == KNOWN)
            return true;
    }
    return false;
}

bool syrisc_unit_parse(struct syrisc_substring text, enum syrisc_dimension dimension,
                       struct syrisc_unit *unit, struct syrisc_error *err)
{
    const struct syrisc_dimension_words *words = &dimensions[dimension].words;
    enum match match = read_unit(text, dimension, unit);
    enum syrisc_dimension other;
    if (match == KNOWN)
        return true;
    if (match == AMBIGUOUS)
        return syrisc_refuse(
            err, "the unit \"%.*s\" is ambiguous: m is milli and M mega, p is pico and P peta (units: %s)",
            SYRISC_SUBSTRING_SHOWN(text), words->units);
    if (memchr(text.text, ';', text.length) || memchr(text.text, '#', text.length))
        return syrisc_refuse(err, "stray text in \"%.*s\"; a comment needs a space before its ; or #",
                             SYRISC_SUBSTRING_SHOWN(text));
    if (syrisc_unit_dimension(text, &other))
        return syrisc_refuse(err, "\"%.*s\" is the unit of %s, but this is %s (units: %s)",
                             SYRISC_SUBSTRING_SHOWN(text), dimensions[other].words.noun, words->noun,
                             words->units);
    return syrisc_refuse(err, "unknown unit \"%.*s\"; this is %s (units: %s)", SYRISC_SUBSTRING_SHOWN(text),
                         words->noun, words->units);
}

bool syrisc_unit_convert(const char *unit, enum syrisc_dimension dimension, double *value,
                         struct syrisc_error *err)
{
    struct syrisc_unit scale;
    char *plain = syrisc_units_plain(unit, err);
    bool ok =
        plain && syrisc_unit_parse(syrisc_substring_trim(syrisc_substring_of(plain)), dimension, &scale, err);
    if (ok)
        *value *= scale.factor * pow(10, scale.exponent);
    free(plain);
    return ok;
}
