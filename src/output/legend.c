#include "output/legend.h"

#include "base/memory.h"

#include <math.h>

enum { HEIGHT = 36, MARGIN = 8, USUAL_WIDTH = 512, MOST_PIXELS = 8192, MOST_SHOWN_PIXELS = 1024 };

static void draw_greys(struct syrisc_canvas *canvas, double left, double width,
                       struct syrisc_view_range range, const char *unit)
{
    cairo_pattern_t *ramp = cairo_pattern_create_linear(left, 0, left + width, 0);
    cairo_pattern_add_color_stop_rgb(ramp, 0, 0, 0, 0);
    cairo_pattern_add_color_stop_rgb(ramp, 1, 1, 1, 1);
    cairo_rectangle(canvas->cairo, left, 7, width, 9);
    cairo_set_source(canvas->cairo, ramp);
    cairo_fill_preserve(canvas->cairo);
    cairo_pattern_destroy(ramp);
    syrisc_canvas_stroke(canvas, SYRISC_INK, 0.5);
    double largest = fmax(fabs(range.black), fabs(range.white));
    int digits = 3 + (int)fmin(fmax(log10(largest / (range.white - range.black)), 0), 6);
    digits = largest < 1e6 ? SYRISC_MAX(digits, (int)log10(largest) + 1) : digits;
    syrisc_canvas_printf(canvas, left, 30, (struct syrisc_lettering){.size = 11, .room = 0.36 * width},
                         "%.*g", digits, range.black);
    syrisc_canvas_printf(canvas, left + width, 30,
                         (struct syrisc_lettering){.size = 11, .anchor = 1, .room = 0.6 * width}, "%.*g%s%s",
                         digits, range.white, unit && *unit ? " " : "", unit ? unit : "");
}

/* `scale` pixels of the view make a point. */
static void draw_legend(struct syrisc_canvas *canvas, int width, double scale,
                        const struct syrisc_picture_view *view, double magnification, const char *unit)
{
    double pixel = view->pixel_size[0] / (magnification > 0 ? magnification : 1);
    if (pixel > 0 && isfinite(pixel)) {
        double length = syrisc_canvas_scale_bar(
            canvas, MARGIN, 12, fmin(0.35 * width, (double)view->width / scale), pixel * scale);
        bool is_square = fabs(view->pixel_size[1] / view->pixel_size[0] - 1) < 1e-3;
        syrisc_canvas_printf(canvas, MARGIN, 30,
                             (struct syrisc_lettering){.size = 11, .room = 0.5 * width - 2 * MARGIN},
                             "%s%s%s", syrisc_canvas_length(length).text, is_square ? "" : " along x",
                             !(magnification > 0)    ? " on the detector"
                             : magnification > 1.005 ? " at the sample"
                                                     : "");
    }
    if (!view->has_mixed_ranges)
        draw_greys(canvas, 0.52 * width, 0.48 * width - MARGIN, view->range, unit);
}

void syrisc_legend_draw(struct syrisc_canvas *canvas, const struct syrisc_picture_view *view,
                        double magnification, const char *unit)
{
    double pixels = fmin(fmax((double)view->width, SYRISC_LEGEND_WIDTH), MOST_PIXELS);
    int width = (int)fmin(pixels, USUAL_WIDTH);
    syrisc_canvas_begin(canvas, width, HEIGHT, pixels / width);
    draw_legend(canvas, width, pixels / width, view, magnification, unit);
}

/* Means over boxes of `factor` pixels a side. */
static void paint_greys(cairo_surface_t *image, const struct syrisc_picture_view *view, size_t factor)
{
    uint32_t *greys = (uint32_t *)cairo_image_surface_get_data(image);
    for (size_t top = 0; greys && top < view->height; top += factor)
        for (size_t left = 0; left < view->width; left += factor) {
            double sum = 0, count = 0;
            for (size_t y = top; y < SYRISC_MIN(top + factor, view->height); y++)
                for (size_t x = left; x < SYRISC_MIN(left + factor, view->width); x++, count++)
                    sum += view->pixels[y * view->width + x];
            double share = (sum / count - view->range.black) / (view->range.white - view->range.black);
            *greys++ = (uint32_t)(255 * fmax(fmin(share, 1), 0) + 0.5) * 0x010101;
        }
    cairo_surface_mark_dirty(image);
}

void *syrisc_draw_image(const float *pixels, size_t width, size_t height, double pixel_size,
                        double magnification, const char *unit, size_t *bytes, struct syrisc_error *error)
{
    struct syrisc_picture_view view = {.width = width,
                                       .height = height,
                                       .pixel_size = {pixel_size, pixel_size},
                                       .pixels = (float *)pixels,
                                       .descriptor = -1};
    if (!((pixels && width && height) || syrisc_refuse(error, "the image has no pixels")) ||
        !syrisc_picture_view_choose_range(&view, error))
        return NULL;
    /* A small image is enlarged, and a large one reduced, by a whole factor. */
    size_t longer = SYRISC_MAX(width, height), factor = syrisc_divide_up(longer, MOST_SHOWN_PIXELS);
    size_t zoom = SYRISC_MAX(USUAL_WIDTH / longer, 1);
    int columns = (int)syrisc_divide_up(width, factor), rows = (int)syrisc_divide_up(height, factor);
    int shown = SYRISC_MAX(columns * (int)zoom, SYRISC_LEGEND_WIDTH);
    cairo_surface_t *image = cairo_image_surface_create(CAIRO_FORMAT_RGB24, columns, rows);
    paint_greys(image, &view, factor);
    struct syrisc_canvas canvas;
    syrisc_canvas_begin(&canvas, shown, rows * (int)zoom + HEIGHT, 1);
    cairo_save(canvas.cairo);
    cairo_scale(canvas.cairo, (double)zoom, (double)zoom);
    cairo_set_source_surface(canvas.cairo, image, 0, 0);
    cairo_pattern_set_filter(cairo_get_source(canvas.cairo), CAIRO_FILTER_NEAREST);
    cairo_paint(canvas.cairo);
    cairo_restore(canvas.cairo);
    cairo_surface_destroy(image);
    cairo_translate(canvas.cairo, 0, rows * (double)zoom);
    draw_legend(&canvas, shown, (double)factor / (double)zoom, &view, magnification, unit);
    return syrisc_canvas_finish(&canvas, bytes, error);
}
