/* The transfer function and the noise spectrum that are predicted, against what the readout does. */
#include "rig.h"

#include "detectors/cascade.h"
#include "detectors/common_grid.h"

enum { SMALL = 32, SIDE = 256, AREA = SIDE * SIDE, GRID = 64 };

#define CAMERA "type = indirect\nscintillator = luag\naperture = 0.4\nbits = 32\nread_noise = 20\n"
#define COUNTER "type = counting\nthickness = 1 mm\nenergy_resolution = 2 keV\nexposure = 1 ms\n"
#define PANEL "type = integrating\nsensor = si\nthickness = 300 um\n"

static const char *const detectors[] = {
    "type = counting\nthresholds = 10, 25 keV\nblur = 1.5 um",
    COUNTER "thresholds = 5 keV\nsensor = si\ncharge_cloud = 25 um",
    COUNTER "thresholds = 8, 28 keV\nsensor = cdte\nescape = on\ncharge_cloud = 20 um\nblur = 30 um",
    COUNTER "thresholds = 10, 25 keV\nsensor = cdte\ndead_time = 100 ns",
    COUNTER
    "thresholds = 6, 30 keV\nsensor = cdte\ncharge_cloud = 30 um\ndead_time = 200 ns\nparalysable = off",
    PANEL "read_noise = 100 keV\ngain = 0.01 /keV",
    PANEL "blur = 0.6, 2.5 um",
    PANEL "blur = 1.5 um\ntail = 4, 30 um\ntail_share = 30, 20 %",
    PANEL "tail = 2 um\ntail_share = 60 %\ntail_shape = exponential",
    PANEL "blur = 3 um\nblur_shape = disk",
    PANEL "psf = memory:point",
    PANEL "psf = memory:point\npsf_pixel_size = 0.7 um",
    CAMERA "thickness = 40 um\nfocus = auto",
    CAMERA "thickness = 20 um\nfocus = 0 um\ntail = 5 um\ntail_share = 20 %",
};
static const struct syrisc_quanta quanta = {2, (const double[]){20, 40}, (const double[]){3000, 1000}, NULL};
static const double cycles[][2] = {{1, 0}, {0, 5}, {9, 3}, {22, 0}};

struct beam {
    double levels[SYRISC_MAX_ENERGY_BINS], depth;
    struct syrisc_common_grid grid;
};

static double sinc(double x)
{
    return x == 0 ? 1 : sin(M_PI * x) / (M_PI * x);
}

/* Cosines, as the passes would leave them on the common grid. */
static double wave(const void *user, size_t plane, long x, long y)
{
    const struct beam *beam = user;
    double sum = 1;
    for (size_t c = 0; c < SYRISC_COUNT_OF(cycles) && beam->depth > 0; c++) {
        double phase = 0, depth = beam->depth;
        for (int axis = 0; axis < 2; axis++) {
            const struct syrisc_sensitivity *cell = &beam->grid.sensitivities[axis];
            double f = cycles[c][axis] / SMALL;
            phase += f * ((double)(axis ? y : x) + 0.5) / (double)beam->grid.samples[axis];
            depth *= sinc(f * cell->box) * exp(-2 * pow(M_PI * f * cell->sigma, 2));
        }
        sum += depth * cos(2 * M_PI * phase);
    }
    return beam->levels[plane] * sum;
}

static struct syrisc_cascade *light(struct rig *rig, struct beam *beam, long side, const char *keys,
                                    const char *noise)
{
    static const float point[] = {0, 1, 1, 2, 8, 2, 1, 1, 0};
    char *text = syrisc_format(&test_error, "noise = %s\n%s", noise, keys);
    rig_attach(rig, "point", point, 3, 3, 1);
    rig->pixel = strstr(keys, COUNTER) ? 55 : 1;
    assert_ok(rig_read(rig, side, side, text));
    free(text);
    const struct syrisc_detector *detector = &rig->detector;
    *beam = (struct beam){0};
    syrisc_common_grid_make(&beam->grid, detector, (double[]){0, 0}, NULL);
    assert_ok(syrisc_common_grid_light(&beam->grid, detector, quanta, INFINITY, &test_error));
    memcpy(rig->finish.oversample, beam->grid.samples, sizeof beam->grid.samples);
    memcpy(rig->finish.applied, beam->grid.applied, sizeof beam->grid.applied);
    rig->finish.incidence = beam->grid.incidence;
    for (size_t i = 0; i < quanta.count; i++) {
        struct syrisc_response responses[SYRISC_MAX_ENERGY_BINS];
        assert_ok(syrisc_detector_respond_by_bin(detector, quanta.energies[i], 1, responses, &test_error));
        for (size_t plane = 0; plane < detector->bins * detector->channels; plane++)
            beam->levels[plane] +=
                quanta.photons[i] * responses[plane / detector->channels].moments[plane % detector->channels];
    }
    struct syrisc_cascade *cascade = syrisc_cascade_create(detector, &quanta, &test_error);
    assert_ok(cascade);
    return cascade;
}

