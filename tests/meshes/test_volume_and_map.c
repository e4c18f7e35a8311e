#include "base/hash.h"
#include "bodies/type.h"
#include "support/bodies.h"

#include <stdio.h>

static const double UNIT = 1e-6, EXACT = 1e-9 * 1e-6;
enum {
    COLUMNS = 19,
    ROWS = 11,
    PAGES = 26,
    VOXELS = COLUMNS * ROWS * PAGES,
    SIDE = 24,
    PIXELS = SIDE * SIDE
};

static double values[VOXELS];
static struct syrisc_attachment array;
static struct test_bodies scene;
static struct syrisc_view view;
static double *maps;
static uint64_t random_state;

static int reset(void **state)
{
    (void)state;
    test_bodies_clear(&scene);
    free(maps);
    maps = NULL;
    memset(values, 0, sizeof values);
    array = (struct syrisc_attachment){.name = "data",
                                       .data = values,
                                       .sample = SYRISC_FLOAT64,
                                       .width = COLUMNS,
                                       .height = ROWS,
                                       .depth = PAGES};
    random_state = 11;
    return 0;
}

static double draw(double reach)
{
    return reach * (2 * syrisc_random_uniform(&random_state) - 1);
}

static bool read_scene(const char *type, const char *keys)
{
    test_bodies_clear(&scene);
    scene.precision = SYRISC_DOUBLE;
    assert_ok(syrisc_inputs_attach(&scene.inputs, &array, &test_error));
    char text[1000];
    snprintf(text, sizeof text, "[%s sample]\n%s%s\n", type,
             strstr(keys, "file") ? "" : "file = memory:data\n", keys);
    return test_bodies_read(&scene, text);
}

static void project(void)
{
    free(maps);
    assert_ok(maps = test_bodies_project(&scene, &view));
}

/* Every other view diverges, every third has a slab, and the first few poses are right angles. */
static void project_at_random(int round)
{
    double position[3], angles[3];
    for (int axis = 0; axis < 3; axis++) {
        position[axis] = draw(3 * UNIT);
        angles[axis] = round < 8 ? (round / 2 == axis + 1) * M_PI / 2 : draw(M_PI);
    }
    scene.poses[0] = syrisc_pose_make(position, angles);
    view = test_view(SIDE, SIDE, 1.37 * UNIT);
    view.diverges = round % 2;
    memcpy(view.source, (double[]){2 * UNIT, -UNIT, -80 * UNIT}, sizeof view.source);
    if (round % 3 == 2) {
        view.near = draw(3 * UNIT) - 2 * UNIT;
        view.far = view.near + 4 * UNIT;
    }
    project();
}

struct ray {
    double origin[3], direction[3], least, greatest;
};

static struct ray ray_of(long pixel)
{
    struct ray ray;
    struct syrisc_pose identity = syrisc_pose_identity();
    test_ray(&view, &identity, pixel % SIDE, pixel / SIDE, ray.origin, ray.direction);
    ray.least = fmax(view.near / ray.direction[2], -40 * UNIT);
    ray.greatest = fmin(view.far / ray.direction[2], 40 * UNIT);
    test_ray(&view, scene.poses, pixel % SIDE, pixel / SIDE, ray.origin, ray.direction);
    return ray;
}

static double path_in_box(struct ray ray, const double centre[3], const double size[3])
{
    for (int axis = 0; axis < 3; axis++) {
        double a = (centre[axis] - size[axis] / 2 - ray.origin[axis]) / ray.direction[axis];
        double b = (centre[axis] + size[axis] / 2 - ray.origin[axis]) / ray.direction[axis];
        ray.least = a < b ? SYRISC_MAX(ray.least, a) : SYRISC_MAX(ray.least, b);
        ray.greatest = a < b ? SYRISC_MIN(ray.greatest, b) : SYRISC_MIN(ray.greatest, a);
        if (ray.least >= ray.greatest)
            return 0;
    }
    return ray.greatest - ray.least;
}

