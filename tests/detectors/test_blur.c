#include "rig.h"

#include "base/hash.h"

static double point(const void *place, size_t plane, long x, long y)
{
    (void)plane;
    return x == ((const long *)place)[0] && y == ((const long *)place)[1];
}

static double rough(const void *user, size_t plane, long x, long y)
{
    (void)user;
    uint64_t state = syrisc_hash(plane, (long[]){x, y}, 2 * sizeof(long));
    return syrisc_random_uniform(&state) + (x > 9) + (y > 5);
}

/* Radians for each sample along x and y. */
static double wave(const void *rates, size_t plane, long x, long y)
{
    (void)plane;
    const double *k = rates;
    return 1 + cos(k[0] * ((double)x + 0.5) + k[1] * ((double)y + 0.5));
}

struct spread {
    double total, mean[2], variance[2];
};

static struct spread spread_of_point(const struct rig *rig, long x, long y)
{
    double *image = rig_finish(rig, 0, 0, point, (long[]){x, y});
    struct spread spread = {0};
    long width = rig->finish.tile[0];
    for (long i = 0; i < width * rig->finish.tile[1]; i++) {
        long away[2] = {i % width - x, i / width - y};
        spread.total += image[i];
        for (int axis = 0; axis < 2; axis++) {
            spread.mean[axis] += image[i] * (double)away[axis];
            spread.variance[axis] += image[i] * (double)(away[axis] * away[axis]);
        }
    }
    free(image);
    return spread;
}

static void binning_averages_the_tile_within_its_halo(void **state)
{
    (void)state;
    for (long block = 1; block <= 3; block += 2) {
        struct rig rig = {0};
        assert_ok(rig_read(&rig, 7, 5, ""));
        rig.finish.oversample[0] = block;
        rig.finish.halo[1] = block - 1;
        double *image = rig_finish(&rig, 0, 0, rough, NULL);
        for (long i = 0; i < 35; i++) {
            double sum = 0;
            for (long j = 0; j < block; j++)
                sum += rough(NULL, 0, i % 7 * block + j, i / 7);
            assert_near(image[i], sum / (double)block, 5e-7);
        }
        assert_int_equal(syrisc_readout_memory(&rig.finish), 0);
        free(image);
        rig_close(&rig);
    }
}

/* The widths include those of the outside reference, in pixels: 4.73, 16.8, 9.47 and 33.5. */
static void gaussians_of_any_width_have_their_variance(void **state)
{
    (void)state;
    const double widths[][2] = {{0.05, 0.4},       {0.8, 1.3},       {2, 0},
                                {16.7667, 4.7333}, {33.533, 9.4667}, {1, 40}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(widths); i++) {
        struct rig rig = {0};
        assert_ok(rig_read(&rig, 203, 221, ""));
        for (int axis = 0; axis < 2; axis++)
            rig.finish.source_blur[axis] = widths[i][axis] * 1e-6;
        struct spread spread = spread_of_point(&rig, 101, 110);
        assert_near(spread.total, 1, 1e-6);
        for (int axis = 0; axis < 2; axis++) {
            assert_near(spread.mean[axis], 0, 1e-4);
            assert_relative(sqrt(spread.variance[axis]) * SYRISC_FWHM_PER_SIGMA, widths[i][axis], 1e-5);
        }
        rig_close(&rig);
    }
}

/* Returns the largest error against the blurred and binned wave. `sigma` is in pixels. */
static double wave_error(const struct rig *rig, const double periods[2], double sigma)
{
    double rates[2], contrast = 1, error = 0;
    const long *samples = rig->finish.oversample, *tile = rig->finish.tile;
    for (int axis = 0; axis < 2; axis++) {
        double k = 2 * M_PI * periods[axis] / (double)tile[axis];
        rates[axis] = k / (double)samples[axis];
        contrast *=
            exp(-k * k * sigma * sigma / 2) * sin(k / 2) / sin(rates[axis] / 2) / (double)samples[axis];
    }
    double *image = rig_finish(rig, 0, 0, wave, rates);
    double binned[2] = {rates[0] * (double)samples[0], rates[1] * (double)samples[1]};
    for (long i = 0; i < tile[0] * tile[1]; i++)
        error = fmax(error, fabs(image[i] - 1 - contrast * (wave(binned, 0, i % tile[0], i / tile[0]) - 1)));
    free(image);
    return error;
}

