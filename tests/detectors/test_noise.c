#include "rig.h"

#include "compute/kernel.h"

#include <gsl/gsl_cdf.h>

enum { SIDE = 256, AREA = SIDE * SIDE };

/* Tests set the moments themselves, so the scintillator and the lens do not matter. */
#define CAMERA "type = indirect\nscintillator = luag\nthickness = 50 um\naperture = 0.25\n"

static double mean_of(const double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (double)count;
}

static double covariance_of(const double *a, const double *b, size_t count)
{
    double mean_a = mean_of(a, count), mean_b = mean_of(b, count), sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (a[i] - mean_a) * (b[i] - mean_b);
    return sum / (double)count;
}

/* Within four standard errors of independent, nearly normal pixels. */
static void assert_moments(const struct rig *rig, const double *levels, double mean, double variance)
{
    double *image = rig_finish(rig, 0, 0, rig_level, levels);
    assert_near(mean_of(image, AREA), mean, 4 * sqrt(variance / AREA));
    assert_relative(covariance_of(image, image, AREA), variance, 4 * sqrt(2.0 / AREA));
    free(image);
}

/* Runs `probe` on words of four unsigned integers, in place. Each is one lane among unlike others. */
static void run_probe(uint32_t (*words)[4], size_t count)
{
    static const struct syrisc_program program = {
        .file = "detectors/random.cl",
        .options = "-DWIDTH=16",
        .text =
            "kernel void probe(global uint4 *all, int count) {\n"
            "    int i = get_global_id(0), lane = i % WIDTH;\n"
            "    if (i >= count) return;\n"
            "    words w;\n"
            "    for (int k = 0; k < WIDTH; k++) {\n"
            "        uint4 own = k == lane ? all[i] : (uint4)(as_uint(7.0f * k), 0x11111111u * k, 0, 0);\n"
            "        for (int part = 0; part < 4; part++)\n"
            "            LANE(uint, w, part * WIDTH + k) = LANE(uint, own, part);\n"
            "    }\n"
            "    words drawn = {convert_uint16(poisson(as_float16(w.x), w.y)), as_uint16(normal(w.y)), w.x, "
            "w.y};\n"
            "    w = i < 2 ? philox(w, i ? ~0ul : 0ul) : drawn;\n"
            "    for (int part = 0; part < 4; part++)\n"
            "        ((global uint *)(all + i))[part] = LANE(uint, w, part * WIDTH + lane);\n"
            "}\n"};
    struct syrisc_buffer *buffer =
        syrisc_buffer_upload(test_queue(), words, count * sizeof *words, &test_error);
    assert_ok(buffer);
    assert_ok(syrisc_kernel_launch(syrisc_kernel_get(test_queue(), &program, "probe", &test_error),
                                   (struct syrisc_range){.global = {count}},
                                   SYRISC_ARGUMENTS(SYRISC_BUFFER(buffer), SYRISC_INT(count)), &test_error));
    assert_ok(syrisc_queue_read(test_queue(), buffer, 0, words, count * sizeof *words, &test_error));
    syrisc_buffer_release(buffer);
}

static void draws_are_the_quantiles_of_their_distributions(void **state)
{
    (void)state;
    enum { POINTS = 400 };
    const float means[] = {1e-4f, 0.3f, 1, 7.5f, 30, 47.99f, 48, 100, 1234.5f, 2e4f};
    static uint32_t words[2 + SYRISC_COUNT_OF(means) * POINTS][4] = {{0}, {~0U, ~0U, ~0U, ~0U}};
    for (size_t i = 2; i < SYRISC_COUNT_OF(words); i++) {
        memcpy(&words[i][0], &means[(i - 2) / POINTS], sizeof(float));
        double z = 6.4 * (2.0 * (double)((i - 2) % POINTS) / (POINTS - 1) - 1);
        words[i][1] = (uint32_t)ldexp(gsl_cdf_ugaussian_P(z), 32);
    }
    run_probe(words, SYRISC_COUNT_OF(words));
    const uint32_t known_answers[2][4] = {{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8},
                                          {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}};
    assert_memory_equal(words, known_answers, sizeof known_answers);
    for (size_t i = 2; i < SYRISC_COUNT_OF(words); i++) {
        double u = ldexp(words[i][3] + 0.5, -32), mean = means[(i - 2) / POINTS];
        double slack = fmin(5e-6, 0.02 * fmin(u, 1 - u));
        unsigned count = words[i][0];
        float z;
        memcpy(&z, &words[i][1], sizeof z);
        assert_near(z, gsl_cdf_ugaussian_Pinv(u), 5e-6);
        if (gsl_cdf_poisson_P(count, mean) < u - slack ||
            (count && gsl_cdf_poisson_P(count - 1, mean) > u + slack))
            test_fail("%u is not the quantile %.12g of a mean of %g", count, u, mean);
    }
}

