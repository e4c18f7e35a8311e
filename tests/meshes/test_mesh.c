#include "base/hash.h"
#include "support/bodies.h"

#include <limits.h>
#include <stdio.h>

/* Lengths are in units of the file, which are also pixels. Maps come back in them too. */
static const double UNIT = 1e-6, EXACT = 1e-9;
enum { SIDE = 65, PIXELS = SIDE * SIDE, MIDDLE = PIXELS / 2, MOST_TRIANGLES = 20000 };

static struct {
    double corners[MOST_TRIANGLES][3][3];
    size_t count;
} soup;
static struct test_bodies scene;
static struct syrisc_view view;
static double *map;

static int reset(void **state)
{
    (void)state;
    test_bodies_clear(&scene);
    test_act_as_gpu(false);
    free(map);
    map = NULL;
    soup.count = 0;
    view = test_view(SIDE, SIDE, UNIT);
    return 0;
}

static void add_triangle(const double *a, const double *b, const double *c)
{
    assert_true(soup.count < MOST_TRIANGLES);
    const double *corners[] = {a, b, c};
    for (int i = 0; i < 3; i++)
        memcpy(soup.corners[soup.count][i], corners[i], sizeof soup.corners[0][0]);
    soup.count++;
}

static void flip(size_t first, size_t count)
{
    for (size_t i = first; i < first + count; i++)
        for (int axis = 0; axis < 3; axis++) {
            double second = soup.corners[i][1][axis];
            soup.corners[i][1][axis] = soup.corners[i][2][axis];
            soup.corners[i][2][axis] = second;
        }
}

/* Centred on the beam's axis but for `x`, and outwards for a positive sense. Its last face is the far one. */
static void add_box(double x, double width, double near, double far, int sense)
{
    const double ends[3][2] = {{x - width / 2, x + width / 2}, {-width / 2, width / 2}, {near, far}};
    for (int face = 0; face < 6; face++) {
        int axis = face / 2, u = (axis + 1) % 3, v = (axis + 2) % 3;
        double quad[4][3];
        for (int i = 0; i < 4; i++) {
            quad[i][axis] = ends[axis][face % 2];
            quad[i][u] = ends[u][i == 1 || i == 2];
            quad[i][v] = ends[v][i >= 2];
        }
        add_triangle(quad[0], quad[1], quad[2]);
        add_triangle(quad[0], quad[2], quad[3]);
        if ((face % 2 == 0) == (sense > 0))
            flip(soup.count - 2, 2);
    }
}

/* Its seam and poles meet only to rounding. */
static void add_sphere(double radius, int rings)
{
    for (int i = 0; i < rings; i++)
        for (int j = 0; j < 2 * rings; j++) {
            double quad[4][3];
            for (int k = 0; k < 4; k++) {
                double polar = M_PI * (i + (k == 1 || k == 2)) / rings,
                       around = M_PI * (j + (k >= 2)) / rings;
                quad[k][0] = radius * sin(polar) * cos(around);
                quad[k][1] = radius * sin(polar) * sin(around);
                quad[k][2] = radius * cos(polar);
            }
            add_triangle(quad[0], quad[1], quad[2]);
            add_triangle(quad[0], quad[2], quad[3]);
        }
}

static bool read_scene(const char *file, const char *keys)
{
    test_bodies_clear(&scene);
    scene.precision = SYRISC_DOUBLE;
    struct syrisc_attachment array = {.name = "soup",
                                      .data = soup.corners,
                                      .sample = SYRISC_FLOAT64,
                                      .width = 3,
                                      .height = 3,
                                      .depth = soup.count};
    assert_ok(syrisc_inputs_attach(&scene.inputs, &array, &test_error));
    char text[2 * PATH_MAX];
    snprintf(text, sizeof text, "[mesh part]\nmaterial = pmma\nfile = %s\nunit = 1 um\n%s\n", file, keys);
    return test_bodies_read(&scene, text);
}

static void read_soup(void)
{
    assert_ok(read_scene("memory:soup", "origin = file"));
}

/* Returns the sum of the map. */
static double project(void)
{
    free(map);
    assert_ok(map = test_bodies_project(&scene, &view));
    double sum = 0;
    for (long i = 0; i < view.count[0] * view.count[1]; i++) {
        assert_true(isfinite(map[i]) && map[i] >= 0);
        sum += map[i] /= UNIT;
    }
    return sum;
}

