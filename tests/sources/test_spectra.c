#include "base/hash.h"
#include "fixture.h"

static bool make_from_file(const char *path, const char *more)
{
    char keys[600];
    snprintf(keys, sizeof keys, "spectrum = %s", path);
    return make_source(keys, more);
}

static bool make_from_text(const char *text, const char *more)
{
    return make_from_file(test_write_text("spectrum.txt", text), more);
}

static void listed_energies_keep_their_weights(void **state)
{
    (void)state;
    assert_ok(make_source("energy = 15, 20, 30, 31 keV", "weights = 1, 0, 3, 4"));
    assert_true(spectrum->count == 3 && !spectrum->is_absolute && isinf(source.distance) && !warnings.count);
    assert_true(spectrum->energies[1] == 30 && spectrum->photons[1] == 0.375 && spectrum->widths[1] == 0);
    assert_ok(make_source("energy = 20 keV", "flux = 1e10 ph/s/mm2"));
    assert_true(spectrum->is_absolute && spectrum->photons[0] == 1e16 && !warnings.count);
    assert_ok(make_from_text("15 1\n30 3\n31 4\n", ""));
    assert_true(spectrum->count == 3 && spectrum->energies[1] == 30 && spectrum->photons[1] == 0.375);
    assert_ok(make_from_text("15 7\n", ""));
    assert_true(spectrum->count == 1 && spectrum->energies[0] == 15);
}

static void rebinning_conserves_photons(void **state)
{
    (void)state;
    uint64_t seed = 3;
    struct syrisc_string text = {0};
    double total = 0;
    syrisc_string_printf(&text, "energy (keV), flux (ph/s/m2/keV)\n");
    for (int i = 0; i <= 200; i++) {
        double value = floor(1000 * syrisc_random_uniform(&seed));
        syrisc_string_printf(&text, "%g, %g\n", 10 + 0.2 * i, value);
        total += 0.2 * value;
    }
    static const char *const grids[] = {"", "energy = 10 to 50 keV step 5 keV",
                                        "energy = 10 to 50 keV step 0.05 keV",
                                        "energy = 2, 11, 17.77, 90 keV"};
    for (size_t i = 0; i < SYRISC_COUNT_OF(grids); i++) {
        assert_ok(make_from_text(text.data, grids[i]));
        assert_relative(total_photons(), total, 1e-12);
    }
    const char *const sources[] = {"spectrum = spectrum.txt", "preset = topotomo",
                                   "type = tube\nvoltage = 90 kV\ncurrent = 1 mA\ndistance = 1 m"};
    for (size_t i = 0; i < SYRISC_COUNT_OF(sources); i++) {
        assert_refused(make_source(sources[i], "energy = 20 to 30 keV step 1 keV"),
                       "energy_range = 20, 30 keV");
        assert_ok(make_source(sources[i], "energy = 20 to 30 keV step 1 keV\nenergy_range = 20, 30 keV"));
        assert_int_equal(warnings.count, 0);
        total = total_photons();
        assert_refused(make_source(sources[i], "energy = 20 to 30 keV step 1 keV\nenergy_range = 20, 40 keV"),
                       "outside 20 to 30 keV");
        assert_ok(make_source(sources[i], "energy = 20 to 30 keV step 0.5 keV\nenergy_range = 20, 30 keV"));
        assert_relative(total_photons(), total, 1e-7);
    }
    free(text.data);
}

static void no_photons_move_to_another_band(void **state)
{
    (void)state;
    const char *mono = "preset = topotomo\nmonochromator = 20 keV\nbandwidth = 2 %";
    assert_refused(make_source(mono, "energy = 40 keV"), "passes photons of 20 keV");
    assert_refused(make_source(mono, "energy = 20.3 keV"), "passes photons of 20 keV");
    assert_refused(make_source(mono, "energy = 10, 25, 40 keV"), "passes photons of 20 keV");
    assert_refused(make_source(mono, "energy = 20 to 21 keV step 0.1 keV"), "energy_range");
    assert_ok(make_source(mono, "energy = 20 keV"));
    double all = total_photons();
    assert_ok(make_source(mono, "energy = 19.4 to 20.6 keV step 0.1 keV"));
    assert_relative(total_photons(), all, 1e-3);

    assert_ok(make_from_text("keV, ph/s/m2/keV\n10, 1\n20, 3\n30, 1\n", "energy = 21 keV"));
    assert_true(has_warning("0.1 %"));
    assert_relative(total_photons(), 3 * 0.021, 1e-9);
    assert_refused(make_from_text("8.05 1\n17.48 1\n", "energy = 12 keV"), "nearest at 8.05");
    assert_ok(make_from_text("8.05 1\n17.48 1\n", "energy = 17.48 keV"));
}

