/* Solids that share space, against a reference that cuts each ray at every surface and asks who fills each
 * part. Lengths are in micrometres. */
#include "base/hash.h"
#include "support/bodies.h"

#include <stdio.h>

#define UM 1e-6
enum { MOST_SOLIDS = 2000, MATERIALS = 3, WIDTH = 37, HEIGHT = 19 };
static const char *const material_names[] = {"pmma", "al", "cu", "vacuum"};

/* What lies in a box and an ellipsoid, but not in a smaller one. */
struct solid {
    size_t body;
    double centre[3], halves[3], radii[3], hollow; /* the hole's share of the radii */
    double volume, density;
};

static struct model {
    struct solid solids[MOST_SOLIDS];
    struct {
        int material, host;
        bool adds;
    } bodies[200];
    size_t solid_count, body_count;
    struct syrisc_string text;
    uint64_t random;
} model;

static double draw(double low, double high)
{
    return low + (high - low) * syrisc_random_uniform(&model.random);
}

static struct solid *add_solid(double half, double radius)
{
    assert_true(model.solid_count < MOST_SOLIDS);
    struct solid *solid = &model.solids[model.solid_count++];
    *solid = (struct solid){.body = model.body_count,
                            .halves = {half, half, half},
                            .radii = {radius, radius, radius},
                            .volume = isinf(half) ? 4 * M_PI / 3 * pow(radius, 3) : pow(2 * half, 3),
                            .density = 1};
    return solid;
}

#define WRITE(...) syrisc_string_printf(&model.text, __VA_ARGS__)

static void write_list(const char *type, size_t first, bool has_densities)
{
    struct syrisc_string rows = {0};
    for (const struct solid *ball = model.solids + first; ball < model.solids + model.solid_count; ball++) {
        syrisc_string_printf(&rows, "%.17g %.17g %.17g %.17g", ball->centre[0], ball->centre[1],
                             ball->centre[2], ball->radii[0]);
        syrisc_string_printf(&rows, has_densities ? " %.17g\n" : "\n", ball->density);
    }
    char name[32], *text = syrisc_string_finish(&rows, &test_error);
    snprintf(name, sizeof name, "list%zu.txt", model.body_count);
    test_write_text(name, text);
    free(text);
    WRITE("[%s b%zu]\nfile = %s\nunit = 1 um\n", type, model.body_count, name);
}

static void add_spheres(int count, double spread, double depth)
{
    size_t first = model.solid_count;
    for (int i = 0; i < count; i++) {
        struct solid *ball = add_solid(INFINITY, draw(1.5, 7));
        for (int axis = 0; axis < 3; axis++)
            ball->centre[axis] = (axis < 2 ? spread : depth) * draw(-1, 1);
        ball->density = draw(0.5, 1.5);
    }
    write_list("spheres", first, true);
}

enum kind { SHELL, ELLIPSOID, BOX, TUBE, ROD, MESH, SPHERES, METABALLS, FILTER, KINDS };