static double middle_of_soup(void)
{
    read_soup();
    project();
    soup.count = 0;
    return map[MIDDLE];
}

/* The path in the convex body that the soup bounds, by clipping the ray with the plane of each face. */
static double convex_path(long x, long y)
{
    double origin[3], direction[3], centre[3] = {0}, plain[3], along[3];
    struct syrisc_pose identity = syrisc_pose_identity();
    test_ray(&view, &identity, x, y, plain, along);
    test_ray(&view, scene.poses, x, y, origin, direction);
    double least = view.near / along[2] / UNIT, greatest = view.far / along[2] / UNIT;
    for (size_t i = 0; i < 9 * soup.count; i++)
        centre[i % 3] += soup.corners[i / 9][i / 3 % 3][i % 3] / (3.0 * soup.count);
    for (size_t i = 0; i < soup.count; i++) {
        const double *a = soup.corners[i][0], *b = soup.corners[i][1], *c = soup.corners[i][2];
        double height = 0, rate = 0, inner = 0;
        for (int k = 0; k < 3; k++) {
            int u = (k + 1) % 3, v = (k + 2) % 3;
            double normal = (b[u] - a[u]) * (c[v] - a[v]) - (b[v] - a[v]) * (c[u] - a[u]);
            height += normal * (origin[k] / UNIT - a[k]);
            rate += normal * direction[k];
            inner += normal * (centre[k] - a[k]);
        }
        if (rate == 0 && height * inner < 0)
            return 0;
        if (rate * inner > 0)
            least = fmax(least, -height / rate);
        else if (rate * inner < 0)
            greatest = fmin(greatest, -height / rate);
    }
    return fmax(greatest - least, 0);
}

static void assert_convex(void)
{
    project();
    for (long i = 0; i < PIXELS; i++)
        assert_near(map[i], convex_path(i % SIDE, i / SIDE), EXACT);
}

static void rays_through_vertices_and_edges_count_once(void **state)
{
    (void)state;
    for (int i = 0; i < 8; i++)
        add_triangle((double[]){i & 1 ? 19 : -19, 0, 0}, (double[]){0, i & 2 ? 19 : -19, 0},
                     (double[]){0, 0, i & 4 ? 19 : -19});
    read_soup();
    for (int i = 0; i < 3 * 36; i++) {
        double angles[3] = {0};
        angles[i / 36] = i * M_PI / 18;
        scene.poses[0] = syrisc_pose_make((double[3]){0}, angles);
        assert_convex();
        if (i % 9 == 0)
            assert_near(map[MIDDLE], 38, EXACT);
    }
}

static double draw(uint64_t *random, double reach)
{
    return reach * (2 * syrisc_random_uniform(random) - 1);
}

static void random_tetrahedra_at_any_pose_in_any_view(void **state)
{
    uint64_t random = 5;
    for (int round = 0; round < 60; round++) {
        reset(state);
        double points[4][3], position[3], angles[3];
        for (int axis = 0; axis < 3; axis++) {
            for (int i = 0; i < 4; i++)
                points[i][axis] = draw(&random, 30);
            position[axis] = draw(&random, 10 * UNIT);
            angles[axis] = draw(&random, M_PI);
        }
        for (int i = 0; i < 4; i++) /* half of them face inwards */
            add_triangle(points[i], points[(i + 1) % 4], points[(i + 2) % 4]);
        read_soup();
        scene.poses[0] = syrisc_pose_make(position, angles);
        view.pitch[1] *= 1.3;
        view.diverges = round % 2;
        memcpy(view.source, (double[]){3 * UNIT, -7 * UNIT, -90 * UNIT}, sizeof view.source);
        if (round % 3 == 0) {
            view.near = draw(&random, 10 * UNIT);
            view.far = view.near + 12 * UNIT;
        }
        assert_convex();
    }
}

