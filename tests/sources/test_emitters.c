#include "fixture.h"
#include "sources/harmonics.h"

#define WIGGLER                                                                                              \
    "type = wiggler\nring_energy = 2.5 GeV\ncurrent = 200 mA\nfield = 2 T\nperiods = 10\ndistance = 30 m"

static double profile_at(size_t band, int axis, double position)
{
    double value;
    syrisc_source_profile(&source, spectrum->energies[band], axis, position, 0, 1, &value);
    return value;
}

/* Photons per second, mrad2 and 0.1 % bandwidth, at 30 m. */
static double angular_flux(const char *keys, double energy, double angle)
{
    char line[40];
    snprintf(line, sizeof line, "energy = %g keV", energy);
    assert_ok(make_source(keys, line));
    assert_true(has_warning("0.1 %"));
    return spectrum->photons[0] * 0.03 * 0.03 * profile_at(0, 1, -30 * angle);
}

static void magnets_match_the_textbook(void **state)
{
    (void)state;
    static const double rows[][4] = {
        /* keV, rad, bending magnet, wiggler */
        {1, 0, 1.32318180e13, 2.23414434e14},     {1, 4e-4, 6.28192293e12, 1.46121230e14},
        {5, 2e-4, 1.02918130e13, 2.71785300e14},  {10, 0, 1.98016449e13, 4.60542743e14},
        {10, 5e-5, 1.81883821e13, 4.36918581e14}, {10, 2e-4, 2.22601058e12, 1.01113512e14},
        {20, 1e-4, 2.80064113e12, 1.28962608e14}, {30, 0, 2.18124770e12, 1.11030705e14},
        {60, 1e-4, 1.16177508e9, 4.84767487e11}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(rows); i++) {
        assert_relative(angular_flux("preset = topotomo\nsize = 0 um", rows[i][0], rows[i][1]), rows[i][2],
                        2e-5);
        assert_relative(angular_flux(WIGGLER, rows[i][0], rows[i][1]), rows[i][3], 2e-5);
    }
    assert_true(!source.has_profile[0] && source.has_profile[1] && profile_at(0, 1, 1) == 0);
    assert_ok(make_source("preset = TopoTomo\nsize = 0 um",
                          "energy = 15, 20, 25 keV\nenergy_range = 15, 25 keV\ncurrent = 100 mA"));
    assert_relative(spectrum->photons[1] * 1e-12, 2124476.03 / 2, 2e-4);
    assert_true(source.distance == 30 && spectrum->widths[1] > 4.999);
    assert_ok(make_source("preset = topotomo", "energy = 20 keV"));
    assert_true(source.size[0] == 503e-6);
}

/* 14.08 kW per GeV^4 A / m of radius and radian. */
static void a_magnet_radiates_its_power(void **state)
{
    (void)state;
    assert_ok(make_source("preset = topotomo\nsize = 0 um", "energy_range = 0.001, 200 keV"));
    double watts = 0, radius = 2.5 / (0.299792458 * 1.5);
    for (size_t band = 0; band < spectrum->count; band++)
        for (int i = -2000; i <= 2000; i++)
            watts += spectrum->photons[band] * spectrum->energies[band] * 1.602176634e-16 *
                     profile_at(band, 1, i * 1e-4) * 1e-4 * 30;
    assert_relative(watts, 88463 / (2 * M_PI) * pow(2.5, 4) * 0.2 / radius, 5e-4);
}

static void a_profile_is_known_between_the_bands(void **state)
{
    (void)state;
    double values[2];
    assert_ok(make_source("preset = topotomo", "energy = 13.37 keV"));
    syrisc_source_profile(&source, 13.37, 1, 2e-3, 2e-3, 2, values);
    assert_ok(read_source("preset = topotomo", ""));
    assert_ok(syrisc_source_resolve(&source, &loader, NULL, 0, true, &test_error));
    double between[2];
    syrisc_source_profile(&source, 13.37, 1, 2e-3, 2e-3, 2, between);
    assert_relative(between[0], values[0], 1e-5);
    assert_relative(between[1], values[1], 1e-5);
}

