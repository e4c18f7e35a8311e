/* Lists and random packings of spheres and metaballs. */
#include "bodies/balls.h"
#include "support/bodies.h"

#define UM 1e-6
#define PACKING "[spheres]\nmaterial = pmma\nradius = 3 um\nradius_spread = 1 um\ndensity_spread = 20 %\n"
#define LIST "[spheres]\nmaterial = pmma\nfile = list.csv\n"

static const struct syrisc_balls *balls_of(const struct test_bodies *scene)
{
    return scene->bodies.items[0].shape;
}

static void packings_keep_their_distance(void **state)
{
    (void)state;
    struct test_bodies scene = {0};
    assert_ok(test_bodies_read(&scene, PACKING
                               "count = 600\ncontainer = capillary\nsize = 70, 90, 70 um\ngap = 0.3 um\n"));
    const struct syrisc_balls *balls = balls_of(&scene);
    assert_int_equal(balls->item_count, 600);
    for (size_t i = 0; i < balls->item_count; i++) {
        const struct syrisc_ball *a = &balls->items[i];
        assert_true(hypot(a->centre[0], a->centre[2]) + a->radius <= 35 * UM);
        assert_true(fabs(a->centre[1]) + a->radius <= 45 * UM);
        assert_near(a->density, 1, 0.2);
        for (const struct syrisc_ball *b = balls->items; b < a; b++)
            assert_true(hypot(hypot(a->centre[0] - b->centre[0], a->centre[1] - b->centre[1]),
                              a->centre[2] - b->centre[2]) >= a->radius + b->radius + 0.2999 * UM);
    }
    assert_near(balls->least_radius, 2 * UM, 0.05 * UM);
    assert_near(balls->greatest_radius, 4 * UM, 0.05 * UM);
    assert_near(balls->greatest_density, 1.2, 0.01);
    test_bodies_clear(&scene);
}

static void the_seed_decides_the_packing(void **state)
{
    (void)state;
    struct syrisc_view view = test_view(16, 16, 3 * UM);
    double *first = test_project(PACKING "count = 100\nsize = 50, 50, 50 um\n", &view);
    double *again = test_project(PACKING "count = 100\nsize = 50, 50, 50 um\n", &view);
    double *other = test_project(PACKING "count = 100\nsize = 50, 50, 50 um\nseed = 1\n", &view);
    assert_memory_equal(first, again, 256 * sizeof *first);
    assert_memory_not_equal(first, other, 256 * sizeof *first);
    free(first);
    free(again);
    free(other);
}

static double sum_of_chords(const struct syrisc_balls *balls, const double origin[3],
                            const double direction[3])
{
    double sum = 0;
    for (const struct syrisc_ball *ball = balls->items; ball < balls->items + balls->item_count; ball++) {
        double along = 0, square = 0;
        for (int axis = 0; axis < 3; axis++) {
            along += (ball->centre[axis] - origin[axis]) * direction[axis];
            square += (ball->centre[axis] - origin[axis]) * (ball->centre[axis] - origin[axis]);
        }
        double depth = ball->radius * ball->radius - square + along * along;
        sum += depth > 0 ? 2 * ball->density * sqrt(depth) : 0;
    }
    return sum;
}

static void both_kernels_sum_every_sphere(void **state)
{
    (void)state;
    struct test_bodies scene = {0};
    assert_ok(
        test_bodies_read(&scene, PACKING "count = 1500\nsize = 90, 70, 150 um\nrotation = 20, 35, 10 deg\n"));
    for (int round = 0; round < 4; round++) {
        test_act_as_gpu(round / 2);
        struct syrisc_view view = test_view(45, 37, 0.7 * UM);
        view.diverges = round % 2;
        view.source[2] = -300 * UM;
        view.first[0] = 20;
        double *maps;
        assert_ok(maps = test_bodies_project(&scene, &view));
        for (long i = 0; i < 45 * 37; i++) {
            double origin[3], direction[3];
            test_ray(&view, scene.poses, i % 45, i / 45, origin, direction);
            assert_near(maps[i], sum_of_chords(balls_of(&scene), origin, direction), 3e-5 * UM);
        }
        free(maps);
    }
    test_act_as_gpu(false);
    test_bodies_clear(&scene);
}

static void titles_name_columns_and_units(void **state)
{
    (void)state;
    static const char *const files[][2] = {
        {"1 2 3 4\n", LIST "unit = 1 um\n"},
        {"x,y,z,r\n1,2,3,4\n", LIST "unit = 1 um\n"},
        {"id;Diameter (nm);Z (mm);Y (µm);X (um)\r\n7;8000;0,003;2;1\r\n", LIST},
        {"# Pores\n# centre_x_um centre_y_um centre_z_um radius/um x_error\n1 2 3 4 9\n", LIST},
        {"x [um],y [um],z [um],r [um],relative density [%]\n1,2,3,4,100\n", LIST "unit = 1 um\n"},
    };
    for (size_t i = 0; i < SYRISC_COUNT_OF(files); i++) {
        test_write_text("list.csv", files[i][0]);
        struct test_bodies scene = {0};
        assert_ok(test_bodies_read(&scene, files[i][1]));
        const struct syrisc_ball *ball = balls_of(&scene)->items;
        for (int axis = 0; axis < 3; axis++)
            assert_relative(ball->centre[axis], (axis + 1) * UM, 1e-12);
        assert_relative(ball->radius, 4 * UM, 1e-12);
        assert_relative(ball->density, 1.0, 1e-12);
        assert_int_equal(scene.inputs.files.count, 1);
        test_bodies_clear(&scene);
    }
}