/* Takes each voxel as a box of its own. With a label, only those count; without, each by its value. */
static double path_in_voxels(long pixel, const int axes[3], double label)
{
    static const double size[3] = {1e-6, 0.8e-6, 1.5e-6};
    static const int counts[3] = {COLUMNS, ROWS, PAGES};
    struct ray ray = ray_of(pixel);
    double sum = 0;
    for (int i = 0; i < VOXELS; i++) {
        if (label ? values[i] != label : !values[i])
            continue;
        int at[3] = {i % COLUMNS, i / COLUMNS % ROWS, i / COLUMNS / ROWS};
        double centre[3];
        for (int k = 0; k < 3; k++)
            centre[axes[k]] = (at[k] + 0.5 - counts[k] / 2.0) * size[axes[k]];
        sum += path_in_box(ray, centre, size) * (label ? 1 : values[i]);
    }
    return sum;
}

static void labels_get_their_exact_paths(void **state)
{
    (void)state;
    for (int i = 0; i < VOXELS; i++) /* empty, uniform and mixed bricks */
        values[i] = i < 8 * COLUMNS * ROWS ? (i % COLUMNS < 8 ? 0 : -7)
                                           : (double[]){0, -7, 70000}[(int)(1.5 + draw(1.5))];
    assert_ok(read_scene("volume",
                         "voxel_size = 1, 0.8, 1.5 um\nlabels = 65000 to 80000: pmma, -7 = water, 3: pmma"));
    assert_int_equal(scene.layer.material_count, 2);
    for (int round = 0; round < 14; round++) {
        project_at_random(round);
        for (long i = 0; i < 2 * PIXELS; i += 5)
            assert_near(maps[i], path_in_voxels(i % PIXELS, (int[]){0, 2, 1}, i < PIXELS ? 70000 : -7),
                        EXACT);
    }
}

static void densities_weight_the_path(void **state)
{
    (void)state;
    for (int i = 0; i < VOXELS; i++) { /* bytes, then words, then floats: a block of each */
        int layer = i / (8 * COLUMNS * ROWS);
        values[i] = layer < 2 ? round((layer ? 500 : 100) * (1 + draw(1))) : (float)(300 + draw(300));
    }
    assert_ok(
        read_scene("volume", "voxel_size = 1, 0.8, 1.5 um\nmaterial = pmma\nfull_value = 400\naxes = xyz"));
    for (int round = 0; round < 14; round++) {
        project_at_random(round);
        for (long i = 0; i < PIXELS; i += 5)
            assert_near(maps[i], path_in_voxels(i, (int[]){2, 1, 0}, 0) / 400, EXACT);
    }
    double pixel = maps[7 * SIDE + 9];
    view.first[0] = 9, view.first[1] = 7, view.count[0] = view.count[1] = 3;
    project();
    assert_true(maps[0] == pixel);
}

static void rays_along_the_faces_of_voxels_count_once(void **state)
{
    (void)state;
    for (int i = 0; i < VOXELS; i++)
        values[i] = 1 + i % 2 + (i >= 8 * COLUMNS * ROWS) * 300;
    assert_ok(read_scene("volume", "voxel_size = 1 um\nlabels = 1: pmma, 2: water, 301 to 302: pmma"));
    view = test_view(COLUMNS - 1, PAGES - 1, UNIT);
    project();
    for (long i = 0, count = view.count[0] * view.count[1]; i < count; i++)
        assert_near(maps[i] + maps[count + i], ROWS * UNIT, EXACT);
}

