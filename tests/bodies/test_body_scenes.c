/* Reading and placing bodies, what planning learns of them, and the edges of projection. */
#include "compute/kernel.h"
#include "support/bodies.h"

#define UM 1e-6
#define PMMA "material = pmma\n"
#define BALL(name) "[sphere " name "]\nradius = 5 um\n" PMMA
#define GRATING "[grating]\nperiod = 4 um\nthickness = 10 um\n" PMMA

static void groups_nest_and_move_with_the_stage(void **state)
{
    (void)state;
    struct test_bodies scene = {0};
    assert_ok(test_bodies_read(
        &scene, BALL("bead") "position = 1, 0, 0 um\ngroup = Inner\n"
                             "[group inner]\nposition = 10, 0, 0 um\nrotation = 0, 0, 90 deg\ngroup = outer\n"
                             "[group outer]\nposition = 0, 0, 100 um\n" BALL(
                                 "fixed") "position = 7, 0, 0 um\nstage = off\n"));
    struct syrisc_pose stage = syrisc_pose_make((double[3]){0}, (double[3]){0, M_PI / 2, 0});
    syrisc_bodies_place(&scene.bodies, 0, &stage, scene.poses);
    assert_near(scene.poses[0].position[0], 100 * UM, 1e-18);
    assert_near(scene.poses[0].position[1], 1 * UM, 1e-18);
    assert_near(scene.poses[0].position[2], -10 * UM, 1e-18);
    assert_near(scene.poses[3].position[0], 7 * UM, 1e-18);
    test_bodies_clear(&scene);
}

static void a_member_moves_with_its_moving_group(void **state)
{
    (void)state;
    struct test_bodies scene = {0};
    assert_ok(test_bodies_read(
        &scene, BALL("bead") "position = 1, 0, 0 um\ngroup = arm\ntrajectory = slide\n"
                             "[group arm]\nposition = 10, 0, 0 um\ntrajectory = swing\n"
                             "[trajectory slide]\nvelocity = 2, 0, 0 um/s\n"
                             "[trajectory swing]\nvelocity = 0, 0, 3 um/s\nspin = 0, 0, 45 deg/s\n"));
    struct syrisc_pose stage = syrisc_pose_identity();
    syrisc_bodies_place(&scene.bodies, 2, &stage, scene.poses);
    assert_near(scene.poses[0].position[0], 10 * UM, 1e-18);
    assert_near(scene.poses[0].position[1], 5 * UM, 1e-18);
    assert_near(scene.poses[0].position[2], 6 * UM, 1e-18);
    test_bodies_clear(&scene);
}

static void planes_and_the_stage_are_inherited(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        double distance;
        bool on_stage;
    } cases[] = {
        {BALL("a"), 0, true},
        {BALL("a") "distance = 1 m\n", 1, false},
        {GRATING, 0, false},
        {GRATING "stage = on\n", 0, true},
        {BALL("a") "inside = b\n" BALL("b") "distance = 1 m\n", 1, false},
        {BALL("a") "inside = b\n" BALL("b") "stage = off\n", 0, false},
        {BALL("a") "inside = b\nstage = on\n" BALL("b") "stage = off\n", 0, true},
        {BALL("a") "group = g\n[group g]\ndistance = 2 m\nstage = on\n", 2, true},
        {GRATING "group = g\n[group g]\n", 0, false},
        {GRATING "group = g\n[group g]\n" BALL("a") "group = g\n", 0, true},
    };
    for (size_t i = 0; i < SYRISC_COUNT_OF(cases); i++) {
        struct test_bodies scene = {0};
        assert_ok(test_bodies_read(&scene, cases[i].text));
        assert_near(scene.bodies.items[0].distance, cases[i].distance, 0);
        assert_int_equal(scene.bodies.items[0].on_stage, cases[i].on_stage);
        test_bodies_clear(&scene);
    }
}

