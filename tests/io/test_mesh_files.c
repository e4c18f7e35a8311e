#include "base/hash.h"
#include "io/mesh.h"
#include "support/testing.h"

#include <stdio.h>

#define FACET                                                                                                \
    "facet normal 0 0 0\n outer loop\n  vertex 0 0 0\n  vertex 1 0 0\n  vertex 0 2.5e0 0\n "                 \
    "endloop\nendfacet\n"
#define CORNERS "v 0 0 0\nv 1 0 0\nv 0 2.5 0\n"

static struct syrisc_mesh mesh;

static bool parse_bytes(const void *data, size_t bytes)
{
    syrisc_mesh_clear(&mesh);
    return syrisc_mesh_parse(&mesh, "part", data, bytes, &test_error);
}

static bool parse(const char *text)
{
    return parse_bytes(text, strlen(text));
}

/* As seen along z. Every triangle must run anticlockwise. */
static double area(void)
{
    double sum = 0;
    for (size_t i = 0; i < mesh.triangle_count; i++) {
        const double *a = mesh.vertices[mesh.triangles[i][0]], *b = mesh.vertices[mesh.triangles[i][1]],
                     *c = mesh.vertices[mesh.triangles[i][2]];
        double part = ((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])) / 2;
        assert_true(part >= 0);
        sum += part;
    }
    return sum;
}

static void every_dialect_gives_the_same_triangle(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "solid a part\n" FACET "endsolid a part\n",
        "\xEF\xBB\xBF\r\nSOLID\r\nFACET NORMAL nan 1.#IND 0 OUTER LOOP VERTEX 0 0 0 VERTEX 1,0 0 0\r\nVERTEX "
        "0\t2,5 0 ENDLOOP ENDFACET\r\nEND SOLID",
        CORNERS "f 1 2 3",
        "# made by hand\nmtllib absent.mtl\n" CORNERS
        "vt 0 0\nvn 0 0 1\nusemtl x\ns off\nf 1/1/1 2//1 3/1 # a face\nl 1 2\n",
        CORNERS "f 1/1/ 2// \\\n 3\n",
        "v 9 9 9 1\n" CORNERS "f -3 -2/-1 -1//-1\nv 8 8 8 0.5 0.5 0.5\n",
    };
    for (size_t i = 0; i < SYRISC_COUNT_OF(texts); i++) {
        assert_ok(parse(texts[i]));
        assert_int_equal(mesh.triangle_count, 1);
        assert_near(area(), 1.25, 0);
    }
}

static void binary_stl_is_known_by_its_size(void **state)
{
    (void)state;
    unsigned char file[84 + 2 * 50] = "solid from CAD";
    file[80] = 1;
    memcpy(file + 84 + 24, (unsigned char[]){0, 0, 0x80, 0x3F}, 4);
    memcpy(file + 84 + 40, (unsigned char[]){0, 0, 0x20, 0x40}, 4);
    assert_ok(parse_bytes(file, 134));
    assert_near(area(), 1.25, 0);
    assert_refused(parse_bytes(file, 133), "cut off");
    assert_refused(parse_bytes(file, 60), "cut off");
    assert_refused(parse_bytes(file, 184), "inconsistent");
    memcpy(file + 84 + 40, (unsigned char[]){0, 0, 0xC0, 0x7F}, 4);
    assert_refused(parse_bytes(file, 134), "triangle 1: a vertex is NaN");
    memset(file + 80, 0xFF, 4);
    assert_refused(parse_bytes(file, 134), "announces 4294967295 triangles but holds 1");
}

static void concave_polygons_are_covered_once(void **state)
{
    (void)state;
    uint64_t random = 1;
    for (int corners = 4; corners < 200; corners += 3) {
        struct syrisc_string text = {0};
        double radii[200], expected = 0, step = 2 * M_PI / corners;
        for (int i = 0; i < corners; i++) {
            radii[i] = 0.1 + syrisc_random_uniform(&random);
            double x = radii[i] * cos(i * step), y = radii[i] * sin(i * step);
            syrisc_string_printf(&text, "v %.17g %.17g %.17g\n", x, y, corners % 4 * (x - y));
        }
        syrisc_string_printf(&text, "f");
        for (int i = 0; i < corners; i++) {
            syrisc_string_printf(&text, " %d", i + 1);
            expected += radii[i] * radii[(i + 1) % corners] * sin(step) / 2;
        }
        assert_ok(parse(text.data));
        free(text.data);
        assert_int_equal(mesh.triangle_count, corners - 2);
        assert_relative(area(), expected, 1e-12);
    }
}

