/* Damaged files and the files of other programs. tests/meshes/test_samples.py has the forms that NumPy,
 * tifffile and Pillow write. */
#include "base/hash.h"
#include "io/stack.h"
#include "io/text.h"
#include "support/testing.h"

#include <png.h>
#include <stdio.h>
#include <sys/stat.h>
#include <tiffio.h>

enum { WIDTH = 7, HEIGHT = 5, PIXELS = WIDTH * HEIGHT };

static struct syrisc_stack_shape shape;
static double sum; /* of each pixel times its place, counted from 1 through all pages */

static bool read_all(const char *path)
{
    struct syrisc_stack *stack = syrisc_stack_open(path, NULL, &test_error);
    if (!stack)
        return false;
    shape = *syrisc_stack_shape(stack);
    size_t count = shape.width * shape.height;
    float *pixels = syrisc_calloc(count, sizeof *pixels, &test_error);
    bool ok = pixels;
    sum = 0;
    for (size_t page = shape.pages; ok && page--;) {
        ok = syrisc_stack_read(stack, page, pixels, &test_error);
        for (size_t i = 0; i < count; i++)
            sum += pixels[i] * (double)(page * count + i + 1);
    }
    free(pixels);
    syrisc_stack_destroy(stack);
    return ok;
}

/* Pixels that count up from 1 through all pages. */
static void assert_counts_up(size_t pages)
{
    assert_true(shape.width == WIDTH && shape.height == HEIGHT && shape.pages == pages);
    double count = (double)pages * PIXELS;
    assert_near(sum, count * (count + 1) * (2 * count + 1) / 6, 0);
}

