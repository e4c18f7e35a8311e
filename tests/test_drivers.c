/* What guards against drivers: checks on first use, small work-groups and memory limits. With the argument
 * `slow`, CLBlast's faulty tuning instead. */
#include "compute/context.h"
#include "compute/internal.h"
#include "fused/trial.h"
#include "propagation/check.h"
#include "propagation/fused/family.h"

#include <clblast_c.h>
#include <sys/stat.h>

static int measurements;

/* Runs an expression, which may stand for what a faulty compiler makes of 42. */
static float answer_of(const char *text, struct syrisc_queue *queue)
{
    char *source = syrisc_format(&test_error, "kernel void answer(global float *out) { *out = %s; }", text);
    struct syrisc_program program = {.file = "clear.cl", .text = source};
    struct syrisc_buffer *out = syrisc_buffer_acquire(queue, sizeof(float), &test_error);
    float answer = 0;
    assert_ok(source && out &&
              syrisc_kernel_launch(syrisc_kernel_get(queue, &program, "answer", &test_error),
                                   (struct syrisc_range){{1}, {1}}, SYRISC_ARGUMENTS(SYRISC_BUFFER(out)),
                                   &test_error) &&
              syrisc_queue_read(queue, out, 0, &answer, sizeof answer, &test_error));
    syrisc_buffer_release(out);
    free(source);
    return answer;
}

static bool measure(const void *text, struct syrisc_queue *queue, enum syrisc_variant variant, double *error,
                    struct syrisc_error *err)
{
    (void)variant, (void)err;
    measurements++;
    *error = fabs(answer_of(text, queue) - 42.0);
    return true;
}

static void a_safer_variant_is_found_used_and_remembered(void **state)
{
    (void)state;
    struct syrisc_check check = {"answer", .measure = measure, .problem = "CAUTIOUS ? 42 : NAN"};
    measurements = 0;
    for (int process = 0; process < 2; process++) {
        struct syrisc_context *context = syrisc_context_create(NULL, &test_error);
        assert_ok(context);
        struct syrisc_queue *queue = syrisc_context_queue(context);
        assert_true(isnan(answer_of(check.problem, queue)));
        uint64_t allocations = syrisc_context_count(context, SYRISC_ALLOCATIONS);
        assert_ok(syrisc_check_pass(&check, queue, NULL, &test_error));
        assert_int_equal(measurements, 2);
        assert_int_equal(syrisc_context_count(context, SYRISC_ALLOCATIONS), allocations);
        assert_true(answer_of(check.problem, queue) == 42);
        syrisc_context_destroy(context);
    }
}

static void a_program_that_stays_wrong_stops(void **state)
{
    (void)state;
    struct syrisc_check check = {"another answer", .measure = measure, .problem = "41"};
    for (int attempt = 0; attempt < 2; attempt++) {
        assert_false(syrisc_check_pass(&check, test_queue(), NULL, &test_error));
        assert_int_equal(test_error.status, SYRISC_FAILED);
        assert_non_null(strstr(test_error.message, "devices --test"));
    }
}

static bool record_with_a_wrong_pixel(void *self, struct syrisc_batch batch,
                                      const struct syrisc_recording *recording, struct syrisc_error *err)
{
    return syrisc_fused_propagator.record(self, batch, recording, err) &&
           syrisc_queue_zero(((struct syrisc_fused *)self)->queue, recording->target, 400, sizeof(float),
                             err);
}

static void one_wrong_pixel_fails_a_propagator(void **state)
{
    (void)state;
    struct syrisc_propagator_type faulty = syrisc_fused_propagator;
    faulty.name = "faulty";
    struct setup setup;
    setup_init(&setup, &(struct trial){.extent = {150, 141},
                                       .margin = {68, 66},
                                       .has_profile = {true, false},
                                       .plane_count = 3,
                                       .materials = {1, 6, 0},
                                       .distances = {0.01, 0, 0.02}});
    assert_ok(syrisc_propagator_check(&faulty, test_queue(), &setup.beamline, 2, true, &test_error));
    faulty.name = "faultier";
    faulty.record = record_with_a_wrong_pixel;
    assert_false(syrisc_propagator_check(&faulty, test_queue(), &setup.beamline, 2, true, &test_error));
    assert_non_null(strstr(test_error.message, "wrongly"));
    setup_release(&setup);
}

static void a_run_checks_what_it_uses(void **state)
{
    (void)state;
    struct syrisc_string report = {0};
    struct syrisc_context *context = syrisc_context_create(NULL, &test_error);
    struct syrisc_scene *scene = syrisc_scene_parse(
        "[source]\nenergy = 20 keV\n[grating]\nperiod = 4 um\nthickness = 1 um\nmaterial = Al\n"
        "[detector]\npixels = 12, 8\npixel_size = 1 um\ndistance = 1 mm\n[simulation]\noversample = 1\nfft = "
        "fused\n",
        &test_error);
    assert_ok(context && scene);
    syrisc_device_report_checks(context->devices[0].device, &report);
    struct syrisc_run *run =
        syrisc_run_create(context, scene, (const char *const[]){"write=off", NULL}, &test_error);
    assert_ok(run && syrisc_run_execute(run, &test_error) && report.data);
    assert_true(strstr(report.data, "grating") && strstr(report.data, "on fused") &&
                !strstr(report.data, "mesh"));
    size_t length = report.length;
    assert_ok(syrisc_run_execute(run, &test_error));
    assert_int_equal(report.length, length);
    syrisc_run_destroy(run);
    syrisc_scene_destroy(scene);
    syrisc_context_destroy(context);
    free(report.data);
}

