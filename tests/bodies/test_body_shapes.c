/* Every kind against a definition of its inside, along whose rays the host marches. */
#include "base/hash.h"
#include "support/bodies.h"

#include <stdio.h>

#define UM 1e-6
#define REACH 48.0 /* um; no test body goes further along a ray */
enum { WIDTH = 19, HEIGHT = 14, SAMPLES = WIDTH * HEIGHT, STEPS = 500 };

/* The density of the scene's material with this index at a point, which is given in um. */
typedef double density_function(const double p[3], int material);

struct shape {
    const char *name, *text;
    density_function *density;
};

static double squared(double x)
{
    return x * x;
}

static bool in_ball(const double p[3], double x, double y, double z, double radius)
{
    return squared(p[0] - x) + squared(p[1] - y) + squared(p[2] - z) < squared(radius);
}

static bool in_box(const double p[3], double x, double y, double z)
{
    return fabs(p[0]) < x / 2 && fabs(p[1]) < y / 2 && fabs(p[2]) < z / 2;
}

static bool in_bar(double x, double period, double duty)
{
    return x / period - floor(x / period) < duty;
}

static double lens_density(const double p[3], double square)
{
    double z = fabs(p[2] - 9 * fmax(fmin(round(p[2] / 9), 1), -1));
    return z < fmin(square, 100) / (2 * 15) + 0.5;
}

static const double listed[][5] = {{-5, 1, 2, 6, 1}, {5, -2, -3, 5, 0.5}, {3, 6, 9, 3, 2}};

static double listed_density(const double p[3])
{
    double sum = 0;
    for (size_t i = 0; i < SYRISC_COUNT_OF(listed); i++)
        sum += listed[i][4] * in_ball(p, listed[i][0], listed[i][1], listed[i][2], listed[i][3]);
    return sum;
}

/* Twenty balls on a helix, enough for a tree of several levels. */
static void helix_ball(int i, double ball[4])
{
    memcpy(ball, (double[]){7 * cos(0.9 * i), 7 * sin(0.9 * i), i - 9.5, 1.5 + 0.5 * (i % 4)},
           4 * sizeof *ball);
}

static double helix[20][4];

static bool in_blend(const double p[3])
{
    double field = 0;
    for (size_t i = 0; i < SYRISC_COUNT_OF(helix); i++) {
        const double *ball = helix[i];
        double depth = 4 * squared(ball[3]) - squared(p[0] - ball[0]) - squared(p[1] - ball[1]) -
                       squared(p[2] - ball[2]);
        field += depth > 0 ? squared(depth / (3 * squared(ball[3]))) : 0;
    }
    return field >= 1;
}

static double nested_density(const double p[3], int material)
{
    double radius = hypot(p[0], p[2]);
    if (in_ball(p, 6, 2, 1, 6))
        return material == 2;
    if (radius > 4 && radius < 7 && fabs(p[1]) < 15)
        return material == 1;
    return material == 0 && in_box(p, 20, 18, 16);
}

#define DENSITY(name, expression)                                                                            \
    static double name(const double p[3], int material)                                                      \
    {                                                                                                        \
        (void)material;                                                                                      \
        return expression;                                                                                   \
    }

DENSITY(shell, in_ball(p, 0, 0, 0, 10) && !in_ball(p, 0, 0, 0, 6))
DENSITY(tube, hypot(p[0], p[2]) < 8 && hypot(p[0], p[2]) > 5 && fabs(p[1]) < 9)
DENSITY(rod, hypot(p[0], p[2]) < 6)
DENSITY(block, in_box(p, 20, 11, 7))
DENSITY(egg, squared(p[0] / 12) + squared(p[1] / 7) + squared(p[2] / 4) < 1)
DENSITY(prism, in_box(p, 20, 14, 8) && p[2] + 4 < 8 * (p[0] + 10) / 20)
DENSITY(sheet, fabs(p[2]) < 3)
DENSITY(pinhole, fabs(p[2]) < 3 && hypot(p[0], p[1]) > 7)
DENSITY(slit, fabs(p[2]) < 3 && fabs(p[0]) > 4)
DENSITY(stop, in_box(p, 14, 9, 6))
DENSITY(lines, fabs(p[2]) < 6 && in_bar(p[0], 4, 0.3))
DENSITY(grid, in_box(p, 22, 17, 12) && (in_bar(p[0], 4, 0.3) || in_bar(p[1], 5, 0.4)))
DENSITY(checkerboard, fabs(p[2]) < 6 && in_bar(p[0], 6, 0.5) == in_bar(p[1], 6, 0.5))
DENSITY(round_lens, lens_density(p, squared(p[0]) + squared(p[1])))
DENSITY(line_lens, lens_density(p, squared(p[1])))
DENSITY(rings,
        fabs(p[2]) < 4 && hypot(p[0], p[1]) < 13 && !in_bar(squared(p[0]) + squared(p[1]), 2 * 26, 0.5))
