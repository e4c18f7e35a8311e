#include "scan/scan.h"
#include "scene/topics.h"
#include "support/bodies.h"

#define BEAD "[sphere bead]\nradius = 10 um\nmaterial = pmma\n"

static struct test_bodies scene;
static struct syrisc_scan scan;

static int clear(void **state)
{
    (void)state;
    syrisc_scan_clear(&scan);
    test_bodies_clear(&scene);
    scene = (struct test_bodies){0};
    return 0;
}

static bool read_scan(const char *text, double exposure)
{
    clear(NULL);
    const struct syrisc_section *section;
    assert_ok(test_bodies_read(&scene, text) &&
              syrisc_document_single(scene.document, "scan", &section, &test_error));
    const struct syrisc_loader loader = {scene.catalogue, &scene.inputs, &scene.warnings};
    return syrisc_scan_read(&scan, section, &scene.bodies, exposure, 7, &loader, &test_error);
}

/* In micrometres, `delay` after the middle of the frame. */
static void assert_placed(enum syrisc_frame_kind kind, size_t number, double delay, size_t body, double x,
                          double y, double z)
{
    struct syrisc_frame frame = syrisc_scan_frame(&scan, kind, number);
    syrisc_scan_place(&scan, &frame, frame.time + delay, scene.poses);
    assert_near(scene.poses[body].position[0] * 1e6, x, 1e-9);
    assert_near(scene.poses[body].position[1] * 1e6, y, 1e-9);
    assert_near(scene.poses[body].position[2] * 1e6, z, 1e-9);
}

static size_t instants(enum syrisc_frame_kind kind, const struct syrisc_trajectory *beam)
{
    struct syrisc_frame frame = syrisc_scan_frame(&scan, kind, 0);
    size_t count;
    return syrisc_scan_instants(&scan, &frame, beam, 1e-6, 1e-3, INFINITY, &count, &test_error) ? count : 0;
}

static void tomography_turns_about_y(void **state)
{
    (void)state;
    assert_ok(read_scan(BEAD
                        "position = 0, 5, 20 um\n[box wall]\nsize = 1, 1, 1 um\nposition = 0, 0, 9 um\n"
                        "material = pmma\nstage = off\n[scan]\ntype = tomography\nframes = 4\nflats = 2\n"
                        "darks = 3\naxis_offset = 3 um\nrepeats = 2\npause = 10 s",
                        0.5));
    assert_memory_equal(scan.counts, ((size_t[]){8, 2, 3}), sizeof scan.counts);
    assert_placed(SYRISC_PROJECTION, 2, 0.2, 0, 23, 5, 0);
    assert_placed(SYRISC_PROJECTION, 6, 0, 0, 23, 5, 0);
    assert_placed(SYRISC_PROJECTION, 2, 0, 1, 0, 0, 9);
    assert_near(syrisc_scan_frame(&scan, SYRISC_PROJECTION, 6).time, 13, 1e-12);
    assert_near(syrisc_scan_frame(&scan, SYRISC_FLAT, 1).time, -0.5, 1e-12);
    assert_near(syrisc_scan_frame(&scan, SYRISC_DARK, 0).time, -2.5, 1e-12);
    assert_int_equal(instants(SYRISC_PROJECTION, NULL), 1);
}

static void a_continuous_helix_runs_from_frame_into_frame(void **state)
{
    (void)state;
    assert_ok(read_scan(BEAD
                        "position = 0, 0, 20 um\n[scan]\ntype = tomography\nframes = 8\nrange = 2 turns\n"
                        "feed = 40 um\nrotation = continuous\ninterval = 2 s",
                        1));
    assert_placed(SYRISC_PROJECTION, 0, 0, 0, 0, -40, 20);
    assert_placed(SYRISC_PROJECTION, 0, 2, 0, 20, -30, 0);
    assert_placed(SYRISC_PROJECTION, 1, 0, 0, 20, -30, 0);
    /* The far side, 30 um out, covers an eighth of a turn; the bounding box reaches a little further. */
    assert_in_range(instants(SYRISC_PROJECTION, NULL), 24, 30);
    assert_int_equal(instants(SYRISC_FLAT, NULL), 1);
}

