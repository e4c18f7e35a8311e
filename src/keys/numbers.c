/* Numbers with units: single ones, lists and ranges. */
#include "keys/numbers.h"
#include "base/memory.h"
#include "keys/internal.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_NUMBER = 80, LARGEST_EXPONENT = 9999 };

/* What stands before a term. */
enum joint { FIRST, COMMA, TO, STEP };

struct term {
    enum joint joint;
    struct syrisc_substring number, mantissa, unit;
    int exponent;
    double value;
};

struct terms {
    struct term *items;
    size_t count, capacity;
};

static size_t count_digits(const char *text)
{
    return strspn(text, "0123456789");
}

/* Decides each comma between two digits. Decimal commas become points; separators stay. */
static bool settle_commas(char *text, enum syrisc_form form, struct syrisc_error *err)
{
    for (char *comma = strchr(text, ','); comma; comma = strchr(comma + 1, ',')) {
        size_t after = count_digits(comma + 1);
        if (comma == text || !isdigit((unsigned char)comma[-1]) || !after)
            continue;
        const char *start = comma;
        while (start > text && (isdigit((unsigned char)start[-1]) || start[-1] == '.'))
            start--;
        struct syrisc_substring left = {start, (size_t)(comma - start)}, right = {comma + 1, after};
        bool separates = syrisc_form_is_whole(form) || form == SYRISC_TRIPLE;
        if (after == 3 && (form == SYRISC_SCALAR || form == SYRISC_WHOLE ||
                           (syrisc_form_is_whole(form) && comma[1] == '0')))
            return syrisc_refuse(err, "the comma in \"%.*s,%.3s\" is ambiguous; write %.*s%.3s or %.*s%s%.3s",
                                 SYRISC_SUBSTRING_SHOWN(left), right.text, SYRISC_SUBSTRING_SHOWN(left),
                                 right.text, SYRISC_SUBSTRING_SHOWN(left), separates ? ", " : ".",
                                 right.text);
        if (separates)
            continue;
        if (form != SYRISC_SCALAR)
            return syrisc_refuse(err,
                                 "the comma in \"%.*s,%.*s\" is ambiguous; write a decimal point for one "
                                 "number, or a space after the comma for two",
                                 SYRISC_SUBSTRING_SHOWN(left), SYRISC_SUBSTRING_SHOWN(right));
        if (!memchr(left.text, '.', left.length) && comma[1 + after] != '.' && comma[1 + after] != ',')
            *comma = '.';
    }
    return true;
}

/* Decimal numbers only: strtod would also take hexadecimal ones, nan and inf. */
static bool read_number(const char **text, struct term *term, struct syrisc_error *err)
{
    const char *start = *text, *at = start + (*start == '+' || *start == '-');
    size_t digits = count_digits(at);
    at += digits;
    if (*at == '.') {
        size_t decimals = count_digits(++at);
        digits += decimals;
        at += decimals;
    }
    struct syrisc_substring rest = syrisc_substring_of(digits ? "" : start);
    if (!digits && !*start)
        return syrisc_refuse(err, "a number is missing at the end");
    if (!digits)
        return syrisc_refuse(err, "\"%.*s\" is not a%s number", SYRISC_SUBSTRING_SHOWN(rest),
                             !strncasecmp(at, "nan", 3) || !strncasecmp(at, "inf", 3) ? " finite" : "");
    term->mantissa = (struct syrisc_substring){start, (size_t)(at - start)};
    if (term->mantissa.length > LONGEST_NUMBER)
        return syrisc_refuse(err, "a number can have at most %d digits", LONGEST_NUMBER);
    if ((*at == 'e' || *at == 'E') && count_digits(at + 1 + (at[1] == '+' || at[1] == '-'))) {
        char *end;
        long exponent = strtol(at + 1, &end, 10);
        term->exponent = (int)SYRISC_MAX(-LARGEST_EXPONENT, SYRISC_MIN(exponent, LARGEST_EXPONENT));
        at = end;
    }
    term->number = (struct syrisc_substring){start, (size_t)(at - start)};
    *text = at;
    return true;
}

/* The length of the joint at `at`, which is not the first character of the text, or 0. */
static size_t match_joint(const char *at, enum joint *joint)
{
    static const struct {
        const char *word;
        enum joint joint;
    } words[] = {{"to", TO}, {"step", STEP}, {"x", COMMA}};
    *joint = COMMA;
    if (*at == ',')
        return 1;
    for (size_t i = 0;
         !isalpha((unsigned char)at[-1]) && at[-1] != ';' && at[-1] != '#' && i < SYRISC_COUNT_OF(words);
         i++) {
        size_t length = strlen(words[i].word);
        if (!strncasecmp(at, words[i].word, length) && !isalpha((unsigned char)at[length])) {
            *joint = words[i].joint;
            return length;
        }
    }
    return 0;
}

