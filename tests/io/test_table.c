#include "base/hash.h"
#include "io/table.h"
#include "io/text.h"
#include "support/testing.h"

static void assert_decodes(const char *data, size_t bytes, const char *expected)
{
    char *text = syrisc_text_decode(data, bytes, &test_error);
    assert_ok(text);
    assert_string_equal(text, expected);
    free(text);
}

static void every_encoding_becomes_utf8(void **state)
{
    (void)state;
    const char *expected = "1 \xC2\xB5m\nx\n";
    assert_decodes("\xEF\xBB\xBF"
                   "1 \xC2\xB5m\r\nx\r\n\x1A",
                   14, expected);
    assert_decodes("1 \xB5m\rx\r", 7, expected);
    assert_decodes("\xFF\xFE"
                   "1\0 \0\xB5\0m\0\n\0x\0\n\0",
                   16, expected);
    assert_decodes("\0"
                   "1\0 \0\xB5\0m\0\n\0x\0\n",
                   14, expected);
    assert_decodes("\xFE\xFF\xD8\x3D\xDE\x00", 6, "\xF0\x9F\x98\x80");
    assert_decodes("", 0, "");
    assert_decodes("1", 1, "1");
    assert_decodes("\x93q\x94 \x96 \x80\n", 8, "“q” – €\n");
    assert_decodes("so\x85", 3, "so…");
    assert_decodes("caf\xE9", 4, "café");
    assert_decodes("; \x81\x40\n", 5, "; ?@\n");
    for (int is_latin = 0; is_latin < 2; is_latin++) {
        char *late = syrisc_format(&test_error, "%0200000d %sm", 1, is_latin ? "\xB5" : "µ");
        char *clean = syrisc_format(&test_error, "%0200000d µm", 1);
        assert_ok(late && clean);
        assert_decodes(late, strlen(late), clean);
        free(clean);
        free(late);
    }
    assert_refused(syrisc_text_decode("ab\n\0cd", 6, &test_error), "line 2 holds binary");
    assert_refused(syrisc_text_decode("\xFF\xFE"
                                      "a\0b",
                                      5, &test_error),
                   "damaged");
}

static void files_are_bounded_and_named(void **state)
{
    (void)state;
    assert_refused(syrisc_text_read(test_write_text("long.txt", "12345"), 4, &test_error),
                   "long.txt: the file is larger");
    assert_refused(syrisc_text_read(test_path("absent.txt"), 4, &test_error), "absent.txt: cannot open");
    assert_refused(syrisc_text_read(test_path("."), 4, &test_error), "cannot read");
}

static void spellings_read_alike(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "1.5 2000 -3e-6\n2 1234.5 4\n",
        "\uFF11\uFF0E\uFF15\uFF0C2000\uFF0C\uFF0D3\uFF45-6\n2,1234.5,4\n",
        "# note\n  1.5\t2000\t-3D-06\t\n\n; 7 8 9\n+2.\t1234.5\t4 # why",
        "Title 2024\nE, a, b\n1.5,2000,-3e-6\n,,\n2, 1234.5, 4,\n",
        "E,a,b,Remarks\n1.5,2000,-3e-6,\"fine, 2 runs\"\n2,1234.5,4,\n",
        "E;a;b\n1,5;2.000;-3e-6\n2;1.234,5;4\n",
        "1,5 2000 \u22123e-6\n2 1234,5 4\n",
        "\"1.5\",\"2,000\",\"-3e-6\"\n\"2\",\"1,234.5\",\"4\"\n",
        "\"1,5\",2000,-3e-6\n2,\"1234,5\",4\n",
        ";E;a;b\n;1,5;2 000;-3e-6\n;E;a;b\n;2;1\u00A0234,5;4\n",
    };
    const double expected[] = {1.5, 2000, -3e-6, 2, 1234.5, 4};
    for (size_t i = 0; i < SYRISC_COUNT_OF(texts); i++) {
        struct syrisc_table table;
        assert_ok(syrisc_table_parse(&table, texts[i], texts[i], 3, &test_error));
        assert_int_equal(table.rows * 10 + table.columns, 23);
        assert_memory_equal(table.values, expected, sizeof expected);
        syrisc_table_clear(&table);
    }
}