static void a_wigglers_fan_is_that_of_a_weaker_field(void **state)
{
    (void)state;
    assert_ok(make_source(WIGGLER, "energy = 20 keV\nperiod = 10 cm"));
    double edge = 30 * 0.93373 * 2 * 10 / (2.5e6 / 510.99895),
           off_axis = spectrum->photons[0] * profile_at(0, 0, sqrt(7) / 4 * edge);
    assert_true(profile_at(0, 0, edge) == 0);
    assert_ok(make_source("preset = topotomo", "energy = 20 keV")); /* 3/4 of the field */
    assert_relative(off_axis, 20 * spectrum->photons[0], 1e-3);
}

/* Far off the axis, where the light's arrival time is most uneven. */
static void high_harmonics_match_sums_of_bessel_functions(void **state)
{
    (void)state;
    const double k = 3, x = 2.1, y = 0.2, slowing = syrisc_harmonic_slowing(k, x, y);
    for (int n = 1; n < 300; n = 2 * n + n % 3) {
        float strengths[SYRISC_MOST_HARMONICS];
        syrisc_harmonic_strengths(k, x, y, n, strengths);
        double sums[3] = {0};
        for (int p = -n - 8; p <= n + 8; p++)
            for (int q = -1; q <= 1; q++)
                sums[q + 1] += jn(p, n * k * k / (4 * slowing)) * jn(n + 2 * p + q, 2 * n * k * x / slowing);
        double field = hypot(2 * x * sums[1] - k * (sums[0] + sums[2]), 2 * y * sums[1]);
        assert_relative(strengths[n - 1], pow(n * field / slowing, 2), 1e-4);
    }
}

/* With NIST's mass energy-absorption coefficients of air, in cm2/g. */
static double air_kerma(double aluminium)
{
    static const double table[][2] = {{1, 3599},     {10, 4.742},    {15, 1.334},   {20, 0.5389},
                                      {30, 0.1537},  {40, 0.06833},  {50, 0.04098}, {60, 0.03041},
                                      {80, 0.02407}, {100, 0.02325}, {150, 0.02496}};
    double sum = 0;
    for (size_t i = 0, row = 0; i < spectrum->count; i++) {
        double energy = spectrum->energies[i];
        while (energy > table[row + 1][0])
            row++;
        double slope = log(table[row + 1][1] / table[row][1]) / log(table[row + 1][0] / table[row][0]);
        struct syrisc_index index;
        assert_ok(syrisc_material_index(use_material("al"), energy, &index, &test_error));
        sum += spectrum->photons[i] * energy * table[row][1] * pow(energy / table[row][0], slope) *
               exp(-syrisc_attenuation(index, energy) * aluminium);
    }
    return sum;
}

static double half_value_layer(void)
{
    double low = 0, high = 0.02;
    for (int i = 0; i < 30; i++)
        *(air_kerma((low + high) / 2) > air_kerma(0) / 2 ? &low : &high) = (low + high) / 2;
    return low;
}

/* SpekPy's figures for 120 kV, 12 degrees, 1 mm of Be, 4 mm of Al and 1 m of air. */
static void a_tungsten_tube_agrees_with_spekpy(void **state)
{
    (void)state;
    assert_ok(make_source("type = tube\nvoltage = 120 kV\ncurrent = 1 mA\ndistance = 1 m",
                          "window_thickness = 1 mm"));
    filter_spectrum("al", 4e-3);
    filter_spectrum("air", 1);
    print_message("%.2f keV, %.3f mm, %.4g / cm2\n", mean_energy(), 1000 * half_value_layer(),
                  total_photons() / 1e4);
    assert_relative(mean_energy(), 58.0277, 0.02);
    assert_relative(half_value_layer(), 5.4315e-3, 0.03);
    assert_relative(total_photons(), 2.883e12, 0.05);
}

