#include "base/hash.h"
#include "keys/key.h"
#include "support/testing.h"

#include <stdio.h>

static bool parse(enum syrisc_form form, enum syrisc_dimension dimension, const char *text, void *target)
{
    const struct syrisc_key key = {.name = "key", .form = form, .dimension = dimension};
    return syrisc_key_parse(&key, text, "scenes", target, &test_error);
}

static double scalar(enum syrisc_dimension dimension, const char *text)
{
    double value;
    assert_ok(parse(SYRISC_SCALAR, dimension, text, &value));
    return value;
}

static void units_convert(void **state)
{
    (void)state;
    static const struct {
        enum syrisc_dimension dimension;
        double value;
        const char *texts[9];
    } cases[] = {
        {SYRISC_LENGTH, 2e-6, {"2um", "2 µm", "2 μm", "2 Micron", "2 UM", "2e3 nm", "+.002mm", "20000 Å"}},
        {SYRISC_LENGTH, -0.0254, {"−1 inch", "-2,54 cm", "-25.4\xC2\xA0mm", "\"-25.4 mm\""}},
        {SYRISC_ENERGY, 20, {"20keV", "20 KEV", "2e4eV", "20000 ev", "0.02 MeV", "20. keV"}},
        {SYRISC_PER_ENERGY, 14, {"14 ph/keV", "14/keV", "14 1/keV", "14000 photons per MeV", "14 keV^-1"}},
        {SYRISC_ANGLE, M_PI, {"180 deg", "180°", "0.5 turns", "3141.592653589793 mrad"}},
        {SYRISC_TIME, 0.06, {"60 ms", "0.001 min", "0.001 Min", "60 MS", "6e4 µs", "0.06 S"}},
        {SYRISC_FREQUENCY, 2000, {"2 kHz", "2000/s", "2 ms-1", "2000 hz"}},
        {SYRISC_SPEED, 1e-3, {"1 mm/s", "1 um/ms", "60 mm / min", "1 mm s⁻¹"}},
        {SYRISC_ANGULAR_SPEED, 2 * M_PI, {"360 deg/s", "60 rpm", "1 Hz", "360°/s"}},
        {SYRISC_DENSITY,
         1190,
         {"1.19 g/cm3", "1,19 g/cm³", "1.19 g/cc", "1190 kg/m^3", "1190 mg/mL", "1.19 G/CM**3"}},
        {SYRISC_FLUX, 1e16, {"1e10 ph/s/mm2", "1e10 photons/mm²/s", "1e4 ph/(s·µm^2)", "1e12 s-1 cm-2"}},
        {SYRISC_CURRENT, 0.2, {"200 mA", "0.2 A", "200 ma"}},
        {SYRISC_VOLTAGE, 8e4, {"80 kV", "80 kVp", "80KV"}},
        {SYRISC_MAGNETIC_FIELD, 1.5, {"1.5 T", "1500 mT", "1.5 tesla"}},
        {SYRISC_BYTES, 0x1p31, {"2GiB", "2 G", "2048 mib", "2.147483648 GB"}},
        {SYRISC_NUMBER, 0.25, {"0.25", "25 %", "0,25", "2.5E-1"}},
    };
    for (size_t i = 0; i < SYRISC_COUNT_OF(cases); i++)
        for (const char *const *text = cases[i].texts; *text; text++)
            assert_relative(scalar(cases[i].dimension, *text), cases[i].value, 1e-15);
    assert_true(scalar(SYRISC_LENGTH, "0") == 0);
}

static void a_length_is_the_same_double_in_every_metric_unit(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 500; i++) {
        unsigned microns = (unsigned)(syrisc_random_next(&seed) % 10000000);
        char first[40], second[40];
        snprintf(first, sizeof first, "%u um", microns);
        snprintf(second, sizeof second, "%u.%04u cm", microns / 10000, microns % 10000);
        assert_true(scalar(SYRISC_LENGTH, first) == scalar(SYRISC_LENGTH, second));
    }
}

