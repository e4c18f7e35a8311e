#include "base/embedded.h"
#include "base/hash.h"
#include "io/text.h"
#include "materials/elements.h"
#include "materials/material.h"
#include "materials/tabulated.h"
#include "support/testing.h"

#include <stdio.h>
#include <xraylib.h>

static struct syrisc_document *document;
static struct syrisc_catalogue *catalogue;

static int close_scene(void **state)
{
    (void)state;
    syrisc_catalogue_destroy(catalogue);
    syrisc_document_destroy(document);
    catalogue = NULL;
    document = NULL;
    return 0;
}

static bool open_scene(const char *text)
{
    close_scene(NULL);
    assert_ok(document = syrisc_document_parse(text, "scene.ini", test_path(""), &test_error));
    return (catalogue = syrisc_catalogue_create(document, NULL, &test_error));
}

static const struct syrisc_material *find(const char *name)
{
    if (!catalogue)
        assert_ok(open_scene(""));
    const struct syrisc_material *material = syrisc_catalogue_find(catalogue, name, &test_error);
    assert_ok(material);
    return material;
}

static struct syrisc_index index_of(const char *name, double energy)
{
    struct syrisc_index index;
    assert_ok(syrisc_material_index(find(name), energy, &index, &test_error));
    return index;
}

static double transmission(const char *name, double energy, double thickness)
{
    return exp(-syrisc_attenuation(index_of(name, energy), energy) * thickness);
}

static void assert_scaled(const char *name, const char *base, double energy, double factor, double tolerance)
{
    assert_relative(index_of(name, energy).delta, factor * index_of(base, energy).delta, tolerance);
    assert_relative(index_of(name, energy).beta, factor * index_of(base, energy).beta, tolerance);
}

static void formulas_agree_with_xraylib_and_nist(void **state)
{
    (void)state;
    assert_ok(open_scene("[material a]\nformula = Ca5(PO4)3OH\ndensity = 3 g/cm3\n"
                         "[material b]\nbase = a\nattenuation = photo\n"));
    for (int i = 0; i < 14; i++) {
        double energy = 0.2 * pow(1.85, i), share;
        assert_relative(index_of("a", energy).delta, 1 - Refractive_Index_Re("Ca5(PO4)3OH", energy, 3, NULL),
                        1e-5);
        assert_relative(index_of("a", energy).beta, Refractive_Index_Im("Ca5(PO4)3OH", energy, 3, NULL),
                        1e-4);
        assert_relative(syrisc_attenuation(index_of("b", energy), energy),
                        300 * CS_Photo_CP("Ca5(PO4)3OH", energy, NULL), 1e-9);
        assert_ok(syrisc_material_photo_share(find("a"), energy, &share, &test_error));
        assert_relative(share, index_of("b", energy).beta / index_of("a", energy).beta, 1e-12);
    }
    assert_relative(syrisc_attenuation(index_of("water", 20), 20), 80.96, 1e-3); /* NIST: 0.8096 cm2/g */
    assert_relative(syrisc_attenuation(index_of("water", 500), 500), 9.687, 1e-3);
    assert_non_null(strstr(syrisc_material_origin(find("water")), "H 11.2"));
    assert_non_null(strstr(syrisc_material_origin(find("a")), "total attenuation"));
    assert_non_null(strstr(syrisc_material_origin(find("b")), "photo-absorption"));
}