/* What passes a thick filter, from the fine grid or from one that is finer still. */
static double behind_aluminium(const char *keys, const char *grid)
{
    assert_ok(read_source(keys, grid));
    use_material("al");
    assert_ok(syrisc_source_resolve(&source, &loader, NULL, 0, true, &test_error));
    filter_spectrum("al", 3e-3);
    return total_photons();
}

static void the_fine_grid_is_the_continuous_spectrum(void **state)
{
    (void)state;
    const char *const sources[] = {"preset = topotomo", "preset = tomcat\nenergy = 20 keV\nbandwidth = 5 %",
                                   "type = tube\nvoltage = 33 kV\nanode = Mo"};
    for (size_t i = 0; i < SYRISC_COUNT_OF(sources); i++) {
        double fine = behind_aluminium(sources[i], "");
        assert_in_range(spectrum->count, 100, 2000);
        assert_relative(fine, behind_aluminium(sources[i], "energy_resolution = 0.03 %"), 1e-4);
    }
}

static double behind_molybdenum(const char *grid)
{
    assert_ok(read_source("preset = topotomo", grid));
    use_material("Mo");
    assert_ok(syrisc_source_resolve(&source, &loader, (const double[]){33}, 1, false, &test_error));
    filter_spectrum("Mo", 50e-6);
    return total_photons();
}

static void the_automatic_grid_respects_edges_and_thresholds(void **state)
{
    (void)state;
    double fine = behind_molybdenum("energy_resolution = 0.1 %"), above = photons_between(33, INFINITY);
    assert_relative(behind_molybdenum(""), fine, 2e-3);
    assert_relative(photons_between(33, INFINITY), above, 2e-3);
    assert_in_range(spectrum->count, 50, 110);
    test_write_text("short.txt", "5 1e-6 1e-9\n29 1e-7 1e-11\n");
    assert_ok(read_source("preset = topotomo", ""));
    use_material("short.txt");
    assert_refused(resolve_source(), "short.txt covers 5 to 29 keV, but");
    assert_ok(read_source("preset = topotomo", "energy_range = 5, 29 keV"));
    use_material("short.txt");
    assert_ok(resolve_source());
    assert_true(spectrum->energies[0] > 5 && spectrum->energies[spectrum->count - 1] < 29);
}

static void a_monochromator_passes_a_gaussian(void **state)
{
    (void)state;
    assert_ok(make_from_text(
        "keV,ph/s/m2\n20,1\n20.5,1\n21.25,1\n",
        "monochromator = 20 keV\nbandwidth = 5.887050112577 %\nmonochromator_transmission = 0.8"));
    assert_relative(spectrum->photons[0], 0.8, 1e-9);
    assert_relative(spectrum->photons[1], 0.4852245277701068, 1e-9);
    assert_relative(spectrum->photons[2], 0.03514954689872593, 1e-9);
    assert_ok(make_source("energy = 20 keV", "bandwidth = 2 %"));
    double variance = 0;
    for (size_t i = 0; i < spectrum->count; i++)
        variance +=
            spectrum->photons[i] * (pow(spectrum->energies[i] - 20, 2) + pow(spectrum->widths[i], 2) / 12);
    assert_in_range(spectrum->count, 10, 20);
    assert_relative(sqrt(variance) * SYRISC_FWHM_PER_SIGMA, 0.4, 2e-3);
    assert_ok(make_source("preset = topotomo\nsize = 0 um",
                          "energy = 20 keV\nmonochromator = 20 keV\nbandwidth = 0.01 %"));
    assert_int_equal(spectrum->count, 1);
    assert_relative(total_photons(), 413057.85e12 * 2e-3 * sqrt(2 * M_PI) / SYRISC_FWHM_PER_SIGMA, 1e-5);
}

static void each_format_finds_its_column_and_unit(void **state)
{
    (void)state;
    assert_ok(make_from_text("#F u.spec\n#S 1\n#N 4\n#L  Photon Energy [eV]  Photon Wavelength [A]  Spectral "
                             "Power [W/eV]  Flux [Phot/sec/0.1%bw]\n#UD 5\n"
                             "10000 1.24 7 1E+010\n20000 0.62 7 4E+010\n",
                             "spectrum_aperture = 2, 1 mm"));
    assert_relative(spectrum->photons[0], 1e10 * 1000 / 2e-6, 1e-12);
    assert_relative(spectrum->photons[1], 4e10 * 500 / 2e-6, 1e-12);
    assert_ok(make_from_text("1 2\nEnergy F.Density PL\n eV ph/s/mr^2/0.1% -\n10000 1e10 1\n20000 4e10 1\n",
                             "distance = 10 m"));
    assert_relative(spectrum->photons[0], 1e10 * 1000 / 1e-4, 1e-12);
    assert_ok(make_from_text("**** INPUTS ****\nkVp [kV] hvMIN [keV]\n110  11\nEnergy[keV]  N[keV cm^2 "
                             "mAs]^-1 @ 1 meter\n11  3\n13  5\n",
                             "current = 2 mA\ndistance = 50 cm"));
    assert_relative(total_photons(), 16 * 2 * 4 * 1e4, 1e-12);
    assert_ok(make_from_text("# eV weight\n10e3 1\n12e3 3\n16e3 -1\nThe end\n", ""));
    assert_true(spectrum->count == 2 && spectrum->energies[1] == 14 && spectrum->photons[1] == 0.75);
    assert_ok(make_from_text("Energy [eV];Power [W/eV/mm2]\n10000;1\n11000;1\n", ""));
    assert_relative(spectrum->photons[0], 1e9 / 1.602176634e-15, 1e-12);
    assert_ok(make_from_text("10 1\n20 1\n", "spectrum_values = per_bandwidth"));
    assert_relative(spectrum->photons[0], 2.0 / 3, 1e-12);
}