static void bad_numbers_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"100", "needs a unit"},
        {"5 keV", "unit of an energy"},
        {"5 umm", "unknown unit"},
        {"nan um", "not a finite number"},
        {"-inf m", "not a finite"},
        {"1e999 m", "absurdly large"},
        {"1e9 m", "too large"},
        {"1e-300 um", "absurdly small"},
        {"1,500 um", "ambiguous"},
        {"1, 5 um", "takes one value"},
        {"1 2 um", "stray text"},
        {"1.2.3 um", "stray text"},
        {"5 um;note", "needs a space"},
        {"5 um thick", "unknown unit"},
        {"5 mm/", "unknown unit"},
        {"1 to 3 step 1 um", "no range"},
        {"um", "not a number"},
        {"5 um,", "missing at the end"},
        {"", "missing"},
    };
    double value;
    for (size_t i = 0; i < SYRISC_COUNT_OF(cases); i++)
        assert_refused(parse(SYRISC_SCALAR, SYRISC_LENGTH, cases[i][0], &value), cases[i][1]);
    static const struct {
        enum syrisc_dimension dimension;
        const char *text;
    } prefixes[] = {{SYRISC_ENERGY, "1 mev"}, {SYRISC_LENGTH, "1 Mm"},         {SYRISC_LENGTH, "1 Pm"},
                    {SYRISC_TIME, "1 Ms"},    {SYRISC_TIME, "1 Ps"},           {SYRISC_ANGLE, "1 Mrad"},
                    {SYRISC_CURRENT, "1 MA"}, {SYRISC_MAGNETIC_FIELD, "1 MT"}, {SYRISC_DENSITY, "1 Mg/m3"},
                    {SYRISC_SPEED, "1 Mm/s"}, {SYRISC_FLUX, "1 ph/s/Mm2"},     {SYRISC_BYTES, "1 mB"}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(prefixes); i++)
        assert_refused(parse(SYRISC_SCALAR, prefixes[i].dimension, prefixes[i].text, &value), "ambiguous");
    assert_refused(parse(SYRISC_SCALAR, SYRISC_NUMBER, "1 um", &value), "plain number");
}

static void commas_follow_the_form(void **state)
{
    (void)state;
    double values[3];
    long wholes[3];
    struct syrisc_list list = {0};
    assert_ok(parse(SYRISC_TRIPLE, SYRISC_LENGTH, "1,2,300 mm", values));
    assert_true(values[0] == 1e-3 && values[1] == 2e-3 && values[2] == 0.3);
    assert_ok(parse(SYRISC_TRIPLE, SYRISC_LENGTH, "1 mm, 0, 0", values));
    assert_true(values[0] == 1e-3 && values[2] == 0);
    assert_ok(parse(SYRISC_PAIR, SYRISC_LENGTH, "3 um", values));
    assert_true(values[0] == 3e-6 && values[1] == 3e-6);
    assert_ok(parse(SYRISC_WHOLE_PAIR, SYRISC_NUMBER, "1024,768", wholes));
    assert_true(wholes[0] == 1024 && wholes[1] == 768);
    assert_ok(parse(SYRISC_WHOLE_PAIR, SYRISC_NUMBER, "640x480", wholes));
    assert_true(wholes[0] == 640 && wholes[1] == 480);
    assert_ok(parse(SYRISC_WHOLE, SYRISC_NUMBER, "9223372036854775807", wholes));
    assert_true(wholes[0] == INT64_MAX);
    assert_refused(parse(SYRISC_PAIR, SYRISC_LENGTH, "1,5 um", values), "ambiguous");
    assert_refused(parse(SYRISC_LIST, SYRISC_ENERGY, "15,20 keV", &list), "ambiguous");
    assert_refused(parse(SYRISC_WHOLE_PAIR, SYRISC_NUMBER, "1,024", wholes), "ambiguous");
    assert_refused(parse(SYRISC_TRIPLE, SYRISC_LENGTH, "1,5, 2, 3 um", values), "but has 4");
    assert_refused(parse(SYRISC_TRIPLE, SYRISC_LENGTH, "1 um, 2 um, 3", values), "needs a unit");
    assert_refused(parse(SYRISC_WHOLE, SYRISC_NUMBER, "2.5", wholes), "whole number");
    assert_refused(parse(SYRISC_WHOLE, SYRISC_NUMBER, "99999999999999999999", wholes), "too large");
}