static void formulas_are_read_as_chemists_write_them(void **state)
{
    (void)state;
    static const char *const alike[][2] = {{"CuSO4*5H2O", "CuSO9H10"},
                                           {"CuSO4.5H2O", "CuSO9H10"},
                                           {"CuSO\u2084\u22C55H\u2082O", "CuSO9H10"},
                                           {"Na2CO3.10H2O", "Na2CO13H20"},
                                           {"CaSO4.0.5H2O", "Ca2S2O9H2"},
                                           {"CaSO4*0.5H2O", "Ca2S2O9H2"},
                                           {"CaC2O4.H2O", "CaC2O5H2"},
                                           {"Ca(NO3)2.4H2O", "CaN2O10H8"},
                                           {"NaOH.3.5H2O", "NaO4.5H8"},
                                           {"3CaO.SiO2", "Ca3SiO5"},
                                           {"La0.7Sr0.3MnO3", "La7Sr3Mn10O30"},
                                           {"CuSO4 \xC2\xB7 5 H2O", "Cu[S(O3)3]H10"},
                                           {"Y2Er2O6", "Er0.5 Y0.5 O1.5"}};
    struct syrisc_composition first, second;
    for (size_t i = 0; i < SYRISC_COUNT_OF(alike); i++) {
        assert_ok(syrisc_formula_parse(alike[i][0], &first, &test_error));
        assert_ok(syrisc_formula_parse(alike[i][1], &second, &test_error));
        for (int element = 1; element <= SYRISC_ELEMENTS; element++)
            assert_near(first.shares[element], second.shares[element], 1e-14);
    }
    static const char *const bad[][2] = {{"Al2O3.2SiO2.2H2O", "star"},
                                         {"h2o", "capital"},
                                         {"Lu3Al5O12:Ce", "dopant"},
                                         {"Ca(OH", "not closed"},
                                         {"OH)2", "unexpected"},
                                         {"PMMA", "M is no element"},
                                         {"H0", "no atoms"}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(bad); i++)
        assert_refused(syrisc_formula_parse(bad[i][0], &first, &test_error), bad[i][1]);
}

static void every_built_in_name_covers_its_range(void **state)
{
    (void)state;
    size_t count = 0;
    for (const struct syrisc_embedded_file *file = syrisc_embedded_files; file->path; file++) {
        char name[64];
        if (sscanf(file->path, "materials/%63[^.]", name) == 1)
            count += index_of(name, 0.1).beta > 0 && index_of(name, 800).beta > 0;
    }
    assert_true(count > 50);
    for (int element = 1; element <= SYRISC_ELEMENTS; element++) {
        assert_true(index_of(syrisc_element_name(element), 0.1).beta > 0 &&
                    index_of(syrisc_element_name(element), 800).delta > 0);
        assert_int_equal(SymbolToAtomicNumber(syrisc_element_symbol(element), NULL), element);
    }
    assert_scaled("Water, Liquid", "water", 20, 1, 1e-3);
    assert_scaled("water liquid", "H2O", 20, 1, 1e-3);
    assert_scaled("Soft Tissue", "Tissue, Soft (ICRP)", 20, 1, 1e-12);
    assert_scaled("Aluminum", "al", 20, 1, 1e-12);
    assert_true(syrisc_material_is_vacuum(find("vacuum")) && !syrisc_material_is_vacuum(find("air")));
}

static void names_are_suggested_and_uses_remembered(void **state)
{
    (void)state;
    assert_ok(open_scene("[material resin]\nbase = water\n"));
    static const char *const cases[][2] = {{"pmmma", "\"pmma\""},
                                           {"rezin", "\"resin\""},
                                           {"molybdenium", "\"molybdenum\""},
                                           {"Concrete", "Concrete, Portland"},
                                           {"TiO2", "needs a density"},
                                           {"absent.txt", "cannot open"}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(cases); i++)
        assert_refused(syrisc_catalogue_find(catalogue, cases[i][0], &test_error), cases[i][1]);
    assert_null(syrisc_catalogue_used(catalogue, 0));
    assert_ptr_equal(find("resin"), find("RESIN"));
    assert_ptr_equal(syrisc_catalogue_used(catalogue, 0), find("resin"));
    assert_null(syrisc_catalogue_used(catalogue, 1));
}