static void bad_bodies_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"[sphere]\nradius = 5 um\n", "needs a material"},
        {"[sphere]\nradius = 5 um\nmaterial = pmmma\n", "scene.ini:3"},
        {BALL("a") "inner_radius = 5 um\n", "less than the radius"},
        {BALL("a") "inside = a\n", "cycle"},
        {BALL("a") "inside = b\n" BALL("b") "inside = a\n", "cycle"},
        {"[group a]\ngroup = b\n[group b]\ngroup = a\n", "cycle"},
        {BALL("drop") BALL("b") "inside = dorp\n", "did you mean drop"},
        {BALL("") BALL("") BALL("b") "inside = sphere\n", "sphere"},
        {BALL("a") BALL("b") "group = a\n", "not a group"},
        {"[group g]\n" BALL("b") "inside = g\n", "group = g"},
        {"[group g]\n" PMMA, "material"},
        {BALL("a") BALL("b") "inside = a\ndistance = 1 cm\n", "share the plane"},
        {BALL("a") BALL("b") "inside = a\nstage = off\n", "must be on it too"},
        {"[group g]\n" BALL("b") "group = g\nstage = off\n", "moves as one"},
        {BALL("a") "trajectory = nowhere\n", "nowhere"},
        {"[cylinder]\nradius = 5 um\nrotation = 90, 0, 0 deg\n" PMMA, "endless along the beam"},
        {GRATING "duty = 0.3, 0.5\n", "lines take one value"},
        {"[aperture]\nsize = 5 um\n" PMMA, "needs a thickness"},
        {"[lens]\nradius = 50 um\naperture = 400 um\nspacing = 0.5 mm\n" PMMA, "would overlap"},
        {"[zone_plate]\ndiameter = 1 um\nouter_zone = 1 um\nthickness = 1 um\n" PMMA, "zones"},
    };
    for (size_t i = 0; i < SYRISC_COUNT_OF(cases); i++)
        test_bodies_refused(cases[i][0], cases[i][1]);
}

static void nesting_is_limited_in_either_order(void **state)
{
    (void)state;
    for (int step = -1; step <= 1; step += 2) {
        struct syrisc_string string = {0};
        syrisc_string_printf(&string, "[group g%d]\n", step < 0 ? 0 : 1001);
        for (int i = 1; i <= 1000; i++)
            syrisc_string_printf(&string, "[group g%d]\ngroup = g%d\n", i, i + step);
        char *text = syrisc_string_finish(&string, &test_error);
        test_bodies_refused(text, "nest more than");
        free(text);
    }
}

static void detail_describes_what_rays_see(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        struct syrisc_detail um;
    } cases[] = {
        {BALL("a") "rotation = 10, 20, 30 deg\n", {.finest = {10, 10}, .radius = 5}},
        {BALL("a") "inner_radius = 4 um\n", {.finest = {1, 1}, .radius = 5}},
        {"[cylinder]\nradius = 5 um\n" PMMA, {.finest = {10, 0}, .radius = 5, .same_along = {false, true}}},
        {"[cylinder]\nradius = 5 um\nrotation = 60, 0, 90 deg\n" PMMA,
         {.finest = {0, 10}, .radius = 20, .same_along = {true, false}}},
        {"[cylinder]\nradius = 5 um\nlength = 30 um\nrotation = 90, 0, 0 deg\n" PMMA,
         {.finest = {10, 10}, .step = 30}},
        {"[box]\nsize = 3, 4, 5 um\n" PMMA, {.finest = {3, 4}, .step = 5}},
        {"[wedge]\nsize = 10, 20, 500 um\n" PMMA, {.finest = {10, 20}, .slope = 50, .step = 500}},
        {"[filter]\nthickness = 5 um\nrotation = 20, 30, 0 deg\n" PMMA, {.same_along = {true, true}}},
        {"[aperture]\nshape = slit\nsize = 8 um\n",
         {.finest = {8, 0}, .step = 1, .same_along = {false, true}}},
        {GRATING "duty = 0.75\n", {.finest = {1, 0}, .step = 10, .same_along = {false, true}}},
        {GRATING "rotation = 0, 0, 90 deg\n", {.finest = {0, 2}, .step = 10, .same_along = {true, false}}},
        {GRATING "rotation = 0, 0, 45 deg\n", {.finest = {2 * M_SQRT2, 2 * M_SQRT2}, .step = 10}},
        {GRATING "rotation = 0, 60, 0 deg\n", {.finest = {1, 0}, .step = 20, .same_along = {false, true}}},
        {"[lens]\nradius = 50 um\naperture = 200 um\ncount = 3\nfocus = x\n" PMMA,
         {.finest = {200, 0}, .slope = 12, .same_along = {false, true}}},
        {"[zone_plate]\ndiameter = 40 um\nouter_zone = 0.1 um\nthickness = 2 um\nrotation = 0, 0, 30 "
         "deg\n" PMMA,
         {.finest = {0.1, 0.1}, .step = 2}},
    };
    for (size_t i = 0; i < SYRISC_COUNT_OF(cases); i++) {
        struct test_bodies scene = {0};
        assert_ok(test_bodies_read(&scene, cases[i].text));
        struct syrisc_detail detail = syrisc_body_detail(scene.bodies.items, scene.poses);
        const struct syrisc_detail *expected = &cases[i].um;
        for (int axis = 0; axis < 2; axis++) {
            assert_relative(detail.finest[axis] / UM, expected->finest[axis], 1e-9);
            assert_int_equal(detail.same_along[axis], expected->same_along[axis]);
        }
        assert_relative(detail.radius / UM, expected->radius, 1e-9);
        assert_relative(detail.slope, expected->slope, 1e-9);
        assert_relative(detail.step / UM, expected->step, 1e-9);
        test_bodies_clear(&scene);
    }
}

