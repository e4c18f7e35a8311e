/* The general propagator against the host reference. Sizes share clFFT's programs where they can. */
#include "base/hash.h"
#include "propagation/general/zoom.h"
#include "propagation/transfer.h"
#include "support/reference.h"
#include "support/testing.h"

#include <pthread.h>

enum { ENERGIES = 3, BATCH = 2, PLANES = 4, MATERIALS = 2, OFFSET = 3 };

static const struct syrisc_propagator_type *const type = &syrisc_general_propagator;
static const double energies[ENERGIES] = {10, 14, 21}, weights[ENERGIES * 2] = {0.5, 2, 0.3, 1, 0.2, 4};
static const struct syrisc_index indices[ENERGIES * MATERIALS] = {{3e-6, 1e-8}, {6e-6, 9e-8}, {2e-6, 5e-9},
                                                                  {4e-6, 3e-8}, {1e-6, 1e-9}, {2e-6, 8e-9}};

struct job {
    struct syrisc_beamline beamline;
    struct syrisc_plane planes[PLANES];
    double *maps[PLANES], *profiles[2];
    long origin; /* of the maps along x, within an endless sample */
    double roughness;
};

static void job_init(struct job *job, long width, long height, long margin, double distance)
{
    *job = (struct job){.planes = {{MATERIALS, indices, distance}}, .roughness = 2e-6};
    job->beamline = (struct syrisc_beamline){.axes = {{width + 2 * margin, margin, width, 1e-6, 0, 0},
                                                      {height + 2 * margin, margin, height, 1.2e-6, 0, 0}},
                                             .periodic = !margin,
                                             .energy_count = ENERGIES,
                                             .energies = energies,
                                             .plane_count = 1,
                                             .planes = job->planes,
                                             .keeps_maps = true,
                                             .channels = 1,
                                             .weights = weights};
}

static double *reals(size_t count)
{
    double *values = syrisc_calloc(count, sizeof *values, &test_error);
    assert_ok(values);
    return values;
}

/* Waves that repeat after 250 samples, with seeded noise on them, which reaches every frequency. */
static void job_fill(struct job *job)
{
    const struct syrisc_axis *axes = job->beamline.axes;
    for (size_t plane = 0; plane < job->beamline.plane_count; plane++) {
        size_t count = MATERIALS * axes[0].extent * axes[1].extent;
        job->maps[plane] = reals(count);
        for (size_t i = 0; i < count; i++) {
            long place[] = {job->origin + (long)i % axes[0].extent, (long)i / axes[0].extent, (long)plane};
            uint64_t state = syrisc_hash(1, place, sizeof place);
            job->maps[plane][i] = 8e-6 * (1 + sin(2 * M_PI / 250 * (double)(4 * place[0] + 3 * place[1]))) +
                                  job->roughness * syrisc_random_uniform(&state);
        }
    }
    for (int axis = 0; axis < 2; axis++) {
        job->profiles[axis] = reals(ENERGIES * axes[axis].keep_count);
        for (long i = 0; i < ENERGIES * axes[axis].keep_count; i++)
            job->profiles[axis][i] = 2 + cos((double)(i + axis));
    }
}

static void job_clear(struct job *job)
{
    for (size_t plane = 0; plane < job->beamline.plane_count; plane++)
        free(job->maps[plane]);
    free(job->profiles[0]);
    free(job->profiles[1]);
}

static size_t result_count(const struct syrisc_beamline *beamline)
{
    return beamline->axes[0].keep_count * beamline->axes[1].keep_count *
           (beamline->wants_field ? 2 * ENERGIES : beamline->channels);
}

static struct syrisc_buffer *upload(struct syrisc_queue *queue, const double *values, size_t count,
                                    enum syrisc_precision precision)
{
    struct syrisc_buffer *buffer = syrisc_buffer_acquire(queue, count * sizeof(double), &test_error);
    assert_ok(buffer && syrisc_queue_write_reals(queue, buffer, 0, values, count, precision, &test_error));
    return buffer;
}

