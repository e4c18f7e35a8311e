/* xraylib's own parser switches the whole process's locale, and misreads hydrates without a word. */
#include "base/limits.h"
#include "base/memory.h"
#include "base/string.h"
#include "materials/elements.h"

#include <stdio.h>
#include <string.h>
#include <xraylib.h>

#define DIGITS "0123456789"
#define NEUTRON_WEIGHT 1.006 /* what deuterium weighs more than hydrogen */

static bool is_within(char c, char first, char last)
{
    return c >= first && c <= last;
}

/* Not strtod, which would take the E of a following Er or Eu for an exponent. */
static double read_count(const char **at)
{
    char digits[SYRISC_MAX_NAME_BYTES + 1] = {0};
    size_t length = strspn(*at, DIGITS);
    if ((*at)[length] == '.' && is_within((*at)[length + 1], '0', '9'))
        length += 1 + strspn(*at + length + 1, DIGITS);
    memcpy(digits, *at, length);
    *at += length;
    return length ? syrisc_strtod(digits, NULL) : 1;
}

static void add_masses(struct syrisc_composition *sum, const struct syrisc_composition *part, double count)
{
    for (int element = 0; element <= SYRISC_ELEMENTS; element++)
        sum->shares[element] += count * part->shares[element];
}

static bool read_element(const char **at, struct syrisc_composition *masses, struct syrisc_error *err)
{
    if (!is_within(**at, 'A', 'Z'))
        return syrisc_refuse(err, "expected an element's symbol, which begins with a capital, at \"%s\"",
                             *at);
    char symbol[3] = {*(*at)++};
    if (is_within(**at, 'a', 'z'))
        symbol[1] = *(*at)++;
    bool is_deuterium = strcmp(symbol, "D") == 0;
    int element = is_deuterium ? 1 : syrisc_element_find(symbol);
    if (!element)
        return syrisc_refuse(err, "%s is no element from H to Cf", symbol);
    double count = read_count(at);
    masses->shares[element] += count * AtomicWeight(element, NULL);
    masses->shares[0] += is_deuterium ? count * NEUTRON_WEIGHT : 0;
    return true;
}

/* Reads up to a closing bracket, the dot of a hydrate, or the end. */
static bool read_group(const char **at, int depth, struct syrisc_composition *masses,
                       struct syrisc_error *err)
{
    if (depth > SYRISC_MAX_NESTING)
        return syrisc_refuse(err, "its brackets nest more than %d deep", SYRISC_MAX_NESTING);
    for (*at += strspn(*at, " "); **at && !strchr(")]*", **at); *at += strspn(*at, " ")) {
        if (**at != '(' && **at != '[') {
            if (!read_element(at, masses, err))
                return false;
            continue;
        }
        char closing = *(*at)++ == '(' ? ')' : ']';
        struct syrisc_composition inner = {0};
        if (!read_group(at, depth + 1, &inner, err))
            return false;
        if (**at != closing)
            return syrisc_refuse(err, "a bracket is not closed");
        ++*at;
        add_masses(masses, &inner, read_count(at));
    }
    return true;
}

/* Turns subscripts into digits, and the dots of typeset hydrates into stars. */
static void copy_as_ascii(const char *formula, char *plain)
{
    static const char *const dots[] = {"\u00B7", "\u2022", "\u2219", "\u22C5"};
    while (*formula) {
        size_t length = 1;
        *plain = *formula;
        for (size_t i = 0; i < SYRISC_COUNT_OF(dots); i++)
            if (strncmp(formula, dots[i], strlen(dots[i])) == 0) {
                *plain = '*';
                length = strlen(dots[i]);
            }
        if (strncmp(formula, "\u2080", 2) == 0 && (unsigned char)formula[2] >= 0x80 &&
            (unsigned char)formula[2] <= 0x89) {
            *plain = DIGITS[formula[2] & 0xF];
            length = 3;
        }
        formula += length;
        plain++;
    }
    *plain = '\0';
}

static bool is_water(const char *text)
{
    text += strspn(text, " (");
    return (*text == 'H' || *text == 'D') && strncmp(text + 1, "2O", 2) == 0 &&
           !text[3 + strspn(text + 3, ") ")];
}

/* A point joins two parts where no digit follows it, or only a count of water. Otherwise it is a decimal
 * point. */