static void counts_have_the_variance_of_their_mean(void **state)
{
    (void)state;
    const double means[] = {3, 47, 70000, 1e7, 3e9};
    struct rig rig = {0};
    assert_ok(rig_read(&rig, SIDE, SIDE, "type = counting"));
    assert_int_equal(rig.detector.sample, SYRISC_UINT32);
    for (size_t i = 0; i < SYRISC_COUNT_OF(means); i++)
        assert_moments(&rig, &means[i], means[i], means[i]);
    assert_moments(&rig, (double[]){0}, 0, 0);
    assert_moments(&rig, (double[]){1e30}, UINT32_MAX, 0);
    rig_close(&rig);

    assert_ok(rig_read(&rig, SIDE, SIDE, "type = counting\nbits = 8"));
    assert_int_equal(rig.detector.sample, SYRISC_UINT8);
    assert_moments(&rig, (double[]){1000}, 255, 0);
    rig_close(&rig);

    assert_ok(rig_read(&rig, SIDE, SIDE, "noise = on"));
    assert_true(rig.detector.needs_flux && rig.detector.is_relative && !rig.detector.is_digital);
    rig.empty = 400;
    assert_moments(&rig, (double[]){100}, 0.25, 100 / 160000.0);
    rig_close(&rig);
}

static void a_camera_follows_the_linear_model(void **state)
{
    (void)state;
    const double electrons[] = {0, 1000, 20000};
    struct rig rig = {0};
    assert_ok(rig_read(&rig, SIDE, SIDE, CAMERA "camera = pco.dimax"));
    assert_int_equal(rig.detector.sample, SYRISC_UINT16);
    for (size_t i = 0; i < SYRISC_COUNT_OF(electrons); i++)
        for (int j = 0; j < 3; j++) {
            double n = electrons[i], per_xray = (double[]){1e-4, 0.42, 8}[j];
            assert_moments(&rig, (double[]){n, n * per_xray}, 0.1 * (n + 530),
                           0.01 * (n * (1 + per_xray) + 530 + 23 * 23) + 1.0 / 12);
        }
    assert_moments(&rig, (double[]){1e5, 1e5}, 4095, 0);
    assert_relative(syrisc_detector_reading(&rig.detector, 1e5).saturation, 10053 / 4095.0, 1e-12);
    rig_close(&rig);

    assert_ok(rig_read(&rig, SIDE, SIDE,
                       CAMERA "gain = 2\ndark = 10\nread_noise = 3\noffset = 50\nfull_well = 500"));
    assert_moments(&rig, (double[]){100, 1e-3}, 270, 476.083);
    assert_moments(&rig, (double[]){1e4, 1e4}, 1050, 36.083);
    rig_close(&rig);

    /* Negative readings clip at zero. */
    assert_ok(rig_read(&rig, SIDE, SIDE, CAMERA "read_noise = 5\ngain = 100"));
    double *dark = rig_finish(&rig, 0, 0, rig_level, (double[]){0, 0});
    assert_relative(mean_of(dark, AREA), 500 / sqrt(2 * M_PI), 0.025);
    free(dark);
    rig_close(&rig);
}