static const char *write_tiff(const char *name, int first, int pages, int width, int compression)
{
    const char *path = test_path(name);
    TIFF *file = TIFFOpen(path, "wb");
    assert_non_null(file);
    for (int page = first; page < first + pages; page++) {
        TIFFSetField(file, TIFFTAG_IMAGEWIDTH, width);
        TIFFSetField(file, TIFFTAG_IMAGELENGTH, HEIGHT);
        TIFFSetField(file, TIFFTAG_BITSPERSAMPLE, 16);
        TIFFSetField(file, TIFFTAG_ROWSPERSTRIP, 2);
        TIFFSetField(file, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
        TIFFSetField(file, TIFFTAG_COMPRESSION, compression);
        for (int y = 0; y < HEIGHT; y++) {
            uint16_t row[WIDTH];
            for (int x = 0; x < WIDTH; x++)
                row[x] = page * PIXELS + y * WIDTH + x + 1;
            assert_int_equal(TIFFWriteScanline(file, row, y, 0), 1);
        }
        assert_true(TIFFWriteDirectory(file));
    }
    TIFFClose(file);
    return path;
}

static const char *write_npy(const char *type, const char *lengths, size_t bytes)
{
    unsigned char file[128 + 255] = "\x93NUMPY\1\0\x76";
    snprintf((char *)file + 10, 118, "{'descr': %s, 'fortran_order': False, 'shape': %s, }", type, lengths);
    for (size_t i = 0; i < bytes; i++)
        file[128 + i] = i + 1;
    return test_write("array.npy", file, 128 + bytes);
}

static const char *write_png(void)
{
    unsigned char pixels[PIXELS];
    for (int i = 0; i < PIXELS; i++)
        pixels[i] = i + 1;
    png_image image = {
        .version = PNG_IMAGE_VERSION, .width = WIDTH, .height = HEIGHT, .format = PNG_FORMAT_GRAY};
    const char *path = test_path("image.png");
    assert_true(png_image_write_to_file(&image, path, 0, pixels, 0, NULL));
    return path;
}

static void a_series_is_in_natural_order(void **state)
{
    (void)state;
    assert_int_equal(mkdir(test_path("series"), 0700), 0);
    assert_refused(read_all(test_path("series")), "holds no TIFF");
    write_tiff("series/slice_10.tif", 4, 1, WIDTH, COMPRESSION_LZW);
    write_tiff("series/slice_0.TIF", 0, 1, WIDTH, COMPRESSION_NONE);
    write_tiff("series/slice_002.tiff", 1, 2, WIDTH, COMPRESSION_PACKBITS);
    write_tiff("series/slice_9.tif", 3, 1, WIDTH, COMPRESSION_ADOBE_DEFLATE);
    test_write_text("series/._slice_9.tif", "left by a Mac");
    test_write_text("series/notes.txt", "");
    assert_ok(read_all(test_path("series")));
    assert_counts_up(5);
    write_tiff("series/thumbnail.tif", 0, 1, 3, COMPRESSION_NONE);
    assert_refused(read_all(test_path("series/")), "thumbnail.tif has 3 x 5 pixels");
    assert_ok(read_all(test_path("series/slice_*")));
    assert_counts_up(5);
    assert_refused(read_all(test_path("series/none_*")), "no file matches");

    struct syrisc_inputs inputs = {0};
    syrisc_stack_destroy(syrisc_stack_open(test_path("series/slice_*"), &inputs, &test_error));
    assert_int_equal(inputs.files.count, 4);
    syrisc_inputs_clear(&inputs);
}

static void npy_headers_are_checked(void **state)
{
    (void)state;
    unsigned char file[128 + 6 * PIXELS] = "\x93NUMPY\1\0\x76";
    snprintf((char *)file + 10, 118, "{'descr': '|u1', 'fortran_order': True, 'shape': (2, 3, 5, 7), }");
    for (int i = 0; i < 6 * PIXELS; i++)
        file[128 + i] = (i % 2 * 3 + i / 2 % 3) * PIXELS + i / 6 % HEIGHT * WIDTH + i / 6 / HEIGHT + 1;
    assert_ok(read_all(test_write("fortran.npy", file, sizeof file)));
    assert_counts_up(6);
    assert_ok(read_all(write_npy("'|u1'", "(2L, 1L, 2L, 5L, 7L)", 4 * PIXELS + 9)));
    assert_counts_up(4);
    static const char *const cases[][3] = {
        {"'<f4'", "(5, 7)", "cut off"},
        {"'<c8'", "(1, 1)", "complex"},
        {"'|O'", "(1, 1)", "objects"},
        {"'<f16'", "(1, 1)", "unusual"},
        {"[('a', '<f4')]", "(1,)", "records"},
        {"'|u1'", "()", "one number"},
        {"'|u1'", "(0, 7)", "empty"},
        {"'|u1'", "(-5, 7)", "damaged"},
        {"'|u1'", "(4294967296, 4294967296, 1)", "more values"},
        {"'|u1'", "(100000, 100000)", "cut off"},
    };
    for (size_t i = 0; i < SYRISC_COUNT_OF(cases); i++)
        assert_refused(read_all(write_npy(cases[i][0], cases[i][1], PIXELS)), cases[i][2]);
    assert_refused(read_all("memory:absent"), "memory:absent: no array");
    assert_refused(read_all(test_write_text("notes.tif", "some text")), "no TIFF, PNG, .npy");
    assert_int_equal(mkfifo(test_path("pipe"), 0600), 0);
    assert_refused(read_all(test_path("pipe")), "not an ordinary file");
}

static void damaged_files_are_read_rightly_or_refused(void **state)
{
    (void)state;
    const char *paths[] = {write_tiff("plain.tif", 0, 3, WIDTH, COMPRESSION_NONE),
                           write_tiff("packed.tif", 0, 3, WIDTH, COMPRESSION_LZW),
                           write_npy("'|u1'", "(3, 5, 7)", 3 * PIXELS), write_png()};
    uint64_t random = 4;
    for (size_t i = 0; i < SYRISC_COUNT_OF(paths); i++) {
        size_t bytes;
        char *data = syrisc_file_read(paths[i], 1 << 20, &bytes, &test_error);
        assert_ok(data);
        for (size_t kept = 0; kept <= bytes; kept++)
            if (read_all(test_write("cut", data, kept)))
                assert_counts_up(i < 3 ? 3 : 1);
            else
                assert_true(kept < bytes && test_error.status == SYRISC_BAD_INPUT);
        for (size_t at = 0; at < bytes; at++) {
            char byte = data[at];
            data[at] = (char)syrisc_random_next(&random);
            if (!read_all(test_write("mangled", data, bytes)))
                assert_int_equal(test_error.status, SYRISC_BAD_INPUT);
            data[at] = byte;
        }
        free(data);
    }
}

static void files_from_other_programs(void **state)
{
    (void)state;
    /* The sums are from Pillow and tifffile. */
    static const struct {
        const char *name;
        size_t width, height, pages;
        bool is_integer;
        double sum;
    } files[] = {
        {"files/tiff_f32.tiff", 8, 9, 1, false, 124392},
        {"files/tiff_series", 16, 8, 4, true, 131328},
        {"files/tiff_packbits_gray.tif", 504, 378, 1, true, 2.29201389595e+12},
        {"files/tiff_multipage.tif", 128, 72, 3, true, 82881669955},
    };
    for (size_t i = 0; i < SYRISC_COUNT_OF(files); i++) {
        assert_ok(read_all(test_shared_path(files[i].name)));
        assert_true(shape.width == files[i].width && shape.height == files[i].height &&
                    shape.pages == files[i].pages);
        assert_int_equal(shape.is_integer, files[i].is_integer);
        assert_relative(sum, files[i].sum, 1e-7);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_series_is_in_natural_order),
        cmocka_unit_test(npy_headers_are_checked),
        cmocka_unit_test(damaged_files_are_read_rightly_or_refused),
        cmocka_unit_test(files_from_other_programs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
