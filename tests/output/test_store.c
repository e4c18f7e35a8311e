/* Every format, written in tiles and read back. */
#include "fixture.h"

#include "io/stack.h"

#include <pthread.h>
#include <sys/stat.h>

static void every_format_keeps_every_sample_type(void **state)
{
    (void)state;
    for (int sample = SYRISC_FLOAT32; sample <= SYRISC_COMPLEX128; sample++) {
        FIXTURE(scan, "all.npy", "all.tif", "all.h5", "all/p_###.tif", "all.nx");
        scan.dataset.sample = sample;
        scan.dataset.file_count -= sample >= SYRISC_COMPLEX64;
        scan.dataset.layers = 1 + sample % 3;
        scan.dataset.distance_count = 1 + sample % 2;
        fixture_run(&scan, sample % 2 ? 8 : 32);
        for (size_t i = 0; i < scan.dataset.file_count; i++)
            fixture_verify(&scan, scan.files[i]);
        fixture_verify(&scan, test_path("all"));
    }
    assert_true(exists("all_flats.npy") && exists("all_darks.tif") && exists("all/flats/p_001.tif"));
    assert_false(exists("all.npy.partial") || exists("all/p_###.tif.partial"));
}

static void assert_stack(const struct fixture *scan, const char *name, size_t pages, size_t first_frame)
{
    struct syrisc_stack *stack;
    float pixels[23 * 17];
    assert_ok(stack = syrisc_stack_open(test_path(name), NULL, &test_error));
    assert_int_equal(syrisc_stack_shape(stack)->pages, pages);
    assert_relative(syrisc_stack_shape(stack)->pixel_size[1], 0.65e-6, 1e-7); /* libtiff gives floats */
    assert_ok(syrisc_stack_read(stack, pages - 1, pixels, &test_error));
    assert_near(pixels[23 * 17 - 1], fixture_value(&scan->frames[first_frame + pages - 1], 0, 22, 16, 0), 0);
    syrisc_stack_destroy(stack);
}

static void stacks_split_and_libtiff_reads_the_parts(void **state)
{
    (void)state;
    FIXTURE(scan, "split.tif");
    struct stat status;
    scan.dataset.tiff_limit = 14000;
    fixture_run(&scan, 8);
    fixture_verify(&scan, scan.files[0]);
    assert_stack(&scan, "split.tif", 2, 3);
    assert_stack(&scan, "split_part0003.tif", 1, 7);
    assert_true(stat(scan.files[0], &status) == 0 && status.st_size < 14000);

    assert_int_equal(rename(test_path("split_part0002.tif"), test_path("aside")), 0);
    assert_refused(syrisc_reader_open(scan.files[0], &test_error), "split_part0002.tif");

    scan.dataset.layers = 3; /* now one frame passes the limit */
    fixture_run(&scan, 8);
    fixture_verify(&scan, scan.files[0]);
}

static void one_huge_image_is_a_bigtiff(void **state)
{
    (void)state;
    FIXTURE(scan, "big.tif");
    struct syrisc_texts warnings = {0};
    fixture_set_frames(&scan, 0, 0, 1);
    scan.dataset.width = scan.dataset.height = 32000;
    assert_ok(syrisc_dataset_check(&scan.dataset, &warnings, &test_error));
    assert_int_equal(warnings.count, 0);
    scan.dataset.width = scan.dataset.height = 32768;
    assert_ok(syrisc_dataset_check(&scan.dataset, &warnings, &test_error));
    assert_true(warnings.count == 1 && strstr(warnings.items[0], "BigTIFF"));
    syrisc_texts_clear(&warnings);

    FIXTURE(small, "big.tif");
    fixture_set_frames(&small, 0, 0, 1);
    small.dataset.tiff_limit = 100;
    fixture_run(&small, 8);
    assert_stack(&small, "big.tif", 1, 0);
}