static void shells_are_repaired_and_united(void **state)
{
    (void)state;
    for (int senses = 0; senses < 4; senses++) {
        int first = senses & 1 ? -1 : 1, second = senses & 2 ? -1 : 1;
        add_box(0, 21, -15, 5, first); /* overlapping */
        add_box(3, 21, -5, 15, second);
        assert_near(middle_of_soup(), 30, EXACT);
        add_box(0, 21, -15, 0, first); /* apart */
        add_box(0, 11, 5, 15, second);
        assert_near(middle_of_soup(), 25, EXACT);
        add_box(0, 21, -15, 0, first); /* sharing a face */
        add_box(0, 21, 0, 10, second);
        assert_near(middle_of_soup(), 25, EXACT);
        assert_int_equal(scene.warnings.count, 0);
        add_box(0, 21, -15, 15, first); /* nested */
        add_box(0, 11, -4, 4, second);
        flip(3, 1);
        flip(22, 2);
        assert_near(middle_of_soup(), first == second ? 30 : 22, EXACT);
        assert_int_equal(scene.warnings.count, 0);
    }
    add_box(0, 21, -15, 15, 1); /* twice the same */
    add_box(0, 21, -15, 15, 1);
    assert_near(middle_of_soup(), 30, EXACT);
}

static void cavities_may_overlap_and_hold_islands(void **state)
{
    (void)state;
    add_box(0, 31, -20, 20, 1);
    add_box(0, 21, -10, 5, -1);
    add_box(0, 11, 0, 10, -1);
    add_box(0, 5, -8, -5, 1);
    assert_near(middle_of_soup(), 40 - 20 + 3, EXACT);
    /* Within the other's bounding box, but not within the other. */
    add_sphere(30, 8);
    add_box(25, 3, 24, 28, -1);
    read_soup();
    project();
    double with_box = map[MIDDLE + 25];
    soup.count -= 12;
    read_soup();
    project();
    assert_near(with_box - map[MIDDLE + 25], 4, EXACT);
}

static void any_number_of_surfaces_along_a_ray(void **state)
{
    (void)state;
    for (int i = 0; i < 400; i++)
        add_box(0, 5 + i % 7, i - 200, i - 200 + (i % 10 ? 0.25 : 1.5), 1);
    read_soup();
    for (int turns = 0; turns < 4; turns++) {
        test_act_as_gpu(turns / 2);
        scene.poses[0] = syrisc_pose_make((double[3]){0}, (double[]){0, turns * M_PI, 0});
        project();
        assert_near(map[MIDDLE], 40 * 1.5 + 320 * 0.25, EXACT);
        view.near = -100 * UNIT;
        project();
        assert_near(map[MIDDLE], 30 * 1.5 + 240 * 0.25, EXACT);
        view.near = -INFINITY;
    }
    /* More of them in one place than a ray has room for. */
    for (int gpu = 0; gpu < 2; gpu++) {
        test_act_as_gpu(gpu);
        soup.count = 0;
        for (int i = 0; i < 600; i++)
            add_box(0, 2 + 0.001 * i, -3, 1 + 0.01 * i, 1);
        assert_near(middle_of_soup(), 9.99, EXACT);
    }
}

static void drop(size_t first, size_t count)
{
    memmove(soup.corners[first], soup.corners[first + count],
            (soup.count - first - count) * sizeof *soup.corners);
    soup.count -= count;
}

/* As rays find it when the soup is turned anyhow. */
static double volume_of_soup(size_t warnings)
{
    read_soup();
    assert_int_equal(scene.warnings.count, warnings);
    scene.poses[0] = syrisc_pose_make((double[3]){0}, (double[]){0.3, 0.5, 0.2});
    soup.count = 0;
    return project();
}

static void assert_volume(double volume, size_t warnings)
{
    assert_relative(volume_of_soup(warnings), volume, 2e-3);
}