static void laminography_leans_the_axis_towards_the_beam(void **state)
{
    (void)state;
    assert_ok(read_scan(BEAD "position = 10, 8, 0 um\n[scan]\ntype = laminography\nframes = 4\ntilt = 30 deg",
                        NAN));
    assert_placed(SYRISC_PROJECTION, 0, 0, 0, 10, 4 * sqrt(3), 4);
    assert_placed(SYRISC_PROJECTION, 1, 0, 0, 0, 4 * sqrt(3) + 5, 4 - 5 * sqrt(3));
}

static void a_grating_steps_at_every_angle_and_in_flats(void **state)
{
    (void)state;
    assert_ok(read_scan(BEAD "position = 0, 0, 20 um\n[box bar]\nsize = 1, 1, 1 um\nrotation = 0, 0, 90 deg\n"
                             "material = au\nstage = off\n[scan]\ntype = tomography\nframes = 2\nflats = 1\n"
                             "darks = 1\ngrating = bar\nperiod = 4 um\nsteps = 5\nperiods = 2",
                        NAN));
    assert_memory_equal(scan.counts, ((size_t[]){10, 5, 1}), sizeof scan.counts);
    assert_placed(SYRISC_PROJECTION, 8, 0, 0, 20, 0, 0);
    assert_placed(SYRISC_PROJECTION, 8, 0, 1, 0, 4.8, 0);
    assert_placed(SYRISC_FLAT, 3, 0, 1, 0, 4.8, 0);
    assert_near(syrisc_scan_frame(&scan, SYRISC_FLAT, 3).value, 4.8e-6, 1e-18);
}

static void jitter_has_its_width_and_depends_on_the_frame_alone(void **state)
{
    (void)state;
    assert_ok(read_scan(BEAD "[scan]\ntype = tomography\nframes = 4000\njitter = 2, 0, 0 um", NAN));
    double sum = 0, squares = 0, last = syrisc_scan_frame(&scan, SYRISC_PROJECTION, 3999).position[0];
    for (size_t i = 0; i < 4000; i++) {
        double x = syrisc_scan_frame(&scan, SYRISC_PROJECTION, i).position[0] * 1e6;
        sum += x;
        squares += x * x;
    }
    assert_near(sum / 4000, 0, 0.13);
    assert_near(sqrt(squares / 4000), 2, 0.09);
    assert_placed(SYRISC_PROJECTION, 3999, 0, 0, last * 1e6, 0, 0);
}

static void sub_steps_follow_the_speed_across_the_beam(void **state)
{
    (void)state;
#define MOVING BEAD "trajectory = way\n[trajectory way]\n"
    assert_ok(read_scan(MOVING "velocity = 30, 40, 900 um/s", 1));
    assert_int_equal(instants(SYRISC_PROJECTION, NULL), 50);
    assert_int_equal(instants(SYRISC_FLAT, NULL), 1);
    const struct syrisc_trajectory *beam = syrisc_trajectories_find(scene.trajectories, "way", &test_error);
    assert_int_equal(instants(SYRISC_FLAT, beam), 50);
    assert_int_equal(instants(SYRISC_DARK, beam), 1);
    assert_ok(read_scan(MOVING "velocity = 30, 40, 0 um/s", 0.1));
    assert_int_equal(instants(SYRISC_PROJECTION, NULL), 5);
    /* Whole cycles end where they began. The top speed is 2 pi f A. */
    assert_ok(read_scan(MOVING "amplitude = 1, 0, 0 um\nfrequency = 512 Hz", 1));
    assert_relative((double)instants(SYRISC_PROJECTION, NULL), 2 * M_PI * 512, 0.03);
    assert_ok(read_scan(MOVING "velocity = 1, 0, 0 m/s", 1));
    assert_refused(instants(SYRISC_PROJECTION, NULL), "shorten the exposure");
    assert_ok(
        read_scan(MOVING "velocity = 1, 0, 0 m/s\n[scan]\ntype = time_series\nframes = 2\nsubsteps = 9", 1));
    assert_int_equal(instants(SYRISC_PROJECTION, NULL), 9);
}

