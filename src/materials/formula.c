/* xraylib's own parser switches the whole process's locale, and misreads hydrates without a word. */
#include "base/limits.h"
#include "base/string.h"
#include "materials/elements.h"

#include <string.h>
#include <xraylib.h>

#define MIDDLE_DOT "\xC2\xB7"

static bool is_within(char c, char first, char last)
{
    return c >= first && c <= last;
}

/* Not strtod, which would take the E of a following Er or Eu for an exponent. */
static double read_count(const char **at)
{
    char digits[SYRISC_MAX_NAME_BYTES + 1] = {0};
    size_t length = strspn(*at, "0123456789");
    if ((*at)[length] == '.' && is_within((*at)[length + 1], '0', '9'))
        length += 1 + strspn(*at + length + 1, "0123456789");
    memcpy(digits, *at, length);
    *at += length;
    return length ? syrisc_strtod(digits, NULL) : 1;
}

static void add_masses(struct syrisc_composition *sum, const struct syrisc_composition *part, double count)
{
    for (int element = 1; element <= SYRISC_ELEMENTS; element++)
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
    int element = syrisc_element_find(symbol);
    if (!element)
        return syrisc_refuse(err, "%s is no element from H to Cf", symbol);
    masses->shares[element] += read_count(at) * AtomicWeight(element, NULL);
    return true;
}

/* Reads up to a closing bracket, the dot of a hydrate, or the end. */
static bool read_group(const char **at, int depth, struct syrisc_composition *masses,
                       struct syrisc_error *err)
{
    if (depth > SYRISC_MAX_NESTING)
        return syrisc_refuse(err, "its brackets nest more than %d deep", SYRISC_MAX_NESTING);
    for (*at += strspn(*at, " "); **at && !strchr(")]*\xC2", **at); *at += strspn(*at, " ")) {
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

static bool check_spelling(const char *formula, struct syrisc_error *err)
{
    if (strlen(formula) > SYRISC_MAX_NAME_BYTES)
        return syrisc_refuse(err, "it is longer than %d characters", SYRISC_MAX_NAME_BYTES);
    if (strchr(formula, ':'))
        return syrisc_refuse(err, "leave the dopant out, or give its amount, as in Lu2.99Ce0.01Al5O12");
    const char *point = strrchr(formula, '.');
    if (point && strcmp(point + 1 + strspn(point + 1, "0123456789"), "H2O") == 0 && !strchr(formula, '*') &&
        !strstr(formula, MIDDLE_DOT))
        return syrisc_refuse(err,
                             "the point may be a decimal or a hydrate's; write CuSO4*5H2O or CuSO4(H2O)5");
    return true;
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
        if (*at != '*' && strncmp(at, MIDDLE_DOT, 2) != 0)
            return syrisc_refuse(err, "unexpected \"%s\"", at);
        at += *at == '*' ? 1 : 2;
    }
}

bool syrisc_formula_parse(const char *formula, struct syrisc_composition *composition,
                          struct syrisc_error *err)
{
    struct syrisc_composition masses = {0};
    if (!check_spelling(formula, err) || !read_masses(formula, &masses, err))
        return syrisc_error_prefix(err, "cannot read the formula %.80s", formula);
    double total = 0;
    for (int element = 1; element <= SYRISC_ELEMENTS; element++)
        total += masses.shares[element];
    if (!(total > 0))
        return syrisc_refuse(err, "the formula %.80s holds no atoms", formula);
    *composition = (struct syrisc_composition){0};
    add_masses(composition, &masses, 1 / total);
    return true;
}