static void holes_are_closed(void **state)
{
    (void)state;
    for (size_t first = 0; first < 12; first++)
        for (size_t count = 1; count <= 2 - first % 2; count++) {
            add_box(0, 21, -10, 10, first % 3 ? 1 : -1);
            drop(first, count);
            assert_near(middle_of_soup(), 20, EXACT);
            assert_non_null(strstr(scene.warnings.items[0], "1 hole"));
        }
    /* A tube without its two end faces. */
    add_box(0, 21, -10, 10, 1);
    drop(8, 4);
    add_box(0, 11, -10, 10, -1);
    drop(16, 4);
    assert_volume((21 * 21 - 11 * 11) * 20, 1);
    /* Two open boxes, of which one is inside out. */
    add_box(-12, 15, -10, 10, 1);
    drop(10, 2);
    add_box(12, 15, -10, 10, -1);
    drop(12, 2);
    assert_volume(2 * 15 * 15 * 20, 1);
    add_sphere(25, 60);
    double whole = volume_of_soup(0);
    add_sphere(25, 60);
    drop(5000, 7);
    drop(9000, 3);
    assert_relative(volume_of_soup(1), whole, 1e-5);
    /* A corner in the middle of its neighbour's edge leaves only a crack. */
    add_box(0, 21, -10, 10, 1);
    double(*split)[3] = soup.corners[11], middle[3];
    for (int axis = 0; axis < 3; axis++)
        middle[axis] = (split[1][axis] + split[2][axis]) / 2;
    add_triangle(split[0], middle, split[2]);
    memcpy(split[2], middle, sizeof middle);
    assert_volume(21 * 21 * 20, 0);
    /* A stray face hides nothing behind it. */
    add_box(0, 21, -10, 10, 1);
    add_triangle((double[]){-9, -9, -20}, (double[]){9, -9, -20}, (double[]){0, 9, -20});
    assert_near(middle_of_soup(), 20, EXACT);
}

static void unclear_holes_and_sheets_are_refused(void **state)
{
    (void)state;
    add_box(0, 21, -10, 10, 1);
    drop(6, 4);
    assert_refused(read_scene("memory:soup", ""), "holes = close");
    drop(2, 6);
    assert_refused(read_scene("memory:soup", "holes = close"), "encloses no volume");

    uint64_t random = 3;
    soup.count = 300;
    for (size_t i = 0; i < 9 * soup.count; i++)
        soup.corners[i / 9][i / 3 % 3][i % 3] = round(draw(&random, 3)) * 10;
    assert_ok(read_scene("memory:soup", "holes = close"));
    assert_true(project() > 0);
    for (long i = 0; i < PIXELS; i++)
        assert_true(map[i] <= 60 + EXACT);
}

/* Adds the two triangles from `first` on again. A quad may be cut along its other diagonal. */
static void repeat_quad(size_t first, bool recut, bool flipped)
{
    double(*a)[3] = soup.corners[first], (*b)[3] = soup.corners[first + 1];
    bool as_added = a[2][0] == b[1][0] && a[2][1] == b[1][1] && a[2][2] == b[1][2];
    const double *quad[] = {a[0], as_added ? a[1] : b[1], as_added ? a[2] : a[1], as_added ? b[2] : a[2]};
    add_triangle(quad[recut], quad[recut + 1], quad[recut + 2]);
    add_triangle(quad[recut], quad[recut + 2], quad[(recut + 3) % 4]);
    if (flipped)
        flip(soup.count - 2, 2);
}

static void doubled_faces_count_once(void **state)
{
    (void)state;
    for (int way = 0; way < 4; way++) {
        for (size_t doubled = 2; doubled <= 12; doubled += 2) {
            add_box(0, 21, -10, 10, 1);
            for (size_t i = 0; i < doubled; i += 2)
                repeat_quad(i, way & 1, way & 2);
            assert_volume(21 * 21 * 20, 0);
        }
        add_box(0, 21, -10, 10, 1); /* open as well */
        drop(10, 2);
        for (size_t i = 0; i < 10; i += 2)
            repeat_quad(i, way & 1, way & 2);
        assert_volume(21 * 21 * 20, 1);
        add_box(0, 21, -10, 10, 1); /* hollow */
        add_box(0, 11, -5, 5, -1);
        for (size_t i = 0; i < 24; i += 2)
            repeat_quad(i, way & 1, way & 2);
        assert_volume(21 * 21 * 20 - 11 * 11 * 10, 0);
    }
    add_sphere(25, 48);
    double single = volume_of_soup(0);
    add_sphere(25, 48);
    add_sphere(25, 48);
    flip(soup.count / 2, soup.count / 2);
    assert_relative(volume_of_soup(0), single, EXACT);
    /* Two solids that stand on one face both need it. */
    add_box(0, 21, -10, 0, 1);
    add_box(0, 21, -10, 10, 1);
    assert_near(middle_of_soup(), 20, EXACT);
}