static void a_list_may_be_an_array(void **state)
{
    (void)state;
    static const double rows[2][4] = {{0, 0, -9, 4}, {0, 0, 9, 3}};
    struct syrisc_attachment array = {
        .name = "pores", .data = rows, .sample = SYRISC_FLOAT64, .width = 4, .height = 2, .depth = 1};
    struct test_bodies scene = {0};
    assert_ok(syrisc_inputs_attach(&scene.inputs, &array, &test_error));
    assert_ok(test_bodies_read(&scene, "[spheres]\nmaterial = pmma\nfile = memory:pores\nunit = 1 um\n"));
    struct syrisc_view view = test_view(1, 1, UM);
    double *maps;
    assert_ok(maps = test_bodies_project(&scene, &view));
    assert_relative(maps[0], 14 * UM, 1e-6);
    free(maps);
    test_bodies_clear(&scene);
}

static void bad_lists_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"1 2 3 4\n", LIST, "unit = 1 um"},
        {"x,y,z,r\n1,2,3,4\n1,2,3,-4\n", LIST "unit = 1 um\n", "list.csv:3: the radius must be positive"},
        {"x,y,w,r\n1,2,3,4\n", LIST "unit = 1 um\n", "no column has the title z"},
        {"x,y,z,r,radius\n1,2,3,4,8\n", LIST "unit = 1 um\n", "give the same quantity"},
        {"x [mm],y [mm],z [mm],r [mm]\n1,2,3,4\n", LIST "unit = 1 um\n", "the key unit says"},
        {"x [keV],y,z,r\n1,2,3,4\n", LIST "unit = 1 um\n", "no known unit of length"},
        {"x,y,z,r,density [g/cm3]\n1,2,3,4,1.2\n", LIST "unit = 1 um\n", "relative"},
        {"1 2 3 4 5 6\n", LIST "unit = 1 um\n", "6 columns without titles"},
        {"# Centres and diameters of the pores\n1 2 3 4\n", LIST "unit = 1 um\n", "speaks of a diameter"},
        {"1 2 3e300 4\n", LIST "unit = 1 um\n", "out of range"},
        {"1 2 3 4 5\n", "[metaballs]\nmaterial = pmma\nfile = list.csv\nunit = 1 um\n", "densities"},
        {"1 2 3 4\n", LIST "count = 3\n", "for random balls"},
        {"", PACKING "count = 10\n", "size is missing"},
        {"", PACKING "count = 10\nsize = 50, 5, 50 um\n", "too small"},
        {"", PACKING "count = 1000\nsize = 50, 50, 50 um\n", "would fill"},
        {"", PACKING "count = 20\nsize = 16, 16, 16 um\n", "no room"},
        {"", PACKING "count = 99000000\nsize = 1, 1, 1 m\n", "limit"},
        {"", PACKING "count = 10\nsize = 50, 50, 60 um\ncontainer = capillary\n", "must be equal"},
    };
    for (size_t i = 0; i < SYRISC_COUNT_OF(cases); i++) {
        test_write_text("list.csv", cases[i][0]);
        test_bodies_refused(cases[i][1], cases[i][2]);
    }
}

/* Two balls 2.2 radii apart have a neck, where each gives half the field. */
static void metaballs_blend_anywhere_along_the_beam(void **state)
{
    (void)state;
    struct syrisc_view view = test_view(1, 1, UM);
    test_write_text("list.csv", "-11 0 1000 10\n11 0 1000 10\n");
    double *maps = test_project("[metaballs]\nmaterial = pmma\nfile = list.csv\nunit = 1 um\n", &view);
    assert_relative(maps[0], 2 * sqrt(400 - 121 - 300 / sqrt(2)) * UM, 1e-6);
    free(maps);
}

static void a_ray_may_meet_any_number_of_metaballs(void **state)
{
    (void)state;
    struct syrisc_string text = {0};
    for (int i = 0; i < 300; i++)
        syrisc_string_printf(&text, "0 0 %d 1\n", 5 * i);
    /* So many balls in one place act as one whose field is as many times stronger. */
    for (int i = 0; i < 100; i++)
        syrisc_string_printf(&text, "0 0 -50 1\n");
    char *list = syrisc_string_finish(&text, &test_error);
    test_write_text("list.csv", list);
    free(list);
    struct syrisc_view view = test_view(1, 1, UM);
    double *maps = test_project("[metaballs]\nmaterial = pmma\nfile = list.csv\nunit = 1 um\n", &view);
    assert_relative(maps[0], (600 + 2 * sqrt(4 - 0.3)) * UM, 1e-6);
    free(maps);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packings_keep_their_distance),
        cmocka_unit_test(the_seed_decides_the_packing),
        cmocka_unit_test(both_kernels_sum_every_sphere),
        cmocka_unit_test(titles_name_columns_and_units),
        cmocka_unit_test(a_list_may_be_an_array),
        cmocka_unit_test(bad_lists_are_refused),
        cmocka_unit_test(metaballs_blend_anywhere_along_the_beam),
        cmocka_unit_test(a_ray_may_meet_any_number_of_metaballs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