static void add_sized_shape(enum kind kind, double size, double other)
{
    size_t name = model.body_count;
    if (kind == SPHERES) {
        add_spheres(12, 9, 9);
        return;
    }
    struct solid *solid =
        kind == BOX || kind == MESH || kind == FILTER ? add_solid(size, INFINITY) : add_solid(INFINITY, size);
    if (kind == SHELL) {
        solid->hollow = 0.6;
        solid->volume *= 1 - pow(0.6, 3);
        WRITE("[sphere b%zu]\nradius = %.17g um\ninner_radius = %.17g um\n", name, size, 0.6 * size);
    } else if (kind == ELLIPSOID) {
        solid->radii[0] = other;
        solid->volume *= other / size;
        WRITE("[ellipsoid b%zu]\nradii = %.17g, %.17g, %.17g um\n", name, other, size, size);
    } else if (kind == BOX) {
        solid->halves[2] = other;
        solid->volume *= other / size;
        WRITE("[box b%zu]\nsize = %.17g, %.17g, %.17g um\n", name, 2 * size, 2 * size, 2 * other);
    } else if (kind == TUBE) {
        solid->radii[1] = INFINITY;
        solid->halves[1] = other;
        solid->hollow = 0.5;
        solid->volume = 0.75 * M_PI * size * size * 2 * other;
        WRITE("[cylinder b%zu]\nradius = %.17g um\ninner_radius = %.17g um\nlength = %.17g um\n", name, size,
              size / 2, 2 * other);
    } else if (kind == ROD) {
        solid->radii[1] = INFINITY;
        solid->volume = 1e20 * size * size;
        WRITE("[cylinder b%zu]\nradius = %.17g um\n", name, size);
    } else if (kind == MESH) {
        WRITE("[mesh b%zu]\nfile = cube.obj\nunit = %.17g um\n", name, size);
    } else if (kind == FILTER) {
        solid->halves[0] = solid->halves[1] = INFINITY;
        WRITE("[filter b%zu]\nthickness = %.17g um\nstage = on\n", name, 2 * size);
    } else {
        /* Too far apart to blend. */
        struct solid *second = add_solid(INFINITY, 2);
        second->centre[2] = 2 * size + 4.5;
        solid->volume = second->volume += solid->volume;
        write_list("metaballs", model.solid_count - 2, false);
    }
}

static void add_shape(enum kind kind)
{
    double size = draw(3, 11);
    add_sized_shape(kind, size, draw(3, 11));
}

static void finish_body(int material, int host, bool adds)
{
    model.bodies[model.body_count].material = material;
    model.bodies[model.body_count].host = host;
    model.bodies[model.body_count++].adds = adds;
    WRITE("material = %s\n%s", material_names[material], adds ? "adds = on\n" : "");
    if (host >= 0)
        WRITE("inside = b%d\n", host);
}

static bool is_within(size_t guest, size_t host)
{
    int at = model.bodies[guest].host;
    while (at >= 0 && at != (int)host)
        at = model.bodies[at].host;
    return at >= 0;
}

/* Just below the smallest solid of its host; infinite outside all solids. */
static double size_limit(size_t body)
{
    int host = model.bodies[body].host;
    if (host < 0)
        return INFINITY;
    double limit = size_limit((size_t)host);
    for (size_t i = 0; !model.bodies[host].adds && i < model.solid_count; i++)
        if (model.solids[i].body == (size_t)host)
            limit = fmin(limit, model.solids[i].volume);
    return limit * (1 - 1e-9);
}

static bool displaces(const struct solid *a, const struct solid *b)
{
    bool a_adds = model.bodies[a->body].adds;
    if (is_within(a->body, b->body) || model.bodies[b->body].adds)
        return is_within(a->body, b->body);
    double a_size = fmin(a_adds ? INFINITY : a->volume, size_limit(a->body)),
           b_size = fmin(b->volume, size_limit(b->body));
    if (a_size != b_size)
        return a_size < b_size;
    return a->body == b->body || a->volume == b->volume ? a > b : a_adds || a->volume < b->volume;
}

struct span {
    double start, end;
};