static void without_noise_a_camera_gives_the_expectation(void **state)
{
    (void)state;
    struct rig rig = {0};
    assert_ok(rig_read(&rig, 3, 2, CAMERA "camera = pco.dimax\nnoise = off\nblur = 3 um"));
    assert_false(rig.detector.is_digital);
    double *image = rig_finish(&rig, 0, 0, rig_level, (double[]){1003.3});
    for (int i = 0; i < 6; i++)
        assert_relative(image[i], 153.33, 1e-6);
    assert_relative(syrisc_detector_reading(&rig.detector, 1003.3).value, 153.33, 1e-12);
    free(image);
    rig_close(&rig);
}

/* The covariance of two pixels `apart` along one axis, for white noise of variance 1 under a Gaussian. */
static double blurred_covariance(double sigma, long samples, long apart)
{
    double sum = 0;
    for (long i = 0; i < samples; i++)
        for (long j = 0; j < samples; j++) {
            double away = (double)apart + (double)(i - j) / (double)samples;
            sum += exp(-away * away / (4 * sigma * sigma)) / (2 * sigma * sqrt(M_PI));
        }
    return sum / (double)(samples * samples);
}

static void only_an_integrating_detectors_blur_correlates_noise(void **state)
{
    (void)state;
    const double sigma = 2 / SYRISC_FWHM_PER_SIGMA;
    double same = blurred_covariance(sigma, 2, 0), next = blurred_covariance(sigma, 2, 1);
    const struct {
        const char *keys;
        double variance, covariance;
    } cases[] = {{"type = counting\nblur = 2 um", 500, 0},
                 {"type = integrating", 10000, 0},
                 {"type = integrating\nblur = 2 um", 10000 * same * same, 10000 * same * next},
                 {CAMERA "blur = 2 um", 500 + 10000 * same * same, 10000 * same * next}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(cases); i++) {
        struct rig rig = {0};
        assert_ok(rig_read(&rig, SIDE, SIDE, cases[i].keys));
        rig.finish.oversample[0] = rig.finish.oversample[1] = 2;
        rig.finish.source_blur[0] = rig.finish.source_blur[1] = 3e-6;
        double *image = rig_finish(&rig, 0, 0, rig_level, (double[]){500, 10000});
        assert_near(mean_of(image, AREA), 500, 4 * sqrt(10500.0 / AREA));
        assert_relative(covariance_of(image, image, AREA), cases[i].variance, 0.04);
        assert_near(covariance_of(image, image + 1, AREA - 1), cases[i].covariance, 0.04 * cases[i].variance);
        free(image);
        rig_close(&rig);
    }
}

static void seeds_frames_distances_and_bins_are_independent(void **state)
{
    (void)state;
    struct rig rig = {0};
    assert_ok(rig_read(&rig, SIDE, SIDE, "type = counting\nthresholds = 10, 20 keV"));
    const double levels[] = {100, 100};
    double *first = rig_finish(&rig, 0, 0, rig_level, levels);
    assert_near(covariance_of(first, first + AREA, AREA), 0, 400.0 / SIDE);
    for (int change = 0; change < 5; change++) {
        rig.finish.seed = 7 + ((uint64_t)(change == 1) << 40);
        rig.frame = (struct syrisc_frame){.number = change == 2,
                                          .kind = change == 3 ? SYRISC_FLAT : SYRISC_PROJECTION};
        rig.distance = change == 4;
        double *other = rig_finish(&rig, 0, 0, rig_level, levels);
        if (change)
            assert_near(covariance_of(first, other, AREA), 0, 400.0 / SIDE);
        else
            assert_memory_equal(first, other, sizeof(double[2][AREA]));
        free(other);
    }
    free(first);
    rig_close(&rig);
}

static double ramp(const void *user, size_t plane, long x, long y)
{
    (void)user;
    return (double)(plane + 1) * (double)(10 + x * x + y * y);
}