static void a_sweep_sets_one_key_or_one_component(void **state)
{
    (void)state;
    assert_ok(read_scan(BEAD
                        "position = 1, 2, 3 m\n[scan]\ntype = sweep\nkey = bead.position\ncomponent = y\n"
                        "values = 25 to 75 step 25 cm\nflats = 2",
                        1));
    assert_memory_equal(scan.counts, ((size_t[]){3, 6, 0}), sizeof scan.counts);
    struct syrisc_frame frame = syrisc_scan_frame(&scan, SYRISC_PROJECTION, 1);
    assert_true(frame.time == 0 && syrisc_scan_frame(&scan, SYRISC_FLAT, 3).value == frame.value);
    scan.find_key = syrisc_scene_key;
    struct syrisc_document *copy = syrisc_document_copy(scene.document, &test_error);
    assert_ok(copy && syrisc_scan_apply_sweep(&scan, &frame, copy, &test_error));
    assert_string_equal(syrisc_section_find(copy->sections, "position")->value, "1, 0.5, 3 m");
    syrisc_document_destroy(copy);
}

static void bad_scans_are_refused(void **state)
{
    (void)state;
#define SCAN(keys) BEAD "[scan]\n" keys
    assert_refused(read_scan(SCAN("frames = 3"), NAN), "type = tomography");
    assert_refused(read_scan(SCAN("type = tomograpy"), NAN), "did you mean tomography?");
    assert_refused(read_scan(SCAN("type = tomography\nframes = 0"), NAN), "greater than 0");
    assert_refused(read_scan(SCAN("type = tomography\nframes = 1e6\nrepeats = 1e6"), NAN), "at most");
    assert_refused(read_scan(SCAN("type = tomography\nframes = 2\ninterval = 1 ms"), 1), "exposure of 1 s");
    assert_refused(read_scan(SCAN("type = tomography\nframes = 2\nrotation = continuous"), NAN), "exposure");
    assert_refused(read_scan(SCAN("type = time_series\nframes = 2"), NAN), "interval");
    assert_refused(read_scan(SCAN("type = stepping"), NAN), "grating");
    assert_refused(read_scan(SCAN("type = stepping\ngrating = baed\nsteps = 4"), NAN), "did you mean bead?");
    assert_refused(read_scan(SCAN("type = stepping\ngrating = bead\nsteps = 4"), NAN), "no period");
    assert_refused(read_scan(SCAN("type = sweep\nkey = radius\nvalues = 1"), NAN), "SECTION.KEY");
    assert_refused(read_scan(SCAN("type = sweep\nkey = bead.position.x\ncomponent = y\nvalues = 1"), NAN),
                   "leave component out");
    assert_refused(read_scan(SCAN("type = sweep\nkey = bead.radius\nvalues = 1 ell"), NAN), "unknown unit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tomography_turns_about_y),
        cmocka_unit_test(a_continuous_helix_runs_from_frame_into_frame),
        cmocka_unit_test(laminography_leans_the_axis_towards_the_beam),
        cmocka_unit_test(a_grating_steps_at_every_angle_and_in_flats),
        cmocka_unit_test(jitter_has_its_width_and_depends_on_the_frame_alone),
        cmocka_unit_test(sub_steps_follow_the_speed_across_the_beam),
        cmocka_unit_test(a_sweep_sets_one_key_or_one_component),
        cmocka_unit_test(bad_scans_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, clear);
}