static void a_kernel_may_allow_less_than_its_device(void **state)
{
    (void)state;
    struct syrisc_device_info *info = &test_queue()->device->info, usual = *info;
    struct syrisc_fused_shape shape;
    if (!info->is_pocl)
        skip();
    info->max_work_group = 1024;
    assert_true(syrisc_fused_gpu.shape(1024, info, &shape) && 1024 / shape.radices[0] * shape.lines > 64);
    setenv("SYRISC_KERNELS", "gpu", 1);
    check_trial((struct trial){
        .extent = {1024, 16}, .periodic = true, .plane_count = 1, .materials = {1}, .distances = {0.5}});
    unsetenv("SYRISC_KERNELS");
    *info = usual;
}

static void the_tightest_cgroup_counts(void **state)
{
    (void)state;
    static const char *const folders[] = {"proc",
                                          "proc/self",
                                          "sys",
                                          "sys/fs",
                                          "sys/fs/cgroup",
                                          "sys/fs/cgroup/job",
                                          "sys/fs/cgroup/job/step",
                                          "sys/fs/cgroup/memory"};
    for (size_t i = 0; i < SYRISC_COUNT_OF(folders); i++)
        assert_int_equal(mkdir(test_path(folders[i]), 0700), 0);
    assert_true(syrisc_cgroup_memory(test_path(".")) == SIZE_MAX);
    test_write_text("proc/self/cgroup", "0::/job/step\n");
    test_write_text("sys/fs/cgroup/job/step/memory.max", "max\n");
    test_write_text("sys/fs/cgroup/job/memory.max", "3000000000\n");
    assert_int_equal(syrisc_cgroup_memory(test_path(".")), 3000000000);
    /* Within a container, the group that the host names is the root. */
    test_write_text("proc/self/cgroup", "5:cpu:/a\n4:memory:/docker/0f3\n0::/\n");
    test_write_text("sys/fs/cgroup/memory/memory.limit_in_bytes", "2000000000\n");
    assert_int_equal(syrisc_cgroup_memory(test_path(".")), 2000000000);
}

/* CLBlast has tunings of this kind for Intel's GPUs and some of NVIDIA's and AMD's. */
static void a_zoom_survives_unequal_tiles(void **state)
{
    (void)state;
    static const char *names[] = {"GEMMK", "KREG", "KWG", "KWI", "MDIMA", "MDIMC", "MWG", "NDIMB",
                                  "NDIMC", "NWG",  "SA",  "SB",  "STRM",  "STRN",  "VWM", "VWN"};
    static const size_t values[] = {1, 4, 1, 1, 4, 4, 16, 8, 8, 64, 0, 0, 0, 0, 2, 2};
    cl_device_id id = test_queue()->device->id;
    assert_int_equal(CLBlastOverrideParameters(id, "Xgemm", CLBlastPrecisionComplexSingle,
                                               SYRISC_COUNT_OF(names), names, values),
                     0);
    assert_int_equal(CLBlastOverrideParameters(id, "GemmRoutine", CLBlastPrecisionComplexSingle, 1,
                                               (const char *[]){"XGEMM_MIN_INDIRECT_SIZE"}, &(size_t){1}),
                     0);
    for (long side = 40; side < 150; side += 45) {
        struct setup setup;
        setup_init(&setup,
                   &(struct trial){
                       .extent = {side, 190 - side}, .plane_count = 1, .materials = {1}, .distances = {3}});
        setup.beamline.free_space = SYRISC_ZOOM;
        setup.beamline.axes[0].zoom_pitch = setup.beamline.axes[1].zoom_pitch = 0.7e-6;
        assert_ok(syrisc_propagator_check(&syrisc_general_propagator, test_queue(), &setup.beamline, 2, true,
                                          &test_error));
        setup_release(&setup);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_safer_variant_is_found_used_and_remembered),
        cmocka_unit_test(a_program_that_stays_wrong_stops),
        cmocka_unit_test(one_wrong_pixel_fails_a_propagator),
        cmocka_unit_test(a_run_checks_what_it_uses),
        cmocka_unit_test(a_kernel_may_allow_less_than_its_device),
        cmocka_unit_test(the_tightest_cgroup_counts),
    };
    const struct CMUnitTest slow[] = {cmocka_unit_test(a_zoom_survives_unequal_tiles)};
    setenv("SYRISC_CACHE", test_path("cache"), 1);
    if (argc > 1 && !strcmp(argv[1], "slow"))
        return cmocka_run_group_tests(slow, NULL, NULL);
    setenv("POCL_MAX_WORK_GROUP_SIZE", "64", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
