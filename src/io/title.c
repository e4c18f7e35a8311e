#include "io/title.h"
#include "base/memory.h"
#include "keys/key.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_NAME = 64, SHORTEST_STEM = 4 };

static bool is_listed(const char *list, const char *word, size_t length, bool as_stem)
{
    for (size_t size; *list; list += size + (list[size] == ' ')) {
        size = strcspn(list, " ");
        bool fits = size == length || (as_stem && size >= SHORTEST_STEM && size < length);
        if (fits && strncasecmp(list, word, size) == 0)
            return true;
    }
    return false;
}

static bool is_one_of(const char *list, const char *word)
{
    return is_listed(list, word, strlen(word), false);
}

static double convert(const char *unit, enum syrisc_dimension dimension)
{
    double size = 1;
    struct syrisc_error ignored;
    return *unit && syrisc_unit_convert(unit, dimension, &size, &ignored) ? size : NAN;
}

double syrisc_length_unit(const char *unit)
{
    bool is_angstrom = is_one_of("A Ang \xC3\x85ngstr\xC3\xB6m", unit);
    return is_angstrom ? 1e-10 : convert(unit, SYRISC_LENGTH);
}

double syrisc_time_unit(const char *unit)
{
    return convert(unit, SYRISC_TIME);
}

/* Without spaces and the signs of products and powers. */
static void compact(const char *unit, char plain[SYRISC_UNIT_BYTES])
{
    static const char *const signs[][2] = {
        {"\xE2\x81\xBB", "-"}, {"\xE2\x88\x92", "-"}, {"\xC2\xB9", "1"}, {"\xC2\xB2", "2"}, {"per", "/"}};
    size_t length = 0;
    while (*unit && length + 1 < SYRISC_UNIT_BYTES) {
        char next = *unit;
        size_t taken = 1;
        for (size_t i = 0; i < SYRISC_COUNT_OF(signs); i++)
            if (strncasecmp(unit, signs[i][0], strlen(signs[i][0])) == 0) {
                next = *signs[i][1];
                taken = strlen(signs[i][0]);
            }
        if (!strchr(" _^*.{}", next))
            plain[length++] = next;
        unit += taken;
    }
    plain[length] = '\0';
}

/* No table of X-rays is in millielectronvolts, so letter case does not count. */
double syrisc_energy_unit(const char *unit)
{
    char plain[SYRISC_UNIT_BYTES];
    compact(unit, plain);
    return is_one_of("keV", plain) ? 1 : is_one_of("eV", plain) ? 1e-3 : is_one_of("MeV", plain) ? 1e3 : NAN;
}

double syrisc_per_length_unit(const char *unit)
{
    char plain[SYRISC_UNIT_BYTES];
    compact(unit, plain);
    char *power = strstr(plain, "-1"), *length = plain + (*plain == '1');
    if (*length == '/')
        return 1 / syrisc_length_unit(length + 1);
    if (!power || power[2])
        return NAN;
    *power = '\0';
    return 1 / syrisc_length_unit(plain);
}

double syrisc_area_per_mass_unit(const char *unit)
{
    char plain[SYRISC_UNIT_BYTES];
    compact(unit, plain);
    return is_one_of("cm2/g cm2g-1 cm2g", plain) ? 0.1 : is_one_of("m2/kg m2kg-1 m2kg", plain) ? 1 : NAN;
}

bool syrisc_is_pixel_unit(const char *unit)
{
    return is_one_of("px pix pixel pixels voxel voxels", unit);
}

static bool is_unit(const char *unit)
{
    return !isnan(syrisc_length_unit(unit)) || !isnan(syrisc_time_unit(unit)) ||
           !isnan(syrisc_energy_unit(unit)) || !isnan(syrisc_per_length_unit(unit)) ||
           !isnan(syrisc_area_per_mass_unit(unit)) || !isnan(convert(unit, SYRISC_ANGLE)) ||
           syrisc_is_pixel_unit(unit) || strcmp(unit, "%") == 0;
}

/* Whether the rest of a title is nothing or a unit. What stands in brackets can only be meant as one. */
static bool take_unit(const char *rest, char unit[SYRISC_UNIT_BYTES])
{
    rest += strspn(rest, " \t_/,:.");
    rest += strncasecmp(rest, "in ", 3) == 0 || strncasecmp(rest, "in_", 3) == 0 ? 3 : 0;
    size_t length = strlen(rest);
    while (length && strchr(" _:", rest[length - 1]))
        length--;
    bool has_brackets = length >= 2 && strchr("[({", *rest) && strchr("])}", rest[length - 1]);
    if (has_brackets) {
        const char *end = rest + length - 1;
        for (rest += 1 + strspn(rest + 1, " "); end > rest && end[-1] == ' ';)
            end--;
        length = (size_t)(end - rest);
    }
    snprintf(unit, SYRISC_UNIT_BYTES, "%.*s", (int)SYRISC_MIN(length, SYRISC_UNIT_BYTES), rest);
    if (has_brackets && is_one_of("- 1 dimensionless unitless", unit))
        *unit = '\0';
    return has_brackets || !length || is_unit(unit);
}

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || (unsigned char)byte >= 0x80 || byte == '\'';
}

/* Moves to the next word and returns its length. A capital after a small letter begins one, as in PosX. */
static size_t next_word(const char **at)
{
    while (**at && !is_word_byte(**at))
        ++*at;
    const unsigned char *word = (const unsigned char *)*at;
    size_t length = *word != 0;
    while (length && is_word_byte((char)word[length]) &&
           !(isupper(word[length]) && islower(word[length - 1])))
        length++;
    return length;
}

static bool fits_whole(const char *spellings, const char *text, char unit[SYRISC_UNIT_BYTES])
{
    static const char fillers[] = "pos position location coord coordinate centre center centroid photon "
                                  "relative rel sphere bin mid coefficient coeff";
    char name[LONGEST_NAME];
    size_t used = 0;
    for (size_t length; (length = next_word(&text)) && used + length <= LONGEST_NAME;) {
        if (!is_listed(fillers, text, length, false)) {
            memcpy(name + used, text, length);
            used += length;
        }
        text += length;
        if (used && is_listed(spellings, name, used, false) && take_unit(text, unit))
            return true;
    }
    return false;
}

static bool fits(const struct syrisc_title *title, const char *text, char unit[SYRISC_UNIT_BYTES])
{
    if (title->match == SYRISC_WHOLE_TITLE)
        return fits_whole(title->spellings, text, unit);
    if (title->match == SYRISC_UNIT_ALONE) {
        const char *bracket = strpbrk(text, "[(");
        return take_unit(bracket ? bracket : text, unit) && is_one_of(title->spellings, unit);
    }
    *unit = '\0';
    for (size_t length; (length = next_word(&text)); text += length)
        if (is_listed(title->spellings, text, length, true))
            return true;
    return false;
}

const struct syrisc_title *syrisc_title_find(const struct syrisc_title *titles, const char *text,
                                             char unit[SYRISC_UNIT_BYTES])
{
    for (; titles->spellings; titles++)
        if (fits(titles, text, unit))
            return titles;
    return NULL;
}
