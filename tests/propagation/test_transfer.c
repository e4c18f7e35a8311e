/* The free-space factor along one axis. */
#include "propagation/host_fft.h"
#include "propagation/transfer.h"
#include "support/testing.h"

enum { MOST = 2048 };
#define ENERGY 20.0
#define PITCH 1e-6

static struct syrisc_beamline line(long extent, bool periodic)
{
    struct syrisc_axis axis = {.extent = extent, .keep_count = extent, .pitch = PITCH};
    return (struct syrisc_beamline){.axes = {axis, axis}, .periodic = periodic};
}

static double distance_of(double reach)
{
    return 2 * reach * PITCH * PITCH / syrisc_wavelength(ENERGY);
}

static void factor_of(struct syrisc_beamline beamline, double reach, long length, double complex *factor)
{
    assert_ok(syrisc_transfer(&beamline, 0, ENERGY, distance_of(reach), length, factor, &test_error));
}

static void kernel_of(struct syrisc_beamline beamline, double reach, long length, double complex *kernel)
{
    factor_of(beamline, reach, length, kernel);
    assert_ok(syrisc_host_fft(kernel, length, &test_error));
    for (long i = 0; i < length; i++)
        kernel[i] /= (double)length;
}

static double complex fresnel(double reach, double frequency)
{
    return cexp(-2 * M_PI * I * reach * frequency * frequency);
}

static void host_fft_equals_the_sum(void **state)
{
    (void)state;
    static const long counts[] = {1, 2, 37, 60, 101, 2 * 67};
    for (size_t c = 0; c < SYRISC_COUNT_OF(counts); c++) {
        double complex values[MOST];
        long count = counts[c];
        for (long i = 0; i < count; i++)
            values[i] = sin((double)(i * i)) + I * cos((double)i);
        assert_ok(syrisc_host_fft(values, count, &test_error));
        for (long k = 0; k < count; k++) {
            for (long i = 0; i < count; i++)
                values[k] -= (sin((double)(i * i)) + I * cos((double)i)) *
                             cexp(-2 * M_PI * I * (double)(i * k) / (double)count);
            assert_near(cabs(values[k]), 0, 1e-11);
        }
    }
}

static void open_factor_is_the_fresnel_factor(void **state)
{
    (void)state;
    static const double reaches[] = {0.01, 3, 50, 400, -50};
    for (size_t r = 0; r < SYRISC_COUNT_OF(reaches); r++) {
        double complex factor[MOST];
        factor_of(line(2000, false), reaches[r], 2000, factor);
        assert_near(cabs(factor[0] - 1), 0, 1e-14);
        for (long i = 0; i < 900; i++)
            assert_near(cabs(factor[i] - fresnel(reaches[r], (double)i / 2000)), 0, i < 500 ? 3e-5 : 3e-3);
    }
}

static void open_kernel_ends_and_ignores_the_length(void **state)
{
    (void)state;
    double complex first[MOST], second[MOST];
    kernel_of(line(300, false), 50.5, 300, first);
    kernel_of(line(701, false), 50.5, 1024, second);
    for (long i = 0; i <= 150; i++)
        assert_near(cabs(first[i] - second[i]), 0, 1e-14);
    for (long i = 51 + SYRISC_GUARD; i <= 512; i++)
        assert_near(cabs(second[i]), 0, 1e-14);
}

static void kernel_wider_than_the_axis_keeps_low_frequencies(void **state)
{
    (void)state;
    static const double reaches[] = {1200, 5000};
    double complex factor[MOST];
    for (size_t r = 0; r < SYRISC_COUNT_OF(reaches); r++) {
        factor_of(line(MOST, false), reaches[r], MOST, factor);
        for (long i = 0; i < 20; i++)
            assert_near(cabs(factor[i] - fresnel(reaches[r], (double)i / MOST)), 0, 2e-3);
    }
    for (long extent = 1; extent < 5; extent++) {
        factor_of(line(extent, false), 1e12, 8, factor);
        for (long i = 0; i < 8; i++)
            assert_true(cabs(factor[i]) <= 1 + 1e-9);
    }
}

static void folded_kernel_repeats_the_periodic_one(void **state)
{
    (void)state;
    for (int real_space = 0; real_space < 2; real_space++) {
        struct syrisc_beamline beamline = line(101, true);
        beamline.smoothing.real_space = real_space;
        double complex own[MOST], folded[MOST];
        kernel_of(beamline, 333, 101, own);
        kernel_of(beamline, 333, 210, folded);
        for (long offset = -100; offset <= 100; offset++)
            assert_near(cabs(folded[(offset + 210) % 210] - own[(offset + 101) % 101]), 0, 1e-13);
        assert_false(syrisc_transfer(&beamline, 0, ENERGY, 1, 200, own, &test_error));
    }
}

static void gaussian_falls_to_a_tenth_at_half_the_cutoff(void **state)
{
    (void)state;
    for (int periodic = 0; periodic < 2; periodic++) {
        struct syrisc_beamline beamline = line(2000, periodic);
        beamline.smoothing = (struct syrisc_smoothing){.region = 100e-6, .width = {1e-3, 1e-3}};
        double complex factor[MOST];
        factor_of(beamline, 500, 2000, factor);
        assert_relative(syrisc_cutoff(&beamline, 0, ENERGY, distance_of(500)), 0.1, 1e-6);
        assert_near(cabs(factor[100] - 0.1 * fresnel(500, 0.05)), 0, 1e-6);
        assert_true(syrisc_reach(&beamline, 0, ENERGY, distance_of(500)) < 150);
    }
}

static void real_space_kernel_agrees_where_it_is_well_sampled(void **state)
{
    (void)state;
    struct syrisc_beamline beamline = line(2000, false);
    beamline.smoothing.real_space = true;
    double complex factor[MOST];
    factor_of(beamline, 400, 2000, factor);
    for (long i = 0; i < 500; i++)
        assert_near(cabs(factor[i] - fresnel(400, (double)i / 2000)), 0, 2e-3);
}

static void exact_reach_is_longer_but_finite(void **state)
{
    (void)state;
    struct syrisc_beamline beamline = line(100, false);
    beamline.free_space = SYRISC_ANGULAR_SPECTRUM;
    double energy = SYRISC_HC / PITCH;
    assert_relative(syrisc_reach(&beamline, 0, energy, 100 * PITCH), 50 * sqrt(2), 1e-12);
    assert_true(syrisc_reach(&beamline, 0, energy / 2, 100 * PITCH) < 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(host_fft_equals_the_sum),
        cmocka_unit_test(open_factor_is_the_fresnel_factor),
        cmocka_unit_test(open_kernel_ends_and_ignores_the_length),
        cmocka_unit_test(kernel_wider_than_the_axis_keeps_low_frequencies),
        cmocka_unit_test(folded_kernel_repeats_the_periodic_one),
        cmocka_unit_test(gaussian_falls_to_a_tenth_at_half_the_cutoff),
        cmocka_unit_test(real_space_kernel_agrees_where_it_is_well_sampled),
        cmocka_unit_test(exact_reach_is_longer_but_finite),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