static bool settle_points(char *formula, struct syrisc_error *err)
{
    for (char *point = formula; (point = strchr(point, '.')); point++) {
        const char *start = point, *rest = point + 1;
        while (start > formula && is_within(start[-1], '0', '9'))
            start--;
        bool is_in_multiplier = start == formula || start[-1] == '*' || start[-1] == ' ';
        read_count(&rest);
        if (rest == point + 1 || (is_water(rest) && (start == point || !is_in_multiplier)))
            *point = '*';
        else if (!is_in_multiplier && start[-1] == 'O' && *start != '0' && strchr(rest, 'O'))
            return syrisc_refuse(
                err,
                "a point may be a decimal one or join two oxides; join them with a star, as in Al2O3*2SiO2");
    }
    return true;
}

static bool respell(const char *formula, char plain[SYRISC_MAX_NAME_BYTES + 1], struct syrisc_error *err)
{
    if (strlen(formula) > SYRISC_MAX_NAME_BYTES)
        return syrisc_refuse(err, "it is longer than %d characters", SYRISC_MAX_NAME_BYTES);
    if (strchr(formula, ':'))
        return syrisc_refuse(err, "leave the dopant out, or give its amount, as in Lu2.99Ce0.01Al5O12");
    copy_as_ascii(formula, plain);
    return settle_points(plain, err);
}

static bool is_among(const char *symbol, const char *symbols)
{
    char word[5];
    snprintf(word, sizeof word, " %s ", symbol);
    return strstr(symbols, word);
}

/* Alloys are named base first, with the per cent after each addition (AlSi12) or before it (Ti6Al7Nb,
 * Al-7Si), or with all of them (Ti90Al6V4). Compounds of metals have smaller counts (Ni3Al, TiSi2) or other
 * bases (SmCo5). */
static bool is_alloy_name(const char *at)
{
    char base[3] = {0};
    double first = NAN, last = NAN, largest = 0, sum = 0;
    int elements = 0, counted = 0;
    bool has_dash = strchr(at, '-');
    for (; *at; elements++) {
        char symbol[3] = {*at++};
        if (is_within(*at, 'a', 'z'))
            symbol[1] = *at++;
        if (!is_among(symbol, " Li Be Mg Al Si Sc Ti V Cr Mn Fe Co Ni Cu Zn Y Zr Nb Mo Rh Pd Ag In Sn Sb Ta "
                              "W Re Ir Pt Au Pb Bi "))
            return false;
        at += *at == '-';
        const char *digits = at;
        double count = read_count(&at);
        last = at > digits ? count : NAN;
        if (!elements) {
            memcpy(base, symbol, sizeof base);
            first = last;
        }
        counted += at > digits;
        largest = fmax(largest, count);
        sum += count;
    }
    if (elements < 2 || !is_among(base, " Mg Al Ti Fe Co Ni Cu Zn Zr Ag Sn W Pt Au Pb "))
        return false;
    if (has_dash || (counted == elements && fabs(sum - 100) < 0.01))
        return true;
    if (isnan(first))
        return largest >= (is_among(base, " Al Cu Sn ") ? 2 : 4);
    return isnan(last) && counted == elements - 1 && (largest >= 5 || elements > 2);
}

bool syrisc_formula_check_alloy(const char *formula, struct syrisc_error *err)
{
    return strlen(formula) > SYRISC_MAX_NAME_BYTES || !is_alloy_name(formula) ||
           syrisc_refuse(
               err,
               "the numbers of %.80s may be an alloy's per cent by mass, or count atoms; in a [material "
               "NAME] section, "
               "give the alloy as mixture and weights, or the compound in brackets, as formula = (%.80s)",
               formula, formula);
}

static bool read_masses(const char *at, struct syrisc_composition *masses, struct syrisc_error *err)
{
    for (;;) {
        struct syrisc_composition part = {0};
        at += strspn(at, " ");
        double count = read_count(&at);
        if (!read_group(&at, 0, &part, err))
            return false;
        add_masses(masses, &part, count);
        if (!*at)
            return true;
        if (*at != '*')
            return syrisc_refuse(err, "unexpected \"%s\"", at);
        at++;
    }
}

bool syrisc_formula_parse(const char *formula, struct syrisc_composition *composition,
                          struct syrisc_error *err)
{
    struct syrisc_composition masses = {0};
    char plain[SYRISC_MAX_NAME_BYTES + 1];
    if (!syrisc_formula_check_alloy(formula, err))
        return false;
    if (!respell(formula, plain, err) || !read_masses(plain, &masses, err))
        return syrisc_error_prefix(err, "cannot read the formula %.80s", formula);
    double total = 0;
    for (int element = 0; element <= SYRISC_ELEMENTS; element++)
        total += masses.shares[element];
    if (!(total > 0))
        return syrisc_refuse(err, "the formula %.80s holds no atoms", formula);
    *composition = (struct syrisc_composition){0};
    add_masses(composition, &masses, 1 / total);
    return true;
}