static void blur_acts_before_binning(void **state)
{
    (void)state;
    const char *const keys[] = {"blur = 0.6 um", "blur = 0.3 um\nblur_map = memory:map"};
    for (size_t i = 0; i < 2; i++) {
        struct rig rig = {0};
        rig_attach(&rig, "map", (const float[]){2}, 1, 1, 1);
        assert_ok(rig_read(&rig, 20, 10, keys[i]));
        rig.finish.oversample[0] = 5;
        rig.finish.oversample[1] = 4;
        rig.finish.source_blur[0] = rig.finish.source_blur[1] = 0.8e-6;
        /* Finer than the pixels can show, so that a blur after binning would see another frequency. */
        assert_near(wave_error(&rig, (double[]){13, 2}, 1 / SYRISC_FWHM_PER_SIGMA), 0, 1e-5);
        rig_close(&rig);
    }
}

static void wide_blurs_are_exact_and_wrap(void **state)
{
    (void)state;
    const double sigmas[] = {2, 6, 15, 200};
    for (size_t i = 0; i < SYRISC_COUNT_OF(sigmas); i++) {
        struct rig rig = {0};
        assert_ok(rig_read(&rig, 101, 67, ""));
        rig.finish.oversample[0] = 3;
        rig.finish.source_blur[0] = rig.finish.source_blur[1] = sigmas[i] * SYRISC_FWHM_PER_SIGMA * 1e-6;
        assert_near(wave_error(&rig, (double[]){1, 1}, sigmas[i]), 0, 1e-5);
        if (sigmas[i] < 100) {
            rig_open(&rig, 101, 67);
            assert_near(wave_error(&rig, (double[]){1.3, 0.7}, sigmas[i]), 0, 1e-5);
        }
        rig_close(&rig);
    }
}

static void a_measured_psf_is_the_image_of_a_point(void **state)
{
    (void)state;
    const float psf[3][4] = {{0, 1, 2, 0}, {1, 3, 8, 2}, {0, 0, 2, 1}};
    struct rig rig = {0};
    rig_attach(&rig, "psf", &psf[0][0], 4, 3, 1);
    assert_ok(rig_read(&rig, 9, 8, "psf = memory:psf"));
    rig.finish.oversample[0] = 2;
    double *image = rig_finish(&rig, 0, 0, point, (long[]){1, 4});
    for (long y = 0; y < 3; y++)
        for (long x = 0; x < 4; x++)
            assert_near(image[(3 + y) * 9 + (x + 7) % 9], psf[y][x] / 40, 1e-7);
    free(image);
    rig_close(&rig);
}

static void a_finer_psf_acts_before_binning(void **state)
{
    (void)state;
    float psf[15 * 15];
    for (int y = -7; y <= 7; y++)
        for (int x = -7; x <= 7; x++)
            psf[(y + 7) * 15 + x + 7] = expf((float)(x * x + y * y) / -4.5f);
    struct rig rig = {0};
    rig_attach(&rig, "psf", psf, 15, 15, 1);
    assert_ok(rig_read(&rig, 20, 10, "psf = memory:psf\npsf_pixel_size = 0.25 um"));
    rig.finish.oversample[0] = rig.finish.oversample[1] = 4;
    assert_near(wave_error(&rig, (double[]){13, 2}, 1.5 / 4), 0, 1e-5);
    assert_relative(syrisc_detector_blur(&rig.detector), 1.5 * 0.25e-6 * SYRISC_FWHM_PER_SIGMA, 0.2);
    rig_close(&rig);
}