static void variants_and_mixtures_follow_their_parts(void **state)
{
    (void)state;
    test_write_text("own.ini", "[material]\nformula = H2O\ndensity = 2 g/cm3\n");
    assert_ok(open_scene(
        "[material brine]\nmixture = water, salt\nweights = 90, 10 %\n"
        "[material salt]\nformula = NaCl\ndensity = 2 g/cm3\n"
        "[material pmma]\ndensity = 2.38 g/cm3\n[material foam]\nbase = salt\ndensity_factor = 10 %\n"
        "[material ghost]\nbase = salt\nattenuation = none\n[material flat]\ndelta = 1e-6\nbeta = 1e-9\n"));
    assert_scaled("pmma", "acrylic", 17, 2, 1e-12);
    assert_scaled("foam", "salt", 17, 0.1, 1e-12);
    assert_scaled("own.ini", "water", 17, 2, 1e-12);
    assert_true(index_of("ghost", 17).beta == 0 && index_of("ghost", 17).delta == index_of("salt", 17).delta);
    assert_true(index_of("flat", 1e-3).delta == 1e-6 && index_of("flat", 1e4).beta == 1e-9);
    assert_relative(index_of("brine", 17).beta,
                    (0.9 * index_of("water", 17).beta + 0.05 * index_of("salt", 17).beta) / 0.95, 1e-12);
    const double *edges;
    size_t count = syrisc_material_edges(find("brine"), &edges);
    assert_near(edges[count - 1], 2.8224, 1e-3);
}

static void mixtures_of_mixtures_stay_small(void **state)
{
    (void)state;
    struct syrisc_string text = {0};
    syrisc_string_printf(&text, "[material m0]\nbase = water\n");
    for (int i = 1; i <= 200; i++)
        syrisc_string_printf(&text, "[material m%d]\nmixture = m%d, m%d\nweights = 1, 2\n", i, i - 1, i - 1);
    assert_ok(open_scene(text.data));
    assert_scaled("m200", "water", 20, 1, 1e-12);
    free(text.data);
}

static void bad_sections_name_line_and_cause(void **state)
{
    (void)state;
    test_write_text("t.txt", "10 1e-6 1e-9\n20 2.5e-7 1e-10\n");
    test_write_text("loop.ini", "[material]\nfile = loop.ini\n");
    static const char *const cases[][2] = {
        {"formula = SiO2", "needs a density"},
        {"formula = C\ndelta = 1e-6\nbeta = 0", "scene.ini:3"},
        {"delta = 1e-6", "give both"},
        {"density = 1 g/cm3", "give file"},
        {"base = b\n[material b]\nbase = a", "made of itself"},
        {"file = loop.ini", "deep"},
        {"mixture = water, air\nweights = 1", "1 weights"},
        {"mixture = water, t.txt\nweights = 1, 1", "no known density"},
        {"file = t.txt\ndensity = 1 g/cm3", "density_factor"},
        {"file = t.txt\nattenuation = photo", "listed beta"},
    };
    for (size_t i = 0; i < SYRISC_COUNT_OF(cases); i++) {
        char text[200];
        snprintf(text, sizeof text, "[material a]\n%s\n", cases[i][0]);
        assert_refused(open_scene(text), cases[i][1]);
    }
}

static void tables_interpolate_power_laws_exactly(void **state)
{
    (void)state;
    test_write_text("kev.txt", "# measured from 30 eV up\n1 1e-4 1e-5\n10 1e-6 1e-9\n100 1e-8 1e-13\n");
    test_write_text("ev.csv", ",beta,Energy (eV),delta\n0,1e-13,100000,1e-8\n1,1e-5,1000,1e-4\n");
    test_write_text(
        "nm.txt",
        " Wavelength (nm), Delta, Beta\n0.012398419843320026 1e-8 1e-13\n1.2398419843320026 1e-4 1e-5\n");
    test_write_text("remark.txt",
                    "# Wavelength (A), delta and beta, at 20 C\n0.12398419843320026 1e-8 1e-13\n"
                    "12.398419843320026 1e-4 1e-5\n");
    test_write_text("symbol.txt", "beta\tdelta\tE(eV)\n1e-5\t1e-4\t1000\n1e-13\t1e-8\t100000\n");
    test_write_text("signs.txt", "# delta and beta\n10 -1e-6 0\n20 3e-6 2e-9\n20 3e-6 8e-9\n40 3e-6 2e-9\n");
    uint64_t seed = 1;
    for (int i = 0; i < 50; i++) {
        double energy = 1 + 99 * syrisc_random_uniform(&seed);
        assert_relative(index_of("kev.txt", energy).delta, 1e-4 / pow(energy, 2), 1e-12);
        assert_relative(index_of("kev.txt", energy).beta, 1e-5 / pow(energy, 4), 1e-12);
        assert_scaled("ev.csv", "kev.txt", energy, 1, 1e-12);
        assert_scaled("nm.txt", "kev.txt", energy, 1, 1e-12);
        assert_scaled("symbol.txt", "kev.txt", energy, 1, 1e-12);
        assert_scaled("remark.txt", "kev.txt", energy, 1, 1e-12);
    }
    assert_relative(index_of("signs.txt", 15).delta, 1e-6, 1e-12);
    assert_relative(index_of("signs.txt", 15).beta, 1e-9, 1e-12);
    assert_relative(index_of("signs.txt", 32).beta, 8e-9 / 1.6 / 1.6, 1e-12);
    assert_true(index_of("kev.txt", 100.00009).delta == 1e-8);
    struct syrisc_index index;
    assert_refused(syrisc_material_index(find("kev.txt"), 100.001, &index, &test_error),
                   "kev.txt covers 1 to 100 keV, not 100.001");
    assert_refused(syrisc_material_index(find("kev.txt"), NAN, &index, &test_error), "covers");
}

