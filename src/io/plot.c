#include "io/plot.h"

#include "base/memory.h"
#include "base/string.h"
#include "io/save.h"
#include "io/text.h"

#include <cairo-svg.h>
#include <math.h>
#include <string.h>
#include <strings.h>

enum {
    WIDTH = 720,
    LEFT = 84,
    RIGHT = WIDTH - 28,
    TOP = 44,
    BOTTOM = 380,
    LEGEND = BOTTOM + 70,
    LEGEND_ROW = 20
};
enum { TEXT_SIZE = 13, SWATCH = 34, MOST_DECADES = 16, PNG_SCALE = 2 };
static const double LINE_WIDTH = 1.8, DOT_WIDTH = 7;

/* Okabe and Ito's colours, which colour-blind readers can tell apart. */
static const uint32_t colours[] = {0x0072B2, 0xD55E00, 0x009E73, 0xCC79A7,
                                   0xE69F00, 0x56B4E9, 0x000000, 0x999999};

/* Values are logarithms on a logarithmic axis. */
struct axis {
    bool is_log;
    double low, high, step;
    double start, end; /* on the sheet */
};

static double scaled(bool is_log, double value)
{
    return is_log ? log10(value) : value;
}

static double place_of(const struct axis *axis, double value)
{
    return axis->start + (value - axis->low) / (axis->high - axis->low) * (axis->end - axis->start);
}

static void round_ends(struct axis *axis)
{
    if (axis->is_log) {
        axis->low = fmax(axis->low, axis->high - MOST_DECADES);
        axis->step = fmax(ceil((axis->high - axis->low) / 8), 1);
    } else {
        if (axis->high - axis->low <= 1e-9 * fabs(axis->high)) {
            double margin = axis->high != 0 ? fabs(axis->high) / 10 : 1;
            axis->low -= margin;
            axis->high += margin;
        }
        double rough = (axis->high - axis->low) / 8, decade = pow(10, floor(log10(rough)));
        axis->step = decade * (rough <= decade ? 1 : rough <= 2 * decade ? 2 : rough <= 5 * decade ? 5 : 10);
    }
    axis->low = floor(axis->low / axis->step + 1e-6) * axis->step;
    axis->high = fmax(ceil(axis->high / axis->step - 1e-6) * axis->step, axis->low + axis->step);
}

static void fit_axes(const struct syrisc_plot *plot, struct axis axes[2])
{
    axes[0] = (struct axis){plot->log_x, INFINITY, -INFINITY, 0, LEFT, RIGHT};
    axes[1] = (struct axis){plot->log_y, INFINITY, -INFINITY, 0, BOTTOM, TOP};
    for (size_t c = 0; c < plot->curve_count; c++)
        for (size_t i = 0; i < plot->curves[c].count; i++) {
            double values[] = {scaled(plot->log_x, plot->curves[c].x[i]),
                               scaled(plot->log_y, plot->curves[c].y[i])};
            for (int a = 0; a < 2 && fabs(values[0]) < 1e300 && fabs(values[1]) < 1e300; a++) {
                axes[a].low = fmin(axes[a].low, values[a]);
                axes[a].high = fmax(axes[a].high, values[a]);
            }
        }
    for (int a = 0; a < 2; a++) {
        if (axes[a].low > axes[a].high || fmax(-axes[a].low, axes[a].high) < 1e-290)
            axes[a].low = axes[a].high = 0;
        round_ends(&axes[a]);
    }
}

static void set_colour(cairo_t *sheet, uint32_t rgb)
{
    cairo_set_source_rgb(sheet, (rgb >> 16) / 255.0, (rgb >> 8 & 255) / 255.0, (rgb & 255) / 255.0);
}

static void stroke(cairo_t *sheet, uint32_t rgb, double width)
{
    set_colour(sheet, rgb);
    cairo_set_line_width(sheet, width);
    cairo_stroke(sheet);
}

static void add_line(cairo_t *sheet, double x, double y, double right, double down)
{
    cairo_move_to(sheet, x, y);
    cairo_rel_line_to(sheet, right, down);
}

/* Shrinks a text that is wider than `room`, and returns its width. `anchor` is 0, 0.5 or 1 where the point
 * lies at the start, the middle or the end of the baseline. */
