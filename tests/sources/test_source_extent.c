#include "fixture.h"

#include <complex.h>

#define SPOT "energy = 20 keV\ndistance = 1 m"

struct moments {
    size_t count;
    double weight, mean[2], fwhm[2];
    double complex harmonic; /* along x, at the period asked for */
};

static struct moments measure_points(const char *keys, double spacing_x, double spacing_y, double period)
{
    struct moments result = {0};
    assert_ok(make_source(SPOT, keys));
    struct syrisc_source_point *points =
        syrisc_source_points(&source, (struct syrisc_point_needs){{spacing_x, spacing_y}, INFINITY, 1},
                             &result.count, &test_error);
    assert_ok(points);
    for (const struct syrisc_source_point *point = points; point < points + result.count; point++) {
        result.weight += point->weight;
        result.harmonic += point->weight * cexp(2 * M_PI * I * point->position[0] / period);
        for (int axis = 0; axis < 2; axis++) {
            result.mean[axis] += point->weight * point->position[axis];
            result.fwhm[axis] += point->weight * point->position[axis] * point->position[axis];
        }
    }
    for (int axis = 0; axis < 2; axis++)
        result.fwhm[axis] = SYRISC_FWHM_PER_SIGMA * sqrt(result.fwhm[axis] / result.weight);
    free(points);
    return result;
}

static void points_have_the_spots_size_and_coherence(void **state)
{
    (void)state;
    for (int i = 0; i < 8; i++) {
        double spacing = 1e-6 * pow(2, i), period = 4 * spacing, sigma = 50e-6 / SYRISC_FWHM_PER_SIGMA;
        struct moments spot = measure_points("size = 50, 20 um", spacing, INFINITY, period);
        assert_relative(spot.weight, 1.0, 1e-12);
        assert_relative(spot.fwhm[0], 50e-6, 1e-12);
        assert_true(spot.fwhm[1] == 0 && fabs(spot.mean[0]) < 1e-18 && !source.needs_points);
        assert_near(creal(spot.harmonic), exp(-2 * pow(M_PI * sigma / period, 2)), 2e-3);
    }
    struct moments listed = measure_points("size = 50, 20 um\npoints = 5, 2", INFINITY, INFINITY, 1);
    assert_true(listed.count == 10 && source.needs_points);
    assert_relative(listed.fwhm[1], 20e-6, 1e-12);
    size_t count;
    assert_ok(make_source(SPOT, "size = 1 mm"));
    assert_refused(syrisc_source_points(&source, (struct syrisc_point_needs){{1e-6, 1e-6}, INFINITY, 1},
                                        &count, &test_error),
                   "set fewer with points");
}

static void points_reach_as_far_into_the_tail_as_asked(void **state)
{
    (void)state;
    assert_ok(make_source(SPOT, "size = 50 um"));
    for (int digits = 4; digits <= 7; digits++) {
        size_t count;
        double left_out = pow(10, -digits), sigma = 50e-6 / SYRISC_FWHM_PER_SIGMA;
        struct syrisc_source_point *points = syrisc_source_points(
            &source, (struct syrisc_point_needs){{1e-6, INFINITY}, INFINITY, left_out}, &count, &test_error);
        assert_ok(points);
        assert_relative(erfc(points[count - 1].position[0] / sigma / M_SQRT2), left_out, 0.05);
        free(points);
    }
}

static void a_source_grating_keeps_its_fringes_with_few_points(void **state)
{
    (void)state;
    static const char *const spots[] = {"size = 60 um", "size = 110 um", "size = 1 mm",
                                        "size = 9 mm\npoints = 300, 1"};
    for (size_t i = 0; i < SYRISC_COUNT_OF(spots); i++) {
        char keys[200];
        snprintf(keys, sizeof keys, "%s\ngrating_period = 20 um\ngrating_duty = 0.7\ngrating_position = 1 um",
                 spots[i]);
        struct moments mask = measure_points(keys, 2e-6, INFINITY, 20e-6);
        double complex expected = sin(0.3 * M_PI) / M_PI * cexp(2 * M_PI * I * 18 / 20);
        assert_true(source.needs_points && mask.count <= (i == 3 ? 310 : 90));
        assert_relative(mask.weight, 0.3, 1e-9);
        assert_near(cabs(mask.harmonic - expected), 0, 1e-3);
        assert_relative(mask.fwhm[0], source.size[0], 1e-2);
    }
    struct moments narrow = measure_points("size = 2 um\ngrating_period = 20 um", 1e-6, INFINITY, 1);
    assert_relative(narrow.weight, 0.5, 1e-9);
    assert_relative(narrow.mean[0], -2e-6 / SYRISC_FWHM_PER_SIGMA / sqrt(2 * M_PI), 5e-3);
}