static void cross_all(struct syrisc_queue *queue, const struct job *job, void *self,
                      struct syrisc_batch batch)
{
    const struct syrisc_beamline *beamline = &job->beamline;
    for (size_t plane = 0; plane < beamline->plane_count; plane++) {
        if (!batch.first || !beamline->keeps_maps) {
            size_t count = MATERIALS * beamline->axes[0].extent * beamline->axes[1].extent;
            struct syrisc_buffer *maps = upload(queue, job->maps[plane], count, beamline->precision);
            assert_ok(type->load(self, plane, maps, &test_error));
            syrisc_buffer_release(maps);
        }
        assert_ok(type->cross(self, plane, batch, &test_error));
    }
}

static double *run_on(struct syrisc_queue *queue, const struct job *job)
{
    const struct syrisc_beamline *beamline = &job->beamline;
    size_t count = result_count(beamline), real = syrisc_real_size(beamline->precision);
    double *result = reals(count + OFFSET);
    struct syrisc_buffer *target = upload(queue, result, count + OFFSET, beamline->precision), *profiles[2];
    for (int axis = 0; axis < 2; axis++)
        profiles[axis] = upload(queue, job->profiles[axis], ENERGIES * beamline->axes[axis].keep_count,
                                beamline->precision);
    void *self = type->create(queue, beamline, BATCH, &test_error);
    assert_ok(self);
    for (size_t first = 0; first < ENERGIES; first += BATCH) {
        struct syrisc_batch batch = {first, SYRISC_MIN(BATCH, ENERGIES - first)};
        struct syrisc_recording recording = {target,
                                             OFFSET + (beamline->wants_field ? first * count / ENERGIES : 0),
                                             {profiles[0], profiles[1]},
                                             1};
        cross_all(queue, job, self, batch);
        assert_ok(type->record(self, batch, &recording, &test_error));
    }
    assert_ok(syrisc_queue_read(queue, target, OFFSET * real, result, count * real, &test_error));
    for (size_t i = count; real == sizeof(float) && i-- > 0;) {
        float value;
        memcpy(&value, (char *)result + i * real, real);
        result[i] = value;
    }
    type->destroy(self);
    syrisc_buffer_release(target);
    syrisc_buffer_release(profiles[0]);
    syrisc_buffer_release(profiles[1]);
    return result;
}

static double *expected_of(const struct job *job)
{
    const struct syrisc_beamline *beamline = &job->beamline;
    const double *const *maps = (const double *const *)job->maps;
    if (!beamline->wants_field)
        return reference_image(beamline, maps, (const double *const *)job->profiles);
    size_t each = result_count(beamline) / ENERGIES;
    double *expected = reals(result_count(beamline));
    for (size_t energy = 0; energy < ENERGIES; energy++) {
        double complex *field = reference_field(beamline, maps, energy);
        memcpy(expected + energy * each, field, each * sizeof(double));
        free(field);
    }
    return expected;
}

static void assert_demand_holds(const struct syrisc_beamline *beamline)
{
    struct syrisc_demand demand = type->demand(beamline, syrisc_queue_info(test_queue()));
    syrisc_device_release_idle(test_device());
    assert_int_equal(syrisc_device_count(test_device(), SYRISC_BUFFERS_IN_USE), 0);
    void *self = type->create(test_queue(), beamline, BATCH, &test_error);
    assert_ok(self);
    assert_true(syrisc_device_count(test_device(), SYRISC_BYTES_IN_USE) <=
                demand.fixed + BATCH * demand.per_energy);
    type->destroy(self);
}

static void assert_matches(struct job *job, double tolerance)
{
    if (job->beamline.precision == SYRISC_DOUBLE && !syrisc_queue_info(test_queue())->has_double)
        skip();
    assert_null(type->refusal(&job->beamline, syrisc_queue_info(test_queue())));
    job_fill(job);
    double *actual = run_on(test_queue(), job), *expected = expected_of(job);
    assert_near(reference_distance(actual, expected, result_count(&job->beamline)), 0, tolerance);
    assert_demand_holds(&job->beamline);
    free(actual);
    free(expected);
    job_clear(job);
}

