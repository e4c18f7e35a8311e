#include "compute/context.h"
#include "compute/internal.h"
#include "support/testing.h"

#include <glob.h>
#include <stdio.h>

static const struct syrisc_program scaling = {.file = "common.cl",
                                              .text =
                                                  "kernel void scale(global real *x, real by, int n)"
                                                  "{ if (get_global_id(0) < n) x[get_global_id(0)] *= by; }"};

static void assert_scales(struct syrisc_queue *queue)
{
    float values[] = {1, 2, 3};
    struct syrisc_buffer *buffer = syrisc_buffer_upload(queue, values, sizeof values, &test_error);
    assert_ok(buffer);
    assert_ok(syrisc_kernel_launch(
        syrisc_kernel_get(queue, &scaling, "scale", &test_error), (struct syrisc_range){.global = {3}},
        SYRISC_ARGUMENTS(SYRISC_BUFFER(buffer), SYRISC_REAL(2.5), SYRISC_INT(3)), &test_error));
    assert_ok(syrisc_queue_read(queue, buffer, 0, values, sizeof values, &test_error));
    syrisc_buffer_release(buffer);
    assert_near(values[2], 7.5, 0);
}

static struct syrisc_device *fresh_device(size_t memory)
{
    cl_device_id id;
    assert_int_equal(
        clGetCommandQueueInfo(syrisc_queue_handle(test_queue()), CL_QUEUE_DEVICE, sizeof id, &id, NULL),
        CL_SUCCESS);
    struct syrisc_device *device = syrisc_device_create(id, memory, &test_error);
    assert_ok(device);
    return device;
}

static void steady_work_allocates_nothing(void **state)
{
    (void)state;
    assert_scales(test_queue());
    uint64_t allocations = syrisc_device_count(test_device(), SYRISC_ALLOCATIONS);
    for (int i = 0; i < 20; i++)
        assert_scales(test_queue());
    assert_int_equal(syrisc_device_count(test_device(), SYRISC_ALLOCATIONS), allocations);
    assert_int_equal(syrisc_device_count(test_device(), SYRISC_BYTES_IN_USE), 0);
    syrisc_device_release_idle(test_device());
    assert_int_equal(syrisc_device_count(test_device(), SYRISC_BYTES_ALLOCATED), 0);
    assert_int_equal(syrisc_device_count(test_device(), SYRISC_BUFFERS_ALLOCATED), 0);
}

static void pool_keeps_to_its_cap(void **state)
{
    (void)state;
    struct syrisc_device *device = fresh_device(1 << 20);
    struct syrisc_queue *queue = syrisc_queue_create(device, &test_error);
    struct syrisc_buffer *first = syrisc_buffer_acquire(queue, 700000, &test_error);
    assert_ok(first);
    assert_null(syrisc_buffer_acquire(queue, 500000, &test_error));
    assert_non_null(strstr(test_error.message, "no room"));
    syrisc_buffer_release(first);
    struct syrisc_buffer *second = syrisc_buffer_acquire(queue, 500000, &test_error);
    assert_ok(second);
    assert_true(syrisc_device_count(device, SYRISC_BYTES_PEAK) <= 1 << 20);
    syrisc_buffer_release(second);
    syrisc_queue_destroy(queue);
    syrisc_device_destroy(device);
}

static void long_writes_pass_through_staging(void **state)
{
    (void)state;
    const size_t count = 5000000;
    double *values = syrisc_calloc(count, sizeof *values, &test_error);
    struct syrisc_buffer *buffer = syrisc_buffer_acquire(test_queue(), count * sizeof(float), &test_error);
    assert_ok(values && buffer);
    for (size_t i = 0; i < count; i++)
        values[i] = (double)i;
    assert_ok(syrisc_queue_write_reals(test_queue(), buffer, 0, values, count, SYRISC_SINGLE, &test_error));
    float *back = (float *)values;
    assert_ok(syrisc_queue_read(test_queue(), buffer, 0, back, count * sizeof *back, &test_error));
    for (size_t i = 0; i < count; i += 997)
        assert_near(back[i], (double)i, 0);
    syrisc_buffer_release(buffer);
    free(values);
}

static void scale_on_fresh_device(void)
{
    struct syrisc_device *device = fresh_device(0);
    struct syrisc_queue *queue = syrisc_queue_create(device, &test_error);
    assert_scales(queue);
    syrisc_queue_destroy(queue);
    syrisc_device_destroy(device);
}

