/* Bodies from the user's own code, against the built-in sphere. */
#include "support/bodies.h"

#define UM 1e-6
#define PLACE "position = 2, -1, 3 um\nrotation = 10, 20, 30 deg\n"
#define HOST "[box host]\nsize = 14, 30, 12 um\nmaterial = pmma\n"
#define GUEST "material = al\ninside = host\n" PLACE
#define KERNEL "[kernel]\nfile = ball.cl\nsize = 20, 20, 20 um\n"
#define CALLBACK "[callback ball]\nsize = 20, 20, 20 um\n"

static bool ball(void *user, const double *rays, size_t count, double *thickness)
{
    double radius = *(const double *)user;
    for (size_t i = 0; i < count; i++, rays += 8) {
        double middle = -(rays[0] * rays[3] + rays[1] * rays[4] + rays[2] * rays[5]);
        double miss = rays[0] * rays[0] + rays[1] * rays[1] + rays[2] * rays[2] - middle * middle;
        double reach = sqrt(fmax(radius * radius - miss, 0));
        thickness[i] =
            radius < 0 ? NAN : fmax(fmin(middle + reach, rays[7]) - fmax(middle - reach, rays[6]), 0);
    }
    return radius != 0;
}

static void attach_ball(struct test_bodies *scene, double *radius)
{
    struct syrisc_attachment callback = {.name = "ball", .callback = ball, .user = radius};
    assert_ok(syrisc_inputs_attach(&scene->inputs, &callback, &test_error));
}

/* In a slab, with diverging rays, and jutting out of a host. */
static void check_like_a_sphere(struct test_bodies *scene)
{
    struct syrisc_view view = test_view(400, 300, 0.07 * UM);
    view.diverges = true;
    view.source[2] = -200 * UM;
    view.near = -2 * UM;
    double *expected = test_project(HOST "[sphere]\nradius = 9 um\n" GUEST, &view), *maps;
    assert_ok(maps = test_bodies_project(scene, &view));
    for (int i = 0; i < 2 * 400 * 300; i++)
        assert_near(maps[i], expected[i], 1e-5 * UM);
    free(maps);
    free(expected);
    test_bodies_clear(scene);
}

static void a_callback_gives_the_thickness(void **state)
{
    (void)state;
    struct test_bodies scene = {0};
    attach_ball(&scene, &(double){9 * UM});
    assert_ok(test_bodies_read(&scene, HOST CALLBACK GUEST));
    check_like_a_sphere(&scene);
}

static void a_callback_may_fail(void **state)
{
    (void)state;
    test_bodies_refused(CALLBACK "material = al\n", "syrisc_scene_attach_callback");
    double radius = -1;
    struct test_bodies scene = {0};
    struct syrisc_view view = test_view(4, 4, UM);
    attach_ball(&scene, &radius);
    assert_ok(test_bodies_read(&scene, CALLBACK "material = al\n"));
    assert_refused(test_bodies_project(&scene, &view), "must be finite");
    radius = 0;
    assert_null(test_bodies_project(&scene, &view));
    assert_int_equal(test_error.status, SYRISC_CANCELLED);
    test_bodies_clear(&scene);
}

static void a_kernel_gives_the_thickness(void **state)
{
    (void)state;
    test_write_text(
        "ball.cl",
        "coord thickness(struct ray ray, global const coord *parameters)\n{\n"
        "    coord r = parameters[0] * parameters[1] * parameters[2] / COORD_PI;\n"
        "    return span_length(span_within_unit(ray_span(ray), ray.origin / r, ray.direction / r));\n}\n");
    struct test_bodies scene = {0};
    assert_ok(test_bodies_read(&scene, HOST KERNEL "parameters = 3 um, 6, 90 deg\n" GUEST));
    check_like_a_sphere(&scene);
}

static void faults_in_a_kernel_are_bad_input(void **state)
{
    (void)state;
    test_write_text(
        "ball.cl",
        "coord thickness(struct ray ray, global const coord *parameters)\n{\n    return radius;\n}\n");
    test_bodies_refused(KERNEL "material = al\nparameters = 1, two\n", "\"two\" is no number");
    struct test_bodies scene = {0};
    struct syrisc_view view = test_view(4, 4, UM);
    assert_ok(test_bodies_read(&scene, KERNEL "material = al\n"));
    assert_refused(test_bodies_project(&scene, &view), "radius");
    assert_non_null(strstr(test_error.message, "scene.ini:2"));
    test_bodies_clear(&scene);
    test_write_text("ball.cl", "coord path(struct ray ray) { return 0; }\n");
    test_bodies_refused(KERNEL "material = al\n", "must define coord thickness");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_callback_gives_the_thickness),
        cmocka_unit_test(a_callback_may_fail),
        cmocka_unit_test(a_kernel_gives_the_thickness),
        cmocka_unit_test(faults_in_a_kernel_are_bad_input),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
