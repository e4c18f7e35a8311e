#include "rig.h"

/* 50 um of it stop 0.71879945 of the photons at 20 keV. */
#define CRYSTAL "[material crystal]\ndelta = 1e-6\nbeta = 1.2517310210569121e-7\n"
#define SCREEN "type = indirect\nscintillator = crystal\nthickness = 50 um\nyield = 14 /keV\n"

static struct syrisc_response response_to(const struct rig *rig, double energy)
{
    struct syrisc_response response;
    assert_ok(syrisc_detector_respond(&rig->detector, energy, 1, &response, &test_error));
    return response;
}

static void thresholds_sort_photons_into_bins(void **state)
{
    (void)state;
    struct rig rig = {0};
    assert_ok(rig_read(&rig, 4, 4, "type = counting\nthresholds = 10, 20, 30 keV\nupper_threshold = 50 keV"));
    assert_int_equal(rig.detector.bins, 3);
    assert_int_equal(rig.detector.thresholds.count, 4);
    const double energies[] = {9.99, 10, 19.99, 20 - 1e-14, 49, 50};
    const long bins[] = {-1, 0, 0, 1, 2, -1};
    for (size_t i = 0; i < SYRISC_COUNT_OF(bins); i++) {
        assert_int_equal(response_to(&rig, energies[i]).bin, bins[i]);
        assert_near(response_to(&rig, energies[i]).moments[0], bins[i] >= 0, 0);
    }
    rig_close(&rig);
}

static void a_sensor_stops_a_share_of_the_photons(void **state)
{
    (void)state;
    struct rig rig = {0};
    assert_ok(rig_read(&rig, 4, 4, "type = integrating\nsensor = crystal\nthickness = 50 um\n" CRYSTAL));
    struct syrisc_response response = response_to(&rig, 20);
    assert_relative(response.detected, 0.71879945, 1e-7);
    assert_relative(response.moments[0], 20 * 0.71879945, 1e-7);
    assert_relative(response.moments[1], 400 * 0.71879945, 1e-7);
    assert_string_equal(syrisc_detector_reading(&rig.detector, 5).unit, "keV");
    rig_close(&rig);

    /* Silicon at 60 keV: 0.129 of 0.321 cm2/g is photo-absorption. */
    assert_ok(rig_read(&rig, 4, 4, "type = counting\nsensor = si\nthickness = 1 m\nabsorption = photo"));
    assert_relative(response_to(&rig, 60).detected, 0.129 / 0.321, 0.02);
    rig_close(&rig);
}

static void scintillators_match_the_outside_reference(void **state)
{
    (void)state;
    const struct {
        const char *file, *keys;
        double light[4];
    } cases[] = {{"files/syris/luag.mat",
                  "thickness = 50 um\nyield = 14 /keV",
                  {108.686179, 166.567900, 201.263845, 150.427729}},
                 {"files/syris/lso_5_30_kev.mat",
                  "thickness = 13 um\nyield = 36 /keV",
                  {199.240866, 350.018051, 257.863037, 155.916274}}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(cases); i++) {
        char *path = realpath(test_shared_path(cases[i].file), NULL);
        char *keys = syrisc_format(&test_error, "type = indirect\ncollection = 1\nscintillator = %s\n%s",
                                   path, cases[i].keys);
        free(path);
        struct rig rig = {0};
        assert_ok(rig_read(&rig, 4, 4, keys));
        for (int j = 0; j < 4; j++)
            assert_relative(response_to(&rig, (double[]){8, 12, 20, 29}[j]).moments[0], cases[i].light[j],
                            1e-6);
        free(keys);
        rig_close(&rig);
    }
}

static void lenses_and_cameras_pass_their_share(void **state)
{
    (void)state;
    test_write_text("qe.txt", "nm QE\n500 0.3\n699 0.499\n");
    const struct {
        const char *keys;
        double magnification, electrons;
    } cases[] = {{"aperture = 0.25\nrefractive_index = 1.84", 5, 0.37327461},
                 {"aperture = 0.28\nrefractive_index = 1.82", 9, 0.47921668},
                 {"f_number = 1.4\ntransmission = 0.7\nrefractive_index = 1.84", 3, 0.27996587},
                 {"f_number = 2.8\ntransmission = 90 %\nrefractive_index = 1.84", 1, 0.04233913},
                 {"aperture = 0.75\ntransmission = 0.8\nrefractive_index = 1.82", 20, 2.86135693}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(cases); i++) {
        char *keys =
            syrisc_format(&test_error,
                          SCREEN "emission = 600 nm\nemission_width = 50 nm\nswank = 0.8\n"
                                 "quantum_efficiency_table = qe.txt\nmagnification = %g\n%s\n" CRYSTAL,
                          cases[i].magnification, cases[i].keys);
        struct rig rig = {0};
        assert_ok(rig_read(&rig, 4, 4, keys));
        struct syrisc_response response = response_to(&rig, 20);
        assert_relative(response.moments[0], cases[i].electrons, 1e-5);
        assert_relative(response.moments[1], pow(cases[i].electrons, 2) / 0.71879945 / 0.8, 2e-5);
        assert_relative(rig.detector.pitch[1], 1e-6 / cases[i].magnification, 1e-12);
        assert_int_equal(rig.warnings.count, 0);
        free(keys);
        rig_close(&rig);
    }
}