/* Beats with the fringes show a sample's blur too, which a few slits would give as a comb. */
static void slits_lie_as_close_as_a_sample_shows(void **state)
{
    (void)state;
    const double period = 20e-6, spacing = 60e-6;
    size_t count;
    assert_ok(make_source(SPOT, "size = 590 um\ngrating_period = 20 um\ngrating_duty = 0.7"));
    struct syrisc_source_point *points = syrisc_source_points(
        &source, (struct syrisc_point_needs){{1e-6, INFINITY}, spacing, 1}, &count, &test_error);
    assert_ok(points);
    for (int i = -50; i <= 50; i++) {
        double frequency = 1 / period + i / (100 * spacing);
        double complex sum = -syrisc_source_transform(&source, 0, frequency);
        for (size_t k = 0; k < count; k++)
            sum += points[k].weight * cexp(2 * M_PI * I * frequency * points[k].position[0]);
        assert_near(cabs(sum), 0, 1e-3);
    }
    free(points);
}

static void a_gaussian_beam_has_its_width(void **state)
{
    (void)state;
    assert_ok(make_source("energy = 10, 20 keV", "beam_size = 2, 0 mm"));
    assert_true(source.has_profile[0] && !source.has_profile[1]);
    double values[101];
    syrisc_source_profile(&source, 13, 0, -5e-3, 1e-4, 101, values);
    for (int i = 0; i <= 100; i++)
        assert_near(values[i], pow(2, -pow((i - 50) / 10.0, 2)), 1e-6);
    syrisc_source_profile(&source, 13, 1, 7, 1, 1, values);
    assert_true(values[0] == 1);
}

static bool make_with_map(const float *pixels, size_t pages, const char *more)
{
    char text[300];
    close_source(NULL);
    snprintf(text, sizeof text,
             "[source]\nenergy = 10, 20, 30 keV\nweights = 1, 0, 1\nflux_map = memory:map\n%s\n", more);
    assert_ok(document = syrisc_document_parse(text, "scene.ini", "", &test_error));
    struct syrisc_attachment map = {
        .name = "map", .data = pixels, .sample = SYRISC_FLOAT32, .width = 2, .height = 1, .depth = pages};
    assert_ok(syrisc_inputs_attach(&inputs, &map, &test_error));
    return syrisc_source_read(&source, document->sections, NULL, &loader, &test_error) && resolve_source();
}

static void flux_maps_follow_their_energies(void **state)
{
    (void)state;
    const float pixels[] = {1, 3, 2, 2, 8, 4, -1};
    assert_ok(make_with_map(pixels, 1, "flux_map_pixel_size = 1, 2 um"));
    assert_true(source.map_count == 1 && source.maps[0].pixels[1] == 1.5F &&
                source.maps[0].pixel_size[1] == 2e-6);
    assert_ok(make_with_map(pixels, 3, "flux_map_pixel_size = 1 um\nflux_map_scale = peak"));
    assert_true(source.map_count == 2 && source.maps[0].pixels[0] == 0.125F &&
                source.maps[1].pixels[1] == 0.5F);
    assert_true(syrisc_source_map(&source, 19) == source.maps &&
                syrisc_source_map(&source, 21) == source.maps + 1);
    assert_true(syrisc_source_map(&source, 5) == source.maps &&
                syrisc_source_map(&source, 30) == source.maps + 1);
    assert_refused(make_with_map(pixels, 2, "flux_map_pixel_size = 1 um"), "2 pages");
    assert_refused(make_with_map(pixels, 1, ""), "flux_map_pixel_size");
    assert_refused(make_with_map(pixels + 5, 1, "flux_map_pixel_size = 1 um"), "not negative");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(points_have_the_spots_size_and_coherence),
        TEST(points_reach_as_far_into_the_tail_as_asked),
        TEST(a_source_grating_keeps_its_fringes_with_few_points),
        TEST(slits_lie_as_close_as_a_sample_shows),
        TEST(a_gaussian_beam_has_its_width),
        TEST(flux_maps_follow_their_energies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