/* The faces run through the samples' centres, where rounding would put some on either side. */
static void a_cube_covers_the_same_samples_as_a_box(void **state)
{
    (void)state;
    add_box(0, 20, -10, 10, 1);
    read_soup();
    for (int turns = 0; turns < 4; turns++) {
        char text[128];
        snprintf(text, sizeof text,
                 "[box]\nsize = 20, 20, 20 um\nrotation = 0, %d, %d deg\nmaterial = pmma\n", 90 * turns,
                 90 * turns);
        double *box = test_project(text, &view);
        scene.poses[0] = syrisc_pose_make((double[3]){0}, (double[]){0, turns * M_PI / 2, turns * M_PI / 2});
        assert_near(project(), 8000, 1e-6);
        for (long i = 0; i < PIXELS; i++)
            assert_near(map[i], box[i] / UNIT, 1e-5);
        free(box);
    }
}

static void tiles_and_slabs_add_up_to_the_whole(void **state)
{
    (void)state;
    add_sphere(25, 60);
    read_soup();
    assert_int_equal(scene.warnings.count, 0);
    project();
    assert_near(map[MIDDLE], 50, EXACT);
    scene.poses[0] = syrisc_pose_make((double[]){UNIT, 0, 3 * UNIT}, (double[]){0.3, 0.9, 0.1});
    assert_relative(project(), 4 * M_PI / 3 * pow(25, 3), 3e-3);
    view.diverges = true;
    view.source[2] = -200 * UNIT;
    project();
    static double whole[PIXELS];
    memcpy(whole, map, sizeof whole);
    struct syrisc_view all = view;
    view.first[0] = 19, view.first[1] = 5, view.count[0] = 27, view.count[1] = 41;
    project();
    for (long y = 0; y < view.count[1]; y++)
        assert_memory_equal(map + y * view.count[0], whole + (y + 5) * SIDE + 19,
                            view.count[0] * sizeof *map);
    view = all;
    for (int slab = -3; slab < 3; slab++) {
        view.near = slab * 10 * UNIT;
        view.far = (slab + 1) * 10 * UNIT;
        project();
        for (long i = 0; i < PIXELS; i++)
            whole[i] -= map[i];
    }
    for (long i = 0; i < PIXELS; i++)
        assert_near(whole[i], 0, EXACT);
}

static void guests_displace_a_mesh_and_a_mesh_its_host(void **state)
{
    (void)state;
    add_box(0, 21, -10, 10, 1);
    assert_ok(read_scene("memory:soup",
                         "[sphere]\nradius = 6 um\nposition = 0, 0, 8 um\nmaterial = vacuum\ninside = part"));
    project();
    assert_near(map[MIDDLE], 12, EXACT);
    assert_ok(
        read_scene("memory:soup",
                   "inside = drop\n[sphere drop]\nradius = 8 um\nposition = 0, 0, 5 um\nmaterial = water"));
    project();
    assert_near(map[MIDDLE], 20, EXACT);
    assert_near(map[PIXELS + MIDDLE] / UNIT, 3, EXACT);
}

static void the_origin_is_a_choice(void **state)
{
    (void)state;
    add_box(10, 4, 0, 2, 1);
    add_box(20, 2, 0, 2, 1);
    static const struct {
        const char *keys;
        double low;
    } cases[] = {{"", -6.5}, {"origin = mean", -7}, {"origin = file", 8}, {"origin_point = 9, 0, 0", -1}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(cases); i++) {
        assert_ok(read_scene("memory:soup", cases[i].keys));
        assert_near(syrisc_body_bounds(scene.bodies.items).low[0] / UNIT, cases[i].low, EXACT);
    }
    assert_refused(read_scene("memory:soup", "origin = file\norigin_point = 1, 2, 3"), "not both");
}