static void only_filters_are_uniform(void **state)
{
    (void)state;
    struct test_bodies scene = {0};
    assert_ok(test_bodies_read(&scene, "[filter]\nthickness = 5 um\nrotation = 60, 0, 0 deg\n" PMMA GRATING
                                       "[aperture]\nsize = 5 um\n" BALL("a")));
    assert_relative(syrisc_body_uniform_thickness(scene.bodies.items, scene.poses), 10 * UM, 1e-12);
    for (size_t i = 1; i < scene.bodies.count; i++)
        assert_true(isnan(syrisc_body_uniform_thickness(&scene.bodies.items[i], &scene.poses[i])));
    test_bodies_clear(&scene);
}

/* Every second or tenth ray runs exactly along a face. */
static void rays_along_a_face_count_once(void **state)
{
    (void)state;
    struct syrisc_view view = test_view(401, 1, 0.1 * UM);
    double *bars = test_project("[grating]\nperiod = 0.4 um\nthickness = 1 um\n" PMMA, &view);
    double *boxes = test_project("[box a]\nsize = 3, 1, 1 um\nposition = -1.5, 0, 0 um\n" PMMA
                                 "[box b]\nsize = 1.4, 1, 1 um\nposition = 0.7, 0, 0 um\n" PMMA,
                                 &view);
    for (int i = 0; i < 401; i++) {
        assert_near(bars[i] / UM, i % 4 < 2, 1e-6);
        assert_near(boxes[i] / UM, i >= 170 && i < 214, 1e-6);
    }
    free(bars);
    free(boxes);
}

static void overlapping_guests_displace_their_host_once(void **state)
{
    (void)state;
    struct syrisc_view view = test_view(1, 1, UM);
    double *maps = test_project(BALL("drop") "[sphere a]\nradius = 4 um\nmaterial = al\ninside = drop\n"
                                             "[sphere b]\nradius = 3 um\nmaterial = al\ninside = drop\n",
                                &view);
    assert_relative(maps[0], 2 * UM, 1e-6);
    assert_relative(maps[1], 8 * UM, 1e-6);
    free(maps);
}

static void a_host_in_another_layer_is_still_displaced(void **state)
{
    (void)state;
    struct test_bodies scene = {.precision = syrisc_coord_precision(test_queue())};
    assert_ok(test_bodies_read(
        &scene, BALL("a") "inside = tank\nstage = on\n[filter tank]\nthickness = 1 mm\nmaterial = water\n"));
    scene.layer.body_count = 1;
    struct syrisc_view view = test_view(1, 1, UM);
    double *maps;
    assert_ok(maps = test_bodies_project(&scene, &view));
    double tolerance = scene.precision == SYRISC_DOUBLE ? 1e-14 : 1e-6;
    assert_relative(maps[0], 10 * UM, tolerance);
    assert_relative(maps[1], -10 * UM, tolerance);
    free(maps);
    test_bodies_clear(&scene);
}

static void views_meet_only_what_they_show(void **state)
{
    (void)state;
    struct test_bodies scene = {0};
    assert_ok(test_bodies_read(&scene, BALL("a") "position = 30, 0, 1000 um\n"));
    struct syrisc_view view = test_view(40, 40, UM);
    assert_false(syrisc_view_meets(&view, scene.bodies.items, scene.poses));
    view.diverges = true;
    view.source[2] = -1000 * UM;
    assert_true(syrisc_view_meets(&view, scene.bodies.items, scene.poses));
    view.far = 990 * UM;
    assert_false(syrisc_view_meets(&view, scene.bodies.items, scene.poses));
    test_bodies_clear(&scene);
}

static void a_very_wide_view_is_covered_once(void **state)
{
    (void)state;
    struct syrisc_view view = test_view(70001, 1, UM);
    double *maps = test_project("[filter]\nthickness = 5 um\n" PMMA, &view);
    for (int i = 0; i < 70001; i++)
        assert_relative(maps[i], 5 * UM, 1e-6);
    free(maps);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(groups_nest_and_move_with_the_stage),
        cmocka_unit_test(a_member_moves_with_its_moving_group),
        cmocka_unit_test(planes_and_the_stage_are_inherited),
        cmocka_unit_test(bad_bodies_are_refused),
        cmocka_unit_test(nesting_is_limited_in_either_order),
        cmocka_unit_test(detail_describes_what_rays_see),
        cmocka_unit_test(only_filters_are_uniform),
        cmocka_unit_test(rays_along_a_face_count_once),
        cmocka_unit_test(overlapping_guests_displace_their_host_once),
        cmocka_unit_test(a_host_in_another_layer_is_still_displaced),
        cmocka_unit_test(views_meet_only_what_they_show),
        cmocka_unit_test(a_very_wide_view_is_covered_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