static void a_header_may_hold_no_break_spaces(void **state)
{
    (void)state;
    assert_ok(make_from_text("# spekpy\n# x:\u00A00; y: 0;\u00A0z: 200 [cm]; Tube\u202FLoad: 2 [mAs]\n"
                             "# Header\u00A0End\n10.5;1\u00A0000;0\n11.5;3000;0\n",
                             "current = 1 mA\ndistance = 2 m"));
    assert_relative(total_photons(), 4000 * 1e4 / 2, 1e-12);
}

static void real_files_give_their_stated_figures(void **state)
{
    (void)state;
    assert_ok(make_from_file(test_shared_path("files/spekpy_120kV.spk"), "current = 1 mA\ndistance = 1 m"));
    assert_relative(total_photons(), 2.883024687e12, 2e-6);
    assert_relative(mean_energy(), 58.0277, 1e-5);
    assert_ok(make_from_file(test_shared_path("files/mcgpu_W30kVp.spc"), ""));
    assert_near(mean_energy(), 19.3 + 0.25, 0.06); /* its header takes each band at its start */
    assert_ok(make_from_file(test_shared_path("files/spectra_undulator.dc0"), "spectrum_aperture = 1 m"));
    assert_relative(photons_between(3, 3.2), 1.726e15 * 1000 / 3.1, 1e-9);
    assert_ok(make_from_file(test_shared_path("files/xop_diamond60um.xpower"), ""));
    assert_true(spectrum->energies[spectrum->count - 1] > 29);
}

static void bad_input_is_explained(void **state)
{
    (void)state;
    static const char *const keys[][2] = {
        {"", "give energy"},
        {"energy = 20, 15 keV", "scene.ini:2: [source] energy: the energies are unsorted"},
        {"energy = 20, 20 keV", "repeated"},
        {"energy = 15, 20 keV\nweights = 1, -1", "negative"},
        {"energy = 15, 20 keV\nweights = 1", "1 weights for 2"},
        {"energy = 15, 20 keV\nweights = 0, 0", "every weight"},
        {"energy = 20 keV\nsize = 1 um", "needs its distance"},
        {"voltage = 90 kV", "type = tube"},
        {"type = tube\nvoltage = 90 kV\nenergy = 95, 99 keV", "no photons"},
        {"type = tube\nvoltage = 90 kV\nanode = pmma", "no element"},
        {"type = tube\nvoltage = 90 kV\ncurrent = 1 mA", "distance"},
        {"preset = topotomo\nmonochromator = 9 keV", "needs bandwidth"},
        {"energy = 20 keV\ncurrent = 1 mA", "otherwise give flux"},
        {"energy = 20 keV\ngrating_period = 9 um", "needs size"},
        {"preset = topotomo\nenergy_range = 9 keV", "lowest and then"},
        {"spectrum = absent.txt", "cannot open"}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(keys); i++)
        assert_refused(make_source(keys[i][0], ""), keys[i][1]);
    static const char *const files[][2] = {
        {"10 1\n20 -1\n", "spectrum.txt:2: the photon number -1 is negative"},
        {"# eV\n1000 1\n2000 -1\n3000 1\n", "negative"},
        {"10 1\n30 1\n20 1\n", "unsorted"},
        {"10 1\n10 1\n", "repeated"},
        {"10 0\n20 0\n", "no photons"},
        {"10 1 2\n20 1 2\n", "which of its 3 columns"},
        {"20000 1\n30000 1\n", "name its unit"},
        {"10 1e308\n20 1e308\n", "too large"}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(files); i++)
        assert_refused(make_from_text(files[i][0], ""), files[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(listed_energies_keep_their_weights),
        TEST(rebinning_conserves_photons),
        TEST(no_photons_move_to_another_band),
        TEST(the_fine_grid_is_the_continuous_spectrum),
        TEST(the_automatic_grid_respects_edges_and_thresholds),
        TEST(a_monochromator_passes_a_gaussian),
        TEST(each_format_finds_its_column_and_unit),
        TEST(a_header_may_hold_no_break_spaces),
        TEST(real_files_give_their_stated_figures),
        TEST(bad_input_is_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