static bool choose(const char *text, const char *first, const char *second)
{
    assert_ok(parse(text));
    struct syrisc_texts wanted = {(char *[]){(char *)first, (char *)second}, second ? 2 : 1, 0};
    return syrisc_mesh_select(&mesh, &wanted, &test_error);
}

static void objects_are_chosen_by_name_or_number(void **state)
{
    (void)state;
#define FACE "f 1 2 3\n"
    const char *text =
        CORNERS "o Left wing\n" FACE "g tip\n" FACE FACE "o body\n" FACE FACE FACE FACE "o lamp\n";
    static const struct {
        const char *first, *second;
        size_t count;
    } cases[] = {
        {"left wing", NULL, 3}, {"tip", NULL, 2}, {"2", NULL, 4}, {"tip", "body", 6}, {"body", "Body", 4}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(cases); i++) {
        assert_ok(choose(text, cases[i].first, cases[i].second));
        assert_int_equal(mesh.triangle_count, cases[i].count);
    }
    assert_refused(choose(text, "0", NULL), "it has \"Left wing\", \"tip\"");
    assert_refused(choose(text, "lamp", NULL), "no faces");
    assert_ok(choose("solid a\n" FACET "endsolid\nsolid b\n" FACET FACET "endsolid\n", "b", NULL));
    assert_int_equal(mesh.triangle_count, 2);
}

static void faults_are_named_with_their_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "empty"},
        {"solid\n" FACET, "part:8: the file is cut off"},
        {"solid\nfacet normal 0 0 1\nouter loop\nvertex 1 2", "part:4: a vertex needs three"},
        {"solid\nfacet normal 0 0 1\nouter loop\nvertex 1 2 3\nendloop\nendfacet\n",
         "part:6: a facet needs three"},
        {"solid\nendsolid\n", "no faces"},
        {CORNERS "f 1 2 4\n", "part:4: vertex 4 is out of range"},
        {CORNERS "f 0 1 2\n", "counts from 1"},
        {CORNERS "f -4 1 2\n", "out of range"},
        {CORNERS "f 1 2 99999999999999999999\n", "out of range"},
        {CORNERS "f 1 2\n", "three corners"},
        {CORNERS "f 1 2 3.5\n", "\"3.5\""},
        {"v 1 nan 3\n", "part:1: a vertex is NaN"},
        {"v 1 2 1e999\n", "infinite"},
        {"v 1 2 3mm\n", "\"3mm\""},
        {"ply\nformat ascii 1.0\n", "end_header"},
    };
    for (size_t i = 0; i < SYRISC_COUNT_OF(cases); i++)
        assert_refused(parse(cases[i][0]), cases[i][1]);
}

static void mangled_text_is_read_or_refused(void **state)
{
    (void)state;
    static const char *const seeds[] = {"solid a\n" FACET FACET "endsolid\n",
                                        CORNERS "v .2 .2 0\no a\nf 1 2/1 4 -2\nf 1 2 3 4 1 3\n"};
    uint64_t random = 2;
    for (int round = 0; round < 4000; round++) {
        char text[400];
        size_t length = (size_t)snprintf(text, sizeof text, "%s", seeds[round % 2]);
        for (int i = 0; i < 2; i++)
            text[syrisc_random_next(&random) % length] =
                "01234 \n/-\\#fve\xFF"[syrisc_random_next(&random) % 16];
        if (!parse_bytes(text, length - round % 7))
            assert_int_equal(test_error.status, SYRISC_BAD_INPUT);
        for (size_t i = 0; i < 3 * mesh.triangle_count; i++)
            assert_true(mesh.triangles[i / 3][i % 3] < mesh.vertex_count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_dialect_gives_the_same_triangle),
        cmocka_unit_test(binary_stl_is_known_by_its_size),
        cmocka_unit_test(concave_polygons_are_covered_once),
        cmocka_unit_test(objects_are_chosen_by_name_or_number),
        cmocka_unit_test(faults_are_named_with_their_line),
        cmocka_unit_test(mangled_text_is_read_or_refused),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    syrisc_mesh_clear(&mesh);
    return failed;
}