static void labels_keep_their_units(void **state)
{
    (void)state;
    static const char *const texts[] = {"# E [eV] flux\n# ---\n1 2\n", "Title\nE [eV],flux\n\n1,2\n",
                                        "E;spare;flux\neV;;\n\n1;;2\n", "E flux\n(eV) -\n\n1 2\n",
                                        "#N 2\n#L  E [eV]  flux\n\n1 2\n"};
    for (size_t i = 0; i < SYRISC_COUNT_OF(texts); i++) {
        struct syrisc_table table;
        assert_ok(syrisc_table_parse(&table, texts[i], "t", 2, &test_error));
        assert_int_equal(table.labels.count, 2);
        assert_string_equal(table.labels.items[0], "E [eV]");
        assert_string_equal(table.labels.items[1], "flux");
        assert_int_equal(table.lines[0], i ? 4 : 3);
        syrisc_table_clear(&table);
    }
}

static void whole_numbers_have_no_decimal_commas(void **state)
{
    (void)state;
    struct syrisc_table table;
    assert_ok(syrisc_table_parse(&table, "28,30,-5,16\n\"1\",2,3,4\n5,6,7,8 # a, b\n", "t", 2, &test_error));
    assert_memory_equal(table.values, ((const double[]){28, 30, -5, 16, 1, 2, 3, 4, 5, 6, 7, 8}),
                        12 * sizeof(double));
    syrisc_table_clear(&table);
}

static void damage_is_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "no rows"},
        {"1 2\n3 4\n", "t:1: each row needs at least 3"},
        {"1 2 3\n4 5", "t:2: the row has 2 numbers"},
        {"1 2\n4 5 6\n", "t:1: the row has 2 numbers"},
        {"1 2 3x\n4 5 6\n", "t:1: \"3x\" is not a number"},
        {"1 2 3\n4 5 6e\n", "t:2: \"6e\" is not a number"},
        {"1,about 2.5,3\n4,5,6\n", "t:1: \"about\" is not a number"},
        {"1,#N/A,3\n4,5,6\n", "t:1: \"#N/A\" is not a number"},
        {"n/a,2.25,0.5\n4,5,6\n", "t:1: \"n/a\" is not a number"},
        {"t,x,y\n0 s,1,2\n1 s,3,4\n", "t:2: \"s\" is not a number"},
        {"1 nan 3\n", "t:1: nan is not a finite"},
        {"1 1e999 3\n", "not a finite"},
        {"1;2,500;3\n", "2,500 is ambiguous"},
        {"1;2,5;3\n4;5.5;6\n", "decimal comma"},
        {"1,,2,3\n4,5,,6\n", "empty cells"},
    };
    for (size_t i = 0; i < SYRISC_COUNT_OF(cases); i++) {
        struct syrisc_table table;
        assert_refused(syrisc_table_parse(&table, cases[i][0], "t", 3, &test_error), cases[i][1]);
        syrisc_table_clear(&table);
    }
}

static void random_numbers_come_back_exactly(void **state)
{
    (void)state;
    static const char *const separators[] = {" ", "\t", ",", ", ", ";", " | "};
    uint64_t seed = 5;
    for (size_t i = 0; i < SYRISC_COUNT_OF(separators); i++) {
        double values[200];
        struct syrisc_string text = {0};
        for (size_t j = 0; j < SYRISC_COUNT_OF(values); j++) {
            values[j] = syrisc_random_normal(&seed) * exp(20 * syrisc_random_normal(&seed));
            syrisc_string_printf(&text, "%.17g%s", values[j], j % 4 == 3 ? "\n" : separators[i]);
        }
        struct syrisc_table table;
        assert_ok(syrisc_table_parse(&table, text.data, "t", 4, &test_error));
        assert_int_equal(table.rows, 50);
        assert_memory_equal(table.values, values, sizeof values);
        syrisc_table_clear(&table);
        free(text.data);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_encoding_becomes_utf8),
        cmocka_unit_test(files_are_bounded_and_named),
        cmocka_unit_test(spellings_read_alike),
        cmocka_unit_test(labels_keep_their_units),
        cmocka_unit_test(whole_numbers_have_no_decimal_commas),
        cmocka_unit_test(damage_is_refused),
        cmocka_unit_test(random_numbers_come_back_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