static double draw_text(cairo_t *sheet, double x, double y, const char *text, double size, double anchor,
                        double room)
{
    struct syrisc_error ignored;
    char *utf8 = text ? syrisc_text_decode(text, strlen(text), &ignored) : NULL;
    cairo_text_extents_t extents;
    cairo_set_font_size(sheet, size);
    cairo_text_extents(sheet, utf8, &extents);
    double width = fmin(extents.x_advance, room);
    if (width > 0) {
        cairo_set_font_size(sheet, size * width / extents.x_advance);
        cairo_move_to(sheet, x - anchor * width, y);
        set_colour(sheet, 0x222222);
        cairo_show_text(sheet, utf8);
        cairo_new_path(sheet);
    }
    free(utf8);
    return width;
}

static void draw_tick(cairo_t *sheet, const struct axis *axis, bool is_x, double value, bool is_labelled)
{
    double place = place_of(axis, value);
    if (is_x)
        add_line(sheet, place, TOP, 0, BOTTOM - TOP);
    else
        add_line(sheet, LEFT, place, RIGHT - LEFT, 0);
    stroke(sheet, is_labelled ? 0xD8D8D8 : 0xF0F0F0, 1);
    if (!is_labelled)
        return;
    struct syrisc_string label = {0};
    double largest = fmax(-axis->low, axis->high), number = axis->is_log ? pow(10, value) : value;
    int digits = axis->is_log ? 1 : (int)(floor(log10(largest) + 1e-9) - floor(log10(axis->step) + 1e-9)) + 1;
    syrisc_string_printf(&label, "%.*g", !axis->is_log && largest >= 1e5 ? digits : SYRISC_MAX(digits, 5),
                         number);
    draw_text(sheet, is_x ? place : LEFT - 6, is_x ? BOTTOM + 18 : place + 4, label.data, 12, is_x ? 0.5 : 1,
              56);
    free(label.data);
}

static void draw_ticks(cairo_t *sheet, const struct axis *axis, bool is_x)
{
    long first = lround(axis->low / axis->step), last = lround(axis->high / axis->step);
    for (long i = first; i <= last; i++) {
        draw_tick(sheet, axis, is_x, (double)i * axis->step, true);
        for (int digit = 2; axis->is_log && axis->step == 1 && i < last && digit < 10; digit++)
            draw_tick(sheet, axis, is_x, (double)i + log10(digit),
                      last - first <= 2 && (digit == 2 || digit == 5));
    }
}

static void draw_frame(cairo_t *sheet, const struct syrisc_plot *plot, const struct axis axes[2])
{
    const double middle = (LEFT + RIGHT) / 2.0;
    draw_ticks(sheet, &axes[0], true);
    draw_ticks(sheet, &axes[1], false);
    add_line(sheet, LEFT, TOP, 0, BOTTOM - TOP);
    cairo_line_to(sheet, RIGHT, BOTTOM);
    stroke(sheet, 0x444444, 1);
    draw_text(sheet, middle, TOP - 18, plot->title, 16, 0.5, RIGHT - LEFT);
    draw_text(sheet, middle, BOTTOM + 42, plot->x_label, TEXT_SIZE, 0.5, RIGHT - LEFT);
    cairo_save(sheet);
    cairo_rotate(sheet, -M_PI / 2);
    draw_text(sheet, -(TOP + BOTTOM) / 2.0, 16, plot->y_label, TEXT_SIZE, 0.5, BOTTOM - TOP);
    cairo_restore(sheet);
}

static bool locate(const struct syrisc_curve *curve, size_t index, const struct axis axes[2], double point[2])
{
    if (index >= curve->count)
        return false;
    point[0] = place_of(&axes[0], scaled(axes[0].is_log, curve->x[index]));
    point[1] = place_of(&axes[1], scaled(axes[1].is_log, curve->y[index]));
    return point[0] > LEFT - 1 && point[0] < RIGHT + 1 && point[1] > TOP - 1 && point[1] < BOTTOM + 1;
}

/* A point that the axes cannot show breaks the line, and one that is left alone becomes a dot. */
static void draw_curve(cairo_t *sheet, const struct syrisc_curve *curve, uint32_t colour,
                       const struct axis axes[2])
{
    double point[2], other[2];
    for (size_t i = 0; i < curve->count; i++)
        if (locate(curve, i, axes, point))
            cairo_line_to(sheet, point[0], point[1]);
        else
            cairo_new_sub_path(sheet);
    stroke(sheet, colour, LINE_WIDTH);
    for (size_t i = 0; i < curve->count; i++)
        if (locate(curve, i, axes, point) &&
            (curve->markers || !(locate(curve, i - 1, axes, other) || locate(curve, i + 1, axes, other))))
            add_line(sheet, point[0], point[1], 0, 0);
    stroke(sheet, colour, DOT_WIDTH);
}