static void a_volume_displaces_its_host_by_its_shape(void **state)
{
    (void)state;
    for (int i = 0; i < VOXELS; i++)
        values[i] = i / COLUMNS % ROWS < 4 ? -500 : -1000;
    assert_ok(read_scene(
        "volume", "voxel_size = 1 um\nmaterial = pmma\nempty_value = -1000\nfull_value = 0\ninside = tank\n"
                  "[box tank]\nsize = 50, 50, 50 um\nmaterial = water"));
    view = test_view(1, 1, UNIT);
    project();
    assert_near(maps[0], 2 * UNIT, EXACT);
    assert_near(maps[1], 46 * UNIT, EXACT);
    assert_int_equal(scene.warnings.count, 0);
}

static void raw_files_need_their_layout(void **state)
{
    (void)state;
    test_write("block.raw", "HEAD\1\0\0\0\0\0\1\0\1\0\0\0", 16);
    const char *keys = "file = block.raw\nvoxel_size = 1 um\nlabels = 256: pmma\nraw_type = "
                       "uint16\nraw_order = big_endian\nraw_offset = 4\n";
    char text[300];
    snprintf(text, sizeof text, "%sraw_size = 3, 2, 1", keys);
    assert_ok(read_scene("volume", text));
    view = test_view(3, 1, UNIT);
    project();
    for (int i = 0; i < 3; i++)
        assert_near(maps[i], (2 - i) * UNIT, EXACT);
    snprintf(text, sizeof text, "%sraw_size = 3, 2, 2", keys);
    assert_refused(read_scene("volume", text), "has 16 bytes");
    assert_refused(read_scene("volume", keys), "raw_size");
    assert_refused(read_scene("volume", "file = block.raw\nvoxel_size = 1 um\nmaterial = pmma"), "raw_size");
}

static void doubtful_volumes_are_refused_or_warned_of(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"voxel_size = 1 um\nlabels = 1: pmma", "page 1, row 0, column 2: the label 255 has no material"},
        {"voxel_size = 1 um\nlabels = pmma", "is no label"},
        {"voxel_size = 1 um\nlabels = 255: pmmma", "pmmma"},
        {"voxel_size = 1 um\nlabels = 1 to 300: pmma, 255: water", "255 is given twice"},
        {"voxel_size = 1 um", "either labels"},
        {"voxel_size = 1 um\nmaterial = pmma\nlabels = 255: pmma", "either labels"},
        {"voxel_size = 1 um\nlabels = 255: pmma\nfull_value = 2", "not for labels"},
        {"voxel_size = 1 um\nmaterial = pmma\nfull_value = 0", "above empty_value"},
        {"voxel_size = 1, 2 um\nmaterial = pmma", "three"},
        {"material = pmma", "voxel_size = 1 um"},
    };
    const char *plain = "voxel_size = 1 um\nmaterial = pmma";
    assert_ok(read_scene("volume", plain));
    assert_non_null(strstr(scene.warnings.items[0], "is empty"));
    values[COLUMNS * ROWS + 2] = 255;
    for (size_t i = 0; i < SYRISC_COUNT_OF(cases); i++)
        assert_refused(read_scene("volume", cases[i][0]), cases[i][1]);
    values[0] = -20;
    assert_refused(read_scene("volume", plain), "255 times");
    assert_ok(read_scene("volume", "voxel_size = 1 um\nmaterial = pmma\nfull_value = 255"));
    assert_int_equal(scene.warnings.count, 1);
    assert_non_null(strstr(scene.warnings.items[0], "negative"));
    values[0] = NAN;
    assert_refused(read_scene("volume", plain), "NaN");
}

static void only_mixed_bricks_take_room(void **state)
{
    (void)state;
    const char *keys = "voxel_size = 1 um\nlabels = 1: pmma";
    for (int i = 0; i < VOXELS; i++)
        values[i] = 1;
    assert_ok(read_scene("volume", keys));
    size_t uniform = syrisc_body_footprint(scene.bodies.items, 0).total;
    assert_relative(syrisc_body_detail(scene.bodies.items, scene.poses).finest[0], COLUMNS * UNIT, 1e-9);
    for (int i = 0; i < VOXELS; i++)
        values[i] = i % COLUMNS / 2 % 2;
    assert_ok(read_scene("volume", keys));
    assert_int_equal(syrisc_body_footprint(scene.bodies.items, 0).total - uniform, 3 * 2 * 4 * 512);
    struct syrisc_detail detail = syrisc_body_detail(scene.bodies.items, scene.poses);
    assert_relative(detail.finest[0], 2 * UNIT, 0.11);
    assert_relative(detail.finest[1], PAGES * UNIT, 1e-9);
}