static void what_an_earlier_output_left_goes_and_nothing_else(void **state)
{
    (void)state;
    FIXTURE(scan, "again.tif", "again/##.tif");
    FIXTURE(bystander, "again_darks.tif");
    scan.dataset.tiff_limit = 14000;
    fixture_run(&scan, 32);
    assert_refused(syrisc_store_open(&bystander.request, &test_error), "belongs to the output again.tif");
    bystander.dataset.force = true;
    fixture_run(&bystander, 32);
    assert_refused(syrisc_store_open(&scan.request, &test_error), "would replace");
    test_write_text("again/tomo/77.tif", "the user's");

    fixture_set_frames(&scan, 0, 0, 1);
    fixture_run(&scan, 32);
    assert_false(exists("again_flats.tif") || exists("again_part0002.tif"));
    assert_true(exists("again_darks.tif") && exists("again/tomo/04.tif"));
    scan.dataset.scene = "another";
    scan.dataset.is_part = true;
    assert_refused(syrisc_store_open(&scan.request, &test_error), "other keys");
    assert_true(exists("again/tomo/04.tif"));
    scan.dataset.is_part = false;
    fixture_run(&scan, 32);
    assert_false(exists("again/tomo/04.tif") || exists("again/flats"));
    assert_true(exists("again/tomo/77.tif"));

    FIXTURE(mine, "mine.tif");
    test_write_text("mine_flats.tif", "the user's");
    assert_refused(syrisc_store_open(&mine.request, &test_error), "mine_flats.tif");
}

static void bad_outputs_are_refused_and_leave_nothing(void **state)
{
    (void)state;
    static const char *const cases[][3] = {{"bad.jpg", NULL, ".tif, .png"},
                                           {"nowhere/bad.tif", NULL, "no folder"},
                                           {"nowhere/deeper/##.tif", NULL, "no folder"},
                                           {"folder.tif", NULL, "is a folder"},
                                           {"bad_###.h5", NULL, "numbered series"},
                                           {"bad.tif", "./bad.tif", "same file"},
                                           {"bad.npy", "bad_flats.npy", "same file"}};
    assert_int_equal(mkdir(test_path("folder.tif"), 0777), 0);
    for (size_t i = 0; i < SYRISC_COUNT_OF(cases); i++) {
        FIXTURE(scan, cases[i][0], cases[i][1]);
        assert_refused(syrisc_dataset_check(&scan.dataset, NULL, &test_error), cases[i][2]);
        assert_refused(syrisc_store_open(&scan.request, &test_error), cases[i][2]);
    }
    FIXTURE(field, "bad.nx");
    field.dataset.sample = SYRISC_COMPLEX64;
    assert_refused(syrisc_dataset_check(&field.dataset, NULL, &test_error), "complex");

    FIXTURE(vast, "vast/##.tif");
    vast.dataset.width = vast.dataset.height = 1 << 20;
    vast.dataset.layers = 10000;
    assert_null(syrisc_store_open(&vast.request, &test_error));
    assert_non_null(strstr(test_error.message, "free"));
    assert_false(exists("vast") || exists("bad.tif.partial") || exists("nowhere"));
}

struct writer {
    const struct fixture *scan;
    struct syrisc_store *store;
    size_t first;
    bool ok;
};

static void *write_share(void *argument)
{
    struct writer *self = argument;
    struct syrisc_error err;
    self->ok = true;
    for (size_t i = self->first; self->ok && i < fixture_tiles(self->scan, 3); i += 4)
        self->ok = fixture_write_patch(self->scan, self->store, fixture_tile(self->scan, 3, i), &err);
    return NULL;
}

static void threads_write_side_by_side(void **state)
{
    (void)state;
    FIXTURE(scan, "threads.h5", "threads/##.tif");
    fixture_set_frames(&scan, 1, 1, 12);
    struct syrisc_store *store = fixture_open(&scan);
    struct writer writers[4];
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++) {
        writers[i] = (struct writer){&scan, store, i, false};
        assert_int_equal(pthread_create(&threads[i], NULL, write_share, &writers[i]), 0);
    }
    for (size_t i = 0; i < 4; i++)
        assert_true(pthread_join(threads[i], NULL) == 0 && writers[i].ok);
    assert_false(exists("threads.h5") || exists("threads/tomo"));
    fixture_commit(store);
    fixture_verify(&scan, scan.files[0]);
    fixture_verify(&scan, scan.files[1]);
}

static struct syrisc_picture read_picture(const char *name)
{
    struct syrisc_stack *stack = syrisc_stack_open(test_path(name), NULL, &test_error);
    assert_ok(stack);
    const struct syrisc_stack_shape *shape = syrisc_stack_shape(stack);
    struct syrisc_picture picture = {shape->width,
                                     shape->height,
                                     {shape->pixel_size[0], shape->pixel_size[1]},
                                     calloc(shape->width * shape->height, sizeof(float))};
    assert_ok(picture.pixels && syrisc_stack_read(stack, 0, picture.pixels, &test_error));
    syrisc_stack_destroy(stack);
    return picture;
}