static void bad_tables_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"1 1e-6 1e-9\n3 1e-6 1e-9\n2 1e-6 1e-9\n", "t:3: 2 keV is out of order"},
        {"1 1e-6 2e-9\n1 1e-6 1e-9\n", "listed twice"},
        {"1 1e-6 -1e-9\n", "beta is negative"},
        {"20000 1e-6 1e-9\n", "name its unit"},
        {"20 42 3\n", "no delta and beta"},
        {" Si Density=2.33, Angle=90.deg\n Photon Energy (eV), Atten Length (microns)\n30. 0.3\n",
         "attenuation lengths"},
        {"E(eV) f1 f2\n5000 500 900\n", "match no element"}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(cases); i++)
        assert_refused(syrisc_tabulated_parse(cases[i][0], "t", 0, &test_error), cases[i][1]);
}

static void a_report_is_a_material_file(void **state)
{
    (void)state;
    static const char *const names[] = {"luag", "Mo", "vacuum"};
    for (size_t i = 0; i < SYRISC_COUNT_OF(names); i++)
        for (int is_csv = 0; is_csv < 2; is_csv++) {
            char *text = syrisc_material_describe(names[i], NULL, is_csv ? SYRISC_AS_CSV : SYRISC_AS_TEXT,
                                                  &test_error);
            assert_ok(text);
            test_write_text("report.txt", text);
            free(text);
            assert_ok(open_scene(""));
            assert_scaled("report.txt", names[i], 10, 1, 1e-8);
            assert_scaled("report.txt", names[i], 20.2, 1, 1e-2);
            assert_scaled("report.txt", names[i], 63, 1, 1e-2);
            if (!is_csv && i < 2)
                assert_relative(syrisc_material_density(find("report.txt")),
                                syrisc_material_density(find(names[i])), 1e-6);
        }
}

static void nothing_rings_at_an_edge(void **state)
{
    (void)state;
    const char *cxro = test_shared_path("files/cxro_Mo_delta.dat"),
               *henke = test_shared_path("files/henke_mo.nff");
    assert_near(transmission(cxro, 19.9, 1e-5), 0.881, 5e-4);
    assert_near(transmission(cxro, 20.1, 1e-5), 0.439, 5e-4);
    assert_relative(index_of(cxro, 30).delta, 2.06573054e-6, 1e-12);
    for (int i = 0; i < 1000; i++)
        assert_in_range(1000 * transmission(cxro, 19.5 + 1e-3 * i, 1e-5), 430, 885);
    const double *edges;
    size_t count = syrisc_material_edges(find(henke), &edges);
    assert_near(edges[count - 1], 20.0004, 1e-4);
    assert_relative(syrisc_material_density(find(cxro)), 10220.0, 1e-12);
    assert_scaled(henke, cxro, 3, 1, 5e-3);
    assert_scaled(test_shared_path("files/cxro_SiO2_delta.dat"), "glass", 4, 1, 0.03);
    assert_scaled(test_shared_path("files/henke_be.nff"), test_shared_path("files/cxro_Be_delta.dat"), 1, 1,
                  0.01);
    struct syrisc_index index;
    assert_refused(syrisc_material_index(find(henke), 0.011, &index, &test_error), "covers");
    char *text = syrisc_material_describe(henke, (const char *const[]){"energy=30 keV", NULL}, SYRISC_AS_CSV,
                                          &test_error);
    assert_ok(text);
    assert_non_null(strstr(text, ",42.0368,1.89415\n"));
    free(text);
}

