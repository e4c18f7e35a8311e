/* One value, read in every numeric form and dimension, and as a chemical formula. */
#include "fuzz/fuzz.h"
#include "keys/key.h"
#include "materials/elements.h"

static bool parse_as(const char *text, enum syrisc_form form, enum syrisc_dimension dimension)
{
    union {
        double numbers[3];
        long wholes[3];
        struct syrisc_list list;
        struct syrisc_texts texts;
    } value = {0};
    struct syrisc_error err = {0};
    const struct syrisc_key keys[] = {{.name = "key", .form = form, .dimension = dimension}, {0}};
    bool ok = fuzz_outcome(syrisc_key_parse(keys, text, "", &value, &err), &err);
    if (ok && form <= SYRISC_TRIPLE)
        fuzz_require(isfinite(value.numbers[0]) && isfinite(value.numbers[form]));
    if (ok && form == SYRISC_LIST)
        fuzz_require(value.list.count && isfinite(value.list.values[0]) &&
                     isfinite(value.list.values[value.list.count - 1]));
    syrisc_keys_release(keys, &value);
    return ok;
}

bool fuzz_parse(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    if (!text)
        return false;
    struct syrisc_error err = {0};
    struct syrisc_composition composition;
    bool ok = fuzz_outcome(syrisc_formula_parse(text, &composition, &err), &err);
    for (int element = 1; ok && element <= SYRISC_ELEMENTS; element++)
        fuzz_require(composition.shares[element] >= 0 && composition.shares[element] < 1.001);
    for (int form = SYRISC_SCALAR; form <= SYRISC_WHOLE_TRIPLE; form++)
        for (int dimension = 0; syrisc_dimension_words(dimension) && (form <= SYRISC_LIST || !dimension);
             dimension++)
            ok |= parse_as(text, form, dimension);
    parse_as(text, SYRISC_WORDS_LIST, SYRISC_NUMBER);
    free(text);
    return ok;
}
