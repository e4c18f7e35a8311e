#include "base/hash.h"
#include "motion/trajectory.h"
#include "support/testing.h"

static struct {
    struct syrisc_document *document;
    struct syrisc_inputs inputs;
    struct syrisc_trajectories *all;
} current;

static int clear(void **state)
{
    (void)state;
    syrisc_trajectories_destroy(current.all);
    syrisc_document_destroy(current.document);
    syrisc_inputs_clear(&current.inputs);
    memset(&current, 0, sizeof current);
    return 0;
}

/* It lasts until the next one is read. */
static const struct syrisc_trajectory *read_trajectory(const char *keys)
{
    clear(NULL);
    char *text = syrisc_format(&test_error, "[trajectory way]\n%s", keys);
    assert_ok(text &&
              (current.document = syrisc_document_parse(text, "scene.ini", test_path(""), &test_error)));
    free(text);
    current.all = syrisc_trajectories_create(current.document, &current.inputs, &test_error);
    return current.all ? syrisc_trajectories_find(current.all, "Way", &test_error) : NULL;
}

/* Where a point of the follower is at `time`. */
static void assert_moved(const struct syrisc_trajectory *way, double time, const double point[3],
                         const double expected[3], double tolerance)
{
    assert_ok(way);
    struct syrisc_pose pose = syrisc_trajectory_at(way, time);
    double moved[3];
    syrisc_pose_apply(&pose, point, moved);
    for (int axis = 0; axis < 3; axis++)
        assert_near(moved[axis], expected[axis], tolerance);
}

static void assert_at(const struct syrisc_trajectory *way, double time, double x, double y)
{
    assert_moved(way, time, (double[3]){0}, (double[3]){x, y, 0}, 1e-9);
}

static void velocity_spin_and_vibration_add(void **state)
{
    (void)state;
    const struct syrisc_trajectory *way =
        read_trajectory("velocity = 2, 0, 0 m/s\nspin = 0, 90, 0 deg/s\namplitude = 0, 3, 0 m\n"
                        "frequency = 0.125 Hz\nphase = 45 deg");
    assert_moved(way, 1, (double[3]){0, 0, 1}, (double[3]){3, 3, 0}, 1e-12);
    assert_moved(way, -1, (double[3]){0, 0, 1}, (double[3]){-3, 0, 0}, 1e-12);
}

static void two_points_make_a_path_that_stops(void **state)
{
    (void)state;
    const struct syrisc_trajectory *way =
        read_trajectory("x = 0, 3, 3 m\ny = 0, 4, 4 m\nspeed = 1 m/s\nstart = 1 s");
    assert_at(way, -5, 0, 0);
    assert_at(way, 3.5, 1.5, 2);
    assert_at(way, 100, 3, 4);
    assert_moved(way, 3.5, (double[3]){0, 1, 0}, (double[3]){1.5, 3, 0}, 1e-9);
}

static void speed_is_constant_along_any_spline(void **state)
{
    (void)state;
    uint64_t seed = 3;
    for (int trial = 0; trial < 10; trial++) {
        struct syrisc_string keys = {0};
        for (int axis = 0; axis < 3; axis++)
            for (int i = 0; i < 3 + trial; i++)
                syrisc_string_printf(&keys, "%s%.6f%s", i ? ", " : (const char *[]){"x=", "y=", "z="}[axis],
                                     syrisc_random_uniform(&seed) + (axis ? 0 : i),
                                     i < 2 + trial ? "" : " m\n");
        syrisc_string_printf(&keys, "speed = 0.5 m/s");
        const struct syrisc_trajectory *way = read_trajectory(keys.data);
        free(keys.data);
        assert_ok(way);
        for (int i = 0; i < 50; i++) {
            double time = 2 * syrisc_random_uniform(&seed), squares = 0;
            struct syrisc_pose a = syrisc_trajectory_at(way, time),
                               b = syrisc_trajectory_at(way, time + 1e-4);
            for (int axis = 0; axis < 3; axis++)
                squares += pow(b.position[axis] - a.position[axis], 2);
            assert_relative(sqrt(squares) / 1e-4, 0.5, 1e-5);
        }
    }
}