static void the_mtf_is_what_is_left_of_a_cosine(void **state)
{
    (void)state;
    for (size_t d = 0; d < SYRISC_COUNT_OF(detectors); d++) {
        struct rig rig = {0};
        struct beam beam;
        struct syrisc_cascade *cascade = light(&rig, &beam, SMALL, detectors[d], "off");
        beam.depth = 0.01;
        double *image = rig_finish(&rig, 0, 0, wave, &beam);
        for (size_t c = 0; c < SYRISC_COUNT_OF(cycles); c++) {
            const double f[2] = {cycles[c][0] / SMALL, cycles[c][1] / SMALL};
            for (size_t bin = 0; bin < rig.detector.bins; bin++) {
                double parts[2] = {0, 0}, mtf;
                for (long y = 0; y < SMALL; y++)
                    for (long x = 0; x < SMALL; x++) {
                        double phase = 2 * M_PI * (f[0] * (double)x + f[1] * (double)y);
                        parts[0] += image[(bin * SMALL + y) * SMALL + x] * cos(phase);
                        parts[1] += image[(bin * SMALL + y) * SMALL + x] * sin(phase);
                    }
                assert_ok(syrisc_cascade_mtf(cascade, bin, (struct syrisc_frequencies){{1, 1}, {f, f + 1}},
                                             &mtf, &test_error));
                double seen = 2 * hypot(parts[0], parts[1]) / (SMALL * SMALL * beam.depth) /
                              syrisc_cascade_slope(cascade, bin);
                if (!(fabs(seen - mtf) < 0.004))
                    test_fail("%s\nleaves %g of cosine %zu in bin %zu, not %g", detectors[d], seen, c, bin,
                              mtf);
            }
        }
        free(image);
        syrisc_cascade_destroy(cascade);
        rig_close(&rig);
    }
}

static double predicted_covariance(const struct syrisc_cascade *cascade, size_t bin, size_t other,
                                   const long lag[2])
{
    static double along[GRID], nps[GRID][GRID];
    double sum = 0;
    for (int i = 0; i < GRID; i++)
        along[i] = (double)i / GRID;
    assert_ok(syrisc_cascade_nps(
        cascade, bin, other, (struct syrisc_frequencies){{GRID, GRID}, {along, along}}, nps[0], &test_error));
    for (int y = 0; y < GRID; y++)
        for (int x = 0; x < GRID; x++)
            sum += nps[y][x] * cos(2 * M_PI * (along[x] * (double)lag[0] + along[y] * (double)lag[1]));
    return sum / (GRID * GRID);
}

static void the_nps_is_that_of_flats(void **state)
{
    (void)state;
    const long lags[][2] = {{0, 0}, {1, 0}, {0, 1}, {1, 1}, {3, 0}};
    for (size_t d = 0; d < SYRISC_COUNT_OF(detectors); d++) {
        struct rig rig = {0};
        struct beam beam;
        struct syrisc_cascade *cascade = light(&rig, &beam, SIDE, detectors[d], "on");
        size_t last = rig.detector.bins - 1, pairs[3][2] = {{0, 0}, {0, last}, {last, last}};
        double *image = rig_finish(&rig, 0, 0, wave, &beam);
        for (size_t k = 0; k < (last ? 3 : 1) * SYRISC_COUNT_OF(lags); k++) {
            const size_t *bins = pairs[k / SYRISC_COUNT_OF(lags)];
            const long *lag = lags[k % SYRISC_COUNT_OF(lags)];
            double means[2], variances[2], seen = 0;
            for (int i = 0; i < 2; i++) {
                means[i] = syrisc_cascade_signal(cascade, bins[i]);
                variances[i] = predicted_covariance(cascade, bins[i], bins[i], lags[0]);
            }
            for (long i = 0; i < AREA; i++) {
                long beside = (i / SIDE + lag[1]) % SIDE * SIDE + (i + lag[0]) % SIDE;
                seen += (image[bins[0] * AREA + i] - means[0]) * (image[bins[1] * AREA + beside] - means[1]) /
                        AREA;
            }
            double expected = predicted_covariance(cascade, bins[0], bins[1], lag);
            if (!(fabs(seen - expected) < 0.025 * sqrt(variances[0] * variances[1])))
                test_fail("%s\nhas a covariance of %g between bins %zu and %zu at %ld, %ld, not %g",
                          detectors[d], seen, bins[0], bins[1], lag[0], lag[1], expected);
        }
        free(image);
        syrisc_cascade_destroy(cascade);
        rig_close(&rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_mtf_is_what_is_left_of_a_cosine),
                                       cmocka_unit_test(the_nps_is_that_of_flats)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