/* Draws a 200 x 200 image, and returns the grey values of its first row. */
static void draw(float (*value)(size_t x, size_t y), float greys[200])
{
    static float pixels[200 * 200];
    FIXTURE(image, "picture.png");
    fixture_set_frames(&image, 0, 0, 1);
    image.dataset.width = image.dataset.height = 200;
    for (size_t i = 0; i < SYRISC_COUNT_OF(pixels); i++)
        pixels[i] = value(i % 200, i / 200);
    struct syrisc_store *store = fixture_open(&image);
    assert_ok(syrisc_store_write(
        store, &(struct syrisc_patch){.width = 200, .height = 200, .pixels = pixels, .row_stride = 200},
        &test_error));
    fixture_commit(store);
    struct syrisc_picture picture = read_picture("picture.png");
    memcpy(greys, picture.pixels, 200 * sizeof *greys);
    free(picture.pixels);
}

static float faint_fringes_and_a_zinger(size_t x, size_t y)
{
    return y == 99 && x < 2 ? (x ? NAN : 30) : 1 + 0.01F * cosf((float)x * (float)M_PI / 10);
}

static float tiny_sample(size_t x, size_t y)
{
    return y == 0 && x < 10 ? 0.5F + 0.05F * (float)x : 1;
}

static float rounding_alone(size_t x, size_t y)
{
    return 1 + 1e-6F * (float)((x + y) % 2);
}

static void pictures_show_the_fringes(void **state)
{
    (void)state;
    float greys[200];
    draw(faint_fringes_and_a_zinger, greys);
    assert_true(greys[0] - greys[10] > 200);
    draw(tiny_sample, greys);
    assert_near(greys[5], 127.5, 2);
    draw(rounding_alone, greys);
    assert_near(greys[0], greys[1], 4);
}

static void scans_get_a_sheet_a_sinogram_and_an_overview(void **state)
{
    (void)state;
    FIXTURE(scan, "sheet.png");
    scan.dataset.overview = test_path("overview.png");
    scan.dataset.width = 900;
    fixture_run(&scan, 512);
    const struct {
        const char *name;
        size_t width, height;
    } cases[] = {
        {"sheet.png", 3 * 450 + 4, 2 * 9 + 2}, {"sheet_sinogram.png", 900, 5}, {"overview.png", 904, 14}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(cases); i++) {
        struct syrisc_picture picture = read_picture(cases[i].name);
        assert_int_equal(picture.width, cases[i].width);
        assert_int_equal(picture.height, cases[i].height);
        free(picture.pixels);
    }
    struct syrisc_reader *reader;
    assert_ok(reader = syrisc_reader_open(scan.files[0], &test_error));
    assert_string_equal(syrisc_reader_scene(reader), SCENE);
    syrisc_reader_destroy(reader);
    assert_false(exists("sheet.png.partial") || exists("sheet_flats.png"));
}

static void frames_reach_a_device_buffer(void **state)
{
    (void)state;
    FIXTURE(scan, "device.nx");
    float pixels[23 * 17];
    struct syrisc_reader *reader;
    struct syrisc_buffer *buffer;
    fixture_run(&scan, 32);
    assert_ok(reader = syrisc_reader_open(scan.files[0], &test_error));
    assert_ok(buffer = syrisc_buffer_acquire(test_queue(), sizeof pixels, &test_error));
    cl_command_queue queue = syrisc_queue_handle(test_queue());
    assert_ok(syrisc_reader_read_buffer(reader, SYRISC_FLAT, 1, queue, buffer->handle, &test_error));
    assert_ok(syrisc_queue_read(test_queue(), buffer, 0, pixels, sizeof pixels, &test_error));
    assert_near(pixels[23 * 2 + 5], fixture_value(&scan.frames[2], 0, 5, 2, 0), 0);
    assert_refused(syrisc_reader_read_buffer(reader, SYRISC_FLAT, 2, queue, buffer->handle, &test_error),
                   "no flat 2");
    syrisc_buffer_release(buffer);
    syrisc_reader_destroy(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_keeps_every_sample_type),
        cmocka_unit_test(stacks_split_and_libtiff_reads_the_parts),
        cmocka_unit_test(one_huge_image_is_a_bigtiff),
        cmocka_unit_test(what_an_earlier_output_left_goes_and_nothing_else),
        cmocka_unit_test(bad_outputs_are_refused_and_leave_nothing),
        cmocka_unit_test(threads_write_side_by_side),
        cmocka_unit_test(pictures_show_the_fringes),
        cmocka_unit_test(scans_get_a_sheet_a_sinogram_and_an_overview),
        cmocka_unit_test(frames_reach_a_device_buffer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