static void a_follower_turns_once_per_lap(void **state)
{
    (void)state;
    struct syrisc_string table = {0};
    for (int i = 0; i < 64; i++)
        syrisc_string_printf(&table, "%.12f %.12f\n", cos(i * M_PI / 32), sin(i * M_PI / 32));
    test_write_text("circle.txt", table.data);
    free(table.data);
    const struct syrisc_trajectory *way =
        read_trajectory("file = circle.txt\nunit = 1 m\nspeed = 1 m/s\nloop = on\nfollow = on");
    assert_int_equal(current.inputs.files.count, 1);
    for (int i = -10; i < 30; i++) {
        double time = i * M_PI / 7;
        assert_moved(way, time, (double[3]){1, 0, 1}, (double[3]){2 * cos(time), 2 * sin(time), 1}, 2e-5);
    }
    way = read_trajectory("y = 0, -1 m\nspeed = 1 m/s\nfollow = on");
    assert_moved(way, 0, (double[3]){0, 1, 1}, (double[3]){0, -1, 1}, 1e-12);
}

static void time_tables_may_pause_and_reverse(void **state)
{
    (void)state;
    const struct syrisc_trajectory *way =
        read_trajectory("x = 0, 10 m\ntimes = 0, 1, 2, 3 s\ndistances = 0, 4, 4, 1 m");
    assert_at(way, 1.3, 4, 0);
    assert_at(way, 7, 1, 0);
    way = read_trajectory("x = 0, 5, 2 m\ny = 1, 1, 0 m\ntimes = 0, 1, 4 s");
    assert_at(way, 1, 5, 1);
    assert_at(way, 4, 2, 0);
    test_write_text("track.csv", "Time (ms),y [cm],x [m]\n0,0,0\n1000,100,2\n3000,300,0\n");
    assert_at(read_trajectory("file = track.csv\ninterpolation = linear"), 2, 1, 2);
}

static void what_would_abort_gsl_is_refused(void **state)
{
    (void)state;
    test_write_text("bare.txt", "0 0\n1 1\n");
    static const char *const cases[][2] = {
        {"x = 1 m\nspeed = 1 m/s", "two different points"},
        {"x = 1, 1, 1 m\nspeed = 1 m/s\nloop = on", "two different points"},
        {"x = 0, 1, 2 m\ntimes = 0, 1, 1 s", "scene.ini:3: [trajectory way] times: the values must rise"},
        {"x = 0, 1 m\ntimes = 1 s\ndistances = 1 m", "at least two"},
        {"x = 0, 1 m\ntimes = 0, 1, 2 s", "3 times for 2 points"},
        {"x = 0, 1 m\ny = 0, 1, 2 m\nspeed = 1 m/s", "has 2 values"},
        {"x = 0, 1 m", "either speed or times"},
        {"x = 0, 1 m\ntimes = 0, 1 s\nloop = on", "end on its first point"},
        {"speed = 1 m/s", "give velocity"},
        {"amplitude = 1, 0, 0 um", "without frequency"},
        {"file = bare.txt\nspeed = 1 m/s", "no unit"},
        {"file = absent.txt\nspeed = 1 m/s", "absent.txt"},
    };
    for (size_t i = 0; i < SYRISC_COUNT_OF(cases); i++)
        assert_refused(read_trajectory(cases[i][0]), cases[i][1]);
    assert_at(read_trajectory("x = 0, 1 m\nspeed = 1 m/s\nloop = on\ninterpolation = linear"), 3.25, 0.75, 0);
    assert_at(read_trajectory("x = 0, 1 m\nspeed = 1 m/s\nloop = on"), 3.25, 0.75, 0);
    assert_refused(syrisc_trajectories_find(current.all, "wya", &test_error), "did you mean way?");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(velocity_spin_and_vibration_add),
        cmocka_unit_test(two_points_make_a_path_that_stops),
        cmocka_unit_test(speed_is_constant_along_any_spline),
        cmocka_unit_test(a_follower_turns_once_per_lap),
        cmocka_unit_test(time_tables_may_pause_and_reverse),
        cmocka_unit_test(what_would_abort_gsl_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, clear);
}
