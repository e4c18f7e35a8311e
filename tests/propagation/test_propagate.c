/* The public functions that propagate a caller's field, against a Gaussian beam's closed form. */
#include "base/physics.h"
#include "support/testing.h"

#include <complex.h>

enum { WIDTH = 101, HEIGHT = 90 };
#define WAIST 9e-6

static const char *const forward[] = {"energy=12.4 keV", "distance=0.4 m", "pixel_size=1, 1.1 um", NULL};

static double complex beam(size_t index, double distance)
{
    size_t row = index / WIDTH;
    double x = ((double)(index % WIDTH) - 50) * 1e-6, y = ((double)row - 45) * 1.1e-6;
    double complex growth = 1 + I * syrisc_wavelength(12.4) * distance / (M_PI * WAIST * WAIST);
    return 1 + cexp(-(x * x + y * y) / (WAIST * WAIST * growth)) / growth;
}

static int open_context(void **state)
{
    *state = syrisc_context_create(NULL, &test_error);
    return !*state;
}

static int close_context(void **state)
{
    syrisc_context_destroy(*state);
    return 0;
}

static void host_field_spreads_like_a_gaussian_beam(void **state)
{
    static float complex field[WIDTH * HEIGHT];
    for (size_t i = 0; i < SYRISC_COUNT_OF(field); i++)
        field[i] = (float complex)beam(i, 0);
    for (int step = 1; step <= 2; step++) {
        assert_ok(syrisc_propagate(*state, field, SYRISC_COMPLEX64, WIDTH, HEIGHT, forward, &test_error));
        for (size_t i = 0; i < SYRISC_COUNT_OF(field); i++)
            assert_near(cabs(field[i] - beam(i, 0.4 * step)), 0, 1e-5);
    }
    assert_int_equal(syrisc_context_count(*state, SYRISC_BUFFERS_IN_USE), 0);
}

static void a_negative_distance_goes_back(void **state)
{
    if (!syrisc_queue_info(test_queue())->has_double)
        skip();
    static double complex field[31 * 16];
    for (size_t i = 0; i < SYRISC_COUNT_OF(field); i++)
        field[i] = cexp(I * (double)(i * i));
    const char *options[] = {"distance=3 um",
                             "energy=1 keV",
                             "pixel_size=2 nm",
                             "boundary=periodic",
                             "propagator=angular_spectrum",
                             NULL};
    assert_ok(syrisc_propagate(*state, field, SYRISC_COMPLEX128, 31, 16, options, &test_error));
    assert_true(cabs(field[0] - 1) > 0.01);
    options[0] = "distance=-3 um";
    assert_ok(syrisc_propagate(*state, field, SYRISC_COMPLEX128, 31, 16, options, &test_error));
    for (size_t i = 0; i < SYRISC_COUNT_OF(field); i++)
        assert_near(cabs(field[i] - cexp(I * (double)(i * i))), 0, 1e-12);
}

static void device_field_spreads_alike(void **state)
{
    (void)state;
    static float complex field[WIDTH * HEIGHT];
    for (size_t i = 0; i < SYRISC_COUNT_OF(field); i++)
        field[i] = (float complex)beam(i, 0);
    struct syrisc_buffer *buffer = syrisc_buffer_upload(test_queue(), field, sizeof field, &test_error);
    assert_ok(buffer);
    cl_command_queue queue = syrisc_queue_handle(test_queue());
    assert_refused(syrisc_propagate_buffer(queue, buffer->handle, SYRISC_COMPLEX64, WIDTH, 2 * HEIGHT,
                                           forward, &test_error),
                   "the buffer holds");
    assert_ok(syrisc_propagate_buffer(queue, buffer->handle, SYRISC_COMPLEX64, WIDTH, HEIGHT, forward,
                                      &test_error));
    assert_ok(syrisc_queue_read(test_queue(), buffer, 0, field, sizeof field, &test_error));
    syrisc_buffer_release(buffer);
    for (size_t i = 0; i < SYRISC_COUNT_OF(field); i++)
        assert_near(cabs(field[i] - beam(i, 0.4)), 0, 1e-5);
}

static void bad_requests_are_refused(void **state)
{
    float complex field[4] = {0};
    const char *far[] = {"energy=1 keV", "distance=100 m", "pixel_size=1 nm", NULL};
    assert_refused(syrisc_propagate(*state, field, SYRISC_COMPLEX64, 2, 2, far, &test_error),
                   "shorter distance");
    far[2] = "pixel_size=0.5 um";
    assert_refused(syrisc_propagate(*state, field, SYRISC_COMPLEX64, 2, 2, far, &test_error), "needs");
    assert_refused(syrisc_propagate(*state, field, SYRISC_FLOAT32, 2, 2, forward, &test_error), "complex");
    assert_refused(syrisc_propagate(*state, field, SYRISC_COMPLEX64, 0, 2, forward, &test_error), "0 x 2");
    assert_refused(syrisc_propagate(*state, NULL, SYRISC_COMPLEX64, 2, 2, forward, &test_error), "NULL");
    assert_refused(syrisc_propagate(*state, field, SYRISC_COMPLEX64, 2, 2, forward + 1, &test_error),
                   "energy");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(host_field_spreads_like_a_gaussian_beam),
        cmocka_unit_test(a_negative_distance_goes_back),
        cmocka_unit_test(device_field_spreads_alike),
        cmocka_unit_test(bad_requests_are_refused),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
