#include "support/testing.h"

#include "io/plot.h"
#include "io/text.h"

#include <png.h>

static char *svg_of(const struct syrisc_plot *plot)
{
    assert_ok(syrisc_plot_write(plot, test_path("plot.svg"), &test_error));
    char *text = syrisc_text_read(test_path("plot.svg"), 1 << 20, &test_error);
    assert_ok(text);
    assert_null(strstr(text, "nan"));
    assert_null(strstr(text, "inf"));
    return text;
}

static void points_lie_on_their_axes_and_text_stays_text(void **state)
{
    (void)state;
    struct syrisc_curve curve = {"a<b & c", (double[]){0, 5, 7, 10}, (double[]){1, 10, 0, 100}, 4, false};
    char *text =
        svg_of(&(struct syrisc_plot){.title = "</text>", .log_y = true, .curves = &curve, .curve_count = 1});
    assert_non_null(strstr(text, "d=\"M 84 380 L 388 212 "));
    assert_non_null(strstr(text, "d=\"M 692 44 L 692 44 "));
    assert_non_null(strstr(text, ">&#60;/text&#62;</text>"));
    assert_null(strstr(text, "a<b"));
    free(text);
}

static void odd_ranges_give_a_plot(void **state)
{
    (void)state;
    const double pairs[][2] = {{0, 0},           {5, 5},        {NAN, INFINITY}, {-1e308, 1e308},
                               {1e-320, 2e-320}, {1, 1 + 1e-8}, {1e-200, 1e200}};
    for (size_t i = 0; i < 2 * SYRISC_COUNT_OF(pairs); i++) {
        struct syrisc_curve curve = {NULL, pairs[i / 2], pairs[i / 2], 2, true};
        free(svg_of(&(struct syrisc_plot){.log_x = i % 2, .curves = &curve, .curve_count = 1}));
    }
    free(svg_of(&(struct syrisc_plot){0}));
}

static void a_png_shows_the_curve(void **state)
{
    (void)state;
    struct syrisc_curve curve = {"µ \xff", (double[]){0, 10}, (double[]){0, 10}, 2, false};
    struct syrisc_plot plot = {.y_label = "y", .curves = &curve, .curve_count = 1};
    assert_ok(syrisc_plot_write(&plot, test_path("plot.PNG"), &test_error));
    png_image image = {.version = PNG_IMAGE_VERSION};
    assert_true(png_image_begin_read_from_file(&image, test_path("plot.PNG")));
    uint8_t(*rgb)[3] = syrisc_calloc((size_t)image.width * image.height, 3, &test_error);
    assert_ok(rgb && png_image_finish_read(&image, NULL, rgb, 0, NULL));
    assert_memory_equal(rgb[424 * image.width + 776], "\x00\x72\xB2", 3);
    assert_memory_equal(rgb[440 * image.width + 800], "\xFF\xFF\xFF", 3);
    free(rgb);
    assert_refused(syrisc_plot_write(&plot, test_path("plot.pdf"), &test_error), ".svg or .png");
    assert_refused(syrisc_plot_write(&plot, test_path("absent/plot.png"), &test_error), "cannot write");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(points_lie_on_their_axes_and_text_stays_text),
        cmocka_unit_test(odd_ranges_give_a_plot),
        cmocka_unit_test(a_png_shows_the_curve),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