static void a_map_sets_the_width_at_each_place(void **state)
{
    (void)state;
    const double levels[][2] = {{0, 0.1}, {0.4, 0.6}, {0.83, 0.85}, {2, 1}};
    float map[2][16];
    for (int i = 0; i < 16; i++)
        for (int page = 0; page < 2; page++)
            map[page][i] = (float)(levels[i / 4][page] * SYRISC_FWHM_PER_SIGMA);
    struct rig rig = {0};
    rig_attach(&rig, "map", &map[0][0], 16, 1, 2);
    assert_ok(rig_read(&rig, 128, 21, "blur = 1 um\nblur_map = memory:map"));
    for (long i = 0; i < 4; i++) {
        struct spread spread = spread_of_point(&rig, 16 + 32 * i, 10);
        assert_near(spread.total, 1, 1e-6);
        for (int axis = 0; axis < 2; axis++)
            assert_relative(sqrt(spread.variance[axis]), levels[i][axis], 2e-4);
    }
    rig_close(&rig);
}

static void a_disk_is_flat_and_has_its_area(void **state)
{
    (void)state;
    struct rig rig = {0};
    assert_ok(rig_read(&rig, 41, 41, "blur = 24.6, 15 um\nblur_shape = disk"));
    struct spread spread = spread_of_point(&rig, 20, 20);
    assert_near(spread.total, 1, 1e-6);
    assert_relative(spread.variance[0], 12.3 * 12.3 / 4 + 1.0 / 12, 0.01);
    assert_relative(spread.variance[1], 7.5 * 7.5 / 4 + 1.0 / 12, 0.02);
    double *image = rig_finish(&rig, 0, 0, point, (long[]){20, 20});
    assert_relative(image[22 * 41 + 28], 1 / (M_PI * 12.3 * 7.5), 0.01);
    assert_near(image[27 * 41 + 30], 0, 0);
    free(image);
    rig_close(&rig);
}

static void tiles_equal_the_whole_image(void **state)
{
    (void)state;
    const char *const keys[] = {"",
                                "blur = 1.5, 0.3 um",
                                "blur = 15 um",
                                "psf = memory:map",
                                "psf = memory:map\npsf_pixel_size = 0.7 um",
                                "blur = 1 um\nblur_map = memory:map",
                                "blur = 3 um\nblur_map = memory:map\nblur_shape = disk"};
    for (size_t i = 0; i < SYRISC_COUNT_OF(keys); i++) {
        struct rig rig = {0};
        rig_attach(&rig, "map", (const float[]){1, 0, 2, 0.5f, 1, 1.5f}, 3, 2, 1);
        assert_ok(rig_read(&rig, 23, 13, keys[i]));
        rig.finish.oversample[0] = 2;
        rig.finish.oversample[1] = 3;
        rig.finish.source_blur[0] = 2e-6;
        assert_near(rig_tiling_error(&rig, 10, 7, rough, NULL), 0, i == 2 ? 5e-6 : 0);
        rig_close(&rig);
    }
}

static void bad_blurs_are_refused(void **state)
{
    (void)state;
    const char *const cases[][2] = {{"blur = 1 m", "rig.ini:5: [detector] blur: the blur reaches"},
                                    {"blur = 1 um\npsf = memory:zeros", "not both"},
                                    {"blur_shape = disk", "needs a width"},
                                    {"psf_pixel_size = 1 um", "no psf"},
                                    {"psf = memory:zeros", "only zeros"},
                                    {"psf = memory:negative", "column 1, row 0"},
                                    {"psf = absent.tif", "absent.tif"}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(cases); i++) {
        struct rig rig = {0};
        rig_attach(&rig, "zeros", (const float[]){0, 0}, 2, 1, 1);
        rig_attach(&rig, "negative", (const float[]){1, -1}, 2, 1, 1);
        assert_refused(rig_read(&rig, 8, 8, cases[i][0]), cases[i][1]);
        rig_close(&rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(binning_averages_the_tile_within_its_halo),
        cmocka_unit_test(gaussians_of_any_width_have_their_variance),
        cmocka_unit_test(blur_acts_before_binning),
        cmocka_unit_test(wide_blurs_are_exact_and_wrap),
        cmocka_unit_test(a_measured_psf_is_the_image_of_a_point),
        cmocka_unit_test(a_finer_psf_acts_before_binning),
        cmocka_unit_test(a_map_sets_the_width_at_each_place),
        cmocka_unit_test(a_disk_is_flat_and_has_its_area),
        cmocka_unit_test(tiles_equal_the_whole_image),
        cmocka_unit_test(bad_blurs_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
