/* Dense packings of spheres, and random ellipsoids and fibres. */
#include "bodies/grains.h"
#include "support/bodies.h"

#include <stdio.h>

#define UM 1e-6

static void spheres_pack_to_sixty_percent(void **state)
{
    (void)state;
    static const struct {
        int count;
        const char *keys;
    } cases[] = {{3867, "size = 30, 30, 30 um"},
                 {1146, "size = 20, 20, 20 um\nseed = 3"},
                 {2700, "size = 30, 30, 30 um\ncontainer = capillary\nradius_spread = 0.35 um"}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(cases); i++) {
        char text[256];
        snprintf(text, sizeof text, "[spheres]\nmaterial = al\nradius = 1 um\ncount = %d\n%s\n",
                 cases[i].count, cases[i].keys);
        struct test_bodies scene = {0};
        assert_ok(test_bodies_read(&scene, text));
        const struct syrisc_balls *balls = scene.bodies.items[0].shape;
        double volume = 0, half = balls->size[0] / 2 + 1e-8 * UM;
        for (const struct syrisc_ball *a = balls->items; a < balls->items + balls->item_count; a++) {
            const double *at = a->centre;
            volume += 4 * M_PI / 3 * pow(a->radius, 3);
            double aside = balls->container ? hypot(at[0], at[2]) : fmax(fabs(at[0]), fabs(at[2]));
            assert_true(fmax(aside, fabs(at[1])) + a->radius <= half);
            for (const struct syrisc_ball *b = balls->items; b < a; b++) {
                double x = at[0] - b->centre[0], y = at[1] - b->centre[1], z = at[2] - b->centre[2];
                if (sqrt(x * x + y * y + z * z) < a->radius + b->radius - 1e-8 * UM)
                    test_fail("two spheres overlap");
            }
        }
        assert_near(volume / syrisc_container_volume(balls), 0.6, 0.008);
        test_bodies_clear(&scene);
    }
}

/* The values are those of the first release. */
static void loose_packings_stay_as_they_were(void **state)
{
    (void)state;
    struct syrisc_view view = test_view(2, 1, 11 * UM);
    double *maps =
        test_project("[spheres]\nmaterial = al\ncount = 600\nradius = 3 um\nradius_spread = 1 um\n"
                     "density_spread = 20 %\ncontainer = capillary\nsize = 70, 70, 70 um\nseed = 7\n",
                     &view);
    assert_relative(maps[0], 1.6890004e-05, 1e-6);
    assert_relative(maps[1], 2.2433978e-05, 1e-6);
    free(maps);
}

/* With `adds`, what two share counts twice. The tracer is told that they may overlap, so that it looks. */
static void grains_have_their_volume_and_keep_apart(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        double volume;
        bool overlaps;
    } cases[] = {
        {"[ellipsoids]\ncount = 300\nradii = 3, 2, 1.5 um\nsize = 28, 28, 28 um\n", 300 * 4 * M_PI / 3 * 9,
         false},
        {"[ellipsoids]\ncount = 100\nradii = 4, 1, 4 um\ntilt = 20 deg\ncontainer = capillary\nsize = 34, "
         "30, 34 um\n",
         100 * 4 * M_PI / 3 * 16, false},
        {"[fibres]\ncount = 80\nradius = 1 um\nlength = 20 um\nsize = 30, 30, 30 um\n", 80 * M_PI * 20,
         false},
        {"[fibres]\ncount = 135\nradius = 1 um\nlength = 30 um\ntilt = 0 deg\ncontainer = capillary\nsize = "
         "30, 30, 30 um\n",
         135 * M_PI * 30, false},
        {"[fibres]\ncount = 80\nradius = 2 um\nlength = 20 um\nsize = 30, 30, 30 um\noverlap = on\n",
         80 * M_PI * 80, true},
        {"[spheres]\ncount = 300\nradius = 3 um\nsize = 30, 30, 30 um\noverlap = on\n", 300 * M_PI * 36,
         true},
    };
    struct syrisc_view view = test_view(130, 130, 0.41 * UM);
    for (size_t i = 0; i < SYRISC_COUNT_OF(cases); i++) {
        double *maps[2], volumes[2] = {0};
        for (int adds = 0; adds < 2; adds++) {
            char text[512];
            snprintf(text, sizeof text, "%smaterial = al\nrotation = 20, 30, 10 deg\nadds = %d\n",
                     cases[i].text, adds);
            struct test_bodies scene = {0};
            assert_ok(test_bodies_read(&scene, text));
            struct syrisc_balls *balls = scene.bodies.items[0].shape;
            for (int axis = 0; axis < 3; axis++)
                assert_true(fmax(balls->tree.bounds.high[axis], -balls->tree.bounds.low[axis]) <=
                            balls->size[axis] / 2 + 1e-8 * UM);
            balls->overlap = true;
            test_act_as_gpu(adds && i == 2);
            assert_ok(maps[adds] = test_bodies_project(&scene, &view));
            test_act_as_gpu(false);
            for (int sample = 0; sample < 130 * 130; sample++)
                volumes[adds] += maps[adds][sample] / UM * 0.41 * 0.41;
            test_bodies_clear(&scene);
        }
        assert_relative(volumes[1], cases[i].volume, 3e-3);
        for (int sample = 0; !cases[i].overlaps && sample < 130 * 130; sample++)
            assert_near(maps[0][sample], maps[1][sample], 1e-5 * UM);
        assert_true(!cases[i].overlaps || volumes[0] < 0.8 * volumes[1]);
        free(maps[0]);
        free(maps[1]);
    }
}

static void impossible_grains_are_refused(void **state)
{
    (void)state;
#define FIBRES "[fibres]\nmaterial = al\nradius = 1 um\nsize = 10, 10, 10 um\n"
    test_bodies_refused(FIBRES "count = 3\nlength = 30 um\n", "too small");
    test_bodies_refused(FIBRES "count = 3000\nlength = 5 um\n", "overlap = on");
    test_bodies_refused(FIBRES "count = 3\nlength = 5 um\ntilt = 120 deg\n", "every way");
    test_bodies_refused(FIBRES "count = 3\nlength = 5 um\noverlap = on\ngap = 1 um\n", "no gap");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spheres_pack_to_sixty_percent),
        cmocka_unit_test(loose_packings_stay_as_they_were),
        cmocka_unit_test(grains_have_their_volume_and_keep_apart),
        cmocka_unit_test(impossible_grains_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