/* The legend lies below the plot, where it hides nothing. Returns the height of the sheet. */
static int draw_plot(cairo_t *sheet, const struct syrisc_plot *plot)
{
    struct axis axes[2];
    fit_axes(plot, axes);
    draw_frame(sheet, plot, axes);
    int y = LEGEND - LEGEND_ROW;
    double x = RIGHT;
    for (size_t c = 0; c < plot->curve_count; c++) {
        const struct syrisc_curve *curve = &plot->curves[c];
        uint32_t colour = colours[c % SYRISC_COUNT_OF(colours)];
        draw_curve(sheet, curve, colour, axes);
        /* Above the sheet, the label is only measured. */
        double width = draw_text(sheet, 0, -100, curve->label, TEXT_SIZE, 0, RIGHT - LEFT - SWATCH);
        if (width == 0)
            continue;
        if (x + SWATCH + width > RIGHT)
            x = LEFT, y += LEGEND_ROW;
        add_line(sheet, x, y - 4, 26, 0);
        stroke(sheet, colour, LINE_WIDTH);
        if (curve->markers)
            add_line(sheet, x + 13, y - 4, 0, 0);
        stroke(sheet, colour, DOT_WIDTH);
        x += SWATCH + draw_text(sheet, x + SWATCH, y, curve->label, TEXT_SIZE, 0, width) + 20;
    }
    return y + 14;
}

/* Fills the surface, and sets the height that the plot needs. */
static cairo_status_t paint(cairo_surface_t *surface, const struct syrisc_plot *plot, int *height)
{
    cairo_t *sheet = cairo_create(surface);
    cairo_font_options_t *font = cairo_font_options_create();
    cairo_font_options_set_hint_metrics(font, CAIRO_HINT_METRICS_OFF); /* the same widths on every surface */
    cairo_font_options_set_antialias(font, CAIRO_ANTIALIAS_GRAY);
    cairo_set_font_options(sheet, font);
    cairo_font_options_destroy(font);
    cairo_select_font_face(sheet, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
    cairo_set_line_cap(sheet, CAIRO_LINE_CAP_ROUND);
    cairo_set_line_join(sheet, CAIRO_LINE_JOIN_ROUND);
    set_colour(sheet, 0xFFFFFF);
    cairo_paint(sheet);
    *height = draw_plot(sheet, plot);
    cairo_status_t status = cairo_status(sheet);
    cairo_destroy(sheet);
    return status;
}

static cairo_status_t append(void *closure, const unsigned char *data, unsigned length)
{
    struct syrisc_string *file = closure;
    syrisc_string_append(file, (const char *)data, length);
    return file->failed ? CAIRO_STATUS_NO_MEMORY : CAIRO_STATUS_SUCCESS;
}

static cairo_status_t render(const struct syrisc_plot *plot, bool as_png, struct syrisc_string *file)
{
    int height;
    cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, 1, 1);
    paint(surface, plot, &height);
    cairo_surface_destroy(surface);
    if (as_png) {
        surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, WIDTH * PNG_SCALE, height * PNG_SCALE);
        cairo_surface_set_device_scale(surface, PNG_SCALE, PNG_SCALE);
    } else {
        surface = cairo_svg_surface_create_for_stream(append, file, WIDTH, height);
    }
    cairo_status_t status = paint(surface, plot, &height);
    if (!status && as_png)
        status = cairo_surface_write_to_png_stream(surface, append, file);
    cairo_surface_finish(surface);
    status = status ? status : cairo_surface_status(surface);
    cairo_surface_destroy(surface);
    return status;
}

bool syrisc_plot_write(const struct syrisc_plot *plot, const char *path, struct syrisc_error *err)
{
    const char *extension = strrchr(path, '.');
    bool as_png = extension && !strcasecmp(extension, ".png");
    if (!as_png && !(extension && !strcasecmp(extension, ".svg")))
        return syrisc_refuse(err, "%s: the name of a plot must end in .svg or .png", path);
    struct syrisc_string file = {0};
    cairo_status_t status = render(plot, as_png, &file);
    bool ok = status ? syrisc_fail(err, "cannot draw %s: %s", path, cairo_status_to_string(status))
                     : syrisc_save_picture(path, file.data, file.length, err);
    free(file.data);
    return ok;
}
