#include "keys/key.h"
#include "support/testing.h"

static struct syrisc_document *parse(const char *text)
{
    return syrisc_document_parse(text, "scene.ini", "", &test_error);
}

static void assert_text(const struct syrisc_document *document, const char *expected)
{
    char *text = syrisc_document_text(document, &test_error);
    assert_ok(text);
    assert_string_equal(text, expected);
    free(text);
}

static void untidy_text_reads_like_clean_text(void **state)
{
    (void)state;
    const char *clean = "[sphere My Bead]\nradius = 1 um\nfile = \"a ; b\", c#1\n\n[empty]\n";
    struct syrisc_document *document =
        parse("\xEF\xBB\xBF# note\r\n  [ Sphere\tMy Bead ] ; note\r\n"
              "RADIUS=1 um # note\r\n\t file : \"a ; b\", c#1 ; note\n  [empty]");
    assert_ok(document);
    assert_text(document, clean);
    assert_int_equal(document->sections[0].entries[1].line, 4);
    struct syrisc_document *copy = syrisc_document_copy(document, &test_error), *again = parse(clean);
    assert_ok(copy && again);
    assert_text(copy, clean);
    assert_text(again, clean);
    syrisc_document_destroy(again);
    syrisc_document_destroy(copy);
    syrisc_document_destroy(document);
}

static void long_lines_stay_whole(void **state)
{
    (void)state;
    struct syrisc_string text = {0};
    syrisc_string_printf(&text, "[box %0200d]\n; %0197d a=5\nlist = %05000d\n", 1, 2, 3);
    struct syrisc_document *document = parse(text.data);
    assert_ok(document);
    assert_int_equal(strlen(document->sections[0].name), 200);
    assert_int_equal(document->sections[0].count, 1);
    assert_int_equal(strlen(document->sections[0].entries[0].value), 5000);
    syrisc_document_destroy(document);
    syrisc_string_printf(&text, "more = %0*d\n", (int)SYRISC_MAX_LINE_BYTES, 4);
    assert_refused(parse(text.data), "scene.ini:4: the line is longer");
    free(text.data);
}

static void bad_syntax_names_its_line(void **state)
{
    (void)state;
    assert_refused(parse("\nenergy = 1 keV"), "scene.ini:2: \"energy\" stands before any section");
    assert_refused(parse("[a]\nx = 1\n\nX = 2"), "scene.ini:4: x is repeated: line 2");
    assert_refused(parse("[a]\nradius 5 um ; a = b"), "scene.ini:2: \"radius 5 um ; a = b\" is neither");
    assert_refused(parse("[a]\nx = ; none"), "has no value");
    assert_refused(parse("[a]\n= 1"), "the key is missing");
    assert_refused(parse("[sour"), "closing ]");
    assert_refused(parse("[sphere] bead"), "stray text");
    assert_refused(parse("[]"), "needs a type");
    assert_refused(parse("[sphere a]\n[box A]"), "scene.ini:2: the name \"a\" is already");
}

static void set_finds_adds_and_removes(void **state)
{
    (void)state;
    struct syrisc_document *document =
        parse("[source]\na = 1\n[sphere bone]\nr = 1\n[material bone]\n[box b]");
    assert_ok(document);
    assert_ok(syrisc_document_set(document, "Source", "A", " 2 ", &test_error));
    assert_ok(syrisc_document_set(document, "b", "size", "3", &test_error));
    assert_ok(syrisc_document_set(document, "sphere bone", "r", "", &test_error));
    assert_ok(syrisc_document_set(document, "scan", "frames", "4", &test_error));
    assert_refused(syrisc_document_set(document, "bone", "r", "1", &test_error), "two sections");
    assert_refused(syrisc_document_set(document, "box", "r", "1", &test_error), "write b.KEY");
    assert_refused(syrisc_document_set(document, "b", "r", "1\n[scan]", &test_error), "line break");
    assert_refused(syrisc_document_set(document, "b", "file", "a #1", &test_error), "quotes");
    assert_text(document, "[source]\na = 2\n\n[sphere bone]\n\n[material bone]\n\n[box b]\nsize = 3\n\n"
                          "[scan]\nframes = 4\n");
    syrisc_document_destroy(document);
}