static void tables_are_never_extrapolated(void **state)
{
    (void)state;
    test_write_text("light.csv", "wavelength (um),light\r\n0.6,0\r\n0.55,7\r\n0.5,0\r\n");
    test_write_text("wide.txt", "300 20\n1100 60\n");
    test_write_text("half.txt", "efficiency,Wavelength (nm)\n0.5,550\n0.5,900\n");
    test_write_text("yield.txt", "energy/eV yield\n10000 10\n30000 18\n");
    struct rig rig = {0};
    assert_ok(rig_read(
        &rig, 4, 4,
        SCREEN "collection = 1\nemission_table = light.csv\nquantum_efficiency_table = wide.txt\n" CRYSTAL));
    assert_relative(response_to(&rig, 20).moments[0], 201.263845 * 0.325, 1e-6);
    rig_close(&rig);

    assert_ok(rig_read(
        &rig, 4, 4,
        SCREEN "collection = 1\nemission_table = light.csv\nquantum_efficiency_table = half.txt\n" CRYSTAL));
    assert_relative(response_to(&rig, 20).moments[0], 201.263845 * 0.25, 1e-6);
    assert_int_equal(rig.warnings.count, 1);
    assert_non_null(strstr(rig.warnings.items[0], "50 % of the light"));
    rig_close(&rig);

    assert_ok(rig_read(&rig, 4, 4,
                       "type = indirect\nscintillator = crystal\nthickness = 50 um\ncollection = "
                       "1\nyield_table = yield.txt\n" CRYSTAL));
    assert_relative(response_to(&rig, 20).moments[0], 201.263845, 1e-6);
    assert_refused(syrisc_detector_respond(&rig.detector, 31, 1, &(struct syrisc_response){0}, &test_error),
                   "10 to 30 keV, not 31");
    rig_close(&rig);
}

static void bad_detectors_are_refused(void **state)
{
    (void)state;
    test_write_text("red.txt", "700 0.5\n900 0.5\n");
    test_write_text("unsorted.txt", "400 0.5\n600 0.5\n500 0.5\n700 0.5\n");
#define LUAG "type = indirect\nscintillator = LuAG\nthickness = 5 um\n"
    const char *const cases[][2] = {
        {"type = countng", "counting"},
        {"thresholds = 10 keV", "thresholds"},
        {"type = counting\nthresholds = 20, 10 keV", "rig.ini:6"},
        {"type = counting\nthresholds = 1 keV to 300 keV step 1 keV", "limit of 256"},
        {"type = counting\nthresholds = 20 keV\nupper_threshold = 9 keV", "above the last"},
        {"type = counting\nsensor = si", "thickness"},
        {"type = counting\nthickness = 1 mm", "sensor = si"},
        {"type = counting\nbits = 33", "32"},
        {"type = integrating\nbits = 12", "gain"},
        {"type = indirect", "scintillator"},
        {LUAG, "one of aperture"},
        {LUAG "aperture = 2", "refractive_index"},
        {LUAG "aperture = 0.2\nquantum_efficiency_table = red.txt", "700 to 900 nm"},
        {LUAG "aperture = 0.2\nquantum_efficiency_table = unsorted.txt", "unsorted.txt:3"},
        {LUAG "yield = 3 /keV\nyield_table = red.txt", "not both"},
        {"type = indirect\nscintillator = si\nthickness = 5 um\naperture = 0.2", "yield"},
        {"zingers = 1 %", "zinger_height"},
        {"spots = 1000", "cover the detector"}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(cases); i++) {
        struct rig rig = {0};
        assert_refused(rig_read(&rig, 8, 8, cases[i][0]), cases[i][1]);
        rig_close(&rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(thresholds_sort_photons_into_bins),
        cmocka_unit_test(a_sensor_stops_a_share_of_the_photons),
        cmocka_unit_test(scintillators_match_the_outside_reference),
        cmocka_unit_test(lenses_and_cameras_pass_their_share),
        cmocka_unit_test(tables_are_never_extrapolated),
        cmocka_unit_test(bad_detectors_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