DENSITY(strips, in_box(p, 26, INFINITY, 8) && in_bar(squared(p[0]), 2 * 26, 0.5))
DENSITY(star, fabs(p[2]) < 4 && hypot(p[0], p[1]) < 13 && hypot(p[0], p[1]) > 2 &&
                  in_bar(atan2(p[1], p[0]), 2 * M_PI / 7, 0.5))
DENSITY(list, listed_density(p))
DENSITY(blend, in_blend(p))
DENSITY(bitten, in_ball(p, 0, 0, 0, 10) && !in_ball(p, 7, 1, 3, 5))
DENSITY(pierced, hypot(p[0], p[2]) < 3 ? material == 1 : material == 0 && in_box(p, 20, 11, 9))
DENSITY(merged, in_box(p, 20, 18, 16) && !in_ball(p, -3, 0, 0, 5) && !in_ball(p, 3, 1, 1, 4))
DENSITY(drilled, hypot(p[0], p[2]) < 3 ? 0 : listed_density(p))
DENSITY(embedded, material ? listed_density(p) : in_box(p, 18, 20, 12) && listed_density(p) == 0)
DENSITY(carved, in_ball(p, 0, 0, 0, 9) && !in_blend(p))

#define PMMA "material = pmma\n"
#define VOID "material = vacuum\n"
#define LIST "[spheres list]\nfile = list.csv\n"
#define BLEND "[metaballs]\nfile = helix.txt\nunit = 1 um\n"
#define HOST(size) "[box host]\nsize = " size " um\n" PMMA

static const struct shape shapes[] = {
    {"sphere", "[sphere]\nradius = 10 um\ninner_radius = 6 um\n" PMMA, shell},
    {"tube", "[cylinder]\nradius = 8 um\ninner_radius = 5 um\nlength = 18 um\n" PMMA, tube},
    {"rod", "[cylinder]\nradius = 6 um\n" PMMA, rod},
    {"box", "[box]\nsize = 20, 11, 7 um\n" PMMA, block},
    {"ellipsoid", "[ellipsoid]\nradii = 12, 7, 4 um\n" PMMA, egg},
    {"wedge", "[wedge]\nsize = 20, 14, 8 um\n" PMMA, prism},
    {"filter", "[filter]\nthickness = 6 um\n" PMMA, sheet},
    {"pinhole", "[aperture]\nshape = circle\nsize = 14 um\nthickness = 6 um\n" PMMA, pinhole},
    {"slit", "[aperture]\nshape = slit\nsize = 8 um\nthickness = 6 um\n" PMMA, slit},
    {"beam stop", "[aperture]\nsize = 14, 9 um\nstop = on\nthickness = 6 um\n" PMMA, stop},
    {"lines", "[grating]\nperiod = 4 um\nduty = 0.3\nthickness = 12 um\n" PMMA, lines},
    {"grid",
     "[grating]\npattern = grid\nperiod = 4, 5 um\nduty = 0.3, 0.4\nthickness = 12 um\nsize = 22, 17 "
     "um\n" PMMA,
     grid},
    {"checkerboard", "[grating]\npattern = checkerboard\nperiod = 6 um\nthickness = 12 um\n" PMMA,
     checkerboard},
    {"lens", "[lens]\nradius = 15 um\naperture = 20 um\nweb = 1 um\ncount = 3\nspacing = 9 um\n" PMMA,
     round_lens},
    {"line lens",
     "[lens]\nradius = 15 um\naperture = 20 um\nweb = 1 um\ncount = 3\nspacing = 9 um\nfocus = y\n" PMMA,
     line_lens},
    {"zone plate", "[zone_plate]\ndiameter = 26 um\nouter_zone = 1 um\nthickness = 8 um\n" PMMA, rings},
    {"linear zone plate",
     "[zone_plate]\ndiameter = 26 um\nouter_zone = 1 um\nthickness = 8 um\nfocus = x\ncentre = filled\n" PMMA,
     strips},
    {"Siemens star",
     "[siemens_star]\nradius = 13 um\ninner_radius = 2 um\nspokes = 7\nthickness = 8 um\n" PMMA, star},
    {"spheres", LIST PMMA, list},
    {"metaballs", BLEND PMMA, blend},
    {"a bubble at the surface",
     "[sphere drop]\nradius = 10 um\n" PMMA
     "[sphere]\nradius = 5 um\nposition = 7, 1, 3 um\ninside = drop\n" VOID,
     bitten},
    {"a fibre through a box", HOST("20, 11, 9") "[cylinder]\nradius = 3 um\nmaterial = al\ninside = host\n",
     pierced},
    {"a guest that juts out of a hollow guest",
     HOST("20, 18, 16") "[cylinder tube]\nradius = 7 um\ninner_radius = 4 um\nlength = 30 um\nmaterial = "
                        "al\ninside = host\n"
                        "[sphere]\nradius = 6 um\nposition = 6, 2, 1 um\nmaterial = cu\ninside = tube\n",
     nested_density},
    {"merged bubbles",
     HOST("20, 18, 16") "[sphere a]\nradius = 5 um\nposition = -3, 0, 0 um\ninside = host\n" VOID
                        "[sphere b]\nradius = 4 um\nposition = 3, 1, 1 um\ninside = a\n" VOID,
     merged},
    {"a bore through spheres", LIST PMMA "[cylinder]\nradius = 3 um\ninside = list\n" VOID, drilled},
    {"spheres in a box", HOST("18, 20, 12") "[spheres]\nfile = list.csv\nmaterial = al\ninside = host\n",
     embedded},
    {"metaballs in a sphere", "[sphere drop]\nradius = 9 um\n" PMMA BLEND "inside = drop\n" VOID, carved},
};