static const char *syris_file(const char *name)
{
    char path[100];
    snprintf(path, sizeof path, "files/syris/%s.mat", name);
    return test_shared_path(path);
}

static void syris_materials_read_as_data(void **state)
{
    (void)state;
    assert_relative(transmission(syris_file("al_5_30_kev"), 20, 5e-4), 0.6518440503550157, 1e-9);
    assert_relative(transmission(syris_file("pmma_5_30_kev"), 29, 1e-2), 0.7250641936816177, 1e-9);
    assert_relative(transmission(syris_file("air_5_30_kev"), 10, 1), 0.5466410091726752, 1e-9);
    assert_relative(transmission(syris_file("water"), 10, 1e-3), 0.6015290914827472, 1e-9);
    assert_relative(index_of(syris_file("luag"), 12).beta, 7.835232622710464e-07, 1e-9);
    assert_relative(index_of(syris_file("lso_5_30_kev"), 8).beta, 1.1166374633830856e-06, 1e-9);
    assert_relative(index_of(syris_file("glass"), 15).delta, index_of("glass", 15).delta, 7e-3);
    assert_true(index_of(syris_file("pmma_pure_phase_5_30_kev"), 15.5).beta == 0);
    assert_relative(index_of(syris_file("synth-delta-1e-6-beta-1e-8"), 1.5).beta, 1e-8, 1e-9);
    size_t bytes;
    char *data = syrisc_file_read(syris_file("water"), 1 << 20, &bytes, &test_error);
    assert_ok(data);
    for (size_t length = 0; length < bytes; length += 7)
        assert_refused(syrisc_tabulated_unpickle(data, length, &test_error), "cut off");
    free(data);
}

static void pickles_are_bounded(void **state)
{
    (void)state;
    enum { LENGTH = 200000 };
    char *data = syrisc_calloc(LENGTH, 1, &test_error);
    assert_ok(data);
    assert_refused(syrisc_tabulated_unpickle(memset(data, '(', LENGTH), LENGTH, &test_error), "nests");
    assert_refused(syrisc_tabulated_unpickle(memset(data, 'N', LENGTH), LENGTH, &test_error), "objects");
    free(data);
    static const char call[] = "\x80\x02"
                               "cbuiltins\nprint\n)R.";
    assert_refused(syrisc_tabulated_unpickle(call, sizeof call - 1, &test_error), "no syris Material");
    assert_refused(syrisc_tabulated_unpickle("Nr\xff\xff\xff\x7f.", 7, &test_error), "objects");
    assert_refused(syrisc_tabulated_unpickle("B\xff\xff\xff\xff.", 6, &test_error), "cut off");
    assert_refused(syrisc_tabulated_unpickle("h\x05.", 3, &test_error), "damaged");
}

#define TEST(function) cmocka_unit_test_teardown(function, close_scene)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(formulas_agree_with_xraylib_and_nist),
        TEST(formulas_are_read_as_chemists_write_them),
        TEST(every_built_in_name_covers_its_range),
        TEST(names_are_suggested_and_uses_remembered),
        TEST(variants_and_mixtures_follow_their_parts),
        TEST(mixtures_of_mixtures_stay_small),
        TEST(bad_sections_name_line_and_cause),
        TEST(tables_interpolate_power_laws_exactly),
        TEST(bad_tables_are_refused),
        TEST(a_report_is_a_material_file),
        TEST(nothing_rings_at_an_edge),
        TEST(syris_materials_read_as_data),
        TEST(pickles_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