static bool read_terms(const char *text, struct terms *terms, struct syrisc_error *err)
{
    enum joint joint = FIRST;
    for (size_t length = 1; length; text += length) {
        if (terms->count == SYRISC_MAX_LIST_ITEMS)
            return syrisc_refuse(err, "a list can have at most %d values", SYRISC_MAX_LIST_ITEMS);
        if (!syrisc_reserve(&terms->items, &terms->capacity, terms->count + 1, sizeof *terms->items, err))
            return false;
        struct term *term = &terms->items[terms->count++];
        term->joint = joint;
        text += strspn(text, " ");
        if (!read_number(&text, term, err))
            return false;
        const char *unit = text;
        while (!(length = match_joint(text, &joint)) && *text)
            text++;
        term->unit = syrisc_substring_trim((struct syrisc_substring){unit, (size_t)(text - unit)});
    }
    return true;
}

static bool read_unit(const struct term *term, const struct syrisc_key *key, struct syrisc_unit *unit,
                      struct syrisc_error *err)
{
    struct syrisc_substring text = term->unit;
    bool reciprocal = text.length > 2 && !strncmp(text.text, "1/", 2);
    if (!reciprocal && strchr("0123456789.+-:", *text.text))
        return syrisc_refuse(
            err,
            "stray text \"%.*s\" after %.*s; put commas between values, and write a range as "
            "A to B step S",
            SYRISC_SUBSTRING_SHOWN(text), SYRISC_SUBSTRING_SHOWN(term->number));
    if (syrisc_form_is_whole(key->form))
        return syrisc_refuse(err, "stray text \"%.*s\" after %.*s; this is a whole number without a unit",
                             SYRISC_SUBSTRING_SHOWN(text), SYRISC_SUBSTRING_SHOWN(term->number));
    return syrisc_unit_parse(text, key->dimension, unit, err);
}

/* A number without a unit takes the next one to its right. Only zero needs none. */
static bool convert_terms(struct terms *terms, const struct syrisc_key *key, struct syrisc_error *err)
{
    struct syrisc_unit unit = {1, 0};
    bool has_unit = key->dimension == SYRISC_NUMBER || syrisc_form_is_whole(key->form);
    for (size_t i = terms->count; i--;) {
        struct term *term = &terms->items[i];
        if (term->unit.length && !(has_unit = read_unit(term, key, &unit, err)))
            return false;
        char text[LONGEST_NUMBER + 16];
        snprintf(text, sizeof text, "%.*se%d", (int)term->mantissa.length, term->mantissa.text,
                 term->exponent + unit.exponent);
        term->value = syrisc_strtod(text, NULL) * unit.factor;
        const struct syrisc_dimension_words *words = syrisc_dimension_words(key->dimension);
        if (!has_unit && term->value != 0)
            return syrisc_refuse(err, "%.*s needs a unit, as in \"%.*s %s\" (units: %s)",
                                 SYRISC_SUBSTRING_SHOWN(term->number), SYRISC_SUBSTRING_SHOWN(term->number),
                                 words->usual, words->units);
        /* A quantity's square must not underflow. Bare numbers may be the far tail of a list of weights. */
        bool is_tiny = key->dimension != SYRISC_NUMBER && term->value != 0 && fabs(term->value) < 1e-100;
        if (is_tiny || !(fabs(term->value) <= 1e30))
            return syrisc_refuse(err, "%.*s is absurdly %s; check its exponent and unit",
                                 SYRISC_SUBSTRING_SHOWN(term->number), is_tiny ? "small" : "large");
    }
    return true;
}

static bool count_steps(double first, double last, double step, enum syrisc_dimension dimension,
                        size_t *count, struct syrisc_error *err)
{
    if (step == 0)
        return syrisc_refuse(err, "the step of a range cannot be 0");
    if (step < 0 && last > first)
        return syrisc_refuse(err, "the range rises, but its step is negative");
    double steps = fabs((last - first) / step);
    if (steps >= SYRISC_MAX_LIST_ITEMS)
        return syrisc_refuse(err,
                             "the range has %.3g values, and a list can have at most %d; take a larger step",
                             steps + 1, SYRISC_MAX_LIST_ITEMS);
    *count = (size_t)round(steps);
    if (fabs(steps - round(steps)) <= 1e-6 && (*count || first == last))
        return true;
    double stride = copysign(step, last - first);
    return syrisc_refuse(err, "both ends belong to a range, but the steps miss %s; end it at %s or %s",
                         syrisc_show_quantity(last, dimension).text,
                         syrisc_show_quantity(first + floor(steps) * stride, dimension).text,
                         syrisc_show_quantity(first + (floor(steps) + 1) * stride, dimension).text);
}