static void periodic_grids_of_any_size(void **state)
{
    (void)state;
    static const long sizes[][2] = {{256, 64}, {127, 31},  {1, 64},   {31, 1},
                                    {1, 1},    {16384, 1}, {1, 8191}, {77, 64}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(sizes); i++) {
        struct job job;
        job_init(&job, sizes[i][0], sizes[i][1], 0, 0.7);
        job.beamline.wants_field = true;
        assert_matches(&job, 2e-6);
    }
}

static void open_grid_with_channels_and_profiles(void **state)
{
    (void)state;
    struct job job;
    job_init(&job, 99, 106, 75, 0.15);
    job.beamline.channels = 2;
    job.beamline.has_profile[0] = job.beamline.has_profile[1] = true;
    assert_matches(&job, 2e-6);
}

static void several_planes(void **state)
{
    (void)state;
    for (int variant = 0; variant < 3; variant++) {
        struct job job;
        job_init(&job, variant == 2 ? 700 : 31, 64, variant == 2 ? 150 : 0, 0.05);
        job.planes[1] = (struct syrisc_plane){1, indices, variant ? 0.05 : 0};
        job.planes[2] = (struct syrisc_plane){0, NULL, 0.1};
        job.planes[3] = (struct syrisc_plane){MATERIALS, indices, variant == 1 ? 0 : 0.02};
        job.beamline.plane_count = PLANES;
        job.beamline.keeps_maps = variant != 1;
        assert_matches(&job, 4e-6);
    }
}

static void contact_image_needs_no_transform(void **state)
{
    (void)state;
    struct job job;
    job_init(&job, 37, 19, 0, 0);
    job.beamline.periodic = false;
    assert_int_equal(type->length(&job.beamline, 0, syrisc_queue_info(test_queue())), 37);
    assert_matches(&job, 1e-6);
}

static void double_precision(void **state)
{
    (void)state;
    for (int open = 0; open < 2; open++) {
        struct job job;
        job_init(&job, open ? 100 : 4096, open ? 95 : 31, open ? 75 : 0, 0.15);
        job.beamline.precision = SYRISC_DOUBLE;
        job.beamline.wants_field = true;
        assert_matches(&job, 1e-13);
    }
}

static void make_wide_angled(struct job *job, double wavelengths_per_sample)
{
    job->beamline.free_space = SYRISC_ANGULAR_SPECTRUM;
    for (int axis = 0; axis < 2; axis++)
        job->beamline.axes[axis].pitch *= wavelengths_per_sample * syrisc_wavelength(energies[0]) / 1e-6;
}

static void exact_propagator(void **state)
{
    (void)state;
    static const struct {
        double wavelengths_per_sample, distance;
    } cases[] = {{1e4, 100}, {1.5, 2e-8}, {0.31, 1e-10}, {0.31, -1e-10}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(cases); i++) {
        struct job job;
        job_init(&job, 127, 64, 0, cases[i].distance);
        make_wide_angled(&job, cases[i].wavelengths_per_sample);
        job.beamline.wants_field = true;
        assert_matches(&job, 2e-6);
    }
}

static void exact_propagator_on_open_tiles(void **state)
{
    (void)state;
    struct job jobs[2];
    double *images[2];
    for (int i = 0; i < 2; i++) {
        job_init(&jobs[i], i ? 50 : 800, 50, 100, 7e-9);
        make_wide_angled(&jobs[i], 1.1);
        assert_true(syrisc_reach(&jobs[i].beamline, 0, energies[0], 7e-9) + SYRISC_GUARD <= 100);
        jobs[i].origin = i ? 300 : 0;
        job_fill(&jobs[i]);
        images[i] = run_on(test_queue(), &jobs[i]);
    }
    for (long i = 0; i < 50 * 50; i++)
        assert_near(images[1][i], images[0][i / 50 * 800 + 300 + i % 50], 1e-4);
    for (int i = 0; i < 2; i++) {
        free(images[i]);
        job_clear(&jobs[i]);
    }
    jobs[1].roughness = 0;
    assert_matches(&jobs[1], 1e-4);
}