static void tiles_draw_the_same_noise_and_flaws(void **state)
{
    (void)state;
    const char *const keys[] = {
        "type = counting\nthresholds = 5, 9, 20 keV\nblur = 1 um",
        "type = integrating\nread_noise = 5 keV\npsf = memory:map",
        CAMERA "blur = 1.5 um\nread_noise = 2\ngain_spread = 5 %\nspots = 6\ngain_map = memory:map\n"
               "zingers = 5 %\nzinger_height = 900"};
    for (size_t i = 0; i < SYRISC_COUNT_OF(keys); i++) {
        struct rig rig = {0};
        rig_attach(&rig, "map", (const float[]){1, 0.2f, 2, 0.5f, 1, 1.5f}, 3, 2, 1);
        assert_ok(rig_read(&rig, 23, 13, keys[i]));
        rig.finish.oversample[0] = rig.finish.oversample[1] = 2;
        rig.finish.source_blur[1] = 1e-6;
        assert_near(rig_tiling_error(&rig, 10, 7, ramp, NULL), 0, 0);
        rig_close(&rig);
    }
}

static size_t count_above(const double *values, double level)
{
    size_t count = 0;
    for (size_t i = 0; i < AREA; i++)
        count += values[i] > level;
    return count;
}

static void gain_flaws_stay_and_zingers_move(void **state)
{
    (void)state;
    const char *const keys[] = {"gain_spread = 3 %", "spots = 64\nspot_size = 6 um\nspot_gain = 2",
                                "gain_map = memory:map", "zingers = 1 %\nzinger_height = 10"};
    double *images[4];
    for (size_t i = 0; i < 4; i++) {
        struct rig rig = {0};
        rig_attach(&rig, "map", (const float[]){1, 3}, 2, 1, 1);
        assert_ok(rig_read(&rig, SIDE, SIDE, keys[i]));
        images[i] = rig_finish(&rig, 0, 0, rig_level, (double[]){1});
        rig.frame.number = 1;
        double *later = rig_finish(&rig, 0, 0, rig_level, (double[]){1});
        double shared = covariance_of(images[i], later, AREA) / covariance_of(later, later, AREA);
        assert_near(shared, i < 3, i < 3 ? 0 : 0.02);
        free(later);
        rig_close(&rig);
    }
    assert_near(mean_of(images[0], AREA), 1, 4 * 0.03 / SIDE);
    assert_relative(sqrt(covariance_of(images[0], images[0], AREA)), 0.03, 0.015);
    assert_relative((double)count_above(images[1], 1.5), 64 * M_PI * 9 * 13 / 12, 0.25);
    assert_near(images[2][10], 1, 0);
    assert_near(images[2][SIDE / 2], 2 + 2.0 / SIDE, 1e-6);
    assert_near((double)count_above(images[3], 1), 0.01 * AREA, 4 * sqrt(0.01 * AREA));
    assert_relative((mean_of(images[3], AREA) - 1) * AREA / (double)count_above(images[3], 1), 10.0, 0.05);
    for (size_t i = 0; i < 4; i++)
        free(images[i]);
}

static void double_precision_draws_the_same_counts(void **state)
{
    (void)state;
    if (!syrisc_queue_info(test_queue())->has_double)
        skip();
    struct rig rig = {0};
    assert_ok(rig_read(&rig, 37, 20, CAMERA "blur = 1 um\nread_noise = 2"));
    double *single = rig_finish(&rig, 0, 0, ramp, NULL), differences = 0;
    rig.finish.precision = SYRISC_DOUBLE;
    double *twice = rig_finish(&rig, 0, 0, ramp, NULL);
    for (size_t i = 0; i < 740; i++)
        differences += fabs(single[i] - twice[i]);
    assert_near(differences, 0, 3);
    free(single);
    free(twice);
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(draws_are_the_quantiles_of_their_distributions),
        cmocka_unit_test(counts_have_the_variance_of_their_mean),
        cmocka_unit_test(a_camera_follows_the_linear_model),
        cmocka_unit_test(without_noise_a_camera_gives_the_expectation),
        cmocka_unit_test(only_an_integrating_detectors_blur_correlates_noise),
        cmocka_unit_test(seeds_frames_distances_and_bins_are_independent),
        cmocka_unit_test(tiles_draw_the_same_noise_and_flaws),
        cmocka_unit_test(gain_flaws_stay_and_zingers_move),
        cmocka_unit_test(double_precision_draws_the_same_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