static bool expand_terms(const struct terms *terms, const struct syrisc_key *key, struct syrisc_list *list,
                         struct syrisc_error *err)
{
    size_t capacity = 0;
    for (size_t i = 0; i < terms->count; i++) {
        const struct term *term = &terms->items[i];
        bool is_range = i + 2 < terms->count && term[1].joint == TO && term[2].joint == STEP;
        if ((is_range || term->joint >= TO) && key->form != SYRISC_LIST)
            return syrisc_refuse(err, "this key takes no range; a [scan] of type sweep can vary it");
        if (term->joint >= TO)
            return syrisc_refuse(err, "a range is written A to B step S");
        double first = term->value, last = is_range ? term[1].value : first;
        size_t steps = 0;
        if (is_range && !count_steps(first, last, term[2].value, key->dimension, &steps, err))
            return false;
        if (list->count + steps >= SYRISC_MAX_LIST_ITEMS)
            return syrisc_refuse(err, "a list can have at most %d values", SYRISC_MAX_LIST_ITEMS);
        if (!syrisc_reserve(&list->values, &capacity, list->count + steps + 1, sizeof(double), err))
            return false;
        /* Each value comes from the two ends, so that no error adds up. */
        for (size_t step = 0; step < steps; step++)
            list->values[list->count++] = first + (last - first) * (double)step / (double)steps;
        list->values[list->count++] = last;
        i += is_range ? 2 : 0;
    }
    return true;
}

bool syrisc_numbers_parse(const struct syrisc_key *key, const char *text, struct syrisc_list *list,
                          struct syrisc_error *err)
{
    struct terms terms = {0};
    char *plain = syrisc_units_plain(text, err);
    bool ok = plain && settle_commas(plain, key->form, err) && read_terms(plain, &terms, err) &&
              convert_terms(&terms, key, err) && expand_terms(&terms, key, list, err);
    free(terms.items);
    free(plain);
    return ok;
}

bool syrisc_values_dimension(const char *text, enum syrisc_dimension *dimension, struct syrisc_error *err)
{
    struct terms terms = {0};
    char *plain = syrisc_units_plain(text, err);
    bool ok = plain && read_terms(plain, &terms, err);
    while (terms.count && !terms.items[terms.count - 1].unit.length)
        terms.count--;
    *dimension = SYRISC_NUMBER;
    if (ok && terms.count && !syrisc_unit_dimension(terms.items[terms.count - 1].unit, dimension))
        ok = syrisc_refuse(err, "unknown unit \"%.*s\"",
                           SYRISC_SUBSTRING_SHOWN(terms.items[terms.count - 1].unit));
    free(terms.items);
    free(plain);
    return ok;
}

json_t *syrisc_numbers_split(const struct syrisc_key *key, const char *text, size_t most)
{
    static const char *const joints[] = {"", ", ", " to ", " step "};
    struct syrisc_error ignored;
    struct terms terms = {0};
    char *plain = syrisc_units_plain(text, &ignored);
    bool ok = plain && settle_commas(plain, key->form, &ignored) && read_terms(plain, &terms, &ignored);
    json_t *numbers = ok && terms.count <= most ? json_array() : NULL;
    for (size_t i = 0; numbers && i < terms.count; i++) {
        const struct term *term = &terms.items[i], *with_unit = term;
        while (!with_unit->unit.length && with_unit + 1 < terms.items + terms.count)
            with_unit++;
        struct syrisc_substring unit = with_unit->unit;
        if (!unit.length && key->dimension != SYRISC_NUMBER)
            unit = syrisc_substring_of(syrisc_dimension_words(key->dimension)->usual);
        char digits[LONGEST_NUMBER + 16];
        snprintf(digits, sizeof digits, "%.*se%d", (int)term->mantissa.length, term->mantissa.text,
                 term->exponent);
        syrisc_json_add(&numbers,
                        SYRISC_JSON_OBJECT({"value", syrisc_json_number(syrisc_strtod(digits, NULL))},
                                           {"unit", json_stringn(unit.text, unit.length)},
                                           {"joint", json_string(joints[term->joint])}));
    }
    free(terms.items);
    free(plain);
    return numbers;
}

char *syrisc_numbers_join(const json_t *numbers, struct syrisc_error *err)
{
    struct syrisc_string text = {0};
    for (size_t i = 0; i < json_array_size(numbers); i++) {
        const json_t *number = json_array_get(numbers, i), *next = json_array_get(numbers, i + 1);
        const json_t *unit = json_object_get(number, "unit");
        bool shows_unit = json_string_length(unit) && !json_equal(unit, json_object_get(next, "unit"));
        syrisc_string_printf(&text, "%s%.15g%s%s", json_string_value(json_object_get(number, "joint")),
                             json_number_value(json_object_get(number, "value")), shows_unit ? " " : "",
                             shows_unit ? json_string_value(unit) : "");
    }
    return syrisc_string_finish(&text, err);
}