static void zoom(enum syrisc_precision precision, double tolerance)
{
    for (size_t planes = 1; planes <= 2; planes++) {
        struct job job;
        job_init(&job, 31, 64, 0, 0.6);
        job.planes[1] = (struct syrisc_plane){1, indices, 2};
        job.beamline.plane_count = planes;
        job.beamline.free_space = SYRISC_ZOOM;
        job.beamline.precision = precision;
        job.beamline.wants_field = planes == 1;
        job.beamline.axes[0] =
            (struct syrisc_axis){31, 0, 45, 1e-6, .zoom_first = -9e-6, .zoom_pitch = 0.7e-6};
        job.beamline.axes[1] =
            (struct syrisc_axis){64, 0, 18, 1.2e-6, .zoom_first = 20e-6, .zoom_pitch = 3.1e-6};
        assert_near(syrisc_zoom_operations(&job.beamline), 8 * (64 * 31 * 45 + 18 * 64 * 45), 0);
        assert_matches(&job, tolerance);
    }
}

static void zoom_in_single(void **state)
{
    (void)state;
    zoom(SYRISC_SINGLE, 3e-6);
}

static void zoom_in_double(void **state)
{
    (void)state;
    zoom(SYRISC_DOUBLE, 1e-12);
}

/* A cap that leaves no room to keep every factor. */
static void factors_stream_through_a_small_memory(void **state)
{
    (void)state;
    struct job job;
    job_init(&job, 4096, 1, 0, 0.1);
    for (size_t plane = 1; plane < PLANES; plane++)
        job.planes[plane] = (struct syrisc_plane){1, indices, 0.2 * (double)plane};
    job.beamline.plane_count = PLANES;
    job_fill(&job);
    cl_device_id id;
    clGetCommandQueueInfo(syrisc_queue_handle(test_queue()), CL_QUEUE_DEVICE, sizeof id, &id, NULL);
    struct syrisc_device *device = syrisc_device_create(id, 2 << 20, &test_error);
    struct syrisc_queue *queue = device ? syrisc_queue_create(device, &test_error) : NULL;
    assert_ok(queue);
    assert_true(type->demand(&job.beamline, syrisc_device_info(device)).fixed <
                type->demand(&job.beamline, syrisc_device_info(test_device())).fixed);
    double *actual = run_on(queue, &job), *expected = expected_of(&job);
    assert_near(reference_distance(actual, expected, result_count(&job.beamline)), 0, 4e-6);
    syrisc_queue_destroy(queue);
    syrisc_device_destroy(device);
    free(actual);
    free(expected);
    job_clear(&job);
}

static void *run_on_own_queue(void *job)
{
    struct syrisc_queue *queue = syrisc_queue_create(test_device(), &test_error);
    assert_ok(queue);
    double *result = run_on(queue, job);
    syrisc_queue_destroy(queue);
    return result;
}

static void queues_work_side_by_side(void **state)
{
    (void)state;
    struct job job;
    job_init(&job, 1024, 256, 0, 0.3);
    job_fill(&job);
    double *alone = run_on(test_queue(), &job);
    pthread_t threads[3];
    for (size_t i = 0; i < SYRISC_COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run_on_own_queue, &job), 0);
    for (size_t i = 0; i < SYRISC_COUNT_OF(threads); i++) {
        void *result;
        pthread_join(threads[i], &result);
        assert_memory_equal(result, alone, result_count(&job.beamline) * sizeof *alone);
        free(result);
    }
    free(alone);
    job_clear(&job);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(periodic_grids_of_any_size),
        cmocka_unit_test(open_grid_with_channels_and_profiles),
        cmocka_unit_test(several_planes),
        cmocka_unit_test(contact_image_needs_no_transform),
        cmocka_unit_test(double_precision),
        cmocka_unit_test(exact_propagator),
        cmocka_unit_test(exact_propagator_on_open_tiles),
        cmocka_unit_test(factors_stream_through_a_small_memory),
        cmocka_unit_test(queues_work_side_by_side),
        cmocka_unit_test(zoom_in_single),
        cmocka_unit_test(zoom_in_double),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