static void detail_follows_the_shape(void **state)
{
    (void)state;
    add_sphere(25, 40);
    read_soup();
    struct syrisc_detail detail = syrisc_body_detail(scene.bodies.items, scene.poses);
    assert_relative(detail.radius, 25 * UNIT, 0.05);
    assert_relative(detail.finest[0], 4.0 / 3 * 25 * UNIT, 0.05);
    assert_true(detail.step == 0 && detail.slope == 0);
    soup.count = 0;
    add_box(0, 40, -1, 1, 1);
    read_soup();
    detail = syrisc_body_detail(scene.bodies.items, scene.poses);
    assert_relative(detail.finest[0], 40 * UNIT, EXACT);
    assert_relative(detail.step, 2 * UNIT, EXACT);
    assert_true(detail.radius == 0 && detail.slope == 0);
    scene.poses[0] = syrisc_pose_make((double[3]){0}, (double[]){0, M_PI / 2, 0});
    assert_relative(syrisc_body_detail(scene.bodies.items, scene.poses).finest[0], 2 * UNIT, EXACT);
}

static void impossible_meshes_are_refused(void **state)
{
    (void)state;
    add_triangle((double[]){1, 2, 3}, (double[]){1, 2, 3}, (double[]){0, 0, 0});
    assert_refused(read_scene("memory:soup", ""), "collapsed");
    add_box(0, 21, -10, 10, 1);
    read_soup();
    view.diverges = true;
    view.source[2] = -5 * UNIT;
    project();
    assert_near(map[MIDDLE], 15, EXACT);
    soup.corners[2][1][0] = 1e20;
    assert_refused(read_scene("memory:soup", ""), "from its origin");
    soup.corners[2][1][0] = NAN;
    assert_refused(read_scene("memory:soup", ""), "triangle 3: a vertex is NaN");
    assert_refused(read_scene("absent.stl", ""), "absent.stl");
}

static void files_from_other_programs(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        double volume, extent[3];
    } files[] = {
        {"files/stl_binary_solid_header_cube.stl", 1, {1, 1, 1}},
        {"files/stl_binary_solid_header_plate.stl", 767362, {203.2, 304.8, 12.7}},
        {"files/stl_binary_xyz_cube.stl", 7938.68, {20, 20, 20}},
        {"files/stl_binary_teapot.stl", NAN, {63.17, 39.31, 29.48}},
        /* Both solids have flipped triangles, which spoil a signed sum. These are their convex hulls. */
        {"files/stl_ascii_two_solids.stl", 0.00147143 + 0.00595262, {0.636, 1.0884, 0.3399}},
        {"files/obj_quads_vtn.obj", 8, {2, 2, 2}},
        {"files/obj_negative_indices.obj", 8, {2, 2, 2}},
        {"files/obj_v_vn.obj", 8, {2, 2, 2}},
    };
    for (size_t i = 0; i < SYRISC_COUNT_OF(files); i++) {
        char path[PATH_MAX];
        assert_non_null(realpath(test_shared_path(files[i].name), path));
        assert_ok(read_scene(path, "rotation = 20, 30, 10 deg"));
        struct syrisc_bounds bounds = syrisc_body_bounds(scene.bodies.items);
        for (int axis = 0; axis < 3; axis++)
            assert_relative(2 * bounds.high[axis] / UNIT, files[i].extent[axis], 1e-3);
        double pitch = hypot(hypot(files[i].extent[0], files[i].extent[1]), files[i].extent[2]) / 400;
        view = test_view(400, 400, pitch * UNIT);
        double volume = project() * pitch * pitch;
        assert_int_equal(scene.warnings.count, isnan(files[i].volume) != 0);
        if (scene.warnings.count)
            assert_non_null(strstr(scene.warnings.items[0], "holes, now closed"));
        else
            assert_relative(volume, files[i].volume, 5e-4);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, reset, reset)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(rays_through_vertices_and_edges_count_once),
        TEST(random_tetrahedra_at_any_pose_in_any_view),
        TEST(shells_are_repaired_and_united),
        TEST(cavities_may_overlap_and_hold_islands),
        TEST(any_number_of_surfaces_along_a_ray),
        TEST(holes_are_closed),
        TEST(unclear_holes_and_sheets_are_refused),
        TEST(doubled_faces_count_once),
        TEST(a_cube_covers_the_same_samples_as_a_box),
        TEST(tiles_and_slabs_add_up_to_the_whole),
        TEST(guests_displace_a_mesh_and_a_mesh_its_host),
        TEST(the_origin_is_a_choice),
        TEST(detail_follows_the_shape),
        TEST(impossible_meshes_are_refused),
        TEST(files_from_other_programs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