static void the_most_sections_are_read_and_found(void **state)
{
    (void)state;
    struct syrisc_string text = {0};
    for (int i = 0; i < SYRISC_MAX_SECTIONS / 2; i++)
        syrisc_string_printf(&text, "[sphere]\n[box b%d]\n", i);
    struct syrisc_document *document = parse(text.data);
    const struct syrisc_section *section;
    assert_ok(document);
    assert_ok(syrisc_document_find(document, "b41234", &section, &test_error));
    assert_int_equal(section->line, 2 * 41234 + 2);
    assert_refused(syrisc_document_find(document, "sphere", &section, &test_error), "several [sphere]");
    assert_refused(syrisc_document_single(document, "sphere", &section, &test_error), "scene.ini:3");
    assert_refused(syrisc_document_set(document, "scan", "a", "1", &test_error), "at most");
    syrisc_document_destroy(document);
    free(text.data);
}

struct ball {
    double radius, wall_width;
    long cuts;
    int finish;
    struct syrisc_texts tag;
};

static const struct syrisc_key ball_keys[] = {
    {SYRISC_KEY(struct ball, radius, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE},
    {SYRISC_KEY(struct ball, wall_width, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .absent = "solid"},
    {SYRISC_KEY(struct ball, cuts, SYRISC_WHOLE), .most = 8, .keyword = "auto", .fallback = "auto"},
    {SYRISC_KEY(struct ball, finish, SYRISC_CHOICE), .choices = (const char *const[]){"matt", "glossy", NULL},
     .fallback = "glossy"},
    {SYRISC_KEY(struct ball, tag, SYRISC_WORDS_LIST), .absent = "none"},
    {0},
};

static bool read_ball(const char *text, struct ball *ball)
{
    struct syrisc_document *document = parse(text);
    assert_ok(document);
    *ball = (struct ball){0};
    bool ok =
        syrisc_keys_read(document->sections, (struct syrisc_binding[]){{ball_keys, ball}, {0}}, &test_error);
    syrisc_document_destroy(document);
    return ok;
}

static void tables_fill_and_check_structs(void **state)
{
    (void)state;
    struct ball ball;
    assert_ok(read_ball("[ball]\nradius = 2 mm", &ball));
    assert_true(ball.radius == 2e-3 && isnan(ball.wall_width) && ball.cuts == -1 && ball.finish == 1);
    assert_refused(read_ball("[ball b]\nraduis = 2 mm", &ball),
                   "scene.ini:2: [ball b] raduis: unknown key; did you mean radius?");
    assert_refused(read_ball("[ball]\ncolour = red", &ball), "radius, wall_width");
    assert_refused(read_ball("[ball]", &ball), "scene.ini:1: [ball] radius: it is required");
    assert_refused(read_ball("[ball]\nradius = -2 mm", &ball), "greater than 0, but is -2 mm");
    assert_refused(read_ball("[ball]\nradius = 1e-20 m", &ball), "too small");
    assert_refused(read_ball("[ball]\nradius = 2 mm\ncuts = 9", &ball), "at most 8");
    assert_refused(read_ball("[ball]\nradius = 2 mm\nfinish = mat", &ball), "did you mean matt?");
}

static void options_use_the_same_tables(void **state)
{
    (void)state;
    struct ball ball = {0};
    const char *const good[] = {"tag=a,b", "radius=1um", "tag=c", NULL};
    assert_ok(syrisc_options_read(good, ball_keys, &ball, &test_error));
    assert_int_equal(ball.tag.count, 2);
    syrisc_keys_release(ball_keys, &ball);
    const char *const bare[] = {"radius=1um", "wall_width=3", NULL}, *const twice[] = {bare[0], bare[0],
                                                                                       NULL};
    assert_refused(syrisc_options_read(bare, ball_keys, &ball, &test_error), "--wall-width: 3 needs a unit");
    assert_refused(syrisc_options_read(twice, ball_keys, &ball, &test_error), "twice");
    assert_refused(syrisc_options_read(NULL, ball_keys, &ball, &test_error), "--radius: it is required");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(untidy_text_reads_like_clean_text),
        cmocka_unit_test(long_lines_stay_whole),
        cmocka_unit_test(bad_syntax_names_its_line),
        cmocka_unit_test(set_finds_adds_and_removes),
        cmocka_unit_test(the_most_sections_are_read_and_found),
        cmocka_unit_test(tables_fill_and_check_structs),
        cmocka_unit_test(options_use_the_same_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