/* SpekPy 2.5's photons per cm2 and mAs at 1 m, and their mean energy, behind 0.25 mm of Be and 1 mm of Al. */
static void tubes_agree_with_spekpy_at_any_voltage(void **state)
{
    (void)state;
    static const struct {
        const char *keys;
        double photons, mean;
    } cases[] = {{"voltage = 25 kV", 7.791e6, 18.70},
                 {"voltage = 40 kV", 4.435e7, 25.20},
                 {"voltage = 80 kV", 2.215e8, 38.93},
                 {"voltage = 160 kV", 7.266e8, 59.69},
                 {"voltage = 450 kV", 2.542e9, 112.92},
                 {"voltage = 28 kV\nanode = Mo", 1.076e7, 19.14},
                 {"voltage = 50 kV\nanode = Mo", 7.188e7, 24.38},
                 {"voltage = 50 kV\nanode = Rh", 7.85e7, 25.29},
                 {"voltage = 160 kV\ntarget_thickness = 1 um", 1.99e8, NAN}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(cases); i++) {
        assert_ok(make_source("type = tube\ncurrent = 1 mA\ndistance = 1 m", cases[i].keys));
        filter_spectrum("al", 1e-3);
        assert_relative(total_photons() / 1e4, cases[i].photons, 0.05);
        if (!isnan(cases[i].mean))
            assert_relative(mean_energy(), cases[i].mean, 0.02);
    }
}

static double hard_photons(const char *thickness)
{
    assert_ok(make_source(
        "type = tube\nvoltage = 100 kV\ncurrent = 1 mA\ndistance = 1 m\nenergy_range = 50, 50.1 keV",
        thickness));
    return total_photons();
}

/* Until the electrons scatter, photons grow with the thickness. Beyond their range, the rest only absorbs. */
static void a_transmission_target_has_both_limits(void **state)
{
    (void)state;
    assert_relative(hard_photons("target_thickness = 2 nm"), 2 * hard_photons("target_thickness = 1 nm"),
                    0.01);
    double expected = hard_photons("target_thickness = 30 um") * exp(-5.949 * 19.3 * 0.01); /* NIST's cm2/g */
    assert_relative(hard_photons("target_thickness = 130 um"), expected, 0.01);
}

/* Boone's measured spectrum for 30 kV behind 1 mm of Be and 50 um of Rh. */
static void a_tungsten_tube_agrees_with_mammography(void **state)
{
    (void)state;
    assert_ok(read_source("type = tube\nvoltage = 30 kV", "window_thickness = 1 mm"));
    use_material("Rh");
    assert_ok(resolve_source());
    filter_spectrum("Rh", 50e-6);
    filter_spectrum("air", 0.65);
    print_message("%.2f keV, %.3f mm\n", mean_energy(), 1000 * half_value_layer());
    assert_relative(mean_energy(), 19.3, 0.03);
    assert_relative(half_value_layer(), 0.503e-3, 0.05);
}

static double line_photons(double energy)
{
    double sum = 0;
    for (size_t i = 0; i < spectrum->count; i++)
        sum += spectrum->widths[i] == 0 && fabs(spectrum->energies[i] - energy) < 3e-3 ? spectrum->photons[i]
                                                                                       : 0;
    return sum;
}

static void lines_appear_above_their_edge(void **state)
{
    (void)state;
    const char *tube = "type = tube\ncurrent = 1 mA\ndistance = 1 m";
    assert_ok(make_source(tube, "anode = copper\nvoltage = 40 kV"));
    assert_relative(line_photons(8.0278) / line_photons(8.0478), 0.51, 0.03);
    assert_true(spectrum->energies[spectrum->count - 1] < 40);
    double near = total_photons();
    assert_ok(make_source("type = tube\ncurrent = 3 mA\ndistance = 2 m", "anode = Cu\nvoltage = 40 kV"));
    assert_relative(total_photons(), 0.75 * near, 1e-12);
    assert_ok(make_source(tube, "anode = Mo\nvoltage = 19.9 kV"));
    assert_true(line_photons(17.479) == 0);
    assert_ok(make_source(tube, "anode = Mo\nvoltage = 50 kV"));
    assert_true(line_photons(17.479) > 0.1 * total_photons());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(magnets_match_the_textbook),
        TEST(a_magnet_radiates_its_power),
        TEST(a_profile_is_known_between_the_bands),
        TEST(a_wigglers_fan_is_that_of_a_weaker_field),
        TEST(high_harmonics_match_sums_of_bessel_functions),
        TEST(a_tungsten_tube_agrees_with_spekpy),
        TEST(tubes_agree_with_spekpy_at_any_voltage),
        TEST(a_transmission_target_has_both_limits),
        TEST(a_tungsten_tube_agrees_with_mammography),
        TEST(lines_appear_above_their_edge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