static void fill_map(void)
{
    array.depth = 1;
    for (int i = 0; i < COLUMNS * ROWS; i++)
        values[i] = fmax(3 + draw(5), 0);
}

static void a_map_on_the_same_grid_is_exact(void **state)
{
    (void)state;
    fill_map();
    assert_ok(read_scene("map", "material = pmma\nunit = 1 um\npixel_size = 0.3 um\ninterpolation = cubic"));
    view = test_view(COLUMNS + 2, ROWS + 2, 0.3 * UNIT);
    project();
    for (int y = -1; y <= ROWS; y++)
        for (int x = -1; x <= COLUMNS; x++) {
            bool within = x >= 0 && x < COLUMNS && y >= 0 && y < ROWS;
            assert_near(maps[(y + 1) * (COLUMNS + 2) + x + 1], within ? values[y * COLUMNS + x] * UNIT : 0,
                        0);
        }
}

static void a_map_of_steps_is_a_set_of_boxes(void **state)
{
    (void)state;
    fill_map();
    assert_ok(
        read_scene("map", "material = pmma\nunit = 1 um\npixel_size = 1 um, 2 um\ninterpolation = nearest"));
    for (int round = 0; round < 20; round++) {
        project_at_random(round);
        for (long pixel = 0; pixel < PIXELS; pixel++) {
            struct ray ray = ray_of(pixel);
            double sum = 0;
            for (int y = 0; y < ROWS; y++)
                for (int x = 0; x < COLUMNS; x++)
                    sum += path_in_box(
                        ray, (double[]){(x + 0.5 - COLUMNS / 2.0) * UNIT, (2 * y + 1 - ROWS) * UNIT, 0},
                        (double[]){UNIT, 2 * UNIT, values[y * COLUMNS + x] * UNIT});
            assert_near(maps[pixel], sum, EXACT);
        }
    }
}

static bool in_bilinear_map(struct ray ray, double t)
{
    double x = (ray.origin[0] + t * ray.direction[0]) / UNIT,
           y = (ray.origin[1] + t * ray.direction[1]) / UNIT / 2;
    if (fabs(x) > COLUMNS / 2.0 || fabs(y) > ROWS / 2.0)
        return false;
    x = fmin(fmax(x + (COLUMNS - 1) / 2.0, 0), COLUMNS - 1);
    y = fmin(fmax(y + (ROWS - 1) / 2.0, 0), ROWS - 1);
    double thickness = 0;
    for (int j = (int)y; j <= (int)y + 1; j++)
        for (int i = (int)x; i <= (int)x + 1; i++)
            thickness += (1 - fabs(x - i)) * (1 - fabs(y - j)) * values[j * COLUMNS + i];
    return fabs(ray.origin[2] + t * ray.direction[2]) < thickness * UNIT / 2;
}

static void a_rough_map_is_a_solid_at_any_pose(void **state)
{
    (void)state;
    enum { STEPS = 20000 };
    fill_map();
    assert_ok(read_scene("map", "material = pmma\nunit = 1 um\npixel_size = 1 um, 2 um"));
    for (int round = 0; round < 16; round++) {
        project_at_random(round);
        for (long pixel = round; pixel < PIXELS; pixel += 7) {
            struct ray ray = ray_of(pixel);
            double step = (ray.greatest - ray.least) / STEPS;
            int inside = 0, crossings = 0;
            for (int i = 0, was = 0, is; i < STEPS; i++, was = is) {
                inside += is = in_bilinear_map(ray, ray.least + (i + 0.5) * step);
                crossings += is != was;
            }
            assert_near(maps[pixel], inside * step, (1 + crossings / 2.0) * step);
        }
    }
}