static void damaged_or_unwritable_cache_costs_only_time(void **state)
{
    (void)state;
    setenv("SYRISC_CACHE", test_path("cache"), 1);
    scale_on_fresh_device();
    scale_on_fresh_device();
    glob_t found;
    assert_int_equal(glob(test_path("cache/*"), 0, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, 1);
    FILE *file = fopen(found.gl_pathv[0], "r+b");
    globfree(&found);
    assert_ok(file && !fseek(file, 100, SEEK_SET) && fputs("damage", file) >= 0 && !fclose(file));
    scale_on_fresh_device();
    setenv("SYRISC_CACHE", test_write_text("not-a-folder", "text"), 1);
    scale_on_fresh_device();
    unsetenv("SYRISC_CACHE");
}

static void build_errors_carry_the_log(void **state)
{
    (void)state;
    struct syrisc_program broken = {.file = "common.cl", .text = "kernel void f(void) { no_such_name; }"};
    assert_null(syrisc_kernel_get(test_queue(), &broken, "f", &test_error));
    assert_non_null(strstr(test_error.message, "no_such_name"));
}

static void tracing_records_each_command_in_order(void **state)
{
    (void)state;
    const struct syrisc_interval *intervals;
    size_t count;
    assert_ok(syrisc_queue_trace(test_queue(), true, &test_error));
    assert_scales(test_queue());
    assert_ok(syrisc_queue_intervals(test_queue(), &intervals, &count, &test_error));
    assert_int_equal(count, 3);
    assert_string_equal(intervals[1].name, "scale");
    assert_true(intervals[0].transfer && !intervals[1].transfer && intervals[1].start <= intervals[2].end);
    assert_ok(syrisc_queue_trace(test_queue(), false, &test_error));
}

/* Without the gate, PoCL aborts. */
static void queues_may_run_one_kernel_on_growing_ranges(void **state)
{
    (void)state;
    static const struct syrisc_program program = {.file = "clear.cl",
                                                  .text =
                                                      "kernel void count(global uint *sum, int steps) {\n"
                                                      "    if (get_global_id(0)) return;\n"
                                                      "    for (int i = 0; i < steps; i++) atomic_inc(sum);\n"
                                                      "}\n"};
    enum { STEPS = 5000000, QUEUES = 4 };
    struct syrisc_context *context =
        syrisc_context_create((const char *[]){"devices=cpu", "queues=4", NULL}, &test_error);
    assert_ok(context);
    struct syrisc_queue **queues = context->devices[0].queues;
    struct syrisc_buffer *sums[QUEUES];
    for (size_t i = 0; i < QUEUES; i++)
        assert_ok(sums[i] = syrisc_buffer_upload(queues[i], &(cl_uint){0}, sizeof(cl_uint), &test_error));
    for (size_t i = 0; i < QUEUES; i++)
        assert_ok(syrisc_kernel_launch(
            syrisc_kernel_get(queues[i], &program, "count", &test_error), (struct syrisc_range){{i + 1}, {1}},
            SYRISC_ARGUMENTS(SYRISC_BUFFER(sums[i]), SYRISC_INT(STEPS)), &test_error));
    for (size_t i = 0; i < QUEUES; i++) {
        cl_uint sum;
        assert_ok(syrisc_queue_read(queues[i], sums[i], 0, &sum, sizeof sum, &test_error));
        assert_int_equal(sum, STEPS);
        syrisc_buffer_release(sums[i]);
    }
    syrisc_context_destroy(context);
}

/* PoCL's threads may still read a part after its context has gone. */
static void parts_of_a_cpu_outlast_their_context_and_are_made_once(void **state)
{
    (void)state;
    cl_device_id parts[2];
    for (size_t i = 0; i < 2; i++) {
        struct syrisc_context *context =
            syrisc_context_create((const char *[]){"devices=cpu", "split=2", NULL}, &test_error);
        assert_ok(context);
        assert_scales(context->devices[1].queues[0]);
        assert_int_equal(clRetainDevice(parts[i] = context->devices[1].device->id), CL_SUCCESS);
        syrisc_context_destroy(context);
    }
    assert_ptr_equal(parts[0], parts[1]);
    for (size_t i = 0; i < 2; i++)
        assert_int_equal(clReleaseDevice(parts[i]), CL_SUCCESS);
}

int main(void)
{
    setenv("POCL_MAX_PTHREAD_COUNT", "4", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queues_may_run_one_kernel_on_growing_ranges),
        cmocka_unit_test(parts_of_a_cpu_outlast_their_context_and_are_made_once),
        cmocka_unit_test(steady_work_allocates_nothing),
        cmocka_unit_test(pool_keeps_to_its_cap),
        cmocka_unit_test(long_writes_pass_through_staging),
        cmocka_unit_test(damaged_or_unwritable_cache_costs_only_time),
        cmocka_unit_test(build_errors_carry_the_log),
        cmocka_unit_test(tracing_records_each_command_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