static struct span span_in(const struct solid *solid, double share, const double origin[3],
                           const double direction[3])
{
    struct span span = {-INFINITY, INFINITY};
    double a = 0, b = 0, c = -share * share;
    for (int axis = 0; axis < 3; axis++) {
        double from = origin[axis] / UM - solid->centre[axis], rate = direction[axis],
               radius = solid->radii[axis];
        double low = (-solid->halves[axis] - from) / rate, high = (solid->halves[axis] - from) / rate;
        span = (struct span){fmax(span.start, fmin(low, high)), fmin(span.end, fmax(low, high))};
        a += rate * rate / (radius * radius);
        b += from * rate / (radius * radius);
        c += from * from / (radius * radius);
    }
    double root = sqrt(fmax(b * b - a * c, 0));
    return a == 0 ? span : (struct span){fmax(span.start, (-b - root) / a), fmin(span.end, (-b + root) / a)};
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void reference(const struct test_bodies *scene, const struct syrisc_view *view, long x, long y,
                      double *paths)
{
    static struct span hulls[MOST_SOLIDS], holes[MOST_SOLIDS];
    static double cuts[4 * MOST_SOLIDS];
    static const struct solid *here[MOST_SOLIDS];
    double origin[3], direction[3];
    test_ray(view, &(struct syrisc_pose){.rotation = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}, x, y, origin,
             direction);
    double near = view->near / direction[2] / UM, far = view->far / direction[2] / UM;
    size_t count = 0;
    for (size_t i = 0; i < model.solid_count; i++) {
        test_ray(view, &scene->poses[model.solids[i].body], x, y, origin, direction);
        hulls[i] = span_in(&model.solids[i], 1, origin, direction);
        holes[i] = model.solids[i].hollow
                       ? span_in(&model.solids[i], model.solids[i].hollow, origin, direction)
                       : (struct span){0};
        const double ends[] = {hulls[i].start, hulls[i].end, holes[i].start, holes[i].end};
        for (int end = 0; hulls[i].start < hulls[i].end && end < 4; end++)
            cuts[count++] = fmin(fmax(ends[end], near), far);
    }
    qsort(cuts, count, sizeof *cuts, compare);
    for (size_t cut = 1; cut < count; cut++) {
        double middle = (cuts[cut - 1] + cuts[cut]) / 2;
        size_t found = 0;
        for (size_t i = 0; cuts[cut] > cuts[cut - 1] && i < model.solid_count; i++)
            if (middle > hulls[i].start && middle < hulls[i].end &&
                !(middle > holes[i].start && middle < holes[i].end))
                here[found++] = &model.solids[i];
        for (size_t i = 0; i < found; i++) {
            size_t other = 0;
            while (other < found && !displaces(here[other], here[i]))
                other++;
            if (other == found)
                paths[model.bodies[here[i]->body].material] += here[i]->density * (cuts[cut] - cuts[cut - 1]);
        }
    }
}

static int material_number(const struct test_bodies *scene, size_t map)
{
    size_t body = 0;
    while (scene->bodies.items[body].materials[0] != scene->layer.materials[map])
        body++;
    return model.bodies[body].material;
}

/* With the kernels of a CPU and of a GPU. Clears the model. */
static void check_model(struct syrisc_view view, double turn)
{
    struct test_bodies scene = {.precision = SYRISC_DOUBLE};
    char *text = syrisc_string_finish(&model.text, &test_error);
    assert_ok(test_bodies_read(&scene, text));
    for (size_t i = 0; i < model.body_count; i++) {
        double position[3], angles[3];
        for (int axis = 0; axis < 3; axis++) {
            position[axis] = turn * draw(-7, 7) * UM;
            angles[axis] = turn * draw(-0.7, 0.7);
        }
        scene.poses[i] = syrisc_pose_make(position, angles);
    }
    double *maps[2];
    for (int gpu = 0; gpu < 2; gpu++) {
        test_act_as_gpu(gpu);
        assert_ok(maps[gpu] = test_bodies_project(&scene, &view));
    }
    test_act_as_gpu(false);
    long samples = view.count[0] * view.count[1];
    for (long i = 0; i < samples; i++) {
        double paths[MATERIALS + 1] = {0};
        reference(&scene, &view, i % view.count[0], i / view.count[0], paths);
        for (size_t map = 0; map < scene.layer.material_count; map++)
            for (int gpu = 0; gpu < 2; gpu++)
                if (!(fabs(maps[gpu][map * samples + i] / UM - paths[material_number(&scene, map)]) < 1e-7))
                    test_fail("sample %ld of map %zu is %.9g, not %.9g (gpu %d) in\n%s", i, map,
                              maps[gpu][map * samples + i] / UM, paths[material_number(&scene, map)], gpu,
                              text);
    }
    free(maps[0]);
    free(maps[1]);
    free(text);
    test_bodies_clear(&scene);
    model = (struct model){.random = model.random};
}

static struct syrisc_view draw_view(int round)
{
    struct syrisc_view view = test_view(WIDTH, HEIGHT, 0.93 * UM);
    view.diverges = round % 2;
    memcpy(view.source, (double[]){3 * UM, -2 * UM, -4000 * UM}, sizeof view.source);
    if (round % 3 == 0) {
        view.near = draw(-9, 3) * UM;
        view.far = view.near + 8 * UM;
    }
    return view;
}

/* Oclgrind is slow. */
static int affordable(int usual)
{
    return strstr(syrisc_queue_info(test_queue())->name, "Oclgrind") ? usual / 6 : usual;
}

/* Every scene has these, so that all share one compiled kernel. */
static void add_one_of_each(void)
{
    for (enum kind kind = MESH; kind <= METABALLS; kind++) {
        add_shape(kind);
        finish_body((int)draw(0, MATERIALS + 1), -1, false);
    }
}

static void random_solids_fill_space_once(void **state)
{
    (void)state;
    for (int round = 0; round < affordable(120); round++) {
        add_one_of_each();
        for (int more = round % 7; more > 0; more--) {
            enum kind kind = (enum kind)draw(0, KINDS);
            add_shape(kind);
            int host = draw(0, 1) < 0.3 ? (int)draw(0, (double)model.body_count) : -1;
            finish_body((int)draw(0, MATERIALS + 1), host, kind == FILTER || draw(0, 1) < 0.15);
        }
        struct syrisc_view view = draw_view(round);
        view.source[2] = -90 * UM;
        check_model(view, 1);
    }
}

/* Pores that keep clear of each other. */
static void add_lattice(double spacing)
{
    size_t first = model.solid_count;
    for (int i = 0; i < 125; i++) {
        struct solid *ball = add_solid(INFINITY, spacing * draw(0.1, 0.3));
        for (int axis = 0, rest = i; axis < 3; axis++, rest /= 5)
            ball->centre[axis] = spacing * (rest % 5 - 2 + draw(-0.15, 0.15));
        ball->density = draw(0.5, 1.5);
    }
    write_list("spheres", first, true);
}

/* On fine grids, most tiles see solids that lie apart or within each other, and some see them cross. */
static void nested_solids_fill_space_once(void **state)
{
    (void)state;
    for (int round = 0; round < affordable(60); round++) {
        double size = 40;
        while (size > 6) {
            enum kind kind = (enum kind)draw(0, ROD + 1);
            add_sized_shape(kind, size, size * draw(0.7, 1.5));
            finish_body((int)draw(0, MATERIALS + 1), -1, false);
            if (kind == TUBE) {
                add_sized_shape(ROD, size /= 2, 0);
                finish_body((int)draw(0, MATERIALS), -1, false);
            }
            size *= draw(0.4, 0.9);
        }
        add_lattice(draw(0.5, 4));
        finish_body(round % MATERIALS, -1, false);
        struct syrisc_view view = draw_view(round);
        view.count[0] = 75;
        view.count[1] = 11;
        view.source[2] = round % 4 == 1 ? -300 * UM : view.source[2];
        for (int axis = 0; axis < 2; axis++) {
            view.pitch[axis] = draw(0.005, 0.15) * UM;
            view.origin[axis] = draw(-1, 1) * draw(0, 30) * UM;
        }
        check_model(view, round % 5 ? 0.3 : 0);
    }
}

static void any_number_of_solids_along_a_ray(void **state)
{
    (void)state;
    for (int round = 1; round < 3; round++) {
        add_one_of_each();
        add_spheres(affordable(1500), 4, 3000);
        finish_body(0, -1, false);
        add_solid(3000, INFINITY);
        WRITE("[mesh b%zu]\nfile = cube.obj\nunit = 3000 um\n", model.body_count);
        finish_body(1, -1, false);
        for (int i = 0; i < affordable(60); i++) {
            add_shape(i % 2 ? MESH : SHELL);
            finish_body(i % MATERIALS, -1, false);
        }
        struct syrisc_view view = draw_view(round);
        view.count[0] = view.count[1] = 5;
        view.first[0] = 15;
        view.first[1] = 7;
        view.source[2] = -9000 * UM;
        check_model(view, 0.001);
    }
}

static void any_number_of_solids_at_a_point(void **state)
{
    (void)state;
    for (int alike = 0; alike < 2; alike++) {
        add_one_of_each();
        add_spheres(affordable(400), 1, 1);
        for (size_t i = 0; alike && i < (size_t)affordable(300); i++)
            add_solid(INFINITY, 1)->density = 1 + (double)i / 300;
        finish_body(0, -1, false);
        if (alike) {
            for (size_t i = model.solid_count - affordable(300); i < model.solid_count; i++)
                model.solids[i].body++;
            write_list("spheres", model.solid_count - affordable(300), true);
            finish_body(1, -1, false);
        }
        check_model(test_view(5, 3, 0.7 * UM), 0.01);
    }
}

/* Maps of the bodies on the stage, and of the others, add up to those of all. */
static void a_sample_displaces_what_is_off_the_stage(void **state)
{
    (void)state;
    struct test_bodies scene = {0};
    assert_ok(test_bodies_read(
        &scene, "[sphere]\nradius = 9 um\nmaterial = al\n"
                "[cylinder bath]\nradius = 12 um\nmaterial = water\nstage = off\nposition = 5, 0, 0 um\n"
                "[box pin]\nsize = 4, 30, 4 um\nmaterial = cu\nstage = off\n"));
    struct syrisc_view view = test_view(WIDTH, HEIGHT, UM);
    double *all, *sample, *others;
    assert_ok(all = test_bodies_project(&scene, &view));
    scene.layer.body_count = 1;
    assert_ok(sample = test_bodies_project(&scene, &view));
    scene.layer.bodies++;
    scene.layer.body_count = 2;
    assert_ok(others = test_bodies_project(&scene, &view));
    scene.layer.bodies--;
    assert_near(sample[WIDTH * HEIGHT / 2], 14 * UM, 1e-5 * UM);
    assert_near(sample[3 * WIDTH * HEIGHT / 2], -14 * UM, 1e-5 * UM);
    for (int i = 0; i < 3 * WIDTH * HEIGHT; i++)
        assert_near(sample[i] + others[i], all[i], 1e-5 * UM);
    free(all);
    free(sample);
    free(others);
    test_bodies_clear(&scene);
}

/* Its edge is sampled at 50 nm, where single precision would be off by micrometres. */
static void a_large_cylinder_keeps_its_edge(void **state)
{
    (void)state;
    struct syrisc_view view = test_view(64, 2, 50e-9);
    view.first[0] = 1000000;
    for (int diverges = 0; diverges < 2; diverges++) {
        view.diverges = diverges;
        view.source[2] = -175;
        double *maps =
            test_project("[cylinder]\nradius = 50 mm\ninner_radius = 48 mm\nmaterial = pmma\n", &view);
        for (long i = 0; i < 64; i++) {
            double x = view.origin[0] + (double)(view.first[0] + i) * 50e-9,
                   miss = diverges ? x / hypot(1, x / 175) : x;
            double chord = 2 * sqrt(fmax((0.05 - miss) * (0.05 + miss), 0));
            assert_relative(maps[i], chord, 1e-7);
            assert_true((chord > 0) == (i < 32));
        }
        free(maps);
    }
}

static int write_cube(void **state)
{
    (void)state;
    test_write_text("cube.obj",
                    "v -1 -1 -1\nv -1 -1 1\nv -1 1 -1\nv -1 1 1\nv 1 -1 -1\nv 1 -1 1\nv 1 1 -1\nv 1 1 1\n"
                    "f 1 2 4 3\nf 5 7 8 6\nf 1 5 6 2\nf 3 4 8 7\nf 1 3 7 5\nf 2 6 8 4\n");
    model.random = 11;
    return 0;
}

int main(int count, char **arguments)
{
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_solids_fill_space_once),
        cmocka_unit_test(nested_solids_fill_space_once),
        cmocka_unit_test(any_number_of_solids_along_a_ray),
        cmocka_unit_test(any_number_of_solids_at_a_point),
        cmocka_unit_test(a_sample_displaces_what_is_off_the_stage),
        cmocka_unit_test(a_large_cylinder_keeps_its_edge),
    };
    return cmocka_run_group_tests(tests, write_cube, NULL);
}