static double dome(double x, double y)
{
    return 9 * UNIT - (x * x + 2 * y * y + x * y) / (25 * UNIT);
}

/* The cubic holds a quadratic surface exactly, and is chosen for it. */
static void a_smooth_map_has_no_kinks(void **state)
{
    (void)state;
    array.depth = 1;
    for (int y = 0; y < ROWS; y++)
        for (int x = 0; x < COLUMNS; x++)
            values[y * COLUMNS + x] = dome((x + 0.5 - COLUMNS / 2.0) * UNIT, (y + 0.5 - ROWS / 2.0) * UNIT);
    assert_ok(read_scene("map", "material = pmma\nunit = 1 m\npixel_size = 1 um"));
    view = test_view(SIDE, SIDE, 0.23 * UNIT);
    for (int tilted = 0; tilted < 2; tilted++) {
        scene.poses[0] = syrisc_pose_make((double[3]){0}, (double[]){0.1 * tilted, 0.4 * tilted, 0});
        project();
        for (long pixel = 0; pixel < PIXELS; pixel++) {
            struct ray ray = ray_of(pixel);
            double ends[2] = {0};
            for (int i = 0; i < 80; i++) {
                double t = ends[i % 2], thickness = dome(ray.origin[0] + t * ray.direction[0],
                                                         ray.origin[1] + t * ray.direction[1]);
                ends[i % 2] = ((i % 2 - 0.5) * thickness - ray.origin[2]) / ray.direction[2];
            }
            assert_near(maps[pixel], ends[1] - ends[0], EXACT);
        }
    }
}

static void a_map_tells_its_detail_and_its_faults(void **state)
{
    (void)state;
    const char *keys = "material = pmma\nunit = 1 um\npixel_size = 2 um";
    array.depth = 1;
    for (int i = 0; i < COLUMNS * ROWS; i++)
        values[i] = i % COLUMNS / 3 % 2 * 5;
    assert_ok(read_scene("map", keys));
    struct syrisc_detail detail = syrisc_body_detail(scene.bodies.items, scene.poses);
    assert_relative(detail.finest[0], 6 * UNIT, 1e-9);
    assert_relative(detail.step, 5 * UNIT, 1e-9);
    assert_true(detail.slope == 0);
    for (int i = 0; i < COLUMNS * ROWS; i++)
        values[i] = 3 * (i % COLUMNS) - 2;
    assert_refused(read_scene("map", keys), "negative thickness");
    assert_ok(read_scene("map", "material = pmma\nunit = 1 um\npixel_size = 2 um\noffset = 2 um"));
    assert_relative(syrisc_body_detail(scene.bodies.items, scene.poses).slope, 1.5, 1e-9);
    assert_refused(read_scene("map", "material = pmma\nunit = 1 um"), "pixel_size = 1 um");
    values[COLUMNS + 4] = INFINITY;
    assert_refused(read_scene("map", keys), "column 4, row 1");
    array.depth = 2;
    assert_refused(read_scene("map", keys), "2 images");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, reset, reset)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(labels_get_their_exact_paths),
        TEST(densities_weight_the_path),
        TEST(rays_along_the_faces_of_voxels_count_once),
        TEST(a_volume_displaces_its_host_by_its_shape),
        TEST(raw_files_need_their_layout),
        TEST(doubtful_volumes_are_refused_or_warned_of),
        TEST(only_mixed_bricks_take_room),
        TEST(a_map_on_the_same_grid_is_exact),
        TEST(a_map_of_steps_is_a_set_of_boxes),
        TEST(a_rough_map_is_a_solid_at_any_pose),
        TEST(a_smooth_map_has_no_kinks),
        TEST(a_map_tells_its_detail_and_its_faults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