struct line {
    const struct shape *shape;
    double origin[3], direction[3];
    int material;
};

static double density_at(const struct line *line, double t)
{
    double p[3];
    for (int axis = 0; axis < 3; axis++)
        p[axis] = line->origin[axis] / UM + t * line->direction[axis];
    return line->shape->density(p, line->material);
}

static double integrate(const struct line *line, double a, double b, double at_a, double at_b)
{
    if (at_a == at_b || b - a < 1e-9)
        return at_a * (b - a);
    double middle = (a + b) / 2, at_middle = density_at(line, middle);
    return integrate(line, a, middle, at_a, at_middle) + integrate(line, middle, b, at_middle, at_b);
}

static double march(const struct line *line, int steps)
{
    double sum = 0, step = 2 * REACH / steps, before = 0;
    for (int i = 0; i < steps; i++) {
        double t = i * step - REACH, after = density_at(line, t + step);
        sum += integrate(line, t, t + step, before, after);
        before = after;
    }
    return sum * UM;
}

/* Marching misses slivers that are thinner than its step, so a ray that seems wrong is marched again in finer
 * ones. */
static void check_against_marching(const struct shape *shape, const struct syrisc_view *view,
                                   const struct syrisc_pose *pose, const double *maps, size_t materials)
{
    for (size_t material = 0; material < materials; material++) {
        int covered = 0;
        for (long i = 0; i < SAMPLES; i++) {
            struct line line = {.shape = shape, .material = (int)material};
            test_ray(view, pose, i % WIDTH, i / WIDTH, line.origin, line.direction);
            double expected = march(&line, STEPS), actual = maps[material * SAMPLES + i];
            for (int steps = 30 * STEPS; steps < 30000 * STEPS && fabs(actual - expected) > 1e-5 * UM;
                 steps *= 30)
                expected = march(&line, steps);
            assert_near(actual, expected, 1e-5 * UM);
            assert_true(actual >= 0);
            covered += expected > 0;
        }
        assert_true(covered > 10);
    }
}