static void ranges_include_both_ends_without_drift(void **state)
{
    (void)state;
    struct syrisc_list list = {0};
    assert_ok(parse(SYRISC_LIST, SYRISC_ENERGY, "10 TO 30 keV step 10 eV", &list));
    assert_int_equal(list.count, 2001);
    for (size_t i = 0; i <= 20; i++)
        assert_true(list.values[100 * i] == 10.0 + (double)i);
    free(list.values);
    assert_ok(parse(SYRISC_LIST, SYRISC_LENGTH, "3 to 1 step 1, 7 m", &list));
    assert_int_equal(list.count, 4);
    assert_memory_equal(list.values, ((double[]){3, 2, 1, 7}), 4 * sizeof(double));
    free(list.values);
    assert_refused(parse(SYRISC_LIST, SYRISC_ENERGY, "10 to 20 step 3 keV", &list), "19 keV or 22 keV");
    assert_refused(parse(SYRISC_LIST, SYRISC_ENERGY, "10 to 20 keV", &list), "A to B step S");
    assert_refused(parse(SYRISC_LIST, SYRISC_ENERGY, "10 to 20 step 0 keV", &list), "cannot be 0");
    assert_refused(parse(SYRISC_LIST, SYRISC_ENERGY, "10 to 20 step 1e-12 keV", &list), "at most");
}

static void paths_may_be_quoted(void **state)
{
    (void)state;
    char *path = NULL;
    struct syrisc_texts texts = {0};
    assert_ok(parse(SYRISC_INPUT_PATH, SYRISC_NUMBER, "'my mesh.stl'", &path));
    assert_string_equal(path, "scenes/my mesh.stl");
    free(path);
    assert_ok(parse(SYRISC_WORDS_LIST, SYRISC_NUMBER, "\"a, b.tif\" , Ann's.png,c.npy", &texts));
    assert_int_equal(texts.count, 3);
    assert_string_equal(texts.items[0], "a, b.tif");
    assert_string_equal(texts.items[1], "Ann's.png");
    syrisc_texts_clear(&texts);
    assert_refused(parse(SYRISC_WORDS_LIST, SYRISC_NUMBER, "\"a.tif", &texts), "never closed");
}

static void random_text_is_read_or_refused(void **state)
{
    (void)state;
    static const char *const pieces[] = {"1", "0",    "250",    ".", ",", " ", "e",  "-", "um",  "/",
                                         "s", " to ", " step ", "x", "^", "µ", "\"", "%", "9e9", "("};
    uint64_t seed = 2;
    for (int i = 0; i < 20000; i++) {
        char text[128];
        int length = 0;
        for (int count = 1 + i % 9; count--;)
            length +=
                sprintf(text + length, "%s", pieces[syrisc_random_next(&seed) % SYRISC_COUNT_OF(pieces)]);
        double values[3] = {0};
        if (parse((enum syrisc_form)(i / 9 % 3), (enum syrisc_dimension)(i % 2), text, values))
            assert_true(isfinite(values[0] + values[1] + values[2]));
        else
            assert_int_equal(test_error.status, SYRISC_BAD_INPUT);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(units_convert),
        cmocka_unit_test(a_length_is_the_same_double_in_every_metric_unit),
        cmocka_unit_test(bad_numbers_are_refused),
        cmocka_unit_test(commas_follow_the_form),
        cmocka_unit_test(ranges_include_both_ends_without_drift),
        cmocka_unit_test(paths_may_be_quoted),
        cmocka_unit_test(random_text_is_read_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