static void check_slabs_add_up(struct test_bodies *scene, struct syrisc_view view, const double *whole)
{
    static const double cuts[] = {-INFINITY, -6 * UM, -3 * UM, 0, 0.7 * UM, 4 * UM, INFINITY};
    size_t count = scene->layer.material_count * SAMPLES;
    double sum[3 * SAMPLES] = {0};
    for (size_t slab = 0; slab + 1 < SYRISC_COUNT_OF(cuts); slab++) {
        view.near = cuts[slab];
        view.far = cuts[slab + 1];
        double *part;
        assert_ok(part = test_bodies_project(scene, &view));
        for (size_t i = 0; i < count; i++)
            sum[i] += part[i];
        free(part);
    }
    for (size_t i = 0; i < count; i++)
        assert_near(sum[i], whole[i], 1e-5 * UM);
}

static void check_window_agrees(struct test_bodies *scene, struct syrisc_view view, const double *whole)
{
    enum { LEFT = 5, TOP = 3, WIDE = 9, TALL = 7 };
    view = (struct syrisc_view){{view.first[0] + LEFT, view.first[1] + TOP},
                                {WIDE, TALL},
                                {view.origin[0], view.origin[1]},
                                {view.pitch[0], view.pitch[1]},
                                view.diverges,
                                {view.source[0], view.source[1], view.source[2]},
                                view.near,
                                view.far,
                                .is_section = false};
    double *window;
    assert_ok(window = test_bodies_project(scene, &view));
    for (size_t material = 0; material < scene->layer.material_count; material++)
        for (int y = 0; y < TALL; y++)
            assert_memory_equal(window + (material * TALL + y) * WIDE,
                                whole + (material * HEIGHT + TOP + y) * WIDTH + LEFT, WIDE * sizeof *window);
    free(window);
}

static struct syrisc_pose random_pose(uint64_t *random)
{
    double position[3], angles[3];
    for (int axis = 0; axis < 3; axis++) {
        position[axis] = (4 * syrisc_random_uniform(random) - 2) * UM;
        angles[axis] = (2 * syrisc_random_uniform(random) - 1) * (axis == 2 ? M_PI : 0.6);
    }
    return syrisc_pose_make(position, angles);
}

/* At rest and at random poses, with parallel and with strongly diverging rays. */
static void matches_its_definition(void **state)
{
    const struct shape *shape = *state;
    uint64_t random = syrisc_hash_text(1, shape->name);
    struct test_bodies scene = {0};
    assert_ok(test_bodies_read(&scene, shape->text));
    for (int round = 0; round < 4; round++) {
        struct syrisc_view view = {{-9, -7},
                                   {WIDTH, HEIGHT},
                                   {0.113 * UM, 0.271 * UM},
                                   {1.53 * UM, 1.71 * UM},
                                   round % 2,
                                   {3 * UM, -2 * UM, -90 * UM},
                                   -INFINITY,
                                   INFINITY,
                                   .is_section = false};
        struct syrisc_pose pose = round < 2 ? syrisc_pose_identity() : random_pose(&random);
        for (size_t i = 0; i < scene.bodies.count; i++)
            scene.poses[i] = syrisc_pose_compose(&pose, &scene.bodies.items[i].rest);
        double *maps;
        assert_ok(maps = test_bodies_project(&scene, &view));
        check_against_marching(shape, &view, &pose, maps, scene.layer.material_count);
        check_slabs_add_up(&scene, view, maps);
        check_window_agrees(&scene, view, maps);
        free(maps);
    }
    test_bodies_clear(&scene);
}

static int write_lists(void **state)
{
    (void)state;
    test_write_text("list.csv",
                    "x [um],y [um],z [um],radius [um],density\n-5,1,2,6,1\n5,-2,-3,5,0.5\n3,6,9,3,2\n");
    char text[2048];
    int length = 0;
    for (int i = 0; i < (int)SYRISC_COUNT_OF(helix); i++) {
        helix_ball(i, helix[i]);
        length += snprintf(text + length, sizeof text - length, "%.17g %.17g %.17g %.17g\n", helix[i][0],
                           helix[i][1], helix[i][2], helix[i][3]);
    }
    test_write_text("helix.txt", text);
    return 0;
}

int main(void)
{
    struct CMUnitTest tests[SYRISC_COUNT_OF(shapes)];
    for (size_t i = 0; i < SYRISC_COUNT_OF(shapes); i++)
        tests[i] = (struct CMUnitTest){
            .name = shapes[i].name, .test_func = matches_its_definition, .initial_state = (void *)&shapes[i]};
    return cmocka_run_group_tests(tests, write_lists, NULL);
}
